//! The digit-retention test of Busch and others ("Molecular Déjà Vu"), as our probe's peer. Of the
//! answers that are right to n significant figures, are more right to n + 1 than the labels alone
//! explain?

use molrecall::internals::{TestAnswers, round_significant, stats};
use std::collections::HashMap;

/// The published test leaves out a rung that has fewer answers than this.
const MIN_ANSWERS: usize = 15;

pub struct DigitRetention {
    /// From one figure to two, and from two to three.
    floors: [f64; 2],
}

struct Rung {
    answers: usize,
    p: f64,
}

fn has_three_figures(label: f64) -> bool {
    round_significant(label, 2) != label
}

impl DigitRetention {
    /// The floor is how often two labels that share n figures share one more. The published test
    /// raises it if always guessing the commonest figure does better, so this favours the peer.
    pub fn new(labels: impl Iterator<Item = f64>) -> Self {
        let labels: Vec<_> = labels.filter(|&label| has_three_figures(label)).collect();
        let equal_pairs = |figures| {
            let mut counts: HashMap<u64, f64> = HashMap::new();
            for &label in &labels {
                let rounded = round_significant(label, figures);
                *counts.entry(rounded.to_bits()).or_default() += 1.0;
            }
            let pairs = counts.values().map(|count| count * (count - 1.0));
            pairs.sum::<f64>()
        };
        Self {
            floors: [1, 2].map(|figures| equal_pairs(figures + 1) / equal_pairs(figures)),
        }
    }

    /// Either rung, with Benjamini and Hochberg's correction.
    pub fn as_published(&self, answers: &TestAnswers, level: f64) -> bool {
        let rungs = [1, 2].map(|figures| self.rung(answers, figures));
        let testable = rungs.iter().filter(|rung| rung.answers >= MIN_ANSWERS);
        let mut p_values: Vec<_> = testable.map(|rung| rung.p).collect();
        p_values.sort_by(f64::total_cmp);
        let count = p_values.len() as f64;
        (1..)
            .zip(p_values)
            .any(|(rank, p)| p < level * f64::from(rank) / count)
    }

    /// The rung that accuracy does not lift, with no correction and no least number of answers.
    pub fn third_figure_alone(&self, answers: &TestAnswers, level: f64) -> bool {
        self.rung(answers, 2).p < level
    }

    fn rung(&self, answers: &TestAnswers, figures: usize) -> Rung {
        let mut right = 0;
        let mut retained = 0;
        for prediction in answers.predictions() {
            let truth = prediction.truth.number().unwrap();
            let value = prediction.value.number().unwrap();
            let agree = |count| round_significant(value, count) == round_significant(truth, count);
            if has_three_figures(truth) && agree(figures) {
                right += 1;
                retained += usize::from(agree(figures + 1));
            }
        }
        Rung {
            answers: right,
            p: stats::binomial_tail(retained, right, self.floors[figures - 1]),
        }
    }
}
