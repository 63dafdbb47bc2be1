//! Asks a model what the oracle should look for, and what input must look like to get there.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::domain::text::abridged;
use crate::domain::{OracleSpec, SpecPatch, Suggestion};
use crate::llm::{Conversation, LlmError, json_in, strict_schema_of};

const MAX_REMARK_LENGTH: usize = 400;
const MAX_RISKS: usize = 6;

#[derive(Deserialize, JsonSchema)]
struct Reply {
    inspects: String,
    violation: String,
    #[serde(default)]
    risks: Vec<String>,
    #[serde(default)]
    dictionary: Vec<String>,
    #[serde(default)]
    #[schemars(extend("items" = { "type": "string", "enum": SpecPatch::ENCODINGS }))]
    encodings: Vec<String>,
    #[serde(default)]
    seeds: Vec<String>,
}

/// Its words are kept as remarks. The spec's own go on saying what the oracle really does.
pub async fn ask(
    conversation: &mut Conversation<'_>,
    brief: &Value,
    spec: &OracleSpec,
    admit: impl Fn(&SpecPatch) -> Result<(), String>,
) -> Result<Suggestion, LlmError> {
    let check = |text: &str| {
        let Reply { inspects, violation, risks, dictionary, encodings, seeds } = json_in(text)?;
        let patch = SpecPatch { dictionary, encodings, seeds, ..SpecPatch::default() }.beyond(spec);
        admit(&patch)?;
        let risks = risks.into_iter().take(MAX_RISKS).map(|risk| ("risk", risk));
        let remarks = [("inspects", inspects), ("violation", violation)].into_iter().chain(risks);
        let remarks = remarks.map(|(name, text)| format!("{name}: {}", abridged(&text, MAX_REMARK_LENGTH))).collect();
        Ok(Suggestion { patch, remarks, ..Suggestion::default() })
    };
    conversation.ask(&format!("research/{}", spec.strategy), brief, strict_schema_of::<Reply>(), check).await
}
