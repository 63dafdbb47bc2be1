//! One run of one finding, and the events that answer it. Neither names a path outside the source.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Attempt, Coverage, Entry, OracleSpec, RunResult, Violation};

pub const JOB_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub budget_seconds: f64,
    /// Go on past a plateau, and past the first violation.
    pub full_budget: bool,
    pub seed: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub version: u32,
    pub target_id: String,
    /// A digest of the source tree that it must run on.
    pub source_digest: String,
    pub spec: OracleSpec,
    pub harness: String,
    pub limits: Limits,
    /// Earlier violations, which are replayed before any search.
    pub saved: Vec<Violation>,
    pub corpus: Vec<Vec<u8>>,
    pub replay_only: bool,
}

/// Where the furthest run ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub status: Option<u16>,
    pub error: Option<String>,
    /// The line of the condition that sent the run there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_signed_in: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// `markers`, `constants` or `atheris`.
    pub step: String,
    pub executions: u64,
    /// The time spent in calls of the entry.
    pub seconds: f64,
    pub edges: u64,
    pub corpus: u64,
    pub reached: bool,
    /// Whether the oracle saw anything at the sink.
    pub captured: bool,
    /// The slots whose text came to the sink.
    pub arrived_by: Vec<String>,
    pub probes: u64,
    pub stop: Option<Stop>,
    /// The lines that ran, by file. Only a search's last report has them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub lines: BTreeMap<String, Vec<u32>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum JobEvent {
    Started {
        version: u32,
        budget_seconds: f64,
    },
    /// The harness compiles, the target imports, and harmless input does not fire the oracle.
    Checked {
        reached: bool,
    },
    Progress(Progress),
    /// Replayed and judged.
    Violation(Box<Violation>),
    Log {
        line: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobOutput {
    pub result: RunResult,
    pub corpus: Vec<Vec<u8>>,
    /// The source files that ran.
    pub files: Vec<String>,
    /// In Python, the qualified names of the functions that ran in each.
    #[serde(default)]
    pub functions: BTreeMap<String, BTreeSet<String>>,
    /// False without a search, since a replay sees only the files on the sink's stack.
    #[serde(default)]
    pub has_every_file: bool,
    /// Whether any input came as far as the sink.
    #[serde(default)]
    pub arrived: bool,
    /// In C, the harness as the run has left it, if it had to be changed.
    #[serde(default, rename = "mended_harness")]
    pub repaired_harness: Option<String>,
    #[serde(default)]
    pub coverage: Option<Coverage>,
    /// The scenarios from the application's map by which the sink was tried, the best first.
    #[serde(default)]
    pub scenarios: Vec<Entry>,
    /// The inputs that came nearest, the best first. None without a search, which leaves the earlier ones as they are.
    #[serde(default)]
    pub attempts: Option<Vec<Attempt>>,
}

impl From<RunResult> for JobOutput {
    fn from(result: RunResult) -> Self {
        Self {
            result,
            corpus: Vec::new(),
            files: Vec::new(),
            functions: BTreeMap::new(),
            has_every_file: false,
            arrived: false,
            repaired_harness: None,
            coverage: None,
            scenarios: Vec::new(),
            attempts: None,
        }
    }
}
