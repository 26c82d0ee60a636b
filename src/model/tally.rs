//! What a run says at its end about one model's completions.

use super::cost::format_amount;
use crate::cases::ModelCase;
use crate::completion::{Completion, Finish, Usage};
use crate::support::terminal;
use crate::support::text::counted;
use indicatif::HumanCount;
use std::collections::BTreeSet;

const MAX_CHARACTERS_SHOWN: usize = 40;
const NOT_GREEDY: &str = "the run was not greedy, since `parameters` or the service ruled that out. \
                          Answers may differ between runs, which `gate: significant` allows for";

#[derive(Clone, Default)]
pub struct Tally {
    usage: Usage,
    refused: usize,
    looped: usize,
    sampled: usize,
    prompts_with_losses: usize,
    lost_characters: BTreeSet<char>,
}

impl Tally {
    pub fn add(&mut self, completion: &Completion) {
        self.usage.add(completion.usage);
        self.refused += usize::from(completion.finish == Finish::Refused);
        self.looped += usize::from(completion.finish == Finish::Loop);
        self.sampled += usize::from(completion.is_sampled);
    }

    /// Takes those of one prompt.
    pub fn add_lost_characters(&mut self, characters: BTreeSet<char>) {
        self.prompts_with_losses += usize::from(!characters.is_empty());
        self.lost_characters.extend(characters);
    }

    /// None for a model that has no price, or that is not paid for in this run.
    pub fn cost(&self, model: &ModelCase) -> Option<f64> {
        let price = model.price.filter(|_| model.recording().is_none())?;
        Some(price.of(self.usage))
    }

    pub fn print(&self, model: &ModelCase) {
        let model_name = &model.name;
        let say = |line: String| terminal::note(&format!("{model_name}: {line}"));
        if self.prompts_with_losses > 0 {
            let characters = self.lost_characters.iter().map(char::to_string);
            let mut shown: Vec<_> = characters.take(MAX_CHARACTERS_SHOWN).collect();
            shown.extend((self.lost_characters.len() > shown.len()).then(|| "…".into()));
            say(format!(
                "{} lost characters that are unknown to the tokenizer: {}",
                counted(self.prompts_with_losses, "prompt"),
                shown.join(" ")
            ));
        }
        if self.refused > 0 {
            let prompts = counted(self.refused, "prompt");
            say(format!("the service's content filter refused {prompts}"));
        }
        if self.looped > 0 {
            let answers = counted(self.looped, "answer");
            say(format!("{answers} ran into a loop, and counted as cut off"));
        }
        if self.sampled > 0 {
            say(NOT_GREEDY.into());
        }
        if self.usage != Usage::default() {
            let of_reasoning = match self.usage.reasoning {
                0 => String::new(),
                count => format!(", {} of them for reasoning", HumanCount(count)),
            };
            say(format!(
                "used {} prompt tokens and {} completion tokens{of_reasoning}",
                HumanCount(self.usage.prompt),
                HumanCount(self.usage.completion)
            ));
        }
        if let Some(cost) = self.cost(model) {
            say(format!("this run cost {}", format_amount(cost)));
        }
    }
}
