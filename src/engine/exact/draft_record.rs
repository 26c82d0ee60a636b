//! How far drafts erred, as the jobs that go on in a finer arithmetic show.

use crate::engine::decoding::tie_bounds::TieBound;
use std::collections::HashMap;

const LEADER_COUNT: usize = 5;

/// What a run showed of its drafts.
#[derive(Default)]
pub struct DraftRecord {
    /// Of the latest draft, in logits.
    bound: f64,
    /// By request, for each job that met a near tie and has not yet had finer logits. With the
    /// bound of its draft.
    unchecked: HashMap<usize, (Leaders, f64)>,
    /// The largest error of a lead, as a share of its draft's bound.
    pub largest_error_per_bound: f64,
    /// The latest draft met too many near ties to be worth its time.
    pub was_given_up: bool,
}

impl DraftRecord {
    pub fn begin(&mut self, bound: TieBound) {
        self.bound = bound.logits;
        self.was_given_up = false;
    }

    pub fn note_near_tie<Float: Copy + Into<f64>>(
        &mut self,
        request_index: usize,
        logits: &[Float],
    ) {
        self.unchecked
            .insert(request_index, (Leaders::of(logits), self.bound));
    }

    /// Takes the logits that a job has just been given.
    pub fn check<Float: Copy + Into<f64>>(&mut self, request_index: usize, logits: &[Float]) {
        if let Some((drafted, bound)) = self.unchecked.remove(&request_index) {
            let share = drafted.error_of_lead(logits) / bound;
            self.largest_error_per_bound = self.largest_error_per_bound.max(share);
        }
    }
}

/// The best few tokens by a draft's logits, each with its logit, best first.
struct Leaders(Vec<(usize, f64)>);

impl Leaders {
    fn of<Float: Copy + Into<f64>>(logits: &[Float]) -> Self {
        let mut best: Vec<(usize, f64)> = Vec::new();
        for (token, &logit) in logits.iter().enumerate() {
            let logit = logit.into();
            let place = best.partition_point(|&(_, other)| other >= logit);
            if place < LEADER_COUNT {
                best.insert(place, (token, logit));
                best.truncate(LEADER_COUNT);
            }
        }
        Self(best)
    }

    /// The largest error in the lead of one over another. An error that they share turns no choice.
    fn error_of_lead<Float: Copy + Into<f64>>(&self, exact: &[Float]) -> f64 {
        let errors = self
            .0
            .iter()
            .map(|&(token, logit)| logit - exact[token].into());
        errors.clone().fold(f64::MIN, f64::max) - errors.fold(f64::MAX, f64::min)
    }
}
