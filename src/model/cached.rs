//! A model from a case file, behind the cache. Its weights load only if an answer is missing.

use super::cache::Cache;
use super::{Completion, Endpoint, Model, Request, Sink};
use crate::cases::{ModelCase, Source};
use crate::engine as local;
use crate::engine::files::ModelFiles;
use crate::support::digest;
use crate::support::progress;
use anyhow::Result;
use std::collections::HashMap;
use std::path::Path;

pub struct Session<'a> {
    case: &'a ModelCase,
    origin: Origin<'a>,
    /// Of the model's files, or of what an endpoint's case file says it serves.
    pub digest: String,
    cache: Option<Cache>,
}

enum Origin<'a> {
    Files(ModelFiles),
    Endpoint(&'a crate::cases::EndpointCase),
}

impl ModelFiles {
    pub fn of(case: &ModelCase, root: &Path) -> Result<Self> {
        match case.source() {
            Source::Hub(hub) => Self::from_hub(&hub.repo, &hub.revision),
            Source::Folder(folder) => Self::in_folder(&root.join(folder)),
            Source::Endpoint(_) => {
                anyhow::bail!("{} is an endpoint, and has no files here", case.name)
            }
        }
    }
}

fn local_digest(files: &ModelFiles, case: &ModelCase) -> Result<String> {
    Ok(digest::of(&(files.digest()?, case.chat)))
}

impl<'a> Session<'a> {
    pub fn open(case: &'a ModelCase, root: &Path) -> Result<Self> {
        let (origin, digest, cache_key) = if let Source::Endpoint(endpoint) = case.source() {
            // The address stays out of snapshots: it differs between machines, and may be private.
            let digest = digest::of(&(
                &endpoint.model,
                endpoint.api,
                &endpoint.revision,
                &endpoint.parameters,
            ));
            let key = endpoint
                .revision
                .as_ref()
                .map(|_| digest::of(&(&digest, &endpoint.url)));
            (Origin::Endpoint(endpoint), digest, key)
        } else {
            let files = ModelFiles::of(case, root)?;
            let digest = local_digest(&files, case)?;
            (Origin::Files(files), digest.clone(), Some(digest))
        };
        let cache = cache_key.map(|key| Cache::open(&key)).transpose()?;
        Ok(Self {
            case,
            origin,
            digest,
            cache,
        })
    }

    fn load(&self) -> Result<Box<dyn Model + 'a>> {
        match &self.origin {
            Origin::Endpoint(case) => Ok(Box::new(Endpoint::new(case)?)),
            Origin::Files(files) => {
                if env!("MOLRECALL_OPT_LEVEL") == "0" {
                    eprintln!(
                        "warning: this build is not optimised, and would take hours. Add to Cargo.toml:\n\
                         [profile.dev.package.\"*\"]\nopt-level = 3\ndebug-assertions = false"
                    );
                }
                let options = local::Options {
                    device: local::gpu()?,
                    ..Default::default()
                };
                let model = local::load(files, self.case.chat, &options)?;
                // A training job may have saved over them, and the answers would get the old key.
                let is_same = local_digest(files, self.case)? == self.digest;
                anyhow::ensure!(
                    is_same,
                    "{}: the files changed while they were being read",
                    files.origin
                );
                Ok(model)
            }
        }
    }

    /// Reports the cached completions, and returns the indices of the others.
    fn recall(
        &self,
        requests: &[Request],
        indices: Vec<usize>,
        sink: &mut Sink,
    ) -> Result<Vec<usize>> {
        let mut missing = Vec::new();
        for index in indices {
            match self
                .cache
                .as_ref()
                .and_then(|cache| cache.get(&requests[index]))
            {
                Some(completion) => sink(index, Ok(completion))?,
                None => missing.push(index),
            }
        }
        Ok(missing)
    }
}

impl Model for Session<'_> {
    fn complete(&self, requests: &[Request], sink: &mut Sink) -> Result<()> {
        let missing = self.recall(requests, (0..requests.len()).collect(), sink)?;
        let cache = self.cache.as_ref().filter(|_| !missing.is_empty());
        let _lock = cache.map(|cache| cache.lock(&self.case.name)).transpose()?;
        // Whoever held the lock may have answered some.
        let missing = self.recall(requests, missing, sink)?;
        if missing.is_empty() {
            return Ok(());
        }

        let (mut distinct, mut askers) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for index in missing {
            let same = askers.entry(&requests[index]).or_default();
            distinct.extend(same.is_empty().then(|| requests[index].clone()));
            same.push(index);
        }
        eprintln!("{}: {} prompts to complete", self.case.name, distinct.len());
        let model = self.load()?;
        let progress = progress::count(&self.case.name, distinct.len());
        model.complete(&distinct, &mut |at, outcome: Result<Completion>| {
            if let (Some(cache), Ok(completion)) = (cache, &outcome) {
                cache.put(&distinct[at], completion)?;
            }
            progress.advance();
            askers[&distinct[at]].iter().try_for_each(|&index| {
                sink(
                    index,
                    outcome
                        .as_ref()
                        .cloned()
                        .map_err(|error| anyhow::anyhow!("{error:#}")),
                )
            })
        })
    }
}
