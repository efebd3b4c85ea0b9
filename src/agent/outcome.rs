//! How asking an agent can end.

use chrono::TimeDelta;

use crate::protocol::{Money, Time};

#[derive(Debug, Clone, PartialEq)]
pub struct Asked<T> {
    pub outcome: Outcome<T>,
    /// Reported, or priced from tokens, over both tries. `None` is unknown: charge the estimate.
    pub cost: Option<Money>,
}

/// All text in here is masked, but still the agent's own: quote it in a comment.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome<T> {
    Answered(T),
    /// It finished twice with no usable answer, for this reason.
    NoAnswer(String),
    /// Its context window filled up, or it ran out of turns.
    Overflow,
    /// It was ended for silence or for going in circles, as described.
    Stalled(String),
    OverBudget,
    Cancelled,
    /// How it ended, and its last words.
    Crashed(String),
    /// It can't work now, through no fault of the card.
    Unavailable(Unavailable),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Unavailable {
    pub why: Why,
    /// The reset that the agent named, or else a fixed wait.
    pub until: Time,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Why {
    Quota,
    Login,
    Outage,
    MissingProgram,
}

impl Why {
    /// When to try again. A reset is believed if it lies in the next eight days, which covers a weekly quota.
    pub(super) fn until(self, reset: Option<Time>, now: Time) -> Time {
        let wait = TimeDelta::minutes(match self {
            Self::Quota => 30,
            Self::Login | Self::MissingProgram => 15,
            Self::Outage => 5,
        });
        reset.filter(|&reset| reset > now && reset <= now + TimeDelta::days(8)).unwrap_or(now + wait)
    }
}

/// Reads after a subject: "the agent *is out of quota*".
impl std::fmt::Display for Why {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Quota => "is out of quota",
            Self::Login => "is not logged in",
            Self::Outage => "can't reach its service",
            Self::MissingProgram => "can't be started",
        })
    }
}

impl<T> Outcome<T> {
    /// The answer, or else one line that says why there is none.
    pub fn into_answer(self) -> Result<T, String> {
        Err(match self {
            Self::Answered(answer) => return Ok(answer),
            Self::NoAnswer(fault) => format!("the agent gave no usable answer: {fault}"),
            Self::Overflow => "the agent ran out of context".to_owned(),
            Self::Stalled(how) | Self::Crashed(how) => how,
            Self::OverBudget => "the agent reached its cost limit".to_owned(),
            Self::Cancelled => "the agent was stopped".to_owned(),
            Self::Unavailable(Unavailable { why, detail, .. }) => format!("the agent {why}: {detail}"),
        })
    }
}
