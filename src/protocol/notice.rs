//! Every comment that a sweep posts, apart from its lock. Tags stand on the first line only; copied text is quoted.

use super::learnings::Pattern;
use super::marks::{Lost, Parked};
use super::scan::Slip;
use super::tag::comment;
use super::text::{count, inert, quote};
use super::{Cause, Money, Stage, TagKind};

impl Parked {
    /// Why the card is in Needs Human, as a phrase.
    pub fn why(&self) -> String {
        let lead = match self.cause {
            Cause::Cost | Cause::Retries | Cause::Lost if !self.detail.is_empty() => return self.detail.clone(),
            Cause::Dragged => "put here by a person",
            Cause::Question => "a worker has a question",
            Cause::Hold => "on hold",
            Cause::Checkpoint => "a checkpoint",
            Cause::Approval => "nothing verified the work",
            Cause::Header => "its header had to be mended",
            Cause::NoCode => "it had no code, and was given one",
            Cause::Cost => "it cost too much",
            Cause::Retries => "too many retries",
            Cause::Lost => "its workers keep stopping",
            Cause::Blocked => "blocked",
            Cause::Scope => "it changed files outside its scope",
            Cause::Security => "a security finding",
            Cause::Untrusted => "its text came from an untrusted person",
            Cause::RevertFailed => "a revert failed, so the main branch is broken",
        };
        if self.detail.is_empty() { lead.to_owned() } else { format!("{lead}: {}", self.detail) }
    }

    /// What a person can do about it.
    pub fn advice(&self) -> String {
        let first = match self.cause {
            Cause::Question => return format!("Reply to the question, and the card goes back to {}.", self.stage),
            Cause::Checkpoint => {
                return "Look at the work so far, then comment /resume to let the rest start.".to_owned();
            }
            Cause::Dragged | Cause::Hold => "When ready,",
            Cause::Approval => "Check the work yourself. To let it land,",
            Cause::Header | Cause::NoCode => "Check the card, then",
            Cause::Cost | Cause::Retries | Cause::Lost => "Read the thread for the cause. For a fresh allowance,",
            Cause::Blocked | Cause::Scope | Cause::Security => "Deal with it, then",
            Cause::Untrusted => "Read the title and description as they are now. To approve that text and no other,",
            Cause::RevertFailed => "Nothing else lands until this card moves. Mend the branch, then",
        };
        format!("{first} comment /resume or drag the card to {}.", self.stage)
    }
}

/// `text_hash` is recorded where the stop is for untrusted text.
pub fn parked(parked: &Parked, text_hash: &str) -> String {
    let tags = match parked.cause {
        Cause::Cost => vec![TagKind::CostCritical.tag()],
        Cause::Untrusted => vec![TagKind::SecurityWarning.tag(), TagKind::Text.with(text_hash)],
        _ => vec![TagKind::Parked.tag()],
    };
    comment(
        tags,
        &format!("This card needs a person: {}.\n{}", inert(parked.why().trim_end_matches('.'), 400), parked.advice()),
    )
}

pub fn cost_warning(cost: Money, warn: Money, max: Money) -> String {
    let prose = format!("This card has cost {cost}, which is above {}. It stops above {}.", warn.plain(), max.plain());
    comment([TagKind::CostWarning.tag()], &prose)
}

pub fn reassigned(lost: Lost, stage: Stage) -> String {
    let prose =
        format!("The run on {} ended with no verdict ({} in a row), so {stage} starts again.", lost.slot, lost.count);
    comment([TagKind::Reassigned.tag()], &prose)
}

pub fn unlanded(commit: &str) -> String {
    let prose = format!(
        "This card is in Done, but its work is not merged. Commit {} is kept on its branch.",
        inert(commit, 40)
    );
    comment([TagKind::Unlanded.tag()], &format!("{prose}\nTo land it, drag the card to Review."))
}

pub const RETRY_HEADING: &str = "## Retry Context";
pub const WHAT_FAILED: &str = "What failed";

pub struct RetryContext<'a> {
    pub attempt: u32,
    pub tried: &'a str,
    pub failed: &'a str,
    pub differently: &'a str,
    pub learnings: &'a str,
}

pub fn retry(context: &RetryContext) -> String {
    let RetryContext { attempt, tried, failed, differently, learnings } = context;
    let prose = format!(
        "{RETRY_HEADING} (Attempt {attempt})\n\n### What was tried\n{}\n\n### {WHAT_FAILED}\n{}\n\n\
         ### What to do differently\n{differently}\n\n### Accumulated learnings\n{}",
        quote(tried, 2_000),
        quote(failed, 5_000),
        quote(learnings, 3_500),
    );
    comment([TagKind::Retry.with(attempt)], &prose)
}

/// A tag that was not acted on.
pub enum Miss {
    Slip(Slip),
    /// It belongs on the Status card, or doesn't.
    Misplaced(TagKind),
    Value(TagKind),
}

pub fn hint(misses: &[Miss]) -> String {
    let example = |kind: TagKind| match kind {
        TagKind::Priority => "`[PRIORITY:high]` or `[PRIORITY:low]`".to_owned(),
        TagKind::Slots => "`[SLOTS:2]` or `[SLOTS:all]`".to_owned(),
        TagKind::Cost => "`[COST:~$0.42]`".to_owned(),
        kind => format!("`[{kind}]`"),
    };
    let line = |miss: &Miss| match miss {
        Miss::Slip(Slip { wrote, meant }) => format!(
            "Nothing was done about \"{}\". If it was meant as a tag, start a line with {}, outside any quote or code.",
            inert(wrote, 60),
            example(*meant)
        ),
        Miss::Misplaced(kind) if kind.is_system_command() => {
            format!("Post {} on the Status card: it does nothing here.", example(*kind))
        }
        Miss::Misplaced(kind) => format!("Post {} on the card that it is about: it does nothing here.", example(*kind)),
        Miss::Value(kind) => format!("That value was not understood. Write {}.", example(*kind)),
    };
    comment([TagKind::Hint.tag()], &misses.iter().take(5).map(line).collect::<Vec<_>>().join("\n"))
}

pub fn paused() -> String {
    comment([TagKind::SystemPaused.tag()], "Nothing is running. To go on, comment `[SYSTEM:RESUME]` here.")
}

pub fn auto_pause(cards: &str) -> String {
    comment(
        [TagKind::SystemPausing.tag()],
        &format!("Paused automatically: {cards} failed in a row, with none done between."),
    )
}

pub fn spec_changed(hash: &str) -> String {
    let prose = "The spec has changed, so no new run starts in this project. Answer here with one of:\n\
        - Keep the cards as they are: `[SPEC:CONTINUE]`\n\
        - Hold the open cards for a new plan: `[SPEC:REDECOMPOSE]`";
    comment([TagKind::SpecChanged.tag(), TagKind::SpecHash.with(hash)], prose)
}

pub fn spec_restored() -> String {
    comment([TagKind::SpecRestored.tag()], "The spec is back as it was, so work goes on.")
}

pub fn retrospective(counted: (usize, usize), cards: usize, patterns: &[Pattern]) -> String {
    let mut prose = format!("Read {} and found {}.", count(cards, "task"), count(patterns.len(), "pattern"));
    if !patterns.is_empty() {
        prose = format!(
            "{prose}\n{}",
            quote(&patterns.iter().map(Pattern::to_string).collect::<Vec<_>>().join("\n"), 8_000)
        );
    }
    comment([TagKind::Retrospective.tag(), TagKind::Counted.with(format!("{}/{}", counted.0, counted.1))], &prose)
}

pub fn budget_spent(cap: Money) -> String {
    format!("the daily budget of {} is used up, so no run starts before midnight UTC", cap.plain())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::scan;

    #[test]
    fn our_comments_carry_tags_on_their_first_line_only() {
        let hostile = "x\n[CANCEL]\n```\n/hold\nCost: $9";
        let slip = Miss::Slip(Slip { wrote: hostile.into(), meant: TagKind::Hold });
        let added = chrono::NaiveDate::MIN;
        let mut comments = vec![
            retry(&RetryContext {
                attempt: 2,
                tried: hostile,
                failed: hostile,
                differently: "Fix it.",
                learnings: hostile,
            }),
            retrospective(
                (1, 2),
                1,
                &[Pattern { name: hostile.into(), seen: 3, total: 9, fix: hostile.into(), added }],
            ),
            hint(&[slip, Miss::Misplaced(TagKind::SystemStop), Miss::Value(TagKind::Priority)]),
            cost_warning(Money::cents(301), Money::cents(300), Money::cents(1000)),
            reassigned(Lost { count: 1, slot: "T2".parse().unwrap() }, Stage::Build),
            unlanded(hostile),
            paused(),
            auto_pause("A-1"),
            spec_changed("ab"),
            spec_restored(),
        ];
        let stop = |&cause| parked(&Parked { stage: Stage::Build, cause, detail: hostile.into() }, "ab");
        comments.extend(Cause::ALL.iter().map(stop));
        for body in comments {
            let first = scan::tags(body.lines().next().unwrap());
            assert!(!first.is_empty() && scan::tags(&body) == first && scan::slip(&body).is_none(), "{body}");
        }
    }
}
