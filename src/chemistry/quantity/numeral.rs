//! One number, as people write it.

use crate::support::static_regex;
use crate::support::stats::Interval;

/// Larger numbers would overflow the statistics, and measure nothing.
pub const MAX_MAGNITUDE: f64 = 1e100;

pub struct Numeral<'a> {
    pub text: &'a str,
    pub value: f64,
    /// The power of ten, if one is written.
    exponent: Option<&'a str>,
}

impl<'a> Numeral<'a> {
    /// The number that `text` starts with.
    pub fn at_start(text: &'a str) -> Option<Self> {
        let numeral = static_regex!(
            r"(?x)
            ^(?<sign>[-+]?)
            (?:
                10\^\(?(?<power>[-+]?[0-9]+)\)?                                 # 10^-3
              | (?: (?<grouped>[1-9][0-9]{0,2}(?:,[0-9]{3})+\b(?:\.[0-9]+)?)    # 1,202.6
                  | (?<spaced>[1-9][0-9]{0,2}(?:\ [0-9]{3})+\b(?:\.[0-9]+)?)    # 1 202.6
                  | (?<plain>[0-9]*[.,][0-9]+|[0-9]+)                           # 46.07 or 46,07
                )
                (?: [eE](?<e>[-+]?[0-9]+)                                       # e-3
                  | \ ?[xX×*.]\ ?10
                    (?: \^\(?(?<raised>[-+]?[0-9]+)\)?                          # × 10^-3
                      | (?<signed>[-+][0-9]+)                                   # X10-3
                    )
                )?
            )"
        );
        if text.starts_with(',') {
            return None;
        }
        let parts = numeral.captures(text)?;
        let part = |name| parts.name(name).map(|found| found.as_str());
        let digits = match (part("grouped").or(part("spaced")), part("plain")) {
            (Some(grouped), _) => grouped.replace([',', ' '], ""),
            (_, Some(plain)) => plain.replace(',', "."),
            _ => "1".to_string(),
        };
        let exponent = ["power", "e", "raised", "signed"]
            .into_iter()
            .find_map(part);
        let scientific = format!("{}{digits}e{}", &parts["sign"], exponent.unwrap_or("0"));
        let value: f64 = scientific.parse().ok()?;
        (value.abs() <= MAX_MAGNITUDE).then_some(Self {
            text: &text[..parts[0].len()],
            // Adding zero turns -0 into 0.
            value: value + 0.0,
            exponent,
        })
    }

    /// The range from this number to another, of which either may be abbreviated.
    pub fn range_to(&self, end: &Numeral) -> Interval {
        // In `1-2X10-3`, both ends are thousandths.
        if let (None, Some(exponent)) = (self.exponent, end.exponent) {
            let scaled = format!("{}e{exponent}", self.value).parse().ok();
            let start = scaled.filter(|&scaled| scaled <= end.value);
            return Interval::between(start.unwrap_or(self.value), end.value);
        }
        // `158-60` ends at 160.
        let omitted = self.whole_digits().saturating_sub(end.whole_digits());
        let completed = format!("{}{}", &self.text[..omitted], end.text)
            .parse()
            .ok();
        let is_meant = |&completed: &f64| {
            end.value < self.value && self.value < completed && completed - self.value < 10.0
        };
        Interval::between(self.value, completed.filter(is_meant).unwrap_or(end.value))
    }

    fn whole_digits(&self) -> usize {
        self.text.bytes().take_while(u8::is_ascii_digit).count()
    }
}
