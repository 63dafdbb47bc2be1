//! A scripted model that knows which stage is asking. Unless told otherwise, it agrees with the rules.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::provider::Provider;
use crate::server::{Heard, Response, Server};

/// What the agent does in one turn.
#[derive(Clone)]
pub enum Move {
    Call(&'static str, Value),
    /// Offers the draft with this text replaced, and with the set-up that these members give.
    Try(Edit, Value),
    Say(&'static str),
    Send(Response),
}

/// Text of the draft, in which `…` stands for anything, and what replaces it.
pub type Edit = (&'static str, &'static str);

pub const UNCHANGED: Edit = ("", "");

#[derive(Clone)]
pub struct Script {
    pub strategy: &'static str,
    /// Members of the reply beside the two that it must have.
    pub research: Value,
    pub harness: Edit,
    /// The last is repeated.
    pub repair: Vec<Move>,
    pub takes_tools: bool,
}

impl Default for Script {
    fn default() -> Self {
        let repair = vec![Move::Say("There is no honest repair.")];
        Self { strategy: "recorded_call", research: json!({}), harness: UNCHANGED, repair, takes_tools: true }
    }
}

pub fn running(command: &str) -> Value {
    json!({ "commands": [command] })
}

pub fn setting(name: &str, value: &str) -> Value {
    json!({ "environment": [{ "name": name, "value": value }] })
}

fn merged(mut object: Value, more: &Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

impl Heard {
    pub fn is_repair(&self) -> bool {
        self.system().contains("repair it")
    }

    fn draft_with(&self, (from, to): Edit) -> Value {
        let (_, rest) = self.task().split_once("The harness as it stands:\n<data>\n").unwrap();
        let (draft, _) = rest.split_once("</data>").unwrap();
        let (first, last) = from.split_once('…').unwrap_or((from, ""));
        let (before, rest) = draft.split_once(first).unwrap_or_else(|| panic!("{from} is not in {draft}"));
        json!({ "harness": format!("{before}{to}{}", rest.split_once(last).unwrap().1) })
    }
}

impl Script {
    pub fn repairing(repair: impl Into<Vec<Move>>) -> Self {
        Self { repair: repair.into(), ..Self::default() }
    }

    pub fn serve(self, provider: Provider) -> Server {
        Server::start(self.answers(provider))
    }

    pub fn answers(self, provider: Provider) -> impl Fn(&Heard) -> Response {
        let turn = AtomicUsize::new(0);
        move |heard| {
            let has_tools = heard.body["tools"].is_array();
            if has_tools && !self.takes_tools {
                provider.fails(400, "this model does not support tools")
            } else if heard.is_repair() {
                match &self.repair[turn.fetch_add(1, Ordering::SeqCst).min(self.repair.len() - 1)] {
                    Move::Call(name, arguments) => provider.calls(&[(name, arguments.clone())]),
                    Move::Try(edit, setup) if has_tools => {
                        provider.calls(&[("validate_harness", merged(heard.draft_with(*edit), setup))])
                    }
                    Move::Try(edit, setup) => provider.says(merged(heard.draft_with(*edit), setup)),
                    Move::Say(text) => provider.says(text),
                    Move::Send(response) => response.clone(),
                }
            } else if heard.system().contains("Write the Atheris harness") {
                provider.says(heard.draft_with(self.harness))
            } else if heard.system().contains("`inspects`") {
                provider
                    .says(merged(json!({ "inspects": "the command", "violation": "a second word" }), &self.research))
            } else {
                provider.says(json!({ "strategy": self.strategy, "mock_guidance": null }))
            }
        }
    }
}

impl Server {
    pub fn repairs(&self) -> Vec<Heard> {
        self.heard().into_iter().filter(Heard::is_repair).collect()
    }
}
