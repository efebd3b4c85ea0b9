//! GitHub's settings, token and limits.

use std::time::Duration;

use crate::board::http::Service;
use crate::board::kind::{Hosted, Kind, Place, Tariff, is_made_of};

pub static KIND: Kind = Kind {
    open: |config, _| super::open(config),
    needs: &["owner", "repository"],
    takes: &["api_url"],
    check: |_| Ok(()),
    is_person: |name| is_made_of(name, "-_/"),
    people: "on GitHub it takes logins, or teams as org/team",
    place: Place::Hosted(&HOSTED),
};

pub(super) static HOSTED: Hosted = Hosted {
    service: Service {
        name: "GitHub",
        api_url: "https://api.github.com/graphql",
        // Of the 2,000 points a minute, a request takes five at most.
        requests_per_minute: 400,
        write_interval: Duration::from_secs(1),
        reads_in_flight: 1,
        writes_in_flight: None,
        classify: super::api::classify,
    },
    token_variables: &["GITHUB_TOKEN", "GH_TOKEN"],
    token_needed: "a GitHub token with the `project` and `repo` scopes (or a fine-grained one that can write the \
                   organisation's Projects and the repository's Issues)",
    tariff: Tariff {
        unit: "points",
        // Of the 5,000, a tenth is left for people.
        an_hour: Some(4500),
        writes_an_hour: Some(500),
        remedy: "Give each machine's workers the token of a different account",
        project: 6,
        // A page has a hundred cards, and costs a point for each list within a card.
        cards_a_unit: 20,
        threads_a_unit: 10,
        look: 1,
        stage: 10,
    },
};
