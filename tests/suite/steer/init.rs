//! `init`

use serde_json::json;
use sweepboard::board::BoardKind;

use super::{refused, shop, show};
use crate::support::Sandbox;

#[test]
fn init_makes_a_board_that_git_ignores_and_is_safe_to_repeat() {
    let sandbox = Sandbox::empty();
    let git = |args: &[&str]| String::from_utf8(sandbox.program("git", args).output().unwrap().stdout).unwrap();
    git(&["init"]);
    assert!(sandbox.ok(&["init"]).out.contains("sweepboard add"));
    assert_eq!(sandbox.read("board/work/0-needs-human/STATUS.md"), "# SDLC Status\n\n[STATUS]\n");
    assert!(sandbox.path("board/work/7-done").is_dir());
    assert_eq!(git(&["status", "--porcelain"]), "?? sweepboard.toml\n");

    sandbox.write("sweepboard.toml", "# mine");
    assert_eq!(sandbox.ok(&["init", "--json"]).json()["steps"], json!([]));
    assert_eq!(sandbox.read("sweepboard.toml"), "# mine");
}

#[test]
fn init_again_mends_the_project_that_is_there_even_from_a_subfolder() {
    let sandbox = shop();
    std::fs::remove_dir_all(sandbox.path("board/shop/0-needs-human")).unwrap();
    sandbox.write("src/main.rs", "");
    assert!(sandbox.command(&["init"]).current_dir(sandbox.path("src")).output().unwrap().status.success());
    assert_eq!(show(&sandbox, "status")["project"], "shop");
    assert!(!sandbox.path("src/sweepboard.toml").exists());
}

#[test]
fn a_second_project_gets_next_steps_that_name_it() {
    assert!(shop().ok(&["init", "--project", "my blog"]).out.contains("sweepboard sweep --project 'my blog'"));
}

#[test]
fn bad_options_are_refused_before_anything_is_written() {
    let sandbox = Sandbox::empty();
    refused(&sandbox, &["init", "--kind", "github", "--owner", "acme"], 2, "needs --repository");
    refused(&sandbox, &["init", "--workspace", "1"], 2, "Add --kind asana");
    refused(&sandbox, &["init", "../up"], 2, "can't be the name of a project's folder");
    assert_eq!(std::fs::read_dir(&sandbox.root).unwrap().count(), 0);
    refused(&shop(), &["init", "--kind", "asana", "--workspace", "1"], 2, "disagrees with --kind");
}

#[test]
fn init_and_the_config_ask_for_what_each_kind_of_board_says_it_needs() {
    for kind in BoardKind::ALL.iter().filter(|kind| kind.is_hosted()) {
        let (word, needs, sandbox) = (kind.word(), kind.about().needs, Sandbox::empty());
        refused(&sandbox, &["init", "--kind", &word], 2, &format!("needs --{}", needs[0]));

        let mut config = format!("[board]\nkind = \"{word}\"\napi_url = \"http://127.0.0.1:1\"\n");
        for key in needs {
            sandbox.write("sweepboard.toml", &config);
            refused(&sandbox, &["status"], 2, &format!("board.{key} is missing"));
            config += &format!("{key} = \"1\"\n");
        }
        sandbox.write("sweepboard.toml", &config);
        refused(&sandbox, &["status"], 2, &format!("{} is not set", kind.hosted().unwrap().token_variables[0]));
    }
}
