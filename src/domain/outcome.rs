//! What running a finding showed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Access, Coverage, Detail, Entry, Language, OracleSpec, Versions, named_enum};

named_enum! {
    Outcome {
        Confirmed = "confirmed",
        NotReproduced = "not_reproduced",
        NotReached = "not_reached",
        Blocked = "blocked",
        Pending = "pending",
    }
}

named_enum! {
    #[derive(Default)]
    Evidence {
        /// A harmless input does not fire the oracle, and the probe does.
        #[default]
        Differential = "differential",
        /// The flagged line ran, and the weak value was seen there.
        Observed = "observed",
        /// The probe is slow, and harmless input of the same size is not.
        Measured = "measured",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub file: String,
    pub line: u32,
    pub function: String,
}

/// The three inputs of a proof. Their form belongs to the language's runtime.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    pub harmless: serde_json::Value,
    pub control: serde_json::Value,
    pub probe: serde_json::Value,
}

/// What the judge saw when the probe was replayed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub summary: String,
    #[serde(default)]
    pub evidence: Evidence,
    /// Empty when no input has a part in it.
    pub slot: String,
    /// The text in that slot, before any encoding.
    pub probe: String,
    /// The HTTP request, or the call.
    pub request: String,
    pub sink_value: String,
    pub harmless_value: String,
    /// The range of characters in `sink_value` that the probe changed.
    pub injected: (usize, usize),
    pub trace: Vec<Frame>,
    pub assumptions: Vec<String>,
    /// How the entry answered the harmless input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harmless_reply: Option<EntryReply>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
    /// Whether the argument is itself the path, command, address or statement that the sink takes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_chosen_by_caller: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<TaskStep>,
}

/// A worker's run of a queued task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskStep {
    /// The number of the step that it follows, from 1.
    pub after: usize,
    pub text: String,
}

/// How a call of the entry ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EntryReply {
    pub status: Option<u16>,
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    pub commit: Option<String>,
    pub modified: Option<bool>,
    pub python: String,
    pub dependencies: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Violation {
    /// Violations with one signature are the same violation.
    pub signature: String,
    #[serde(flatten)]
    pub proof: Proof,
    pub entry: Entry,
    pub inputs: Inputs,
    #[serde(flatten)]
    pub provenance: Provenance,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunResult {
    pub outcome: Outcome,
    /// Read it with [`Self::detail`].
    #[serde(default, rename = "detail", skip_serializing_if = "Option::is_none")]
    pub stated_detail: Option<Detail>,
    pub evidence: Option<Evidence>,
    pub reason: String,
    pub assumptions: Vec<String>,
    pub violations: Vec<Violation>,
    /// Inputs that fired the oracle by a call that no outsider is known to make.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub demonstrations: Vec<Violation>,
    pub executions: u64,
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub versions: Option<Versions>,
}

/// A result, with what it rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredRun {
    #[serde(flatten)]
    pub result: RunResult,
    /// Violations that no longer fire. They are tried first whenever the finding runs again.
    pub former_violations: Vec<Violation>,
    /// Whether `check-fix` has found those to be fixed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_fixed: bool,
    /// A digest of the spec and the harness.
    pub basis: String,
    /// A digest of the source, the interpreter and the limits. While it is the same, a second run has nothing to add.
    pub conditions: String,
    /// Digests of the source files that ran.
    pub files: BTreeMap<String, String>,
    /// For those of the files in which an edit to any other function does not matter.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub functions: BTreeMap<String, FunctionsRun>,
    /// The spec of its last violation. With it the entry can be called after a fix has removed the sink.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proven_spec: Option<OracleSpec>,
    /// The id of another scanner's finding at the same sink, if this is that one's result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared_from: Option<String>,
    /// In C, what the harness's corpus covers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
}

/// The part of one file that ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FunctionsRun {
    pub names: BTreeSet<String>,
    /// Whether they must also stay on their lines, since something cites those.
    pub is_cited: bool,
    pub digest: String,
}

impl Provenance {
    /// Such as `Python 3.12.1`, or `clang 17.0.6`.
    pub fn platform(&self, language: Language) -> String {
        match language {
            Language::Python => format!("Python {}", self.python),
            Language::C => format!("clang {}", self.dependencies.get("clang").map_or("", String::as_str)),
        }
    }
}

impl Violation {
    /// The entry's outline, with the workers' runs after step 2 as `2.1.`, `2.2.` and so on.
    pub fn outline(&self) -> Vec<String> {
        let mut steps = self.entry.outline();
        if steps.is_empty() && !self.proof.tasks.is_empty() {
            steps.push(format!("1. {}", self.entry));
        }
        let with_tasks = |(step, number): (String, usize)| {
            let tasks = self.proof.tasks.iter().filter(move |task| task.after == number).zip(1..);
            [step].into_iter().chain(tasks.map(move |(task, place)| format!("{number}.{place}. {}", task.text)))
        };
        steps.into_iter().zip(1..).flat_map(with_tasks).collect()
    }

    /// One for each of a scenario's steps that is a request. None if they cannot be told apart.
    pub fn requests(&self) -> Vec<&str> {
        let text = self.proof.request.as_str();
        let is_start = |at: &usize| text[*at..].lines().next().is_some_and(|line| line.ends_with(" HTTP/1.1"));
        let breaks = text.match_indices("\n\n").map(|(at, _)| at + 2);
        let starts: Vec<_> = [0].into_iter().chain(breaks).filter(is_start).chain([text.len()]).collect();
        let is_whole = starts.len() == self.entry.steps().iter().filter(|step| step.is_request()).count() + 1;
        starts.windows(2).filter(|_| is_whole).map(|ends| text[ends[0]..ends[1]].trim_end_matches('\n')).collect()
    }

    /// The request that carries the input, or else all of them.
    pub fn varied_request(&self) -> &str {
        let Entry::Route { steps, varied: Some(varied), .. } = &self.entry else { return &self.proof.request };
        let earlier = steps.iter().take(varied.saturating_sub(1)).filter(|step| step.is_request()).count();
        self.requests().get(earlier).copied().unwrap_or(&self.proof.request)
    }

    pub fn access(&self) -> Access {
        self.proof.access.unwrap_or(match self.entry {
            Entry::Route { signed_in: true, .. } => Access::User,
            Entry::Route { .. } => Access::Anonymous,
            Entry::Function { .. } | Entry::Handler { .. } => Access::Caller,
            Entry::Tool { .. } => Access::File,
        })
    }
}

impl RunResult {
    pub fn detail(&self) -> Detail {
        let usual = if self.evidence == Some(Evidence::Observed) && self.outcome == Outcome::Confirmed {
            Detail::Observed
        } else {
            Detail::least_of(self.outcome)
        };
        self.stated_detail.filter(|stated| stated.outcome() == self.outcome).unwrap_or(usual)
    }

    /// The least that any of its proofs needs.
    pub fn access(&self) -> Option<Access> {
        self.violations.iter().map(Violation::access).min()
    }

    pub fn of(detail: Detail, reason: impl Into<String>) -> Self {
        Self { stated_detail: Some(detail), ..Self::without_run(detail.outcome(), reason) }
    }

    pub fn without_run(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self {
            outcome,
            stated_detail: None,
            evidence: None,
            reason: reason.into(),
            assumptions: Vec::new(),
            violations: Vec::new(),
            demonstrations: Vec::new(),
            executions: 0,
            seconds: 0.0,
            versions: None,
        }
    }

    pub fn blocked(reason: impl Into<String>) -> Self {
        Self::without_run(Outcome::Blocked, reason)
    }
}
