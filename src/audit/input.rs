//! Reads the true values and the predictions that an audit is about.

use super::Arguments;
use crate::cases::{MAX_REPEATS, Property};
use crate::data::{Counts, Predictions, Table, WholeFile};
use crate::support::terminal;
use crate::support::text::counted;
use anyhow::{Result, ensure};
use std::collections::BTreeSet;

const MAX_CLASSES: usize = 100;

pub struct Input {
    pub property: Property,
    pub classes: Option<BTreeSet<String>>,
    /// Of the molecules that have a prediction.
    pub truths: Table,
    pub predictions: Predictions,
}

impl Input {
    pub fn read(arguments: &Arguments) -> Result<Self> {
        let truth_path = arguments.truth_file.as_ref().unwrap_or(&arguments.file);
        let is_one_file = arguments.truth_file.is_none();
        let of_truths = WholeFile::with_truth(truth_path, &arguments.property(None, is_one_file)?)?;
        let has_classes = arguments
            .has_classes()
            .unwrap_or_else(|| of_truths.has_classes());
        let classes = has_classes.then(|| of_truths.distinct_values());
        ensure!(
            classes
                .as_ref()
                .is_none_or(|classes| (2..=MAX_CLASSES).contains(&classes.len())),
            "{truth_path}: the true values are neither numbers nor 2 to {MAX_CLASSES} classes; \
             `--truth` names their column"
        );
        let property = arguments.property(classes.as_ref(), true)?;

        let of_predictions = match is_one_file {
            true => &of_truths,
            false => &WholeFile::without_truth(&arguments.file, &property)?,
        };
        let (predictions, ignored) =
            of_predictions.predictions(&arguments.model_columns(), &property)?;
        if !ignored.is_empty() {
            terminal::note(&format!(
                "not taken as models: `{}`. `--models` can name any column",
                ignored.join("`, `")
            ));
        }
        ensure!(
            predictions
                .repeat_counts
                .iter()
                .all(|&count| count <= MAX_REPEATS),
            "{}: a model has more than the limit of {MAX_REPEATS} repeats; `--repeat-column` names \
             their column",
            arguments.file
        );

        let truths = of_truths.truths(&property, |smiles| {
            is_one_file || predictions.rows_of(smiles).is_some()
        })?;
        let left_out = Counts::of(&truths.left_out);
        if left_out.total() > 0 {
            terminal::note(&format!(
                "{truth_path}: left out {} ({left_out})",
                counted(left_out.total(), "row")
            ));
        }
        Ok(Self {
            property,
            classes,
            truths,
            predictions,
        })
    }
}
