//! The molecules of a test that are worth drawing.

use crate::chemistry::depiction;
use crate::snapshot::{LineValues, QueryLine, TestSnapshot};
use serde::Serialize;

const MAX_RECITED: usize = 12;
const MAX_MISSES: usize = 6;

#[derive(Serialize)]
pub struct Galleries<'a> {
    recited: Vec<Card<'a>>,
    recited_count: usize,
    worst_misses: Vec<Card<'a>>,
}

#[derive(Serialize)]
struct Card<'a> {
    line: &'a QueryLine,
    /// None for a molecule that is too large to draw.
    svg: Option<String>,
}

impl<'a> Galleries<'a> {
    pub fn bytes(&self) -> usize {
        let cards = self.recited.iter().chain(&self.worst_misses);
        cards.flat_map(|card| &card.svg).map(String::len).sum()
    }

    pub fn of(test: &'a TestSnapshot) -> Self {
        let card = |line: &'a QueryLine| Card {
            line,
            svg: depiction::svg(&line.smiles),
        };
        let recited = || test.queries.iter().filter(|line| line.recited);
        let with_error = |line: &'a QueryLine| {
            let error = LineValues::from(line)
                .prediction(test.task.scale.into())?
                .own_error;
            (error != 0.0 && !line.recited).then_some((line, error.abs()))
        };
        let mut misses: Vec<_> = test.queries.iter().filter_map(with_error).collect();
        misses.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        misses.truncate(MAX_MISSES);
        Self {
            recited: recited().take(MAX_RECITED).map(card).collect(),
            recited_count: recited().count(),
            worst_misses: misses.into_iter().map(|(line, _)| card(line)).collect(),
        }
    }
}
