//! The true values in `cases/data`, tables of predictions, and the builder of PubChem's data set.

pub mod check;
mod digits;
mod formats;
mod header;
mod left_out;
mod many_models;
mod numbers;
mod predictions;
pub mod pubchem;
mod records;
mod repeats;
mod row;
mod source;
mod table;
mod values;

pub use digits::{DataDigits, Peers};
pub use left_out::Counts;
pub use many_models::{ModelColumns, WholeFile};
pub use predictions::{MoleculeRows, Predictions};
pub use row::Row;
pub use source::Source;
pub use table::Table;
