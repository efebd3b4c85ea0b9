//! One try at one stage of a card, from opening its worktree to a verdict. Nothing here writes to the board.

mod build;
mod integrate;
mod keeping;
mod review;

use std::cell::RefCell;

use futures_util::FutureExt;

use super::claim::Claim;
use super::gates::{self, Check, Checker};
use super::git::{Repo, Sha, Worktree};
use super::home::CardName;
use super::verdict::{MAX_WORDS, Verdict, words};
use super::{commit_in, posted, stopped};
use crate::agent::{self, Answer, Ask, Brief, Cancel, Outcome, Role};
use crate::config::{Config, ProjectConfig, Span};
use crate::error::{Error, Result};
use crate::model::Card;
use crate::protocol::{Header, Kind, Stage, TagKind, sections, tag, text};

/// Ends a stage early.
enum Halt {
    Verdict(Verdict),
    Error(Error),
}

impl From<Verdict> for Halt {
    fn from(verdict: Verdict) -> Self {
        Self::Verdict(verdict)
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

type Ended = Result<Verdict, Halt>;

/// What the board says about a run.
pub struct Reading {
    /// With its whole thread.
    pub card: Card,
    pub status: Option<Card>,
    pub dependencies: Vec<Card>,
}

pub struct Work<'a> {
    claim: &'a Claim<'a>,
    config: &'a Config,
    project: ProjectConfig,
    card: Card,
    status: Option<Card>,
    dependencies: Vec<Card>,
    name: CardName,
    branch: String,
    /// Of the card's branch, when the stage began. It holds no secret.
    tip: Option<Sha>,
    /// The commits in which no secret was found, or is left.
    searched: RefCell<Vec<Sha>>,
    repo: Repo,
    /// The project's folder in the user's checkout.
    checkout: std::path::PathBuf,
    worktree: Worktree,
    checker: Checker<'a>,
    /// Added to the verdict.
    remarks: Vec<String>,
}

impl<'a> Work<'a> {
    pub async fn begin(claim: &'a Claim<'a>, reading: Reading, cancel: Cancel) -> Result<Self> {
        let (worker, Reading { card, status, dependencies }) = (claim.worker, reading);
        let (config, name) = (&*worker.config, claim.name());
        let project = config.project(&claim.run.project_name);
        let repo = Repo::of_card(config, &project, &card).await?;
        repo.fetch().await?;
        let worktree = Worktree::of_card(&repo, &name, &config.worktree.copy, &cancel).await?;
        let log = worker.home.log(&name, claim.run.run);
        let mut checker = Checker { config, secrets: worker.secrets.clone(), log, cancel };
        checker.learn_secrets(&worktree);
        worktree.withhold_token(&checker.secrets)?;
        let (branch, checkout, remarks) = (name.branch(), repo.git.folder().join(&repo.prefix), Vec::new());
        let (stage, place) = (claim.run.stage, worktree.folder().display());
        checker.note(&format!("{stage} of {} on {}, in {place}", card.label(), worker.slot));
        let mut work = Self {
            claim,
            config,
            project,
            card,
            status,
            dependencies,
            name,
            branch,
            tip: None,
            searched: RefCell::default(),
            repo,
            checkout,
            worktree,
            checker,
            remarks,
        };
        work.tip = work.gather().await?;
        Ok(work)
    }

    pub async fn perform(&mut self) -> Result<Verdict> {
        match self.stage().await {
            Ok(verdict) | Err(Halt::Verdict(verdict)) => Ok(verdict.and(&self.remarks.join("\n"))),
            Err(Halt::Error(error)) => Err(error),
        }
    }

    async fn stage(&mut self) -> Ended {
        self.stop_for_submodules()?;
        match self.claim.run.stage {
            // Whichever column a report card was dragged to, it merges nothing.
            stage if self.kind() == Kind::Report && stage != Stage::Research => {
                let why = "A report card is only researched. Move it to Research.";
                Ok(Verdict::stop(TagKind::BuildBlocked, why, why))
            }
            Stage::Research => self.research().await,
            Stage::Build => self.build().await,
            Stage::Review => self.review().await,
            Stage::Test => self.test().await,
            _ => self.integrate().await,
        }
    }

    /// Removes the worktree and the branch of a card that `verdict` finishes. `clean` gets whatever this misses.
    pub async fn tidy(self, verdict: &Verdict) -> Result<()> {
        self.checker.note(&format!("Ended {}", tag::comment(verdict.tags.clone(), "")));
        let landed = verdict.has(TagKind::IntegratePass);
        if landed || (self.kind() == Kind::Report && verdict.has(TagKind::ResearchComplete)) {
            self.worktree.remove().await?;
        }
        match self.tip.filter(|_| landed) {
            Some(tip) => self.repo.drop_branch(&self.branch, &tip).await,
            None => Ok(()),
        }
    }

    pub fn mask(&self, words: &str) -> String {
        self.checker.secrets.mask(words).into_owned()
    }

    fn kind(&self) -> Kind {
        self.card.header().map_or(Kind::Code, Header::kind)
    }

    /// The first line of its commits, and the title of its pull request.
    fn subject(&self) -> String {
        format!("{}: {}", self.claim.run.code, self.mask(self.card.name()))
    }

    fn verification(&self) -> Option<Check> {
        Check::new(gates::Kind::Verification, sections::verification_command(self.card.description()).as_ref())
    }

    /// The tip of the card's branch. A card with none, or with a secret to mend, fails, which sends it to Build.
    async fn built(&self, failure: TagKind) -> Result<Sha, Halt> {
        let nothing = || Verdict::new(&[failure], format!("Nothing is built: there is no branch `{}`.", self.branch));
        let tip = self.tip.clone().ok_or_else(nothing)?;
        match self.secret_left(&self.repo.own_work(&tip).await?, &tip).await? {
            Some(fault) => Err(Verdict::new(&[failure], fault).on(&tip).into()),
            None => Ok(tip),
        }
    }

    fn brief(&self, role: Role) -> Brief<'_> {
        let brief = Brief::new(self.config, &self.project, role, &self.card, self.worktree.folder());
        Brief {
            repo: &self.checkout,
            gates: &self.repo.gates,
            dependencies: &self.dependencies,
            status: self.status.as_ref(),
            ..brief
        }
    }

    /// Asks the run's agent. Anything but an answer ends the stage.
    async fn ask(&self, brief: Brief<'_>) -> Result<Answer, Halt> {
        let (run, meter) = (self.claim.run, &self.claim.meter);
        let (agent, prompt) = (run.agent.as_deref().unwrap_or_default(), brief.prompt()?);
        let worktree = &self.worktree;
        let changes = || worktree.fingerprint().boxed();
        let checks = Check::gates(&self.repo.gates).into_iter().chain(self.verification());
        let mut ask = Ask {
            card: run.code.to_string(),
            slot: run.slot.to_string(),
            commands: checks.map(|check| check.command).collect(),
            budget: Some(run.budget - meter.spent()),
            estimate: meter.estimate,
            log: Some(&self.checker.log),
            cancel: self.checker.cancel.clone(),
            changes: Some(&changes),
            lock: Some(worktree.lock()),
            live: meter.live.clone(),
            ..Ask::new(self.config, agent, brief.role, brief.dir, &prompt, &self.checker.secrets)
        };
        ask.stall_timeout = ask.stall_timeout.max(self.patience()?.duration());
        if ask.cancel.is_cancelled() {
            return Err(stopped().into());
        }
        self.checker
            .note(&format!("Asking {agent}{}", brief.lens.map(|lens| format!(" about {lens}")).unwrap_or_default()));
        let asked = ask.answer::<Answer>().await?;
        meter.add(asked.cost);
        match asked.outcome {
            Outcome::Cancelled => Err(stopped().into()),
            Outcome::Unavailable(unavailable) => Err(Verdict::agent_waits(agent, &unavailable).into()),
            Outcome::OverBudget => {
                let prose = format!("The agent was stopped at the {} that this run could spend.", run.budget.plain());
                Err(Verdict::new(&[TagKind::Released], prose).into())
            }
            other => other
                .into_answer()
                .map_err(|why| Verdict::new(&[TagKind::ContextOverflow], text::quote(&why, 4000)).into()),
        }
    }

    /// How long the card asks that its agent may be silent, with `[STALL:45m]` in its header.
    fn patience(&self) -> Result<Span, Halt> {
        let asked = self.card.header().and_then(|header| header.tag("STALL")).map(str::parse::<Span>).transpose();
        let unreadable = |why: String| {
            Verdict::stop(TagKind::BuildBlocked, &format!("STALL: {why}"), "Correct that tag in the header.")
        };
        Ok(asked.map_err(unreadable)?.unwrap_or_default())
    }

    /// An answer that lets the stage go on. With any other, a person is needed.
    fn passing(answer: Answer) -> Result<Answer, Halt> {
        let said = words(&answer);
        Err(Halt::from(match answer.verdict {
            agent::Verdict::Pass => return Ok(answer),
            agent::Verdict::Question => {
                Verdict::stop(TagKind::NeedsClarification, &said, text::quote(&said, MAX_WORDS))
                    .and("Reply on this card, and the work goes on.")
            }
            agent::Verdict::Blocked | agent::Verdict::Reject => {
                Verdict::stop(TagKind::BuildBlocked, &said, "").quoting(&said)
            }
        }))
    }
}
