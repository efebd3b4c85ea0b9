//! `[domains.NAME]` and `[repos.NAME]`

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Config;
use crate::protocol::{paths, text};

static SHIPPED: LazyLock<BTreeMap<String, DomainTable>> =
    LazyLock::new(|| toml::from_str(include_str!("domains.toml")).expect("the shipped domains are valid"));

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DomainTable {
    /// The paths, folders or globs that it owns.
    paths: Option<Vec<String>>,
    /// The agent that researches and builds its cards.
    agent: Option<String>,
    /// Added to the prompts of its cards.
    prompt: Option<String>,
    /// Domains whose cards come first.
    upstream: Option<Vec<String>>,
}

/// One domain, with the shipped defaults filled in.
#[derive(Debug, Clone)]
pub struct Domain {
    pub paths: Vec<String>,
    pub agent: Option<String>,
    pub prompt: Option<String>,
    pub upstream: Vec<String>,
    /// The config has a table for it.
    pub configured: bool,
}

/// The shipped domains and the config's own, by their names in lower case.
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "BTreeMap<String, DomainTable>")]
pub struct Domains(BTreeMap<String, Domain>);

impl From<BTreeMap<String, DomainTable>> for Domains {
    fn from(given: BTreeMap<String, DomainTable>) -> Self {
        let given: BTreeMap<_, _> = given.into_iter().map(|(name, table)| (name.to_lowercase(), table)).collect();
        // A shipped path must not take a corner out of a folder that the user gave to another domain.
        let claimed = || given.values().flat_map(|table| table.paths.iter().flatten());
        let is_free = |path: &String| !claimed().any(|own| paths::overlap(own, path));
        let merge = |name: &String| {
            let [own, shipped] = [&given, &*SHIPPED].map(|tables| tables.get(name).cloned().unwrap_or_default());
            let upstream = own.upstream.or(shipped.upstream).unwrap_or_default();
            let domain = Domain {
                paths: own.paths.unwrap_or_else(|| shipped.paths.into_iter().flatten().filter(is_free).collect()),
                agent: own.agent,
                prompt: own.prompt.or(shipped.prompt),
                upstream: upstream.iter().map(|name| name.to_lowercase()).collect(),
                configured: given.contains_key(name),
            };
            (name.clone(), domain)
        };
        Self(SHIPPED.keys().chain(given.keys()).map(merge).collect())
    }
}

impl Default for Domains {
    fn default() -> Self {
        BTreeMap::new().into()
    }
}

impl Deref for Domains {
    type Target = BTreeMap<String, Domain>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// A usual set of domains.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Team {
    /// shared-types, database, backend, frontend and testing
    FullStack,
    /// shared-types, database, backend and testing
    ApiOnly,
    /// shared-types, frontend and testing
    FrontendOnly,
    /// shared-types, database, backend, testing, security and devops
    Microservice,
}

impl Team {
    pub fn domains(self) -> &'static [&'static str] {
        match self {
            Self::FullStack => &["shared-types", "database", "backend", "frontend", "testing"],
            Self::ApiOnly => &["shared-types", "database", "backend", "testing"],
            Self::FrontendOnly => &["shared-types", "frontend", "testing"],
            Self::Microservice => &["shared-types", "database", "backend", "testing", "security", "devops"],
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Repo {
    /// Its checkout on this machine.
    pub path: std::path::PathBuf,
    /// Default: its default branch.
    pub base: Option<String>,
    /// Default: the gates under `[gates]`.
    pub gates: Option<super::Gates>,
}

pub(super) fn check(config: &Config) -> Result<(), String> {
    // The names go into tags such as `[DOMAIN:name]`.
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if let Some(name) = config.domains.keys().chain(config.repos.keys()).find(|name| !is_name(name)) {
        return Err(format!("`{name}` can't name a domain or a repository; use letters, digits, `-`, `_` and `.`"));
    }
    for (name, domain) in config.domains.iter().filter(|(_, domain)| domain.configured) {
        domain_fault(config, name, domain).map_or(Ok(()), |fault| Err(format!("[domains.{name}] {fault}")))?;
    }
    for (name, repo) in &config.repos {
        if repo.path.as_os_str().is_empty() {
            return Err(format!("[repos.{name}] needs the `path` of its checkout"));
        }
        if let Some(base) = repo.base.as_ref().filter(|base| base.is_empty() || base.starts_with('-')) {
            return Err(format!("[repos.{name}] has `{base}` as its base, which is no branch"));
        }
    }
    Ok(())
}

fn domain_fault(config: &Config, name: &str, domain: &Domain) -> Option<String> {
    Some(if let Some(agent) = domain.agent.as_ref().filter(|agent| config.agent_named(agent).is_none()) {
        format!("names the agent `{agent}`, and there is no [agents.{agent}]")
    } else if let Some(path) = domain.paths.iter().find(|path| paths::escapes(path)) {
        format!("owns `{path}`, which is outside the repository")
    } else if let Some(unknown) = domain.upstream.iter().find(|other| !config.domains.contains_key(*other)) {
        format!("has `{unknown}` upstream; the domains are {}", text::list(config.domains.keys(), 20))
    } else if is_own_upstream(&config.domains, name) {
        "is upstream of itself; take a domain out of `upstream`".to_owned()
    } else {
        return None;
    })
}

fn is_own_upstream(domains: &Domains, name: &str) -> bool {
    let (mut next, mut seen) = (vec![name], std::collections::BTreeSet::new());
    while let Some(at) = next.pop() {
        let upstream = domains.get(at).into_iter().flat_map(|domain| &domain.upstream).map(String::as_str);
        next.extend(upstream.filter(|other| seen.insert(*other)));
    }
    seen.contains(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Config, String> {
        Config::parse(text, "/x/c.toml".into()).map_err(|error| error.message)
    }

    #[test]
    fn no_two_shipped_domains_own_one_path_or_wait_on_each_other() {
        let domains = Domains::default();
        let owned: Vec<&String> = domains.values().flat_map(|domain| &domain.paths).collect();
        for (at, path) in owned.iter().enumerate() {
            assert!(!owned[..at].iter().any(|other| paths::overlap(path, other)), "{path}");
        }
        assert_eq!(domains.len(), 9);
        assert!(domains.iter().all(|(name, domain)| domain_fault(&Config::default(), name, domain).is_none()));
    }

    #[test]
    fn a_table_replaces_only_the_keys_that_it_gives_and_wins_its_paths() {
        let config = parse("[domains.Backend]\nprompt = 'Mine.'\n[domains.core]\npaths = ['src/']").unwrap();
        let backend = &config.domains["backend"];
        assert_eq!((backend.prompt.as_deref(), backend.upstream.len()), (Some("Mine."), 2));
        assert_eq!(backend.paths, ["backend/", "server/", "api/", "services/"]);
    }

    #[test]
    fn a_domain_that_cannot_work_is_refused() {
        for (table, fault) in [
            ("agent = 'x'", "no [agents.x]"),
            ("paths = ['../x']", "outside the repository"),
            ("upstream = ['nope']", "`nope` upstream"),
            ("upstream = ['frontend']", "upstream of itself"),
        ] {
            assert!(parse(&format!("[domains.database]\n{table}")).unwrap_err().contains(fault), "{table}");
        }
    }
}
