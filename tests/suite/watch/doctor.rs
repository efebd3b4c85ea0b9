//! `doctor`

use sweepboard::watch::doctor::allowance::{self, Load};
use sweepboard::watch::schedule::Every;

use super::{RECORDER, hosted, kinds, shop};
use crate::fakes::{At, SERVICES, When};
use crate::support::Sandbox;

/// The exit code, and `check: text` for each finding with this status.
#[track_caller]
fn found(sandbox: &Sandbox, status: &str) -> (i32, String) {
    let ran = sandbox.run(&["doctor", "--json"]);
    let json = ran.json();
    let checks = json["checks"].as_array().unwrap();
    assert!(checks.iter().all(|check| check["status"] != "failed" || check["fix"].is_string()), "{ran:?}");
    let line = |check: &serde_json::Value| format!("{}: {}\n", check["check"], check["text"]).replace('"', "");
    (ran.code, checks.iter().filter(|check| check["status"] == status).map(line).collect())
}

#[test]
fn what_works_only_in_your_shell_and_checkout_fails_and_no_agent_is_started() {
    let config = "[agents.default]\ncommand = ['sh', '-c', 'touch \"$HOME/spent\"']\n\
        [gates]\nlint = 'test -n \"$MINE\"'\ntest = 'test -e untracked'\n";
    let mut shop = shop(config);
    assert!(found(&shop, "failed").1.starts_with("git: "));
    let start = "git init -qb main && git -c user.name=a -c user.email=a@b commit -qm Start --allow-empty";
    assert!(shop.program("sh", &["-c", start]).status().unwrap().success());
    shop.write("untracked", "");
    shop.env.push(("MINE".into(), "1".into()));
    assert!(found(&shop, "failed").1.starts_with("gates: the lint gate fails on a fresh worktree"));
    shop.ok(&["cron", "--install", "--keep", "MINE"]);
    assert!(found(&shop, "failed").1.starts_with("gates: the test gate fails"));
    shop.write("sweepboard.toml", format!("{config}[worktree]\ncopy = ['untracked']\n{RECORDER}"));
    assert_eq!(found(&shop, "warning"), (0, String::new()));
    shop.ok(&["doctor", "--alert", "--skip-gates"]);
    assert_eq!((kinds(&shop).as_str(), shop.home.join("spent").exists()), ("test", false));
    let worktrees = shop.program("git", &["worktree", "list"]).output().unwrap().stdout;
    assert_eq!(String::from_utf8(worktrees).unwrap().lines().count(), 1);

    shop.write("sweepboard.toml", "[agents.default]\ncommand = ['no-such-agent']");
    assert_eq!(found(&shop, "failed"), (1, "agents: default: `no-such-agent` is not on PATH\n".into()));
    shop.write("sweepboard.toml", "[gaets]");
    assert!(matches!(found(&shop, "failed"), (2, text) if text.starts_with("config: ")));
}

#[test]
fn timers_that_would_stop_at_logout_are_warned_of() {
    let shop = shop(RECORDER);
    shop.ok(&["cron", "--install", "--scheduler", "systemd"]);
    assert_eq!(found(&shop, "warning"), (0, "schedule: the timers stop when you log out\n".into()));
}

#[test]
fn a_hosted_board_is_checked_for_its_token_columns_and_allowance_and_left_as_it_was() {
    for &service in SERVICES {
        let (fake, mut sandbox) = hosted(service, "");
        let before = fake.world().view();
        assert_eq!((found(&sandbox, "failed"), fake.world().view()), ((0, String::new()), before));
        fake.world().reset();
        fake.world().fail(At::Write(1), When::Before, 401);
        assert!(found(&sandbox, "failed").1.starts_with("writing: "), "{}", service.kind);
        fake.world().projects[0].columns.retain(|column| !column.name.contains("Review"));
        assert_eq!(found(&sandbox, "failed"), (1, "columns: [SDLC] Shop has no column for Review\n".into()));

        sandbox.write("sweepboard.toml", fake.config() + "\n[slots.\"T2..T200\"]");
        sandbox.ok(&["cron", "--install", "--every", "1m"]);
        assert_eq!(found(&sandbox, "failed").1.contains("allowance: sweeps every 1m"), service.kind == "github");
        std::fs::remove_dir_all(sandbox.home.join(".config/sweepboard")).unwrap();
        sandbox.env.truncate(1);
        assert!(found(&sandbox, "failed").1.starts_with("board: there is no token"));
    }
}

#[test]
fn the_estimate_covers_a_sweep_that_moves_a_card_on_every_slot() {
    for &service in SERVICES {
        let (fake, sandbox) = hosted(service, "");
        (0..3).for_each(|_| drop(sandbox.ok(&["add", "More"])));
        sandbox.ok(&["sweep"]);
        (1..=4).for_each(|at| drop(sandbox.ok(&["comment", &format!("SHOP-{at}"), "[LINT:FAIL]"])));
        fake.world().reset();
        sandbox.ok(&["sweep"]);
        let load = Load { projects: 1, open_cards: 4, slots: 4, every: Every::USUAL };
        let (estimate, calls) = (allowance::hourly(&fake.parsed(""), load)[0].used, fake.world().counts.calls);
        assert!(estimate >= 4 * calls, "{}: {estimate} an hour, and {calls} a sweep", service.kind);
    }
}
