//! An earlier JSON report, whose findings no longer fail a build.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::domain::{Detail, Outcome};

#[derive(Debug, thiserror::Error)]
#[error("cannot use {} as --baseline: {cause}; make one with `oraculum report --format json`", path.display())]
pub struct BaselineError {
    path: PathBuf,
    cause: String,
}

/// Findings by content, so that it holds for any store, and after lines have moved.
pub struct Baseline(HashSet<(String, Outcome, Option<Detail>)>);

#[derive(Deserialize)]
#[serde(expecting = "a JSON report")]
struct Stored {
    schema_version: u32,
    findings: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    fingerprint: String,
    outcome: Outcome,
    detail: Option<Detail>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, BaselineError> {
        let refused = |cause: String| BaselineError { path: path.to_owned(), cause };
        let bytes = std::fs::read(path).map_err(|cause| refused(cause.to_string()))?;
        // PowerShell's `>` writes UTF-16. JSON starts with ASCII, so a zero byte gives that away without a mark too.
        let encoding = match bytes[..] {
            [0, ..] => encoding_rs::UTF_16BE,
            [_, 0, ..] => encoding_rs::UTF_16LE,
            _ => encoding_rs::UTF_8,
        };
        let text = encoding.decode(&bytes).0;
        if text.trim().is_empty() {
            return Err(refused("it is empty, as it would be if this command's output goes to the same file".into()));
        }
        let stored: Stored = serde_json::from_str(&text).map_err(|cause| refused(cause.to_string()))?;
        if stored.schema_version != 1 {
            return Err(refused(format!("it has version {}, and this oraculum reads 1", stored.schema_version)));
        }
        Ok(Self(
            stored.findings.into_iter().map(|listed| (listed.fingerprint, listed.outcome, listed.detail)).collect(),
        ))
    }

    /// A report that has no details excuses every detail of its outcome.
    pub(super) fn has(&self, fingerprint: &str, detail: Detail) -> bool {
        [Some(detail), None]
            .into_iter()
            .any(|listed| self.0.contains(&(fingerprint.to_owned(), detail.outcome(), listed)))
    }
}
