//! Files to cards. A listed file costs one open, one read and one close.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::time::Duration;

use chrono::TimeDelta;

use super::disk::{self, HEAD_BYTES};
use super::folders::{Folder, ProjectDir, join, split};
use super::page::Page;

use super::thread;
use crate::error::{Error, Result};
use crate::model::{Card, CardText, Thread};
use crate::protocol::{Code, Header, STATUS_TITLE, Stage, Time};
use crate::spread::{CORES, spread};

pub const STATUS_NAME: &str = "STATUS";

const FILES_PER_JOB: usize = 48;
/// A thread costs about as much to start as this many files to read.
const FILES_PER_READER: usize = 128;
const MAX_THREADS: usize = 8;
const MAX_COMMENTS: usize = 100_000;
const ATTEMPTS: u64 = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Title and header, of a card that has a code. Any other may be a Status card, and is read whole.
    Head,
    Whole,
}

/// Open and Done cards are gathered apart, as they are asked for, since a card is costly to move about.
pub struct Listing {
    pub open: Vec<Card>,
    pub done: Vec<Card>,
}

impl Listing {
    pub fn all(self) -> impl Iterator<Item = Card> {
        self.open.into_iter().chain(self.done)
    }
}

/// How many threads should read this many files.
pub fn readers(files: usize) -> usize {
    if files < 2 * FILES_PER_READER { 1 } else { CORES.min(MAX_THREADS).min(files / FILES_PER_READER) }
}

/// The title of a file, which is its name if it has no title line.
pub fn title<'a>(page: &Page<'a>, id: &'a str) -> &'a str {
    let name = split(id).1;
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    page.title().unwrap_or(if stem.eq_ignore_ascii_case(STATUS_NAME) { STATUS_TITLE } else { stem })
}

impl ProjectDir<'_> {
    /// The cards in the stages for which `detail` gives one, among the file names that pass `named`.
    pub fn list(
        &self,
        detail: impl Fn(Stage) -> Option<Detail> + Sync,
        named: impl Fn(&str) -> bool,
    ) -> Result<Listing> {
        for attempt in 0..ATTEMPTS {
            std::thread::sleep(Duration::from_millis(attempt * attempt));
            let Some(mut folders) = self.snapshot(|stage| detail(stage).is_some())? else { continue };
            folders.iter_mut().for_each(|folder| folder.files.retain(|name| named(name)));
            if let Some(cards) = self.read_all(&folders, &detail)? {
                return Ok(cards);
            }
        }
        Err(self.fail("list", "", "its files keep moving").hint("Try again when whatever moves them has finished."))
    }

    /// `None` if a file has gone since it was listed.
    fn read_all(&self, folders: &[Folder], detail: impl Fn(Stage) -> Option<Detail>) -> Result<Option<Listing>> {
        let count = |done: bool| -> usize {
            folders.iter().filter(|folder| folder.is_done() == done).map(|folder| folder.files.len()).sum()
        };
        let mut listing = Listing { open: Vec::with_capacity(count(false)), done: Vec::with_capacity(count(true)) };
        let mut failure = None;
        let wanted = folders.iter().filter_map(|folder| Some((folder, detail(folder.stage)?)));
        let jobs: Vec<_> = wanted
            .flat_map(|(folder, detail)| folder.files.chunks(FILES_PER_JOB).map(move |names| (folder, names, detail)))
            .collect();
        let read = |&(folder, names, detail): &_| (Folder::is_done(folder), self.read_some(folder, names, detail));
        spread(&jobs, readers(count(false) + count(true)), read, |some| match some {
            (true, Ok(cards)) => listing.done.extend(cards),
            (false, Ok(cards)) => listing.open.extend(cards),
            (_, Err(cause)) => failure = Some(cause),
        });
        match failure {
            None => Ok(Some(listing)),
            Some(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Some(cause) => Err(self.fail("list", "", cause)),
        }
    }

    fn read_some(&self, folder: &Folder, names: &[String], detail: Detail) -> io::Result<Vec<Card>> {
        let opened = File::open(self.path.join(&folder.name))?;
        let mut cards = Vec::with_capacity(names.len());
        let mut buffer = Vec::with_capacity(HEAD_BYTES);
        for name in names {
            let card = self.read_file(&opened, join(&folder.name, name), folder.stage, detail, &mut buffer)?;
            // A README tells people about the folder.
            if card.code().is_some() || !name.eq_ignore_ascii_case("README.md") {
                cards.push(card);
            }
        }
        Ok(cards)
    }

    /// One card with its whole thread and its time of saving, or `None` if there is no such file.
    pub fn read(&self, id: &str) -> Option<Card> {
        let folder = split(id).0;
        let opened = File::open(self.path.join(folder)).ok()?;
        let read = self.read_file(
            &opened,
            id.to_owned(),
            self.stage_of(folder),
            Detail::Whole,
            &mut Vec::with_capacity(HEAD_BYTES),
        );
        let mut card = read.ok()?;
        card.modified = card.modified.max(saved(self.path.join(id).metadata()));
        Some(card)
    }

    /// Fails only for a file that isn't there. Anything else that is wrong with it is the card's fault.
    fn read_file(
        &self,
        folder: impl AsFd,
        id: String,
        stage: Stage,
        detail: Detail,
        buffer: &mut Vec<u8>,
    ) -> io::Result<Card> {
        let opened = disk::open(folder, split(&id).1).and_then(|file| {
            // A file gives all that it has, so a short read needs no second one to find the end.
            buffer.clear();
            rustix::io::read(&file, rustix::buffer::spare_capacity(buffer))?;
            if buffer.len() == buffer.capacity() {
                *buffer = disk::read_on(&file, std::mem::take(buffer))?;
            }
            Ok(file)
        });
        let (text, mut fault) = match &opened {
            Ok(_) => disk::decode(buffer),
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                ("".into(), Some(format!("can't be read: {cause}. Check the file and its permissions")))
            }
            Err(_) if self.path.join(&id).is_symlink() => {
                ("".into(), Some("is a broken link. Mend or delete it".into()))
            }
            Err(_) if id.contains(char::REPLACEMENT_CHARACTER) => {
                ("".into(), Some("has a name that is not UTF-8. Rename it".into()))
            }
            Err(_) => return Err(ErrorKind::NotFound.into()),
        };
        let saved = || opened.as_ref().map_or(Time::UNIX_EPOCH, |file| saved(file.metadata()));
        let (text, thread) = contents(&text, &id, detail, &mut fault, saved);
        let (folder, url) = (split(&id).0, join(&self.shown, &id));
        let mut card = Card {
            text,
            thread,
            column: stage,
            column_name: (stage == Stage::Aside).then(|| if folder.is_empty() { "no column" } else { folder }.into()),
            archived: stage == Stage::Done && folder.contains('/'),
            fault: fault.map(|fault| format!("{url} {fault}")),
            url: Some(url),
            id,
            ..Card::default()
        };
        if let [first, .., last] | [first @ last] = card.comments() {
            (card.created, card.modified) = (first.created, last.created);
        }
        if card.is_status() {
            // Saving a file renews its age. So that the same Status card is always the oldest, the name decides.
            let copy = split(&card.id).1.strip_suffix(".md") != Some(STATUS_NAME);
            (card.created, card.modified) =
                (Time::UNIX_EPOCH + TimeDelta::seconds(copy.into()), card.modified.max(saved()));
        }
        Ok(card)
    }

    pub fn gone(&self, id: &str) -> Error {
        let message = format!("{} was moved, renamed or deleted", join(&self.shown, id));
        Error::new(crate::error::ErrorKind::Stale, message).hint("Try again.")
    }
}

fn saved(file: io::Result<std::fs::Metadata>) -> Time {
    file.and_then(|file| file.modified()).map_or(Time::UNIX_EPOCH, |time| thread::to_second(time.into()))
}

fn contents(
    text: &str,
    id: &str,
    detail: Detail,
    fault: &mut Option<String>,
    saved: impl FnOnce() -> Time,
) -> (CardText, Option<Thread>) {
    let head = (detail == Detail::Head).then(|| Page::parse_head(text));
    if let Some(head) = head.filter(|head| Code::in_title(title(head, id)).is_some()) {
        let description = head.description(&[]);
        let header = Header::locate(&description).map_or("", |line| &description[line]);
        return (CardText::new(title(&head, id), header), None);
    }
    let page = Page::parse(text);
    // Nothing may be decided from part of a thread, or from a garbled one.
    let mut pieces = if fault.is_some() { Vec::new() } else { page.pieces() };
    if pieces.len() > MAX_COMMENTS {
        *fault = Some(format!("is over the limit of {MAX_COMMENTS} comments. Delete old ones"));
        pieces.clear();
    }
    (
        CardText::new(title(&page, id), page.description(&pieces)),
        Some(Thread::whole(thread::comments(page.text, &pieces, saved))),
    )
}
