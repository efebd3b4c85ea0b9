//! What is made from the definitions of the commands and the config.

use clap::{Arg, Command, CommandFactory};
use regex::{Captures, Regex};
use serde_json::Value;
use sweepboard::cli::Cli;

use super::is_current;
use crate::support::Sandbox;

const MADE: &str = "<!-- Made from the code. To update: SWEEPBOARD_REWRITE=1 cargo test --test suite is_current -->";

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Help text as whole sentences, with its flags and its default marked as the other pages mark them.
fn sentences(help: &str) -> String {
    let text = format!("{}.", one_line(help).trim_end_matches('.'));
    let text = Regex::new(r" \[default: (.*?)\]\.").unwrap().replace_all(&text, ". Default: $1.");
    let flag_or_code = Regex::new(r"`[^`]*`|--[a-z-]+").unwrap();
    flag_or_code.replace_all(&text, |found: &Captures| format!("`{}`", found[0].trim_matches('`'))).into_owned()
}

/// `-o, --out FILE`, or `FILE` for a positional argument.
fn spelling(arg: &Arg) -> String {
    let value = arg.get_value_names().filter(|_| arg.get_action().takes_values()).map(|names| names[0].to_string());
    let flags = [arg.get_short().map(|short| format!("-{short},")), arg.get_long().map(|long| format!("--{long}"))];
    flags.into_iter().chain([value]).flatten().collect::<Vec<_>>().join(" ")
}

fn item(arg: &Arg) -> String {
    let mut meaning = sentences(&arg.get_help().unwrap().to_string());
    if arg.get_action().takes_values() {
        let values: Vec<_> = arg.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
        meaning.extend((!values.is_empty()).then(|| format!(" One of {}.", values.join(", "))));
        meaning.extend(arg.get_default_values().first().map(|default| format!(" Default: {}.", default.display())));
    }
    format!("- `{}`: {meaning}\n", spelling(arg))
}

fn section(command: &Command) -> String {
    let shown = || command.get_arguments().filter(|arg| !arg.is_hide_set());
    let operand = |arg: &Arg| match arg.is_required_set() {
        true => format!(" {}", spelling(arg)),
        false => format!(" [{}]", spelling(arg)),
    };
    let operands: String = shown().filter(|arg| arg.is_positional()).map(operand).collect();
    // The top of the page says what a code is.
    let items: String = shown().filter(|arg| !(arg.is_required_set() && spelling(arg) == "CODE")).map(item).collect();
    let about = sentences(&command.get_about().unwrap().to_string());
    format!("\n## `{}{operands}`\n\n{about}\n\n{items}", command.get_name()).trim_end().to_owned() + "\n"
}

#[test]
fn the_page_of_commands_is_current() {
    let cli = Cli::command();
    let page = format!(
        "# Commands\n\n{MADE}\n\n`sweepboard COMMAND --help` says more about each. `CODE` is a card's code, such as \
         APP-001. `show`, `comment` and `explain` also take STATUS, for the Status card.\n\n{}\n\nEvery command takes these:\n\n{}{}",
        cli.get_after_help().unwrap(),
        cli.get_arguments().map(item).collect::<String>(),
        cli.get_subcommands().filter(|command| !command.is_hide_set()).map(section).collect::<String>(),
    );
    is_current("docs/commands.md", &page);
}

/// The schema that `node` stands for, past any reference and any "or null".
fn resolved<'a>(schema: &'a Value, node: &'a Value) -> &'a Value {
    match (node["$ref"].as_str(), node["anyOf"].as_array().map(Vec::as_slice)) {
        (Some(path), _) => resolved(schema, schema.pointer(&path[1..]).unwrap()),
        (_, Some([one, null])) if null["type"] == "null" => resolved(schema, one),
        _ => node,
    }
}

/// The form of a key's value, unless that is plain text.
fn form(schema: &Value, node: &Value) -> Option<String> {
    let node = resolved(schema, node);
    if let Some(choices) = node["enum"].as_array() {
        return Some(choices.iter().map(|value| format!("`{value}`")).collect::<Vec<_>>().join(", "));
    }
    if let Some(forms) = node["oneOf"].as_array().or(node["anyOf"].as_array()) {
        let forms: Vec<_> = forms.iter().map(|each| form(schema, each).unwrap_or("text".into())).collect();
        return Some(forms.join(if node["oneOf"].is_array() { ", " } else { " or " }));
    }
    node.get("const").map(|value| format!("`{value}`")).or(match node["type"].as_str().or(node["type"][0].as_str())? {
        "string" => None,
        "array" => Some("list".into()),
        "object" => Some("table".into()),
        "integer" => Some("number".into()),
        other => Some(other.into()),
    })
}

/// A default is written as the config would have it, and then shows the form too.
fn key_item(schema: &Value, key: &str, node: &Value) -> String {
    let default = Some(node["default"].to_string()).filter(|text| !["null", "[]", "{}", "\"\""].contains(&&**text));
    let form = form(schema, node).filter(|form| default.is_none() || form.contains('`'));
    let (default, form) = (default.map(|text| format!(" = {text}")), form.map(|form| format!(" ({form})")));
    let about = node["description"].as_str().map(|about| format!(": {}", one_line(about)));
    format!("- `{key}{}`{}{}\n", default.unwrap_or_default(), form.unwrap_or_default(), about.unwrap_or_default())
}

/// The tables that most configs have, in the order that people meet them. The rest follow.
const FIRST: [&str; 8] = ["board", "agents", "gates", "limits", "project", "projects", "slots", "stages"];

/// The keys of a table of the config, then a section for each table inside it.
fn sections(schema: &Value, name: &str, table: &Value, shown: &mut Vec<(Value, String)>) -> String {
    let mut keys: Vec<_> = table["properties"].as_object().unwrap().iter().collect();
    keys.sort_by_key(|(key, _)| FIRST.iter().position(|first| name.is_empty() && first == key).unwrap_or(FIRST.len()));
    let (mut items, mut inner) = (String::new(), String::new());
    for (key, node) in keys {
        let path = if name.is_empty() { key.clone() } else { format!("{name}.{key}") };
        let own = resolved(schema, node);
        let forms = [(own, path.clone()), (resolved(schema, &own["additionalProperties"]), format!("{path}.NAME"))];
        let nested = forms.into_iter().find(|(table, _)| table["properties"].is_object());
        if nested.is_none() && !name.is_empty() {
            items += &key_item(schema, key, node);
            continue;
        }
        let (table, path) = nested.unwrap_or((own, path));
        inner += &format!("\n## `[{path}]`\n");
        let about = node["description"].as_str().or(table["description"].as_str());
        inner.extend(about.map(|about| format!("\n{}\n", one_line(about))));
        if let Some((_, same)) = shown.iter().find(|(seen, _)| seen == table) {
            inner += &format!("It has the keys of `[{same}]`.\n");
        } else if table["properties"].is_object() {
            shown.push((table.clone(), path.clone()));
            inner += &sections(schema, &path, table, shown);
        }
    }
    if items.is_empty() { inner } else { format!("\n{items}{inner}") }
}

#[test]
fn the_schema_and_page_of_the_config_is_current() {
    let printed = Sandbox::empty().ok(&["schema"]);
    is_current("conventions/config.schema.json", &printed.out);
    let schema = printed.json();
    let page = format!(
        "# The config\n\n{MADE}\n\n`sweepboard.toml` is looked for in the current folder and its parents. An empty one is \
         a local board in `board/`.\n\n\
         - Paths start at the config's folder, or with `~/`.\n\
         - Times are written `\"90s\"`, `\"10m\"` or `\"2h\"`, and money as a number of dollars.\n\
         - Below, `key = value` shows a default. A key takes text unless another form is shown.\n\n\
         `sweepboard schema` prints a [JSON schema](../conventions/config.schema.json) for editors.\n{}",
        sections(&schema, "", &schema, &mut Vec::new())
    );
    is_current("docs/config.md", &page);
}

#[test]
fn completions_and_man_pages_know_the_commands() {
    let sandbox = Sandbox::empty();
    sandbox.write("done.bash", sandbox.ok(&["completions", "bash"]).out);
    let complete =
        ". ./done.bash; COMP_WORDS=(sweepboard doc); COMP_CWORD=1; _sweepboard sweepboard doc; echo $COMPREPLY";
    assert_eq!(sandbox.program("bash", &["-c", complete]).output().unwrap().stdout, b"doctor\n");
    assert!(sandbox.ok(&["man"]).out.contains(r"sweepboard\-health(1)"));
    sandbox.ok(&["man", "--out", "man1"]);
    assert!(sandbox.read("man1/sweepboard-cron.1").contains(r"\-\-install"));
}
