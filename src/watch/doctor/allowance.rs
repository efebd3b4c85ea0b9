//! What sweeps take of a hosted board's allowance. These are estimates, and they err on the high side.

use crate::config::Config;
use crate::watch::schedule::Every;

const PAGE: usize = 100;
/// How many stages one slot finishes in an hour, at most.
const STAGES_AN_HOUR: usize = 6;
/// A card that moves on gets a header, a comment, its move and its header again.
const WRITES_A_STAGE: usize = 4;
/// The lock, the dashboard and the unlock.
const WRITES_A_PROJECT: usize = 3;

#[derive(Debug, Clone, Copy)]
pub struct Load {
    pub projects: usize,
    pub open_cards: usize,
    pub slots: usize,
    pub every: Every,
}

/// An hour's use of one limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Use {
    pub what: &'static str,
    pub used: usize,
    pub allowed: usize,
}

/// With every slot busy, and the watchdog. Empty for a local board.
pub fn hourly(config: &Config, Load { projects, open_cards, slots, every }: Load) -> Vec<Use> {
    let Some(hosted) = config.board.kind.hosted() else { return Vec::new() };
    let (sweeps, checks) = (60 / every.0 as usize, 60 / Every::USUAL.0 as usize);
    let stages = slots * sweeps.min(STAGES_AN_HOUR);
    let writes = sweeps * projects * WRITES_A_PROJECT + stages * WRITES_A_STAGE;
    // Each column is listed, and each running card is read with its thread.
    let reads = (sweeps + checks) * (2 + projects * 12 + open_cards.div_ceil(PAGE) + slots * 2);
    // A write is checked before and after.
    let calls = reads + 3 * writes;
    let calls = Use { what: hosted.tariff.unit, used: calls, allowed: hosted.allowed_an_hour(&config.board) };
    let writes = hosted.tariff.writes_an_hour.map(|allowed| Use { what: "writes", used: writes, allowed });
    [calls].into_iter().chain(writes).collect()
}
