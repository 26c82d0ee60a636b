//! Snapshots: the stored results of tests. docs/snapshots.md describes the format.

mod convert;
mod format;
pub mod git;
mod name;
mod parse;
pub mod store;
mod write;

pub use format::*;
pub use name::{Subject, TestName};

use std::collections::BTreeMap;

pub type Snapshots = BTreeMap<TestName, Snapshot>;
