//! Downloads through hf-hub, with what it lacks: time-outs, resuming, and a check of what came.

use super::listing::ListedFile;
use crate::support::atomic;
use crate::support::http::{Failure, Retry, USER_AGENT};
use crate::support::progress::Progress;
use anyhow::{Context, Result, anyhow, ensure};
use futures_util::TryStreamExt;
use hf_hub::{HFClient, HFError, HFRepository, HFResult, RepoTypeModel};
use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;
use std::time::Duration;
use tokio::runtime::Runtime;

const RETRY: Retry = Retry {
    retries: 3,
    first_wait: Duration::from_millis(500),
};

pub struct HubClient {
    repository: HFRepository<RepoTypeModel>,
    /// How long the server may send nothing.
    timeout: Duration,
    runtime: Runtime,
}

impl HubClient {
    pub fn new(id: &str, endpoint: &str, token: Option<String>, timeout: Duration) -> Result<Self> {
        // Our own retries cover a broken body too.
        let mut builder = HFClient::builder()
            .endpoint(endpoint)
            .user_agent(USER_AGENT)
            .retry_max_attempts(0);
        if let Some(token) = token {
            builder = builder.token(token);
        }
        let client = builder.build().context("cannot use HF_ENDPOINT")?;
        let (owner, name) = hf_hub::split_id(id);
        Ok(Self {
            repository: client.model(owner, name),
            timeout,
            runtime: tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()?,
        })
    }

    /// The commit that a branch or tag points to.
    pub fn commit_of(&self, revision: &str) -> Result<String> {
        let ask = || self.wait_for(self.repository.info().revision(revision).send());
        RETRY.run(ask)?.sha.context("the reply names no commit")
    }

    /// The files at the top of the repository.
    pub fn list(&self, commit: &str) -> Result<Vec<ListedFile>> {
        let entries = || async {
            let pages = self.repository.list_tree().revision(commit).send()?;
            pages.try_collect::<Vec<_>>().await
        };
        let entries = RETRY.run(|| self.wait_for(entries()))?;
        ensure!(!entries.is_empty(), "the hub lists no file");
        Ok(entries.into_iter().filter_map(ListedFile::of).collect())
    }

    /// Nothing appears at `path` unless it is the file that the hub lists.
    pub fn download(&self, commit: &str, file: &ListedFile, path: &Path) -> Result<()> {
        let cannot_write = || format!("cannot write {}", path.display());
        let mut draft = atomic::draft_for(path).with_context(cannot_write)?;
        let progress = Progress::of_bytes(&file.name, file.size);
        RETRY.run(|| self.fetch_rest(commit, file, draft.as_file_mut(), &progress))?;
        file.check(draft.path())?;
        atomic::publish(draft, path).with_context(cannot_write)
    }

    /// A download that breaks or stalls goes on from where it stopped.
    fn fetch_rest(
        &self,
        commit: &str,
        file: &ListedFile,
        draft: &mut File,
        progress: &Progress,
    ) -> Result<(), Failure> {
        let mut received = draft.stream_position().map_err(Failure::permanent)?;
        let rest = (1..file.size)
            .contains(&received)
            .then_some(received..file.size);
        let download = self.repository.download_file_stream();
        let download = download.filename(&file.name).revision(commit);
        let (length, mut body) = self.wait_for(download.maybe_range(rest.clone()).send())?;
        // A server may ignore the range, and send the whole file.
        if rest.is_none() || length == Some(file.size) {
            received = 0;
            let cleared = draft.set_len(0).and_then(|()| draft.rewind());
            cleared.map_err(Failure::permanent)?;
        }

        // A body that runs past the file's size is not the file.
        while received <= file.size
            && let Some(chunk) = self.wait_for(body.try_next())?
        {
            draft.write_all(&chunk).map_err(Failure::permanent)?;
            received += chunk.len() as u64;
            progress.set(received, file.size);
        }
        Ok(())
    }

    fn wait_for<T>(&self, reply: impl Future<Output = HFResult<T>>) -> Result<T, Failure> {
        let in_time = async { tokio::time::timeout(self.timeout, reply).await };
        match self.runtime.block_on(in_time) {
            Ok(result) => result.map_err(failure_of),
            Err(_) => Err(Failure::transient(anyhow!("the request timed out"))),
        }
    }
}

/// hf-hub's own messages show the address, which can hold a signature.
fn failure_of(error: HFError) -> Failure {
    match error {
        HFError::Request { source, .. } => Failure::transient(source.without_url()),
        HFError::RateLimited {
            context,
            retry_after,
        } => Failure::of_status(context.status, retry_after, anyhow!(context.status)),
        HFError::Http { context }
        | HFError::AuthRequired { context }
        | HFError::Forbidden { context } => {
            Failure::of_status(context.status, None, anyhow!(context.status))
        }
        HFError::EntryNotFound { .. } => Failure::permanent(anyhow!("404 Not Found")),
        other => Failure::permanent(other),
    }
}
