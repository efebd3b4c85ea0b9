//! What people do on the board.

mod add;
mod cards;
mod hosted;
mod init;
mod manners;

use serde_json::Value;

use crate::support::{Ran, Sandbox};

/// A local board with the project `shop`.
fn shop() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.ok(&["init", "shop"]);
    sandbox
}

fn show(sandbox: &Sandbox, code: &str) -> Value {
    sandbox.ok(&["show", code, "--json"]).json()
}

/// Expects the command to fail with this exit code, and to say these words.
#[track_caller]
fn refused(sandbox: &Sandbox, args: &[&str], code: i32, words: &str) -> Ran {
    let ran = sandbox.run(args);
    assert!(ran.code == code && ran.err.contains(words), "sweepboard {args:?}: {ran:?}");
    ran
}
