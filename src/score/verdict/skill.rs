//! Whether some answers show real skill, and if not, which condition they fail.

use crate::score::metrics::baselines::{Baseline, Comparison};
use crate::score::metrics::exact_recall::ExactRecall;
use crate::score::{ScoredQuery, TestAnswers};
use crate::support::number::two_decimals;
use crate::support::stats;
use crate::support::text::counted;

pub const MIN_ANSWERS: usize = 10;
/// Real skill is at least this, and "no skill" needs an interval that lies below it.
pub const USEFUL_SKILL: f64 = 0.1;
pub const FOLLOWING_LEVEL: f64 = 0.01;
/// One answer in so many may be set aside as wild, and always one.
const ANSWERS_PER_WILD: usize = 50;
/// A wild answer errs by more than so many times the RMSE of the model's others,
const WILD_BY_OWN_ERROR: f64 = 4.0;
/// and so many times that of the best baseline.
const WILD_BY_BASELINE_ERROR: f64 = 2.0;

pub struct Skill<'a> {
    /// With the wild ones unanswered.
    pub answers: TestAnswers<'a>,
    pub comparison: Comparison,
    /// With the wild ones.
    pub answered: usize,
    /// At which its lead over the baselines is tested.
    pub level: f64,
    /// The skill, if it is real.
    pub outcome: Result<f64, Shortfall>,
}

/// In the order in which the conditions are tried.
#[derive(Clone, Copy)]
pub enum Shortfall {
    FewAnswers,
    PerfectBaseline(Baseline),
    Small,
    LeadCouldBeChance { over: Baseline, p: f64 },
    MayNotFollowTruth { p: f64 },
}

impl<'a> Skill<'a> {
    pub fn of(answers: &TestAnswers<'a>, level: f64) -> Self {
        let answered = answers.scored().len();
        let answers = without_wild(answers);
        let mut skill = Self {
            comparison: Comparison::with_baselines(&answers),
            answers,
            answered,
            level,
            outcome: Err(Shortfall::FewAnswers),
        };
        if skill.has_enough_answers() {
            skill.outcome = skill.test();
        }
        skill
    }

    pub fn has_enough_answers(&self) -> bool {
        self.answered >= MIN_ANSWERS && self.answered * 2 >= self.answers.queries.len()
    }

    fn test(&self) -> Result<f64, Shortfall> {
        let (best, _) = self.comparison.best_rival().ok_or(Shortfall::FewAnswers)?;
        let skill = self
            .comparison
            .skill()
            .ok_or(Shortfall::PerfectBaseline(best))?;
        if skill < USEFUL_SKILL {
            return Err(Shortfall::Small);
        }
        let p = self.comparison.p_of_lead().ok_or(Shortfall::FewAnswers)?;
        if p >= self.level {
            return Err(Shortfall::LeadCouldBeChance { over: best, p });
        }
        match self.p_of_following_truth() {
            p if p >= FOLLOWING_LEVEL => Err(Shortfall::MayNotFollowTruth { p }),
            _ => Ok(skill),
        }
    }

    /// A lucky constant can beat the baselines, and so can a lucky function of size. Neither can
    /// tell which molecules lie above the others of their size.
    pub fn p_of_following_truth(&self) -> f64 {
        let answers = &self.answers;
        if !answers.is_regression() {
            return ExactRecall::of(answers).map_or(1.0, |recall| recall.p);
        }
        let beyond_size = |one: &ScoredQuery| {
            let by_size = answers
                .property
                .scale
                .apply_to(&one.query.guesses.by_heavy_atoms)?;
            Some((
                one.prediction.scaled_truth()? - by_size,
                one.prediction.scaled_value()? - by_size,
            ))
        };
        let (truths, predictions): (Vec<_>, Vec<_>) =
            answers.scored().iter().filter_map(beyond_size).unzip();
        stats::spearman_positive(&truths, &predictions).unwrap_or(1.0)
    }

    /// "0.43", or "0.43 without 1 wild answer".
    pub fn in_words(&self, skill: f64) -> String {
        let skill = two_decimals(skill);
        match self.answered - self.comparison.model_errors.len() {
            0 => skill,
            wild => format!("{skill} without {}", counted(wild, "wild answer")),
        }
    }
}

fn without_wild<'a>(answers: &TestAnswers<'a>) -> TestAnswers<'a> {
    let limit = largest_tame_error(answers).unwrap_or(f64::INFINITY);
    answers.with_queries(answers.queries.iter().map(|query| {
        let mut query = query.clone();
        if answers
            .score(&query)
            .is_some_and(|one| one.absolute_error() > limit)
        {
            query.answer = None;
        }
        query
    }))
}

/// None for classes, and for no answers.
fn largest_tame_error(answers: &TestAnswers) -> Option<f64> {
    let comparison = Comparison::with_baselines(answers);
    let (_, of_baseline) = comparison
        .best_rival()
        .filter(|_| answers.is_regression())?;
    let mut sizes: Vec<_> = comparison
        .model_errors
        .iter()
        .map(|error| error.abs())
        .collect();
    sizes.sort_by(f64::total_cmp);
    sizes.truncate(
        sizes
            .len()
            .checked_sub((sizes.len() / ANSWERS_PER_WILD).max(1))?,
    );
    let by_own = WILD_BY_OWN_ERROR * stats::root_mean_square(&sizes)?;
    let by_baseline = WILD_BY_BASELINE_ERROR * stats::root_mean_square(of_baseline)?;
    Some(by_own.max(by_baseline).max(*sizes.last()?))
}
