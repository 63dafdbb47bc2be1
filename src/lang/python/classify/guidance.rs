//! `mock_guidance`: what to record, and how the code goes on afterwards.

use crate::domain::{Capture, GuidanceOverrides, MockGuidance, Sink};
use crate::lang::python::source::is_literal;

pub fn propose(sink: &Sink) -> MockGuidance {
    let profile = sink.weakness.profile();
    let mut notes = Vec::new();
    notes.extend(sink.within.iter().map(|call| format!("counts only inside the call on line {}", call.span[0])));
    notes.extend(sink.built_at.iter().map(|value| format!("counts only for text built on line {}", value.span[0])));
    MockGuidance {
        required: true,
        target: sink.name.clone(),
        capture: format!("{}: {}", sink.capture, profile.captures),
        fake_behavior: profile.mock.fake_behavior().into(),
        notes,
    }
}

pub fn overlay(mut guidance: MockGuidance, chosen: &GuidanceOverrides) -> MockGuidance {
    let fields = [&mut guidance.target, &mut guidance.capture, &mut guidance.fake_behavior];
    for (field, text) in fields.into_iter().zip([&chosen.target, &chosen.capture, &chosen.fake_behavior]) {
        if let Some(text) = text {
            field.clone_from(text);
        }
    }
    guidance.notes.extend(chosen.notes.iter().cloned());
    guidance
}

/// Makes the sink follow the analyst's words, as far as rules can read them.
pub fn apply(chosen: &GuidanceOverrides, sink: &mut Sink, warnings: &mut Vec<String>) {
    if let Some(text) = &chosen.capture {
        match capture_in(text) {
            Some(capture) if capture.to_string() == sink.capture.to_string() => {}
            Some(capture) => {
                warnings.push(format!(
                    "{} of `{}` is judged as {}; if it is only data, a confirmation means nothing",
                    capture,
                    sink.name,
                    sink.weakness.profile().captures
                ));
                sink.capture = capture;
            }
            None => warnings.push(
                "capture is followed only if it says `argument N`, `keyword NAME`, `receiver` or `effects`".into(),
            ),
        }
    }
    if let Some(text) = &chosen.fake_behavior {
        sink.returns =
            text.trim().strip_prefix("return ").map(str::trim).filter(|code| is_literal(code)).map(str::to_owned);
        if sink.returns.is_none() {
            warnings.push("fake_behavior is followed only if it says `return` and a Python literal".into());
        }
    }
}

fn capture_in(text: &str) -> Option<Capture> {
    let mut words = text.split(|one: char| !one.is_alphanumeric() && one != '_').filter(|word| !word.is_empty());
    match words.next()?.to_lowercase().as_str() {
        "argument" | "arg" => Some(Capture { argument: Some(words.next()?.parse().ok()?), ..Capture::default() }),
        "keyword" => Some(Capture { keyword: Some(words.next()?.to_owned()), ..Capture::default() }),
        "receiver" => Some(Capture { receiver: true, ..Capture::default() }),
        "effects" => Some(Capture::default()),
        _ => None,
    }
}
