//! What both fakes keep: a board with people and a clock, in no service's terms.

mod server;
mod traffic;
mod view;

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::{TimeDelta, Utc};
use sweepboard::model::{Colour, Completion};
use sweepboard::protocol::{Stage, Time};

pub use server::{Fake, Reply, Service, TOKEN};
pub use traffic::{At, Counts, Failure, Faults, When};
pub use view::BoardView;

/// Owns the token.
pub const BOT: &str = "bot";
pub const MAINTAINER: &str = "maintainer";
/// Can only comment, like anyone not in [`World::people`].
pub const STRANGER: &str = "stranger";
/// A deleted account: served as a null author.
pub const GHOST: &str = "ghost";

/// Unique among all kinds of object, and rising with time.
pub type Id = u64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Comment,
    Write,
    Admin,
}

/// Behaviour that a service may or may not have. All are off at first, and a fake ignores those of the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Switch {
    MoveBumpsModified,
    CommentEditBumpsModified,
    CrlfBodies,
    StripTrailingSpaces,
    /// Later objects are served with smaller ids.
    DescendingIds,
    /// A list that changes during a walk skips or repeats entries.
    PositionalCursors,
    NoDateHeader,
    /// One that only one service has, named by a constant of its fake.
    Own(&'static str),
}

#[derive(Debug, Clone)]
pub struct Project {
    pub id: Id,
    pub name: String,
    pub closed: bool,
    pub columns: Vec<Column>,
    /// Oldest first.
    pub updates: Vec<Update>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    pub id: Id,
    pub name: String,
}

#[derive(Debug, Clone)]
pub struct Update {
    pub id: Id,
    pub colour: Colour,
    /// Empty on GitHub, which has none.
    pub title: String,
    pub text: String,
    pub created: Time,
}

/// Only GitHub has any but the first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Issue,
    Draft,
    Pull,
    Redacted,
}

#[derive(Debug, Clone, Default)]
pub struct Card {
    pub id: Id,
    pub kind: Kind,
    pub title: String,
    pub description: String,
    /// Asana's rich text, where the description has formatting.
    pub html: Option<String>,
    pub author: String,
    /// Who changed the description and when, oldest first.
    pub edits: Vec<(String, Time)>,
    /// Who changed the title and when, oldest first.
    pub renames: Vec<(String, Time)>,
    pub completion: Completion,
    pub created: Time,
    pub modified: Time,
    /// One for each project that it is in.
    pub places: Vec<Place>,
    pub blocked_by: Vec<Id>,
    /// Oldest first.
    pub comments: Vec<Comment>,
    pub deleted_comments: usize,
    /// Edits and moves, oldest first, each with the subtype of Asana's story for it.
    pub history: Vec<(&'static str, Comment)>,
}

#[derive(Debug, Clone, Default)]
pub struct Place {
    pub project: Id,
    pub column: Option<Id>,
    /// The column before the last move, which a lagging list still shows.
    pub previous: Option<Id>,
    pub archived: bool,
    pub added: Time,
    pub moved: Time,
    pub moved_by: String,
}

#[derive(Debug, Clone, Default)]
pub struct Comment {
    pub id: Id,
    pub author: String,
    pub text: String,
    pub created: Time,
    pub edited: Option<(String, Time)>,
}

impl Card {
    pub fn place(&self, project: Id) -> Option<&Place> {
        self.places.iter().find(|place| place.project == project)
    }
}

#[derive(Default)]
pub struct World {
    pub projects: Vec<Project>,
    /// In board order, which is the order of creation.
    pub cards: BTreeMap<Id, Card>,
    pub people: BTreeMap<String, Access>,
    pub switches: BTreeSet<Switch>,
    /// How far the board's clock is ahead of this machine's.
    pub offset: TimeDelta,
    pub faults: Faults,
    pub counts: Counts,
    /// Invalid requests, and mistakes that the service would let pass. Any left when the [`Fake`] drops fail the test.
    pub violations: Vec<String>,
    last_id: Id,
    card_of_comment: HashMap<Id, Id>,
    own: HashMap<TypeId, Box<dyn Any + Send>>,
}

impl World {
    pub fn new() -> Self {
        let people = [(BOT, Access::Write), (MAINTAINER, Access::Admin), (STRANGER, Access::Comment)];
        Self { people: people.map(|(name, access)| (name.to_owned(), access)).into(), ..Self::default() }
    }

    /// The same board, people and clock, with no faults, counts or state that only one service has.
    pub fn copy(&self) -> Self {
        Self {
            projects: self.projects.clone(),
            cards: self.cards.clone(),
            people: self.people.clone(),
            switches: self.switches.clone(),
            offset: self.offset,
            last_id: self.last_id,
            card_of_comment: self.card_of_comment.clone(),
            ..Self::default()
        }
    }

    pub fn now(&self) -> Time {
        Utc::now() + self.offset
    }

    /// Moves the board's clock on, or back.
    pub fn advance(&mut self, seconds: i64) {
        self.offset += TimeDelta::seconds(seconds);
    }

    pub fn new_id(&mut self) -> Id {
        self.last_id += 1;
        1000 + self.last_id
    }

    pub fn is_on(&self, switch: Switch) -> bool {
        self.switches.contains(&switch)
    }

    pub fn access(&self, person: &str) -> Access {
        self.people.get(person).copied().unwrap_or(Access::Comment)
    }

    /// State that only one service has, made on first use.
    pub fn own<T: Default + Send + 'static>(&mut self) -> &mut T {
        self.own.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(T::default())).downcast_mut().unwrap()
    }

    pub fn peek<T: 'static>(&self) -> Option<&T> {
        self.own.get(&TypeId::of::<T>())?.downcast_ref()
    }

    /// A project with the usual eight columns.
    pub fn add_project(&mut self, name: &str) -> Id {
        self.add_project_with(name, &Stage::COLUMNS.map(Stage::column_name))
    }

    pub fn add_project_with(&mut self, name: &str, columns: &[impl AsRef<str>]) -> Id {
        let id = self.new_id();
        let columns = columns.iter().map(|name| Column { id: self.new_id(), name: name.as_ref().into() }).collect();
        self.projects.push(Project { id, name: name.into(), closed: false, columns, updates: Vec::new() });
        id
    }

    pub fn project(&self, id: Id) -> Option<&Project> {
        self.projects.iter().find(|project| project.id == id)
    }

    #[track_caller]
    pub fn project_mut(&mut self, id: Id) -> &mut Project {
        self.projects.iter_mut().find(|project| project.id == id).expect("no such project")
    }

    /// The column with this name, or else the one for the same stage: `build` finds `3 - Build`.
    #[track_caller]
    pub fn column(&self, project: Id, name: &str) -> Id {
        let columns = &self.project(project).expect("no such project").columns;
        let stage = Stage::from_column(name);
        let same_stage = || columns.iter().find(|column| stage.is_some() && Stage::from_column(&column.name) == stage);
        let found = columns.iter().find(|column| column.name == name).or_else(same_stage);
        found.unwrap_or_else(|| panic!("no column {name}")).id
    }

    pub fn column_name(&self, place: &Place) -> Option<&str> {
        let column = self.project(place.project)?.columns.iter().find(|column| Some(column.id) == place.column)?;
        Some(&column.name)
    }

    /// A card in no project yet.
    pub fn new_card(&mut self, author: &str, title: &str, description: &str) -> Id {
        let (id, now) = (self.new_id(), self.now());
        let (author, title, description) = (author.into(), title.into(), description.into());
        self.cards.insert(id, Card { id, author, title, description, created: now, modified: now, ..Card::default() });
        id
    }

    /// A maintainer's card. One in Done is completed too.
    #[track_caller]
    pub fn add_card(&mut self, project: Id, column: &str, title: &str, description: &str) -> Id {
        let card = self.new_card(MAINTAINER, title, description);
        self.place(card, project, Some(self.column(project, column)), MAINTAINER);
        if Stage::from_column(column) == Some(Stage::Done) {
            self.card_mut(card).completion = Completion::Completed;
        }
        card
    }

    /// The card with this title, or the only one whose title contains it.
    #[track_caller]
    pub fn find(&self, title: &str) -> Id {
        let exact: Vec<_> = self.cards.values().filter(|card| card.title == title).collect();
        let part = || self.cards.values().filter(|card| card.title.contains(title)).collect();
        match if exact.is_empty() { part() } else { exact }.as_slice() {
            [card] => card.id,
            found => panic!("{} cards match {title:?}", found.len()),
        }
    }

    #[track_caller]
    pub fn card(&self, title: &str) -> &Card {
        &self.cards[&self.find(title)]
    }

    #[track_caller]
    pub fn card_mut(&mut self, id: Id) -> &mut Card {
        self.cards.get_mut(&id).expect("no such card")
    }

    /// The card, marked as modified now.
    #[track_caller]
    pub fn touch(&mut self, id: Id) -> &mut Card {
        let now = self.now();
        let card = self.card_mut(id);
        card.modified = now;
        card
    }

    /// Puts the card in a column of a project, adding it to the project if need be.
    pub fn place(&mut self, card: Id, project: Id, column: Option<Id>, by: &str) {
        let name =
            self.project(project).and_then(|project| project.columns.iter().find(|each| Some(each.id) == column));
        if let Some(name) = name.filter(|_| self.cards[&card].place(project).is_some()).map(|each| each.name.clone()) {
            let text = format!("moved this task to \"{name}\" in {}", self.project_mut(project).name);
            self.record(card, by, "section_changed", &text);
        }
        let (now, bumps) = (self.now(), self.is_on(Switch::MoveBumpsModified));
        let card = if bumps { self.touch(card) } else { self.card_mut(card) };
        let moved =
            Place { project, column, previous: column, archived: false, added: now, moved: now, moved_by: by.into() };
        match card.places.iter_mut().find(|place| place.project == project) {
            Some(place) => {
                *place = Place { previous: place.column, archived: place.archived, added: place.added, ..moved }
            }
            None => card.places.push(moved),
        }
    }

    /// A maintainer drags the card, in the first project that it is in.
    #[track_caller]
    pub fn drag(&mut self, card: Id, column: &str) {
        let project = self.cards[&card].places[0].project;
        self.place(card, project, Some(self.column(project, column)), MAINTAINER);
    }

    /// Replaces the description with plain text.
    pub fn describe(&mut self, card: Id, by: &str, description: &str) {
        let description = self.stored(description);
        let edited = self.touch(card);
        (edited.description, edited.html) = (description, None);
        edited.edits.push((by.into(), edited.modified));
        self.record(card, by, "notes_changed", "changed the description");
    }

    pub fn rename(&mut self, card: Id, by: &str, title: &str) {
        let renamed = self.touch(card);
        renamed.title = title.into();
        renamed.renames.push((by.into(), renamed.modified));
        self.record(card, by, "name_changed", "changed the name");
    }

    fn record(&mut self, card: Id, by: &str, subtype: &'static str, text: &str) {
        let entry =
            Comment { id: self.new_id(), author: by.into(), text: text.into(), created: self.now(), edited: None };
        self.card_mut(card).history.push((subtype, entry));
    }

    pub fn complete(&mut self, card: Id, completion: Completion) {
        self.touch(card).completion = completion;
    }

    pub fn comment(&mut self, card: Id, by: &str, text: &str) -> Id {
        let (id, text) = (self.new_id(), self.stored(text));
        self.card_of_comment.insert(id, card);
        let card = self.touch(card);
        card.comments.push(Comment { id, author: by.into(), text, created: card.modified, edited: None });
        id
    }

    pub fn find_comment(&self, id: Id) -> Option<(&Card, &Comment)> {
        let card = self.cards.get(self.card_of_comment.get(&id)?)?;
        Some((card, card.comments.iter().rfind(|comment| comment.id == id)?))
    }

    #[track_caller]
    pub fn edit_comment(&mut self, id: Id, by: &str, text: &str) {
        let (card, now, text) = (self.card_of_comment[&id], self.now(), self.stored(text));
        let card = if self.is_on(Switch::CommentEditBumpsModified) { self.touch(card) } else { self.card_mut(card) };
        let comment = card.comments.iter_mut().rfind(|comment| comment.id == id).expect("no such comment");
        (comment.text, comment.edited) = (text, Some((by.into(), now)));
    }

    #[track_caller]
    pub fn delete_comment(&mut self, id: Id) {
        let card = self.card_of_comment.remove(&id).expect("no such comment");
        let card = self.card_mut(card);
        card.comments.retain(|comment| comment.id != id);
        card.deleted_comments += 1;
    }

    /// The comments that a list shows: all but those younger than [`Faults::comment_lag`].
    pub fn listed_comments<'a>(&self, card: &'a Card) -> &'a [Comment] {
        if self.faults.comment_lag.is_zero() {
            return &card.comments;
        }
        let shown = self.now() - self.faults.comment_lag;
        &card.comments[..card.comments.partition_point(|comment| comment.created <= shown)]
    }

    pub fn post_update(&mut self, project: Id, colour: Colour, title: &str, text: &str) -> Id {
        let (id, created) = (self.new_id(), self.now());
        self.project_mut(project).updates.push(Update { id, colour, title: title.into(), text: text.into(), created });
        id
    }

    fn stored(&self, text: &str) -> String {
        if !self.is_on(Switch::StripTrailingSpaces) {
            return text.into();
        }
        text.split('\n').map(|line| line.trim_end_matches(' ')).collect::<Vec<_>>().join("\n")
    }

    /// A description or comment as the service sends it.
    pub fn served(&self, text: &str) -> String {
        if self.is_on(Switch::CrlfBodies) { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.into() }
    }
}
