//! Tells a model's reasoning from what it says aloud. Local models, endpoints and the answer reader
//! all use this one rule.

use super::{Completion, Finish};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::LazyLock;

/// The start and end marks that need no setting.
const KNOWN_MARKS: [(&str, &str); 13] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|think_start|>", "<|think_end|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought", "<channel|>"),
    // gpt-oss, and what is left of its end mark when a server drops special tokens.
    ("<|channel|>analysis", "<|channel|>final"),
    ("<|channel|>analysis", "assistantfinal"),
];

static KNOWN_START: LazyLock<Regex> = LazyLock::new(|| any_of(KNOWN_MARKS.map(|(start, _)| start)));
static KNOWN_END: LazyLock<Regex> = LazyLock::new(|| any_of(KNOWN_MARKS.map(|(_, end)| end)));

fn any_of<const N: usize>(marks: [&str; N]) -> Regex {
    Regex::new(&marks.map(regex::escape).join("|")).expect("every mark is escaped")
}

/// The marks around a model's reasoning. They replace the usual ones, such as `<think>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReasoningMarks {
    /// Leave it out if every reply begins with reasoning, and no mark.
    pub start: Option<String>,
    pub end: String,
}

impl ReasoningMarks {
    pub fn has_empty_mark(&self) -> bool {
        let mut marks = self.start.iter().chain([&self.end]);
        marks.any(|mark| mark.trim().is_empty())
    }
}

#[derive(Clone, Copy)]
pub struct Reasoning<'a> {
    own_marks: Option<&'a ReasoningMarks>,
    /// The end mark of the reasoning in which the text begins, if it does.
    pub awaited_end: Option<&'a str>,
}

/// The parts of a text that are not reasoning.
pub struct Spoken {
    /// In order. None of them is blank.
    pub parts: Vec<Range<usize>>,
    pub has_reasoning: bool,
    pub ends_in_reasoning: bool,
}

impl<'a> Reasoning<'a> {
    /// For a text that does not begin inside reasoning.
    pub fn new(own_marks: Option<&'a ReasoningMarks>) -> Self {
        Self {
            own_marks,
            awaited_end: None,
        }
    }

    /// For the text that follows a prompt. A chat template may end with the start mark.
    pub fn after(prompt: &str, own_marks: Option<&'a ReasoningMarks>) -> Self {
        let opens = |start: &str| prompt.trim_end().ends_with(start.trim_end());
        let awaited_end = match own_marks {
            Some(own) => own.start.as_deref().is_none_or(opens).then_some(&*own.end),
            None => KNOWN_MARKS
                .into_iter()
                .find_map(|(start, end)| opens(start).then_some(end)),
        };
        Self {
            own_marks,
            awaited_end,
        }
    }

    pub fn spoken(&self, text: &str) -> Spoken {
        let mut spoken = Spoken {
            parts: Vec::new(),
            has_reasoning: self.awaited_end.is_some(),
            ends_in_reasoning: self.awaited_end.is_some(),
        };
        let mut position = 0;
        loop {
            if spoken.ends_in_reasoning {
                let Some(end) = self.find_end(text, position) else {
                    return spoken;
                };
                position = end.end;
            }
            let next_start = self.find_start(text, position);
            let up_to_start = &text[..next_start.as_ref().map_or(text.len(), |mark| mark.start)];
            // An end mark with no start closes reasoning that a server's chat template opened.
            while let Some(end) = self.find_end(up_to_start, position) {
                spoken.parts.clear();
                spoken.has_reasoning = true;
                position = end.end;
            }
            if !up_to_start[position..].trim().is_empty() {
                spoken.parts.push(position..up_to_start.len());
            }
            spoken.ends_in_reasoning = next_start.is_some();
            let Some(start) = next_start else {
                return spoken;
            };
            spoken.has_reasoning = true;
            position = start.end;
        }
    }

    /// Where the first stop string begins. None counts in reasoning, or in leading white space.
    pub fn find_stop(&self, text: &str, stops: &[String]) -> Option<usize> {
        self.spoken(text).parts.into_iter().find_map(|part| {
            let visible = text[part.clone()].trim_start();
            let first = stops.iter().filter_map(|stop| visible.find(stop)).min()?;
            Some(part.end - visible.len() + first)
        })
    }

    pub fn cut_at_stop(&self, completion: &mut Completion, stops: &[String]) {
        if let Some(stop) = self.find_stop(&completion.text, stops) {
            completion.text.truncate(stop);
            completion.finish = Finish::Stop;
        }
    }

    /// Moves reasoning that the prompt opened out of the text, which alone would not show it.
    pub fn set_aside_opened(&self, completion: &mut Completion) {
        if self.awaited_end.is_none() {
            return;
        }
        let text = &completion.text;
        let end = self.find_end(text, 0).unwrap_or(text.len()..text.len());
        completion.reasoning = Some(text[..end.start].into());
        completion.text.drain(..end.end);
    }

    fn find_start(&self, text: &str, from: usize) -> Option<Range<usize>> {
        match self.own_marks {
            Some(own) => find_mark(own.start.as_ref()?, text, from),
            None => Some(KNOWN_START.find_at(text, from)?.range()),
        }
    }

    fn find_end(&self, text: &str, from: usize) -> Option<Range<usize>> {
        match self.own_marks {
            Some(own) => find_mark(&own.end, text, from),
            None => Some(KNOWN_END.find_at(text, from)?.range()),
        }
    }
}

fn find_mark(mark: &str, text: &str, from: usize) -> Option<Range<usize>> {
    let start = from + text[from..].find(mark)?;
    Some(start..start + mark.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spoken<'t>(reasoning: Reasoning, text: &'t str) -> Vec<&'t str> {
        let parts = reasoning.spoken(text).parts.into_iter();
        parts.map(|part| &text[part]).collect()
    }

    #[test]
    fn reasoning_is_left_out_in_any_known_marks() {
        let usual = Reasoning::new(None);
        for (start, end) in KNOWN_MARKS {
            assert_eq!(spoken(usual, &format!("{start}1{end}2")), ["2"]);
            assert_eq!(spoken(usual, &format!("1{end}2")), ["2"]);
            assert_eq!(spoken(usual, &format!("1{start}2{end}3")), ["1", "3"]);
            assert!(usual.spoken(&format!("{start}1")).ends_in_reasoning);
        }
    }

    #[test]
    fn a_prompt_can_open_the_reasoning() {
        let opened = Reasoning::after("Assistant: <think>\n", None);
        assert!(spoken(opened, "100\nor so").is_empty());
        assert_eq!(
            opened.find_stop("1\n2</think>\n3\n", &["\n".into()]),
            Some(13)
        );
        assert_eq!(
            spoken(Reasoning::after("<think></think>", None), "1"),
            ["1"]
        );
    }

    #[test]
    fn a_model_can_have_marks_of_its_own() {
        let marks = |start: Option<&str>| ReasoningMarks {
            start: start.map(String::from),
            end: "~~".into(),
        };
        let same_at_both_ends = marks(Some("~~"));
        assert_eq!(
            spoken(Reasoning::new(Some(&same_at_both_ends)), "~~1~~2"),
            ["2"]
        );
        assert!(spoken(Reasoning::after("Hi", Some(&marks(None))), "1").is_empty());
    }

    #[test]
    fn a_leading_line_break_does_not_stop() {
        let stops = ["\n".to_string(), ";".to_string()];
        assert_eq!(Reasoning::new(None).find_stop("\n\n180.16", &stops), None);
        assert_eq!(Reasoning::new(None).find_stop("\n18;0\n", &stops), Some(3));
    }
}
