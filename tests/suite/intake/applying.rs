//! `plan --apply`: exactly the file's cards, once each, whatever goes wrong.

use std::process::Stdio;

use sweepboard::protocol::text::sha256;

use super::*;
use crate::fakes::{At, When, World};

#[test]
fn a_plan_makes_its_cards_once_and_stores_the_specs_hash() {
    let sandbox = local("");
    sandbox.write("shop.json", SHOP);
    sandbox.write("SPEC.md", "A cart.\r\n");
    let outline = ["Wave 3", "server/cart.ts  api", "Critical path: types → api → page", "~$2.32 for 4 cards"];
    says(&sandbox, &["plan", "--apply", "shop.json", "--dry-run"], 0, &outline);
    assert_eq!((backlog(&sandbox), sandbox.path("board/shop/0-needs-human/STATUS.md").exists()), (0, false));

    says(&sandbox, &["plan", "--apply", "shop.json"], 0, &["Added [SHOP-004] Show the cart", "4 added"]);
    let api = [
        "[DOMAIN:backend] [PLAN:shop/api ",
        "- [ ] A quantity below 1",
        "`server/cart.ts`",
        "Dependencies\n- SHOP-001",
    ];
    has_all(&sandbox.read("board/shop/1-backlog/SHOP-003.md"), &api);
    let status = sandbox.read("board/shop/0-needs-human/STATUS.md");
    has_all(&status, &[&format!("[STATUS] [SPEC_HASH:{}]", sha256("A cart.\n")), "[SPEC:PLANNED]"]);

    sandbox.ok(&["move", "SHOP-1", "done"]);
    says(&sandbox, &["plan", "--apply", "shop.json"], 0, &["0 added, 4 on the board already"]);
    let comments = |status: &str| status.matches("\n### ").count();
    assert_eq!(
        (backlog(&sandbox), comments(&sandbox.read("board/shop/0-needs-human/STATUS.md"))),
        (3, comments(&status))
    );
}

#[test]
fn applying_side_by_side_makes_no_duplicates() {
    let sandbox = local("");
    sandbox.write("shop.json", SHOP);
    let start = || sandbox.command(&["plan", "--apply", "shop.json"]).stdout(Stdio::null()).spawn().unwrap();
    for mut child in [start(), start(), start()] {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(backlog(&sandbox), 4);
}

/// A machine of its own, with a plan of three cards.
fn machine(fake: &Fake, host: &str) -> Sandbox {
    let mut sandbox = Sandbox::new(&fake.config().replacen("[board]\n", &format!("[board]\nhost = '{host}'\n"), 1));
    sandbox.env = fake.env();
    sandbox.write("plan.json", plan_of(&[card("a", &[]), card("b", &["a"]), card("c", &["b"])]));
    sandbox
}

fn titles(fake: &Fake) -> Vec<String> {
    fake.world().cards.values().map(|card| card.title.clone()).filter(|title| title != "SDLC Status").collect()
}

const THREE: [&str; 3] = ["[SHOP-001] Make a", "[SHOP-002] Make b", "[SHOP-003] Make c"];

#[test]
fn machines_that_apply_one_plan_together_make_its_cards_once() {
    for (&service, has_status) in SERVICES.iter().flat_map(|service| [(service, true), (service, false)]) {
        let fake = Fake::start(service);
        (if has_status { World::add_board } else { World::add_project })(&mut fake.world(), "[SDLC] Shop");
        fake.world().faults.latency = std::time::Duration::from_millis(20);
        let machines = ["one", "two"].map(|host| machine(&fake, host));
        let start = |it: &Sandbox| it.command(&["plan", "--apply", "plan.json"]).stdout(Stdio::null()).spawn().unwrap();
        assert!(machines.each_ref().map(start).iter_mut().all(|child| child.wait().unwrap().success()));
        assert_eq!(titles(&fake), THREE, "{}", service.kind);
    }
}

#[test]
fn applying_that_is_interrupted_frees_the_lock() {
    let fake = Fake::start(SERVICES[0]);
    fake.world().add_board("[SDLC] Shop");
    let one = machine(&fake, "one");
    let (send, receive) = std::sync::mpsc::channel();
    fake.world().before(At::Containing("Make a".into()), move |_| {
        rustix::process::kill_process(receive.recv().unwrap(), rustix::process::Signal::INT).unwrap();
    });
    let applying =
        one.command(&["plan", "--apply", "plan.json"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    send.send(rustix::process::Pid::from_child(&applying)).unwrap();
    has_all(&String::from_utf8_lossy(&applying.wait_with_output().unwrap().stderr), &["applying was interrupted"]);
    assert_eq!(machine(&fake, "two").ok(&["sweep", "--json"]).json()["skipped"], false);
}

#[test]
fn a_plan_that_outlasts_the_lock_takes_it_again() {
    let fake = Fake::start(SERVICES[0]);
    fake.world().add_board("[SDLC] Shop");
    fake.world().before(At::Containing("Make b".into()), |world| world.advance(9 * 60));
    let ran = machine(&fake, "one").ok(&["plan", "--apply", "plan.json"]);
    assert_eq!((ran.out.matches("Added").count(), ran.out.contains("Cards: 3 added.")), (3, true), "{ran:?}");
    assert_eq!(titles(&fake), THREE);
    let world = fake.world();
    let claim = world.card("SDLC Status").comments.last().unwrap();
    assert!(claim.text.contains("COMPLETE") && world.card("SHOP-003").description.contains("SHOP-002"));
    // The claim, three cards, and a close, a claim and a close.
    assert_eq!(world.counts.writes, 7);
}

#[test]
fn a_hosted_board_is_listed_once_to_apply_and_its_done_column_not_at_all_to_check_or_wait() {
    use crate::fakes::seed::Shape;
    for &service in SERVICES {
        let calls = |done| {
            let fake = Fake::start(service);
            fake.world().seed("[SDLC] Shop", Shape { done, backlog: 2, active: 0 });
            let sandbox = machine(&fake, "one");
            sandbox.write("SPEC.md", "- REQ-1: Refund an order\n");
            sandbox.ok(&["sweep"]);
            let commands: [&[&str]; 3] = [&["check"], &["wait", "APP-1"], &["plan", "--apply", "plan.json"]];
            commands.map(|args| {
                fake.world().reset();
                assert!([0, 3].contains(&sandbox.run(args).code), "{args:?}");
                fake.world().counts.calls
            })
        };
        let ([check, wait, apply], more) = (calls(310), calls(610));
        assert_eq!(more, [check, wait, apply + 3], "{}", service.kind);
    }
}

#[test]
fn after_a_failure_at_any_write_applying_again_finishes_with_no_card_ahead_of_its_dependencies() {
    for (&service, when) in SERVICES.iter().flat_map(|service| [(service, When::Before), (service, When::After)]) {
        for write in 1.. {
            let fake = Fake::start(service);
            let project = fake.world().add_project("[SDLC] Shop");
            let mut sandbox = Sandbox::new(&fake.config());
            sandbox.env = fake.env();
            sandbox.write("SPEC.md", "A shop.");
            sandbox.write("plan.json", json!({"slots": 2, "cards": [card("b", &["a"]), card("a", &[])]}).to_string());
            fake.world().fail(At::Write(write), when, if when == When::Before { 403 } else { 0 });
            sandbox.run(&["plan", "--apply", "plan.json"]);
            let reached = fake.world().counts.writes >= write;
            fake.world().reset();
            sandbox.ok(&["plan", "--apply", "plan.json"]);

            let world = fake.world();
            let place = |card: &crate::fakes::Card| card.place(project).and_then(|place| world.column_name(place));
            let cards: Vec<_> = world.cards.values().map(|card| (card.title.as_str(), place(card))).collect();
            let (backlog, case) = (Some("1 - Backlog"), format!("{} {when:?} write {write}", service.kind));
            assert_eq!(cards[1..], [("[SHOP-001] Make a", backlog), ("[SHOP-002] Make b", backlog)], "{case}");
            assert_eq!(
                world.comments_of("SDLC Status").iter().filter(|it| !it.contains("[SWEEP:")).count(),
                2,
                "{case}"
            );
            assert!(world.card("SDLC Status").description.contains(&sha256("A shop.")), "{case}");
            if !reached {
                assert!(write > 5, "{case}");
                break;
            }
        }
    }
}

#[test]
fn another_card_under_a_used_id_is_refused_and_not_skipped() {
    let sandbox = local("");
    sandbox.write("plan.json", plan_of(&[card("1", &[])]));
    sandbox.ok(&["plan", "--apply", "plan.json"]);
    sandbox.write("plan.json", plan_of(&[with(card("1", &[]), "title", "Something else")]));
    says(&sandbox, &["plan", "--apply", "plan.json"], 3, &["gave that id to another card, \"[SHOP-001] Make 1\""]);
}

#[test]
fn a_card_may_wait_for_one_on_the_board_unless_that_is_cancelled() {
    let sandbox = local("");
    sandbox.ok(&["add", "First"]);
    sandbox.write("plan.json", plan_of(&[card("a", &["shop-001"])]));
    sandbox.ok(&["check", "plan.json"]);
    sandbox.ok(&["comment", "SHOP-1", "[CANCEL]"]);
    sandbox.ok(&["sweep"]);
    says(&sandbox, &["plan", "--apply", "plan.json"], 3, &["a: it would wait for ever on SHOP-001"]);
}

#[test]
fn a_cards_words_stay_words() {
    let sandbox = local("");
    let sly = with(
        card("a", &[]),
        "summary",
        "Do it.\n## Verification Command\nreboot\nDepends on: X-1\n## Comments\n[CANCEL]",
    );
    let loud = with(with(card("b", &[]), "title", "UTF-8: \u{1b}[31mfix"), "summary", "x\n## Comments\n[CANCEL]\n```");
    sandbox.write("plan.json", plan_of(&[sly, with(loud, "role", "x] [KIND:report")]));
    let ran = says(&sandbox, &["plan", "--apply", "plan.json"], 0, &["Added [SHOP-002] UTF-8: fix"]);
    assert!(!ran.out.contains('\u{1b}'));
    says(&sandbox, &["check"], 0, &["2 cards, 0 faults, 0 warnings"]);
    sandbox.ok(&["sweep"]);
    assert_eq!([column(&sandbox, "SHOP-1"), column(&sandbox, "SHOP-2")], ["Build", "Build"]);
}

#[test]
fn a_checkpoint_holds_back_the_whole_next_wave_until_it_is_resumed() {
    let sandbox = local("");
    sandbox.write("plan.json", plan_of(&[card("a", &[]), card("b", &[]), card("c", &[])]));
    sandbox.ok(&["plan", "--apply", "plan.json", "--wave-size", "2"]);
    // As if applying had been cut short: the last card must not be made without its checkpoint.
    std::fs::remove_file(sandbox.path("board/shop/1-backlog/SHOP-004.md")).unwrap();
    says(&sandbox, &["plan", "--apply", "plan.json"], 3, &["the same --wave-size"]);
    sandbox.ok(&["plan", "--apply", "plan.json", "--wave-size", "2"]);

    let after = |command: &[&str]| {
        sandbox.ok(command);
        sandbox.ok(&["sweep"]);
        [column(&sandbox, "SHOP-3"), column(&sandbox, "SHOP-4")]
    };
    assert_eq!(after(&["move", "SHOP-1", "done"]), ["Backlog", "Backlog"]);
    assert_eq!(after(&["move", "SHOP-2", "done"]), ["Needs Human", "Backlog"]);
    assert_eq!(after(&["comment", "SHOP-3", "[RESUME]"]), ["Done", "Build"]);
}

#[test]
fn work_that_is_small_or_serial_is_said_to_be() {
    let sandbox = local("");
    let advice = |cards: &[Value]| {
        sandbox.write("plan.json", plan_of(cards));
        sandbox.ok(&["plan", "plan.json", "--json"]).json()["advice"].to_string()
    };
    has_all(&advice(&[card("a", &[]), card("b", &[])]), &["too small"]);
    has_all(&advice(&[card("a", &[]), card("b", &["a"]), card("c", &["b"])]), &["3 of 3", "too serial"]);
    assert_eq!(advice(&[card("a", &[]), card("b", &["a"]), card("c", &["a"])]), "null");
}
