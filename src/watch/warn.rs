//! The watchdog's alerts: each problem once on each channel, and once that all are over.
//!
//! The marks are kept on the Status card, under the sweep's lock, so that watchdogs on any machines share them. Only
//! those that the board can't take, as in an outage, go to a file on this machine.

use std::collections::BTreeSet;
use std::time::Duration;

use super::health::{Health, stale_key};
use super::places::{Places, write_private};
use crate::alerts::{Alert, Channel, Kind, Sender, Venue};
use crate::board::Board;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::{Edit, Loaded};
use crate::protocol::facts::Facts;
use crate::sweep::Exclusive;

/// A sweep that hangs may be the very problem, so the lock is not waited for long.
const PATIENCE: Duration = Duration::from_secs(20);

/// Marks, each with its project's name. One of the whole board has none.
type Marks = BTreeSet<(Option<String>, String)>;

#[derive(Debug, Default)]
pub struct Warned {
    /// There is something to print that has not been printed before.
    pub is_news: bool,
    /// These alerts are tried again at the next check.
    pub failures: Vec<Error>,
}

/// With `mail`, what the caller prints is one more channel.
pub async fn warn(health: &Health, config: &Config, board: Option<&dyn Board>, mail: bool) -> Result<Warned> {
    let file = Places::of(&config.file)?.told();
    let stored = std::fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let here: Marks = stored.unwrap_or_default();
    // Mail goes first, so that no slow channel leaves it without time.
    let channels: Vec<Channel> = mail.then_some(Channel::Mail).into_iter().chain(Channel::configured(config)).collect();
    let mut round = Round { health, config, board, projects: &health.seen, marks: here.clone() };
    if !channels.iter().any(|&channel| round.has_work(channel)) {
        return Ok(Warned::default());
    }
    let mut held = None;
    if let Some(board) = board.filter(|_| !health.seen.is_empty()) {
        held = Exclusive::take(config, board, PATIENCE).await.ok();
    }
    let (lock, locked) = held.unzip();
    let locked: Vec<Loaded> = locked.into_iter().flatten().filter(|loaded| round.is_seen(loaded)).collect();
    if !locked.is_empty() {
        round.projects = &locked;
        round.marks.extend(marks_on(&locked, |facts| facts.warned));
    }
    let mut warned = Warned::default();
    let left = lock.as_ref().map_or(config.limits.lock_timeout.duration(), Exclusive::time_left);
    let senders: Vec<Sender> = channels.into_iter().map(|channel| Sender::new(channel, left)).collect();
    for mut sender in senders {
        round.tell(&mut sender, &mut warned).await;
        warned.failures.extend(sender.failures);
    }
    if let Some(lock) = lock {
        for loaded in locked.iter().filter(|loaded| loaded.project.fault.is_none() && !lock.has_expired()) {
            round.store(loaded).await;
        }
        lock.release().await;
    }
    if round.marks != here {
        write_private(&file, &serde_json::to_string(&round.marks).map_err(Error::failed)?)?;
    }
    Ok(warned)
}

fn marks_on(projects: &[Loaded], which: fn(Facts) -> BTreeSet<String>) -> Marks {
    let of_project = |loaded: &Loaded| {
        let name = loaded.project.name.clone();
        which(Facts::parse(loaded.status.description())).into_iter().map(move |mark| (Some(name.clone()), mark))
    };
    projects.iter().flat_map(of_project).collect()
}

/// One check's alerts.
struct Round<'a> {
    health: &'a Health,
    config: &'a Config,
    board: Option<&'a dyn Board>,
    /// The projects that were checked, as last read.
    projects: &'a [Loaded],
    /// Those that this round may drop: the file's and, under the lock, the board's.
    marks: Marks,
}

impl<'a> Round<'a> {
    fn is_seen(&self, loaded: &Loaded) -> bool {
        self.health.seen.iter().any(|seen| seen.project.id == loaded.project.id)
    }

    fn has_work(&self, channel: Channel) -> bool {
        let on_board = marks_on(self.projects, |facts| facts.warned);
        !self.news(channel).is_empty() || self.marks.iter().chain(&on_board).any(|mark| self.is_over(channel, mark))
    }

    /// The problems that no watchdog and no sweep has told the channel of.
    fn news(&self, channel: Channel) -> Vec<&'a Alert> {
        let on_board = marks_on(self.projects, |facts| facts.told.into_iter().flatten().chain(facts.warned).collect());
        let is_new = |problem: &&Alert| {
            let mark = (problem.project.clone(), channel.mark(&problem.key));
            !self.marks.contains(&mark) && !on_board.contains(&mark)
        };
        self.health.problems.iter().filter(is_new).collect()
    }

    /// A check that couldn't read a project says nothing about it.
    fn is_over(&self, channel: Channel, (project, mark): &(Option<String>, String)) -> bool {
        let stands = |problem: &Alert| {
            problem.project == *project && (problem.kind == Kind::Unreachable || channel.mark(&problem.key) == *mark)
        };
        let mut checked = self.health.projects.iter();
        let Some(vitals) = checked.find(|vitals| project.as_ref().is_none_or(|name| *name == vitals.name)) else {
            return false;
        };
        // Another watchdog may allow less time than this one, so only a new sweep ends its alert.
        let awaits_sweep = channel.mark(&stale_key(vitals.last_sweep)) == *mark;
        channel.made(mark) && !awaits_sweep && !self.health.problems.iter().any(stands)
    }

    async fn tell(&mut self, sender: &mut Sender, warned: &mut Warned) {
        let channel = sender.channel;
        for problem in self.news(channel) {
            if self.send(sender, problem, warned).await {
                self.marks.insert((problem.project.clone(), channel.mark(&problem.key)));
            }
        }
        let over: Marks = self.marks.iter().filter(|mark| self.is_over(channel, mark)).cloned().collect();
        let recovered = Alert::new(Kind::Recovered, self.health.time, None, "the board is healthy again");
        if over.is_empty() || !self.health.healthy || self.send(sender, &recovered, warned).await {
            self.marks.retain(|mark| !over.contains(mark));
        }
    }

    async fn send(&self, sender: &mut Sender, alert: &Alert, warned: &mut Warned) -> bool {
        let is_meant = |loaded: &&Loaded| alert.project.as_ref().is_none_or(|name| *name == loaded.project.name);
        let venue = self.board.zip(self.projects.iter().find(is_meant));
        warned.is_news |= sender.channel == Channel::Mail;
        sender.send(self.config, alert, venue.map(|(board, loaded)| Venue::status(board, loaded))).await
    }

    /// Moves the project's marks to its Status card, unless the board refuses.
    async fn store(&mut self, Loaded { project, status, .. }: &Loaded) {
        let (Some(board), name) = (self.board, Some(project.name.clone())) else { return };
        let mut facts = Facts::parse(status.description());
        let warned = self.marks.iter().filter(|mark| mark.0 == name).map(|mark| mark.1.clone()).collect();
        if facts.warned != warned {
            facts.warned = warned;
            if board.edit(&project.id, status, Edit::Describe(facts.restate(status.description()))).await.is_err() {
                return;
            }
        }
        self.marks.retain(|mark| mark.0 != name);
    }
}
