//! Asana's wire format: envelopes, errors, pages and batches.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use chrono::TimeDelta;
use futures_util::future::join_all;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::is_gid;
use super::kind::HOSTED;
use super::records::Record;
use crate::board::hosted::unsure;
use crate::board::http::{Failure, Http, Method, Request};
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::protocol::{Time, text};

pub const PAGE: usize = 100;
pub const BATCH: usize = 10;
/// How often a write is sent, if a look shows each time that it was not made.
pub const TRIES: u32 = 3;
/// A free plan may refuse a read that asks for this.
const PAID_FIELD: &str = ",dependencies";

#[derive(Debug, Clone)]
pub enum Fault {
    Status(u16, Error),
    /// A write may have been made.
    Unknown(Error),
    Other(Error),
}

pub type Answer<T> = Result<T, Fault>;

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let (Fault::Status(_, error) | Fault::Unknown(error) | Fault::Other(error)) = fault;
        error
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// `None` in place of a 404.
pub fn unless_gone<T>(answer: Answer<T>) -> Answer<Option<T>> {
    match answer {
        Err(Fault::Status(404, _)) => Ok(None),
        other => other.map(Some),
    }
}

pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
}

pub struct Api {
    pub http: Http,
    free_plan: AtomicBool,
}

impl Api {
    pub fn new(config: &Arc<Config>) -> Result<Self> {
        Ok(Self { http: Http::new(config, HOSTED.service)?, free_plan: AtomicBool::new(false) })
    }

    /// A time on the board's clock that is before anything made from now on.
    pub fn just_now(&self) -> Time {
        self.http.clock.now().map_or(Time::UNIX_EPOCH, |now| now - TimeDelta::seconds(2))
    }

    fn fields<T: Record>(&self) -> &'static str {
        T::FIELDS.strip_suffix(PAID_FIELD).filter(|_| self.free_plan.load(Ordering::Relaxed)).unwrap_or(T::FIELDS)
    }

    async fn send(&self, request: &Request) -> Answer<Value> {
        match self.http.send(request).await {
            Ok(reply) if reply.status < 300 => Ok(reply.body),
            Ok(reply) => Err(refusal(request, reply.status, &reply.body)),
            Err(Failure::Unknown(error)) => Err(Fault::Unknown(error)),
            Err(Failure::Refused(error)) => Err(Fault::Other(error)),
        }
    }

    /// Sends `request`, asking for the fields of a `T`.
    async fn send_for<T: Record>(&self, request: &Request) -> Answer<Value> {
        loop {
            let (mut request, fields) = (request.clone(), self.fields::<T>());
            request.query.extend((!fields.is_empty()).then(|| ("opt_fields".to_owned(), fields.to_owned())));
            match self.send(&request).await {
                Err(Fault::Status(402, _)) if fields.ends_with(PAID_FIELD) => {
                    self.free_plan.store(true, Ordering::Relaxed);
                }
                answer => return answer,
            }
        }
    }

    /// Sends a request whose answer is one record.
    pub async fn one<T: Record>(&self, request: &Request) -> Answer<T> {
        data(&mut self.send_for::<T>(request).await?)
    }

    /// Sends a request whose answer is a list with no pages.
    pub async fn unpaged<T: Record>(&self, request: &Request) -> Answer<Vec<T>> {
        data(&mut self.send_for::<T>(request).await?)
    }

    /// Sends a request whose answer is empty.
    pub async fn act(&self, request: &Request) -> Answer<()> {
        self.send(request).await.map(drop)
    }

    pub async fn page<T: Record>(&self, list: &Request, limit: usize, offset: Option<&str>) -> Answer<Page<T>> {
        let mut request = list.clone();
        request.query.push(("limit".to_owned(), limit.to_string()));
        request.query.extend(offset.map(|offset| ("offset".to_owned(), offset.to_owned())));
        let mut body = self.send_for::<T>(&request).await?;
        let next = body["next_page"]["offset"].as_str().map(str::to_owned);
        if next.is_some() && next.as_deref() == offset {
            return Err(Error::failed(format!("Asana's list {} never ends", list.path)).into());
        }
        Ok(Page { items: data(&mut body)?, next })
    }

    /// Reads pages until the list ends or what has come is `enough`, and says whether it ended. No record comes twice.
    pub async fn walk<T: Record>(
        &self,
        list: &Request,
        first_page: usize,
        enough: impl Fn(&[T]) -> bool,
    ) -> Answer<(Vec<T>, bool)> {
        let (mut items, mut seen, mut offset, mut restarted) = (Vec::new(), FxHashSet::default(), None, false);
        loop {
            match self.page::<T>(list, offset.as_ref().map_or(first_page, |_| PAGE), offset.as_deref()).await {
                Ok(page) => {
                    items.extend(page.items.into_iter().filter(|item| seen.insert(item.gid().to_owned())));
                    if page.next.is_none() || enough(&items) {
                        return Ok((items, page.next.is_none()));
                    }
                    offset = page.next;
                }
                // An offset expires, as when a laptop sleeps between two pages.
                Err(Fault::Status(400, _)) if offset.is_some() && !restarted => {
                    (items, seen, offset, restarted) = (Vec::new(), FxHashSet::default(), None, true);
                }
                Err(fault) => return Err(fault),
            }
        }
    }

    pub async fn all<T: Record>(&self, list: &Request) -> Answer<Vec<T>> {
        Ok(self.walk(list, PAGE, |_| false).await?.0)
    }

    pub async fn task<T: Record>(&self, gid: &str, by: Option<SystemTime>) -> Answer<Option<T>> {
        if !is_gid(gid) {
            return Ok(None);
        }
        unless_gone(self.one(&Request { by, ..get(format!("/tasks/{gid}"), &[]) }).await)
    }

    /// An answer for each task, read in batches.
    pub async fn tasks<T: Record>(&self, gids: &[&str], by: Option<SystemTime>) -> Vec<Answer<Option<T>>> {
        let batches: Vec<_> = gids.chunks(BATCH).map(|gids| self.batch(gids, by)).collect();
        join_all(batches).await.into_iter().flatten().collect()
    }

    async fn batch<T: Record>(&self, gids: &[&str], by: Option<SystemTime>) -> Vec<Answer<Option<T>>> {
        let mut results = Vec::new();
        if gids.len() > 1 && gids.iter().all(|gid| is_gid(gid)) {
            let options = json!({ "fields": self.fields::<T>().split(',').collect::<Vec<_>>() });
            let action = |gid| json!({ "method": "get", "relative_path": format!("/tasks/{gid}"), "options": options });
            let body = json!({ "data": { "actions": gids.iter().map(action).collect::<Vec<_>>() } });
            let request = Request { calls: gids.len() as u32, by, ..Request::read(Method::POST, "/batch", Some(body)) };
            match self.send(&request).await.and_then(|mut body| data::<Vec<Value>>(&mut body)) {
                Ok(answers) => results = answers,
                Err(Fault::Status(..)) => {}
                Err(fault) => return gids.iter().map(|_| Err(fault.clone())).collect(),
            }
        }
        results.resize(gids.len(), Value::Null);
        let mut answers = Vec::new();
        for (gid, mut result) in gids.iter().zip(results) {
            answers.push(async move {
                match result["status_code"].as_u64() {
                    Some(200) => data(&mut result["body"]).map(Some),
                    Some(404) => Ok(None),
                    // Sent alone, an action that failed gets the usual retries and messages.
                    _ => self.task(gid, by).await,
                }
            });
        }
        join_all(answers).await
    }

    /// Makes something. When the outcome is unknown, the write is repeated only if `look` doesn't find it.
    pub async fn make<T: Record, Look>(&self, write: &Request, look: impl Fn() -> Look) -> Answer<T>
    where
        Look: Future<Output = Answer<Option<T>>>,
    {
        let mut tried = 0;
        loop {
            let error = match self.one(write).await {
                Err(Fault::Unknown(error)) => error,
                answer => return answer,
            };
            self.http.back_off(tried, write.by).await?;
            tried += 1;
            match look().await {
                Ok(Some(made)) => return Ok(made),
                Ok(None) if tried < TRIES => {}
                Ok(None) => return Err(error.into()),
                Err(_) => return Err(unsure(&error, ErrorKind::Failed).into()),
            }
        }
    }
}

pub fn get(path: impl Into<String>, query: &[(&str, &str)]) -> Request {
    let query = query.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
    Request { query, ..Request::read(Method::GET, path, None) }
}

pub fn tasks_in(section: &str) -> Request {
    get(format!("/sections/{section}/tasks"), &[])
}

pub fn post(path: impl Into<String>, data: Value, by: Option<SystemTime>) -> Request {
    Request::write(Method::POST, path, Some(json!({ "data": data })), by)
}

pub fn put(path: impl Into<String>, data: Value, by: Option<SystemTime>) -> Request {
    Request { method: Method::PUT, ..post(path, data, by) }
}

/// An answer that can't be read says nothing of whether a write was made.
fn data<T: serde::de::DeserializeOwned>(body: &mut Value) -> Answer<T> {
    serde_path_to_error::deserialize(body.get_mut("data").map(Value::take).unwrap_or_default()).map_err(|cause| {
        let message = format!("Asana's answer can't be read: {}", text::inert(&cause.to_string(), 200));
        Fault::Unknown(Error::failed(message).hint("Check that board.api_url is Asana's API root."))
    })
}

fn refusal(request: &Request, status: u16, body: &Value) -> Fault {
    let said = text::inert(body["errors"][0]["message"].as_str().unwrap_or("no reason given"), 300);
    let error = Error::failed(format!("Asana refused {} {} ({status}): {said}", request.method, request.path));
    let error = match status {
        402 => error.hint("That needs a paid Asana plan."),
        403 => error.hint(
            "The token must be a personal access token, not an app's, and its user an editor or admin of the project.",
        ),
        _ => error,
    };
    Fault::Status(status, error)
}
