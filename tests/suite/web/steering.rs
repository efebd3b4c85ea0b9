//! What a person does on the page, on every kind of board.

use serde_json::json;

use super::{PROJECT, answer, each_kind_of_board, key};

#[test]
fn a_card_is_added_swept_held_answered_and_moved() {
    for site in each_kind_of_board() {
        let (first, second) = (key("SHOP-001"), key("SHOP-002"));
        site.board();
        let form = json!({"act": "add", "title": "Cart", "files": "src/cart.rs\n", "priority": "high"});
        assert_eq!(site.act(form), "Added SHOP-001 to Backlog.");
        site.act(json!({"act": "add", "project": PROJECT, "title": "Checkout", "depends": "shop-1"}));
        assert_eq!((&site.row("SHOP-001")["priority"], &site.row("SHOP-002")["needs"]), (&json!("high"), &json!([0])));
        assert_eq!(site.board()["critical"], json!([0, 1]));
        assert_eq!(site.show("SHOP-1")["predicted_files"], json!(["src/cart.rs"]));

        assert!(site.act(json!({"act": "sweep"})).starts_with("The sweep made"));
        assert_eq!(site.board()["slots"][0], json!({"slot": "T2", "life": null, "card": 0, "agent": null}));
        assert_eq!(site.row("SHOP-002")["why"], "waiting on SHOP-001");

        assert_eq!(site.act(json!({"act": "comment", "card": first, "text": "/hold"})), "Posted [HOLD] on SHOP-001.");
        assert_eq!(site.row("SHOP-001")["reason"], "next_sweep");
        site.act(json!({"act": "sweep"}));
        let ask = site.board()["asks"][0].clone();
        assert_eq!((&ask["card"], &ask["why"]), (&json!(first), &json!("on hold")));
        site.act(answer(&ask));
        assert_eq!(site.board()["asks"], json!([]));
        let thread = site.about("card", "SHOP-001", "").json(200)["comments"].clone();
        assert_eq!(thread.as_array().unwrap().last().unwrap()["tags"], json!(["[RESUME]"]));

        site.act(json!({"act": "move", "card": second, "to": "Review"}));
        assert_eq!([&site.row("SHOP-002")["column"], &site.show("SHOP-2")["column"]], ["Review"; 2]);
        for (act, paused) in [("pause", true), ("resume", false), ("stop", true)] {
            site.act(json!({"act": act}));
            assert_eq!(site.board()["projects"][0]["paused"], paused, "{act}");
        }
    }
}

#[test]
fn an_edit_keeps_the_header_and_never_overwrites_someone_elses() {
    for site in each_kind_of_board() {
        site.act(json!({"act": "add", "title": "Cart", "body": "Old words"}));
        site.board();
        let version = site.about("card", "SHOP-001", "").json(200)["version"].clone();
        let edit =
            |body| json!({"act": "edit", "card": key("SHOP-001"), "version": version, "title": "Basket", "body": body});
        // A sweep changes only the header, which is no clash.
        site.sandbox.ok(&["sweep"]);
        site.act(edit("New words"));
        assert!(site.post(&edit("Late words"), &[]).json(409)["error"].as_str().unwrap().contains("someone else"));
        let card = site.show("SHOP-1");
        assert_eq!((&card["title"], &card["slot"]), (&json!("[SHOP-001] Basket"), &json!("T2")));
        assert!(card["description"].as_str().unwrap().ends_with("\n\nNew words"), "{card}");
    }
}

#[test]
fn an_answer_is_not_posted_on_a_stop_that_came_after_the_page_was_read() {
    for site in each_kind_of_board() {
        site.act(json!({"act": "add", "title": "Cart"}));
        site.act(json!({"act": "comment", "card": key("SHOP-001"), "text": "/hold"}));
        site.act(json!({"act": "sweep"}));
        let shown = site.board()["asks"][0].clone();
        for words in ["/resume", "[SECURITY:WARNING]"] {
            site.sandbox.ok(&["comment", "SHOP-1", words]);
            site.sandbox.ok(&["sweep"]);
        }
        let before = site.show("SHOP-1");
        site.post(&answer(&shown), &[]).json(409);
        // Another tab may have had the server read the new stop.
        site.fresh();
        site.post(&answer(&shown), &[]).json(409);
        assert_eq!((site.show("SHOP-1"), &site.board()["asks"][0]["read_first"]), (before, &json!(true)));
    }
}

#[test]
fn bad_input_is_explained_and_changes_nothing() {
    for site in each_kind_of_board() {
        site.act(json!({"act": "add", "title": "Cart"}));
        let (before, card) = (site.fresh(), key("SHOP-001"));
        let refused = [
            (json!({"act": "add", "title": " "}), 400, "the title is empty"),
            (json!({"act": "add", "title": "x", "files": "../x"}), 400, "not inside the repository"),
            (json!({"act": "add", "title": "x", "depends": "soon"}), 400, "soon"),
            (json!({"act": "move", "card": card, "to": "Biuld"}), 400, "Did you mean `build`?"),
            (json!({"act": "comment", "card": card, "text": "\n"}), 400, "the comment is empty"),
            (json!({"act": "comment", "card": key("SHOP-009"), "text": "x"}), 409, "is not on the board"),
            (json!({"act": "explode"}), 422, "unknown variant"),
        ];
        for (act, status, words) in refused {
            let answer = site.post(&act, &[]);
            assert!(answer.status == status && answer.body.contains(words), "{act}: {answer:?}");
        }
        assert_eq!(site.fresh(), before);
    }
}

#[test]
fn an_unchanged_board_is_not_sent_again() {
    for site in each_kind_of_board() {
        site.act(json!({"act": "add", "title": "Cart"}));
        site.act(json!({"act": "sweep"}));
        let first = site.get("api/board", &[]);
        let again = || {
            site.act(json!({"act": "refresh"}));
            site.get("api/board", &[("if-none-match", first.header("etag"))])
        };
        assert_eq!((again().status, again().body.as_str()), (304, ""));
        site.sandbox.ok(&["add", "Checkout"]);
        assert_eq!(again().json(200)["cards"][1]["title"], "Checkout");
    }
}
