//! Downloads from a mock of the Hugging Face hub, and from proxies that misbehave.

use crate::support::models::{gguf_path, install};
use crate::support::server::{Response, Seen, Server, reply, with_header};
use crate::support::{MODEL_FILE, Run, Sandbox, finish};
use serde_json::json;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const TEMPLATE: &str = "chat_template.jinja";
const WEIGHTS: &str = "model.safetensors";
const REQUEST: &str = r#"{"prompt": "CC", "max_new_tokens": 6}"#;

/// A chat model, by file name.
static FILES: LazyLock<BTreeMap<String, Vec<u8>>> = LazyLock::new(|| {
    let sandbox = Sandbox::empty();
    install("llama", &sandbox.path("model"));
    sandbox.write(
        &format!("model/{TEMPLATE}"),
        "Q: {{ messages[0].content }} A:",
    );
    let files = sandbox.files("model").into_iter();
    files
        .map(|(name, contents)| (name.display().to_string(), contents))
        .collect()
});

fn file_name(seen: &Seen) -> &str {
    seen.url.rsplit('/').next().unwrap()
}

fn is_download_of(seen: &Seen, name: &str) -> bool {
    seen.method == "GET" && file_name(seen) == name
}

fn honest_hub(seen: &Seen) -> Response {
    if seen.url.starts_with("/api/models/some/model/revision/") {
        let siblings: Vec<_> = FILES
            .keys()
            .map(|name| json!({ "rfilename": name }))
            .collect();
        return reply(200, json!({ "siblings": siblings }));
    }
    let response = match FILES.get(file_name(seen)) {
        Some(contents) => {
            let etag = format!("\"{}\"", hex::encode(Sha256::digest(contents)));
            with_header(Response::from_data(contents.clone()), "ETag", &etag)
        }
        None => reply(404, ""),
    };
    with_header(response, "X-Repo-Commit", COMMIT)
}

/// An honest hub, behind a proxy that may answer in its place until it is mended.
struct Hub {
    server: Server,
    is_mended: Arc<AtomicBool>,
    sandbox: Sandbox,
}

impl Hub {
    fn behind(proxy: impl Fn(&Seen) -> Option<Response> + Send + Sync + 'static) -> Self {
        let is_mended = Arc::new(AtomicBool::new(false));
        let flag = is_mended.clone();
        let server = Server::start(move |seen| {
            let interference = if flag.load(SeqCst) { None } else { proxy(seen) };
            interference.unwrap_or_else(|| honest_hub(seen))
        });
        let hub = Self {
            server,
            is_mended,
            sandbox: Sandbox::empty(),
        };
        hub.use_revision(COMMIT);
        hub
    }

    fn use_revision(&self, revision: &str) {
        let case = format!("hub: {{ repo: some/model, revision: \"{revision}\" }}\n");
        self.sandbox.write(MODEL_FILE, case);
    }

    fn complete_with(&self, variables: &[(&str, &str)]) -> Run {
        let mut command = self.sandbox.command("complete --model tiny");
        command
            .env("HF_ENDPOINT", &self.server.url)
            .env("HF_HUB_CACHE", self.sandbox.path("hub"))
            .env("HF_TOKEN", "hf_secret")
            .env_remove("HF_HUB_OFFLINE")
            .envs(variables.iter().copied());
        finish(&mut command, REQUEST).never_says("hf_secret")
    }

    fn complete(&self) -> Run {
        self.complete_with(&[])
    }

    /// Nothing of the fault may last: the model must answer as its files do from a folder.
    #[track_caller]
    fn assert_recovers(&self) {
        self.is_mended.store(true, SeqCst);
        assert_eq!(self.complete().exits(0).out, *ANSWER_FROM_FOLDER);
    }
}

static ANSWER_FROM_FOLDER: LazyLock<String> = LazyLock::new(|| {
    let sandbox = Sandbox::empty();
    for (name, contents) in FILES.iter() {
        sandbox.write(&format!("model/{name}"), contents);
    }
    sandbox.write(MODEL_FILE, "folder: model\n");
    finish(&mut sandbox.command("complete --model tiny"), REQUEST)
        .exits(0)
        .out
});

#[test]
fn a_pinned_commit_needs_no_network_after_its_first_run() {
    let hub = Hub::behind(|_| None);
    hub.assert_recovers();
    let requests = hub.server.seen();
    assert_eq!(
        requests[0].header("authorization"),
        Some("Bearer hf_secret")
    );
    hub.assert_recovers();
    assert_eq!(hub.server.seen().len(), requests.len());
}

#[test]
fn an_error_page_is_never_kept_as_a_file() {
    let with_status =
        Hub::behind(|seen| is_download_of(seen, TEMPLATE).then(|| reply(403, "<html>")));
    with_status
        .complete()
        .exits(2)
        .says(TEMPLATE)
        .says("403 Forbidden");
    with_status.assert_recovers();

    let as_success =
        Hub::behind(|seen| is_download_of(seen, TEMPLATE).then(|| reply(200, "<html>")));
    as_success
        .complete()
        .exits(2)
        .says("6 bytes came, but the file has 31");
    as_success.assert_recovers();

    let login_page = Hub::behind(|_| Some(reply(200, "<html>")));
    login_page
        .complete()
        .exits(2)
        .says("the reply is not the hub's");
    login_page.assert_recovers();
}

#[test]
fn weights_of_the_right_size_with_other_contents_are_refused() {
    let zeros = || Response::from_data(vec![0; FILES[WEIGHTS].len()]);
    let hub = Hub::behind(move |seen| is_download_of(seen, WEIGHTS).then(zeros));
    hub.complete().exits(2).says("SHA-256");
    hub.assert_recovers();
}

#[test]
fn a_404_from_a_proxy_is_not_remembered() {
    let hides_template = |seen: &Seen| file_name(seen) == TEMPLATE;
    let contradicted = Hub::behind(move |seen| hides_template(seen).then(|| reply(404, "")));
    contradicted
        .complete()
        .exits(2)
        .says("404 Not Found, though the hub lists the file");
    contradicted.assert_recovers();

    let unconfirmed = Hub::behind(move |seen| {
        (hides_template(seen) || seen.url.starts_with("/api/")).then(|| reply(404, ""))
    });
    let without_template = unconfirmed
        .complete()
        .exits(0)
        .says("a proxy, and not the hub");
    assert_ne!(without_template.out, *ANSWER_FROM_FOLDER);
    unconfirmed.assert_recovers();
}

#[test]
fn a_mirror_that_drops_the_commit_from_a_404_still_works_offline_afterwards() {
    let is_absent =
        |seen: &Seen| seen.url.contains("/resolve/") && !FILES.contains_key(file_name(seen));
    let hub = Hub::behind(move |seen| is_absent(seen).then(|| reply(404, "")));
    assert_eq!(hub.complete().exits(0).out, *ANSWER_FROM_FOLDER);
    let request_count = hub.server.seen().len();
    hub.complete().exits(0);
    assert_eq!(hub.server.seen().len(), request_count);
}

#[test]
fn offline_mode_sends_nothing() {
    let hub = Hub::behind(|_| None);
    let offline = [("HF_HUB_OFFLINE", "1")];
    hub.use_revision("main");
    hub.complete_with(&offline)
        .exits(2)
        .says("has not been downloaded, and HF_HUB_OFFLINE is set");
    assert!(hub.server.seen().is_empty());

    hub.assert_recovers();
    let request_count = hub.server.seen().len();
    assert_eq!(
        hub.complete_with(&offline).exits(0).out,
        *ANSWER_FROM_FOLDER
    );
    assert_eq!(hub.server.seen().len(), request_count);
}

#[test]
fn a_large_file_comes_from_storage_without_the_token() {
    let storage = Server::start(|_| Response::from_data(FILES[WEIGHTS].clone()));
    let location = format!("{}/blob?signature=1", storage.url);
    let hub = Hub::behind(move |seen| {
        let redirect = with_header(reply(302, "Found"), "Location", &location);
        let redirect = with_header(redirect, "X-Linked-Size", &FILES[WEIGHTS].len().to_string());
        (file_name(seen) == WEIGHTS).then(|| with_header(redirect, "X-Repo-Commit", COMMIT))
    });
    assert_eq!(hub.complete().exits(0).out, *ANSWER_FROM_FOLDER);
    let [download] = &storage.seen()[..] else {
        panic!("storage should get one request");
    };
    assert_eq!(download.header("authorization"), None);
}

#[test]
fn a_stalled_download_goes_on_from_where_it_stopped() {
    const SENT_FIRST: usize = 20_000;
    let hub = Hub::behind(|seen| {
        let weights = &FILES[WEIGHTS];
        if !is_download_of(seen, WEIGHTS) {
            return None;
        }
        let Some(range) = seen.header("range") else {
            // This promises the whole file, and never sends the rest.
            let start = std::io::Cursor::new(weights[..SENT_FIRST].to_vec());
            return Some(Response::new(
                200.into(),
                Vec::new(),
                start,
                Some(weights.len()),
                None,
            ));
        };
        assert_eq!(range, format!("bytes={SENT_FIRST}-"));
        Some(Response::from_data(&weights[SENT_FIRST..]).with_status_code(206))
    });
    let run = hub.complete_with(&[("HF_HUB_DOWNLOAD_TIMEOUT", "1")]);
    assert_eq!(run.exits(0).out, *ANSWER_FROM_FOLDER);
}

#[test]
fn a_silent_hub_times_out() {
    let hub = Hub::behind(|_| {
        std::thread::sleep(Duration::from_secs(60));
        None
    });
    hub.complete_with(&[("HF_HUB_DOWNLOAD_TIMEOUT", "1")])
        .exits(2)
        .says("timed out");
}

#[test]
fn a_refused_download_is_told_once_with_the_ways_around_it() {
    let sandbox = Sandbox::new();
    let hub = Server::start(|_| reply(403, "no"));
    sandbox.write(MODEL_FILE, "hub: { repo: some/model, revision: main }\n");
    let mut command = sandbox.command("run --accept");
    command
        .env("HF_ENDPOINT", &hub.url)
        .env("HF_HUB_CACHE", sandbox.path("hub"));
    let run = finish(command.env("HF_TOKEN", "hf_secret"), "")
        .exits(2)
        .says("config.json from some/model at main")
        .says("folder: PATH")
        .never_says("hf_secret");
    assert_eq!(run.out.matches("HF_TOKEN").count(), 1);
    assert!(sandbox.files("snapshots").is_empty());
}

#[test]
fn an_adapter_and_a_gguf_file_come_from_repositories_that_have_no_config() {
    let sandbox = Sandbox::empty();
    install("lora", &sandbox.path("adapter"));
    sandbox.replace("adapter/adapter_config.json", "\"llama\"", "\"some/model\"");
    std::fs::copy(gguf_path("llama"), sandbox.path("adapter/m.gguf")).unwrap();
    let files: BTreeMap<_, _> = sandbox.files("adapter").into_iter().collect();
    let hub = Hub::behind(move |seen| {
        let response = match files.get(std::path::Path::new(file_name(seen))) {
            Some(contents) => Response::from_data(contents.clone()),
            None => reply(404, ""),
        };
        let is_other = seen.url.starts_with("/other/");
        is_other.then(|| with_header(response, "X-Repo-Commit", COMMIT))
    });
    for keys in ["", ", file: m.gguf"] {
        let case = format!("hub: {{ repo: other/model, revision: main{keys} }}\n");
        hub.sandbox.write(MODEL_FILE, case);
        let online = hub.complete().exits(0).out;
        assert_ne!(online, *ANSWER_FROM_FOLDER);
        assert_eq!(
            hub.complete_with(&[("HF_HUB_OFFLINE", "1")]).exits(0).out,
            online
        );
    }
}
