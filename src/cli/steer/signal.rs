//! `pause`, `stop` and `resume`.

use serde_json::json;

use super::{Context, Exit, user};
use crate::protocol::{TagKind, text};
use crate::steer;

pub async fn run(context: &Context, kind: TagKind) -> Exit {
    let (config, board) = context.open(&user())?;
    let (projects, tag) = (steer::projects(&*board, context.project.as_deref()).await?, kind.tag());
    let (mut posted, mut errors) = (Vec::new(), Vec::new());
    for (project, result) in projects.iter().zip(steer::signal(&*board, &config, &projects, &tag).await) {
        match result {
            Ok(()) => posted.push(project.name.as_str()),
            Err(error) => errors.push(error.with_hint()),
        }
    }
    let effect = match kind {
        TagKind::SystemPausing => "Running stages will finish, and no more start until `sweepboard resume`.",
        TagKind::SystemStop => "Running stages will be withdrawn, and no more start until `sweepboard resume`.",
        _ => "The next sweep assigns work again.",
    };
    errors.iter().for_each(|error| context.complain(error));
    context.show(&json!({ "tag": tag.to_string(), "projects": posted, "errors": errors }), || {
        match posted.as_slice() {
            [] => format!("{tag} was not posted."),
            posted => format!("Posted {tag} in {}. {effect}", text::printable(&text::list(posted, 10))),
        }
    });
    Ok(u8::from(!errors.is_empty()))
}
