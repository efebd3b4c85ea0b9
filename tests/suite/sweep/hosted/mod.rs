//! The sweep on Asana and GitHub, through their fakes.

mod cost;
mod failures;
mod finding;
mod limits;
mod lock;
mod memory;
mod people;
mod services;
mod takeover;

use std::sync::{Arc, LazyLock, MutexGuard};
use std::time::Duration;

use regex::Regex;
use sweepboard::board;
use sweepboard::config::Config;
use sweepboard::model::Completion;
use sweepboard::protocol::claim::Claim;
use sweepboard::protocol::facts::Facts;
use sweepboard::protocol::{Header, STATUS_TITLE, Stage};
use sweepboard::sweep::{self, Options, Report};

use crate::fakes::seed::code;
use crate::fakes::{BOT, BoardView, Fake, Id, MAINTAINER, SERVICES, Service, TOKEN, World};
use crate::support::Sandbox;

const NAME: &str = "[SDLC] Shop";
const BUILT: &str = "[BUILD:COMPLETE] [LINT:PASS]";
const REVIEWED: &str = "[REVIEW:PASS] [COV:PASS]";

/// A hosted project, and a folder to sweep it from. Cards go by their numbers.
struct Site {
    fake: Fake,
    project: Id,
    sandbox: Sandbox,
    /// Config after the `[board]` table's last key.
    more: String,
}

/// An empty project on each service.
fn sites() -> impl Iterator<Item = Site> {
    SERVICES.iter().map(|&service| Site::new(service))
}

impl Site {
    fn new(service: Service) -> Self {
        Self::seeded(service, |world| world.add_board(NAME))
    }

    fn seeded(service: Service, seed: impl FnOnce(&mut World) -> Id) -> Self {
        println!("on {}", service.kind);
        let fake = Fake::start(service);
        let project = seed(&mut fake.world());
        Self { fake, project, sandbox: Sandbox::empty(), more: String::new() }
    }

    /// The same board on a server of its own, with an empty folder.
    fn copy(&self) -> Self {
        let fake = Fake::start(self.fake.service);
        *fake.world() = self.world().copy();
        Self { fake, project: self.project, sandbox: Sandbox::empty(), more: self.more.clone() }
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.fake.world()
    }

    fn is_github(&self) -> bool {
        self.fake.service.kind == "github"
    }

    fn config(&self, host: &str) -> Arc<Config> {
        let (board, more) = (self.fake.config(), &self.more);
        let text = format!("{board}token_command = [\"echo\", \"{TOKEN}\"]\nhost = \"{host}\"\n{more}");
        Arc::new(Config::parse(&text, self.sandbox.path("sweepboard.toml")).unwrap())
    }

    /// One sweep that remembers nothing of any other.
    async fn sweep_as(&self, host: &str, options: Options) -> sweepboard::error::Result<Report> {
        let config = self.config(host);
        sweep::sweep(&config, &*board::open(&config, sweep::AUTHOR)?, options).await
    }

    /// A sweep that may fail, a moment after what came before.
    async fn attempt(&self) -> Report {
        self.world().advance(3);
        let report = self.sweep_as("here", Options::default()).await.unwrap();
        self.world().advance(3);
        report
    }

    /// A sweep with no errors.
    async fn sweep(&self) -> Report {
        let report = self.attempt().await;
        assert!(report.errors.is_empty() && !report.skipped, "{report:#?}");
        report
    }

    /// A sweep that dies as it makes this write.
    async fn cut_at(&self, write: usize) {
        self.world().reset();
        self.world().faults.stop_at_write = Some(write);
        let stopped = async {
            while !self.world().faults.stopped {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        tokio::select! {
            () = stopped => {}
            _ = self.attempt() => assert!(self.world().faults.stopped, "there is no write {write}"),
        }
    }

    fn add(&self, stage: Stage, number: usize, body: &str) -> Id {
        self.world().add_task(self.project, stage, number, body)
    }

    fn id(&self, number: usize) -> Id {
        self.world().find(&format!("[{}]", code(number)))
    }

    fn status(&self) -> Id {
        let world = self.world();
        let here = world.cards.values().filter(|card| card.place(self.project).is_some());
        here.filter(|card| card.title == STATUS_TITLE).map(|card| card.id).min().unwrap()
    }

    /// A worker's comment.
    fn post(&self, number: usize, text: &str) {
        self.say(BOT, self.id(number), text);
    }

    /// A trusted person's comment.
    fn ask(&self, number: usize, text: &str) {
        self.say(MAINTAINER, self.id(number), text);
    }

    fn say(&self, who: &str, card: Id, text: &str) {
        self.world().comment(card, who, text);
    }

    fn drag(&self, number: usize, stage: Stage) {
        let card = self.id(number);
        self.world().drag(card, &stage.column_name());
    }

    fn description(&self, card: Id) -> String {
        self.world().cards[&card].description.clone()
    }

    fn header(&self, number: usize) -> Header {
        let description = self.description(self.id(number));
        Header::parse(&description[Header::locate(&description).unwrap()]).0
    }

    /// `Build T2`, or `Backlog` for a card with no slot. The header must agree with the column.
    #[track_caller]
    fn at(&self, number: usize) -> String {
        let header = self.header(number);
        let column = Stage::from_column(self.world().column_of(&format!("[{}]", code(number))));
        assert_eq!((column, &header.pending), (Some(header.stage), &None), "{header}");
        header.slot.map_or(header.stage.to_string(), |slot| format!("{} {slot}", header.stage))
    }

    fn completion(&self, number: usize) -> Completion {
        let card = self.id(number);
        self.world().cards[&card].completion
    }

    fn comments(&self, card: Id) -> Vec<String> {
        self.world().cards[&card].comments.iter().map(|comment| comment.text.clone()).collect()
    }

    fn dashboard(&self) -> String {
        self.description(self.status())
    }

    #[track_caller]
    fn shows(&self, line: &str) {
        assert!(self.dashboard().contains(line), "no {line:?} in {}", self.dashboard());
    }

    fn is_locked(&self) -> bool {
        self.comments(self.status()).iter().filter_map(|text| Claim::parse(text)).any(|claim| claim.running)
    }

    /// The board, apart from times and from what depends on which sweep did the work: claims and recent activity.
    fn outcome(&self) -> BoardView {
        static PASSING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s)\r| \[(READ|HEARD):[^\]]*\]|\nETA: [^\n]*|### Recent Activity.*").unwrap()
        });
        let facts = Facts::parse(&self.dashboard());
        let history = facts.history.map(|history| (history.completed.to_string(), history.cost, history.retries));
        let spent = facts.spend.map(|spend| spend.total);
        let facts =
            format!("{:?}", (facts.pause, facts.announced, facts.mark, facts.counted, facts.active, spent, history));
        let mut view = self.world().view();
        for card in view.projects.iter_mut().flat_map(|project| &mut project.cards) {
            card.description = PASSING.replace_all(&card.description, "").into_owned();
            card.comments.retain(|(_, text)| !Claim::is_one(text));
            if card.title == STATUS_TITLE {
                card.description += &facts;
            }
        }
        view
    }

    /// Names the first card that differs, which is easier to read than two whole boards.
    #[track_caller]
    fn assert_ends_as(&self, expected: &BoardView, when: &str) {
        let outcome = self.outcome();
        for (ours, theirs) in outcome.projects.iter().zip(&expected.projects) {
            ours.cards.iter().zip(&theirs.cards).for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{when}"));
        }
        assert_eq!(&outcome, expected, "{when}");
    }
}

fn needs(number: usize) -> String {
    format!("## Dependencies\n- {}", code(number))
}

#[track_caller]
fn assert_says(lines: &[String], part: &str) {
    assert!(lines.iter().any(|line| line.contains(part)), "no {part:?} in {lines:#?}");
}
