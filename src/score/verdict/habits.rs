//! The rules for "gives a default answer" and "copies its examples".

use super::evidence::{Agreement, Evidence, Judgement, STRICT_LEVEL, Verdict};
use crate::cases::Choice;
use crate::score::TestAnswers;
use crate::score::metrics::exact_recall::is_exact;
use crate::score::metrics::{copying, habits};
use crate::support::number::percent;
use crate::support::stats::{self, sign_test};

pub fn habit(evidence: &Evidence) -> Option<Judgement> {
    let answers = evidence
        .skill
        .has_enough_answers()
        .then_some(evidence.answers)?;
    let default =
        default_answer(answers).map(|grounds| evidence.gives(Verdict::DefaultAnswer, grounds));
    default.or_else(|| Some(evidence.gives(Verdict::Copies, copying_examples(answers)?)))
}

/// One value is at least half of the answers, which is far more often than it is true.
fn default_answer(answers: &TestAnswers) -> Option<String> {
    let top = habits::top_answer(answers).filter(|top| top.share >= 0.5)?;
    let predictions = answers.predictions();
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
    let holds = is_excessive && sign_test(given_wrongly, missed) < STRICT_LEVEL;
    holds.then(|| format!("{} of answers are {}", percent(top.share), top.value))
}

/// Answers equal their own examples far more often than they equal other queries' examples.
fn copying_examples(answers: &TestAnswers) -> Option<String> {
    // Any model that follows the structure gives the class or count of a similar molecule.
    let is_discrete = !answers.is_regression() || answers.property.count;
    let cannot_tell = is_discrete && answers.example_choice == Choice::Similar;
    if !answers.can_copy() || cannot_tell {
        return None;
    }
    let scored = answers.scored();
    let copies = scored
        .iter()
        .filter(|scored| copying::is_copy(scored))
        .count();
    let rate = copies as f64 / scored.len() as f64;
    let chances = copying::coincidence_chances(answers);
    let chance = stats::mean(&chances)?;
    let is_habit = rate - chance >= (1.0 - chance) / 4.0;
    let holds = is_habit && stats::poisson_binomial_tail(copies, &chances) < STRICT_LEVEL;
    holds.then(|| {
        format!(
            "{} of answers are an example's value, against {} for other queries' examples",
            percent(rate),
            percent(chance)
        )
    })
}
