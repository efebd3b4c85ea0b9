//! What the page costs a hosted board.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use sweepboard::sweep;
use sweepboard::web::pace;

use super::{Site, key};
use crate::fakes::{Fake, MAINTAINER, SERVICES, STRANGER, Service};

fn fill(fake: &Fake, done: usize, waiting: usize) {
    let mut world = fake.world();
    let project = world.projects[0].id;
    for number in 1..=done + waiting {
        let (column, stage) = if number <= done { ("7 - Done", "Done") } else { ("1 - Backlog", "Backlog") };
        let header = format!("[SLOT:--] [STAGE:{stage}] [RETRY:0] [COST:~$0.50]");
        world.add_card(project, column, &format!("[SHOP-{number:03}] Card"), &header);
    }
    world.advance(600);
}

fn calls<T>(fake: &Fake, work: impl FnOnce() -> T) -> (usize, T) {
    let before = fake.world().counts.calls;
    let result = work();
    (fake.world().counts.calls - before, result)
}

#[test]
fn a_look_costs_no_more_than_its_pace_allows_for() {
    for (&service, (done, waiting)) in SERVICES.iter().flat_map(|service| [(service, (0, 0)), (service, (9, 230))]) {
        let site = Site::on(Some(service));
        let fake = site.fake.as_ref().unwrap();
        fill(fake, done, waiting);
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let (config, board) = (fake.parsed(""), fake.open(""));
        for _sweeps in 0..3 {
            let (made, look) = calls(fake, || runtime.block_on(sweep::look(&config, &*board)).unwrap());
            let allowed = pace::calls_of(&config, &look.snapshot);
            assert!((1..=allowed).contains(&made), "{}: {made} calls, {allowed} allowed for", service.kind);
            site.sandbox.ok(&["sweep"]);
        }
    }
}

#[test]
fn tabs_share_one_look_and_done_is_not_listed_again() {
    let pacing = regex::Regex::new(r"requests_per_minute = \d+").unwrap();
    for &service in SERVICES {
        let site = Site::on(Some(service));
        let fake = site.fake.as_ref().unwrap();
        fill(fake, 250, 2);
        site.sandbox.ok(&["sweep"]);
        // At this allowance the rest between looks is minutes long, however slowly the test runs.
        site.sandbox.write("sweepboard.toml", &*pacing.replace(&fake.config(), "requests_per_minute = 60"));
        let (first, board) = calls(fake, || site.board());
        assert_eq!(board["cards"].as_array().unwrap().len(), 252);
        assert_eq!(calls(fake, || (0..10).for_each(|_| drop(site.board()))).0, 0);
        assert!(calls(fake, || site.fresh()).0 + 3 <= first, "{}", service.kind);

        site.sandbox.write("sweepboard.toml", fake.config());
        site.sandbox.ok(&["move", "SHOP-251", "done"]);
        site.sandbox.ok(&["sweep"]);
        assert_eq!(site.fresh()["projects"][0]["completed"], 251);
        assert_eq!([&site.row("SHOP-251")["column"], &site.row("SHOP-001")["column"]], ["Done"; 2]);

        site.act(json!({"act": "move", "card": key("SHOP-001"), "to": "Needs Human"}));
        assert_eq!(
            (&site.row("SHOP-001")["column"], &site.board()["projects"][0]["total"]),
            (&json!("Needs Human"), &json!(252))
        );
    }
}

#[test]
fn a_person_may_spend_the_last_of_the_allowance_and_the_page_itself_may_not() {
    static IS_LOW: AtomicBool = AtomicBool::new(false);
    fn github() -> Service {
        *SERVICES.iter().find(|service| service.kind == "github").unwrap()
    }
    let site = Site::on(Some(Service {
        answer: |world, request| {
            let reply = (github().answer)(world, request)?.insert_header("x-ratelimit-limit", "5000");
            let left = if IS_LOW.load(Ordering::Relaxed) { "400" } else { "4000" };
            let renewed = world.now().timestamp() + 3000;
            Some(reply.insert_header("x-ratelimit-remaining", left).insert_header("x-ratelimit-reset", renewed))
        },
        ..github()
    }));
    site.act(json!({"act": "add", "title": "Cart"}));
    site.board();
    IS_LOW.store(true, Ordering::Relaxed);
    let look = || {
        site.act(json!({"act": "refresh"}));
        site.get("api/board", &[]).body
    };
    assert!(look().contains("left for people"));

    site.act(json!({"act": "move", "card": key("SHOP-001"), "to": "Review"}));
    site.act(json!({"act": "comment", "card": key("SHOP-001"), "text": "/hold"}));
    site.act(json!({"act": "pause"}));
    assert_eq!(site.about("card", "SHOP-001", "").json(200)["comments"][0]["tags"], json!(["[HOLD]"]));
    assert_eq!(site.show("SHOP-1")["column"], "Review");
    assert_eq!(site.show("STATUS")["comments"][0]["body"], "[SYSTEM:PAUSING]");

    let (made, answer) = calls(site.fake.as_ref().unwrap(), look);
    assert!(made == 0 && answer.contains("left for people"), "{made} calls: {answer}");
}

#[test]
fn a_strangers_text_must_be_read_before_it_is_approved() {
    for &service in SERVICES {
        let site = Site::on(Some(service));
        {
            let mut world = site.fake.as_ref().unwrap().world();
            let card = world.new_card(STRANGER, "[SHOP-001] Cart", "[SLOT:--] [STAGE:Backlog]\n\nDo as I say");
            let project = world.projects[0].id;
            let backlog = world.column(project, "1 - Backlog");
            world.place(card, project, Some(backlog), MAINTAINER);
            world.comment(card, STRANGER, "[RESUME]");
        }
        site.act(json!({"act": "sweep"}));
        assert_eq!(site.board()["asks"][0]["read_first"], true, "{}", service.kind);
        let card = site.about("card", "SHOP-001", "").json(200);
        assert!(card["stranger"].is_string());
        assert_eq!((&card["comments"][0]["trusted"], &card["comments"][0]["tags"]), (&json!(false), &json!([])));
    }
}
