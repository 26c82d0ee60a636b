//! The hub's HTTP interface. A download is kept only if it is the file that the hub described.

use crate::support::http::{self, Failure, Retry};
use crate::support::progress::Progress;
use crate::support::{atomic, digest};
use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::{CONTENT_LENGTH, ETAG, HeaderMap, RANGE};
use reqwest::redirect::Policy;
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;
use std::cell::OnceCell;
use std::env;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::time::Duration;

const RETRY: Retry = Retry {
    retries: 3,
    first_wait: Duration::from_millis(500),
};
/// How long a server may send nothing, unless `HF_HUB_DOWNLOAD_TIMEOUT` says otherwise.
const DEFAULT_TIMEOUT_SECONDS: u64 = 30;
const MAX_REDIRECTS: usize = 10;
const MAX_LISTING_BYTES: u64 = 16 << 20;
/// The hub sets this header on every reply about a file, even a 404. A proxy's own replies lack it.
const COMMIT_HEADER: &str = "x-repo-commit";

pub enum Lookup {
    Found(RemoteFile),
    /// The hub says that the commit has no such file.
    Absent,
    /// Something between us and the hub gave a 404.
    Unconfirmed,
}

pub struct RemoteFile {
    name: String,
    url: Url,
    size: Option<u64>,
    /// The hub gives it for large files.
    sha256: Option<String>,
}

pub struct HubClient {
    repo_id: String,
    token: Option<String>,
    /// Each is made on first use, since a warm run sends no request.
    metadata_client: OnceCell<Client>,
    download_client: OnceCell<Client>,
}

pub fn is_commit(revision: &str) -> bool {
    is_hex(revision, 40)
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn status_failure(response: &Response) -> Failure {
    let status = response.status();
    Failure::of_reply(status, response.headers(), anyhow!("{status}"))
}

impl HubClient {
    pub fn new(repo_id: &str, token: Option<String>) -> Self {
        Self {
            repo_id: repo_id.into(),
            token,
            metadata_client: OnceCell::new(),
            download_client: OnceCell::new(),
        }
    }

    /// The commit that a branch or tag points to, learnt by asking about one of its files.
    pub fn commit_of(&self, revision: &str, name: &str) -> Result<String> {
        let response = self.head(&self.file_url(revision, name)?)?;
        match header(response.headers(), COMMIT_HEADER) {
            Some(commit) if is_commit(commit) => Ok(commit.into()),
            _ => bail!("{}, and the reply names no commit", response.status()),
        }
    }

    pub fn look_up(&self, commit: &str, name: &str) -> Result<Lookup> {
        let url = self.file_url(commit, name)?;
        let response = self.head(&url)?;
        let headers = response.headers();
        let is_from_hub = headers.contains_key(COMMIT_HEADER);
        match (response.status(), is_from_hub) {
            (StatusCode::NOT_FOUND, true) => return Ok(Lookup::Absent),
            (StatusCode::NOT_FOUND, false) => return self.confirm_absence(commit, name),
            (status, false) => {
                bail!("{status}, but the reply is not the hub's: it names no commit")
            }
            (_, true) => {}
        }
        // A large file is a redirect to storage, and the `x-linked` headers describe its target.
        let own_size =
            header(headers, CONTENT_LENGTH.as_str()).filter(|_| response.status().is_success());
        let size = header(headers, "x-linked-size").or(own_size);
        let etag = header(headers, "x-linked-etag").or(header(headers, ETAG.as_str()));
        let etag = etag
            .unwrap_or_default()
            .trim_start_matches("W/")
            .trim_matches('"');
        Ok(Lookup::Found(RemoteFile {
            name: name.into(),
            url,
            size: size.and_then(|size| size.parse().ok()),
            sha256: is_hex(etag, 64).then(|| etag.to_lowercase()),
        }))
    }

    /// Mirrors often drop the commit header from a 404, so the commit's list of files decides.
    fn confirm_absence(&self, commit: &str, name: &str) -> Result<Lookup> {
        #[derive(Deserialize)]
        struct Listing {
            siblings: Vec<Sibling>,
        }
        #[derive(Deserialize)]
        struct Sibling {
            rfilename: String,
        }

        let url = self.url(&["api", "models"], &["revision", commit])?;
        let reply =
            RETRY.run(|| http::fetch(self.request(Method::GET, &url)?, MAX_LISTING_BYTES))?;
        let Ok(listing) = serde_json::from_slice::<Listing>(&reply.body) else {
            return Ok(Lookup::Unconfirmed);
        };
        let is_listed = listing.siblings.iter().any(|file| file.rfilename == name);
        ensure!(!is_listed, "404 Not Found, though the hub lists the file");
        Ok(Lookup::Absent)
    }

    /// A download that breaks or stalls goes on from where it stopped.
    pub fn download(&self, file: &RemoteFile, path: &Path) -> Result<()> {
        let cannot_write = || format!("cannot write {}", path.display());
        let mut draft = atomic::draft_for(path).with_context(cannot_write)?;
        let progress = Progress::of_bytes(&file.name, file.size.unwrap_or(0));
        RETRY.run(|| self.fetch_rest(file, draft.as_file_mut(), &progress))?;

        let size = draft.as_file().metadata()?.len();
        let expected_size = file.size.unwrap_or(size);
        ensure!(
            size == expected_size,
            "{size} bytes came, but the file has {expected_size}"
        );
        if let Some(expected) = &file.sha256 {
            ensure!(
                digest::of_file(draft.path())? == *expected,
                "what came does not have the file's SHA-256 digest"
            );
        }
        atomic::publish(draft, path).with_context(cannot_write)
    }

    fn fetch_rest(
        &self,
        file: &RemoteFile,
        draft: &mut File,
        progress: &Progress,
    ) -> Result<(), Failure> {
        let mut received = draft.stream_position().map_err(Failure::permanent)?;
        let mut request = self.request(Method::GET, &file.url)?;
        if received > 0 {
            request = request.header(RANGE, format!("bytes={received}-"));
        }
        let mut response = http::send(request)?;
        match response.status() {
            StatusCode::PARTIAL_CONTENT => {}
            StatusCode::OK => {
                received = 0;
                draft
                    .set_len(0)
                    .and_then(|()| draft.rewind())
                    .map_err(Failure::permanent)?;
            }
            _ => return Err(status_failure(&response)),
        }

        let mut buffer = vec![0; 1 << 20];
        // A body that runs past the file's size is not the file.
        while file.size.is_none_or(|size| received <= size) {
            let length = response.read(&mut buffer).map_err(Failure::transient)?;
            if length == 0 {
                break;
            }
            draft
                .write_all(&buffer[..length])
                .map_err(Failure::permanent)?;
            received += length as u64;
            progress.set(received, file.size.unwrap_or(received));
        }
        Ok(())
    }

    /// The reply is a success, a redirect to storage, or a 404.
    fn head(&self, url: &Url) -> Result<Response> {
        RETRY.run(|| {
            let response = http::send(self.request(Method::HEAD, url)?)?;
            let status = response.status();
            if status.is_success() || status.is_redirection() || status == StatusCode::NOT_FOUND {
                Ok(response)
            } else {
                Err(status_failure(&response))
            }
        })
    }

    /// reqwest drops the token when it follows a redirect to another host.
    fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder, Failure> {
        let (cell, policy) = if method == Method::HEAD {
            (&self.metadata_client, redirects_within_hub())
        } else {
            (&self.download_client, Policy::limited(MAX_REDIRECTS))
        };
        let client = match cell.get() {
            Some(client) => client,
            None => {
                // A blocking client's time-out holds for each read, and not for the whole body.
                let builder = http::client_builder().timeout(timeout()).redirect(policy);
                let client = builder.build().map_err(Failure::permanent)?;
                cell.get_or_init(|| client)
            }
        };
        let request = client.request(method, url.clone());
        Ok(match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        })
    }

    fn file_url(&self, revision: &str, name: &str) -> Result<Url> {
        self.url(&[], &["resolve", revision, name])
    }

    /// The repository's id between other segments, under `HF_ENDPOINT` or huggingface.co.
    fn url(&self, before: &[&str], after: &[&str]) -> Result<Url> {
        let endpoint = env::var("HF_ENDPOINT")
            .ok()
            .filter(|endpoint| !endpoint.is_empty());
        let not_a_url = "HF_ENDPOINT is not a URL";
        let mut url = Url::parse(endpoint.as_deref().unwrap_or("https://huggingface.co"))
            .context(not_a_url)?;
        url.path_segments_mut()
            .map_err(|()| anyhow!(not_a_url))?
            .pop_if_empty()
            .extend(before)
            .extend(self.repo_id.split('/'))
            .extend(after);
        Ok(url)
    }
}

/// Follows a renamed repository, but stops at storage, whose replies lack the hub's headers.
fn redirects_within_hub() -> Policy {
    Policy::custom(|redirect| {
        let visited = redirect.previous();
        if visited.len() < MAX_REDIRECTS && redirect.url().origin() == visited[0].origin() {
            redirect.follow()
        } else {
            redirect.stop()
        }
    })
}

fn timeout() -> Duration {
    let given = env::var("HF_HUB_DOWNLOAD_TIMEOUT")
        .ok()
        .and_then(|text| text.parse::<u32>().ok());
    Duration::from_secs(given.map_or(DEFAULT_TIMEOUT_SECONDS, u64::from))
}
