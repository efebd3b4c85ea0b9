//! Finding projects and listing their cards.

use chrono::TimeDelta;
use sweepboard::error::ErrorKind;
use sweepboard::model::{Back, Completion, Edit, Scope, Want, Write};
use sweepboard::protocol::Stage;

use super::{ASSIGNED, Desk, HEADER, NAME, add_cards, requests, shop};
use crate::fakes::github::{self, AUTOMATION, NO_PROJECT_SCOPE, OLD_SCHEMA, OWNER_IS_USER, PULL_LINKED, SEARCH_LAGS};
use crate::fakes::{At, Fake, Kind, MAINTAINER, Switch, TOKEN, When};

#[tokio::test]
async fn what_a_sweep_asks_for_takes_the_same_few_requests_however_long_done_is() {
    for done in [700, 7000] {
        let (fake, project) = shop();
        add_cards(&fake, project, "done", 1000..1000 + done);
        add_cards(&fake, project, "backlog", 100..380);
        add_cards(&fake, project, "build", 1..21);
        let board = fake.open("");
        let project = board.projects().await.unwrap().projects.remove(0);
        assert_eq!(requests(&fake), 1);

        let status = project.status().unwrap();
        let want = Want { project: project.id.clone(), card: status.id.clone(), back: Back::To(status.created) };
        let mut fetched = board.fetch(&[(&project.id, Scope::Open)], &[want]).await;
        let open = fetched.lists.remove(0).unwrap();
        assert_eq!((open.len(), requests(&fake)), (300, 3));

        let comment = |card| Write { project: &project.id, card, edit: Edit::Comment("x".into()) };
        let results = board.write(&open[..20].iter().map(comment).collect::<Vec<_>>(), None).await;
        assert!(results.iter().all(Result::is_ok));
        assert_eq!(requests(&fake), 1);
    }
}

#[tokio::test]
async fn fifty_projects_are_found_and_listed_many_to_a_request() {
    let fake = Fake::start(github::SERVICE);
    fake.world().switches.insert(OWNER_IS_USER);
    for number in 0..50 {
        let project = fake.world().add_project(&format!("[SDLC] {number}"));
        fake.world().add_card(project, "needs human", "SDLC Status", "[STATUS]");
        add_cards(&fake, project, "backlog", 1..3);
    }
    let board = fake.open("");
    let projects = board.projects().await.unwrap().projects;
    assert_eq!((projects.len(), requests(&fake)), (50, 2));
    let lists: Vec<_> = projects.iter().map(|project| (&*project.id, Scope::Open)).collect();
    assert!(board.fetch(&lists, &[]).await.lists.into_iter().all(|list| list.unwrap().len() == 2));
    assert_eq!(requests(&fake), 2);
}

#[tokio::test]
async fn a_project_that_the_search_misses_is_found_and_a_later_namesake_is_not() {
    let (fake, _) = shop();
    fake.world().add_project(NAME);
    fake.world().switches.insert(SEARCH_LAGS);
    let found = fake.open(&format!("[projects.\"{NAME}\"]")).projects().await.unwrap().projects;
    assert!(found.len() == 1 && found[0].status().is_some() && found[0].notes[0].contains("same name"), "{found:?}");
}

#[tokio::test]
async fn a_project_with_no_status_field_has_a_fault_of_its_own() {
    let (fake, _) = shop();
    fake.world().add_project_with("[SDLC] Bare", &[""; 0]);
    let found = fake.open("").projects().await.unwrap().projects;
    assert!(found[0].fault.is_none() && found[1].fault.as_ref().unwrap().contains("called Status"), "{found:?}");
}

#[tokio::test]
async fn a_card_that_leaves_an_earlier_page_hides_no_other() {
    let (fake, project) = shop();
    let cards = add_cards(&fake, project, "backlog", 1..151);
    fake.world().advance(60);
    add_cards(&fake, project, "done", 200..260);
    fake.world().switches.insert(Switch::PositionalCursors);
    let desk = Desk::at(fake.open("")).await;
    fake.world().reset();
    fake.world().before(At::Request(2), move |world| world.drag(cards[0], "done"));
    let titles = desk.titles(Scope::Open).await;
    assert!(titles.len() == 149 && titles.contains(&"[APP-101] x".to_owned()));
}

#[tokio::test]
async fn a_card_dragged_from_a_later_page_to_a_column_already_listed_is_not_lost() {
    let (fake, project) = shop();
    let cards = add_cards(&fake, project, "backlog", 1..151);
    add_cards(&fake, project, "done", 200..260);
    let desk = Desk::at(fake.open("")).await;
    fake.world().reset();
    fake.world().before(At::Request(2), move |world| world.drag(cards[120], "build"));
    assert_eq!(desk.titles(Scope::Open).await.len(), 150);
}

#[tokio::test]
async fn a_lagging_index_hides_no_new_card_and_misplaces_no_moved_one() {
    let (fake, project) = shop();
    let moved = add_cards(&fake, project, "backlog", 1..3);
    fake.world().advance(600);
    fake.world().github().item_lag = TimeDelta::seconds(300);
    fake.world().drag(moved[0], "build");
    fake.world().drag(moved[1], "done");
    add_cards(&fake, project, "backlog", 3..4);
    let desk = Desk::at(fake.open("")).await;
    assert_eq!(desk.titles(Scope::Open).await, ["[APP-1] x", "[APP-3] x"]);
    assert_eq!(desk.titles(Scope::Active).await, ["[APP-1] x"]);
    assert_eq!(desk.titles(Scope::Done).await, ["[APP-2] x"]);
}

#[tokio::test]
async fn a_renamed_column_is_still_listed_even_if_no_filter_can_name_it() {
    for name in ["Build", "3 - \"Build\""] {
        let (fake, project) = shop();
        add_cards(&fake, project, "build", 1..2);
        add_cards(&fake, project, "done", 2..70);
        let desk = Desk::at(fake.open("")).await;
        fake.world().project_mut(project).columns[3].name = name.into();
        assert_eq!(desk.titles(Scope::Active).await, ["[APP-1] x"]);
    }
}

#[tokio::test]
async fn pages_are_halved_after_a_timeout_and_a_rate_limit_is_waited_out() {
    let (fake, project) = shop();
    add_cards(&fake, project, "backlog", 1..121);
    fake.world().github().page_limit = Some(50);
    fake.world().fail(At::Request(1), When::Before, 403);
    assert_eq!(Desk::at(fake.open("")).await.titles(Scope::Open).await.len(), 120);
}

#[tokio::test]
async fn archived_and_cancelled_cards_say_so() {
    let (fake, project) = shop();
    let cards = [add_cards(&fake, project, "done", 1..3), add_cards(&fake, project, "backlog", 3..4)].concat();
    fake.world().complete(cards[1], Completion::Cancelled);
    for card in [cards[0], cards[2]] {
        fake.world().card_mut(card).places[0].archived = true;
    }
    let desk = Desk::at(fake.open("")).await;
    let (done, cancelled, shelved) = (desk.card("APP-1").await, desk.card("APP-2").await, desk.card("APP-3").await);
    assert_eq!((done.column, done.archived, cancelled.completion), (Stage::Done, true, Some(Completion::Cancelled)));
    assert_eq!((shelved.column, shelved.column_name.as_deref()), (Stage::Aside, Some("Archived")));

    let back = desk.edit(&shelved, Edit::Move(Stage::Build)).await;
    assert_eq!((back.column, back.archived), (Stage::Build, false));
}

#[tokio::test]
async fn drafts_and_hidden_items_are_reported_and_pull_requests_left_out() {
    let (fake, project) = shop();
    let team = fake.world().add_project("Team");
    for project in [project, team] {
        for (kind, title) in
            [(Kind::Draft, "[APP-1] x"), (Kind::Draft, "Idea"), (Kind::Pull, "[APP-2] x"), (Kind::Redacted, "")]
        {
            let card = fake.world().add_card(project, "backlog", title, "");
            fake.world().card_mut(card).kind = kind;
        }
    }
    let board = fake.open("[projects.Team]");
    let projects = board.projects().await.unwrap().projects;
    assert_eq!(projects[0].notes, ["only issues are cards, so the sweep leaves out 1 pull request"]);
    for (project, titles) in projects.iter().zip([&["[APP-1] x", "Idea", ""][..], &["[APP-1] x"]]) {
        let cards = board.list(&project.id, Scope::Open).await.unwrap();
        assert_eq!(cards.iter().map(|card| card.title()).collect::<Vec<_>>(), titles);
        assert!(cards.iter().all(|card| card.fault.is_some()));
        assert!(board.edit(&project.id, &cards[0], Edit::Header(HEADER.into())).await.is_err());
    }
    assert_eq!(fake.world().counts.writes, 0);
}

#[tokio::test]
async fn a_workflows_move_is_told_from_a_persons() {
    for timeline in [true, false] {
        let (fake, project) = shop();
        {
            let mut world = fake.world();
            world.add_workflows(project);
            world.github().workflows.retain(|_, workflow| timeline || workflow.1 != PULL_LINKED);
            let [closed, dragged, linked] =
                [1, 2, 3].map(|n| world.add_card(project, "build", &format!("[APP-{n}] x"), ASSIGNED));
            world.close_issue(closed, Completion::Completed);
            world.drag(dragged, "done");
            world.advance(2);
            world.close_issue(dragged, Completion::Completed);
            let review = world.column(project, "review");
            world.move_item(linked, project, review, if timeline { AUTOMATION } else { MAINTAINER });
        }
        let desk = Desk::at(fake.open("")).await;
        assert!(desk.found().await.notes[0].contains("\"Item closed\""));
        for (code, automated) in [("APP-1", true), ("APP-2", false), ("APP-3", timeline)] {
            assert_eq!(desk.read(&desk.card(code).await, Back::Nothing).await.moved_by_automation, automated, "{code}");
        }
    }
}

#[tokio::test]
async fn an_older_server_is_asked_only_what_it_knows_and_still_shows_archived_done_cards() {
    for path in ["/api/graphql", "/graphql"] {
        let (fake, project) = shop();
        add_cards(&fake, project, "build", 1..2);
        let archived = add_cards(&fake, project, "done", 2..70)[0];
        fake.world().card_mut(archived).places[0].archived = true;
        fake.world().switches.insert(OLD_SCHEMA);
        let mut config = (*fake.parsed("")).clone();
        config.board.api_url = Some(fake.url() + path);
        let desk = Desk::at(sweepboard::board::open(&config.into(), "").unwrap()).await;
        // Behind an address that is not Enterprise Server's, it takes one refusal to find out.
        assert_eq!(std::mem::take(&mut fake.world().violations).len(), usize::from(path == "/graphql"));
        assert!(desk.found().await.status().is_some());
        assert_eq!((desk.titles(Scope::Open).await.len(), desk.titles(Scope::Done).await.len()), (1, 68));
    }
}

#[tokio::test]
async fn a_wrong_token_scope_owner_or_repository_is_named() {
    let (fake, _) = shop();
    let refusal = async |from: &str, to: &str| {
        let text = format!("{}token_command = [\"echo\", \"{TOKEN}\"]", fake.config()).replace(from, to);
        let config = sweepboard::config::Config::parse(&text, "/sweepboard.toml".into()).unwrap();
        let error = sweepboard::board::open(&config.into(), "").unwrap().projects().await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Usage, "{error}");
        error.with_hint()
    };
    assert!(refusal(TOKEN, "expired").await.contains("`project` and `repo` scopes"));
    assert!(refusal("owner = \"acme", "owner = \"acne").await.contains("board.owner"));
    assert!(refusal("acme/shop", "shoop").await.contains("no repository acme/shoop"));
    fake.world().switches.insert(NO_PROJECT_SCOPE);
    assert!(refusal("", "").await.contains("`project` and `repo` scopes"));
}
