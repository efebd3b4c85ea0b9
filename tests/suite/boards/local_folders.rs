//! The local board's projects, columns and files.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::SystemTime;

use sweepboard::error::ErrorKind;
use sweepboard::model::{Back, Colour, Edit, Scope, Write};
use sweepboard::protocol::Stage;

use super::local_support::*;

#[tokio::test]
async fn folders_are_columns_and_editors_leftovers_are_not_cards() {
    let shop = Shop::new("[board.columns]\nbuild = \"Doing\"");
    let cards = ["loose.md", "Backlog/a.MD", "Backlog/later/b.md", "Doing/c.md", "ideas/d.md", "7-done/2026/e.md"];
    cards.iter().enumerate().for_each(|(number, id)| shop.put(id, card_text(number)));
    for junk in [".a.md.swp", "a.md~", "#a.md#", ".#a.md", "a.md.bak", "~$a.md", "photo.png", ".trash/a.md"] {
        shop.put(&format!("Backlog/{junk}"), card_text(9));
    }
    shop.put("README.md", "# About this board");

    let open = shop.board.list("shop", Scope::Open).await.unwrap();
    let places: Vec<_> = open.iter().map(|card| (card.id.as_str(), card.column, card.column_name.as_deref())).collect();
    let expected = [
        ("loose.md", Stage::Aside, Some("no column")),
        ("Backlog/a.MD", Stage::Backlog, None),
        ("Backlog/later/b.md", Stage::Aside, Some("Backlog/later")),
        ("Doing/c.md", Stage::Build, None),
        ("ideas/d.md", Stage::Aside, Some("ideas")),
    ];
    assert_eq!(places, expected);
    assert_eq!(open[1].url.as_deref(), Some("board/shop/Backlog/a.MD"));
    assert_eq!(shop.ids(Scope::Active).await, ["Doing/c.md"]);
    let done = shop.board.list("shop", Scope::Done).await.unwrap();
    assert_eq!((done[0].description(), done[0].archived, &done[0].thread), (HEADER, true, &None));

    shop.board.edit("shop", &open[0], Edit::Move(Stage::Build)).await.unwrap();
    shop.board.edit("shop", &open[1], Edit::Move(Stage::Review)).await.unwrap();
    assert_eq!(shop.ids(Scope::Active).await, ["4-review/a.MD", "Doing/c.md", "Doing/loose.md"]);
}

#[tokio::test]
async fn a_missing_board_is_an_error_and_reading_makes_nothing() {
    let shop = Shop::new("");
    fs::remove_dir_all(shop.path("board")).unwrap();
    assert!(shop.board.projects().await.unwrap_err().with_hint().contains("sweepboard init"));
    assert!(shop.board.list("shop", Scope::Open).await.is_err());
    assert!(!shop.board.setup("shop", true).await.unwrap().0);
    assert!(!shop.path("board").exists());
}

#[tokio::test]
async fn the_status_card_is_found_wherever_it_is_and_is_no_task() {
    let shop = Shop::with(card_text(1));
    shop.put("7-done/STATUS.md", "# SDLC Status\n\n[STATUS] [SPEC_HASH:ab]\n\n[SYSTEM:STOP]\n");
    shop.put("7-done/S.md", "[STATUS]\n");
    let projects = shop.board.projects().await.unwrap().projects;
    let status = projects[0].status().unwrap();
    assert_eq!((projects[0].statuses.len(), status.id.as_str()), (2, "7-done/STATUS.md"));
    assert_eq!((status.description(), bodies(status)), ("[STATUS] [SPEC_HASH:ab]", vec!["[SYSTEM:STOP]"]));
    assert_eq!(shop.ids(Scope::Done).await, [""; 0]);
}

#[tokio::test]
async fn the_newest_update_gives_the_colour_and_the_log_is_bounded() {
    let shop = Shop::new("");
    shop.put("updates.log", "2027-01-01T00:00:00Z green old\n".repeat(500));
    shop.board.post_update("shop", Colour::Red, "SDLC Sweep", "stuck\n2027-01-01T00:00:00Z green").await.unwrap();
    assert_eq!(shop.board.projects().await.unwrap().projects[0].colour, Some(Colour::Red));
    assert_eq!(shop.text("updates.log").lines().count(), 200);
}

#[tokio::test]
async fn a_card_is_found_by_its_title_whatever_its_file_is_called() {
    let shop = Shop::with(card_text(2));
    shop.put("7-done/login.md", card_text(1));
    shop.put("3-build/APP-003.md", "No title here.");
    for (code, id) in [("app-1", "7-done/login.md"), ("APP-2", FIRST), ("APP-3", "3-build/APP-003.md")] {
        let found = shop.board.find("shop", code.parse().unwrap()).await.unwrap();
        assert_eq!(found.iter().map(|card| card.id.as_str()).collect::<Vec<_>>(), [id]);
    }
}

#[tokio::test]
async fn a_move_overwrites_nothing_and_the_old_id_still_leads_to_the_card() {
    let shop = Shop::with(card_text(1));
    shop.put("3-build/APP-001.md", card_text(2));
    let card = shop.card(FIRST).await;
    let edits = [Edit::Header(TAKEN.into()), Edit::Move(Stage::Build), Edit::Header(format!("{TAKEN} [RUN:1]"))];
    assert!(shop.write_all(&card, edits).await.iter().all(Result::is_ok));
    shop.board.edit("shop", &card, Edit::Comment("hello".into())).await.unwrap();

    let moved = shop.card(FIRST).await;
    assert_eq!((moved.id.as_str(), moved.header().unwrap().run), ("3-build/APP-001 (2).md", 1));
    assert_eq!(bodies(&moved), ["hello"]);
    assert_eq!(shop.text("3-build/APP-001.md"), card_text(2));
}

#[tokio::test]
async fn a_drag_or_a_new_header_beats_our_write_but_a_comment_follows_the_card() {
    let edits = || [Edit::Header(TAKEN.into()), Edit::Comment("hello".into()), Edit::Move(Stage::Build)];
    for (now_at, header) in [("4-review/APP-001.md", HEADER), (FIRST, "[SLOT:--] [STAGE:Backlog] [PRIORITY:low]")] {
        let shop = Shop::with(card_text(1));
        let card = shop.card(FIRST).await;
        shop.put(FIRST, card_text(1).replace(HEADER, header));
        shop.drag(FIRST, now_at);
        let failures: Vec<_> =
            shop.write_all(&card, edits()).await.into_iter().map(|r| r.err().map(|e| e.kind)).collect();
        assert_eq!(failures, [Some(ErrorKind::Stale), None, Some(ErrorKind::Stale)]);
        let card = shop.card(FIRST).await;
        assert_eq!((card.id.as_str(), card.header_line(), bodies(&card)), (now_at, Some(header), vec!["hello"]));
    }
}

#[tokio::test]
async fn an_edit_made_since_the_read_is_kept() {
    let shop = Shop::with(card_text(1));
    let card = shop.card(FIRST).await;
    shop.type_in("More words.\n");
    shop.board.edit("shop", &card, Edit::Header(TAKEN.into())).await.unwrap();
    assert_eq!(shop.text(FIRST), card_text(1).replace(HEADER, TAKEN) + "More words.\n");
}

#[tokio::test]
async fn a_deleted_card_is_not_brought_back_nor_confused_with_a_namesake() {
    let shop = Shop::with(card_text(1));
    let card = shop.card(FIRST).await;
    fs::remove_file(shop.file(FIRST)).unwrap();
    assert_eq!(shop.board.read("shop", FIRST, Back::Nothing).await.unwrap(), None);
    shop.put("7-done/APP-001.md", card_text(2));
    let written = shop.board.edit("shop", &card, Edit::Comment("hello".into())).await;
    assert_eq!(written.unwrap_err().kind, ErrorKind::Stale);
    assert_eq!((shop.file(FIRST).exists(), shop.text("7-done/APP-001.md")), (false, card_text(2)));
}

#[tokio::test]
async fn an_id_cannot_lead_out_of_the_project() {
    let shop = Shop::new("");
    shop.write("outside.md", card_text(1));
    for id in ["../../outside.md", shop.path("outside.md").to_str().unwrap()] {
        assert_eq!(shop.board.read("shop", id, Back::Nothing).await.unwrap(), None);
    }
    assert!(shop.board.read("..", "outside.md", Back::Nothing).await.is_err());
}

#[tokio::test]
async fn no_write_starts_after_its_time() {
    let shop = Shop::with(card_text(1));
    let write = Write { project: "shop", card: &shop.card(FIRST).await, edit: Edit::Header(TAKEN.into()) };
    let written = shop.board.write(&[write], Some(SystemTime::UNIX_EPOCH)).await;
    assert_eq!(written[0].as_ref().unwrap_err().kind, ErrorKind::Limited);
    assert_eq!(shop.text(FIRST), card_text(1));
}

#[tokio::test]
async fn a_link_stays_a_link_and_a_file_keeps_its_mode() {
    let shop = Shop::new("");
    shop.write("notes/login.md", card_text(1));
    fs::set_permissions(shop.path("notes/login.md"), fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(shop.file("1-backlog")).unwrap();
    symlink("../../../notes/login.md", shop.file(FIRST)).unwrap();
    let written = shop.write_all(&shop.card(FIRST).await, [Edit::Header(TAKEN.into()), Edit::Move(Stage::Build)]).await;
    assert!(written.iter().all(Result::is_ok) && shop.file("3-build/APP-001.md").is_symlink());
    assert_eq!(shop.read("notes/login.md"), card_text(1).replace(HEADER, TAKEN));
    assert_eq!(shop.path("notes/login.md").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(shop.path("notes")).unwrap().count(), 1);
}

#[tokio::test]
async fn a_card_that_cannot_be_read_is_named_keeps_its_slot_and_is_never_rewritten() {
    const LIMIT: usize = 8 << 20;
    let start = card_text(1).replace(HEADER, TAKEN).into_bytes();
    let padded = |size: usize| [start.clone(), vec![b'x'; size - start.len()]].concat();
    for (bytes, cause) in
        [(padded(LIMIT + 1), "is over the limit of 8 MB"), ([&start[..], b"caf\xe9"].concat(), "is not UTF-8")]
    {
        let shop = Shop::with(&bytes);
        shop.put("1-backlog/APP-002.md", card_text(2));
        symlink("nowhere", shop.file("1-backlog/APP-003.md")).unwrap();
        let cards = shop.board.list("shop", Scope::Open).await.unwrap();
        assert!(cards[0].fault.as_ref().unwrap().starts_with(&format!("board/shop/{FIRST} {cause}")));
        assert_eq!((cards[0].header_line(), &cards[1].fault), (Some(TAKEN), &None));
        assert!(cards[2].fault.as_ref().unwrap().contains("APP-003.md is a broken link"));
        assert!(shop.board.edit("shop", &cards[0], Edit::Header(HEADER.into())).await.is_err());
        assert!(fs::read(shop.file(FIRST)).unwrap() == bytes);
    }

    let full = Shop::with(padded(LIMIT));
    let card = full.card(FIRST).await;
    assert_eq!(card.fault, None);
    let refused = full.board.edit("shop", &card, Edit::Comment("one more".into())).await.unwrap_err();
    assert!(refused.message.contains("would pass the limit of 8 MB"), "{refused}");
}

#[tokio::test]
async fn a_card_with_too_many_comments_is_named() {
    let shop = Shop::with(format!("# [APP-001] x\n\n## Comments\n{}", "/hold\n".repeat(100_001)));
    let card = shop.card(FIRST).await;
    assert!(card.comments().is_empty() && card.fault.unwrap().contains("over the limit of 100000 comments"));
}
