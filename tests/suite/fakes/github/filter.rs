//! A project's list of items: a lagging index, searched with the board's filter syntax.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::super::world::{Card, Id, Kind, Place, World};

type Test = Box<dyn Fn(&Card, Option<Id>) -> bool>;

/// `None` for a filter that the fake doesn't know.
pub fn items(world: &World, project: Id, arguments: &Value) -> Option<Vec<Id>> {
    static TERM: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?:"[^"]*"|[^ "])+"#).unwrap());
    let terms = TERM.find_iter(arguments["query"].as_str().unwrap_or_default());
    let tests = terms.map(|term| test(world, project, term.as_str())).collect::<Option<Vec<_>>>()?;
    let archived_too = arguments["archivedStates"].as_array().is_some_and(|states| states.contains(&"ARCHIVED".into()));
    let horizon = Some(world.state().item_lag).filter(|lag| !lag.is_zero()).map(|lag| world.now() - lag);
    let indexed = |time| horizon.is_none_or(|horizon| time <= horizon);
    let listed = |card: &Card, place: &Place| {
        let column = if indexed(place.moved) { place.column } else { place.previous };
        indexed(place.added) && (archived_too || !place.archived) && tests.iter().all(|test| test(card, column))
    };
    let cards = world.cards.values().filter(|card| card.place(project).is_some_and(|place| listed(card, place)));
    Some(cards.map(|card| card.id).collect())
}

fn is_like(title: &str, value: &str) -> bool {
    value.strip_prefix('*').and_then(|rest| rest.strip_suffix('*')).map_or(title == value, |part| title.contains(part))
}

fn test(world: &World, project: Id, term: &str) -> Option<Test> {
    if let Some(term) = term.strip_prefix('-') {
        let test = test(world, project, term)?;
        return Some(Box::new(move |card, column| !test(card, column)));
    }
    let (key, values) = term.split_once(':')?;
    let values: Vec<_> = values.trim_matches('"').split("\",\"").map(str::to_lowercase).collect();
    match key {
        "status" => {
            // A wrong name matches nothing, and is no error.
            let named =
                world.project(project)?.columns.iter().filter(|column| values.contains(&column.name.to_lowercase()));
            let columns: Vec<_> = named.map(|column| Some(column.id)).collect();
            Some(Box::new(move |_, column| columns.contains(&column)))
        }
        "title" => Some(Box::new(move |card, _| {
            card.kind != Kind::Redacted && values.iter().any(|value| is_like(&card.title.to_lowercase(), value))
        })),
        "is" if values == ["pr"] => Some(Box::new(|card, _| card.kind == Kind::Pull)),
        _ => None,
    }
}
