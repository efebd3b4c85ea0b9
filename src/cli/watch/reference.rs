//! `sweepboard completions`, `man` and `schema`: what other programs need to know, made from our own definitions.

use std::path::PathBuf;

use clap::CommandFactory;

use crate::cli::{Cli, Context, Exit};
use crate::config::Config;
use crate::error::Error;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Print a script that completes commands and options in your shell
    Completions {
        /// Your shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man {
        /// Write it, and a page for each command, into this folder
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Print the config's JSON schema, for editors
    Schema,
}

impl Command {
    pub fn run(self, context: &Context) -> Exit {
        let mut text = Vec::new();
        match self {
            Self::Completions { shell } => clap_complete::generate(shell, &mut Cli::command(), "sweepboard", &mut text),
            Self::Man { out: None } => {
                clap_mangen::Man::new(Cli::command()).render(&mut text).map_err(Error::failed)?
            }
            Self::Man { out: Some(folder) } => {
                let written =
                    std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(Cli::command(), &folder));
                written.map_err(|cause| Error::io("write to", &folder, cause))?;
                text = format!("Wrote the man pages to {}.", folder.display()).into();
            }
            Self::Schema => text = serde_json::to_vec_pretty(&schemars::schema_for!(Config)).map_err(Error::failed)?,
        }
        context.say(String::from_utf8_lossy(&text));
        Ok(0)
    }
}
