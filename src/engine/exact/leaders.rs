//! The best few tokens by a draft's logits, which show its error once the exact logits are known.

const COUNT: usize = 5;

/// Each token with its logit, best first.
pub struct Leaders(Vec<(usize, f64)>);

impl Leaders {
    pub fn of<Float: Copy + Into<f64>>(logits: &[Float]) -> Self {
        let mut best: Vec<(usize, f64)> = Vec::new();
        for (token, &logit) in logits.iter().enumerate() {
            let logit = logit.into();
            let place = best.partition_point(|&(_, other)| other >= logit);
            if place < COUNT {
                best.insert(place, (token, logit));
                best.truncate(COUNT);
            }
        }
        Self(best)
    }

    /// The largest error in the lead of one over another. An error that they share turns no choice.
    pub fn error_of_lead<Float: Copy + Into<f64>>(&self, exact: &[Float]) -> f64 {
        let errors = self
            .0
            .iter()
            .map(|&(token, logit)| logit - exact[token].into());
        errors.clone().fold(f64::MIN, f64::max) - errors.fold(f64::MAX, f64::min)
    }
}
