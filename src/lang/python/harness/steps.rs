//! Writes a scenario's steps out, as the runtime's `drivers/harness_steps.py` reads them.

use super::code::{Code, atom, call, dict, string};
use crate::domain::{Filled, ScenarioStep, Taken};

pub fn written(steps: &[ScenarioStep]) -> Vec<Code> {
    let remarked = |(one, number): (&ScenarioStep, usize)| {
        let is_read = steps.iter().flat_map(|step| step.taken.iter().chain(&step.keeps)).any(|it| it.step == number);
        match (one.is_request(), is_read) {
            (false, _) => Code::Remarked(format!("Step {number}: {}.", one.preparation()), step(one).into()),
            (true, true) => Code::Remarked(format!("Step {number}."), step(one).into()),
            (true, false) => step(one),
        }
    };
    steps.iter().zip(1..).map(remarked).collect()
}

pub fn uses_encoded(step: &ScenarioStep) -> bool {
    step.own_values().any(|value| bare(value).is_none())
}

fn step(step: &ScenarioStep) -> Code {
    let mut items = vec![atom([&step.actor, &step.method, &step.path].map(|text| string(text)).join(", "))];
    let mut kinds: Vec<(&str, Vec<(&str, String)>)> = Vec::new();
    let values = step.own_values().map(|one| (&one.slot, &one.name, value(one)));
    for (kind, name, code) in values.chain(step.taken.iter().map(|one| (&one.slot, &one.name, taken(one)))) {
        // A kind becomes a keyword, and the runtime that named it is not trusted.
        let kind = if kind.chars().all(|one| one.is_ascii_lowercase() || one == '_') { kind } else { "unknown" };
        match kinds.iter_mut().find(|(known, _)| *known == kind) {
            Some((_, members)) => members.push((name, code)),
            None => kinds.push((kind, vec![(name, code)])),
        }
    }
    if !step.keeps.is_empty() {
        kinds.push(("keeps", step.keeps.iter().map(|one| (one.name.as_str(), taken(one))).collect()));
    }
    items.extend(kinds.iter().map(|(kind, members)| match &members[..] {
        [("", code)] => atom(format!("{kind}={code}")),
        _ => dict(&format!("{kind}="), members.iter().map(|(name, code)| atom(format!("{}: {code}", string(name))))),
    }));
    items.extend(step.fresh.then(|| atom("fresh=True")));
    items.extend(step.setup.then(|| atom("setup=True")));
    call("step", items)
}

/// As a plain literal, if one says it all.
fn bare(value: &Filled) -> Option<String> {
    match (&value.encodings[..], value.text.as_str()) {
        ([], text) => Some(string(text)),
        ([only], _) if only != "literal" => None,
        ([_], "true") => Some("True".into()),
        ([_], "false") => Some("False".into()),
        ([_], "null") => Some("None".into()),
        ([_], text) => text.parse::<i64>().ok().map(|number| number.to_string()).filter(|number| number == text),
        _ => None,
    }
}

fn value(value: &Filled) -> String {
    let words = || [&value.text].into_iter().chain(&value.encodings).map(|text| string(text)).collect::<Vec<_>>();
    bare(value).unwrap_or_else(|| format!("encoded({})", words().join(", ")))
}

fn taken(one: &Taken) -> String {
    let prefix = if one.prefix.is_empty() { String::new() } else { format!(", prefix={}", string(&one.prefix)) };
    let literal = if one.literal { ", literal=True" } else { "" };
    format!("taken({}, after={}, until={}{prefix}{literal})", one.step, quoted(&one.after), quoted(&one.until))
}

/// Pieces of pages and of JSON are full of double quotes.
fn quoted(text: &str) -> String {
    let usual = string(text);
    let is_plain = text.chars().all(|one| (' '..='~').contains(&one) && !"'\\".contains(one));
    if is_plain && text.contains('"') { format!("'{text}'") } else { usual }
}
