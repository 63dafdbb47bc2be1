//! Runs things beside a finding's own test, in the same sandbox, and stores nothing.

use std::sync::Arc;

use super::{Runner, import_key};
use super::{Say, SetupError};
use crate::config::RunSettings;
use crate::domain::{JOB_VERSION, Job, Limits, Record, Weakness};
use crate::lang::python::source::Project;

/// The runtime's words for ordinary input and for a probe.
pub const HARMLESS_WORD: &str = "orqword";
pub const MARKER: &str = "orqmark";

pub struct ScriptRunner {
    runner: Runner,
    limits: Limits,
}

/// The proof's own harmless text, and others that a fix which narrows or changes the format would still take.
pub fn ordinary_texts(weakness: Weakness, harmless: &str) -> Vec<String> {
    let with = |word: &str| harmless.replace(HARMLESS_WORD, word);
    let others = match weakness {
        Weakness::Pickle | Weakness::Yaml => vec![format!("[\"{HARMLESS_WORD}\"]"), "{}".into()],
        Weakness::Redirect | Weakness::Xss => vec![with("/orqword"), with("https://orqword.invalid/")],
        Weakness::Path => vec![with("orqword.txt"), with("orqword.png")],
        _ => vec![with("1")],
    };
    let mut texts: Vec<_> = [harmless.to_owned()].into_iter().chain(others).collect();
    texts.dedup();
    texts
}

pub fn job_of(record: &Record, limits: Limits) -> Option<Job> {
    Some(Job {
        version: JOB_VERSION,
        target_id: record.finding.target_id.clone(),
        source_digest: String::new(),
        spec: record.spec()?.clone(),
        harness: record.harness.as_ref()?.text.clone(),
        limits,
        saved: Vec::new(),
        corpus: Vec::new(),
        replay_only: false,
    })
}

impl ScriptRunner {
    pub async fn prepare(
        project: &Arc<Project>,
        records: &[Record],
        settings: &RunSettings,
        say: Say<'_>,
    ) -> Result<Self, SetupError> {
        let jobs: Vec<_> = records.iter().filter_map(|record| job_of(record, settings.limits)).collect();
        Ok(Self { runner: Runner::prepare(Arc::clone(project), &jobs, settings, say).await?, limits: settings.limits })
    }

    pub fn project(&self) -> &Project {
        &self.runner.project
    }

    /// The launch of the finding's application, in the runtime's form, and what its start took for granted.
    pub fn start_of(&self, record: &Record) -> Option<(&serde_json::Value, &[String])> {
        let (_, start) = self.runner.targets.get(&import_key(&job_of(record, self.limits)?))?.start.as_ref()?;
        Some((&start.launch, &start.report.assumptions))
    }

    /// Gives the first line that it prints.
    pub async fn run_script(&self, record: &Record, script: &str) -> Result<String, String> {
        self.runner.run_script(&job_of(record, self.limits).ok_or("the finding has no harness")?, script).await
    }
}
