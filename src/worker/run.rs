//! One run, from its claim to its verdict.

use std::time::Instant;

use super::claim::{Claim, Stop};
use super::git::Sha;
use super::home::Lock;
use super::stages::{Reading, Work};
use super::verdict::Verdict;
use super::{Ending, What, Worker, killed};
use crate::agent::Cancel;
use crate::error::{Error, Result};
use crate::model::{Back, Card, Edit, Scope, Want};
use crate::planner::Run;
use crate::protocol::{Stage, Tag, TagKind, tag};
use crate::sweep;

/// As many as a prompt shows.
const MOST_DEPENDENCIES: usize = 50;

impl Worker {
    /// Claims `run`, does it, posts the verdict, and tidies up while `then` runs. Returns false if the run was not
    /// there to take.
    pub async fn work(&self, run: &Run, then: impl Future<Output = Result<()>>) -> Result<bool> {
        let slot = match Lock::take_any(&[self.home.busy(self.slot)], &self.shutdown).await {
            Err(_) if self.shutdown.is_cancelled() => return Ok(false),
            taken => taken?,
        };
        self.show_awake();
        let Some(claim) = Claim::take(self, run).await? else { return Ok(false) };
        killed::note(&self.home, run);
        self.tell(run, What::Started { title: claim.title() });
        let (started, done) = (Instant::now(), Cancel::new());
        let attempts = async {
            let _done = done.drop_guard_ref();
            self.attempts(&claim).await
        };
        let ((work, ended, saved), ()) = tokio::join!(attempts, claim.watch(&done));

        let mask =
            |words: &str| work.as_ref().map_or_else(|| self.secrets.mask(words).into_owned(), |work| work.mask(words));
        let mut verdict = conclude(&claim, ended);
        if let Some(saved) = saved.filter(|_| !verdict.has(TagKind::Commit) && run.stage == Stage::Build) {
            verdict = verdict
                .on(&saved)
                .and(&format!("The work so far is saved on `{}`, and has not landed.", claim.name().branch()));
        }
        let (cost, seconds) = (claim.meter.total(), started.elapsed().as_secs());
        let figures = [Some(TagKind::Run.with(run.run)), cost.map(|cost| TagKind::Cost.with(cost))];
        let (verdicts, details) = verdict.tags.iter().cloned().partition::<Vec<_>, _>(|tag| tag.kind.is_workers());
        let tags = verdicts.iter().cloned().chain(figures.into_iter().flatten()).chain(details);
        let comment = tag::comment(tags.chain([TagKind::Took.with(format_args!("{seconds}s"))]), &mask(&verdict.prose));

        if let Some((status, body)) = claim.status().zip(verdict.for_status.as_ref()) {
            // If this is lost, the next run meets the same fault and says so again.
            let _ = self.board.edit(&run.project, status, Edit::Comment(mask(body))).await;
        }
        // The winner's reports are the ones that count for the run.
        if claim.why_stopped() != Some(Stop::Outbid) {
            for part in &verdict.lead_up {
                claim.post(&tag::comment([TagKind::Run.with(run.run)], &mask(part))).await?;
            }
            claim.post(&comment).await?;
        }
        let summary = mask(&verdict.summary());
        let tags = verdicts.iter().map(|tag| tag.kind).collect();
        self.tell(run, What::Ended(Ending { tags, summary, cost, seconds }));
        killed::forget(&self.home, self.slot);
        drop(slot);
        let tidy = async { work?.tidy(&verdict).await.ok() };
        tokio::join!(biased; tidy, then).1.map(|()| true)
    }

    /// Does the stage, and again on its saved work whenever a person steers it.
    async fn attempts<'a>(&self, claim: &'a Claim<'a>) -> (Option<Work<'a>>, Result<Verdict>, Option<Sha>) {
        loop {
            let begun = async {
                let reading = self.read_for(claim).await?;
                let cancel = claim.begin_attempt(&reading.card);
                Ok((Work::begin(claim, reading, cancel.clone()).await?, cancel))
            };
            let (mut work, cancel) = match begun.await {
                Ok(begun) => begun,
                Err(error) => return (None, Err(error), None),
            };
            let ended = work.perform().await;
            let (ended, saved) = match work.keep().await {
                Ok(saved) => (ended, saved),
                Err(_) if ended.as_ref().is_ok_and(|verdict| verdict.has(TagKind::IntegratePass)) => (ended, None),
                Err(error) => (Err(error), None),
            };
            // If the board can't be read, the verdict is posted anyway: its run number says whether it counts.
            let _ = claim.stop.run_until_cancelled(claim.look()).await;
            if claim.stop.is_cancelled() || !cancel.is_cancelled() {
                return (Some(work), ended, saved);
            }
        }
    }

    async fn read_for(&self, claim: &Claim<'_>) -> Result<Reading> {
        let run = claim.run;
        let card = self.board.read(&run.project, &run.card, Back::Whole).await?;
        let mut card = card.ok_or_else(|| Error::failed(format!("{} is no longer on the board", run.code)))?;
        if card.stranger.is_some() && !self.is_approved(run, &card).await? {
            return Err(Error::failed(format!("an untrusted person has just changed the text of {}", run.code)));
        }
        let has_prompt = run.stage < Stage::Test;
        let mut dependencies = if has_prompt { self.dependencies(&run.project, &card).await? } else { Vec::new() };
        dependencies.iter_mut().chain([&mut card]).for_each(rejoin);
        Ok(Reading { card, status: claim.status().cloned(), dependencies })
    }

    /// Whether the planner lets the run go on with this very text, which may be newer than the sweep that assigned it.
    async fn is_approved(&self, run: &Run, card: &Card) -> Result<bool> {
        let look = sweep::look(&self.config, &*self.sweeper).await?;
        let live =
            look.runs.iter().find(|live| (&live.project, live.code, live.run) == (&run.project, run.code, run.run));
        Ok(live
            .map(|live| look.snapshot.card(live.place))
            .is_some_and(|seen| (seen.name(), seen.body()) == (card.name(), card.body())))
    }

    /// The finished cards that `card` depends on, with their threads. Its own project is searched first.
    async fn dependencies(&self, project: &str, card: &Card) -> Result<Vec<Card>> {
        let (mut codes, mut keys) =
            (card.depends().to_vec(), card.blocked_by.iter().map(|b| &b.key).collect::<Vec<_>>());
        let (mut projects, mut wants) = (vec![project.to_owned()], Vec::new());
        while let Some(searched) = projects.pop().filter(|_| codes.len() + keys.len() > 0) {
            for done in self.board.list(&searched, Scope::Done).await? {
                let missing = codes.len() + keys.len();
                codes.retain(|&code| done.code() != Some(code));
                keys.retain(|&key| done.key() != key);
                if codes.len() + keys.len() < missing && wants.len() < MOST_DEPENDENCIES {
                    wants.push(Want { project: searched.clone(), card: done.id, back: Back::Whole });
                }
            }
            if searched == project && codes.len() + keys.len() > 0 {
                let all = self.board.projects().await?.projects.into_iter();
                projects.extend(all.filter(|other| other.id != project && other.fault.is_none()).map(|other| other.id));
            }
        }
        if wants.is_empty() {
            return Ok(Vec::new());
        }
        self.board.fetch(&[], &wants).await.reads.into_iter().filter_map(Result::transpose).collect()
    }
}

/// What to post. A verdict that was reached stands, unless the run is no longer ours.
fn conclude(claim: &Claim<'_>, ended: Result<Verdict>) -> Verdict {
    let released = |why: &str| Verdict::new(&[TagKind::Released], format!("{why} This costs no retry."));
    match (claim.why_stopped(), ended) {
        (_, Ok(verdict)) if verdict.has(TagKind::IntegratePass) => verdict,
        (Some(Stop::Withdrawn | Stop::Outbid), _) => Verdict::new(&[], "Stopped, since the run was withdrawn."),
        (_, Ok(verdict)) => verdict,
        (Some(Stop::CutOff), Err(_)) => released("Stopped, since the worker could not reach the board."),
        (Some(Stop::Overdue), Err(_)) => {
            let most = claim.worker.config.limits.max_run_time;
            Verdict::new(&[TagKind::ContextOverflow], format!("Stopped, since the run had lasted for {most}."))
        }
        (Some(Stop::Asked), Err(_)) => released("Stopped, as a comment asked."),
        (Some(Stop::Shutdown), Err(_)) => released("Stopped, since the worker was told to end."),
        (None, Err(error)) => Verdict::released_by(&error, &claim.run.code.to_string()),
    }
}

/// Puts an answer that was posted in parts back into its verdict, which is where a prompt looks for it.
fn rejoin(card: &mut Card) {
    let mut parts: Vec<(Tag, String)> = Vec::new();
    for comment in card.thread.iter_mut().flat_map(|thread| &mut thread.comments) {
        let tags = comment.tags();
        let Some((line, prose)) = comment.body.split_once('\n') else { continue };
        match tags.as_slice() {
            [run] if run.kind == TagKind::Run => parts.push((run.clone(), format!("{prose}\n"))),
            [first, ..] if first.kind == TagKind::ResearchComplete => {
                let earlier: String =
                    parts.drain(..).filter(|(run, _)| tags.contains(run)).map(|(_, part)| part).collect();
                comment.body = format!("{line}\n{earlier}{prose}");
            }
            _ => {}
        }
    }
}
