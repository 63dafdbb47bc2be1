//! Asks a model what the oracle should look for, and what input must look like to get there.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::domain::text::abridged;
use crate::domain::{Counsel, OracleSpec, Plan};
use crate::llm::{Conversation, LlmError, json_in, strict_schema_of};

const LONGEST_REMARK: usize = 400;
const MOST_RISKS: usize = 6;

#[derive(Deserialize, JsonSchema)]
struct Reply {
    inspects: String,
    violation: String,
    #[serde(default)]
    risks: Vec<String>,
    #[serde(default)]
    dictionary: Vec<String>,
    #[serde(default)]
    #[schemars(extend("items" = { "type": "string", "enum": Plan::ENCODINGS }))]
    encodings: Vec<String>,
    #[serde(default)]
    seeds: Vec<String>,
}

/// Its words are kept as remarks. The spec's own go on saying what the oracle really does.
pub async fn ask(
    conversation: &mut Conversation<'_>,
    brief: &Value,
    spec: &OracleSpec,
    admit: impl Fn(&Plan) -> Result<(), String>,
) -> Result<Counsel, LlmError> {
    let check = |text: &str| {
        let Reply { inspects, violation, risks, dictionary, encodings, seeds } = json_in(text)?;
        let plan = Plan { dictionary, encodings, seeds, ..Plan::default() }.beyond(spec);
        admit(&plan)?;
        let risks = risks.into_iter().take(MOST_RISKS).map(|risk| ("risk", risk));
        let remarks = [("inspects", inspects), ("violation", violation)].into_iter().chain(risks);
        let remarks = remarks.map(|(name, text)| format!("{name}: {}", abridged(&text, LONGEST_REMARK))).collect();
        Ok(Counsel { plan, remarks, ..Counsel::default() })
    };
    conversation.ask(&format!("research/{}", spec.strategy), brief, strict_schema_of::<Reply>(), check).await
}
