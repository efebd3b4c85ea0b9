//! Logs, odd cards and the config, on a local board.

use serde_json::json;

use super::{Site, answer, key};
use crate::support::eventually;

#[test]
fn a_log_is_followed_by_whole_lines_and_a_long_one_is_cut() {
    let site = Site::on(None);
    site.sandbox.write("sweepboard.toml", "[worktree]\nroot = \"state\"\n");
    site.act(json!({"act": "add", "title": "Cart"}));
    let log = |more: &str| site.about("log", "SHOP-001", more).json(200);
    assert_eq!(log("")["run"], json!(null));

    site.sandbox.write("state/logs/shop/SHOP-001/1.log", "old line\n".repeat(100_000));
    site.sandbox.write("state/logs/shop/SHOP-001/2.log", "\x1b[31mone\x1b[0m\ntw");
    assert_eq!(log(""), json!({"runs": [1, 2], "run": 2, "text": "one\n", "start": 0, "end": 13}));
    site.sandbox.write("state/logs/shop/SHOP-001/2.log", "\x1b[31mone\x1b[0m\ntwo\n");
    assert_eq!(log("&from=13")["text"], "two\n");
    assert_eq!((&log("&run=1")["start"], &log("&run=1")["end"]), (&json!(900_000 - (128 << 10)), &json!(900_000)));
}

#[test]
fn the_page_follows_the_board_by_itself_and_signs_as_its_user() {
    let site = Site::on(None);
    site.board();
    site.sandbox.ok(&["add", "Cart"]);
    eventually("the card shows", || site.board()["cards"][0]["title"] == "Cart");
    site.act(json!({"act": "comment", "card": key("SHOP-001"), "text": "Hello"}));
    assert_eq!(site.show("SHOP-1")["comments"][0]["author"], "ann");
}

#[test]
fn two_cards_with_one_code_are_told_apart() {
    let site = Site::on(None);
    for name in ["a", "b"] {
        site.sandbox.write(format!("board/[SDLC] Shop/1-backlog/{name}.md"), format!("# [SHOP-001] Twin {name}\n"));
    }
    site.act(json!({"act": "move", "card": site.fresh()["cards"][1]["key"], "to": "Review"}));
    assert!(site.sandbox.read("board/[SDLC] Shop/4-review/b.md").contains("Twin b"));
    assert!(site.sandbox.path("board/[SDLC] Shop/1-backlog/a.md").exists());
}

#[test]
fn a_changed_spec_is_answered_with_a_button() {
    let site = Site::on(None);
    for spec in ["one", "two"] {
        site.sandbox.write("SPEC.md", spec);
        site.post(&json!({"act": "sweep"}), &[]);
    }
    let ask = site.board()["asks"][0].clone();
    site.act(answer(&ask));
    assert_eq!(site.board()["asks"], json!([]));
    site.sandbox.ok(&["sweep"]);
}

#[test]
fn a_broken_config_is_told_and_starts_no_sweep_until_it_is_mended() {
    let site = Site::on(None);
    site.sandbox.write("sweepboard.toml", "[limits]\ndaily_cots = 7\n");
    assert!(site.post(&json!({"act": "sweep"}), &[]).json(400).to_string().contains("daily_cots"));
    assert_eq!(site.get("api/board", &[]).status, 400);
    site.sandbox.write("sweepboard.toml", "[limits]\ndaily_cost = 7\n");
    assert_eq!(site.fresh()["daily_cost"], 7.0);
}
