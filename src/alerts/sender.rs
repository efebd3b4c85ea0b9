//! One channel's alerts in one round, which must not keep the board's lock for long.

use std::time::Duration;

use tokio::time::Instant;

use super::{Alert, Channel, PATIENCE, Venue};
use crate::config::Config;
use crate::error::{Error, ErrorKind};
use crate::protocol::text;

/// After this many failures, or this much time, a channel is left for the next round.
const MOST_FAILURES: usize = 3;
const MOST_TIME: Duration = Duration::from_secs(30);

pub struct Sender {
    pub channel: Channel,
    pub failures: Vec<Error>,
    until: Instant,
    spent: Duration,
    unsent: usize,
}

impl Sender {
    /// Alerts get half of the time that the lock has `left`, so that their marks can still be stored.
    pub fn new(channel: Channel, left: Duration) -> Self {
        Self { channel, failures: Vec::new(), until: Instant::now() + left / 2, spent: Duration::ZERO, unsent: 0 }
    }

    /// Returns whether the channel took it.
    pub async fn send(&mut self, config: &Config, alert: &Alert, venue: Option<Venue<'_>>) -> bool {
        let (started, hangs) = (Instant::now(), self.failures.iter().any(|failure| failure.kind == ErrorKind::Limited));
        if !hangs && self.failures.len() < MOST_FAILURES && self.spent < MOST_TIME && started < self.until {
            let sent = self.channel.deliver_within(PATIENCE.min(self.until - started), config, alert, venue).await;
            self.spent += started.elapsed();
            match sent {
                Ok(()) => return true,
                Err(error) => self.failures.push(error),
            }
        }
        self.unsent += 1;
        false
    }

    pub(super) fn warning(&self) -> Option<String> {
        let (unsent, why) = (text::count(self.unsent, "alert"), self.failures.last()?.with_hint());
        Some(format!("{unsent} could not be sent by {}. The next sweep tries again.", why.trim_end_matches('.')))
    }
}
