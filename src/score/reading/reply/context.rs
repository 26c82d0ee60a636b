//! The words around each candidate in a reply.

use super::super::Candidate;
use super::phrases::is_filler;
use crate::support::static_regex;
use std::ops::Range;

/// How far a sentence is followed on each side, which keeps the work linear.
const MAX_LEAD_BYTES: usize = 500;
const MAX_REST_BYTES: usize = 120;

pub struct Context<'t> {
    /// Its sentence up to it, in lower case and without what is in brackets. For a value that opens
    /// its line, this begins with any line that leads into it, such as "The estimate is:".
    pub lead: String,
    /// The part of `lead` after the sentence's previous candidate.
    pub near_lead: String,
    /// Whether the sentence has an earlier candidate outside brackets.
    pub follows_another: bool,
    /// In lower case, any heading or line with a colon that its sentence directly follows.
    pub heading: String,
    /// The rest of its line.
    pub rest: &'t str,
    pub is_in_brackets: bool,
    pub is_alone_on_line: bool,
    pub is_on_last_line: bool,
    pub is_in_list: bool,
    /// In a table or a drawing.
    pub is_in_figure: bool,
    pub is_in_first_sentence: bool,
}

/// Stands in a lead for each earlier candidate.
const EARLIER_VALUE: char = '§';

pub fn of_candidates<'t>(candidates: &[Candidate], text: &'t str) -> Vec<Context<'t>> {
    let layout = Layout::of(text);
    (1..=candidates.len())
        .map(|count| layout.context_of_last(&candidates[..count]))
        .collect()
}

/// Where a text's lines and sentences begin.
struct Layout<'t> {
    text: &'t str,
    line_starts: Vec<usize>,
    sentence_starts: Vec<usize>,
    /// The text without the white space around it.
    visible: Range<usize>,
}

impl<'t> Layout<'t> {
    fn of(text: &'t str) -> Self {
        // A full stop, but not that of `e.g.`, `vs.` or `approx.`
        let sentence_end =
            static_regex!(r"(?i)\b(?<abbreviation>e\.g|i\.e|vs|ca|approx|b\.p|m\.p)\.|[.!?] ");
        Self {
            text,
            line_starts: text
                .match_indices('\n')
                .map(|(index, _)| index + 1)
                .collect(),
            sentence_starts: sentence_end
                .captures_iter(text)
                .filter(|found| found.name("abbreviation").is_none())
                .map(|found| found.get_match().end())
                .collect(),
            visible: text.len() - text.trim_start().len()..text.trim_end().len(),
        }
    }

    fn context_of_last(&self, candidates: &[Candidate]) -> Context<'t> {
        let text = self.text;
        let span = &candidates[candidates.len() - 1].span;
        let earliest = text.floor_char_boundary(span.start.saturating_sub(MAX_LEAD_BYTES));
        let start_of_line = |position| last_up_to(&self.line_starts, position).max(earliest);

        let line_start = start_of_line(span.start);
        let line_lead = &text[line_start..span.start];
        let rest = &text[span.end..text.floor_char_boundary(span.end + MAX_REST_BYTES)];
        let rest = rest.split('\n').next().unwrap_or_default();
        let opens_line = is_filler(line_lead);
        let is_alone_on_line = opens_line && is_end_of_line(rest);
        let is_in_list = is_list_item(line_lead);

        let above_end = earliest + text[earliest..line_start].trim_end().len();
        let above_start = start_of_line(above_end);
        let above = &text[above_start..above_end];
        let above_is_open = !above.is_empty() && !above.ends_with(['.', '!', '?']);
        let continues_above = above_is_open && (is_alone_on_line || (opens_line && !is_in_list));
        let first_line_start = if continues_above {
            above_start
        } else {
            line_start
        };
        let start = last_up_to(&self.sentence_starts, span.start).max(first_line_start);

        let above_is_heading = above.starts_with('#') || above.ends_with(':');
        let is_under_heading = above_is_heading && start == line_start && !is_in_list;
        let heading = if is_under_heading { above } else { "" };
        let (lead, is_in_brackets) = lead_of(text, start, candidates);
        Context {
            near_lead: lead.rsplit(EARLIER_VALUE).next().unwrap_or_default().into(),
            follows_another: lead.contains(EARLIER_VALUE),
            lead,
            heading: heading.trim_start_matches(['#', ' ']).to_lowercase(),
            rest,
            is_in_brackets,
            is_alone_on_line,
            is_on_last_line: span.end + rest.len() >= self.visible.end,
            is_in_list,
            is_in_figure: line_lead.contains('|'),
            is_in_first_sentence: start <= self.visible.start,
        }
    }
}

fn last_up_to(starts: &[usize], position: usize) -> usize {
    let count = starts.partition_point(|&start| start <= position);
    starts[..count].last().copied().unwrap_or(0)
}

/// The lead of the last of `candidates`, and whether a bracket is still open there.
fn lead_of(text: &str, start: usize, candidates: &[Candidate]) -> (String, bool) {
    let first = candidates.partition_point(|candidate| candidate.span.start < start);
    let mut marked = String::new();
    let mut position = start;
    for candidate in &candidates[first..] {
        marked.push_str(&text[position..candidate.span.start]);
        marked.push(EARLIER_VALUE);
        position = candidate.span.end;
    }
    marked.pop();

    let mut lead = String::new();
    let mut open_brackets = Vec::new();
    for character in marked.chars() {
        match character {
            '(' => open_brackets.push(lead.len()),
            ')' => lead.truncate(open_brackets.pop().unwrap_or(lead.len())),
            '\n' | '*' | '_' | '#' | '"' => lead.push(' '),
            _ => lead.extend(character.to_lowercase()),
        }
    }
    let words: Vec<_> = lead.split_whitespace().collect();
    (words.join(" "), !open_brackets.is_empty())
}

/// Nothing but a stop, or a remark in brackets.
fn is_end_of_line(rest: &str) -> bool {
    static_regex!(r#"^[\s*_."'\]!]*(?:$|\()"#).is_match(rest)
}

fn is_list_item(line_lead: &str) -> bool {
    static_regex!(r"^ *(?:[-*•]|[0-9]+[.)]) ").is_match(line_lead)
}
