//! The watchdog, and `wait`.

use super::{FICKLE, RECORDER, hosted, kinds, say, shop};
use crate::fakes::{At, Failure, SERVICES, When};
use crate::support::{Ran, Sandbox};

/// A check by a runner that keeps no files.
fn check_afresh(sandbox: &Sandbox, args: &[&str]) -> Ran {
    let _ = std::fs::remove_dir_all(sandbox.home.join(".local"));
    sandbox.run(&[&["health"], args].concat())
}

#[test]
fn stopped_sweeps_are_alerted_once_and_so_is_their_return() {
    for &service in SERVICES {
        let (fake, sandbox) = hosted(service, RECORDER);
        sandbox.ok(&["sweep"]);
        fake.world().advance(25 * 60);
        assert_eq!(sandbox.ok(&["health", "--quiet"]).out, "");
        fake.world().advance(6 * 60);
        let first = check_afresh(&sandbox, &["--quiet"]);
        assert!(first.out.contains("no sweep has run since"), "{first:?}");
        fake.world().reset();
        assert_eq!(check_afresh(&sandbox, &["--max-age", "1h"]).code, 0);
        let second = check_afresh(&sandbox, &["--quiet"]);
        assert_eq!((first.code, second.code, second.out.as_str(), fake.world().counts.writes), (3, 3, "", 0));
        sandbox.ok(&["sweep"]);
        assert_eq!([check_afresh(&sandbox, &[]).code, check_afresh(&sandbox, &[]).code], [0, 0]);
        assert_eq!(fake.world().comments_of("SDLC Status").len(), 1);
        assert_eq!(kinds(&sandbox), "stale recovered");
    }
}

#[test]
fn a_cycle_is_unhealthy_and_is_not_alerted_again_after_an_outage() {
    let shop = shop(RECORDER);
    shop.write("board/shop/1-backlog/a.md", "# [A-1] One\n\n## Dependencies\nA-2\n");
    shop.write("board/shop/1-backlog/b.md", "# [A-2] Two\n\n## Dependencies\nA-1\n");
    shop.run(&["sweep"]);
    let metrics = shop.run(&["health", "--prometheus"]);
    for line in ["sweepboard_healthy 0", "sweepboard_stuck{project=\"shop\"} 1", "column=\"backlog\"} 2"] {
        assert!(metrics.code == 3 && metrics.out.contains(line), "{metrics:?}");
    }
    for (from, to) in [("board", "away"), ("away", "board")] {
        std::fs::rename(shop.path(from), shop.path(to)).unwrap();
        assert_eq!([shop.run(&["health"]).code, shop.run(&["health"]).code], [3, 3]);
    }
    assert_eq!(kinds(&shop), "stuck unreachable");
}

#[test]
fn an_alert_that_failed_is_tried_at_the_next_check() {
    let shop = shop(FICKLE);
    assert!(shop.run(&["health"]).err.contains("notify.command"));
    shop.write("up", "");
    assert_eq!((shop.run(&["health", "--no-alert"]).code, kinds(&shop).as_str()), (3, ""));
    assert_eq!((shop.run(&["health"]).code, kinds(&shop).as_str()), (3, "stale"));
    std::fs::remove_file(shop.path("up")).unwrap();
    shop.ok(&["sweep"]);
    shop.ok(&["health"]);
    shop.write("up", "");
    shop.ok(&["health"]);
    assert_eq!(kinds(&shop), "stale recovered");
}

#[test]
fn drift_is_alerted_by_whichever_of_the_sweep_and_the_watchdog_sees_it_first() {
    for (order, told) in [(["sweep", "health"], "spec_drift"), (["health", "sweep"], "stuck recovered")] {
        let shop = shop(RECORDER);
        shop.write("SPEC.md", "one");
        shop.ok(&["sweep"]);
        shop.write("SPEC.md", "two");
        assert!(order.repeat(2).iter().all(|command| shop.run(&[command]).code == 3));
        say(&shop, "STATUS", "[SPEC:CONTINUE]");
        shop.ok(&["health"]);
        assert_eq!(kinds(&shop), told);
    }
}

#[test]
fn a_watchdog_that_may_not_write_on_the_board_remembers_in_a_file() {
    let (fake, sandbox) = hosted(SERVICES[0], RECORDER);
    fake.world().reset();
    fake.world().faults.failures.push(Failure { at: At::Write(1), when: When::Before, status: 403, times: 99 });
    assert_eq!([sandbox.run(&["health"]).code, sandbox.run(&["health"]).code], [3, 3]);
    assert_eq!(kinds(&sandbox), "stale");
}

#[test]
fn watchdogs_that_check_together_alert_once() {
    let shop = shop(RECORDER);
    let start = || shop.command(&["health"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    let codes = [start(), start(), start()].map(|mut check| check.wait().unwrap().code());
    assert_eq!((codes, kinds(&shop).as_str()), ([Some(3); 3], "stale"));
}

#[test]
fn wait_tells_how_it_ended() {
    let shop = shop("");
    shop.ok(&["add", "Add logout", "--depends", "SHOP-1"]);
    let code = |args: &[&str]| shop.run(&[&["wait", "--timeout", "0s"], args].concat()).code;
    let codes = || [code(&["SHOP-1"]), code(&["SHOP-2"]), code(&[])];
    shop.ok(&["sweep"]);
    assert_eq!(codes(), [124; 3]);
    say(&shop, "SHOP-1", "[HOLD]");
    assert_eq!(codes(), [3; 3]);
    shop.ok(&["comment", "SHOP-1", "[RESUME]"]);
    assert_eq!(codes(), [124; 3]);

    let mut waiting = shop.command(&["wait", "--timeout", "3m"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    shop.ok(&["sweep"]);
    shop.ok(&["move", "SHOP-1", "done"]);
    say(&shop, "SHOP-2", "[CANCEL]");
    assert_eq!((waiting.wait().unwrap().code(), codes()), (Some(0), [0, 1, 0]));
}

#[test]
fn wait_leaves_a_hosted_board_alone_between_its_first_look_and_its_last() {
    for &service in SERVICES {
        let (fake, sandbox) = hosted(service, "");
        sandbox.ok(&["sweep"]);
        let requests = |timeout| {
            fake.world().reset();
            assert_eq!(sandbox.run(&["wait", "SHOP-1", "--timeout", timeout]).code, 124);
            fake.world().counts.requests
        };
        assert!(requests("2s") <= 2 * requests("0s"));
        sandbox.ok(&["move", "SHOP-1", "done"]);
        sandbox.ok(&["sweep"]);
        assert_eq!(sandbox.ok(&["wait", "SHOP-1"]).out, "SHOP-001 is done.\n");
    }
}
