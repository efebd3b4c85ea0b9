//! What every command does with a mistyped line, or with output that goes nowhere.

use super::{refused, shop};

#[test]
fn a_mistyped_line_gets_a_tip_and_json_if_that_was_asked_for() {
    let sandbox = shop();
    refused(&sandbox, &["resume", "shop-1"], 2, "`sweepboard comment SHOP-1 /resume`");
    refused(&sandbox, &["--project", "shop", "add", "Two", "words"], 2, "in quotes");
    refused(&sandbox, &["status", "--project", "shpo"], 2, "Did you mean `shop`?");
    let told = refused(&sandbox, &["move", "--json"], 2, "<COLUMN>").json();
    assert_eq!(told["error"], "the following required arguments were not provided: <CODE> <COLUMN>");
    assert!(sandbox.ok(&["move", "--json", "--help"]).out.starts_with("Move a card"));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (sandbox, (reader, writer)) = (shop(), std::io::pipe().unwrap());
    drop(reader);
    let output = sandbox.command(&["status"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_is_lost_to_a_full_disk_is_a_failure() {
    let (sandbox, full) = (shop(), std::fs::File::create("/dev/full").unwrap());
    let output = sandbox.command(&["status"]).stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write the output"));
}
