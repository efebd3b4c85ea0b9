//! `[launchers.NAME]`

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Config, Span, secure_url};
use crate::protocol::{Slot, text};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LauncherKind {
    /// A detached process on this machine.
    #[default]
    Process,
    /// The same, with a tmux window that shows its output.
    Tmux,
    /// A Job for each run.
    Kubernetes,
    /// Any program that starts a worker, such as `ssh` or `nomad`.
    Command,
}

impl LauncherKind {
    const ALL: [Self; 4] = [Self::Process, Self::Tmux, Self::Kubernetes, Self::Command];

    pub fn name(self) -> &'static str {
        match self {
            Self::Process => "process",
            Self::Tmux => "tmux",
            Self::Kubernetes => "kubernetes",
            Self::Command => "command",
        }
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Launcher {
    /// Default: the kind that the table is named after, or else `command`.
    kind: Option<LauncherKind>,
    /// tmux: the session that gets the windows. Default: `sweepboard`.
    pub session: Option<String>,
    /// tmux: the server's socket. Default: tmux's own.
    pub socket: Option<PathBuf>,
    /// Kubernetes: the API server. Default: that of the cluster that the sweep runs in, with its service account.
    pub api_url: Option<String>,
    /// Kubernetes: a file that holds a bearer token.
    pub token_file: Option<PathBuf>,
    /// Kubernetes: the cluster's certificate authority, as PEM.
    pub ca_file: Option<PathBuf>,
    /// Kubernetes: where the Jobs go. Default: the sweep's own namespace, or with `api_url`, `sweepboard`.
    pub namespace: Option<String>,
    /// Kubernetes: the PodTemplate that Jobs are made from. Default: `sweepboard-worker`.
    pub template: Option<String>,
    /// Kubernetes: how long a finished Job and its log are kept. Default: 10m.
    pub keep: Option<Span>,
    /// Command: starts a worker. It may use `{args}`, `{name}`, `{slot}`, `{card}`, `{run}` and `{stage}`. It is repeated
    /// if `limits.heartbeat_timeout` passes with no claim and `list` does not show the worker.
    pub command: Vec<String>,
    /// Command: prints the `{name}` of each worker that is waiting or running, amid any other text.
    pub list: Vec<String>,
    /// Command: sends SIGTERM to the worker called `{name}`, once its run is withdrawn.
    pub end: Vec<String>,
    /// Command: how long a sweep waits for `command` before it leaves it running. Default: 5s.
    pub wait: Option<Span>,
    /// Command: the worker runs on this machine, so a local board will do.
    pub same_machine: bool,
}

impl Launcher {
    pub fn kind(&self) -> LauncherKind {
        self.kind.unwrap_or_default()
    }

    /// Whether its workers run on other machines.
    pub fn is_remote(&self) -> bool {
        matches!(self.kind(), LauncherKind::Kubernetes | LauncherKind::Command) && !self.same_machine
    }

    /// The error starts with the key at fault.
    fn check(&self) -> Result<(), String> {
        use LauncherKind::{Command, Kubernetes, Tmux};
        let keys = [
            ("session", self.session.is_some(), Tmux),
            ("socket", self.socket.is_some(), Tmux),
            ("api_url", self.api_url.is_some(), Kubernetes),
            ("token_file", self.token_file.is_some(), Kubernetes),
            ("ca_file", self.ca_file.is_some(), Kubernetes),
            ("namespace", self.namespace.is_some(), Kubernetes),
            ("template", self.template.is_some(), Kubernetes),
            ("keep", self.keep.is_some(), Kubernetes),
            ("command", !self.command.is_empty(), Command),
            ("list", !self.list.is_empty(), Command),
            ("end", !self.end.is_empty(), Command),
            ("wait", self.wait.is_some(), Command),
            ("same_machine", self.same_machine, Command),
        ];
        if let Some((key, _, kind)) = keys.iter().find(|&&(_, is_set, kind)| is_set && kind != self.kind()) {
            return Err(format!(
                "{key} is for kind = \"{}\", and this is a {} launcher",
                kind.name(),
                self.kind().name()
            ));
        }
        if let Some(url) = &self.api_url {
            secure_url(url).map_err(|cause| format!("api_url {cause}"))?;
        }
        for (key, name) in [("namespace", &self.namespace), ("template", &self.template)] {
            if name.as_deref().is_some_and(|name| !is_kubernetes_name(name)) {
                return Err(format!("{key} must be a Kubernetes name: lower-case letters, digits and dashes"));
            }
        }
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        if self.session.as_deref().is_some_and(|name| name.is_empty() || !name.chars().all(is_plain)) {
            return Err("session may have only letters, digits, dashes and underscores".to_owned());
        }
        if self.kind() == Command && self.command.is_empty() {
            return Err(r#"command is missing, such as ["ssh", "box", "cd shop && sweepboard {args}"]"#.to_owned());
        }
        if !self.end.is_empty() && self.list.is_empty() {
            return Err("end needs `list` too, which says what there is to end".to_owned());
        }
        if !self.end.is_empty() && !self.end.iter().any(|word| word.contains("{name}")) {
            return Err("end must use {name}, or it would end other workers too".to_owned());
        }
        check_blanks("command", &self.command, &BLANKS)?;
        check_blanks("list", &self.list, &[])?;
        check_blanks("end", &self.end, &["name"])
    }
}

fn is_kubernetes_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.starts_with(is_plain) && name.chars().all(|c| is_plain(c) || "-.".contains(c))
}

const BLANKS: [&str; 6] = ["args", "name", "slot", "card", "run", "stage"];
/// The first branch passes over a shell's `${name}` and a Go template's `{{name}}`.
static BLANK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[${]\{[a-z]+\}|\{([a-z]+)\}").expect("a built-in pattern is valid"));

/// `word` with each `{blank}` that has a value filled in.
pub fn fill_blanks(word: &str, values: &[(&str, String)]) -> String {
    let fill = |found: &Captures| {
        let value = found.get(1).and_then(|blank| values.iter().find(|(name, _)| *name == blank.as_str()));
        value.map_or_else(|| found[0].to_owned(), |(_, value)| value.clone())
    };
    BLANK.replace_all(word, fill).into_owned()
}

/// Braces that look like none of ours are the command's own, as in `awk '{print}'`.
fn check_blanks(key: &str, words: &[String], allowed: &[&str]) -> Result<(), String> {
    let blanks = words.iter().flat_map(|word| BLANK.captures_iter(word)).filter_map(|found| found.get(1));
    for blank in blanks.map(|blank| blank.as_str()).filter(|blank| !allowed.contains(blank)) {
        match text::closest(blank, BLANKS) {
            Some(meant) if allowed.contains(&meant) => {
                return Err(format!("{key} has {{{blank}}}: did you mean {{{meant}}}?"));
            }
            Some(_) => return Err(format!("{key} has {{{blank}}}, which has no value there")),
            None => {}
        }
    }
    Ok(())
}

impl Config {
    /// The name of the launcher for `slot`.
    pub fn launcher_of(&self, slot: Slot) -> &str {
        self.slots.get(&slot).and_then(|slot| slot.launcher.as_deref()).unwrap_or(LauncherKind::Process.name())
    }

    /// The table with this name, or else the kind with this name as it is by default.
    pub fn launcher(&self, name: &str) -> Launcher {
        let table = self.launchers.get(name).cloned().unwrap_or_default();
        Launcher { kind: table.kind.or(LauncherKind::named(name)).or(Some(LauncherKind::Command)), ..table }
    }
}

pub(super) fn check(config: &Config) -> Result<(), String> {
    let checked = |name: &str| config.launcher(name).check().map_err(|fault| format!("launchers.{name}.{fault}"));
    config.launchers.keys().try_for_each(|name| checked(name))?;
    let known = || LauncherKind::ALL.map(LauncherKind::name).into_iter().chain(config.launchers.keys().map(|n| &**n));
    for &slot in config.slots.keys() {
        let name = config.launcher_of(slot);
        let (launcher, names) = (config.launcher(name), format!("slots.{slot}.launcher names `{name}`"));
        if !known().any(|known| known == name) {
            let meant = text::closest(name, known()).map(|meant| format!(". Did you mean `{meant}`?"));
            return Err(format!("{names}, but there is no [launchers.{name}]{}", meant.unwrap_or_default()));
        }
        checked(name)?;
        if launcher.is_remote() && !config.board.kind.is_hosted() {
            let or = if launcher.kind() == LauncherKind::Command {
                ", or set same_machine = true if they run here"
            } else {
                ""
            };
            return Err(format!(
                "{names}, whose workers run on other machines and can't reach a local board: use Asana or GitHub{or}"
            ));
        }
        if launcher.kind() == LauncherKind::Kubernetes && config.board.host.is_some() {
            return Err(format!(
                "{names}, so leave out board.host: pods that share a name would sweep at the same time"
            ));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTED: &str = "[board]\nkind = 'asana'\nworkspace = '1'\n";

    fn parse(board: &str, name: &str, table: &str) -> Result<Config, String> {
        let table = if table.is_empty() { String::new() } else { format!("[launchers.{name}]\n{table}") };
        let text = format!("{board}[slots.'T2..T5']\nlauncher = '{name}'\n{table}");
        Config::parse(&text, "/x/c.toml".into()).map_err(|error| error.message)
    }

    #[test]
    fn a_remote_launcher_needs_a_hosted_board() {
        for (name, table) in [("kubernetes", ""), ("box", "command = ['ssh', 'box', 'sweepboard {args}']")] {
            assert!(parse("", name, table).unwrap_err().contains("can't reach a local board"));
            assert!(parse(HOSTED, name, table).unwrap().launcher(name).is_remote());
        }
        for (name, table) in [("tmux", ""), ("process", ""), ("nice", "command = ['nice']\nsame_machine = true")] {
            assert!(!parse("", name, table).unwrap().launcher(name).is_remote());
        }
    }

    #[test]
    fn a_slip_is_named_with_its_key() {
        for (name, table, said) in [
            ("tmuxx", "", "Did you mean `tmux`?"),
            ("command", "", "launchers.command.command is missing"),
            ("gpu", "template = 'gpu'", "launchers.gpu.template is for kind = \"kubernetes\""),
            ("kubernetes", "namespace = '../x'", "namespace must be a Kubernetes name"),
            ("kubernetes", "api_url = 'http://cluster.invalid'", "api_url must start with https://"),
            ("tmux", "session = 'a:b'", "session may have only"),
            ("box", "command = ['x', '{crad}']", "did you mean {card}?"),
            ("box", "command = ['x']\nend = ['y', '{name}']", "end needs `list`"),
            ("box", "command = ['x']\nlist = ['y']\nend = ['z']", "end must use {name}"),
            ("box", "command = ['x']\nlist = ['y']\nend = ['z', '{name}', '{slot}']", "{slot}, which has no value"),
        ] {
            let fault = parse(HOSTED, name, table).unwrap_err();
            assert!(fault.contains(said), "{fault}");
        }
        assert!(parse(&format!("{HOSTED}host = 'a'\n"), "kubernetes", "").unwrap_err().contains("board.host"));
    }

    #[test]
    fn a_command_keeps_its_own_braces() {
        let word = "{name} ${name} {{name}} {print} x{name}{name}";
        assert_eq!(fill_blanks(word, &[("name", "n".to_owned())]), "n ${name} {{name}} {print} xnn");
        assert_eq!(check_blanks("end", &[word.to_owned()], &["name"]), Ok(()));
    }
}
