//! `[limits]`

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Config, Span};
use crate::protocol::Money;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// A run with no sign of life for this long is dead.
    pub heartbeat_timeout: Span,
    /// Takes the place of `heartbeat_timeout` after `[DELEGATING]`.
    pub delegating_timeout: Span,
    /// How long an unfinished sweep, or an outside worker's merge lock, keeps others out.
    pub lock_timeout: Span,
    /// A run older than this is dead, whatever life it shows.
    pub max_run_time: Span,
    /// An agent with no output or changes for this long is shown as stalled.
    pub stall_warning: Span,
    /// An agent with no output or changes for this long is ended.
    pub stall_timeout: Span,
    /// A card with more retries than this goes to Needs Human.
    pub max_retries: u32,
    /// This many reassignments in a row send a card to Needs Human.
    pub max_reassignments: u32,
    /// Dollars that a card may spend before a warning. Default: the profile's.
    pub warn_cost: Option<Money>,
    /// Dollars that a card may spend before it is parked. Default: the profile's.
    pub max_cost: Option<Money>,
    /// Dollars per UTC day, across all cards.
    pub daily_cost: Money,
    /// This many cards in a row parked by failure pause the project.
    pub max_parked_in_a_row: u32,
    /// Cards done between retrospectives.
    pub retrospective_every: u32,
    /// How often a kind of failure must be seen to become a pattern.
    pub pattern_frequency: u32,
    /// The most lines in `LEARNINGS.md`.
    pub learnings_lines: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            heartbeat_timeout: Span::minutes(10),
            delegating_timeout: Span::minutes(60),
            lock_timeout: Span::minutes(10),
            max_run_time: Span::minutes(120),
            stall_warning: Span::minutes(5),
            stall_timeout: Span::minutes(20),
            max_retries: 5,
            max_reassignments: 3,
            warn_cost: None,
            max_cost: None,
            daily_cost: Money::cents(5000),
            max_parked_in_a_row: 3,
            retrospective_every: 10,
            pattern_frequency: 3,
            learnings_lines: 50,
        }
    }
}

pub(super) fn check(config: &Config) -> Result<(), String> {
    let limits = &config.limits;
    let zero = [
        ("heartbeat_timeout", limits.heartbeat_timeout == Span::default()),
        ("lock_timeout", limits.lock_timeout == Span::default()),
        ("max_run_time", limits.max_run_time == Span::default()),
        ("stall_timeout", limits.stall_timeout == Span::default()),
        ("max_reassignments", limits.max_reassignments == 0),
        ("max_parked_in_a_row", limits.max_parked_in_a_row == 0),
        ("retrospective_every", limits.retrospective_every == 0),
    ];
    zero.iter().find(|(_, zero)| *zero).map_or(Ok(()), |(key, _)| Err(format!("limits.{key} must be above zero")))
}
