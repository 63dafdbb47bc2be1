//! Asks a model the three questions.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::questions::QUESTIONS;
use crate::domain::text::abridged;
use crate::domain::{Answer, Confidence, MockGuidance, Opinion, Sink, Strategy, Suggestion};
use crate::llm::{Conversation, LlmError, json_in, parsed, strict_schema_of};

const MAX_TEXT_LENGTH: usize = 400;
const MAX_NOTES: usize = 8;

#[derive(Deserialize, JsonSchema)]
struct Reply {
    // Not read strictly, since they are optional and nothing rests on them.
    #[serde(default)]
    #[schemars(with = "Vec<Answered>")]
    answers: Value,
    #[serde(alias = "oracle_approach")]
    #[schemars(extend("enum" = Strategy::OF_PYTHON))]
    strategy: String,
    #[serde(default)]
    #[schemars(with = "Option<Guidance>")]
    mock_guidance: Value,
    #[serde(default)]
    #[schemars(with = "String", extend("enum" = Confidence::ALL))]
    confidence: Value,
}

#[derive(Deserialize, JsonSchema)]
struct Answered {
    answer: bool,
    evidence: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Guidance {
    target: String,
    capture: String,
    fake_behavior: String,
    #[schemars(with = "Vec<String>")]
    notes: Value,
}

pub async fn ask(conversation: &mut Conversation<'_>, brief: &Value, sink: &Sink) -> Result<Suggestion, LlmError> {
    let check = |text: &str| opinion(json_in(text)?, sink);
    let opinion = conversation.ask("classify", brief, strict_schema_of::<Reply>(), check).await?;
    Ok(Suggestion { opinion: Some(opinion), ..Suggestion::default() })
}

fn opinion(reply: Reply, sink: &Sink) -> Result<Opinion, String> {
    let strategy = match reply.strategy.as_str() {
        // Its older names, which a user's own prompt may still ask for.
        "patch_call" | "build_mock" => Strategy::RecordedCall,
        name => name.parse().map_err(|why| format!("strategy: {why}"))?,
    };
    let guidance = match reply.mock_guidance {
        _ if strategy != Strategy::RecordedCall => None,
        Value::Null => None,
        free_form @ Value::String(_) => Some(Guidance { notes: free_form, ..Guidance::default() }),
        object => Some(parsed(object).map_err(|why| format!("mock_guidance: {why}"))?),
    };
    let answered: Vec<Answered> = parsed(reply.answers).unwrap_or_default();
    let answer = |(question, given): (&str, Answered)| Answer {
        question: question.into(),
        answer: Some(given.answer),
        evidence: abridged(&given.evidence, MAX_TEXT_LENGTH),
    };
    let is_unsure = reply.confidence.as_str().is_some_and(|text| text.parse() == Ok(Confidence::Low));
    Ok(Opinion {
        strategy,
        mock_guidance: guidance.map(|given| completed(given, sink)),
        answers: QUESTIONS.into_iter().zip(answered).map(answer).collect(),
        doubt: is_unsure.then(|| "the model finds the input destroyed or the finding ambiguous".into()),
    })
}

/// The rules fill in what the model left out.
fn completed(given: Guidance, sink: &Sink) -> MockGuidance {
    let usual = super::guidance::propose(sink);
    let or = |text: String, usual| if text.trim().is_empty() { usual } else { abridged(&text, MAX_TEXT_LENGTH) };
    let notes = given.notes.as_array().map_or(std::slice::from_ref(&given.notes), Vec::as_slice);
    MockGuidance {
        required: true,
        target: or(given.target, usual.target),
        capture: or(given.capture, usual.capture),
        fake_behavior: or(given.fake_behavior, usual.fake_behavior),
        notes: notes
            .iter()
            .filter_map(Value::as_str)
            .take(MAX_NOTES)
            .map(|note| abridged(note, MAX_TEXT_LENGTH))
            .collect(),
    }
}
