//! A secret that gets into the work is never pushed and never lands.

use super::harness::{GATES, LANDED, Shop};
use super::hosted::{NAMED, comments, hosted};
use crate::fakes::{Fake, github};

const KEY: &str = "payment-key-4711";

/// Every object that the repository at `folder` holds under `refs`, as text.
fn history(shop: &Shop, folder: &str, refs: &str) -> String {
    shop.git(&["-C", folder, "log", "--patch", "--text", refs])
}

#[test]
fn a_secret_in_a_file_is_a_retry_that_names_the_file() {
    let mut shop = Shop::new(&format!("{GATES}[worktree]\ncopy = ['.env']"));
    shop.sandbox.env.push(("PAYMENT_KEY".into(), KEY.into()));
    shop.write(".env", "DB_PASSWORD=env-password-3\n");
    shop.card("APP-001", "");
    let leak = r#"echo "key=$PAYMENT_KEY" >pay; printf '\0' | cat - .env >dump; touch "$PAYMENT_KEY.log""#;
    let mend = "echo key= >pay; rm dump *.log";
    shop.script("build", &format!("case $TRY in 1) {leak}; git add pay; git commit -qm Mine;; 3) {mend};; esac"));
    shop.ok(&["run"]);

    let named = "A secret was written into dump, pay, SECRET-REMOVED-BY-SWEEPBOARD.log";
    shop.expect("APP-001", "done", &["[RETRY:2]", "[LINT:FAIL]", named, "[LINT:FAIL]", named]);
    assert_eq!(shop.git(&["show", &format!("{LANDED}:pay")]), "key=");
    let everything = history(&shop, ".", "--branches") + &shop.text("APP-001");
    assert!(!everything.contains(KEY) && !everything.contains("password-3"), "{everything}");
}

#[test]
fn neither_unfinished_work_nor_a_persons_earlier_commit_takes_a_secret_to_the_remote() {
    let fake = Fake::start(github::SERVICE);
    let mut shop = hosted(&fake, "");
    shop.sandbox.env.push(("PAYMENT_KEY".into(), KEY.into()));
    let remote = shop.add_remote();
    shop.script("build", "echo half $PAYMENT_KEY >f; exit 1");
    shop.sweep_only(&fake.parsed(NAMED));
    shop.ok(&["worker", "--once", "--no-launch", "--slot", "T2"]);
    assert_eq!(shop.git(&["-C", &remote, "show", "sweepboard/shop/APP-001:f"]), "half SECRET-REMOVED-BY-SWEEPBOARD");

    let worktree = shop.worktree("APP-001").unwrap();
    for text in [KEY, "whole"] {
        shop.write(worktree.join("f"), text);
        shop.git(&["-C", worktree.to_str().unwrap(), "commit", "--quiet", "--all", "--message", text]);
    }
    shop.script("build", "");
    shop.ok(&["worker", "--once", "--no-launch", "--slot", "T3"]);
    assert!(comments(&fake).contains("[BUILD:COMPLETE]"), "{}", comments(&fake));
    let pushed = history(&shop, &remote, "--all");
    assert!(pushed.contains("+whole") && !pushed.contains(KEY), "{pushed}");
}

#[test]
fn a_secret_that_is_added_after_the_review_does_not_land() {
    let mut shop = Shop::new(GATES);
    shop.sandbox.env.push(("ASANA_TOKEN".into(), KEY.into()));
    shop.card("APP-001", "");
    (0..3).for_each(|_| shop.step("APP-001"));
    shop.write(shop.worktree("APP-001").unwrap().join("late"), KEY);
    shop.step("APP-001");
    shop.expect("APP-001", "build", &["[INTEGRATE:FAIL]", "A secret was written into late"]);
    assert!(!history(&shop, ".", "--branches").contains(KEY));
}

#[test]
fn settings_plain_words_and_what_the_base_holds_are_no_secrets() {
    let shop = Shop::new(&format!("{GATES}[worktree]\ncopy = ['.env']"));
    shop.commit("example", "dev-key-123\n");
    let env = "DB_PASSWORD=postgres\nAPI_KEY=dev-key-123\nSITE=https://shop.example.com/v2\nNAME='My Little Shop 2'";
    shop.write(".env", env);
    shop.card("APP-001", "");
    shop.script("build", "cp .env settings");
    shop.ok(&["run"]);
    assert_eq!(shop.git(&["show", &format!("{LANDED}:settings")]), env);
}

#[test]
fn a_commits_author_and_the_name_of_a_file_on_the_base_are_no_secrets() {
    let shop = Shop::new(&format!("{GATES}[worktree]\ncopy = ['.env']"));
    shop.commit("login-v2/page", "");
    shop.write(".env", "SMTP_AUTH=test@example.com\nCACHE_KEY=login-v2");
    shop.card("APP-001", "");
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[RETRY:0]"]);
    assert_eq!(shop.git(&["diff", "--name-only", "main", LANDED]), "APP-001.txt");
}

#[test]
fn commits_of_the_base_that_a_person_merged_into_the_card_are_never_rewritten() {
    let mut shop = Shop::new(GATES);
    shop.sandbox.env.extend([("PAYMENT_KEY".into(), KEY.into()), ("DEV_KEY".into(), "dev-key-123".into())]);
    shop.card("APP-001", "");
    shop.step("APP-001");
    shop.git(&["branch", LANDED, "main"]);
    shop.commit("example", "dev-key-123");
    let worktree = shop.worktree("APP-001").unwrap();
    shop.git(&["-C", worktree.to_str().unwrap(), "merge", "--quiet", "--no-edit", "main"]);
    shop.write(worktree.join("late"), format!("dev-key-123 {KEY}"));
    shop.step("APP-001");

    let branch = "sweepboard/shop/APP-001";
    assert_eq!(shop.git(&["log", "-1", "--format=%P", branch]), shop.git(&["rev-parse", "main"]));
    assert_eq!(shop.git(&["diff", "--name-only", "main", branch]), "APP-001.txt\nlate");
    assert_eq!(shop.git(&["show", &format!("{branch}:late")]), "dev-key-123 SECRET-REMOVED-BY-SWEEPBOARD");
}
