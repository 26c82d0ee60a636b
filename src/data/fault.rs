//! What can be wrong with one row of a data file.

use crate::support::number::format_number;
use crate::support::place::Place;
use crate::support::text::excerpt;
use std::fmt;

/// Without `classes` in its property, a file with more distinct values than this is a mistake.
pub const MAX_CLASSES: usize = 100;

pub struct RowFault {
    pub line: u64,
    pub kind: FaultKind,
}

pub enum FaultKind {
    InvalidSmiles {
        smiles: String,
        cause: anyhow::Error,
    },
    EmptyValue,
    NotANumber {
        cell: String,
    },
    AmbiguousDecimalMark {
        cell: String,
    },
    MixedDecimalMarks {
        cell_with_comma: String,
        line_with_point: u64,
    },
    Impossible {
        number: f64,
        property: String,
    },
    UnknownClass {
        cell: String,
        hint: String,
    },
    TooManyClasses,
}

impl RowFault {
    pub fn in_file(self, path: &str) -> anyhow::Error {
        Place::new(path, self.line).error(self.kind)
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let quoted = |cell| excerpt(cell, 60);
        match self {
            Self::InvalidSmiles { smiles, cause } => {
                write!(out, "invalid SMILES {}: {cause}", quoted(smiles))
            }
            Self::EmptyValue => write!(out, "the value is empty"),
            Self::NotANumber { cell } => write!(out, "the value {} is not a number", quoted(cell)),
            Self::AmbiguousDecimalMark { cell } => write!(
                out,
                "{} may be a fraction or thousands: set `decimal: comma` or `decimal: point`, \
                 under a property's `columns` or a model's `table`",
                quoted(cell)
            ),
            Self::MixedDecimalMarks {
                cell_with_comma,
                line_with_point,
            } => write!(
                out,
                "{} has a decimal comma, but line {line_with_point} has a decimal point",
                quoted(cell_with_comma)
            ),
            Self::Impossible { number, property } => write!(
                out,
                "{} is not a possible {property}: see `possible`, `count` and `scale` in \
                 its case file",
                format_number(*number)
            ),
            Self::UnknownClass { cell, hint } => {
                write!(out, "unknown class {}{hint}", quoted(cell))
            }
            Self::TooManyClasses => write!(out, "the values make more than {MAX_CLASSES} classes"),
        }
    }
}
