//! Which agent serves a run.

use crate::config::Config;
use crate::protocol::{Header, Slot, Stage};

/// The agent's name in the config, or `None` where the run is left to an outside worker. The card's own choice comes
/// first, then its role or domain (for the making, not the judging), the stage, the slot and the default.
pub fn agent_for<'a>(config: &'a Config, header: &Header, stage: Stage, slot: Slot) -> Option<&'a str> {
    let slot = config.slots.get(&slot).filter(|slot| !slot.outside)?;
    let of_craft = || {
        let domain =
            |name: &str| config.domains.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?.1.agent.as_deref();
        let by = |tag: &str| header.tag(tag).and_then(|name| config.agent_named(domain(name).unwrap_or(name)));
        by("ROLE").or_else(|| by("DOMAIN")).filter(|_| stage <= Stage::Build)
    };
    let no_slot_names_one = || config.slots.values().all(|slot| slot.agent.is_none());
    // Test and Integrate ask no agent, so any will do to show that the slot is ours.
    let any = || {
        config
            .agents
            .keys()
            .next()
            .filter(|_| (config.agents.len() == 1 || stage > Stage::Review) && no_slot_names_one())
    };
    header
        .tag("AGENT")
        .and_then(|name| config.agent_named(name))
        .or_else(of_craft)
        .or(config.stages.get(&stage).or(slot.agent.as_ref()).map(String::as_str))
        .or_else(|| config.agent_named("default"))
        .or_else(|| any().map(String::as_str))
}
