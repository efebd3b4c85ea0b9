//! The simulator against the planner on a whole board, and forecasts against other simulated runs.

use chrono::TimeDelta;
use fastrand::Rng;
use sweepboard::config::{Config, Span};
use sweepboard::forecast::{self, Future, Habits, Played, Question, Start, simulate};
use sweepboard::model::{CardText, Comment, Loaded, Snapshot};
use sweepboard::planner;
use sweepboard::protocol::facts::{Facts, Share};
use sweepboard::protocol::{Money, Stage, Time, time};
use sweepboard::watch::history::{self, Outcome, PastRun};

use super::graphs;

const AT_ONCE: Span = Span::seconds(0);

fn config(text: &str) -> Config {
    Config::parse(text, "/shop/sweepboard.toml".into()).unwrap()
}

fn noon() -> Time {
    time::parse("2027-01-02T12:00:00Z").unwrap()
}

/// Cards with dependencies, shared files, research, priorities and reports.
fn mixed_board(cards: usize, random: &mut Rng) -> Snapshot {
    graphs::board((0..cards).map(|task| {
        let tags = ["[PRIORITY:high]", "[PRIORITY:low]", "[KIND:report]"].get(random.usize(..15)).unwrap_or(&"");
        let needs: Vec<usize> = (0..random.usize(..3).min(task)).map(|_| random.usize(..task)).collect();
        let files = format!("- src/{}.rs\n- tests/{}.rs", random.usize(..cards / 5), random.usize(..cards / 2));
        let research = if random.bool() { "x" } else { " " };
        let sections = format!("## Predicted Files\n{files}\n## Research Triggers\n- [{research}] New API");
        format!("{tags}{}{sections}", graphs::dependencies(&needs))
    }))
}

/// Deals the cards out to three projects, of which the last has a share of one slot.
fn in_three_projects(mut board: Snapshot) -> Snapshot {
    let whole = board.projects.remove(0);
    for (at, name) in ["shop", "blog", "docs"].into_iter().enumerate() {
        let mut loaded = Loaded { cards: whole.cards.iter().skip(at).step_by(3).cloned().collect(), ..whole.clone() };
        let share = (at == 2).then_some(Share { slots: 1, reserve: false });
        loaded.status.text = CardText::new("", Facts { share, ..Facts::default() }.describe(""));
        loaded.project.name = name.to_owned();
        board.projects.push(loaded);
    }
    board
}

fn plain_board(cards: usize) -> Snapshot {
    graphs::board(vec![String::new(); cards])
}

/// Twenty runs of each stage, all `minutes` long, that end as `outcome` says.
fn habits(minutes: u64, cents: u64, outcome: impl Fn(Stage, usize) -> Outcome) -> Habits {
    let run = |stage, nth| PastRun {
        stage,
        outcome: outcome(stage, nth),
        ended: noon(),
        seconds: Some(minutes * 60),
        cost: Some(Money::cents(cents)),
        commit: None,
        tags: Vec::new(),
        why: String::new(),
    };
    let runs: Vec<_> = (0..20).flat_map(|nth| Stage::ACTIVE.map(|stage| run(stage, nth))).collect();
    Habits::learn(&runs, &config("").limits)
}

fn question(samples: usize) -> Question {
    Question { projects: vec![0], samples: Some(samples), ..Question::default() }
}

/// Posts the future's comments on the whole board, and expects each sweep to start the very same runs.
fn replay(start: &Start, config: &Config, future: &Future, step: i64) -> Snapshot {
    let (mut board, mut config, mut posted) = (start.snapshot.clone(), config.clone(), 0);
    config.limits.heartbeat_timeout = config.limits.max_run_time;
    let swept = |run: &Played| (run.ended + step - 1) / step * step;
    let mut sweeps: Vec<i64> = future.runs.iter().flat_map(|run| [run.began, swept(run)]).collect();
    sweeps.sort_unstable();
    sweeps.dedup();
    for clock in sweeps {
        let now = start.time + TimeDelta::seconds(clock);
        let mut post = |board: &mut Snapshot, run: &Played, body: String| {
            posted += 1;
            let comment = Comment { id: posted.to_string(), body, created: now, trusted: true, ..Comment::default() };
            board.card_mut(start.place(run.card)).thread.get_or_insert_default().comments.push(comment);
        };
        future.runs.iter().filter(|run| swept(run) == clock).for_each(|run| post(&mut board, run, run.verdict()));
        let view = planner::settle(&mut board, &config, now);
        let planned: Vec<_> = view.runs.iter().filter(|run| !run.started).map(|r| (r.slot, r.place, r.stage)).collect();
        let begun = || future.runs.iter().filter(|run| run.began == clock);
        let mut simulated: Vec<_> = begun().map(|run| (run.slot, start.place(run.card), run.stage)).collect();
        simulated.sort_unstable();
        assert_eq!(simulated, planned, "after {clock} seconds");
        begun().for_each(|run| post(&mut board, run, format!("[{}:STARTED]", run.stage)));
        // A read gives the planner's own comments their ids.
        for loaded in &mut board.projects {
            let threads = loaded.cards.iter_mut().chain([&mut loaded.status]).filter_map(|card| card.thread.as_mut());
            for comment in threads.flat_map(|thread| &mut thread.comments).filter(|comment| comment.id.is_empty()) {
                posted += 1;
                comment.id = posted.to_string();
            }
        }
        board.actions.clear();
    }
    board
}

#[test]
fn a_simulation_starts_the_same_runs_as_the_planner_on_the_whole_board() {
    let configs = ["", "[slots.\"T2..T10\"]", "[slots.\"T2..T3\"]", "[limits]\ndaily_cost = 6"];
    for (seed, text) in configs.into_iter().cycle().take(16).enumerate() {
        let config = config(&format!("{text}\n[projects.blog]\nrepo = \"blog\""));
        let (board, every) = (mixed_board(18, &mut Rng::with_seed(seed as u64)), if seed % 8 < 4 { 1 } else { 900 });
        let start = Start::new(if seed < 8 { board } else { in_three_projects(board) }, &config, noon());
        let future = simulate(&start, &config, &Habits::default(), Span::seconds(every), seed as u64);
        let board = replay(&start, &config, &future, every as i64);
        assert!(board.cards().all(|(_, card)| card.column == Stage::Done), "seed {seed}");
        let cost: Money = board.cards().map(|(_, card)| card.header().unwrap().cost).sum();
        assert_eq!(future.fates.iter().map(|fate| fate.cost).sum::<Money>(), cost, "seed {seed}");
    }
}

#[test]
fn runs_with_other_seeds_fall_about_the_median_and_under_the_90th_percentile() {
    let (config, habits) = (config(""), Habits::default());
    let start = Start::new(mixed_board(9, &mut Rng::with_seed(1)), &config, noon());
    let estimate = forecast::forecast(&start, &config, &habits, &question(100)).unwrap().estimate;
    let others: Vec<Future> = (1000..1100).map(|seed| simulate(&start, &config, &habits, AT_ONCE, seed)).collect();
    let in_time =
        estimate.finish.map(|by| others.iter().filter(|it| it.seconds() <= (by - noon()).num_seconds()).count());
    let cost = |future: &Future| future.fates.iter().map(|fate| fate.cost).sum::<Money>();
    let in_budget = estimate.cost.map(|most| others.iter().filter(|future| cost(future) <= most).count());
    assert!((35..=65).contains(&in_time.median) && (80..=97).contains(&in_time.p90), "{in_time:?}");
    // Costs come in steps of one retry, so many equal the percentile.
    assert!((40..=75).contains(&in_budget.median) && (82..=99).contains(&in_budget.p90), "{in_budget:?}");
}

#[test]
fn habits_learnt_from_the_threads_of_one_run_foretell_the_next() {
    let config = config("[limits]\nmax_retries = 50\ndaily_cost = 1000");
    let fails = |stage, nth| if stage == Stage::Test && nth < 6 { Outcome::Failed } else { Outcome::Passed };
    let (truth, start) = (habits(7, 5, fails), Start::new(plain_board(40), &config, noon()));
    let lived = replay(&start, &config, &simulate(&start, &config, &truth, AT_ONCE, 1), 1);
    let past: Vec<PastRun> = lived.cards().flat_map(|(_, card)| history::runs(card.comments())).collect();
    let learnt = forecast::forecast(&start, &config, &Habits::learn(&past, &config.limits), &question(10)).unwrap();
    assert_eq!(learnt.stages.iter().map(|basis| basis.source).collect::<Vec<_>>()[..2], ["default", "history"]);
    assert_eq!((learnt.stages[1].minutes, learnt.stages[2].failure_rate), (7.0, 0.0));
    // A card takes 3 / 0.7 + 1 runs, on four slots.
    let runs = 40.0 * (3.0 / 0.7 + 1.0);
    let ratios = [
        learnt.estimate.hours.median / (runs * 7.0 / 60.0 / 4.0),
        learnt.estimate.cost.median.dollars() / (runs * 0.05),
    ];
    assert!(ratios.iter().all(|ratio| (0.75..1.25).contains(ratio)), "{ratios:?}");
}

#[test]
fn the_daily_budget_holds_work_until_midnight() {
    let config = config("[limits]\ndaily_cost = 4");
    let chain = graphs::board([String::new(), graphs::dependencies(&[0]), graphs::dependencies(&[1])]);
    let habits = habits(15, 100, |_, _| Outcome::Passed);
    let estimate =
        forecast::forecast(&Start::new(chain, &config, noon()), &config, &habits, &question(3)).unwrap().estimate;
    // Each card takes an hour and a whole day's money.
    assert_eq!(
        (estimate.hours.p90, estimate.budget_wait_hours.p90, estimate.cost.p90),
        (37.0, 34.0, Money::cents(1200))
    );
}

#[test]
fn a_history_of_nothing_but_failure_still_ends_and_counts_the_stops() {
    for outcome in [Outcome::Failed, Outcome::Stopped, Outcome::Lost] {
        let (config, habits) = (config(""), habits(1, 1, |_, _| outcome));
        let forecast = forecast::forecast(&Start::new(plain_board(2), &config, noon()), &config, &habits, &question(1));
        let forecast = forecast.unwrap();
        assert_eq!((forecast.cards, forecast.estimate.stops.median), (2, 6), "{outcome:?}");
    }
}
