//! A board of plain files: a folder per project, a folder per column, a Markdown file per card.
//!
//! Our own processes take turns through a lock on the board's folder: shared to read, exclusive to write. People and
//! their editors take no lock, so a listing checks that nothing moved, and a write that nothing was saved, meanwhile.
//! The I/O blocks, and no lock is held across an `await`.

mod disk;
mod folders;
mod lines;
mod page;
mod patch;
mod read;

mod thread;
mod updates;
mod write;

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use async_trait::async_trait;
use chrono::Utc;
use rustc_hash::FxHashMap;

use self::folders::{ProjectDir, is_id, is_plain, join};
use self::read::{Detail, Listing, STATUS_NAME, readers};
use self::write::Writer;
use super::kind::{Kind, Place, is_made_of};
use super::{Board, Fetched};
use crate::config::{Config, same_project};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Card, Colour, Discovery, NewCard, Project, Scope, Want, Write, Written};
use crate::protocol::{Code, STATUS_TITLE, Stage, Time, text};
use crate::spread::spread;

/// How many cards are written before others get a turn at the lock.
const CARDS_PER_TURN: usize = 512;
/// Writers mostly wait for the disk, which commits all that wait together.
const WRITERS: usize = 32;
/// Looking through a project's folders takes about as long as reading this many files.
const FILES_A_PROJECT: usize = 64;

pub static KIND: Kind = Kind {
    open,
    needs: &[],
    takes: &[],
    check: |_| Ok(()),
    is_person: |name| is_made_of(name, " @.-_+'"),
    people: "it takes plain names",
    place: Place::Folder(folder),
};

pub fn open(config: &Arc<Config>, author: &str) -> Result<Arc<dyn Board>> {
    // In a comment's heading, brackets after the name hold its number.
    let author = text::inert(author, 80).replace(['(', ')'], "").trim().to_owned();
    let author = if author.is_empty() { thread::SOMEONE.to_owned() } else { author };
    Ok(Arc::new(LocalBoard { root: folder(config), config: config.clone(), author, moved: Mutex::default() }))
}

/// The folder that holds the board.
pub fn folder(config: &Config) -> PathBuf {
    config.path(config.board.path.as_deref().unwrap_or("board".as_ref()))
}

struct LocalBoard {
    config: Arc<Config>,
    root: PathBuf,
    author: String,
    /// The id that each card has since we moved it, by the path that it is known by.
    moved: Mutex<FxHashMap<PathBuf, String>>,
}

impl LocalBoard {
    fn lock(&self, take: fn(&File) -> io::Result<()>) -> Result<File> {
        let folder = File::open(&self.root).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Error::usage(format!("there is no board at {}", self.root.display()))
                .hint("Run `sweepboard init` to make it, or correct board.path in the config."),
            _ => Error::io("open", &self.root, cause),
        })?;
        take(&folder).map_err(|cause| Error::io("lock", &self.root, cause))?;
        Ok(folder)
    }

    fn project(&self, name: &str) -> Result<ProjectDir<'_>> {
        if !is_plain(name) {
            let error = Error::usage(format!("`{name}` can't be the name of a project's folder"));
            return Err(error.hint("Use a name with no slash that doesn't start with a dot."));
        }
        let path = self.root.join(name);
        let shown = path.strip_prefix(self.config.root()).unwrap_or(&path).to_string_lossy().into_owned();
        Ok(ProjectDir { config: &self.config.board, path, shown })
    }

    fn project_names(&self) -> Result<Vec<String>> {
        folders::entries(&self.root).map(|(_, names)| names).map_err(|cause| Error::io("list", &self.root, cause))
    }

    /// Where we last put the card, and where it was when it got its id.
    fn known_places(&self, project: &ProjectDir, id: &str) -> Vec<String> {
        let moved = self.moved.lock().unwrap_or_else(PoisonError::into_inner).get(&project.path.join(id)).cloned();
        [id.to_owned()].into_iter().chain(moved).filter(|id| is_id(id)).collect()
    }

    fn remember_move(&self, project: &ProjectDir, id: &str, to: String) {
        self.moved.lock().unwrap_or_else(PoisonError::into_inner).insert(project.path.join(id), to);
    }

    fn describe(&self, name: String) -> Result<Project> {
        let folder = self.project(&name)?;
        let statuses = |only: Option<Stage>| {
            let detail = |stage| only.is_none_or(|only| only == stage).then_some(Detail::Head);
            folder.list(detail, |_| true).map(|listing| listing.all().filter(Card::is_status).collect::<Vec<_>>())
        };
        let found = statuses(Some(Stage::NeedsHuman))
            .and_then(|found| if found.is_empty() { statuses(None) } else { Ok(found) });
        Ok(Project {
            id: name.clone(),
            name,
            marked: true,
            colour: updates::colour(&folder.path),
            fault: found.as_ref().err().map(Error::with_hint),
            statuses: found.unwrap_or_default(),
            url: Some(folder.shown),
            ..Project::default()
        })
    }

    /// All the scopes asked of one project come from one listing, so that a card in transit is in exactly one.
    fn list_together(&self, project: &str, scopes: &[Scope]) -> Result<Vec<Vec<Card>>> {
        let detail = |stage| {
            let detail = if stage == Stage::Done { Detail::Head } else { Detail::Whole };
            scopes.iter().any(|&scope| scope.covers(stage)).then_some(detail)
        };
        let Listing { mut open, mut done } = self.project(project)?.list(detail, |_| true)?;
        open.retain(|card| !card.is_status());
        done.retain(|card| !card.is_status());
        let lists = scopes.iter().enumerate().map(|(at, &scope)| {
            let cards = if scope == Scope::Done { &mut done } else { &mut open };
            let asked_again = scopes[at + 1..].iter().any(|&later| (later == Scope::Done) == (scope == Scope::Done));
            let mut cards = if asked_again { cards.clone() } else { std::mem::take(cards) };
            cards.retain(|card| scope.covers(card.column));
            cards
        });
        Ok(lists.collect())
    }

    fn read_one(&self, want: &Want) -> Result<Option<Card>> {
        let project = self.project(&want.project)?;
        let known = self.known_places(&project, &want.card);
        if known.is_empty() {
            return Ok(None);
        }
        if let Some(card) = known.iter().find_map(|id| project.read(id)) {
            return Ok(Some(card));
        }
        if let Some(card) = project.namesakes(&want.card)?.iter().find_map(|id| project.read(id)) {
            return Ok(Some(card));
        }
        if let Some(card) = known.iter().filter(|id| project.reappears(id)).find_map(|id| project.read(id)) {
            return Ok(Some(card));
        }
        // Only a whole listing can tell a card that is gone from one in transit or in a nested folder.
        let listed = project.list(|_| Some(Detail::Whole), |name| name == folders::split(&want.card).1)?;
        Ok(listed.all().next())
    }

    fn write_card(&self, writes: &[&Write], by: Option<SystemTime>) -> Result<Vec<Result<Written>>> {
        if by.is_some_and(|by| SystemTime::now() > by) {
            return Err(Error::new(ErrorKind::Limited, "the time for writing ran out").hint("Sweep again."));
        }
        let edits: Vec<_> = writes.iter().map(|write| &write.edit).collect();
        Ok(Writer::new(self, self.project(writes[0].project)?, writes[0].card).write(&edits))
    }
}

#[async_trait]
impl Board for LocalBoard {
    fn is_hosted(&self) -> bool {
        false
    }

    fn now(&self) -> Option<Time> {
        Some(Utc::now())
    }

    async fn projects(&self) -> Result<Discovery> {
        let _lock = self.lock(File::lock_shared)?;
        let (names, mut projects) = (self.project_names()?, Vec::new());
        let threads = readers(names.len() * FILES_A_PROJECT);
        spread(&names, threads, |name| self.describe(name.clone()), |project| projects.push(project));
        Ok(Discovery { projects: projects.into_iter().collect::<Result<_>>()?, passed_over: Vec::new() })
    }

    async fn fetch(&self, lists: &[(&str, Scope)], reads: &[Want]) -> Fetched {
        let _lock = match self.lock(File::lock_shared) {
            Ok(lock) => lock,
            Err(error) => {
                return Fetched { lists: vec![Err(error.clone()); lists.len()], reads: vec![Err(error); reads.len()] };
            }
        };
        let mut read = Vec::with_capacity(reads.len());
        spread(reads, readers(reads.len()), |want| self.read_one(want), |card| read.push(card));
        let mut scopes: FxHashMap<&str, Vec<Scope>> = FxHashMap::default();
        lists.iter().for_each(|&(project, scope)| scopes.entry(project).or_default().push(scope));
        let (projects, mut listed) = (Vec::from_iter(scopes), FxHashMap::default());
        let list = |(project, scopes): &(&str, Vec<Scope>)| {
            (project.to_string(), self.list_together(project, scopes).map(Vec::into_iter))
        };
        spread(&projects, readers(projects.len() * FILES_A_PROJECT), list, |lists| listed.extend([lists]));
        let next = |&(project, _): &(&str, Scope)| match listed.get_mut(project) {
            Some(Err(error)) => Err(error.clone()),
            lists => Ok(lists.into_iter().flatten().find_map(Iterator::next).unwrap_or_default()),
        };
        Fetched { lists: lists.iter().map(next).collect(), reads: read }
    }

    async fn write(&self, writes: &[Write<'_>], by: Option<SystemTime>) -> Vec<Result<Written>> {
        // Grouped by file name, since two copies of one card may know it by its ids before and after a move.
        let file = |at: &usize| (writes[*at].project, folders::split(&writes[*at].card.id).1);
        let mut order: Vec<usize> = (0..writes.len()).collect();
        order.sort_by_key(file);
        let files: Vec<&[usize]> = order.chunk_by(|a, b| file(a) == file(b)).collect();
        let mut results = Vec::with_capacity(writes.len());
        for turn in files.chunks(CARDS_PER_TURN) {
            let lock = self.lock(File::lock);
            let write_file = |places: &&[usize]| {
                let mut places = places.to_vec();
                places.sort_by_key(|&at| &writes[at].card.id);
                let cards = places.chunk_by(|&a, &b| writes[a].card.id == writes[b].card.id);
                let each = cards.flat_map(|places| {
                    let own: Vec<&Write> = places.iter().map(|&at| &writes[at]).collect();
                    let done = lock.as_ref().map_err(Error::clone).and_then(|_| self.write_card(&own, by));
                    places.iter().copied().zip(done.unwrap_or_else(|error| vec![Err(error); own.len()]))
                });
                each.collect::<Vec<_>>()
            };
            spread(turn, WRITERS, write_file, |done| results.extend(done));
        }
        results.sort_by_key(|(at, _)| *at);
        results.into_iter().map(|(_, result)| result).collect()
    }

    async fn create(&self, project: &str, card: &NewCard) -> Result<Card> {
        let (project, text) = (self.project(project)?, patch::new_card(&card.title, &card.description));
        let name = match Code::in_title(&card.title) {
            Some((code, _)) => format!("{code}.md"),
            None if card.title == STATUS_TITLE => format!("{STATUS_NAME}.md"),
            None => format!("card-{}.md", &text::sha256(&card.title)[..8]),
        };
        if let (_, Some(fault)) = disk::decode(text.as_bytes()) {
            return Err(Error::usage(format!("the new card {fault}")));
        }
        let _lock = self.lock(File::lock)?;
        let column = project.make_column(card.column)?;
        let id = join(&column, &name);
        let made = disk::create(&project.path.join(&id), text.as_bytes());
        let made = made.map_err(|cause| project.fail("write", &id, cause))?;
        let id = join(&column, &made.file_name().unwrap_or_default().to_string_lossy());
        project.read(&id).ok_or_else(|| project.gone(&id))
    }

    async fn post_update(&self, project: &str, colour: Colour, title: &str, text: &str) -> Result<()> {
        let (project, _lock) = (self.project(project)?, self.lock(File::lock)?);
        let posted = updates::post(&project.path, Utc::now(), colour, title, text);
        posted.map_err(|cause| project.fail("write", updates::FILE_NAME, cause))
    }

    async fn setup(&self, name: &str, dry: bool) -> Result<(bool, Vec<String>)> {
        let names = if self.root.exists() { self.project_names()? } else { Vec::new() };
        let existing =
            names.iter().find(|each| *each == name).or_else(|| names.iter().find(|each| same_project(each, name)));
        let project = self.project(existing.map_or(name, String::as_str))?;
        let columns = if existing.is_some() { project.columns()? } else { Vec::new() };
        let wanted = Stage::COLUMNS.into_iter().map(|stage| project.column(stage, &columns));
        let missing: Vec<String> = wanted.filter(|(_, exists)| !exists).map(|(name, _)| name).collect();
        for column in missing.iter().filter(|_| !dry) {
            fs::create_dir_all(project.path.join(column)).map_err(|cause| project.fail("make", column, cause))?;
        }
        let lines = match existing {
            Some(_) => {
                missing.iter().map(|column| format!("create the folder {}", join(&project.shown, column))).collect()
            }
            None => vec![format!("create the project {}, with a folder for each column", project.shown)],
        };
        Ok((existing.is_some(), lines))
    }

    async fn find(&self, project: &str, code: Code) -> Result<Vec<Card>> {
        let (project, _lock) = (self.project(project)?, self.lock(File::lock_shared)?);
        // A file that is named after another code is opened only if no likelier one has this code in its title.
        let likely = |name: &str| Code::leading(name).is_none_or(|(named, _)| named == code);
        let ids = |named: &dyn Fn(&str) -> bool| {
            let heads = project.list(|_| Some(Detail::Head), named)?.all();
            Ok::<Vec<_>, Error>(heads.filter(|card| card.code() == Some(code)).map(|card| card.id).collect())
        };
        let found = ids(&likely).and_then(|found| if found.is_empty() { ids(&|_| true) } else { Ok(found) })?;
        found.iter().map(|id| project.read(id).ok_or_else(|| project.gone(id))).collect()
    }
}
