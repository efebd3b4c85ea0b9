//! Steps 3 and 4: pauses and spec drift.

use super::on_disk::OnDisk;
use super::story::*;
use crate::support::Sandbox;

const MARK: &str = "[NEEDS:REVALIDATION]";
/// From `printf 'one\n' | sha256sum`.
const ONE: &str = "[SPEC_HASH:2c8b08da5ce60398e1f19af0e5dccc744df274b826abe585eaba68c525434806]";

/// Card 1 is running, card 2 is assigned, and card 3 could start.
fn busy() -> OnDisk {
    let mut s = OnDisk::at("Build T2");
    s.worker(1, "[BUILD:STARTED]");
    s.card(2, "Build T3");
    s.backlog(3, "");
    s
}

#[test]
fn a_pause_lets_running_stages_finish_and_starts_nothing() {
    let mut s = busy();
    s.tell(STATUS, "[SYSTEM:PAUSING]");
    s.are(&["Build T2", "Build", "Backlog"]);
    s.has(2, "[COST:~$0]");
    s.posted(STATUS, "[SYSTEM:PAUSED]", 0);
    s.report(1, BUILT);
    s.are(&["Review", "Build", "Backlog"]);
    s.posted(STATUS, "[SYSTEM:PAUSED]", 1);
    s.tell(STATUS, "[SYSTEM:RESUME]");
    s.are(&["Review T4", "Build T2", "Build T3"]);
    s.tell(STATUS, "/pause");
    s.posted(STATUS, "[SYSTEM:PAUSED]", 2);
}

#[test]
fn a_stop_withdraws_running_stages_too() {
    let mut s = busy();
    s.tell(STATUS, "[SYSTEM:STOP]");
    s.are(&["Build", "Build", "Backlog"]);
    s.has(1, "[RETRY:0] [COST:~$0.40]");
    s.posted(STATUS, "[SYSTEM:PAUSED]", 1);
    s.tell(STATUS, "/resume");
    s.are(&["Build T2", "Build T3", "Build T4"]);
}

#[test]
fn a_pause_outlives_any_chat_and_the_loss_of_the_dashboard() {
    let mut s = busy();
    s.tell(STATUS, "[SYSTEM:STOP]");
    (0..30).for_each(|_| s.person(STATUS, "Chat."));
    s.sweep();
    s.replace(STATUS, &s.dashboard(), "[STATUS]");
    s.sweep();
    s.are(&["Build", "Build", "Backlog"]);
    s.posted(STATUS, "[SYSTEM:PAUSED]", 1);
}

#[test]
fn a_pause_holds_only_its_own_project() {
    let mut s = OnDisk::new();
    s.backlog(1, "");
    s.person(STATUS, "[SYSTEM:PAUSING]");
    s.add_project("web");
    s.backlog(2, "");
    s.sweep();
    s.are(&["Backlog", "Build T2"]);
}

fn with_spec() -> OnDisk {
    let mut s = OnDisk::new();
    s.sandbox.write("SPEC.md", "one\n");
    s.sweep();
    s.shows(ONE);
    s
}

fn change_spec(s: &mut OnDisk, text: &str, exit: i32) {
    s.sandbox.write("SPEC.md", text);
    s.exit = exit;
    s.sweep();
}

fn answer(s: &mut OnDisk, tag: &str) {
    s.exit = 0;
    s.tell(STATUS, tag);
}

/// The spec has changed under cards 1 and 2, which could start, and card 3, which is done.
fn drifted() -> OnDisk {
    let mut s = with_spec();
    s.backlog(1, "");
    s.backlog(2, "");
    s.card(3, "Done");
    change_spec(&mut s, "two\n", 3);
    s
}

#[test]
fn line_ends_alone_are_no_change() {
    let mut s = with_spec();
    change_spec(&mut s, "one\r\n", 0);
    assert_eq!(s.json["spec_drift"], false);
}

#[test]
fn a_changed_spec_is_announced_once_and_marks_every_card_not_done() {
    let s = drifted();
    assert_eq!(s.json["spec_drift"], true);
    s.posted(STATUS, "[SPEC:CHANGED]", 1);
    s.are(&["Backlog", "Backlog"]);
    s.has(1, MARK);
    s.lacks(3, MARK);
    s.shows(ONE);
}

#[test]
fn drift_lets_verdicts_count_and_other_projects_go_on() {
    let mut s = OnDisk::with("[projects.web]\nspec = 'WEB.md'");
    change_spec(&mut s, "one\n", 0);
    s.card(1, "Build T2");
    s.worker(1, BUILT);
    s.add_project("web");
    s.backlog(2, "");
    change_spec(&mut s, "two\n", 3);
    s.are(&["Review", "Build T2"]);
    s.has(1, MARK);
}

#[test]
fn continue_accepts_the_spec_and_removes_the_marks() {
    let mut s = drifted();
    answer(&mut s, "[SPEC:CONTINUE]");
    s.are(&["Build T2", "Build T3"]);
    s.lacks(1, MARK);
    assert!(!s.dashboard().contains(ONE));
}

#[test]
fn an_answer_counts_only_after_the_notice_and_only_for_its_hash() {
    let mut s = with_spec();
    s.backlog(1, "");
    s.person(STATUS, "[SPEC:CONTINUE]");
    change_spec(&mut s, "two\n", 3);
    s.person(STATUS, "[SPEC:CONTINUE]");
    change_spec(&mut s, "three\n", 3);
    s.posted(STATUS, "[SPEC:CHANGED]", 2);
    s.is(1, "Backlog");
    assert_eq!(s.header(1).matches(MARK).count(), 1);
}

#[test]
fn after_redecompose_marked_cards_wait_until_a_person_unmarks_them() {
    let mut s = drifted();
    answer(&mut s, "[SPEC:REDECOMPOSE]");
    s.backlog(4, "");
    s.replace(2, MARK, "");
    s.sweep();
    s.are(&["Backlog", "Build T2", "Done", "Build T3"]);
    assert_eq!(s.explain(1)["reason"], "needs_revalidation");
}

#[test]
fn a_card_is_marked_once_for_each_new_hash() {
    let mut s = drifted();
    s.replace(1, MARK, "");
    s.sweep();
    s.lacks(1, MARK);
    change_spec(&mut s, "three\n", 3);
    s.has(1, MARK);
}

#[test]
fn a_spec_put_back_as_it_was_ends_the_drift() {
    let mut s = drifted();
    change_spec(&mut s, "one\n", 0);
    s.are(&["Build T2", "Build T3"]);
    change_spec(&mut s, "two\n", 3);
    s.posted(STATUS, "[SPEC:CHANGED]", 2);
}

#[test]
fn a_spec_put_back_keeps_the_marks_of_an_earlier_redecompose() {
    let mut s = drifted();
    answer(&mut s, "[SPEC:REDECOMPOSE]");
    change_spec(&mut s, "three\n", 3);
    change_spec(&mut s, "two\n", 0);
    s.is(1, "Backlog");
}

#[test]
fn a_spec_that_has_a_hash_and_cannot_be_read_blocks_the_same_way() {
    let mut s = with_spec();
    s.backlog(1, "");
    std::fs::remove_file(s.sandbox.path("SPEC.md")).unwrap();
    s.exit = 1;
    s.sweep();
    s.is(1, "Backlog");
    contains(&s.complaints(), &["SPEC.md"]);
    change_spec(&mut s, "one\n", 0);
    s.is(1, "Build T2");
}

fn git(sandbox: &Sandbox, words: &str) {
    let mut git = sandbox.program("git", &["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]);
    let output = git.args(words.split(' ')).output().unwrap();
    assert!(output.status.success(), "git {words}: {output:?}");
}

#[test]
fn spec_ref_is_fetched_afresh_and_the_working_copy_does_not_count() {
    let mut s = OnDisk::with("[project]\nrepo = 'clone'\nspec_ref = 'origin/main'");
    s.sandbox.write("origin/SPEC.md", "one\n");
    for words in ["init -b main origin", "-C origin add .", "-C origin commit -m one", "clone origin clone"] {
        git(&s.sandbox, words);
    }
    s.sandbox.write("clone/SPEC.md", "a draft\n");
    s.sweep();
    s.shows(ONE);
    s.sandbox.write("origin/SPEC.md", "two\n");
    git(&s.sandbox, "-C origin commit -am two");
    s.exit = 3;
    s.sweep();
    s.posted(STATUS, "[SPEC:CHANGED]", 1);
    assert_eq!(s.sandbox.read("clone/SPEC.md"), "a draft\n");
}

#[test]
fn a_spec_ref_with_no_spec_is_a_project_with_none() {
    let mut s = OnDisk::with("[project]\nrepo = 'origin'\nspec_ref = 'main'");
    git(&s.sandbox, "init -b main origin");
    git(&s.sandbox, "-C origin commit --allow-empty -m one");
    s.sweep();
    assert_eq!(s.complaints(), "[] []");
}
