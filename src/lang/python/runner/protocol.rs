//! All that passes between this program and the Python runtime, one JSON object a line.
//!
//! The other side is `oraculum_runtime/core/protocol.py`. A [`Value`] here is passed on unread.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::{
    Attempt, Entry, Failure, Filled, Inputs, OracleSpec, OwnRequest, Progress, Proof, ScenarioStep, Setup, Sink, Site,
    StartReport, Stop, Strategy,
};

/// A server's first request: import the target, and then take tasks.
#[derive(Serialize)]
#[serde(tag = "purpose", rename = "serve")]
pub struct ServeRequest<'a> {
    pub root: &'a Path,
    pub scratch: &'a Path,
    pub sites: &'a BTreeSet<Site>,
    pub oracles: &'a BTreeSet<String>,
    pub target: Option<&'a Entry>,
    pub setup: &'a Setup,
    pub application: Option<&'a String>,
    pub launch: Option<&'a Value>,
    pub packages: &'a Value,
}

/// What a server has a fresh worker do.
#[derive(Serialize)]
#[serde(tag = "task", rename_all = "snake_case")]
pub enum Task<'a> {
    Search {
        harness: &'a str,
        seconds: f64,
        /// It may take this much longer while it makes progress.
        spare_seconds: f64,
        full_budget: bool,
        seed: u32,
        /// Signatures that are not to be nominated again.
        known: &'a [String],
        /// In hexadecimal.
        corpus: Vec<String>,
        folder: Option<PathBuf>,
        /// In place of the harness's own.
        entries: Option<&'a [Entry]>,
        /// Each input is first tried in a process that may die.
        is_careful: bool,
        /// From the map. With none, the search asks for it where plain requests settle nothing.
        scenarios: Option<&'a [Entry]>,
        /// The routes that never answered the crawl.
        unanswered: Option<&'a [String]>,
        may_be_stored: bool,
        /// Whether scenarios of calls can be found for it.
        is_library: bool,
        dead_ends: Vec<DeadEnd>,
    },
    FindCalls {
        goal: &'a Goal,
        strategy: Strategy,
        /// Of processor time.
        seconds: f64,
        avoided: Vec<String>,
        /// From the project's tests and examples. Each is an entry, or blank, and then the statements that pass through it.
        proposals: &'a [Vec<String>],
    },
    Map {
        application: &'a str,
        goals: &'a [Goal],
        /// Of processor time.
        seconds: f64,
        /// Requests that have ended the process.
        avoided: Vec<String>,
        /// From the project's tests.
        proposals: &'a [Vec<ScenarioStep>],
        /// After an edit, the requests that ran the changed files. No others are crawled.
        only: Option<&'a BTreeSet<String>>,
    },
    /// The server itself plays these, so it is of no use for any other task afterwards.
    Send { application: &'a str, requests: &'a [OwnRequest], sink: &'a Sink, oracle: &'a str, strategy: Strategy },
    /// Takes the oracle's examination of the last send one run further.
    Examine,
    /// One call through the stock driver.
    Observe { entry: &'a Entry, sink: &'a Sink, oracle: &'a str, strategy: Strategy, input: &'a Value },
}

impl<'a> Task<'a> {
    pub fn observe(spec: &'a OracleSpec, entry: &'a Entry, input: &'a Value) -> Self {
        Self::Observe { entry, sink: &spec.sink, oracle: &spec.oracle, strategy: spec.strategy, input }
    }
}

/// The lines that ran, by file.
pub type LinesRun = BTreeMap<String, Vec<u32>>;

/// Where another finding's whole search stopped.
#[derive(Clone, Serialize)]
pub struct DeadEnd {
    pub entries: Vec<String>,
    pub stop: Stop,
    pub lines: LinesRun,
}

/// A sink that a crawl heads for.
#[derive(Clone, Serialize)]
pub struct Goal {
    pub key: String,
    pub sink: Sink,
    pub oracle: String,
    pub entries: Vec<Entry>,
    /// Whether the source shows that the value at the sink holds no input, or that it may hold stored input.
    pub is_constant: bool,
    pub may_be_stored: bool,
    /// The requests that ran its file when the application was last mapped.
    pub hints: Vec<String>,
}

impl Goal {
    /// Whether any route may lead to it.
    pub fn is_anywhere(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry, Entry::Route { path, view: None, .. } if path == Entry::EVERY))
    }
}

/// What a crawl found for one goal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Found {
    /// The best first.
    pub scenarios: Vec<Entry>,
    /// Those that they ran.
    pub files: Vec<String>,
    /// Not cached, since an edit moves them.
    #[serde(default, skip_serializing)]
    pub lines: LinesRun,
    pub is_reached: bool,
    /// Whether more crawling could add little.
    pub is_settled: bool,
}

impl Found {
    /// With what a later crawl has found.
    pub fn improve(&mut self, later: Self) {
        if self.is_settled {
            return;
        }
        if later.is_settled || (later.is_reached && !self.is_reached) {
            *self = later;
        } else if let Some(best) = later.scenarios.into_iter().next().filter(|one| !self.scenarios.contains(one)) {
            // The search may get past what stopped it.
            self.scenarios.push(best);
        }
    }
}

#[derive(Debug, Default, Deserialize)]
pub struct Mapped {
    pub goals: BTreeMap<String, Found>,
    /// For each file and line, the first request that ran it. A template's line is 0.
    pub lines: BTreeMap<String, BTreeMap<String, String>>,
    pub requests: usize,
    /// The routes that never answered.
    pub unanswered: Vec<String>,
    /// For each actor that was tried, the steps that sign it in.
    pub actors: BTreeMap<String, Option<Vec<String>>>,
}

impl Mapped {
    /// Where no route is known, a line that ran with no input may still have a way that the crawl did not see.
    pub fn has_missed(&self, goal: &Goal) -> bool {
        self.goals.get(&goal.key).is_some_and(|found| !found.is_reached || (!found.is_settled && goal.is_anywhere()))
    }
}

/// Answered by `Proven` or `Unproven`.
#[derive(Serialize)]
pub struct JudgeRequest<'a> {
    pub root: &'a Path,
    pub scratch: &'a Path,
    pub oracle: &'a str,
    pub strategy: Strategy,
    pub inputs: &'a Inputs,
    pub observations: &'a Observations,
}

/// What each input of a proof did, as the worker wrote it.
#[derive(Default, Serialize)]
pub struct Observations {
    pub harmless: String,
    pub control: String,
    pub probe: String,
}

#[derive(Debug, Deserialize)]
pub struct Nomination {
    pub signature: String,
    pub entry: Entry,
    pub inputs: Inputs,
    /// Whether the input may rest on something that only this import of the target knows.
    #[serde(default)]
    pub needs_new_import: bool,
    /// To replay if `entry`, which has fewer steps, proves nothing.
    pub longer: Option<Entry>,
}

/// Why a search ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    /// It did not say, or there was none.
    #[default]
    Unfinished,
    Nominated,
    Plateau,
    Budget,
    NoAtheris,
    NoInputs,
    NotServed,
    NeedsMap,
    DeadEnd,
}

/// How a search ended.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Ending {
    pub why: Why,
    /// In hexadecimal.
    pub corpus: Vec<String>,
    /// Those of its probes too.
    pub lines: LinesRun,
    /// The entries that it varied.
    pub entries: Vec<String>,
    /// Which of the task's dead ends it came to.
    pub dead_end: Option<usize>,
    /// What it left untried, each as a clause.
    pub gaps: Vec<String>,
    /// Every text that the sink was given, unless there were many.
    pub sink_texts: Option<Vec<String>>,
    /// Lines that raised an error whenever they ran.
    pub failing_lines: Vec<(String, u32)>,
    pub borrowed_seconds: f64,
}

/// How far the check of a launch has come.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Checked {
    pub launch: Value,
    pub subcommand: Vec<String>,
    pub packages: BTreeMap<String, String>,
    pub failure: Option<Diagnosis>,
    pub is_final: bool,
    /// Those whose client the application has imported.
    pub wanted_servers: Vec<super::ServerKind>,
    #[serde(flatten)]
    pub report: StartReport,
}

#[derive(Debug, Deserialize)]
pub struct Diagnosis {
    #[serde(flatten)]
    pub failure: Failure,
    pub missing_module: Option<String>,
    /// Whether the code expects what another version of Python has.
    pub blames_python: bool,
    pub repaired: Option<Value>,
}

/// What a server, a worker or the judge sends.
#[derive(Debug, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum RuntimeMessage {
    Ready {
        can_fork: bool,
        dependencies: BTreeMap<String, String>,
    },
    Surveyed {
        launches: Vec<Value>,
        problems: Vec<String>,
    },
    Started(Box<Checked>),
    Blocked {
        reason: String,
    },
    Checked {
        reached: bool,
    },
    Progress(Progress),
    Nominated(Box<Nomination>),
    Finished(Ending),
    Observed {
        observation: String,
        reached: bool,
        seconds: f64,
    },
    Attempted {
        attempt: Box<Attempt>,
    },
    Examined {
        violation: Option<String>,
        is_over: bool,
    },
    Visiting {
        request: String,
        count: usize,
    },
    /// For the crawl's log.
    Visited {
        line: String,
    },
    Mapped(Box<Mapped>),
    /// The worker is gone. A negative code is a signal.
    Ended {
        code: i32,
        is_silent: bool,
        has_strays: bool,
    },
    Proven(Box<Proof>),
    Unproven {
        reason: String,
    },
}

/// The part of an observation that is read on this side.
#[derive(Deserialize)]
pub struct Observation {
    pub response: Option<Response>,
    pub error: Option<String>,
}

#[derive(Deserialize)]
pub struct Response {
    pub status: String,
}

/// One of a violation's [`Inputs`].
#[derive(Deserialize)]
pub struct Input {
    pub values: Vec<Filled>,
    pub plant_files: bool,
    pub folders: Vec<String>,
    #[serde(default)]
    pub helps: Vec<String>,
}
