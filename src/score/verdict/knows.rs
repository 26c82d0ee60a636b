//! The rule for "knows".

use super::{Evidence, Judgement, USEFUL_SKILL, Verdict, are_enough, percent};
use crate::score::metrics::baselines::BaselineComparison;
use crate::score::metrics::exact_recall::ExactRecall;
use crate::score::metrics::{fit, respelling};
use crate::score::reading::Answer;
use crate::score::recital::{Obstacle, Recital, USELESS_BOUND};
use crate::score::{Query, TestAnswers};
use crate::support::stats;

/// The respellings only confirm a claim that is already significant, so they need no correction.
const CONFIRMATION_LEVEL: f64 = 0.05;

impl Evidence<'_> {
    /// The model beats every baseline, follows the truth, and keeps some skill when respelled.
    pub(super) fn knows(&self) -> Option<Judgement> {
        let skill = self
            .baselines
            .skill()
            .filter(|&skill| skill >= USEFUL_SKILL)?;
        let has_skill = self.is_significant(self.baselines.p_value()?)
            && self.is_significant(p_of_following_truth(self.answers)?);
        if !has_skill {
            return None;
        }

        if let Some(share) = self.recital.share()
            && share.interval.high >= USELESS_BOUND
        {
            return Some(Verdict::NotEnoughEvidence.because(format!(
                "skill is {skill:.2}, but {} to {} of answers may be recited",
                percent(share.interval.low),
                percent(share.interval.high)
            )));
        }

        let respelled = as_respelled(self.answers);
        let answered = respelled.scored().len();
        let asked = respelled.queries.len();
        if asked == 0 {
            return Some(self.knows_without_respellings(skill));
        }
        if !are_enough(answered, asked) {
            return Some(Verdict::NotEnoughEvidence.because(format!(
                "skill is {skill:.2}, but {answered} of {asked} respelled queries were answered"
            )));
        }
        let respelled_skill = BaselineComparison::new(&respelled).skill()?;
        let holds = respelled_skill > 0.0 && p_of_following_truth(&respelled)? < CONFIRMATION_LEVEL;
        holds.then(|| {
            Verdict::Knows.because(format!(
                "skill is {skill:.2}, and {respelled_skill:.2} when respelled; {}",
                self.excluded_recital()
            ))
        })
    }

    /// For a table of predictions, the last digits are the only evidence against recital.
    fn knows_without_respellings(&self, skill: f64) -> Judgement {
        let verdict = match self.recital {
            Recital::Measured { .. } => Verdict::Knows,
            Recital::Hidden(_) => Verdict::NotEnoughEvidence,
        };
        verdict.because(format!(
            "skill is {skill:.2}, with no respellings; {}",
            self.excluded_recital()
        ))
    }

    fn excluded_recital(&self) -> String {
        match &self.recital {
            Recital::Measured { share, .. } => {
                format!("at most {}% recited", (share.interval.high * 100.0).ceil())
            }
            Recital::Hidden(obstacle) => match obstacle {
                Obstacle::NoDigits => "classes and ranges are too coarse to show recital",
                Obstacle::NoTwins => "with no twins, recital cannot be told from calculation",
                Obstacle::TooCoarseOrFew => "the data is too coarse or too small to show recital",
            }
            .into(),
        }
    }
}

/// A lucky constant can beat the baselines, but it cannot follow the truth.
fn p_of_following_truth(answers: &TestAnswers) -> Option<f64> {
    if !answers.is_regression() {
        return Some(ExactRecall::of(answers)?.p);
    }
    let predictions = answers.predictions();
    stats::spearman_positive(
        &fit::scaled_truths(&predictions),
        &fit::scaled_values(&predictions),
    )
}

/// The respelled queries, with their first respelling's answer in place of the original's.
fn as_respelled<'a>(answers: &TestAnswers<'a>) -> TestAnswers<'a> {
    let respelled_query = |pair: respelling::RespelledPair| Query {
        answer: pair.respelled.cloned().map(Answer::from),
        ..pair.query.clone()
    };
    answers.with_queries(respelling::pairs(answers).into_iter().map(respelled_query))
}
