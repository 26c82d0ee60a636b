//! How likely a match is by luck, when values heap on round numbers.
//!
//! An answer that is near its true value is held against the values of other molecules. The share
//! of the near ones that it matches is its chance, so this needs no model of how anyone rounds.

/// Values that differ by up to this many steps match. A tie is a match, whatever its last bits say.
pub const MATCH_STEPS: f64 = 0.5 + 1e-6;
/// Values that differ by up to this many steps are near.
pub const NEAR_STEPS: f64 = 5.5 - 1e-6;
/// The chance of a match among near values that have no heaps.
pub const EVEN_CHANCE: f64 = 1.0 / 11.0;
/// A share that rests on few values leans on a cruder one, which weighs as much as this many.
const PRIOR_WEIGHT: f64 = 10.0;

/// What the values of other molecules say about one answer.
pub struct Heap {
    /// The chance of a match, from the values' last two digits alone.
    by_ending: f64,
    neighbours: NearCounts,
}

#[derive(Default)]
struct NearCounts {
    matches: f64,
    /// Matches are near too.
    near: f64,
}

impl NearCounts {
    fn count(&mut self, steps: f64) {
        self.matches += f64::from(steps.abs() <= MATCH_STEPS);
        self.near += f64::from(steps.abs() <= NEAR_STEPS);
    }

    fn share(&self, prior: f64) -> f64 {
        (self.matches + PRIOR_WEIGHT * prior) / (self.near + PRIOR_WEIGHT)
    }
}

impl Heap {
    pub fn new(answer: f64, step: f64, other_values: impl Iterator<Item = f64>) -> Self {
        let mut last_digit = NearCounts::default();
        let mut last_two_digits = NearCounts::default();
        let mut neighbours = NearCounts::default();
        for value in other_values {
            let steps = (value - answer) / step;
            let wrapped = |period: f64| steps - period * (steps / period).round();
            last_digit.count(wrapped(10.0));
            last_two_digits.count(wrapped(100.0));
            neighbours.count(steps);
        }
        // Eleven steps are near, and one digit has only ten.
        last_digit.near *= 1.1;
        Self {
            by_ending: last_two_digits.share(last_digit.share(EVEN_CHANCE)),
            neighbours,
        }
    }
}

/// For each answer, the chance that a near value matches it.
pub fn chances_of_match(heaps: &[Heap]) -> Vec<f64> {
    let hidden = hidden_heaping(heaps);
    let chance = |heap: &Heap| {
        let prior = hidden + (1.0 - hidden) * heap.by_ending;
        heap.neighbours.share(prior)
    };
    heaps.iter().map(chance).collect()
}

/// The share of neighbours that match though their endings give no reason. Round numbers in another
/// unit do that, such as tenths of a kcal in kJ.
fn hidden_heaping(heaps: &[Heap]) -> f64 {
    let mut unexplained = NearCounts::default();
    for heap in heaps {
        let explained = heap.by_ending * heap.neighbours.near;
        unexplained.matches += heap.neighbours.matches - explained;
        unexplained.near += heap.neighbours.near - explained;
    }
    unexplained.share(0.0).max(0.0)
}
