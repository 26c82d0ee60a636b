//! From cases to questions: which molecules are asked, with which examples, in which words.

mod decoys;
mod draw;
mod example_values;
mod examples;
mod hidden_scale;
mod pool_index;
mod question;
mod split;
mod twin;

pub use decoys::Decoys;
pub use draw::Draw;
pub use hidden_scale::HiddenScale;
pub use question::{Example, LikelihoodQuestion, Phrasing, Question, QuestionSet, QuestionWriter};
#[cfg(feature = "local")]
pub use split::MoleculeIndex;
