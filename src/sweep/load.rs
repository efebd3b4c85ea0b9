//! Finding the projects, and loading a snapshot of them.

use std::collections::{HashMap, HashSet};

use super::{files, now};
use crate::board::Board;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::{Back, Card, Loaded, Place, Project, Scope, Snapshot, Thread, Want};
use crate::protocol::facts::Facts;
use crate::protocol::{Stage, text};
use crate::steer;

pub struct Found {
    /// Each with its Status card. Any other trusted ones are left in `project.statuses`.
    pub projects: Vec<Loaded>,
    pub warnings: Vec<String>,
    pub made_status: bool,
}

/// A missing Status card is made only if `may_write`.
pub async fn discover(config: &Config, board: &dyn Board, may_write: bool) -> Result<Found> {
    let found = board.projects().await?;
    let passed_over = |name: &String| {
        let name = text::inert(name, 80).replacen("(SDLC)", "[SDLC]", 1);
        format!(
            "{name} is not swept, since this config runs agents and doesn't name it. To sweep it, add [projects.\"{name}\"]."
        )
    };
    let mut warnings: Vec<String> = found.passed_over.iter().map(passed_over).collect();
    let made = if may_write { make_statuses(config, board, &found.projects).await } else { HashMap::new() };
    let (mut projects, made_status) = (Vec::new(), !made.is_empty());
    for mut project in found.projects {
        let status = match project.status() {
            Some(status) => Ok(status.clone()),
            None if project.fault.is_some() => Ok(Card::default()),
            // It has never been swept, so it holds no slot and need not hold up the others.
            None if project.missing_columns.contains(&Stage::NeedsHuman) => {
                let name = text::printable(&project.name);
                warnings
                    .push(format!("{name} is not swept, since it has no Needs Human column. Run `sweepboard init`."));
                continue;
            }
            None => match made.get(&project.id) {
                Some(card) => card.clone(),
                None => Ok(Card { thread: Some(Thread::default()), ..Card::default() }),
            },
        };
        let fault = status.as_ref().map_or_else(|error| Some(error.with_hint()), |status| status.fault.clone());
        project.fault = project.fault.or(fault);
        let status = status.unwrap_or_default();
        project.statuses.retain(|other| other.id != status.id && other.stranger.is_none());
        let spare = text::list(project.statuses.iter().map(|other| other.url.as_ref().unwrap_or(&other.id)), 3);
        if !spare.is_empty() {
            project.notes.push(format!("only the oldest Status card counts. Remove {}", text::printable(&spare)));
        }
        projects.push(Loaded { project, status, ..Loaded::default() });
    }
    if projects.is_empty() && warnings.is_empty() {
        warnings.push("the board has no project to sweep. Run `sweepboard init` to make one.".to_owned());
    }
    Ok(Found { projects, warnings, made_status })
}

/// A Status card for each project that lacks one and has a place for it, by the project's id.
async fn make_statuses(config: &Config, board: &dyn Board, projects: &[Project]) -> HashMap<String, Result<Card>> {
    let lacks = |project: &&Project| {
        project.status().is_none() && project.fault.is_none() && !project.missing_columns.contains(&Stage::NeedsHuman)
    };
    let ids: Vec<&str> = projects.iter().filter(lacks).map(|project| project.id.as_str()).collect();
    if ids.is_empty() {
        return HashMap::new();
    }
    let cards = steer::ensure_statuses(board, config, &ids).await.unwrap_or_else(|error| vec![Err(error); ids.len()]);
    ids.into_iter().map(str::to_owned).zip(cards).collect()
}

/// Lists the open cards, and reads each Status card again along with the cards that were active.
/// Done is listed too where that is free, or where no history of it is kept.
pub async fn load(config: &Config, board: &dyn Board, mut projects: Vec<Loaded>, may_write: bool) -> Snapshot {
    let listed = now(board);
    let (mut lists, mut reads, mut counts) = (Vec::new(), Vec::new(), Vec::new());
    for loaded in projects.iter().filter(|loaded| loaded.project.fault.is_none()) {
        let (id, facts) = (&loaded.project.id, Facts::parse(loaded.status.description()));
        let with_done = !board.is_hosted() || facts.history.is_none();
        lists.extend(
            [Scope::Open, Scope::Done].into_iter().take(1 + usize::from(with_done)).map(|scope| (id.as_str(), scope)),
        );
        let want = |card: &String, back| Want { project: id.clone(), card: card.clone(), back };
        let status = Some(&loaded.status.id).filter(|_| may_write);
        reads.extend(status.map(|status| want(status, Back::To(listed - config.limits.lock_timeout.delta()))));
        reads.extend(facts.active.iter().map(|card| want(card, Back::Newest)));
        counts.push((with_done, facts.active.len()));
    }
    let fetched = board.fetch(&lists, &reads).await;
    let (mut lists, mut reads) = (fetched.lists.into_iter(), fetched.reads.into_iter());
    for (loaded, (with_done, active)) in projects.iter_mut().filter(|loaded| loaded.project.fault.is_none()).zip(counts)
    {
        let lists: Vec<_> = lists.by_ref().take(1 + usize::from(with_done)).collect();
        let status = if may_write { reads.next() } else { None };
        loaded.done_listed = with_done;
        if let Err(error) = fill(loaded, status, lists, reads.by_ref().take(active).collect(), board.is_hosted()) {
            loaded.project.fault = Some(error.with_hint());
            loaded.cards.clear();
        }
        loaded.spec = files::spec(&config.project(&loaded.project.name), may_write).await;
    }
    if board.is_hosted() {
        // One task can be in several projects, with one header for all of them. The first has it.
        let mut seen = HashSet::new();
        projects.iter_mut().for_each(|loaded| loaded.cards.retain(|card| seen.insert(card.key().to_owned())));
    }
    let sharing: Vec<usize> =
        (0..projects.len()).filter(|&at| may_share_done(&projects[at], &projects[at + 1..])).collect();
    let mut snapshot = Snapshot { projects, hosted: board.is_hosted(), listed, ..Snapshot::default() };
    if !sharing.is_empty() {
        list_done(board, &mut snapshot, &sharing).await;
    }
    snapshot
}

/// Reads each Status card again, and lists no card.
pub async fn statuses(config: &Config, board: &dyn Board, mut projects: Vec<Loaded>) -> Snapshot {
    let listed = now(board);
    let back = Back::To(listed - config.limits.lock_timeout.delta());
    let sound: Vec<&mut Loaded> = projects.iter_mut().filter(|loaded| loaded.project.fault.is_none()).collect();
    let want = |loaded: &&mut Loaded| Want { project: loaded.project.id.clone(), card: loaded.status.id.clone(), back };
    let wants: Vec<Want> = sound.iter().map(want).collect();
    for (loaded, read) in sound.into_iter().zip(board.fetch(&[], &wants).await.reads) {
        let filled = fill(loaded, Some(read), Vec::new(), Vec::new(), false);
        loaded.project.fault = filled.err().map(|error| error.with_hint());
    }
    Snapshot { projects, hosted: board.is_hosted(), listed, ..Snapshot::default() }
}

/// Whether a card that a later project shows as open may be one that this project has in Done.
fn may_share_done(loaded: &Loaded, later: &[Loaded]) -> bool {
    if loaded.done_listed || loaded.project.fault.is_some() {
        return false;
    }
    let Some(done) = Facts::parse(loaded.status.description()).history else { return false };
    let open = later.iter().flat_map(|later| &later.cards).filter(|card| card.column != Stage::Done);
    open.filter(|card| card.header().is_none_or(|header| header.stage == Stage::Done) || card.header_fault().is_some())
        .filter_map(Card::code)
        .any(|code| done.completed.0.contains(&code) || done.cancelled.0.contains(&code))
}

/// Adds the Done cards of these projects, taking them from any later project that has them too.
pub async fn list_done(board: &dyn Board, snapshot: &mut Snapshot, projects: &[usize]) {
    let lists: Vec<_> = projects.iter().map(|&at| (snapshot.projects[at].project.id.as_str(), Scope::Done)).collect();
    let lists = board.fetch(&lists, &[]).await.lists;
    let mut places: HashMap<String, Place> = HashMap::new();
    for (place, card) in snapshot.cards() {
        places.entry(card.key().to_owned()).or_insert(place);
    }
    for (&at, list) in projects.iter().zip(lists) {
        snapshot.projects[at].done_listed = true;
        let list = list.inspect_err(|error| snapshot.projects[at].project.fault = Some(error.with_hint()));
        for card in list.into_iter().flatten() {
            match places.get(card.key()) {
                Some(first) if first.project <= at => continue,
                Some(&later) => *snapshot.card_mut(later) = gone(snapshot.card(later)),
                None => {}
            }
            places.insert(card.key().to_owned(), Place { project: at, card: Some(snapshot.projects[at].cards.len()) });
            snapshot.projects[at].cards.push(card);
        }
    }
}

/// What keeps the place of a card that has left its project. To the planner, one with no code in Done is no card.
pub fn gone(card: &Card) -> Card {
    Card { id: card.id.clone(), column: Stage::Done, ..Card::default() }
}

type Read = Result<Option<Card>>;

fn fill(
    loaded: &mut Loaded,
    status: Option<Read>,
    lists: Vec<Result<Vec<Card>>>,
    active: Vec<Read>,
    hosted: bool,
) -> Result<()> {
    if let Some(status) = status {
        loaded.status =
            status?.ok_or_else(|| Error::failed("its Status card has gone").hint("The next sweep makes one."))?;
    }
    // A read by id is newer than any list, so it comes first.
    let (mut cards, mut unread) = (Vec::new(), None);
    active.into_iter().for_each(|read| read.map_or_else(|error| unread = Some(error), |card| cards.extend(card)));
    for list in lists {
        if cards.is_empty() { cards = list? } else { cards.extend(list?) }
    }
    // A card that neither way shows may hold a slot.
    let ids = || Facts::parse(loaded.status.description()).active;
    if let Some(error) = unread.filter(|_| ids().iter().any(|id| cards.iter().all(|card| card.id != *id))) {
        return Err(error);
    }
    if hosted {
        let mut seen = HashSet::new();
        cards.retain(|card| !card.is_status() && seen.insert(card.id.clone()));
    }
    loaded.cards = cards;
    Ok(())
}
