//! The harness with its runtime and corpus, as the folder that ClusterFuzzLite and OSS-Fuzz build from.

use std::path::{Path, PathBuf};

use super::save;
use crate::model::{Record, digest};
use crate::pipeline::Pipeline;
use crate::runner::python::requirements;
use crate::runtime;
use crate::source::Project;
use crate::store::StoreError;

const FIXED_FILES: [(&str, &str); 4] = [
    ("Dockerfile", include_str!("Dockerfile")),
    ("build.sh", include_str!("build.sh")),
    ("project.yaml", include_str!("project.yaml")),
    ("README.md", include_str!("README.md")),
];

/// Several findings' folders can be copied over each other, since each names its own files.
pub fn write(pipeline: &Pipeline, project: &Project, record: &Record, folder: &Path) -> Result<PathBuf, StoreError> {
    let name = format!("{}_fuzzer", record.finding.target_id);
    for (file, text) in FIXED_FILES {
        save(&folder.join(file), text.as_bytes())?;
    }
    let harness = folder.join(format!("{name}.py"));
    save(&harness, record.harness.as_ref().map_or("", |harness| &harness.text).as_bytes())?;
    let corpus = folder.join("corpus").join(&name);
    let unwritable = |cause| StoreError::Write { path: folder.to_owned(), cause };
    std::fs::create_dir_all(&corpus).and_then(|()| runtime::unpack(folder)).map_err(unwritable)?;
    std::fs::remove_file(folder.join(runtime::LAUNCHER_FILE)).map_err(unwritable)?;
    for input in pipeline.store.corpus(&record.finding.target_id) {
        save(&corpus.join(digest(&input)), &input)?;
    }
    let entry = record.spec().and_then(|spec| spec.entries.first()).map_or("", |entry| entry.import_key());
    let declared = requirements(project, entry.rsplit_once('/').unwrap_or_default().0);
    let projects: String = declared
        .map_err(|cause| unwritable(std::io::Error::other(cause)))?
        .iter()
        .map(|line| format!("{line}\n"))
        .collect();
    let parsers = runtime::REQUIREMENTS.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");
    let requirements = format!("# The project's.\n{projects}# The harness's.\natheris\n{parsers}\n");
    save(&folder.join("requirements.txt"), requirements.as_bytes())?;
    Ok(harness)
}
