//! A harness, and its earlier versions.

use serde::{Deserialize, Serialize};

use super::Author;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub time: String,
    pub by: Author,
    pub harness: String,
    /// The spec that it was made from or edited under, as JSON.
    pub spec: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HarnessHistory {
    pub basis: String,
    /// Oldest first.
    pub revisions: Vec<Revision>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Harness {
    /// What is in the `.py` file now.
    pub text: String,
    pub history: HarnessHistory,
}

impl Harness {
    pub fn is_edited(&self) -> bool {
        let generated = self.history.revisions.iter().rfind(|revision| revision.by != Author::Analyst);
        generated.is_none_or(|revision| revision.harness != self.text)
    }
}
