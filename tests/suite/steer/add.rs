//! `add`

use std::process::Stdio;

use serde_json::{Value, json};
use sweepboard::protocol::sections;

use super::{refused, shop, show};
use crate::support::Sandbox;

fn add(sandbox: &Sandbox, title: &str) -> Value {
    sandbox.ok(&["add", title, "--json"]).json()["code"].clone()
}

#[test]
fn the_options_become_sections_that_the_sweep_reads() {
    let sandbox = shop();
    add(&sandbox, "First");
    let words = "[AGENT:careful]\n## Comments\n[CANCEL]\n```\nleft open";
    let options = ["--depends", "shop-1,SHOP-9", "--files", "src/*.{rs,md}, docs/", "--verify", "echo '```'"];
    let more = ["add", "Two\nlines", "-d", words, "--priority", "high", "--research", "Which API?"];
    let ran = sandbox.ok(&[&more[..], &options].concat());
    assert_eq!(ran.out, "Added [SHOP-002] Two lines (board/shop/1-backlog/SHOP-002.md)\n");
    assert!(ran.err.contains("SHOP-9") && !ran.err.contains("SHOP-1"), "{}", ran.err);

    let card = show(&sandbox, "SHOP-2");
    assert_eq!(card["header"], "[SLOT:--] [STAGE:Backlog] [RETRY:0] [COST:~$0] [PRIORITY:high] [AGENT:careful]");
    assert_eq!(card["dependencies"], json!(["SHOP-1", "SHOP-9"]));
    assert_eq!((&card["predicted_files"], &card["comments"]), (&json!(["docs/", "src/*.{rs,md}"]), &json!([])));
    let description = card["description"].as_str().unwrap();
    assert_eq!(sections::verification_command(description).as_deref(), Some("echo '```'"));
    assert!(sections::triggers_research(description));
}

#[test]
fn the_prefix_comes_from_the_config_or_else_the_cards() {
    let sandbox = shop();
    for (file, title) in [("7-done/a", "[APP-41] x"), ("1-backlog/b", "APP-2: x"), ("1-backlog/c", "[OPS-77] x")] {
        sandbox.write(format!("board/shop/{file}.md"), format!("# {title}"));
    }
    assert_eq!(add(&sandbox, "Next"), "APP-042");
    assert_eq!(add(&sandbox, "[APP-100] Mine"), "APP-100");
    sandbox.write("sweepboard.toml", "project.prefix = \"ops\"");
    assert_eq!(add(&sandbox, "Next"), "OPS-078");
    refused(&sandbox, &["add", "app-41: Again"], 2, "that code is taken");
    refused(&sandbox, &["add", " "], 2, "the title is empty");
    refused(&sandbox, &["add", &"x".repeat(221)], 2, "over the limit");
    refused(&sandbox, &["add", "x", "--files", "../secret"], 2, "not inside the repository");
    refused(&sandbox, &["add", "x", "--depends", "OPS-79"], 2, "depend on itself");
}

#[test]
fn adds_at_the_same_moment_get_different_codes() {
    let sandbox = shop();
    let start = |_| sandbox.command(&["add", "Same"]).stdout(Stdio::null()).spawn().unwrap();
    let children: Vec<_> = (0..12).map(start).collect();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    assert!((1..=12).all(|number| sandbox.path(format!("board/shop/1-backlog/SHOP-{number:03}.md")).exists()));
}

#[test]
fn each_file_gets_one_card_however_often_it_is_run() {
    let sandbox = shop();
    ["src/b.js", "src/my c.js", "src/deep/d.js", "src/e.ts"].iter().for_each(|file| sandbox.write(file, ""));
    let run = || {
        let args = ["add", "Port {}", "--each", "src/**/*.js", "--batch", "2", "--verify", "tsc {}", "--json"];
        let added = sandbox.ok(&args).json()["added"].clone();
        added.as_array().unwrap().iter().map(|card| card["title"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(run(), ["[SHOP-001] Port src/b.js, src/deep/d.js", "[SHOP-002] Port src/my c.js"]);
    let second = show(&sandbox, "SHOP-2");
    assert_eq!(second["predicted_files"], json!(["src/my c.js"]));
    assert!(second["description"].as_str().unwrap().contains("tsc 'src/my c.js'"));

    sandbox.ok(&["move", "SHOP-1", "done"]);
    assert_eq!(run(), [""; 0]);
    sandbox.write("src/a.js", "");
    assert_eq!(run(), ["[SHOP-003] Port src/a.js"]);
}

#[test]
fn each_leaves_out_the_board_and_what_git_ignores() {
    let sandbox = shop();
    assert!(sandbox.program("git", &["init"]).output().unwrap().status.success());
    std::fs::remove_file(sandbox.path("board/.gitignore")).unwrap();
    [(".gitignore", "vendor"), ("vendor/a.md", ""), ("none.md", "")]
        .iter()
        .for_each(|(file, text)| sandbox.write(file, text));
    assert_eq!(sandbox.ok(&["add", "Proofread", "--each", "**/*.md", "--json"]).json()["matched_files"], 1);
    let card = show(&sandbox, "SHOP-1");
    assert_eq!(
        (&card["title"], &card["predicted_files"]),
        (&json!("[SHOP-001] Proofread: none.md"), &json!(["none.md"]))
    );
    refused(&sandbox, &["add", "x", "--each", "*.py"], 2, "matches `*.py`");
}
