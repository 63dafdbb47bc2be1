//! Runs jobs on Python targets.

mod host;
mod packages;
mod reason;
mod server;
mod slot;
mod visit;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

pub use packages::{Declared, Installer, Interpreter, SetupError, Tools, bandit};
use packages::{Installation, Request, Say};
pub use slot::PythonSlot;
pub use visit::{Visit, Visitor};

use super::revision;
use crate::config::RunSettings;
use crate::model::{Job, Provenance, Site, digest_of};
use crate::process::sandbox_support;
use crate::source::Project;

/// What the jobs that enter one application, or one file, share.
struct Target {
    installation: Arc<Installation>,
    /// All are wrapped at import, so that each fork can arm any of them.
    sites: BTreeSet<Site>,
    oracles: BTreeSet<String>,
}

pub struct Runner {
    project: Arc<Project>,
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
        let revision = revision(&project, settings.sandbox).await;
        let mut targets: HashMap<String, Target> = HashMap::new();
        let mut installations: HashMap<Request, Arc<Installation>> = HashMap::new();
        for job in jobs {
            let folder = entry_file(job).rsplit_once('/').map_or("", |(folder, _)| folder).to_owned();
            let request = Request { folder, ..Request::default() };
            if !installations.contains_key(&request) {
                let installation = packages::install(&project, &request, &revision, settings, say).await?;
                installations.insert(request.clone(), Arc::new(installation));
            }
            let target = targets.entry(import_key(job)).or_insert_with(|| Target {
                installation: Arc::clone(&installations[&request]),
                sites: BTreeSet::new(),
                oracles: BTreeSet::new(),
            });
            target.sites.extend(job.spec.sink.all_sites().cloned());
            target.oracles.insert(job.spec.oracle.clone());
        }
        let provenance = Provenance { commit: revision.commit, modified: revision.modified, ..Provenance::default() };
        Ok(Self { project, targets, is_sandboxed: settings.sandbox, provenance })
    }
}
