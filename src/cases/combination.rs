//! One task under one prompt, and all that is asked in it.

use super::{ModelCase, Prompt, Property, Task};

#[derive(Clone, Copy)]
pub struct Combination<'a> {
    pub task: &'a Task,
    pub property: &'a Property,
    pub prompt: &'a Prompt,
    /// Whether the suite chose its prompt for the probes and a verdict.
    pub is_probed: bool,
    pub probes: Probes,
}

impl Combination<'_> {
    pub fn is_control(&self) -> bool {
        self.property.is_control(self.task)
    }
}

/// What is asked about a query besides its own question. By default, nothing.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Probes {
    pub respellings: usize,
    pub twins: bool,
    pub likelihoods: bool,
    /// How many more times each phrasing is asked.
    pub more_repeats: usize,
}

impl Probes {
    /// Without those that the model cannot answer.
    pub fn possible_for(self, model: &ModelCase) -> Self {
        if model.is_table() {
            return Self {
                more_repeats: self.more_repeats,
                ..Self::default()
            };
        }
        Self {
            // A local model would only say the same again.
            more_repeats: if model.runs_locally() {
                0
            } else {
                self.more_repeats
            },
            likelihoods: self.likelihoods && model.gives_likelihoods(),
            ..self
        }
    }
}
