//! Plumbing that knows nothing of chemistry, models or case files.

pub mod atomic;
pub mod cache_dir;
pub mod digest;
pub mod exit;
pub mod http;
pub mod markdown;
pub mod names;
pub mod number;
pub mod parallel;
pub mod place;
pub mod progress;
pub mod random;
pub mod spreadsheet;
pub mod stats;
pub mod template;
pub mod terminal;
pub mod text;
pub mod workers;
pub mod yaml;
pub mod yaml_line;

/// A regular expression that is compiled once, on first use.
macro_rules! static_regex {
    ($source:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("a valid pattern"));
        &*COMPILED
    }};
}
pub(crate) use static_regex;
