//! Whose tags and text count.

use futures_util::future::try_join_all;
use rustc_hash::FxHashMap;

use super::api::{Answer, get, unless_gone};
use super::is_gid;
use super::records::{Membership, Named, Story};
use super::{Asana, Layout};
use crate::error::{Error, ErrorKind, Result};
use crate::model::Card;

/// The people of one project.
pub struct People {
    by_gid: FxHashMap<String, Person>,
    others_trusted: bool,
}

struct Person {
    name: String,
    trusted: bool,
}

fn can_edit(level: Option<&str>) -> bool {
    !matches!(level, Some("commenter" | "viewer"))
}

impl Asana {
    /// The gid of the token's user.
    pub(super) async fn me(&self) -> Result<&str> {
        let me = self.me.get_or_try_init(|| async { self.api.one::<Named>(&get("/users/me", &[])).await });
        Ok(&me.await?.gid)
    }

    /// The name of `author`, if they are not trusted. Members are read only once someone else has written.
    pub(super) async fn stranger(&self, layout: &Layout, author: Option<&Named>) -> Result<Option<String>> {
        // Public forms, rules and deleted accounts leave no author.
        let Some(author) = author else { return Ok(Some("an unknown author".to_owned())) };
        if author.gid == self.me().await? {
            return Ok(None);
        }
        let people = layout.people.get_or_try_init(|| self.people(layout)).await?;
        let person = people.by_gid.get(&author.gid);
        let name = || {
            let known =
                person.map(|person| &person.name).into_iter().chain([&author.name]).find(|name| !name.is_empty());
            known.cloned().unwrap_or_else(|| format!("Asana user {}", author.gid))
        };
        Ok((!person.map_or(people.others_trusted, |person| person.trusted)).then(name))
    }

    /// A task's record names only its creator. Who has edited or moved it shows in its history, oldest first.
    pub(super) async fn take_in_history(&self, layout: &Layout, history: &[Story], card: &mut Card) -> Result<()> {
        for edit in history.iter().rev().filter(|story| story.is_edit()) {
            if let Some(editor) = self.stranger(layout, edit.created_by.as_ref()).await? {
                (card.stranger, card.stranger_edited) = (Some(editor), Some(edit.created_at));
                break;
            }
        }
        card.moved_by_automation = self.only_rules_moved(layout, history, card);
        Ok(())
    }

    /// Whether rules alone took the card from its header's stage. One that follows up a person's drag is part of it.
    fn only_rules_moved(&self, layout: &Layout, history: &[Story], card: &Card) -> bool {
        let (stage, since) = (card.header().map(|header| header.stage), card.header().and_then(|header| header.since));
        let mut moves = history
            .iter()
            .rev()
            .filter_map(|story| Some((story, self.config.board.stage_of(story.moved_to(&layout.project.name)?))));
        let by_rule = moves.clone().next().is_some_and(|(story, to)| story.created_by.is_none() && to == card.column);
        let by_person = moves.find(|(story, _)| story.created_by.is_some());
        let dragged = by_person.is_some_and(|(story, to)| Some(to) != stage && Some(story.created_at) >= since);
        by_rule && !dragged && stage != Some(card.column)
    }

    async fn people(&self, layout: &Layout) -> Result<People> {
        let people = match &self.config.board.trusted {
            Some(listed) => self.listed(listed).await,
            None => self.members(layout).await,
        };
        people.map_err(Error::from).map_err(|cause| match cause.kind {
            ErrorKind::Failed => Error::failed(format!("cannot tell who is trusted: {cause}"))
                .hint("If this lasts, list the gids of the people whom you trust in board.trusted."),
            _ => cause,
        })
    }

    async fn listed(&self, listed: &[String]) -> Answer<People> {
        let users = try_join_all(listed.iter().map(|entry| self.user(entry.trim())).collect::<Vec<_>>()).await?;
        let trusted = |gid| (gid, Person { name: String::new(), trusted: true });
        Ok(People { by_gid: users.into_iter().flatten().map(trusted).collect(), others_trusted: false })
    }

    /// The gid for a gid or an email address.
    pub(super) async fn user(&self, entry: &str) -> Answer<Option<String>> {
        if is_gid(entry) {
            return Ok(Some(entry.to_owned()));
        }
        Ok(unless_gone(self.api.one::<Named>(&get(format!("/users/{entry}"), &[])).await)?.map(|user| user.gid))
    }

    /// A person's own membership decides, then the best of their teams', then the project's default.
    async fn members(&self, layout: &Layout) -> Answer<People> {
        let others_trusted = can_edit(layout.project.default_access_level.as_deref());
        let members = self.api.all::<Membership>(&get("/memberships", &[("parent", &layout.project.gid)])).await?;
        let members =
            members.into_iter().filter_map(|each| Some((each.member?, can_edit(each.access_level.as_deref()))));
        let (mut teams, users): (Vec<_>, Vec<_>) = members.partition(|(member, _)| member.resource_type == "team");
        if teams.iter().all(|&(_, trusted)| trusted == others_trusted) {
            teams.clear();
        }
        teams.sort_by_key(|&(_, trusted)| trusted);
        let mut everyone = Vec::new();
        for (team, trusted) in teams {
            let users = self.api.all::<Named>(&get(format!("/teams/{}/users", team.gid), &[])).await?;
            everyone.extend(users.into_iter().map(|user| (user, trusted)));
        }
        let person = |(user, trusted): (Named, bool)| (user.gid, Person { name: user.name, trusted });
        Ok(People { by_gid: everyone.into_iter().chain(users).map(person).collect(), others_trusted })
    }
}
