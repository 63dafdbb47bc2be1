//! A harness, and its earlier versions.

use serde::{Deserialize, Serialize};

use super::{Author, Entry, OracleSpec, digest_of};

/// The first revision and the latest ones are kept, and every edit by the analyst.
const MAX_GENERATED_REVISIONS: usize = 20;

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub found: Option<FoundScenarios>,
}

/// What a run has added to the harness. It is no part of the spec, so it makes no stage stale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FoundScenarios {
    /// A digest of the entries and the set-up under which they were found.
    basis: String,
    scenarios: Vec<Entry>,
}

#[derive(Clone, Debug, Default, PartialEq)]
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
    /// Adds its present text to its history.
    pub fn remember(&mut self, by: Author, model: Option<String>, spec: &OracleSpec, time: &str) {
        let spec = serde_json::to_string_pretty(spec).unwrap_or_default();
        let revisions = &mut self.history.revisions;
        if revisions
            .last()
            .is_some_and(|last| last.harness == self.text && (by == Author::Analyst || last.spec == spec))
        {
            return;
        }
        revisions.push(Revision { time: time.to_owned(), by, model, harness: self.text.clone(), spec });
        let generated: Vec<_> = (0..revisions.len()).filter(|index| revisions[*index].by != Author::Analyst).collect();
        if generated.len() > MAX_GENERATED_REVISIONS {
            revisions.remove(generated[1]);
        }
    }

    /// Those that a run has found, unless the way in has changed since.
    pub fn scenarios(&self, spec: &OracleSpec) -> &[Entry] {
        let found = self.history.found.as_ref().filter(|found| found.basis == way_in(spec));
        found.map_or(&[], |found| &found.scenarios)
    }

    pub fn keep_scenarios(&mut self, spec: &OracleSpec, scenarios: Vec<Entry>) {
        self.history.found = Some(FoundScenarios { basis: way_in(spec), scenarios });
    }

    pub fn is_edited(&self) -> bool {
        let generated = self.history.revisions.iter().rfind(|revision| revision.by != Author::Analyst);
        generated.is_none_or(|revision| revision.harness != self.text)
    }
}

fn way_in(spec: &OracleSpec) -> String {
    digest_of(&(&spec.entries, &spec.setup))
}
