//! pip's requirements files.

use super::{Folder, Manifest, Place, not_followed};
use crate::lang::python::runner::packages::error::SetupError;
use crate::lang::python::source::{Project, is_aside};

const MAX_DEPTH: usize = 5;
const FOR_DEVELOPMENT: &[&str] = &["dev", "test", "doc", "lint", "ci", "local", "readthedocs", "build"];
/// A list with only these words in its name is the one that a deployment installs.
const FOR_RUNNING: &[&str] = &[
    "requirements",
    "txt",
    "base",
    "common",
    "main",
    "core",
    "default",
    "app",
    "web",
    "server",
    "runtime",
    "prod",
    "production",
    "deploy",
    "docker",
    "lock",
    "frozen",
    "pinned",
];

/// With `has_own_choice`, a Dockerfile has named the lists that count.
pub fn read(folder: Folder, has_own_choice: bool, manifest: &mut Manifest) -> Result<(), SetupError> {
    let mut lists: Vec<_> = folder.files().filter(|name| is_list(name)).collect();
    lists.sort_by_key(|name| (!name.contains("prod"), name.len()));
    let is_usual = |name: &str| words_of(name).all(|word| FOR_RUNNING.contains(&word.as_str()));
    let has_usual = lists.iter().any(|name| is_usual(name));
    for name in lists {
        let is_needed = if has_usual { is_usual(name) } else { !is_for_development(name) };
        let group = (has_own_choice || !is_needed).then_some(name);
        read_list(folder, &folder.file(name), group, manifest)?;
    }
    Ok(())
}

/// For a checkout that keeps its lists away from its code.
pub fn folder_with_lists(project: &Project) -> Option<String> {
    let places = project.tree.regular_files().filter(|file| !is_aside(file)).filter_map(|file| file.rsplit_once('/'));
    let lists = places.filter(|(_, name)| is_list(name) && !is_for_development(name));
    lists.map(|(folder, _)| folder).min_by_key(|folder| folder.len()).map(str::to_owned)
}

fn is_list(name: &str) -> bool {
    let name = name.to_lowercase();
    let depth = usize::from(name.starts_with("requirements/"));
    name.contains("requirements") && name.ends_with(".txt") && name.matches('/').count() == depth
}

fn words_of(name: &str) -> impl Iterator<Item = String> {
    name.split(|one: char| !one.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

pub fn is_for_development(name: &str) -> bool {
    words_of(name)
        .any(|word| !word.starts_with("docker") && FOR_DEVELOPMENT.iter().any(|start| word.starts_with(start)))
}

/// `file` is from the source root. Paths in it are from `folder`, where pip would be run.
pub fn read_list(folder: Folder, file: &str, group: Option<&str>, manifest: &mut Manifest) -> Result<(), SetupError> {
    read_to_depth(folder, Place { file, group }, MAX_DEPTH, manifest)
}

fn read_to_depth(folder: Folder, place: Place, depth: usize, manifest: &mut Manifest) -> Result<(), SetupError> {
    let beside = Folder { path: place.file.rsplit_once('/').map_or("", |(path, _)| path), ..folder };
    let is_needed = place.group.is_none();
    for line in folder.text_at(place.file).unwrap_or_default().replace("\\\n", " ").lines() {
        let line = format!(" {}", line.replace('\t', " "));
        let line = line.split(" #").next().unwrap_or_default().trim();
        let line = line.split(" --").next().unwrap_or_default().trim();
        let value_of = |long: &str, short: &str| {
            Some(line.strip_prefix(long).or_else(|| line.strip_prefix(short))?.trim_start_matches([' ', '=']))
        };
        let (included, constraints) = (value_of("--requirement", "-r"), value_of("--constraint", "-c"));
        if let Some(other) = included.or(constraints) {
            let Some(file) = beside.join(other).filter(|file| depth > 0 && folder.text_at(file).is_some()) else {
                manifest
                    .departures
                    .extend(is_needed.then(|| format!("{} names {other}, which was not found", place.file)));
                continue;
            };
            let mut inner = Manifest::default();
            let into = if included.is_some() { &mut *manifest } else { &mut inner };
            read_to_depth(folder, Place { file: &file, ..place }, depth - 1, into)?;
            manifest.constraints.extend(inner.required.into_iter().chain(inner.constraints));
        } else if let Some(address) = value_of("--index-url", "-i") {
            manifest.index = manifest.index.take().or(is_needed.then(|| address.to_owned()));
        } else if value_of("--extra-index-url", "--extra-index").or(value_of("--find-links", "-f")).is_some() {
            manifest.departures.extend(is_needed.then(|| not_followed(line)));
        } else if let Some(path) = value_of("--editable", "-e") {
            manifest.add_line(
                folder,
                place,
                &if path.contains(['/', '.']) { path.into() } else { format!("./{path}") },
            )?;
        } else if !line.is_empty() && !line.starts_with('-') {
            manifest.add_line(folder, place, line)?;
        }
    }
    Ok(())
}
