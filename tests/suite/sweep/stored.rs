//! What a released version wrote must open whole in every later one. Never edit these samples: add another.

use std::path::Path;
use std::sync::Arc;

use sweepboard::config::Config;
use sweepboard::protocol::facts::Facts;
use sweepboard::protocol::{Money, time};
use sweepboard::sweep::{self, Look};

fn format_1(file: &str) -> Arc<Config> {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/boards/format-1").join(file);
    Arc::new(Config::load(Some(&file)).unwrap())
}

#[tokio::test]
async fn a_board_of_format_1_goes_on_where_it_stood() {
    let config = format_1("sweepboard.toml");
    let board = sweepboard::board::open(&config, "test").unwrap();
    let mut snapshot = sweep::look(&config, &*board).await.unwrap().snapshot;
    for (_, card) in snapshot.cards() {
        assert_eq!(card.header().map(ToString::to_string).as_deref(), card.header_line());
    }
    snapshot.listed = time::parse("2027-01-04T14:29:00Z").unwrap();
    let Look { view, next, .. } = Look::replay(&config, snapshot);
    assert!(next.is_empty(), "{next:?}");
    let reasons: Vec<String> = view.cards.iter().map(|card| card.reason.to_string()).collect();
    assert_eq!(reasons, ["blocked: no search key", "waiting on SHOP-002", "running on T2", "running on T3"]);
    let shop = &view.projects[0];
    assert_eq!((shop.completed, shop.cancelled, shop.paused, shop.spec_drift), (1, 1, true, false));
    assert_eq!(shop.spent_today, Money::cents(180));
}

/// A line that can't be read is rebuilt without a word, which would lose the day's spending.
#[test]
fn every_fact_of_format_1_is_read() {
    let facts = serde_json::json!({
        "read": "2027-01-04T14:28:09Z/1 7b41f1", "listed": "2027-01-04T14:28:10Z", "resumed": "2027-01-03T09:00:00Z",
        "pause": { "stop": true, "drained": true, "why": "for the release" },
        "announced": "ab12", "mark": true, "replanning": true, "counted": [10, 25],
        "merging": { "slot": "T5", "card": "APP-003", "since": "2027-01-04T14:20:00Z" },
        "share": { "slots": 3, "reserve": true },
        "spend": { "day": "2027-01-04", "spent": 1.8, "total": 21.8, "told": true },
        "alive": { "T2": "2027-01-04T14:28:05Z" }, "waits": { "default": "2027-01-04T15:00:00Z" },
        "verdicts": ".L...", "finished": true, "active": ["1201"],
        "history": {
            "counted": "2027-01-04T14:00:00Z", "open": 77, "completed": "APP-001..40 42", "cancelled": "APP-041",
            "cost": 20.5, "retries": 3, "retried": [["APP-007", 3]], "latest": ["2027-01-04T13:00:00Z"],
        },
    });
    let read = Facts::parse(&format!("[STATUS]\n---\n\nKept by the sweep: `{facts}`"));
    assert_eq!(serde_json::to_value(read).unwrap(), facts);
}

#[test]
fn a_config_with_every_key_of_format_1_opens() {
    let config = format_1("every-key.toml");
    assert_eq!((config.slots.len(), config.project("shop").max_cost), (5, Money::cents(500)));
}
