//! PubChem's annotation and property services.

use crate::support::atomic;
use crate::support::digest;
use crate::support::http::{Reply, Retry, excerpt};
use crate::support::progress;
use anyhow::{Context, Result, ensure};
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Map, Value};
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// PubChem allows 5 requests a second and 400 a minute.
const INTERVAL: Duration = Duration::from_millis(220);
const CIDS_A_REQUEST: usize = 100;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    annotation: Vec<Record>,
    page: usize,
    total_pages: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    #[serde(default)]
    source_name: String,
    #[serde(default)]
    data: Vec<Value>,
    #[serde(default)]
    linked_records: Value,
}

/// One text of an annotation.
pub struct Statement {
    pub cids: Vec<u64>,
    pub source: String,
    pub name: String,
    pub text: String,
}

impl Record {
    fn statements(&self) -> Vec<Statement> {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let cids: Vec<_> = list(&self.linked_records["CID"])
            .iter()
            .filter_map(Value::as_u64)
            .collect();
        let mut statements = Vec::new();
        for entry in &self.data {
            let (value, name) = (&entry["Value"], entry["Name"].as_str().unwrap_or_default());
            let mut texts: Vec<_> = list(&value["StringWithMarkup"])
                .iter()
                .filter_map(|one| Some(one["String"].as_str()?.to_string()))
                .collect();
            texts.extend(list(&value["Number"]).iter().map(Value::to_string));
            if let Some(unit) = value["Unit"].as_str() {
                texts
                    .iter_mut()
                    .for_each(|text| *text = format!("{text} {unit}"));
            }
            // An entry that only points to an external table is listed as left out, with no text.
            texts.extend(texts.is_empty().then(String::new));
            let statement = |text| Statement {
                cids: cids.clone(),
                source: self.source_name.clone(),
                name: name.into(),
                text,
            };
            statements.extend(texts.into_iter().map(statement));
        }
        statements
    }
}

pub struct Client {
    http: reqwest::blocking::Client,
    base_url: String,
    retry: Retry,
    next_request: Cell<Instant>,
    /// Replies are kept here until their data set is whole, so that a build can resume.
    kept: PathBuf,
}

impl Client {
    pub fn new(base_url: &str, retries: u32, property: &str) -> Result<Self> {
        let agent = concat!("molrecall/", env!("CARGO_PKG_VERSION"));
        Ok(Self {
            http: reqwest::blocking::Client::builder()
                .user_agent(agent)
                .timeout(Duration::from_secs(120))
                .build()?,
            base_url: base_url.trim_end_matches('/').into(),
            retry: Retry {
                retries,
                first_wait: Duration::from_secs(1),
                max_bytes: 256 << 20,
            },
            next_request: Cell::new(Instant::now() + INTERVAL),
            kept: crate::model::cache_dir()?
                .join("pubchem")
                .join(digest::of(&(base_url, property))),
        })
    }

    pub fn forget(&self) -> Result<()> {
        if self.kept.exists() {
            std::fs::remove_dir_all(&self.kept)
                .with_context(|| format!("cannot remove {}", self.kept.display()))?;
        }
        Ok(())
    }

    /// Only a reply that `parse` accepts is kept or returned.
    fn get<T>(
        &self,
        path: &str,
        query: &[(&str, &str)],
        parse: impl Fn(&Value) -> Result<T>,
    ) -> Result<T> {
        let mut url =
            Url::parse(&format!("{}/{path}", self.base_url)).context("--base-url is not a URL")?;
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
            url.set_query(
                url.query()
                    .map(|query| query.replace('+', "%20"))
                    .as_deref(),
            );
        }
        let parse =
            |body: &[u8]| parse(&serde_json::from_slice(body).context("the reply is not JSON")?);
        let file = self.kept.join(digest::of(&url.as_str()));
        if let Some(value) = std::fs::read(&file).ok().and_then(|body| parse(&body).ok()) {
            return Ok(value);
        }
        let request = || {
            std::thread::sleep(
                self.next_request
                    .get()
                    .saturating_duration_since(Instant::now()),
            );
            self.next_request.set(Instant::now() + INTERVAL);
            self.http.get(url.clone())
        };
        let accept = |reply: &Reply| {
            self.next_request.set(
                self.next_request
                    .get()
                    .max(Instant::now() + pause_for(reply)),
            );
            ensure!(
                reply.status.is_success(),
                "{}: {}",
                reply.status,
                excerpt(&String::from_utf8_lossy(&reply.body))
            );
            Ok((parse(&reply.body)?, reply.body.clone()))
        };
        let (value, body) = self.retry.send(request, accept)?;
        atomic::write(&file, &body)?;
        Ok(value)
    }

    pub fn statements(&self, heading: &str) -> Result<Vec<Statement>> {
        let (progress, mut statements, mut total) = (progress::count(heading, 1), Vec::new(), None);
        for number in 1.. {
            let query = [
                ("heading", heading),
                ("heading_type", "Compound"),
                ("page", &number.to_string()),
            ];
            let page = self.get("pug_view/annotations/heading/JSON", &query, |json| {
                let page = Page::deserialize(&json["Annotations"])
                    .context("the reply is not a page of annotations")?;
                ensure!(
                    page.page == number && !page.annotation.is_empty(),
                    "the reply is an empty page, or another page"
                );
                Ok(page)
            });
            let page = page.with_context(|| format!("page {number} of {heading:?}"))?;
            if *total.get_or_insert(page.total_pages) != page.total_pages {
                self.forget()?;
                anyhow::bail!(
                    "the pages of {heading:?} changed during the build, so it must start over"
                );
            }
            statements.extend(page.annotation.iter().flat_map(Record::statements));
            progress.set(number as u64, page.total_pages as u64);
            if number >= page.total_pages {
                break;
            }
        }
        Ok(statements)
    }

    /// The named properties of each CID. One that PubChem does not know has none.
    pub fn properties(
        &self,
        cids: &[u64],
        names: &[&str],
    ) -> Result<BTreeMap<u64, Map<String, Value>>> {
        let (progress, mut all) = (progress::count("compounds", cids.len()), BTreeMap::new());
        let names = Vec::from_iter(BTreeSet::from_iter(names.iter().copied())).join(",");
        for batch in cids.chunks(CIDS_A_REQUEST) {
            let list = Vec::from_iter(batch.iter().map(u64::to_string)).join(",");
            let rows = self.get(
                &format!("pug/compound/cid/{list}/property/{names}/JSON"),
                &[],
                |json| {
                    let rows = Vec::<Map<String, Value>>::deserialize(
                        &json["PropertyTable"]["Properties"],
                    );
                    let rows = rows
                        .context("the reply is not a table of properties")?
                        .into_iter();
                    let rows: BTreeMap<_, _> = rows
                        .filter_map(|row| Some((row.get("CID")?.as_u64()?, row)))
                        .collect();
                    ensure!(
                        batch.iter().all(|cid| rows.contains_key(cid)),
                        "the reply lacks some of the CIDs"
                    );
                    Ok(rows)
                },
            );
            all.extend(
                rows.with_context(|| format!("the properties of CID {} and its batch", batch[0]))?,
            );
            progress.set(all.len() as u64, cids.len() as u64);
        }
        Ok(all)
    }
}

/// PubChem reports its load by colour, and blocks clients that do not slow down.
fn pause_for(reply: &Reply) -> Duration {
    let load = reply
        .headers
        .get("x-throttling-control")
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    let pauses = [("Black", 60), ("Red", 10), ("Yellow", 1)];
    Duration::from_secs(
        pauses
            .into_iter()
            .find(|(colour, _)| load.contains(colour))
            .map_or(0, |(_, seconds)| seconds),
    )
}
