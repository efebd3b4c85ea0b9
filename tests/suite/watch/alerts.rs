//! Who is told of what, and how often.

use serde_json::{Value, json};
use tokio::runtime::Runtime;
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use super::{FICKLE, RECORDER, hosted, kinds, recorded, say, shop};
use crate::fakes::{At, Failure, Reply, Service, TOKEN, When, World, asana, github};

#[test]
fn each_event_is_alerted_once_and_a_dry_run_alerts_nobody() {
    let shop = shop(RECORDER);
    shop.write("SPEC.md", "one");
    shop.ok(&["sweep"]);
    shop.ok(&["comment", "SHOP-1", "[BUILD:BLOCKED reason=\"no key\"]"]);
    shop.ok(&["sweep", "--dry-run"]);
    assert_eq!(kinds(&shop), "");
    shop.ok(&["sweep"]);
    shop.ok(&["sweep"]);
    let alert = &recorded(&shop)[0];
    let said = ["project", "card", "title", "text"].map(|key| alert[key].as_str().unwrap());
    assert_eq!(said, ["shop", "SHOP-001", "Add login", "needs a person: blocked: no key"]);

    shop.write("SPEC.md", "two");
    assert_eq!([shop.run(&["sweep"]).code, shop.run(&["sweep"]).code], [3, 3]);
    say(&shop, "STATUS", "[SPEC:CONTINUE]");
    say(&shop, "STATUS", "[SYSTEM:PAUSING]");
    say(&shop, "STATUS", "[SYSTEM:RESUME]");
    say(&shop, "STATUS", "[SYSTEM:PAUSING]\nThe main branch fails its tests.");
    shop.ok(&["move", "SHOP-1", "done"]);
    shop.ok(&["sweep"]);
    shop.ok(&["sweep"]);
    assert_eq!(kinds(&shop), "needs_human spec_drift paused finished");
}

#[test]
fn an_alert_that_failed_is_sent_by_a_later_sweep_to_that_channel_alone() {
    let config = format!("{FICKLE}people = ['42']");
    let (fake, hosted) = hosted(github::SERVICE, &config);
    for sandbox in [&shop(&config), &hosted] {
        sandbox.ok(&["add", "Add logout"]);
        sandbox.write("SPEC.md", "one");
        say(sandbox, "SHOP-1", "[HOLD]");
        say(sandbox, "SHOP-2", "[HOLD]");
        say(sandbox, "SHOP-2", "[RESUME]");
        sandbox.write("SPEC.md", "two");
        assert!(sandbox.run(&["sweep"]).err.contains("2 alerts could not be sent by notify.command"));
        let comments = fake.world().comments_of("SDLC Status").len();
        sandbox.write("up", "");
        assert_eq!([sandbox.run(&["sweep"]).code, sandbox.run(&["sweep"]).code], [3, 3]);
        assert_eq!(
            (kinds(sandbox).as_str(), &recorded(sandbox)[1]["card"]),
            ("spec_drift needs_human", &json!("SHOP-001"))
        );
        assert_eq!(sandbox.ok(&["show", "SHOP-1"]).out.matches("[ALERT]").count(), 1);
        assert_eq!(fake.world().comments_of("SDLC Status").len(), comments);
    }
}

#[test]
fn a_card_is_alerted_whichever_write_of_its_sweep_fails() {
    for write in 1.. {
        let (fake, sandbox) = hosted(asana::SERVICE, RECORDER);
        sandbox.ok(&["sweep"]);
        sandbox.ok(&["comment", "SHOP-1", "[HOLD]"]);
        fake.world().reset();
        fake.world().faults.failures.push(Failure { at: At::Write(write), when: When::Before, status: 403, times: 99 });
        sandbox.run(&["sweep"]);
        let (reached, early) = (fake.world().counts.writes >= write, recorded(&sandbox).len());
        fake.world().reset();
        sandbox.ok(&["sweep"]);
        sandbox.ok(&["sweep"]);
        // Only an alert whose mark could not be written comes twice.
        assert!((1..=early + 1).contains(&recorded(&sandbox).len()), "write {write}: {}", kinds(&sandbox));
        if !reached {
            return assert_eq!((write > 5, kinds(&sandbox).as_str()), (true, "needs_human"));
        }
    }
}

#[test]
fn a_board_with_no_marks_alerts_only_what_is_new() {
    let shop = shop("");
    shop.ok(&["add", "Add logout"]);
    say(&shop, "SHOP-1", "[HOLD]");
    say(&shop, "STATUS", "[SYSTEM:PAUSING]\nThe main branch fails its tests.");
    shop.write("sweepboard.toml", RECORDER);
    shop.ok(&["comment", "SHOP-1", "[PRIORITY:high]"]);
    say(&shop, "SHOP-2", "[HOLD]");
    shop.ok(&["sweep"]);
    assert_eq!((kinds(&shop).as_str(), &recorded(&shop)[0]["card"]), ("needs_human", &json!("SHOP-002")));
}

#[test]
fn a_channel_that_hangs_leaves_the_sweep_time_to_finish() {
    let shop = shop("[limits]\nlock_timeout = '5s'\n[notify]\ncommand = 'sleep 60'");
    shop.ok(&["comment", "SHOP-1", "[HOLD]"]);
    assert!(shop.ok(&["sweep"]).err.contains("1 alert could not be sent by notify.command"));
    assert!(shop.ok(&["show", "STATUS"]).out.contains("Needs Human: 1"));
}

#[test]
fn the_watchdog_leaves_a_failing_channel_for_its_next_check() {
    let shop = shop("[notify]\ncommand = 'cat >> alerts.jsonl; false'");
    (1..=5).for_each(|at| _ = shop.ok(&["init", &format!("shop{at}")]));
    assert_eq!((shop.run(&["health"]).code, kinds(&shop).as_str()), (3, "stale stale stale"));
}

#[test]
fn a_spent_budget_is_alerted_once() {
    let shop = shop(&format!("[limits]\ndaily_cost = 1\n{RECORDER}"));
    shop.ok(&["sweep"]);
    say(&shop, "SHOP-1", "[BUILD:COMPLETE] [LINT:PASS] [COST:~$2]");
    shop.ok(&["sweep"]);
    assert_eq!(kinds(&shop), "budget_spent");
}

#[test]
fn a_flood_of_parked_cards_ends_in_one_alert_that_names_the_rest() {
    let shop = shop(RECORDER);
    (0..23).for_each(|at| shop.write(format!("board/shop/1-backlog/note-{at}.md"), format!("# Note {at}\n")));
    shop.ok(&["sweep"]);
    shop.ok(&["sweep"]);
    let alerts = recorded(&shop);
    assert_eq!((alerts.len(), alerts[20]["text"].as_str().unwrap().matches("SHOP-").count()), (21, 3));
    assert!(alerts[..20].iter().all(|alert| alert["card"].as_str().unwrap().starts_with("SHOP-")), "{alerts:?}");
}

#[test]
fn a_webhook_gets_text_that_mentions_nobody_and_its_failure_fails_no_sweep() {
    let runtime = Runtime::new().unwrap();
    let server = runtime.block_on(MockServer::start());
    let answer = |status| Mock::given(any()).respond_with(ResponseTemplate::new(status));
    runtime.block_on(answer(200).up_to_n_times(1).mount(&server));
    runtime.block_on(answer(404).mount(&server));
    let shop = shop("[notify]\nwebhook_file = 'hook'\ncommand = ['sh', '-c', 'cat hook; exit 7']");
    shop.write("hook", format!("\u{feff}{}/the-secret-part\r\n", server.uri()));
    shop.ok(&["add", "Tell <!channel> & @all"]);
    say(&shop, "SHOP-2", "[HOLD]");
    let sent: Value = runtime.block_on(server.received_requests()).unwrap()[0].body_json().unwrap();
    let text = "shop: SHOP-002 (Tell &lt;!channel&gt; &amp; ＠all) needs a person: on hold";
    assert_eq!(sent, json!({ "text": text }));

    shop.ok(&["comment", "SHOP-1", "[HOLD]"]);
    let ran = shop.ok(&["sweep"]);
    assert!(ran.err.contains("1 alert could not be sent by notify.webhook: it answered 404"), "{ran:?}");
    assert!(ran.err.contains("notify.command: it exited with 7"), "{ran:?}");
    assert!(!format!("{ran:?}").contains("the-secret-part"), "{ran:?}");
}

#[test]
fn a_mention_on_github_names_only_the_people_and_answers_no_question() {
    let (fake, sandbox) = hosted(github::SERVICE, "[notify]\npeople = ['@ann', 'acme/ops']\ncommand = 'env > seen'");
    sandbox.ok(&["add", "Ask @everyone"]);
    sandbox.ok(&["sweep"]);
    say(&sandbox, "SHOP-2", "[NEEDS:CLARIFICATION] Which one?");
    sandbox.ok(&["sweep"]);
    let world = fake.world();
    let alerts: Vec<_> = world.comments_of("SHOP-002").into_iter().filter(|text| text.contains("[ALERT]")).collect();
    assert!(alerts.len() == 1 && alerts[0].starts_with("[ALERT] @ann @acme/ops\n```text\n"), "{alerts:?}");
    assert_eq!(world.column_of("SHOP-002"), "0 - Needs Human");
    assert!(sandbox.read("seen").contains("HOME=") && !sandbox.read("seen").contains(TOKEN));
}

/// Asana, with followers and rich comments. Both are logged, and the comment is stored as its markup.
fn with_mentions(world: &mut World, request: &Request) -> Reply {
    let data = request.body_json::<Value>().unwrap_or_default()["data"].take();
    if request.url.path().ends_with("/addFollowers") {
        world.counts.log.push(format!("follow {}", data["followers"]));
        return Some(ResponseTemplate::new(200).set_body_json(json!({ "data": {} })));
    }
    let mut request = request.clone();
    if let Some(html) = data["html_text"].as_str() {
        world.counts.log.push(html.to_owned());
        request.body = json!({ "data": { "text": html } }).to_string().into();
    }
    (asana::SERVICE.answer)(world, &request)
}

#[test]
fn a_mention_on_asana_is_a_link_to_someone_who_follows_the_task() {
    let service = Service { answer: with_mentions, ..asana::SERVICE };
    let (fake, sandbox) = hosted(service, "[notify]\npeople = ['42', 'left@example.com']");
    sandbox.ok(&["add", "Ask <a data-asana-gid=\"7\"/>"]);
    say(&sandbox, "SHOP-2", "[HOLD]");
    let log = fake.world().counts.log.join("\n");
    let mention = "follow [\"42\"]\n<body>[ALERT] <a data-asana-gid=\"42\"/> left@example.com\n";
    assert!(log.contains(mention) && log.contains("(Ask &lt;a data-asana-gid"), "{log}");
}

#[test]
fn a_bad_webhook_is_refused_without_being_repeated() {
    for key in ["webhook", "webhook_env"] {
        let ran = super::sandbox(&format!("[notify]\n{key} = 'http://example.com/secret'")).run(&["status"]);
        assert!(ran.code == 2 && ran.err.contains(key) && !ran.err.contains("secret"), "{ran:?}");
    }
}
