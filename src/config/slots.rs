//! `[slots.NAME]`

use std::collections::BTreeMap;
use std::ops::Deref;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Config;
use crate::protocol::{Slot, Stage};

const MAX_SLOTS: u64 = 1024;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SlotConfig {
    /// Stages that take this slot before others.
    #[schemars(with = "Vec<String>")]
    pub prefers: Vec<Stage>,
    /// The agent that works here. Default: the one called `default`.
    pub agent: Option<String>,
    /// Leave this slot to a worker that is not ours.
    pub outside: bool,
    /// `process` (the default), `tmux`, or a name under `[launchers]`.
    pub launcher: Option<String>,
}

/// Lowest slot first.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "BTreeMap<String, SlotConfig>")]
pub struct Slots(#[schemars(with = "BTreeMap<String, SlotConfig>")] BTreeMap<Slot, SlotConfig>);

impl Deref for Slots {
    type Target = BTreeMap<Slot, SlotConfig>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Slots {
    /// `T2` and up. The first four have the usual preferences.
    pub fn numbered(count: usize) -> Self {
        use Stage::*;
        let usual: [&[Stage]; 4] = [&[Research, Build], &[Research, Build], &[Review], &[Test, Integrate]];
        let slot = |at: usize| {
            let prefers = usual.get(at).copied().unwrap_or_default().to_vec();
            Some((format!("T{}", at + 2).parse().ok()?, SlotConfig { prefers, ..SlotConfig::default() }))
        };
        Self((0..count).filter_map(slot).collect())
    }
}

impl Default for Slots {
    fn default() -> Self {
        Self::numbered(4)
    }
}

/// `T2`, or all of `T2..T17`.
fn expand(name: &str) -> Result<Vec<Slot>, String> {
    let Some((first, last)) = name.split_once("..") else { return Ok(vec![name.parse()?]) };
    let (first, last): (Slot, Slot) = (first.parse()?, last.parse()?);
    match (first.parts(), last.parts()) {
        ((stem, Some(from)), (same, Some(to))) if stem == same && from <= to && to - from < MAX_SLOTS => {
            (from..=to).map(|number| format!("{stem}{number}").parse()).collect()
        }
        _ => Err(format!("`{name}` is not a range of at most {MAX_SLOTS} slots, such as \"T2..T17\"")),
    }
}

impl TryFrom<BTreeMap<String, SlotConfig>> for Slots {
    type Error = String;

    fn try_from(tables: BTreeMap<String, SlotConfig>) -> Result<Self, String> {
        let mut slots = BTreeMap::new();
        for (name, table) in &tables {
            for slot in expand(name)? {
                if slots.insert(slot, table.clone()).is_some() {
                    return Err(format!("slot {slot} is named twice"));
                }
            }
        }
        match slots.len() as u64 {
            0 => Ok(Self::default()),
            1 => Err("at least two slots are needed, since no slot reviews its own build".to_owned()),
            2..=MAX_SLOTS => Ok(Self(slots)),
            _ => Err(format!("there can be at most {MAX_SLOTS} slots")),
        }
    }
}

pub(super) fn check(config: &Config) -> Result<(), String> {
    let of_slots =
        config.slots.iter().filter_map(|(slot, table)| Some((format!("slots.{slot}.agent"), table.agent.as_ref()?)));
    let of_stages = config.stages.iter().map(|(stage, agent)| (format!("stages.{}", stage.key()), agent));
    match of_slots.chain(of_stages).find(|(_, agent)| !config.agents.contains_key(*agent)) {
        Some((key, agent)) => Err(format!("{key} names the agent `{agent}`, but there is no [agents.{agent}]")),
        None => Ok(()),
    }
}
