//! The planner's working copy of the board: the open cards, and each project's facts.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use chrono::{SubsecRound, TimeDelta};

use super::dependencies::{Dependencies, Needs};
use super::run::News;
use super::task::{Task, Urgency};
use super::thread::Said;
use super::view::{Problem, Severity};
use super::{Plan, history, status};
use crate::config::{Config, ProjectConfig};
use crate::model::{Action, Back, Change, Deed, Edit, Loaded, Place, Snapshot};
use crate::protocol::facts::{Facts, History};
use crate::protocol::{Money, Stage, Time};

/// A comment can show a little later than the time that it bears.
const COMMENT_LAG: TimeDelta = TimeDelta::minutes(2);
/// A sweep reads the threads of about this many waiting cards, so that a large new Backlog leaves it time to write.
const BACKLOG_READS: usize = 300;

/// A repository, however many projects and `[repos]` entries name its path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Repo(usize);

pub(super) struct ProjectState<'a> {
    pub loaded: &'a Loaded,
    pub config: ProjectConfig,
    pub repo: Repo,
    /// As the Status card's description has them.
    pub stored: Facts,
    /// With the Status card's newer comments taken in.
    pub facts: Facts,
    pub done: History,
    /// The spec has changed or can't be read.
    pub drifted: bool,
}

impl ProjectState<'_> {
    pub fn name(&self) -> &str {
        &self.loaded.project.name
    }

    pub fn is_whole(&self) -> bool {
        self.loaded.project.fault.is_none()
    }

    /// Whether the card has changed since its thread was last taken in, and this sweep could not take it in either.
    pub fn has_yet_to_read(&self, task: &Task) -> bool {
        let card = task.card;
        let missed = card.fault.is_some() || (task.column == Stage::Backlog && card.thread.is_none());
        missed && !card.placeholder && self.stored.listed.is_none_or(|listed| card.modified >= listed)
    }

    pub fn action(&self, deed: Deed, text: impl Into<String>) -> Action {
        Action { project: self.name().to_owned(), card: "STATUS".to_owned(), deed, text: text.into() }
    }
}

pub(super) struct Table<'a> {
    pub snapshot: &'a Snapshot,
    pub config: &'a Config,
    /// To the second, as headers have it.
    pub now: Time,
    pub projects: Vec<ProjectState<'a>>,
    /// Our cards that are not at rest in Done.
    pub tasks: Vec<Task<'a>>,
    pub problems: Vec<Problem>,
    pub plan: Plan,
    /// Dispatch held a card back for the day's budget.
    pub over_budget: bool,
    dependencies: OnceCell<Dependencies>,
    repo_paths: Vec<PathBuf>,
    named_repos: Vec<(&'a str, Repo)>,
}

impl<'a> Table<'a> {
    pub fn new(snapshot: &'a Snapshot, config: &'a Config, now: Time) -> Self {
        let mut table = Self {
            snapshot,
            config,
            now: now.trunc_subsecs(0),
            projects: Vec::new(),
            tasks: Vec::new(),
            problems: Vec::new(),
            plan: Plan::default(),
            over_budget: false,
            dependencies: OnceCell::new(),
            repo_paths: Vec::new(),
            named_repos: Vec::new(),
        };
        for (name, repo) in &config.repos {
            let repo = table.repo_at(&config.path(&repo.path));
            table.named_repos.push((name, repo));
        }
        snapshot.projects.iter().enumerate().for_each(|(at, loaded)| table.add_project(at, loaded));
        if snapshot.hosted {
            table.want_changed_backlog();
        }
        table
    }

    fn repo_at(&mut self, path: &Path) -> Repo {
        let known = self.repo_paths.iter().position(|known| known.as_os_str() == path.as_os_str());
        Repo(known.unwrap_or_else(|| {
            self.repo_paths.push(path.to_owned());
            self.repo_paths.len() - 1
        }))
    }

    /// The oldest changes come first, so that the next sweep can go on from the first one left.
    fn want_changed_backlog(&mut self) {
        let read = self.tasks.iter().filter(|task| task.column == Stage::Backlog && task.card.thread.is_some()).count();
        let is_due = |task: &Task| !task.closed && self.projects[task.place.project].has_yet_to_read(task);
        let mut due: Vec<(Time, usize)> = self
            .tasks
            .iter()
            .zip(0..)
            .filter(|(task, _)| is_due(task))
            .map(|(task, at)| (task.card.modified, at))
            .collect();
        due.sort_unstable();
        let last = due.iter().take(BACKLOG_READS.saturating_sub(read)).next_back().map(|&(modified, _)| modified);
        for (_, at) in due.into_iter().take_while(|&(modified, _)| Some(modified) <= last) {
            self.plan.wants.push((self.tasks[at].place, Back::Newest));
            self.tasks[at].closed = true;
        }
    }

    fn add_project(&mut self, at: usize, loaded: &'a Loaded) {
        let stored = Facts::parse(loaded.status.description());
        let facts = status::take_in(&stored, &loaded.status, self.config, self.now);
        let config = self.config.project(&loaded.project.name);
        let repo = self.repo_at(&config.repo);
        let mut project =
            ProjectState { loaded, config, repo, stored, facts, done: History::default(), drifted: false };
        if project.is_whole() {
            self.plan.wants.extend(
                status::wanted(&project.stored, &loaded.status).map(|back| (Place { project: at, card: None }, back)),
            );
            match history::of(loaded, &project.stored, self.now) {
                Some(done) => project.done = done,
                None => self.plan.recount.push(at),
            }
            self.tasks.reserve(loaded.cards.iter().filter(|card| card.column != Stage::Done).count());
            for (index, card) in loaded.cards.iter().enumerate() {
                let unmarked = card.code().is_none()
                    && card.fault.is_none()
                    && (!loaded.project.marked || card.column == Stage::Done);
                if !unmarked && !history::is_at_rest(card) {
                    let task =
                        Task::new(Place { project: at, card: Some(index) }, card, project.config.profile, self.now);
                    self.add_task(task, project.stored.listed);
                }
            }
        }
        self.projects.push(project);
    }

    fn add_task(&mut self, mut task: Task<'a>, listed: Option<Time>) {
        if let Some(back) = wanted(&task, listed).filter(|_| !task.closed) {
            self.plan.wants.push((task.place, back));
            task.closed = true;
        } else if !task.card.comments().is_empty() {
            task.news = Some(Box::new(News::read(task.card, task.was, self.now)));
        }
        self.tasks.push(task);
    }

    /// Visits each card that is still open to a decision.
    pub fn each(&mut self, mut visit: impl FnMut(&mut Task<'a>, &ProjectState<'a>)) {
        for task in self.tasks.iter_mut().filter(|task| !task.closed) {
            visit(task, &self.projects[task.place.project]);
        }
    }

    pub fn project_of(&self, task: &Task) -> &ProjectState<'a> {
        &self.projects[task.place.project]
    }

    /// Where a project's tasks are among all.
    pub fn range_of(&self, project: usize) -> Range<usize> {
        let start = self.tasks.partition_point(|task| task.place.project < project);
        start..self.tasks.partition_point(|task| task.place.project <= project)
    }

    pub fn tasks_of(&self, project: usize) -> &[Task<'a>] {
        &self.tasks[self.range_of(project)]
    }

    /// The repository that a card works in, or `None` if it names one that the config doesn't have.
    pub fn repo(&self, task: &Task) -> Option<Repo> {
        let Some(name) = task.header().tag("REPO") else { return Some(self.project_of(task).repo) };
        self.named_repos.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, repo)| repo)
    }

    pub fn dependencies(&self) -> &Dependencies {
        self.dependencies.get_or_init(|| Dependencies::new(self))
    }

    pub fn take_needs(&mut self) -> Vec<Needs> {
        self.dependencies.take().map(|dependencies| dependencies.needs).unwrap_or_default()
    }

    pub fn report(&mut self, project: usize, severity: Severity, text: String) {
        self.problems.push(Problem { project: self.projects[project].name().to_owned(), severity, text });
    }

    /// Comments on a project's Status card.
    pub fn post(&mut self, project: usize, body: String, deed: Option<(Deed, String)>) {
        let actions = deed.map(|(deed, text)| self.projects[project].action(deed, text)).into_iter().collect();
        self.plan.changes.push(Change {
            place: Place { project, card: None },
            edits: vec![Edit::Comment(body)],
            actions,
        });
    }

    /// Writes facts to a project's Status card ahead of its dashboard.
    pub fn store(&mut self, project: usize, facts: &Facts) {
        let edits = vec![Edit::Describe(facts.restate(self.projects[project].loaded.status.description()))];
        self.plan.changes.push(Change { place: Place { project, card: None }, edits, actions: Vec::new() });
    }

    fn most_urgent(&self) -> Option<Urgency> {
        let asks = !self.plan.wants.is_empty() || !self.plan.changes.is_empty() || !self.plan.recount.is_empty();
        if asks { Some(Urgency::Urgent) } else { self.tasks.iter().filter_map(Task::urgency).min() }
    }

    pub fn has_urgent_work(&self) -> bool {
        self.most_urgent() == Some(Urgency::Urgent)
    }

    pub fn has_work(&self) -> bool {
        self.most_urgent().is_some()
    }

    /// The wave: the most urgent kind of change that there is, and all that dispatch decided.
    pub fn into_plan(mut self) -> Plan {
        let dispatched = self.tasks.iter().any(|task| task.reason.is_some());
        let due = self.most_urgent().map(|urgency| if dispatched { urgency.max(Urgency::Usual) } else { urgency });
        self.tasks.retain(|task| task.urgency().is_some_and(|urgency| Some(urgency) <= due));
        self.tasks.sort_by_key(|task| {
            (task.was.pending.is_none(), !task.was.stage.is_active(), std::cmp::Reverse(task.column))
        });
        let projects = &self.projects;
        self.plan.changes.extend(self.tasks.into_iter().filter_map(|task| {
            let project = projects[task.place.project].name();
            task.into_change(project)
        }));
        self.plan
    }
}

/// How much of a card's thread must still be read. One that is only waiting is left to [`Table::want_changed_backlog`].
fn wanted(task: &Task, listed: Option<Time>) -> Option<Back> {
    let (card, header) = (task.card, task.was);
    let Some(thread) = &card.thread else {
        let lag = if task.column == Stage::NeedsHuman { COMMENT_LAG } else { TimeDelta::zero() };
        let may_be_forged = card.stranger.is_some() && header.cost > Money::ZERO;
        let never_ran = header.is_first_sight() && header.slot.is_none() && header.pending.is_none() && !may_be_forged;
        let needed = match task.column {
            Stage::Done => !never_ran,
            Stage::Aside if never_ran => false,
            column if column.is_active() || column != header.stage || header.pending.is_some() => true,
            Stage::Backlog => false,
            _ => listed.is_none_or(|listed| card.modified >= listed - lag),
        };
        return needed.then_some(Back::Newest);
    };
    match &header.read {
        _ if thread.from.is_none() => None,
        Some(mark) => (!thread.reaches(mark.time)).then_some(Back::To(mark.time)),
        None if header.is_first_sight() && Said::all(card.comments()).any(|said| said.is_retry_context()) => None,
        None => Some(Back::Whole),
    }
}
