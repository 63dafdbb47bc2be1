//! How much of a C library has run, as llvm-cov counts it, and what an exploration left behind.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The rule of the rows that stand for a harness and not for a flaw.
pub const HARNESS_RULE: &str = "explore/harness";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count {
    pub covered: u64,
    pub total: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FunctionCoverage {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub is_public: bool,
    pub has_run: bool,
    pub branches: Count,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub branches: Count,
    pub functions: Vec<FunctionCoverage>,
}

/// A call or a crash that is not held against the library.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    pub function: String,
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exploration {
    /// What all kept harnesses cover together.
    pub coverage: Coverage,
    /// Their target ids.
    pub harnesses: Vec<String>,
    pub rejected: Vec<Rejection>,
}

impl Coverage {
    pub fn functions_run(&self) -> Count {
        let covered = self.functions.iter().filter(|function| function.has_run).count() as u64;
        Count { covered, total: self.functions.len() as u64 }
    }
}

impl Count {
    /// With nothing to cover, all of it counts as covered.
    pub fn share(self) -> f64 {
        if self.total == 0 { 1.0 } else { self.covered as f64 / self.total as f64 }
    }
}

impl fmt::Display for Count {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} of {} ({:.1}%)", self.covered, self.total, 100.0 * self.share())
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "branches {}, functions {}", self.branches, self.functions_run())
    }
}
