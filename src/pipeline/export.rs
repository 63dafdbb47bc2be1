//! Hands a confirmed finding to a developer, as files that work without oraculum.

use std::path::{Path, PathBuf};

use crate::config::RunSettings;
use crate::domain::{Record, Violation, named_enum};
use crate::lang::python::export::{curl, fuzzer, pytest};
use crate::lang::python::runner::ScriptRunner;
use crate::lang::{Codebase, Refusal, c};
use crate::pipeline::{Emit, Pipeline, PipelineError};
use crate::store::StoreError;
use crate::store::save_export;

named_enum! {
    Part {
        Pytest = "pytest",
        Curl = "curl",
        Fuzzer = "fuzzer",
    }
}

pub struct Export {
    /// Where each part is, or why there is none.
    pub parts: Vec<(Part, Result<PathBuf, Refusal>)>,
}

/// Writes the parts of each confirmed finding under `folder/<target_id>/`.
pub async fn write(
    pipeline: &Pipeline,
    records: &[Record],
    parts: &[Part],
    folder: &Path,
    settings: &RunSettings,
    emit: Emit<'_>,
) -> Result<Vec<Export>, PipelineError> {
    let codebase = pipeline.read_codebase()?;
    let say = |step| emit(super::Event::SettingUp(step));
    let script_runner = match &codebase {
        Codebase::Python(project) if parts.contains(&Part::Pytest) => {
            Some(ScriptRunner::prepare(project, records, settings, &say).await?)
        }
        Codebase::Python(_) | Codebase::C(_) => None,
    };
    let mut exports = Vec::new();
    for record in records {
        let (result, target_id) = (record.result(), &record.finding.target_id);
        let own = folder.join(target_id);
        let mut made = Vec::new();
        for part in parts.iter().copied() {
            let Some(violation) = result.violations.first() else {
                made.push((part, Err(format!("it is {}, and only a confirmed finding has a proof", result.outcome))));
                continue;
            };
            let written = match (&codebase, part) {
                (Codebase::Python(_), Part::Pytest) => {
                    let Some(script_runner) = &script_runner else { continue };
                    let test = pytest::verified(record, &result.violations, script_runner).await;
                    saved(test, own.join(format!("test_{target_id}.py")))?
                }
                (Codebase::Python(_), Part::Curl) => saved(script(violation), own.join("request.sh"))?,
                (Codebase::Python(project), Part::Fuzzer) => {
                    Ok(fuzzer::write(&pipeline.store, project, record, &own.join(".clusterfuzzlite"))?)
                }
                (Codebase::C(project), Part::Fuzzer) => c::export::write(&project.library.recipe, violation, &own)?,
                (Codebase::C(_), Part::Pytest | Part::Curl) => Err("it is for Python targets".into()),
            };
            made.push((part, written));
        }
        exports.push(Export { parts: made });
    }
    Ok(exports)
}

fn script(violation: &Violation) -> Result<String, Refusal> {
    Ok(format!(
        "#!/bin/sh\n# Put a test copy of the application in place of the placeholder host.\n{}\n",
        curl(violation)?
    ))
}

fn saved(text: Result<String, Refusal>, path: PathBuf) -> Result<Result<PathBuf, Refusal>, StoreError> {
    match text {
        Ok(text) => save_export(&path, text.as_bytes()).map(|()| Ok(path)),
        Err(why) => Ok(Err(why)),
    }
}
