//! `molrecall tune`: fine-tunes a local model, and writes a folder that is a model.

mod arguments;
mod examples;
mod output;
mod schedule;

pub use arguments::Arguments;

use crate::cases::{self, Project};
use crate::engine::loading::files::{CHAT_TEMPLATE, ModelFiles};
use crate::engine::training::{Trainer, TrainingExample, draft_path};
use crate::model::api_of;
use crate::model::local::LocalModel;
use crate::support::{atomic, digest, terminal};
use anyhow::{Context, Result, ensure};
use output::OutputFolder;
use serde_json::json;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

const STATE: &str = "state.safetensors";
const LOCK: &str = "lock";

pub fn run(project: &Project, arguments: &Arguments) -> Result<()> {
    ensure!(
        arguments.learning_rate.is_normal() && arguments.learning_rate > 0.0,
        "--learning-rate must be above zero"
    );
    let model = cases::find(&project.models, &arguments.model)?;
    let texts = examples::from_pool(project, arguments, api_of(model, &project.root)?)?;
    let LocalModel {
        files: base,
        files_digest: base_digest,
        tokenizer,
        ..
    } = LocalModel::open(model, &project.root)?;
    let mut settings: BTreeSet<_> = base.settings.keys().copied().collect();
    settings.extend(base.given_chat_template.is_some().then_some(CHAT_TEMPLATE));
    let output = OutputFolder::new(&arguments.out, arguments.overwrite, settings.into_iter())?;
    // An interruption while the folder is being replaced would leave nothing to resume from.
    let adapter_weights = base.adapter.iter().map(|adapter| &adapter.weights);
    ensure!(
        !base
            .weights
            .iter()
            .chain(adapter_weights)
            .any(|weights| weights
                .canonicalize()
                .is_ok_and(|path| path.parent() == Some(&output.path))),
        "{} holds the model that is being tuned; choose another --out",
        output.path.display()
    );

    let mut trainer = Trainer::load(&base)?;
    let mut examples = Vec::new();
    for text in &texts {
        let example = TrainingExample::new(&tokenizer, &model.adapt(&text.request), &text.answer)?;
        trainer.check(&example)?;
        examples.push(example);
    }

    // The work folder's name holds the settings, so a run resumes only from its own state.
    // It is inside the output, since only there is it sure to be on the same disk.
    let run_digest = digest::of(&(arguments, &base_digest, &examples));
    let work = output.path.join(format!(".tuning-{}", &run_digest[..8]));
    let lock = lock_folder(&work)?;
    let state = work.join(STATE);
    resume(&mut trainer, &state)?;
    schedule::train(&mut trainer, &examples, arguments, &state)?;

    write_model(&trainer, &base, &work)?;
    let record = json!({
        "base_weights": digest::short(&base_digest),
        "molecules": examples.len(),
        "settings": arguments,
    });
    output.install(&work, record)?;
    drop(lock);
    remove_work_folder(&work)?;
    Ok(terminal::print(&format!("{}\n", arguments.out.display()))?)
}

fn lock_folder(work: &Path) -> Result<File> {
    let lock = fs::create_dir_all(work)
        .and_then(|()| File::create(work.join(LOCK)))
        .with_context(|| format!("cannot make {}", work.display()))?;
    ensure!(
        lock.try_lock().is_ok(),
        "another run is tuning in {}",
        work.display()
    );
    Ok(lock)
}

fn resume(trainer: &mut Trainer, state: &Path) -> Result<()> {
    if !state.exists() {
        return Ok(());
    }
    trainer.restore_state(state).with_context(|| {
        format!(
            "{}: the saved state of an interrupted run is damaged (delete this file to start over)",
            state.display()
        )
    })?;
    terminal::note(&format!("resuming after step {}", trainer.steps()));
    Ok(())
}

fn write_model(trainer: &Trainer, base: &ModelFiles, folder: &Path) -> Result<()> {
    for (name, path) in &base.settings {
        let contents = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        atomic::write(&folder.join(name), &contents)?;
    }
    if let Some(template) = &base.given_chat_template {
        atomic::write(&folder.join(CHAT_TEMPLATE), template.as_bytes())?;
    }
    // transformers would round the new weights to the precision that the old config names.
    let mut config = base.json("config.json")?;
    for key in ["dtype", "torch_dtype"] {
        if let Some(dtype) = config.get_mut(key) {
            *dtype = "float32".into();
        }
    }
    atomic::write(
        &folder.join("config.json"),
        format!("{config:#}\n").as_bytes(),
    )?;
    trainer.save_weights(&folder.join(output::WEIGHTS))
}

fn remove_work_folder(work: &Path) -> Result<()> {
    let state = work.join(STATE);
    for path in [draft_path(&state), state, work.join(LOCK)] {
        atomic::remove(&path)?;
    }
    // This fails, and rightly, if someone else has put a file there.
    _ = fs::remove_dir(work);
    Ok(())
}
