//! A board in Asana: projects are projects, columns are sections, cards are tasks and comments are stories.

mod api;
mod blockers;
mod create;
mod fetch;
mod kind;
mod mention;
mod outgoing;
mod projects;
mod records;
mod rich;
mod threads;
mod trust;
mod write;

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use async_trait::async_trait;
use rustc_hash::FxHashMap;
use tokio::sync::OnceCell;

use self::api::Api;
pub use self::kind::KIND;
use self::projects::Layout;
use self::records::Named;
use super::{Board, Fetched};
use crate::config::Config;
use crate::error::Result;
use crate::model::{Card, Colour, Discovery, NewCard, Scope, Want, Write, Written};
use crate::protocol::Time;

struct Asana {
    config: Arc<Config>,
    workspace: String,
    api: Api,
    me: OnceCell<Named>,
    layouts: Mutex<FxHashMap<String, Arc<Layout>>>,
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
