//! A project's summary: what landed, what it cost, what failed and what was never verified.

use std::fmt::{self, Write};

use chrono::TimeDelta;
use serde::Serialize;

use super::history::{Outcome, Past, PastRun};
use crate::protocol::{Code, Header, Kind, Money, Stage, TagKind, Time, text, time};

#[derive(Debug, Serialize)]
pub struct Summary {
    pub project: String,
    pub time: Time,
    pub completed: usize,
    pub cancelled: usize,
    /// Every card but the cancelled ones.
    pub total: usize,
    pub cost: Money,
    pub retries: u64,
    /// Done cards whose threads were not read. They count in the totals alone.
    pub unread: usize,
    pub stages: Vec<StageTimes>,
    pub cards: Vec<Entry>,
}

#[derive(Debug, Serialize)]
pub struct StageTimes {
    pub stage: Stage,
    pub runs: usize,
    pub failed: usize,
    /// Of the runs whose time is known.
    pub median_seconds: Option<u64>,
    pub longest_seconds: Option<u64>,
    pub total_seconds: Option<u64>,
}

#[derive(Debug, Serialize)]
pub struct Entry {
    pub code: Option<Code>,
    pub title: String,
    pub column: Stage,
    pub cancelled: bool,
    pub cost: Money,
    pub retries: u32,
    pub landed: bool,
    pub commit: Option<String>,
    /// Why it is in Needs Human.
    pub parked: Option<String>,
    /// For a completed card: each check that its last build skipped, or was dragged past.
    pub unverified: Vec<&'static str>,
    /// `None` if the thread was not read.
    pub runs: Option<Vec<PastRun>>,
}

impl Entry {
    fn new(past: Past) -> Self {
        let (cancelled, Past { card, runs }) = (past.card.is_cancelled(), past);
        let blank = Header::default();
        let header = card.header().unwrap_or(&blank);
        let completed = runs.as_deref().filter(|_| card.column == Stage::Done && !cancelled);
        let landing = completed.and_then(|runs| passed(runs, Stage::Integrate));
        let why = || header.parked.as_ref().map_or("put there by a person".to_owned(), |parked| parked.why());
        Self {
            code: card.code(),
            title: card.name().to_owned(),
            column: card.column,
            cancelled: cancelled && card.column == Stage::Done,
            cost: header.cost,
            retries: header.retry,
            landed: landing.is_some(),
            commit: landing.and_then(|run| run.commit.clone()),
            parked: (card.column == Stage::NeedsHuman).then(why),
            unverified: completed.map(|runs| unverified(header, runs)).unwrap_or_default(),
            runs,
        }
    }

    fn runs(&self) -> &[PastRun] {
        self.runs.as_deref().unwrap_or_default()
    }

    fn name(&self) -> String {
        format!("{} {}", self.code.map(|code| code.to_string()).unwrap_or_default(), plain(&self.title, 80))
    }
}

/// The stage's last run, if that passed and the card was not built again afterwards.
fn passed(runs: &[PastRun], stage: Stage) -> Option<&PastRun> {
    let last = runs.iter().rfind(|run| run.stage == stage || run.stage == Stage::Build)?;
    Some(last).filter(|run| run.stage == stage && run.outcome == Outcome::Passed)
}

fn unverified(header: &Header, runs: &[PastRun]) -> Vec<&'static str> {
    use TagKind::*;
    if header.kind() == Kind::Report {
        return Vec::new();
    } else if runs.is_empty() {
        return vec!["marked done with no run"];
    }
    let checks: [(Stage, &[TagKind], &str); 5] = [
        (Stage::Build, &[LintPass], "not linted"),
        (Stage::Review, &[ReviewPass, ReviewPassWithNotes], "not reviewed"),
        (Stage::Review, &[CovPass], "coverage not checked"),
        (Stage::Test, &[TestPass], "not tested"),
        (Stage::Integrate, &[IntegratePass], "not merged by a worker"),
    ];
    let had =
        |stage, tags: &[TagKind]| passed(runs, stage).is_some_and(|run| run.tags.iter().any(|t| tags.contains(t)));
    checks.into_iter().filter(|(stage, tags, _)| !had(*stage, tags)).map(|(.., lack)| lack).collect()
}

impl Summary {
    pub fn new(project: &str, time: Time, history: Vec<Past>) -> Self {
        let cards: Vec<Entry> = history.into_iter().map(Entry::new).collect();
        let count = |test: fn(&Entry) -> bool| cards.iter().filter(|card| test(card)).count();
        let times = |stage| {
            let runs: Vec<&PastRun> = cards.iter().flat_map(Entry::runs).filter(|run| run.stage == stage).collect();
            let mut seconds: Vec<u64> = runs.iter().filter_map(|run| run.seconds).collect();
            seconds.sort_unstable();
            let middle = |&upper: &u64| u64::midpoint(seconds[(seconds.len() - 1) / 2], upper);
            (!runs.is_empty()).then(|| StageTimes {
                stage,
                runs: runs.len(),
                failed: runs.iter().filter(|run| went_wrong(run).is_some()).count(),
                median_seconds: seconds.get(seconds.len() / 2).map(middle),
                longest_seconds: seconds.last().copied(),
                total_seconds: seconds.iter().copied().reduce(u64::saturating_add),
            })
        };
        Self {
            project: project.to_owned(),
            time,
            completed: count(|card| card.column == Stage::Done && !card.cancelled),
            cancelled: count(|card| card.cancelled),
            total: count(|card| !card.cancelled),
            cost: cards.iter().map(|card| card.cost).sum(),
            retries: cards.iter().map(|card| u64::from(card.retries)).sum(),
            unread: count(|card| card.runs.is_none()),
            stages: Stage::ACTIVE.into_iter().filter_map(times).collect(),
            cards,
        }
    }

    /// A row for each card that `cells` has something to say about.
    fn rows(&self, cells: impl Fn(&Entry) -> Option<String>) -> Vec<String> {
        self.cards.iter().filter_map(|card| cells(card).map(|cells| format!("{} | {cells}", card.name()))).collect()
    }

    fn failures(&self) -> Vec<String> {
        let row = |card: &Entry, run: &PastRun| {
            went_wrong(run).map(|how| format!("{} | {} | {how} | {}", card.name(), run.stage, plain(&run.why, 160)))
        };
        self.cards.iter().flat_map(|card| card.runs().iter().filter_map(move |run| row(card, run))).collect()
    }
}

fn went_wrong(run: &PastRun) -> Option<&'static str> {
    match run.outcome {
        Outcome::Failed => Some("rejected"),
        Outcome::Stopped => Some("asked for a person"),
        Outcome::Lost => Some("worker lost"),
        Outcome::Passed | Outcome::Released | Outcome::Unfinished => None,
    }
}

/// Anyone's text, for a table's cell.
fn plain(words: &str, max: usize) -> String {
    text::inert(words, max).replace('|', r"\|").replace('*', r"\*")
}

fn span(seconds: Option<u64>) -> String {
    let delta = seconds.and_then(|seconds| TimeDelta::try_seconds(seconds.try_into().ok()?));
    delta.map(time::span).unwrap_or_default()
}

fn section(out: &mut impl Write, heading: &str, columns: &str, rows: &[String]) -> fmt::Result {
    writeln!(out, "\n## {heading}\n")?;
    if rows.is_empty() {
        return writeln!(out, "None.");
    }
    writeln!(out, "| {columns} |\n|{}", "---|".repeat(columns.split('|').count()))?;
    rows.iter().try_for_each(|row| writeln!(out, "| {row} |"))
}

/// As Markdown.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# {}\n", plain(crate::config::unmarked(&self.project), 120))?;
        writeln!(f, "- As of: {}", time::print(self.time))?;
        writeln!(f, "- Completed: {} of {}", self.completed, text::count(self.total, "card"))?;
        if self.cancelled > 0 {
            writeln!(f, "- Cancelled: {}", self.cancelled)?;
        }
        writeln!(f, "- Cost: {}\n- Retries: {}", self.cost, self.retries)?;
        if self.unread > 0 {
            let older = text::count(self.unread, "older Done card");
            writeln!(f, "- Only cost and retries were read for {older}. `--all` reads every thread.")?;
        }

        let parked = self.rows(|card| card.parked.as_ref().map(|why| plain(why, 240)));
        if !parked.is_empty() {
            section(f, "Needs a person", "Card | Why", &parked)?;
        }
        let commit = |card: &Entry| card.commit.as_ref().map(|id| format!("`{id:.10}`")).unwrap_or_default();
        section(f, "What landed", "Card | Commit", &self.rows(|card| card.landed.then(|| commit(card))))?;
        let lacks = |card: &Entry| (!card.unverified.is_empty()).then(|| card.unverified.join(", "));
        section(f, "Never verified", "Card | What is missing", &self.rows(lacks))?;
        section(f, "What failed", "Card | Stage | How | Why", &self.failures())?;
        let times = |times: &StageTimes| {
            let spans = [times.median_seconds, times.longest_seconds, times.total_seconds].map(span).join(" | ");
            format!("{} | {} | {} | {spans}", times.stage, times.runs, times.failed)
        };
        let stages: Vec<String> = self.stages.iter().map(times).collect();
        section(f, "Time per stage", "Stage | Runs | Failed | Median | Longest | Total", &stages)?;
        let costs = self.rows(|card| {
            let column = if card.cancelled { "Cancelled" } else { card.column.name() };
            let worked = span(card.runs().iter().filter_map(|run| run.seconds).reduce(u64::saturating_add));
            let begun = card.column != Stage::Backlog || card.cost > Money::ZERO;
            begun.then(|| format!("{column} | {} | {} | {worked}", card.cost, card.retries))
        });
        section(f, "Cost and retries", "Card | Column | Cost | Retries | Time", &costs)
    }
}
