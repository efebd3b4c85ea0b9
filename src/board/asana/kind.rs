//! Asana's settings, token and limits.

use std::time::Duration;

use super::is_gid;
use crate::board::http::Service;
use crate::board::kind::{Hosted, Kind, Place, Tariff, is_made_of};
use crate::config::BoardConfig;

pub static KIND: Kind = Kind {
    open: |config, _| super::open(config),
    needs: &["workspace"],
    takes: &["team", "api_url"],
    check,
    is_person: |name| is_gid(name) || (name.contains('@') && is_made_of(name, "@.-_+'")),
    people: "on Asana it takes email addresses or gids",
    place: Place::Hosted(&HOSTED),
};

pub(super) static HOSTED: Hosted = Hosted {
    service: Service {
        name: "Asana",
        api_url: "https://app.asana.com/api/1.0",
        requests_per_minute: 150,
        write_interval: Duration::ZERO,
        // Asana allows 50 and 15, which workers with the same token share.
        reads_in_flight: 40,
        writes_in_flight: Some(12),
        classify: |_| None,
    },
    token_variables: &["ASANA_TOKEN"],
    // An app's OAuth token expires within an hour, and no granular scope covers sections.
    token_needed: "an Asana personal access token (from https://app.asana.com/0/my-apps)",
    tariff: Tariff {
        unit: "calls",
        an_hour: None,
        writes_an_hour: None,
        remedy: "On a paid plan, set board.requests_per_minute = 1500",
        project: 18,
        cards_a_unit: 100,
        threads_a_unit: 1,
        look: 4,
        stage: 60,
    },
};

fn check(board: &BoardConfig) -> Result<(), String> {
    for (key, value) in [("workspace", &board.workspace), ("team", &board.team)] {
        if let Some(value) = value.as_deref().filter(|value| !is_gid(value.trim())) {
            return Err(format!("board.{key} is \"{value}\", but must be a gid: the long number in Asana's addresses"));
        }
    }
    let is_email = |entry: &str| entry.contains('@') && !entry.contains([' ', '/', '\\', '?', '#', '%']);
    match board.trusted.iter().flatten().find(|entry| !is_gid(entry.trim()) && !is_email(entry.trim())) {
        Some(entry) => Err(format!(
            "board.trusted has \"{entry}\", but on Asana it takes email addresses or gids, since anyone can take a name"
        )),
        None => Ok(()),
    }
}
