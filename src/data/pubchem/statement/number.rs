//! The number that a statement gives under standard conditions.

use super::StatementReader;
use super::clauses::{Clause, split_clauses};
use crate::chemistry::quantity::{Quantity, lead_in};
use crate::chemistry::units::{CELSIUS, Dimension, MM_HG};
use crate::chemistry::value::Scale;
use crate::support::static_regex;
use anyhow::{Context, Result, anyhow, ensure};
use std::borrow::Cow;
use std::ops::RangeInclusive;

const STANDARD_MM_HG: RangeInclusive<f64> = 745.0..=775.0;
const STANDARD_CELSIUS: RangeInclusive<f64> = 15.0..=30.0;
/// Quantities that span decades change fast with temperature.
const STANDARD_CELSIUS_ON_LOG_SCALE: RangeInclusive<f64> = 19.5..=25.5;
const PREFERRED_CELSIUS: f64 = 25.0;

// Limits for temperatures are in degrees, and those for other quantities are shares of the value.
const MAX_RANGE_DEGREES: f64 = 15.0;
const MAX_RANGE_SHARE: f64 = 0.25;
const AGREEMENT_DEGREES: f64 = 1.5;
const AGREEMENT_SHARE: f64 = 0.02;

/// The value of one clause.
struct Measurement {
    value: f64,
    /// How far from 25 °C it was measured.
    degrees_off: f64,
}

impl StatementReader<'_> {
    pub(super) fn read_number(
        &self,
        name: &str,
        text: &str,
        molar_mass: Option<f64>,
    ) -> Result<f64> {
        // These two name a reference, and not a condition: `water = 1`, and the end of `20/4 °C`.
        let reference_substance = static_regex!(r"(?i)\b(water|air) ?= ?1(?:\.0+)?\b");
        let reference_temperature = static_regex!(r"([0-9]) ?(?:°C)?/[0-9]{1,2}(?:\.[0-9])? ?°C");
        let text = reference_substance.replace_all(text, "$1");
        let text = reference_temperature.replace_all(&text, "$1 °C");

        let mut measurements = Vec::new();
        let mut first_reason = None;
        let mut unread = Vec::new();
        for Clause {
            text: clause,
            inherited_lead,
        } in split_clauses(&text)
        {
            let measurement = self
                .ensure_applies(name, clause)
                .and_then(|()| self.ensure_harmless(&self.without_ignored(inherited_lead)))
                .and_then(|()| self.read_clause(&self.without_ignored(clause), molar_mass));
            match measurement {
                Ok(measurement) => measurements.push(measurement),
                // A clause with no number may qualify its neighbour: `120 °C; decomposes`.
                Err(reason) if !has_digits(clause) && self.quantities.is_for_temperature() => {
                    return Err(reason);
                }
                Err(reason) => {
                    first_reason = first_reason.or(Some(reason));
                    unread.push(clause);
                }
            }
        }

        let Some(nearest) = measurements
            .iter()
            .min_by(|a, b| a.degrees_off.total_cmp(&b.degrees_off))
        else {
            return Err(first_reason.unwrap_or_else(|| anyhow!("no value")));
        };
        let value = nearest.value;
        let mut equally_near = measurements
            .iter()
            .filter(|other| other.degrees_off == nearest.degrees_off);
        ensure!(
            equally_near.all(|other| self.agree(value, other.value)),
            "several different values"
        );
        for clause in unread {
            self.ensure_no_shared_qualifier(clause, &text)?;
            self.ensure_no_rival(value, name, clause, molar_mass)?;
        }
        ensure!(
            self.source.plausible.contains(value) && self.property.is_possible(value),
            "implausible value"
        );
        Ok(value)
    }

    fn read_clause(&self, clause: &str, molar_mass: Option<f64>) -> Result<Measurement> {
        let decomposition = static_regex!(r"(?i)\bdec(?:omp\w*)?\b");

        ensure!(!decomposition.is_match(clause), "decomposes");
        let clause = put_value_before_unit(clause);
        let quantities: Vec<_> = self.quantities.scan(&clause).collect();
        ensure!(!quantities.is_empty(), "no value");
        ensure!(
            !quantities.iter().any(|quantity| quantity.is_bound),
            "a bound, not a value"
        );

        let mut values = Vec::new();
        let mut degrees_off = 0.0;
        let mut other_text = String::new();
        let mut position = 0;
        for quantity in &quantities {
            let before = &clause[position..quantity.span.start];
            // `- 5 °C` has either a detached sign or a dash.
            ensure!(!before.trim_end().ends_with('-'), "a detached minus sign");
            other_text.extend([before, " "]);
            position = quantity.span.end;

            let is_condition = is_after_condition_marker(before) && !values.is_empty();
            match self.quantities.convert(quantity, molar_mass) {
                Some(value) if !is_condition => values.push(value),
                _ => degrees_off += self.check_condition(quantity)?,
            }
        }
        other_text.push_str(&clause[position..]);
        self.ensure_harmless(&other_text)?;
        ensure!(
            !other_text.contains(['<', '>', '≤', '≥', '+', '?', '%']),
            "a bound or a doubt, not a value"
        );
        Ok(Measurement {
            value: self.reconcile(&values)?,
            degrees_off,
        })
    }

    /// Checks that a quantity is a standard condition, and gives its distance from 25 °C.
    pub(super) fn check_condition(&self, quantity: &Quantity) -> Result<f64> {
        let in_unit = |target| quantity.unit?.convert(quantity.midpoint(), target, None);
        if let Some(pressure) = in_unit(MM_HG) {
            ensure!(
                STANDARD_MM_HG.contains(&pressure),
                "not at standard pressure"
            );
            return Ok(0.0);
        }
        let celsius =
            in_unit(CELSIUS).context("another quantity, or a unit that cannot be converted")?;
        let standard = match self.property.scale {
            Scale::Linear => STANDARD_CELSIUS,
            Scale::Log10 => STANDARD_CELSIUS_ON_LOG_SCALE,
        };
        ensure!(standard.contains(&celsius), "not at room temperature");
        Ok((celsius - PREFERRED_CELSIUS).abs())
    }

    /// One value from a clause's statements of it, which may be in several units.
    fn reconcile(&self, values: &[Quantity]) -> Result<f64> {
        let target = self.quantities.target;
        let is_temperature = self.quantities.is_for_temperature();
        let in_own_unit = values.iter().find(|value| value.unit == target);
        let chosen = in_own_unit.or(values.first()).context("no value")?;
        let midpoint = chosen.midpoint();

        let needs_unit = target.is_some() && !self.source.unit_optional;
        let lacks_unit = |value: &Quantity| {
            value.unit.is_none() || (is_temperature && value.has_dimension(Dimension::ANGLE))
        };
        ensure!(!(needs_unit && values.iter().any(lacks_unit)), "no unit");
        ensure!(
            values
                .iter()
                .all(|other| self.agree(midpoint, other.midpoint())),
            "several different values"
        );
        let widest = if is_temperature {
            MAX_RANGE_DEGREES
        } else {
            MAX_RANGE_SHARE * midpoint.abs()
        };
        ensure!(
            chosen.range.high - chosen.range.low <= widest,
            "too wide a range"
        );

        let value = self.property.apply_sign_convention(midpoint);
        let was_converted = chosen.unit.is_some() && chosen.unit != target;
        if is_temperature && was_converted {
            // Two decimals are more than the source had. Adding zero turns -0 into 0.
            return Ok((value * 100.0).round() / 100.0 + 0.0);
        }
        Ok(value)
    }

    pub(super) fn agree(&self, first: f64, second: f64) -> bool {
        let tolerance = if self.quantities.is_for_temperature() {
            AGREEMENT_DEGREES
        } else {
            AGREEMENT_SHARE * first.abs().max(second.abs())
        };
        (first - second).abs() <= tolerance
    }
}

fn has_digits(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

/// `at ` or `@ `
pub(super) fn is_after_condition_marker(before: &str) -> bool {
    static_regex!(r"(?i)(?:\bat|@) ?$").is_match(lead_in(before))
}

/// `Vapor pressure, kPa at 20 °C: 10` becomes `Vapor pressure 10 kPa at 20 °C`.
fn put_value_before_unit(clause: &str) -> Cow<'_, str> {
    let unit_first = static_regex!(
        r"^(?<label>[^,:0-9]+), ?(?<unit>[^:]+?)(?<condition> at [^:]+)?: ?(?<value>[-0-9.]+) *$"
    );
    if !unit_first.is_match(clause.trim()) {
        return clause.into();
    }
    unit_first.replace(clause.trim(), "$label $value $unit$condition")
}
