//! PubChem's annotation and property services.

use super::annotation::{Annotation, DepositedText, Page};
use crate::support::cache_dir::cache_dir;
use crate::support::http::{self, EXCERPT_CHARACTERS, HttpReply, Retry};
use crate::support::progress::Progress;
use crate::support::text::excerpt;
use crate::support::{atomic, digest};
use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Map, Value as Json};
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// PubChem allows 5 requests a second and 400 a minute.
const REQUEST_INTERVAL: Duration = Duration::from_millis(220);
const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REPLY_BYTES: u64 = 256 << 20;
const CIDS_PER_REQUEST: usize = 100;

/// One compound's row in the property service.
#[derive(Deserialize)]
pub struct Compound(Map<String, Json>);

impl Compound {
    /// Empty if the compound lacks the property. PubChem writes some numbers as strings.
    pub fn property(&self, name: &str) -> String {
        match self.0.get(name) {
            Some(Json::String(text)) => text.clone(),
            Some(other) => other.to_string(),
            None => String::new(),
        }
    }

    fn cid(&self) -> Option<u64> {
        self.0.get("CID")?.as_u64()
    }
}

pub struct Client {
    http: reqwest::blocking::Client,
    base_url: String,
    retry: Retry,
    next_request: Cell<Instant>,
    /// Replies are kept here until their data set is whole, so that a build can resume.
    replies_folder: PathBuf,
}

impl Client {
    pub fn new(base_url: &str, retries: u32, property: &str) -> Result<Self> {
        Ok(Self {
            http: http::client_builder().timeout(TIMEOUT).build()?,
            base_url: base_url.trim_end_matches('/').into(),
            retry: Retry {
                retries,
                first_wait: Duration::from_secs(1),
            },
            next_request: Cell::new(Instant::now() + REQUEST_INTERVAL),
            replies_folder: cache_dir()?
                .join("pubchem")
                .join(digest::of(&(base_url, property))),
        })
    }

    /// Makes the next build start over.
    pub fn discard_replies(&self) -> Result<()> {
        let folder = &self.replies_folder;
        if folder.exists() {
            fs::remove_dir_all(folder)
                .with_context(|| format!("cannot remove {}", folder.display()))?;
        }
        Ok(())
    }

    /// Every statement under a heading.
    pub fn statements(&self, heading: &str) -> Result<Vec<DepositedText>> {
        let progress = Progress::of_items(heading, 1);
        let mut statements = Vec::new();
        let mut page = self.page(heading, 1)?;
        let total_pages = page.total_pages;
        loop {
            statements.extend(page.annotations.iter().flat_map(Annotation::statements));
            progress.set(page.number as u64, total_pages as u64);
            if page.number >= total_pages {
                return Ok(statements);
            }
            page = self.page(heading, page.number + 1)?;
            if page.total_pages != total_pages {
                self.discard_replies()?;
                bail!("the pages of {heading:?} changed during the build, so it must start over");
            }
        }
    }

    fn page(&self, heading: &str, number: usize) -> Result<Page> {
        let query = [
            ("heading", heading),
            ("heading_type", "Compound"),
            ("page", &number.to_string()),
        ];
        let parse = |json: &Json| {
            let page = Page::deserialize(&json["Annotations"])
                .context("the reply is not a page of annotations")?;
            ensure!(
                page.number == number && !page.annotations.is_empty(),
                "the reply is an empty page, or another page"
            );
            Ok(page)
        };
        self.get("pug_view/annotations/heading/JSON", &query, parse)
            .with_context(|| format!("page {number} of {heading:?}"))
    }

    /// The named properties of each CID. One that PubChem does not know has none.
    pub fn compounds(&self, cids: &[u64], properties: &[&str]) -> Result<BTreeMap<u64, Compound>> {
        let distinct: BTreeSet<_> = properties.iter().copied().collect();
        let properties = Vec::from_iter(distinct).join(",");
        let progress = Progress::of_items("compounds", cids.len());
        let mut compounds = BTreeMap::new();
        for batch in cids.chunks(CIDS_PER_REQUEST) {
            let list: Vec<_> = batch.iter().map(u64::to_string).collect();
            let path = format!(
                "pug/compound/cid/{}/property/{properties}/JSON",
                list.join(",")
            );
            let fetched = self
                .get(&path, &[], |json| parse_compounds(json, batch))
                .with_context(|| format!("the properties of CID {} and its batch", batch[0]))?;
            compounds.extend(fetched);
            progress.set(compounds.len() as u64, cids.len() as u64);
        }
        Ok(compounds)
    }

    /// Only a reply that `parse` accepts is kept or returned.
    fn get<T>(
        &self,
        path: &str,
        query: &[(&str, &str)],
        parse: impl Fn(&Json) -> Result<T>,
    ) -> Result<T> {
        let mut url =
            Url::parse(&format!("{}/{path}", self.base_url)).context("--base-url is not a URL")?;
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
            let with_encoded_spaces = url.query().map(|query| query.replace('+', "%20"));
            url.set_query(with_encoded_spaces.as_deref());
        }
        let parse =
            |body: &[u8]| parse(&serde_json::from_slice(body).context("the reply is not JSON")?);
        let kept_reply = self.replies_folder.join(digest::of(&url.as_str()));
        if let Ok(body) = fs::read(&kept_reply)
            && let Ok(value) = parse(&body)
        {
            return Ok(value);
        }

        let (value, body) = self.retry.run(|| {
            self.wait_for_turn();
            let reply = http::fetch(self.http.get(url.clone()), MAX_REPLY_BYTES)?;
            let after_pause = Instant::now() + requested_pause(&reply);
            self.next_request
                .set(self.next_request.get().max(after_pause));
            if !reply.status.is_success() {
                let text = excerpt(&String::from_utf8_lossy(&reply.body), EXCERPT_CHARACTERS);
                return Err(reply.failure(anyhow!("{}: {text}", reply.status)));
            }
            let value = parse(&reply.body).map_err(|cause| reply.failure(cause))?;
            Ok((value, reply.body))
        })?;
        atomic::write_cache_entry(&kept_reply, &body)?;
        Ok(value)
    }

    fn wait_for_turn(&self) {
        std::thread::sleep(
            self.next_request
                .get()
                .saturating_duration_since(Instant::now()),
        );
        self.next_request.set(Instant::now() + REQUEST_INTERVAL);
    }
}

fn parse_compounds(json: &Json, cids: &[u64]) -> Result<BTreeMap<u64, Compound>> {
    let rows = Vec::<Compound>::deserialize(&json["PropertyTable"]["Properties"])
        .context("the reply is not a table of properties")?;
    let compounds: BTreeMap<_, _> = rows
        .into_iter()
        .filter_map(|row| Some((row.cid()?, row)))
        .collect();
    ensure!(
        cids.iter().all(|cid| compounds.contains_key(cid)),
        "the reply lacks some of the CIDs"
    );
    Ok(compounds)
}

/// PubChem reports its load by colour, and blocks clients that do not slow down.
fn requested_pause(reply: &HttpReply) -> Duration {
    let header = reply.headers.get("x-throttling-control");
    let load = header
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    let seconds = [("Black", 60), ("Red", 10), ("Yellow", 1)]
        .into_iter()
        .find(|(colour, _)| load.contains(colour))
        .map_or(0, |(_, seconds)| seconds);
    Duration::from_secs(seconds)
}
