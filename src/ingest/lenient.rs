//! Values as people and tools really write them: numbers as text, one item for a list, null for nothing.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        other => Some(other.to_string()),
    }
}

pub fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(text_of(&Value::deserialize(deserializer)?))
}

/// A negative number is SARIF's way to say that there is no index.
pub fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    let Some(written) = text(deserializer)? else { return Ok(None) };
    match written.parse::<f64>() {
        Ok(number) if number < 0.0 => Ok(None),
        Ok(number) if number.fract() == 0.0 && number <= f64::from(u32::MAX) => Ok(Some(number as u32)),
        _ => Err(serde::de::Error::custom(format!(
            "`{}` should be a whole number",
            crate::model::text::abridged(&written, 40)
        ))),
    }
}

pub fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<bool>, D::Error> {
    Ok(text(deserializer)?.map(|written| !["false", "0", "no"].contains(&written.to_lowercase().as_str())))
}

/// An object's members become `key: value`.
pub fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::Array(items) => items.iter().filter_map(text_of).collect(),
        Value::Object(members) => {
            members.iter().filter_map(|(key, value)| Some(format!("{key}: {}", text_of(value)?))).collect()
        }
        one => text_of(&one).into_iter().collect(),
    })
}

pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// The number in `CWE-89`, `external/cwe/cwe-089` or `CWE-89: a title`.
pub fn cwe_in_tag(tag: &str) -> Option<u32> {
    let lower = tag.to_lowercase();
    lower.match_indices("cwe").find_map(|(at, _)| {
        let rest = lower[at + 3..].trim_start_matches(['-', '_', ':', ' ']);
        rest[..rest.find(|one: char| !one.is_ascii_digit()).unwrap_or(rest.len())].parse().ok()
    })
}

/// In a field that holds only CWEs, a bare number is one too.
pub fn cwe_in_field(text: &str) -> Option<u32> {
    text.trim().parse().ok().or_else(|| cwe_in_tag(text))
}

pub fn distinct(cwes: impl Iterator<Item = u32>) -> Vec<u32> {
    cwes.fold(Vec::new(), |mut kept, cwe| {
        kept.extend((!kept.contains(&cwe)).then_some(cwe));
        kept
    })
}
