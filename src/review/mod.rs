//! What people read: summaries, diffs, reports and CSV. All of it is made from snapshots alone.

mod columns;
pub mod diff;
pub mod export;
pub mod mismatch;
pub mod ranking;
pub mod report;
mod scorecard;
pub mod selection;
pub mod summary;
