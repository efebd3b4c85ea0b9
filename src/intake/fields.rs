//! Reading JSON objects field by field. A bad field is a fault and is left out, so that the rest is still checked.
//!
//! Values stay as the file's text until they are read into their types, since a tree of them is ten times its size.

use std::fmt;

use serde::de::value::MapDeserializer;
use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::findings::{Findings, choices};

/// An object's fields as they are written, repeats included. One that is `null` counts as left out.
pub(super) struct Fields<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Fields<'a> {
    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|field| field.0 == key)
    }

    /// Takes out the first of that name.
    pub fn take(&mut self, key: &str) -> Option<&'a RawValue> {
        self.0.iter().position(|field| field.0 == key).map(|at| self.0.remove(at).1)
    }

    /// Takes out the items of a list.
    pub fn take_list(&mut self, key: &str, found: &mut Findings) -> Vec<&'a RawValue> {
        let items = self.take(key).and_then(|list| Vec::deserialize(list).ok());
        if items.is_none() {
            found.fault("", format!("`{key}` must be a list"));
        }
        while self.take(key).is_some() {
            found.fault("", twice(key));
        }
        items.unwrap_or_default()
    }

    /// Every field of `T` must have a default. `label` names the object in findings.
    pub fn read<T: DeserializeOwned + Default>(self, label: &str, found: &mut Findings) -> T {
        let read = |fields: &[(&str, &RawValue)]| T::deserialize(MapDeserializer::new(fields.iter().copied()));
        let (mut sound, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
        for (key, value) in &self.0 {
            match read(&[(key, value)]) {
                _ if !seen.insert(key) => found.fault(label, twice(key)),
                Ok(_) => sound.push((key.as_str(), *value)),
                Err(cause) => found.fault(label, misread(key, &cause)),
            }
        }
        read(&sound).unwrap_or_else(|cause| {
            found.fault(label, cause);
            T::default()
        })
    }
}

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Object;
        impl<'de> Visitor<'de> for Object {
            type Value = Fields<'de>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut fields = Vec::new();
                while let Some((key, value)) = map.next_entry::<String, Option<&RawValue>>()? {
                    fields.extend(value.map(|value| (key, value)));
                }
                Ok(Fields(fields))
            }
        }
        deserializer.deserialize_map(Object)
    }
}

/// Reads each item of a list of cards or nodes.
pub(super) fn records<T: DeserializeOwned + Default>(items: &[&RawValue], found: &mut Findings) -> Vec<T> {
    let mut records = Vec::with_capacity(items.len());
    for (at, &item) in items.iter().enumerate() {
        // Serde would also take a list for the fields in their order.
        if let Some(Ok(whole)) = item.get().starts_with('{').then(|| T::deserialize(item)) {
            records.push(whole);
        } else if let Ok(fields) = Fields::deserialize(item) {
            let id = fields.0.iter().find(|field| field.0 == "id").and_then(|id| String::deserialize(id.1).ok());
            records.push(fields.read(&label(&id.unwrap_or_default(), at), found));
        } else {
            found.fault(&label("", at), "it must be a JSON object");
        }
    }
    records
}

/// What a finding calls the card at place `at`.
pub(super) fn label(id: &str, at: usize) -> std::borrow::Cow<'_, str> {
    if id.trim().is_empty() { format!("card {}", at + 1).into() } else { id.into() }
}

fn twice(key: &str) -> String {
    format!("`{key}` is given twice. Keep one.")
}

fn misread(key: &str, cause: &serde_json::Error) -> String {
    // Its line and column are within the value, and not the file.
    let place = format!(" at line {} column {}", cause.line(), cause.column());
    let cause = cause.to_string().replace(&place, "");
    // Serde words it as: unknown field `a`, expected one of `b`, `c`.
    match cause.strip_prefix("unknown field").and_then(|rest| rest.rsplit_once(", expected")) {
        Some((_, known)) => format!("unknown field `{key}`. {}", choices(key, known.split('`').skip(1).step_by(2))),
        None => format!("`{key}`: {cause}"),
    }
}

/// A list of strings, or one string alone. Blank ones are dropped.
pub(super) fn strings<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    struct Strings;
    impl<'de> Visitor<'de> for Strings {
        type Value = Vec<String>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a list of strings")
        }

        fn visit_str<E: de::Error>(self, one: &str) -> Result<Self::Value, E> {
            Ok(vec![one.to_owned()])
        }

        fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
            Vec::deserialize(de::value::SeqAccessDeserializer::new(items))
        }
    }
    let mut all = deserializer.deserialize_any(Strings)?;
    all.iter_mut().for_each(trim);
    all.retain(|each| !each.is_empty());
    Ok(all)
}

pub(super) fn trim(words: &mut String) {
    if words.trim().len() < words.len() {
        *words = words.trim().to_owned();
    }
}

/// A count, which other tools also write as `3.0` or `"3"`.
pub(super) fn whole<'de, D: Deserializer<'de>, T: std::str::FromStr>(deserializer: D) -> Result<Option<T>, D::Error> {
    let Some(value) = Option::<Value>::deserialize(deserializer)? else { return Ok(None) };
    let written = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let number = written.trim().strip_suffix(".0").unwrap_or(written.trim()).parse();
    number.map(Some).map_err(|_| de::Error::custom(format!("{value} is not a whole number")))
}
