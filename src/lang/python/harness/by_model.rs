//! Asks a model to write the harness.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::domain::{SpecPatch, Suggestion};
use crate::llm::{Conversation, LlmError, code_in, json_in, strict_schema_of};

#[derive(Deserialize, JsonSchema)]
struct Reply {
    harness: String,
}

/// `check` gives what a harness adds to the rules', or why it cannot be used.
pub async fn ask(
    conversation: &mut Conversation<'_>,
    brief: &Value,
    check: impl Fn(&str) -> Result<SpecPatch, String>,
) -> Result<Suggestion, LlmError> {
    let read = |text: &str| match json_in::<Reply>(text) {
        Ok(reply) => check(&reply.harness),
        Err(error) => check(code_in(text).ok_or(error)?),
    };
    let patch = conversation.ask("harness", brief, strict_schema_of::<Reply>(), read).await?;
    Ok(Suggestion { patch, ..Suggestion::default() })
}
