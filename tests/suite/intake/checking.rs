//! `check`, of a file and of the board.

use serde_json::{Value, json};
use sweepboard::config::Config;
use sweepboard::intake::{self, Plan};

use super::*;

#[test]
fn every_fault_of_a_file_is_listed_at_once_and_nothing_is_run_or_made() {
    let sandbox = local("");
    sandbox.write("SPEC.md", "A shop.");
    sandbox.write("faulty.json", include_str!("../../../fixtures/plans/faulty.json"));
    let faults = [
        "twin: duplicate id",
        "dependency cycle among hen, egg",
        "egg: unknown dependency `twim`. Did you mean `twin`?",
        "vague: no acceptance criteria",
        "quote: the verification command doesn't parse",
        "astray: `../secrets` is outside the repository",
        "astray: `/etc/hosts` is outside the repository",
        "slips: `title`: invalid type",
        "slips: unknown field `depend_on`. Did you mean `depends_on`?",
        "slips: there is no domain `backed`. Did you mean `backend`?",
        "slips: there is no repository `lib`",
        "made from another version of the spec SPEC.md",
    ];
    says(&sandbox, &["check", "faulty.json"], 3, &faults);
    says(&sandbox, &["plan", "--apply", "faulty.json"], 3, &faults);
    assert_eq!((backlog(&sandbox), sandbox.path("ran").exists()), (0, false));
    assert!(!sandbox.path("board/shop/0-needs-human").exists());
}

#[test]
fn a_file_that_is_no_plan_fails_closed() {
    let sandbox = Sandbox::empty();
    let (deep, many) = (
        format!("{{\"cards\": {}{}}}", "[".repeat(100_000), "]".repeat(100_000)),
        json!({"cards": vec![0; 100_001]}).to_string(),
    );
    for (text, fault) in [
        ("{\n\"cards\": [,]}", "malformed JSON: expected value at line 2 column 11"),
        ("", "malformed JSON"),
        ("[]", "a plan is a JSON object"),
        ("{}", "`cards` must be a list"),
        ("{\"cards\": []}", "the plan has no cards"),
        ("{\"cards\": [3], \"version\": 2}", "only version 1"),
        (&deep, "card 1: it must be a JSON object"),
        ("// mine\n{}", "line 1 column 1. JSON has no comments"),
        ("```json\n{\"cards\": [],\n}\n```", "line 3 column 1. Look for a comma"),
        ("{“cards”: []}", "Use straight double quotes"),
        ("{\"cards\": [], \"slots\": 1.5}", "`slots`: 1.5 is not a whole number"),
        ("{\"cards\": [], \"cards\": []}", "`cards` is given twice"),
        ("{\"cards\": [{\"id\": \"a\", \"files\": \"x\", \"files\": \"y\"}]}", "a: `files` is given twice"),
        (&many, "over the limit of 100000 cards"),
    ] {
        sandbox.write("plan.json", text);
        says(&sandbox, &["check", "plan.json"], 3, &[fault]);
    }
    says(&sandbox, &["check", "missing.json"], 2, &["cannot read missing.json"]);
}

#[test]
fn warnings_do_not_fail_a_plan() {
    let sandbox = local("");
    sandbox.write("SPEC.md", "- REQ-1: Log in\n- REQ-2: Refund an order\n");
    let cards = [
        with(with(card("wide", &[]), "files", json!(["1", "2", "3", "4", "5", "6"])), "covers", "REQ-1"),
        with(card("all", &[]), "files", "src/**/*.rs"),
        with(card("one", &[]), "files", "src/a/b.rs"),
        with(card("later", &["all", "one"]), "files", "src/a/b.rs"),
        with(card("bare", &[]), "verify", Value::Null),
        with(card("api", &[]), "domain", "backend"),
        with(with(card("page", &[]), "domain", "frontend"), "files", "server/page.ts"),
    ];
    sandbox.write("plan.json", plan_of(&cards));
    let warnings = [
        "wide: it predicts 6 files",
        "all, one may run together and write `src/**/*.rs` and `src/a/b.rs`",
        "no Verification Command section on bare",
        "requirement REQ-2: \"Refund an order\"",
        "page: frontend builds on backend, but it waits for no backend card",
        "`server/page.ts` belongs to backend",
        "7 cards, 0 faults, 6 warnings",
    ];
    says(&sandbox, &["check", "plan.json"], 0, &warnings);
}

#[test]
fn a_plan_reads_the_same_however_it_was_saved() {
    let read = |bytes: &[u8]| intake::parse(&Config::default(), "shop.json", bytes);
    let utf16: Vec<u8> = format!("\u{feff}{SHOP}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(SHOP.as_bytes()).0.unwrap().cards.len(), 4);
    let version = |written: &str| SHOP.replacen("\"version\": 1", &format!("\"version\": {written}"), 1);
    assert_ne!(version("1.0"), SHOP);
    let texts = [
        format!("\u{feff}{}", SHOP.replace('\n', "\r\n")),
        format!("```json\n{SHOP}```\n"),
        version("1.0"),
        version("\"1\""),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(read(&bytes), read(SHOP.as_bytes()));
    }
}

#[test]
fn five_thousand_cards_with_globs_are_compared_in_full() {
    let sandbox = Sandbox::empty();
    let chained = |at: usize| {
        let before = at.checked_sub(4).map(|before| format!("c{before}"));
        let mut files = vec![format!("src/m{at}/**"), format!("docs/**/p{at}.md"), format!("lane{}/*.rs", at % 4)];
        files.extend((at == 4999).then(|| "src/m2/a.rs".to_owned()));
        with(card(&format!("c{at}"), before.as_deref().as_slice()), "files", files)
    };
    sandbox.write("plan.json", plan_of(&(0..5000).map(chained).collect::<Vec<_>>()));
    says(&sandbox, &["check", "plan.json"], 0, &["c2, c4999 may run together", "5000 cards, 0 faults, 1 warning."]);
}

#[test]
fn the_board_gets_the_same_checks() {
    let sandbox = local("");
    sandbox.write("shop.json", SHOP);
    sandbox.ok(&["plan", "--apply", "shop.json"]);
    says(&sandbox, &["check"], 0, &["The board is sound: 4 cards, 0 faults, 0 warnings."]);

    sandbox.ok(&["add", "Hen", "--depends", "SHOP-6,SHOP-99", "--verify", "if true", "--files", "docs/"]);
    sandbox.ok(&["add", "Egg", "--depends", "SHOP-5", "--accept", "It is laid"]);
    let faults = [
        "dependency cycle among SHOP-005, SHOP-006",
        "SHOP-005: unknown dependency `SHOP-099`",
        "SHOP-005: no acceptance criteria",
        "SHOP-005: the verification command doesn't parse",
        "4 faults",
    ];
    says(&sandbox, &["check"], 3, &faults);
    assert!(!sandbox.path("board/shop/3-build/SHOP-001.md").exists());
}

#[test]
fn the_boards_coverage_counts_done_cards_and_its_drift_is_a_fault() {
    let sandbox = local("");
    sandbox.write("SPEC.md", "- REQ-1: Log in\n- REQ-2: Refund an order\n");
    sandbox.write("plan.json", plan_of(&[with(card("a", &[]), "covers", "REQ-1"), card("b", &[])]));
    sandbox.ok(&["plan", "--apply", "plan.json"]);
    sandbox.ok(&["move", "SHOP-1", "done"]);
    says(&sandbox, &["check"], 0, &["requirement REQ-2", "1 card, 0 faults, 1 warning."]);
    sandbox.write("SPEC.md", "- REQ-1: Log in\n");
    says(&sandbox, &["check"], 3, &["SPEC.md has changed"]);
}

#[test]
fn the_published_schema_is_current() {
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(Plan)).unwrap() + "\n";
    crate::watch::is_current("conventions/plan.schema.json", &schema);
}
