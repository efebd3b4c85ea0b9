//! The HTTP layer, against canned replies.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use chrono::{TimeDelta, Utc};
use serde_json::json;
use sweepboard::board::http::{self, Failure, Http, Method, Reply, Request, Service, Trouble};
use sweepboard::config::Config;
use sweepboard::error::{Error, ErrorKind};
use wiremock::{Mock, MockServer, ResponseTemplate, matchers};

use crate::support::Sandbox;

const SERVICE: Service = Service {
    name: "Board",
    api_url: "",
    requests_per_minute: 1_000,
    write_interval: Duration::ZERO,
    reads_in_flight: 4,
    writes_in_flight: None,
    classify: |reply| (reply.body["limited"] == true).then_some(Trouble::Limited),
};

fn config(sandbox: &Sandbox, keys: &str) -> Result<Arc<Config>, Error> {
    let text = format!("[board]\nkind = \"asana\"\nworkspace = \"1\"\n{keys}");
    Config::parse(&text, sandbox.path("sweepboard.toml")).map(Arc::new)
}

struct Line {
    sandbox: Sandbox,
    server: MockServer,
    http: Http,
}

impl Line {
    /// A server that gives each reply once, and then 200s.
    async fn new(keys: &str, replies: impl IntoIterator<Item = ResponseTemplate>) -> Self {
        let (sandbox, server) = (Sandbox::empty(), MockServer::builder().start().await);
        for reply in replies {
            Mock::given(matchers::any()).respond_with(reply).up_to_n_times(1).mount(&server).await;
        }
        Mock::given(matchers::any()).respond_with(status(200)).mount(&server).await;
        sandbox.write("token", "\u{feff}secret-1\r\n");
        let config = config(&sandbox, &format!("api_url = \"{}\"\ntoken_file = \"token\"\n{keys}", server.uri()));
        Self { http: Http::new(&config.unwrap(), SERVICE).unwrap(), sandbox, server }
    }

    async fn read(&self) -> Result<Reply, Failure> {
        self.http.send(&Request::read(Method::GET, "/x", None)).await
    }

    async fn write(&self, within: Option<u64>) -> Result<Reply, Failure> {
        let by = within.map(|seconds| SystemTime::now() + Duration::from_secs(seconds));
        self.http.send(&Request::write(Method::POST, "/x", None, by)).await
    }

    /// The token of each request so far.
    async fn seen(&self) -> Vec<String> {
        let requests = self.server.received_requests().await.unwrap();
        requests
            .iter()
            .map(|request| request.headers["authorization"].to_str().unwrap().replace("Bearer ", ""))
            .collect()
    }
}

fn status(status: u16) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(json!({}))
}

#[track_caller]
fn refusal(result: Result<Reply, Failure>) -> Error {
    match result {
        Err(Failure::Refused(error)) => error,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn a_read_is_retried_a_few_times_and_a_write_never() {
    let page = ResponseTemplate::new(200).set_body_string("<html>Sign in</html>");
    let line = Line::new("", [status(502), page, status(200), status(503)]).await;
    assert_eq!(line.read().await.unwrap().status, 200);
    assert!(matches!(line.write(None).await, Err(Failure::Unknown(_))));
    assert_eq!(line.seen().await.len(), 4);

    let line = Line::new("", vec![status(500); 9]).await;
    assert!(matches!(line.read().await, Err(Failure::Unknown(_))));
    assert_eq!(line.seen().await.len(), 4);
}

#[tokio::test]
async fn a_write_that_a_rate_limit_refused_is_sent_again_but_not_for_ever() {
    let inside_200 = ResponseTemplate::new(200).set_body_json(json!({ "limited": true }));
    let line = Line::new("", [status(429), inside_200].map(|reply| reply.insert_header("retry-after", "0"))).await;
    assert_eq!(line.write(None).await.unwrap().body, json!({}));
    assert_eq!(line.seen().await.len(), 3);

    let line = Line::new("", vec![status(429).insert_header("retry-after", "0"); 9]).await;
    assert_eq!(refusal(line.write(None).await).kind, ErrorKind::Limited);
}

#[tokio::test]
async fn a_long_retry_after_stops_every_request_without_waiting() {
    for wait in ["3600".to_owned(), (Utc::now() + TimeDelta::hours(1)).to_rfc2822(), "1e18".to_owned()] {
        let line = Line::new("", [status(429).insert_header("retry-after", wait)]).await;
        assert_eq!(refusal(line.read().await).kind, ErrorKind::Limited);
        assert_eq!(refusal(line.write(None).await).kind, ErrorKind::Limited);
        assert_eq!(line.seen().await.len(), 1);
    }
}

#[tokio::test]
async fn no_wait_is_begun_that_would_pass_the_deadline() {
    for keys in ["requests_per_minute = 1", "write_interval = \"80s\""] {
        let line = Line::new(keys, []).await;
        line.write(None).await.unwrap();
        assert_eq!(refusal(line.write(Some(5)).await).kind, ErrorKind::Limited);
        assert_eq!(line.seen().await.len(), 1);
    }
}

#[tokio::test]
async fn the_last_tenth_of_the_allowance_is_left_for_people_and_the_unlock() {
    let left = |remaining: &str| {
        let reply = status(200).insert_header("x-ratelimit-limit", "5000");
        reply
            .insert_header("x-ratelimit-remaining", remaining)
            .insert_header("x-ratelimit-reset", Utc::now().timestamp() + 900)
    };
    let line = Line::new("", [left("500"), left("499")]).await;
    line.read().await.and(line.read().await).unwrap();
    assert!(refusal(line.read().await).message.contains("499 of 5000"));
    assert_eq!(refusal(line.write(Some(600)).await).kind, ErrorKind::Limited);
    line.write(None).await.unwrap();
    sweepboard::board::http::for_a_person(line.read()).await.unwrap();
    assert_eq!(refusal(line.read().await).kind, ErrorKind::Limited);
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = MockServer::builder().start().await;
    let line = Line::new("", [status(307).insert_header("location", elsewhere.uri())]).await;
    assert!(refusal(line.read().await).message.contains("redirect"));
    assert!(elsewhere.received_requests().await.unwrap().is_empty());
}

#[tokio::test]
async fn an_endless_answer_is_refused() {
    let line = Line::new("", [ResponseTemplate::new(200).set_body_bytes(vec![b' '; 65 << 20])]).await;
    assert!(Error::from(line.write(None).await.unwrap_err()).message.contains("larger than 64 MB"));
}

#[tokio::test]
async fn a_refused_token_is_read_again_once_and_then_explained() {
    let line = Line::new("", [status(401), status(200), status(401)]).await;
    line.sandbox.write("token", "secret-2");
    line.read().await.unwrap();
    let error = refusal(line.read().await);
    assert_eq!(line.seen().await, ["secret-1", "secret-2", "secret-2"]);
    assert!(error.kind == ErrorKind::Usage && error.with_hint().contains("personal access token"), "{error:?}");
}

#[tokio::test]
async fn the_clock_follows_the_date_header_and_does_not_step_back_for_its_lost_fraction() {
    let date = Utc::now() - TimeDelta::hours(5);
    let line = Line::new("", vec![status(200).insert_header("date", date.to_rfc2822())]).await;
    assert_eq!(line.http.clock.now(), None);
    line.read().await.unwrap();
    let first = line.http.clock.now().unwrap();
    assert!((0..3600).contains(&(first.timestamp() - date.timestamp())));
    line.http.clock.stamped(first - TimeDelta::seconds(1));
    assert!(line.http.clock.now() >= Some(first));
}

#[test]
fn a_token_never_prints_and_a_bad_source_is_named() {
    let sandbox = Sandbox::empty();
    let token = |keys: &str| http::token(&config(&sandbox, keys).unwrap());
    let found = token("token_command = [\"echo\", \"secret-3\"]").unwrap().unwrap();
    assert_eq!((found.expose(), format!("{found:?}").contains("secret")), ("secret-3", false));

    for (keys, cause) in [
        ("token_file = \"absent\"", "cannot read board.token_file"),
        ("token_command = [\"true\"]", "is empty"),
        ("token_command = [\"echo\", \"token: secret-4\"]", "holds more than a token"),
        ("token_command = [\"sh\", \"-c\", \"echo not logged in >&2; exit 1\"]", "not logged in"),
        ("token_command = [\"./absent\"]", "could not be run"),
    ] {
        let error = token(keys).unwrap_err().with_hint();
        assert!(
            error.contains(cause) && error.contains("personal access token") && !error.contains("secret"),
            "{error}"
        );
    }
}

#[test]
fn plain_http_is_a_config_error_unless_it_stays_on_this_machine() {
    let sandbox = Sandbox::empty();
    let allowed = |url: &str| config(&sandbox, &format!("api_url = \"{url}\"")).is_ok();
    assert!(
        ["https://board.example", "http://localhost:1", "http://127.0.0.1:1/a", "http://[::1]:1"]
            .into_iter()
            .all(allowed)
    );
    let refused =
        ["http://board.example", "http://127.0.0.1.example", "http://localhost@board.example", "board.example"];
    assert!(!refused.into_iter().any(allowed));
}
