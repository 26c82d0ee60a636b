//! How numbers are rounded and written.

/// The shortest text that reads back as the number.
pub fn format_number(number: f64) -> String {
    if number == 0.0 || (1e-4..1e12).contains(&number.abs()) {
        // Adding zero turns -0 into 0.
        format!("{}", number + 0.0)
    } else {
        format!("{number:e}")
    }
}

pub fn round_significant(number: f64, digits: usize) -> f64 {
    let decimals = digits - 1;
    format!("{number:.decimals$e}").parse().unwrap_or(number)
}

/// Rounds to the four significant digits with which metrics are shown.
pub fn round_metric(number: f64) -> f64 {
    round_significant(number, 4) + 0.0
}

/// Never "-0.00".
pub fn two_decimals(number: f64) -> String {
    format!("{number:.2}").replace("-0.00", "0.00")
}

/// Only none and all are shown as 0% and 100%.
pub fn percent(share: f64) -> String {
    match format!("{:.0}%", share * 100.0) {
        rounded if rounded == "0%" && share > 0.0 => "<1%".into(),
        rounded if rounded == "100%" && share < 1.0 => ">99%".into(),
        rounded => rounded,
    }
}

/// Both ends to the same decimal place, which gives the width two digits: "-0.63 to 0.01".
pub fn format_interval(low: f64, high: f64) -> String {
    let last_power = order_of_magnitude(high - low).map(|power| power - 1);
    let end = |number: f64| match last_power {
        Some(power) => {
            let unit = power_of_ten(power);
            format_number(round_significant((number / unit).round() * unit, 12))
        }
        None => format_number(round_metric(number)),
    };
    format!(
        "{} to {}",
        end(round_significant(low, 8)),
        end(round_significant(high, 8))
    )
}

/// The power of ten of a number's last written digit: -2 for 46.07, and 0 for any whole number.
pub fn last_digit_power(number: f64) -> i32 {
    last_non_zero_power(number).min(0)
}

/// The same, without a whole number's trailing zeros, and without noise past eight digits: 2 for
/// 1200, and -1 for 0.30000000000000004.
pub fn last_significant_power(number: f64) -> i32 {
    last_non_zero_power(round_significant(number, 8))
}

fn last_non_zero_power(number: f64) -> i32 {
    let scientific = format!("{number:e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let (_, decimals) = mantissa.split_once('.').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or(0);
    exponent - decimals.len() as i32
}

/// The power of ten of the first digit: 1 for -46.07. Zero has none.
pub fn order_of_magnitude(number: f64) -> Option<i32> {
    (number != 0.0).then(|| libm::log10(number.abs()).floor() as i32)
}

pub fn power_of_ten(power: i32) -> f64 {
    libm::exp10(power.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_makes_some_into_none_or_all() {
        let shown = [0.0, 0.004, 0.25, 0.996, 1.0].map(percent);
        assert_eq!(shown, ["0%", "<1%", "25%", ">99%", "100%"]);
    }

    #[test]
    fn an_interval_has_the_digits_that_its_width_earns() {
        assert_eq!(format_interval(-0.6262, 0.006559), "-0.63 to 0.01");
        assert_eq!(format_interval(-0.5, -0.001), "-0.5 to 0");
        assert_eq!(format_interval(96.98, 152.37), "97 to 152");
        assert_eq!(format_interval(497.61, 498.44), "497.61 to 498.44");
        assert_eq!(format_interval(1.234_56, 1.234_56), "1.235 to 1.235");
    }

    #[test]
    fn numbers_keep_their_digits() {
        let written = [-0.0, 78.2, 6e-8, 1790.0].map(format_number);
        assert_eq!(written, ["0", "78.2", "6e-8", "1790"]);
        let powers = [46.07, 100.0, 6.5e-8, 0.0].map(last_digit_power);
        assert_eq!(powers, [-2, 0, -9, 0]);
        assert_eq!([1200.0, 0.1 + 0.2].map(last_significant_power), [2, -1]);
        let magnitudes = [-46.07, 1000.0, 0.001, 0.0].map(order_of_magnitude);
        assert_eq!(magnitudes, [Some(1), Some(3), Some(-3), None]);
        assert_eq!(round_significant(197.6111, 4), 197.6);
    }
}
