//! From a test's statistics to plain words. docs/verdicts.md states the same rules.

mod habits;
mod knows;
mod recites;

use super::TestAnswers;
use super::metrics::baselines::BaselineComparison;
use super::recital::Recital;
use crate::support::stats::Interval;

const MIN_ANSWERS: usize = 10;
/// The chance of any false claim about a model in a suite.
const FALSE_CLAIM_RATE: f64 = 0.05;
/// The claims that share a test's part of that: recital in answers, recital in likelihoods, knows,
/// default answer and copies.
const CLAIMS_PER_TEST: f64 = 5.0;
/// "Knows" needs this much skill, and "no skill" an interval that lies below it.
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
    let evidence = Evidence {
        answers,
        recital: Recital::of(answers),
        baselines: BaselineComparison::new(answers),
        significance_level: FALSE_CLAIM_RATE / CLAIMS_PER_TEST / test_count as f64,
    };
    // Recital comes before the count of answers, since a model may answer only what it remembers.
    let rules = [
        Evidence::recites_in_answers,
        Evidence::recites_until_respelled,
        Evidence::recites_in_likelihoods,
        Evidence::has_too_few_answers,
        Evidence::knows,
        Evidence::gives_default_answer,
        Evidence::copies_examples,
    ];
    let judgement = rules.into_iter().find_map(|rule| rule(&evidence));
    judgement.unwrap_or_else(|| evidence.without_claim())
}

struct Evidence<'a> {
    answers: &'a TestAnswers<'a>,
    recital: Recital,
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

    fn has_too_few_answers(&self) -> Option<Judgement> {
        let answered = self.answers.scored().len();
        let asked = self.answers.queries.len();
        (!are_enough(answered, asked)).then(|| {
            Verdict::NotEnoughEvidence
                .because(format!("{answered} of {asked} queries were answered"))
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

fn are_enough(answered: usize, asked: usize) -> bool {
    answered >= MIN_ANSWERS && answered * 2 >= asked
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}
