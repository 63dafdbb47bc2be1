//! What a scanner said that no stage reads. It is kept so that the SARIF report can give it back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The scanner's own form of one result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Original {
    /// Members of a SARIF `result`, each valid by the schema.
    pub members: BTreeMap<String, Value>,
    /// The places that its message links to.
    pub related: Vec<Related>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Related {
    pub id: Option<u32>,
    pub path: String,
    pub line: Option<u32>,
    pub message: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scanner {
    /// Members of a SARIF `toolComponent`, but for its rules.
    pub driver: BTreeMap<String, Value>,
    /// Each a SARIF `reportingDescriptor`, by id.
    pub rules: BTreeMap<String, Value>,
}

/// By [`scanner_key`].
pub type Scanners = BTreeMap<String, Scanner>;

/// One scanner under all its editions' names, such as `Semgrep OSS` and `semgrep`.
pub fn scanner_key(name: &str) -> String {
    name.split_whitespace().next().unwrap_or_default().to_lowercase()
}
