//! Work inside submodules is never lost, and no commit lands that others can't fetch.

use super::harness::{GATES, LANDED, Shop};
use super::hosted::{NAMED, comments, hosted};
use crate::fakes::{Fake, github};

const SETUP: &str = "[worktree]\nsetup = 'git submodule update --init --recursive && touch lib/built'";

/// A shop with APP-001 and the submodule `lib`, which holds `old` and `gone`. Its remote is `$NOTES/lib`.
fn with_submodule(config: &str) -> Shop {
    let shop = Shop::new(config);
    add_submodule(&shop);
    shop.card("APP-001", "");
    shop
}

fn add_submodule(shop: &Shop) {
    let lib = shop.notes.join("lib").display().to_string();
    shop.git(&["config", "--global", "protocol.file.allow", "always"]);
    shop.git(&["init", "--quiet", "--initial-branch=main", &lib]);
    ["old", "gone"].iter().for_each(|name| shop.write(format!("{lib}/{name}"), "first\n"));
    shop.git(&["-C", &lib, "add", "--all"]);
    shop.git(&["-C", &lib, "commit", "--quiet", "--message=Start"]);
    shop.git(&["submodule", "--quiet", "add", &lib, "lib"]);
    shop.commit("README.md", "A shop with a library.\n");
}

fn kept_branch(shop: &Shop) -> String {
    shop.git(&["for-each-ref", "--format=%(refname:short)", "refs/heads/sweepboard/shop/APP-001-submodules-*"])
}

#[test]
fn edits_in_a_submodule_stop_the_card_and_outlive_the_worktree() {
    let edit = "echo second >lib/old; rm lib/gone; echo new >lib/new";
    for script in [edit.to_owned(), format!("{edit}; git -C lib add old gone; git -C lib commit -qm Mine; git add lib")]
    {
        let shop = with_submodule(&format!("{GATES}{SETUP}"));
        shop.script("build", &format!("touch f; {script}"));
        shop.step("APP-001");
        let kept = kept_branch(&shop);
        shop.expect("APP-001", "needs-human", &["[RETRY:0]", "inside a submodule can't land from here: lib", &kept]);
        assert_eq!(shop.read(shop.worktree("APP-001").unwrap().join("lib/old")), "second\n");
        assert_eq!(shop.git(&["diff", "--name-only", "main", "sweepboard/shop/APP-001"]), "f");

        shop.ok(&["move", "APP-001", "done"]);
        assert!(shop.ok(&["clean"]).out.contains(&format!("Kept {kept}")));
        assert_eq!((shop.worktree("APP-001"), kept_branch(&shop)), (None, kept.clone()));
        assert_eq!(shop.git(&["grep", "", &kept]), format!("{kept}:lib/new:new\n{kept}:lib/old:second"));
        assert!(shop.git(&["log", &kept]).contains("Deleted: lib/gone"));
    }
}

#[test]
fn files_left_in_a_submodule_that_is_not_checked_out_are_kept_even_if_the_agent_crashes() {
    let shop = with_submodule(GATES);
    shop.script("build", "if [ $TRY = 1 ]; then echo new >lib/new; exit 1; fi; ls lib >f");
    shop.ok(&["run"]);
    shop.expect("APP-001", "needs-human", &["[CONTEXT:OVERFLOW]", "[BUILD:BLOCKED", &kept_branch(&shop)]);

    shop.ok(&["comment", "APP-001", "[RESUME]"]);
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &[]);
    assert_eq!(shop.git(&["show", &format!("{LANDED}:f")]), "", "the next builder saw none of it");
    assert_eq!(shop.git(&["show", &format!("{}:lib/new", kept_branch(&shop))]), "new");
}

#[test]
fn a_card_lands_once_a_person_has_pushed_its_work_in_the_submodule() {
    let shop =
        with_submodule(&format!("[gates]\ntest = 'touch lib/litter; test ! -e f || grep second lib/old'\n{SETUP}"));
    shop.script("build", "touch f; [ $TRY != 1 ] || echo second >lib/old");
    shop.ok(&["run"]);
    let lib = shop.worktree("APP-001").unwrap().join("lib").display().to_string();
    shop.git(&["-C", &lib, "commit", "--quiet", "--all", "--message=Theirs"]);
    shop.git(&["-C", &lib, "push", "--quiet", "origin", "HEAD:refs/heads/next"]);
    let pushed = shop.git(&["-C", &lib, "rev-parse", "HEAD"]);
    shop.ok(&["comment", "APP-001", "[RESUME]"]);
    shop.ok(&["run"]);
    shop.expect("APP-001", "done", &["[RETRY:0]"]);
    assert_eq!(shop.git(&["rev-parse", &format!("{LANDED}:lib")]), pushed);
}

#[test]
fn a_commit_that_the_submodules_remote_lacks_does_not_land() {
    let shop = with_submodule(GATES);
    shop.script("build", &format!("git update-index --cacheinfo 160000,{},lib", "1".repeat(40)));
    shop.ok(&["run"]);
    shop.expect("APP-001", "needs-human", &["[TEST:PASS]", "new commit can't be fetched: lib"]);
    assert!(!shop.branches().contains(LANDED));
}

#[test]
fn a_repository_that_the_builder_added_to_the_index_lands_as_files() {
    let shop = Shop::new(GATES);
    shop.card("APP-001", "");
    shop.script("build", "git init -q app; touch app/main; git -C app add .; git -C app commit -qm x; git add app");
    shop.ok(&["run"]);
    assert_eq!(shop.git(&["diff", "--name-only", "main", LANDED]), "app/main");
}

#[test]
fn what_the_project_ignores_is_no_work_in_a_submodule_either() {
    for (ignored, column) in [("__pycache__/", "done"), ("lib/", "needs-human")] {
        let shop = with_submodule(&format!("{GATES}{SETUP}"));
        shop.commit(".gitignore", &format!("board/\n{ignored}\n"));
        shop.script("build", "touch f; mkdir lib/__pycache__; touch lib/__pycache__/old.pyc");
        shop.run(&["run"]);
        shop.expect("APP-001", column, &["[RETRY:0]"]);
    }
}

#[test]
fn a_submodules_files_never_reach_the_projects_remote() {
    let fake = Fake::start(github::SERVICE);
    let shop = hosted(&fake, SETUP);
    add_submodule(&shop);
    let remote = shop.add_remote();
    shop.script("build", "touch f; echo private >lib/old");
    shop.sweep_only(&fake.parsed(NAMED));
    shop.ok(&["worker", "--once", "--no-launch", "--slot", "T2"]);
    let kept = kept_branch(&shop);
    assert!(!kept.is_empty() && comments(&fake).contains(&kept));
    assert_eq!(shop.git(&["-C", &remote, "branch", "--format=%(refname:short)"]), "main\nsweepboard/shop/APP-001");
}
