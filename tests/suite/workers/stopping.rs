//! Workers that are held, dragged, stopped, steered, cut off or killed.

use rustix::process::Signal;

use super::harness::{GATES, LANDED, Running, Shop, is_alive};

const BRANCH: &str = "sweepboard/shop/APP-001";
/// The first builder does half of the work, starts a child that ignores SIGTERM, and waits.
const HALF: &str = r#"
if [ $TRY = 1 ]; then
    echo half >first
    (trap '' TERM; while [ -d "$NOTES" ]; do sleep 0.2; done) &
    echo $! >"$NOTES/child"
    linger
fi
cp first second"#;

fn halfway(config: &str, command: &[&str]) -> (Shop, Running) {
    let shop = Shop::new(&format!("{GATES}{config}"));
    shop.card("APP-001", "");
    shop.script("build", HALF);
    shop.assign("APP-001");
    let running = shop.start(command);
    shop.await_linger();
    (shop, running)
}

fn one_worker(config: &str) -> (Shop, Running) {
    halfway(config, &["worker", "--slot", "T2", "--once", "--no-launch"])
}

#[track_caller]
fn expect_stopped_and_saved(shop: &Shop, worker: Running) {
    assert_eq!(worker.finish(), Some(0));
    assert!(!is_alive(&shop.await_linger()) && !is_alive(shop.note("child").trim()));
    assert_eq!(shop.git(&["show", &format!("{BRANCH}:first")]), "half");
    assert!(shop.text("APP-001").contains(&format!("[COMMIT:{}]", shop.git(&["rev-parse", BRANCH]))));
    assert!(!shop.text("APP-001").contains("[BUILD:COMPLETE]"));
}

#[track_caller]
fn expect_finished_from_saved_work(shop: &Shop) {
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[RETRY:0]"]);
    assert_eq!(shop.git(&["show", &format!("{LANDED}:second")]), "half");
}

#[test]
fn a_hold_ends_the_agents_whole_tree_and_nothing_else() {
    let (shop, worker) = one_worker("");
    let bystander =
        Running(shop.program("sleep", &["600"]).current_dir(shop.worktree("APP-001").unwrap()).spawn().unwrap());
    shop.ok(&["comment", "APP-001", "[HOLD]"]);
    expect_stopped_and_saved(&shop, worker);
    assert!(is_alive(&bystander.0.id().to_string()));
    shop.expect("APP-001", "needs-human", &[]);
    shop.ok(&["comment", "APP-001", "[RESUME]"]);
    expect_finished_from_saved_work(&shop);
}

#[test]
fn a_card_dragged_to_done_stops_its_worker_and_says_that_its_work_has_not_landed() {
    let (shop, worker) = one_worker("");
    shop.ok(&["move", "APP-001", "done"]);
    expect_stopped_and_saved(&shop, worker);
    shop.expect("APP-001", "done", &["[UNLANDED]"]);
}

#[test]
fn stop_ends_running_agents() {
    let (shop, worker) = one_worker("");
    shop.ok(&["stop"]);
    expect_stopped_and_saved(&shop, worker);
    shop.ok(&["resume"]);
    expect_finished_from_saved_work(&shop);
}

#[test]
fn an_interrupted_run_gives_its_cards_back() {
    let (shop, run) = halfway("", &["run"]);
    run.signal(Signal::INT);
    expect_stopped_and_saved(&shop, run);
    expect_finished_from_saved_work(&shop);
    assert!(!shop.text("APP-001").contains("[REASSIGNED]"));
}

#[test]
fn a_killed_worker_is_noticed_at_once_leaves_no_agent_and_loses_no_work() {
    let (shop, worker) = one_worker("");
    drop(worker);
    // The heartbeat timeout is ten minutes, and the next agent must not meet the old one's child.
    shop.script("build", r#"ps -o stat= -p "$(cat "$NOTES/child")" | grep -v Z >"$NOTES/met"; cp first second"#);
    expect_finished_from_saved_work(&shop);
    shop.expect("APP-001", "done", &["[CONTEXT:OVERFLOW] [RUN:1]", "ended without a verdict", "[REASSIGNED]"]);
    assert_eq!((shop.note("met").as_str(), is_alive(&shop.await_linger())), ("", false));
}

#[test]
fn a_worker_that_was_replaced_while_it_was_frozen_gives_way() {
    let (shop, worker) = one_worker("");
    freeze(&shop, &worker);
    shop.give_up_on("APP-001");
    worker.signal(Signal::CONT);
    expect_stopped_and_saved(&shop, worker);
    expect_finished_from_saved_work(&shop);
}

/// Stops the worker at a moment when it does not hold the board's lock.
fn freeze(shop: &Shop, worker: &Running) {
    let board = std::fs::File::open(shop.path("board")).unwrap();
    board.lock().unwrap();
    worker.signal(Signal::STOP);
    std::thread::sleep(std::time::Duration::from_millis(100));
}

#[test]
fn waking_from_sleep_is_not_death() {
    let (shop, worker) = one_worker("[limits]\nheartbeat_timeout = '12s'");
    freeze(&shop, &worker);
    std::thread::sleep(std::time::Duration::from_secs(14));
    // Cron wakes first.
    let sweep = shop.start(&["sweep"]);
    std::thread::sleep(std::time::Duration::from_millis(300));
    worker.signal(Signal::CONT);
    assert_eq!(sweep.finish(), Some(0));
    shop.let_go();
    assert_eq!(worker.finish(), Some(0));
    shop.expect("APP-001", "review", &["[BUILD:COMPLETE] [LINT:PASS] [RUN:1]"]);
}

#[test]
fn a_worker_that_is_cut_off_from_the_board_stops_and_saves() {
    let (shop, worker) = one_worker("[limits]\nheartbeat_timeout = '8s'");
    std::fs::rename(shop.path("board"), shop.home.join("away")).unwrap();
    worker.finish();
    assert!(!is_alive(&shop.await_linger()));
    assert_eq!(shop.git(&["show", &format!("{BRANCH}:first")]), "half");
}

#[test]
fn steering_restarts_the_agent_on_its_saved_work_at_no_retry() {
    let (shop, worker) = one_worker("");
    shop.ok(&["comment", "APP-001", "[STEER] Use the other half."]);
    assert_eq!(worker.finish(), Some(0));
    assert!(shop.note("APP-001.build.2").contains("Use the other half."));
    shop.expect("APP-001", "review", &["[RETRY:0]", "[BUILD:COMPLETE] [LINT:PASS] [RUN:1] [COST:~$0.41]"]);
    assert_eq!(shop.git(&["show", &format!("{BRANCH}:second")]), "half");
}

#[test]
fn a_hold_that_arrives_as_the_last_gate_ends_still_keeps_the_card_from_landing() {
    let shop = Shop::new("[gates]\ntest = 'if [ -f $NOTES/hold ]; then sh $NOTES/hold; fi'");
    shop.card("APP-001", "");
    (0..3).for_each(|_| shop.step("APP-001"));
    let hold = format!("cd {} && {} comment APP-001 '[HOLD]'", shop.root.display(), crate::support::BINARY);
    shop.write(shop.notes.join("hold"), hold);
    shop.step("APP-001");
    shop.expect("APP-001", "needs-human", &[]);
    assert!(!shop.branches().contains(LANDED));
}

#[test]
fn a_worktree_that_was_deleted_or_broken_is_made_again() {
    let shop = Shop::new(GATES);
    shop.card("APP-001", "");
    shop.step("APP-001");
    std::fs::remove_dir_all(shop.worktree("APP-001").unwrap()).unwrap();
    shop.step("APP-001");
    std::fs::remove_file(shop.worktree("APP-001").unwrap().join(".git")).unwrap();
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[RETRY:0]", "[INTEGRATE:PASS] [RUN:4]"]);
}
