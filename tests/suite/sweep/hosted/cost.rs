//! What a sweep costs, as the services count it.

use super::*;
use crate::fakes::seed::Shape;
use crate::fakes::{Counts, asana, github};

async fn swept(service: Service, shape: Shape) -> Site {
    let site = Site::seeded(service, |world| world.seed(NAME, shape));
    assert_eq!(site.sweep().await.dispatched, 4);
    site
}

async fn counted(site: &Site) -> (Report, Counts) {
    site.world().reset();
    let report = site.sweep().await;
    let counts = site.world().counts.clone();
    println!("{} requests, {} calls, {} writes", counts.requests, counts.calls, counts.writes);
    (report, counts)
}

/// The cost of the second sweep, which has nothing to do.
async fn idle(site: &Site) -> Counts {
    let (report, counts) = counted(site).await;
    assert_eq!(report.actions, []);
    counts
}

#[tokio::test]
async fn an_idle_sweep_of_asana_makes_few_calls_in_few_rounds() {
    let site = swept(asana::SERVICE, Shape::USUAL).await;
    let calls = idle(&site).await.calls;
    assert!(calls <= 45, "{calls} calls");

    // A busy machine can only make requests seem to follow one another, so the best of a few tries counts.
    let mut rounds = usize::MAX;
    for latency in [100, 400, 1600] {
        if rounds > 15 {
            site.world().reset();
            site.world().faults.latency = Duration::from_millis(latency);
            site.sweep().await;
            rounds = site.world().counts.rounds;
        }
    }
    println!("{rounds} rounds");
    assert!(rounds <= 15, "{rounds} rounds");
}

#[tokio::test]
async fn a_sweep_of_github_makes_few_requests() {
    let site = swept(github::SERVICE, Shape::USUAL).await;
    let requests = idle(&site).await.requests;
    assert!(requests <= 7, "{requests} requests");

    // Three verdicts, and three cards that get the slots.
    let running: Vec<usize> =
        (0..20).map(|nth| Shape::USUAL.active_card(nth)).filter(|&card| site.header(card).slot.is_some()).collect();
    site.post(running[0], "[TEST:PASS]");
    site.post(running[1], "[TEST:REJECT] The total is wrong.");
    site.post(running[2], "[BUILD:BLOCKED]");
    let (report, counts) = counted(&site).await;
    assert_eq!((report.transitioned, report.dispatched), (3, 3));
    assert!(counts.requests <= 13, "{} requests for {:#?}", counts.requests, counts.log);
}

#[tokio::test]
async fn six_verdicts_and_their_new_runs_cost_github_no_more() {
    let shape = Shape { done: 70, ..Shape::USUAL };
    let mut site = Site::seeded(github::SERVICE, |world| world.seed(NAME, shape));
    site.more = "[slots.\"T2..T21\"]".into();
    site.sweep().await;
    let verdicts = [BUILT, REVIEWED, "[RESEARCH:COMPLETE]", "[TEST:PASS]", "[LINT:FAIL]", "[REVIEW:REJECT]"];
    verdicts.into_iter().enumerate().for_each(|(nth, verdict)| site.post(shape.active_card(nth), verdict));
    let (report, counts) = counted(&site).await;
    assert_eq!(report.dispatched, 6);
    assert!(counts.requests <= 13, "{} requests for {:#?}", counts.requests, counts.log);
}

#[tokio::test]
async fn done_cards_cost_nothing() {
    for &service in SERVICES {
        let shape = |done| Shape { done, backlog: 20, active: 20 };
        let (few, many) = (swept(service, shape(70)).await, swept(service, shape(7000)).await);
        assert_eq!(idle(&few).await.calls, idle(&many).await.calls);
        many.shows("Completed: 7000/7040 tasks");
    }
}

#[tokio::test]
async fn a_waiting_card_costs_a_call_only_when_it_has_changed() {
    for &service in SERVICES {
        let shape = |backlog| Shape { done: 5, backlog, active: 20 };
        let (few, many) = (swept(service, shape(2)).await, swept(service, shape(70)).await);
        let calls = idle(&many).await.calls;
        assert_eq!(idle(&few).await.calls, calls);
        many.ask(shape(70).backlog_card(50), "Any news?");
        assert!((calls + 1..=calls + 4).contains(&counted(&many).await.1.calls));
        many.sweep().await;
        assert_eq!(idle(&many).await.calls, calls);
    }
}

fn add_projects(world: &mut World, count: usize, shape: Shape) -> Id {
    (0..count).map(|nth| world.seed(&format!("[SDLC] Part {nth}"), shape)).min().unwrap()
}

#[tokio::test]
async fn fifty_small_projects_are_swept_well_inside_the_lock() {
    for &service in SERVICES {
        let site = Site::seeded(service, |world| add_projects(world, 50, Shape { done: 3, backlog: 0, active: 0 }));
        site.sweep().await;
        let Counts { calls, requests, .. } = idle(&site).await;
        if site.is_github() {
            assert!(requests <= 12, "{requests} requests");
        } else {
            let config = site.config("here");
            let a_minute = config.board.kind.hosted().unwrap().service.requests_per_minute as usize;
            let minutes = config.limits.lock_timeout.duration().as_secs() as usize / 60;
            assert!(calls <= 2 + 50 * 10 && calls <= a_minute * minutes / 2, "{calls} calls");
        }
    }
}

#[tokio::test]
async fn long_lists_among_many_projects_are_read_to_their_ends() {
    let shape = Shape { done: 1, backlog: 130, active: 0 };
    let site = Site::seeded(github::SERVICE, |world| add_projects(world, 6, shape));
    let config = site.config("here");
    let look = sweep::look(&config, &*board::open(&config, "").unwrap()).await.unwrap();
    assert_eq!(look.snapshot.cards().count(), 6 * 131);
}

#[tokio::test]
async fn a_small_asana_project_shows_every_open_card_in_whatever_order_it_is_listed() {
    for ordered in [true, false] {
        let site = swept(asana::SERVICE, Shape { done: 150, backlog: 0, active: 4 }).await;
        site.world().switches.extend((!ordered).then_some(asana::UNORDERED_PROJECTS));
        let calls = idle(&site).await.calls;
        assert!(!ordered || calls <= 16, "{calls} calls");
        // It is still ticked off, so a list of open tasks would miss it.
        site.drag(150, Stage::Backlog);
        site.sweep().await;
        assert_eq!((site.at(150), site.completion(150)), ("Backlog".into(), Completion::Open));
        site.shows("Completed: 149/154 tasks");
    }
}

#[tokio::test]
async fn new_projects_get_their_status_cards_at_a_cost_that_grows_in_step() {
    let mut costs = Vec::new();
    for count in [4, 12] {
        let add = |world: &mut World| (0..count).map(|nth| world.add_project(&format!("[SDLC] {nth}"))).min().unwrap();
        costs.push(counted(&Site::seeded(asana::SERVICE, add)).await.1.calls);
    }
    assert!(costs[1] <= 3 * costs[0], "{costs:?}");
}

#[tokio::test]
async fn a_long_history_costs_asana_no_call() {
    let site = swept(asana::SERVICE, Shape { done: 1, backlog: 0, active: 4 }).await;
    let (calls, card) = (idle(&site).await.calls, site.id(2));
    let description = site.description(card);
    (0..80).for_each(|_| site.world().describe(card, MAINTAINER, &description));
    assert_eq!(idle(&site).await.calls, calls);
}
