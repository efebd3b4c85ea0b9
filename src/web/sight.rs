//! One look at the board, and the keys by which a page names its cards.

use std::fmt;
use std::sync::Arc;

use super::done::Done;
use crate::board::Board;
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Back, Card, Place, Project};
use crate::planner::Standing;
use crate::protocol::Code;
use crate::steer::Found;
use crate::sweep::Look;

pub struct Sight {
    pub config: Arc<Config>,
    pub board: Arc<dyn Board>,
    pub look: Look,
    pub done: Done,
    /// By project and code, so that a request for one card is a binary search.
    index: Vec<Indexed>,
}

struct Indexed {
    project: usize,
    code: Option<Code>,
    source: Source,
    /// No other card has this code in a project of this name.
    is_unique: bool,
}

#[derive(Clone, Copy)]
enum Source {
    Look(usize),
    Done(usize),
}

/// A card as the page knows it.
pub struct Entry<'a> {
    pub key: Key<'a>,
    pub project: usize,
    pub card: &'a Card,
    pub standing: Option<&'a Standing>,
}

/// After the project's name comes a code where that is unique, since a move may change an id.
#[derive(Clone, Copy)]
pub enum Key<'a> {
    Status(&'a str),
    Code(&'a str, Code),
    Id(&'a str, &'a str),
}

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(project) => write!(f, "{project}/STATUS"),
            Self::Code(project, code) => write!(f, "{project}/{code}"),
            Self::Id(project, id) => write!(f, "{project}/#{id}"),
        }
    }
}

impl serde::Serialize for Key<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Sight {
    pub fn new(config: Arc<Config>, board: Arc<dyn Board>, look: Look, done: Done) -> Self {
        let mut sight = Self { config, board, look, done, index: Vec::new() };
        sight.index = (0..sight.look.snapshot.projects.len()).flat_map(|project| sight.index_of(project)).collect();
        sight
    }

    fn index_of(&self, project: usize) -> Vec<Indexed> {
        let projects = &self.look.snapshot.projects;
        let loaded = &projects[project];
        let listed = loaded.cards.iter().enumerate().map(|(at, card)| (Source::Look(at), card));
        let done = self.done.beside(loaded).map(|(at, card)| (Source::Done(at), card));
        let indexed =
            |(source, card): (Source, &Card)| Indexed { project, code: card.code(), source, is_unique: false };
        let mut index: Vec<Indexed> = listed.chain(done).map(indexed).collect();
        index.sort_by(|a, b| a.code.cmp(&b.code).then_with(|| self.card(a).id.cmp(&self.card(b).id)));
        let has_own_name = projects.iter().filter(|other| other.project.name == loaded.project.name).count() == 1;
        for holders in index.chunk_by_mut(|a, b| a.code == b.code) {
            holders[0].is_unique = has_own_name && holders.len() == 1;
        }
        index
    }

    fn card(&self, indexed: &Indexed) -> &Card {
        let loaded = &self.look.snapshot.projects[indexed.project];
        match indexed.source {
            Source::Look(at) => &loaded.cards[at],
            Source::Done(at) => &self.done.of(loaded)[at],
        }
    }

    fn entry_of(&self, indexed: &Indexed) -> Entry<'_> {
        let (project, card) = (indexed.project, self.card(indexed));
        let name = &self.project(project).name;
        let code = indexed.code.filter(|_| indexed.is_unique);
        let standing = match indexed.source {
            Source::Look(at) => self.look.view.standing(Place { project, card: Some(at) }),
            Source::Done(_) => None,
        };
        Entry { key: code.map_or(Key::Id(name, &card.id), |code| Key::Code(name, code)), project, card, standing }
    }

    /// Every card but the Status cards, by project and code.
    pub fn entries(&self) -> Vec<Entry<'_>> {
        self.index.iter().map(|indexed| self.entry_of(indexed)).collect()
    }

    /// The project's Status card, unless it has none yet.
    pub fn status(&self, project: usize) -> Option<Entry<'_>> {
        let (key, card) = (Key::Status(&self.project(project).name), &self.look.snapshot.projects[project].status);
        (!card.id.is_empty()).then_some(Entry { key, project, card, standing: None })
    }

    /// The card, or the Status card, with this key.
    pub fn entry(&self, key: &str) -> Result<Entry<'_>> {
        let within = |project| self.find(project, key.strip_prefix(&self.project(project).name)?.strip_prefix('/')?);
        (0..self.look.snapshot.projects.len()).find_map(within).ok_or_else(|| gone(key))
    }

    fn find(&self, project: usize, name: &str) -> Option<Entry<'_>> {
        if name == "STATUS" {
            return self.status(project);
        }
        let indexed = match name.strip_prefix('#') {
            Some(id) => self.index.iter().find(|each| each.project == project && self.card(each).id == id),
            None => {
                let wanted = (project, Some(name.parse().ok()?));
                let at = self.index.binary_search_by_key(&wanted, |each| (each.project, each.code)).ok()?;
                Some(&self.index[at]).filter(|each| each.is_unique)
            }
        };
        indexed.map(|indexed| self.entry_of(indexed))
    }

    pub fn project(&self, at: usize) -> &Project {
        &self.look.snapshot.projects[at].project
    }

    pub fn found(&self, entry: &Entry) -> Found {
        Found { project: self.project(entry.project).clone(), card: entry.card.clone() }
    }

    /// The card as the board has it now.
    pub async fn read(&self, Found { project, card }: &Found, back: Back) -> Result<Card> {
        self.board.read(&project.id, &card.id, back).await?.ok_or_else(|| gone(&card.label()))
    }
}

fn gone(name: &str) -> Error {
    Error::new(ErrorKind::Stale, format!("{name} is not on the board")).hint("It may have been renamed or deleted.")
}
