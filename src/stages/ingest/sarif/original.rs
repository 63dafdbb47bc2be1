//! Keeps a scanner's rules, and the rest of its results. What the schema would refuse is left out.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::{Finding, Location, Properties, Rule, Run, Text, lenient};
use crate::domain::{Original, Related, Scanner};

const LEVELS: [&str; 4] = ["none", "note", "warning", "error"];

/// Reads the properties that we use, and keeps them all.
pub(super) fn properties<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Properties, D::Error> {
    let stated = Value::deserialize(deserializer)?;
    let used: Properties = lenient::or_default(&stated).map_err(serde::de::Error::custom)?;
    let Value::Object(mut bag) = stated else { return Ok(used) };
    bag.retain(|_, value| !value.is_null());
    if let Some(tags) = bag.get_mut("tags") {
        let mut seen = HashSet::new();
        *tags = used.tags.iter().filter(|tag| seen.insert(*tag)).map(String::as_str).collect();
    }
    // GitHub refuses a number here.
    bag.extend(used.security_severity.iter().map(|score| ("security-severity".to_owned(), json!(score))));
    bag.sort_keys();
    Ok(Properties { stated: (!bag.is_empty()).then(|| Box::new(bag.into())), ..used })
}

fn present(members: impl IntoIterator<Item = (&'static str, Option<Value>)>) -> BTreeMap<String, Value> {
    members.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

fn text(text: &Text) -> Option<Value> {
    text.as_deref().map(Value::from)
}

fn address(text: &Text) -> Option<Value> {
    let is_allowed = |one: char| one.is_ascii_graphic() && !"<>\"{}|\\^`".contains(one);
    text.as_deref().filter(|uri| uri.contains("://") && uri.chars().all(is_allowed)).map(Value::from)
}

fn level(text: &Text) -> Option<Value> {
    text.as_deref().map(str::to_lowercase).filter(|level| LEVELS.contains(&level.as_str())).map(Value::from)
}

fn description(stated: &Value) -> Option<Value> {
    let markdown = stated["markdown"].as_str();
    let plain = stated["text"].as_str().or(stated.as_str()).or(markdown)?;
    Some(json!(present([("text", Some(plain.into())), ("markdown", markdown.map(Value::from))])))
}

fn fingerprints(stated: &Option<Box<Value>>) -> Option<Value> {
    let texts = stated.as_ref()?.as_object()?.iter().filter(|(_, value)| value.is_string());
    Some(json!(texts.collect::<BTreeMap<_, _>>()))
}

fn descriptor(rule: &Rule) -> Option<(String, Value)> {
    let members = present([
        ("id", text(&rule.id)),
        ("name", text(&rule.name)),
        ("shortDescription", description(&rule.short_description)),
        ("fullDescription", description(&rule.full_description)),
        ("help", description(&rule.help)),
        ("helpUri", address(&rule.help_uri)),
        ("defaultConfiguration", level(&rule.default_configuration.level).map(|level| json!({ "level": level }))),
        ("properties", rule.properties.stated.as_deref().cloned()),
    ]);
    Some((rule.id.clone()?, json!(members)))
}

impl Run {
    /// With its name, if it gives one.
    pub fn scanner(&self) -> Option<(&str, Scanner)> {
        let driver = &self.tool.driver;
        let rules = self.tool.extensions.iter().chain([driver]).flat_map(|component| &component.rules);
        let members = present([
            ("name", text(&driver.name)),
            ("version", text(&driver.version)),
            ("semanticVersion", text(&driver.semantic_version)),
            ("informationUri", address(&driver.information_uri)),
        ]);
        Some((driver.name.as_deref()?, Scanner { driver: members, rules: rules.filter_map(descriptor).collect() }))
    }

    pub(super) fn original(&self, result: &Finding) -> Option<Box<Original>> {
        let related = |location: &Location| {
            Some(Related {
                id: location.id,
                path: self.path_of(&location.physical_location.artifact_location)?,
                line: location.physical_location.region.start_line.filter(|line| *line > 0),
                message: location.message.as_ref().and_then(|message| message.text.clone()),
            })
        };
        let original = Original {
            members: present([
                ("level", level(&result.level)),
                ("fingerprints", fingerprints(&result.fingerprints)),
                ("partialFingerprints", fingerprints(&result.partial_fingerprints)),
                ("suppressions", result.is_suppressed().then(|| json!([{ "kind": "inSource" }]))),
                ("properties", result.properties.stated.as_deref().cloned()),
            ]),
            related: result.related_locations.iter().filter_map(related).collect(),
        };
        (original != Original::default()).then(|| Box::new(original))
    }
}
