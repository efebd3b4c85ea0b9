//! A repository's name, and its own list of issues, which is current where a project's list lags.

use std::fmt;

use serde::de::DeserializeOwned;

use super::api::{Answer, Api};
use super::kind::HOSTED;
use super::nodes::{Page, Sighting};
use super::operation::Operation;
use crate::error::{Error, Result};
use crate::protocol::text;

#[derive(Debug, Clone)]
pub(super) struct Repository {
    owner: String,
    name: String,
}

impl Repository {
    /// `owner/name`, or `name` alone where there is an `owner` to go with it.
    pub fn parse(text: &str, owner: Option<&str>) -> Result<Self> {
        let plain = |part: &str| !part.is_empty() && !part.contains(['/', ':', ' ']);
        match text.trim().split_once('/').or(owner.map(|owner| (owner, text.trim()))) {
            Some((owner, name)) if plain(owner) && plain(name) => Ok(Self { owner: owner.into(), name: name.into() }),
            _ => Err(Error::usage(format!("`{}` is not the name of a GitHub repository", text::printable(text)))
                .hint("Write it as owner/name.")),
        }
    }

    pub fn select(&self, operation: &mut Operation, fields: &str) -> String {
        let (owner, name) = (operation.variable("String!", &*self.owner), operation.variable("String!", &*self.name));
        operation.select(format!("repository(owner: {owner}, name: {name}) {{ {fields} }}"))
    }

    /// What [`Repository::select`] asked for, with the caller left to check each part.
    pub fn found<T: DeserializeOwned>(&self, answer: &Answer, alias: &str) -> Result<T> {
        if answer.is_gone(alias) {
            return Err(Error::usage(format!("GitHub has no repository {self} that the token can see"))
                .hint(format!("Check the name, and use {}.", HOSTED.token_needed)));
        }
        answer.partial(alias)
    }

    /// Asks for the issues that changed last. Gives the path of the answer.
    pub fn select_changed(&self, operation: &mut Operation, first: usize, cursor: Option<String>) -> String {
        let (after, order) = (operation.variable("String", cursor), "orderBy: {field: UPDATED_AT, direction: DESC}");
        let fields = format!("issues(first: {first}, after: {after}, {order}) {{ ...Sightings }}");
        format!("{}/issues", self.select(operation, &fields))
    }

    /// Its issues, newest first, a page at a time for as long as `more` says so of those seen.
    pub async fn newest(&self, api: &Api, more: impl Fn(&[Sighting]) -> bool) -> Result<Vec<Sighting>> {
        let (mut seen, mut cursor) = (Vec::new(), None);
        loop {
            let mut operation = Operation::query("Issues");
            let after = operation.variable("String", cursor);
            let order = "orderBy: {field: CREATED_AT, direction: DESC}";
            let alias =
                self.select(&mut operation, &format!("issues(first: 100, after: {after}, {order}) {{ ...Sightings }}"));
            let page: Page<Sighting> = api.read(&operation).await?.get(&format!("{alias}/issues"))?;
            cursor = page.next();
            seen.extend(page.entries());
            if cursor.is_none() || !more(&seen) {
                return Ok(seen);
            }
        }
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}
