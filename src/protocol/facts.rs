//! What the Status card's description remembers from one sweep to the next.
//!
//! The first line is `[STATUS] [SPEC_HASH:..] [LAST_SWEEP:..]`. The rest is one line of JSON under the dashboard.
//! If that line is lost, the next sweep reads the whole thread and lists Done to make it again.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Write};
use std::str::FromStr;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::header::fields;
use super::{Bookmark, Code, Money, Slot, Time, time};

const MEMORY: &str = "Kept by the sweep: ";
/// More codes than any project holds.
const MAX_CODES: usize = 1_000_000;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    #[serde(skip)]
    pub spec_hash: Option<String>,
    #[serde(skip)]
    pub last_sweep: Option<Time>,
    /// How much of the Status card's thread these facts take in.
    #[serde(skip_serializing_if = "is_default")]
    pub read: Option<Bookmark>,
    /// Every comment on a waiting card from before this time has been acted on.
    #[serde(skip_serializing_if = "is_default")]
    pub listed: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    pub pause: Option<Pause>,
    #[serde(skip_serializing_if = "is_default")]
    pub resumed: Option<Time>,
    /// The changed spec's hash, while it awaits an answer.
    #[serde(skip_serializing_if = "is_default")]
    pub announced: Option<String>,
    /// Whether `[NEEDS:REVALIDATION]` is still to be added to the open cards, or removed.
    #[serde(skip_serializing_if = "is_default")]
    pub mark: Option<bool>,
    /// `[SPEC:REDECOMPOSE]` left marks that only a new plan or a person removes.
    #[serde(skip_serializing_if = "is_default")]
    pub replanning: bool,
    /// The cards completed at the last retrospective, in this project and in all.
    #[serde(skip_serializing_if = "is_default")]
    pub counted: (usize, usize),
    /// An outside worker's merge lock.
    #[serde(skip_serializing_if = "is_default")]
    pub merging: Option<Merging>,
    #[serde(skip_serializing_if = "is_default")]
    pub share: Option<Share>,
    #[serde(skip_serializing_if = "is_default")]
    pub spend: Option<Spend>,
    /// When each slot's worker last showed life.
    #[serde(skip_serializing_if = "is_default")]
    pub alive: BTreeMap<Slot, Time>,
    /// Until when each agent is out of reach.
    #[serde(skip_serializing_if = "is_default")]
    pub waits: BTreeMap<String, Time>,
    /// The newest verdicts, oldest first: `.` for a pass, else the first letter of the gate that failed.
    #[serde(skip_serializing_if = "is_default")]
    pub verdicts: String,
    #[serde(skip_serializing_if = "is_default")]
    pub finished: bool,
    /// Marks of the alerts that sweeps have delivered, once any channel has been configured.
    #[serde(skip_serializing_if = "is_default")]
    pub told: Option<BTreeSet<String>>,
    /// Marks of those that the watchdog has.
    #[serde(skip_serializing_if = "is_default")]
    pub warned: BTreeSet<String>,
    /// Ids of the active cards, since a list can omit a card that a read by id shows.
    #[serde(skip_serializing_if = "is_default")]
    pub active: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub history: Option<History>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pause {
    /// Running stages are withdrawn too.
    pub stop: bool,
    /// `[SYSTEM:PAUSED]` has been posted.
    pub drained: bool,
    /// Inert, and empty if none was given.
    pub why: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Merging {
    pub slot: Option<Slot>,
    pub card: Option<Code>,
    pub since: Time,
}

/// A project's share of the slots.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub slots: usize,
    /// One of them is kept for Review and later stages.
    pub reserve: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub day: NaiveDate,
    pub spent: Money,
    /// The cost of all cards when `spent` was last raised.
    pub total: Money,
    /// People have been told that this day's budget is used up.
    pub told: bool,
}

/// The Done column in brief, so that it need not be listed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// When Done was last listed.
    pub counted: Time,
    /// A digest of the ids of all the other cards.
    pub open: u32,
    /// When they were listed, and their codes, unless those take too much room. Commands then need no listing.
    #[serde(skip_serializing_if = "is_default")]
    pub others: Option<(Time, Codes)>,
    pub completed: Codes,
    pub cancelled: Codes,
    pub cost: Money,
    pub retries: u32,
    /// The few cards with the most retries.
    pub retried: Vec<(Code, u32)>,
    /// When the last few cards were completed, oldest first.
    pub latest: Vec<Time>,
}

/// Codes written in runs: `APP-001..040 042 WEB-7`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Codes(pub Vec<Code>);

impl Display for Codes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut codes = self.0.clone();
        codes.sort_unstable();
        let mut prefix = None;
        for run in codes.chunk_by(|a, b| a.prefix() == b.prefix() && a.number() + 1 == b.number()) {
            match prefix.replace(run[0].prefix()) {
                Some(last) if last == run[0].prefix() => write!(f, " {}", run[0].number())?,
                Some(_) => write!(f, " {}", run[0])?,
                None => write!(f, "{}", run[0])?,
            }
            if let [_, .., last] = run {
                write!(f, "..{}", last.number())?;
            }
        }
        Ok(())
    }
}

impl FromStr for Codes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut codes: Vec<Code> = Vec::new();
        for run in text.split_whitespace() {
            let (first, last) = run.split_once("..").map_or((run, None), |(first, last)| (first, Some(last)));
            let first = match (first.parse(), codes.last()) {
                (Ok(number), Some(before)) => before.with_number(number),
                _ => first.parse()?,
            };
            let last = last.map_or(Ok(first.number()), super::marks::number)?;
            if codes.len() + last.saturating_sub(first.number()) as usize > MAX_CODES {
                return Err(format!("more than {MAX_CODES} codes"));
            }
            codes.extend((first.number()..=last).map(|number| first.with_number(number)));
        }
        Ok(Self(codes))
    }
}

serde_as_text!(Codes);

impl Facts {
    pub fn parse(description: &str) -> Self {
        let memory = description.lines().rev().find_map(|line| line.trim().strip_prefix(MEMORY));
        let mut facts: Self =
            memory.and_then(|json| serde_json::from_str(json.trim_matches('`')).ok()).unwrap_or_default();
        for line in description.trim_start().lines().take(4) {
            fields(line, |key, value, _| match key.to_ascii_uppercase().as_str() {
                "SPEC_HASH" => facts.spec_hash = hash(value),
                "LAST_SWEEP" => facts.last_sweep = time::parse(value),
                _ => {}
            });
        }
        facts
    }

    /// The whole description, around the dashboard.
    pub fn describe(&self, dashboard: &str) -> String {
        let mut text = "[STATUS]".to_owned();
        if let Some(hash) = &self.spec_hash {
            let _ = write!(text, " [SPEC_HASH:{hash}]");
        }
        if let Some(last) = self.last_sweep {
            let _ = write!(text, " [LAST_SWEEP:{}]", time::print(last));
        }
        format!("{text}\n---\n{}\n\n{}", dashboard.trim_end(), self.memory())
    }

    /// `description` with these facts, and the dashboard as it was.
    pub fn restate(&self, description: &str) -> String {
        let dashboard = description.rsplit_once(MEMORY).map_or(description, |(before, _)| before);
        format!("{}\n\n{}", dashboard.trim_end(), self.memory())
    }

    fn memory(&self) -> String {
        format!("{MEMORY}`{}`", serde_json::to_string(self).unwrap_or_default())
    }
}

/// A hash as a tag holds it. Prompt-only boards may keep only its start, or a placeholder.
pub fn hash(text: &str) -> Option<String> {
    let hex = text.trim().to_ascii_lowercase().replace("sha256:", "");
    (!hex.is_empty() && hex.len() <= 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(hex)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_kept_in_runs() {
        let text = "APP-001..40 42 42..43 WEB-7";
        let codes: Codes = text.parse().unwrap();
        assert_eq!((codes.0.len(), codes.to_string().as_str()), (44, text));
        assert!("A-1..999999999".parse::<Codes>().is_err());
    }

    #[test]
    fn facts_read_back_from_their_description() {
        let pause = Some(Pause { stop: true, ..Pause::default() });
        let facts = Facts { spec_hash: hash("AB12"), last_sweep: time::parse("2027-01-02"), pause, ..Facts::default() };
        assert_eq!(Facts::parse(&facts.describe("Active: 0 tasks")), facts);
        assert_eq!(Facts::parse("[STATUS] [SPEC_HASH:--] [LAST_SWEEP:never]"), Facts::default());
    }
}
