//! Finding a code without listing. The project's filter lags, and the repository's list of issues does not.

use super::GitHub;
use super::nodes::{Item, Page, Sighting};
use super::operation::Operation;
use crate::board::{MOST_CHANGED, Searched, Title};
use crate::error::Result;
use crate::protocol::{Code, Time};

impl GitHub {
    pub(super) async fn search_for(&self, project: &str, code: Code, since: Time) -> Result<Option<Searched>> {
        if !self.features().filters {
            return Ok(None);
        }
        let (mut found, mut cursor) = (Searched::default(), None);
        for _ in 0..MOST_CHANGED / 100 {
            let mut operation = Operation::query("Search");
            let hits = cursor.is_none().then(|| {
                let titled = self.features().selecting(&mut operation, &format!("title:\"*{code}*\""));
                operation.node(project, "ProjectV2", &format!("items(first: 100{titled}) {{ nodes {{ ...Card }} }}"))
            });
            let changed = self.repository.select_changed(&mut operation, 100, cursor);
            let answer = self.api.read(&operation).await?;
            if let Some(alias) = hits {
                let items = answer.get::<Page<Item>>(&format!("{alias}/items"))?.entries();
                let title = |item: Item| Some(Title { text: item.issue()?.summary.title.clone(), card: item.place.id });
                found.hits.extend(items.filter_map(title));
            }
            let page: Page<Sighting> = answer.partial(&changed)?;
            cursor = page.next();
            for issue in page.entries() {
                // Its times drop fractions of a second.
                if issue.updated_at.timestamp() < since.timestamp() {
                    return Ok(Some(found));
                }
                let card = issue.place(project).map(|place| place.id.clone());
                found.changed.extend(card.map(|card| Title { card, text: issue.summary.title }));
            }
            if cursor.is_none() {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}
