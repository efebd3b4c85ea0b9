//! The lock among machines: a claim on each Status card.
//!
//! Announce, read back, and go on only if no other live claim shows. Else withdraw, and try again after a random wait.
//! Of two sweeps that both announce, the later to read back must see the other, so they never both go on.

use std::time::{Duration, SystemTime};

use chrono::TimeDelta;

use super::{load, machine, now};
use crate::board::Board;
use crate::config::Config;
use crate::error::Result;
use crate::model::{Back, Card, Comment, Edit, Loaded, Snapshot, Write, Written};
use crate::protocol::claim::Claim;
use crate::protocol::facts::Facts;
use crate::protocol::{Time, text, time};

const ATTEMPTS: u32 = 8;
/// A claim is edited only while it is this near the end of the thread, where every rival reads.
const REUSED_WITHIN: usize = 10;
/// Other machines' finished claims that are kept for them to edit.
const OTHERS_KEPT: usize = 4;
/// How many seconds to wait for a lagging board to show our own claim, and with it every earlier one.
const LAG_WAITS: u32 = 5;
/// A claim older than this has been read back, so trying again is no use.
const TIE: TimeDelta = TimeDelta::minutes(2);

pub const OLD_ORCHESTRATOR: &str = "the prompt-only orchestrator";

pub fn running(since: Time, place: &str) -> String {
    format!("A sweep is running {place}, since {}.", time::print(since))
}

pub enum Turn {
    /// With the board as loaded under the lock, and warnings.
    Ours(Snapshot, Vec<String>),
    Theirs(String),
}

struct Seen<'a> {
    comment: &'a Comment,
    claim: Claim,
    at: Time,
}

/// The claims on a Status card, newest first.
fn claims<'a>(status: &'a Card, board: &dyn Board) -> Vec<Seen<'a>> {
    let soon = now(board) + TimeDelta::minutes(1);
    let see = |comment: &'a Comment| {
        let claim = Claim::parse(&comment.body).filter(|_| comment.trusted)?;
        // A time in the text is by the writer's clock, so it counts only where the board's own can't serve.
        let written = claim.time.filter(|&time| time <= soon && (claim.host.is_some() || !board.is_hosted()));
        let at = match comment.edited.or(written) {
            Some(time) if !board.is_hosted() => time,
            time => time.map_or(comment.created, |time| time.max(comment.created)),
        };
        Some(Seen { comment, claim, at })
    };
    status.comments().iter().rev().filter_map(see).take(200).collect()
}

/// What other sweeps' claims say.
#[derive(PartialEq)]
pub struct Claims {
    /// Why this sweep must wait.
    live: Option<String>,
    /// It was made so lately that its sweep may withdraw on seeing ours.
    is_tie: bool,
    /// When the prompt-only orchestrator last swept, if it has done so lately.
    prompt_only: Option<Time>,
    texts: Vec<String>,
}

impl Claims {
    pub fn of(projects: &[Loaded], config: &Config, board: &dyn Board) -> Self {
        let (host, now, timeout) = (machine::host(config), now(board), config.limits.lock_timeout.delta());
        let mut found = Self { live: None, is_tie: true, prompt_only: None, texts: Vec::new() };
        for status in projects.iter().flat_map(|loaded| loaded.project.statuses.iter().chain([&loaded.status])) {
            // Our own claims are dead, since we hold the machine's lock.
            let others: Vec<Seen> =
                claims(status, board).into_iter().filter(|seen| seen.claim.host.as_ref() != Some(&host)).collect();
            // The prompt-only orchestrator closes its claim with a second comment.
            let unnamed = others.iter().find(|seen| seen.claim.host.is_none());
            let named = others.iter().filter(|seen| seen.claim.host.is_some());
            found.texts.extend(named.clone().chain(unnamed).map(|seen| seen.comment.body.clone()));
            if let Some(seen) = named.chain(unnamed).find(|seen| seen.claim.running && now - seen.at < timeout) {
                let place = seen
                    .claim
                    .host
                    .as_ref()
                    .map_or(format!("from {OLD_ORCHESTRATOR}"), |host| format!("on {}", text::inert(host, 80)));
                found.live = Some(running(seen.at, &place));
                found.is_tie &= now - seen.at < TIE;
            }
            let ours = Facts::parse(status.description()).read.map(|mark| mark.time);
            let lately = |at: &Time| now - *at < TimeDelta::minutes(30) && ours.is_none_or(|ours| *at > ours);
            found.prompt_only = unnamed.map(|seen| seen.at).filter(lately).max(found.prompt_only);
        }
        found
    }

    pub fn warnings(self) -> Vec<String> {
        let old = |at| {
            format!(
                "{OLD_ORCHESTRATOR} swept this board at {}. If it is still scheduled, turn it off.",
                time::print(at)
            )
        };
        self.live.into_iter().chain(self.prompt_only.map(old)).collect()
    }
}

/// No write starts after this time by the board's clock, which lets those under way end before the claim does.
#[derive(Debug, Clone, Copy, Default)]
pub struct Deadline(Time);

impl Deadline {
    pub fn by_this_machine(self, board: &dyn Board) -> SystemTime {
        (chrono::Utc::now() + (self.0 - now(board))).into()
    }

    pub fn left(self, board: &dyn Board) -> Duration {
        (self.0 - now(board)).to_std().unwrap_or_default()
    }

    pub fn has_passed(self, board: &dyn Board) -> bool {
        now(board) > self.0
    }
}

struct Held {
    project: String,
    status: Card,
    comment: String,
}

pub struct Lock<'a> {
    config: &'a Config,
    board: &'a dyn Board,
    host: String,
    held: Vec<Held>,
    /// Only the Status cards are loaded.
    pub bare: bool,
    pub deadline: Deadline,
}

impl<'a> Lock<'a> {
    pub fn new(config: &'a Config, board: &'a dyn Board) -> Self {
        Self {
            config,
            board,
            host: machine::host(config),
            held: Vec::new(),
            bare: false,
            deadline: Deadline::default(),
        }
    }

    pub async fn take(&mut self) -> Result<Turn> {
        let (config, board) = (self.config, self.board);
        let mut attempt = 0;
        loop {
            let load::Found { mut projects, mut warnings, made_status } = load::discover(config, board, true).await?;
            let before = Claims::of(&projects, config, board);
            // A claim's age can be told only by the board's clock, which may not show until we have written.
            if let Some(why) = before.live.filter(|_| board.now().is_some() || !board.is_hosted()) {
                return Ok(Turn::Theirs(why));
            }
            let began = chrono::Utc::now();
            self.announce(&mut projects).await;
            let announced = now(board) - (chrono::Utc::now() - began);
            self.deadline = Deadline(announced + config.limits.lock_timeout.duration().mul_f64(0.8));
            let mut snapshot = self.load(projects).await;
            self.await_own_claims(&mut snapshot).await;
            self.read_past_chatter(&mut snapshot).await?;
            let mut after = Claims::of(&snapshot.projects, config, board);
            if made_status && after.live.is_none() {
                after.live = self.rival_on_another_card().await?;
            }
            attempt += 1;
            match after.live {
                Some(why) if attempt == ATTEMPTS || !after.is_tie => return Ok(Turn::Theirs(why)),
                Some(_) => {
                    self.release(Vec::new()).await;
                    tokio::time::sleep(Duration::from_millis(fastrand::u64(50..150 << attempt.min(5)))).await;
                }
                None => {
                    // Another sweep ended while we were listing, so the lists may be from before its last writes.
                    if after.texts.iter().any(|text| !before.texts.contains(text)) {
                        snapshot = self.load(snapshot.projects).await;
                    }
                    self.prune(&snapshot).await;
                    warnings.extend(after.warnings());
                    return Ok(Turn::Ours(snapshot, warnings));
                }
            }
        }
    }

    async fn load(&self, projects: Vec<Loaded>) -> Snapshot {
        if self.bare {
            load::statuses(self.config, self.board, projects).await
        } else {
            load::load(self.config, self.board, projects, true).await
        }
    }

    /// A project that can't be claimed gets a fault, and is left alone.
    async fn announce(&mut self, projects: &mut [Loaded]) {
        let body = Claim::print(true, now(self.board), &self.host);
        let mut unclaimed: Vec<&mut Loaded> =
            projects.iter_mut().filter(|loaded| loaded.project.fault.is_none()).collect();
        // An edit shows its time only in its text, which needs the board's clock.
        for may_edit in [self.board.now().is_some(), false] {
            let edit = |loaded: &Loaded| {
                let newest = loaded.status.comments().iter().rev().take(REUSED_WITHIN);
                match newest.filter(|_| may_edit).find(|comment| self.is_ours(comment)) {
                    Some(old) => Edit::EditComment { id: old.id.clone(), body: body.clone() },
                    None => Edit::Comment(body.clone()),
                }
            };
            let writes: Vec<_> = unclaimed
                .iter()
                .map(|loaded| Write { project: &loaded.project.id, card: &loaded.status, edit: edit(loaded) })
                .collect();
            let results = if writes.is_empty() { Vec::new() } else { self.board.write(&writes, None).await };
            let edits: Vec<Edit> = writes.into_iter().map(|write| write.edit).collect();
            for ((loaded, edit), result) in std::mem::take(&mut unclaimed).into_iter().zip(edits).zip(results) {
                let comment = match (edit, result) {
                    (Edit::EditComment { id, .. }, Ok(_)) => id,
                    (Edit::EditComment { .. }, Err(_)) => {
                        unclaimed.push(loaded);
                        continue;
                    }
                    (_, Ok(written)) => written.comment.map(|comment| comment.id).unwrap_or_default(),
                    (_, Err(error)) => {
                        loaded.project.fault = Some(format!("cannot take the lock: {}", error.with_hint()));
                        continue;
                    }
                };
                self.held.push(Held { project: loaded.project.id.clone(), status: loaded.status.clone(), comment });
            }
        }
    }

    fn is_ours(&self, comment: &Comment) -> bool {
        comment.own && Claim::parse(&comment.body).is_some_and(|claim| claim.host.as_ref() == Some(&self.host))
    }

    async fn await_own_claims(&self, snapshot: &mut Snapshot) {
        let mut waits = 0..LAG_WAITS;
        for held in &self.held {
            let Some(loaded) = snapshot.projects.iter_mut().find(|loaded| loaded.project.id == held.project) else {
                continue;
            };
            let is_shown = |status: &Card| status.comments().iter().any(|comment| comment.id == held.comment);
            while loaded.project.fault.is_none() && !is_shown(&loaded.status) && waits.next().is_some() {
                tokio::time::sleep(Duration::from_secs(1)).await;
                if let Ok(Some(status)) = self.board.read(&held.project, &held.status.id, Back::Newest).await {
                    loaded.status = status;
                }
            }
        }
    }

    /// A rival's claim may be an old comment, edited. Many new ones since then push it out of the usual read.
    async fn read_past_chatter(&self, snapshot: &mut Snapshot) -> Result<()> {
        let since = snapshot.listed - self.config.limits.lock_timeout.delta();
        for loaded in snapshot.projects.iter_mut().filter(|loaded| loaded.project.fault.is_none()) {
            let older = loaded.status.comments().iter().filter(|comment| comment.created < since).count();
            let from = loaded.status.thread.as_ref().and_then(|thread| thread.from);
            if let Some(from) = from.filter(|_| older < REUSED_WITHIN) {
                let further = Back::To(from - TimeDelta::seconds(1));
                if let Some(status) = self.board.read(&loaded.project.id, &loaded.status.id, further).await? {
                    loaded.status = status;
                }
            }
        }
        Ok(())
    }

    /// Sweeps that find no Status card each make one, and announce there.
    async fn rival_on_another_card(&self) -> Result<Option<String>> {
        let projects = load::discover(self.config, self.board, false).await?.projects;
        let is_spare = |held: &Held| {
            projects.iter().flat_map(|loaded| &loaded.project.statuses).any(|spare| spare.id == held.status.id)
        };
        let yielded = self.held.iter().any(is_spare).then(|| running(now(self.board), "on another machine"));
        Ok(Claims::of(&projects, self.config, self.board).live.or(yielded))
    }

    /// Deletes old claims, so that the thread does not grow with the number of sweeps or of machines.
    async fn prune(&self, snapshot: &Snapshot) {
        let mut writes = Vec::new();
        for (held, loaded) in self
            .held
            .iter()
            .filter_map(|held| Some((held, snapshot.projects.iter().find(|loaded| loaded.project.id == held.project)?)))
        {
            let mut others = 0..OTHERS_KEPT;
            for Seen { comment, claim, .. } in claims(&loaded.status, self.board) {
                if comment.own
                    && claim.host.is_some()
                    && comment.id != held.comment
                    && (self.is_ours(comment) || others.next().is_none())
                {
                    writes.push(Write {
                        project: &held.project,
                        card: &loaded.status,
                        edit: Edit::DeleteComment(comment.id.clone()),
                    });
                }
            }
        }
        if !writes.is_empty() {
            // One that stays does no harm, and the next sweep tries again.
            self.board.write(&writes, Some(self.deadline.by_this_machine(self.board))).await;
        }
    }

    /// Makes `last`, if there is still time, and closes our claims, in one call. Gives the results of `last`, and
    /// what went wrong in closing.
    pub async fn release(&mut self, mut last: Vec<Write<'_>>) -> (Vec<Result<Written>>, Vec<String>) {
        if self.deadline.has_passed(self.board) {
            last.clear();
        }
        let (count, body) = (last.len(), Claim::print(false, now(self.board), &self.host));
        let mut writes: Vec<Write> = last;
        let close = |comment: &String| Edit::EditComment { id: comment.clone(), body: body.clone() };
        writes.extend(self.held.iter().map(|held| Write {
            project: &held.project,
            card: &held.status,
            edit: close(&held.comment),
        }));
        let mut results = if writes.is_empty() { Vec::new() } else { self.board.write(&writes, None).await };
        self.held.clear();
        let failures = results.split_off(count).into_iter().filter_map(Result::err);
        let said = |error: crate::error::Error| {
            format!(
                "cannot unlock, so other machines wait for up to {}: {}",
                self.config.limits.lock_timeout,
                error.with_hint()
            )
        };
        (results, failures.map(said).collect())
    }
}
