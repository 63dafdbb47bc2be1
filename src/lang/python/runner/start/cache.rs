//! The starts that are known to work for a checkout, until an edit to what start-up uses.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Installed, Saved, Start};
use crate::config::{RunSettings, cache_folder};
use crate::domain::digest_of;
use crate::lang::python::runtime;
use crate::lang::python::source::Project;

/// Each such edit makes a new one, and those least lately used go.
const MAX_FOLDERS: usize = 200;
const MAX_BYTES: u64 = 1 << 30;
const ARCHIVES: [&str; 2] = ["files", "databases"];

pub struct Cache {
    folder: PathBuf,
    starts: Vec<Start>,
}

impl Cache {
    pub fn open(project: &Project, settings: &RunSettings, servers: &Installed, setup_digest: &str) -> Self {
        let (tree, RunSettings { python, sandbox, allow_builds, .. }) = (&project.tree, settings);
        let key = (
            project.startup_digest(),
            tree.root.file_name(),
            runtime::digest(),
            setup_digest,
            python,
            sandbox,
            allow_builds,
            servers,
        );
        let folder = cache_folder().join("starts").join(digest_of(&key));
        // What cannot be read is found out again.
        let read = |path: &Path| {
            let start: Start = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
            let [files, databases] = ARCHIVES.map(|ending| fs::read(path.with_extension(ending)).ok().map(Into::into));
            Some(Start { saved: Saved { files, databases }, ..start })
        };
        let mut paths: Vec<_> = fs::read_dir(&folder).into_iter().flatten().flatten().map(|one| one.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|ending| ending == "json"));
        paths.sort();
        let _ = File::open(&folder).and_then(|folder| folder.set_modified(SystemTime::now()));
        Self { starts: paths.iter().filter_map(|path| read(path)).collect(), folder }
    }

    pub fn find(&self, application: Option<&str>) -> Option<Start> {
        let serves = |start: &&Start| application.is_none_or(|name| start.report.serves.iter().any(|one| one == name));
        self.starts.iter().filter(serves).max_by_key(|start| start.report.health).cloned()
    }

    /// One that is not up is known only to this command, since the cause may lie with the machine.
    pub fn keep(&mut self, start: &Start) -> io::Result<()> {
        self.starts.retain(|known| known.source == start.source || known.report.serves != start.report.serves);
        self.starts.push(start.clone());
        if !start.report.is_up() {
            return Ok(());
        }
        fs::create_dir_all(&self.folder)?;
        let path = self.folder.join(digest_of(&start.report.serves));
        let description = serde_json::to_vec(start)?;
        let archives = ARCHIVES.into_iter().zip([start.saved.files.as_deref(), start.saved.databases.as_deref()]);
        for (ending, content) in archives.chain([("json", Some(&description[..]))]) {
            let Some(content) = content else {
                let _ = fs::remove_file(path.with_extension(ending));
                continue;
            };
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(content)?;
            file.persist(path.with_extension(ending))?;
        }
        prune(self.folder.parent().unwrap_or(&self.folder));
        Ok(())
    }
}

/// A command reads all that it needs at once, so none is harmed by this.
fn prune(parent: &Path) {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let mut folders: Vec<_> =
        entries(parent).filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))).collect();
    folders.sort();
    let mut bytes = 0;
    for (rank, (_, folder)) in folders.iter().rev().enumerate() {
        bytes += entries(folder).filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum::<u64>();
        if rank >= MAX_FOLDERS || (bytes > MAX_BYTES && rank > 0) {
            let _ = fs::remove_dir_all(folder);
        }
    }
}
