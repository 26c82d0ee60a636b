//! A short table for each model and suite, for a terminal.

use super::columns::{BOLD, DIM, aligned, style_of};
use super::scorecard::{Scorecard, UNDEFINED};
use super::selection::verdicts_by_test;
use crate::snapshot::{Snapshot, Snapshots, Subject, TestName, TestSnapshot, VerdictLine};
use crate::support::terminal::Span;
use crate::support::text::counted;
use std::collections::{BTreeMap, BTreeSet};

const HEADINGS: [&str; 10] = [
    "property",
    "verdict",
    "answered",
    "error",
    "baseline",
    "skill",
    "structure",
    "worth",
    "copied",
    "recited",
];
/// The columns after these hold numbers, and are aligned to the right.
const TEXT_COLUMNS: usize = 2;
/// A test that answers less than this share gets a note that says why.
const FEW_ANSWERS: f64 = 0.75;

struct Row<'a> {
    name: &'a TestName,
    property: String,
    prompt: &'a str,
    test: &'a TestSnapshot,
    verdict: Option<&'a VerdictLine>,
}

pub fn tables(snapshots: &Snapshots) -> Vec<Span> {
    let verdicts = verdicts_by_test(snapshots);
    let mut rows = Vec::new();
    for (name, snapshot) in snapshots {
        if let (Subject::Task { task, prompt }, Snapshot::Test(test)) = (&name.subject, snapshot) {
            rows.push(Row {
                name,
                property: task.to_string(),
                prompt,
                test,
                verdict: verdicts.get(name).copied(),
            });
        }
    }
    let mut spans = Vec::new();
    for of_suite in rows.chunk_by(|a, b| a.name.has_same_model_and_suite(b.name)) {
        spans.extend(table(&main_rows(of_suite)));
        spans.extend(notes_on_few_answers(of_suite).into_iter().map(Span::plain));
    }
    spans
}

/// Among several properties, one that has a verdict is shown by the test that decided it.
fn main_rows<'r, 'a>(rows: &'r [Row<'a>]) -> Vec<&'r Row<'a>> {
    let by_property: Vec<_> = rows.chunk_by(|a, b| a.property == b.property).collect();
    let mut main = Vec::new();
    for of_property in &by_property {
        match of_property.iter().find(|row| row.verdict.is_some()) {
            Some(deciding) if by_property.len() > 1 => main.push(deciding),
            _ => main.extend(*of_property),
        }
    }
    main
}

fn table(rows: &[&Row]) -> Vec<Span> {
    let TestName { model, suite, .. } = rows[0].name;
    let mut title = format!("{model} on {suite}");
    let has_one_prompt = rows.iter().all(|row| row.prompt == rows[0].prompt);
    if has_one_prompt {
        title += &format!(", asked with {}", rows[0].prompt);
    }
    let mut cells = vec![HEADINGS.map(|heading| Span::new(heading, BOLD)).into()];
    cells.extend(rows.iter().map(|row| row.cells(has_one_prompt).into()));
    let mut lines = aligned(cells, TEXT_COLUMNS).into_iter();

    let mut spans = vec![Span::plain("\n"), Span::new(title, BOLD), Span::plain("\n")];
    spans.extend(lines.next().into_iter().flatten());
    for (row, line) in rows.iter().zip(lines) {
        spans.extend(line);
        if let Some(verdict) = row.verdict {
            spans.push(Span::new(format!("  {}", verdict.because), DIM));
            spans.push(Span::plain("\n"));
        }
    }
    spans
}

impl Row<'_> {
    fn cells(&self, is_prompt_in_title: bool) -> [Span; HEADINGS.len()] {
        let label = if is_prompt_in_title {
            self.property.clone()
        } else {
            format!("{}::{}", self.property, self.prompt)
        };
        let verdict = match self.verdict {
            Some(line) => Span::new(line.verdict.to_string(), style_of(line.verdict)),
            None => Span::plain(UNDEFINED),
        };
        let card = Scorecard::of(self.test);
        [
            Span::plain(label),
            verdict,
            Span::plain(card.answered),
            Span::plain(card.error),
            Span::plain(card.baseline),
            Span::plain(card.skill),
            Span::plain(card.structure),
            Span::plain(card.worth),
            Span::plain(card.copied),
            Span::plain(card.recited),
        ]
    }

    fn answer_count(&self) -> usize {
        let lines = self.test.queries.iter();
        lines.filter(|line| line.prediction.is_some()).count()
    }
}

/// One line for each prompt, and the command that shows one such reply.
fn notes_on_few_answers(rows: &[Row]) -> Vec<String> {
    let has_few_answers =
        |row: &&Row| (row.answer_count() as f64) < FEW_ANSWERS * row.test.queries.len() as f64;
    let few: Vec<_> = rows.iter().filter(has_few_answers).collect();
    let prompts: BTreeSet<_> = few.iter().map(|row| row.prompt).collect();
    let mut notes = Vec::new();
    for prompt in prompts {
        let mut of_prompt = few.clone();
        of_prompt.retain(|row| row.prompt == prompt);
        notes.push(note_on_prompt(prompt, &of_prompt));
    }
    if let Some(Row { name, test, .. }) = few.first()
        && let Some(index) = test
            .queries
            .iter()
            .position(|line| line.prediction.is_none())
    {
        let position = index + 1;
        notes.push(format!(
            "To see one: molrecall show {name} --query {position}\n"
        ));
    }
    notes
}

fn note_on_prompt(prompt: &str, rows: &[&Row]) -> String {
    let lines = || rows.iter().flat_map(|row| &row.test.queries);
    let answered: usize = rows.iter().map(|row| row.answer_count()).sum();
    let place = match rows {
        [only] => only.property.clone(),
        _ => counted(rows.len(), "test"),
    };
    let mut counts = BTreeMap::<_, usize>::new();
    for reason in lines().filter_map(|line| line.unanswered) {
        *counts.entry(reason).or_default() += 1;
    }
    let mut note = format!(
        "{prompt} got {answered} of {} answers in {place}",
        lines().count()
    );
    if !counts.is_empty() {
        let reason = |(reason, count)| format!("{reason}: {count}");
        let reasons: Vec<_> = counts.into_iter().map(reason).collect();
        note += &format!(" ({})", reasons.join(", "));
    }
    note + ".\n"
}
