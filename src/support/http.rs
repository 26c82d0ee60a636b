//! Requests that are tried again, with back-off, while a server is busy or unreachable.

use anyhow::{Result, anyhow, bail};
use reqwest::StatusCode;
use reqwest::blocking::RequestBuilder;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use std::io::Read;
use std::time::{Duration, SystemTime};

/// A server that asks for a longer wait than this is treated as down.
const MAX_WAIT: Duration = Duration::from_secs(600);

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

pub struct Retry {
    pub retries: u32,
    pub first_wait: Duration,
    pub max_bytes: u64,
}

impl Retry {
    /// Sends until `accept` gives a value. Only faults that can pass are tried again: no
    /// connection, a broken or unusable body, and the statuses of a busy server.
    pub fn send<T>(
        &self,
        request: impl Fn() -> RequestBuilder,
        accept: impl Fn(&Reply) -> Result<T>,
    ) -> Result<T> {
        for attempt in 0.. {
            let mut wait = self.first_wait * (1 << attempt.min(6));
            let fault = match self.fetch(request()) {
                Err(error) => error,
                Ok(reply) if reply.body.len() as u64 > self.max_bytes => {
                    bail!(
                        "the reply is larger than the limit of {} bytes",
                        self.max_bytes
                    )
                }
                Ok(reply) => match accept(&reply) {
                    Ok(value) => return Ok(value),
                    Err(error) if !may_pass(reply.status) => return Err(error),
                    Err(error) => {
                        wait = wait.max(retry_after(&reply.headers).unwrap_or_default());
                        error
                    }
                },
            };
            if attempt >= self.retries {
                return Err(fault.context(format!("gave up after {} tries", attempt + 1)));
            }
            if wait > MAX_WAIT {
                return Err(fault.context(format!(
                    "the server asks for a wait of {} s",
                    wait.as_secs()
                )));
            }
            std::thread::sleep(wait);
        }
        unreachable!("the retries are bounded")
    }

    fn fetch(&self, request: RequestBuilder) -> Result<Reply> {
        let response = request
            .send()
            .map_err(|error| anyhow!(error.without_url()))?;
        let (status, headers, mut body) =
            (response.status(), response.headers().clone(), Vec::new());
        response.take(self.max_bytes + 1).read_to_end(&mut body)?;
        Ok(Reply {
            status,
            headers,
            body,
        })
    }
}

fn may_pass(status: StatusCode) -> bool {
    status.is_success() || status.is_server_error() || matches!(status.as_u16(), 408 | 429)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(value)
            .ok()?
            .duration_since(SystemTime::now())
            .ok(),
    }
}

/// The start of a server's text, quoted so that it is safe to print.
pub fn excerpt(text: &str) -> String {
    format!("{:?}", text.chars().take(300).collect::<String>())
}
