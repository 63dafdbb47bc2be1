//! Replies as each provider documents them, and a bench that is pointed at a scripted server.

use serde_json::{Value, json};

use crate::server::{Response, Server};
use crate::support::Bench;

pub const KEY: &str = "sk-made-up-0123456789";
pub const INPUT_TOKENS: u64 = 120;
pub const OUTPUT_TOKENS: u64 = 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provider {
    OpenAi,
    Anthropic,
    Ollama,
}

pub use Provider::{Anthropic, Ollama, OpenAi};

pub const PROVIDERS: [Provider; 3] = [OpenAi, Anthropic, Ollama];

fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(24).map(String::from_iter).collect()
}

impl Provider {
    pub fn model(self) -> &'static str {
        ["openai/scripted", "anthropic/scripted", "ollama/scripted"][self as usize]
    }

    pub fn key_variable(self) -> &'static str {
        ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OLLAMA_API_KEY"][self as usize]
    }

    pub fn address_variable(self) -> &'static str {
        ["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "OLLAMA_API_BASE"][self as usize]
    }

    pub fn says(self, text: impl ToString) -> Response {
        self.stream(&text.to_string(), &[], ["stop", "end_turn", "stop"][self as usize])
    }

    pub fn calls(self, calls: &[(&str, Value)]) -> Response {
        self.stream("", calls, ["tool_calls", "tool_use", "stop"][self as usize])
    }

    pub fn runs_out(self, text: impl ToString) -> Response {
        self.stream(&text.to_string(), &[], ["length", "max_tokens", "length"][self as usize])
    }

    pub fn error_body(self, message: &str) -> Value {
        match self {
            OpenAi => json!({ "error": { "message": message, "type": "error", "param": null, "code": null } }),
            Anthropic => json!({ "type": "error", "error": { "type": "api_error", "message": message } }),
            Ollama => json!({ "error": message }),
        }
    }

    pub fn fails(self, status: u16, message: &str) -> Response {
        Response::new(status, "application/json", self.error_body(message))
    }

    pub fn stream(self, text: &str, calls: &[(&str, Value)], why: &str) -> Response {
        let events = [openai_events, anthropic_events, ollama_events][self as usize](text, calls, why);
        let mut response = self.framed(&events);
        response.body.extend((self == OpenAi).then_some("data: [DONE]\n\n"));
        response
    }

    pub fn framed(self, events: &[Value]) -> Response {
        let frame = |event: &Value| match self {
            OpenAi => format!("data: {event}\n\n"),
            Anthropic => format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()),
            Ollama => format!("{event}\n"),
        };
        let kind = if self == Ollama { "application/x-ndjson" } else { "text/event-stream; charset=utf-8" };
        Response::new(200, kind, events.iter().map(frame).collect::<String>())
    }
}

fn openai_events(text: &str, calls: &[(&str, Value)], why: &str) -> Vec<Value> {
    let chunk =
        |delta: Value| json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": null }], "usage": null });
    let mut events = vec![chunk(json!({ "role": "assistant", "content": "", "refusal": null }))];
    events.extend(pieces(text).iter().map(|piece| chunk(json!({ "content": piece }))));
    for (index, (name, arguments)) in calls.iter().enumerate() {
        let function = json!({ "name": name, "arguments": "" });
        let first = json!({ "index": index, "id": format!("id{index}"), "type": "function", "function": function });
        let rest = pieces(&arguments.to_string()).into_iter();
        let rest = rest.map(|piece| json!({ "index": index, "function": { "arguments": piece } }));
        events.extend([first].into_iter().chain(rest).map(|call| chunk(json!({ "tool_calls": [call] }))));
    }
    events.push(json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": why }] }));
    events
        .push(json!({ "choices": [], "usage": { "prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS } }));
    events
}

fn anthropic_events(text: &str, calls: &[(&str, Value)], why: &str) -> Vec<Value> {
    let deltas = |kind: &str, member: &str, text: &str| -> Vec<Value> {
        pieces(text).iter().map(|piece| json!({ "type": kind, member: piece })).collect()
    };
    let thoughts =
        [deltas("thinking_delta", "thinking", "Let me see."), deltas("signature_delta", "signature", "c2ln")];
    let mut blocks = vec![(json!({ "type": "thinking", "thinking": "" }), thoughts.concat())];
    blocks.extend(
        (!text.is_empty()).then(|| (json!({ "type": "text", "text": "" }), deltas("text_delta", "text", text))),
    );
    for (index, (name, arguments)) in calls.iter().enumerate() {
        let block = json!({ "type": "tool_use", "id": format!("id{index}"), "name": name, "input": {} });
        blocks.push((block, deltas("input_json_delta", "partial_json", &arguments.to_string())));
    }
    let usage = json!({ "input_tokens": INPUT_TOKENS - 20, "cache_read_input_tokens": 20, "output_tokens": 1 });
    let message = json!({ "role": "assistant", "content": [], "stop_reason": null, "usage": usage });
    let mut events = vec![json!({ "type": "message_start", "message": message }), json!({ "type": "ping" })];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        events.extend(
            deltas.iter().map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let usage = json!({ "output_tokens": OUTPUT_TOKENS });
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": why }, "usage": usage }));
    events.push(json!({ "type": "message_stop" }));
    events
}

fn ollama_events(text: &str, calls: &[(&str, Value)], why: &str) -> Vec<Value> {
    let texts = pieces(text).into_iter().map(|piece| json!({ "role": "assistant", "content": piece }));
    let calls = calls.iter().map(|(name, arguments)| {
        json!({ "role": "assistant", "content": "", "tool_calls": [{ "function": { "name": name, "arguments": arguments } }] })
    });
    let last = json!({
        "message": { "role": "assistant", "content": "" }, "done": true, "done_reason": why,
        "prompt_eval_count": INPUT_TOKENS, "eval_count": OUTPUT_TOKENS,
    });
    texts.chain(calls).map(|message| json!({ "message": message, "done": false })).chain([last]).collect()
}

impl Bench {
    /// Every provider's address is the server's, so that no mistake can reach a real one.
    pub fn pointed_at(mut self, address: &str) -> Self {
        self.variables.extend(PROVIDERS.map(|provider| (provider.address_variable(), address.to_owned())));
        self
    }

    pub fn asking(self, provider: Provider, server: &Server) -> Self {
        self.pointed_at(&server.address).set("LLM_MODEL", provider.model()).set(provider.key_variable(), KEY)
    }

    pub fn set(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// Lines of the user's `models.toml`.
    pub fn limited(self, limits: &str) -> Self {
        self.write("settings/models.toml", limits);
        self
    }
}
