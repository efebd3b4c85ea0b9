//! Leaving it alone: alerts, the watchdog, the schedule, the checks and the reports.

mod alerts;
mod doctor;
mod health;
mod references;
mod report;
mod schedule;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;

use crate::fakes::{Fake, Service};
use crate::support::Sandbox;

const RECORDER: &str = "[notify]\ncommand = 'cat >> alerts.jsonl'\n";
/// The same, but it fails until there is a file called `up`.
const FICKLE: &str = "[notify]\ncommand = 'test -e up && cat >> alerts.jsonl'\n";

/// Stands in for the schedulers, so that no test reaches the machine's own.
const CRONTAB: &str = r#"#!/bin/sh
if [ "$1" != -l ]; then exec cat > "$HOME/crontab"; fi
if [ -e "$HOME/denied" ]; then echo "you are not allowed to use this program" >&2; exit 1; fi
cat "$HOME/crontab" 2>/dev/null || { echo "no crontab for you" >&2; exit 1; }
"#;
const MANAGER: &str = "#!/bin/sh\necho \"$*\" >> \"$HOME/calls\"\n[ ! -e \"$HOME/denied\" ]\n";

fn sandbox(config: &str) -> Sandbox {
    let mut sandbox = Sandbox::new(config);
    let managers = ["systemctl", "launchctl", "pgrep"].map(|name| (name, MANAGER));
    for (name, script) in
        [("crontab", CRONTAB), ("loginctl", "#!/bin/sh\necho Linger=no\n")].into_iter().chain(managers)
    {
        let path = sandbox.home.join("bin").join(name);
        sandbox.write(&path, script);
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }
    sandbox.env.push(("PATH".into(), format!("{}/bin:/usr/bin:/bin", sandbox.home.display())));
    sandbox
}

/// A local board with the project `shop` and its card SHOP-001.
fn shop(config: &str) -> Sandbox {
    let sandbox = sandbox(config);
    sandbox.ok(&["init", "shop"]);
    sandbox.ok(&["add", "Add login"]);
    sandbox
}

/// The same on a fake of a hosted service.
fn hosted(service: Service, config: &str) -> (Fake, Sandbox) {
    let fake = Fake::start(service);
    let mut sandbox = sandbox(&(fake.config() + "\n" + config));
    sandbox.env.extend(fake.env());
    sandbox.ok(&["init", "[SDLC] Shop"]);
    sandbox.ok(&["add", "Add login"]);
    (fake, sandbox)
}

/// Comments on a card, and sweeps.
fn say(sandbox: &Sandbox, code: &str, words: &str) {
    sandbox.ok(&["comment", code, words]);
    sandbox.ok(&["sweep"]);
}

/// What [`RECORDER`] has been given.
fn recorded(sandbox: &Sandbox) -> Vec<Value> {
    let lines = std::fs::read_to_string(sandbox.path("alerts.jsonl")).unwrap_or_default();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn kinds(sandbox: &Sandbox) -> String {
    recorded(sandbox).iter().map(|alert| alert["kind"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// Expects a file of the repository to hold `text`. With `SWEEPBOARD_REWRITE` set, it is made to.
#[track_caller]
pub fn is_current(path: &str, text: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("SWEEPBOARD_REWRITE").is_some() {
        std::fs::create_dir_all(file.parent().unwrap()).and(std::fs::write(&file, text)).unwrap();
    }
    let is_same = std::fs::read_to_string(file).is_ok_and(|stored| stored == text);
    assert!(is_same, "{path} is out of date: run `SWEEPBOARD_REWRITE=1 cargo test --test suite is_current`");
}
