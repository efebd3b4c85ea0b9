//! Making a project, or fitting one out.

use serde_json::{Value, json};

use super::layout::Layout;
use super::nodes::Node;
use super::{GitHub, MAX_TITLE};
use crate::board::hosted;
use crate::error::{Error, Result};
use crate::protocol::{Stage, text};

/// For each of [`Stage::COLUMNS`].
const COLOURS: [&str; 8] = ["RED", "GRAY", "PURPLE", "BLUE", "YELLOW", "ORANGE", "PINK", "GREEN"];
const MAX_COLUMNS: usize = 50;

impl GitHub {
    pub(super) async fn set_up(&self, name: &str, dry: bool) -> Result<(bool, Vec<String>)> {
        let name = name.trim();
        if name.chars().count() > MAX_TITLE {
            return Err(
                Error::usage(format!("a project's name can have {MAX_TITLE} characters at most")).hint("Shorten it.")
            );
        }
        let survey = self.survey(Some(name)).await?;
        if let Some(project) = survey.named(name)? {
            return Ok((true, self.fit_out(&*self.layout(project).await?, false, dry).await?));
        }
        let mut steps = vec![hosted::creating(name)];
        if dry {
            steps.extend(Stage::COLUMNS.map(|stage| hosted::adding(&self.config, stage)));
            steps.push("delete its built-in workflows that move or close cards".to_owned());
        } else {
            let input = json!({ "ownerId": survey.owner, "title": name });
            let look =
                || async { Ok(self.survey(Some(name)).await?.named(name)?.map(|id| Node { id: id.to_owned() })) };
            let Node { id } = self.api.change(("createProjectV2", input), ("projectV2", "id"), look).await?;
            steps.extend(self.fit_out(&*self.read_layout(&id, &survey.repository).await?, true, false).await?);
        }
        Ok((false, steps))
    }

    /// A deleted workflow's rules can't be read or put back, so a project shared with a team's other work keeps its own.
    async fn fit_out(&self, layout: &Layout, new: bool, dry: bool) -> Result<Vec<String>> {
        let missing = if new { Stage::COLUMNS.to_vec() } else { layout.missing(&self.config.board) };
        let options = (!missing.is_empty()).then(|| self.options(layout, &missing, new)).transpose()?;
        let workflows = if new || layout.marked { &layout.workflows[..] } else { &[] };
        let deleting = workflows
            .iter()
            .map(|each| format!("delete the built-in workflow \"{}\", which moves or closes cards", each.name));
        let steps: Vec<_> = missing.iter().map(|&stage| hosted::adding(&self.config, stage)).chain(deleting).collect();
        if dry || steps.is_empty() {
            return Ok(steps);
        }
        let reread = || self.read_layout(&layout.id, &layout.repository);
        if let Some(options) = options {
            let input = json!({ "fieldId": layout.field.id, "singleSelectOptions": options });
            // Sent twice, the new options would be made anew.
            let look = || async { Ok(reread().await?.missing(&self.config.board).is_empty().then_some(Value::Null)) };
            self.api.change(("updateProjectV2Field", input), ("projectV2Field", "__typename"), look).await?;
        }
        for workflow in workflows {
            let look = || async {
                Ok(reread().await?.workflows.iter().all(|each| each.id != workflow.id).then_some(Value::Null))
            };
            self.api
                .change(
                    ("deleteProjectV2Workflow", json!({ "workflowId": workflow.id })),
                    ("deletedWorkflowId", ""),
                    look,
                )
                .await?;
        }
        reread().await.map(|_| steps)
    }

    /// The whole list, since it replaces the old one. An option sent without its id would empty its column.
    fn options(&self, layout: &Layout, missing: &[Stage], new: bool) -> Result<Vec<Value>> {
        let board = &self.config.board;
        let kept = if new { &[] } else { &layout.field.options[..] };
        let cannot = |why: &str| {
            let columns = text::list(missing.iter().map(|&stage| format!("\"{}\"", board.column_for(stage))), 8);
            Err(Error::failed(format!("cannot add columns to project \"{}\": {why}", text::printable(&layout.name)))
                .hint(format!(
                    "In the project's settings, give a single-select field called Status the options {columns}."
                )))
        };
        if layout.field.id.is_empty() {
            return cannot("it has no Status field");
        } else if !kept.is_empty() && !self.features().option_ids {
            return cannot("on this server that would take every card out of its column");
        } else if kept.len() + missing.len() > MAX_COLUMNS {
            return cannot("GitHub allows 50");
        }
        let keep = kept.iter().map(|old| {
            (
                board.stage_of(&old.name),
                json!({ "id": old.id, "name": old.name, "color": old.color, "description": old.description }),
            )
        });
        let mut options: Vec<_> = keep.collect();
        for &stage in missing {
            let at =
                options.iter().position(|&(later, _)| later > stage && later != Stage::Aside).unwrap_or(options.len());
            let option =
                json!({ "name": board.column_for(stage), "color": COLOURS[stage as usize], "description": "" });
            options.insert(at, (stage, option));
        }
        Ok(options.into_iter().map(|(_, option)| option).collect())
    }
}
