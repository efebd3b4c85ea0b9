//! What a card's thread says about its current run.

use chrono::TimeDelta;

use super::orders::Orders;
use super::thread::{self, Said};
use crate::model::Card;
use crate::protocol::{Header, Money, Slot, Stage, TagKind, Time, Waiting, time};

/// A run that a worker may work on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Assignment {
    pub slot: Slot,
    pub stage: Stage,
    pub run: u32,
}

/// The card's live run. Any change in the answer means that the run was withdrawn.
pub fn assignment(card: &Card) -> Option<Assignment> {
    let header = card.header().filter(|header| header.pending.is_none() && !card.archived)?;
    // A service's automation is not a person: the next sweep puts the card back.
    let in_place = header.stage == card.column || card.moved_by_automation;
    (in_place && header.stage.is_active()).then_some(Assignment {
        slot: header.slot?,
        stage: header.stage,
        run: header.run,
    })
}

/// Whether the thread holds a verdict, stop or command that will end the run at the next sweep.
pub fn awaits_sweep(card: &Card) -> bool {
    let Some(header) = card.header() else { return false };
    let news = News::read(card, header, Time::MAX_UTC);
    news.orders.ends_run() || news.run.verdict(header.stage, header).is_some()
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Pass,
    Fail(TagKind),
    /// An outside tester went on to merge.
    Merged(TagKind),
    Stale,
    PullRequest,
    Overflow,
    Released,
}

#[derive(Default)]
pub(super) struct RunNews {
    /// The first and the latest sign of life.
    pub life: Option<(Time, Time)>,
    pub cost: Option<Money>,
    pub delegating: bool,
    pub stalled: bool,
    /// The latest `[PROGRESS]`, and how many times running it has been posted.
    pub progress: (String, u32),
    /// The newest tag of each family.
    newest: Vec<TagKind>,
}

impl RunNews {
    fn hear(&mut self, said: &Said, now: Time) {
        self.cost = said.get(TagKind::Cost).and_then(|tag| tag.text.parse().ok()).or(self.cost);
        if !said.any(TagKind::is_workers) {
            return;
        }
        let alive = last_life(said, now);
        if self.life.is_none_or(|(_, last)| alive >= last) {
            (self.delegating, self.stalled) = (said.has(TagKind::Delegating), said.has(TagKind::Stalled));
        }
        self.life = Some(self.life.map_or((said.comment.created, alive), |(first, last)| (first, last.max(alive))));
        for tag in said.tags.iter().filter(|tag| tag.kind.is_workers() && !tag.kind.is_started()) {
            self.newest.retain(|kind| kind.family() != tag.kind.family());
            self.newest.push(tag.kind);
            if tag.kind == TagKind::Progress {
                self.progress = (tag.text.clone(), if tag.text == self.progress.0 { self.progress.1 + 1 } else { 1 });
            }
        }
    }

    /// The table of verdicts. A failing row beats a passing one, and half of a pair is none.
    pub fn verdict(&self, stage: Stage, header: &Header) -> Option<Verdict> {
        use TagKind::*;
        let said = |kinds: &[TagKind]| kinds.iter().copied().find(|kind| self.newest.contains(kind));
        let (fails, passes): (&[TagKind], &[&[TagKind]]) = match stage {
            Stage::Research => (&[], &[&[ResearchComplete, ResearchSkip]]),
            Stage::Build => (&[LintFail], &[&[BuildComplete], &[LintPass, LintSkip]]),
            Stage::Review => (&[ReviewReject, CovFail], &[&[ReviewPass, ReviewPassWithNotes], &[CovPass, CovSkip]]),
            Stage::Test => (&[TestReject], &[&[TestPass, TestSkip]]),
            Stage::Integrate => (&[IntegrateFail], &[&[IntegratePass]]),
            _ => return None,
        };
        let passed = passes.iter().all(|half| said(half).is_some());
        let tested = stage == Stage::Test && (passed || header.waiting == Some(Waiting::MergeLock));
        let running = header.slot.is_some();
        let rows = [
            said(fails).map(Verdict::Fail),
            said(&[IntegratePass, IntegrateFail]).filter(|_| tested).map(Verdict::Merged),
            said(&[ContextOverflow]).filter(|_| running).map(|_| Verdict::Overflow),
            said(&[ReviewStale]).filter(|_| stage > Stage::Review).map(|_| Verdict::Stale),
            passed.then_some(Verdict::Pass).filter(|_| header.waiting != Some(Waiting::MergeLock)),
            said(&[IntegrateWaiting]).filter(|_| running && stage == Stage::Integrate).map(|_| Verdict::PullRequest),
            said(&[Released]).filter(|_| running).map(|_| Verdict::Released),
        ];
        rows.into_iter().flatten().next()
    }
}

/// When a comment last showed life. Where the board keeps no edit time, the time in its text stands in.
pub(super) fn last_life(said: &Said, now: Time) -> Time {
    let is_past = |time: &Time| *time - now < TimeDelta::minutes(1);
    let written = || said.comment.body.lines().find(|line| line.contains('[')).and_then(time::find).filter(is_past);
    said.comment.edited.or_else(written).map_or(said.comment.created, |time| time.max(said.comment.created))
}

/// All that a card's thread has said since its bookmark.
#[derive(Default)]
pub(super) struct News {
    pub run: RunNews,
    pub orders: Orders,
    /// On first sight: how many comments came before the current run, and the highest run number among them all.
    pub before_run: usize,
    pub top_run: u32,
}

impl News {
    pub fn read(card: &Card, header: &Header, now: Time) -> Self {
        let mut news = Self { top_run: header.run, ..Self::default() };
        let comments = card.comments();
        let (of_run, of_people) = if header.is_first_sight() {
            let (before_run, before_orders) = news.first_sight(card);
            news.before_run = before_run;
            (comments[before_run..].iter().collect(), before_orders)
        } else {
            let of_people = thread::after(comments, header.heard.as_ref().or(header.read.as_ref()));
            (thread::after(comments, header.read.as_ref()), of_people)
        };
        // A prompt-only worker may have cleared its own slot, and a pull request's verdict comes with no slot held.
        let is_open = header.slot.is_some() || header.is_first_sight() || header.waiting == Some(Waiting::PullRequest);
        let live = is_open.then_some(news.top_run);
        let counts = |said: &Said| said.run().is_none_or(|run| Some(run) == live);
        Said::all(of_run).filter(|said| counts(said) && !said.is_notice()).for_each(|said| news.run.hear(&said, now));
        news.orders = Orders::read(card, header, Said::all(of_people).filter(counts).collect());
        news
    }

    /// Without a bookmark: where the current run begins, and the comments whose commands and stops still stand.
    fn first_sight<'a>(&mut self, card: &'a Card) -> (usize, Vec<&'a crate::model::Comment>) {
        let (mut before_run, mut standing) = (0, Vec::<Said>::new());
        let in_stage = |kind: TagKind| stage_of(kind).is_some_and(|stage| stage >= card.column);
        for (at, said) in
            card.comments().iter().enumerate().flat_map(|(at, c)| Said::all([c]).map(move |said| (at, said)))
        {
            self.top_run = self.top_run.max(said.run().unwrap_or(0));
            let earlier_stage = said.any(|kind| stage_of(kind).is_some()) && !said.any(in_stage);
            if said.is_retry_context() {
                standing.retain(|said| said.has(TagKind::Priority));
            }
            if said.is_retry_context() || said.has(TagKind::Reassigned) || earlier_stage {
                before_run = at + 1;
            }
            if said.any(TagKind::is_workers) && standing.iter().any(Orders::is_stop) {
                // Work went on, so the stop was answered long ago.
                standing.retain(|said| !Orders::is_stop(said));
                before_run = before_run.max(at);
            }
            if !said.is_retry_context() && (!said.any(TagKind::is_workers) || Orders::is_stop(&said)) {
                standing.push(said);
            }
        }
        (before_run, standing.into_iter().map(|said| said.comment).collect())
    }
}

/// The stage whose worker posts this tag.
pub(super) fn stage_of(kind: TagKind) -> Option<Stage> {
    match kind.family() {
        "LINT" => Some(Stage::Build),
        "COV" => Some(Stage::Review),
        family => Stage::from_column(family),
    }
}
