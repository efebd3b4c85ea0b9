//! A [`World`] served as Asana's REST API, following its OpenAPI description.

mod reads;
mod records;
mod writes;

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};
use wiremock::{Request, ResponseTemplate};

pub use records::{gid, user_gid};

use super::{Access, Id, Reply, Service, Switch, World};

pub const SERVICE: Service = Service {
    kind: "asana",
    token_variable: "ASANA_TOKEN",
    config: |root| format!("workspace = \"{WORKSPACE}\"\napi_url = \"{root}{BASE}\""),
    answer,
    refusal: |status| respond(Err(Refusal::usual(status))),
};

pub const WORKSPACE: &str = "77";
const BASE: &str = "/api/1.0";

/// Stories come oldest first and unfiltered, whatever is asked for.
pub const IGNORE_STORY_PARAMS: Switch = Switch::Own("ignore story parameters");
/// Asking for `dependencies` gets a 402.
pub const FREE_PLAN: Switch = Switch::Own("free plan");
/// The workspace is an organisation, where a new project needs a team.
pub const REQUIRE_TEAM: Switch = Switch::Own("require team");
pub const REFUSE_IMAGES: Switch = Switch::Own("refuse images");
/// A new task lands in the first column, whatever its `memberships` say.
pub const IGNORE_MEMBERSHIPS: Switch = Switch::Own("ignore memberships");
/// A project's tasks come in the order of their making, and not column by column.
pub const UNORDERED_PROJECTS: Switch = Switch::Own("unordered projects");
/// The typeahead finds nothing.
pub const BLIND_TYPEAHEAD: Switch = Switch::Own("blind typeahead");

/// What only Asana has. Reach it with [`World::own`].
#[derive(Default)]
pub struct Extras {
    /// Only this many of the oldest matching stories are kept, before they are sorted.
    pub story_feed_cutoff: Option<usize>,
    pub comment_html: HashMap<Id, String>,
    /// Each is a member of every project.
    pub teams: Vec<Team>,
    /// Those who are not members can edit.
    pub open_to_all: bool,
}

pub struct Team {
    pub id: Id,
    pub name: String,
    pub access: Access,
    pub members: Vec<String>,
}

/// A person's description with formatting. `html` is what stands inside `<body>`.
pub fn describe_rich(world: &mut World, card: Id, by: &str, html: &str) {
    world.describe(card, by, &records::plain(html));
    world.card_mut(card).html = Some(format!("<body>{html}</body>"));
}

pub fn comment_rich(world: &mut World, card: Id, by: &str, html: &str) {
    let id = world.comment(card, by, &records::plain(html));
    world.own::<Extras>().comment_html.insert(id, format!("<body>{html}</body>"));
}

/// One request, or one action of a batch.
struct Call<'a> {
    method: &'a str,
    path: &'a str,
    query: BTreeMap<String, String>,
    data: &'a Value,
}

struct Refusal {
    /// 0 drops the connection.
    status: u16,
    message: String,
    /// A sound client would not have asked.
    mistake: bool,
}

/// The status and the body.
type Outcome = Result<(u16, Value), Refusal>;

impl Refusal {
    fn new(status: u16, message: impl ToString) -> Self {
        Self { status, message: message.to_string(), mistake: false }
    }

    fn invalid(message: impl ToString) -> Self {
        Self { mistake: true, ..Self::new(400, message) }
    }

    fn usual(status: u16) -> Self {
        match status {
            401 => Self::new(401, "Not Authorized"),
            403 => Self::new(403, "Forbidden"),
            404 => Self::new(404, "Unknown object"),
            // Asana never fails inside a good reply.
            200 => Self::new(500, "Server Error"),
            _ => Self::new(status, "Server Error"),
        }
    }
}

fn flatten(outcome: Outcome) -> (u16, Value) {
    outcome.unwrap_or_else(|refusal| (refusal.status, json!({ "errors": [{ "message": refusal.message }] })))
}

fn respond(outcome: Outcome) -> ResponseTemplate {
    let (status, body) = flatten(outcome);
    let reply = ResponseTemplate::new(status).set_body_json(body);
    if status == 429 { reply.insert_header("retry-after", "0") } else { reply }
}

fn answer(world: &mut World, request: &Request) -> Reply {
    let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let call = Call {
        method: request.method.as_str(),
        path: request.url.path().strip_prefix(BASE).unwrap_or_default(),
        query: request.url.query_pairs().into_owned().collect(),
        data: &body["data"],
    };
    match if (call.method, call.path) == ("POST", "/batch") { batch(world, call.data) } else { run(world, &call) } {
        Err(Refusal { status: 0, .. }) => None,
        outcome => Some(respond(outcome)),
    }
}

fn batch(world: &mut World, data: &Value) -> Outcome {
    let actions = data["actions"].as_array().map_or(&[][..], Vec::as_slice);
    if !(1..=10).contains(&actions.len()) {
        world.violation(format!("a batch of {} actions", actions.len()));
        return Err(Refusal::invalid("actions: A batch holds 1 to 10 actions"));
    }
    // Actions run in no set order.
    let mut results: Vec<Value> = Vec::new();
    for action in actions.iter().rev() {
        let fields = action["options"]["fields"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let call = Call {
            method: &action["method"].as_str().unwrap_or_default().to_uppercase(),
            path: action["relative_path"].as_str().unwrap_or_default(),
            query: [("opt_fields".to_owned(), fields.collect::<Vec<_>>().join(","))].into(),
            data: &action["data"],
        };
        let (status, body) = flatten(run(world, &call));
        results.insert(0, json!({ "status_code": status, "headers": {}, "body": body }));
    }
    Ok((200, json!({ "data": results })))
}

fn run(world: &mut World, call: &Call) -> Outcome {
    world.counts.calls += 1;
    let fields: Vec<&str> = call.query.get("opt_fields").map_or(Vec::new(), |fields| fields.split(',').collect());
    let path: Vec<&str> = call.path.split('/').skip(1).collect();
    let outcome = if world.is_on(FREE_PLAN) && fields.contains(&"dependencies") {
        Err(Refusal::new(402, "This feature is only available to premium users."))
    } else if call.method == "GET" {
        reads::get(world, &path, call).map(|body| (200, body))
    } else {
        writes::write(world, &path, call).map(|(status, data)| (status, json!({ "data": data })))
    };
    let outcome = outcome.and_then(|(status, mut body)| {
        if !fields.is_empty() {
            body["data"] = records::select(body["data"].take(), &fields)?;
        }
        Ok((status, body))
    });
    if let Err(Refusal { mistake: true, message, .. }) = &outcome {
        world.violation(format!("{} {}: {message}", call.method, call.path));
    }
    outcome
}

/// Fails unless `keys` are among the `known` ones. Asana would ignore some, and the client be misled.
fn only<'a>(mut keys: impl Iterator<Item = &'a String>, known: &[&str]) -> Result<(), Refusal> {
    keys.find(|key| !known.contains(&key.as_str()))
        .map_or(Ok(()), |key| Err(Refusal::invalid(format!("unknown {key}"))))
}
