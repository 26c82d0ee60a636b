//! The plots, molecules and queries of a test. They are what makes a report large, so it has room
//! for only so many.

use super::figures::{self, Figure};
use super::molecules::Galleries;
use crate::snapshot::{QueryLine, TestSnapshot};
use anyhow::Result;
use serde::Serialize;

/// About what the list of metrics takes in the page, and one query's row without its texts.
const METRICS_BYTES: usize = 5000;
const ROW_BYTES: usize = 250;
/// Escaping makes a character up to so many bytes.
const MAX_ESCAPED_BYTES: usize = 6;

/// The bytes that are left for one part of the page.
pub struct Budget {
    pub bytes: usize,
    /// How many things did not fit.
    pub left_out: usize,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, left_out: 0 }
    }

    /// Once something has not fitted, nothing more does.
    pub fn take(&mut self, bytes: usize) -> bool {
        let fits = bytes <= self.bytes;
        self.bytes = self.bytes.saturating_sub(bytes);
        self.left_out += usize::from(!fits);
        fits
    }
}

#[derive(Serialize)]
pub struct Evidence<'a> {
    figures: Vec<Figure>,
    galleries: Galleries<'a>,
    /// The first ones.
    queries: &'a [QueryLine],
}

impl<'a> Evidence<'a> {
    /// None if there is no room. Its queries take no more than `query_bytes`.
    pub fn within(
        test: &'a TestSnapshot,
        query_bytes: usize,
        budget: &mut Budget,
    ) -> Result<Option<Self>> {
        if budget.bytes == 0 {
            budget.left_out += 1;
            return Ok(None);
        }
        let mut for_queries = Budget::new(query_bytes);
        let fitting = test
            .queries
            .iter()
            .take_while(|line| for_queries.take(bytes_of(line)));
        let evidence = Self {
            figures: figures::of_test(test)?,
            galleries: Galleries::of(test),
            queries: &test.queries[..fitting.count()],
        };
        let figure_bytes: usize = evidence.figures.iter().map(|figure| figure.svg.len()).sum();
        let bytes = METRICS_BYTES + figure_bytes + evidence.galleries.bytes() + query_bytes
            - for_queries.bytes;
        Ok(budget.take(bytes).then_some(evidence))
    }
}

fn bytes_of(line: &QueryLine) -> usize {
    let of_byte = |byte: u8| {
        if byte.is_ascii_alphanumeric() || byte == b' ' {
            1
        } else {
            MAX_ESCAPED_BYTES
        }
    };
    ROW_BYTES
        + line
            .smiles
            .bytes()
            .chain(line.answer.bytes())
            .map(of_byte)
            .sum::<usize>()
}
