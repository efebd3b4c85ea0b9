//! Every command, and the web board's requests, on each kind of board.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::Scale;
use crate::fakes::{SERVICES, Service};
use crate::graphs::code;
use crate::harness::Running;
use crate::measure::{number, row, table};
use crate::site::{Shape, Site, tasks};

/// What was done, and what it cost.
type Costs = Vec<(String, String)>;

pub fn run(scale: Scale) {
    let sizes = scale.pick(&[100, 1000, 10_000, 100_000][..], &[100]);
    let hosted_sizes = &sizes[..sizes.len().min(3)];
    let local: Vec<Costs> = sizes.iter().map(|&cards| measure(None, cards)).collect();
    let of_service = |&service: &Service| hosted_sizes.iter().map(|&cards| measure(Some(service), cards)).collect();
    let hosted: Vec<Vec<Costs>> = SERVICES.iter().map(of_service).collect();
    let hosted_sizes: Vec<String> = hosted_sizes.iter().map(|&cards| number(cards)).collect();
    table(
        "Commands",
        &format!("Whole processes on a local board, and calls on the fakes at {} cards.", hosted_sizes.join(" / ")),
        (["Cards".to_owned()].into_iter().chain(sizes.iter().map(|&cards| number(cards))))
            .chain(SERVICES.iter().map(|service| service.kind.to_owned())),
    );
    for (at, (name, _)) in local[0].iter().enumerate() {
        let cells = |columns: &[Costs]| columns.iter().map(|column| column[at].1.clone()).collect::<Vec<_>>();
        row([name.clone()].into_iter().chain(cells(&local)).chain(hosted.iter().map(|sizes| cells(sizes).join(" / "))));
    }
}

fn measure(service: Option<Service>, cards: usize) -> Costs {
    let site = Site::new(service, &tasks(Shape::Usual, cards));
    site.settle();
    [commands(&site, cards), web(&site, cards)].concat()
}

fn commands(site: &Site, cards: usize) -> Costs {
    let (done, open) = (code(0), code(cards - 1));
    let named = |args: &[&str]| {
        let words = args.iter().enumerate().filter(|(at, arg)| *at == 0 || arg.starts_with("--"));
        format!("`{}`", words.map(|(_, arg)| *arg).collect::<Vec<_>>().join(" "))
    };
    let reads: [&[&str]; 13] = [
        &["sweep"],
        &["sweep", "--dry-run"],
        &["status"],
        &["explain", &open],
        &["show", &open],
        &["graph"],
        &["check"],
        &["report"],
        &["health"],
        &["wait", &done],
        &["doctor"],
        &["cron"],
        &["init"],
    ];
    let mut costs: Costs = reads.map(|args| (named(args), site.cost(|| site.run(args)))).into();
    costs.push(("`forecast`".to_owned(), site.cost_once(|| site.run(&forecast(site)))));
    site.sandbox.write("plan.json", crate::plans::plan(Shape::Usual, 10));
    let writes: [&[&str]; 7] = [
        &["add", "One more"],
        &["plan", "--apply", "plan.json"],
        &["comment", &open, "On it."],
        &["move", &open, "needs-human"],
        &["pause"],
        &["stop"],
        &["resume"],
    ];
    costs.extend(writes.map(|args| (named(args), site.cost_once(|| site.run(args)))));
    costs
}

/// Only calls are counted on a hosted board, and more samples make none.
fn forecast(site: &Site) -> Vec<&'static str> {
    if site.fake.is_some() { vec!["forecast", "--samples", "1"] } else { vec!["forecast"] }
}

fn web(site: &Site, cards: usize) -> Costs {
    let serve = site.sandbox.command(&["serve", "--port", "0", "--json"]).stdout(Stdio::piped()).spawn();
    let (mut server, mut line) = (Running(serve.unwrap()), String::new());
    BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    let address: Value = serde_json::from_str(&line).unwrap();
    let ask = |path: &str, body: Option<Value>| request(address["url"].as_str().unwrap(), path, body);

    let mut overview = String::new();
    let first = site.cost_once(|| overview = ask("api/board", None));
    let overview: Value = serde_json::from_str(&overview).unwrap();
    let mut rows = overview["cards"].as_array().unwrap().iter();
    let key = rows.find(|row| row["code"] == code(cards - 2)).unwrap()["key"].as_str().unwrap();
    let query = key.replace(' ', "+");
    let get = |path: &str| site.cost(|| drop(ask(path, None)));
    let act = |act: Value| site.cost_once(|| drop(ask("api/act", Some(act))));
    let costs = [
        ("the board, first", first),
        ("the board, again", get("api/board")),
        ("the page", get("")),
        ("a card", get(&format!("api/card?card={query}"))),
        ("a log", get(&format!("api/log?card={query}"))),
        ("a comment", act(json!({ "act": "comment", "card": key, "text": "On it." }))),
        ("a drag", act(json!({ "act": "move", "card": key, "to": "needs-human" }))),
        ("the board, after those", site.cost_once(|| drop(ask("api/board", None)))),
    ];
    costs.map(|(name, cost)| (format!("Web: {name}"), cost)).into()
}

/// The body of the answer. With `body` it is a POST.
fn request(address: &str, path: &str, body: Option<Value>) -> String {
    let (host, root) = address.trim_start_matches("http://").split_once('/').unwrap();
    let (method, body) = body.map_or(("GET", String::new()), |body| ("POST", body.to_string()));
    let headers = format!("Host: {host}\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
    let (mut stream, mut answer) = (TcpStream::connect(host).unwrap(), String::new());
    stream.write_all(format!("{method} /{root}{path} HTTP/1.0\r\n{headers}\r\n\r\n{body}").as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    assert_eq!(answer.split(' ').nth(1), Some("200"), "{path}: {answer}");
    answer.split_once("\r\n\r\n").unwrap().1.to_owned()
}
