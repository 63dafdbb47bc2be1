//! Runs jobs on Python targets.

mod bandit;
mod environment;
mod host;
mod installer;
mod interpreter;
mod known_packages;
mod manifests;
mod reason;
mod relaxing;
mod requirements;
mod server;
mod slot;
mod visit;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

pub use bandit::bandit;
use environment::{Environment, Say};
pub use environment::{SetupError, Tools};
pub use installer::Installer;
pub use interpreter::Interpreter;
use known_packages::is_dated;
pub use requirements::Declared;
pub use slot::PythonSlot;
pub use visit::{Visit, Visitor};

use super::revision;
use crate::config::RunSettings;
use crate::model::{Job, Provenance, Site, digest_of};
use crate::process::sandbox_support;
use crate::source::{Project, Revision};

/// What the jobs that enter one application, or one file, share.
struct Target {
    environment: Arc<Environment>,
    /// All are wrapped at import, so that each fork can arm any of them.
    sites: BTreeSet<Site>,
    oracles: BTreeSet<String>,
}

pub struct Runner {
    project: Arc<Project>,
    tools: Tools,
    targets: HashMap<String, Target>,
    is_sandboxed: bool,
    provenance: Provenance,
}

/// The application or file that the job enters.
fn imported_by(job: &Job) -> &str {
    job.spec.entries.first().map_or("", |entry| entry.import_key())
}

fn entry_file(job: &Job) -> &str {
    imported_by(job).split(':').next().unwrap_or_default()
}

/// Jobs with the same key can share one import of the target.
pub fn import_key(job: &Job) -> String {
    let setup = &job.spec.setup;
    if setup.is_empty() { imported_by(job).to_owned() } else { format!("{} {}", imported_by(job), digest_of(setup)) }
}

impl Runner {
    /// Finds an interpreter and builds the environments that these jobs need. `say` hears of slow steps.
    pub async fn prepare(
        project: Arc<Project>,
        jobs: &[Job],
        settings: &RunSettings,
        say: Say<'_>,
    ) -> Result<Self, SetupError> {
        if settings.sandbox {
            sandbox_support()?;
        }
        let Revision { commit, day, modified } = revision(&project, settings.sandbox).await;
        let mut declared: HashMap<&str, Declared> = HashMap::new();
        for file in jobs.iter().map(entry_file) {
            declared.entry(file).or_insert_with(|| Declared::read(&project, file).completed(day.as_deref()));
        }
        let mut interpreter = Interpreter::choose(Some(&project), settings.python.as_deref()).await?;
        if declared.values().any(|one| is_dated(&one.requirements))
            && let Some(older) = interpreter.oldest_before(&project).await
        {
            say(format!("using Python {}, which is nearest to the age of the pins", older.version));
            interpreter = older;
        }
        let provide = async |interpreter| {
            let tools = Tools::provide(interpreter, say).await?;
            targets_of(&declared, jobs, &tools, settings.allow_builds, say).await.map(|targets| (tools, targets))
        };
        let misfits = |targets: &HashMap<String, Target>| {
            targets.values().map(|target| target.environment.misfits).sum::<usize>()
        };
        let (mut tools, mut targets) = provide(interpreter).await?;
        if misfits(&targets) > 0 {
            let first = &tools.interpreter;
            for other in [first.oldest_before(&project).await, first.newest_after(&project).await].into_iter().flatten()
            {
                if misfits(&targets) > 0
                    && let Ok((other_tools, other_targets)) = provide(other).await
                    && misfits(&other_targets) < misfits(&targets)
                {
                    say(format!(
                        "using Python {}, for which more of the pins install",
                        other_tools.interpreter.version
                    ));
                    (tools, targets) = (other_tools, other_targets);
                }
            }
        }
        let provenance =
            Provenance { commit, modified, python: tools.interpreter.version.clone(), ..Provenance::default() };
        Ok(Self { project, tools, targets, is_sandboxed: settings.sandbox, provenance })
    }
}

async fn targets_of(
    declared: &HashMap<&str, Declared>,
    jobs: &[Job],
    tools: &Tools,
    allow_builds: bool,
    say: Say<'_>,
) -> Result<HashMap<String, Target>, SetupError> {
    let mut targets: HashMap<String, Target> = HashMap::new();
    let mut environments: HashMap<Declared, Arc<Environment>> = HashMap::new();
    for job in jobs {
        let key = import_key(job);
        if !targets.contains_key(&key) {
            let declared = &declared[entry_file(job)];
            if !environments.contains_key(declared) {
                let built = Environment::provide(tools, declared, allow_builds, say).await?;
                environments.insert(declared.clone(), Arc::new(built));
            }
            let environment = Arc::clone(&environments[declared]);
            targets.insert(key.clone(), Target { environment, sites: BTreeSet::new(), oracles: BTreeSet::new() });
        }
        if let Some(target) = targets.get_mut(&key) {
            target.sites.extend(job.spec.sink.all_sites().cloned());
            target.oracles.insert(job.spec.oracle.clone());
        }
    }
    Ok(targets)
}
