//! Landing, reverting and cleaning.

use super::harness::{GATES, LANDED, Shop};

/// Takes the only card as far as Integrate.
fn ready_to_land(config: &str) -> Shop {
    let shop = Shop::new(config);
    shop.card("APP-001", "");
    (0..3).for_each(|_| shop.step("APP-001"));
    shop.expect("APP-001", "integrate", &[]);
    shop
}

#[test]
fn a_conflict_goes_back_to_the_builder_who_must_resolve_it() {
    let shop = ready_to_land(GATES);
    shop.commit("APP-001.txt", "the user's\n");
    shop.script("build", "grep -q '^<<<<<<<' APP-001.txt || exit 1; [ $TRY = 2 ] || echo both >APP-001.txt");
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[INTEGRATE:FAIL]", "conflict", "[LINT:FAIL]", "Conflict markers remain"]);
    assert!(shop.note("APP-001.build.2").contains("Resolve the conflict markers in: APP-001.txt"));
    assert_eq!(shop.git(&["show", &format!("{LANDED}:APP-001.txt")]), "both");
    assert_eq!(shop.subjects(&format!("main..{LANDED}")), ["APP-001: Make it"]);
}

#[test]
fn work_that_passes_alone_and_fails_on_the_newest_target_does_not_land() {
    let shop = ready_to_land("[gates]\ntest = '! test -f APP-001.txt -a -f rival'");
    shop.commit("rival", "");
    shop.step("APP-001");
    shop.expect("APP-001", "build", &["[RETRY:1]", "[INTEGRATE:FAIL]"]);
    assert!(!shop.branches().contains(LANDED));
}

#[test]
fn the_landed_branch_keeps_up_with_the_base() {
    let shop = ready_to_land(GATES);
    shop.ok(&["run"]);
    shop.commit("news", "");
    shop.card("APP-002", "## Predicted Files\n- seen");
    shop.script("build", "ls APP-001.txt news >seen");
    shop.ok(&["run"]);
    assert_eq!(
        shop.subjects(LANDED)[..3],
        ["APP-002: Make it", "Merge main into sweepboard/landed", "APP-001: Make it"]
    );
    assert_eq!(shop.git(&["show", &format!("{LANDED}:seen")]), "APP-001.txt\nnews");
    assert!(!shop.text("APP-002").contains("[SCOPE:"));
}

#[test]
fn run_says_how_to_take_the_work_until_it_is_taken() {
    let shop = ready_to_land(GATES);
    assert!(shop.ok(&["run"]).out.contains("`git merge sweepboard/landed`"));
    shop.git(&["merge", "--quiet", LANDED]);
    assert!(!shop.ok(&["run"]).out.contains("git merge"));
}

#[test]
fn a_base_that_conflicts_with_landed_work_pauses_the_project() {
    let shop = ready_to_land(GATES);
    shop.ok(&["run"]);
    shop.commit("APP-001.txt", "the user's\n");
    shop.card("APP-002", "");
    shop.ok(&["run"]);
    shop.expect("STATUS", "needs-human", &["[SYSTEM:PAUSING]", "main conflicts with sweepboard/landed in APP-001.txt"]);
    shop.expect("APP-002", "build", &["[RETRY:0] [COST:~$0]"]);
}

#[test]
fn a_branch_that_the_user_has_checked_out_is_not_moved_under_them() {
    let shop = ready_to_land(GATES);
    shop.git(&["switch", "--quiet", "--create", LANDED]);
    shop.ok(&["run"]);
    shop.expect("STATUS", "needs-human", &["[SYSTEM:PAUSING]", "is checked out in"]);
    assert_eq!(shop.git(&["status", "--porcelain"]), "");
    shop.git(&["switch", "--quiet", "main"]);
    shop.ok(&["resume"]);
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[RETRY:0]"]);
}

#[test]
fn a_push_that_loses_a_race_is_merged_and_checked_again() {
    // The second run of the gate is Integrate's first, and someone pushes during it.
    let race = "echo >>$NOTES/gates; if [ $(wc -l <$NOTES/gates) = 2 ]; then git -C $NOTES/other push -q; fi";
    let shop = Shop::new(&format!("[project]\nland = 'push'\n[gates]\ntest = '{race}'"));
    let (remote, other) = (shop.add_remote(), shop.notes.join("other").display().to_string());
    shop.git(&["clone", "--quiet", &remote, &other]);
    shop.git(&["-C", &other, "commit", "--quiet", "--allow-empty", "--message=A colleague's"]);
    shop.card("APP-001", "");
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[RETRY:0]"]);
    assert_eq!(shop.git(&["-C", &remote, "log", "--format=%s"]), "APP-001: Make it\nA colleague's\nWrite README.md");
    assert_eq!((shop.note("gates").len(), shop.subjects("main").len()), (3, 1));
}

#[test]
fn dying_between_landing_and_the_verdict_gives_one_merge_and_no_rebuild() {
    let shop = Shop::new(&format!("[project]\nland = 'push'\n{GATES}"));
    let remote = shop.add_remote();
    let hook = format!("{remote}/hooks/post-receive");
    shop.write(
        &hook,
        "#!/bin/sh\ntouch $NOTES/lingering; until [ -e $NOTES/go ] || [ ! -d $NOTES ]; do sleep 0.1; done\n",
    );
    assert!(shop.program("chmod", &["+x", &hook]).status().unwrap().success());
    shop.card("APP-001", "");
    let run = shop.start(&["run"]);
    shop.await_linger();
    drop(run);
    shop.let_go();
    shop.give_up_on("APP-001");
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[RETRY:0]", "[REASSIGNED]", "[INTEGRATE:PASS]", "already landed"]);
    assert_eq!(shop.git(&["-C", &remote, "log", "--format=%s"]), "APP-001: Make it\nWrite README.md");
    assert_eq!(shop.asked().len(), 2);
}

#[test]
fn revert_undoes_a_card_once_and_never_breaks_the_target() {
    let shop = Shop::new("[gates]\ntest = 'test ! -f APP-002.txt -o -f APP-001.txt'");
    shop.card("APP-001", "");
    shop.card("APP-002", "## Dependencies\nAPP-001");
    assert!(shop.run(&["revert", "APP-001"]).err.contains("nothing to revert"));
    shop.ok(&["run"]);

    let refused = shop.run(&["revert", "APP-001"]);
    assert!(refused.code == 1 && refused.err.contains("the test gate fails on the result"), "{refused:?}");
    assert_eq!(shop.ok(&["revert", "app-2", "--json"]).json()["commit"], shop.git(&["rev-parse", LANDED]));
    assert!(shop.run(&["revert", "APP-002"]).err.contains("already reverted"));
    assert_eq!(shop.subjects(LANDED)[..2], ["Revert APP-002: Make it", "APP-002: Make it"]);
    assert_eq!(shop.git(&["diff", "--name-only", "main", LANDED]), "APP-001.txt");

    shop.ok(&["move", "APP-002", "backlog"]);
    shop.ok(&["run"]);
    assert_eq!(shop.git(&["show", &format!("{LANDED}:APP-002.txt")]), "try 2");
}

#[test]
fn clean_keeps_what_is_unmerged() {
    let shop = Shop::new("");
    ["APP-001", "APP-002", "APP-003"].iter().for_each(|code| shop.card(code, ""));
    shop.ok(&["run"]);
    shop.write(shop.worktree("APP-002").unwrap().join("by-hand"), "precious\n");
    shop.git(&["merge", "--quiet", "--squash", "sweepboard/shop/APP-003"]);
    shop.git(&["commit", "--quiet", "--message=Take it by hand"]);
    shop.ok(&["move", "APP-002", "done"]);
    shop.ok(&["move", "APP-003", "done"]);
    shop.ok(&["sweep"]);
    shop.expect("APP-002", "done", &["[UNLANDED]"]);

    let cleaned = shop.ok(&["clean", "--json"]).json();
    assert_eq!(cleaned["worktrees"], serde_json::json!(["shop/APP-002", "shop/APP-003"]));
    assert_eq!(shop.branches(), "main sweepboard/shop/APP-001 sweepboard/shop/APP-002");
    assert_eq!(shop.git(&["show", "sweepboard/shop/APP-002:by-hand"]), "precious");
    assert!(shop.worktree("APP-001").is_some());
}

#[test]
fn work_that_passes_only_thanks_to_an_ignored_file_does_not_land() {
    let shop = Shop::new("[gates]\ntest = 'test ! -f needy -o -f board/helper'");
    shop.card("APP-001", "");
    shop.script("build", "mkdir board; touch needy board/helper");
    (0..4).for_each(|_| shop.step("APP-001"));
    shop.expect("APP-001", "build", &["[RETRY:1]", "[TEST:PASS]", "[INTEGRATE:FAIL]"]);
}

#[test]
fn a_remote_that_refuses_the_push_pauses_the_project() {
    let shop = Shop::new(&format!("[project]\nland = 'push'\n{GATES}"));
    let remote = shop.add_remote();
    shop.git(&["-C", &remote, "config", "receive.maxInputSize", "1"]);
    shop.card("APP-001", "");
    shop.ok(&["run"]);
    shop.expect("STATUS", "needs-human", &["[SYSTEM:PAUSING]", "git push failed", "Let this machine push to main"]);
    shop.expect("APP-001", "integrate", &["[RETRY:0]"]);
}

#[test]
fn with_no_main_the_base_is_what_was_checked_out_for_the_first_card() {
    let shop = Shop::new(GATES);
    shop.git(&["branch", "--move", "develop"]);
    shop.git(&["branch", "another"]);
    shop.card("APP-001", "");
    shop.git(&["switch", "--quiet", "--detach"]);
    let refused = shop.run(&["run"]);
    assert!(refused.code == 2 && refused.err.contains("Name it under [project]"), "{refused:?}");

    shop.git(&["switch", "--quiet", "develop"]);
    shop.step("APP-001");
    shop.git(&["switch", "--quiet", "--create", "experiment"]);
    shop.commit("half-done", "");
    shop.ok(&["run"]);
    assert_eq!(shop.subjects(LANDED), ["APP-001: Make it", "Write README.md"]);
}

#[test]
fn with_no_main_the_remotes_default_branch_comes_before_what_is_checked_out() {
    let shop = Shop::new(GATES);
    shop.git(&["branch", "--move", "develop"]);
    shop.git(&["switch", "--quiet", "--create", "experiment"]);
    shop.commit("half-done", "");
    shop.card("APP-001", "");
    let remote = shop.home.join("remote.git").display().to_string();
    shop.git(&["init", "--quiet", "--bare", "--initial-branch=develop", &remote]);
    shop.git(&["remote", "add", "origin", &remote]);
    shop.git(&["push", "--quiet", "origin", "develop", "experiment"]);
    shop.write("sweepboard.toml", format!("[project]\nland = 'push'\n{}", shop.read("sweepboard.toml")));
    shop.ok(&["run"]);
    assert_eq!(shop.git(&["-C", &remote, "log", "--format=%s", "develop"]), "APP-001: Make it\nWrite README.md");
}
