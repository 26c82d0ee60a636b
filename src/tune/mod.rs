//! `molrecall tune`: fine-tunes a local model, and writes a folder that is a model.

mod lessons;
mod optimiser;
mod trainer;

pub use trainer::{Lesson, Trainer};

use crate::cases::{Project, named};
use crate::engine::files::ModelFiles;
use crate::engine::tokenizer::Tokenizer;
use crate::support::atomic;
use crate::support::digest;
use crate::support::progress;
use crate::support::random::Key;
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

#[derive(clap::Args, Serialize)]
pub struct Arguments {
    /// A local model in cases/models, of the OPT or Llama family
    #[arg(long)]
    model: String,
    /// The suite whose data is used. None of its queries is trained on
    #[arg(long)]
    suite: String,
    /// The property whose example pool is trained on
    #[arg(long)]
    property: String,
    /// A prompt with no examples
    #[arg(long, default_value = "zero_shot")]
    prompt: String,
    /// The folder to write
    #[arg(long)]
    #[serde(skip)]
    out: PathBuf,
    /// Replace the model that is in that folder
    #[arg(long)]
    #[serde(skip)]
    overwrite: bool,
    /// How often each molecule is seen
    #[arg(long, default_value = "2")]
    epochs: NonZeroUsize,
    /// Use at most this many molecules
    #[arg(long)]
    rows: Option<NonZeroUsize>,
    /// Molecules a step
    #[arg(long, default_value = "8")]
    batch: NonZeroUsize,
    /// The peak rate. It rises over the first tenth of the steps, then falls to zero
    #[arg(long, default_value_t = 1e-4)]
    learning_rate: f32,
    /// Chooses the molecules and their order
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Seconds between saves of the state that an interrupted run resumes from
    #[arg(long, default_value_t = 120)]
    #[serde(skip)]
    save_every: u64,
}

pub fn run(project: &Project, arguments: &Arguments) -> Result<()> {
    ensure!(
        arguments.learning_rate.is_normal() && arguments.learning_rate > 0.0,
        "--learning-rate must be above zero"
    );
    let out: PathBuf = std::path::absolute(&arguments.out)?.components().collect();
    ensure_replaceable(&out, arguments.overwrite)?;
    let case = named(&project.models, "model", &arguments.model)?;
    let texts = lessons::texts(project, arguments)?;
    let files = ModelFiles::of(case, &project.root)?;
    let (mut trainer, tokenizer) = (Trainer::load(&files)?, Tokenizer::load(&files, case.chat)?);
    let lessons = texts
        .iter()
        .map(|(prompt, answer)| lessons::tokenize(&tokenizer, prompt, answer));
    let lessons: Vec<_> = lessons.collect::<Result<_>>()?;
    lessons
        .iter()
        .try_for_each(|lesson| trainer.decoder.config.admit(&lesson.tokens, 0))?;

    // The name holds the settings, so a run resumes only from its own state.
    let base = files.digest()?;
    let work = out.with_added_extension(format!(
        "tuning-{}",
        &digest::of(&(arguments, &base, &lessons))[..8]
    ));
    fs::create_dir_all(&work).with_context(|| format!("cannot make {}", work.display()))?;
    let lock = fs::File::create(work.join("lock"))?;
    ensure!(
        lock.try_lock().is_ok(),
        "another run is tuning into {}",
        out.display()
    );
    let state = work.join("state.safetensors");
    if state.exists() {
        trainer
            .restore_state(&state)
            .with_context(|| format!("cannot resume from {}", state.display()))?;
        eprintln!("resuming after step {}", trainer.steps());
    }
    train(&mut trainer, &lessons, arguments, &state)?;

    let finished = work.join("model");
    let record = serde_json::json!({ "base_weights": digest::short(&base), "molecules": lessons.len(), "settings": arguments });
    atomic::write(
        &finished.join("tuning.json"),
        format!("{record:#}\n").as_bytes(),
    )?;
    write_model(&trainer, &files, &finished)?;
    ensure_replaceable(&out, arguments.overwrite)?;
    if out.exists() {
        fs::rename(&out, work.join("replaced"))?;
    }
    fs::rename(&finished, &out)?;
    drop(lock);
    fs::remove_dir_all(&work)?;
    println!("{}", arguments.out.display());
    Ok(())
}

fn ensure_replaceable(out: &Path, overwrite: bool) -> Result<()> {
    if out.exists()
        && out
            .read_dir()
            .map_or(true, |mut entries| entries.next().is_some())
    {
        ensure!(
            overwrite,
            "{} exists; choose another --out, or pass --overwrite",
            out.display()
        );
        let is_model = ModelFiles::in_folder(out).is_ok();
        ensure!(
            is_model,
            "{} is not a model folder, so --overwrite will not replace it",
            out.display()
        );
    }
    Ok(())
}

fn train(
    trainer: &mut Trainer,
    lessons: &[Lesson],
    arguments: &Arguments,
    state: &Path,
) -> Result<()> {
    let (epochs, batch) = (arguments.epochs.get(), arguments.batch.get());
    let steps = epochs * lessons.len().div_ceil(batch);
    eprintln!("tuning on {} molecules, in {steps} steps", lessons.len());
    let (progress, started) = (progress::count("step", steps), Instant::now());
    let (mut saved, mut tokens) = (started, 0);
    for epoch in 0..epochs {
        let mut order: Vec<_> = (0..lessons.len()).collect();
        order.sort_by_key(|&at| Key(arguments.seed).and(epoch as u64).and(at as u64));
        let mut losses = Vec::new();
        for indices in order
            .chunks(batch)
            .skip(trainer.steps().saturating_sub(epoch * steps / epochs))
        {
            let batch: Vec<_> = indices.iter().map(|&at| lessons[at].clone()).collect();
            let (done, warm_up) = (trainer.steps() as f32, (steps as f32 / 10.0).max(1.0));
            let share = ((done + 1.0) / warm_up)
                .min((steps as f32 - done) / (steps as f32 - warm_up + 1.0))
                .min(1.0);
            let loss = trainer.step(&batch, arguments.learning_rate * share)?;
            losses.push(f64::from(loss));
            tokens += batch
                .iter()
                .map(|lesson| lesson.tokens.len())
                .sum::<usize>();
            progress.note(format!("loss {loss:.3}"));
            progress.set(trainer.steps() as u64, steps as u64);
            if saved.elapsed().as_secs() >= arguments.save_every {
                trainer.save_state(state)?;
                saved = Instant::now();
            }
        }
        if let Some(loss) = crate::support::stats::mean(&losses) {
            let rate = tokens as f64 / started.elapsed().as_secs_f64();
            progress.say(&format!(
                "epoch {}: loss {loss:.4}, {rate:.0} tokens a second",
                epoch + 1
            ));
        }
    }
    Ok(())
}

fn write_model(trainer: &Trainer, base: &ModelFiles, folder: &Path) -> Result<()> {
    for (name, path) in &base.settings {
        atomic::write(&folder.join(name), &fs::read(path)?)?;
    }
    // transformers would round the new weights to the precision that the old config names.
    let mut config = base.json("config.json")?;
    for key in ["dtype", "torch_dtype"] {
        config
            .get_mut(key)
            .into_iter()
            .for_each(|dtype| *dtype = "float32".into());
    }
    atomic::write(
        &folder.join("config.json"),
        format!("{config:#}\n").as_bytes(),
    )?;
    trainer.save_weights(&folder.join("model.safetensors"))
}
