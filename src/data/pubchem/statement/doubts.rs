//! A clause that gave no value can still put in doubt the one that another clause gave.

use super::StatementReader;
use super::clauses::lead_of;
use super::number::is_after_condition_marker;
use crate::chemistry::quantity::Quantity;
use crate::chemistry::units::Dimension;
use crate::support::static_regex;
use anyhow::{Result, bail, ensure};

/// `in ethanol`, but not `in the literature`.
fn names_medium(text: &str) -> bool {
    let mut next_words = static_regex!(r"(?i)\bin (?<word>\p{L}+)").captures_iter(text);
    next_words.any(|found| !["the", "a", "another", "literature"].contains(&&found["word"]))
}

impl StatementReader<'_> {
    /// A remark at the end of a clause may be about those before it too, as `(35% solution)` is.
    pub(super) fn ensure_no_shared_qualifier(&self, clause: &str, whole_text: &str) -> Result<()> {
        let other_substance = static_regex!(
            r"(?ix) % | \b(?:
                solutions? | soln | salts? | \w*hydrates? | hydrochloride | technical | mixtures?
              | commercial
            )\b"
        );
        let says_its_own_medium = names_medium(lead_of(clause))
            || (names_medium(clause) && whole_text.to_lowercase().contains("in water"));
        if says_its_own_medium {
            return Ok(());
        }
        if let Some(found) = other_substance.find(clause) {
            bail!("qualified by `{}`", found.as_str());
        }
        // A series over temperatures is about one thing, which its last words may name.
        let is_in_series = !lead_of(clause).contains(char::is_alphabetic);
        match self.quantities.scan(clause).last() {
            Some(last) if is_in_series && !self.quantities.is_for_temperature() => {
                self.ensure_harmless(&self.without_ignored(&clause[last.span.end..]))
            }
            _ => Ok(()),
        }
    }

    /// `also given as 57 °C` is a rival. A value under other conditions is not.
    pub(super) fn ensure_no_rival(
        &self,
        value: f64,
        name: &str,
        clause: &str,
        molar_mass: Option<f64>,
    ) -> Result<()> {
        let clause = self.without_ignored(clause);
        if self.is_about_something_else(&clause) {
            return Ok(());
        }
        let is_temperature = self.quantities.is_for_temperature();
        let mut rivals = Vec::new();
        let mut is_standard = true;
        for quantity in self.quantities.scan(&clause) {
            // In `also melts at 57 °C`, what follows `at` is the value.
            let is_condition = is_after_condition_marker(&clause[..quantity.span.start])
                && !(is_temperature && rivals.is_empty());
            match self.quantities.convert(&quantity, molar_mass) {
                Some(rival) if !is_condition => rivals.push(rival),
                _ if is_temperature_or_pressure(&quantity) => {
                    is_standard &= self.check_condition(&quantity).is_ok();
                }
                _ => {}
            }
        }
        // A pKa at another temperature would say `pKa`. This is a second one, or a Ka.
        let is_another_constant =
            self.quantities.target.is_none() && self.ensure_applies(name, &clause).is_err();
        let disagrees = |rival: &Quantity| {
            !self.agree(value, self.property.apply_sign_convention(rival.midpoint()))
        };
        let has_rival = (is_standard || is_another_constant) && rivals.iter().any(disagrees);
        ensure!(!has_rival, "several different values");
        Ok(())
    }

    /// Another medium, another method, or another change of state.
    fn is_about_something_else(&self, clause: &str) -> bool {
        let open_cup = static_regex!(r"(?i)\bopen[- ]cup|\bo\. ?c\b");
        let change_of_state =
            static_regex!(r"(?i)\b(?:dec|decomp\w*|sublim\w*|bp|boils|mp|melts)\b");

        let other_change = change_of_state.find(lead_of(clause));
        other_change.is_some_and(|word| self.ensure_harmless(word.as_str()).is_err())
            || (names_medium(clause) && !clause.to_lowercase().contains("in water"))
            || open_cup.is_match(clause)
    }
}

fn is_temperature_or_pressure(quantity: &Quantity) -> bool {
    quantity.has_dimension(Dimension::TEMPERATURE) || quantity.has_dimension(Dimension::PRESSURE)
}
