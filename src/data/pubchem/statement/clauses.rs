//! Splits a statement that gives several values.

use crate::support::static_regex;

pub struct Clause<'t> {
    pub text: &'t str,
    /// For a clause that opens with its number, the words before an earlier clause's. In
    /// `In ethanol: 4 g/L at 10 °C; 5 g/L at 25 °C`, they are about both.
    pub inherited_lead: &'t str,
}

pub fn split_clauses(text: &str) -> Vec<Clause<'_>> {
    let mut latest_lead = "";
    let with_lead = |text| {
        let has_own_lead = lead_of(text).contains(char::is_alphabetic);
        if has_own_lead {
            latest_lead = lead_of(text);
        }
        Clause {
            text,
            inherited_lead: if has_own_lead { "" } else { latest_lead },
        }
    };
    split_text(text).into_iter().map(with_lead).collect()
}

/// What comes before the first digit.
pub fn lead_of(clause: &str) -> &str {
    let first_digit = clause.find(|character: char| character.is_ascii_digit());
    &clause[..first_digit.unwrap_or(clause.len())]
}

/// Splits `85 mg/L at 25 °C, 240 mg/L at 50 °C`, but only if every part has its own condition.
fn split_series(clause: &str) -> Vec<&str> {
    let next_value = static_regex!(r"(?:,|,? and) (?<value>-?[0-9])");
    let has_condition =
        |part: &str| static_regex!(r"(?i)[0-9].*(?:\bat|@) ?-?[0-9]").is_match(part);

    let mut parts = Vec::new();
    let mut start = 0;
    for found in next_value.captures_iter(clause) {
        let part = &clause[start..found.get_match().start()];
        if has_condition(part) {
            parts.push(part);
            start = found.name("value").expect("in every match").start();
        }
    }
    parts.push(&clause[start..]);
    if has_condition(&clause[start..]) {
        parts
    } else {
        vec![clause]
    }
}

/// Splits at semicolons, and at a comma between two values that each carry their own remarks.
fn split_text(text: &str) -> Vec<&str> {
    let separator = static_regex!(
        r"(?x)
          \[[^\]]*\]                                # nothing in brackets separates
        | (?<semicolon>;)
        | (?i:c\.|cup\)?)(?<comma>,)\ -?[0-9]       # 12 °C c.c., 18 °C o.c.
        "
    );
    let mut clauses = Vec::new();
    let mut start = 0;
    for found in separator.captures_iter(text) {
        if let Some(mark) = found.name("semicolon").or(found.name("comma")) {
            clauses.extend(split_series(&text[start..mark.start()]));
            start = mark.end();
        }
    }
    clauses.extend(split_series(&text[start..]));
    clauses.retain(|clause| !clause.trim().is_empty());
    clauses
}
