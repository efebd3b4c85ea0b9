//! The one HTTP layer of the hosted boards: the token, pacing, retries and the board's clock.

mod client;
mod clock;
mod message;
mod pace;
mod progress;
mod token;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use chrono::TimeDelta;
pub use reqwest::Method;
use reqwest::Url;
use serde_json::Value;
use tokio::sync::Semaphore;

pub use client::{TIMEOUT, client, client_trusting, root_cause};
pub use clock::Clock;
use message::Allowance;
pub use message::{Failure, Reply, Request, Trouble};
use pace::Pace;
use progress::Progress;
pub use token::{Token, token, token_needed, token_variables};

use crate::config::{Config, Span, secure_url};
use crate::error::{Error, ErrorKind, Result};
use crate::protocol::{Time, text};

/// Rather than wait longer than this, a request fails as `Limited`.
const LONGEST_WAIT: Duration = Duration::from_secs(90);
/// The wait after a rate limit that names none.
const USUAL_WAIT: Duration = Duration::from_secs(60);
const FIRST_BACK_OFF: Duration = Duration::from_millis(200);
/// How often one request may be refused by a rate limit and sent again.
const MOST_REFUSALS: u32 = 4;
/// One part in this many of the allowance is left for the people who share it.
const RESERVE: u32 = 10;
/// A hundred of the longest descriptions, twice over and escaped, are under half of this.
const MAX_REPLY: usize = 64 << 20;

/// What the HTTP layer needs to know of a service. The config can override the URL and the pacing.
#[derive(Debug, Clone, Copy)]
pub struct Service {
    pub name: &'static str,
    pub api_url: &'static str,
    pub requests_per_minute: u32,
    pub write_interval: Duration,
    /// The most [calls](Request::calls) under way at once.
    pub reads_in_flight: u32,
    /// `None` where writes share the limit of reads.
    pub writes_in_flight: Option<u32>,
    /// Finds errors that the status doesn't show. 401, 429 and 5xx need no help.
    pub classify: fn(&Reply) -> Option<Trouble>,
}

pub struct Http {
    pub clock: Clock,
    service: Service,
    config: Arc<Config>,
    url: Url,
    client: reqwest::Client,
    token: Mutex<Token>,
    pace: Mutex<Pace>,
    allowance: Mutex<Option<Allowance>>,
    reads: Semaphore,
    writes: Semaphore,
    progress: Progress,
}

tokio::task_local! {
    static FOR_A_PERSON: ();
}

/// Lets `work` spend the part of the allowance that is kept for people. Other work on the same board still can't.
pub async fn for_a_person<T>(work: impl Future<Output = T>) -> T {
    FOR_A_PERSON.scope((), work).await
}

/// These locks guard plain values that no panic leaves half changed.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Http {
    pub fn new(config: &Arc<Config>, service: Service) -> Result<Self> {
        let board = &config.board;
        let url = secure_url(board.api_url.as_deref().unwrap_or(service.api_url))
            .map_err(|cause| Error::usage(format!("board.api_url {cause}")))?;
        let token = token(config)?.ok_or_else(|| Error::usage(format!("board.kind is not {}", service.name)))?;
        let per_minute = board.requests_per_minute.unwrap_or(service.requests_per_minute);
        let write_interval = board.write_interval.map_or(service.write_interval, Span::duration);
        Ok(Self {
            clock: Clock::default(),
            service,
            config: config.clone(),
            client: client(&url)?,
            url,
            token: Mutex::new(token),
            pace: Mutex::new(Pace::new(per_minute, write_interval)),
            allowance: Mutex::default(),
            reads: Semaphore::new(service.reads_in_flight as usize),
            writes: Semaphore::new(service.writes_in_flight.unwrap_or(0) as usize),
            progress: Progress::new(service.name),
        })
    }

    /// Gives any reply that is the adapter's to judge: a 2xx, or a 4xx that is neither a bad token nor a rate limit.
    pub async fn send(&self, request: &Request) -> Result<Reply, Failure> {
        let _busy = self.progress.begin();
        let name = self.service.name;
        let (mut faults, mut refusals, mut renewed) = (0, 0, false);
        loop {
            let token = locked(&self.token).clone();
            let failure = match self.attempt(request, &token).await {
                Ok(reply) => match (reply.status, self.trouble(&reply)) {
                    (401, _) if !renewed && self.renew(&token) => {
                        renewed = true;
                        continue;
                    }
                    (401, _) => return Err(Failure::Refused(self.bad_token())),
                    (300..=399, _) => {
                        let error = Error::failed(format!("{name} answered with a redirect ({})", reply.status));
                        return Err(Failure::Refused(error.hint("Set board.api_url to the API's own address.")));
                    }
                    (_, None) => return Ok(reply),
                    (_, Some(Trouble::Limited)) => {
                        let wait = self.wait_asked(&reply).unwrap_or(USUAL_WAIT * (refusals + 1));
                        self.keep_quiet(wait);
                        refusals += 1;
                        if refusals > MOST_REFUSALS {
                            return Err(Failure::Refused(self.limited(wait)));
                        }
                        continue;
                    }
                    (_, Some(Trouble::Passing(cause))) => {
                        self.keep_quiet(reply.retry_after(self.time()).unwrap_or_default());
                        Failure::Unknown(Error::failed(format!("{name} failed: {}", text::inert(&cause, 200))))
                    }
                },
                Err(Failure::Refused(error)) if error.kind == ErrorKind::Limited => {
                    return Err(Failure::Refused(error));
                }
                Err(failure) => failure,
            };
            if request.writes || faults >= request.retries || self.back_off(faults, request.by).await.is_err() {
                return Err(failure);
            }
            faults += 1;
        }
    }

    /// Waits a little after a passing fault, longer with each `earlier` one.
    pub async fn back_off(&self, earlier: u32, by: Option<SystemTime>) -> Result<()> {
        self.wait((FIRST_BACK_OFF * 3u32.pow(earlier.min(4))).mul_f64(0.5 + fastrand::f64() / 2.0), by).await
    }

    /// Whether the latest request was waiting for its turn, as against sent and refused.
    pub fn is_holding(&self) -> bool {
        locked(&self.pace).holding
    }

    /// Sends nothing for a while, as a rate limit asked.
    pub fn keep_quiet(&self, wait: Duration) {
        locked(&self.pace).keep_quiet(wait.min(Duration::from_secs(86_400)));
    }

    fn time(&self) -> Time {
        self.clock.now().unwrap_or_else(|| SystemTime::now().into())
    }

    fn trouble(&self, reply: &Reply) -> Option<Trouble> {
        (self.service.classify)(reply).or_else(|| match reply.status {
            429 => Some(Trouble::Limited),
            408 | 500.. => Some(Trouble::Passing(format!("HTTP {}", reply.status))),
            200..204 if reply.body.is_string() => Some(Trouble::Passing("its answer is not JSON".to_owned())),
            _ => None,
        })
    }

    fn wait_asked(&self, reply: &Reply) -> Option<Duration> {
        let used_up = reply.allowance(self.time()).filter(|allowance| allowance.remaining == 0);
        reply.retry_after(self.time()).or_else(|| Some(used_up?.renewed_in().unwrap_or(FIRST_BACK_OFF)))
    }

    /// A token from a file or a command may have been replaced since it was read.
    fn renew(&self, refused: &Token) -> bool {
        let fresh = token(&self.config).ok().flatten().filter(|fresh| fresh != refused);
        fresh.map(|fresh| *locked(&self.token) = fresh).is_some()
    }

    fn bad_token(&self) -> Error {
        Error::usage(format!("{} refused the token (401): it is wrong, expired or revoked", self.service.name))
            .hint(format!("Replace it with {}.", token_needed(self.config.board.kind)))
    }

    fn limited(&self, wait: Duration) -> Error {
        Error::new(ErrorKind::Limited, format!("{}'s rate limit was reached", self.service.name))
            .hint(format!("Try again in {}.", rounded(wait)))
    }

    async fn wait(&self, wait: Duration, by: Option<SystemTime>) -> Result<()> {
        if wait > LONGEST_WAIT || by.is_some_and(|by| SystemTime::now() + wait > by) {
            return Err(self.limited(wait));
        }
        self.progress.waiting(wait);
        tokio::time::sleep(wait).await;
        Ok(())
    }

    /// Returns when the request may go, having counted it.
    async fn turn(&self, request: &Request) -> Result<()> {
        loop {
            if request.by.is_some_and(|by| SystemTime::now() > by) {
                return Err(Error::new(ErrorKind::Limited, "the lock's time ran out").hint("The next sweep goes on."));
            }
            let low = locked(&self.allowance).filter(|allowance| allowance.remaining < allowance.limit / RESERVE);
            let may_use_reserve = FOR_A_PERSON.try_with(|()| ()).is_ok() || (request.writes && request.by.is_none());
            if let Some((low, wait)) = low.filter(|_| !may_use_reserve).and_then(|low| Some((low, low.renewed_in()?))) {
                let (name, left, limit) = (self.service.name, low.remaining, low.limit);
                let message = format!("{name}'s allowance is down to {left} of {limit}, which is left for people");
                return Err(Error::new(ErrorKind::Limited, message).hint(format!("Try again in {}.", rounded(wait))));
            }
            let admitted = locked(&self.pace).admit(request.calls, request.writes, Instant::now());
            match admitted {
                Ok(()) => return Ok(()),
                Err(wait) => self.wait(wait, request.by).await?,
            }
        }
    }

    async fn attempt(&self, request: &Request, token: &Token) -> Result<Reply, Failure> {
        let (lane, most) = match self.service.writes_in_flight.filter(|_| request.writes) {
            Some(most) => (&self.writes, most),
            None => (&self.reads, self.service.reads_in_flight),
        };
        let _in_flight = lane.acquire_many(request.calls.min(most)).await;
        self.turn(request).await.map_err(Failure::Refused)?;

        let url = format!("{}{}", self.url.as_str().trim_end_matches('/'), request.path);
        let mut builder = self.client.request(request.method.clone(), url).bearer_auth(token.expose());
        if let Some(body) = &request.body {
            builder = builder.json(body);
        }
        let sent = Instant::now();
        let mut response = builder.query(&request.query).send().await.map_err(|cause| self.broken(&cause))?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|cause| self.broken(&cause))? {
            if bytes.len() + chunk.len() > MAX_REPLY {
                let message = format!("{}'s answer is larger than {} MB", self.service.name, MAX_REPLY >> 20);
                return Err(Failure::Unknown(Error::failed(message)));
            }
            bytes.extend_from_slice(&chunk);
        }
        let body = serde_json::from_slice(&bytes).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&bytes)));
        let reply = Reply { status: response.status().as_u16(), headers: std::mem::take(response.headers_mut()), body };
        if let Some(date) = reply.time("date") {
            // The header drops fractions of a second.
            self.clock.showed(date, TimeDelta::from_std(sent.elapsed()).unwrap_or_default() + TimeDelta::seconds(1));
        }
        if let Some(allowance) = reply.allowance(self.time()) {
            *locked(&self.allowance) = Some(allowance);
        }
        Ok(reply)
    }

    fn broken(&self, cause: &reqwest::Error) -> Failure {
        let (name, host) = (self.service.name, self.url.authority());
        if cause.is_connect() {
            let error = Error::failed(format!("cannot reach {name} at {host}: {}", root_cause(cause)));
            Failure::Refused(error.hint("Check the network and board.api_url."))
        } else {
            Failure::Unknown(Error::failed(format!("{name} gave no answer: {}", root_cause(cause))))
        }
    }
}

fn rounded(wait: Duration) -> humantime::FormattedDuration {
    humantime::format_duration(Duration::from_secs(wait.as_secs() + 1))
}
