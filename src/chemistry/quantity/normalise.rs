//! One spelling for the signs, spaces and markup that do not change a quantity.

use crate::support::static_regex;

const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺";
const SUPERSCRIPTS_AS_ASCII: &str = "0123456789-+";

/// `$1.2 \times 10^{−3}$ g / cm³` becomes `1.2 × 10^-3 g/cm3`.
pub fn normalise(text: &str) -> String {
    let latex_degree = static_regex!(r"\^\{?\\circ\}?|\\degree");
    // LaTeX, Markdown, and the `Â` that a misread `°` leaves.
    let markup = static_regex!(
        r"\\(?:text(?:bf|rm)?|mathrm|mathbf|boxed|left|right)\b|\\[,;!()\[\]]|\*\*|[${}`Â]"
    );
    // 10⁻³
    let superscript_power = static_regex!(r"10([⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺])");
    // cm^3
    let unit_power = static_regex!(r"(\p{L})\^(-?[0-9])");
    // Pa*s
    let unit_product = static_regex!(r"(\p{L})\*(\p{L})");
    // g / mol
    let unit_quotient = static_regex!(r"(\p{L}) / (\p{L})");
    // minus 2
    let spelled_sign = static_regex!(r"(?i)\b(?:minus|negative) ([0-9])");
    let several_spaces = static_regex!(" {2,}");

    let text = latex_degree.replace_all(text, "°");
    let text = markup
        .replace_all(&text, "")
        .replace("\\times", "×")
        .replace("\\cdot", ".")
        .replace("\\approx", "≈")
        .replace("\\sim", "~")
        .replace("\\pm", "±")
        .replace("\\%", "%")
        .replace("\\-", "-")
        .replace("\\*", "*")
        .replace("\\AA", "Å")
        .replace("\\ ", " ")
        .replace('℃', "°C")
        .replace('℉', "°F");
    let text = superscript_power.replace_all(&text, "10^$1");
    let text: String = text.chars().map(plain_character).collect();
    let text = unit_power.replace_all(&text, "$1$2");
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
        '·' | '⋅' => '.',
        // The angstrom sign becomes the letter that it looks like.
        '\u{212b}' => 'Å',
        '\n' => '\n',
        _ if character.is_whitespace() => ' ',
        _ if character.is_ascii() => character,
        _ => std::iter::zip(SUPERSCRIPTS.chars(), SUPERSCRIPTS_AS_ASCII.chars())
            .find(|&(superscript, _)| superscript == character)
            .map_or(character, |(_, ascii)| ascii),
    }
}
