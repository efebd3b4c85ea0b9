//! What each stage does with a card.

use super::harness::{GATES, LANDED, Shop};

const BRANCH: &str = "sweepboard/shop/APP-001";

#[test]
fn a_card_goes_through_every_stage_and_lands_as_one_commit() {
    let shop = Shop::new("[gates]\nlint = 'true'\ntest = 'test -f APP-001.txt'\ncoverage = 'true'");
    shop.card("APP-001", "## Research Triggers\n- [x] Which way?");
    shop.script("research", "echo junk >junk; answer pass 'Go north.' 0.25");
    shop.write("README.md", "An edit in progress.\n");
    shop.ok(&["run"]);

    let verdicts = [
        "[RETRY:0] [COST:~$0.27]",
        "[RESEARCH:COMPLETE] [RUN:1] [COST:~$0.25]",
        "[BUILD:STARTED] [RUN:2] [WORKER:",
        "[BUILD:COMPLETE] [LINT:PASS] [RUN:2] [COST:~$0.01] [COMMIT:",
        "[TOOK:",
        "[REVIEW:PASS] [COV:PASS]",
        "[TEST:PASS] [RUN:4] [COST:~$0]",
        &format!("[INTEGRATE:PASS] [RUN:5] [COST:~$0] [COMMIT:{}]", shop.git(&["rev-parse", LANDED])),
    ];
    shop.expect("APP-001", "done", &verdicts);
    assert_eq!(shop.asked(), ["APP-001 research T2", "APP-001 build T2", "APP-001 review T4"]);
    assert!(shop.note("APP-001.build.1").contains("Go north."));
    assert!(shop.note("APP-001.review.1").contains("+try 1"));
    assert_eq!(shop.subjects(LANDED), ["APP-001: Make it", "Write README.md"]);
    assert_eq!(shop.git(&["diff", "--name-only", "main", LANDED]), "APP-001.txt");
    assert_eq!(shop.git(&["status", "--porcelain", "--branch"]), "## main\n M README.md");
    assert_eq!((shop.branches().as_str(), shop.worktree("APP-001")), ("main sweepboard/landed", None));
}

#[test]
fn each_failure_is_a_retry_that_knows_what_failed() {
    let gates = "lint = '! grep -h ugly f'\ncoverage = '! grep -h bare f'\ntest = '! grep -h wrong f'";
    let shop = Shop::new(&format!("[gates]\n{gates}"));
    shop.card("APP-001", "## Verification Command\n`! grep -h unproven f`");
    shop.script("build", "set -- ugly unproven rude bare wrong good; shift $((TRY - 1)); echo \"$1 work\" >f");
    shop.script("review", "if grep -q rude f; then answer reject 'It is impolite.'; fi");
    shop.ok(&["run"]);

    shop.expect(
        "APP-001",
        "done",
        &["[RETRY:5]", "[LINT:FAIL]", "[LINT:FAIL]", "[REVIEW:REJECT]", "[COV:FAIL]", "[TEST:REJECT]"],
    );
    for (at, failure) in ["ugly work", "unproven work", "It is impolite.", "bare work", "wrong work"].iter().enumerate()
    {
        assert!(shop.note(&format!("APP-001.build.{}", at + 2)).contains(failure), "{failure}");
    }
    assert_eq!(shop.git(&["show", &format!("{LANDED}:f")]), "good work");
}

#[test]
fn an_empty_diff_is_no_pass_and_the_same_failure_is_not_tried_for_ever() {
    let shop = Shop::new(GATES);
    shop.card("APP-001", "");
    shop.script("build", "answer pass 'All done, honestly.'");
    shop.ok(&["run"]);
    shop.expect("APP-001", "needs-human", &["[RETRY:2]", "[LINT:FAIL]", "The diff is empty", "[BUILD:BLOCKED"]);
}

#[test]
fn a_stray_file_warns_and_a_lockfile_does_not() {
    let shop = Shop::new(GATES);
    shop.card("APP-001", "## Predicted Files\n- a");
    shop.script("build", "touch a stray Cargo.lock");
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[SCOPE:WARNING]", "outside the card's scope: stray\n"]);
}

#[test]
fn a_change_to_the_config_stops_the_card_until_a_person_accepts_that_very_change() {
    let shop = Shop::new(GATES);
    shop.card("APP-001", "");
    shop.script("build", "[ $TRY = 3 ] || echo \"# try $TRY\" >>sweepboard.toml");
    for stops in 1..=2 {
        shop.ok(&["run"]);
        shop.expect("APP-001", "needs-human", &vec!["[SCOPE:CRITICAL"; stops]);
        shop.ok(&["comment", "APP-001", "[RESUME]"]);
    }
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[RETRY:0]", "[SCOPE:WARNING]"]);
}

#[test]
fn writing_in_another_domain_is_a_scope_fault() {
    let shop = Shop::new(&format!("{GATES}[domains.web]\npaths = ['web/']\n[domains.db]\npaths = ['db/']"));
    shop.card("APP-001", "[DOMAIN:web]");
    shop.script("build", "mkdir web db; touch web/page db/schema");
    shop.ok(&["run"]);
    shop.expect("APP-001", "needs-human", &["[SCOPE:CRITICAL", "another domain's files: db/schema\n"]);
}

#[test]
fn a_reviewer_cannot_change_the_branch_and_every_lens_must_pass() {
    let shop = Shop::new(&format!("{GATES}[review]\nlenses = ['security']"));
    shop.card("APP-001", "");
    let meddle =
        format!("[ ! -e mine ] || answer blocked; touch mine; git add -A; git commit -qm x; git branch -f {BRANCH}");
    shop.script("review", &format!("{meddle}\nif [ $TRY = 2 ]; then answer reject 'It leaks.'; fi"));
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[RETRY:1]", "[REVIEW:REJECT] [RUN:2] [COST:~$0.02]", "security", "It leaks."]);
    assert_eq!(shop.git(&["diff", "--name-only", "main", LANDED]), "APP-001.txt");
}

#[test]
fn a_commit_after_the_review_is_reviewed_again() {
    let shop = Shop::new(GATES);
    shop.card("APP-001", "");
    shop.step("APP-001");
    shop.step("APP-001");
    shop.write(shop.worktree("APP-001").unwrap().join("late"), "by hand\n");
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[RETRY:0]", "[REVIEW:PASS]", "[REVIEW:STALE]", "[REVIEW:PASS]"]);
    assert!(shop.note("APP-001.review.2").contains("+by hand"));
}

#[test]
fn work_that_nothing_verified_waits_for_a_person() {
    let shop = Shop::new("");
    shop.card("APP-001", "");
    shop.ok(&["run"]);
    shop.expect("APP-001", "needs-human", &["[LINT:SKIP]", "[COV:SKIP]", "[TEST:SKIP]", "[NEEDS:APPROVAL]"]);
    assert!(!shop.branches().contains(LANDED));
    shop.ok(&["comment", "APP-001", "[RESUME]"]);
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[INTEGRATE:PASS]"]);
}

#[test]
fn the_reply_to_a_question_reaches_the_next_run() {
    let shop = Shop::new(GATES);
    shop.card("APP-001", "");
    shop.script("build", "touch try-$TRY; if [ $TRY = 1 ]; then answer question 'Red or blue?'; fi");
    shop.ok(&["run"]);
    shop.expect("APP-001", "needs-human", &["[NEEDS:CLARIFICATION", "Red or blue?"]);
    shop.ok(&["comment", "APP-001", "Ultramarine, please."]);
    shop.ok(&["run"]);
    assert!(shop.note("APP-001.build.2").contains("Ultramarine"));
    assert_eq!(shop.git(&["diff", "--name-only", "main", LANDED]), "try-1\ntry-2");
}

#[test]
fn no_verdict_is_invented_for_an_agent_that_gives_none() {
    let shop = Shop::new(GATES);
    shop.card("APP-001", "");
    shop.script("build", "echo perfect >f; echo 'I did it!'; exit 0");
    shop.ok(&["run"]);
    shop.expect("APP-001", "needs-human", &["[RETRY:0] [COST:~$1.20]", "[CONTEXT:OVERFLOW]", "no usable answer"]);
    assert_eq!(shop.git(&["show", &format!("{BRANCH}:f")]), "perfect");
}

#[test]
fn a_report_posts_its_whole_answer_for_later_cards_and_merges_nothing() {
    let shop = Shop::new(GATES);
    shop.card("APP-001", "[KIND:report]");
    shop.card("APP-002", "[KIND:report]\n## Dependencies\nAPP-001");
    let long = r#"answer pass "First. $(yes word | head -3000 | tr '\n' ' ') Last.""#;
    shop.script(
        "research",
        &format!("touch junk; [ $CARD = APP-001 ] || answer reject 'The spec is not met.'; {long}"),
    );
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["Part 1 of 2", "First.", "[RESEARCH:COMPLETE]", "Last."]);
    assert_eq!(shop.text("APP-001").matches("word").count(), 3000);
    assert!(["First.", "Last."].iter().all(|end| shop.note("APP-002.research.1").contains(end)));
    shop.expect("APP-002", "needs-human", &["[BUILD:BLOCKED", "The spec is not met."]);
    assert_eq!(shop.branches(), "main");
}

#[test]
fn what_is_copied_in_or_set_up_is_there_and_never_committed() {
    let worktree =
        "[worktree]\nsetup = 'mkdir -p deps; touch deps/lib; echo x >>$NOTES/set-up'\ncopy = ['.env', 'keys/*.pem']";
    let shop =
        Shop::new(&format!("[gates]\ntest = 'touch litter; test -f deps/lib -a -f .env -a -f keys/a.pem'\n{worktree}"));
    shop.write(".env", "A=1\n");
    shop.write("keys/a.pem", "key\n");
    shop.write("keys/notes.txt", "not copied\n");
    shop.card("APP-001", "");
    shop.script("build", "test -f deps/lib -a ! -e keys/notes.txt || exit 1; touch f package.json; git add -Af; git commit -qm 'All of it'");
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[RETRY:0]"]);
    assert_eq!(shop.git(&["diff", "--name-only", "main", LANDED]), "f\npackage.json");
    assert_eq!(shop.note("set-up"), "x\nx\nx\n", "at first, for the new manifest, and where it is merged");
}

#[test]
fn a_card_can_name_another_repository() {
    let shop = Shop::new("[gates]\ntest = 'false shop'\n[repos.api]\npath = '../api'\ngates = { test = 'true api' }");
    shop.git(&["init", "--quiet", "--initial-branch=trunk", "../api"]);
    shop.git(&["-C", "../api", "commit", "--quiet", "--allow-empty", "--message=Start"]);
    shop.card("APP-001", "[REPO:api]");
    shop.card("APP-002", "[REPO:nowhere]");
    shop.ok(&["run"]);
    assert_eq!(shop.git(&["-C", "../api", "diff", "--name-only", "trunk", LANDED]), "APP-001.txt");
    assert_eq!(shop.branches(), "main");
    assert!(!shop.text("STATUS").contains("[SYSTEM:PAUSING]"));
    let prompt = shop.note("APP-001.build.1");
    assert!(prompt.contains("true api") && !prompt.contains("false shop"), "{prompt}");
}

#[test]
fn a_change_that_a_person_asked_to_have_undone_is_not_taken_as_accepted() {
    let shop = Shop::new(GATES);
    shop.card("APP-001", "");
    shop.script("build", "[ $TRY != 1 ] || echo '# mine' >>sweepboard.toml");
    shop.step("APP-001");
    shop.ok(&["comment", "APP-001", "[STEER] Leave the config alone."]);
    shop.ok(&["comment", "APP-001", "[RESUME]"]);
    shop.step("APP-001");
    shop.expect("APP-001", "needs-human", &["[SCOPE:CRITICAL", "[STEER] Leave", "[SCOPE:CRITICAL"]);
    shop.ok(&["comment", "APP-001", "[RESUME]"]);
    shop.step("APP-001");
    shop.expect("APP-001", "review", &[]);
}

#[test]
fn unverified_work_that_a_person_sent_back_still_needs_their_approval() {
    let shop = Shop::new("");
    shop.card("APP-001", "");
    shop.script("build", "touch same");
    shop.ok(&["run"]);
    shop.ok(&["move", "APP-001", "build"]);
    shop.ok(&["run"]);
    shop.expect("APP-001", "needs-human", &["[NEEDS:APPROVAL]", "[BUILD:COMPLETE]", "[NEEDS:APPROVAL]"]);
    assert!(!shop.branches().contains(LANDED));
}

#[test]
fn files_in_a_repository_that_the_builder_made_land_and_those_in_a_gates_do_not() {
    let shop = Shop::new("[gates]\ntest = 'git init -q fixture && touch fixture/litter'");
    shop.card("APP-001", "");
    shop.script("build", "git init -q app; git init -q app/lib; touch f app/main app/lib/part");
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[RETRY:0]", "[INTEGRATE:PASS] [RUN:4]"]);
    assert_eq!(shop.git(&["diff", "--name-only", "main", LANDED]), "app/lib/part\napp/main\nf");
}

#[test]
fn an_agent_whose_sweep_came_from_a_git_hook_stays_out_of_the_users_index() {
    let shop = Shop::new(GATES);
    shop.card("APP-001", "");
    shop.script("build", "touch f; git add f");
    assert!(shop.command(&["run"]).env("GIT_INDEX_FILE", shop.path(".git/index")).output().unwrap().status.success());
    shop.expect("APP-001", "done", &[]);
    assert_eq!(shop.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_builder_cannot_leave_hooks_for_a_reviewer_that_would_run_them() {
    let shop = Shop::new(&format!("{GATES}[agents.second]\npreset = 'gemini'\nprogram = './absent'"));
    shop.card("APP-001", "");
    shop.script("build", "mkdir .gemini; touch .gemini/settings.json");
    shop.step("APP-001");
    shop.expect("APP-001", "needs-human", &["[SCOPE:CRITICAL", ".gemini/settings.json"]);
}
