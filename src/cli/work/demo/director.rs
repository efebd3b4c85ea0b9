//! Plays everyone but the workers: cron, bad luck and a person. It also says what the sweeps made of that.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;

use super::sample::{CARDS, PROJECT};
use crate::agent::Cancel;
use crate::board::{self, Board};
use crate::cli::Context;
use crate::cli::work::view::View;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::{Card, Edit, Scope};
use crate::protocol::{Header, Slot, Stage, TagKind};
use crate::sweep;
use crate::worker::{CardName, Event, Home};

const CRON: Duration = Duration::from_millis(400);
/// The demo takes a tenth of this. The limit only keeps a broken one from running for ever.
const LIMIT: Duration = Duration::from_secs(240);
/// What the agent prints when it waits for something to happen to it.
const CUE: &str = "Halfway there";

pub struct Director<'a> {
    config: Arc<Config>,
    board: Arc<dyn Board>,
    view: &'a View,
    workers: BTreeMap<Slot, Child>,
    events: mpsc::UnboundedSender<Event>,
    /// The scenes that have been played.
    played: FxHashSet<&'static str>,
}

impl<'a> Director<'a> {
    /// Runs until every card is in Done, and gives the cards.
    pub async fn play(config: Arc<Config>, board: Arc<dyn Board>, view: &'a View, stop: &Cancel) -> Result<Vec<Card>> {
        let (events, mut heard) = mpsc::unbounded_channel();
        let mut director = Self { config, board, view, workers: BTreeMap::new(), events, played: FxHashSet::default() };
        let show = async {
            while let Some(event) = heard.recv().await {
                view.event(&event);
            }
            std::future::pending().await
        };
        let act = async {
            let done = director.direct(stop).await;
            director.dismiss().await;
            done
        };
        tokio::select! {
            biased;
            never = show => never,
            done = act => done,
        }
    }

    async fn direct(&mut self, stop: &Cancel) -> Result<Vec<Card>> {
        let started = Instant::now();
        for &slot in self.config.clone().slots.keys() {
            self.hire(slot)?;
        }
        while !stop.is_cancelled() && started.elapsed() < LIMIT {
            sweep::sweep(&self.config, &*self.board, sweep::Options::default()).await?;
            let done = self.board.list(PROJECT, Scope::Done).await?;
            if done.len() == CARDS {
                return Ok(done);
            }
            self.view.set_footer(format!("{} of {CARDS} cards done", done.len()));
            for card in self.board.list(PROJECT, Scope::Open).await? {
                self.scene(&card).await?;
            }
            tokio::time::sleep(CRON).await;
        }
        let status = format!("`sweepboard --config {} status` shows where it stands.", self.config.file.display());
        Err(Error::failed("the demo was stopped before its end").hint(status))
    }

    /// Starts a real worker, as a person would in another terminal.
    fn hire(&mut self, slot: Slot) -> Result<()> {
        let unstarted = |cause| Error::failed(format!("cannot start a worker: {cause}"));
        let mut command = Command::new(std::env::current_exe().map_err(unstarted)?);
        command.args(["worker", "--no-launch", "--json", "--slot", slot.name(), "--config"]).arg(&self.config.file);
        let mut child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true).spawn().map_err(unstarted)?;
        let (events, output) = (self.events.clone(), child.stdout.take());
        tokio::spawn(async move {
            let mut lines = BufReader::new(output?).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                events.send(serde_json::from_str(&line).ok()?).ok()?;
            }
            Some(())
        });
        self.workers.insert(slot, child);
        Ok(())
    }

    async fn dismiss(&mut self) {
        for pid in self.workers.values().filter_map(|worker| Pid::from_raw(worker.id()?.try_into().ok()?)) {
            let _ = kill_process(pid, Signal::TERM);
        }
        for worker in self.workers.values_mut() {
            let _ = worker.wait().await;
        }
    }

    fn is_halfway(&self, card: &Card, header: &Header) -> bool {
        let log = card
            .code()
            .zip(Home::of(&self.config).ok())
            .map(|(code, home)| home.log(&CardName::new(PROJECT, code), header.run));
        log.and_then(|log| std::fs::read_to_string(log).ok()).is_some_and(|log| log.contains(CUE))
    }

    /// Says `words` the first time only.
    fn once(&mut self, scene: &'static str, words: &str) {
        if self.played.insert(scene) {
            self.view.remark(Context::BOLD, format_args!("» {words}"));
        }
    }

    async fn say(&self, card: &Card, words: &str) -> Result<()> {
        board::open(&self.config, "you")?.edit(PROJECT, card, Edit::Comment(words.to_owned())).await.map(drop)
    }

    async fn scene(&mut self, card: &Card) -> Result<()> {
        let Some((code, header)) = card.code().zip(card.header()) else { return Ok(()) };
        let has = |kind| card.comments().iter().any(|comment| comment.tags().iter().any(|tag| tag.kind == kind));
        let halfway = header.slot.filter(|_| card.column == Stage::Build && self.is_halfway(card, header));
        match (code.number(), halfway) {
            (2, Some(slot)) if !self.played.contains("kill") => {
                self.once(
                    "kill",
                    &format!("A dead worker: {slot} is killed halfway through {code}, and says nothing."),
                );
                if let Some(mut worker) = self.workers.remove(&slot) {
                    worker.kill().await.map_err(Error::failed)?;
                }
                self.view.set_idle(slot);
                self.hire(slot)?;
            }
            (2, None) if has(TagKind::Reassigned) => {
                self.once(
                    "reassign",
                    &format!("The sweep finds it gone, and reassigns {code} with the files it left."),
                );
            }
            (3, _) if header.retry > 0 => {
                self.once("retry", &format!("A rejection: {code} goes back to Build, with the review in its prompt."));
            }
            (4, _) if card.column == Stage::Backlog => {
                self.once("overlap", &format!("A file overlap: {code} waits, since SHOP-002 also writes lib/cart.sh."));
            }
            (4, _) => self.once("free", &format!("lib/cart.sh is free, so {code} may start.")),
            (5, Some(_)) if !self.played.contains("hold") => {
                self.once("hold", &format!("A hold: you comment [HOLD] on {code} while its agent is at work."));
                self.say(card, "[HOLD] Let me look at this first.").await?;
            }
            (5, None) if card.column == Stage::NeedsHuman && has(TagKind::Commit) && !has(TagKind::Resume) => {
                self.once("resume", &format!("{code} waits in Needs Human, its work committed. You comment [RESUME]."));
                self.say(card, "[RESUME] Looks fine.").await?;
            }
            _ => {}
        }
        Ok(())
    }
}
