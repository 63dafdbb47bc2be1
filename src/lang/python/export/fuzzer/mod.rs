//! The harness with its runtime and corpus, as the folder that ClusterFuzzLite and OSS-Fuzz build from.

use std::path::{Path, PathBuf};

use crate::domain::{Record, digest};
use crate::lang::python::runner::requirements;
use crate::lang::python::runtime;
use crate::lang::python::source::Project;
use crate::store::Store;
use crate::store::{StoreError, save_export};

const FIXED_FILES: [(&str, &str); 4] = [
    ("Dockerfile", include_str!("Dockerfile")),
    ("build.sh", include_str!("build.sh")),
    ("project.yaml", include_str!("project.yaml")),
    ("README.md", include_str!("README.md")),
];

/// Several findings' folders can be copied over each other, since each names its own files.
pub fn write(store: &Store, project: &Project, record: &Record, folder: &Path) -> Result<PathBuf, StoreError> {
    let name = format!("{}_fuzzer", record.finding.target_id);
    for (file, text) in FIXED_FILES {
        save_export(&folder.join(file), text.as_bytes())?;
    }
    let harness = folder.join(format!("{name}.py"));
    save_export(&harness, record.harness.as_ref().map_or("", |harness| &harness.text).as_bytes())?;
    let corpus = folder.join("corpus").join(&name);
    let unwritable = |cause| StoreError::Write { path: folder.to_owned(), cause };
    std::fs::create_dir_all(&corpus).and_then(|()| runtime::unpack(folder)).map_err(unwritable)?;
    std::fs::remove_file(folder.join(runtime::LAUNCHER_FILE)).map_err(unwritable)?;
    for input in store.corpus(&record.finding.target_id) {
        save_export(&corpus.join(digest(&input)), &input)?;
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
    save_export(&folder.join("requirements.txt"), requirements.as_bytes())?;
    Ok(harness)
}
