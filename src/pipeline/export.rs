//! Hands a confirmed finding to a developer, as files that work without oraculum.

use std::path::{Path, PathBuf};

use crate::config::RunSettings;
use crate::domain::{Record, named_enum};
use crate::lang::python::export::{curl_script, fuzzer, pytest};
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
    /// Why its curl script is not known to work.
    pub doubt: Option<String>,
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
    let has_steps = |record: &Record| record.result().violations.iter().any(|one| !one.entry.steps().is_empty());
    let tries_curl = parts.contains(&Part::Curl) && records.iter().any(has_steps);
    let script_runner = match &codebase {
        Codebase::Python(project) if parts.contains(&Part::Pytest) => {
            Ok(ScriptRunner::prepare(project, records, settings, &say).await?)
        }
        // A script is of use even where nothing can be run.
        Codebase::Python(project) if tries_curl => {
            ScriptRunner::prepare(project, records, settings, &say).await.map_err(|cause| cause.to_string())
        }
        Codebase::Python(_) | Codebase::C(_) => Err(String::new()),
    };
    let mut exports = Vec::new();
    for record in records {
        let (result, target_id) = (record.result(), &record.finding.target_id);
        let own = folder.join(target_id);
        let (mut made, mut doubt) = (Vec::new(), None);
        for part in parts.iter().copied() {
            let Some(violation) = result.violations.first() else {
                made.push((part, Err(format!("it is {}, and only a confirmed finding has a proof", result.outcome))));
                continue;
            };
            let written = match (&codebase, part) {
                (Codebase::Python(_), Part::Pytest) => {
                    let Ok(script_runner) = &script_runner else { continue };
                    let test = pytest::verified(record, &result.violations, script_runner).await;
                    saved(test, own.join(format!("test_{target_id}.py")))?
                }
                (Codebase::Python(_), Part::Curl) => {
                    let script = curl_script(record, violation, script_runner.as_ref().map_err(String::as_str)).await;
                    doubt = script.as_ref().ok().and_then(|script| script.doubt.clone());
                    saved(script.map(|script| script.text), own.join("request.sh"))?
                }
                (Codebase::Python(project), Part::Fuzzer) => {
                    Ok(fuzzer::write(&pipeline.store, project, record, &own.join(".clusterfuzzlite"))?)
                }
                (Codebase::C(project), Part::Fuzzer) => c::export::write(&project.library.recipe, violation, &own)?,
                (Codebase::C(_), Part::Pytest | Part::Curl) => Err("it is for Python targets".into()),
            };
            made.push((part, written));
        }
        exports.push(Export { parts: made, doubt });
    }
    Ok(exports)
}

fn saved(text: Result<String, Refusal>, path: PathBuf) -> Result<Result<PathBuf, Refusal>, StoreError> {
    match text {
        Ok(text) => save_export(&path, text.as_bytes()).map(|()| Ok(path)),
        Err(why) => Ok(Err(why)),
    }
}
