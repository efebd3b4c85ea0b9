//! One question to one agent, from starting its program to a checked answer.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::watch;

use super::judge::{Miss, judge, judge_ended, unavailable};
use super::process::{Clock, End, Job, Line, Output, Stream};
use super::stall::Stall;
use super::transcript::Transcript;
use super::{Asked, Cancel, Outcome, Reply, Secrets, Why, presets, program, prompt};
use crate::config::{Agent, Config, Profile};
use crate::error::{Error, Result};
use crate::protocol::{Money, Stage, text};

/// How often to look for changed files, at most. Looking costs a `git status`.
const LOOK_EVERY: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Research,
    Build,
    Review,
    Plan,
}

impl Role {
    /// The name of its template, and the value of `SWEEPBOARD_STAGE`.
    pub fn key(self) -> &'static str {
        ["research", "build", "review", "plan"][self as usize]
    }

    pub fn edits(self) -> bool {
        self == Self::Build
    }
}

/// What is known of a run while it lasts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Live {
    pub cost: Option<Money>,
    pub stalled: bool,
}

/// Gives any text that differs whenever the files in the agent's folder do, such as a hash of the diff.
pub type Changes<'a> = &'a (dyn Fn() -> BoxFuture<'a, String> + Sync);

/// Start from [`Ask::new`], and set the other fields as needed.
pub struct Ask<'a> {
    pub config: &'a Config,
    /// The agent's name under `[agents]`.
    pub name: &'a str,
    pub role: Role,
    pub dir: &'a Path,
    pub prompt: &'a str,
    pub secrets: &'a Secrets,
    /// `SWEEPBOARD_CARD`
    pub card: String,
    /// `SWEEPBOARD_SLOT`
    pub slot: String,
    /// Shell lines that a preset may run while it builds. Default: the config's gates.
    pub commands: Vec<String>,
    /// What both tries together may spend.
    pub budget: Option<Money>,
    /// What a try is charged if it reports no cost and the other does.
    pub estimate: Money,
    pub log: Option<&'a Path>,
    /// See [`Job::lock`].
    pub lock: Option<&'a File>,
    pub cancel: Cancel,
    pub changes: Option<Changes<'a>>,
    pub stall_warning: Duration,
    pub stall_timeout: Duration,
    /// Subscribe to it, or put in a sender of your own.
    pub live: watch::Sender<Live>,
}

/// What the output and the clock of one try both update.
struct Progress {
    transcript: Transcript,
    stall: Stall,
}

impl<'a> Ask<'a> {
    pub fn new(
        config: &'a Config,
        name: &'a str,
        role: Role,
        dir: &'a Path,
        prompt: &'a str,
        secrets: &'a Secrets,
    ) -> Self {
        Self {
            config,
            name,
            role,
            dir,
            prompt,
            secrets,
            card: String::new(),
            slot: String::new(),
            commands: config.gates.commands(),
            budget: None,
            estimate: Profile::default().estimate(role.key().parse().unwrap_or(Stage::Build)),
            log: None,
            lock: None,
            cancel: Cancel::new(),
            changes: None,
            stall_warning: config.limits.stall_warning.duration(),
            stall_timeout: config.limits.stall_timeout.duration(),
            live: watch::Sender::default(),
        }
    }

    /// Runs the agent, and once more if its answer is bad. Returns when its whole process tree is gone. An error means
    /// that nothing was started: there is no such agent, or the folder or the log is unusable.
    pub async fn answer<T: Reply>(&self) -> Result<Asked<T>> {
        let agent = program::named(self.config, self.name)?;
        let mut secrets = self.secrets.clone();
        secrets.add_agent(agent);

        let (mut cost, first) = self.attempt(agent, &secrets, self.prompt, Money::ZERO).await?;
        let outcome = match first {
            Ok(outcome) => outcome,
            Err(_) if self.budget.is_some_and(|budget| budget <= cost.unwrap_or(self.estimate)) => Outcome::OverBudget,
            Err(Miss { fault, said }) => {
                let prompt = prompt::correction(self.prompt, &fault, &said, &T::model_schema())?;
                let spent = cost.unwrap_or(self.estimate);
                let again = self.attempt(agent, &secrets, &prompt, spent).await;
                let (more, second) = again.unwrap_or_else(|error| (None, Ok(Outcome::Crashed(error.message))));
                cost = cost.or(more).map(|_| spent + more.unwrap_or(self.estimate));
                second.unwrap_or_else(|miss| Outcome::NoAnswer(miss.fault))
            }
        };
        self.live.send_replace(Live { cost, stalled: false });
        Ok(Asked { outcome, cost })
    }

    async fn attempt<T: Reply>(
        &self,
        agent: &Agent,
        secrets: &Secrets,
        prompt: &str,
        spent: Money,
    ) -> Result<(Option<Money>, Result<Outcome<T>, Miss>)> {
        let left = self.budget.map(|budget| budget - spent);
        if left == Some(Money::ZERO) {
            return Ok((None, Ok(Outcome::OverBudget)));
        }
        let program = match program::locate(self.config, self.name) {
            Ok(program) => program,
            Err(error) => {
                return Ok((Some(Money::ZERO), Ok(unavailable(Why::MissingProgram, None, error.with_hint()))));
            }
        };
        let scratch = tempfile::tempdir().map_err(|cause| Error::io("write in", &std::env::temp_dir(), cause))?;
        let call = presets::call(self, agent, T::model_schema(), left, scratch.path())?;
        let ours = [("CARD", self.card.as_str()), ("STAGE", self.role.key()), ("SLOT", &self.slot)];
        let ours = ours.map(|(name, value)| (format!("SWEEPBOARD_{name}"), value.to_owned()));
        let env = call.env.into_iter().chain(agent.env.clone()).chain(ours).collect();

        let (heard, stop) = (AtomicBool::new(false), self.cancel.child_token());
        let stdin = presets::stdin(agent, &secrets.mask_board_tokens(prompt));
        // A preset's events are logged in words, and a command's output as it is.
        let (story_log, raw_log) = if agent.preset.is_some() { (self.log, None) } else { (None, self.log) };
        let mut story = Output::open(story_log, secrets, |_| ())?;
        let job = Job::argv(program, call.args, self.dir, secrets);
        let job =
            Job { stdin: &stdin, env, log: raw_log, lock: self.lock, cancel: stop.clone(), heard: Some(&heard), ..job };
        let progress =
            Mutex::new(Progress { transcript: Transcript::new(agent).prompted(prompt), stall: Stall::default() });
        let on_line = |line: Line| {
            let Progress { transcript, stall } = &mut *lock(&progress);
            match line.stream {
                Stream::Out => transcript.out(line.raw),
                Stream::Err => transcript.err(line.text),
            }
            story.take(line.stream, transcript.take_story().as_bytes());
            for failure in transcript.take_failures() {
                stall.failed(&secrets.mask(&text::printable(&failure)));
            }
        };
        let mut stalled = None;
        let watch = async {
            tokio::select! {
                how = self.watch(&progress, &heard, spent) => stalled = how,
                () = self.look_for_changes(&progress) => {}
            }
            stop.cancel();
            std::future::pending().await
        };
        let finished = tokio::select! {
            finished = job.stream(on_line) => finished?,
            never = watch => never,
        };

        story.finish();
        let transcript = &mut lock(&progress).transcript;
        transcript.close();
        let unstarted = matches!(finished.end, End::NotStarted(_));
        let outcome = match finished.end {
            End::Cancelled if self.cancel.is_cancelled() => Ok(Outcome::Cancelled),
            End::Cancelled => Ok(judge_ended(agent, transcript, stalled, secrets)),
            _ => judge(transcript, &finished, secrets),
        };
        // Else a night of refusals would use up the money of every card, with nothing spent.
        let refused = matches!(outcome, Ok(Outcome::Unavailable(_))) && transcript.shows_no_work();
        Ok((if unstarted || refused { Some(Money::ZERO) } else { transcript.cost() }, outcome))
    }

    /// Publishes the live state. Returns when the agent must be ended: with how it stalled, or else for its cost.
    async fn watch(&self, progress: &Mutex<Progress>, heard: &AtomicBool, spent: Money) -> Option<String> {
        let mut clock = Clock::start();
        loop {
            let now = clock.tick().await;
            let Progress { transcript, stall } = &mut *lock(progress);
            stall.advance(now);
            if heard.swap(false, Ordering::Relaxed) {
                stall.printed();
            }
            let cost = transcript.cost().map(|cost| spent + cost).or(Some(spent).filter(|&spent| spent > Money::ZERO));
            let live = Live { cost, stalled: stall.after(self.stall_warning).is_some() };
            self.live.send_if_modified(|shown| std::mem::replace(shown, live) != live);
            if cost.zip(self.budget).is_some_and(|(cost, budget)| cost > budget) {
                return None;
            }
            if let Some(how) = stall.after(self.stall_timeout) {
                return Some(how);
            }
        }
    }

    async fn look_for_changes(&self, progress: &Mutex<Progress>) {
        let Some(changes) = self.changes else { return std::future::pending().await };
        let pause = (self.stall_warning.min(self.stall_timeout) / 4).clamp(Duration::from_millis(50), LOOK_EVERY);
        // Most short runs end before the first look, and so cost none.
        let mut before = None;
        loop {
            tokio::time::sleep(pause).await;
            let now = Some(changes().await);
            if now != before {
                lock(progress).stall.files_changed();
            }
            before = now;
        }
    }
}

fn lock(progress: &Mutex<Progress>) -> MutexGuard<'_, Progress> {
    progress.lock().unwrap_or_else(PoisonError::into_inner)
}
