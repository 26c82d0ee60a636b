//! One run's use of one model. Only the requests that the cache lacks reach the model.

use super::cache::{Cache, Retention};
use super::cost::Budget;
use super::endpoint::Endpoint;
use super::interface::Model;
use super::outcomes::{ModelFailure, Outcome, Outcomes};
use super::{Forecast, Tally};
use crate::cases::{Gate, ModelCase};
use crate::completion::{Completion, Request};
use crate::support::parallel;
use crate::support::progress::Progress;
use crate::support::terminal;
use crate::support::text::counted;
use anyhow::{Result, ensure};
use indicatif::HumanDuration;
use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

/// What a run may pay an endpoint.
#[derive(Clone, Copy)]
pub enum Spending<'a> {
    Unlimited,
    Within(&'a Budget),
    /// Its last answers are used again, and nothing is sent.
    Nothing,
}

pub struct Session<'a> {
    /// Whether it takes an endpoint's last answers, and sends nothing.
    reuses: bool,
    case: &'a ModelCase,
    model: Box<dyn Model + 'a>,
    cache: Cache,
    /// The keys of this run's requests.
    keys: Vec<String>,
    pub tally: Tally,
    /// Held while the cache has completions that no other run may take for its own.
    _lock: Option<File>,
}

/// A distinct request that has no completion yet.
struct Missing {
    key: String,
    /// Everywhere that it stands among the requests.
    indices: Vec<usize>,
}

impl<'a> Session<'a> {
    /// Downloads a model's files if need be, but loads no weights.
    pub fn open(case: &'a ModelCase, root: &Path, spending: Spending<'a>) -> Result<Self> {
        ensure!(
            case.recording().is_none(),
            "`{}` has `recorded` answers, and cannot be asked anything new",
            case.name
        );
        let budget = match spending {
            Spending::Within(budget) => Some(budget),
            Spending::Unlimited | Spending::Nothing => None,
        };
        let model: Box<dyn Model> = match case.endpoint() {
            Some(endpoint) => Box::new(Endpoint::new(case, endpoint, root, budget)),
            #[cfg(feature = "local")]
            None => Box::new(super::local::LocalModel::open(case, root)?),
            #[cfg(not(feature = "local"))]
            None => return Err(super::local::no_engine(case)),
        };
        let cache = model.open_cache()?;
        let lock = match cache.retention {
            Retention::Forever => None,
            Retention::UntilRunFinishes => Some(cache.lock(&case.name)?),
        };
        Ok(Self {
            reuses: matches!(spending, Spending::Nothing) && !case.runs_locally(),
            case,
            model,
            cache,
            keys: Vec::new(),
            tally: Tally::default(),
            _lock: lock,
        })
    }

    /// What snapshots record as `weights`.
    pub fn model_digest(&self) -> String {
        self.case.digest_with_own_settings(self.model.digest())
    }

    pub fn default_gate(&self) -> Gate {
        self.model.default_gate()
    }

    /// The outcome of each request, in order.
    pub fn complete<'r>(&mut self, requests: impl Iterator<Item = &'r Request>) -> Vec<Outcome> {
        let requests: Vec<_> = requests.map(|request| self.case.adapt(request)).collect();
        let mut outcomes = Outcomes::new(requests.len());
        let missing = self.distinct_requests(&requests, &mut outcomes);
        self.keys
            .extend(missing.iter().map(|request| request.key.clone()));
        let outcome = self
            .count_lost_characters(&requests, &missing, &mut outcomes.tally)
            .and_then(|()| self.complete_missing(&requests, missing, &mut outcomes));
        if let Err(cause) = outcome {
            outcomes.stopped_by = Some(Arc::new(ModelFailure {
                request_index: None,
                cause,
            }));
        }
        self.tally = std::mem::take(&mut outcomes.tally);
        outcomes.into_vec()
    }

    /// Sends nothing.
    pub fn forecast<'r>(&self, requests: impl Iterator<Item = &'r Request>) -> Forecast {
        let requests: Vec<_> = requests.map(|request| self.case.adapt(request)).collect();
        let mut outcomes = Outcomes::new(requests.len());
        let mut missing = self.distinct_requests(&requests, &mut outcomes);
        let distinct_count = missing.len();
        let earlier: Vec<_> = missing
            .iter()
            .filter_map(|request| self.cache.last(&request.key))
            .collect();
        self.take_from_cache(&mut missing, &mut outcomes);
        let with_limit = |missing: &Missing| {
            let request = &requests[missing.indices[0]];
            (request, self.model.token_limit(request))
        };
        let to_send: Vec<_> = missing.iter().map(with_limit).collect();
        Forecast::new(&to_send, distinct_count - missing.len(), &earlier)
    }

    /// Call this once the run's results are safe. Until then, the next run resumes this one.
    pub fn finish(&self) -> Result<()> {
        if self.cache.retention == Retention::UntilRunFinishes && !self.reuses {
            for key in &self.keys {
                self.cache.release(key)?;
            }
        }
        Ok(())
    }

    fn distinct_requests(&self, requests: &[Request], outcomes: &mut Outcomes) -> Vec<Missing> {
        let keys = parallel::map(requests, |request| self.model.cache_key(request));
        let mut distinct: Vec<Missing> = Vec::new();
        let mut positions = HashMap::new();
        for (index, key) in keys.into_iter().enumerate() {
            match key {
                Ok(key) => {
                    let position = *positions.entry(key.clone()).or_insert_with(|| {
                        distinct.push(Missing {
                            key,
                            indices: Vec::new(),
                        });
                        distinct.len() - 1
                    });
                    distinct[position].indices.push(index);
                }
                Err(cause) => outcomes.record(&[index], Err(cause)),
            }
        }
        distinct
    }

    fn count_lost_characters(
        &self,
        requests: &[Request],
        distinct: &[Missing],
        tally: &mut Tally,
    ) -> Result<()> {
        let lost_from =
            |request: &Missing| self.model.lost_characters(&requests[request.indices[0]]);
        for characters in parallel::map(distinct, lost_from) {
            tally.add_lost_characters(characters?);
        }
        Ok(())
    }

    fn complete_missing(
        &self,
        requests: &[Request],
        mut missing: Vec<Missing>,
        outcomes: &mut Outcomes,
    ) -> Result<()> {
        if self.reuses {
            return self.reuse(missing, outcomes);
        }
        let mut _lock = None;
        match self.cache.retention {
            Retention::UntilRunFinishes => self.announce_resumption(&missing),
            Retention::Forever => {
                // A run that finds all in the cache need not wait for its turn.
                self.take_from_cache(&mut missing, outcomes);
                if !missing.is_empty() {
                    _lock = Some(self.cache.lock(&self.case.name)?);
                }
            }
        }
        self.take_from_cache(&mut missing, outcomes);
        if missing.is_empty() {
            return Ok(());
        }

        let manner = match self.model.lacks_chat_template() {
            true => ", as a base model, since it has no `chat_template`",
            false => "",
        };
        terminal::note(&format!(
            "{}: {} to complete{manner}",
            self.case.name,
            counted(missing.len(), "prompt")
        ));
        if self.cache.retention == Retention::UntilRunFinishes {
            terminal::note(&format!(
                "{}: with no `revision` in {}, each run pays for all its requests again. \
                 `molrecall run --reuse` scores the last answers at no cost",
                self.case.name, self.case.file.path
            ));
        }
        let progress = Progress::of_items(&self.case.name, missing.len());
        let to_ask: Vec<_> = missing
            .iter()
            .map(|request| requests[request.indices[0]].clone())
            .collect();
        self.model.complete(&to_ask, &mut |position, outcome| {
            let request = &missing[position];
            if let Ok(completion) = &outcome {
                self.cache.put(&request.key, completion)?;
            }
            outcomes.record(&request.indices, outcome);
            progress.advance();
            Ok(())
        })
    }

    fn reuse(&self, mut missing: Vec<Missing>, outcomes: &mut Outcomes) -> Result<()> {
        take_known(&mut missing, outcomes, |key| self.cache.last(key));
        ensure!(
            missing.is_empty(),
            "`--reuse` sends nothing, and this machine has no answer of {} to {}",
            self.case.name,
            counted(missing.len(), "prompt")
        );
        Ok(())
    }

    fn take_from_cache(&self, missing: &mut Vec<Missing>, outcomes: &mut Outcomes) {
        let find = |key: &str| self.cache.get(key).filter(|found| self.is_final(found));
        take_known(missing, outcomes, find);
    }

    /// A service's empty reply is often a passing fault, so it is asked again.
    fn is_final(&self, completion: &Completion) -> bool {
        self.case.runs_locally() || !completion.is_empty()
    }

    fn announce_resumption(&self, requests: &[Missing]) {
        let ages: Vec<_> = requests
            .iter()
            .filter_map(|request| self.cache.resumable_age(&request.key))
            .collect();
        if let Some(&oldest) = ages.iter().max() {
            terminal::note(&format!(
                "{}: resuming an unfinished run from {} ago, with its {}. If the served model has \
                 changed since, delete {}",
                self.case.name,
                HumanDuration(oldest),
                counted(ages.len(), "answer"),
                self.cache.folder.display()
            ));
        }
    }
}

/// Moves each request whose completion is found by its key from `missing` to `outcomes`.
fn take_known(
    missing: &mut Vec<Missing>,
    outcomes: &mut Outcomes,
    find: impl Fn(&str) -> Option<Completion>,
) {
    missing.retain(|request| match find(&request.key) {
        Some(completion) => {
            outcomes.record(&request.indices, Ok(completion));
            false
        }
        None => true,
    });
}
