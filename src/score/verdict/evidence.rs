//! What the rules read, and what they give.

use super::control::Control;
use super::skill::Skill;
use crate::score::TestAnswers;
use crate::score::recital::Recital;

/// A probed prompt's lead over the baselines is tested at this level, and its respellings and twins
/// must then confirm it.
const PROBED_LEVEL: f64 = 0.05;
/// For any other prompt's lead, and for a habit.
pub const STRICT_LEVEL: f64 = 0.01;

/// In the order in which the rules are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Recites,
    MayRecite,
    Knows,
    DefaultAnswer,
    Copies,
    NoSkill,
    NotEnoughEvidence,
}

#[derive(Debug, PartialEq)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The one whose answers decided.
    pub prompt: String,
    /// The evidence, in words.
    pub grounds: String,
}

/// A model's answers about one property, under one prompt.
pub struct PromptAnswers<'a> {
    pub prompt: &'a str,
    pub is_probed: bool,
    pub answers: &'a TestAnswers<'a>,
    /// Its answers about the property's control set, under the same prompt.
    pub control: Option<&'a TestAnswers<'a>>,
}

pub struct Evidence<'a> {
    prompt: &'a str,
    pub is_probed: bool,
    is_only_prompt: bool,
    pub answers: &'a TestAnswers<'a>,
    pub recital: Recital,
    pub skill: Skill<'a>,
    pub control: Option<Control<'a>>,
}

impl<'a> Evidence<'a> {
    pub fn new(given: &PromptAnswers<'a>, recital: Recital, prompt_count: usize) -> Self {
        let level = if given.is_probed {
            PROBED_LEVEL
        } else {
            STRICT_LEVEL
        };
        let skill = Skill::of(given.answers, level);
        Self {
            prompt: given.prompt,
            is_probed: given.is_probed,
            is_only_prompt: prompt_count == 1,
            answers: given.answers,
            recital,
            control: given
                .control
                .map(|control| Control::new(&skill, Skill::of(control, level))),
            skill,
        }
    }

    /// The grounds name their prompt, if that is not the expected one or the model is accused.
    pub fn gives(&self, verdict: Verdict, mut grounds: String) -> Judgement {
        if !self.is_only_prompt && (verdict == Verdict::Recites || !self.is_probed) {
            grounds = format!("asked with {}, {grounds}", self.prompt);
        }
        Judgement {
            verdict,
            prompt: self.prompt.into(),
            grounds,
        }
    }
}

/// How the queries fall under two yes-or-no questions.
#[derive(Default)]
pub struct Agreement {
    pub both: usize,
    pub first_only: usize,
    pub second_only: usize,
}

impl Agreement {
    pub fn count(&mut self, first: bool, second: bool) {
        match (first, second) {
            (true, true) => self.both += 1,
            (true, false) => self.first_only += 1,
            (false, true) => self.second_only += 1,
            (false, false) => {}
        }
    }
}
