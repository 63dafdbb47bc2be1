//! Which commit a checkout is at, and whether it differs from it.

use std::path::Path;
use std::time::Duration;

use super::Tree;
use crate::process::{Access, Program, find_on_path};

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Revision {
    pub commit: Option<String>,
    /// The date of the commit, as `2024-12-31`.
    pub day: Option<String>,
    pub modified: Option<bool>,
}

const MIN_ARCHIVE_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
const FIRST_REAL_DAY: &str = "2021-01-01";

pub async fn revision(tree: &Tree, is_sandboxed: bool) -> Revision {
    if let Some(known) = &tree.known_revision {
        return known.clone();
    }
    let root = &tree.root;
    let git = async |arguments: &[&str]| {
        let top = root.ancestors().find(|folder| folder.join(".git").exists())?;
        let path = find_on_path("git").into_iter().next()?;
        // A checkout's own settings can make git run a program, so git is confined like the target.
        let mut readable = vec![top.to_owned(), path.clone()];
        readable.extend(linked_repository(top));
        readable.extend(borrowed_objects(top));
        let mut program =
            Program::new(path, ["-c", "safe.directory=*", "-c", "core.fsmonitor=false"].iter().chain(arguments));
        program.folder = Some(root.to_owned());
        program.clears_environment = true;
        program.confinement = is_sandboxed.then(|| Access { readable, ..Access::default() });
        let program = program.variable("GIT_OPTIONAL_LOCKS", "0").variable("GIT_CONFIG_NOSYSTEM", "1");
        program
            .run(Duration::from_secs(20))
            .await
            .ok()
            .filter(|done| done.succeeded)
            .map(|done| done.output.trim().to_owned())
    };
    // A folder that merely lies inside someone's repository is not at that repository's commit.
    if git(&["ls-files", "--", "."]).await.is_none_or(|tracked| tracked.is_empty()) {
        return Revision { day: day_of_newest_file(tree), ..Revision::default() };
    }
    let last = git(&["log", "-1", "--no-show-signature", "--format=%H %cs"]).await.unwrap_or_default();
    let Some((commit, day)) = last.split_once(' ') else { return Revision::default() };
    let changes = git(&["status", "--porcelain", "--untracked-files=no", "--", "."]).await;
    Revision { commit: Some(commit.into()), day: Some(day.into()), modified: changes.map(|listed| !listed.is_empty()) }
}

/// An archive of a commit or a release keeps its files' times.
fn day_of_newest_file(tree: &Tree) -> Option<String> {
    let times = tree.regular_files().filter_map(|file| tree.root.join(file).metadata().ok()?.modified().ok());
    let newest = times.max().filter(|time| time.elapsed().is_ok_and(|age| age > MIN_ARCHIVE_AGE))?;
    let day = jiff::Timestamp::try_from(newest).ok()?.to_string();
    // Reproducible archives give every file one made-up time.
    day.get(..10).filter(|day| *day >= FIRST_REAL_DAY).map(str::to_owned)
}

/// A work tree or submodule keeps its history elsewhere.
fn linked_repository(top: &Path) -> Option<std::path::PathBuf> {
    let pointer = std::fs::read_to_string(top.join(".git")).ok()?;
    let folder = top.join(pointer.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
    folder.ancestors().find(|above| above.ends_with(".git")).map(Path::to_owned)
}

/// A clone made with `--shared` or `--reference` reads another's objects.
fn borrowed_objects(top: &Path) -> Vec<std::path::PathBuf> {
    let (mut found, mut pending) = (Vec::new(), vec![top.join(".git/objects")]);
    while let Some(objects) = pending.pop() {
        for line in std::fs::read_to_string(objects.join("info/alternates")).unwrap_or_default().lines() {
            // The checkout names it, so it must be nothing but a store of objects.
            let folder = objects.join(line).canonicalize().ok();
            let folder =
                folder.filter(|one| one.ends_with("objects") && one.join("pack").is_dir() && !found.contains(one));
            pending.extend(folder.clone());
            found.extend(folder);
        }
    }
    found
}
