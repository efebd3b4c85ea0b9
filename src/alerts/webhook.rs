//! `notify.webhook`. Whoever knows the address can post there, so no message repeats it.

use std::time::Duration;

use reqwest::{StatusCode, Url};

use super::Alert;
use crate::board::http;
use crate::config::{Config, secure_url};
use crate::error::{Error, Result};
use crate::protocol::text;

/// Slack takes about one message a second.
const PAUSE: Duration = Duration::from_secs(1);

pub fn address(config: &Config) -> Result<Url> {
    let notify = &config.notify;
    let (source, address) = if let Some(name) = &notify.webhook_env {
        let unset =
            || Error::usage(format!("{name} is not set")).hint("Set it, then run `sweepboard cron --install` again.");
        (name.clone(), std::env::var(name).map_err(|_| unset())?)
    } else if let Some(file) = &notify.webhook_file {
        let path = config.path(file);
        let bytes =
            std::fs::read(&path).map_err(|cause| Error::io("read", &path, cause).hint("Put the address in it."));
        (path.display().to_string(), text::decode(&bytes?).unwrap_or_default())
    } else {
        ("the config".to_owned(), notify.webhook.clone().unwrap_or_default())
    };
    secure_url(&address).map_err(|cause| Error::usage(format!("the address in {source} {cause}")).hint("Correct it."))
}

pub(super) async fn post(config: &Config, alert: &Alert) -> Result<()> {
    let url = address(config)?;
    let link = alert.url.as_deref().filter(|url| url.starts_with("https://"));
    let text = format!("{}\n{}", without_mentions(&alert.line()), link.unwrap_or_default());
    let (client, body) = (http::client(&url)?, serde_json::json!({ "text": text.trim_end() }));
    let send = || client.post(url.clone()).json(&body).send();
    let mut reply = send().await;
    let is_busy = |status: StatusCode| status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
    if reply.as_ref().map_or_else(reqwest::Error::is_connect, |reply| is_busy(reply.status())) {
        tokio::time::sleep(PAUSE).await;
        reply = send().await;
    }
    let fault = match reply {
        Ok(reply) if reply.status().is_success() => return Ok(()),
        Ok(reply) => format!("it answered {}", reply.status()),
        Err(cause) => http::root_cause(&cause.without_url()),
    };
    Err(Error::failed(fault).hint("Check the address, and try it with `sweepboard doctor --alert`."))
}

/// Slack reads `<!channel>` and `<@U1>`, and services that copy its format read `@all`.
fn without_mentions(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('@', "＠")
}
