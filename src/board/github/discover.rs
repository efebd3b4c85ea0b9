//! Finding the projects. As a rule one request brings them with their columns, Status cards and writers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;

use super::GitHub;
use super::api::{Answer, Problem};
use super::create::colour_of;
use super::features::Features;
use super::layout::Layout;
use super::nodes::{Field, Item, Node, Page, Workflow};
use super::operation::Operation;
use super::workflows;
use crate::board::hosted::Chosen;
use crate::board::http::locked;
use crate::board::same_name;
use crate::config::{is_marked, same_project};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Discovery, Project};
use crate::protocol::{STATUS_TITLE, text};

/// With more words than this to search for, it is cheaper to go through all of the owner's projects.
const MOST_SEARCHES: usize = 3;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProjectNode {
    id: String,
    number: u64,
    title: String,
    url: String,
    closed: bool,
    viewer_can_update: bool,
    field: Option<Field>,
    status_updates: Option<Page<Update>>,
    workflows: Option<Page<Workflow>>,
    /// Items with the Status card's title.
    statuses: Option<Page<Item>>,
    pulls: Option<Page<Node>>,
}

#[derive(Debug, Deserialize)]
struct Update {
    status: Option<String>,
}

/// A project as the search gave it, and why a part of it is missing.
struct Found {
    node: ProjectNode,
    fault: Option<Error>,
}

/// The owner's projects that may matter, by number, and so oldest first.
#[derive(Default)]
pub(super) struct Survey {
    pub owner: String,
    pub repository: String,
    projects: BTreeMap<u64, Found>,
}

/// The search is by keyword, and what it does with punctuation is not known.
fn keyword(name: &str) -> &str {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric());
    if is_marked(name) { "SDLC" } else { words.max_by_key(|word| word.len()).unwrap_or_default() }
}

impl Survey {
    fn open(&self) -> impl Iterator<Item = &Found> {
        self.projects.values().filter(|found| !found.node.closed)
    }

    /// The id of the oldest open project with this name.
    pub fn named(&self, name: &str) -> Result<Option<&str>> {
        match self.open().find(|found| same_name(&found.node.title, name)) {
            Some(Found { fault: Some(fault), .. }) => Err(fault.clone()),
            found => Ok(found.map(|found| found.node.id.as_str())),
        }
    }
}

impl GitHub {
    pub(super) fn features(&self) -> Features {
        locked(&self.features).unwrap_or(Features::ALL)
    }

    pub(super) async fn discover(&self) -> Result<Discovery> {
        let survey = self.survey(None).await?;
        let open = survey.projects.into_values().filter(|found| !found.node.closed).map(|found| {
            let (id, name, url) = (found.node.id.clone(), found.node.title.clone(), Some(found.node.url.clone()));
            (Project { id, name, url, ..Project::default() }, found)
        });
        let (chosen, mut projects) = (Chosen::among(open, &self.config, &self.owner), Vec::new());
        for (project, found) in chosen.projects {
            projects.push(self.project(project, found).await?);
        }
        Ok(chosen.rest.after(projects))
    }

    /// A project that can't be read gets a fault, unless the cause would stop the others too.
    async fn project(&self, project: Project, Found { node, fault }: Found) -> Result<Project> {
        let layout = self.layout(&node.id).await?;
        let pulls = node.pulls.map_or(0, |pulls| pulls.total_count);
        let notes = [
            workflows::warning(&layout),
            (!node.viewer_can_update)
                .then(|| "the token can't change this project, so no card can be moved".to_owned()),
            (layout.marked && pulls > 0).then(|| {
                format!("only issues are cards, so the sweep leaves out {}", text::count(pulls, "pull request"))
            }),
        ];
        let newest = node.status_updates.and_then(|updates| updates.entries().next());
        let statuses = match fault {
            Some(fault) => Err(fault),
            None if layout.field.id.is_empty() => Err(Error::failed("it has no single-select field called Status")
                .hint("Rename the field that holds its columns to Status.")),
            None => match self.statuses(&layout, node.statuses).await {
                Err(error) if error.kind == ErrorKind::Limited => return Err(error),
                statuses => statuses,
            },
        };
        Ok(Project {
            colour: newest.and_then(|update| colour_of(&update.status?)),
            missing_columns: layout.missing(&self.config.board),
            notes: notes.into_iter().flatten().chain(project.notes).collect(),
            fault: statuses.as_ref().err().map(Error::with_hint),
            statuses: statuses.unwrap_or_default(),
            ..project
        })
    }

    /// Looks for the projects that the config wants, or for the one called `only`, and remembers their layouts.
    pub(super) async fn survey(&self, only: Option<&str>) -> Result<Survey> {
        // Only Enterprise Server, whose endpoint ends like this, is expected to be behind.
        let url = self.config.board.api_url.as_deref().unwrap_or_default();
        if locked(&self.features).is_none() && url.trim_end_matches('/').ends_with("/api/graphql") {
            self.ask_features().await?;
        }
        let names: Vec<&str> = only.map_or_else(|| self.config.named_projects().collect(), |name| vec![name]);
        let mut words: BTreeSet<_> =
            names.iter().map(|name| keyword(name)).chain(only.is_none().then_some("SDLC")).collect();
        if words.len() > MOST_SEARCHES || words.contains("") {
            words = [""].into();
        }
        let mut survey = match self.search(&words).await {
            // A server that knows less than we took it to turns the whole request away.
            Err(error) if is_about_schema(&error) && self.ask_features().await? != Features::ALL => {
                self.search(&words).await
            }
            survey => survey,
        }?;
        let wanted = |title: &str| only.map_or_else(|| self.config.wants_project(title), |name| same_name(name, title));
        let titles: Vec<_> =
            survey.open().map(|found| found.node.title.as_str()).filter(|title| wanted(title)).collect();
        let lacks = |name: &&str| !titles.iter().any(|title| same_project(title, name));
        // A search can miss a project that is only just made.
        if !words.contains("") && (titles.is_empty() || names.iter().any(lacks)) {
            survey = self.search(&[""].into()).await?;
        }
        for found in survey.open().filter(|found| wanted(&found.node.title)) {
            self.lay_out(&found.node, &survey.repository);
        }
        Ok(survey)
    }

    async fn ask_features(&self) -> Result<Features> {
        let features = Features::ask(&self.api).await?;
        *locked(&self.features) = Some(features);
        Ok(features)
    }

    /// Reads one project's layout by id, which works before any search shows it.
    pub(super) async fn read_layout(&self, project: &str, repository: &str) -> Result<Arc<Layout>> {
        let mut operation = Operation::query("Project");
        let fields = self.project_fields(&mut operation);
        let alias = operation.node(project, "ProjectV2", &fields);
        Ok(self.lay_out(&self.api.read(&operation).await?.get(&alias)?, repository))
    }

    fn lay_out(&self, node: &ProjectNode, repository: &str) -> Arc<Layout> {
        let workflows = node.workflows.clone().into_iter().flat_map(Page::entries);
        self.remember(Layout {
            id: node.id.clone(),
            name: node.title.clone(),
            marked: is_marked(&node.title),
            field: node.field.clone().unwrap_or_default(),
            workflows: workflows.filter(workflows::interferes).collect(),
            repository: repository.to_owned(),
        })
    }

    fn project_fields(&self, operation: &mut Operation) -> String {
        let mut fields = "id number title url closed viewerCanUpdate ...Columns \
            statusUpdates(first: 1, orderBy: {field: CREATED_AT, direction: DESC}) { nodes { status } } \
            workflows(first: 50) { nodes { id name enabled } }"
            .to_owned();
        let features = self.features();
        if features.filters {
            let (titled, card) =
                (features.selecting(operation, &format!("title:\"{STATUS_TITLE}\"")), features.card(false, true));
            fields += &format!(
                " statuses: items(first: 5{titled}) {{ pageInfo {{ hasNextPage endCursor }} nodes {{ {card} }} }} \
                 pulls: items(first: 1, query: \"is:pr\") {{ totalCount }}"
            );
        }
        fields
    }

    /// One search for each word, side by side. The empty word finds every project.
    async fn search(&self, words: &BTreeSet<&str>) -> Result<Survey> {
        let (mut survey, mut tries) = (Survey::default(), 0);
        let mut searches: Vec<(&str, Option<String>)> = words.iter().map(|&word| (word, None)).collect();
        while !searches.is_empty() {
            let mut operation = Operation::query("Discover");
            let basics = survey.repository.is_empty().then(|| {
                let viewer = operation.select("viewer { login }");
                (viewer, self.repository.select(&mut operation, &format!("id {}", self.trust_fields())))
            });
            let (login, fields) = (operation.variable("String!", &*self.owner), self.project_fields(&mut operation));
            let search = |(word, cursor): &(&str, Option<String>)| {
                let word = operation.variable("String", Some(*word).filter(|word| !word.is_empty()));
                // Most owners have few projects, and a request is charged for all that it could bring.
                let first = if cursor.is_none() { 20 } else { 50 } >> tries;
                let after = operation.variable("String", cursor.clone());
                operation.select(format!(
                    "repositoryOwner(login: {login}) {{ id ... on ProjectV2Owner {{ \
                     projectsV2(first: {first}, after: {after}, query: {word}) {{ \
                     pageInfo {{ hasNextPage endCursor }} nodes {{ {fields} }} }} }} }}"
                ))
            };
            let aliases: Vec<_> = searches.iter().map(search).collect();
            let Some(answer) = self.api.try_read(&operation, &mut tries).await? else { continue };
            for ((word, _), alias) in std::mem::take(&mut searches).into_iter().zip(aliases) {
                searches.extend(self.take_page(&mut survey, &answer, &alias)?.map(|cursor| (word, Some(cursor))));
            }
            if let Some((viewer, repository)) = basics {
                survey.repository = self.repository.found::<Node>(&answer, &repository)?.id;
                self.learn_trust(answer.get(&format!("{viewer}/login"))?, &answer, &repository)?;
            }
        }
        Ok(survey)
    }

    /// Gives the cursor of the next page.
    fn take_page(&self, survey: &mut Survey, answer: &Answer, alias: &str) -> Result<Option<String>> {
        if answer.is_null(alias) && answer.problem(alias).is_none_or(|problem| problem.is_missing()) {
            return Err(Error::usage(format!("GitHub has no user or organisation called {}", self.owner))
                .hint("Check board.owner."));
        }
        survey.owner = answer.partial::<Node>(alias)?.id;
        let page: Page<ProjectNode> = answer.partial(&format!("{alias}/projectsV2"))?;
        let (next, any_shown) = (page.next(), !survey.projects.is_empty() || page.nodes.iter().any(Option::is_some));
        for (at, node) in page.nodes.into_iter().enumerate() {
            match (node, answer.problem(&format!("{alias}/projectsV2/nodes/{at}"))) {
                (Some(node), problem) => {
                    survey.projects.insert(node.number, Found { node, fault: problem.map(Problem::error) });
                }
                // It has no name to tell whether it is ours, and its cards may hold slots.
                (None, Some(problem)) if !(problem.is_hidden() && any_shown) => return Err(problem.error()),
                (None, _) => {}
            }
        }
        Ok(next)
    }
}

fn is_about_schema(error: &Error) -> bool {
    let message = error.message.to_lowercase();
    error.kind == ErrorKind::Failed && (message.contains("argument") || message.contains("field"))
}
