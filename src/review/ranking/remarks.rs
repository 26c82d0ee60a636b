//! What decides an error, where that is not the model's typical miss.

use crate::snapshot::{LineValues, StoredKind, TaskInfo};
use crate::support::number::{format_number, round_significant};
use crate::support::stats::{mean_of, root_mean_square};
use crate::support::text::counted;

/// A cause is named if the error without it is under this share.
const DECISIVE: f64 = 0.8;
/// At most one answer in so many is wild, and it errs by so many times the RMSE of the others.
const ANSWERS_PER_WILD: usize = 20;
const WILD_ERROR: f64 = 5.0;
/// With fewer answers, either could be chance.
const MIN_ANSWERS: usize = 10;
const FEW_ANSWERS: f64 = 0.95;

pub fn on(lines: &[LineValues], task: &TaskInfo) -> Vec<String> {
    let scale = task.scale.into();
    let mut predictions: Vec<_> = lines
        .iter()
        .filter_map(|line| line.prediction(scale))
        .collect();
    let mut remarks = Vec::new();
    if (predictions.len() as f64) < FEW_ANSWERS * lines.len() as f64 {
        let count = counted(lines.len() - predictions.len(), "molecule");
        remarks.push(format!(
            "it did not answer {count}, and is ranked as no better than the size baseline there"
        ));
    }
    if task.kind != StoredKind::Regression || predictions.len() < MIN_ANSWERS {
        return remarks;
    }
    predictions.sort_by(|a, b| a.error.abs().total_cmp(&b.error.abs()));
    let errors: Vec<_> = predictions.iter().map(|one| one.error).collect();
    let rmse_of = |count: usize| root_mean_square(&errors[..count]).unwrap_or_default();
    let shown = |number| format_number(round_significant(number, 2));

    let usual = rmse_of(errors.len() - errors.len().div_ceil(ANSWERS_PER_WILD));
    let tame = errors.partition_point(|error| error.abs() <= WILD_ERROR * usual);
    let is_few = errors.len() - tame <= errors.len().div_ceil(ANSWERS_PER_WILD);
    let decided_by_wild = is_few && rmse_of(tame) < DECISIVE * rmse_of(errors.len());
    if decided_by_wild {
        let wild = counted(errors.len() - tame, "wild answer");
        remarks.push(format!(
            "without {wild}, its error is {}",
            shown(rmse_of(tame))
        ));
    }

    let kept = if decided_by_wild { tame } else { errors.len() };
    let offset = mean_of(&predictions[..kept], |one| one.own_error).unwrap_or_default();
    let without_offset = (rmse_of(kept).powi(2) - offset * offset).max(0.0).sqrt();
    if without_offset < DECISIVE * rmse_of(kept) {
        let side = if offset > 0.0 { "high" } else { "low" };
        // What is left of an exact offset is rounding.
        let rest = if without_offset < 1e-6 * offset.abs() {
            0.0
        } else {
            without_offset
        };
        remarks.push(format!(
            "it is {} too {side} on average, and without that offset its error is {}",
            shown(offset.abs()),
            shown(rest)
        ));
    }
    remarks
}
