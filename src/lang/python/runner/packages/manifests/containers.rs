//! What a Dockerfile installs, and the interpreter that it or a version file names.

use std::sync::LazyLock;

use regex::Regex;

use super::lists::{is_for_development, read_list};
use super::{Folder, Manifest, minor_in};
use crate::lang::python::runner::packages::error::SetupError;
use crate::lang::python::runner::packages::requirement::{Requirement, normalised};
use crate::lang::python::source::is_aside;

static INSTALL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"\b(?:(pip)[\d.]* +(?:-\S+ +)*(?:install|wheel)|uv (?:sync|export)|(?:poetry|pdm) (?:install|export|sync))\b([^&;|\n]*)").ok()
});
static BASE_IMAGE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?mi)^\s*(?:FROM\s.*python:?|ARG\s+PY\w*\s*=\s*"?(?:python:)?)(3\.\d+)"#).ok());
const TAKES_A_VALUE: &[&str] = &[
    "-i",
    "--index-url",
    "--extra-index-url",
    "-f",
    "--find-links",
    "-t",
    "--target",
    "--prefix",
    "-w",
    "--wheel-dir",
    "--trusted-host",
    "--cache-dir",
    "--python",
    "--no-binary",
    "--only-binary",
    "--timeout",
    "--root",
    "--src",
];

/// Says whether the Dockerfile names requirements files.
pub fn read(folder: Folder, manifest: &mut Manifest) -> Result<bool, SetupError> {
    let is_near = |name: &&str| {
        name.matches('/').count() == 0 || ["docker/", "deploy/", "compose/"].iter().any(|start| name.starts_with(start))
    };
    let is_dockerfile = |name: &&str| {
        name.rsplit('/')
            .next()
            .is_some_and(|last| last.to_lowercase().contains("dockerfile") && !last.ends_with("ignore"))
    };
    let files = folder
        .files()
        .filter(is_near)
        .filter(is_dockerfile)
        .filter(|name| !is_aside(name) && !is_for_development(name));
    let dockerfile = files.min_by_key(|name| (!name.contains("prod"), name.len())).and_then(|name| folder.text(name));
    let code = dockerfile.unwrap_or_default();
    let code = code
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .collect::<Vec<_>>()
        .join("\n")
        .replace("\\\n", " ");
    let in_file = [".python-version", "runtime.txt"].iter().find_map(|name| minor_in(&folder.text(name)?));
    let in_image = BASE_IMAGE.iter().flat_map(|pattern| pattern.captures_iter(&code)).last();
    manifest.python.minor = in_image.and_then(|found| minor_in(&found[1])).or(in_file);
    let mut names_lists = false;
    for found in INSTALL.iter().flat_map(|pattern| pattern.captures_iter(&code)) {
        let words = shlex::split(&found[2]).unwrap_or_default();
        let mut words = words.iter().flat_map(|word| word.splitn(if word.starts_with("--") { 2 } else { 1 }, '='));
        while let Some(word) = words.next() {
            match word {
                "-r" | "--requirement" | "-c" | "--constraint" => {
                    let Some(file) = words.next().and_then(|path| list_named(folder, path)) else { continue };
                    let mut constraints = Manifest::default();
                    let is_list = word.contains("-r");
                    read_list(folder, &file, None, if is_list { &mut *manifest } else { &mut constraints })?;
                    manifest.constraints.extend(constraints.required);
                    names_lists |= is_list;
                }
                "--extra" | "--extras" | "-E" | "--group" | "-G" | "--with" => {
                    take(words.next().unwrap_or_default(), manifest)
                }
                "--all-extras" => manifest.taken_groups.push("*".into()),
                _ if TAKES_A_VALUE.contains(&word) => drop(words.next()),
                _ if word.starts_with(['.', '/']) => {
                    take(word.trim_end_matches(']').split_once('[').unwrap_or_default().1, manifest)
                }
                // What only installs the rest is not the application's.
                _ if found.get(1).is_none()
                    || ["pip", "uv", "poetry", "pipenv", "pdm", "setuptools", "virtualenv"]
                        .iter()
                        .any(|tool| word.starts_with(tool)) => {}
                _ => manifest
                    .required
                    .extend(Requirement::parse(word).filter(|one| !one.name.starts_with(char::is_numeric))),
            }
        }
    }
    Ok(names_lists)
}

fn take(groups: &str, manifest: &mut Manifest) {
    let names = groups.split([',', ' ']).filter(|name| !name.is_empty() && !is_for_development(name));
    manifest.taken_groups.extend(names.map(normalised));
}

/// The file of the checkout whose path shares the longest ending with one in the image.
fn list_named(folder: Folder, path: &str) -> Option<String> {
    let mut endings = [path].into_iter().chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]));
    let exact = endings.find_map(|ending| folder.text(ending).and(folder.join(ending)));
    exact.filter(|file| !is_for_development(file))
}
