//! What each open card waits on.

use std::cell::OnceCell;
use std::fmt;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::graph::Graph;
use super::history::is_at_rest;
use super::table::{ProjectState, Table};
use super::task::Task;
use crate::model::{Blocker, Completion, Place};
use crate::protocol::{Code, Stage, text};

#[derive(Debug, Clone, PartialEq)]
pub enum Unmet {
    Open(Place),
    Cancelled,
    Doubled,
    Unknown,
    /// A "blocked by" link to something that is no card of ours, with its title.
    Outside(String),
}

/// A dependency that is not done.
#[derive(Debug, Clone, PartialEq)]
pub struct Need {
    pub code: Option<Code>,
    pub state: Unmet,
}

/// A card's dependencies that are not done. Its reason shares them, since a dense board has a great many.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Needs(Arc<[Need]>);

impl std::ops::Deref for Needs {
    type Target = [Need];

    fn deref(&self) -> &[Need] {
        &self.0
    }
}

impl<'a> IntoIterator for &'a Needs {
    type Item = &'a Need;
    type IntoIter = std::slice::Iter<'a, Need>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let code = self.code.map_or("a card with no code".to_owned(), |code| code.to_string());
        match &self.state {
            Unmet::Open(_) => f.write_str(&code),
            Unmet::Cancelled => write!(f, "{code}, which was cancelled"),
            Unmet::Doubled => write!(f, "{code}, which two cards share"),
            Unmet::Unknown => write!(f, "{code}, which is on no board"),
            Unmet::Outside(title) => write!(f, "\"{title}\""),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Known {
    Done,
    Cancelled,
    Doubled,
    /// Its index among the tasks.
    Open(u32),
}

fn known(at: usize, task: &Task) -> Known {
    match task.column {
        Stage::Done if task.card.fault.is_none() && task.card.is_cancelled() => Known::Cancelled,
        Stage::Done if task.card.fault.is_none() => Known::Done,
        _ => Known::Open(at as u32),
    }
}

/// Every code on the board.
struct Codes {
    by_project: Vec<FxHashMap<Code, Known>>,
    /// With each code as the first project that has it knows it.
    anywhere: OnceCell<FxHashMap<Code, Known>>,
    /// For each project: the codes that two of its cards share, in order.
    doubled: Vec<Vec<Code>>,
}

impl Codes {
    fn new(table: &Table) -> Self {
        let of_project = |(at, project): (usize, &ProjectState)| {
            let (done, tasks) = (&project.done, table.range_of(at));
            let mut codes = FxHashMap::with_capacity_and_hasher(done.completed.0.len() + tasks.len(), FxBuildHasher);
            let mut doubled = Vec::new();
            let completed = done.completed.0.iter().map(|&code| (code, Known::Done));
            let cancelled = done.cancelled.0.iter().map(|&code| (code, Known::Cancelled));
            let open = tasks.filter_map(|at| Some((table.tasks[at].code()?, known(at, &table.tasks[at]))));
            for (code, known) in completed.chain(cancelled).chain(open) {
                if codes.insert(code, known).is_some() {
                    codes.insert(code, Known::Doubled);
                    doubled.push(code);
                }
            }
            doubled.sort_unstable();
            doubled.dedup();
            (codes, doubled)
        };
        let (by_project, doubled) = table.projects.iter().enumerate().map(of_project).unzip();
        Self { by_project, anywhere: OnceCell::new(), doubled }
    }

    /// A code is looked up in the card's project, then in the others.
    fn get(&self, project: usize, code: Code) -> Option<Known> {
        let all = || self.by_project.iter().rev().flatten().map(|(&code, &known)| (code, known)).collect();
        self.by_project[project].get(&code).or_else(|| self.anywhere.get_or_init(all).get(&code)).copied()
    }
}

pub(super) struct Dependencies {
    doubled: Vec<Vec<Code>>,
    pub graph: Graph,
    /// For each task.
    pub needs: Vec<Needs>,
}

impl Dependencies {
    pub fn new(table: &Table) -> Self {
        let (codes, keys) = (Codes::new(table), keys(table));
        let (mut edges, mut needs) = (Vec::new(), Vec::new());
        let needs_of = |(at, task): (usize, &Task)| {
            let by_code = |code: Code| codes.get(task.place.project, code);
            let written = task.card.depends().iter().map(|&code| (Some(code), by_code(code).ok_or(Unmet::Unknown)));
            let linked = task.card.blocked_by.iter().map(|blocker| {
                let code = Code::in_title(&blocker.title).map(|(code, _)| code);
                let listed = keys.get(blocker.key.as_str()).copied();
                (code, listed.map_or_else(|| unlisted(blocker, code.and_then(by_code)), Ok))
            });
            for (code, known) in written.chain(linked).filter(|_| task.column != Stage::Done) {
                let need = match known {
                    Ok(Known::Done) => continue,
                    Ok(Known::Cancelled) => Need { code, state: Unmet::Cancelled },
                    Ok(Known::Doubled) => Need { code, state: Unmet::Doubled },
                    Ok(Known::Open(other)) => {
                        edges.push((at, other as usize));
                        let other = &table.tasks[other as usize];
                        Need { code: other.code(), state: Unmet::Open(other.place) }
                    }
                    Err(state) => Need { code, state },
                };
                // Only a link can repeat what the text says.
                if task.card.blocked_by.is_empty() || !needs.contains(&need) {
                    needs.push(need);
                }
            }
            if needs.is_empty() { Needs::default() } else { Needs(needs.drain(..).collect()) }
        };
        let needs = table.tasks.iter().enumerate().map(needs_of).collect();
        Self { doubled: codes.doubled, graph: Graph::new(table.tasks.len(), edges), needs }
    }

    pub fn is_doubled(&self, task: &Task) -> bool {
        task.code().is_some_and(|code| self.doubled[task.place.project].binary_search(&code).is_ok())
    }

    /// The codes that two cards of a project share, in order.
    pub fn doubled(&self, project: usize) -> &[Code] {
        &self.doubled[project]
    }
}

/// The cards that "blocked by" links can name. Empty on a board with no such links.
fn keys<'a>(table: &Table<'a>) -> FxHashMap<&'a str, Known> {
    if table.tasks.iter().all(|task| task.card.blocked_by.is_empty()) {
        return FxHashMap::default();
    }
    let done = table.snapshot.cards().filter(|(_, card)| is_at_rest(card));
    let done = done.map(|(_, card)| (card.key(), if card.is_cancelled() { Known::Cancelled } else { Known::Done }));
    done.chain(table.tasks.iter().enumerate().map(|(at, task)| (task.card.key(), known(at, task)))).collect()
}

/// A link to a card that was not loaded: one of our Done cards, or somebody else's.
fn unlisted(blocker: &Blocker, by_code: Option<Known>) -> Result<Known, Unmet> {
    match (by_code, blocker.state) {
        (Some(known @ (Known::Done | Known::Cancelled)), _) => Ok(known),
        (_, Completion::Completed) => Ok(Known::Done),
        (_, Completion::Cancelled) => Ok(Known::Cancelled),
        (_, Completion::Open) => Err(Unmet::Outside(text::inert(&blocker.title, 60))),
    }
}
