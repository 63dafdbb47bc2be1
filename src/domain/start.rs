//! How starting an application went.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// From worst to best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    #[default]
    Failed,
    /// Its routes are known, and no harmless request was answered below 500.
    Loaded,
    /// Some pages answer below 500, but its front page or most others do not.
    Up,
    Sound,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageAnswer {
    pub path: String,
    pub status: u16,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub reason: String,
    pub traceback: String,
    /// The end of what the application printed.
    #[serde(default)]
    pub log: String,
}

/// A way of starting that was tried and not taken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tried {
    pub entry: String,
    pub why: String,
    pub result: String,
}

/// What a result ran on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Versions {
    pub python: String,
    /// Where the packages' versions come from, such as `uv.lock`.
    pub origin: String,
    /// The packages that the target imported, with their versions.
    pub packages: BTreeMap<String, String>,
    /// The modules that it imports and no package provides.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_modules: Vec<String>,
}

impl std::fmt::Display for Versions {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Python {}, with the versions of {}", self.python, self.origin)
    }
}

/// What serves a target as its PostgreSQL or its Redis: the system's program, or a stand-in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServiceChoice {
    pub name: String,
    pub version: Option<String>,
    pub program: Option<String>,
    pub why_stand_in: Option<String>,
    /// The command that installs the server, where that would help.
    pub install: Option<String>,
}

impl std::fmt::Display for ServiceChoice {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, version, program, why_stand_in, install } = self;
        if let (Some(version), Some(program)) = (version, program) {
            return write!(formatter, "{name} {version} at {program}, private to each job");
        }
        write!(formatter, "a stand-in for {name}, since {}", why_stand_in.as_deref().unwrap_or_default())?;
        install.iter().try_for_each(|command| write!(formatter, "; get the real one with `{command}`"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StartReport {
    /// A command line, or `file.py:name`.
    pub entry: String,
    /// The evidence that the project is started so.
    pub why: String,
    pub health: Health,
    pub versions: Versions,
    /// Each route as its methods and its path.
    pub routes: Vec<String>,
    pub answers: Vec<PageAnswer>,
    /// The applications of the source that it is or holds, as `file.py:name`.
    pub serves: Vec<String>,
    pub assumptions: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub services: Vec<ServiceChoice>,
    pub failure: Option<Failure>,
    pub tried: Vec<Tried>,
    /// The application of the source for which it was tried.
    pub application: Option<String>,
    /// An oraculum.toml from the agent, with which it is up.
    pub proposal: Option<String>,
}

impl StartReport {
    pub fn is_up(&self) -> bool {
        self.health >= Health::Up
    }

    pub fn reason(&self) -> &str {
        self.failure.as_ref().map_or("", |failure| &failure.reason)
    }
}
