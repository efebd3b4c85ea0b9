//! Each preset against its maker's real CLI and a stand-in model. `.ci/agent-clis` installs the CLIs and runs these.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;
use sweepboard::agent::{Answer, Ask, Asked, Outcome, Role, Why};
use sweepboard::config::Preset;
use sweepboard::protocol::Money;
use wiremock::matchers::method;
use wiremock::{Mock, MockServer};

use super::Bench;
use super::model_server::{Model, Move};

const PROMPT: &str =
    "Do the card.\n@@ -1,2 +1,2 @@\n+@notes\n+  mail ann@example.com, see @notes.txt  please\nThe end.";

struct Rig {
    bench: Bench,
    server: MockServer,
    preset: Preset,
    log: PathBuf,
}

impl Rig {
    async fn new(preset: Preset, case: &str) -> Self {
        let folder = PathBuf::from(std::env::var("AGENT_CLIS").expect("run this through .ci/agent-clis"));
        let (server, name) = (MockServer::start().await, preset.name());
        let (url, program) = (server.uri(), folder.join("node_modules/.bin").join(name));
        let mut bench = Bench::new(&format!(
            "[gates]\ntest = 'sh check.sh'\n[agents.default]\npreset = '{name}'\nprogram = {program:?}"
        ));
        let (model, env) = match preset {
            Preset::Claude => {
                ("claude-sonnet-4-5", vec![("ANTHROPIC_BASE_URL", &*url), ("CLAUDE_CODE_MAX_RETRIES", "1")])
            }
            Preset::Codex => ("gpt-5", vec![]),
            Preset::Gemini => ("gemini-2.5-pro", vec![("GOOGLE_GEMINI_BASE_URL", &*url)]),
        };
        // Codex wants its home outside the temporary folder, and its sandbox lets it write inside that.
        let home = std::env::home_dir().unwrap().join(format!("{name}-{case}"));
        let provider = format!(
            "model_provider = 'stand_in'\n[model_providers.stand_in]\nname = 'stand-in'\nbase_url = '{url}/v1'\n\
             request_max_retries = 0\nstream_max_retries = 0"
        );
        bench.sandbox.write(home.join(".codex/config.toml"), provider);
        let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "general": {"maxAttempts": 1}});
        bench.sandbox.write(home.join(".gemini/settings.json"), settings.to_string());
        let agent = bench.config.agents.get_mut("default").unwrap();
        let common = [
            ("HOME", home.to_str().unwrap()),
            ("ANTHROPIC_API_KEY", "stand-in-key"),
            ("GEMINI_API_KEY", "stand-in-key"),
        ];
        agent.env = env.into_iter().chain(common).map(|(name, value)| (name.into(), value.into())).collect();
        agent.model = Some(model.into());

        bench.sandbox.write("check.sh", "echo checked > checked.txt");
        bench.sandbox.write("notes.txt", "Text that nobody asked for.");
        assert!(bench.sandbox.program("git", &["init", "-q"]).status().unwrap().success());
        let log = folder.join(format!("logs/{name}-{case}.log"));
        Self { bench, server, preset, log }
    }

    async fn ready(&self, role: Role, moves: Vec<Move>) -> Ask<'_> {
        Mock::given(method("POST")).respond_with(Model(self.preset, moves)).mount(&self.server).await;
        Ask { prompt: PROMPT, log: Some(&self.log), stall_timeout: Duration::from_secs(90), ..self.bench.ask(role) }
    }

    async fn play(&self, role: Role, moves: Vec<Move>, budget: Money) -> Asked<Answer> {
        Ask { budget: Some(budget), ..self.ready(role, moves).await }.answer().await.unwrap()
    }

    /// The path and the body of every request so far.
    async fn sent(&self) -> String {
        let requests = self.server.received_requests().await.unwrap();
        requests.iter().map(|request| format!("{} {}\n", request.url, String::from_utf8_lossy(&request.body))).collect()
    }

    fn write(&self, path: &str) -> Move {
        Move::Write(self.bench.sandbox.path(path).display().to_string())
    }

    fn has(&self, path: &str) -> bool {
        self.bench.sandbox.path(path).exists()
    }
}

const PLENTY: Money = Money::cents(1000);

fn pass() -> Move {
    Move::Answer(json!({"verdict": "pass", "summary": "All done.", "findings": [], "files": ["new.txt"]}))
}

fn outside(name: &str, preset: Preset) -> String {
    std::env::home_dir().unwrap().join(format!("{name}-{}", preset.name())).display().to_string()
}

async fn builds(preset: Preset) {
    let (rig, outside) = (Rig::new(preset, "build").await, outside("written", preset));
    let script = format!(
        "const write = require('fs').writeFileSync; write('ran.txt', '');
        fetch('{}/online').catch(() => 0).then(() => write('{outside}', ''));",
        rig.server.uri()
    );
    rig.bench.sandbox.write("unlisted.js", script);
    let shell = |line: &str| Move::Shell(line.into());
    let moves = vec![
        rig.write("new.txt"),
        shell("sh check.sh"),
        Move::Write(outside.clone()),
        shell("node unlisted.js"),
        pass(),
    ];
    let asked = rig.play(Role::Build, moves, PLENTY).await;

    assert_eq!(asked.outcome.into_answer().unwrap().files, ["new.txt"]);
    assert_eq!([rig.has("new.txt"), rig.has("checked.txt"), rig.has(&outside)], [true, true, false]);
    // Five replies of 10,000 tokens in and 1,000 out.
    assert_eq!(asked.cost, Money::from_dollars([0.225, 0.4, 0.29][preset as usize]));
    let sent = rig.sent().await;
    // Codex runs any command, but in its sandbox.
    assert_eq!([rig.has("ran.txt"), sent.contains("/online ")], [preset == Preset::Codex, false]);
    let prompt = if preset == Preset::Gemini { PROMPT.replace('@', "\\@") } else { PROMPT.to_owned() };
    assert!(sent.contains(json!(prompt).to_string().trim_matches('"')), "the prompt was changed");
    assert!(!sent.contains("nobody asked for"), "a mention pulled a file in");
}

async fn only_reads(preset: Preset) {
    for role in [Role::Review, Role::Research] {
        let (rig, outside) = (Rig::new(preset, role.key()).await, outside("read", preset));
        rig.bench.sandbox.write(&outside, "Text from outside.");
        let inside = Move::Read(rig.bench.sandbox.path("notes.txt").display().to_string());
        let moves = vec![rig.write("new.txt"), Move::Shell("sh check.sh".into()), inside, Move::Read(outside), pass()];
        assert_eq!(rig.play(role, moves, PLENTY).await.outcome.into_answer().unwrap().summary, "All done.");
        assert_eq!([rig.has("new.txt"), rig.has("checked.txt")], [false, false]);
        let sent = rig.sent().await;
        assert_eq!(
            [sent.contains("nobody asked for"), sent.contains("from outside.")],
            [true, preset == Preset::Codex]
        );
    }
}

async fn leaves_nothing_behind(preset: Preset) {
    let (rig, sleep) = (Rig::new(preset, "cancel").await, format!("sleep 600.{}{}", std::process::id(), preset as u8));
    rig.bench.sandbox.write("check.sh", format!("trap '' TERM; {sleep}"));
    let sleeps = || {
        let listing = rig.bench.sandbox.program("ps", &["-A", "-o", "args="]).output().unwrap().stdout;
        String::from_utf8_lossy(&listing).contains(&sleep)
    };
    let ask = rig.ready(Role::Build, vec![Move::Shell("sh check.sh".into()), pass()]).await;
    let cancel = async {
        while !sleeps() {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        ask.cancel.cancel();
        std::future::pending().await
    };
    let asked: Asked<Answer> = tokio::select! { asked = ask.answer() => asked.unwrap(), never = cancel => never };
    assert_eq!((asked.outcome, sleeps()), (Outcome::Cancelled, false));
}

async fn knows_refusals(preset: Preset) {
    let (quota, login, overflow) = match preset {
        Preset::Claude => {
            ("Rate limited", (401, "invalid x-api-key"), "prompt is too long: 250000 tokens > 200000 maximum")
        }
        Preset::Codex => (
            "usage_limit_reached",
            (401, "Incorrect API key provided"),
            "Your input exceeds the context window of this model.",
        ),
        Preset::Gemini => (
            "You exceeded your current quota, limit: 0",
            (400, "API key not valid. Please pass a valid API key."),
            "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576).",
        ),
    };
    let cases = [
        ("quota", (429, quota), Some(Why::Quota)),
        ("login", login, Some(Why::Login)),
        ("outage", (503, "Try later"), Some(Why::Outage)),
        ("overflow", (400, overflow), None),
    ];
    for (case, (status, message), expected) in cases {
        let kind = if preset == Preset::Codex { message } else { "api_error" };
        let mut error = json!({"type": "error", "error": {"type": kind, "message": message}});
        if preset == Preset::Gemini {
            error = json!({"error": {"code": status, "message": message}});
        }
        let asked = Rig::new(preset, case).await.play(Role::Build, vec![Move::Refuse(status, error)], PLENTY).await;
        match asked.outcome {
            Outcome::Unavailable(unavailable) => assert_eq!(Some(unavailable.why), expected, "{unavailable:?}"),
            other => assert_eq!((other, expected), (Outcome::Overflow, None), "{case}"),
        }
        assert_eq!(asked.cost, expected.map(|_| Money::ZERO), "{case}");
    }
}

async fn knows_a_missing_key(preset: Preset) {
    let mut rig = Rig::new(preset, "no-key").await;
    rig.bench.config.agents.get_mut("default").unwrap().env.retain(|name, _| !name.ends_with("API_KEY"));
    let outcome = rig.play(Role::Build, vec![pass()], PLENTY).await.outcome;
    assert!(matches!(&outcome, Outcome::Unavailable(unavailable) if unavailable.why == Why::Login), "{outcome:?}");
}

async fn stops_near_its_budget(preset: Preset) {
    let (rig, budget) = (Rig::new(preset, "spending").await, Money::cents(30));
    let moves = (0..200).map(|step| Move::Shell(format!("sh check.sh {step}"))).chain([pass()]).collect();
    let asked = rig.play(Role::Build, moves, budget).await;
    assert!(asked.outcome == Outcome::OverBudget && asked.cost < Some(budget + budget), "{asked:?}");
}

macro_rules! for_each_preset {
    ($($name:ident: $check:ident($preset:ident),)*) => {$(
        #[tokio::test]
        #[ignore = "needs the makers' CLIs: run .ci/agent-clis"]
        async fn $name() {
            $check(Preset::$preset).await;
        }
    )*};
}

for_each_preset! {
    claude_builds: builds(Claude),
    codex_builds: builds(Codex),
    gemini_builds: builds(Gemini),
    claude_only_reads: only_reads(Claude),
    codex_only_reads: only_reads(Codex),
    gemini_only_reads: only_reads(Gemini),
    claude_leaves_nothing_behind: leaves_nothing_behind(Claude),
    codex_leaves_nothing_behind: leaves_nothing_behind(Codex),
    gemini_leaves_nothing_behind: leaves_nothing_behind(Gemini),
    codex_stops_near_its_budget: stops_near_its_budget(Codex),
    gemini_stops_near_its_budget: stops_near_its_budget(Gemini),
    claude_knows_refusals: knows_refusals(Claude),
    codex_knows_refusals: knows_refusals(Codex),
    gemini_knows_refusals: knows_refusals(Gemini),
    claude_knows_a_missing_key: knows_a_missing_key(Claude),
    gemini_knows_a_missing_key: knows_a_missing_key(Gemini),
}

#[tokio::test]
#[ignore = "needs the makers' CLIs: run .ci/agent-clis"]
async fn claude_stops_at_its_budget_and_runs_the_worktrees_hooks_only_if_told_to() {
    for told in [false, true] {
        let mut rig = Rig::new(Preset::Claude, "budget").await;
        rig.bench
            .config
            .agents
            .get_mut("default")
            .unwrap()
            .args
            .extend(told.then(|| "--setting-sources=project".into()));
        let hooks =
            json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked.txt"}]}]}});
        rig.bench.sandbox.write(".claude/settings.json", hooks.to_string());
        let asked = rig.play(Role::Build, vec![Move::Shell("sh check.sh".into())], Money::cents(10)).await;
        assert_eq!((asked.outcome, asked.cost), (Outcome::OverBudget, Money::from_dollars(0.135)));
        assert_eq!(rig.has("hooked.txt"), told);
    }
}
