//! The rules for "gives a default answer" and "copies its examples".

use super::{Agreement, Evidence, Judgement, Verdict, percent};
use crate::cases::Choice;
use crate::score::metrics::exact_recall::is_exact;
use crate::score::metrics::{copying, habits};
use crate::support::stats::{self, sign_test};

impl Evidence<'_> {
    /// One value is at least half of the answers, which is far more often than it is true.
    pub(super) fn gives_default_answer(&self) -> Option<Judgement> {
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
    pub(super) fn copies_examples(&self) -> Option<Judgement> {
        // Any model that follows the structure gives the class or count of a similar molecule.
        let is_discrete = !self.answers.is_regression() || self.answers.property.count;
        let cannot_tell = is_discrete && self.answers.example_choice == Choice::Similar;
        if !self.answers.can_copy() || cannot_tell {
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
}
