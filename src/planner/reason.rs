//! Why an open card is where it is. Every card that isn't moving has one.

use std::fmt;

use super::dependencies::{Need, Needs, Unmet};
use crate::protocol::facts::Share;
use crate::protocol::marks::Parked;
use crate::protocol::{Money, Slot, Time, text, time};

#[derive(Debug, Clone, PartialEq)]
pub enum Reason {
    Running {
        slot: Slot,
        stalled: bool,
    },
    Assigned(Slot),
    /// Assigned long ago, and still not started.
    Silent(Slot),
    Done,
    Parked(Option<Parked>),
    /// With the column's name.
    Aside(Option<String>),
    Fault(String),
    Doubled,
    Waiting(Needs),
    /// With the cards of the cycle.
    Cycle(String),
    Overlap {
        card: String,
        path: String,
    },
    TickedOff,
    /// With its holder.
    MergeLock(Option<String>),
    PullRequest,
    NoSlot,
    /// Only the builder's slot is free.
    OtherSlot(Slot),
    Share(Share),
    AgentAway {
        agent: String,
        until: Option<Time>,
    },
    /// The table that the config lacks.
    Unconfigured(String),
    Budget(Money),
    Paused,
    Drift,
    Marked,
    HalfBoard,
}

impl Reason {
    pub(super) fn unconfigured(table: &str, name: &str) -> Self {
        Self::Unconfigured(format!("{table}.{}", text::inert(name, 40)))
    }

    /// A word for scripts.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Running { .. } => "running",
            Self::Assigned(_) => "assigned",
            Self::Silent(_) => "silent_slot",
            Self::Done => "done",
            Self::Parked(_) => "needs_human",
            Self::Aside(_) => "set_aside",
            Self::Fault(_) => "fault",
            Self::Doubled => "duplicate",
            Self::Waiting(_) => "dependency",
            Self::Cycle(_) => "cycle",
            Self::Overlap { .. } => "file_overlap",
            Self::TickedOff => "ticked_off",
            Self::MergeLock(_) => "merge_lock",
            Self::PullRequest => "pull_request",
            Self::NoSlot | Self::OtherSlot(_) => "no_slot",
            Self::Share(_) => "slot_share",
            Self::AgentAway { .. } => "agent_away",
            Self::Unconfigured(_) => "unconfigured",
            Self::Budget(_) => "daily_cost",
            Self::Paused => "paused",
            Self::Drift => "spec_drift",
            Self::Marked => "needs_revalidation",
            Self::HalfBoard => "half_board",
        }
    }

    /// Whether the card is held by another card, or by a fault of its own.
    pub fn is_blocked(&self) -> bool {
        use Reason::*;
        matches!(
            self,
            Waiting(_) | Cycle(_) | Overlap { .. } | Doubled | Fault(_) | TickedOff | Unconfigured(_) | Marked
        )
    }

    /// What a person can do about it.
    pub fn advice(&self) -> String {
        let stuck = |needs: &[Need]| needs.iter().any(|need| !matches!(need.state, Unmet::Open(_) | Unmet::Outside(_)));
        match self {
            Self::Parked(Some(parked)) => return parked.advice(),
            Self::Silent(slot) => return format!("Start a worker for {slot}: `sweepboard worker --slot {slot}`."),
            Self::Unconfigured(table) => {
                return format!("Add [{table}] to the config, or change the tag in the card's header.");
            }
            Self::Running { stalled: true, .. } => {
                "Read `sweepboard logs`. Comment /steer with advice, or /hold to stop it."
            }
            Self::Running { .. } | Self::Assigned(_) => "Nothing is needed. To stop it, comment /hold.",
            Self::Done => "To do it again, drag it out of Done.",
            Self::Parked(None) => "Comment /resume, or drag it to the column where it should go on.",
            Self::Aside(_) => "To have it worked on, drag it to Backlog.",
            Self::Fault(_) => "Mend that, and the next sweep goes on.",
            Self::Doubled => "Give one of the two cards another code.",
            Self::Waiting(needs) if stuck(needs) => {
                "Correct the card's Dependencies, or drag it to Build to start it regardless."
            }
            Self::Waiting(_) | Self::Overlap { .. } => {
                "It starts by itself when that is done. To start it now, drag it to Build."
            }
            Self::Cycle(_) => "Remove one of those cards' dependencies.",
            Self::TickedOff => "Reopen it, or drag it to Done.",
            Self::MergeLock(_) => "Nothing is needed, unless the holder is in Needs Human.",
            Self::PullRequest => "Review and merge the pull request.",
            Self::NoSlot | Self::OtherSlot(_) => {
                "To put it first, comment /priority high. For more slots, see [slots] in the config."
            }
            Self::Share(_) => "Comment [SLOTS:n] or [SLOTS:all] on the Status card.",
            Self::AgentAway { .. } => "If you have mended its login or quota, `sweepboard resume` ends the wait.",
            Self::Budget(_) => "Wait for midnight UTC, or raise limits.daily_cost.",
            Self::Paused => "Run `sweepboard resume`.",
            Self::Drift => "Answer on the Status card with [SPEC:CONTINUE] or [SPEC:REDECOMPOSE].",
            Self::Marked => "Run `sweepboard plan`, or delete [NEEDS:REVALIDATION] from its header.",
            Self::HalfBoard => "See the error for that project.",
        }
        .to_owned()
    }
}

/// No wording depends on the time of asking, so that a dashboard settles.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Running { slot, stalled: false } => write!(f, "running on {slot}"),
            Self::Running { slot, stalled: true } => write!(f, "stalled on {slot}"),
            Self::Assigned(slot) => write!(f, "assigned to {slot}, not started yet"),
            Self::Silent(slot) => write!(f, "slot {slot} is silent: no worker has started this run"),
            Self::Done => f.write_str("done"),
            Self::Parked(Some(parked)) => f.write_str(&text::inert(&parked.why(), 240)),
            Self::Parked(None) => f.write_str("put here by a person"),
            Self::Aside(Some(column)) => write!(f, "set aside in {}", text::inert(column, 60)),
            Self::Aside(None) => f.write_str("set aside: archived, or in no column"),
            Self::Fault(fault) => f.write_str(&text::printable(fault)),
            Self::Doubled => f.write_str("another card has the same code"),
            Self::Waiting(needs) => write!(f, "waiting on {}", text::list(needs, 5)),
            Self::Cycle(cards) => write!(f, "in a dependency cycle: {cards}"),
            Self::Overlap { card, path } => write!(f, "its files overlap those of {card} at {path}"),
            Self::TickedOff => f.write_str("ticked off or closed, but not in Done"),
            Self::MergeLock(Some(holder)) => write!(f, "waiting for the merge lock, which {holder} holds"),
            Self::MergeLock(None) => f.write_str("waiting for the merge lock"),
            Self::PullRequest => f.write_str("waiting for its pull request"),
            Self::NoSlot => f.write_str("waiting for a free slot"),
            Self::OtherSlot(slot) => write!(f, "waiting for a slot other than {slot}, which built it"),
            Self::Share(share) if share.reserve => {
                write!(f, "the project's share is {}, with one kept for review", text::count(share.slots, "slot"))
            }
            Self::Share(share) => write!(f, "the project's share is {}", text::count(share.slots, "slot")),
            Self::AgentAway { agent, until: Some(until) } => {
                write!(f, "the agent {agent} is out of reach until {}", time::print(*until))
            }
            Self::AgentAway { agent, until: None } => write!(f, "the agent {agent} is back at half its concurrency"),
            Self::Unconfigured(table) => write!(f, "the config has no {table}"),
            Self::Budget(cap) => write!(f, "the daily budget of {} is used up", cap.plain()),
            Self::Paused => f.write_str("the project is paused"),
            Self::Drift => f.write_str("the spec has changed or can't be read"),
            Self::Marked => f.write_str("the spec changed, and the card needs revalidation"),
            Self::HalfBoard => f.write_str("a project could not be listed, so no slot is assigned"),
        }
    }
}
