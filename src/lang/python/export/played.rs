//! A proof's scenario as it was played: its steps, with the probe's input in place.

use serde::Deserialize;

use crate::domain::{Entry, Filled, ScenarioStep, Violation};
use crate::lang::Refusal;
use crate::lang::python::runner::HARMLESS_WORD;
use crate::lang::python::runner::protocol::Input;

/// The runtime's password for every account that it makes.
pub const PASSWORD: &str = "Harmless-passphrase-1";

pub struct Played {
    pub steps: Vec<ScenarioStep>,
    /// Counted from 1.
    pub varied: usize,
    pub is_django: bool,
}

pub fn read(stored: &serde_json::Value) -> Result<Input, Refusal> {
    Input::deserialize(stored).map_err(|cause| format!("its stored input is damaged: {cause}"))
}

pub fn account_name(actor: &str) -> &'static str {
    match actor {
        "admin" => "admin",
        "other" => "neighbour",
        _ => "visitor",
    }
}

/// Whether the runtime chose this text, so that the same text elsewhere is no coincidence.
fn is_made_up(text: &str) -> bool {
    let name = text.strip_suffix("@mail.invalid").unwrap_or(text);
    text.to_lowercase().contains(HARMLESS_WORD)
        || [PASSWORD, "founder", "visitor", "neighbour", "admin"].contains(&name)
}

/// The route supplies a GraphQL operation's text, so only the request that was sent has it.
fn add_operations(steps: &mut [ScenarioStep], requests: &[&str]) {
    for (step, request) in steps.iter_mut().filter(|step| step.is_request()).zip(requests) {
        let body = request.split_once("\n\n").filter(|_| step.path.contains('#'));
        let sent = body.and_then(|(_, body)| serde_json::from_str::<serde_json::Value>(body).ok());
        if let Some(text) = sent.as_ref().and_then(|sent| sent["query"].as_str()) {
            step.values.retain(|value| value.name != "query");
            step.values.push(Filled {
                slot: "json".into(),
                name: "query".into(),
                text: text.into(),
                encodings: Vec::new(),
            });
        }
    }
}

impl Played {
    /// None for a proof without steps.
    pub fn of(violation: &Violation) -> Result<Option<Self>, Refusal> {
        let Entry::Route { steps, varied, app, .. } = &violation.entry else { return Ok(None) };
        if steps.is_empty() {
            return Ok(None);
        }
        if steps.iter().any(|step| step.method == ScenarioStep::WEBSOCKET) {
            return Err("one of its steps is a WebSocket message".into());
        }
        let is_sound = |step: &ScenarioStep| ["anonymous", "user", "other", "admin"].contains(&step.actor.as_str());
        let (mut steps, varied) = (steps.clone(), varied.unwrap_or(steps.len()));
        if !(1..=steps.len()).contains(&varied) || !steps.iter().all(is_sound) {
            return Err("its stored steps are damaged".into());
        }
        let (input, (earlier, later)) = (read(&violation.inputs.probe)?, steps.split_at_mut(varied));
        let step = &mut earlier[varied - 1];
        let given = |slot: &str, name: &str| input.values.iter().find(|one| one.slot == slot && one.name == name);
        // A name that is given at sign-up is repeated at sign-in.
        for value in later.iter_mut().filter(|one| one.actor == step.actor).flat_map(|step| &mut step.values) {
            let same = step.values.iter().filter(|own| own.text == value.text && is_made_up(&own.text));
            let changed = same.filter_map(|own| given(&own.slot, &own.name)).find(|new| new.text != value.text);
            if let Some(Filled { text, .. }) = changed {
                value.text.clone_from(text);
            }
        }
        step.taken.retain(|one| given(&one.slot, &one.name).is_none());
        step.values = input.values;
        add_operations(&mut steps, &violation.requests());
        Ok(Some(Self { steps, varied, is_django: app.ends_with(":ROOT_URLCONF") }))
    }

    pub fn numbered(&self) -> impl Iterator<Item = (usize, &ScenarioStep)> {
        (1..).zip(&self.steps)
    }
}

impl ScenarioStep {
    /// Whether it leaves the actor signed in, so that no step signs in.
    pub(super) fn gives_session(&self) -> bool {
        self.method == Self::ACCOUNT && ["session", "settings"].contains(&self.path.as_str())
    }

    /// For an account that the project's command makes, that command.
    pub(super) fn command_line(&self) -> &str {
        self.values.iter().find(|value| value.slot == "body").map_or("", |value| &value.text)
    }
}
