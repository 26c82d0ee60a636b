//! Plumbing that knows nothing of chemistry, models or case files.

pub mod atomic;
pub mod digest;
pub mod http;
pub mod progress;
pub mod random;
pub mod stats;
pub mod text;
