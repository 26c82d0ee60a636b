//! Turns many short requests into large steps.
//!
//! Prompts run in sorted order, so each shares its longest possible prefix with the one before
//! it and copies that part of its past. A step holds one token of each running sequence, and as
//! many new prompts as fit.

use super::decoder::{Backend, Config, Decoder, Segment, SharedPrefix};
use super::generation::{Generation, Referee};
use super::pattern::{Pattern, Patterns};
use super::tokenizer::Tokenizer;
use crate::model::{Completion, Request, Sink};
use anyhow::{Result, ensure};
use rayon::prelude::*;
use std::collections::VecDeque;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct Limits {
    batch_tokens: usize,
    past_tokens: usize,
    /// The memory that the running sequences' keys and values may take.
    pub past_bytes: u64,
}

impl Limits {
    pub fn new(config: &Config, parameters: u64, batch_tokens: usize) -> Self {
        let past_bytes = (parameters * 4 / 5).max(600 << 20);
        let token_bytes = config.layers * config.kv_width() * 2 * 4;
        Self {
            batch_tokens,
            past_tokens: past_bytes as usize / token_bytes,
            past_bytes,
        }
    }
}

struct Job {
    index: usize,
    prompt: Vec<u32>,
    capacity: usize,
    pattern: Option<Arc<Pattern>>,
}

struct Sequence<'a, B: Backend> {
    job: Job,
    generation: Generation<'a>,
    past: B::Past,
    /// The tokens whose keys and values are in `past`, or are about to be copied there.
    known: usize,
    shared: Option<SharedPrefix>,
    finished: bool,
}

pub struct Scheduler<'a> {
    pub tokenizer: &'a Tokenizer,
    pub limits: Limits,
    pub requests: &'a [Request],
}

impl<'a> Scheduler<'a> {
    /// Tokenizes the requests, and reports those that cannot run.
    fn prepare(&self, config: &Config, sink: &mut Sink) -> Result<Vec<Job>> {
        let encode = |request: &Request| self.tokenizer.encode_prompt(&request.prompt);
        let prompts: Vec<_> = self.requests.par_iter().map(encode).collect();
        let (mut jobs, mut patterns) = (Vec::new(), Patterns::default());
        for (index, (request, prompt)) in self.requests.iter().zip(prompts).enumerate() {
            let job = prompt.and_then(|prompt| {
                config.admit(&prompt, request.max_new_tokens)?;
                ensure!(
                    request.max_new_tokens > 0,
                    "max_new_tokens must be at least 1"
                );
                let capacity = prompt.len() + request.max_new_tokens;
                Ok(Job {
                    index,
                    prompt,
                    capacity,
                    pattern: patterns.of(request)?,
                })
            });
            match job {
                Ok(job) => jobs.push(job),
                Err(error) => sink(index, Err(error))?,
            }
        }
        Ok(jobs)
    }

    pub fn run<B: Backend>(
        &self,
        decoder: &Decoder<B>,
        referee: &Referee,
        sink: &mut Sink,
    ) -> Result<()> {
        let mut jobs = self.prepare(&decoder.config, sink)?;
        jobs.sort_by(|a, b| a.prompt.cmp(&b.prompt));
        let (mut waiting, mut running) = (VecDeque::from(jobs), Vec::new());
        loop {
            self.refill(decoder, &mut running, &mut waiting);
            if running.iter().all(|sequence| sequence.finished) {
                return Ok(());
            }
            // Inside the pool, the many short parallel loops of a step need no thread wake-ups.
            for (place, outcome) in rayon::scope(|_| step(decoder, referee, &mut running))? {
                running[place].finished = true;
                sink(running[place].job.index, outcome)?;
            }
        }
    }

    fn refill<B: Backend>(
        &self,
        decoder: &Decoder<B>,
        running: &mut Vec<Sequence<'a, B>>,
        waiting: &mut VecDeque<Job>,
    ) {
        // The newest sequence stays, finished or not, to lend its prefix to the next.
        let newest = running.pop();
        running.retain(|sequence| !sequence.finished);
        running.extend(newest);
        let mut rows = running.iter().filter(|sequence| !sequence.finished).count();
        let mut held: usize = running.iter().map(|sequence| sequence.job.capacity).sum();
        let Limits {
            batch_tokens,
            past_tokens,
            ..
        } = self.limits;
        while let Some(job) = waiting.pop_front_if(|job| {
            rows == 0 || (rows < batch_tokens && held + job.capacity <= past_tokens)
        }) {
            let known = running.last().map_or(0, |before| {
                let pairs = before
                    .job
                    .prompt
                    .iter()
                    .zip(&job.prompt[..job.prompt.len() - 1]);
                pairs.take_while(|(a, b)| a == b).count()
            });
            let shared = (known > 0).then(|| SharedPrefix {
                segment: running.len() - 1,
            });
            rows += job.prompt.len() - known;
            held += job.capacity;
            let request = &self.requests[job.index];
            let generation =
                Generation::new(request, self.tokenizer, job.pattern.clone(), &job.prompt);
            let past = decoder.backend.past(&decoder.config, job.capacity);
            running.push(Sequence {
                job,
                generation,
                past,
                known,
                shared,
                finished: false,
            });
        }
    }
}

/// Advances every sequence by one token, and returns the places and outcomes of those that end.
fn step<B: Backend>(
    decoder: &Decoder<B>,
    referee: &Referee,
    running: &mut [Sequence<B>],
) -> Result<Vec<(usize, Result<Completion>)>> {
    let mut segments = Vec::new();
    for sequence in running.iter_mut() {
        let Sequence {
            job,
            generation,
            past,
            known,
            shared,
            finished,
        } = sequence;
        let all = job.prompt.iter().chain(&generation.tokens);
        let tokens = if *finished {
            Vec::new()
        } else {
            all.skip(*known).copied().collect()
        };
        let start = *known;
        *known += tokens.len();
        let outputs = usize::from(!*finished);
        segments.push(Segment {
            tokens,
            start,
            outputs,
            past,
            shared: shared.take(),
        });
    }
    let logits = decoder.backend.read(decoder.forward(&mut segments)?)?;
    let active: Vec<_> = running
        .iter_mut()
        .enumerate()
        .filter(|(_, one)| !one.finished)
        .collect();
    let rows = logits.par_chunks(decoder.config.vocabulary);
    let advanced = active
        .into_par_iter()
        .zip(rows)
        .filter_map(|((place, sequence), logits)| {
            Some((
                place,
                sequence.generation.advance(logits, referee).transpose()?,
            ))
        });
    Ok(advanced.collect())
}
