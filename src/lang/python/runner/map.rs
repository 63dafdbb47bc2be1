//! The map of an application: the scenarios that run each flagged line. It is made once, shared by all jobs, and cached.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::crawl::Crawl;
use super::host::{Blocked, Host};
use super::protocol::{Found, Goal, Mapped};
use super::{Runner, Target, import_key, imported_by, map_summary};
use crate::checkout::Tree;
use crate::config::cache_folder;
use crate::domain::text::counted;
use crate::domain::{Entry, Job, JobEvent, OracleSpec, Origin, digest_of};
use crate::lang::Emit;
use crate::lang::python::runtime;

const MAX_HINTS: usize = 12;
/// A map and its log are two.
const MAX_CACHED_FILES: usize = 200;

#[derive(Default, Serialize, Deserialize)]
pub struct Map {
    /// By the keys of their goals.
    places: BTreeMap<String, Place>,
    /// For each file and line, the first request that ran it.
    lines: BTreeMap<String, BTreeMap<String, String>>,
    /// The digest of the checkout as it is now.
    #[serde(skip)]
    source: String,
}

#[derive(Serialize, Deserialize)]
struct Place {
    found: Found,
    /// Digests of the checkout, and of each file that the scenarios ran.
    source: String,
    files: BTreeMap<String, Option<String>>,
    unanswered: Option<Vec<String>>,
    mishaps: Vec<String>,
}

/// What the map has for one job.
#[derive(Clone, Default)]
pub struct Ways {
    pub scenarios: Vec<Entry>,
    pub is_reached: bool,
    /// Whether they were found before the checkout's last edit.
    pub is_old: bool,
    /// The routes that never answered the crawl, if it came to its end.
    pub unanswered: Option<Vec<String>>,
    /// What went wrong with the crawl, each as a clause.
    pub mishaps: Vec<String>,
}

pub fn may_be_stored(spec: &OracleSpec) -> bool {
    matches!(spec.reach.origin, None | Some(Origin::Unknown { .. }))
}

pub fn goal_of(spec: &OracleSpec) -> Option<Goal> {
    let entries: Vec<_> = spec.entries.iter().filter(|entry| !entry.is_function()).cloned().collect();
    (!entries.is_empty()).then(|| Goal {
        key: digest_of(&(&spec.sink, &entries)),
        sink: spec.sink.clone(),
        oracle: spec.oracle.clone(),
        entries,
        is_constant: matches!(spec.reach.origin, Some(Origin::Constant { .. })),
        may_be_stored: may_be_stored(spec),
        hints: Vec::new(),
    })
}

pub fn is_being_made(job: &Job, runner: &Runner) -> bool {
    runner.targets.get(&import_key(job)).is_some_and(|target| target.map.try_lock().is_err())
}

/// Crawls, for all of the application's goals that lack a place, if this job's is among them.
pub async fn ways_to(
    job: &Job,
    runner: &Runner,
    host: &mut Host,
    must_be_new: bool,
    emit: Emit<'_>,
) -> Result<Ways, Blocked> {
    let (Some(target), Some(goal)) = (runner.targets.get(&import_key(job)), goal_of(&job.spec)) else {
        return Ok(Ways::default());
    };
    let tree = &runner.project.tree;
    let path = cache_folder().join("maps").join(digest_of(&(
        &tree.root,
        import_key(job),
        runtime::digest(),
        target.installation.folder(),
    )));
    let mut kept = target.map.lock().await;
    let map = kept.get_or_insert_with(|| Map::read(&path, tree));
    if must_be_new {
        map.places.retain(|key, place| *key != goal.key || place.source == map.source);
    }
    if !map.places.contains_key(&goal.key) {
        let goals = map.missing_goals(target);
        emit(JobEvent::Log { line: format!("mapping the application, for {}", counted(goals.len(), "sink")) });
        let mut crawl = Crawl::new(job, host, emit);
        let mut mapped = crawl.run(&goals, &[]).await?;
        if let Some(mapped) = &mut mapped {
            crawl.follow_tests(runner, &goals, mapped).await?;
            if let Err(cause) = map_summary::add(tree, imported_by(job), mapped, false) {
                emit(JobEvent::Log { line: format!("the map's summary could not be cached: {cause}") });
            }
        }
        map.add(&goals, mapped, &crawl.mishaps, tree);
        let log = path.with_extension("log");
        let line = match keep_in_cache(&path, map).and_then(|()| std::fs::write(&log, &crawl.log)) {
            Ok(()) => format!("the crawl's requests are listed in {}", log.display()),
            Err(cause) => format!("the map could not be cached, and will be made again next time: {cause}"),
        };
        emit(JobEvent::Log { line });
    }
    Ok(map.places.get(&goal.key).map_or_else(Ways::default, |place| Ways {
        scenarios: place.found.scenarios.clone(),
        is_reached: place.found.is_reached,
        is_old: place.source != map.source,
        unanswered: place.unanswered.clone(),
        mishaps: place.mishaps.clone(),
    }))
}

impl Map {
    /// Keeps what no edit has touched. What cannot be read is found out again.
    fn read(path: &Path, tree: &Tree) -> Self {
        let cached = std::fs::read(path).ok().and_then(|content| serde_json::from_slice(&content).ok());
        let mut map = Self { source: tree.digest(), ..cached.unwrap_or_default() };
        let is_intact = |(file, digest): (&String, &Option<String>)| Tree::digest_of_file(&tree.root, file) == *digest;
        map.places.retain(|_, place| {
            place.unanswered.is_some()
                && (place.source == map.source || (place.found.is_settled && place.files.iter().all(is_intact)))
        });
        map
    }

    fn missing_goals(&self, target: &Target) -> Vec<Goal> {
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
        target.goals.values().filter(|goal| !self.places.contains_key(&goal.key)).map(with_hints).collect()
    }

    fn add(&mut self, goals: &[Goal], mapped: Option<Mapped>, mishaps: &[String], tree: &Tree) {
        let unanswered = mapped.as_ref().map(|mapped| mapped.unanswered.clone());
        let mut mapped = mapped.unwrap_or_default();
        self.lines.append(&mut mapped.lines);
        for goal in goals {
            let found = mapped.goals.remove(&goal.key).unwrap_or_default();
            // The runtime runs the target, so only names that the checkout has are read.
            let files =
                tree.regular_files().filter(|file| found.files.binary_search_by(|one| one.as_str().cmp(file)).is_ok());
            let files = files.map(|file| (file.to_owned(), Tree::digest_of_file(&tree.root, file))).collect();
            // Routes that never answered matter only where any route may lead to the sink.
            let unanswered = unanswered.clone().map(|routes| if goal.is_anywhere() { routes } else { Vec::new() });
            let place = Place { found, source: self.source.clone(), files, unanswered, mishaps: mishaps.to_vec() };
            self.places.insert(goal.key.clone(), place);
        }
    }
}

pub fn keep_in_cache(path: &Path, map: &impl Serialize) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(map)?)?;
    file.persist(path)?;
    let dated = |entry: std::fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    let mut maps: Vec<_> = std::fs::read_dir(folder)?.flatten().filter_map(dated).collect();
    maps.sort();
    // Another command may be removing the same.
    maps.iter().rev().skip(MAX_CACHED_FILES).for_each(|(_, old)| drop(std::fs::remove_file(old)));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_drops_only_the_places_that_it_may_have_changed() -> anyhow::Result<()> {
        let (source, cache) = (tempfile::TempDir::new()?, tempfile::TempDir::new()?);
        let path = cache.path().join("map");
        for name in ["edited.py", "kept.py"] {
            std::fs::write(source.path().join(name), "old")?;
        }
        let tree = Tree::read(source.path())?;
        let place = |file: &str, is_settled| Place {
            found: Found { is_settled, ..Found::default() },
            source: tree.digest(),
            files: BTreeMap::from([(file.to_owned(), Tree::digest_of_file(&tree.root, file))]),
            unanswered: Some(Vec::new()),
            mishaps: Vec::new(),
        };
        let places = [("a", place("edited.py", true)), ("b", place("kept.py", true)), ("c", place("kept.py", false))];
        let places = places.into_iter().map(|(key, one)| (key.to_owned(), one)).collect();
        keep_in_cache(&path, &Map { places, ..Map::default() })?;
        assert!(Map::read(&path, &tree).places.keys().eq(["a", "b", "c"]));

        std::fs::write(source.path().join("edited.py"), "new text")?;
        assert!(Map::read(&path, &Tree::read(source.path())?).places.keys().eq(["b"]));
        Ok(())
    }
}
