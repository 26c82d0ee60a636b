//! From one property's answers to plain words. docs/verdicts.md states the same rules.

mod control;
mod evidence;
mod habits;
mod knows;
mod recites;
mod skill;
mod unproven;

pub use evidence::{Judgement, PromptAnswers, Verdict};

use super::recital::Recital;
use evidence::Evidence;

/// At least one of the prompts is probed.
pub fn judge<'a>(prompts: &[PromptAnswers<'a>]) -> Judgement {
    let evidence = |prompt: &PromptAnswers<'a>| {
        Evidence::new(prompt, Recital::of(prompt.answers), prompts.len())
    };
    decide(prompts.iter().map(evidence).collect())
}

/// The same of one prompt, for a caller that has already measured its recital.
pub fn judge_alone(prompt: &PromptAnswers, recital: Recital) -> Judgement {
    decide(vec![Evidence::new(prompt, recital, 1)])
}

fn decide(mut all: Vec<Evidence>) -> Judgement {
    // Among equals, a probed prompt has the most to show.
    all.sort_by_key(|evidence| !evidence.is_probed);

    let without_skill = || {
        let probed = all.iter().filter(|evidence| evidence.is_probed);
        let judge =
            |evidence| habits::habit(evidence).unwrap_or_else(|| unproven::without_claim(evidence));
        probed.map(judge).min_by_key(|judgement| judgement.verdict)
    };
    // Recital needs no skill, since a model may answer only what it remembers.
    let judgement = recites::under_any_prompt(&all)
        .or_else(|| knows::with_skill(&all))
        .or_else(without_skill);
    judgement.expect("a prompt is probed")
}
