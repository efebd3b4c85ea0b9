//! A task's comments and history. Asana may ignore the request to sort and filter them, so nothing relies on that.

use std::time::SystemTime;

use serde_json::json;

use super::api::{Answer, PAGE, TRIES, get, post, unless_gone};
use super::records::{Story, Task};
use super::rich::RichText;
use super::{Asana, Layout, is_gid, outgoing};
use crate::error::{Error, Result};
use crate::model::{Back, Card, Comment, Thread};
use crate::protocol::{Time, text, time};

const NEWEST: usize = 20;
/// Most threads fit one page of this size. A feed that fills it is checked for having been cut off.
const FIRST_PAGE: usize = 50;

/// The newest part of a task's feed, oldest first once it has ended.
pub struct Feed {
    pub comments: Vec<Story>,
    /// Its other entries, as far back as the comments go, if they were asked for.
    pub history: Vec<Story>,
    whole: bool,
    task: String,
    back: Back,
    with_history: bool,
    /// The time of the newest entry, while there may be later ones.
    unsure_after: Option<Time>,
}

fn oldest_first(stories: &[Story]) -> bool {
    stories.first().map(|first| first.created_at) <= stories.last().map(|last| last.created_at)
}

/// Whether stories that came newest first go back as far as asked.
fn enough(stories: &[Story], back: Back) -> bool {
    let comments = || stories.iter().filter(|story| story.is_comment());
    let far = match back {
        Back::Whole => false,
        Back::To(time) => comments().next_back().is_some_and(|oldest| oldest.created_at.timestamp() < time.timestamp()),
        Back::Nothing | Back::Newest => true,
    };
    far && !oldest_first(stories) && comments().nth(NEWEST - 1).is_some()
}

impl Asana {
    /// Only the comments.
    pub(super) async fn feed(&self, task: &str, back: Back) -> Answer<Feed> {
        self.end_feed(self.begin_feed(task, back, false).await?, None).await
    }

    pub(super) async fn begin_feed(&self, task: &str, back: Back, with_history: bool) -> Answer<Feed> {
        let (comments, history, task) = (Vec::new(), Vec::new(), task.to_owned());
        let mut feed = Feed { comments, history, whole: true, task, back, with_history, unsure_after: None };
        self.read_on(&mut feed).await?;
        Ok(feed)
    }

    /// Asana cuts a very large feed off before sorting it, which loses the newest comments. So after a long answer,
    /// it is asked for anything later, until nothing is. Where only history made it long, the task's time can tell.
    pub(super) async fn end_feed(&self, mut feed: Feed, modified: Option<Time>) -> Answer<Feed> {
        let modified = modified.filter(|_| feed.comments.len() < FIRST_PAGE);
        while feed.unsure_after.is_some_and(|newest| modified.is_none_or(|modified| newest < modified)) {
            self.read_on(&mut feed).await?;
        }
        for stories in [&mut feed.comments, &mut feed.history] {
            stories.sort_by(|a, b| (a.created_at, a.gid.len(), &a.gid).cmp(&(b.created_at, b.gid.len(), &b.gid)));
            stories.dedup_by(|a, b| a.gid == b.gid);
        }
        Ok(feed)
    }

    async fn read_on(&self, feed: &mut Feed) -> Answer<()> {
        let (after, back) = (feed.unsure_after, feed.back);
        let mut list = get(format!("/tasks/{}/stories", feed.task), &[("sort_ascending", "false")]);
        list.query.extend((!feed.with_history).then(|| ("resource_subtype".to_owned(), Story::COMMENT.to_owned())));
        list.query.extend(after.map(|after| ("created_after".to_owned(), time::print(after))));
        let first_page = if feed.with_history { PAGE } else { FIRST_PAGE };
        let (part, ended) = self.api.walk(&list, first_page, |stories| enough(stories, back)).await?;
        let newest = part.iter().map(|story| story.created_at).max();
        feed.unsure_after = newest.filter(|_| part.len() >= FIRST_PAGE && newest != after && !oldest_first(&part));
        if !ended && newest != after {
            (feed.comments, feed.history, feed.whole) = (Vec::new(), Vec::new(), false);
        }
        for story in part {
            if story.is_comment() { &mut feed.comments } else { &mut feed.history }.push(story);
        }
        Ok(())
    }

    pub(super) async fn whole_thread(&self, project: &str, task: &str) -> Result<Option<Thread>> {
        let layout = self.layout(project).await?;
        let feed = if is_gid(task) { unless_gone(self.feed(task, Back::Whole).await)? } else { None };
        match feed {
            Some(feed) => self.thread(&layout, feed).await.map(Some),
            None => Ok(None),
        }
    }

    pub(super) async fn thread(&self, layout: &Layout, feed: Feed) -> Result<Thread> {
        let mut comments = Vec::with_capacity(feed.comments.len());
        for story in feed.comments {
            comments.push(self.comment(layout, story).await?);
        }
        Ok(if feed.whole { Thread::whole(comments) } else { Thread::newest(comments) })
    }

    async fn comment(&self, layout: &Layout, story: Story) -> Result<Comment> {
        let me = self.me().await?;
        Ok(Comment {
            trusted: self.stranger(layout, story.created_by.as_ref()).await?.is_none(),
            own: story.is_by(me),
            body: body(&story),
            author: story.created_by.map_or_else(|| "unknown".to_owned(), |author| author.name),
            id: story.gid,
            created: story.created_at,
            ..Comment::default()
        })
    }

    /// `modified` is the time of the task's newest change that the caller knows of.
    pub(super) async fn post_comment(
        &self,
        layout: &Layout,
        card: &Card,
        body: &str,
        modified: Time,
        by: Option<SystemTime>,
    ) -> Answer<Comment> {
        let text = outgoing::fitted(body);
        if text.trim().is_empty() {
            return Err(Error::usage("a comment can't be empty").into());
        }
        let (me, after) = (self.me().await?, self.api.just_now().max(modified));
        let fields = self.mention(card, &text, by).await?.unwrap_or_else(|| json!({ "text": text }));
        let request = post(format!("/tasks/{}/stories", card.id), fields, by);
        let story = self.api.make(&request, || self.find_posted(card, me, &text, after)).await?;
        self.api.http.clock.stamped(story.created_at);
        Ok(self.comment(layout, story).await?)
    }

    /// Looks for a comment that may have arrived. A list of comments may lag, but the task's own time doesn't: while
    /// that shows a change that no comment explains, this one may yet appear, and so is not reported missing.
    async fn find_posted(&self, card: &Card, me: &str, text: &str, after: Time) -> Answer<Option<Story>> {
        let is_new = |story: &Story| story.created_at >= after && card.comments().iter().all(|old| old.id != story.gid);
        for earlier in 0..TRIES {
            let modified = self.api.task::<Task>(&card.id, None).await?.map(|task| task.modified_at);
            let stories = self.feed(&card.id, Back::To(after)).await?.comments;
            let explained = stories.last().map_or(after, |newest| newest.created_at.max(after));
            let says = |story: &Story| story.says(text) || self.is_mention_of(story, text);
            let ours = stories.into_iter().rfind(|story| is_new(story) && story.is_by(me) && says(story));
            if ours.is_some() || modified <= Some(explained) {
                return Ok(ours);
            }
            self.api.http.back_off(earlier, None).await?;
        }
        Err(Error::failed("the task changed, but the comment doesn't show").into())
    }
}

/// Asana's plain view drops the marks of quotes and code, so that tags inside them would count.
fn body(story: &Story) -> String {
    let plain = || text::unix_lines(story.text.as_deref().unwrap_or_default()).into_owned();
    match story.html_text.as_deref().map(RichText::parse) {
        Some(Ok(rich)) if !rich.is_plain() => rich.markdown().trim_end().to_owned(),
        Some(Err(_)) => text::quote(&plain(), text::MAX_COMMENT),
        _ => plain(),
    }
}
