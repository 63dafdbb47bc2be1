//! What to ask the index for: the project's own choices, less what is never imported, plus what it forgot to declare.

use std::collections::BTreeSet;

use serde::Serialize;

use super::declared::Declared;
use super::known_packages::{self, add_companions};
use super::requirement::Requirement;
use crate::lang::python::source::Project;

#[derive(Clone, Debug, Default, Serialize)]
pub struct InstallPlan {
    pub wanted: Vec<Requirement>,
    pub constraints: Vec<Requirement>,
    pub overrides: Vec<Requirement>,
    /// Never asked of an index, whatever depends on them.
    pub excluded: BTreeSet<String>,
    /// Nothing that was published after it is taken, unless it is pinned or `undated`.
    pub day: Option<String>,
    pub undated: BTreeSet<String>,
    pub allows_builds: bool,
}

impl InstallPlan {
    /// Also gives those of the missing modules for which a package was added, each with that package.
    pub fn new(project: &Project, declared: &Declared, missing_modules: &[String]) -> (Self, Vec<(String, String)>) {
        let is_run = |one: &&Requirement| !known_packages::is_idle_tool(&one.name, project);
        let mut plan = Self {
            wanted: declared.required.iter().filter(is_run).cloned().collect(),
            constraints: declared.constraints.clone(),
            overrides: declared.overrides.clone(),
            excluded: declared.members.iter().map(|member| member.name.clone()).collect(),
            ..Self::default()
        };
        // A lock is whole, so what it lacks is only imported where it is there.
        let is_locked =
            |name: &String| declared.lock.is_none() || declared.constraints.iter().any(|one| one.name == *name);
        for name in known_packages::undeclared(project).iter().filter(|name| is_locked(name)) {
            plan.add(declared, name);
        }
        let mut added = Vec::new();
        for module in missing_modules {
            if let Some(name) = provider_of(module, declared) {
                plan.add(declared, &name);
                added.push((module.clone(), name));
            }
        }
        for one in plan.wanted.iter_mut().filter(|one| one.marker.is_empty()) {
            let mut pins = plan.constraints.iter().filter(|pin| pin.name == one.name && pin.marker.is_empty());
            if let Some(pin) = pins.find(|pin| pin.exact_version().is_some_and(|version| one.allows(&version))) {
                one.versions = pin.versions.clone();
            }
        }
        let for_stand_ins =
            add_companions(&mut plan.wanted, |name| plan.constraints.iter().any(|one| one.name == name));
        plan.undated.extend(for_stand_ins);
        plan.wanted.retain(|one| !plan.excluded.contains(&one.name));
        plan.wanted.sort_by(|one, other| one.name.cmp(&other.name));
        (plan, added)
    }

    pub fn add_pytest(&mut self, declared: &Declared) {
        let names = declared.required.iter().chain(&declared.optional).map(|one| one.name.as_str());
        for name in names.filter(|name| known_packages::is_needed_plugin(name)).chain(["pytest"]) {
            if !self.excluded.contains(name) {
                self.add(declared, name);
            }
        }
    }

    fn add(&mut self, declared: &Declared, name: &str) {
        if self.wanted.iter().all(|one| !known_packages::is_same_code(&one.name, name)) {
            let written = declared.required.iter().chain(&declared.optional).find(|one| one.name == name);
            self.wanted
                .push(Requirement { marker: String::new(), ..written.cloned().unwrap_or(Requirement::any(name)) });
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Requirement> {
        self.overrides.iter().chain(&self.wanted).chain(&self.constraints)
    }

    pub fn exact_pin(&self, name: &str) -> Option<&Requirement> {
        let mut pins = self.all().filter(|one| one.name == name && one.exact_version().is_some());
        // Of several with markers, only the resolver knows which counts.
        pins.next().filter(|first| first.marker.is_empty() || pins.all(|other| other.versions == first.versions))
    }

    /// What the project says of its version, if anything.
    pub fn choice_of(&self, name: &str) -> Option<&Requirement> {
        self.exact_pin(name).or_else(|| self.all().find(|one| one.name == name && !one.versions.is_empty()))
    }

    /// The releases after this one that the project allows.
    pub fn newer_than(&self, pin: &Requirement) -> String {
        let mut newer = self.choice_of(&pin.name).cloned().unwrap_or(Requirement::any(&pin.name));
        newer.limit(&pin.versions.replace("==", ">"));
        newer.without_marker()
    }

    /// In place of all that the project and its packages ask of this one.
    pub fn overrule(&mut self, choice: Requirement) {
        let asked = self.wanted.iter().filter(|one| one.name == choice.name).flat_map(|one| one.extras.clone());
        let choice = Requirement { extras: asked.collect(), marker: String::new(), ..choice };
        self.constraints.retain(|one| one.name != choice.name);
        self.overrides.retain(|one| one.name != choice.name);
        self.overrides.push(choice);
    }

    pub fn exclude(&mut self, name: &str) {
        self.wanted.retain(|one| one.name != name);
        self.excluded.insert(name.to_owned());
    }
}

/// Only a name that the project mentions, or one that we know, since anyone can publish a name.
fn provider_of(module: &str, declared: &Declared) -> Option<String> {
    let mentioned = declared.required.iter().chain(&declared.optional).chain(&declared.constraints);
    let mut names = mentioned.map(|one| one.name.clone()).chain(known_packages::known_names());
    names.find(|name| known_packages::may_provide(name, module))
}
