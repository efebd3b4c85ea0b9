//! Checking a plan against the place that it is for: the config, the spec and, where it is given, the board.

use rustc_hash::FxHashSet;

use super::difference::{Action, Existing, Step, is_cancelled, is_marked, is_open};
use super::findings::Findings;
use super::plan::{self, Plan, Planned};
use super::{Spec, check, coverage, live, modes, status};
use crate::board::Board;
use crate::config::{Config, ProjectConfig};
use crate::error::Result;
use crate::model::{Card, Project};
use crate::planner::graph::Graph;
use crate::protocol::{Code, facts, text};
use crate::steer;

/// Each look for a code in other projects can list them all.
const MAX_ELSEWHERE: usize = 20;

#[derive(Clone)]
pub struct Site<'a> {
    pub config: &'a Config,
    pub settings: ProjectConfig,
    /// The project's own spec.
    pub spec: Option<Spec>,
    pub(super) board: Option<(&'a dyn Board, &'a Project)>,
    pub(super) cards: &'a [Card],
}

#[derive(Debug, Default)]
pub struct Review {
    pub findings: Findings,
    /// What applying the plan would do.
    pub steps: Vec<Step>,
}

impl<'a> Site<'a> {
    /// For a plan that stands alone.
    pub async fn offline(config: &'a Config, project: &str) -> Result<Self> {
        let settings = config.project(project);
        Ok(Self { config, spec: Spec::of_project(&settings, false).await?, settings, board: None, cards: &[] })
    }

    /// With no cards as yet. Only with `fetch` is anything written, and then only git's copy of `spec_ref`.
    pub async fn on(config: &'a Config, board: &'a dyn Board, project: &'a Project, fetch: bool) -> Result<Self> {
        let settings = config.project(&project.name);
        let spec = Spec::of_project(&settings, fetch).await?;
        Ok(Self { config, settings, spec, board: Some((board, project)), cards: &[] })
    }

    /// The project's cards, for [`Site::among`].
    pub async fn list(&self) -> Result<Vec<Card>> {
        let Some((board, project)) = self.board else { return Ok(Vec::new()) };
        crate::board::all_cards(board, &project.id).await
    }

    pub fn among<'b>(&'b self, cards: &'b [Card]) -> Site<'b> {
        Site { cards, ..self.clone() }
    }

    /// Whether the plan says that it was made from the project's own spec as it is now.
    pub(super) fn is_from_spec(&self, plan: &Plan) -> bool {
        self.spec.as_ref().zip(facts::hash(&plan.spec_hash)).is_some_and(|(spec, hash)| spec.has_hash(&hash))
    }

    /// Why no plan can be made from the project's spec yet: it would let cards of the old one run unchecked.
    pub(super) fn unseen_drift(&self) -> Option<String> {
        let (spec, status) = (self.spec.as_ref()?, self.board?.1.status()?);
        (status::has_unseen_drift(status, spec) && self.cards.iter().any(is_open)).then(|| {
            let next = "Run `sweepboard sweep`, which marks the open cards for revalidation, and plan again.";
            format!("{} has changed since the last sweep. {next}", spec.path)
        })
    }

    /// Whether the plan has no fault that can be found without the board's cards.
    pub(super) async fn may_be_sound(&self, plan: &Plan) -> bool {
        let found = &mut Findings::default();
        self.check(plan, |id| id.parse::<Code>().is_ok(), found);
        self.source(plan, found).await;
        found.is_sound()
    }

    /// Gives the plan's dependency graph.
    fn check(&self, plan: &Plan, is_outside: impl Fn(&str) -> bool, found: &mut Findings) -> Graph {
        whole(plan, found);
        check::form(&plan.cards, found);
        check::ids(&plan.cards, is_outside, found);
        let graph = plan::graph(&plan.cards);
        check::cards(self.config, &plan.cards, &graph, found);
        graph
    }

    /// `findings` are those from reading the plan. Offline, there are no steps.
    pub async fn review(&self, plan: &Plan, mut findings: Findings) -> Review {
        let found = &mut findings;
        let existing = Existing::new(self.cards, &plan.name);
        let elsewhere = self.elsewhere(plan, &existing).await;
        let is_outside = |id: &str| existing.card(id).is_some() || id.parse().is_ok_and(|it| elsewhere.contains(&it));
        let graph = self.check(plan, is_outside, found);
        let is_compared = self.board.is_some() || !plan.keep.is_empty() || !plan.cancel.is_empty();
        let steps = if is_compared { existing.steps(plan, &graph, found) } else { Vec::new() };
        let touched: FxHashSet<usize> =
            steps.iter().filter(|step| step.action != Action::Keep).filter_map(|step| step.existing).collect();
        let others = || (0..self.cards.len()).filter(|at| !touched.contains(at)).map(|at| &self.cards[at]);
        if let Some(spec) = self.source(plan, found).await {
            self.check_coverage(&spec, plan, others().collect(), found).await;
        }
        if let Some(drift) = self.unseen_drift().filter(|_| self.is_from_spec(plan)) {
            found.fault("", drift);
        }
        let kept: FxHashSet<Code> = plan.keep.iter().filter_map(|code| code.parse().ok()).collect();
        let marked = others().filter(|card| is_marked(card)).filter_map(Card::code).filter(|code| !kept.contains(code));
        let marked = text::list(marked, 12);
        if !marked.is_empty() {
            found.warn("", format!("the plan neither rewrites, keeps nor cancels {marked}, so the mark stays"));
        }
        Review { findings, steps }
    }

    /// `others` are the board's cards that the plan leaves as they are. Done is read only if a requirement is left.
    async fn check_coverage(&self, spec: &Spec, plan: &Plan, mut others: Vec<&Card>, found: &mut Findings) {
        if spec.uncovered(plan.cards.iter()).is_empty() {
            return;
        }
        others.retain(|card| card.code().is_some() && !is_cancelled(card));
        let (open, done): (Vec<&Card>, Vec<&Card>) = others.into_iter().partition(|card| is_open(card));
        let mut others: Vec<Planned> = open.into_iter().map(live::planned).collect();
        if let Some((board, project)) = self.board.filter(|_| !done.is_empty()) {
            if spec.uncovered(plan.cards.iter().chain(&others)).is_empty()
                || coverage::is_out_of_reach(board, done.len(), found)
            {
                return;
            }
            let Some(done) = coverage::read_done(board, &project.id, &done).await else { return };
            others.extend(done);
        }
        coverage::check(spec, plan.cards.iter().chain(&others), found);
    }

    /// The plan's dependencies that are cards of other projects.
    async fn elsewhere(&self, plan: &Plan, existing: &Existing<'_>) -> FxHashSet<Code> {
        let mut found = FxHashSet::default();
        let Some((board, _)) = self.board else { return found };
        let mut codes = plan.outside_codes();
        codes.sort_unstable();
        codes.dedup();
        for code in codes.into_iter().filter(|code| existing.card(&code.to_string()).is_none()).take(MAX_ELSEWHERE) {
            found.extend(steer::find(board, None, &code.to_string()).await.ok().map(|_| code));
        }
        found
    }

    /// The spec that the plan must cover, which must still be the one that it was made from.
    async fn source(&self, plan: &Plan, findings: &mut Findings) -> Option<Spec> {
        if plan.spec.is_empty() && plan.spec_hash.is_empty() {
            return self.spec.clone().filter(|_| !modes::made(plan));
        }
        let path = if plan.spec.is_empty() { self.settings.spec.as_path() } else { plan.spec.as_ref() };
        let spec = Spec::open(&self.settings, &self.settings.repo.join(path), false).await;
        let spec = spec.map_err(|error| findings.fault("", format!("the plan's spec: {error}"))).ok()?;
        if !plan.spec_hash.is_empty() && !facts::hash(&plan.spec_hash).is_some_and(|hash| spec.has_hash(&hash)) {
            let cause = format!("the plan was made from another version of the spec {}", spec.path);
            findings
                .fault("", format!("{cause}. Plan again, or if it still holds, set `spec_hash` to {}.", spec.hash()));
        }
        Some(spec)
    }
}

fn whole(plan: &Plan, findings: &mut Findings) {
    if !check::is_name(&plan.name) {
        findings.fault("", "`name` is up to 80 letters, digits and `-_.:`");
    }
    if plan.cards.is_empty() && plan.keep.is_empty() && plan.cancel.is_empty() {
        findings.fault("", "the plan has no cards");
    }
    if plan.slots == Some(0) {
        findings.fault("", "the plan allows 0 slots, so nothing would run. Allow at least 1.");
    }
}
