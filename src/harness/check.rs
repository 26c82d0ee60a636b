//! Holds a test's result against its thresholds and its snapshot, and stores it.

use super::Caller;
use super::catalogue::Test;
use super::error::TestError;
use super::gate::Rulings;
use super::outcome::{Complaint, TestOutcome};
use super::planning::names_of_inputs;
use super::scoring::ScoredTest;
use super::update_mode::{Update, UpdateMode};
use crate::review::mismatch;
use crate::snapshot::store::{self, Stage, Store};
use crate::snapshot::{Snapshot, reply_digest};
use anyhow::Result;

pub struct Checker<'a> {
    pub store: &'a Store,
    caller: Caller,
    pub mode: UpdateMode,
}

impl<'a> Checker<'a> {
    pub fn new(store: &'a Store, caller: Caller) -> Result<Self> {
        let mut mode = UpdateMode::from_env()?;
        if matches!(caller, Caller::Command(options) if options.accept) {
            mode.update = Update::Accept;
        }
        Ok(Self {
            store,
            caller,
            mode,
        })
    }

    /// `gate` is None for `gate: exact`.
    pub fn check(
        &self,
        test: &Test,
        gate: Option<&Rulings>,
        result: &Snapshot,
        scored: &[&ScoredTest],
    ) -> TestOutcome {
        match self.complaints(test, gate, result, scored) {
            Ok(complaints) if complaints.is_empty() => TestOutcome::Passed,
            Ok(complaints) => TestOutcome::Failed(complaints),
            Err(cause) => TestOutcome::Stopped(TestError::input(cause)),
        }
    }

    /// Accepting a snapshot silences only the complaint that it differs.
    fn complaints(
        &self,
        test: &Test,
        gate: Option<&Rulings>,
        new: &Snapshot,
        scored: &[&ScoredTest],
    ) -> Result<Vec<Complaint>> {
        let mut complaints = Vec::new();
        for threshold in &test.thresholds {
            let violation = threshold.violation(new.metrics().number(threshold.key));
            complaints.extend(violation.map(Complaint::from));
        }
        let is_accepted = self.store_result(test, new)?;
        if !is_accepted && !self.mode.passes_any_snapshot {
            complaints.extend(self.complaint_about_change(test, gate, new, scored)?);
        }
        if let (Some(gate), Snapshot::Test(_), []) = (gate, new, &complaints[..]) {
            complaints.extend(gate.check_size(&test.name).map(Complaint::from));
        }
        Ok(complaints)
    }

    /// Returns whether the result is now the accepted snapshot. Any other is left for review, even
    /// if its gate passes it, so that `molrecall diff` sees what the model really gave.
    fn store_result(&self, test: &Test, new: &Snapshot) -> Result<bool> {
        let name = &test.name;
        let source = &test.suite.file.path;
        let accepts = match self.mode.update {
            Update::Accept => true,
            Update::AcceptUnseen => !self.store.path(name, Stage::Accepted).exists(),
            Update::LeaveForReview | Update::WriteNothing => false,
        };
        if !self.store.matches_accepted(name, new)? {
            if !accepts {
                if self.mode.update != Update::WriteNothing {
                    self.store.write(name, Stage::Pending, source, new)?;
                }
                return Ok(false);
            }
            self.store.write(name, Stage::Accepted, source, new)?;
        }
        // An earlier result that still waited for review is out of date now.
        self.store.remove(name, Stage::Pending)?;
        Ok(true)
    }

    /// None if the gate passes the change.
    fn complaint_about_change(
        &self,
        test: &Test,
        gate: Option<&Rulings>,
        new: &Snapshot,
        scored: &[&ScoredTest],
    ) -> Result<Option<Complaint>> {
        let path = format!("{}/{}", store::FOLDER, test.name.path());
        let command = self.accept_command(test, gate.is_some());
        if !self.store.path(&test.name, Stage::Accepted).exists() {
            return Ok(Some(Complaint {
                headline: format!("there is no snapshot {path}"),
                details: Vec::new(),
                advice: Some(format!("To write it: {command}")),
            }));
        }
        let old = self.store.read(&test.name, Stage::Accepted)?;
        let (before, after) = (old.provenance(), new.provenance());
        let is_same_case = before.data == after.data && before.questions == after.questions;
        let reason = match gate.map(|gate| gate.objection_to(&test.name)) {
            Some(Some(objection)) => objection,
            Some(None) if is_same_case => return Ok(None),
            // The snapshot of another case must be replaced, whatever the gate.
            _ => format!("the result differs from {path}"),
        };
        let cause = mismatch::cause(&old, new, self.has_stored_answers(test, scored));
        Ok(Some(Complaint {
            headline: format!("{cause}; {reason}"),
            details: mismatch::details(&old, new),
            advice: Some(format!("To accept it: {command}")),
        }))
    }

    /// Whether every answer that the test rests on is the one in an accepted snapshot.
    fn has_stored_answers(&self, test: &Test, scored: &[&ScoredTest]) -> bool {
        names_of_inputs(test).zip(scored).all(|(name, new)| {
            match self.store.read(&name, Stage::Accepted) {
                Ok(Snapshot::Test(old)) => {
                    // A twin that the snapshot lacks is no change to an answer.
                    let has_twins = old.queries.iter().any(|line| line.twin.is_some());
                    let replies = new.replies.iter().flat_map(|replies| {
                        let twin = replies.twin.iter().filter(|_| has_twins);
                        replies.without_twin().chain(twin)
                    });
                    old.reply_digests()
                        .eq(replies.map(|reply| reply_digest(&reply.completion.text)))
                }
                _ => false,
            }
        })
    }

    /// Tests that are judged together are accepted together.
    fn accept_command(&self, test: &Test, is_for_suite: bool) -> String {
        let flag = if test.is_default() {
            ""
        } else {
            " --include-ignored"
        };
        let filter = if is_for_suite {
            format!("{}::{}::{flag}", test.name.model, test.name.suite)
        } else {
            format!("--exact {}{flag}", test.name)
        };
        match self.caller {
            Caller::Cargo => {
                format!("`cargo insta review`, or `INSTA_UPDATE=always cargo test -- {filter}`")
            }
            Caller::Command(_) => format!("`molrecall run --accept {filter}`"),
        }
    }
}
