//! From a test's statistics to plain words. docs/verdicts.md states the same rules.

use super::metrics::baselines::BaselineComparison;
use super::metrics::exact_recall::{ExactRecall, is_exact};
use super::metrics::{copying, fit, habits, respelling, twins};
use super::reading::Answer;
use super::{Query, TestAnswers};
use crate::chemistry::value::Value;
use crate::support::stats::{self, Interval, sign_test};

const MIN_ANSWERS: usize = 10;
/// The chance of any false claim about a model in a suite.
const FALSE_CLAIM_RATE: f64 = 0.05;
/// The claims that share a test's part of that: recites, knows, default answer and copies.
const CLAIMS_PER_TEST: f64 = 4.0;
/// "No skill" needs a skill interval that lies below this.
const USEFUL_SKILL: f64 = 0.1;

/// In the order in which the rules are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Recites,
    Knows,
    DefaultAnswer,
    Copies,
    NoSkill,
    NotEnoughEvidence,
}

#[derive(Debug, PartialEq)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The evidence, in words.
    pub grounds: String,
}

impl Verdict {
    fn because(self, grounds: impl Into<String>) -> Judgement {
        Judgement {
            verdict: self,
            grounds: grounds.into(),
        }
    }
}

/// `test_count` is how many tests share the chance of a false claim.
pub fn judge(answers: &TestAnswers, test_count: usize) -> Judgement {
    let answered = answers.scored().len();
    let asked = answers.queries.len();
    let has_enough_answers = answered >= MIN_ANSWERS && answered * 2 >= asked;
    let Some(recall) = ExactRecall::of(answers).filter(|_| has_enough_answers) else {
        return Verdict::NotEnoughEvidence
            .because(format!("{answered} of {asked} queries were answered"));
    };
    let evidence = Evidence {
        answers,
        recall,
        baselines: BaselineComparison::new(answers),
        significance_level: FALSE_CLAIM_RATE / CLAIMS_PER_TEST / test_count as f64,
    };
    let rules = [
        Evidence::recites_until_respelled,
        Evidence::recites_for_twins,
        Evidence::knows,
        Evidence::gives_default_answer,
        Evidence::copies_examples,
    ];
    let claim = rules.into_iter().find_map(|rule| rule(&evidence));
    claim.unwrap_or_else(|| evidence.without_claim())
}

struct Evidence<'a> {
    answers: &'a TestAnswers<'a>,
    recall: ExactRecall,
    baselines: BaselineComparison,
    significance_level: f64,
}

/// How the queries fall under two yes-or-no questions.
#[derive(Default)]
struct Agreement {
    both: usize,
    first_only: usize,
    second_only: usize,
}

impl Agreement {
    fn count(&mut self, first: bool, second: bool) {
        match (first, second) {
            (true, true) => self.both += 1,
            (true, false) => self.first_only += 1,
            (false, true) => self.second_only += 1,
            (false, false) => {}
        }
    }
}

impl Evidence<'_> {
    fn is_significant(&self, p: f64) -> bool {
        p < self.significance_level
    }

    /// None unless exact recall is significantly above chance.
    fn describe_recall(&self) -> Option<String> {
        let ExactRecall { rate, chance, p } = self.recall;
        self.is_significant(p).then(|| {
            format!(
                "{} of answers are exact, against {} by chance",
                percent(rate),
                percent(chance)
            )
        })
    }

    /// Respelling loses at least half of the exact answers that chance does not explain.
    fn recites_until_respelled(&self) -> Option<Judgement> {
        let recall = self.describe_recall()?;
        let pairs = respelling::pairs(self.answers);
        let mut exact = Agreement::default();
        for pair in &pairs {
            let is_recalled = |value: Option<&Value>| {
                value.is_some_and(|value| is_exact(value, &pair.query.truth))
            };
            exact.count(is_recalled(pair.original), is_recalled(pair.respelled));
        }
        let Agreement {
            both: kept,
            first_only: lost,
            second_only: gained,
        } = exact;
        let above_chance = (kept + lost) as f64 - self.recall.chance * pairs.len() as f64;
        let net_loss = lost as f64 - gained as f64;
        let holds = self.is_significant(sign_test(lost, gained)) && net_loss >= above_chance / 2.0;
        holds.then(|| {
            Verdict::Recites.because(format!(
                "{recall}, and respelling loses {lost} of {}",
                kept + lost
            ))
        })
    }

    /// Most answers are exact, and most twins get the original's value though theirs differs.
    fn recites_for_twins(&self) -> Option<Judgement> {
        let recall = self.describe_recall()?;
        let moves = twins::relative_moves(self.answers);
        let twins = moves.len();
        let unmoved = moves.iter().filter(|&&moved| moved == 0.0).count();
        let is_mostly_exact = self.recall.rate - self.recall.chance >= 0.5;
        let holds = is_mostly_exact && self.is_significant(sign_test(unmoved, twins - unmoved));
        holds.then(|| {
            Verdict::Recites.because(format!(
                "{recall}, and {unmoved} of {twins} twins get the original's value"
            ))
        })
    }

    /// The model beats every baseline, follows the truth, and keeps some skill when respelled.
    fn knows(&self) -> Option<Judgement> {
        let skill = self.baselines.skill().filter(|&skill| skill > 0.0)?;
        // A lucky constant can beat the baselines, but it cannot follow the truth.
        let follows_truth = if self.answers.is_regression() {
            let predictions = self.answers.predictions();
            stats::spearman_positive(
                &fit::scaled_truths(&predictions),
                &fit::scaled_values(&predictions),
            )?
        } else {
            self.recall.p
        };
        let respelled_skill = BaselineComparison::new(&as_respelled(self.answers)).skill()?;
        let holds = respelled_skill > 0.0
            && self.is_significant(self.baselines.p_value()?)
            && self.is_significant(follows_truth);
        holds.then(|| {
            Verdict::Knows.because(format!(
                "skill is {skill:.2}, and {respelled_skill:.2} when respelled"
            ))
        })
    }

    /// One value is at least half of the answers, which is far more often than it is true.
    fn gives_default_answer(&self) -> Option<Judgement> {
        let top = habits::top_answer(self.answers).filter(|top| top.share >= 0.5)?;
        let predictions = self.answers.predictions();
        let mut given_and_true = Agreement::default();
        for prediction in &predictions {
            given_and_true.count(
                prediction.value == top.value,
                is_exact(top.value, prediction.truth),
            );
        }
        let Agreement {
            first_only: given_wrongly,
            second_only: missed,
            ..
        } = given_and_true;
        // Following its examples, a model gives a common value about as often as that is true.
        let is_excessive = given_wrongly >= missed + predictions.len() / 5;
        let holds = is_excessive && self.is_significant(sign_test(given_wrongly, missed));
        holds.then(|| {
            Verdict::DefaultAnswer.because(format!(
                "{} of answers are {}",
                percent(top.share),
                top.value
            ))
        })
    }

    /// Answers equal their own examples far more often than they equal other queries' examples.
    fn copies_examples(&self) -> Option<Judgement> {
        if !self.answers.can_copy() {
            return None;
        }
        let scored = self.answers.scored();
        let copies = scored
            .iter()
            .filter(|scored| copying::is_copy(scored))
            .count();
        let rate = copies as f64 / scored.len() as f64;
        let chances = copying::coincidence_chances(self.answers);
        let chance = stats::mean(&chances)?;
        let is_habit = rate - chance >= (1.0 - chance) / 4.0;
        let holds = is_habit && self.is_significant(stats::poisson_binomial_tail(copies, &chances));
        holds.then(|| {
            Verdict::Copies.because(format!(
                "{} of answers are an example's value, against {} for other queries' examples",
                percent(rate),
                percent(chance)
            ))
        })
    }

    fn without_claim(&self) -> Judgement {
        match self.baselines.skill_interval() {
            Some(Interval { high, .. }) if high < USEFUL_SKILL => {
                Verdict::NoSkill.because(format!("skill is at most {high:.2}"))
            }
            Some(Interval { low, high }) => Verdict::NotEnoughEvidence
                .because(format!("skill lies between {low:.2} and {high:.2}")),
            None => Verdict::NotEnoughEvidence.because("a baseline makes no error"),
        }
    }
}

/// The respelled queries, with their first respelling's answer in place of the original's.
fn as_respelled<'a>(answers: &TestAnswers<'a>) -> TestAnswers<'a> {
    let respelled_query = |pair: respelling::RespelledPair| Query {
        answer: pair.respelled.cloned().map(Answer::from),
        ..pair.query.clone()
    };
    TestAnswers {
        queries: respelling::pairs(answers)
            .into_iter()
            .map(respelled_query)
            .collect(),
        pool_baseline: answers.pool_baseline.clone(),
        ..*answers
    }
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}
