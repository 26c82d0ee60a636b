//! What is asked of a language model, and what it gives back.

pub mod constraint;
pub mod galactica;
pub mod probability;
pub mod reasoning;
pub mod repetition;
mod request;
mod result;

pub use request::{MAX_NEW_TOKENS, MAX_PROMPT_BYTES, Request, space_between};
pub use result::{Completion, Finish, Sink, Usage};
