//! Schemas that providers accept, and finding the answer in a reply that has more around it.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Each costs a pass over the rest of the reply.
const MAX_FALSE_STARTS: usize = 200;

/// With no references, and none of the keywords that some provider refuses.
pub fn schema_of<T: JsonSchema>() -> Value {
    generated::<T>(false)
}

/// For structured output, where every member must be required and no other allowed.
pub fn strict_schema_of<T: JsonSchema>() -> Value {
    generated::<T>(true)
}

fn generated<T: JsonSchema>(is_strict: bool) -> Value {
    let simplify = move |schema: &mut Schema| {
        for keyword in ["title", "default", "format", "minimum"] {
            schema.remove(keyword);
        }
        let members = schema.get("properties").and_then(Value::as_object).filter(|_| is_strict);
        if let Some(names) = members.map(|members| members.keys().cloned().collect()) {
            schema.insert("required".into(), names);
            schema.insert("additionalProperties".into(), false.into());
        }
    };
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None))
        .with_transform(RecursiveTransform(simplify));
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The error names the member that is wrong.
pub fn parsed<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| error.to_string())
}

/// What a reasoning model wrote after its thoughts.
fn after_thoughts(text: &str) -> &str {
    let is_thinking = !text.trim_start().starts_with('{');
    text.split_once("</think>").filter(|_| is_thinking).map_or(text, |(_, answer)| answer)
}

/// The last JSON object in the text that is a `T`. Those before it are drafts and examples.
pub fn json_in<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let mut rest = after_thoughts(text);
    let (mut found, mut false_starts) = (Err("it holds no JSON object".to_owned()), 0);
    while let Some(start) = rest.find('{').filter(|_| false_starts < MAX_FALSE_STARTS) {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let length = match values.next() {
            Some(Ok(object)) => {
                found = parsed(object).or_else(|error| found.map_err(|_| error));
                values.byte_offset()
            }
            Some(Err(cause)) if false_starts == 0 && text.trim_start().starts_with("{\"") => {
                return found.map_err(|_| format!("its JSON is broken: {cause}"));
            }
            _ => {
                false_starts += 1;
                1
            }
        };
        rest = &rest[start + length..];
    }
    found
}

/// The longest fenced block, for a model that writes code as it would in a chat.
pub fn code_in(text: &str) -> Option<&str> {
    let blocks = after_thoughts(text).split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    blocks.filter(|(language, _)| language.trim() != "json").map(|(_, code)| code).max_by_key(|code| code.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Answer {
        word: String,
    }

    #[test]
    fn finds_the_answer_among_prose_drafts_and_thoughts() {
        for text in [
            r#"{"word": "}"}"#,
            "Use {braces}:\n```json\n{\"word\": \"}\"}\n```\nor {\"other\": 1}",
            r#"First {"word": "draft"}, then {"word": "}"}"#,
            r#"<think>{"word": "é"</think> {"word": "}"}"#,
        ] {
            assert_eq!(json_in(text), Ok(Answer { word: "}".into() }), "{text}");
        }
    }

    #[test]
    fn says_what_is_wrong() {
        let error = |text: &str| json_in::<Answer>(text).unwrap_err();
        assert!(error(r#"{"word": 1}"#).starts_with("word: invalid type"));
        assert!(error(r#"{"outer": {"word": "inner"},"#).starts_with("its JSON is broken"));
        assert_eq!(error(&"{".repeat(1 << 20)), "it holds no JSON object");
    }
}
