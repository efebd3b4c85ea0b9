//! The team DAG handoff format.

use super::*;

const LOGIN: &str = include_str!("../../../fixtures/plans/team-dag-login.json");

fn prd(block: &str) -> String {
    format!(
        "# Login\r\n\r\n```json\r\n{{}}\r\n```\r\n\r\n## Team DAG Handoff\r\nAs agreed:\r\n\r\n```json\r\n{block}\r\n```\r\n"
    )
}

#[test]
fn a_handoff_becomes_cards_with_roles_kinds_and_a_share_of_the_slots() {
    let sandbox = local("");
    sandbox.write("team-dag-login.json", LOGIN);
    sandbox.write("prd-login.md", prd(LOGIN));
    says(&sandbox, &["plan", "--apply", "team-dag-login.json"], 0, &["4 added"]);
    says(&sandbox, &["plan", "--apply", "prd-login.md"], 0, &["0 added"]);
    has_all(&shown(&sandbox, "SHOP-1"), &["Add the login route", "[DOMAIN:backend]", "session cookie"]);
    has_all(&shown(&sandbox, "SHOP-2"), &["[ROLE:frontend]"]);
    has_all(&shown(&sandbox, "SHOP-4"), &["[KIND:report] [ROLE:verifier]", "- SHOP-001\\n- SHOP-002"]);
    assert_eq!(sandbox.read("board/shop/0-needs-human/STATUS.md").matches("[SLOTS:3 reserve]").count(), 1);

    // Of the three slots, one is kept for review and test.
    assert_eq!(sandbox.ok(&["sweep", "--json"]).json()["dispatched"], 2);
    sandbox.ok(&["comment", "STATUS", "[SLOTS:4]"]);
    assert_eq!(sandbox.ok(&["sweep", "--json"]).json()["dispatched"], 1);
}

#[test]
fn a_slug_or_prd_that_does_not_match_is_refused() {
    let sandbox = Sandbox::empty();
    for (file, text, fault) in [
        ("team-dag-logout.json", LOGIN.to_owned(), "`plan_slug` is `login`, but team-dag-logout.json"),
        ("prd-logout.md", prd(LOGIN), "`plan_slug` is `login`, but prd-logout.md"),
        ("team-dag-login.json", LOGIN.replace("prd-login", "prd-old"), "the PRD of `login` is prd-login.md"),
        ("team-dag-login.json", LOGIN.replace("version\": 1", "version\": 2"), "`schema_version` must be 1"),
        ("team-dag-login.json", LOGIN.replace("depends_on", "dependsOn"), "Did you mean `depends_on`?"),
        ("team-dag-login.json", LOGIN.replace("\"max_count\": 3", "\"max_count\": 0"), "allows 0 slots"),
        ("prd-login.md", prd("{\n,"), "at line 12 column 1"),
        ("prd-login.md", prd(LOGIN).repeat(2), "more than one block"),
        ("prd-login.md", "## Team DAG Handoff\n## Next\n```json\n{}\n```".to_owned(), "no fenced block"),
    ] {
        sandbox.write(file, text);
        says(&sandbox, &["check", file], 3, &[fault]);
    }
}

#[test]
fn a_node_needs_only_an_id_a_subject_and_acceptance() {
    let sandbox = local("");
    let nodes = json!([{"id": "a", "subject": "Do it", "acceptance": ["Done"]}]);
    sandbox.write("team-dag-x.json", json!({"schema_version": 1, "nodes": nodes}).to_string());
    says(&sandbox, &["plan", "--apply", "team-dag-x.json"], 0, &["Added [SHOP-001] Do it"]);
    assert!(!shown(&sandbox, "STATUS").contains("[SLOTS"));
}
