//! A harness, and its earlier versions.

use serde::{Deserialize, Serialize};

use super::{Author, Language};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub time: String,
    pub by: Author,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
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
    /// What is in its file now.
    pub text: String,
    pub history: HarnessHistory,
}

impl Revision {
    /// Such as `the rules`, or a model's name.
    pub fn author(&self) -> String {
        self.model.clone().unwrap_or_else(|| format!("the {}", self.by))
    }
}

impl Harness {
    pub fn language(&self) -> Language {
        if self.text.contains("int LLVMFuzzerTestOneInput") { Language::C } else { Language::Python }
    }

    pub fn is_edited(&self) -> bool {
        let generated = self.history.revisions.iter().rfind(|revision| revision.by != Author::Analyst);
        generated.is_none_or(|revision| revision.harness != self.text)
    }
}
