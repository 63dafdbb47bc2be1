//! Hands a confirmed finding to a developer, as files that work without oraculum.

use std::path::{Path, PathBuf};

use crate::config::RunSettings;
use crate::domain::{Record, Violation, named_enum};
use crate::lang::python::export::{curl, fuzzer, pytest};
use crate::lang::python::runner::Rehearsal;
use crate::lang::{Refusal, c};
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
    let project = pipeline.read_project()?;
    let rehearsal = match parts.contains(&Part::Pytest) && project.library.is_none() {
        true => {
            Some(Rehearsal::prepare(&project, records, settings, &|step| emit(super::Event::SettingUp(step))).await?)
        }
        false => None,
    };
    let mut exports = Vec::new();
    for record in records {
        let (result, target_id) = (record.result(), &record.finding.target_id);
        let own = folder.join(target_id);
        let mut made = Vec::new();
        for part in parts.iter().copied() {
            let written = match (part, result.violations.first(), &rehearsal) {
                (_, None, _) => Err(format!("it is {}, and only a confirmed finding has a proof", result.outcome)),
                (_, Some(violation), _) if let Some(library) = &project.library => match part {
                    Part::Fuzzer => c::export::write(&library.recipe, violation, &own)?,
                    _ => Err("it is for Python targets".into()),
                },
                (Part::Pytest, Some(_), Some(rehearsal)) => {
                    let test = pytest::verified(record, &result.violations, rehearsal).await;
                    saved(test, own.join(format!("test_{target_id}.py")))?
                }
                (Part::Pytest, _, None) => continue,
                (Part::Curl, Some(violation), _) => saved(script(violation), own.join("request.sh"))?,
                (Part::Fuzzer, ..) => {
                    Ok(fuzzer::write(&pipeline.store, &project, record, &own.join(".clusterfuzzlite"))?)
                }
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
