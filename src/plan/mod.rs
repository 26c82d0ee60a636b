//! From cases to questions: which molecules are asked, with which examples, in which words.

mod draw;
mod question;

pub use draw::{Draw, Molecules};
pub use question::{Ask, Asker, Example, Question};
