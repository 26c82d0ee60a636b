//! Where in the user's files a fault lies.

use std::fmt::{self, Display};

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// As it is shown to the user, which is usually relative to the project's root.
    pub path: String,
    /// Counted from one.
    pub line: u64,
}

impl Place {
    pub fn new(path: impl Display, line: u64) -> Self {
        let path = path.to_string();
        Self { path, line }
    }

    /// An error that reads `path:line: cause`.
    pub fn error(&self, cause: impl Display) -> anyhow::Error {
        anyhow::anyhow!("{cause:#}").context(self.clone())
    }
}

impl Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.path, self.line)
    }
}
