//! Adding cards, each with a code of its own.

use std::fs::{File, TryLockError};
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Draft;
use super::census::Census;
use super::draft::one_line;
use crate::board::{Board, all_cards};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::{Card, NewCard, Project};
use crate::protocol::{Code, Stage, paths};

/// In characters. With its code, a title must fit every board, and GitHub allows 256.
pub const MAX_TITLE: usize = 220;

/// Waits until no other process on this machine is making cards under this config. The turn ends with the file.
pub(super) async fn take_turn(config: &Config) -> Result<Option<File>> {
    // A config made in memory has no file, and no other process can be using it.
    let Ok(file) = File::open(&config.file) else { return Ok(None) };
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(10)).await,
            Err(TryLockError::Error(cause)) => return Err(Error::io("lock", &config.file, cause)),
        }
    }
}

/// Adds cards to one project. While it lives, nobody else on this machine does, so keep it no longer than needed.
pub struct Adder<'a> {
    board: &'a dyn Board,
    project: &'a Project,
    cards: Vec<Card>,
    places: FxHashMap<Code, usize>,
    /// Every code in use, whether or not its card was listed.
    taken: FxHashSet<Code>,
    prefix: String,
    highest: u32,
    _turn: Option<File>,
}

impl<'a> Adder<'a> {
    pub async fn begin(board: &'a dyn Board, config: &Config, project: &'a Project) -> Result<Self> {
        let turn = take_turn(config).await?;
        Self::listing(board, config, project, turn).await
    }

    /// For adding only `draft`. A large hosted project is not listed for that, so [`Adder::cards`] may be empty.
    pub async fn for_one(board: &'a dyn Board, config: &Config, project: &'a Project, draft: &Draft) -> Result<Self> {
        let turn = take_turn(config).await?;
        if let Some(census) = Census::of(project).filter(|_| Code::in_title(&one_line(&draft.title)).is_none()) {
            let next = Self::knowing(board, config, project, census.codes().collect(), None).reserve()?;
            if let Some(taken) = census.in_use(board, &project.id, next).await? {
                return Ok(Self::knowing(board, config, project, taken.into_iter().collect(), turn));
            }
        }
        Self::listing(board, config, project, turn).await
    }

    async fn listing(board: &'a dyn Board, config: &Config, project: &'a Project, turn: Option<File>) -> Result<Self> {
        let cards = all_cards(board, &project.id).await?;
        let places: FxHashMap<_, _> =
            cards.iter().enumerate().filter_map(|(at, card)| Some((card.code()?, at))).collect();
        let adder = Self::knowing(board, config, project, places.keys().copied().collect(), turn);
        Ok(Self { cards, places, ..adder })
    }

    fn knowing(
        board: &'a dyn Board,
        config: &Config,
        project: &'a Project,
        taken: FxHashSet<Code>,
        _turn: Option<File>,
    ) -> Self {
        let prefix = config.project(&project.name).prefix.map(|prefix| prefix.to_ascii_uppercase());
        let prefix = prefix.unwrap_or_else(|| Code::usual_prefix(taken.iter().copied(), &project.name));
        let highest = taken.iter().filter(|code| code.prefix() == prefix).map(Code::number).max().unwrap_or(0);
        Self { board, project, cards: Vec::new(), places: FxHashMap::default(), taken, prefix, highest, _turn }
    }

    pub fn is_taken(&self, code: Code) -> bool {
        self.taken.contains(&code)
    }

    /// The project's cards, with those just added. Of a Done card there may be only the title and header.
    pub fn cards(&self) -> &[Card] {
        &self.cards
    }

    fn card(&self, code: Code) -> Option<&Card> {
        self.places.get(&code).map(|&at| &self.cards[at])
    }

    /// Sets the next free code aside, for a draft whose title will carry it.
    pub fn reserve(&mut self) -> Result<Code> {
        self.highest += 1;
        Code::new(&self.prefix, self.highest).ok_or_else(|| {
            Error::failed(format!("the {} codes have run out", self.prefix)).hint("Set project.prefix to another.")
        })
    }

    /// Puts the card in Backlog.
    pub async fn add(&mut self, draft: &Draft) -> Result<Card> {
        let title = one_line(&draft.title);
        let (own, name) = Code::in_title(&title).map_or((None, title.as_str()), |(code, name)| (Some(code), name));
        check_name(name)?;
        if let Some(path) = draft.files.iter().find(|path| paths::escapes(path.trim())) {
            let error = Error::usage(format!("the predicted file `{path}` is not inside the repository"));
            return Err(error.hint("Give paths from the repository's root."));
        }
        if let Some(taken) = own.and_then(|code| self.card(code)) {
            let error = Error::usage(format!("that code is taken, by \"{}\"", taken.title()));
            return Err(error.hint("Leave the code out of the title to get the next free one."));
        }
        let code = own.map_or_else(|| self.reserve(), Ok)?;
        if draft.depends.contains(&code) {
            let error = Error::usage(format!("the new card would be {code}, and so depend on itself"));
            return Err(error.hint("Correct the dependency, or add that card first."));
        }
        let new =
            NewCard { title: format!("[{code}] {name}"), description: draft.description(), column: Stage::Backlog };
        let card = self.board.create(&self.project.id, &new).await?;
        if code.prefix() == self.prefix {
            self.highest = self.highest.max(code.number());
        }
        self.taken.insert(code);
        self.places.insert(code, self.cards.len());
        self.cards.push(card.clone());
        Ok(card)
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    match name.chars().count() {
        0 => Err(Error::usage("the title is empty").hint("Say in a few words what the card is for.")),
        1..=MAX_TITLE => Ok(()),
        _ => Err(Error::usage(format!("the title is over the limit of {MAX_TITLE} characters"))
            .hint("Put the details in the description.")),
    }
}
