//! What must not reach an agent, a log, a comment or a commit.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::Regex;

use crate::board::http;
use crate::config::{Agent, BoardKind, Config};
use crate::error::Result;
use crate::protocol::text;

pub(super) const MASK: &str = "***";
/// Shorter values turn up by chance in ordinary text.
const SHORTEST: usize = 6;

pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}

/// Any board's token variable, and others that carry the same service's name.
static BOARD_VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    let own: Vec<&str> = BoardKind::ALL.iter().flat_map(|&kind| http::token_variables(kind)).copied().collect();
    let services: Vec<&str> = own.iter().filter_map(|name| name.split('_').next()).collect();
    let (own, services) = (own.join("|"), services.join("|"));
    pattern(&format!(r"(?i)^({own}|(\w*_)?({services}|SWEEPBOARD)_(\w*_)?(TOKEN|PAT|SECRET|KEY)(_\w*)?)$"))
});
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|WEBHOOK|TOKEN($|_)|(^|_)(KEY|PAT|PASS|AUTH|DSN|SALT)($|_)",
    )
});
/// Variables that say where or what a secret is.
static DESCRIBES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)_(UR[LI]|ENDPOINT|HOST|DOMAIN|ISSUER|AUDIENCE|PATH|FILE|DIR|NAME|USER|USERNAME|EMAIL|TYPE|METHOD|MODE",
        r"|PROVIDER|SERVICE|HEADER|PREFIX|ALGORITHM|VERSION|REGION|TTL|EXPIRY|EXPIRES_IN)$",
    ))
});
/// Variables whose values look random and are meant to be seen.
static PUBLIC: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(^|_)(PUBLIC|PUBLISHABLE)_|(^|_)(ID|ADDRESS|SHA|COMMIT|HASH|BUCKET)$"));
/// The first group that matches is the secret, or else the whole match.
static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?-u:\b)(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9_]{30,}|glpat-[A-Za-z0-9_-]{20,}",
        r"|sk-(?:ant|proj|svcacct|admin|or)-[A-Za-z0-9_-]{20,}|sk-[A-Za-z0-9]{32,}|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
        r"|AIza[A-Za-z0-9_-]{35}|(?:AKIA|ASIA)[A-Z0-9]{16}|xox[abprs]-[A-Za-z0-9-]{10,}|npm_[A-Za-z0-9]{36}",
        r"|eyJ[A-Za-z0-9_-]{10,}\.eyJ[A-Za-z0-9_-]{10,}\.[A-Za-z0-9_-]{10,})",
        r"|[12]/[0-9]{10,}(?:/[0-9]{10,})?:[0-9a-f]{32}",
        r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[A-Za-z0-9+/=\\\r\n]*-----END [A-Z ]*PRIVATE KEY-----|[A-Za-z0-9+/=\\\r\n]*)",
        r#"|://[^\x00-\x20/:@"]*:([^\x00-\x20/@"]+)@"#,
        r"|Bearer ([A-Za-z0-9._~+/=-]{20,})",
    ))
});

/// The secrets that this process knows of. Even an empty set masks the well-known shapes of keys.
#[derive(Clone, Default)]
pub struct Secrets {
    board_tokens: Vec<String>,
    values: BTreeSet<String>,
    /// Those of `values` that can't be in a file by chance. Masking too much costs little, but this stops a card.
    telling: BTreeSet<String>,
    /// Finds all of `values` in one pass. Built when first needed.
    finder: OnceLock<AhoCorasick>,
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Secrets({})", self.values.len())
    }
}

impl Secrets {
    /// The secret-looking values of this process's environment.
    pub fn from_env() -> Self {
        let mut secrets = Self::default();
        for (name, value) in std::env::vars_os() {
            secrets.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
        secrets
    }

    /// Those of the environment and the agents, with the board's token and the alerts' webhook, which are withheld too.
    pub fn of(config: &Config) -> Result<Self> {
        let mut secrets = Self::from_env();
        config.agents.values().for_each(|agent| secrets.add_agent(agent));
        http::token(config)?.inspect(|token| secrets.add_board_token(token.expose()));
        let webhook = config.notify.webhook_env.iter().filter_map(|name| std::env::var(name).ok());
        webhook.chain(config.notify.webhook.clone()).for_each(|address| secrets.add_board_token(&address));
        Ok(secrets)
    }

    /// Masks `token`, and withholds from children every variable that holds it.
    pub fn add_board_token(&mut self, token: &str) {
        if !token.trim().is_empty() {
            self.board_tokens.push(token.trim().to_owned());
            self.add_lines(token, |_| true);
        }
    }

    pub fn add_agent(&mut self, agent: &Agent) {
        agent.env.iter().for_each(|(name, value)| self.add_variable(name, value));
    }

    pub fn add(&mut self, secret: &str) {
        self.add_named("", secret);
    }

    /// For a value whose variable has a secret's name, though it may only describe one, as `AUTH_URL` does.
    fn add_named(&mut self, name: &str, secret: &str) {
        let is_telling = match secret.trim().contains('\n') {
            _ if PUBLIC.is_match(name) && !name.to_uppercase().contains("SECRET") => holds_password,
            true => is_key_line,
            false if DESCRIBES.is_match(name) => holds_key,
            false => |value: &str| holds_key(value) || !is_plain(value),
        };
        self.add_lines(secret, is_telling);
    }

    fn add_lines(&mut self, secret: &str, is_telling: fn(&str) -> bool) {
        // Output is masked a line at a time, and agents print it inside JSON.
        for line in secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST) {
            let json = serde_json::Value::from(line).to_string();
            let forms = [line, &json[1..json.len() - 1]].map(str::to_owned);
            if is_telling(line) {
                self.telling.extend(forms.clone());
            }
            self.values.extend(forms);
            self.finder.take();
        }
    }

    /// Masks `value` if `name` says that it is a secret.
    pub fn add_variable(&mut self, name: &str, value: &str) {
        // `SSH_AUTH_SOCK` holds a path, and git's `GIT_CONFIG_KEY_0` the name of a setting.
        if name.starts_with("GIT_CONFIG_KEY") || (value.starts_with('/') && std::path::Path::new(value).exists()) {
            return;
        }
        if BOARD_VARIABLE.is_match(name) && value.len() >= SHORTEST {
            self.board_tokens.extend(Some(value.trim().to_owned()).filter(|token| !token.is_empty()));
            self.add_named(name, value);
        } else if SECRET_NAME.is_match(name) {
            self.add_named(name, value);
        }
    }

    /// Masks the values in a `.env` file, apart from plain settings such as `development` or `8080`.
    pub fn add_env_file(&mut self, bytes: &[u8]) {
        let file = text::decode(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes).into_owned());
        for (name, written) in assignments(&file) {
            let is_word = !written.chars().skip(1).any(|c| c.is_ascii_digit() || c.is_uppercase());
            let is_setting = written.len() < 8 || (written.len() < 16 && is_word);
            for value in [written, &written.replace("\\n", "\n").replace("\\\"", "\"")] {
                if SECRET_NAME.is_match(name) {
                    self.add_named(name, value);
                } else if !is_setting && written.parse::<std::net::IpAddr>().is_err() {
                    self.add_lines(value, if PUBLIC.is_match(name) { holds_password } else { holds_key });
                }
            }
        }
    }

    pub fn never_committed(&self) -> impl Iterator<Item = &str> {
        self.telling.iter().map(String::as_str)
    }

    /// Whether a variable must be kept from agents and gates.
    pub fn withholds(&self, name: &OsStr, value: &OsStr) -> bool {
        let value = value.to_string_lossy();
        let holds = |token: &String| if token.len() < SHORTEST { value == *token } else { value.contains(token) };
        BOARD_VARIABLE.is_match(&name.to_string_lossy()) || self.board_tokens.iter().any(holds)
    }

    /// For a prompt or a copied file, in which other secrets may be what the work needs.
    pub fn mask_board_tokens(&self, text: &str) -> String {
        let tokens = self.board_tokens.iter().filter(|token| token.len() >= SHORTEST);
        tokens.fold(text.to_owned(), |text, token| text.replace(token, MASK))
    }

    /// `text` with `***` for each secret. Mask before shortening, or half of a secret may be left.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let finder = self.finder.get_or_init(|| AhoCorasick::new(&self.values).expect("secrets are under 2 GB"));
        let mut found: Vec<Range<usize>> = finder.find_overlapping_iter(text).map(|found| found.range()).collect();
        if SHAPES.is_match(text) {
            let secret = |groups: regex::Captures| Some(groups.iter().flatten().last()?.range());
            found.extend(SHAPES.captures_iter(text).filter_map(secret));
        }
        if found.is_empty() {
            return text.into();
        }
        found.sort_unstable_by_key(|range| range.start);
        let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
        for range in found {
            if range.start >= done {
                masked.push_str(&text[done..range.start]);
                masked.push_str(MASK);
            }
            done = done.max(range.end);
        }
        (masked + &text[done..]).into()
    }
}

/// True for a word, a short number, a few words such as `change-me`, a path or an address, whatever variable holds it.
fn is_plain(value: &str) -> bool {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^([0-9]{1,11}|[a-z+]+://.*|(~|\.{0,2})/[\w./-]+|[\w./-]+\.(json|pem|key|crt|p12|txt|ya?ml))$")
    });
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([A-Z]?[a-z]{0,12}|[A-Z]{1,12})$"));
    static STAND_IN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)change|example|your|dummy|insecure|secret|password|key|token"));
    // A longer row of words is a passphrase, unless it asks to be replaced.
    let is_words = value.split(['-', '_', '.', ':', ' ']).all(|word| WORD.is_match(word));
    PLAIN.is_match(value) || (is_words && (value.len() < 20 || STAND_IN.is_match(value)))
}

/// True for a key, or an address with a key or a real password in it, whatever variable holds it.
fn holds_key(value: &str) -> bool {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+"));
    static HOST: LazyLock<Regex> = LazyLock::new(|| pattern(r"(://|@)[\w.-]+(/|:[0-9]+|$)"));
    // Names break into words, and random text into scraps.
    let is_random = |run: &str| run.len() >= 16 && PIECE.find_iter(run).count() > (run.len() / 4).max(5);
    let has_shape = SHAPES.captures_iter(value).any(|shape| shape.get(1).is_none()) && !value.starts_with("-----");
    has_shape || holds_password(value) || HOST.replace(value, "/").split(|c: char| !c.is_alphanumeric()).any(is_random)
}

/// False for an address such as `postgres://postgres:postgres@localhost`.
fn holds_password(value: &str) -> bool {
    SHAPES.captures_iter(value).filter_map(|shape| shape.get(1)).any(|password| !is_plain(password.as_str()))
}

/// Only some lines of a key file are secret.
fn is_key_line(line: &str) -> bool {
    let is_mixed = |run: &str| run.len() >= 10 && run.chars().skip(1).any(|c| c.is_ascii_digit() || c.is_uppercase());
    !line.starts_with("-----") && (holds_key(line) || line.split(|c: char| !c.is_alphanumeric()).any(is_mixed))
}

/// The names and values in a `.env` file.
fn assignments(mut rest: &str) -> Vec<(&str, &str)> {
    let mut found = Vec::new();
    while !rest.is_empty() {
        let (line, mut next) = rest.split_once('\n').unwrap_or((rest, ""));
        if let Some((name, written)) = line.split_once('=').filter(|_| !line.trim_start().starts_with('#')) {
            let written = written.trim_start();
            let mut value = written.split(" #").next().unwrap_or_default().trim();
            // A quoted value may run over several lines.
            if let Some(quote) = written.chars().next().filter(|c| "\"'`".contains(*c)) {
                let inside = &rest[line.len() - written.len() + 1..];
                let closes = |&(at, _): &(usize, &str)| !inside[..at].ends_with('\\');
                if let Some((end, _)) = inside.match_indices(quote).find(closes) {
                    (value, next) = (&inside[..end], &inside[end + 1..]);
                }
            }
            found.push((name.split_whitespace().last().unwrap_or_default(), value));
        }
        rest = next;
    }
    found
}
