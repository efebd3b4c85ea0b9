//! The sweep's lock, for another command that must be the board's only writer for a while.

use std::time::{Duration, Instant};

use super::lock::{self, Lock, Turn};
use super::machine;
use crate::board::Board;
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::model::Loaded;

/// Between tries of this machine's lock. Those of the board's cost requests, so their pauses grow.
const PAUSE: Duration = Duration::from_millis(50);
const SHORTEST_ON_BOARD: Duration = Duration::from_millis(500);
const LONGEST_ON_BOARD: Duration = Duration::from_secs(15);

/// Sweeps are skipped until it is [released](Self::release).
pub struct Exclusive<'a> {
    board: &'a dyn Board,
    lock: Lock<'a>,
    _machine: Option<machine::Held>,
}

impl<'a> Exclusive<'a> {
    /// Waits for up to `patience`, and gives the projects with their Status cards as read under the lock.
    /// One that could not be claimed has a fault.
    pub async fn take(config: &'a Config, board: &'a dyn Board, patience: Duration) -> Result<(Self, Vec<Loaded>)> {
        let started = Instant::now();
        loop {
            let (why, pause) = match machine::lock(config, board)? {
                Err(since) => (lock::running(since, "on this machine"), PAUSE),
                Ok(_machine) => {
                    let mut held = Self { board, lock: Lock::new(config, board), _machine };
                    held.lock.bare = true;
                    let why = match held.lock.take().await {
                        Ok(Turn::Ours(snapshot, _)) => return Ok((held, snapshot.projects)),
                        Ok(Turn::Theirs(why)) => Ok(why),
                        Err(error) => Err(error),
                    };
                    held.release().await;
                    (why?, (started.elapsed() / 2).clamp(SHORTEST_ON_BOARD, LONGEST_ON_BOARD))
                }
            };
            if started.elapsed() + pause > patience {
                let error = Error::new(ErrorKind::Limited, format!("the board stays locked. {why}"));
                return Err(error.hint("Try again when it has ended."));
            }
            tokio::time::sleep(pause).await;
        }
    }

    pub fn time_left(&self) -> Duration {
        self.lock.deadline.left(self.board)
    }

    /// Another machine may soon take the lock, so no more may be written.
    pub fn has_expired(&self) -> bool {
        self.lock.deadline.has_passed(self.board)
    }

    /// A claim that can't be closed expires by itself.
    pub async fn release(mut self) {
        self.lock.release(Vec::new()).await;
    }
}
