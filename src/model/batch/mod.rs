//! The input and output files of OpenAI's and vLLM's batch jobs.

mod ids;
mod input;
mod output;

pub use ids::request_id;
pub use input::{BatchInput, Service};
pub use output::BatchOutput;
