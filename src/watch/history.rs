//! What has happened on a board: each card's thread, read as a list of runs.

use serde::Serialize;

use crate::board::Board;
use crate::config::Span;
use crate::error::Result;
use crate::model::{Card, Comment, Loaded, Scope};
use crate::protocol::{Money, Stage, Tag, TagKind, Time, scan, text};

/// How many Done cards' threads are read by default. On a hosted board each one costs part of the allowance.
pub fn usual_depth(board: &dyn Board) -> usize {
    if board.is_hosted() { 50 } else { 2000 }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    /// It cost a retry.
    Failed,
    /// It asked for a person.
    Stopped,
    /// Its worker died or could not finish.
    Lost,
    /// Given back or sent back through no fault of the card, or waiting for a pull request.
    Released,
    /// Still going, or withdrawn.
    Unfinished,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PastRun {
    pub stage: Stage,
    pub outcome: Outcome,
    /// The time of its last comment.
    pub ended: Time,
    /// From `[TOOK]`, else from its first comment, else from the end of the run before.
    pub seconds: Option<u64>,
    /// As reported. With none, the sweep charged the profile's estimate.
    pub cost: Option<Money>,
    pub commit: Option<String>,
    /// The newest of its worker's tags in each family.
    pub tags: Vec<TagKind>,
    /// The first line of what it said, if it did not pass. It is anyone's text.
    pub why: String,
}

#[derive(Debug, Clone)]
pub struct Past {
    pub card: Card,
    /// Oldest first. `None` if the thread was not read.
    pub runs: Option<Vec<PastRun>>,
}

/// Every card of a project, by code. Threads are read for the open cards that have been worked on, and for the
/// `most_done` cards that reached Done last.
pub async fn read(board: &dyn Board, loaded: &Loaded, most_done: usize) -> Result<Vec<Past>> {
    let project = &loaded.project.id;
    let mut cards = loaded.cards.clone();
    if !loaded.done_listed {
        cards.retain(|card| card.column != Stage::Done);
        cards.extend(board.list(project, Scope::Done).await?);
    }
    of_cards(board, project, cards, most_done).await
}

/// The same for a caller that has listed every card of the project with this id.
pub async fn of_cards(board: &dyn Board, project: &str, cards: Vec<Card>, most_done: usize) -> Result<Vec<Past>> {
    let coded = cards.into_iter().filter(|card| card.code().is_some());
    let mut past: Vec<Past> = coded.map(|card| Past { card, runs: None }).collect();
    past.sort_by_cached_key(|past| past.card.code());
    let (mut done, open): (Vec<usize>, Vec<usize>) =
        (0..past.len()).partition(|&at| past[at].card.column == Stage::Done);
    let reached = |card: &Card| card.header().and_then(|header| header.since).unwrap_or(card.modified);
    done.sort_by_cached_key(|&at| std::cmp::Reverse((reached(&past[at].card), at)));
    done.truncate(most_done);
    let mut wanted = Vec::new();
    for at in open.into_iter().chain(done) {
        let Past { card, runs: told } = &mut past[at];
        let never_run = card.header().is_none_or(|header| header.run == 0 && header.cost == Money::ZERO);
        let has_thread = card.thread.as_ref().is_some_and(|thread| thread.from.is_none());
        if has_thread || (card.column == Stage::Backlog && never_run) {
            *told = Some(runs(&card.thread.take().unwrap_or_default().comments));
        } else {
            wanted.push(at);
        }
    }
    let ids: Vec<&str> = wanted.iter().map(|&at| past[at].card.id.as_str()).collect();
    let threads = board.threads(project, &ids).await;
    for (at, thread) in wanted.into_iter().zip(threads) {
        past[at].runs = thread?.map(|thread| runs(&thread.comments));
    }
    Ok(past)
}

/// The runs that a thread tells of.
pub fn runs(comments: &[Comment]) -> Vec<PastRun> {
    let mut tales: Vec<Tale> = Vec::new();
    for comment in comments {
        let tags = comment.tags();
        if let Some(notice) = tags.first().filter(|tag| tag.kind.is_notice()) {
            if let Some(tale) = tales.last_mut().filter(|tale| !tale.closed) {
                tale.lost = notice.kind == TagKind::Reassigned;
                tale.closed = matches!(notice.kind, TagKind::Reassigned | TagKind::Retry | TagKind::Parked);
            }
            continue;
        }
        let number = value(&tags, TagKind::Run).and_then(|run| run.parse().ok());
        let mut teller = None;
        for tag in tags.iter().filter(|tag| tag.kind.is_workers()) {
            teller = tale_for(&mut tales, tag.kind, number, comment.created).or(teller);
            teller.inspect(|&at| tales[at].hear(tag, comment));
        }
        // A cost may come in a comment of its own.
        if let Some(at) = teller.or(tales.len().checked_sub(1).filter(|&at| !tales[at].closed && number.is_none())) {
            tales[at].note(&tags);
        }
    }
    tales.into_iter().map(Tale::into_run).collect()
}

/// Which run a tag belongs to, starting one if need be.
fn tale_for(tales: &mut Vec<Tale>, kind: TagKind, number: Option<u32>, time: Time) -> Option<usize> {
    let stage = match kind.family() {
        // Test and Integrate post this one.
        _ if kind == TagKind::ReviewStale => None,
        "LINT" => Some(Stage::Build),
        "COV" => Some(Stage::Review),
        // Any stage may be blocked.
        family => Stage::from_column(family).filter(|_| kind != TagKind::BuildBlocked || tales.is_empty()),
    };
    let in_stage = |tale: &Tale| stage.is_none_or(|stage| stage == tale.run.stage);
    let known = match number {
        Some(_) => tales.iter().rposition(|tale| tale.number == number && in_stage(tale)),
        None => tales.len().checked_sub(1).filter(|&at| {
            let restarts = kind.is_started() && tales[at].outcome() != Outcome::Unfinished;
            !tales[at].closed && !restarts && in_stage(&tales[at])
        }),
    };
    if known.is_none() {
        let began = if kind.is_started() { Some(time) } else { tales.last().map(|before| before.run.ended) };
        tales.push(Tale::new(stage?, number, began, time));
    }
    known.or(Some(tales.len() - 1))
}

fn value(tags: &[Tag], kind: TagKind) -> Option<&str> {
    tags.iter().rev().find(|tag| tag.kind == kind).map(|tag| tag.text.trim())
}

/// A run while its comments are being read.
struct Tale {
    run: PastRun,
    number: Option<u32>,
    began: Option<Time>,
    /// The sweep has acted on it, so later tags with no run number are another run's.
    closed: bool,
    lost: bool,
}

impl Tale {
    fn new(stage: Stage, number: Option<u32>, began: Option<Time>, ended: Time) -> Self {
        let (outcome, tags, why) = (Outcome::Unfinished, Vec::new(), String::new());
        let run = PastRun { stage, outcome, ended, seconds: None, cost: None, commit: None, tags, why };
        Self { run, number, began, closed: false, lost: false }
    }

    fn hear(&mut self, tag: &Tag, comment: &Comment) {
        let before = self.outcome();
        self.run.tags.retain(|kind| kind.family() != tag.kind.family());
        self.run.tags.push(tag.kind);
        // A pull request is merged long after the run that opened it.
        if before != Outcome::Released {
            self.run.ended = comment.created;
        }
        if self.outcome() != before {
            let prose = text::unquote(&scan::prose(&comment.body));
            let lines = || prose.lines().map(str::trim).filter(|line| !line.is_empty());
            let said = lines().find(|line| !line.ends_with(':')).or(lines().next()).unwrap_or_default();
            self.run.why = text::shorten(if tag.text.is_empty() { said } else { tag.reason() }, 300).into_owned();
        }
    }

    fn note(&mut self, tags: &[Tag]) {
        let run = &mut self.run;
        let is_id = |id: &&str| id.len() >= 7 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let took = value(tags, TagKind::Took).and_then(|took| took.parse::<Span>().ok());
        run.cost = value(tags, TagKind::Cost).and_then(|cost| cost.parse().ok()).or(run.cost);
        run.commit = value(tags, TagKind::Commit).filter(is_id).map(str::to_owned).or(run.commit.take());
        run.seconds = took.map(|took| took.duration().as_secs()).or(run.seconds);
    }

    fn outcome(&self) -> Outcome {
        use TagKind::*;
        let said = |kinds: &[TagKind]| kinds.iter().any(|kind| self.run.tags.contains(kind));
        let stops = [NeedsClarification, NeedsApproval, SecurityWarning, SecurityCritical, ScopeCritical];
        if said(&stops) || said(&[BuildBlocked, IntegrateRevertFailed]) {
            Outcome::Stopped
        } else if said(&[LintFail, ReviewReject, CovFail, TestReject, IntegrateFail]) {
            Outcome::Failed
        } else if self.lost || said(&[ContextOverflow]) {
            Outcome::Lost
        } else if said(&[ResearchComplete, ResearchSkip, BuildComplete, ReviewPass, ReviewPassWithNotes])
            || said(&[TestPass, TestSkip, IntegratePass])
        {
            Outcome::Passed
        } else if said(&[Released, ReviewStale, IntegrateWaiting]) {
            Outcome::Released
        } else {
            Outcome::Unfinished
        }
    }

    fn into_run(self) -> PastRun {
        let outcome = self.outcome();
        let by_comments = self.began.filter(|_| !self.lost && outcome != Outcome::Unfinished);
        let by_comments = by_comments.and_then(|began| (self.run.ended - began).num_seconds().try_into().ok());
        let why = if outcome == Outcome::Passed { String::new() } else { self.run.why };
        PastRun { outcome, seconds: self.run.seconds.or(by_comments), why, ..self.run }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The runs in comments that come a minute apart.
    fn told(bodies: &[&str]) -> Vec<String> {
        let comment = |(minute, body): (usize, &&str)| Comment {
            body: (*body).to_owned(),
            trusted: true,
            created: Time::from_timestamp(60 * minute as i64, 0).unwrap(),
            ..Comment::default()
        };
        let line = |run: &PastRun| {
            let cost = run.cost.map(|cost| cost.to_string()).unwrap_or_default();
            format!("{} {:?} {:?} {cost}{}", run.stage, run.outcome, run.seconds, run.why).trim().to_owned()
        };
        runs(&bodies.iter().enumerate().map(comment).collect::<Vec<_>>()).iter().map(line).collect()
    }

    #[test]
    fn our_workers_runs_are_told_apart_by_number() {
        let thread = [
            "[BUILD:STARTED] [RUN:1] [COST:~$0.05]",
            "[REASSIGNED]",
            "[BUILD:STARTED] [RUN:2]",
            "[BUILD:COMPLETE] [LINT:PASS] [RUN:2] [COST:~$0.42] [TOOK:95s]",
            "[REVIEW:STARTED] [RUN:3]",
            "[BUILD:BLOCKED reason=\"no key\"] [RUN:3] [TOOK:5s]",
            "[INTEGRATE:STARTED] [RUN:4]",
            "[INTEGRATE:WAITING url] [RUN:4] [TOOK:7s]",
            "[INTEGRATE:PASS]",
        ];
        let runs = ["Build Lost None ~$0.05", "Build Passed Some(95) ~$0.42", "Review Stopped Some(5) no key"];
        assert_eq!(told(&thread), [&runs[..], &["Integrate Passed Some(7)"]].concat());
    }

    #[test]
    fn outside_workers_runs_are_timed_by_their_comments() {
        let thread = [
            "[BUILD:STARTED]",
            "[BUILD:COMPLETE]",
            "[LINT:FAIL] unused import",
            "[RETRY:1]",
            "[BUILD:COMPLETE] [LINT:SKIP]",
            "Cost: ~$1",
            "[TEST:PASS] [INTEGRATE:PASS]",
        ];
        let runs = ["Build Failed Some(120) unused import", "Build Passed Some(120) ~$1.00", "Test Passed Some(120)"];
        assert_eq!(told(&thread), [&runs[..], &["Integrate Passed Some(0)"]].concat());
    }
}
