//! Reads the files in which one folder declares what it needs. None of them is run here.

mod containers;
mod lists;
mod locks;
mod pyproject;
mod setuptools;

use std::collections::BTreeMap;
use std::path::{Component, Path};

use pep440_rs::VersionSpecifiers;
use toml::Value;

pub use lists::folder_with_lists;
pub use locks::Lock;
pub use setuptools::Evaluated;

use super::declared::Member;
use super::error::SetupError;
use super::requirement::{Requirement, is_archive, normalised};
use crate::domain::text::abridged;
use crate::lang::python::source::{Project, is_aside};

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// By its address.
    Index(String),
    /// Of the checkout.
    Folder(String),
    /// A repository, an archive, or a folder outside the checkout.
    Elsewhere,
}

/// What the project says of its interpreter.
#[derive(Clone, Debug, Default)]
pub struct Wish {
    pub minor: Option<u8>,
    pub ranges: Vec<VersionSpecifiers>,
}

#[derive(Default)]
pub struct Manifest {
    pub member: Option<Member>,
    pub required: Vec<Requirement>,
    /// Each with its extra, group or list.
    pub optional: Vec<(String, Requirement)>,
    pub constraints: Vec<Requirement>,
    pub overrides: Vec<Requirement>,
    /// The folders that are required by path, each with its extras.
    pub paths: Vec<(String, Vec<String>)>,
    pub sources: BTreeMap<String, Source>,
    pub index: Option<String>,
    pub lock: Option<Lock>,
    pub python: Wish,
    pub departures: Vec<String>,
    pub needs_evaluation: bool,
    /// The groups that are installed by default, or by a Dockerfile.
    taken_groups: Vec<String>,
}

/// The checkout, as seen from one of its folders.
#[derive(Clone, Copy)]
struct Folder<'a> {
    project: &'a Project,
    path: &'a str,
}

/// The file that a requirement is written in, and its group if it is optional.
#[derive(Clone, Copy)]
struct Place<'a> {
    file: &'a str,
    group: Option<&'a str>,
}

impl Manifest {
    /// A folder that `is_deployed` is at or above the entry, so its Dockerfile and its lock count too.
    pub fn read(
        project: &Project,
        path: &str,
        evaluated: Option<&Evaluated>,
        is_deployed: bool,
    ) -> Result<Self, SetupError> {
        let (folder, mut manifest) = (Folder { project, path }, Self::default());
        let has_own_choice = is_deployed && containers::read(folder, &mut manifest)?;
        if is_deployed {
            manifest.lock = locks::read(folder)?;
        }
        let before = manifest.required.len();
        pyproject::read(folder, &mut manifest)?;
        // A list beside a locked project is an export of it, or is out of date.
        let is_locked = manifest.lock.is_some() && manifest.required.len() > before;
        let of_project = manifest.required.split_off(before);
        lists::read(folder, has_own_choice || is_locked, &mut manifest)?;
        manifest.required.extend(of_project);
        setuptools::read(folder, evaluated, &mut manifest)?;
        Ok(manifest)
    }

    pub fn take_groups(&mut self, is_wanted: impl Fn(&str) -> bool) {
        let is_taken =
            |group: &String| is_wanted(group) || self.taken_groups.iter().any(|one| one == group || one == "*");
        self.required.extend(self.optional.iter().filter(|(group, _)| is_taken(group)).map(|(_, one)| one.clone()));
    }

    fn add(&mut self, requirement: Requirement, group: Option<&str>) {
        match group {
            Some(group) => self.optional.push((normalised(group), requirement)),
            None => self.required.push(requirement),
        }
    }

    /// A requirement, an address or a path. One that a deployment does not need may be faulty.
    fn add_line(&mut self, folder: Folder, place: Place, line: &str) -> Result<(), SetupError> {
        let Place { file, group } = place;
        if let Some(requirement) = Requirement::parse(line) {
            self.add(requirement, group);
            return Ok(());
        }
        let named = line.split_once('@').and_then(|(name, rest)| Some((Requirement::parse(name)?, rest.trim())));
        let (named, location) = named.filter(|(_, rest)| rest.contains(['/', '.', ':'])).unzip();
        let location = location.unwrap_or(line).split([';', ' ']).next().unwrap_or_default();
        let (path, extras) = location.trim_end_matches(']').split_once('[').unwrap_or((location, ""));
        let path = ["file:///${PROJECT_ROOT}/", "{root:uri}/", "file://", "file:"]
            .iter()
            .fold(path, |path, start| path.trim_start_matches(start));
        if let Some(inside) = folder.subfolder(path.split('#').next().unwrap_or(path)) {
            match named {
                Some(named) => self.add_with_source(named, Source::Folder(inside), group),
                None if group.is_none() => self.paths.push((inside, extras.split(',').map(normalised).collect())),
                None => {}
            }
        } else if let Some(named) = named.or_else(|| name_in_address(location)) {
            self.add_with_source(named, Source::Elsewhere, group);
        } else if group.is_none() && (location.contains(['/', '$']) || is_archive(location)) {
            self.departures.push(not_followed(line));
        } else if group.is_none() {
            let text = folder.text_at(file).unwrap_or_default();
            let start = line.split_whitespace().next().unwrap_or(line);
            let found =
                text.lines().position(|one| one.contains(line)).or(text.lines().position(|one| one.contains(start)));
            let cause = format!("`{}` is not a requirement", abridged(line, 60));
            return Err(SetupError::Manifest { file: file.to_owned(), line: found.unwrap_or(0) + 1, cause });
        }
        Ok(())
    }

    fn add_with_source(&mut self, requirement: Requirement, source: Source, group: Option<&str>) {
        self.sources.entry(requirement.name.clone()).or_insert(source);
        self.add(requirement, group);
    }

    fn declare_member(
        &mut self,
        folder: Folder,
        name: &str,
        version: Option<&str>,
        module_folders: &[&str],
    ) -> &mut Member {
        let has_src = folder.project.modules.iter().any(|module| module.file.starts_with(&folder.file("src/")));
        let usual = if has_src && folder.text("src/__init__.py").is_none() { "src" } else { "" };
        let member = self.member.get_or_insert_with(|| Member {
            name: normalised(name),
            version: None,
            version_file: None,
            module_folders: folder.subfolder(usual).into_iter().collect(),
            entry_points: String::new(),
        });
        member.version = member.version.take().or(version.map(str::to_owned));
        let stated: Vec<_> = module_folders.iter().filter_map(|one| folder.subfolder(one)).collect();
        if !stated.is_empty() {
            member.module_folders = stated;
        }
        member
    }
}

fn not_followed(line: &str) -> String {
    // An address may hold a password.
    let shown = line
        .split_once("://")
        .and_then(|(scheme, rest)| Some(format!("{scheme}://{}", rest.split('/').next()?.rsplit('@').next()?)));
    format!(
        "`{}` was not followed, since a checkout chooses no source of packages",
        abridged(shown.as_deref().unwrap_or(line), 60)
    )
}

/// From `#egg=`, or from the name of a repository or a wheel.
fn name_in_address(address: &str) -> Option<Requirement> {
    let last = address.split('#').next()?.trim_end_matches('/').rsplit('/').next()?.split('@').next()?;
    let name = match address.split_once("egg=") {
        Some((_, egg)) => egg.split(['&', '=']).next()?,
        None if address.starts_with("git+") => last.trim_end_matches(".git"),
        None => last.strip_suffix(".whl")?.split('-').next()?,
    };
    Requirement::parse(name)
}

/// The folder of each named project. Tests, examples and tools count only `with_aside`.
pub fn projects_in(project: &Project, with_aside: bool) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    let mut files: Vec<_> = project.tree.regular_files().filter(|file| with_aside || !is_aside(file)).collect();
    files.sort_by_key(|file| (is_aside(file), file.len()));
    for file in files {
        let (path, name) = file.rsplit_once('/').unwrap_or(("", file));
        let folder = Folder { project, path };
        let stated = match name {
            "pyproject.toml" => pyproject::name_in(folder),
            "setup.py" | "setup.cfg" => setuptools::name_in(folder),
            _ => None,
        };
        if let Some(stated) = stated {
            found.entry(normalised(&stated)).or_insert_with(|| path.to_owned());
        }
    }
    found
}

impl<'a> Folder<'a> {
    /// From the source root.
    fn file(&self, name: &str) -> String {
        if self.path.is_empty() { name.to_owned() } else { format!("{}/{name}", self.path) }
    }

    /// `None` if it leads out of the checkout.
    fn join(&self, path: &str) -> Option<String> {
        let mut parts: Vec<_> = self.path.split('/').filter(|part| !part.is_empty()).collect();
        for component in Path::new(path).components() {
            match component {
                Component::Normal(part) => parts.push(part.to_str()?),
                Component::ParentDir => drop(parts.pop()?),
                Component::CurDir => {}
                _ => return None,
            }
        }
        Some(parts.join("/"))
    }

    fn subfolder(&self, path: &str) -> Option<String> {
        self.join(path).filter(|inside| self.project.tree.root.join(inside).is_dir())
    }

    /// Those at any depth, as named from this folder.
    fn files(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let start = self.file("");
        self.project.tree.regular_files().filter_map(move |file| file.strip_prefix(&start))
    }

    fn text(&self, name: &str) -> Option<String> {
        self.text_at(&self.join(name)?)
    }

    /// In whichever Unicode encoding `pip freeze` left it.
    fn text_at(&self, file: &str) -> Option<String> {
        let root = &self.project.tree.root;
        let path = root.join(file).canonicalize().ok().filter(|path| path.starts_with(root) && path.is_file())?;
        Some(encoding_rs::UTF_8.decode(&std::fs::read(path).ok()?).0.replace("\r\n", "\n").replace('\r', "\n"))
    }

    fn table(&self, name: &str) -> Result<Option<Value>, SetupError> {
        let Some(text) = self.text(name) else { return Ok(None) };
        let table = toml::from_str::<toml::Table>(&text).map_err(|error| SetupError::Manifest {
            file: self.file(name),
            line: error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1),
            cause: error.message().to_owned(),
        })?;
        Ok(Some(Value::Table(table)))
    }
}

fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |value, key| value.get(key))
}

fn text_at<'a>(value: &'a Value, path: &str) -> Option<&'a str> {
    at(value, path)?.as_str()
}

/// An array's members, or a lone value.
fn items<'a>(value: Option<&'a Value>) -> impl Iterator<Item = &'a Value> + use<'a> {
    value.into_iter().flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
}

fn texts<'a>(value: Option<&'a Value>) -> impl Iterator<Item = &'a str> + use<'a> {
    items(value).filter_map(Value::as_str)
}

fn entries<'a>(value: Option<&'a Value>) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    value.and_then(Value::as_table).into_iter().flatten()
}

/// Of a text such as `3.12.1` or `python-3.12`.
fn minor_in(text: &str) -> Option<u8> {
    let digits = text.split_once("3.")?.1.split(|one: char| !one.is_ascii_digit()).next()?;
    digits.parse().ok()
}
