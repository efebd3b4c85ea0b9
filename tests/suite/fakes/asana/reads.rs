//! Asana's GET requests.

use chrono::SubsecRound;
use serde_json::{Value, json};
use sweepboard::model::Completion;
use sweepboard::protocol::time;

use super::super::{Access, BOT, Card, Comment, Id, Switch, World};
use super::records::{self, find_card, find_project, find_section, gid, id, section_of, user};
use super::{
    BLIND_TYPEAHEAD, Call, Extras, IGNORE_STORY_PARAMS, REQUIRE_TEAM, Refusal, Team, UNORDERED_PROJECTS, WORKSPACE,
    only,
};

pub(super) fn get(world: &World, path: &[&str], call: &Call) -> Result<Value, Refusal> {
    let query = |key: &str| call.query.get(key).map_or("", String::as_str);
    let one = |record: Option<Value>| record.map(|data| json!({ "data": data })).ok_or(Refusal::usual(404));
    let teams = || world.peek::<Extras>().into_iter().flat_map(|extras| &extras.teams);
    let team = |team: &Team| json!({ "gid": gid(world, team.id), "resource_type": "team", "name": team.name });
    let list = |filters: &[&str], records: Vec<Value>| page(world, call, filters, (0..).zip(records), |record| record);
    match *path {
        ["users", "me"] => one(Some(user(BOT))),
        ["users", email] => {
            one(email.strip_suffix("@example.com").filter(|name| world.people.contains_key(*name)).map(user))
        }
        ["users", "me", "teams"] => list(&["organization"], teams().map(team).collect()),
        ["teams", team, "users"] => {
            let members = teams().filter(|each| gid(world, each.id) == team).flat_map(|team| &team.members);
            list(&[], members.map(|name| user(name)).collect())
        }
        ["workspaces", workspace, ..] if workspace != WORKSPACE => Err(Refusal::usual(404)),
        ["workspaces", _] => one(Some(json!({ "gid": WORKSPACE, "is_organization": world.is_on(REQUIRE_TEAM) }))),
        ["workspaces", _, "projects"] => {
            let open = world.projects.iter().filter(|project| !project.closed || query("archived") != "false");
            list(&["archived"], open.map(|project| records::project(world, project)).collect())
        }
        ["projects", project] => one(Some(records::project(world, find_project(world, project)?))),
        ["projects", project, "sections"] => {
            list(&[], find_project(world, project)?.columns.iter().map(|each| records::section(world, each)).collect())
        }
        ["memberships"] => {
            find_project(world, query("parent"))?;
            let people = world.people.iter().map(|(name, &access)| (user(name), access));
            let members = people.chain(teams().map(|each| (team(each), each.access))).map(|(member, access)| {
                let level = match access {
                    Access::Comment => "commenter",
                    Access::Write => "editor",
                    Access::Admin => "admin",
                };
                json!({ "gid": member["gid"], "member": member, "access_level": level })
            });
            list(&["parent"], members.collect())
        }
        ["status_updates"] => {
            let updates = find_project(world, query("parent"))?.updates.iter().rev();
            list(&["parent"], updates.map(|update| records::update(world, update)).collect())
        }
        ["status_updates", update] => {
            let (id, mut updates) = (id(update)?, world.projects.iter().flat_map(|project| &project.updates));
            one(updates.find(|update| update.id == id).map(|update| records::update(world, update)))
        }
        ["sections", section, "tasks"] => {
            let (project, column) = find_section(world, section)?;
            let cards = world.cards.values().filter(|card| section_of(world, card, project) == Some(column));
            page(world, call, &[], cards.map(|card| (card.id, card)), |card| records::task(world, card))
        }
        ["projects", project, "tasks"] => {
            let project = find_project(world, project)?;
            let is_wanted = |card: &&Card| query("completed_since") != "now" || card.completion == Completion::Open;
            let rank = |card: &Card| {
                let section = section_of(world, card, project.id)?;
                project.columns.iter().position(|column| column.id == section)
            };
            let mut cards: Vec<_> =
                world.cards.values().filter(is_wanted).filter(|card| rank(card).is_some()).collect();
            if !world.is_on(UNORDERED_PROJECTS) {
                cards.sort_by_cached_key(|card| rank(card));
            }
            page(world, call, &["completed_since"], (0..).zip(cards), |card| records::task(world, card))
        }
        ["tasks"] => {
            let (project, since) = (find_project(world, query("project"))?.id, time::parse(query("modified_since")));
            let cards =
                world.cards.values().filter(|card| card.place(project).is_some() && Some(card.modified) >= since);
            let cards = cards.map(|card| (card.id, card));
            page(world, call, &["project", "modified_since"], cards, |card| records::task(world, card))
        }
        ["workspaces", _, "typeahead"] => {
            only(call.query.keys(), &["resource_type", "query", "count", "opt_fields"])?;
            let cards = world.cards.values().filter(|card| card.title.contains(query("query")));
            let count = if world.is_on(BLIND_TYPEAHEAD) { 0 } else { query("count").parse().unwrap_or(20) };
            one(Some(cards.take(count).map(|card| records::task(world, card)).collect()))
        }
        ["tasks", task] => one(Some(records::task(world, find_card(world, task)?))),
        ["tasks", task, "stories"] => stories(world, find_card(world, task)?, call),
        ["stories", story] => {
            one(world.find_comment(id(story)?).map(|(_, comment)| records::story(world, comment, "comment_added")))
        }
        _ => Err(Refusal::invalid("No matching route for request")),
    }
}

fn stories(world: &World, card: &Card, call: &Call) -> Result<Value, Refusal> {
    let query = |key: &str| call.query.get(key).filter(|_| !world.is_on(IGNORE_STORY_PARAMS));
    // Its text shows whether a client mistakes history for a comment.
    let text = "[HOLD] added this task".to_owned();
    let added = Comment { id: card.id, author: card.author.clone(), text, created: card.created, edited: None };
    let history = card.history.iter().map(|(subtype, entry)| (entry, *subtype)).chain([(&added, "added_to_project")]);
    let history = history.filter(|_| query("resource_subtype").is_none());
    let comments = world.listed_comments(card).iter().map(|comment| (comment, "comment_added"));
    let after = query("created_after").and_then(|after| time::parse(after)).map(|after| after.trunc_subsecs(0));
    let cutoff = world.peek::<Extras>().and_then(|extras| extras.story_feed_cutoff).unwrap_or(usize::MAX);
    let later = history.chain(comments).filter(|(story, _)| Some(story.created) >= after);
    let mut stories: Vec<_> = later.map(|story| (story.0.id, story)).collect();
    stories.sort_by_key(|(id, _)| *id);
    stories.truncate(cutoff);
    if query("sort_ascending").is_some_and(|ascending| ascending == "false") {
        stories.reverse();
        stories.iter_mut().for_each(|(key, _)| *key = Id::MAX - *key);
    }
    let filters = ["sort_ascending", "resource_subtype", "created_after"];
    page(world, call, &filters, stories.into_iter(), |(story, subtype)| records::story(world, story, subtype))
}

/// One page of `entries`, whose keys rise.
fn page<T>(
    world: &World,
    call: &Call,
    filters: &[&str],
    entries: impl Iterator<Item = (Id, T)>,
    record: impl Fn(T) -> Value,
) -> Result<Value, Refusal> {
    only(call.query.keys(), &[filters, &["opt_fields", "limit", "offset"]].concat())?;
    let limit = call.query.get("limit").and_then(|limit| limit.parse().ok()).filter(|limit| (1..=100).contains(limit));
    let limit: usize = limit.ok_or(Refusal::invalid("limit: Must be between 1 and 100"))?;
    let offset = call.query.get("offset").map_or(Ok(0), |offset| offset.parse());
    let offset = offset.map_err(|_| Refusal::invalid("offset: Your pagination token is invalid."))?;
    let positional = world.is_on(Switch::PositionalCursors);
    let keyed = (0..).zip(entries).map(|(at, (key, entry))| (if positional { at } else { key }, entry));
    let mut rest = keyed.skip_while(|(key, _)| *key < offset);
    let data: Vec<Value> = rest.by_ref().take(limit).map(|(_, entry)| record(entry)).collect();
    Ok(json!({ "data": data, "next_page": rest.next().map(|(key, _)| json!({ "offset": key.to_string() })) }))
}
