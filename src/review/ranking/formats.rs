//! A ranking as text for a terminal, Markdown, CSV and JSON.

use super::{Entry, Ranking};
use crate::review::columns::{self, BOLD, DIM};
use crate::review::scorecard::UNDEFINED;
use crate::snapshot::{StoredKind, StoredVerdict};
use crate::support::markdown::{code, header, table_line};
use crate::support::number::{
    format_number, order_of_magnitude, percent, round_significant, two_decimals,
};
use crate::support::spreadsheet::to_csv;
use crate::support::terminal::Span;
use crate::support::text::counted;
use anyhow::Result;
use serde::Serialize;
use serde_json::{Value as Json, json};

const MODEL_COLUMN: usize = 1;
const VERDICT_COLUMN: usize = 2;

/// A ranking in the words that a person reads.
#[derive(Serialize)]
pub struct Table {
    pub title: String,
    pub headings: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
    /// A model, and what is said of it.
    pub notes: Vec<(String, String)>,
}

impl Ranking {
    pub fn table(&self) -> Table {
        let rows: Vec<_> = self
            .entries
            .iter()
            .map(|entry| self.cells_of(entry))
            .collect();
        // Past the verdict, a column that says nothing of any entry is left out.
        let is_shown = |column: usize| {
            column <= VERDICT_COLUMN || rows.iter().any(|row| row[column].1.is_some())
        };
        let shown: Vec<_> = (0..rows[0].len())
            .filter(|&column| is_shown(column))
            .collect();
        let texts = |row: &Vec<(_, Option<String>)>| {
            let text = |&column: &usize| row[column].1.clone().unwrap_or(UNDEFINED.into());
            shown.iter().map(text).collect()
        };
        Table {
            title: format!(
                "{}: {}, {}",
                self.title,
                counted(self.molecules, "molecule"),
                self.error_name()
            ),
            headings: shown.iter().map(|&column| rows[0][column].0).collect(),
            rows: rows.iter().map(texts).collect(),
            notes: self.entries.iter().flat_map(notes_on).collect(),
        }
    }

    /// Each with its heading.
    fn cells_of(&self, entry: &Entry) -> Vec<(&'static str, Option<String>)> {
        // The ends have the decimals of the error.
        let shown = |number: f64| match (self.task.kind, entry.error.and_then(order_of_magnitude)) {
            (StoredKind::Classification, _) => format!("{:.1}%", number * 100.0),
            (_, Some(power @ -3..=2)) => format!("{number:.*}", (2 - power) as usize),
            _ => format_number(round_significant(number, 3)),
        };
        let ends = entry.error_low.zip(entry.error_high);
        let interval = ends.map(|(low, high)| format!("{} to {}", shown(low), shown(high)));
        let card = entry.scorecard.as_ref();
        let defined = |text: &String| (text != UNDEFINED).then(|| text.clone());
        let all_answer = self.entries.iter().all(|entry| entry.answered == 1.0);
        let any_repeats = self.entries.iter().any(|entry| entry.repeats > 1);
        vec![
            ("rank", Some(entry.rank.to_string())),
            ("model", Some(entry.model.clone())),
            ("verdict", entry.verdict.map(|verdict| verdict.to_string())),
            ("answered", (!all_answer).then(|| percent(entry.answered))),
            ("repeats", any_repeats.then(|| entry.repeats.to_string())),
            ("error", entry.error.map(shown)),
            ("95% interval", interval),
            ("rank correlation", entry.rank_correlation.map(two_decimals)),
            (
                "balanced accuracy",
                entry.balanced_accuracy.map(two_decimals),
            ),
            ("ROC-AUC", entry.roc_auc.map(|area| format!("{area:.3}"))),
            ("recited", card.and_then(|card| defined(&card.recited))),
            ("worth", card.and_then(|card| defined(&card.worth))),
            ("tied with", as_ranges(&entry.tied_with)),
        ]
    }

    pub fn spans(&self) -> Vec<Span> {
        let Table {
            title,
            headings,
            rows,
            notes,
        } = self.table();
        let mut lines = vec![Vec::from_iter(
            headings.iter().map(|&text| Span::new(text, BOLD)),
        )];
        for (entry, row) in self.entries.iter().zip(rows) {
            let mut cells: Vec<_> = row.into_iter().map(Span::plain).collect();
            match entry.verdict {
                Some(verdict) => cells[VERDICT_COLUMN].style = columns::style_of(verdict),
                None if entry.is_baseline => cells.iter_mut().for_each(|cell| cell.style = DIM),
                None => {}
            }
            lines.push(cells);
        }
        let mut spans = vec![Span::new(title, BOLD), Span::plain("\n")];
        spans.extend(
            columns::aligned(lines, VERDICT_COLUMN + 1)
                .into_iter()
                .flatten(),
        );
        for (model, note) in notes {
            spans.extend([
                Span::new(format!("  {model}: {note}"), DIM),
                Span::plain("\n"),
            ]);
        }
        spans
    }

    pub fn markdown(&self) -> String {
        let Table {
            title,
            headings,
            rows,
            notes,
        } = self.table();
        let mut text = format!("{}\n\n{}", code(&title), header(&headings));
        for mut row in rows {
            row[MODEL_COLUMN] = code(&row[MODEL_COLUMN]);
            text += &table_line(&Vec::from_iter(row.iter().map(String::as_str)));
        }
        text.extend((!notes.is_empty()).then_some('\n'));
        text.extend(
            notes
                .iter()
                .map(|(model, note)| format!("- {}: {note}\n", code(model))),
        );
        text
    }

    pub fn json(&self) -> String {
        let ranking = json!({
            "property": self.task.label,
            "error": self.error_name(),
            "molecules": self.molecules,
            "models": self.entries,
        });
        format!("{ranking:#}\n")
    }

    pub fn csv(&self) -> Result<String> {
        let objects: Vec<serde_json::Map<_, _>> = serde_json::from_value(json!(self.entries))?;
        let mut rows = vec![Vec::from_iter(objects[0].keys().cloned())];
        rows.extend(
            objects
                .iter()
                .map(|object| object.values().map(csv_cell).collect()),
        );
        to_csv(rows)
    }
}

fn csv_cell(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        Json::Number(number) => format_number(number.as_f64().unwrap_or_default()),
        Json::Array(items) => Vec::from_iter(items.iter().map(csv_cell)).join("; "),
        other => other.to_string(),
    }
}

/// A word about recital always comes with its grounds.
fn notes_on(entry: &Entry) -> impl Iterator<Item = (String, String)> {
    let is_accused = matches!(
        entry.verdict,
        Some(StoredVerdict::Recites | StoredVerdict::MayRecite)
    );
    let grounds = entry.because.iter().filter(move |_| is_accused);
    grounds
        .chain(&entry.remarks)
        .map(|note| (entry.model.clone(), note.clone()))
}

/// `2–4, 6`. The ranks ascend.
fn as_ranges(ranks: &[usize]) -> Option<String> {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}–{last}"),
        _ => run[0].to_string(),
    };
    let ranges: Vec<_> = ranks.chunk_by(|a, b| a + 1 == *b).map(range).collect();
    (!ranges.is_empty()).then(|| ranges.join(", "))
}
