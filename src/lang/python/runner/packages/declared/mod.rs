//! All that a checkout says of its dependencies, for an entry in one folder.
//!
//! Only names, extras, versions and markers reach the installer. An index, an address or a path would let the
//! checkout choose where code comes from.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use serde::Serialize;

use super::error::SetupError;
use super::manifests::{self, Evaluated, Manifest, Source, Wish};
use super::requirement::Requirement;
use crate::lang::python::source::Project;

/// The groups and extras that a deployment installs, where no Dockerfile says so.
const FOR_PRODUCTION: &[&str] = &["prod", "production", "deploy", "deployment", "server", "web"];

/// A package whose code is in the checkout.
#[derive(Clone, Debug, Serialize)]
pub struct Member {
    pub name: String,
    pub version: Option<String>,
    /// Which its build would write.
    pub version_file: Option<String>,
    pub module_folders: Vec<String>,
    /// As `entry_points.txt` has them.
    pub entry_points: String,
}

#[derive(Debug, Default)]
pub struct Declared {
    pub required: Vec<Requirement>,
    /// Of extras, groups and lists that a deployment is not seen to install.
    pub optional: Vec<Requirement>,
    pub constraints: Vec<Requirement>,
    pub overrides: Vec<Requirement>,
    pub lock: Option<String>,
    pub members: Vec<Member>,
    /// The names that the project takes from somewhere of its own choosing.
    pub sources: BTreeMap<String, Source>,
    /// An index that takes the default one's place.
    pub index: Option<String>,
    pub python: Wish,
    pub departures: Vec<String>,
    /// The folders whose `setup.py` or `setup.cfg` has been read, but not run.
    pub unevaluated: Vec<String>,
}

impl Declared {
    /// From the folders between this one and the root, and from the members that they name. The nearest wins.
    pub fn read(project: &Project, folder: &str, evaluated: &BTreeMap<String, Evaluated>) -> Result<Self, SetupError> {
        let above = Path::new(folder).ancestors().map(|one| one.to_string_lossy().into_owned());
        let mut pending: VecDeque<(String, Vec<String>)> = above.map(|folder| (folder, Vec::new())).collect();
        let outermost = pending.len();
        let (local, anywhere) = (manifests::projects_in(project, false), manifests::projects_in(project, true));
        let (mut declared, mut read, mut lock) = (Self::default(), BTreeSet::new(), None);
        let mut elsewhere = manifests::folder_with_lists(project);
        while let Some((folder, extras)) = pending.pop_front() {
            if !read.insert((folder.clone(), extras.clone())) {
                continue;
            }
            let mut manifest = Manifest::read(project, &folder, evaluated.get(&folder), read.len() <= outermost)?;
            declared.unevaluated.extend(manifest.needs_evaluation.then(|| folder.clone()));
            manifest.take_groups(|group| extras.iter().any(|one| one == group) || FOR_PRODUCTION.contains(&group));
            pending.extend(manifest.paths.drain(..));
            for one in &manifest.required {
                let path = match manifest.sources.get(&one.name).or(declared.sources.get(&one.name)) {
                    Some(Source::Folder(path)) => Some(path),
                    Some(Source::Elsewhere) => anywhere.get(&one.name),
                    _ => local.get(&one.name),
                };
                pending.extend(path.map(|path| (path.clone(), one.extras.clone())));
            }
            lock = lock.or(manifest.lock.take());
            declared.absorb(manifest);
            if pending.is_empty() && declared.required.is_empty() && lock.is_none() {
                pending.extend(elsewhere.take().map(|folder| (folder, Vec::new())));
            }
        }
        declared.apply_lock(lock);
        let is_member = |name: &String| declared.members.iter().any(|member| member.name == *name);
        declared.sources.retain(|name, _| !is_member(name));
        Ok(declared)
    }

    fn absorb(&mut self, manifest: Manifest) {
        for found in manifest.required {
            let may_overlap = |other: &Requirement| {
                other.marker.is_empty() || found.marker.is_empty() || other.marker == found.marker
            };
            match self.required.iter_mut().find(|other| other.name == found.name && may_overlap(other)) {
                None => self.required.push(found),
                Some(first) => {
                    first.extras.extend(
                        found.extras.iter().filter(|one| !first.extras.contains(one)).cloned().collect::<Vec<_>>(),
                    );
                    if first.versions.is_empty() || found.exact_version().is_some_and(|version| first.allows(&version))
                    {
                        first.versions = found.versions;
                    }
                }
            }
        }
        self.optional.extend(manifest.optional.into_iter().map(|(_, one)| one));
        self.constraints.extend(manifest.constraints.into_iter().map(|one| Requirement { extras: Vec::new(), ..one }));
        self.overrides.extend(manifest.overrides);
        self.members.extend(manifest.member.filter(|new| self.members.iter().all(|known| known.name != new.name)));
        for (name, source) in manifest.sources {
            self.sources.entry(name).or_insert(source);
        }
        self.index = self.index.take().or(manifest.index);
        self.python.minor = self.python.minor.or(manifest.python.minor);
        self.python.ranges.extend(manifest.python.ranges);
        for departure in manifest.departures {
            if !self.departures.contains(&departure) {
                self.departures.push(departure);
            }
        }
    }

    fn apply_lock(&mut self, lock: Option<manifests::Lock>) {
        let Some(lock) = lock else { return };
        if self.required.is_empty() {
            self.required = lock.pins.iter().filter(|pin| !lock.for_development.contains(&pin.name)).cloned().collect();
        }
        let is_stale = |pin: &Requirement| {
            let version = pin.exact_version().filter(|_| pin.marker.is_empty());
            let mut asked = self.required.iter().filter(|one| one.name == pin.name && one.marker.is_empty());
            let is_overridden = self.overrides.iter().any(|one| one.name == pin.name);
            version.is_some_and(|version| asked.any(|one| !one.allows(&version))) && !is_overridden
        };
        let (stale, current): (Vec<_>, Vec<_>) = lock.pins.into_iter().partition(is_stale);
        if !stale.is_empty() {
            let pins: Vec<_> = stale.iter().map(Requirement::without_marker).collect();
            self.departures.push(format!(
                "the project no longer allows these pins of {}: {}",
                lock.file,
                pins.join(", ")
            ));
        }
        self.constraints.extend(current);
        for (name, source) in lock.sources {
            self.sources.entry(name).or_insert(source);
        }
        self.lock = Some(lock.file);
    }
}

#[cfg(test)]
mod tests;
