//! What a model has proposed for a finding. It is stored apart, and each stage checks it again before using it.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Answer, Entry, MockGuidance, OracleSpec, Strategy, Violation, named_enum};

/// Anything shorter can be guessed, and may be in an input by chance.
const MIN_TELLING_TEXT_LENGTH: usize = 6;

named_enum! {
    /// The occasions on which a model is asked, in order.
    Step {
        Classify = "classify",
        Research = "research",
        Harness = "harness",
        Repair = "repair",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Opinion {
    pub strategy: Strategy,
    pub mock_guidance: Option<MockGuidance>,
    /// Empty if the model gave none.
    pub answers: Vec<Answer>,
    pub doubt: Option<String>,
}

/// All that a model can change in a spec. The sink and the oracle are not among it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SpecPatch {
    /// These two replace the spec's own, unless they are empty.
    pub entries: Vec<Entry>,
    pub encodings: Vec<String>,
    /// These are added to the spec's own.
    pub dictionary: Vec<String>,
    pub seeds: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub commands: Vec<String>,
}

/// What came of asking once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Suggestion {
    /// `provider/name`.
    pub model: String,
    /// A digest of the question. Empty if it was never answered, and is worth asking again.
    pub asked: String,
    pub opinion: Option<Opinion>,
    #[serde(rename = "plan")]
    pub patch: SpecPatch,
    /// For the analyst and for later prompts. No stage acts on them.
    pub remarks: Vec<String>,
    /// Why it is not used.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    pub steps: BTreeMap<Step, Suggestion>,
    /// All that was ever paid for this finding.
    #[serde(default)]
    pub tokens: Tokens,
}

/// One message of an exchange with a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub speaker: String,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub turns: Vec<Turn>,
    pub tokens: Tokens,
}

/// What happens while a model is consulted.
#[derive(Clone, Debug, PartialEq)]
pub enum ModelEvent {
    Asking(Step),
    /// A tool call, its result, or a wait.
    Doing(String),
    /// With no tokens, the reply came from the cache.
    Replied(Option<Tokens>),
    Warning(String),
}

impl SpecPatch {
    /// Where the search puts its probes in a seed.
    const FREE_TEXT: &str = "orqword";
    /// The runtime's encodings that a model is told of.
    pub const ENCODINGS: [&str; 11] =
        ["url", "html", "base64", "base64url", "base32", "hex", "rot13", "reversed", "zlib", "gzip", "json"];
    pub const SLOT_KINDS: [&str; 9] =
        ["query", "form", "json", "cookie", "header", "path", "file", "file_name", "body"];

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Drops what the spec has already.
    pub fn beyond(mut self, spec: &OracleSpec) -> Self {
        for (own, known) in [(&mut self.dictionary, &spec.dictionary), (&mut self.seeds, &spec.seeds)] {
            let mut seen: HashSet<_> = known.iter().cloned().collect();
            own.retain(|text| !text.is_empty() && seen.insert(text.clone()));
        }
        if self.entries == spec.entries {
            self.entries.clear();
        }
        if self.encodings == spec.encodings {
            self.encodings.clear();
        }
        self
    }

    /// Each part of its set-up, with the patch that lacks it.
    pub fn without_each_part(&self) -> Vec<(String, Self)> {
        let without = |part: &String| {
            let mut rest = self.clone();
            rest.environment.remove(part);
            rest.commands.retain(|command| command != part);
            (part.clone(), rest)
        };
        self.environment.keys().chain(&self.commands).map(without).collect()
    }

    /// Such as `entry: GET /export`, one for each thing that it changes.
    pub fn lines(&self) -> Vec<String> {
        let entries = self.entries.iter().map(|entry| format!("entry: {entry}"));
        let quoted = |name, texts: &[String]| (!texts.is_empty()).then(|| format!("{name}: {texts:?}"));
        let lists = [("dictionary", &self.dictionary), ("encodings", &self.encodings), ("seeds", &self.seeds)];
        let variables = self.environment.iter().map(|(name, value)| format!("variable: {name}={value}"));
        let commands = self.commands.iter().map(|line| format!("command: {line}"));
        let lists = lists.into_iter().filter_map(|(name, texts)| quoted(name, texts));
        entries.chain(lists).chain(variables).chain(commands).collect()
    }
}

impl Advice {
    pub fn accepted(&self) -> impl Iterator<Item = (Step, &Suggestion)> {
        self.steps
            .iter()
            .filter(|(_, suggestion)| suggestion.problem.is_none())
            .map(|(step, suggestion)| (*step, suggestion))
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.steps.iter().filter_map(|(step, suggestion)| suggestion.warning(*step))
    }
}

impl Suggestion {
    /// A model reads the checkout and an outsider may not, so what it put into a violation's input may be a secret.
    pub fn assumptions_of(&self, violation: &Violation) -> Vec<String> {
        let sent = violation.inputs.probe.to_string();
        let is_sent = |text: &&str| sent.contains(serde_json::json!(text).to_string().trim_matches('"'));
        let texts =
            self.patch.seeds.iter().chain(&self.patch.dictionary).flat_map(|text| text.split(SpecPatch::FREE_TEXT));
        let known = texts.filter(|text| text.len() >= MIN_TELLING_TEXT_LENGTH).filter(is_sent);
        known.map(|text| format!("an outsider can know `{text}`, which {} proposed", self.model)).collect()
    }

    pub fn warning(&self, step: Step) -> Option<String> {
        let (model, problem) = (&self.model, self.problem.as_ref()?);
        Some(match step {
            Step::Classify => format!("{model}'s classification falls back to the rules': {problem}"),
            Step::Research => format!("{model}'s research falls back to the rules': {problem}"),
            Step::Harness => format!("{model}'s harness falls back to the rules': {problem}"),
            Step::Repair => format!("{model} did not repair it: {problem}"),
        })
    }
}

impl Tokens {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, more: Self) {
        *self = Self { input: self.input.saturating_add(more.input), output: self.output.saturating_add(more.output) };
    }
}

impl fmt::Display for Tokens {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} tokens in, {} out", self.input, self.output)
    }
}
