//! A benchmark that tells whether a language model knows chemistry or recites it.
//!
//! The public interface is the [`main!`] macro and the `molrecall` command.
//!
//! Each module uses only those before it in this list, which docs/development.md explains:
//! `support`, `chemistry`, `completion`, `engine`, `cases`, `data`, `plan`, `model`, `score`,
//! `snapshot`, `review`, `harness`, `tune`, `cli`.

// Four files of the engine's CPU kernels allow it. Everywhere else it is forbidden.
#![deny(unsafe_code)]
// All output goes through `support::terminal`, which makes it safe to show.
#![deny(clippy::print_stdout, clippy::print_stderr)]
// The engine is the only user of some helpers.
#![cfg_attr(not(feature = "local"), allow(dead_code))]

#[forbid(unsafe_code)]
mod cases;
#[forbid(unsafe_code)]
mod chemistry;
#[forbid(unsafe_code)]
mod cli;
#[forbid(unsafe_code)]
mod completion;
#[forbid(unsafe_code)]
mod data;
#[cfg(feature = "local")]
mod engine;
#[forbid(unsafe_code)]
mod harness;
#[doc(hidden)]
#[forbid(unsafe_code)]
pub mod internals;
#[forbid(unsafe_code)]
mod model;
#[forbid(unsafe_code)]
mod plan;
#[forbid(unsafe_code)]
mod review;
#[forbid(unsafe_code)]
mod score;
#[forbid(unsafe_code)]
mod snapshot;
#[forbid(unsafe_code)]
mod support;
#[cfg(feature = "local")]
#[forbid(unsafe_code)]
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
