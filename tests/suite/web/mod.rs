//! The web board: `sweepboard serve`, asked as a page asks it.

mod browser;
mod guards;
mod hosted;
mod local;
mod steering;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::fakes::{Fake, SERVICES, Service};
use crate::support::Sandbox;

const PROJECT: &str = "[SDLC] Shop";

/// A board with one project, and a server on it.
struct Site {
    sandbox: Sandbox,
    fake: Option<Fake>,
    server: Child,
    host: String,
    secret: String,
}

#[derive(Debug)]
struct Answer {
    status: u16,
    head: String,
    body: String,
}

impl Answer {
    fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
    }

    #[track_caller]
    fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{self:?}");
        serde_json::from_str(&self.body).unwrap()
    }
}

fn each_kind_of_board() -> impl Iterator<Item = Site> {
    [None].into_iter().chain(SERVICES.iter().copied().map(Some)).map(Site::on)
}

impl Site {
    fn on(service: Option<Service>) -> Self {
        let fake = service.map(Fake::start);
        let mut sandbox = Sandbox::new(&fake.as_ref().map(Fake::config).unwrap_or_default());
        sandbox.env = fake.as_ref().map(Fake::env).unwrap_or_default();
        sandbox.ok(&["init", PROJECT]);
        let mut serve = sandbox.command(&["serve", "--port", "0", "--as", "ann", "--json"]);
        let (mut server, mut line) = (serve.stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let url: reqwest::Url = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().parse().unwrap();
        Self { sandbox, fake, server, host: url.authority().into(), secret: url.path().trim_matches('/').into() }
    }

    /// `line` is the method and path. It is sent as it is, which no client library would do.
    fn send(&self, line: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let length = body.len().to_string();
        let usual = [("host", self.host.as_str()), ("content-type", "application/json"), ("content-length", &length)];
        let usual = usual.iter().filter(|(name, _)| headers.iter().all(|(given, _)| given != name));
        let headers: String = usual.chain(headers).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let (mut stream, mut bytes) = (TcpStream::connect(&self.host).unwrap(), Vec::new());
        // A server that refuses early may reset the connection behind its answer.
        let _ = stream.write_all(format!("{line} HTTP/1.1\r\nconnection: close\r\n{headers}\r\n{body}").as_bytes());
        let _ = stream.read_to_end(&mut bytes);
        let text = String::from_utf8(bytes).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Answer { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    fn get(&self, path: &str, headers: &[(&str, &str)]) -> Answer {
        self.send(&format!("GET /{}/{path}", self.secret), headers, "")
    }

    fn post(&self, act: &Value, headers: &[(&str, &str)]) -> Answer {
        self.send(&format!("POST /{}/api/act", self.secret), headers, &act.to_string())
    }

    #[track_caller]
    fn act(&self, act: Value) -> String {
        self.post(&act, &[]).json(200)["message"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn board(&self) -> Value {
        self.get("api/board", &[]).json(200)
    }

    /// The board, read now whatever the pace.
    #[track_caller]
    fn fresh(&self) -> Value {
        self.act(json!({"act": "refresh"}));
        self.board()
    }

    #[track_caller]
    fn row(&self, code: &str) -> Value {
        self.board()["cards"].as_array().unwrap().iter().find(|row| row["code"] == code).unwrap().clone()
    }

    /// `api/card` or `api/log`.
    fn about(&self, what: &str, code: &str, more: &str) -> Answer {
        self.get(&format!("api/{what}?card=%5BSDLC%5D+Shop/{code}{more}"), &[])
    }

    fn show(&self, code: &str) -> Value {
        self.sandbox.ok(&["show", code, "--json"]).json()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

fn key(code: &str) -> String {
    format!("{PROJECT}/{code}")
}

/// What the ask's first button sends.
fn answer(ask: &Value) -> Value {
    json!({"act": "answer", "card": ask["card"], "stop": ask["stop"], "text": ask["answers"][0]["comment"]})
}
