//! Finding a card by its code, and a free code, on a project too large to list each time.

use sweepboard::error::Result;
use sweepboard::steer::{self, Adder, Draft};

use super::*;
use crate::fakes::asana;
use crate::fakes::seed::Shape;

const SHAPE: Shape = Shape { done: 600, backlog: 280, active: 4 };

async fn large(service: Service) -> Site {
    let site = Site::seeded(service, |world| world.seed(NAME, SHAPE));
    site.sweep().await;
    site
}

/// The title of the card that `name` means, and the calls that it took beyond finding the projects.
async fn find(site: &Site, name: &str) -> Result<(String, usize)> {
    let board = board::open(&site.config("here"), "")?;
    site.world().reset();
    board.projects().await?;
    let discovery = site.world().counts.calls;
    let found = steer::find(&*board::open(&site.config("here"), "")?, None, name).await?;
    Ok((found.card.title().to_owned(), site.world().counts.calls - 2 * discovery))
}

/// The new card's title, and the calls that it took to choose its code.
async fn add(site: &Site) -> (String, usize) {
    let config = site.config("here");
    let (board, draft) = (board::open(&config, "").unwrap(), Draft { title: "New".into(), ..Draft::default() });
    let project = steer::project(&*board, None).await.unwrap();
    site.world().reset();
    let mut adder = Adder::for_one(&*board, &config, &project, &draft).await.unwrap();
    let calls = site.world().counts.calls;
    (adder.add(&draft).await.unwrap().title().to_owned(), calls)
}

#[tokio::test]
async fn a_card_is_found_in_a_few_calls_and_by_a_listing_when_the_search_misses() {
    for &service in SERVICES {
        let site = large(service).await;
        site.add(Stage::Backlog, 900, "");
        let most = if site.is_github() { 2 } else { 4 };
        for number in [7, 601, 800, 900] {
            let (title, calls) = find(&site, &format!("app-{number}")).await.unwrap();
            assert!(title.contains(&code(number)) && calls <= most, "{title} took {calls} calls");
        }
        site.world().switches.insert(asana::BLIND_TYPEAHEAD);
        let card = site.id(801);
        site.world().card_mut(card).title = "app-0801: Spelt another way".into();
        assert_eq!(find(&site, "APP-801").await.unwrap().0, "app-0801: Spelt another way");
        assert!(find(&site, "APP-901").await.unwrap_err().message.contains("there is no card"));
    }
}

#[tokio::test]
async fn a_backlog_whose_threads_are_still_unread_needs_no_listing_either() {
    let site = Site::seeded(asana::SERVICE, |world| world.seed(NAME, Shape { done: 1, backlog: 700, active: 4 }));
    site.sweep().await;
    assert_eq!(find(&site, "APP-650").await.unwrap(), ("[APP-650] Task".into(), 4));
}

#[tokio::test]
async fn a_second_card_with_the_code_is_never_missed_though_no_search_shows_it() {
    for &service in SERVICES {
        let site = large(service).await;
        let (renamed, hidden) = (site.id(702), site.id(703));
        site.world().add_card(site.project, "backlog", "[APP-0700] New twin", "");
        site.world().rename(renamed, MAINTAINER, "[APP-0701] Renamed twin");
        site.world().card_mut(hidden).title = "[APP-0703] Old twin".into();
        site.add(Stage::Backlog, 703, "");
        for later in [false, true] {
            for name in ["APP-700", "APP-701", "APP-703"] {
                let error = find(&site, name).await.unwrap_err();
                assert!(error.message.starts_with("2 cards have the code"), "{name}, {later}: {error}");
            }
            // Once Done is counted again, the twins are no longer among the cards that changed.
            for _ in 0..2 {
                site.world().advance(4000);
                site.attempt().await;
            }
        }
    }
}

#[tokio::test]
async fn the_next_code_takes_no_listing_and_is_past_cards_that_no_sweep_has_seen() {
    for &service in SERVICES {
        let site = large(service).await;
        let most = if site.is_github() { 1 } else { 2 };
        assert_eq!(add(&site).await, ("[APP-885] New".into(), most));
        site.drag(885, Stage::Done);
        site.sweep().await;
        assert_eq!(add(&site).await, ("[APP-886] New".into(), most));
        site.add(Stage::Done, 950, "");
        assert_eq!(add(&site).await.0, "[APP-951] New");

        // With so many changes, it lists after all.
        (1000..1400).for_each(|number| _ = site.add(Stage::Backlog, number, ""));
        assert_eq!(add(&site).await.0, "[APP-1400] New");
    }
}

#[tokio::test]
async fn a_card_renamed_to_a_code_is_not_taken_for_the_one_that_the_search_misses() {
    let site = large(asana::SERVICE).await;
    let renamed = site.id(702);
    site.world().rename(renamed, MAINTAINER, "[APP-701] Renamed twin");
    site.world().switches.insert(asana::BLIND_TYPEAHEAD);
    assert!(find(&site, "APP-701").await.unwrap_err().message.starts_with("2 cards have the code"));
}
