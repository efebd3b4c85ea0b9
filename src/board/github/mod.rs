//! GitHub Projects. A column is an option of the Status field, and a card is an item whose content is an issue.
//! [`Card::id`] is the item's, which moves take, and [`Card::key`] the issue's, which all other writes take.

mod api;
mod cards;
mod create;
mod discover;
mod features;
mod fetch;
mod kind;
mod layout;
mod list;
mod mutations;
mod nodes;
mod operation;
pub mod pulls;
mod repository;
mod search;
mod settle;
mod setup;
mod status;
mod threads;
mod trust;
mod workflows;
mod write;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use async_trait::async_trait;

use super::{Board, Fetched, Searched};
use crate::config::Config;
use crate::error::Result;
use crate::model::{Card, Colour, Discovery, NewCard, Scope, Want, Write, Written};
use crate::protocol::{Code, Time};
use api::Api;
use features::Features;
pub use kind::KIND;
use layout::Layout;
use repository::Repository;
use trust::Trust;

/// In characters.
const MAX_BODY: usize = 65_536;
const MAX_TITLE: usize = 256;

struct GitHub {
    config: Arc<Config>,
    api: Api,
    owner: String,
    repository: Repository,
    /// `None` until an operation has shown them or the server has been asked.
    features: Mutex<Option<Features>>,
    trust: Mutex<Trust>,
    layouts: Mutex<HashMap<String, Arc<Layout>>>,
    /// Issues seen to be near the limit of comments.
    crowded: Mutex<HashSet<String>>,
    /// The Status cards that have taken over from full ones, by the id of the full one.
    successors: Mutex<HashMap<String, Card>>,
    /// The ids of our latest comments, which tell a comment from an earlier one with the same text.
    posted: Mutex<VecDeque<String>>,
    /// The most mutations that the server is thought to take in a request.
    most_mutations: AtomicUsize,
}

pub fn open(config: &Arc<Config>) -> Result<Arc<dyn Board>> {
    let owner = config.board.owner.as_deref().unwrap_or_default().trim();
    Ok(Arc::new(GitHub {
        repository: Repository::parse(config.board.repository.as_deref().unwrap_or_default(), Some(owner))?,
        api: Api::new(config)?,
        owner: owner.to_owned(),
        config: config.clone(),
        features: Mutex::default(),
        trust: Mutex::default(),
        layouts: Mutex::default(),
        crowded: Mutex::default(),
        successors: Mutex::default(),
        posted: Mutex::default(),
        most_mutations: AtomicUsize::new(write::MUTATIONS),
    }))
}

#[async_trait]
impl Board for GitHub {
    fn is_hosted(&self) -> bool {
        true
    }

    fn now(&self) -> Option<Time> {
        self.api.http.clock.now()
    }

    async fn projects(&self) -> Result<Discovery> {
        self.discover().await
    }

    async fn fetch(&self, lists: &[(&str, Scope)], reads: &[Want]) -> Fetched {
        self.fetch_all(lists, reads).await
    }

    async fn search(&self, project: &str, code: Code, since: Time) -> Result<Option<Searched>> {
        self.search_for(project, code, since).await
    }

    async fn write(&self, writes: &[Write<'_>], by: Option<SystemTime>) -> Vec<Result<Written>> {
        self.write_all(writes, by).await
    }

    async fn create(&self, project: &str, card: &NewCard) -> Result<Card> {
        self.create_card(project, card, None).await
    }

    async fn post_update(&self, project: &str, colour: Colour, title: &str, text: &str) -> Result<()> {
        self.create_update(project, colour, title, text).await
    }

    async fn setup(&self, name: &str, dry: bool) -> Result<(bool, Vec<String>)> {
        self.set_up(name, dry).await
    }
}

/// The start of `text`, in at most `max` characters. A cut in the middle could bring quoted text out of its fence.
fn fit(text: &str, max: usize) -> Cow<'_, str> {
    if text.chars().nth(max).is_none() { text.into() } else { text.chars().take(max - 1).chain(['…']).collect() }
}

/// Whether two texts are the same after a round trip, which can change line ends and trailing spaces.
fn same_text(a: &str, b: &str) -> bool {
    a.trim().lines().map(str::trim_end).eq(b.trim().lines().map(str::trim_end))
}
