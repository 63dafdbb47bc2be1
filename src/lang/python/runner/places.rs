//! What a map holds for each goal, and which of that outlasts an edit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::map::Ways;
use super::protocol::{Found, Goal, Mapped};
use crate::checkout::Tree;
use crate::domain::FunctionsRun;
use crate::lang::python::source::Project;

const MAX_HINTS: usize = 12;
const PARTLY_CRAWLED: &str =
    "since an edit, only the requests that ran its file were crawled again, and `--full-budget` crawls all";

#[derive(Default, Serialize, Deserialize)]
pub struct Map {
    /// By the keys of their goals.
    places: BTreeMap<String, Place>,
    /// For each file and line, the first request that ran it.
    lines: BTreeMap<String, BTreeMap<String, String>>,
    /// Digests of the checkout as it was last read: of the whole, of what start-up uses, and of each Python file.
    source: String,
    startup: String,
    modules: BTreeMap<String, String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Place {
    found: Found,
    /// Digests of the checkout, and of each file that holds the sink or that the scenarios ran.
    source: String,
    files: BTreeMap<String, Option<String>>,
    /// For the Python files among those, the part that the scenarios ran.
    functions: BTreeMap<String, FunctionsRun>,
    unanswered: Option<Vec<String>>,
    mishaps: Vec<String>,
    /// The files whose edits may have opened a better way. No crawl has looked yet.
    edited: BTreeSet<String>,
}

impl Place {
    fn is_intact(&self, project: &Project) -> bool {
        self.files.iter().all(|(file, digest)| {
            Tree::digest_of_file(&project.tree.root, file) == *digest
                || project.module(file).zip(self.functions.get(file)).is_some_and(|(now, ran)| now.still_has(ran))
        })
    }
}

impl Map {
    /// Keeps what no edit has touched. What cannot be read is found out again.
    pub fn read(path: &Path, project: &Project) -> Self {
        let cached = std::fs::read(path).ok().and_then(|content| serde_json::from_slice(&content).ok());
        let (mut old, tree): (Self, _) = (cached.unwrap_or_default(), &project.tree);
        let (source, startup) = (tree.digest(), project.startup_digest());
        let modules: BTreeMap<_, _> =
            project.modules.iter().map(|one| (one.file.clone(), one.digest.clone())).collect();
        let edited: Vec<_> = modules.keys().filter(|file| old.modules.get(*file) != modules.get(*file)).collect();
        old.places.retain(|_, place| {
            if place.source == source {
                place.edited.clear();
                return place.unanswered.is_some();
            }
            place.edited.extend(edited.iter().copied().filter(|_| !place.found.is_settled).cloned());
            // A change to start-up, such as a new route or template, may open a way anywhere.
            place.unanswered.is_some()
                && if place.found.is_settled { place.is_intact(project) } else { old.startup == startup }
        });
        Self { source, startup, modules, ..old }
    }

    pub fn lacks(&self, goal: &Goal) -> bool {
        !self.places.contains_key(&goal.key)
    }

    pub fn is_behind_edits(&self, goal: &Goal) -> bool {
        self.places.get(&goal.key).is_some_and(|place| !place.edited.is_empty())
    }

    pub fn forget_if_old(&mut self, goal: &Goal) {
        self.places.retain(|key, place| *key != goal.key || place.source == self.source);
    }

    pub fn forget_if_edited(&mut self, goal: &Goal, project: &Project) {
        self.places.retain(|key, place| *key != goal.key || place.source == self.source || place.is_intact(project));
    }

    pub fn forget_unsettled_if_old(&mut self) {
        self.places.retain(|_, place| place.found.is_settled || place.source == self.source);
    }

    pub fn ways_to(&self, goal: &Goal) -> Ways {
        self.places.get(&goal.key).map_or_else(Ways::default, |place| {
            let is_old = place.source != self.source;
            let partly = (is_old && !place.found.is_settled).then(|| PARTLY_CRAWLED.to_owned());
            Ways {
                scenarios: place.found.scenarios.clone(),
                is_reached: place.found.is_reached,
                is_old: is_old && place.found.is_reached,
                unanswered: place.unanswered.clone(),
                mishaps: place.mishaps.iter().cloned().chain(partly).collect(),
            }
        })
    }

    /// Each with the requests that ran the lines nearest to it.
    pub fn missing_among<'a>(&self, goals: impl Iterator<Item = &'a Goal>) -> Vec<Goal> {
        let with_hints = |goal: &Goal| {
            let lines = goal.sink.all_sites().filter_map(|site| Some((self.lines.get(&site.file)?, site.span[0])));
            let mut near: Vec<_> = lines
                .flat_map(|(lines, own)| {
                    lines.iter().map(move |(line, request)| (own.abs_diff(line.parse().unwrap_or(0)), request))
                })
                .collect();
            near.sort();
            let hints: BTreeSet<_> = near.into_iter().take(MAX_HINTS).map(|(_, request)| request.clone()).collect();
            Goal { hints: hints.into_iter().collect(), ..goal.clone() }
        };
        goals.filter(|goal| self.lacks(goal)).map(with_hints).collect()
    }

    /// The requests that ran the files which have been edited since these goals were crawled for.
    pub fn requests_edited_for(&self, goals: &[Goal]) -> BTreeSet<String> {
        let files = goals.iter().filter_map(|goal| self.places.get(&goal.key)).flat_map(|place| &place.edited);
        files.filter_map(|file| self.lines.get(file)).flat_map(BTreeMap::values).cloned().collect()
    }

    pub fn add(&mut self, goals: &[Goal], mapped: Option<&Mapped>, mishaps: &[String], project: &Project) {
        let unanswered = mapped.map(|mapped| mapped.unanswered.clone());
        self.note_lines(mapped.map(|mapped| mapped.lines.clone()).unwrap_or_default());
        for goal in goals {
            let found = mapped.and_then(|mapped| mapped.goals.get(&goal.key)).cloned().unwrap_or_default();
            let place = Place {
                files: files_of(goal, &found, &project.tree),
                functions: functions_of(&found, project),
                found,
                source: self.source.clone(),
                // Routes that never answered matter only where any route may lead to the sink.
                unanswered: unanswered.clone().map(|routes| if goal.is_anywhere() { routes } else { Vec::new() }),
                mishaps: mishaps.to_vec(),
                edited: BTreeSet::new(),
            };
            self.places.insert(goal.key.clone(), place);
        }
    }

    /// Takes from a crawl of the edited requests the ways that are better than those known.
    pub fn revise(&mut self, goals: &[Goal], mapped: Option<Mapped>, mishaps: &[String], project: &Project) {
        let mut mapped = mapped.unwrap_or_default();
        self.note_lines(mapped.lines);
        for goal in goals {
            let Some(place) = self.places.get_mut(&goal.key) else { continue };
            if let Some(found) = mapped.goals.remove(&goal.key).filter(|found| found.is_reached) {
                place.found.improve(found);
                place.files = files_of(goal, &place.found, &project.tree);
                place.functions = functions_of(&place.found, project);
            }
            place
                .mishaps
                .extend(mishaps.iter().filter(|one| !place.mishaps.contains(one)).cloned().collect::<Vec<_>>());
            place.edited.clear();
        }
    }

    /// A crawl for a few goals runs only part of a file, so the other lines keep their requests.
    fn note_lines(&mut self, lines: BTreeMap<String, BTreeMap<String, String>>) {
        for (file, mut requests) in lines {
            self.lines.entry(file).or_default().append(&mut requests);
        }
    }
}

fn functions_of(found: &Found, project: &Project) -> BTreeMap<String, FunctionsRun> {
    let part = |(file, lines): (&String, &Vec<u32>)| {
        let module = project.module(file)?;
        Some((file.clone(), module.part(module.functions_holding(lines).collect(), false)))
    };
    found.lines.iter().filter_map(part).collect()
}

fn files_of(goal: &Goal, found: &Found, tree: &Tree) -> BTreeMap<String, Option<String>> {
    let named: BTreeSet<_> =
        found.files.iter().chain(goal.sink.all_sites().map(|site| &site.file)).map(String::as_str).collect();
    // The runtime runs the target, so only names that the checkout has are read.
    let files = tree.regular_files().filter(|file| named.contains(file));
    files.map(|file| (file.to_owned(), Tree::digest_of_file(&tree.root, file))).collect()
}

#[cfg(test)]
mod tests {
    use super::super::map::keep_in_cache;
    use super::*;

    #[test]
    fn a_settled_place_outlasts_an_edit_to_a_function_that_its_scenarios_never_ran() -> anyhow::Result<()> {
        let source = tempfile::TempDir::new()?;
        let with = |first: u8, second: u8| -> anyhow::Result<Project> {
            let text = format!("def first():\n    return {first}\ndef second():\n    return {second}\n");
            std::fs::write(source.path().join("views.py"), text)?;
            Ok(Project::read(source.path())?)
        };
        let found = Found { lines: [("views.py".into(), vec![4])].into(), ..Found::default() };
        let place = Place {
            functions: functions_of(&found, &with(1, 2)?),
            files: [("views.py".into(), Tree::digest_of_file(source.path(), "views.py"))].into(),
            found,
            ..Place::default()
        };
        assert!(place.is_intact(&with(3, 2)?));
        assert!(!place.is_intact(&with(1, 3)?));
        Ok(())
    }

    #[test]
    fn an_edit_drops_only_the_places_that_it_may_have_changed() -> anyhow::Result<()> {
        let (source, cache) = (tempfile::TempDir::new()?, tempfile::TempDir::new()?);
        let path = cache.path().join("map");
        for name in ["edited.py", "kept.py"] {
            std::fs::write(source.path().join(name), "def view():\n    return 1\n")?;
        }
        let mut map = Map::read(&path, &Project::read(source.path())?);
        for (key, file, is_settled) in
            [("a", "edited.py", true), ("b", "kept.py", true), ("c", "kept.py", false), ("d", "edited.py", false)]
        {
            let place = Place {
                found: Found { is_settled, ..Found::default() },
                source: map.source.clone(),
                files: BTreeMap::from([(file.to_owned(), Tree::digest_of_file(source.path(), file))]),
                functions: BTreeMap::new(),
                unanswered: Some(Vec::new()),
                mishaps: Vec::new(),
                edited: BTreeSet::new(),
            };
            map.places.insert(key.to_owned(), place);
        }
        keep_in_cache(&path, &map)?;
        let kept_with = |text: &str| -> anyhow::Result<Vec<String>> {
            std::fs::write(source.path().join("edited.py"), text)?;
            let places = Map::read(&path, &Project::read(source.path())?).places.into_iter();
            Ok(places.map(|(key, place)| format!("{key}{}", String::from_iter(place.edited))).collect())
        };
        assert_eq!(kept_with("def view():\n    return 1\n")?, ["a", "b", "c", "d"]);
        assert_eq!(kept_with("def view():\n    return 22\n")?, ["b", "cedited.py", "dedited.py"]);
        assert_eq!(kept_with("DEBUG = True\ndef view():\n    return 1\n")?, ["b"]);
        Ok(())
    }
}
