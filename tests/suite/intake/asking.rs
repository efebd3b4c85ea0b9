//! `plan` with a scripted planning agent, and with templates.

use super::*;

const SPEC: &str = "# Shop\n\n- REQ-1: Keep a cart\n- REQ-2: Pay\n";

fn shop(config: &str) -> Shop {
    let shop = Shop::new(config);
    shop.commit("SPEC.md", SPEC);
    shop
}

fn waves(sandbox: &Sandbox, args: &[&str]) -> Value {
    sandbox.ok(&[&["plan", "--json", "--dry-run"], args].concat()).json()["waves"].take()
}

#[test]
fn a_spec_that_is_not_utf8_is_refused_before_the_agent_is_asked() {
    let sandbox = local("[agents.default]\ncommand = ['touch', 'asked']");
    sandbox.write("SPEC.md", b"- Open a caf\xe9\n");
    says(&sandbox, &["plan"], 2, &["SPEC.md is not UTF-8"]);
    assert!(!sandbox.path("asked").exists());
}

#[test]
fn the_agent_is_shown_its_faults_and_the_plan_ends_with_acceptance() {
    let shop = shop("");
    let good = [card("a", &[]), card("b", &["a"]), card("c", &[])];
    answers(&shop, &[json!({"cards": [card("a", &["zz"])]}), json!({"cards": good})]);
    says(&shop, &["plan", "SPEC.md"], 0, &["correct 1 fault", "Planning cost ~$0.50", "plan --apply plan.json"]);
    has_all(&shop.note(".plan.1"), &["REQ-2: Pay"]);
    has_all(&shop.note(".plan.2"), &["a: unknown dependency `zz`", "\"Make a\""]);

    let plan: Value = serde_json::from_str(&shop.read("plan.json")).unwrap();
    let last = &plan["cards"][3];
    assert_eq!((&last["kind"], &last["depends_on"], backlog(&shop)), (&json!("report"), &json!(["b", "c"]), 0));
    has_all(last["summary"].as_str().unwrap(), &["REQ-1: Keep a cart"]);
    shop.ok(&["check", "plan.json"]);
    shop.write("SPEC.md", "Something else.");
    says(&shop, &["plan", "--apply", "plan.json"], 3, &["another version of the spec"]);
    says(&shop, &["plan"], 0, &["The plan is in plan-2.json"]);
}

#[test]
fn corrections_end_at_their_number_or_at_the_cost_cap() {
    let shop = shop("");
    answers(&shop, &[json!({"cards": [card("a", &["a"])]})]);
    says(&shop, &["plan"], 3, &["dependency cycle", "Planning cost ~$0.75", "plan.json has 1 fault"]);
    assert_eq!(shop.asked().len(), 3);
    says(&shop, &["plan", "--max-cost", "0.25"], 3, &["Planning cost ~$0.25"]);
    assert_eq!(shop.asked().len(), 4);
}

#[test]
fn no_money_is_spent_on_a_slip() {
    let shop = shop("");
    says(&shop, &["plan", "SPCE.md"], 2, &["SPCE.md"]);
    says(&shop, &["plan", "--domains", "backed"], 2, &["Did you mean `backend`?"]);
    says(&shop, &["plan", "--out", "no/such/plan.json"], 1, &["cannot write"]);
    says(&shop, &["plan", "--out", "SPEC.md"], 2, &["or the spec"]);
    says(&shop, &["plan", "--mode", "reveiw", "src"], 2, &["Did you mean `review`?"]);
    assert_eq!((shop.asked().len(), shop.read("SPEC.md").as_str()), (0, SPEC));
}

#[test]
fn the_agents_question_reaches_the_user() {
    let shop = shop("");
    answers(&shop, &[json!({"cards": [], "question": "Which currency?"})]);
    says(&shop, &["plan"], 3, &["the agent asks: Which currency?", "~$0.25"]);
}

#[test]
fn a_command_that_plans_sees_the_working_tree_and_cannot_change_it() {
    let shop = shop("");
    shop.write("notes/idea", "not committed\n");
    let look = "(cat notes/idea; git log -1 --format=%s) >$NOTES/seen";
    let meddle = "echo >SPEC.md; rm -r notes; git commit -qam Mine; git push -q origin HEAD:mine";
    shop.script("plan", &format!("{look}; {meddle}; answer question 'Why?'"));
    says(&shop, &["plan"], 3, &["the agent asks: Why?"]);
    assert_eq!(shop.note("seen"), "not committed\nWrite SPEC.md\n");
    assert_eq!((shop.git(&["status", "--porcelain"]), shop.branches()), ("?? notes/".into(), "main".into()));

    std::fs::remove_dir_all(shop.path(".git")).unwrap();
    says(&shop, &["plan"], 3, &["the agent asks: Why?"]);
    assert_eq!([shop.note("seen"), shop.read("SPEC.md")], ["not committed\n", SPEC]);
}

#[test]
fn a_command_that_plans_gets_the_copied_files_without_the_boards_token() {
    let mut shop = shop("[worktree]\ncopy = ['.env']");
    shop.sandbox.env.push(("ASANA_TOKEN".into(), "board-token-1".into()));
    shop.commit(".gitignore", "board/\n.env\n");
    shop.write(".env", "MODEL=large\nASANA_TOKEN=board-token-1\n");
    shop.script("plan", "cp .env $NOTES/seen; answer question 'Why?'");
    says(&shop, &["plan"], 3, &["the agent asks: Why?"]);
    assert_eq!(shop.note("seen"), "MODEL=large\nASANA_TOKEN=***\n");
}

#[test]
fn contracts_come_first_and_checkpoints_come_between_waves() {
    let shop = shop("");
    let of = |id, domain, covers| with(with(card(id, &[]), "domain", domain), "covers", covers);
    let cards = [of("page", "frontend", "REQ-1"), of("cart", "backend", "REQ-1"), of("pay", "backend", "REQ-2")];
    answers(&shop, &[json!({"cards": cards})]);
    let planned = shop.ok(&["plan", "--preset", "full-stack", "--dry-run", "--json"]).json();
    assert_eq!(planned["plan"]["cards"][0]["depends_on"], json!(["cart"]));
    has_all(&shop.note(".plan.1"), &["- frontend owns frontend/, client/", "it builds on shared-types, backend\n"]);
    let cut = json!([["cart", "pay"], ["after-wave-1"], ["page"], ["acceptance"]]);
    assert_eq!(waves(&shop, &["--wave-size", "2"]), cut);
    assert!(!shop.path("plan.json").exists());
}

#[test]
fn wording_that_asks_for_another_mode_gets_a_suggestion() {
    let shop = shop("");
    answers(&shop, &[json!({"cards": [card("a", &[])]})]);
    says(&shop, &["plan", "Should we move to Postgres?"], 0, &["--mode brainstorm"]);
    assert!(!shop.ok(&["plan", "Add a review form"]).err.contains("--mode"));
}

#[test]
fn each_mode_lays_out_its_graph_around_any_words() {
    let sandbox = local("");
    let words = "the \"cart\" \\ {{ 1 }}";
    for (mode, expected) in [
        ("brainstorm", json!([["advocate", "critic", "pragmatist"], ["decision"]])),
        ("research", json!([["researcher-1", "researcher-2", "researcher-3"], ["report"]])),
        ("review", json!([["correctness", "security", "performance", "tests"], ["findings"]])),
        ("design", json!([["product", "architecture"], ["plan"]])),
        ("test", json!([["unit", "integration", "end-to-end"]])),
    ] {
        assert_eq!(waves(&sandbox, &["--mode", mode, words]), expected);
        says(&sandbox, &["plan", "--mode", mode, words, "--dry-run"], 0, &[words]);
    }
    assert_eq!(waves(&sandbox, &["--mode", "research", "Which db?; Which host?"])[0].as_array().unwrap().len(), 2);

    let own = r#"{"cards": [{"id": "why", "kind": "report", "title": "Why: {{ title }}", "acceptance": "A cause"}]}"#;
    sandbox.write(".sweepboard/prompts/modes/postmortem.jinja", own);
    says(
        &sandbox,
        &["plan", "--mode", "postmortem", "the outage", "--apply"],
        0,
        &["Added [SHOP-001] Why: the outage"],
    );
    says(&sandbox, &["plan", "--mode", "postmortem", "the outage", "--apply"], 0, &["0 added"]);
    says(&sandbox, &["plan", "--mode", "postmortem", "the leak", "--apply"], 0, &["1 added"]);
}

#[test]
fn the_reviewers_of_a_branch_are_given_its_changes() {
    let shop = shop("");
    shop.git(&["switch", "--quiet", "--create", "feature/pay"]);
    shop.commit("pay.rs", "fn pay() {}\n");
    shop.git(&["switch", "--quiet", "main"]);
    shop.ok(&["plan", "--mode", "review", "feature/pay", "--apply"]);
    has_all(&shop.text("SHOP-002"), &["for security", "+fn pay() {}"]);
}
