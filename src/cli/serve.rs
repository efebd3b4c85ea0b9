//! `sweepboard serve`

use serde_json::json;

use super::{Context, Exit};
use crate::board::http::for_a_person;
use crate::steer;
use crate::web::Server;

/// Show the board in a browser, at a secret address
///
/// Keep the address that it prints to yourself: on this machine, it lets anyone steer the board.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The port; 0 picks a free one
    #[arg(long, default_value_t = 7337)]
    port: u16,
    /// Who signs comments, on a local board [default: your user name]
    #[arg(long = "as", value_name = "NAME")]
    author: Option<String>,
}

impl Args {
    pub async fn run(self, context: &Context) -> Exit {
        let author = self.author.unwrap_or_else(super::steer::user);
        let (config, board) = context.open(&author)?;
        // A wrong token or project is better told here than on the page.
        let projects = for_a_person(steer::projects(&*board, context.project.as_deref())).await?;
        let server = Server::bind(config, board, &author, self.port).await?;
        let mut address = server.address.clone();
        if let (Some(_), [project]) = (&context.project, projects.as_slice()) {
            address.query_pairs_mut().append_pair("project", &project.name);
        }
        // The JSON is on one line, since whoever reads it gets no end of file.
        context.say(match context.json {
            true => json!({ "url": address.as_str() }).to_string(),
            false => format!("The board is at {address}\nKeep that address to yourself. Ctrl-C stops the server."),
        });
        server.run().await.map(|()| 0)
    }
}
