//! An endpoint's key, and how it is kept out of what we print and store.

use anyhow::{Result, ensure};
use regex::{Regex, RegexBuilder};

const MAX_KEY_BYTES: usize = 16 << 10;
const PLACEHOLDER: &str = "[key]";

pub struct ApiKey {
    secret: String,
    /// Matches the key under the escapes of URLs, JSON and HTML.
    echo: Regex,
}

impl ApiKey {
    pub fn from_env(variable: &str) -> Result<Self> {
        let value = std::env::var(variable).unwrap_or_default();
        let secret = value.trim();
        ensure!(
            !secret.is_empty(),
            "the variable {variable}, which should hold the endpoint's key, is not set"
        );
        ensure!(
            secret.len() <= MAX_KEY_BYTES && !secret.contains(char::is_control),
            "the variable {variable} should hold the endpoint's key: one line of at most 16 KiB"
        );
        Ok(Self::new(secret))
    }

    fn new(secret: &str) -> Self {
        let pattern: String = secret.chars().map(spellings_of).collect();
        let echo = RegexBuilder::new(&pattern).size_limit(usize::MAX).build();
        Self {
            secret: secret.into(),
            echo: echo.expect("every character is escaped"),
        }
    }

    pub fn reveal(&self) -> &str {
        &self.secret
    }

    pub fn hide(&self, text: &str) -> String {
        self.echo.replace_all(text, PLACEHOLDER).into_owned()
    }

    /// A key such as `123` or `none` can be part of an honest answer, and hiding it there would
    /// change the score. Such a key is a stand-in for a server that wants none, and no secret.
    pub fn hide_in_answer(&self, text: &str) -> String {
        if self.could_be_in_an_answer() {
            text.into()
        } else {
            self.hide(text)
        }
    }

    fn could_be_in_an_answer(&self) -> bool {
        let key = &self.secret;
        let is_number = key
            .chars()
            .all(|character| character.is_ascii_digit() || "+-.,eE".contains(character));
        let is_words = key
            .chars()
            .all(|character| character.is_alphabetic() || " -".contains(character));
        key.len() < 8 || (key.len() < 20 && (is_number || is_words))
    }
}

/// A pattern for one character: `/` may come back as `%2F`, `\/`, `\u002f` or `&#47;`.
fn spellings_of(character: char) -> String {
    let plain = regex::escape(character.encode_utf8(&mut [0; 4]));
    let code = u32::from(character);
    // `%25` is an encoded `%`, so this also matches what was encoded twice.
    let percent: String = character
        .to_string()
        .bytes()
        .map(|byte| format!("%(?:25)*{byte:02x}"))
        .collect();
    let encoded = format!(r"(?i-u:{percent}|\\+u{code:04x}|&#0*{code};|&#x0*{code:x};)");
    if character.is_alphanumeric() {
        format!("(?:{plain}|{encoded})")
    } else {
        format!(r"(?:\\*{plain}|{encoded}|&[a-z]{{2,8}};|\+)")
    }
}

#[cfg(test)]
mod tests {
    use super::ApiKey;

    #[test]
    fn an_echo_is_hidden_under_any_escaping() {
        let key = ApiKey::new("sk-A/b+c=");
        for echo in [
            "sk-A/b+c=",
            "sk-A%2Fb%2Bc%3D",
            "sk-A%2fb%2bc%3d",
            "sk-A%252Fb%252Bc%253D",
            "%73%6B%2D%41%2F%62%2B%63%3D",
            r"sk-A\/b+c=",
            r"sk-A\\\/b\u002Bc\\u003d",
            "sk-A&#x2F;b&#43;c&equals;",
        ] {
            let text = format!("bad {echo}.");
            assert_eq!(key.hide(&text), "bad [key].");
            assert_eq!(key.hide_in_answer(&text), "bad [key].");
        }
    }

    #[test]
    fn a_stand_in_key_is_left_in_an_answer() {
        for (key, answer) in [
            ("123", " 123.4 °C"),
            ("12345678", " 0.12345678"),
            ("x", "1.2x10-3"),
            ("none", "none"),
            ("insoluble", "It is insoluble"),
        ] {
            assert_eq!(ApiKey::new(key).hide_in_answer(answer), answer);
        }
    }
}
