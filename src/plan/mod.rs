//! From cases to questions: which molecules are asked, with which examples, in which words.

mod draw;
mod example_values;
mod question;

pub use draw::Draw;
#[cfg(feature = "local")]
pub use draw::MoleculeIndex;
pub use question::{Example, Phrasing, Question, QuestionSet, QuestionWriter};
