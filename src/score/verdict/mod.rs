//! From one property's answers to plain words. docs/verdicts.md states the same rules.

mod control;
mod evidence;
mod habits;
mod knows;
mod recites;
mod skill;
mod unproven;

pub use evidence::{Judgement, PromptAnswers, Verdict};

use evidence::Evidence;

/// At least one of the prompts is probed.
pub fn judge(prompts: &[PromptAnswers]) -> Judgement {
    let mut all: Vec<_> = prompts
        .iter()
        .map(|prompt| Evidence::new(prompt, prompts.len()))
        .collect();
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
