//! `GET api/log`: what is new in a card's log on this machine. The worker masked secrets as it wrote.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use serde::{Deserialize, Serialize};

use super::{Watch, apart};
use crate::error::{Error, Result};
use crate::protocol::text;
use crate::worker::{CardName, Home};

/// In bytes. Of more than this, the end is sent.
const MOST: u64 = 128 << 10;

#[derive(Deserialize)]
pub struct Which {
    card: String,
    /// Default: the latest.
    run: Option<u32>,
    /// The `end` of an earlier answer.
    #[serde(default)]
    from: u64,
}

#[derive(Default, Serialize)]
pub struct Tail {
    runs: Vec<u32>,
    run: Option<u32>,
    text: String,
    /// Where `text` starts and ends in the file.
    start: u64,
    end: u64,
}

pub async fn get(State(watch): State<Arc<Watch>>, Query(which): Query<Which>) -> Result<Json<Tail>> {
    apart(async move || {
        let sight = watch.sight().await?;
        let entry = sight.entry(&which.card)?;
        let Some(code) = entry.card.code() else { return Ok(Json(Tail::default())) };
        let (home, name) = (Home::of(&sight.config)?, CardName::new(&sight.project(entry.project).name, code));
        let runs = home.logged_runs(&name);
        let Some(&run) = runs.iter().find(|&&run| Some(run) == which.run).or(runs.last()) else {
            return Ok(Json(Tail::default()));
        };
        let path = home.log(&name, run);
        let tail = whole_lines(&path, which.from).map_err(|cause| Error::io("read", &path, cause))?;
        Ok(Json(Tail { runs, run: Some(run), ..tail }))
    })
    .await
}

/// A line that is still being written waits, so that no character or escape is cut in two.
fn whole_lines(path: &Path, from: u64) -> io::Result<Tail> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let start = file.seek(SeekFrom::Start(if from > size { 0 } else { from }.max(size.saturating_sub(MOST))))?;
    let mut bytes = Vec::new();
    file.take(MOST).read_to_end(&mut bytes)?;
    bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |last| last + 1));
    let text = text::printable(&String::from_utf8_lossy(&bytes)).into_owned();
    Ok(Tail { text, start, end: start + bytes.len() as u64, ..Tail::default() })
}
