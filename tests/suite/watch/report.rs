//! `report`, and the saved board for a bug report.

use serde_json::json;

use super::{hosted, say, shop};
use crate::fakes::seed::Shape;
use crate::fakes::{Fake, SERVICES, asana};
use crate::support::Sandbox;

fn tells_the_story(sandbox: &Sandbox) {
    sandbox.ok(&["sweep"]);
    for verdict in [
        "[LINT:FAIL] [COST:~$0.50] [TOOK:30s]\nunused | import",
        "[BUILD:COMPLETE] [LINT:PASS] [COST:~$1] [TOOK:90s]",
        "[REVIEW:PASS] [COV:SKIP] [COST:~$0.25] [TOOK:10s]",
        "[TEST:SKIP] [COST:~$0] [TOOK:0s]",
        "[INTEGRATE:PASS] [COST:~$0] [COMMIT:0123456789abcdef] [TOOK:5s]",
    ] {
        say(sandbox, "SHOP-1", verdict);
    }
    sandbox.ok(&["add", "By hand"]);
    sandbox.ok(&["move", "SHOP-2", "done"]);
    let report = sandbox.ok(&["report"]).out;
    for line in [
        "- Completed: 2 of 2 cards\n- Cost: ~$1.75\n- Retries: 1",
        "| SHOP-001 Add login | `0123456789` |\n\n",
        "| SHOP-001 Add login | coverage not checked, not tested |",
        "| SHOP-002 By hand | marked done with no run |",
        r"| SHOP-001 Add login | Build | rejected | unused \| import |",
        "| SHOP-001 Add login | Done | ~$1.75 | 1 | 2m",
    ] {
        assert!(report.contains(line), "{line} is not in\n{report}");
    }
    let build = json!({
        "stage": "Build", "runs": 2, "failed": 1, "median_seconds": 60, "longest_seconds": 90, "total_seconds": 120
    });
    assert_eq!(sandbox.ok(&["report", "--json"]).json()["stages"][0], build);
}

#[test]
fn the_report_tells_the_same_story_on_every_board() {
    tells_the_story(&shop(""));
    SERVICES.iter().for_each(|&service| tells_the_story(&hosted(service, "").1));
}

#[test]
fn only_the_latest_done_threads_are_read_unless_all_are_asked_for() {
    let (fake, sandbox) = hosted(SERVICES[1], "");
    let project = fake.world().projects[0].id;
    for at in 1..=53 {
        let header = "[SLOT:--] [STAGE:Done] [RETRY:0] [COST:~$1]";
        fake.world().add_card(project, "7 - Done", &format!("[OLD-{at}] Old"), header);
    }
    let read = |args: &[&str]| ["unread", "cost"].map(|key| sandbox.ok(args).json()[key].as_f64().unwrap());
    assert_eq!([read(&["report", "--json"]), read(&["report", "--json", "--all"])], [[3.0, 53.0], [0.0, 53.0]]);
}

#[test]
fn a_thread_costs_a_report_one_call_on_asana() {
    let calls = |done| {
        let fake = Fake::start(asana::SERVICE);
        fake.world().seed("[SDLC] Shop", Shape { done, backlog: 0, active: 0 });
        let mut sandbox = Sandbox::new(&fake.config());
        sandbox.env = fake.env();
        assert_eq!(sandbox.ok(&["report"]).out.matches("not linted").count(), done);
        fake.world().counts.calls
    };
    assert_eq!(calls(30), calls(20) + 10);
}

#[test]
fn a_saved_board_replays_the_same_decisions_offline() {
    let (fake, mut sandbox) = hosted(SERVICES[0], "");
    sandbox.ok(&["sweep"]);
    sandbox.ok(&["comment", "SHOP-1", "[LINT:FAIL]"]);
    let real = sandbox.ok(&["sweep", "--save", "board.json", "--json"]).json();
    fake.world().reset();
    sandbox.env.clear();
    let replayed = sandbox.ok(&["sweep", "--dry-run", "--from", "board.json", "--json"]).json();
    assert_eq!((&real["feedback_loops"], &replayed["actions"]), (&json!(1), &real["actions"]));
    assert_eq!(fake.world().counts.requests, 0);
    assert_eq!(sandbox.run(&["sweep", "--dry-run", "--from", "sweepboard.toml"]).code, 2);
}
