//! The sweep's lock, for another command that must be the board's only writer for a while.

use std::time::{Duration, Instant};

use super::lock::{self, Lock, Turn};
use super::machine;
use crate::board::Board;
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::model::Snapshot;

/// Between tries where they cost no requests, and the longest between any two.
const PAUSES: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(15));

/// Sweeps are skipped until it is [released](Self::release).
pub struct Exclusive<'a> {
    board: &'a dyn Board,
    lock: Lock<'a>,
    _machine: Option<machine::Held>,
}

impl<'a> Exclusive<'a> {
    /// Waits for up to `patience`, and gives the board as loaded under the lock.
    pub async fn take(config: &'a Config, board: &'a dyn Board, patience: Duration) -> Result<(Self, Snapshot)> {
        let started = Instant::now();
        loop {
            let (why, pause) = match machine::lock(config, board)? {
                Err(since) => (lock::running(since, "on this machine"), PAUSES.0),
                Ok(_machine) => {
                    let mut held = Self { board, lock: Lock::new(config, board), _machine };
                    let why = match held.lock.take().await {
                        Ok(Turn::Ours(snapshot, _)) => return Ok((held, snapshot)),
                        Ok(Turn::Theirs(why)) => Ok(why),
                        Err(error) => Err(error),
                    };
                    held.release().await;
                    (why?, (started.elapsed() / 2).clamp(PAUSES.0 * 10, PAUSES.1))
                }
            };
            if started.elapsed() + pause > patience {
                let error = Error::new(ErrorKind::Limited, format!("the board stays locked. {why}"));
                return Err(error.hint("Try again when it has ended."));
            }
            tokio::time::sleep(pause).await;
        }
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
