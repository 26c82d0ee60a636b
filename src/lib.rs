//! A benchmark that tells whether a language model knows chemistry or recites it.
//!
//! The public interface is [`main!`] and the `molrecall` command. The modules are public only for
//! this crate's own tests and tools, and change freely.
//!
//! Data flows one way: `cases`, `plan`, `model`, `answer`, `metrics`, `verdict`, `snapshot`, and
//! from there `diff`, `report` and `export`.

#[doc(hidden)]
pub mod cases;
#[doc(hidden)]
pub mod chemistry;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod data;
#[doc(hidden)]
pub mod engine;
#[doc(hidden)]
pub mod harness;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod plan;
#[doc(hidden)]
pub mod review;
#[doc(hidden)]
pub mod score;
#[doc(hidden)]
pub mod snapshot;
#[doc(hidden)]
pub mod support;
#[doc(hidden)]
pub mod tune;

/// Makes a test program's `main`, which runs the tests of the package's `cases/` folder.
///
/// Put `molrecall::main!();` in `tests/benchmark.rs`, and declare that test with `harness = false`.
#[macro_export]
macro_rules! main {
    () => {
        fn main() -> ::std::process::ExitCode {
            $crate::harness::main(env!("CARGO_MANIFEST_DIR"))
        }
    };
}
