//! What to tell someone whose config does not parse. No line is quoted, since it may hold a secret.

use std::path::Path;

use serde_json::Value;

use super::Config;
use crate::error::Error;
use crate::protocol::text;

pub(super) fn explain(file: &Path, source: &str, cause: &toml::de::Error) -> Error {
    let before = cause.span().and_then(|span| source.get(..span.start)).unwrap_or_default();
    let earlier_lines = before.matches('\n').count();
    let line = source.lines().nth(earlier_lines).unwrap_or_default().trim();
    let said = text::printable(cause.message());
    let message = wrong_type(&said, line).unwrap_or_else(|| said.to_string());
    let hint = meant(&said).unwrap_or_else(|| how_to_retype(&said, line).to_owned());
    Error::usage(format!("{}:{}: {message}", file.display(), earlier_lines + 1)).hint(hint)
}

/// Serde names Rust's types, as in: invalid type: string "ann", expected a sequence.
fn wrong_type(said: &str, line: &str) -> Option<String> {
    let (_, expected) = said.strip_prefix("invalid type")?.rsplit_once(", expected ")?;
    let wanted = match expected {
        "a string" | "path string" => "text in quotes",
        "a sequence" => "a list, such as [\"one\", \"two\"]",
        "a boolean" => "true or false, with no quotes",
        "u32" | "u64" | "usize" => "a whole number, with no quotes",
        table if table == "a map" || table.starts_with("struct") => {
            "a table, with a [heading] of its own. See docs/config.md"
        }
        other => other,
    };
    let key = line.split_once('=').map_or("this".to_owned(), |(key, _)| format!("`{}`", text::inert(key, 40)));
    Some(format!("{key} must be {wanted}"))
}

/// Serde words it as: unknown field `a`, expected one of `b`, `c`.
fn meant(said: &str) -> Option<String> {
    let mut quoted = said.strip_prefix("unknown")?.split('`').skip(1).step_by(2);
    let wrote = quoted.next()?;
    let near = text::closest(wrote, quoted).map(|meant| format!("Did you mean `{meant}`?"));
    let homes = if said.starts_with("unknown field") { tables_with(wrote) } else { Vec::new() };
    near.or_else(|| (!homes.is_empty()).then(|| format!("That key goes under {}.", homes.join(" or "))))
}

/// The headings of the tables that have this key.
fn tables_with(key: &str) -> Vec<String> {
    let schema = schemars::schema_for!(Config).to_value();
    let resolved =
        |node: &Value| node["$ref"].as_str().and_then(|path| schema.pointer(&path[1..])).unwrap_or(node).clone();
    let tables = schema["properties"].as_object().into_iter().flatten().flat_map(|(name, node)| {
        let table = resolved(node);
        [(format!("[{name}.NAME]"), resolved(&table["additionalProperties"])), (format!("[{name}]"), table)]
    });
    tables.filter(|(_, table)| table["properties"].get(key).is_some()).map(|(heading, _)| heading).collect()
}

fn how_to_retype(said: &str, line: &str) -> &'static str {
    let is_full_width = |c: char| ('！'..='～').contains(&c);
    let value = line.split_once('=').map_or("", |(_, value)| value.trim());
    if line.starts_with("```") {
        "Remove the ``` lines that were copied along with the text."
    } else if line.contains(['\u{a0}', '“', '”', '‘', '’']) || line.contains(is_full_width) {
        "That line has a no-break space, a curly quote or a full-width character. Retype it with plain ones."
    } else if said.starts_with("duplicate key") {
        "It is set on an earlier line too. Keep one, or merge the two tables."
    } else if said.contains("must be quoted") {
        "Put the value in quotes."
    } else if value.starts_with(|c: char| c.is_ascii_digit()) && said.starts_with("unexpected") {
        "Write a number with no comma or unit, such as 1250.50, and anything else in quotes."
    } else if value.contains('\\') && (said.contains("escape") || said.contains("unicode")) {
        "A backslash is special in double quotes. Use 'single quotes'."
    } else {
        "Edit that line and try again."
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_usual_slip_is_told_with_its_line_and_its_cure() {
        let slips = [
            ("[limits]\nmax_retrys = 3", ":2: unknown field `max_retrys`", "Did you mean `max_retries`?"),
            ("daily_cost = 5", ":1: unknown field", "goes under [limits]."),
            ("[gates]\npreset = 'claude'", ":2: unknown field", "goes under [agents.NAME]."),
            ("[limits]\nmax_retries = '3'", ":2: `max_retries` must be a whole number", "again."),
            ("[limits]\nlock_timeout = 10", ":2: a length of time needs a unit", "again."),
            ("[limits]\nlock_timeout = 10m", ":2:", "in quotes."),
            ("[limits]\ndaily_cost = 1,250", ":2:", "in quotes."),
            ("[agents.a]\ncommand = './a -x'", ":2: `command` must be a list", "again."),
            ("[gates]\n[gates]", ":2: duplicate key", "merge the two tables."),
            ("[gates]\ntest = \"grep '\\d'\"", ":2:", "'single quotes'."),
            ("```toml\n[gates]\n```", ":1:", "along with the text."),
            ("[board]\nkind = 'ｌｏｃａｌ'", ":2: unknown variant", "plain ones."),
            ("[board]\nkind =\u{a0}'local'", ":2:", "plain ones."),
            ("notify = 'https://example.com/secret'", ":1: `notify` must be a table", "again."),
        ];
        for (source, cause, cure) in slips {
            let told = Config::parse(source, "/x/c.toml".into()).unwrap_err().with_hint();
            assert!(told.contains(cause) && told.ends_with(cure) && !told.contains("secret"), "{source}: {told}");
        }
    }
}
