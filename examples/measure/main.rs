//! The Rust half of the measurements in `scripts/`. Each command prints JSON.

mod answers;
mod chemistry;
mod engine;

use anyhow::Result;
use clap::Parser;
use std::path::PathBuf;

// As in the molrecall command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
enum Command {
    /// A seeded sample of a suite's prompts
    Prompts { suite: String, count: usize },
    /// Complete the prompts on standard input with no cache, and time it
    Complete(engine::Complete),
    /// The logits after each list of tokens on standard input, in each precision
    Logits { folder: PathBuf },
    /// The tokens of each prompt on standard input
    Tokens { folder: PathBuf },
    /// Time training steps on the batches on standard input
    Train { folder: PathBuf },
    /// Three respellings and a twin of each SMILES on standard input
    Probes,
    /// The fingerprint and the scaffold of each SMILES on standard input
    Structures,
    /// The value of each chat reply on standard input, or why it has none
    Replies,
    /// The value of each PubChem text on standard input, or why it is left out
    Statements { property: String },
}

fn input<T: serde::de::DeserializeOwned>() -> Result<T> {
    Ok(serde_json::from_reader(std::io::stdin().lock())?)
}

fn main() -> Result<()> {
    let output = match Command::parse() {
        Command::Prompts { suite, count } => chemistry::prompts(&suite, count),
        Command::Complete(arguments) => engine::complete(&arguments, input()?),
        Command::Logits { folder } => engine::logits(&folder, input()?),
        Command::Tokens { folder } => engine::tokens(&folder, input()?),
        Command::Train { folder } => engine::train(&folder, input()?),
        Command::Probes => Ok(chemistry::probes(input()?)),
        Command::Structures => Ok(chemistry::structures(input()?)),
        Command::Replies => answers::read(input()?),
        Command::Statements { property } => chemistry::statements(&property, input()?),
    };
    println!("{}", output?);
    Ok(())
}
