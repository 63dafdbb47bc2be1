//! Runs jobs on Python targets.

mod calls;
mod crawl;
mod dead_ends;
mod executor;
mod findings;
mod host;
mod library;
mod map;
mod map_summary;
mod packages;
mod places;
mod project_tests;
pub mod protocol;
mod reason;
mod repeater;
mod scripts;
mod server;
mod servers;
mod spare_time;
mod start;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

pub use calls::{EntryCall, EntryCaller};
pub use executor::PythonExecutor;
pub use map_summary::{map_summaries, map_whole};
use packages::{Installation, Say};
pub use packages::{Installer, Interpreter, SetupError, Tools, bandit, requirements};
pub use reason::FAILED_REPLAY;
pub use repeater::Repeater;
pub use scripts::{HARMLESS_WORD, MARKER, ScriptRunner, job_of, ordinary_texts};
pub use servers::{Installed as InstalledServers, Kind as ServerKind};
use start::Start;
pub use start::Starter;

use super::source::{Project, application_around};
use crate::checkout::Revision;
use crate::config::RunSettings;
use crate::domain::{Entry, Health, Job, OracleSpec, Provenance, Setup, Site, digest_of};

/// What the jobs that enter one application, or one file, share.
struct Target {
    installation: Arc<Installation>,
    /// The application, as `file.py:name`, and how it starts. A function outside any has none.
    start: Option<(String, Start)>,
    /// All are wrapped at import, so that each fork can arm any of them.
    sites: BTreeSet<Site>,
    oracles: BTreeSet<String>,
    /// The sinks that requests may lead to, by their keys.
    goals: BTreeMap<String, protocol::Goal>,
    /// Those that calls of a library may lead to.
    library_goals: BTreeMap<String, protocol::Goal>,
    map: map::SharedMap,
    dead_ends: dead_ends::DeadEnds,
}

pub struct Runner {
    project: Arc<Project>,
    targets: HashMap<String, Target>,
    settings: RunSettings,
    /// Of the last commit.
    day: Option<String>,
    is_sandboxed: bool,
    provenance: Provenance,
    /// Made when a job first needs them. The others wait meanwhile.
    recordings: tokio::sync::Mutex<library::Recordings>,
    spare_time: spare_time::SpareTime,
}

/// What says which target to import, and how.
pub trait WayIn: Sync {
    fn entry(&self) -> Option<&Entry>;
    fn setup(&self) -> &Setup;
}

impl WayIn for OracleSpec {
    fn entry(&self) -> Option<&Entry> {
        self.entries.first()
    }

    fn setup(&self) -> &Setup {
        &self.setup
    }
}

impl WayIn for Job {
    fn entry(&self) -> Option<&Entry> {
        self.spec.entry()
    }

    fn setup(&self) -> &Setup {
        &self.spec.setup
    }
}

/// The application or file that it enters.
fn imported_by(way: &dyn WayIn) -> &str {
    way.entry().map_or("", |entry| entry.import_key())
}

fn entry_file(way: &dyn WayIn) -> &str {
    imported_by(way).split(':').next().unwrap_or_default()
}

/// Jobs with the same key can share one import of the target.
pub fn import_key(way: &dyn WayIn) -> String {
    let setup = way.setup();
    if setup.is_empty() { imported_by(way).to_owned() } else { format!("{} {}", imported_by(way), digest_of(setup)) }
}

impl Runner {
    /// Installs what these jobs need, and finds out how their applications start. `say` hears of slow steps.
    pub async fn prepare(
        project: Arc<Project>,
        jobs: &[Job],
        settings: &RunSettings,
        say: Say<'_>,
    ) -> Result<Self, SetupError> {
        Self::for_specs(project, &jobs.iter().map(|job| &job.spec).collect::<Vec<_>>(), settings, say).await
    }

    async fn for_specs(
        project: Arc<Project>,
        specs: &[&OracleSpec],
        settings: &RunSettings,
        say: Say<'_>,
    ) -> Result<Self, SetupError> {
        let ways: Vec<_> = specs.iter().map(|spec| *spec as &dyn WayIn).collect();
        let mut runner = Self::for_ways(project, &ways, settings, say).await?;
        for &spec in specs {
            if let Some(target) = runner.targets.get_mut(&import_key(spec)) {
                target.sites.extend(spec.sink.all_sites().cloned());
                target.oracles.insert(spec.oracle.clone());
                target.goals.extend(map::goal_of(spec, &runner.project).map(|goal| (goal.key.clone(), goal)));
                target.library_goals.extend(library::goal_of(spec).map(|goal| (goal.key.clone(), goal)));
            }
        }
        Ok(runner)
    }

    async fn for_ways(
        project: Arc<Project>,
        ways: &[&dyn WayIn],
        settings: &RunSettings,
        say: Say<'_>,
    ) -> Result<Self, SetupError> {
        let mut starter = Starter::new(&project, settings, say).await?;
        let mut targets: HashMap<String, Target> = HashMap::new();
        let mut starts: HashMap<(String, String), Start> = HashMap::new();
        for &way in ways {
            let (key, setup) = (import_key(way), way.setup());
            if !targets.contains_key(&key) {
                let is_route = matches!(way.entry(), Some(Entry::Route { .. }));
                let application = if is_route {
                    Some(imported_by(way).to_owned())
                } else {
                    application_around(&project, entry_file(way))
                };
                let mut start = None;
                if let Some(name) = application {
                    let start_key = (name.clone(), digest_of(setup));
                    if !starts.contains_key(&start_key) {
                        starts.insert(start_key.clone(), starter.start(Some(&name), setup).await?);
                        say(reason::of_start(&starts[&start_key].report));
                    }
                    // A function may work although its application does not.
                    start = Some((name, starts[&start_key].clone()))
                        .filter(|(_, start)| is_route || start.report.health > Health::Failed);
                }
                let installation = match &start {
                    Some((_, start)) => starter.installation_of(start).await?,
                    None => starter.install_for(entry_file(way), setup).await?,
                };
                targets.insert(
                    key.clone(),
                    Target {
                        installation,
                        start,
                        sites: BTreeSet::new(),
                        oracles: BTreeSet::new(),
                        goals: BTreeMap::new(),
                        library_goals: BTreeMap::new(),
                        map: Default::default(),
                        dead_ends: Default::default(),
                    },
                );
            }
        }
        let Revision { commit, modified, day, .. } = starter.revision;
        let provenance = Provenance { commit, modified, ..Provenance::default() };
        Ok(Self {
            project,
            targets,
            settings: settings.clone(),
            day,
            is_sandboxed: settings.sandbox,
            provenance,
            recordings: Default::default(),
            spare_time: Default::default(),
        })
    }
}

impl Target {
    fn assumptions(&self) -> &[String] {
        self.start.as_ref().map_or(&self.installation.departures, |(_, start)| &start.report.assumptions)
    }
}
