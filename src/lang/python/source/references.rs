//! The applications of a checkout, as the runtime is told of them when it looks for how they start.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::applications::Application;
use super::project::{Project, is_test};
use crate::checkout::Tree;

/// Folders whose applications show or test something, and are not what the project deploys.
const ASIDE: &[&str] =
    &["doc", "docs", "example", "examples", "sample", "samples", "demo", "contrib", "scripts", "tools"];
const VENDORED: &[&str] = &["vendor", "_vendor", "vendored", "third_party", "3rdparty", "site-packages"];

#[derive(Clone, Debug, Default, Serialize)]
pub struct ApplicationReference {
    /// As `file.py:name`.
    pub name: String,
    /// The factory that makes it.
    pub factory: Option<String>,
    /// The applications and scripts that import it, and so may wrap it. Those that import the most come first.
    pub outer: Vec<String>,
    /// Whether oraculum.toml names it.
    pub is_named: bool,
    #[serde(skip)]
    pub is_aside: bool,
}

fn is_under(file: &str, folders: &[&str]) -> bool {
    file.split('/').rev().skip(1).any(|folder| folders.contains(&folder))
}

/// The folders below the root into which several packages were installed. Each ends with a slash.
pub fn installed_folders(tree: &Tree) -> HashSet<String> {
    let mut counts = HashMap::<String, usize>::new();
    for package in tree.regular_files().filter_map(|file| file.strip_suffix(".dist-info/METADATA")) {
        if let Some((folder, _)) = package.rsplit_once('/') {
            *counts.entry(format!("{folder}/")).or_default() += 1;
        }
    }
    counts.into_iter().filter(|(_, count)| *count > 1).map(|(folder, _)| folder).collect()
}

pub fn is_vendored(project: &Project, file: &str) -> bool {
    is_under(file, VENDORED) || project.installed_folders.iter().any(|folder| file.starts_with(folder))
}

pub fn is_aside(file: &str) -> bool {
    is_test(file) || is_under(file, ASIDE)
}

/// Those likeliest to be deployed come first.
pub fn application_references(project: &Project) -> Vec<ApplicationReference> {
    let file_of = |application: &Application| project.modules[application.module].file.as_str();
    let mut ranked: Vec<_> = project.applications.iter().collect();
    ranked.sort_by_key(|one| {
        let file = file_of(one);
        (is_test(file), is_aside(file), one.is_only_a_guess(), std::cmp::Reverse(one.closure.len()), file.len())
    });
    let scripts = project.scripts();
    let named = project.named_applications().map(|name| ApplicationReference {
        name: name.to_owned(),
        is_named: true,
        ..ApplicationReference::default()
    });
    let mut references: Vec<_> = named.collect();
    for application in &ranked {
        let name = application.reference(project);
        if references.iter().any(|known| known.name == name) {
            continue;
        }
        let wraps = |module: usize, closure: &HashSet<usize>| {
            module != application.module
                && closure.contains(&application.module)
                && !is_aside(&project.modules[module].file)
        };
        let parents = ranked.iter().filter(|other| !other.is_only_a_guess() && wraps(other.module, &other.closure));
        let starters = scripts.iter().filter(|(module, closure)| wraps(*module, closure));
        let starters = starters.map(|(module, _)| format!("{}:__main__", project.modules[*module].file));
        let mut outer: Vec<_> = starters.chain(parents.map(|parent| parent.reference(project))).collect();
        outer.dedup();
        let is_covered = project.settings_for(file_of(application)).is_some_and(|one| one.application.is_some());
        references.push(ApplicationReference {
            name,
            factory: application.factory.clone(),
            outer,
            is_named: false,
            is_aside: is_covered || application.is_only_a_guess() || is_aside(file_of(application)),
        });
    }
    references
}
