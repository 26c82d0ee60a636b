//! Snapshots: the stored results of tests. docs/snapshots.md describes the format.

mod convert;
mod excerpt;
mod format;
pub mod git;
mod name;
mod parse;
pub mod store;
pub mod unfinished;
mod write;

pub use convert::LineValues;
pub use excerpt::{StoredAnswer, reply_digest};
pub use format::*;
pub use name::{Subject, TestName};

use std::collections::BTreeMap;

pub type Snapshots = BTreeMap<TestName, Snapshot>;
