//! The lock files of uv, Poetry, PDM, Pipenv and PEP 751.

use std::collections::{BTreeMap, BTreeSet};

use pep440_rs::Version;
use toml::Value;

use super::{Folder, Source, items, text_at, texts};
use crate::lang::python::runner::packages::error::SetupError;
use crate::lang::python::runner::packages::requirement::{Requirement, normalised};

const PIPENV_FILE: &str = "Pipfile.lock";

#[derive(Default)]
pub struct Lock {
    pub file: String,
    pub pins: Vec<Requirement>,
    pub for_development: BTreeSet<String>,
    pub sources: BTreeMap<String, Source>,
}

pub fn read(folder: Folder) -> Result<Option<Lock>, SetupError> {
    let named =
        folder.files().filter(|name| name.starts_with("pylock.") && name.ends_with(".toml") && !name.contains('/'));
    let standard = named.filter(|name| !super::lists::is_for_development(name)).min_by_key(|name| name.len());
    for name in ["uv.lock", "poetry.lock", "pdm.lock"].into_iter().chain(standard) {
        if let Some(document) = folder.table(name)? {
            return Ok(Some(from_toml(folder.file(name), &document)));
        }
    }
    let Some(text) = folder.text(PIPENV_FILE) else { return Ok(None) };
    let file = folder.file(PIPENV_FILE);
    match serde_json::from_str(&text) {
        Ok(document) => Ok(Some(from_pipenv(file, &document))),
        Err(error) => Err(SetupError::Manifest { file, line: error.line(), cause: error.to_string() }),
    }
}

fn from_toml(file: String, document: &Value) -> Lock {
    let mut lock = Lock { file, ..Lock::default() };
    let mut by_name: BTreeMap<String, Vec<(&str, String)>> = BTreeMap::new();
    for package in items(document.get("package").or(document.get("packages"))) {
        let Some(name) = text_at(package, "name").map(normalised) else { continue };
        let is_of_poetrys_index = text_at(package, "source.type") == Some("legacy");
        let index = ["source.registry", "index"].into_iter().chain(is_of_poetrys_index.then_some("source.url"));
        if let Some(address) = index.filter_map(|path| text_at(package, path)).next() {
            lock.sources.insert(name.clone(), Source::Index(address.to_owned()));
        } else if ["source", "vcs", "directory", "archive", "git", "path", "url"]
            .iter()
            .any(|key| package.get(key).is_some())
        {
            lock.sources.insert(name, Source::Elsewhere);
            continue;
        }
        let groups: Vec<_> = texts(package.get("groups")).chain(text_at(package, "category")).collect();
        if !groups.is_empty() && !groups.iter().any(|group| ["main", "default"].contains(group)) {
            lock.for_development.insert(name.clone());
        }
        let markers = ["resolution-markers", "markers", "marker"].into_iter().flat_map(|key| texts(package.get(key)));
        let marker = markers.map(|one| format!("({one})")).collect::<Vec<_>>().join(" or ");
        if let Some(version) = text_at(package, "version").filter(|text| text.parse::<Version>().is_ok()) {
            by_name.entry(name).or_default().push((version, marker));
        }
    }
    for (name, mut choices) in by_name {
        choices.sort_by_key(|(version, _)| version.parse::<Version>().ok());
        let is_decided = |(_, marker): &(&str, String)| {
            !marker.is_empty() && !marker.contains("extra") && !marker.contains("groups")
        };
        let (least, most) = (choices[0].0, choices[choices.len() - 1].0);
        if choices.iter().all(is_decided) && (least != most || document.get("packages").is_some()) {
            lock.pins.extend(
                choices
                    .into_iter()
                    .map(|(version, marker)| Requirement { marker, ..Requirement::exactly(&name, version) }),
            );
        } else if least == most {
            lock.pins.push(Requirement::exactly(&name, least));
        } else {
            lock.pins.push(Requirement { versions: format!(">={least},<={most}"), ..Requirement::any(&name) });
        }
    }
    lock
}

fn from_pipenv(file: String, document: &serde_json::Value) -> Lock {
    let mut lock = Lock { file, ..Lock::default() };
    for section in ["default", "develop"] {
        for (name, package) in document[section].as_object().into_iter().flatten() {
            let name = normalised(name);
            let mut indexes = document["_meta"]["sources"].as_array().into_iter().flatten();
            if let Some(address) =
                indexes.find(|one| one["name"] == package["index"]).and_then(|one| one["url"].as_str())
            {
                lock.sources.insert(name.clone(), Source::Index(address.to_owned()));
            }
            match package["version"].as_str().and_then(|version| Requirement::parse(&format!("{name}{version}"))) {
                None => drop(lock.sources.insert(name, Source::Elsewhere)),
                Some(_) if lock.pins.iter().any(|pin| pin.name == name) => {}
                Some(pin) => {
                    lock.for_development.extend((section == "develop").then_some(name));
                    lock.pins.push(pin);
                }
            }
        }
    }
    lock
}
