//! A model on molecules that it cannot have seen, beside those that it may have.

use super::skill::Skill;
use crate::score::metrics::structure::paired_errors;
use crate::support::stats;

/// A smaller growth in error could come from any slight difference between two sets.
const LEAST_GROWTH: f64 = 1.25;
const HARDER_LEVEL: f64 = 0.05;

/// The size of the model's error at one query, and of the structure model's.
type Errors = (f64, f64);

pub struct Control<'a> {
    pub skill: Skill<'a>,
    /// None unless there is skill to lose, and the control set has enough answers.
    pub fall: Option<Fall>,
}

pub struct Fall {
    /// Of the claim that the model's errors grow, and by more than the structure model's do.
    pub p: f64,
    /// Whether the structure model too does clearly worse.
    pub is_harder: bool,
    /// Mean absolute errors, on the main data and then on the control set.
    pub of_model: [f64; 2],
    pub of_structure: [f64; 2],
}

impl<'a> Control<'a> {
    pub fn new(main: &Skill, control: Skill<'a>) -> Self {
        let can_fall = main.outcome.is_ok() && control.has_enough_answers();
        let sets = || [main, &control].map(|skill| paired_errors(&skill.answers));
        Self {
            fall: can_fall.then(|| Fall::between(sets())).flatten(),
            skill: control,
        }
    }
}

impl Fall {
    fn between(sets: [Vec<Errors>; 2]) -> Option<Self> {
        let of_model = means(&sets, |&(model, _)| model)?;
        let of_structure = means(&sets, |&(_, structure)| structure)?;
        let excesses = stats::resampled_values(&sets, excess_growth)?;
        let p_of_excess = stats::share(excesses, |excess| excess <= 0.0)?;
        let [on_main, on_control] = of_structure;
        Some(Self {
            // Resampling is too sure of a few errors, and ranks know nothing of the harder set.
            p: p_of_excess.max(p_of_growth(&sets, |&(model, _)| model)?),
            is_harder: on_control > on_main * LEAST_GROWTH
                && p_of_growth(&sets, |&(_, structure)| structure)? < HARDER_LEVEL,
            of_model,
            of_structure,
        })
    }
}

fn means(sets: &[Vec<Errors>], part: fn(&Errors) -> f64) -> Option<[f64; 2]> {
    Some([
        stats::mean_of(&sets[0], part)?,
        stats::mean_of(&sets[1], part)?,
    ])
}

/// Above 0 if the model's error grows by more than the harder molecules explain.
fn excess_growth(sets: &[Vec<Errors>]) -> Option<f64> {
    let [before, after] = means(sets, |&(model, _)| model)?;
    let [structure_before, structure_after] = means(sets, |&(_, structure)| structure)?;
    let hardness = (structure_after / structure_before).max(1.0);
    Some(after / hardness - before * LEAST_GROWTH)
}

/// The one-sided U test of larger errors in the second set.
fn p_of_growth(sets: &[Vec<Errors>; 2], part: fn(&Errors) -> f64) -> Option<f64> {
    let [before, after] = sets
        .each_ref()
        .map(|set| Vec::from_iter(set.iter().map(part)));
    let test = stats::mann_whitney(&after, &before)?;
    let is_larger = test.statistic > (before.len() * after.len()) as f64 / 2.0;
    Some(if is_larger { test.p / 2.0 } else { 1.0 })
}
