//! A benchmark that tells whether a language model knows chemistry or recites it.
//!
//! The public interface is the [`main!`] macro and the `molrecall` command.
//!
//! Each module uses only those before it in this list, which docs/development.md explains:
//! `support`, `chemistry`, `completion`, `engine`, `cases`, `data`, `baselines`, `plan`, `model`,
//! `score`, `snapshot`, `review`, `harness`, `tune`, `cli`.

// All output goes through `support::terminal`, which makes it safe to show.
#![deny(clippy::print_stdout, clippy::print_stderr)]
// The engine is the only user of some helpers.
#![cfg_attr(not(feature = "local"), allow(dead_code))]

mod audit;
mod baselines;
mod cases;
mod chemistry;
mod cli;
mod completion;
mod data;
#[cfg(feature = "local")]
mod engine;
mod harness;
#[doc(hidden)]
pub mod internals;
mod model;
mod plan;
mod review;
mod score;
mod snapshot;
mod support;
#[cfg(feature = "local")]
mod tune;

/// Makes a test program's `main`, which runs the tests of the package's `cases/` folder.
///
/// Put `molrecall::main!();` in `tests/benchmark.rs`, and declare that test with `harness = false`.
#[macro_export]
macro_rules! main {
    () => {
        fn main() -> ::std::process::ExitCode {
            $crate::internals::test_main(env!("CARGO_MANIFEST_DIR"))
        }
    };
}
