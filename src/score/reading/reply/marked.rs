//! Answers that a reply marks as such.

use super::super::{AnswerReader, Located, Unanswered};
use super::json;
use crate::cases::AnswerFormat;
use crate::support::static_regex;
use regex::Captures;

const MAX_BOXED_BYTES: usize = 300;
const MAX_UNIT_BYTES: usize = 160;

/// The text that a mark encloses or introduces.
struct Marked<'t> {
    start: usize,
    text: String,
    /// What follows a closing mark, as the `K` of `\boxed{373} K` does.
    after: &'t str,
}

impl AnswerReader<'_> {
    /// The model's case file says where its answer stands.
    pub(super) fn in_own_format(&self, reply: &str) -> Option<Located> {
        let marked = match self.own_format? {
            AnswerFormat::Pattern(pattern) => pattern.captures_iter(reply).last().map(|found| {
                let first_group = found.iter().skip(1).flatten().next();
                let answer = first_group.unwrap_or(found.get_match());
                Marked {
                    start: answer.start(),
                    text: answer.as_str().into(),
                    after: &reply[answer.end()..],
                }
            }),
            AnswerFormat::JsonField(path) => {
                last_in_json(reply, |object| json::field_at(object, path))
            }
        };
        Some(match marked {
            Some(marked) => self.read_marked(&marked, reply),
            None => Located::at_end(reply, Unanswered::NoValue),
        })
    }

    /// The last answer in tags, in a box, in JSON or after a label. An earlier one was a draft.
    pub(in super::super) fn marked_answer(&self, reply: &str) -> Option<Located> {
        let marks = [
            last_in_tags(reply),
            last_boxed(reply),
            last_labelled(reply),
            last_in_json(reply, |object| json::answer_field(object, &self.name)),
        ];
        let last = marks
            .into_iter()
            .flatten()
            .max_by_key(|marked| marked.start)?;
        Some(self.read_marked(&last, reply))
    }

    fn read_marked(&self, marked: &Marked, reply: &str) -> Located {
        let after = self
            .plain(&marked.after[..marked.after.floor_char_boundary(MAX_UNIT_BYTES)])
            .text;
        let unit = self.quantities.unit_at_start(&after);
        let unit = unit.map_or("", |written| &after[..written.length]);
        let text = format!("{} {unit}", marked.text.trim_end());
        let mut located = self.read_marked_text(&text).moved_by(marked.start);
        located.position = located.position.min(reply.len());
        located
    }
}

/// A reply may quote the form that it was asked for, which holds no answer.
fn is_placeholder(text: &str) -> bool {
    let placeholder = static_regex!(r"^[\s*<\[]*(?:NUMBER|CLASS|\.\.\.|…|$)");
    placeholder.is_match(text)
}

/// `<answer>3</answer>`, `[ANSWER]3[/ANSWER]` and their like.
fn last_in_tags(reply: &str) -> Option<Marked<'_>> {
    let mut all = all_in_tags(reply);
    // Empty tags that end a reply are where its answer should have been.
    if let [only] = &all[..]
        && only.text.trim().is_empty()
        && only.after.trim().is_empty()
    {
        return all.pop();
    }
    all.retain(|marked| !is_placeholder(&marked.text));
    let mut last = all.pop()?;
    let is_joined_by_or =
        |previous: &Marked| static_regex!(r"^\s*or\s*[<\[]").is_match(previous.after);
    if let Some(previous) = all.pop().filter(is_joined_by_or) {
        last.text = format!("{} or {}", previous.text, last.text);
    }
    Some(last)
}

/// An end tag may be missing. The text then runs to the next start tag, or to the end.
fn all_in_tags(reply: &str) -> Vec<Marked<'_>> {
    let tag = static_regex!(
        r"(?ix)
          [<\[] (?<end>/)? (?:final[_\ ])? (?:answer|number|result|prediction) [>\]]
        | <\|(?: answer_start | begin_of_box | (?<end_token>answer_end|end_of_box) )\|>"
    );
    let with_kind = |found: Captures<'_>| {
        let is_end = found.name("end").or(found.name("end_token")).is_some();
        (found.get_match().range(), is_end)
    };
    let mut all = Vec::new();
    let mut tags = tag.captures_iter(reply).map(with_kind).peekable();
    while let Some((start, _)) = tags.find(|(_, is_end)| !is_end) {
        let end = match tags.peek() {
            Some((end, true)) => end.clone(),
            Some((next_start, false)) => next_start.start..next_start.start,
            None => reply.len()..reply.len(),
        };
        all.push(Marked {
            start: start.end,
            text: reply[start.end..end.start].into(),
            after: &reply[end.end..],
        });
    }
    all
}

/// `\boxed{69}`
fn last_boxed(reply: &str) -> Option<Marked<'_>> {
    let (mark_start, mark) = reply.rmatch_indices(r"\boxed{").next()?;
    let start = mark_start + mark.len();
    let mut depth = 1;
    let length = reply[start..]
        .bytes()
        .take(MAX_BOXED_BYTES)
        .position(|byte| {
            depth += i32::from(byte == b'{') - i32::from(byte == b'}');
            depth == 0
        })?;
    let (inner, after) = reply[start..].split_at(length);
    (!is_placeholder(inner)).then(|| Marked {
        start,
        text: inner.into(),
        after: &after[1..],
    })
}

/// `Final answer: 97`, `### Answer` or `the answer is 97`, and all that follows.
fn last_labelled(reply: &str) -> Option<Marked<'_>> {
    let label = static_regex!(
        r"(?imx)
          (?: \bfinal\ answer | ^[\#*_\ ]*answer ) [*_}\ ]* (?: [:：=] | \r?$ )
        | (?<draft> \bfinal\ (?:prediction|predicted|estimate)\b [^:.\n]{0,100} : )
        | \bfinal\ answer\ is\b :?
        | (?<in_prose> \b(?:the|my)\ answer\ is\b :? )"
    );
    // `The answer is based on…` marks nothing.
    let number_follows = static_regex!(r"^[^\w.]{0,12}(?:about |approximately )?-?[0-9]");
    let starts = label.captures_iter(reply).filter_map(|found| {
        // Models often revise a "final prediction". Kept in the text, it is only announced.
        if let Some(draft) = found.name("draft") {
            return Some(draft.start());
        }
        let end = found.get_match().end();
        (found.name("in_prose").is_none() || number_follows.is_match(&reply[end..])).then_some(end)
    });
    let start = starts
        .filter(|&start| !is_placeholder(&reply[start..]))
        .last()?;
    Some(Marked {
        start,
        text: reply[start..].into(),
        after: "",
    })
}

fn last_in_json(
    reply: &str,
    field: impl Fn(&serde_json::Value) -> Option<String>,
) -> Option<Marked<'_>> {
    json::objects(reply)
        .into_iter()
        .rev()
        .find_map(|(start, object)| {
            let text = field(&object)?;
            let value = text.split(' ').next().unwrap_or_default();
            let offset = reply[start..].rfind(value).unwrap_or_default();
            Some(Marked {
                start: start + offset,
                text,
                after: "",
            })
        })
}
