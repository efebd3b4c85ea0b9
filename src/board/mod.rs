//! The kinds of board behind one trait. An adapter knows its service, and nothing of the rules.

pub mod asana;
pub mod github;
mod hosted;
pub mod http;
pub mod kind;
pub mod local;

use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;

use self::kind::Kind;
pub use self::kind::folder;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::{Back, Card, Colour, Discovery, Edit, NewCard, Scope, Thread, Want, Write, Written};
use crate::protocol::{Code, Time};

kind::register! {
    #[default]
    Local => local,
    Asana => asana,
    Github => github,
}

/// The answers to [`Board::fetch`], in the order asked.
#[derive(Debug, Default)]
pub struct Fetched {
    /// Whole or an error, never a part. Status cards are left out, and no card comes twice.
    pub lists: Vec<Result<Vec<Card>>>,
    /// `None` for a card that is gone from the project.
    pub reads: Vec<Result<Option<Card>>>,
}

/// With more changed cards than this, [`Board::search`] may give up.
const MOST_CHANGED: usize = 300;

#[derive(Debug)]
pub struct Title {
    pub card: String,
    pub text: String,
}

/// The answer to [`Board::search`].
#[derive(Debug, Default)]
pub struct Searched {
    /// What the service's search gave. It may lag, and hold other codes and other projects' cards.
    pub hits: Vec<Title>,
    /// Every card that was made or retitled since the time given, and maybe others.
    pub changed: Vec<Title>,
}

#[async_trait]
pub trait Board: Send + Sync {
    /// Whether reads cost requests. Where they don't, open cards are listed with their whole threads.
    fn is_hosted(&self) -> bool;

    /// The time by the board's clock, once any answer has shown it.
    fn now(&self) -> Option<Time>;

    /// The projects that the config [wants](Config::wants_project). Each one's Status cards are looked for in Needs
    /// Human and, if no trusted one is there, everywhere. Other calls take the id of a project found here.
    async fn projects(&self) -> Result<Discovery>;

    /// Lists and reads together, in as few round trips as the service allows. The reads are current even where
    /// lists lag, and are sent no later than the first page of any list.
    async fn fetch(&self, lists: &[(&str, Scope)], reads: &[Want]) -> Fetched;

    /// Gives a result for each write. Writes to one card are made in order, and a later one may be made although an
    /// earlier one failed. Where the board can tell that the header or column is no longer that of [`Write::card`],
    /// a header edit or move is `Stale`. No write is repeated blindly, and none starts after `by`: those are `Limited`.
    async fn write(&self, writes: &[Write<'_>], by: Option<SystemTime>) -> Vec<Result<Written>>;

    /// Adds a card. Called again for a title that an interrupted call left half made, it finishes that card.
    async fn create(&self, project: &str, card: &NewCard) -> Result<Card>;

    async fn post_update(&self, project: &str, colour: Colour, title: &str, text: &str) -> Result<()>;

    /// Makes the project and any columns that it lacks, but not the Status card, and says in a line each what it
    /// did. With `dry`, it only says what it would do. The flag is whether the project was there already.
    async fn setup(&self, name: &str, dry: bool) -> Result<(bool, Vec<String>)>;

    /// The cards with this code, threads not needed.
    async fn find(&self, project: &str, code: Code) -> Result<Vec<Card>> {
        for scope in [Scope::Open, Scope::Done] {
            let mut cards = self.list(project, scope).await?;
            cards.retain(|card| card.code() == Some(code));
            if !cards.is_empty() {
                return Ok(cards);
            }
        }
        Ok(Vec::new())
    }

    /// Looks for a code in a few calls, however large the project. `None` where that can't be done.
    async fn search(&self, _project: &str, _code: Code, _since: Time) -> Result<Option<Searched>> {
        Ok(None)
    }

    /// The whole thread of each card, or `None` for one that is gone.
    async fn threads(&self, project: &str, cards: &[&str]) -> Vec<Result<Option<Thread>>> {
        let want = |&card: &&str| Want { project: project.to_owned(), card: card.to_owned(), back: Back::Whole };
        let reads = self.fetch(&[], &cards.iter().map(want).collect::<Vec<_>>()).await.reads;
        reads.into_iter().map(|read| Ok(read?.and_then(|card| card.thread))).collect()
    }

    async fn list(&self, project: &str, scope: Scope) -> Result<Vec<Card>> {
        only(self.fetch(&[(project, scope)], &[]).await.lists)
    }

    async fn read(&self, project: &str, card: &str, back: Back) -> Result<Option<Card>> {
        only(self.fetch(&[], &[Want { project: project.to_owned(), card: card.to_owned(), back }]).await.reads)
    }

    async fn edit(&self, project: &str, card: &Card, edit: Edit) -> Result<Written> {
        only(self.write(&[Write { project, card, edit }], None).await)
    }
}

/// Every card of a project, from one listing.
pub async fn all_cards(board: &dyn Board, project: &str) -> Result<Vec<Card>> {
    let mut cards = Vec::new();
    for list in board.fetch(&[(project, Scope::Open), (project, Scope::Done)], &[]).await.lists {
        cards.append(&mut list?);
    }
    Ok(cards)
}

fn same_name(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

fn only<T>(mut results: Vec<Result<T>>) -> Result<T> {
    results.pop().unwrap_or_else(|| Err(Error::failed("the board gave no answer")))
}

/// The board that the config names. `author` signs comments where the board doesn't know who is writing.
pub fn open(config: &Arc<Config>, author: &str) -> Result<Arc<dyn Board>> {
    (config.board.kind.about().open)(config, author)
}
