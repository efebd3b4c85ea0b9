//! The team DAG handoff format, as a JSON file or a fenced block in a PRD.

use std::collections::{BTreeMap, BTreeSet};

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::domains::Owners;
use super::fields::{Fields, records, strings, whole};
use super::findings::Findings;
use super::plan::{Plan, Planned, VERSION, slug};
use super::read::{self, tidy};
use crate::config::Config;
use crate::protocol::{Kind, text};

pub(super) const HEADING: &str = "Team DAG Handoff";
const NODE_FIELDS: [&str; 6] = ["description", "filePaths", "domains", "depends_on", "requires_code_change", "role"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Handoff {
    #[serde(deserialize_with = "whole")]
    schema_version: Option<u64>,
    plan_slug: Option<String>,
    source_prd: Option<String>,
}

/// The cap always holds, so `strict_max_count` and `count_source` change nothing.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Policy {
    #[serde(deserialize_with = "whole")]
    requested_count: Option<usize>,
    #[serde(deserialize_with = "whole")]
    max_count: Option<usize>,
    reserve_verification_lane: bool,
}

/// With no `role`, a node gets one from its `domains`, or else from who owns its paths.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    id: String,
    subject: String,
    description: String,
    role: String,
    lane: String,
    #[serde(rename = "filePaths", deserialize_with = "strings")]
    files: Vec<String>,
    #[serde(deserialize_with = "strings")]
    domains: Vec<String>,
    #[serde(deserialize_with = "strings")]
    depends_on: Vec<String>,
    requires_code_change: Option<bool>,
    #[serde(deserialize_with = "strings")]
    acceptance: Vec<String>,
    #[serde(flatten)]
    unknown: BTreeMap<String, IgnoredAny>,
}

/// The first fenced block under each handoff heading. Blank lines stand for the text above it, so that an error's line
/// number is the file's.
pub(super) fn blocks(markdown: &str) -> Vec<String> {
    let (mut blocks, mut open) = (Vec::new(), None::<HeadingLevel>);
    let mut events = Parser::new(markdown).into_offset_iter();
    // Two are enough to refuse the file.
    while let Some((event, range)) = events.next().filter(|_| blocks.len() < 2) {
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                let words = markdown[range.clone()].split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
                let is_ours = words.collect::<Vec<_>>().join(" ").eq_ignore_ascii_case(HEADING);
                open = if is_ours { Some(level) } else { open.filter(|&ours| level > ours) };
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language)))
                if open.is_some() && (language.is_empty() || language.to_lowercase().starts_with("json")) =>
            {
                let mut block = "\n".repeat(markdown[..range.start].matches('\n').count() + 1);
                while let Some((Event::Text(lines), _)) = events.next() {
                    block.push_str(&lines);
                }
                blocks.push(block);
                open = None;
            }
            _ => {}
        }
    }
    blocks
}

pub(super) fn plan(
    config: &Config,
    file_name: &str,
    mut fields: Fields,
    findings: &mut Findings,
) -> Result<Plan, String> {
    let nodes: Vec<Node> = records(&read::cards(&mut fields, "nodes", findings)?, findings);
    let policy = match fields.take("worker_policy").map(Fields::deserialize) {
        Some(Ok(policy)) => policy.read("worker_policy", findings),
        Some(Err(_)) => {
            findings.fault("", "`worker_policy` must be a JSON object");
            Policy::default()
        }
        None => Policy::default(),
    };
    let handoff: Handoff = fields.read("", findings);
    if handoff.schema_version != Some(1) {
        findings.fault("", "`schema_version` must be 1");
    }
    let name = name(file_name, &handoff, findings);
    report_unknown(&nodes, findings);
    let owners = Owners::new(&config.domains);
    Ok(Plan {
        version: Some(VERSION),
        name,
        slots: policy.requested_count.into_iter().chain(policy.max_count).min(),
        reserve_slot: policy.reserve_verification_lane,
        cards: nodes.into_iter().map(|node| card(config, &owners, node)).collect(),
        ..Plan::default()
    })
}

/// The slug, on which the file's name, `plan_slug` and `source_prd` must agree.
fn name(file_name: &str, handoff: &Handoff, findings: &mut Findings) -> String {
    let between = |name: &str, start: &str, end: &str| {
        Some(name.to_lowercase().strip_prefix(start)?.strip_suffix(end)?.to_owned())
    };
    let of_file = between(file_name, "team-dag-", ".json").or_else(|| between(file_name, "prd-", ".md"));
    let given = handoff.plan_slug.as_ref().map(|slug| slug.trim().to_lowercase()).filter(|slug| !slug.is_empty());
    if let Some((given, of_file)) = given.as_ref().zip(of_file.as_ref()).filter(|(given, of_file)| given != of_file) {
        let cause = format!("`plan_slug` is `{given}`, but {file_name} is the file of `{of_file}`");
        findings.fault("", format!("{cause}. Correct the slug or rename the file."));
    }
    let prd = handoff.source_prd.as_deref().and_then(|path| path.trim().rsplit(['/', '\\']).next());
    let of_prd = prd.and_then(|prd| between(prd, "prd-", ".md"));
    let name = of_file.or(given).or(of_prd.clone());
    if let Some((prd, name)) = prd.zip(name.as_ref()).filter(|(prd, _)| !prd.is_empty() && of_prd != name) {
        findings.fault("", format!("`source_prd` is `{prd}`, but the PRD of `{name}` is prd-{name}.md. Correct it."));
    }
    match name {
        Some(name) if super::check::is_name(&name) => name,
        Some(name) => format!("{}-{}", slug(&name), &text::sha256(&name)[..6]),
        None => slug(file_name.split('.').next().unwrap_or_default()),
    }
}

/// Other tools may add fields, but a slip for `depends_on` would start a card too early.
fn report_unknown(nodes: &[Node], findings: &mut Findings) {
    let plain = |key: &str| key.replace(['_', '-'], "").to_lowercase();
    let keys: BTreeSet<&String> = nodes.iter().flat_map(|node| node.unknown.keys()).collect();
    for key in keys {
        let meant = NODE_FIELDS.into_iter().find(|known| plain(known) == plain(key));
        let meant = meant.or_else(|| key.starts_with("dep").then_some("depends_on"));
        match meant.or_else(|| text::closest(&text::shorten(key, 100), NODE_FIELDS)) {
            Some(meant) => findings.fault("", format!("unknown field `{key}` in a node. Did you mean `{meant}`?")),
            None => findings.warn("", format!("the nodes' field `{key}` is not used")),
        }
    }
}

fn card(config: &Config, owners: &Owners, node: Node) -> Planned {
    let lane = if node.lane.is_empty() { String::new() } else { format!("\n\nLane: {}", node.lane) };
    let mut card = Planned {
        id: node.id,
        title: node.subject,
        kind: (node.requires_code_change == Some(false)).then_some(Kind::Report),
        summary: node.description + &lane,
        acceptance: node.acceptance,
        files: node.files,
        depends_on: node.depends_on,
        role: node.role,
        ..Planned::default()
    };
    tidy(&mut card);
    let named: Vec<String> = node.domains.iter().map(|name| name.to_lowercase()).collect();
    // A node that spans domains gets an agent from them, but is not confined to one.
    if let [only] = named.as_slice()
        && config.domains.contains_key(only)
        && card.files.iter().all(|path| owners.of(path).is_none_or(|owner| owner == only))
    {
        card.domain = only.clone();
    }
    if card.role.is_empty() && card.domain.is_empty() {
        let has_agent = |name: &&str| {
            config.domains.get(*name).is_some_and(|domain| domain.agent.is_some()) || config.agent_named(name).is_some()
        };
        let crafts = named.iter().map(String::as_str).chain(card.files.iter().filter_map(|path| owners.of(path)));
        card.role = crafts.clone().find(has_agent).or(crafts.clone().next()).unwrap_or_default().to_owned();
    }
    card
}
