//! The map of an application: the scenarios that run each flagged line. It is made once, shared by all jobs, and cached.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard, watch};

use super::crawl::Crawl;
use super::host::{Blocked, Host};
use super::places::Map;
use super::protocol::{Goal, Mapped};
use super::{Runner, Target, import_key, imported_by, map_summary};
use crate::config::cache_folder;
use crate::domain::text::counted;
use crate::domain::{Entry, Job, JobEvent, OracleSpec, Origin, Sink, Site, digest_of};
use crate::lang::Emit;
use crate::lang::python::runtime;
use crate::lang::python::source::Project;

/// A map and its log are two.
const MAX_CACHED_FILES: usize = 200;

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

pub fn goal_of(spec: &OracleSpec, project: &Project) -> Option<Goal> {
    let entries: Vec<_> = spec.entries.iter().filter(|entry| !entry.is_function()).cloned().collect();
    (!entries.is_empty()).then(|| Goal {
        key: key_of(&spec.sink, &entries, project),
        sink: spec.sink.clone(),
        oracle: spec.oracle.clone(),
        entries,
        is_constant: matches!(spec.reach.origin, Some(Origin::Constant { .. })),
        may_be_stored: may_be_stored(spec),
        hints: Vec::new(),
    })
}

/// An edit that only moves the sink's function leaves it as it was.
fn key_of(sink: &Sink, entries: &[Entry], project: &Project) -> String {
    let place = |site: &Site| {
        let in_function = project.module(&site.file).and_then(|module| module.digest_of_site(site));
        (site.file.clone(), in_function.unwrap_or_else(|| digest_of(site)))
    };
    let places: Vec<_> = sink.all_sites().map(place).collect();
    let roles = (sink.sites.len(), sink.within.is_some());
    digest_of(&(Sink { sites: Vec::new(), within: None, built_at: None, ..sink.clone() }, places, roles, entries))
}

/// One application's map, which one job at a time adds to.
#[derive(Default)]
pub struct SharedMap {
    /// Read when a job first needs it.
    map: Mutex<Option<Map>>,
    crawling: Mutex<()>,
    /// How many times places have been added.
    additions: watch::Sender<usize>,
    /// By target id and goal, how many there had been when a job last gave way.
    given_way: Mutex<HashMap<(String, String), usize>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Any,
    /// The job would rather give way than wait for another's crawl.
    UnlessWaiting,
    /// Only ways that were found since the checkout's last edit.
    New,
}

/// Such a job has shown already that plain requests settle nothing.
pub async fn has_given_way(job: &Job, runner: &Runner) -> bool {
    let (Some(target), Some(goal)) = (runner.targets.get(&import_key(job)), goal_of(&job.spec, &runner.project)) else {
        return false;
    };
    target.map.given_way.lock().await.contains_key(&(job.target_id.clone(), goal.key))
}

/// Crawls, for all of the application's goals that lack a place, if this job's is among them. `None` is giving way.
pub async fn ways_to(
    job: &Job,
    runner: &Runner,
    host: &mut Host,
    need: Need,
    emit: Emit<'_>,
) -> Result<Option<Ways>, Blocked> {
    let (Some(target), Some(goal)) = (runner.targets.get(&import_key(job)), goal_of(&job.spec, &runner.project)) else {
        return Ok(Some(Ways::default()));
    };
    let key = digest_of(&(&runner.project.tree.root, import_key(job), runtime::digest(), target.installation.folder()));
    let (shared, maker) =
        (&target.map, Maker { job, runner, target, path: cache_folder().join("maps").join(key), emit });
    let mut additions = shared.additions.subscribe();
    let known = async || {
        let mut map = maker.map().await;
        if job.limits.full_budget {
            map.forget_unsettled_if_old();
        }
        if need == Need::New {
            map.forget_if_old(&goal);
        }
        // Its proof has stopped firing, and only a whole crawl lets the search say that the fix held.
        if !job.saved.is_empty() {
            map.forget_if_edited(&goal, &runner.project);
        }
        (!map.lacks(&goal) && !map.is_behind_edits(&goal)).then(|| map.ways_to(&goal))
    };
    let _crawling = loop {
        let count = *additions.borrow_and_update();
        if let Some(ways) = known().await {
            return Ok(Some(ways));
        }
        if let Ok(crawling) = shared.crawling.try_lock() {
            break crawling;
        }
        let own = (job.target_id.clone(), goal.key.clone());
        if need == Need::UnlessWaiting && shared.given_way.lock().await.insert(own, count) != Some(count) {
            return Ok(None);
        }
        tokio::select! {
            _ = additions.changed() => {}
            _ = shared.crawling.lock() => {}
        }
    };
    let mut crawl = Crawl::new(job, host, emit);
    let is_missing = maker.map().await.lacks(&goal);
    match is_missing {
        true => maker.add_missing(&mut crawl).await?,
        false => maker.follow_edits(&mut crawl).await?,
    }
    maker.save(&crawl.log).await;
    Ok(Some(maker.map().await.ways_to(&goal)))
}

struct Maker<'a> {
    job: &'a Job,
    runner: &'a Runner,
    target: &'a Target,
    path: PathBuf,
    emit: Emit<'a>,
}

impl Maker<'_> {
    async fn map(&self) -> MappedMutexGuard<'_, Map> {
        let read = || Map::read(&self.path, &self.runner.project);
        MutexGuard::map(self.target.map.map.lock().await, |map| map.get_or_insert_with(read))
    }

    fn say(&self, line: String) {
        (self.emit)(JobEvent::Log { line });
    }

    /// The goals that need no tests come first, so that their jobs can use the other cores meanwhile.
    async fn add_missing(&self, crawl: &mut Crawl<'_>) -> Result<(), Blocked> {
        let goals = self.map().await.missing_among(self.target.goals.values());
        self.say(format!("mapping the application, for {}", counted(goals.len(), "sink")));
        let Some(mut mapped) = crawl.run(&goals, &[]).await? else {
            self.add(&goals, None, &crawl.mishaps).await;
            return Ok(());
        };
        let (missed, found): (Vec<_>, Vec<_>) = goals.into_iter().partition(|goal| mapped.has_missed(goal));
        self.add(&found, Some(&mapped), &crawl.mishaps).await;
        crawl.follow_tests(self.runner, &missed, &mut mapped).await?;
        self.add(&missed, Some(&mapped), &crawl.mishaps).await;
        if let Err(cause) = map_summary::add(&self.runner.project.tree, imported_by(self.job), &mapped, false) {
            self.say(format!("the map's summary could not be cached: {cause}"));
        }
        Ok(())
    }

    async fn add(&self, goals: &[Goal], mapped: Option<&Mapped>, mishaps: &[String]) {
        self.map().await.add(goals, mapped, mishaps, &self.runner.project);
        self.target.map.additions.send_modify(|count| *count += 1);
    }

    async fn follow_edits(&self, crawl: &mut Crawl<'_>) -> Result<(), Blocked> {
        let map = self.map().await;
        let goals: Vec<_> = self.target.goals.values().filter(|goal| map.is_behind_edits(goal)).cloned().collect();
        let requests = map.requests_edited_for(&goals);
        drop(map);
        self.say(format!("crawling again the {} that ran an edited file", counted(requests.len(), "request")));
        let mapped = if requests.is_empty() { None } else { crawl.revisit(&goals, &requests).await? };
        self.map().await.revise(&goals, mapped, &crawl.mishaps, &self.runner.project);
        Ok(())
    }

    async fn save(&self, requests: &str) {
        let log = self.path.with_extension("log");
        self.say(match keep_in_cache(&self.path, &*self.map().await).and_then(|()| std::fs::write(&log, requests)) {
            Ok(()) => format!("the crawl's requests are listed in {}", log.display()),
            Err(cause) => format!("the map could not be cached, and will be made again next time: {cause}"),
        });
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
