//! A mock HTTP server on the loopback interface.

use super::{MODEL_FILE, Sandbox};
use serde_json::{Value, json};
use std::io::Cursor;
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub type Response = tiny_http::Response<Cursor<Vec<u8>>>;

/// A request that the server got.
#[derive(Clone)]
pub struct Seen {
    pub method: String,
    pub url: String,
    headers: Vec<tiny_http::Header>,
    pub body: Value,
    pub at: Instant,
    /// How many requests came before this one.
    pub index: usize,
}

impl Seen {
    pub fn header(&self, name: &'static str) -> Option<&str> {
        let header = self
            .headers
            .iter()
            .find(|header| header.field.equiv(name))?;
        Some(header.value.as_str())
    }

    /// The molecule that a prompt asks about.
    pub fn smiles(&self) -> &str {
        smiles_in(&self.body)
    }

    pub fn carbons(&self) -> usize {
        self.smiles().matches('C').count()
    }

    /// The value of that molecule in the sandbox's data.
    pub fn truth(&self) -> f64 {
        super::alcohol_value(self.carbons())
    }
}

/// The molecule that the body of a request asks about, under the bundled prompts.
pub fn smiles_in(body: &Value) -> &str {
    if let Some(messages) = body["messages"].as_array() {
        let message = messages.last().unwrap()["content"].as_str().unwrap();
        return message
            .rsplit_once("SMILES: ")
            .unwrap()
            .1
            .lines()
            .next()
            .unwrap();
    }
    let (_, last) = body["prompt"]
        .as_str()
        .unwrap()
        .rsplit_once("[START_SMILES]")
        .unwrap();
    last.split_once("[END_SMILES]").unwrap().0
}

pub struct Server {
    pub url: String,
    inner: Arc<tiny_http::Server>,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    pub fn start(respond: impl Fn(&Seen) -> Response + Send + Sync + 'static) -> Self {
        let inner = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let server = Self {
            url: format!("http://{}", inner.server_addr()),
            inner: inner.clone(),
            seen: Arc::default(),
        };
        let log = server.seen.clone();
        let respond = Arc::new(respond);
        std::thread::spawn(move || {
            for (index, mut request) in inner.incoming_requests().enumerate() {
                let seen = Seen {
                    method: request.method().to_string(),
                    url: request.url().into(),
                    headers: request.headers().to_vec(),
                    body: serde_json::from_reader(request.as_reader()).unwrap_or_default(),
                    at: Instant::now(),
                    index,
                };
                log.lock().unwrap().push(seen.clone());
                let respond = respond.clone();
                std::thread::spawn(move || {
                    // tiny_http can starve a connection while its threads wait on idle ones.
                    let response = with_header(respond(&seen), "Connection", "close");
                    request.respond(response.with_chunked_threshold(usize::MAX))
                });
            }
        });
        server
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    /// Makes this the sandbox's model. `settings` are more keys of its `endpoint`.
    pub fn serve(&self, sandbox: &Sandbox, settings: &str) {
        let in_order = if settings.contains("concurrency") {
            ""
        } else {
            "concurrency: 1, "
        };
        let keys = format!(
            "url: \"{}/v1\", model: mock, {in_order}{settings}",
            self.url
        );
        sandbox.write(MODEL_FILE, format!("endpoint: {{ {keys} }}\n"));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.inner.unblock();
    }
}

pub fn reply(status: u16, body: impl ToString) -> Response {
    Response::from_string(body.to_string()).with_status_code(status)
}

pub fn with_header(response: Response, name: &str, value: &str) -> Response {
    response.with_header(tiny_http::Header::from_bytes(name, value).unwrap())
}

pub fn completion(text: impl ToString) -> Response {
    let choice = json!({ "text": text.to_string(), "finish_reason": "stop" });
    reply(200, json!({ "choices": [choice] }))
}

pub fn chat_reply(content: impl Into<Value>, finish_reason: &str) -> Response {
    let message = json!({ "role": "assistant", "content": content.into() });
    reply(
        200,
        json!({ "choices": [{ "message": message, "finish_reason": finish_reason }] }),
    )
}

/// A model that knows the sandbox's data, but for a constant error.
pub fn off_by(error: f64) -> Server {
    Server::start(move |seen| completion(format!(" {} °C", seen.truth() + error)))
}

/// The same, but respelling adds an error that is so large that it has no skill left.
pub fn lookup_table(error: f64) -> Server {
    Server::start(move |seen| {
        let is_original = seen.smiles() == format!("{}O", "C".repeat(seen.carbons()));
        completion(seen.truth() + if is_original { error } else { 1000.0 })
    })
}
