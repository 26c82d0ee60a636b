//! Verdicts that changed.

use crate::snapshot::StoredVerdict::{Knows, MayRecite, Recites};
use crate::snapshot::{AnalysisSnapshot, VerdictLine};

pub struct VerdictChange<'a> {
    pub old: &'a VerdictLine,
    pub new: &'a VerdictLine,
}

impl<'a> VerdictChange<'a> {
    pub fn between(old: &'a AnalysisSnapshot, new: &'a AnalysisSnapshot) -> Vec<Self> {
        let change = |new: &'a VerdictLine| {
            let old = old
                .verdicts
                .iter()
                .find(|old| old.property == new.property)?;
            (old.verdict != new.verdict).then_some(Self { old, new })
        };
        new.verdicts.iter().filter_map(change).collect()
    }

    /// The other verdicts all describe a model with no skill, and noise moves it among them.
    pub fn is_worse(&self) -> bool {
        match (self.old.verdict, self.new.verdict) {
            (MayRecite, Knows) => false,
            (Knows | MayRecite, _) | (_, Recites) => true,
            _ => false,
        }
    }
}
