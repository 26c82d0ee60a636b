//! Downloads from a mock of the Hugging Face hub, and from proxies that misbehave.

use crate::support::models::{gguf_path, install};
use crate::support::server::{Response, Seen, Server, reply, with_header};
use crate::support::{MODEL_FILE, Run, Sandbox, finish};
use serde_json::json;
use sha1::Sha1;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const TEMPLATE: &str = "chat_template.jinja";
const WEIGHTS: &str = "model.safetensors";
const REQUEST: &str = r#"{"prompt": "CC", "max_new_tokens": 6}"#;

type Files = BTreeMap<String, Vec<u8>>;

/// A chat model, by file name.
static FILES: LazyLock<Files> = LazyLock::new(|| {
    let sandbox = Sandbox::empty();
    install("llama", &sandbox.path("model"));
    sandbox.write(
        &format!("model/{TEMPLATE}"),
        "Q: {{ messages[0].content }} A:",
    );
    files_in(&sandbox, "model")
});

fn files_in(sandbox: &Sandbox, folder: &str) -> Files {
    let files = sandbox.files(folder).into_iter();
    files
        .map(|(name, contents)| (name.display().to_string(), contents))
        .collect()
}

fn file_name(seen: &Seen) -> &str {
    seen.url.rsplit('/').next().unwrap()
}

fn is_download_of(seen: &Seen, name: &str) -> bool {
    seen.method == "GET" && file_name(seen) == name
}

/// As on the hub, weights are listed by the pointer that git holds in their place.
fn listed((name, contents): (&String, &Vec<u8>)) -> serde_json::Value {
    let size = contents.len();
    let sha256 = hex::encode(Sha256::digest(contents));
    let pointer =
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{sha256}\nsize {size}\n");
    let is_large = name == WEIGHTS;
    let object = if is_large {
        pointer.as_bytes()
    } else {
        contents
    };
    let oid = Sha1::digest([format!("blob {}\0", object.len()).as_bytes(), object].concat());
    let lfs = is_large.then(|| json!({ "oid": sha256, "size": size }));
    json!({ "type": "file", "path": name, "size": size, "oid": hex::encode(oid), "lfs": lfs })
}

fn honest_hub(files: &Files, seen: &Seen) -> Response {
    if seen.url.contains("/revision/") {
        return reply(200, json!({ "id": "some/model", "sha": COMMIT }));
    }
    if seen.url.contains("/tree/") {
        return reply(200, serde_json::Value::from_iter(files.iter().map(listed)));
    }
    match files.get(file_name(seen)) {
        Some(contents) => Response::from_data(contents.clone()),
        None => reply(404, ""),
    }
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
            interference.unwrap_or_else(|| honest_hub(&FILES, seen))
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
        .says("error decoding response body");
    login_page.assert_recovers();
}

#[test]
fn a_file_of_the_right_size_with_other_contents_is_refused() {
    for name in [WEIGHTS, TEMPLATE] {
        let zeros = move || Response::from_data(vec![0; FILES[name].len()]);
        let hub = Hub::behind(move |seen| is_download_of(seen, name).then(zeros));
        hub.complete().exits(2).says("not have the file's digest");
        hub.assert_recovers();
    }
}

#[test]
fn a_404_from_a_proxy_is_never_taken_for_an_absent_file() {
    for hidden in [TEMPLATE, "/tree/"] {
        let hub = Hub::behind(move |seen| seen.url.contains(hidden).then(|| reply(404, "")));
        hub.complete().exits(2).says("404 Not Found");
        hub.assert_recovers();
    }
    let lists_nothing = Hub::behind(|seen| seen.url.contains("/tree/").then(|| reply(200, "[]")));
    lists_nothing.complete().exits(2).says("lists no file");
    lists_nothing.assert_recovers();
}

#[test]
fn a_branch_is_never_taken_from_the_cache_when_the_hub_is_down() {
    let hub = Hub::behind(|_| Some(reply(503, "")));
    hub.use_revision("main");
    hub.assert_recovers();
    hub.is_mended.store(false, SeqCst);
    hub.complete().exits(2).says("503").says("HF_HUB_OFFLINE=1");
}

#[test]
fn an_empty_variable_counts_as_not_set() {
    let hub = Hub::behind(|_| None);
    let home = hub.sandbox.write("home/token", "hf_saved\n").path("home");
    let home = ("HF_HOME", home.to_str().unwrap());
    hub.complete_with(&[home, ("HF_HUB_CACHE", ""), ("HF_TOKEN", "")])
        .exits(0);
    assert!(hub.sandbox.path("home/hub/models--some--model").is_dir());
    assert_eq!(
        hub.server.seen()[0].header("authorization"),
        Some("Bearer hf_saved")
    );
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

fn with_weights_in(storage: &Server) -> Hub {
    let location = format!("{}/blob?signature=1", storage.url);
    Hub::behind(move |seen| {
        let redirect = with_header(reply(302, "Found"), "Location", &location);
        (file_name(seen) == WEIGHTS).then_some(redirect)
    })
}

#[test]
fn a_large_file_comes_from_storage_without_the_token() {
    let storage = Server::start(|_| Response::from_data(FILES[WEIGHTS].clone()));
    let run = with_weights_in(&storage).complete().exits(0);
    assert_eq!(run.out, *ANSWER_FROM_FOLDER);
    let tokens: Vec<_> = storage
        .seen()
        .iter()
        .map(|seen| seen.header("authorization").is_some())
        .collect();
    assert_eq!(
        tokens, [false; 2],
        "one request for its size, and one for the file"
    );
}

#[test]
fn no_error_shows_the_signed_address_of_storage() {
    let storage = Server::start(|_| reply(403, "expired"));
    let run = with_weights_in(&storage).complete().exits(2);
    run.says("403 Forbidden").never_says("signature");
}

#[test]
fn a_stalled_download_goes_on_from_where_it_stopped_or_else_starts_again() {
    const SENT_FIRST: usize = 20_000;
    for honours_ranges in [true, false] {
        let hub = Hub::behind(move |seen| {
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
            assert_eq!(range, format!("bytes={SENT_FIRST}-{}", weights.len() - 1));
            let rest = Response::from_data(&weights[SENT_FIRST..]).with_status_code(206);
            honours_ranges.then_some(rest)
        });
        let run = hub.complete_with(&[("HF_HUB_DOWNLOAD_TIMEOUT", "1")]);
        assert_eq!(run.exits(0).out, *ANSWER_FROM_FOLDER);
    }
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
        .says("the download of some/model at main failed or was refused: 403")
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
    let files = files_in(&sandbox, "adapter");
    let hub = Hub::behind(move |seen| {
        seen.url
            .contains("/other/")
            .then(|| honest_hub(&files, seen))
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

#[test]
fn a_model_that_cannot_run_is_refused_before_its_weights_are_downloaded() {
    let config = br#"{ "model_type": "internlm2" }"#.to_vec();
    let mut without_tokenizer = FILES.clone();
    without_tokenizer.remove("tokenizer.json");
    let mut of_other_kind = without_tokenizer.clone();
    of_other_kind.insert("config.json".into(), config);
    for (files, cause) in [
        (of_other_kind, "internlm2"),
        (without_tokenizer, "no tokenizer.json"),
    ] {
        let hub = Hub::behind(move |seen| Some(honest_hub(&files, seen)));
        hub.complete().exits(2).says(cause);
        assert!(
            !hub.server
                .seen()
                .iter()
                .any(|seen| file_name(seen) == WEIGHTS)
        );
    }
}
