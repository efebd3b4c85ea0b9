//! Batches of writes, and what can go wrong in the middle of one.

use std::time::{Duration, SystemTime};

use chrono::TimeDelta;
use sweepboard::error::ErrorKind;
use sweepboard::model::{Back, Completion, Edit};
use sweepboard::protocol::Stage;
use wiremock::ResponseTemplate;

use super::{ASSIGNED, Desk, HEADER, add_cards, shop};
use crate::fakes::github::{self, CLOSE_CLOSED_FAILS};
use crate::fakes::{At, Fake, Id, MAINTAINER, Service, When};

async fn one_card() -> (Fake, Id, Desk, sweepboard::model::Card) {
    let (fake, project) = shop();
    let id = add_cards(&fake, project, "backlog", 1..2)[0];
    fake.world().advance(60);
    let desk = Desk::at(fake.open("")).await;
    let card = desk.card("APP-1").await;
    fake.world().reset();
    (fake, id, desk, card)
}

fn comments(count: usize) -> Vec<Edit> {
    (0..count).map(|number| Edit::Comment(format!("note {number}"))).collect()
}

#[tokio::test]
async fn a_header_edit_keeps_every_other_byte() {
    let (fake, id, desk, _) = one_card().await;
    let text = |header: &str| format!("A note \r\n{header}\r\n\r\n- two spaces  \r\nbare\nend\r");
    fake.world().describe(id, MAINTAINER, &text(HEADER));
    desk.edit(&desk.card("APP-1").await, Edit::Header(ASSIGNED.into())).await;
    assert_eq!(fake.world().cards[&id].description, text(ASSIGNED));
}

#[tokio::test]
async fn a_description_at_the_limit_is_refused_whole_and_a_long_title_is_cut() {
    let (fake, id, desk, _) = one_card().await;
    let full = format!("{HEADER}\n{}", "é".repeat(65_535 - HEADER.len()));
    fake.world().describe(id, MAINTAINER, &full);
    let edits = vec![Edit::Header(ASSIGNED.into()), Edit::Title("é".repeat(300))];
    assert_eq!(desk.write(&desk.card("APP-1").await, edits, None).await, [Some(ErrorKind::Failed), None]);
    let card = fake.world().cards[&id].clone();
    assert_eq!((card.description, card.title.chars().count()), (full, 256));
}

#[tokio::test]
async fn a_request_that_is_cut_off_goes_on_in_smaller_ones() {
    let (fake, _, desk, card) = one_card().await;
    fake.world().github().mutation_limit = Some(10);
    assert_eq!(desk.write(&card, comments(45), None).await, [None; 45]);
    assert_eq!(fake.world().comments_of("APP-1"), (0..45).map(|number| format!("note {number}")).collect::<Vec<_>>());

    // The limit is remembered, so no later request is cut off.
    fake.world().reset();
    assert_eq!(desk.write(&card, comments(20), None).await, [None; 20]);
    assert_eq!(fake.world().counts.requests, 2);
}

#[tokio::test]
async fn a_write_that_is_repeated_keeps_what_a_person_did_meanwhile() {
    let (fake, id, desk, card) = one_card().await;
    fake.world().fail(At::Write(1), When::Before, 502);
    fake.world().before(At::Request(2), move |world| world.describe(id, MAINTAINER, &format!("{HEADER}\nMine")));
    assert_eq!(desk.write(&card, vec![Edit::Header(ASSIGNED.into())], None).await, [None]);
    assert_eq!(fake.world().cards[&id].description, format!("{ASSIGNED}\nMine"));

    let card = desk.card("APP-1").await;
    fake.world().reset();
    fake.world().fail(At::Write(1), When::Before, 502);
    fake.world().before(At::Request(2), move |world| world.drag(id, "done"));
    assert_eq!(desk.write(&card, vec![Edit::Move(Stage::Build)], None).await, [Some(ErrorKind::Stale)]);
    assert_eq!(fake.world().column_of("APP-1"), "7 - Done");
}

#[tokio::test]
async fn a_header_edit_that_had_to_wait_out_a_rate_limit_reads_the_card_again() {
    let refusal = |status| ResponseTemplate::new(status).insert_header("retry-after", "6");
    let fake = Fake::start(Service { refusal, ..github::SERVICE });
    let project = fake.world().add_project(super::NAME);
    let id = add_cards(&fake, project, "backlog", 1..2)[0];
    let desk = Desk::at(fake.open("")).await;
    let card = desk.card("APP-1").await;
    fake.world().fail(At::Containing("updateIssue".into()), When::Before, 429);
    fake.world().describe(id, MAINTAINER, &format!("{HEADER}\nMine"));
    assert_eq!(desk.write(&card, vec![Edit::Header(ASSIGNED.into())], None).await, [None]);
    assert_eq!(fake.world().cards[&id].description, format!("{ASSIGNED}\nMine"));
}

#[tokio::test]
async fn a_failed_write_is_not_repeated_behind_a_later_one() {
    let (fake, id, desk, card) = one_card().await;
    fake.world().fail(At::Write(1), When::Before, 200);
    let edits = vec![Edit::Header(format!("{ASSIGNED} [PRIORITY:low]")), Edit::Header(ASSIGNED.into())];
    assert_eq!(desk.write(&card, edits, None).await, [Some(ErrorKind::Failed), None]);
    assert_eq!(fake.world().cards[&id].description, ASSIGNED);
}

#[tokio::test]
async fn a_comment_that_is_slow_to_show_is_not_posted_twice() {
    let (fake, _, desk, card) = one_card().await;
    fake.world().faults.comment_lag = TimeDelta::minutes(5);
    fake.world().fail(At::Write(1), When::After, 502);
    assert_eq!(desk.write(&card, comments(1), None).await, [Some(ErrorKind::Failed)]);
    assert_eq!(fake.world().comments_of("APP-1"), ["note 0"]);
}

#[tokio::test]
async fn closing_works_on_an_issue_that_a_workflow_has_just_closed() {
    for wanted in [Completion::Completed, Completion::Cancelled] {
        let (fake, id, desk, card) = one_card().await;
        let project = fake.world().projects[0].id;
        fake.world().add_workflows(project);
        fake.world().switches.insert(CLOSE_CLOSED_FAILS);
        assert_eq!(desk.write(&card, vec![Edit::Move(Stage::Done), Edit::Complete(wanted)], None).await, [None; 2]);
        assert_eq!(fake.world().cards[&id].completion, wanted);
    }
}

#[tokio::test]
async fn a_card_archived_after_it_was_read_stays_archived() {
    let (fake, id, desk, card) = one_card().await;
    fake.world().card_mut(id).places[0].archived = true;
    assert_eq!(desk.write(&card, vec![Edit::Move(Stage::Build)], None).await, [Some(ErrorKind::Stale)]);
    assert!(desk.read(&card, Back::Nothing).await.archived);
}

#[tokio::test]
async fn the_limit_on_new_content_stops_the_writes_that_the_deadline_leaves_no_time_for() {
    let (fake, _, desk, card) = one_card().await;
    fake.world().github().content_left = Some(2);
    let failures = desk.write(&card, comments(25), Some(SystemTime::now() + Duration::from_secs(55))).await;
    assert_eq!(failures, [&[None; 2][..], &[Some(ErrorKind::Limited); 23]].concat());
    assert_eq!(fake.world().counts.requests, 1);
}
