//! The one comment that does mention people: an alert, for those in `notify.people`.

use std::time::SystemTime;

use quick_xml::escape::partial_escape;
use serde_json::{Value, json};

use super::api::{Answer, post};
use super::is_gid;
use super::records::Story;
use super::{Asana, outgoing};
use crate::error::Error;
use crate::model::Card;

impl Asana {
    /// What follows the line of mentions, if `text` is an alert.
    fn alert_in<'a>(&self, text: &'a str) -> Option<&'a str> {
        let notify = &self.config.notify;
        text.split_once('\n')
            .filter(|(first, _)| !notify.people.is_empty() && *first == notify.mention())
            .map(|(_, rest)| rest)
    }

    /// The fields that post `text`, if it is an alert. Asana tells only a task's followers, so they are added first.
    pub(super) async fn mention(&self, card: &Card, text: &str, by: Option<SystemTime>) -> Answer<Option<Value>> {
        let Some(rest) = self.alert_in(text) else { return Ok(None) };
        // One person who has left must not keep the alert from the others. They show as plain text.
        let (mut line, mut followers) = (crate::protocol::TagKind::Alert.tag().to_string(), Vec::new());
        for name in self.config.notify.names() {
            let gid = self.user(name).await?.filter(|gid| is_gid(gid));
            line += &gid.as_ref().map_or(format!(" {name}"), |gid| format!(" <a data-asana-gid=\"{gid}\"/>"));
            followers.extend(gid);
        }
        if followers.is_empty() {
            return Err(Error::usage("Asana knows nobody in notify.people").hint("Correct the addresses.").into());
        }
        self.api.act(&post(format!("/tasks/{}/addFollowers", card.id), json!({ "followers": followers }), by)).await?;
        Ok(Some(json!({ "html_text": format!("<body>{line}\n{}</body>", partial_escape(rest)) })))
    }

    /// Whether `story` is the alert `text`, whose first line Asana has rewritten.
    pub(super) fn is_mention_of(&self, story: &Story, text: &str) -> bool {
        let stored = story.text.as_deref().and_then(|stored| stored.split_once('\n'));
        self.alert_in(text).zip(stored).is_some_and(|(ours, (_, stored))| outgoing::same(ours, stored))
    }
}
