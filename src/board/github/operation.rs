//! A GraphQL operation, built at run time so that one request can do many things. Values travel only as variables.

use serde_json::{Map, Value, json};

/// Each fragment comes before those that it uses.
const FRAGMENTS: [(&str, &str); 7] = [
    (
        "Card",
        "ProjectV2Item { ...Place content { __typename ... on DraftIssue { title } ... on Issue { \
         id title body state stateReason createdAt updatedAt closedAt url lastEditedAt \
         author { ...Who } editor { ...Who } } } }",
    ),
    (
        "Sightings",
        "IssueConnection { pageInfo { hasNextPage endCursor } nodes { \
         id title state createdAt updatedAt viewerDidAuthor projectItems(first: 20) { nodes { ...Place } } } }",
    ),
    (
        "Place",
        "ProjectV2Item { id isArchived createdAt project { id } column: fieldValueByName(name: \"Status\") { \
         ... on ProjectV2ItemFieldSingleSelectValue { name updatedAt } } }",
    ),
    ("Thread", "IssueCommentConnection { totalCount pageInfo { hasPreviousPage startCursor } nodes { ...Note } }"),
    ("Note", "IssueComment { id body createdAt lastEditedAt viewerDidAuthor author { ...Who } editor { ...Who } }"),
    ("Who", "Actor { __typename login }"),
    (
        "Columns",
        "ProjectV2 { field(name: \"Status\") { \
         ... on ProjectV2SingleSelectField { id options { id name color description } } } }",
    ),
];

#[derive(Debug)]
pub(super) struct Operation {
    /// `query Name` or `mutation Name`
    head: String,
    declared: Vec<String>,
    variables: Map<String, Value>,
    fields: Vec<String>,
    /// How many of its mutations make something new, which GitHub limits more tightly.
    pub creations: u32,
}

impl Operation {
    pub fn query(name: &str) -> Self {
        Self::new(format!("query {name}"))
    }

    pub fn mutation(name: &str) -> Self {
        Self::new(format!("mutation {name}"))
    }

    fn new(head: String) -> Self {
        Self { head, declared: Vec::new(), variables: Map::new(), fields: Vec::new(), creations: 0 }
    }

    /// Declares a variable of a GraphQL type, and gives its `$name`.
    pub fn variable(&mut self, kind: &str, value: impl Into<Value>) -> String {
        let name = format!("v{}", self.declared.len());
        self.declared.push(format!("${name}: {kind}"));
        self.variables.insert(name.clone(), value.into());
        format!("${name}")
    }

    /// Adds a top-level field, and gives the alias under which its answer comes.
    pub fn select(&mut self, field: impl std::fmt::Display) -> String {
        let alias = format!("a{}", self.fields.len());
        self.fields.push(format!("{alias}: {field}"));
        alias
    }

    /// Selects `fields` of the node with this id, which is of type `kind`.
    pub fn node(&mut self, id: &str, kind: &str, fields: &str) -> String {
        let id = self.variable("ID!", id);
        self.select(format!("node(id: {id}) {{ ... on {kind} {{ {fields} }} }}"))
    }

    /// Adds a mutation, whose input type GitHub always names after it.
    pub fn change(&mut self, mutation: &str, input: Value, result: &str) -> String {
        self.creations += u32::from(mutation.starts_with("create") || mutation == "addComment");
        let input = self.variable(&format!("{}{}Input!", mutation[..1].to_uppercase(), &mutation[1..]), input);
        self.select(format!("{mutation}(input: {input}) {{ {result} }}"))
    }

    pub fn size(&self) -> usize {
        self.fields.len()
    }

    pub fn body(&self) -> Value {
        let declared = if self.declared.is_empty() { String::new() } else { format!("({})", self.declared.join(", ")) };
        let mut query = format!("{}{declared} {{\n{}\n}}", self.head, self.fields.join("\n"));
        for (name, fragment) in FRAGMENTS {
            // A fragment that is never used fails the request.
            if query.contains(&format!("...{name} ")) {
                query += &format!("\nfragment {name} on {fragment}");
            }
        }
        json!({ "query": query, "variables": self.variables })
    }
}
