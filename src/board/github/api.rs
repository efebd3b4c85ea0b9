//! Sending operations to GitHub, and reading its errors, most of which come with HTTP 200.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::kind::HOSTED;
use super::operation::Operation;
use crate::board::http::{Failure, Http, Method, Reply, Request, Trouble};
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::protocol::text;

/// Counting a new comment or issue as this many requests keeps them within 80 a minute.
const CREATION: u32 = 5;
/// What GitHub asks for after a limit that names no wait.
pub(super) const PAUSE: Duration = Duration::from_secs(60);
/// How often anything is tried.
pub(super) const TRIES: u32 = 4;

pub(super) struct Api {
    pub http: Http,
}

/// One entry of a reply's `errors`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Problem {
    #[serde(rename = "type")]
    kind: Option<String>,
    message: String,
    path: Option<Vec<Value>>,
}

impl Problem {
    fn is(&self, kinds: &[&str]) -> bool {
        self.kind.as_deref().is_some_and(|kind| kinds.contains(&kind))
    }

    pub fn says(&self, words: &str) -> bool {
        self.message.to_lowercase().contains(words)
    }

    fn path(&self) -> &[Value] {
        self.path.as_deref().unwrap_or_default()
    }

    pub fn is_missing(&self) -> bool {
        self.is(&["NOT_FOUND"])
    }

    pub fn is_overload(&self) -> bool {
        self.is(&["RESOURCE_LIMITS_EXCEEDED"])
    }

    /// It may pass, and a write may have been made all the same.
    pub fn is_passing(&self) -> bool {
        self.is_overload()
            || self.is(&["INTERNAL", "SERVICE_UNAVAILABLE", "TIMEOUT"])
            || self.says("something went wrong")
            || self.says("temporary conflict")
    }

    pub fn is_rate_limit(&self) -> bool {
        self.is(&["RATE_LIMITED", "RATE_LIMIT"]) || self.says("secondary rate limit") || self.says("too quickly")
    }

    pub fn is_hidden(&self) -> bool {
        self.is(&["NOT_FOUND", "FORBIDDEN"])
    }

    /// A null that is expected: an issue, blocker or other project that the token can't see, or no Status field.
    fn is_a_gap(&self) -> bool {
        let expected = match self.path() {
            [.., list, _, at] if at.is_number() => list == "blockedBy" || list == "projectItems",
            [.., key] => key == "content" || key == "field",
            [] => false,
        };
        expected && self.is_hidden()
    }

    pub fn error(&self) -> Error {
        let said = text::inert(&self.message, 400);
        if self.is_rate_limit() {
            Error::new(ErrorKind::Limited, format!("GitHub's rate limit was reached: {said}")).hint("Try again later.")
        } else if self.is(&["INSUFFICIENT_SCOPES", "FORBIDDEN"]) {
            Error::usage(format!("the token is not allowed to do this; GitHub says: {said}"))
                .hint(format!("Use {}, of an account with write access.", HOSTED.token_needed))
        } else {
            Error::failed(format!("GitHub says: {said}"))
        }
    }
}

fn problems(reply: &Reply) -> Vec<Problem> {
    Vec::deserialize(&reply.body["errors"]).unwrap_or_default()
}

/// Judges only replies with no data. One with data is judged alias by alias.
pub(super) fn classify(reply: &Reply) -> Option<Trouble> {
    if reply.body["data"].is_object() {
        return None;
    }
    let problems = problems(reply);
    let spent = reply.header("x-ratelimit-remaining") == Some("0") || reply.header("retry-after").is_some();
    let said_so = || reply.body.to_string().to_lowercase().contains("rate limit");
    if problems.iter().any(Problem::is_rate_limit) || (reply.status == 403 && (spent || said_so())) {
        return Some(Trouble::Limited);
    }
    problems.into_iter().find(Problem::is_passing).map(|problem| Trouble::Passing(problem.message))
}

/// A reply with data, parts of which may have failed.
#[derive(Debug)]
pub(super) struct Answer {
    data: Value,
    problems: Vec<Problem>,
}

impl Answer {
    /// What went wrong at `path`, such as `a0/nodes/3`, below it or above it.
    pub fn problem(&self, path: &str) -> Option<&Problem> {
        self.problems.iter().find(|problem| {
            let same = |(key, step): (&Value, &str)| key == step || step.parse::<u64>().is_ok_and(|at| *key == at);
            // One with no path is to blame for whatever is missing.
            let placed = !problem.path().is_empty() || self.is_null(path);
            placed && problem.path().iter().zip(path.split('/')).all(same) && !problem.is_a_gap()
        })
    }

    pub fn is_null(&self, path: &str) -> bool {
        self.data.pointer(&format!("/{path}")).is_none_or(Value::is_null)
    }

    /// Whether there is no such node, or none that the token can see.
    pub fn is_gone(&self, path: &str) -> bool {
        self.is_null(path) && self.problem(path).is_some_and(Problem::is_missing)
    }

    /// What stands at `path`, provided that no part of it failed.
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        match self.problem(path) {
            Some(problem) => Err(problem.error()),
            None => self.partial(path),
        }
    }

    /// What stands at `path`, even if a part of it failed.
    pub fn partial<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let value = self.data.pointer(&format!("/{path}")).unwrap_or(&Value::Null);
        serde_path_to_error::deserialize(value).map_err(|cause| match self.problem(path) {
            Some(problem) => problem.error(),
            None => Error::failed(format!("GitHub's answer can't be read: {}", text::inert(&cause.to_string(), 200))),
        })
    }
}

impl Api {
    pub fn new(config: &Arc<Config>) -> Result<Self> {
        Ok(Self { http: Http::new(config, HOSTED.service)? })
    }

    pub async fn read(&self, operation: &Operation) -> Result<Answer> {
        let mut tries = 0;
        loop {
            if let Some(answer) = self.try_read(operation, &mut tries).await? {
                return Ok(answer);
            }
        }
    }

    /// `None` after a fault that may pass, so that the caller can ask again for less. The last try gives what it can.
    pub async fn try_read(&self, operation: &Operation, tries: &mut u32) -> Result<Option<Answer>> {
        let request = Request { retries: 0, ..Request::read(Method::POST, "", Some(operation.body())) };
        let last = *tries + 1 >= TRIES;
        match self.send(&request).await {
            Ok(answer) if last || !answer.problems.iter().any(Problem::is_passing) => {
                *tries = 0;
                return Ok(Some(answer));
            }
            Err(Failure::Refused(error)) => return Err(error),
            Err(Failure::Unknown(error)) if last => return Err(error),
            Ok(_) | Err(Failure::Unknown(_)) => self.http.back_off(*tries, None).await?,
        }
        *tries += 1;
        Ok(None)
    }

    /// Sends mutations once.
    pub async fn write(&self, operation: &Operation, by: Option<SystemTime>) -> Result<Answer, Failure> {
        let calls = (operation.creations * CREATION).max(1);
        self.send(&Request { calls, ..Request::write(Method::POST, "", Some(operation.body()), by) }).await
    }

    /// Makes one change, and gives the `result` fields of its payload. When it is not known whether the change was
    /// made, `look` is asked, and gives the same if it was.
    pub async fn change<T: DeserializeOwned, F: Future<Output = Result<Option<T>>>>(
        &self,
        (mutation, input): (&str, Value),
        (payload, result): (&str, &str),
        look: impl Fn() -> F,
    ) -> Result<T> {
        let mut operation = Operation::mutation("Change");
        let selection = if result.is_empty() { payload.to_owned() } else { format!("{payload} {{ {result} }}") };
        let alias = operation.change(mutation, input, &selection);
        let mut tries = 0;
        loop {
            let error = match self.write(&operation, None).await {
                Ok(answer) => match answer.problem(&alias) {
                    // An id that is only just made may not resolve yet.
                    Some(problem) if problem.is_passing() || problem.is_missing() => problem.error(),
                    Some(problem) if problem.is_rate_limit() && tries == 0 => {
                        self.slow_down();
                        problem.error()
                    }
                    _ => return answer.get(&format!("{alias}/{payload}")),
                },
                Err(Failure::Unknown(error)) => error,
                Err(Failure::Refused(error)) => return Err(error),
            };
            self.http.back_off(tries, None).await?;
            if let Some(made) = look().await? {
                return Ok(made);
            }
            tries += 1;
            if tries == TRIES {
                return Err(error);
            }
        }
    }

    /// A change that does no harm if it is made twice.
    pub async fn set<T: DeserializeOwned>(&self, change: (&str, Value), result: (&str, &str)) -> Result<T> {
        self.change(change, result, || async { Ok(None) }).await
    }

    pub fn slow_down(&self) {
        self.http.keep_quiet(PAUSE);
    }

    async fn send(&self, request: &Request) -> Result<Answer, Failure> {
        let mut reply = self.http.send(request).await?;
        let problems = problems(&reply);
        if let Some(data) = reply.body.get_mut("data").filter(|data| data.is_object()) {
            return Ok(Answer { data: data.take(), problems });
        }
        // A null is left by an operation that began; one that was turned away has no `data` at all.
        let began = reply.body.get("data").is_some();
        let problem = problems.into_iter().next().unwrap_or_else(|| {
            let said = reply.body["message"].as_str().or(reply.body.as_str()).unwrap_or("no data");
            let kind = (reply.status == 403).then(|| "FORBIDDEN".to_owned());
            Problem { kind, message: format!("{said} (HTTP {})", reply.status), path: None }
        });
        Err(match reply.status {
            404 | 405 => Failure::Refused(problem.error().hint("Set board.api_url to the GraphQL endpoint.")),
            _ if began && problem.kind.is_none() => Failure::Unknown(problem.error()),
            _ => Failure::Refused(problem.error()),
        })
    }
}
