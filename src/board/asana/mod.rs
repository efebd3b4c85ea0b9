//! A board in Asana: projects are projects, columns are sections, cards are tasks and comments are stories.

mod api;
mod blockers;
mod columns;
mod create;
mod fetch;
mod kind;
mod mention;
mod outgoing;
mod projects;
mod records;
mod rich;
mod search;
mod threads;
mod trust;
mod write;

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use async_trait::async_trait;
use futures_util::future::join_all;
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::sync::OnceCell;

use self::api::Api;
pub use self::kind::KIND;
use self::projects::Layout;
use self::records::Named;
use super::{Board, Fetched, Searched};
use crate::config::Config;
use crate::error::Result;
use crate::model::{Card, Colour, Discovery, NewCard, Scope, Thread, Want, Write, Written};
use crate::protocol::{Code, Time};

struct Asana {
    config: Arc<Config>,
    workspace: String,
    api: Api,
    me: OnceCell<Named>,
    layouts: Mutex<FxHashMap<String, Arc<Layout>>>,
    /// Status cards, whose history grows with every sweep and is never read.
    statuses: Mutex<FxHashSet<String>>,
}

/// Whether `text` has the form of an Asana id. Only such text may go into a request's path.
fn is_gid(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn open(config: &Arc<Config>) -> Result<Arc<dyn Board>> {
    Ok(Arc::new(Asana {
        config: config.clone(),
        workspace: config.board.workspace.as_deref().unwrap_or_default().trim().to_owned(),
        api: Api::new(config)?,
        me: OnceCell::new(),
        layouts: Mutex::default(),
        statuses: Mutex::default(),
    }))
}

#[async_trait]
impl Board for Asana {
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

    async fn threads(&self, project: &str, cards: &[&str]) -> Vec<Result<Option<Thread>>> {
        join_all(cards.iter().map(|card| self.whole_thread(project, card)).collect::<Vec<_>>()).await
    }

    async fn write(&self, writes: &[Write<'_>], by: Option<SystemTime>) -> Vec<Result<Written>> {
        self.write_all(writes, by).await
    }

    async fn create(&self, project: &str, card: &NewCard) -> Result<Card> {
        self.create_card(project, card).await
    }

    async fn post_update(&self, project: &str, colour: Colour, title: &str, text: &str) -> Result<()> {
        self.create_update(project, colour, title, text).await
    }

    async fn setup(&self, name: &str, dry: bool) -> Result<(bool, Vec<String>)> {
        self.set_up(name, dry).await
    }
}
