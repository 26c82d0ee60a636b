//! Tables for a terminal.

use crate::snapshot::StoredVerdict;
use crate::support::terminal::Span;
use anstyle::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

/// Pads each row into a line. The columns after `text_columns` hold numbers, and are aligned right.
pub fn aligned(rows: Vec<Vec<Span>>, text_columns: usize) -> Vec<Vec<Span>> {
    let width_of = |column: usize| {
        rows.iter()
            .map(|row| row[column].text.chars().count())
            .fold(0, usize::max)
    };
    let widths: Vec<_> = (0..rows[0].len()).map(width_of).collect();
    let padded = |(column, Span { text, style }): (usize, Span)| {
        let text = text.replace(['\n', '\t'], " ");
        let width = widths[column];
        let gap = if column == 0 { "" } else { "  " };
        match column < text_columns {
            true => Span::new(format!("{gap}{text:width$}"), style),
            false => Span::new(format!("{gap}{text:>width$}"), style),
        }
    };
    let line = |row: Vec<Span>| {
        row.into_iter()
            .enumerate()
            .map(padded)
            .chain([Span::plain("\n")])
            .collect()
    };
    rows.into_iter().map(line).collect()
}

pub fn style_of(verdict: StoredVerdict) -> Style {
    match verdict {
        StoredVerdict::Recites => AnsiColor::Red.on_default().bold(),
        StoredVerdict::MayRecite => AnsiColor::Magenta.on_default().bold(),
        StoredVerdict::Knows => AnsiColor::Green.on_default().bold(),
        StoredVerdict::DefaultAnswer | StoredVerdict::Copies => AnsiColor::Yellow.on_default(),
        StoredVerdict::NoSkill | StoredVerdict::NotEnoughEvidence => Style::new(),
    }
}
