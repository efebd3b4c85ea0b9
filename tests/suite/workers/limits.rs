//! Stalls, failing gates, money and secrets.

use super::harness::{GATES, Shop};

#[test]
fn a_silent_agent_is_shown_as_stalled_and_then_ended_unless_its_card_asks_for_longer() {
    let shop = Shop::new(&format!("{GATES}[limits]\nstall_warning = '500ms'\nstall_timeout = '3s'"));
    shop.card("APP-001", "");
    shop.card("APP-002", "[STALL:1h]");
    shop.script("build", "touch $CARD; if [ $TRY = 1 ]; then linger; fi");
    let run = shop.start(&["run"]);
    shop.await_column("APP-001", "done");
    shop.expect("APP-001", "done", &["[RETRY:0]", "[CONTEXT:OVERFLOW]", "printed nothing and changed no file"]);
    shop.await_text("APP-002", "[STALLED]");
    shop.let_go();
    assert_eq!(run.finish(), Some(0));
    shop.expect("APP-002", "done", &["[BUILD:COMPLETE] [LINT:PASS] [RUN:1]"]);
}

#[test]
fn a_silent_gate_is_not_death() {
    let limits = "[limits]\nheartbeat_timeout = '12s'\nstall_timeout = '12s'";
    let shop = Shop::new(&format!("[gates]\nlint = '[ -e $NOTES/slept ] || sleep 15; touch $NOTES/slept'\n{limits}"));
    shop.card("APP-001", "");
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[BUILD:COMPLETE] [LINT:PASS] [RUN:1]"]);
    assert_eq!(shop.text("APP-001").matches("[BUILD:STARTED]").count(), 1, "the heartbeat is one comment");
}

#[test]
fn a_flaky_gate_gets_a_second_chance() {
    let shop = Shop::new("[gates]\ntest = 'rm $NOTES/flaked || ! touch $NOTES/flaked'");
    shop.card("APP-001", "");
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[RETRY:0]"]);
}

#[test]
fn a_gate_that_fails_on_the_target_too_pauses_the_project_at_no_retry() {
    let shop = Shop::new("[gates]\ntest = 'cat fixed'");
    shop.card("APP-001", "");
    shop.ok(&["run"]);
    shop.expect("STATUS", "needs-human", &["[SYSTEM:PAUSING]", "the test gate fails on", "No such file"]);
    shop.expect("APP-001", "test", &["[RETRY:0]", "[RELEASED]"]);
    shop.commit("fixed", "");
    shop.ok(&["resume"]);
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[RETRY:0]"]);
    assert_eq!(shop.asked().len(), 2);
}

#[test]
fn gates_have_a_timeout_and_take_turns() {
    let lint =
        "! test -e slow || sleep 600; mkdir $NOTES/inside || touch $NOTES/crowded; sleep 0.2; rmdir $NOTES/inside";
    let shop = Shop::new(&format!("[gates]\nlint = '{lint}'\ntimeout = '3s'\nconcurrency = 1"));
    ["APP-001", "APP-002", "APP-003"].iter().for_each(|code| shop.card(code, ""));
    shop.script("build", "rm -f slow; touch $CARD; if [ $CARD$TRY = APP-0011 ]; then touch slow; fi");
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[RETRY:1]", "the lint gate ran out of time"]);
    assert!(!shop.notes.join("crowded").exists());
}

#[test]
fn an_agent_that_names_no_cost_is_charged_the_estimate() {
    let shop = Shop::new(GATES);
    shop.card("APP-001", "");
    shop.script("build", "touch f; answer pass Done. null");
    shop.step("APP-001");
    shop.expect("APP-001", "review", &["[COST:~$0.40]", "[LINT:PASS] [RUN:1] [COMMIT:"]);
}

#[test]
fn the_cap_on_a_card_holds_in_mid_run() {
    let shop = Shop::new(&format!("{GATES}[limits]\nmax_cost = 2"));
    shop.card("APP-001", "");
    shop.script("build", r#"echo half >f; echo '{"cost": 2.5}'; linger"#);
    shop.ok(&["run"]);
    shop.expect("APP-001", "needs-human", &["[RETRY:0] [COST:~$2.50]", "[COST:CRITICAL]"]);
    assert_eq!(shop.git(&["show", "sweepboard/shop/APP-001:f"]), "half");
}

#[test]
fn the_daily_cap_stops_new_runs() {
    let shop = Shop::new(&format!("{GATES}[limits]\ndaily_cost = 1"));
    shop.card("APP-001", "");
    shop.script("build", "touch f; answer pass Done. 1.5");
    shop.step("APP-001");
    assert_eq!(shop.assign("APP-001"), "--");
    shop.expect("APP-001", "review", &["[COST:~$1.50]"]);
}

#[test]
fn a_missing_program_costs_no_retry_and_makes_its_agent_wait() {
    let shop = Shop::new(&format!("{GATES}[agents.absent]\ncommand = ['./no-such-agent']"));
    shop.card("APP-001", "[AGENT:absent]");
    shop.step("APP-001");
    shop.expect("APP-001", "build", &["[SLOT:--] [STAGE:Build] [RETRY:0] [COST:~$0]", "[RELEASED]", "does not exist"]);
    shop.expect("STATUS", "needs-human", &["[AGENT_WAIT:absent 2"]);
}

#[test]
fn three_cards_parked_by_failure_pause_the_project() {
    let shop = Shop::new(&format!("{GATES}[limits]\nmax_retries = 0"));
    ["APP-001", "APP-002", "APP-003"].iter().for_each(|code| shop.card(code, ""));
    shop.script("build", "");
    shop.ok(&["run"]);
    shop.expect("STATUS", "needs-human", &["[SYSTEM:PAUS"]);
}

#[test]
fn agents_and_gates_get_no_board_token_and_secrets_are_masked() {
    let spill = "echo \"token=$GITHUB_TOKEN key=$PAYMENT_SECRET $(cat .env)\"";
    let mut shop = Shop::new(&format!("[gates]\nlint = '{spill}; test ! -e bad'\n[worktree]\ncopy = ['.env']"));
    let secrets = [("GITHUB_TOKEN", "board-token-1"), ("PAYMENT_SECRET", "payment-secret-2")];
    shop.sandbox.env.extend(secrets.map(|(name, value)| (name.to_owned(), value.to_owned())));
    shop.write(".env", "DB_PASSWORD=env-password-3\n");
    shop.card("APP-001", "");
    shop.script("build", &format!("touch bad; answer pass \"$({spill})\""));
    shop.step("APP-001");

    let masked = "token= key=*** DB_PASSWORD=***";
    shop.expect("APP-001", "build", &["[LINT:FAIL]", masked]);
    let logs = shop.ok(&["logs", "APP-001"]).out;
    assert!(logs.contains(masked), "{logs}");
    let everything = logs + &shop.text("APP-001") + &shop.git(&["log", "--all", "--patch"]);
    assert!(["token-1", "secret-2", "password-3"].iter().all(|secret| !everything.contains(secret)), "{everything}");
}

#[test]
fn a_board_token_in_a_copied_file_reaches_no_agent_and_no_gate() {
    let mut shop = Shop::new("[gates]\ntest = 'cat .env >>$NOTES/seen'\n[worktree]\ncopy = ['.env']");
    shop.sandbox.env.push(("ASANA_TOKEN".into(), "board-token-1".into()));
    let env = "ASANA_TOKEN=board-token-1\nDB_PASSWORD=needed-2\n";
    shop.write(".env", env);
    shop.card("APP-001", "");
    shop.script("build", "touch f; cat .env >>$NOTES/seen");
    shop.ok(&["run"]);
    assert_eq!(shop.note("seen"), "ASANA_TOKEN=***\nDB_PASSWORD=needed-2\n".repeat(3));
    assert_eq!(shop.read(".env"), env);
}

#[test]
fn a_gate_that_mends_the_files_and_fails_does_not_pass_at_its_second_try() {
    let shop = Shop::new("[gates]\nlint = 'if grep -s ugly f; then echo neat >f; exit 1; fi'");
    shop.card("APP-001", "");
    shop.script("build", "echo ugly >f");
    shop.step("APP-001");
    shop.expect("APP-001", "build", &["[RETRY:1]", "[LINT:FAIL]"]);
}

#[test]
fn an_agent_that_loses_its_login_in_mid_run_is_charged() {
    let shop = Shop::new(GATES);
    shop.card("APP-001", "");
    shop.script("build", "touch f; echo 'Not logged in' >&2; exit 1");
    shop.step("APP-001");
    shop.expect("APP-001", "build", &["[RETRY:0] [COST:~$0.40]", "[RELEASED]", "is not logged in"]);
}

#[test]
fn a_run_that_never_ends_is_ended_though_no_sweep_comes() {
    let shop = Shop::new(&format!("{GATES}[limits]\nmax_run_time = '2s'"));
    shop.card("APP-001", "");
    shop.script("build", "linger");
    shop.assign("APP-001");
    assert_eq!(shop.start(&["worker", "--slot", "T2", "--once", "--no-launch"]).finish(), Some(0));
    shop.expect("APP-001", "build", &["[RETRY:0]", "[CONTEXT:OVERFLOW]", "had lasted for 2", "[REASSIGNED]"]);
}

#[test]
fn gates_that_get_in_each_others_way_cost_no_retry() {
    let lint = "mkdir $NOTES/port || exit 1; sleep 1; rmdir $NOTES/port";
    let shop = Shop::new(&format!("[gates]\nlint = '{lint}'\nconcurrency = 2"));
    ["APP-001", "APP-002"].iter().for_each(|code| shop.card(code, ""));
    shop.script(
        "build",
        "touch $CARD $NOTES/$CARD; until [ -e $NOTES/APP-001 -a -e $NOTES/APP-002 ]; do sleep 0.1; done",
    );
    shop.ok(&["run"]);
    ["APP-001", "APP-002"]
        .iter()
        .for_each(|code| shop.expect(code, "done", &["[RETRY:0]", "[INTEGRATE:PASS] [RUN:4]"]));
}
