//! Reading a plan file, ours or a handoff.

use std::io::Read;
use std::path::Path;

use serde_json::value::RawValue;

use super::fields::{self, Fields, records};
use super::findings::Findings;
use super::handoff;
use super::plan::{Plan, Planned, VERSION, slug};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::protocol::text;

const MAX_BYTES: usize = 64 << 20;
const MAX_CARDS: usize = 100_000;

/// An error means that the file can't be opened. Whatever is wrong inside it is a fault.
pub fn read(config: &Config, path: &Path) -> Result<(Option<Plan>, Findings)> {
    Ok(parse(config, &path.file_name().unwrap_or_default().to_string_lossy(), &start_of(path, MAX_BYTES)?))
}

/// Up to `max` bytes of a file that the user named, and one more.
pub(super) fn start_of(path: &Path, max: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(max as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|cause| Error::usage(Error::io("read", path, cause)).hint("Check the path."))?;
    Ok(bytes)
}

/// Whether `text` has its cards already, and so is no spec for the agent to break up.
pub fn holds_plan(text: &str) -> bool {
    let is_plan = |fields: Fields| fields.has("cards") || fields.has("nodes");
    let json = unfenced(text);
    !handoff::blocks(text).is_empty() || (is_json(&json) && serde_json::from_str(&json).map_or(true, is_plan))
}

/// JSON that was copied from a chat keeps its fence. Its lines keep their numbers.
fn unfenced(text: &str) -> std::borrow::Cow<'_, str> {
    let inside = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let Some((_, json)) = inside.and_then(|inside| inside.split_once('\n')) else { return text.into() };
    ("\n".repeat(text[..text.len() - text.trim_start().len()].matches('\n').count() + 1) + json).into()
}

fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

/// Reads the bytes of a file called `file_name`. There is no plan if nothing in them can be read. It does no I/O.
pub fn parse(config: &Config, file_name: &str, bytes: &[u8]) -> (Option<Plan>, Findings) {
    let mut findings = Findings::default();
    let read = json_in(file_name, bytes).and_then(|json| {
        let fields = object(&json)?;
        if fields.has("nodes") || fields.has("schema_version") {
            handoff::plan(config, file_name, fields, &mut findings)
        } else {
            own(file_name.split('.').next().unwrap_or_default(), fields, &mut findings)
        }
    });
    (read.map_err(|fault| findings.fault("", fault)).ok(), findings)
}

fn json_in(file_name: &str, bytes: &[u8]) -> Result<String, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("the file is over the limit of {} MB. Split the plan.", MAX_BYTES >> 20));
    }
    let text = text::decode(bytes).ok_or("the file is not UTF-8. Save it as UTF-8.")?;
    if is_json(&text) {
        return Ok(text);
    }
    let mut blocks = handoff::blocks(&text);
    match blocks.len() {
        0 if file_name.to_lowercase().ends_with(".md") && !is_json(&unfenced(&text)) => {
            let next = format!("To make a plan from it, run `sweepboard plan {file_name}`.");
            Err(format!("there is no fenced block under `## {}`. {next}", handoff::HEADING))
        }
        0 => Ok(unfenced(&text).into_owned()),
        1 => Ok(blocks.remove(0)),
        _ => Err(format!("there is more than one block under `## {}`. Keep one.", handoff::HEADING)),
    }
}

pub(super) fn object(json: &str) -> Result<Fields<'_>, String> {
    serde_json::from_str(json).map_err(|cause| {
        let line = json.lines().nth(cause.line().saturating_sub(1)).unwrap_or_default();
        let rest = line.get(cause.column().saturating_sub(1)..).unwrap_or_default();
        let next = match cause.classify() {
            _ if json.trim().is_empty() => return "malformed JSON: the file is empty".to_owned(),
            serde_json::error::Category::Data => {
                return "a plan is a JSON object with a list of `cards`, or a handoff with `nodes`".to_owned();
            }
            _ if rest.starts_with(['/', '#']) => "JSON has no comments, so remove that one.",
            _ if rest.starts_with(['“', '”', '\'']) => "Use straight double quotes.",
            _ if rest.starts_with(['}', ']']) => "Look for a comma or a missing value just before it.",
            _ => "Correct it there.",
        };
        format!("malformed JSON: {cause}. {next}")
    })
}

/// Takes out the list of cards or nodes.
pub(super) fn cards<'a>(fields: &mut Fields<'a>, key: &str, found: &mut Findings) -> Result<Vec<&'a RawValue>, String> {
    let cards = fields.take_list(key, found);
    if cards.len() > MAX_CARDS {
        return Err(format!("the plan is over the limit of {MAX_CARDS} cards. Split it."));
    }
    Ok(cards)
}

/// A plan in our own format. `stem` names it if it has no name.
pub(super) fn own(stem: &str, mut fields: Fields, findings: &mut Findings) -> Result<Plan, String> {
    fields.take("$schema");
    let cards = cards(&mut fields, "cards", findings)?;
    let mut plan: Plan = fields.read("", findings);
    plan.cards = records(&cards, findings);
    plan.cards.iter_mut().for_each(tidy);
    if let Some(version) = plan.version.filter(|&version| version != VERSION) {
        findings.fault("", format!("`version` is {version}, and this sweepboard reads only version {VERSION}"));
    }
    if plan.name.is_empty() {
        plan.name = slug(stem);
    }
    Ok(Plan { version: Some(VERSION), ..plan })
}

/// Gives names and paths the one form that the checks and the board expect.
pub(super) fn tidy(card: &mut Planned) {
    let Planned { id, title, verify, domain, role, agent, repo, .. } = card;
    for words in [id, title, verify, &mut *domain, role, agent, repo] {
        fields::trim(words);
        if words.contains('\r') {
            *words = text::unix_lines(words).into_owned();
        }
    }
    *domain = domain.to_lowercase();
    for path in &mut card.files {
        let bare = path.split_once(" (").filter(|_| path.ends_with(')')).map_or(path.as_str(), |(path, _note)| path);
        let bare = bare.trim_matches(['`', ' ']).replace('\\', "/");
        *path = bare.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(&bare).to_owned();
    }
}
