//! The values that a header's tags hold.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::{Money, Slot, Stage, Time, time};

words! {
    /// In the order of dispatch.
    Priority {
        High = "high",
        Normal = "normal",
        Low = "low",
    }
}

words! {
    Kind {
        Code = "code",
        /// Goes from Research to Done with its answer as a comment, and merges nothing.
        Report = "report",
        /// Waits for a person once its dependencies are done.
        Checkpoint = "checkpoint",
    }
}

words! {
    /// What a card with no slot waits for, having done its stage.
    Waiting {
        MergeLock = "merge",
        PullRequest = "pr",
    }
}

words! {
    /// Why a card is in Needs Human. Of two stops at once, the later in this list is the one that is kept.
    Cause {
        Dragged = "dragged",
        Question = "question",
        Hold = "hold",
        Checkpoint = "checkpoint",
        Approval = "approval",
        Header = "header",
        NoCode = "code",
        Cost = "cost",
        Retries = "retries",
        Lost = "lost",
        Blocked = "blocked",
        Scope = "scope",
        Security = "security",
        Untrusted = "untrusted",
        RevertFailed = "revert",
    }
}

words! {
    /// A comment that a change still has to post.
    Notice {
        Retry = "retry",
        Reassigned = "reassigned",
        CostWarning = "cost",
        Parked = "parked",
        Unlanded = "unlanded",
    }
}

fn split(text: &str) -> (&str, &str) {
    text.trim().split_once(' ').unwrap_or((text.trim(), ""))
}

pub(super) fn number(text: &str) -> Result<u32, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|&number| number < 1_000_000_000)
        .ok_or_else(|| format!("`{text}` is not a whole number"))
}

pub(super) fn moment(text: &str) -> Result<Time, String> {
    time::parse(text).ok_or_else(|| format!("`{text}` is not a time"))
}

#[expect(clippy::derivable_impls, reason = "the enum comes from a macro")]
impl Default for Priority {
    fn default() -> Self {
        Self::Normal
    }
}

/// How far a thread has been read. Comment ids would be long, and comments get deleted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Bookmark {
    /// The second in which the last comment read was posted.
    pub time: Time,
    /// How many comments of that second have been read.
    pub nth: u32,
    /// Keys of the newest comments read that were typed into a file, and so have no time.
    pub typed: Vec<u32>,
}

impl Display for Bookmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.time.timestamp(), self.nth) {
            (0, 0) => f.write_str("typed")?,
            _ => write!(f, "{}/{}", time::print(self.time), self.nth)?,
        }
        self.typed.iter().try_for_each(|key| write!(f, " {key:06x}"))
    }
}

impl FromStr for Bookmark {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (place, keys) = split(text);
        let place = if place == "typed" { "1970-01-01/0" } else { place };
        let (time, nth) = place.split_once('/').ok_or_else(|| format!("`{text}` is not a place in the thread"))?;
        let typed =
            keys.split_whitespace().map(|key| u32::from_str_radix(key, 16).map_err(|_| format!("`{key}` is no key")));
        Ok(Self { time: moment(time)?, nth: number(nth)?, typed: typed.collect::<Result<_, _>>()? })
    }
}

serde_as_text!(Bookmark);

/// Reassignments in a row, and the slot to avoid.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lost {
    pub count: u32,
    pub slot: Slot,
}

impl Display for Lost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.count, self.slot)
    }
}

impl FromStr for Lost {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (count, slot) = split(text);
        Ok(Self { count: number(count)?, slot: slot.parse()? })
    }
}

/// What the card had used when a person last let it go on. Limits count from here.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Allowed {
    pub retries: u32,
    pub cost: Money,
}

impl Display for Allowed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.retries, self.cost)
    }
}

impl FromStr for Allowed {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (retries, cost) = split(text);
        Ok(Self { retries: number(retries)?, cost: cost.parse()? })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parked {
    /// Where `[RESUME]` takes the card.
    pub stage: Stage,
    pub cause: Cause,
    /// A short, inert phrase.
    pub detail: String,
}

impl Display for Parked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.stage, self.cause)?;
        if self.detail.is_empty() { Ok(()) } else { write!(f, ": {}", self.detail) }
    }
}

impl FromStr for Parked {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (head, detail) = text.split_once(':').unwrap_or((text, ""));
        let (stage, cause) = head.trim().rsplit_once(' ').ok_or_else(|| format!("`{text}` gives no cause"))?;
        Ok(Self { stage: stage.parse()?, cause: cause.parse()?, detail: detail.trim().to_owned() })
    }
}

/// The rest of a change whose header is written. Whoever finds it finishes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pending {
    /// The column that the card was in.
    pub from: Stage,
    pub notices: Vec<Notice>,
}

impl Display for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.from.key())?;
        self.notices.iter().try_for_each(|notice| write!(f, " {notice}"))
    }
}

impl FromStr for Pending {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (from, notices) = split(text);
        Ok(Self { from: from.parse()?, notices: notices.split_whitespace().map(str::parse).collect::<Result<_, _>>()? })
    }
}
