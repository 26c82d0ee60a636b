//! From a request to tokens, and from logits to a completion, whatever computes the logits.

pub mod chat_template;
pub mod generation;
pub mod input_limits;
pub mod job;
mod likelihood;
pub mod tie_bounds;
pub mod tokenizer;
mod unknown_token;
mod vocabulary;
