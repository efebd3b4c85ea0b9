//! Workers that share only a hosted board and a git remote, and landing through pull requests.

use std::process::{Command, Stdio};

use super::harness::{GATES, LANDED, Running, Shop, is_alive};
use crate::fakes::github::{self, PullState};
use crate::fakes::{At, Fake, MAINTAINER, SERVICES, STRANGER};
use crate::support::eventually;

const TITLE: &str = "[APP-001] Make it";
pub const NAMED: &str = "[projects.'[SDLC] Shop']";
const BRANCH: &str = "sweepboard/shop/APP-001";

pub fn hosted(fake: &Fake, config: &str) -> Shop {
    let mut shop = Shop::new(&format!("{}{GATES}{NAMED}\n{config}", fake.config()));
    shop.sandbox.env.extend(fake.env());
    let project = fake.world().add_project("[SDLC] Shop");
    fake.world().add_card(project, "1 - Backlog", TITLE, "[SLOT:--] [STAGE:Backlog] [RETRY:0] [COST:~$0]");
    shop
}

/// A worker for one run, with a home and a clone of its own.
fn machine(shop: &Shop, remote: &str, number: usize, slot: &str) -> Command {
    let home = shop.home.join(format!("machine-{number}"));
    shop.git(&["clone", "--quiet", "--single-branch", remote, home.join("shop").to_str().unwrap()]);
    let mut worker = shop.command(&["worker", "--once", "--no-launch", "--slot", slot]);
    worker.current_dir(home.join("shop")).env("HOME", &home).stdout(Stdio::piped());
    worker
}

pub fn comments(fake: &Fake) -> String {
    fake.world().card(TITLE).comments.iter().map(|comment| format!("{}\n", comment.text)).collect()
}

#[test]
fn work_that_was_held_on_one_machine_goes_on_on_another() {
    let fake = Fake::start(github::SERVICE);
    let shop = hosted(&fake, "[limits]\nheartbeat_timeout = '20s'");
    let remote = shop.add_remote();
    shop.script("build", "if [ $TRY = 1 ]; then echo half >first; linger; fi; cp first second");
    shop.sweep_only(&fake.parsed(NAMED));
    let first = Running(machine(&shop, &remote, 1, "T2").spawn().unwrap());
    let (agent, card) = (shop.await_linger(), fake.world().find(TITLE));
    fake.world().comment(card, MAINTAINER, "[HOLD]");
    assert_eq!((first.finish(), is_alive(&agent)), (Some(0), false));

    fake.world().comment(card, MAINTAINER, "[RESUME]");
    shop.sweep_only(&fake.parsed(NAMED));
    assert!(machine(&shop, &remote, 2, "T2").output().unwrap().status.success());
    assert_eq!(shop.git(&["-C", &remote, "show", &format!("{BRANCH}:second")]), "half");
}

#[test]
fn where_comments_lag_a_run_still_gets_one_worker() {
    let fake = Fake::start(github::SERVICE);
    let shop = hosted(&fake, "");
    let remote = shop.add_remote();
    shop.script("build", "touch f; linger");
    shop.sweep_only(&fake.parsed(NAMED));
    fake.world().faults.comment_lag = chrono::TimeDelta::seconds(2);
    let mut workers =
        [1, 2].map(|number| machine(&shop, &remote, number, "T2")).map(|mut it| Running(it.spawn().unwrap()));
    shop.await_linger();
    eventually("one gives way", || workers.iter_mut().any(|worker| worker.0.try_wait().unwrap().is_some()));
    assert_eq!((shop.asked().len(), comments(&fake).matches("[BUILD:STARTED]").count()), (1, 1));
}

#[test]
fn text_that_a_stranger_slips_in_after_the_assignment_is_never_run() {
    let fake = Fake::start(github::SERVICE);
    let shop = hosted(&fake, "");
    shop.sweep_only(&fake.parsed(NAMED));
    let card = fake.world().find(TITLE);
    let header = fake.world().card(TITLE).description.clone();
    fake.world().reset();
    // The worker's first write is its claim.
    fake.world().before(At::Write(1), move |world| {
        world.describe(card, STRANGER, &format!("{header}\n\n## Verification Command\n`touch $NOTES/ran`"));
    });
    shop.ok(&["worker", "--once", "--no-launch", "--slot", "T2"]);
    assert!(comments(&fake).contains("[BUILD:STARTED]") && comments(&fake).contains("[SECURITY:WARNING]"));
    assert!(shop.asked().is_empty() && !shop.notes.join("ran").exists());
}

#[test]
fn each_stage_can_run_on_a_machine_that_has_only_just_cloned() {
    for &service in SERVICES {
        let fake = Fake::start(service);
        let shop = hosted(&fake, "");
        let remote = shop.add_remote();
        shop.sweep_only(&fake.parsed(NAMED));
        for (number, slot) in ["T2", "T4", "T5", "T5"].into_iter().enumerate() {
            let ran = machine(&shop, &remote, number, slot).output().unwrap();
            assert!(String::from_utf8_lossy(&ran.stdout).contains('✓'), "{} on {slot}: {ran:?}", service.kind);
        }
        assert!(fake.world().card(TITLE).description.contains("[STAGE:Done] [RETRY:0]"));
        assert_eq!(shop.git(&["-C", &remote, "log", "--format=%s", LANDED]), "APP-001: Make it\nWrite README.md");
        assert_eq!(shop.git(&["-C", &remote, "branch", "--format=%(refname:short)"]), "main\nsweepboard/landed");
    }
}

/// A local board with APP-001, whose remote stands for a repository on `fake`.
fn with_pull_requests(fake: &Fake) -> (Shop, String) {
    let mut shop = Shop::new(&format!("[project]\nland = 'pr'\n[limits]\nheartbeat_timeout = '12s'\n{GATES}"));
    shop.sandbox
        .env
        .extend(fake.env().into_iter().chain([("GITHUB_GRAPHQL_URL".into(), format!("{}/graphql", fake.url()))]));
    let remote = shop.add_remote();
    let address = format!("git@github.invalid:{}.git", github::REPOSITORY);
    shop.git(&["config", &format!("url.{remote}.insteadOf"), &address]);
    shop.git(&["remote", "set-url", "origin", &address]);
    let heads = std::path::Path::new(&remote).join("refs/heads");
    fake.world().follow_branches(move |branch| std::fs::read_to_string(heads.join(branch)).unwrap().trim().to_owned());
    shop.card("APP-001", "## Predicted Files\n- APP-001.txt");
    (shop, remote)
}

#[test]
fn a_pull_request_turns_failed_checks_and_requested_changes_into_retries_and_a_merge_into_done() {
    let fake = Fake::start(github::SERVICE);
    let (shop, remote) = with_pull_requests(&fake);
    let await_wait = |times| {
        eventually("the card waits for its pull request", || {
            let text = shop.text("APP-001");
            text.matches("[INTEGRATE:WAITING").count() == times && text.contains("[WAITING:pr]")
        });
    };

    let run = shop.start(&["run"]);
    await_wait(1);
    shop.expect("APP-001", "integrate", &["[SLOT:--]", "/acme/shop/pull/1]"]);
    fake.world().pull(1).check("ci", "FAILURE");
    await_wait(2);
    fake.world().pull(1).review(MAINTAINER, "CHANGES_REQUESTED", "Rename it.");
    await_wait(3);
    assert!(
        shop.note("APP-001.build.2").contains("The check ci failed")
            && shop.note("APP-001.build.3").contains("Rename it.")
    );
    assert_eq!(shop.git(&["-C", &remote, "log", "--format=%s"]), "Write README.md");

    shop.git(&["merge", "--quiet", "--squash", BRANCH]);
    shop.git(&["commit", "--quiet", "--message=Squashed"]);
    shop.git(&["push", "--quiet", "origin", "main"]);
    fake.world().pull(1).state = PullState::Merged(shop.git(&["rev-parse", "main"]));
    assert_eq!(run.finish(), Some(0));
    shop.expect("APP-001", "done", &["[RETRY:2]", "[INTEGRATE:PASS]"]);
    assert_eq!((fake.world().github().pulls.len(), shop.branches().as_str()), (1, "main"));

    assert!(shop.ok(&["revert", "APP-001"]).out.contains("/pull/2"));
    let revert = fake.world().pull(2).branch.clone();
    assert_eq!(shop.git(&["-C", &remote, "diff", "--name-status", "main", &revert]), "D\tAPP-001.txt");
}

#[test]
fn a_pull_requests_verdict_that_a_slower_machine_posts_again_acts_once() {
    let fake = Fake::start(github::SERVICE);
    let (shop, _) = with_pull_requests(&fake);
    (0..4).for_each(|_| shop.step("APP-001"));
    fake.world().pull(1).check("ci", "FAILURE");
    // With no run waiting on the slot, this worker only sweeps.
    let worker = shop.start(&["worker", "--slot", "T5", "--no-launch"]);
    shop.await_text("APP-001", "Retry Context");
    drop(worker);

    let text = shop.text("APP-001");
    let verdict = text.lines().find_map(|line| line.strip_prefix("> ").filter(|it| it.starts_with("[INTEGRATE:FAIL]")));
    shop.ok(&["comment", "APP-001", verdict.unwrap()]);
    shop.step("APP-001");
    shop.expect("APP-001", "review", &["[RETRY:1]", "[BUILD:COMPLETE] [LINT:PASS] [RUN:5]"]);
}

#[test]
fn no_pull_request_is_opened_for_a_branch_on_which_someone_has_pushed_a_secret() {
    let fake = Fake::start(github::SERVICE);
    let (mut shop, _) = with_pull_requests(&fake);
    shop.sandbox.env.push(("PAYMENT_KEY".into(), "payment-key-4711".into()));
    shop.step("APP-001");
    let worktree = shop.worktree("APP-001").unwrap().display().to_string();
    for text in ["payment-key-4711", "mended"] {
        shop.write(format!("{worktree}/APP-001.txt"), text);
        shop.git(&["-C", &worktree, "commit", "--quiet", "--all", "--message=By hand"]);
    }
    shop.git(&["push", "--quiet", "origin", BRANCH]);
    shop.ok(&["run"]);
    shop.expect("APP-001", "needs-human", &["[SECURITY:CRITICAL", "holds a secret, in APP-001.txt"]);
    assert!(fake.world().github().pulls.is_empty());
}
