//! Hands a confirmed finding to a developer, as files that work without oraculum.

mod curl;
mod fuzzer;
mod library;
mod pytest;
mod python;
mod request;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub use curl::curl;

use crate::config::RunSettings;
use crate::model::{Record, Violation, named_enum};
use crate::pipeline::{Emit, Pipeline, PipelineError, Rehearsal};
use crate::store::StoreError;

named_enum! {
    Part {
        Pytest = "pytest",
        Curl = "curl",
        Fuzzer = "fuzzer",
    }
}

/// Why a part cannot be made, in words for the analyst.
type Refusal = String;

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
        true => Some(Rehearsal::prepare(&project, records, settings, emit).await?),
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
                    Part::Fuzzer => library::write(&library.recipe, violation, &own)?,
                    _ => Err("it is for Python targets".into()),
                },
                (Part::Pytest, Some(_), Some(rehearsal)) => {
                    let test = pytest::verified(record, &result.violations, rehearsal).await;
                    saved(test, own.join(format!("test_{target_id}.py")))?
                }
                (Part::Pytest, _, None) => continue,
                (Part::Curl, Some(violation), _) => saved(script(violation), own.join("request.sh"))?,
                (Part::Fuzzer, ..) => Ok(fuzzer::write(pipeline, &project, record, &own.join(".clusterfuzzlite"))?),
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
        Ok(text) => save(&path, text.as_bytes()).map(|()| Ok(path)),
        Err(why) => Ok(Err(why)),
    }
}

/// A file that differs may have been edited, so it is kept beside the new one.
fn save(path: &Path, content: &[u8]) -> Result<(), StoreError> {
    let write = || {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        if std::fs::read(path).is_ok_and(|present| present != content) {
            let names = (1..).map(|number: u32| path.with_added_extension(format!("{number}.old")));
            names.into_iter().find(|name| !name.exists()).map_or(Ok(()), |kept| std::fs::rename(path, kept))?;
        }
        std::fs::write(path, content)?;
        if content.starts_with(b"#!") {
            std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755))?;
        }
        Ok(())
    };
    write().map_err(|cause| StoreError::Write { path: path.to_owned(), cause })
}
