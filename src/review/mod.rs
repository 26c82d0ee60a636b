//! What people read: diffs, reports and CSV. All of it is made from snapshots alone.

pub mod diff;
pub mod export;
pub mod report;
