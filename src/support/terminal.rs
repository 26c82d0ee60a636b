//! The one way to standard output and standard error.
//!
//! What we print holds text from models, servers and file names. None of it may drive a terminal,
//! or be taken for a command by a CI runner.

use anstream::{AutoStream, ColorChoice};
use anstyle::Style;
use std::fmt::{self, Display, Write as _};
use std::io::{self, Write as _};

/// Standard output did not take what was printed.
#[derive(Debug)]
pub struct OutputError(io::Error);

impl OutputError {
    /// A reader such as `head` may stop listening, which is no fault.
    pub fn is_broken_pipe(&self) -> bool {
        self.0.kind() == io::ErrorKind::BrokenPipe
    }
}

impl Display for OutputError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "cannot write to standard output: {}", self.0)
    }
}

impl std::error::Error for OutputError {}

/// Prints a command's result.
pub fn print(text: &str) -> Result<(), OutputError> {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(escape(text).as_bytes());
    written.and_then(|()| stdout.flush()).map_err(OutputError)
}

/// A piece of text in one style. Pieces are escaped one by one, so white space must part them.
pub struct Span {
    pub text: String,
    pub style: Style,
}

impl Span {
    pub fn new(text: impl Into<String>, style: Style) -> Self {
        Self {
            text: text.into(),
            style,
        }
    }

    pub fn plain(text: impl Into<String>) -> Self {
        Self::new(text, Style::new())
    }
}

/// With `ColorChoice::Auto`, only a terminal gets the styles.
pub fn print_styled(spans: &[Span], colours: ColorChoice) -> Result<(), OutputError> {
    let styled = |Span { text, style }: &Span| format!("{style}{}{style:#}", escape(text));
    let text: String = spans.iter().map(styled).collect();
    let mut stdout = AutoStream::new(io::stdout().lock(), colours);
    let written = stdout.write_all(text.as_bytes());
    written.and_then(|()| stdout.flush()).map_err(OutputError)
}

/// Prints a line on standard error. A note that cannot be shown must not stop the work.
pub fn note(message: &str) {
    _ = writeln!(io::stderr(), "{}", escape(message));
}

/// Whether a character could drive a terminal, break a line, or hide or reorder text. The list is
/// fixed, so that a new version of Unicode changes no snapshot.
pub fn is_control(character: char) -> bool {
    matches!(
        character,
        '\0'..='\u{1f}'
            | '\u{7f}'..='\u{9f}'
            | '\u{61c}'
            | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}'
    )
}

/// Writes each dangerous character as `\uXXXX`, which leaves the meaning of JSON unchanged.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut is_line_start = true;
    for (index, character) in text.char_indices() {
        let (before, rest) = text.split_at(index);
        // GitHub obeys `::error::` at the start of a line, and `##[error]` anywhere in one.
        // Azure Pipelines obeys `##vso[`.
        let opens_command = match character {
            ':' => is_line_start && rest.starts_with("::"),
            '[' => before.ends_with("##") || before.ends_with("##vso"),
            _ => false,
        };
        let is_layout = character == '\n' || character == '\t';
        if opens_command || (is_control(character) && !is_layout) {
            _ = write!(escaped, "\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
        is_line_start = character == '\n' || (is_line_start && character.is_whitespace());
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn control_characters_and_runner_commands_become_text() {
        assert_eq!(escape("\u{1b}[2J\r\u{9b}"), r"\u001b[2J\u000d\u009b");
        assert_eq!(escape("1\n  ::error::x"), "1\n  \\u003a:error::x");
        assert_eq!(escape("a ##[error]b"), r"a ##\u005berror]b");
    }

    #[test]
    fn ordinary_text_is_unchanged() {
        let text = "tiny::small\n\t## Title [a] C#[N+] 25 °C\n";
        assert_eq!(escape(text), text);
    }
}
