//! The project's own tests, as one program so that they link once.

mod analyses;
mod answers;
mod bad_input;
mod close_calls;
mod data_files;
mod diffs;
mod draws;
mod endpoint;
mod engine;
mod harness;
mod metrics;
mod pubchem_build;
mod pubchem_text;
mod reports;
mod snapshots;
mod statistics;
mod support;
mod trained_models;
mod tuning;
mod verdicts;
