//! Presets, with a script in place of the CLI. `recorded/` holds what the real CLIs printed against a stand-in model,
//! less ids, times and a few long fields.

use std::time::Duration;

use chrono::{SubsecRound, TimeDelta, Utc};
use serde_json::json;
use sweepboard::agent::transcript::Transcript;
use sweepboard::agent::{Answer, Ask, Asked, Outcome, Reply, Role, Why};
use sweepboard::protocol::Money;

use super::Bench;

pub fn recorded(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/suite/agents/recorded/{name}.jsonl", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A CLI that notes its arguments and the files that they name, prints `events`, and then runs `last`.
fn cli(preset: &str, settings: &str, events: &str, last: &str) -> Bench {
    let gates = "[gates]\ntest = \"./check --all && sh -c 'anything'\"";
    let bench = Bench::new(&format!("{gates}\n[agents.default]\npreset = '{preset}'\nprogram = './cli'\n{settings}"));
    let note = r#"cat > prompt; for arg; do case $arg in /*) cat "$arg";; *) printf '%s ' "$arg";; esac; done > args"#;
    bench.program("cli", &format!("{note}\ncat events\n{last}"));
    bench.sandbox.write("events", events);
    bench
}

async fn replay(name: &str, settings: &str, exit: u8) -> Asked<Answer> {
    cli(name.split('-').next().unwrap(), settings, &recorded(name), &format!("exit {exit}")).build().await
}

async fn arguments(preset: &str, settings: &str, role: Role) -> String {
    let bench = cli(preset, settings, &recorded(&format!("{preset}-build")), "");
    Ask { budget: Some(Money::cents(250)), ..bench.ask(role) }.answer::<Answer>().await.unwrap();
    bench.sandbox.read("args")
}

fn why(outcome: &Outcome<Answer>) -> Option<Why> {
    if let Outcome::Unavailable(unavailable) = outcome { Some(unavailable.why) } else { None }
}

#[tokio::test]
async fn each_cli_gives_its_answer_and_a_cost() {
    // Each run used 50,000 tokens in and 5,000 out. Only Claude Code names dollars.
    let prices = "prices = { input = 2, output = 10 }";
    for (name, settings, dollars) in
        [("claude-build", prices, 0.225), ("codex-build", prices, 0.15), ("gemini-build", "", 0.29)]
    {
        let asked = replay(name, settings, 0).await;
        assert_eq!(asked.outcome.into_answer().unwrap().files, ["new.txt"], "{name}");
        assert_eq!(asked.cost, Money::from_dollars(dollars), "{name}");
    }
}

#[tokio::test]
async fn refusals_are_told_apart_and_are_free_only_before_the_model_has_replied() {
    let cases = [
        ("claude-quota", 1, Why::Quota),
        ("claude-no-key", 1, Why::Login),
        ("codex-quota", 1, Why::Quota),
        ("codex-login", 1, Why::Login),
        ("codex-outage", 1, Why::Outage),
        ("gemini-quota", 173, Why::Quota),
        ("gemini-login", 144, Why::Login),
        ("gemini-outage", 247, Why::Outage),
    ];
    for (name, exit, expected) in cases {
        let asked = replay(name, "", exit).await;
        assert_eq!((why(&asked.outcome), asked.cost), (Some(expected), Some(Money::ZERO)), "{name}: {asked:?}");

        let preset = name.split('-').next().unwrap();
        let reply = match preset {
            "claude" => json!({"type": "assistant", "message": {"id": "a"}}),
            "codex" => json!({"type": "item.completed", "item": {"type": "file_change"}}),
            _ => json!({"type": "tool_use"}),
        };
        let asked = cli(preset, "", &format!("{reply}\n{}", recorded(name)), &format!("exit {exit}")).build().await;
        assert!(why(&asked.outcome) == Some(expected) && asked.cost != Some(Money::ZERO), "{name}: {asked:?}");
    }
    for name in ["claude-overflow", "codex-overflow", "gemini-overflow"] {
        assert_eq!(replay(name, "", 1).await.outcome, Outcome::Overflow, "{name}");
    }
    assert_eq!(replay("claude-budget", "", 1).await.outcome, Outcome::OverBudget);
}

#[tokio::test]
async fn claude_waits_for_the_reset_that_it_names() {
    let reset = Utc::now().trunc_subsecs(0) + TimeDelta::hours(3);
    let limit =
        json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": reset.timestamp()}});
    let outcome = cli("claude", "", &format!("{limit}\n{}", recorded("claude-quota")), "").build().await.outcome;
    assert!(matches!(&outcome, Outcome::Unavailable(unavailable) if unavailable.until == reset), "{outcome:?}");
}

#[tokio::test]
async fn an_answer_without_the_closing_event_is_a_crash() {
    for preset in ["claude", "codex", "gemini"] {
        let events = recorded(&format!("{preset}-build"));
        let outcome = cli(preset, "", events.trim_end().rsplit_once('\n').unwrap().0, "").build().await.outcome;
        assert!(matches!(&outcome, Outcome::Crashed(how) if how.contains("before it had finished")), "{outcome:?}");
    }
}

#[tokio::test]
async fn claude_is_priced_in_mid_run_and_each_message_counts_once() {
    let usage = json!({"input_tokens": 100_000, "cache_read_input_tokens": 1_000_000, "output_tokens": 10_000});
    let message = |id| format!("{}\n", json!({"type": "assistant", "message": {"id": id, "usage": usage}}));
    let bench = cli("claude", "model = 'sonnet'", &["a", "a", "a", "b"].map(message).concat(), "sleep 600");
    let asked: Asked<Answer> =
        Ask { budget: Some(Money::cents(100)), ..bench.ask(Role::Build) }.answer().await.unwrap();
    assert_eq!((asked.outcome, asked.cost), (Outcome::OverBudget, Some(Money::cents(150))));
}

#[tokio::test]
async fn a_cli_that_counts_tokens_only_at_its_end_is_stopped_by_an_estimate() {
    for preset in ["codex", "gemini"] {
        let events = recorded(&format!("{preset}-build"));
        let steps: Vec<&str> = events.lines().filter(|line| line.contains("check.sh")).collect();
        let bench = cli(preset, "", &(steps.join("\n") + "\n"), "while sleep 0.01; do cat events; done");
        let budget = Some(Money::cents(100));
        let asked: Asked<Answer> = Ask { budget, ..bench.ask(Role::Build) }.answer().await.unwrap();
        assert!(asked.outcome == Outcome::OverBudget && asked.cost > budget, "{preset}: {asked:?}");
    }
}

#[test]
fn the_estimate_is_ahead_of_a_cold_cache_at_first_and_leaves_a_long_build_under_the_default_cap() {
    // Cents for a request of 10,000 tokens in and 1,000 out, with nothing cached.
    for (preset, cold) in [("codex", 8), ("gemini", 6)] {
        let events = recorded(&format!("{preset}-build"));
        let is_step = |line: &&str| line.contains("check.sh") || line.contains(r#""output":"""#);
        let bench = cli(preset, "", "", "");
        let mut transcript = Transcript::new(&bench.config.agents["default"]).prompted("Do the card.");
        for tools_used in 1..=80 {
            events.lines().filter(is_step).for_each(|line| transcript.out(line));
            let (estimate, real) = (transcript.cost().unwrap(), Money::cents(cold * tools_used));
            assert!(estimate >= real || tools_used > 20, "{preset}, {tools_used}: {estimate:?}");
            assert!(estimate < Money::cents(700), "{preset}, {tools_used}: {estimate:?}");
        }
    }
}

#[tokio::test]
async fn a_cli_that_hangs_is_judged_by_what_it_last_said() {
    let reconnecting = json!({"type": "error", "message": "Reconnecting... 2/5"}).to_string() + "\n";
    let ask = async |events: &str| {
        let bench = cli("codex", "", events, "sleep 600");
        Ask { stall_timeout: Duration::from_secs(3), ..bench.ask(Role::Build) }
            .answer::<Answer>()
            .await
            .unwrap()
            .outcome
    };
    let done = recorded("codex-build");
    let (offline, done) = tokio::join!(ask(&reconnecting), ask(&done));
    assert_eq!(why(&offline), Some(Why::Outage));
    assert_eq!(done.into_answer().unwrap().summary, "All done.");
}

#[tokio::test]
async fn only_a_builder_may_write_and_nobody_skips_the_checks() {
    let presets = [
        ("claude", "--permission-mode acceptEdits", "--tools Read,Grep,Glob"),
        ("codex", "--sandbox workspace-write", "--sandbox read-only"),
        ("gemini", "--approval-mode auto_edit", "toolName = [\"*\"]\ndecision = \"deny\""),
    ];
    for (preset, writes, reads) in presets {
        for role in [Role::Build, Role::Research, Role::Review, Role::Plan] {
            let args = arguments(preset, "build_args = ['--for-builds']", role).await;
            let builds = role == Role::Build;
            assert_eq!([args.contains(writes), args.contains("--for-builds")], [builds; 2], "{args}");
            assert!(builds || (args.contains(reads) && !args.contains("Bash")), "{args}");
            assert!(!["danger", "bypass", "yolo"].iter().any(|word| args.contains(word)), "{args}");
        }
    }
}

#[tokio::test]
async fn settings_reach_the_command_line_and_replace_our_own() {
    let settings = "model = 'opus'\nallow = ['cargo add']\nargs = ['--permission-mode=auto']";
    let args = arguments("claude", settings, Role::Build).await;
    for part in ["--model opus", "--max-budget-usd 2.5", "Bash(cargo add:*)", "Bash(./check --all:*)", "-mode=auto"] {
        assert!(args.contains(part), "{part} is not in {args}");
    }
    assert!(!args.contains("acceptEdits") && !args.contains("Bash(sh"), "{args}");
}

#[tokio::test]
async fn codex_gets_a_strict_schema_for_any_kind_of_answer() {
    #[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
    struct Plan {
        steps: Vec<Step>,
    }
    #[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
    struct Step {
        #[serde(default)]
        format: u32,
    }
    impl Reply for Plan {}

    let message =
        json!({"type": "item.completed", "item": {"type": "agent_message", "text": r#"{"steps": [{"format": 2}]}"#}});
    let bench = cli("codex", "", &format!("{message}\n{}", json!({"type": "turn.completed"})), "");
    let asked = bench.ask(Role::Plan).answer().await.unwrap();
    assert_eq!((asked.outcome, asked.cost), (Outcome::Answered(Plan { steps: vec![Step { format: 2 }] }), None));
    let step = &sweepboard::agent::last_object(&bench.sandbox.read("args")).unwrap()["$defs"]["Step"];
    assert_eq!((&step["required"], &step["additionalProperties"]), (&json!(["format"]), &json!(false)));
    assert_eq!(step["properties"]["format"], json!({"type": "integer", "minimum": 0}));
}

#[tokio::test]
async fn the_log_tells_the_run_in_words_and_masks_a_secret_sent_in_pieces() {
    let piece = |text| json!({"type": "message", "role": "assistant", "content": text, "delta": true});
    let events =
        format!("{}\n{}\n{{\"type\":\"new\"}}\n{}", piece("Key: open-"), piece("sesame."), recorded("gemini-build"));
    let mut bench = cli("gemini", "", &events, "");
    bench.secrets.add("open-sesame");
    let log = bench.sandbox.path("run.log");
    Ask { log: Some(&log), ..bench.ask(Role::Build) }.answer::<Answer>().await.unwrap();
    let log = bench.sandbox.read("run.log");
    let start = "Key: ***.\n{\"type\":\"new\"}\nModel: gemini-2.5-pro\n> write_file /project/new.txt\n> run_shell_command sh check.sh\n";
    assert!(log.starts_with(start) && log.contains("\"summary\": \"All done.\""), "{log}");
}
