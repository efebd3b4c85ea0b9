//! Seeded mutations of real inputs, fed to each parser. `SWEEPBOARD_FUZZ=10m` runs each for that long.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use sweepboard::agent::transcript::Transcript;
use sweepboard::config::{Config, Span};
use sweepboard::model::{Back, Card, Edit, Loaded, Project, Snapshot};
use sweepboard::protocol::facts::Facts;
use sweepboard::protocol::{Header, TagKind, scan, sections, tag, text, time};

use crate::support::Sandbox;

const CARD: &str = include_str!("../../conventions/card-template.md");
const HEADER: &str = "[SLOT:T2] [STAGE:Needs Human] [RETRY:2] [COST:~$1.40] [RUN:3] [PARKED:Build blocked: no key] \
    [LOST:1 T4] [ALLOWED:2 ~$1] [SINCE:2027-01-02T10:00:00Z] [READ:2027-01-02T09:00:00Z/2 00ab12] [PENDING:build retry] [AGENT:x]";
const PIECES: [&str; 40] = [
    "[",
    "]",
    "\n",
    "\r\n",
    "\r",
    "\n\n",
    "```",
    "~~~",
    "`",
    "> ",
    "**",
    "- ",
    "    ",
    "\t",
    ":",
    "\"",
    "\\",
    "(",
    ")",
    "{",
    "}",
    ",",
    "é",
    "🎉",
    "\u{feff}",
    "\u{a0}",
    "<!--",
    "-->",
    "## ",
    "### ",
    "## Comments",
    "[HOLD]",
    "/resume",
    "APP-1",
    "99999999999999999999",
    "-1",
    "1e999",
    "null",
    "---",
    "### 2027-01-02T10:00:00Z T2\n> ",
];

fn mutate(random: &mut fastrand::Rng, samples: &[&str]) -> String {
    let mut chars: Vec<char> = samples[random.usize(..samples.len())].chars().collect();
    for _ in 0..random.usize(1..8) {
        let at = random.usize(..=chars.len());
        let end = (at + random.usize(..40)).min(chars.len());
        match random.u8(..6) {
            0 => drop(chars.drain(at..end)),
            1 => chars.truncate(at.max(chars.len() / 2)),
            2 => drop(chars.splice(at..at, chars[at..end].repeat(random.usize(1..5)))),
            3 => drop(chars.splice(at..at, TagKind::ALL[random.usize(..TagKind::ALL.len())].tag().to_string().chars())),
            _ => drop(chars.splice(at..at, PIECES[random.usize(..PIECES.len())].chars())),
        }
    }
    chars.into_iter().collect()
}

/// Fails with the first input for which `check` panics. The samples go first as they are: some once broke a parser.
fn fuzz(name: &str, quick: usize, samples: &[&str], mut check: impl FnMut(&str)) {
    let span = std::env::var("SWEEPBOARD_FUZZ").ok().map(|span| span.parse::<Span>().unwrap().duration());
    let (mut random, start, mut inputs) = (fastrand::Rng::with_seed(1), Instant::now(), 0);
    while span.map_or(inputs < quick, |span| start.elapsed() < span) {
        let input = samples.get(inputs).map_or_else(|| mutate(&mut random, samples), |&sample| sample.to_owned());
        assert!(catch_unwind(AssertUnwindSafe(|| check(&input))).is_ok(), "{name} failed on {input:?}");
        inputs += 1;
    }
    println!("{name}: {inputs} inputs");
}

#[test]
fn no_text_breaks_the_tag_scanner_or_gets_out_of_a_quote() {
    let samples = [
        "**[BUILD:COMPLETE]** [LINT:PASS] [RUN:2]\nCost: ~$0.42\n> [HOLD]",
        "/priority high\n[BUILD:BLOCKED reason=\"a]\"] [REVIEW:PAS]",
    ];
    fuzz("tags", 2000, &samples, |input| {
        let _ = (scan::tags(input), scan::prose(input), scan::slip(input));
        let ours = tag::comment(
            [TagKind::Parked.tag()],
            &format!("Said {}\n{}", text::inert(input, 60), text::quote(input, 90)),
        );
        assert_eq!(scan::tags(&ours), [TagKind::Parked.tag()]);
    });
}

#[test]
fn any_header_is_mended_in_one_step() {
    fuzz("headers", 2000, &[HEADER, "[PARKED:Build\" blocked] [ALLOWED:2 ~$\"1]"], |input| {
        let _ = Facts::parse(input);
        let line = input.split(['\n', '\r']).next().unwrap();
        let mended = Header::parse(line).0.to_string();
        let (again, fault) = Header::parse(&mended);
        assert_eq!((again.to_string(), fault), (mended, None));
    });
}

fn assert_settles(config: &Config, card: &Card) {
    let project = Project { marked: true, ..Project::default() };
    let loaded = Loaded { project, cards: vec![card.clone()], done_listed: true, ..Loaded::default() };
    let mut snapshot = Snapshot { projects: vec![loaded], ..Snapshot::default() };
    sweepboard::planner::settle(&mut snapshot, config, time::parse("2027-01-02T10:05:00Z").unwrap());
    assert_eq!(snapshot.projects[0].cards[0].fault, card.fault);
}

#[test]
fn any_card_file_takes_a_header_and_a_comment_and_keeps_the_rest() {
    let sandbox = Sandbox::new("");
    let config = Arc::new(Config::load(Some(&sandbox.path("sweepboard.toml"))).unwrap());
    let board = sweepboard::board::open(&config, "T2").unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let card = format!(
        "# [APP-1] x\n\n{HEADER}\n\n## Dependencies\n- APP-2\n\n## Comments\n\n### 2027-01-02T10:00:00Z T2\n> [LINT:PASS]\n\n[HOLD] typed\n"
    );
    let ancient = "# x\n## Comments\n\n### 1013-01-02T10:00:00Z T2\n> [SECURITY:CRITICAL]\n";
    fuzz("card files", 150, &[&card, CARD, &format!("{card}\n\t"), ancient], |input| {
        sandbox.write("board/p/3-build/APP-1.md", input);
        runtime.block_on(async {
            let read = async || board.read("p", "3-build/APP-1.md", Back::Whole).await.unwrap().unwrap();
            let before = read().await;
            let _ =
                (sections::predicted_files(before.description()), sections::verification_command(before.description()));
            assert_settles(&config, &before);
            let line = Header { retry: 7, ..Header::default() }.to_string();
            board.edit("p", &before, Edit::Header(line.clone())).await.unwrap();
            board.edit("p", &read().await, Edit::Comment("[TEST:PASS]".into())).await.unwrap();
            let after = read().await;
            assert_eq!(
                (after.header_line(), after.code(), after.depends()),
                (Some(line.as_str()), before.code(), before.depends())
            );
            assert_eq!(after.comments().last().map(|comment| comment.body.as_str()), Some("[TEST:PASS]"));
        });
    });
}

#[test]
fn a_plan_file_is_read_or_its_fault_is_named() {
    let config = Config::parse("", "/x/sweepboard.toml".into()).unwrap();
    let samples =
        [include_str!("../../fixtures/plans/shop.json"), include_str!("../../fixtures/plans/team-dag-login.json")];
    fuzz("plan files", 500, &samples, |input| {
        let (plan, findings) = sweepboard::intake::parse(&config, "team-dag-login.json", input.as_bytes());
        assert!(plan.is_some() || !findings.faults.is_empty());
    });
}

#[test]
fn no_agent_output_gives_an_answer_that_is_not_an_object() {
    let agents = "[agents.a]\npreset = \"claude\"\n[agents.b]\npreset = \"codex\"\n[agents.c]\npreset = \"gemini\"\n[agents.d]\ncommand = [\"x\"]";
    let config = Config::parse(agents, "/x/sweepboard.toml".into()).unwrap();
    let recorded = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/agents/recorded")).unwrap();
    let mut samples: Vec<String> =
        recorded.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    samples.sort();
    fuzz("agent output", 200, &samples.iter().map(String::as_str).collect::<Vec<_>>(), |input| {
        for agent in config.agents.values() {
            let mut transcript = Transcript::new(agent);
            input.lines().for_each(|line| transcript.out(line));
            transcript.close();
            let _ = (transcript.cost(), transcript.reset(chrono::DateTime::UNIX_EPOCH));
            assert!(transcript.answer().ok().is_none_or(|answer| answer.is_object()));
        }
    });
}
