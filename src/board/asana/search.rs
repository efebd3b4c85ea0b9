//! Finding a code without listing. Asana's search is paid, but its typeahead is not.

use futures_util::future::try_join;

use super::Asana;
use super::api::{Fault, PAGE, get};
use super::records::Named;
use crate::board::{MOST_CHANGED, Searched, Title};
use crate::error::Result;
use crate::protocol::{Code, Time, time};

impl Asana {
    pub(super) async fn search_for(&self, project: &str, code: Code, since: Time) -> Result<Option<Searched>> {
        let query = [("resource_type", "task"), ("query", &code.to_string()), ("count", &PAGE.to_string())];
        let typeahead = get(format!("/workspaces/{}/typeahead", self.workspace), &query);
        let changed = get("/tasks", &[("project", project), ("modified_since", &time::print(since))]);
        let changed = self.api.walk::<Named>(&changed, PAGE, |tasks| tasks.len() >= MOST_CHANGED);
        let titles =
            |tasks: Vec<Named>| tasks.into_iter().map(|task| Title { card: task.gid, text: task.name }).collect();
        match try_join(self.api.unpaged::<Named>(&typeahead), changed).await {
            Ok((hits, (changed, true))) => Ok(Some(Searched { hits: titles(hits), changed: titles(changed) })),
            Ok(_) | Err(Fault::Status(..)) => Ok(None),
            Err(fault) => Err(fault.into()),
        }
    }
}
