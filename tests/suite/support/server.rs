//! A mock HTTP server on the loopback interface.

use super::Sandbox;
use serde_json::{Value, json};
use std::io::Cursor;
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub type Response = tiny_http::Response<Cursor<Vec<u8>>>;

#[derive(Clone)]
pub struct Seen {
    pub url: String,
    pub authorization: Option<String>,
    pub body: Value,
    pub at: Instant,
    /// How many requests came before this one.
    pub index: usize,
}

impl Seen {
    /// The carbons of the molecule that a prompt asks about.
    pub fn carbons(&self) -> usize {
        let asked = self.body["prompt"]
            .as_str()
            .unwrap()
            .rsplit("[START_SMILES]")
            .next()
            .unwrap();
        asked.split('[').next().unwrap().matches('C').count()
    }
}

pub struct Server {
    pub url: String,
    inner: Arc<tiny_http::Server>,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    pub fn start(respond: impl Fn(&Seen) -> Response + Send + Sync + 'static) -> Self {
        let inner = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let (seen, respond) = (Arc::new(Mutex::new(Vec::new())), Arc::new(respond));
        let (listener, log) = (inner.clone(), seen.clone());
        std::thread::spawn(move || {
            for mut request in listener.incoming_requests() {
                let authorization = request
                    .headers()
                    .iter()
                    .find(|header| header.field.equiv("authorization"));
                let authorization = authorization.map(|header| header.value.to_string());
                let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let (mut log, respond) = (log.lock().unwrap(), respond.clone());
                let one = Seen {
                    url: request.url().into(),
                    authorization,
                    body,
                    at: Instant::now(),
                    index: log.len(),
                };
                log.push(one.clone());
                // tiny_http can starve a connection while its threads wait on idle ones.
                std::thread::spawn(move || {
                    request.respond(with_header(respond(&one), "Connection", "close"))
                });
            }
        });
        Self {
            url: format!("http://{}", inner.server_addr()),
            inner,
            seen,
        }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    /// Makes this the sandbox's model. `settings` are more keys of its `endpoint`.
    pub fn serve(&self, sandbox: &Sandbox, settings: &str) {
        let file = format!(
            "endpoint: {{ url: \"{}/v1\", model: mock, concurrency: 1, {settings} }}\n",
            self.url
        );
        let file = if settings.contains("concurrency") {
            file.replacen("concurrency: 1, ", "", 1)
        } else {
            file
        };
        sandbox.write("cases/models/tiny.yaml", file);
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
    reply(
        200,
        json!({ "choices": [{ "text": text.to_string(), "finish_reason": "stop" }] }),
    )
}

/// A model that knows the sandbox's data, but for a constant error.
pub fn off_by(error: f64) -> Server {
    Server::start(move |seen| {
        completion(format!(
            " {} °C",
            seen.carbons() as f64 * 10.0 + 0.5 + error
        ))
    })
}
