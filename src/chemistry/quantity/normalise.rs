//! One spelling for the signs, spaces and markup that do not change a quantity.

use super::latex;
use crate::support::static_regex;

const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺";
const SUPERSCRIPTS_AS_ASCII: &str = "0123456789-+";
#[rustfmt::skip]
const RESPELLINGS: [(&str, &str); 13] = [
    ("℃", "°C"), ("℉", "°F"), ("摄氏度", "°C"), ("华氏度", "°F"),
    ("µ  ", "µ"), ("µ ", "µ"), ("μ ", "µ"),
    // An arrow is no bound.
    ("=>", "→"), ("->", "→"), ("⇒", "→"),
    ("。", ". "), ("，", ", "), ("、", ", "),
];

/// `$1.2 \times 10^{−3}$ g / cm³` becomes `1.2 × 10^-3 g/cm3`.
pub fn normalise(text: &str) -> String {
    // LaTeX, Markdown, and the `Â` that a misread `°` leaves.
    let markup = static_regex!(r"\*\*|[${}`Â]");
    // The unbreakable space of `kJ~mol`.
    let tie = static_regex!(r"~+ ?([\p{L}°%])");
    // Chinese and Japanese put no space around a number.
    let script_boundary = static_regex!(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]+");
    // 10⁻³
    let superscript_power = static_regex!(r"10([⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺])");
    // cm^3 or mol^(-1)
    let unit_power = static_regex!(r"(\p{L}) ?\^ ?(?:(-?[0-9])|\((-?[0-9])\))");
    // Pa*s
    let unit_product = static_regex!(r"(\p{L})\*(\p{L})");
    // g / mol
    let unit_quotient = static_regex!(r"(\p{L}) / (\p{L})");
    // minus 2
    let spelled_sign = static_regex!(r"(?i)\b(?:minus|negative) ([0-9])");
    let several_spaces = static_regex!(" {2,}");

    let text = latex::as_text(text);
    let text = markup.replace_all(&text, "");
    let mut text = tie.replace_all(&text, " $1").into_owned();
    for (written, plain) in RESPELLINGS {
        if text.contains(written) {
            text = text.replace(written, plain);
        }
    }
    let text = script_boundary.replace_all(&text, " $0 ");
    let text = superscript_power.replace_all(&text, "10^$1");
    let text: String = text.chars().map(plain_character).collect();
    let text = unit_power.replace_all(&text, "$1$2$3");
    let text = unit_product.replace_all(&text, "$1.$2");
    let text = spelled_sign.replace_all(&text, "-$1");
    let text = unit_quotient.replace_all(&text, "$1/$2");
    several_spaces.replace_all(&text, " ").into_owned()
}

fn plain_character(character: char) -> char {
    match character {
        '−' | '–' | '‐' | '‑' | '‒' => '-',
        'º' | '˚' => '°',
        'µ' | 'μ' => 'u',
        '·' | '⋅' | '∙' => '.',
        // The angstrom sign becomes the letter that it looks like.
        '\u{212b}' => 'Å',
        '\u{212a}' => 'K',
        // Full-width forms.
        '！'..='～' => char::from_u32(u32::from(character) - 0xfee0).unwrap_or(character),
        '\n' => '\n',
        _ if character.is_whitespace() => ' ',
        _ if character.is_ascii() => character,
        _ => std::iter::zip(SUPERSCRIPTS.chars(), SUPERSCRIPTS_AS_ASCII.chars())
            .find(|&(superscript, _)| superscript == character)
            .map_or(character, |(_, ascii)| ascii),
    }
}
