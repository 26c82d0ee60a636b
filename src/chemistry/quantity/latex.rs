//! LaTeX as the plain text that it shows, with the quantities of siunitx and mhchem.

use super::super::units;
use crate::support::static_regex;
use regex::Captures;

/// Commands that only style or place their argument.
const WRAPPERS: [&str; 23] = [
    "text",
    "textbf",
    "textrm",
    "textit",
    "textnormal",
    "mathrm",
    "mathbf",
    "mathit",
    "mathsf",
    "boldsymbol",
    "operatorname",
    "mbox",
    "rm",
    "boxed",
    "left",
    "right",
    "displaystyle",
    "pu",
    "SI",
    "si",
    "qty",
    "unit",
    "num",
];
const PREFIXES: [&str; 10] = [
    "femto", "pico", "nano", "micro", "milli", "centi", "deci", "hecto", "kilo", "mega",
];

/// Braces and dollar signs stay, since they still end commands.
pub fn as_text(latex: &str) -> String {
    let command = static_regex!(r"\^ ?\{? ?\\circ\b ?\}?|\\([A-Za-z]+|[^A-Za-z]) ?");
    // `\frac{kJ}{mol}`. A fraction of numbers is working, and is left alone.
    let fraction_of_units =
        static_regex!(r"\\[dt]?frac\{+([^0-9{}\\][^{}]*)\}+\{+([^0-9{}\\][^{}]*)\}+");

    let text = command.replace_all(latex, |found: &Captures| {
        let Some(name) = found.get(1).map(|name| name.as_str()) else {
            return "°".to_string();
        };
        let after = &latex[found.get_match().end()..];
        let space = if found[0].len() > name.len() + 1 {
            " "
        } else {
            ""
        };
        match name {
            // These join the unit that follows.
            "mu" | "textmu" | "upmu" => "µ".into(),
            _ if PREFIXES.contains(&name) => format!(" {name}"),
            // A thin space parts thousands, or a sign from its digits.
            "," | ";" | ":" | "!" if after.starts_with(|next: char| next.is_ascii_digit()) => {
                space.into()
            }
            _ => shown(name).map_or_else(|| found[0].into(), |shown| shown + space),
        }
    });
    fraction_of_units.replace_all(&text, "$1/$2").into_owned()
}

fn shown(command: &str) -> Option<String> {
    let sign = match command {
        "(" | ")" | "[" | "]" | "!" => "",
        "," | ";" | ":" | " " | "quad" | "qquad" => " ",
        "%" | "-" | "*" => command,
        "times" => "×",
        "cdot" | "cdotp" => ".",
        "approx" => "≈",
        "sim" => "~",
        "pm" => "±",
        "le" | "leq" => "≤",
        "ge" | "geq" => "≥",
        "lt" => "<",
        "gt" => ">",
        "to" | "rightarrow" | "Rightarrow" | "implies" => "→",
        "AA" => "Å",
        "degree" | "textdegree" => "°",
        _ if WRAPPERS.contains(&command) => "",
        "per" | "square" | "cubic" | "squared" | "cubed" => return Some(format!(" {command} ")),
        // siunitx spells each unit out.
        _ if command.len() > 3 && units::whole(command, None).is_some() => {
            return Some(format!(" {command}"));
        }
        _ => return None,
    };
    Some(sign.into())
}
