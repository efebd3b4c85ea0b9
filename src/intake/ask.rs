//! Having an agent break a spec into cards, and correct them until they pass the checks.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::difference::{Action, Existing, is_cancelled, is_marked, is_open};
use super::findings::{Findings, choices};
use super::plan::{Plan, Planned, graph, slug};
use super::shape::{self, ACCEPTANCE, WAVE};
use super::site::{Review, Site};
use super::{Spec, domains, read};
use crate::agent::prompt::{self, data};
use crate::agent::{Ask, Reply, Role, Secrets};
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::model::Card;
use crate::protocol::{Money, Stage, text};

const TEMPLATE: &str = include_str!("../../prompts/plan.md");
/// How often the agent is shown its faults.
const CORRECTIONS: usize = 2;
/// The most that each part of the prompt takes, in bytes.
const MAX_SPEC: usize = 512 << 10;
const MAX_PART: usize = 256 << 10;
/// More cards than an agent can plan well at once.
const MAX_CARDS: usize = 500;

pub struct Request<'a> {
    pub site: &'a Site<'a>,
    pub spec: &'a Spec,
    /// Default: the agent called `plan`, or else `default`, or else the first.
    pub agent: Option<&'a str>,
    pub domains: &'a [String],
    pub wave_size: Option<NonZeroUsize>,
    /// What all tries together may spend.
    pub budget: Money,
}

/// The agent's last plan, which may still have faults.
pub struct Drafted {
    pub plan: Plan,
    pub review: Review,
    pub cost: Money,
}

/// Any object will do here, so that its faults can be listed all at once.
#[derive(Deserialize, JsonSchema)]
struct Proposal(Map<String, Value>);

impl Reply for Proposal {
    fn model_schema() -> Value {
        let mut card = schemars::schema_for!(Planned).to_value();
        card.as_object_mut().map(|fields| fields.remove("$schema"));
        card["properties"].as_object_mut().map(|fields| (fields.remove("agent"), fields.remove("role")));
        let codes = json!({"type": "array", "items": {"type": "string"}});
        let cards = json!({"type": "array", "items": card});
        let properties = json!({"cards": cards, "keep": codes, "cancel": codes, "question": {"type": "string"}});
        json!({"type": "object", "properties": properties, "required": ["cards"]})
    }
}

impl Proposal {
    /// What the agent asks, or why it can't plan, if it gave no cards.
    fn question(&self) -> Option<&str> {
        let words = |key: &str| self.0.get(key)?.as_str().filter(|words| !words.trim().is_empty());
        let stopped = words("verdict").is_some_and(|verdict| verdict != "pass");
        let has_cards = self.0.get("cards").and_then(Value::as_array).is_some_and(|cards| !cards.is_empty());
        words("question").or(words("summary").filter(|_| stopped)).filter(|_| !has_cards)
    }
}

impl Request<'_> {
    /// `progress` hears of each try as it starts.
    pub async fn draft(&self, progress: impl Fn(&str)) -> Result<Drafted> {
        let (site, secrets) = (self.site, Secrets::of(self.site.config)?);
        self.refuse_early()?;
        let agent = planner(site.config, self.agent)?;
        let replica = crate::worker::Replica::for_agent(site.config, agent, &site.settings.repo, &secrets).await?;
        let folder = replica.as_ref().map_or(&site.settings.repo, |replica| &replica.folder);
        let (mut cost, mut last, mut correction) = (Money::ZERO, None::<(Plan, Review)>, Value::Null);
        for _ in 0..=CORRECTIONS {
            progress(&match &last {
                None => format!("Asking the agent `{agent}` for a plan, for at most {}.", self.budget.plain()),
                Some((_, review)) => {
                    format!("Asking it to correct {}.", text::count(review.findings.faults.len(), "fault"))
                }
            });
            let prompt = prompt::render(&site.settings, "plan.md", TEMPLATE, self.values(&correction))?;
            let mut ask = Ask::new(site.config, agent, Role::Plan, folder, &prompt, &secrets);
            (ask.budget, ask.estimate) = (Some(self.budget - cost), site.settings.profile.estimate(Stage::Build));
            let asked = ask.answer::<Proposal>().await?;
            cost += asked.cost.unwrap_or(ask.estimate);
            let proposal = match (asked.outcome.into_answer(), &mut last) {
                (Ok(proposal), _) => proposal,
                (Err(why), Some((_, review))) => {
                    review.findings.warn("", format!("no correction came: {why}"));
                    break;
                }
                (Err(why), None) => {
                    let hint = format!("That cost {cost}. Run this again, or choose another agent with --agent.");
                    return Err(Error::failed(format!("no plan was made: {why}")).hint(hint));
                }
            };
            if let Some(question) = proposal.question() {
                let error = Error::new(ErrorKind::Stuck, format!("the agent asks: {}", text::shorten(question, 4000)));
                return Err(error.hint(format!("Answer that in the spec, and plan again. That cost {cost}.")));
            }
            let said = Value::Object(proposal.0.clone()).to_string();
            let (plan, findings) = self.complete(proposal);
            let review = site.review(&plan, findings).await;
            let faults: Vec<String> = review.findings.faults.iter().map(|fault| format!("- {fault}")).collect();
            correction = json!({"faults": data(&faults.join("\n"), MAX_PART / 4), "plan": data(&said, 2 * MAX_PART)});
            last = Some((plan, review));
            if faults.is_empty() || cost >= self.budget {
                break;
            }
        }
        let (plan, review) = last.unwrap_or_default();
        Ok(Drafted { plan, review, cost })
    }

    fn refuse_early(&self) -> Result<()> {
        if self.spec.text.trim().is_empty() {
            return Err(Error::usage("the spec is empty").hint("Write what is to be built."));
        }
        if self.spec.text.len() > MAX_SPEC || self.spec.text.contains('\0') {
            let error = Error::usage(format!("a spec to plan from is text of at most {} kB", MAX_SPEC >> 10));
            return Err(error.hint("Split it, and plan each part."));
        }
        if self.spec.is_garbled {
            return Err(Error::usage(format!("{} is not UTF-8", self.spec.path)).hint("Save it as UTF-8."));
        }
        let drift = self.site.unseen_drift().filter(|_| self.is_of_project());
        drift.map_or(Ok(()), |drift| Err(Error::new(ErrorKind::Stuck, drift)))
    }

    fn is_of_project(&self) -> bool {
        self.site.spec.as_ref().is_some_and(|own| own.has_hash(self.spec.hash()))
    }

    /// The marked cards that the agent must decide on. Only a plan for the changed spec can.
    fn is_in_question(&self, card: &Card) -> bool {
        is_marked(card) && card.name() != ACCEPTANCE && self.is_of_project()
    }

    fn values(&self, correction: &Value) -> Value {
        let config = self.site.config;
        let part = |lines: Vec<String>| (!lines.is_empty()).then(|| data(&lines.join("\n"), MAX_PART));
        let cards = |wanted: &dyn Fn(&Card) -> bool, whole: bool| {
            let shown = |card: &Card| match (&card.stranger, whole) {
                (Some(_), _) => format!("[{}] (its text is not trusted, and is left out)", card.label()),
                (None, false) => card.title().to_owned(),
                (None, true) => format!("# {}\n{}\n", card.title(), text::shorten(card.description(), 6000)),
            };
            let mut cards: Vec<&Card> = self.site.cards.iter().filter(|it| it.code().is_some() && wanted(it)).collect();
            cards.sort_by_key(|card| card.code());
            part(cards.into_iter().map(shown).collect())
        };
        let domain = |name: &String| {
            let domain = &config.domains[name];
            let upstream: Vec<&String> = domain.upstream.iter().filter(|name| self.domains.contains(name)).collect();
            json!({"name": name, "paths": domain.paths, "upstream": upstream})
        };
        let requirements =
            self.spec.requirements().into_iter().map(|it| format!("{}: {}", it.id, text::shorten(&it.text, 200)));
        let gates = [&config.gates.lint, &config.gates.test].into_iter().flatten();
        json!({
            "spec": data(&self.spec.text, MAX_SPEC),
            "requirements": part(requirements.collect()),
            "domains": self.domains.iter().map(domain).collect::<Vec<_>>(),
            "repos": config.repos.keys().collect::<Vec<_>>(),
            "gates": gates.collect::<Vec<_>>(),
            "slots": config.slots.len(),
            "done": cards(&|card| !is_open(card) && !is_cancelled(card), false),
            "open": cards(&|card| is_open(card) && !self.is_in_question(card) && card.name() != ACCEPTANCE, false),
            "marked": cards(&|card| self.is_in_question(card), true),
            "correction": correction,
        })
    }

    /// The agent's cards, with all that is not left to it: the spec's hash, contracts first, checkpoints and acceptance.
    fn complete(&self, Proposal(mut fields): Proposal) -> (Plan, Findings) {
        let mut findings = Findings::default();
        fields.retain(|key, _| ["cards", "keep", "cancel"].contains(&key.as_str()));
        let json = Value::Object(fields).to_string();
        let plan = read::object(&json).and_then(|fields| read::own("", fields, &mut findings));
        let mut plan = plan.map_err(|fault| findings.fault("", fault)).unwrap_or_default();
        plan.name = match self.spec.path.rsplit_once('.').map_or(self.spec.path.as_str(), |(stem, _)| stem) {
            "" => format!("request-{}", &self.spec.hash()[..6]),
            path => slug(path.rsplit_once('/').filter(|_| path.starts_with('/')).map_or(path, |(_, name)| name)),
        };
        if !self.spec.path.is_empty() {
            (plan.spec, plan.spec_hash) = (self.spec.path.clone(), self.spec.hash().to_owned());
        }
        let existing = Existing::new(self.site.cards, &plan.name);
        plan.cards.retain(|card| !shape::is_acceptance(card));
        if plan.cards.len() > MAX_CARDS {
            findings.fault("", format!("the plan has more than {MAX_CARDS} cards. Make fewer, larger ones."));
        } else {
            domains::anchor(self.site.config, &mut plan.cards);
        }
        let changes = self.check_decisions(&plan, &existing, &mut findings);
        if let Some(size) = self.wave_size.filter(|_| changes) {
            let first = (1..).find(|number| existing.made(&format!("{WAVE}{number}")).is_none());
            shape::number_checkpoints(&mut plan, size, first.unwrap_or(1));
        }
        if !plan.cards.is_empty() || !self.site.cards.is_empty() {
            self.close(&mut plan, &existing, changes);
        }
        (plan, findings)
    }

    /// Each marked card must be decided, and no other touched. Returns whether the plan changes the board.
    fn check_decisions(&self, plan: &Plan, existing: &Existing, findings: &mut Findings) -> bool {
        let steps = existing.steps(plan, &graph(&plan.cards), &mut Findings::default());
        let named = |code: &String| existing.card(code).map(Card::code);
        let rewritten = steps.iter().filter(|step| step.planned.is_some()).map(|step| step.code);
        let decided: Vec<_> = rewritten.chain(plan.keep.iter().chain(&plan.cancel).filter_map(named)).collect();
        for card in existing.cards.iter().filter(|card| self.is_in_question(card) && !decided.contains(&card.code())) {
            findings
                .fault(&card.label(), "it is marked for revalidation. Rewrite it, or list it in `keep` or `cancel`.");
        }
        let added = steps.iter().filter(|step| step.action == Action::Add).filter_map(|step| step.id.as_deref());
        for id in added.filter(|id| existing.card(id).is_some()) {
            findings.fault(id, "that card is not marked, so it stays as it is. Give new work a new id.");
        }
        steps.iter().any(|step| step.action != Action::Exists)
    }

    /// A marked acceptance card is rewritten. One that has run, or would run before the new cards, gets a successor.
    fn close(&self, plan: &mut Plan, existing: &Existing, changes: bool) {
        let nth = |number| if number == 1 { "acceptance".to_owned() } else { format!("acceptance-{number}") };
        let fits = |id: &String| {
            let is_free = |old: &Card| is_marked(old) || (!changes && old.name() == ACCEPTANCE && is_open(old));
            existing.made(id).is_none_or(is_free) && plan.cards.iter().all(|card| card.id != *id)
        };
        let id = (1..).map(nth).find(fits).unwrap_or_default();
        let steps = existing.steps(plan, &graph(&plan.cards), &mut Findings::default());
        let stays = |card: &&Card| {
            let step = steps.iter().find(|step| step.code == card.code());
            let is_ours = card
                .header()
                .and_then(|header| header.tag("PLAN"))
                .is_some_and(|tag| tag.starts_with(&format!("{}/", plan.name)));
            is_open(card) && card.name() != ACCEPTANCE && step.map_or(is_ours, |step| step.action == Action::Keep)
        };
        let open = existing.cards.iter().filter(stays).map(Card::label).collect();
        shape::add_acceptance(plan, id, self.spec, open);
    }
}

fn planner<'a>(config: &'a Config, wanted: Option<&str>) -> Result<&'a str> {
    let names = || config.agents.keys().map(String::as_str);
    let named = |wanted: &str| config.agent_named(wanted);
    match wanted {
        Some(name) => {
            named(name).ok_or_else(|| Error::usage(format!("there is no agent `{name}`")).hint(choices(name, names())))
        }
        None => named("plan").or_else(|| named("default")).or_else(|| names().next()).ok_or_else(|| {
            Error::usage("planning from a spec needs an agent, and the config has none")
                .hint("Add [agents.default] with preset = \"claude\", or write a plan file and use --apply.")
        }),
    }
}
