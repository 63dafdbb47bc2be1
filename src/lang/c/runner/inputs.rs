//! The inputs of a violation in C, as they are stored.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
struct Input {
    base64: String,
    /// A probe keeps the harness that reads it.
    #[serde(skip_serializing_if = "Option::is_none")]
    harness: Option<String>,
}

pub fn stored(bytes: &[u8], harness: Option<&str>) -> Value {
    serde_json::json!(Input { base64: STANDARD.encode(bytes), harness: harness.map(str::to_owned) })
}

pub fn input_of(stored: &Value) -> Option<Vec<u8>> {
    STANDARD.decode(Input::deserialize(stored).ok()?.base64).ok()
}

pub fn harness_of(stored: &Value) -> Option<String> {
    Input::deserialize(stored).ok()?.harness
}
