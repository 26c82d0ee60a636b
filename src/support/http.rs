//! Requests that are tried again, with back-off, while a server is busy or unreachable.

use super::terminal;
use anyhow::{Error, Result, anyhow};
use reqwest::StatusCode;
use reqwest::blocking::{ClientBuilder, RequestBuilder};
use reqwest::header::{HeaderMap, RETRY_AFTER};
use std::io::Read;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

/// A server that asks for a longer wait than this is treated as down.
const MAX_WAIT: Duration = Duration::from_secs(600);
/// Rate limits are usually counted by the minute, so they get this long whatever the retries.
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(180);
/// A wait of this length or more is announced.
const LONG_WAIT: Duration = Duration::from_secs(2);
/// How much of a server's text an error shows.
pub const EXCERPT_CHARACTERS: usize = 300;

pub const USER_AGENT: &str = concat!("molrecall/", env!("CARGO_PKG_VERSION"));

pub fn client_builder() -> ClientBuilder {
    ClientBuilder::new().user_agent(USER_AGENT)
}

/// Why one try failed.
pub struct Failure {
    kind: FailureKind,
    retry_after: Duration,
    cause: Error,
}

#[derive(Clone, Copy, PartialEq)]
enum FailureKind {
    /// Trying again would fail in the same way.
    Permanent,
    /// No connection, a broken or unusable body, or a fault in the server.
    Transient,
    RateLimit,
}

impl Failure {
    pub fn permanent(cause: impl Into<Error>) -> Self {
        Self {
            kind: FailureKind::Permanent,
            retry_after: Duration::ZERO,
            cause: cause.into(),
        }
    }

    pub fn transient(cause: impl Into<Error>) -> Self {
        Self {
            kind: FailureKind::Transient,
            ..Self::permanent(cause)
        }
    }

    /// A reply that could not be used. Its status tells whether to try again.
    pub fn of_status(status: StatusCode, retry_after: Option<Duration>, cause: Error) -> Self {
        let kind = match status {
            StatusCode::TOO_MANY_REQUESTS => FailureKind::RateLimit,
            StatusCode::SERVICE_UNAVAILABLE if retry_after.is_some() => FailureKind::RateLimit,
            StatusCode::REQUEST_TIMEOUT => FailureKind::Transient,
            _ if status.is_success() || status.is_server_error() => FailureKind::Transient,
            _ => FailureKind::Permanent,
        };
        Self {
            kind,
            retry_after: retry_after.unwrap_or_default(),
            cause,
        }
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    if let Ok(seconds) = value.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = httpdate::parse_http_date(value).ok()?;
    date.duration_since(SystemTime::now()).ok()
}

pub struct HttpReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl HttpReply {
    pub fn failure(&self, cause: Error) -> Failure {
        Failure::of_status(self.status, retry_after(&self.headers), cause)
    }
}

/// Sends a request, and reads the whole body.
pub fn fetch(request: RequestBuilder, max_bytes: u64) -> Result<HttpReply, Failure> {
    // A URL can hold a signature, so errors leave it out.
    let response = request
        .send()
        .map_err(|error| Failure::transient(error.without_url()))?;
    let status = response.status();
    let headers = response.headers().clone();
    let mut body = Vec::new();
    response
        .take(max_bytes + 1)
        .read_to_end(&mut body)
        .map_err(Failure::transient)?;
    if body.len() as u64 > max_bytes {
        let cause = anyhow!("the reply is larger than the limit of {max_bytes} bytes");
        return Err(Failure::permanent(cause));
    }
    Ok(HttpReply {
        status,
        headers,
        body,
    })
}

#[derive(Clone, Copy)]
pub struct Retry {
    pub retries: u32,
    /// The wait doubles after each try, up to 64 times this.
    pub first_wait: Duration,
}

impl Retry {
    /// Tries until there is a value, or no reason to try again.
    pub fn run<T>(self, attempt: impl FnMut() -> Result<T, Failure>) -> Result<T> {
        self.run_with_sleep(attempt, |wait, cause| {
            announce(wait, cause);
            std::thread::sleep(wait);
        })
    }

    fn run_with_sleep<T>(
        self,
        mut attempt: impl FnMut() -> Result<T, Failure>,
        mut sleep: impl FnMut(Duration, &Error),
    ) -> Result<T> {
        let mut retried = 0;
        let mut waited = Duration::ZERO;
        loop {
            let failure = match attempt() {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            if failure.kind == FailureKind::Permanent {
                return Err(failure.cause);
            }
            let outlasts_retries = failure.kind == FailureKind::RateLimit
                && self.retries > 0
                && waited < RATE_LIMIT_PATIENCE;
            if retried >= self.retries && !outlasts_retries {
                return Err(failure
                    .cause
                    .context(format!("gave up after {} tries", retried + 1)));
            }
            let back_off = self.first_wait * (1 << retried.min(6));
            let wait = back_off.max(failure.retry_after);
            if wait > MAX_WAIT {
                let message = format!("the server asks for a wait of {} s", wait.as_secs());
                return Err(failure.cause.context(message));
            }
            sleep(wait, &failure.cause);
            waited += wait;
            retried += 1;
        }
    }
}

/// Says that a long wait begins, once for all the threads that wait at about the same time.
fn announce(wait: Duration, cause: &Error) {
    static ANNOUNCED_UNTIL: Mutex<Option<Instant>> = Mutex::new(None);
    let mut announced_until = ANNOUNCED_UNTIL.lock().expect("never poisoned");
    let until = Instant::now() + wait;
    let is_news = announced_until.is_none_or(|earlier| until > earlier + LONG_WAIT);
    if wait >= LONG_WAIT && is_news {
        terminal::note(&format!(
            "waiting {} s to try again: {cause:#}",
            wait.as_secs()
        ));
        *announced_until = Some(until);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    /// Whether the default policy outlasts a server that gives `status` for so many seconds.
    fn outlasts(status: StatusCode, seconds: u64) -> bool {
        let clock = Cell::new(Duration::ZERO);
        let attempt = || {
            if clock.get().as_secs() >= seconds {
                return Ok(());
            }
            Err(Failure::of_status(status, None, anyhow!("busy")))
        };
        let retry = Retry {
            retries: 5,
            first_wait: Duration::from_millis(500),
        };
        retry
            .run_with_sleep(attempt, |wait, _| clock.set(clock.get() + wait))
            .is_ok()
    }

    #[test]
    fn a_rate_limit_gets_minutes_and_other_faults_get_the_retries() {
        assert!(outlasts(StatusCode::TOO_MANY_REQUESTS, 60));
        assert!(outlasts(StatusCode::TOO_MANY_REQUESTS, 180));
        assert!(!outlasts(StatusCode::TOO_MANY_REQUESTS, 600));
        assert!(outlasts(StatusCode::BAD_GATEWAY, 10));
        assert!(!outlasts(StatusCode::BAD_GATEWAY, 60));
        assert!(!outlasts(StatusCode::UNAUTHORIZED, 1));
    }
}
