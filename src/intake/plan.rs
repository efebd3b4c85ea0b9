//! The plan file, and the card that each of its entries becomes.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fields::{strings, whole};
use crate::planner::graph::Graph;
use crate::protocol::sections::{self, Section};
use crate::protocol::{Code, Header, Kind, text};
use crate::steer::Draft;

pub(super) const VERSION: u32 = 1;
/// Opens the line of a card's summary that lists its requirements.
pub(super) const COVERS: &str = "Covers: ";

/// Cards to put on a board. `sweepboard check` checks one, and `sweepboard plan --apply` makes its cards.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["cards"]))]
pub struct Plan {
    /// The format's version, which is 1.
    #[serde(deserialize_with = "whole")]
    pub version: Option<u32>,
    /// With a card's id, it tells the cards that were made already. Default: the file's name.
    pub name: String,
    /// The spec that the plan was made from, from the repository's root. Default: the project's.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub spec: String,
    /// The SHA-256 of that spec. The plan is refused once the spec differs.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub spec_hash: String,
    /// The most slots that the project may hold.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "whole")]
    pub slots: Option<usize>,
    /// Keep one of those slots for review and test.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reserve_slot: bool,
    pub cards: Vec<Planned>,
    /// Codes of cards marked for revalidation that still hold.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "strings")]
    pub keep: Vec<String>,
    /// Codes of cards marked for revalidation that are no longer wanted.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "strings")]
    pub cancel: Vec<String>,
}

/// One card.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Card", extend("required" = ["id", "title", "acceptance"]))]
pub struct Planned {
    /// Unique in the plan. To rewrite a card that is marked for revalidation, give its code.
    pub id: String,
    pub title: String,
    /// Default: code.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("enum" = ["code", "report", "checkpoint", null]))]
    pub kind: Option<Kind>,
    /// What to do and why, in Markdown.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub summary: String,
    /// What exists before the card starts.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub input_state: String,
    /// What exists once it is done.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output_state: String,
    /// Statements that a reviewer can check.
    #[serde(deserialize_with = "strings")]
    pub acceptance: Vec<String>,
    /// A shell command that succeeds once the work is done.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub verify: String,
    /// Paths, folders or globs that it changes, from the repository's root.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "strings")]
    pub files: Vec<String>,
    /// Ids in this plan, or codes of cards on the board.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "strings")]
    pub depends_on: Vec<String>,
    /// Questions to research before the build.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "strings")]
    pub research: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub complexity: String,
    /// Ids of the spec's requirements that it meets.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "strings")]
    pub covers: Vec<String>,
    /// Gives the card that domain's paths, agent and prompt.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub domain: String,
    /// Picks the agent or domain of this name for research and build, if there is one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub role: String,
    /// The agent for all its stages.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub agent: String,
    /// Another of the config's repositories.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub repo: String,
}

impl Plan {
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// Whether it names cards that only a board can have.
    pub fn refers_to_board(&self) -> bool {
        !self.keep.is_empty() || !self.cancel.is_empty() || !self.outside_codes().is_empty()
    }

    pub(super) fn outside_codes(&self) -> Vec<Code> {
        let needed = self.cards.iter().flat_map(|card| &card.depends_on);
        let codes: Vec<(&String, Code)> = needed.filter_map(|id| Some((id, id.parse().ok()?))).collect();
        let ids = if codes.is_empty() { FxHashMap::default() } else { index(&self.cards) };
        codes.into_iter().filter(|(id, _)| !ids.contains_key(id.as_str())).map(|(_, code)| code).collect()
    }
}

/// The place of the first card with each id.
pub(super) fn index(cards: &[Planned]) -> FxHashMap<&str, usize> {
    cards.iter().enumerate().rev().map(|(at, card)| (card.id.as_str(), at)).collect()
}

/// The dependencies among `cards`, leaving out any on others.
pub(super) fn graph(cards: &[Planned]) -> Graph {
    let ids = &index(cards);
    let edges = cards.iter().enumerate().flat_map(|(at, card)| {
        card.depends_on.iter().filter_map(move |id| ids.get(id.as_str()).map(|&needed| (at, needed)))
    });
    Graph::new(cards.len(), edges)
}

/// Each card after all that it depends on: wave by wave, and within a wave as in the file.
pub(super) fn order(waves: &[usize]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..waves.len()).collect();
    order.sort_by_key(|&at| waves[at]);
    order
}

/// `words` as a name for a plan.
pub(super) fn slug(words: &str) -> String {
    let words: Vec<&str> = words.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug: String = words.join("-").to_lowercase().chars().take(40).collect();
    if slug.is_empty() { "plan".to_owned() } else { slug }
}

impl Planned {
    pub fn kind(&self) -> Kind {
        self.kind.unwrap_or(Kind::Code)
    }

    /// Tells this card from another that was given its id, whatever people have done to its title on the board.
    pub(super) fn fingerprint(&self) -> String {
        text::sha256(self.title.split_whitespace().collect::<String>())[..4].to_owned()
    }

    pub(super) fn draft(&self, plan: &str, code: Code, mut depends: Vec<Code>) -> Draft {
        depends.sort_unstable();
        depends.dedup();
        let kind = if self.kind() == Kind::Code { "" } else { self.kind().word() };
        let mut rest = String::new();
        let names = [("DOMAIN", &self.domain), ("ROLE", &self.role), ("AGENT", &self.agent), ("REPO", &self.repo)];
        for (key, value) in [("KIND", kind)].into_iter().chain(names.map(|(key, name)| (key, name.as_str()))) {
            if !value.is_empty() {
                let _ = write!(rest, "[{key}:{}] ", text::inert(value, 80));
            }
        }
        let _ = write!(rest, "[PLAN:{plan}/{} {}]", self.id, self.fingerprint());
        let covers = if self.covers.is_empty() { String::new() } else { COVERS.to_owned() + &self.covers.join(", ") };
        let summary = [covers, self.summary.clone()].join("\n\n");
        Draft {
            title: format!("[{code}] {}", self.title),
            header: Header { rest, ..Header::default() },
            summary: prose(&summary),
            input_state: prose(&self.input_state),
            output_state: prose(&self.output_state),
            criteria: self.acceptance.clone(),
            verify: Some(self.verify.clone()),
            files: self.files.clone(),
            depends,
            research: self.research.clone(),
            complexity: prose(&self.complexity),
        }
    }
}

/// Text with a line that would open a section is quoted, or it could add dependencies or a command that no check saw.
fn prose(words: &str) -> String {
    let words = text::printable(&text::unix_lines(words.trim())).into_owned();
    if Section::ALL.iter().all(|&section| sections::text(&words, section).is_none()) {
        return words;
    }
    words.lines().map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}
