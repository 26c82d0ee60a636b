//! The training loop: which examples each step gets, at which learning rate.

use super::Arguments;
use crate::engine::training::{Trainer, TrainingExample};
use crate::support::progress::Progress;
use crate::support::random::Seed;
use crate::support::{stats, terminal};
use anyhow::Result;
use std::path::Path;
use std::time::Instant;

/// Goes on from the step that the trainer has reached, and saves its state now and then.
pub fn train(
    trainer: &mut Trainer,
    examples: &[TrainingExample],
    arguments: &Arguments,
    state: &Path,
) -> Result<()> {
    let batch_size = arguments.batch.get();
    let steps_per_epoch = examples.len().div_ceil(batch_size);
    let total_steps = steps_per_epoch.saturating_mul(arguments.epochs.get());
    terminal::note(&format!(
        "tuning on {} molecules, in {total_steps} steps",
        examples.len()
    ));

    let progress = Progress::of_items("step", total_steps);
    let started = Instant::now();
    let mut last_saved = started;
    let mut token_count = 0;
    for epoch in 0..arguments.epochs.get() {
        let epoch_seed = Seed(arguments.seed).with_number(epoch as u64);
        let mut order: Vec<_> = (0..examples.len()).collect();
        order.sort_by_key(|&index| epoch_seed.with_number(index as u64));
        let steps_already_taken = trainer.steps().saturating_sub(epoch * steps_per_epoch);

        let mut losses = Vec::new();
        for indices in order.chunks(batch_size).skip(steps_already_taken) {
            let batch: Vec<_> = indices
                .iter()
                .map(|&index| examples[index].clone())
                .collect();
            let learning_rate =
                arguments.learning_rate * share_of_peak_rate(trainer.steps(), total_steps);
            let loss = trainer.step(&batch, learning_rate)?;
            losses.push(f64::from(loss));
            token_count += batch
                .iter()
                .map(|example| example.tokens.len())
                .sum::<usize>();

            progress.set_message(format!("loss {loss:.3}"));
            progress.set(trainer.steps() as u64, total_steps as u64);
            if last_saved.elapsed().as_secs() >= arguments.save_every {
                trainer.save_state(state)?;
                last_saved = Instant::now();
            }
        }
        if let Some(loss) = stats::mean(&losses) {
            let speed = token_count as f64 / started.elapsed().as_secs_f64();
            progress.note(&format!(
                "epoch {}: loss {loss:.4}, {speed:.0} tokens a second",
                epoch + 1
            ));
        }
    }
    Ok(())
}

/// Rises linearly over the first tenth of the steps, and then falls linearly towards zero.
fn share_of_peak_rate(step: usize, total_steps: usize) -> f32 {
    let step = step as f32;
    let total_steps = total_steps as f32;
    let warm_up_steps = (total_steps / 10.0).max(1.0);
    let rising = (step + 1.0) / warm_up_steps;
    let falling = (total_steps - step) / (total_steps - warm_up_steps + 1.0);
    rising.min(falling).min(1.0)
}
