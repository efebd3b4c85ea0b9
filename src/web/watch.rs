//! The one look that all tabs share. Nothing runs in the background: the board is read when a page asks and the
//! [pace](super::pace) allows.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use super::overview::Sheet;
use super::pace;
use super::sight::Sight;
use crate::board::http::{for_a_person, locked};
use crate::board::{self, Board};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::{Back, Snapshot};
use crate::protocol::Stage;
use crate::steer::Found;
use crate::sweep::{self, Look};

/// How long a hosted board's lists may take to show a write.
const LAG: Duration = Duration::from_secs(10);

pub struct Watch {
    author: String,
    reader: tokio::sync::Mutex<Reader>,
    /// Apart from the reader, so that a slow look holds up no card and no log.
    latest: Mutex<Option<Arc<Sight>>>,
}

struct Reader {
    config: Arc<Config>,
    /// When the config file was saved.
    saved: Option<SystemTime>,
    board: Arc<dyn Board>,
    /// A failure is kept too, so that a board that is down is asked no more often than one that is up.
    sheet: Result<Sheet>,
    calls: usize,
    due: Instant,
}

fn saved(config: &Config) -> Option<SystemTime> {
    config.file.metadata().and_then(|file| file.modified()).ok()
}

/// Why no project at all could be listed.
fn total_fault(snapshot: &Snapshot) -> Option<&str> {
    let faults = snapshot.projects.iter().map(|loaded| loaded.project.fault.as_deref());
    faults.collect::<Option<Vec<_>>>()?.pop()
}

impl Watch {
    pub fn new(config: Arc<Config>, board: Arc<dyn Board>, author: &str) -> Self {
        let sheet = Err(Error::failed("the board has not been read"));
        let reader = Reader { saved: saved(&config), config, board, sheet, calls: 0, due: Instant::now() };
        Self { author: author.to_owned(), reader: reader.into(), latest: Mutex::default() }
    }

    /// What the page shows, read again if that is due.
    pub async fn sheet(&self) -> Result<Sheet> {
        let mut reader = self.reader.lock().await;
        let began = Instant::now();
        if began >= reader.due {
            reader.sheet = self.look(&mut reader).await.and_then(|sight| self.publish(sight));
            reader.due = Instant::now() + pace::after_look(&reader.config, reader.calls, began.elapsed());
        }
        reader.sheet.clone()
    }

    /// The latest look, however old.
    pub async fn sight(&self) -> Result<Arc<Sight>> {
        loop {
            if let Some(sight) = locked(&self.latest).clone() {
                return Ok(sight);
            }
            self.sheet().await?;
        }
    }

    /// The config as it is saved now, and its board.
    pub async fn source(&self) -> Result<(Arc<Config>, Arc<dyn Board>)> {
        let mut reader = self.reader.lock().await;
        reader.reload(&self.author)?;
        Ok((reader.config.clone(), reader.board.clone()))
    }

    /// Has the next page that asks read the board again.
    pub async fn expire(&self) {
        self.reader.lock().await.due = Instant::now();
    }

    /// Shows a write to one card. On a hosted board that card alone is read, and the plan is made again in memory.
    pub async fn amend(&self, written: &Found) {
        let mut reader = self.reader.lock().await;
        match self.amended(written).await.map(|sight| self.publish(sight)) {
            Some(sheet) => (reader.sheet, reader.due) = (sheet, reader.due.max(Instant::now() + LAG)),
            None => reader.due = Instant::now(),
        }
    }

    async fn amended(&self, written: &Found) -> Option<Sight> {
        let Found { project, card } = written;
        let old = locked(&self.latest).clone().filter(|sight| sight.board.is_hosted())?;
        let fresh = for_a_person(old.read(written, Back::Newest)).await.ok()?;
        let mut snapshot = old.look.snapshot.clone();
        let loaded = snapshot.projects.iter_mut().find(|loaded| loaded.project.id == project.id)?;
        match loaded.cards.iter().position(|known| known.id == card.id) {
            Some(at) => loaded.cards[at] = fresh,
            None if fresh.is_status() => loaded.status = fresh,
            // It is in the Status card's totals too, so a look must count again.
            None if card.column == Stage::Done => return None,
            None => loaded.cards.push(fresh),
        }
        let look = Look { warnings: old.look.warnings.clone(), ..Look::replay(&old.config, snapshot) };
        Some(Sight::new(old.config.clone(), old.board.clone(), look, old.done.clone()))
    }

    async fn look(&self, reader: &mut Reader) -> Result<Sight> {
        reader.reload(&self.author)?;
        let (config, board) = (reader.config.clone(), reader.board.clone());
        let look = sweep::look(&config, &*board).await?;
        let (old, nothing) = (locked(&self.latest).clone(), Snapshot::default());
        let before = old.as_ref().map_or(&nothing, |old| &old.look.snapshot);
        // People can still steer the cards that they last saw, as when the allowance has run low.
        if let Some(fault) = total_fault(&look.snapshot).filter(|_| before.cards().next().is_some()) {
            return Err(Error::failed(fault));
        }
        let mut done = old.as_ref().map(|old| old.done.clone()).unwrap_or_default();
        reader.calls =
            pace::calls_of(&config, &look.snapshot) + done.follow(&config, &*board, before, &look.snapshot).await;
        Ok(Sight::new(config, board, look, done))
    }

    fn publish(&self, sight: Sight) -> Result<Sheet> {
        let sheet = Sheet::of(&sight)?;
        let old = locked(&self.latest).replace(Arc::new(sight));
        // Freeing a large board takes a twentieth of reading it, and no request need wait for that.
        tokio::task::spawn_blocking(move || drop(old));
        Ok(sheet)
    }
}

impl Reader {
    /// Every command reads the config afresh, and the page must not act on an older one.
    fn reload(&mut self, author: &str) -> Result<()> {
        let saved = saved(&self.config);
        if saved != self.saved {
            let config = Arc::new(Config::load(Some(&self.config.file))?);
            (self.board, self.config, self.saved) = (board::open(&config, author)?, config, saved);
        }
        Ok(())
    }
}
