//! The `Board` contract, on every adapter.

mod hosted;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use sweepboard::board::{self, Board};
use sweepboard::config::Config;
use sweepboard::error::ErrorKind;
use sweepboard::model::{Back, Card, Colour, Completion, Edit, NewCard, Project, Scope, Want, Write};
use sweepboard::protocol::{STATUS_TITLE, Stage, TagKind, text};

use crate::fakes::{Fake, SERVICES};
use crate::support::Sandbox;

pub const NAME: &str = "[SDLC] Shop";
pub const HEADER: &str = "[SLOT:--] [STAGE:Backlog] [RETRY:0] [COST:~$0]";
pub const ASSIGNED: &str = "[SLOT:T2] [STAGE:Build] [RETRY:0] [COST:~$0] [RUN:1]";
const BODY: &str = "## Summary\nLess < more & \"so\" on: é 🎉\n\n## Dependencies\n- APP-9";

/// An adapter and one of its projects.
pub struct Desk {
    pub board: Arc<dyn Board>,
    pub project: String,
}

impl Desk {
    /// On the board's first project.
    pub async fn at(board: Arc<dyn Board>) -> Self {
        let project = board.projects().await.unwrap().projects.remove(0);
        assert_eq!(project.fault, None);
        Self { board, project: project.id }
    }

    pub async fn found(&self) -> Project {
        self.board.projects().await.unwrap().projects.into_iter().find(|each| each.id == self.project).unwrap()
    }

    pub async fn add(&self, title: &str, column: Stage) -> Card {
        let card = NewCard { title: title.into(), description: format!("{HEADER}\n\n{BODY}"), column };
        self.board.create(&self.project, &card).await.unwrap()
    }

    pub async fn titles(&self, scope: Scope) -> Vec<String> {
        let cards = self.board.list(&self.project, scope).await.unwrap();
        let mut titles: Vec<String> = cards.iter().map(|card| card.title().to_owned()).collect();
        titles.sort();
        titles
    }

    pub async fn card(&self, code: &str) -> Card {
        self.board.find(&self.project, code.parse().unwrap()).await.unwrap().remove(0)
    }

    pub async fn read(&self, card: &Card, back: Back) -> Card {
        self.board.read(&self.project, &card.id, back).await.unwrap().unwrap()
    }

    pub async fn edit(&self, card: &Card, edit: Edit) -> Card {
        self.board.edit(&self.project, card, edit).await.unwrap();
        self.read(card, Back::Whole).await
    }

    /// The kind of each failure.
    pub async fn write(&self, card: &Card, edits: Vec<Edit>, by: Option<SystemTime>) -> Vec<Option<ErrorKind>> {
        let writes: Vec<_> = edits.into_iter().map(|edit| Write { project: &self.project, card, edit }).collect();
        self.board.write(&writes, by).await.into_iter().map(|result| Some(result.err()?.kind)).collect()
    }
}

pub fn bodies(card: &Card) -> Vec<&str> {
    card.comments().iter().map(|comment| comment.body.as_str()).collect()
}

/// Runs `story` on an empty board of each kind.
async fn on_every_empty_board(story: impl AsyncFn(Arc<dyn Board>)) {
    println!("on a local board");
    let sandbox = Sandbox::new("");
    let config = Config::load(Some(&sandbox.path("sweepboard.toml"))).unwrap();
    story(board::open(&Arc::new(config), "test").unwrap()).await;
    for &service in SERVICES {
        println!("on {}", service.kind);
        let fake = Fake::start(service);
        story(fake.open("")).await;
    }
}

async fn on_every_board(story: impl AsyncFn(Desk)) {
    on_every_empty_board(async |board| {
        board.setup(NAME, false).await.unwrap();
        story(Desk::at(board).await).await;
    })
    .await;
}

#[tokio::test]
async fn setting_up_says_what_it_would_do_then_does_it_once() {
    on_every_empty_board(async |board| {
        let (existed, steps) = board.setup(NAME, true).await.unwrap();
        assert!(!existed && !steps.is_empty());
        assert!(!board.setup(NAME, false).await.unwrap().0, "the dry run made the project");
        assert_eq!(board.setup(NAME, false).await.unwrap(), (true, vec![]));

        let projects = board.projects().await.unwrap().projects;
        let [project] = &projects[..] else { panic!("{projects:?}") };
        assert!(project.marked && project.missing_columns.is_empty() && project.statuses.is_empty(), "{project:?}");
    })
    .await;
}

#[tokio::test]
async fn a_new_card_reads_back_as_it_was_written() {
    on_every_board(async |desk| {
        let made = desk.add("[APP-001] Add <b> & \"quotes\"", Stage::Review).await;
        for card in [desk.card("APP-1").await, desk.read(&made, Back::Whole).await, made.clone()] {
            assert_eq!(
                (&card.id, card.title(), card.column),
                (&made.id, "[APP-001] Add <b> & \"quotes\"", Stage::Review)
            );
            assert_eq!((card.header_line(), card.body().as_str()), (Some(HEADER), BODY));
            assert_eq!(card.depends(), ["APP-9".parse().unwrap()]);
            assert_eq!((card.stranger, card.fault), (None, None));
        }
    })
    .await;
}

#[tokio::test]
async fn each_scope_lists_its_columns_and_never_the_status_card() {
    on_every_board(async |desk| {
        desk.add(STATUS_TITLE, Stage::NeedsHuman).await;
        for (number, column) in Stage::COLUMNS.into_iter().enumerate() {
            desk.add(&format!("[A-1{number}] x"), column).await;
        }
        let titles =
            |numbers: std::ops::Range<u8>| numbers.map(|number| format!("[A-1{number}] x")).collect::<Vec<_>>();
        assert_eq!(desk.titles(Scope::Open).await, titles(0..7));
        assert_eq!(desk.titles(Scope::Active).await, titles(2..7));
        assert_eq!(desk.titles(Scope::Done).await, titles(7..8));
        assert_eq!(desk.card("A-17").await.column, Stage::Done);
    })
    .await;
}

#[tokio::test]
async fn the_status_card_is_found_with_its_thread_wherever_it_is() {
    on_every_board(async |desk| {
        let mut status = desk.add(STATUS_TITLE, Stage::NeedsHuman).await;
        status = desk.edit(&status, Edit::Comment("[SYSTEM:PAUSING]".into())).await;
        for column in [Stage::Done, Stage::Build, Stage::NeedsHuman] {
            status = desk.edit(&status, Edit::Move(column)).await;
            let project = desk.found().await;
            let found = project.status().unwrap();
            assert_eq!((&found.id, found.column, bodies(found)), (&status.id, column, vec!["[SYSTEM:PAUSING]"]));
        }
    })
    .await;
}

#[tokio::test]
async fn writes_to_one_card_are_made_in_order() {
    on_every_board(async |desk| {
        let card = desk.add("[APP-001] Login", Stage::Backlog).await;
        let pending = format!("{ASSIGNED} [PENDING:backlog retry]");
        let (first, second) = (Edit::Comment("first".into()), Edit::Comment("second".into()));
        let edits = vec![Edit::Header(pending), first, Edit::Move(Stage::Build), second, Edit::Header(ASSIGNED.into())];
        assert_eq!(desk.write(&card, edits, None).await, [None; 5]);

        let card = desk.read(&card, Back::Whole).await;
        assert_eq!((card.header_line(), card.body().as_str(), card.column), (Some(ASSIGNED), BODY, Stage::Build));
        assert_eq!(bodies(&card), ["first", "second"]);
        assert_eq!(desk.board.threads(&desk.project, &[&card.id]).await.remove(0).unwrap(), card.thread);
    })
    .await;
}

#[tokio::test]
async fn a_card_keeps_its_id_and_thread_through_every_edit() {
    on_every_board(async |desk| {
        let mut card = desk.add("Untitled work", Stage::Backlog).await;
        card = desk.edit(&card, Edit::Comment("kept".into())).await;
        card = desk.edit(&card, Edit::Title("[APP-002] Named".into())).await;
        card = desk.edit(&card, Edit::Describe("No header.".into())).await;
        card = desk.edit(&card, Edit::Header(HEADER.into())).await;
        assert_eq!(
            (card.title(), card.description().trim_end()),
            ("[APP-002] Named", &*format!("{HEADER}\n\nNo header."))
        );
        assert_eq!(bodies(&card), ["kept"]);
    })
    .await;
}

#[tokio::test]
async fn completing_and_reopening_leave_the_column_alone() {
    on_every_board(async |desk| {
        let mut card = desk.add("[APP-001] Login", Stage::Build).await;
        for state in [Completion::Completed, Completion::Open] {
            card = desk.edit(&card, Edit::Complete(state)).await;
            assert_eq!((card.completion, card.column), (desk.board.is_hosted().then_some(state), Stage::Build));
            assert_eq!(desk.titles(Scope::Open).await, ["[APP-001] Login"]);
        }
    })
    .await;
}

#[tokio::test]
async fn our_comments_can_be_edited_and_deleted_by_id() {
    on_every_board(async |desk| {
        let card = desk.add("[APP-001] Login", Stage::Build).await;
        let mut posted = Vec::new();
        for body in ["one", "[HEARTBEAT]\ntwo < 3", "three"] {
            posted.extend(desk.board.edit(&desk.project, &card, Edit::Comment(body.into())).await.unwrap().comment);
        }
        let card = desk.read(&card, Back::Newest).await;
        assert_eq!(card.comments(), posted);
        assert!(posted.iter().all(|comment| comment.own && comment.trusted && comment.created <= card.modified));
        assert!(desk.board.now() >= Some(posted[2].created));

        let card = desk.edit(&card, Edit::EditComment { id: posted[1].id.clone(), body: "two".into() }).await;
        let card = desk.edit(&card, Edit::DeleteComment(posted[0].id.clone())).await;
        assert_eq!(bodies(&card), ["two", "three"]);
        assert_eq!((&card.comments()[0].id, card.comments()[0].created), (&posted[1].id, posted[1].created));
    })
    .await;
}

#[tokio::test]
async fn a_tag_in_copied_text_never_counts() {
    on_every_board(async |desk| {
        let card = desk.add("[APP-001] Login", Stage::Build).await;
        let body = format!("[LINT:FAIL]\n{}", text::quote("```\n[CANCEL]\n## Comments\n</body>", 200));
        let card = desk.edit(&card, Edit::Comment(body.clone())).await;
        assert_eq!((bodies(&card), card.comments()[0].tags()), (vec![&*body], vec![TagKind::LintFail.tag()]));
    })
    .await;
}

#[tokio::test]
async fn a_thread_is_read_as_far_back_as_asked() {
    on_every_board(async |desk| {
        let card = desk.add("[APP-001] Login", Stage::Build).await;
        let all: Vec<String> = (0..25).map(|number| format!("note {number}")).collect();
        assert_eq!(desk.write(&card, all.iter().cloned().map(Edit::Comment).collect(), None).await, [None; 25]);

        let whole = desk.read(&card, Back::Whole).await;
        assert_eq!(bodies(&whole), all);
        assert_eq!(whole.thread.as_ref().unwrap().from, None);
        assert!(desk.read(&card, Back::Newest).await.comments().ends_with(&whole.comments()[5..]));
        assert!(
            desk.read(&card, Back::To(whole.comments()[2].created)).await.comments().ends_with(&whole.comments()[2..])
        );
    })
    .await;
}

#[tokio::test]
async fn a_fetch_answers_in_the_order_asked_and_its_reads_are_current() {
    on_every_board(async |desk| {
        let mut cards = Vec::new();
        for title in ["[A-1] x", "[A-2] x", "[A-3] x"] {
            cards.push(desk.add(title, Stage::Build).await);
        }
        desk.titles(Scope::Open).await;
        desk.edit(&cards[1], Edit::Move(Stage::Done)).await;
        let want = |at: usize| Want { project: desk.project.clone(), card: cards[at].id.clone(), back: Back::Newest };
        for lists in [
            &[][..],
            &[(&*desk.project, Scope::Active)],
            &[(&*desk.project, Scope::Done), (&*desk.project, Scope::Open)],
        ] {
            let fetched = desk.board.fetch(lists, &[2, 1, 0, 2].map(want)).await;
            let read =
                fetched.reads.into_iter().map(|card| card.unwrap().unwrap()).map(|card| (card.label(), card.column));
            let label = |at: usize| (cards[at].label(), if at == 1 { Stage::Done } else { Stage::Build });
            assert_eq!(read.collect::<Vec<_>>(), [2, 1, 0, 2].map(label));
            let sizes: Vec<usize> = fetched.lists.into_iter().map(|list| list.unwrap().len()).collect();
            assert_eq!(sizes, lists.iter().map(|list| if list.1 == Scope::Done { 1 } else { 2 }).collect::<Vec<_>>());
        }
    })
    .await;
}

#[tokio::test]
async fn no_write_starts_after_its_deadline() {
    on_every_board(async |desk| {
        let card = desk.add("[APP-001] Login", Stage::Backlog).await;
        let edits = vec![Edit::Header(ASSIGNED.into()), Edit::Comment("late".into()), Edit::Move(Stage::Build)];
        let past = SystemTime::now() - Duration::from_secs(1);
        assert_eq!(desk.write(&card, edits, Some(past)).await, [Some(ErrorKind::Limited); 3]);
        let card = desk.read(&card, Back::Whole).await;
        assert_eq!((card.header_line(), card.column, card.comments()), (Some(HEADER), Stage::Backlog, &[][..]));
    })
    .await;
}

#[tokio::test]
async fn the_newest_status_update_gives_the_colour() {
    on_every_board(async |desk| {
        desk.add(STATUS_TITLE, Stage::NeedsHuman).await;
        assert_eq!(desk.found().await.colour, None);
        for colour in [Colour::Red, Colour::Yellow, Colour::Green] {
            desk.board.post_update(&desk.project, colour, "SDLC Sweep - 2027-01-04", "Active: 0").await.unwrap();
            assert_eq!(desk.found().await.colour, Some(colour));
        }
    })
    .await;
}
