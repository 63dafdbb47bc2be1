//! Finds out, once for each application, how it starts: tries the candidates in turn, and repairs what each lacks.

mod attempt;
mod cache;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::packages::{self, Installation, Request, Say, SetupError};
use crate::config::RunSettings;
use crate::model::{Failure, Health, Setup, StartReport, Tried, digest_of};
use crate::source::{ApplicationReference, Project, Revision, application_references};
use attempt::Trial;
pub use attempt::{SAVED_FILES, START_DEADLINE};
use cache::Cache;

/// Settings are often read one at a time, and each that is missing costs a start.
const MAX_REPAIRS: usize = 48;

/// All that it takes to start an application again.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Start {
    /// In the runtime's own form.
    pub launch: Value,
    pub report: StartReport,
    folder: String,
    missing_modules: Vec<String>,
    packages: PathBuf,
    /// An archive of what the commands before the server left, which only the runtime reads.
    #[serde(skip)]
    pub saved_files: Option<Arc<[u8]>>,
}

pub struct Starter<'a> {
    project: &'a Arc<Project>,
    settings: &'a RunSettings,
    pub revision: Revision,
    say: Say<'a>,
    references: Vec<ApplicationReference>,
    installations: HashMap<Request, Arc<Installation>>,
    /// By the digest of the set-up that they were made under.
    caches: HashMap<String, Cache>,
    /// What each candidate came to, so that one which several applications share is tried once.
    outcomes: HashMap<String, Start>,
    /// Whether a start that the cache knows is made again, and not taken on trust.
    checks_again: bool,
}

impl<'a> Starter<'a> {
    pub async fn new(project: &'a Arc<Project>, settings: &'a RunSettings, say: Say<'a>) -> Result<Self, SetupError> {
        if settings.sandbox {
            crate::process::sandbox_support()?;
        }
        Ok(Self {
            revision: crate::runner::revision(project, settings.sandbox).await,
            references: application_references(project),
            project,
            settings,
            say,
            installations: HashMap::new(),
            caches: HashMap::new(),
            outcomes: HashMap::new(),
            checks_again: false,
        })
    }

    /// Every application of the checkout. Examples count only where nothing else is up.
    pub async fn start_all(mut self) -> Result<Vec<StartReport>, SetupError> {
        self.checks_again = true;
        let mut reports: Vec<StartReport> = Vec::new();
        let references = self.references.clone();
        let wanted = references.iter().map(Some).chain(references.is_empty().then_some(None));
        for reference in wanted {
            let name = reference.map(|one| one.name.as_str());
            let is_served = reports.iter().any(|report| report.serves.iter().any(|one| Some(one.as_str()) == name));
            let is_aside = reference.is_some_and(|one| one.is_aside) && reports.iter().any(StartReport::is_up);
            if is_served || is_aside {
                continue;
            }
            let settings = self.project.settings_for(name.unwrap_or_default());
            let setup = settings.map(|settings| settings.setup.clone()).unwrap_or_default();
            let own = self.start(name, &setup).await?.report;
            let others =
                self.outcomes.values().map(|start| &start.report).filter(|other| other.health == Health::Sound);
            let mut others: Vec<_> = others.filter(|other| other.serves.is_empty()).cloned().collect();
            others.sort_by(|one, other| one.entry.cmp(&other.entry));
            for report in [own].into_iter().chain(others) {
                if !reports.iter().any(|known| known.entry == report.entry) {
                    reports.push(report);
                }
            }
        }
        reports.sort_by_key(|report| !report.is_up());
        Ok(reports)
    }

    pub async fn install_for(&mut self, file: &str, setup: &Setup) -> Result<Arc<Installation>, SetupError> {
        self.install(folder_of(file), &[], setup).await
    }

    pub async fn installation_of(&mut self, start: &Start, setup: &Setup) -> Result<Arc<Installation>, SetupError> {
        self.install(&start.folder, &start.missing_modules, setup).await
    }

    async fn install(
        &mut self,
        folder: &str,
        missing: &[String],
        setup: &Setup,
    ) -> Result<Arc<Installation>, SetupError> {
        let request = Request { folder: folder.into(), python: setup.python.clone(), missing_modules: missing.into() };
        if !self.installations.contains_key(&request) {
            let installation =
                packages::install(self.project, &request, &self.revision, self.settings, self.say).await?;
            self.installations.insert(request.clone(), Arc::new(installation));
        }
        Ok(Arc::clone(&self.installations[&request]))
    }

    /// The best way to start what serves this application. With none named, whatever the checkout deploys.
    pub async fn start(&mut self, application: Option<&str>, setup: &Setup) -> Result<Start, SetupError> {
        if let Some(name) = application.filter(|name| self.references.iter().all(|known| known.name != *name)) {
            self.references.push(ApplicationReference { name: name.to_owned(), ..Default::default() });
        }
        let key = digest_of(&Setup { login: None, ..setup.clone() });
        let cache = self.caches.entry(key.clone()).or_insert_with(|| Cache::open(self.project, self.settings, &key));
        if let Some(known) = cache.find(application)
            && self.installation_of(&known, setup).await?.folder == known.packages
        {
            if !self.checks_again {
                return Ok(known);
            }
            let mut again = self.attempt(&known, application, setup).await?.start;
            if again.report.health >= known.report.health {
                again.report.tried = known.report.tried;
                return Ok(again);
            }
        }
        let best = self.search(application, setup).await?;
        if let Some(Err(cause)) = self.caches.get_mut(&key).map(|cache| cache.keep(&best)) {
            (self.say)(format!("how it starts could not be cached, and will be found out again next time: {cause}"));
        }
        Ok(best)
    }

    async fn search(&mut self, application: Option<&str>, setup: &Setup) -> Result<Start, SetupError> {
        let folder = folder_of(application.unwrap_or_default()).to_owned();
        let installation = self.install(&folder, &[], setup).await?;
        let (launches, problems) = match self.trial(&installation, application, setup).survey().await {
            Ok(found) => found,
            Err(failure) => (Vec::new(), vec![failure]),
        };
        let (mut best, mut tried): (Option<(usize, Start)>, Vec<Tried>) = (None, Vec::new());
        for launch in launches {
            let key = digest_of(&(&launch, &installation.folder, setup));
            if !self.outcomes.contains_key(&key) {
                let candidate = Start { launch, folder: folder.clone(), ..Start::default() };
                let outcome = self.repair(candidate, application, setup).await?;
                self.outcomes.insert(key.clone(), outcome);
            }
            let start = &self.outcomes[&key];
            let report = &start.report;
            let is_another = report.health > Health::Failed
                && application.is_some_and(|name| report.serves.iter().all(|served| served != name));
            let result = if is_another { "it serves another application" } else { report.reason() };
            tried.push(Tried { entry: report.entry.clone(), why: report.why.clone(), result: result.to_owned() });
            if !is_another && best.as_ref().is_none_or(|(_, best)| report.health > best.report.health) {
                best = Some((tried.len() - 1, start.clone()));
                if report.health == Health::Sound {
                    break;
                }
            }
        }
        let mut start = match best {
            Some((position, start)) => {
                tried.remove(position);
                start
            }
            None => {
                let usual = "no Dockerfile, Procfile, wsgi.py, console script or application in the source starts it";
                let failure =
                    Failure { reason: problems.first().map_or(usual, |one| one).into(), ..Failure::default() };
                let entry = application.unwrap_or("none").to_owned();
                let report = StartReport { entry, failure: Some(failure), ..StartReport::default() };
                Start { report, folder, ..Start::default() }
            }
        };
        start.report.tried = tried;
        start.report.assumptions.extend(problems);
        Ok(start)
    }

    /// Goes on for as long as a failure shows what was missing.
    async fn repair(
        &mut self,
        mut start: Start,
        application: Option<&str>,
        setup: &Setup,
    ) -> Result<Start, SetupError> {
        let mut best: Option<Start> = None;
        for round in 0..=MAX_REPAIRS {
            if round == 0 {
                (self.say)(format!("starting `{}`", start.launch["entry"].as_str().unwrap_or_default()));
            }
            let attempt = self.attempt(&start, application, setup).await?;
            let report = &attempt.start.report;
            let (health, reason) = (report.health, report.reason().to_owned());
            // Of two failures the later has come further. Of two that answer, the earlier has taken less for granted.
            if best.as_ref().is_none_or(|best| health > best.report.health || best.report.health == Health::Failed) {
                best = Some(attempt.start);
            }
            if health == Health::Sound {
                break;
            }
            let module = attempt.missing_module.filter(|module| !start.missing_modules.contains(module));
            let with_module: Vec<_> = start.missing_modules.iter().cloned().chain(module.clone()).collect();
            match (module, attempt.repaired) {
                (Some(module), _)
                    if self.install(&start.folder, &with_module, setup).await?.provided_modules.contains(&module) =>
                {
                    start.missing_modules = with_module;
                }
                (_, Some(launch)) => start.launch = launch,
                _ => break,
            }
            if round == MAX_REPAIRS {
                let assumptions = best.iter_mut().map(|best| &mut best.report.assumptions);
                assumptions.for_each(|all| all.push(format!("no more than {MAX_REPAIRS} repairs were tried")));
            } else {
                (self.say)(format!("repairing, and starting again: {reason}"));
            }
        }
        Ok(best.unwrap_or(start))
    }

    async fn attempt(
        &mut self,
        start: &Start,
        application: Option<&str>,
        setup: &Setup,
    ) -> Result<attempt::Attempt, SetupError> {
        let installation = self.installation_of(start, setup).await?;
        Ok(self.trial(&installation, application, setup).check(start).await)
    }

    fn trial<'b>(
        &'b self,
        installation: &'b Installation,
        application: Option<&'b str>,
        setup: &'b Setup,
    ) -> Trial<'b> {
        let (project, references, is_sandboxed) = (self.project, &self.references[..], self.settings.sandbox);
        Trial { project, installation, application, references, setup, is_sandboxed }
    }
}

/// Of a file, or of `file.py:name`.
fn folder_of(file: &str) -> &str {
    file.rsplit_once('/').map_or("", |(folder, _)| folder)
}
