//! Jobs: what they print, what they are given, and that nothing of them is left.

use std::time::Duration;

use sweepboard::agent::process::{End, Finished, Job, MAX_LINE, MAX_LOG, Stream};
use sweepboard::agent::{Cancel, Secrets};

use crate::support::{Sandbox, eventually};

/// Starts children that are hard to end, each of which writes its id to `pids`: one ignores SIGTERM, one has left the
/// session and lost its parent, one has cleared its environment, and one has left the session and done that too.
const UNRULY: &str = r#"
    child='echo $$ >> pids; exec sleep 600'
    leave='use POSIX; setsid(); exec @ARGV'
    sh -c "trap '' TERM; $child" &
    (perl -e "$leave" sh -c "$child" > /dev/null 2>&1 &)
    (env -i PATH="$PATH" sh -c "$child" &)
    env -i PATH="$PATH" perl -e "$leave" sh -c "trap '' TERM; $child" &
    until [ "$(cat pids 2> /dev/null | wc -l)" -eq 4 ]; do sleep 0.05; done
    echo ready; touch ready; wait"#;

/// The processes in the file `pids` that still run.
fn alive(sandbox: &Sandbox) -> Vec<String> {
    let runs = |pid: &&str| {
        let state = sandbox.program("ps", &["-o", "stat=", "-p", pid]).output().unwrap().stdout;
        !matches!(state.trim_ascii().first(), None | Some(b'Z'))
    };
    sandbox.read("pids").lines().filter(runs).map(str::to_owned).collect()
}

async fn run(sandbox: &Sandbox, line: &str) -> Finished {
    let (secrets, log) = (Secrets::default(), sandbox.path("logs/run.log"));
    Job { log: Some(&log), ..Job::shell(line, &sandbox.root, &secrets) }.run().await.unwrap()
}

#[tokio::test]
async fn cancelling_ends_the_whole_tree_and_nothing_else() {
    let (sandbox, secrets, cancel) = (Sandbox::empty(), Secrets::default(), Cancel::new());
    let other = Job::shell("until [ -e done ]; do sleep 0.1; done", &sandbox.root, &secrets).run();
    let unruly = async {
        let job = Job { cancel: cancel.clone(), ..Job::shell(UNRULY, &sandbox.root, &secrets) };
        let finished = job.stream(|_| cancel.cancel()).await.unwrap();
        let left = alive(&sandbox);
        sandbox.write("done", "");
        (finished.end, left)
    };
    let (unruly, other) = tokio::join!(unruly, other);
    assert_eq!(unruly, (End::Cancelled, vec![]));
    assert_eq!(other.unwrap().end, End::Exited(0));
}

#[tokio::test]
async fn children_left_by_a_normal_exit_are_ended_even_if_they_hold_the_pipe() {
    let sandbox = Sandbox::empty();
    let finished = run(&sandbox, "sleep 600 & echo $! > pids; printf 'no line end'; exit 3").await;
    assert_eq!((finished.end, finished.output.as_str()), (End::Exited(3), "no line end\n"));
    assert_eq!(alive(&sandbox), [""; 0]);
}

#[tokio::test]
async fn a_job_gets_sigterm_first_and_its_last_words_are_kept() {
    let (sandbox, secrets, cancel) = (Sandbox::empty(), Secrets::default(), Cancel::new());
    let job =
        Job::shell("trap 'echo saved; exit' TERM; echo ready; while :; do sleep 1; done", &sandbox.root, &secrets);
    let finished = Job { cancel: cancel.clone(), ..job }.stream(|_| cancel.cancel()).await.unwrap();
    assert!(finished.output.contains("saved\n"), "{finished:?}");
}

/// Not a test: the worker that the next test kills.
#[tokio::test]
#[ignore = "run by a_killed_worker_leaves_nothing_behind"]
async fn doomed_worker() {
    if let Some(dir) = std::env::var_os("DOOMED_IN") {
        Job::shell(UNRULY, dir.as_ref(), &Secrets::default()).run().await.unwrap();
    }
}

#[test]
fn a_killed_worker_leaves_nothing_behind() {
    let (sandbox, suite) = (Sandbox::empty(), std::env::current_exe().unwrap());
    let mut worker = sandbox.program(suite.to_str().unwrap(), &["--ignored", "agents::processes::doomed_worker"]);
    let mut worker = worker.env("DOOMED_IN", &sandbox.root).stdout(std::process::Stdio::null()).spawn().unwrap();
    eventually("the agent has started its children", || sandbox.path("ready").exists());
    assert_eq!(alive(&sandbox).len(), 4);
    worker.kill().and(worker.wait()).unwrap();
    eventually("they are gone", || {
        std::thread::sleep(Duration::from_millis(300));
        alive(&sandbox).is_empty()
    });
}

#[tokio::test]
async fn a_timeout_holds_against_silence_and_against_a_flood() {
    let (sandbox, secrets) = (Sandbox::empty(), Secrets::default());
    for line in ["sleep 600", "yes 'and again, and again, and again, and again, and again, and again, and again'"] {
        let job = Job { timeout: Some(Duration::from_millis(200)), ..Job::shell(line, &sandbox.root, &secrets) };
        assert_eq!(job.run().await.unwrap().end, End::TimedOut);
    }
}

#[tokio::test]
async fn endless_output_keeps_its_start_and_end_in_bounded_space() {
    let (sandbox, secrets) = (Sandbox::empty(), Secrets::default());
    let (log, mut longest) = (sandbox.path("run.log"), 0);
    let line = r"printf 'first \377\033[31mred\r\n'; head -c 9000000 /dev/zero | tr '\0' =; echo; echo last";
    let job = Job { log: Some(&log), ..Job::shell(line, &sandbox.root, &secrets) };
    let output = job.stream(|line| longest = line.text.len().max(longest)).await.unwrap().output;
    assert!(longest < MAX_LINE + 70_000);
    for (kept, most) in [(output, 66_000), (sandbox.read("run.log"), MAX_LOG + 50_000)] {
        assert!(kept.starts_with("first \u{fffd}red\n") && kept.ends_with("==\nlast\n"));
        assert!(kept.contains(" bytes cut …]") && kept.len() < most);
    }
}

#[tokio::test]
async fn a_log_holds_each_job_whole_and_in_order() {
    let sandbox = Sandbox::empty();
    let counted = run(&sandbox, "seq 10000").await.output;
    run(&sandbox, "echo second >&2").await;
    assert_eq!(counted, (1..=10_000).map(|number| format!("{number}\n")).collect::<String>());
    assert_eq!(sandbox.read("logs/run.log"), counted + "second\n");
}

#[tokio::test]
async fn a_large_input_blocks_nothing_whether_or_not_it_is_read() {
    let (sandbox, secrets, input) = (Sandbox::empty(), Secrets::default(), format!("{:=<99}\n", "").repeat(3000));
    for (line, expected) in [("cat", 3000), ("echo unread", 1)] {
        let mut lines = 0;
        let job = Job { stdin: &input, ..Job::shell(line, &sandbox.root, &secrets) };
        assert!(job.stream(|line| lines += usize::from(line.stream == Stream::Out)).await.unwrap().passed());
        assert_eq!(lines, expected);
    }
}

#[tokio::test]
async fn a_job_gets_no_board_token_under_any_name() {
    let (sandbox, mut secrets) = (Sandbox::empty(), Secrets::default());
    secrets.add_board_token("the-board-token");
    let env = [
        ("ASANA_TOKEN", "another"),
        ("GITHUB_TOKEN", "another"),
        ("GH_ENTERPRISE_TOKEN", "another"),
        ("INNOCENT", "Bearer the-board-token"),
        ("GITHUB_REPOSITORY", "kept"),
    ];
    let line = env.map(|(name, _)| format!("printf ${{{name}:--}}.")).join(";").replace("printf", "printf %s");
    let job = Job {
        env: env.map(|(name, value)| (name.into(), value.into())).into(),
        ..Job::shell(&line, &sandbox.root, &secrets)
    };
    assert_eq!(job.run().await.unwrap().output, "-.-.-.-.kept.\n");
}

#[tokio::test]
async fn secrets_are_masked_however_they_are_printed() {
    let (sandbox, mut secrets) = (Sandbox::empty(), Secrets::default());
    secrets.add("open-sesame");
    let line = r"printf open-; sleep 0.1; echo sesame; printf 'open-\033[1msesame\n'
        printf '%s\n' '-----BEGIN RSA PRIVATE KEY-----' MIIEow AAAA== '-----END RSA PRIVATE KEY-----' after";
    let (log, mut seen) = (sandbox.path("run.log"), String::new());
    let job = Job { log: Some(&log), ..Job::shell(line, &sandbox.root, &secrets) };
    let output = job.stream(|line| seen += &format!("{}\n", line.text)).await.unwrap().output;
    assert_eq!(output, "***\n***\n***\n***\n***\n-----END RSA PRIVATE KEY-----\nafter\n");
    assert_eq!([&seen, &sandbox.read("run.log")], [&output; 2]);
}

#[tokio::test]
async fn a_missing_program_and_a_missing_folder_are_told_apart() {
    let (sandbox, secrets) = (Sandbox::empty(), Secrets::default());
    let end = Job::argv("./nothing", vec![], &sandbox.root, &secrets).run().await.unwrap().end;
    assert!(end.to_string().starts_with("could not start: ./nothing: "), "{end}");
    let error = Job::shell("true", &sandbox.path("gone"), &secrets).run().await.unwrap_err();
    assert!(error.message.starts_with("cannot work in "), "{error}");
    assert_eq!(run(&sandbox, "kill -9 $$").await.end, End::Killed(9));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_orphan_that_left_the_session_and_cleared_its_environment_is_ended_too() {
    let sandbox = Sandbox::empty();
    let escape =
        r#"(env -i PATH="$PATH" perl -e 'use POSIX; setsid(); exec @ARGV' sh -c 'echo $$ > pids; exec sleep 600' &)"#;
    assert!(run(&sandbox, &format!("{escape}; until [ -s pids ]; do sleep 0.05; done")).await.passed());
    assert_eq!(alive(&sandbox), [""; 0]);
}
