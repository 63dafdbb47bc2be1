//! Finds out, once for each application, how it starts: tries the candidates in turn, and repairs what each lacks.

mod attempt;
mod cache;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::packages::{Installation, Packages, Request, Say, SetupError};
use super::servers::Installed;
use crate::checkout::Revision;
use crate::config::RunSettings;
use crate::domain::{Failure, Health, Setup, StartReport, Tried, digest_of};
use crate::lang::python::source::{ApplicationReference, Project, application_references, is_test};
use attempt::Trial;
pub use attempt::{SAVED_FILES, START_DEADLINE};
use cache::Cache;

/// Settings are often read one at a time, and each that is missing costs a start.
const MAX_REPAIRS: usize = 48;
/// In a row, with no change in the failure.
const MAX_FRUITLESS_REPAIRS: usize = 6;
/// A page that fails alike under so many entries fails for a reason of its own.
const MAX_SAME_FAILURES: usize = 2;

const SERVES_ANOTHER: &str = "it serves another application";

/// All that it takes to start an application again.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Start {
    /// In the runtime's own form.
    pub launch: Value,
    pub report: StartReport,
    pub(super) request: Request,
    packages: PathBuf,
    /// A digest of the checkout that it was checked on.
    source: String,
    #[serde(skip)]
    pub saved: Saved,
}

/// Archives of what the commands before the server left.
#[derive(Clone, Default)]
pub struct Saved {
    /// Only the runtime reads it.
    pub files: Option<Arc<[u8]>>,
    /// PostgreSQL's.
    pub databases: Option<Arc<[u8]>>,
}

pub struct Starter<'a> {
    project: &'a Arc<Project>,
    settings: &'a RunSettings,
    pub revision: Revision,
    /// A digest of the checkout.
    source: String,
    say: Say<'a>,
    references: Vec<ApplicationReference>,
    packages: Packages<'a>,
    /// By the digest of the set-up that they were made under.
    caches: HashMap<String, Cache>,
    /// What each candidate came to, so that one which several applications share is tried once.
    outcomes: HashMap<String, Start>,
    /// What the last attempt saved. The next may spare itself the migrations.
    latest_saved: Saved,
    servers: &'static Installed,
    /// Whether a start that the cache knows is made again, and not taken on trust.
    checks_again: bool,
}

impl<'a> Starter<'a> {
    pub async fn new(project: &'a Arc<Project>, settings: &'a RunSettings, say: Say<'a>) -> Result<Self, SetupError> {
        if settings.sandbox {
            crate::process::sandbox_support()?;
        }
        let revision = crate::checkout::revision(&project.tree, settings.sandbox).await;
        Ok(Self {
            packages: Packages::new(project, settings, revision.day.clone(), say),
            revision,
            source: project.tree.digest(),
            references: application_references(project),
            project,
            settings,
            say,
            caches: HashMap::new(),
            outcomes: HashMap::new(),
            latest_saved: Saved::default(),
            servers: Installed::find(settings.sandbox).await,
            checks_again: false,
        })
    }

    /// Every application of the checkout. Examples count only where nothing else is up.
    pub async fn start_all(&mut self) -> Result<Vec<StartReport>, SetupError> {
        self.checks_again = true;
        let mut reports: Vec<StartReport> = Vec::new();
        let references = self.references.clone();
        let wanted = references.iter().map(Some).chain(references.is_empty().then_some(None));
        for reference in wanted {
            let name = reference.map(|one| one.name.as_str());
            let is_served = reports.iter().any(|report| report.serves.iter().any(|one| Some(one.as_str()) == name));
            let is_spare = reference.is_some_and(|one| one.is_aside) && reports.iter().any(StartReport::is_up);
            // That a test's server starts says nothing of the product. A demo may be all that serves a reusable one.
            let is_tests = |name: &str| is_test(name.split(':').next().unwrap_or(name));
            let is_fixture = name.is_some_and(is_tests) && references.iter().any(|one| !is_tests(&one.name));
            if is_served || is_spare || is_fixture {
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
        self.packages.install(&request_for(file, setup)).await
    }

    pub async fn installation_of(&mut self, start: &Start) -> Result<Arc<Installation>, SetupError> {
        self.packages.install(&start.request).await
    }

    /// The best way to start what serves this application. With none named, whatever the checkout deploys.
    pub async fn start(&mut self, application: Option<&str>, setup: &Setup) -> Result<Start, SetupError> {
        if let Some(name) = application.filter(|name| self.references.iter().all(|known| known.name != *name)) {
            self.references.push(ApplicationReference { name: name.to_owned(), ..Default::default() });
        }
        let key = digest_of(&Setup { login: None, ..setup.clone() });
        let cache = self
            .caches
            .entry(key.clone())
            .or_insert_with(|| Cache::open(self.project, self.settings, self.servers, &key));
        let mut after_edit = None;
        if let Some(known) = cache.find(application)
            && self.installation_of(&known).await?.folder() == known.packages
        {
            if known.source != self.source {
                after_edit = self.after_edit(known, application, setup).await?;
            } else if !self.checks_again {
                return Ok(known);
            } else if let Some(again) = self.again(known, application, setup).await? {
                return Ok(again);
            }
        }
        let found = match after_edit {
            Some(start) => start,
            None => self.search(application, setup).await?,
        };
        let best = Start { source: self.source.clone(), ..found };
        if let Some(Err(cause)) = self.caches.get_mut(&key).map(|cache| cache.keep(&best)) {
            (self.say)(format!("how it starts could not be cached, and will be found out again next time: {cause}"));
        }
        Ok(best)
    }

    /// Keeps the repairs, and runs the commands before the server anew, since the edit may be to a migration.
    async fn after_edit(
        &mut self,
        known: Start,
        application: Option<&str>,
        setup: &Setup,
    ) -> Result<Option<Start>, SetupError> {
        if self.checks_again || known.report.health < Health::Sound {
            return Ok(None);
        }
        (self.say)(format!("starting `{}` as before the edit", known.report.entry));
        let assumed = known.report.assumptions.clone();
        let again = self.again(Start { saved: Saved::default(), ..known }, application, setup).await?;
        // The rest came from the search, such as that a better launch failed, and only a search can tell if it still holds.
        let mut again = again.filter(|again| assumed.iter().all(|one| again.report.assumptions.contains(one)));
        if let Some(again) = &mut again {
            again.report.application = application.map(str::to_owned);
        }
        Ok(again)
    }

    /// None if it does less well than it did.
    async fn again(
        &mut self,
        known: Start,
        application: Option<&str>,
        setup: &Setup,
    ) -> Result<Option<Start>, SetupError> {
        let mut again = self.attempt(&known, application, setup).await?.start;
        again.report.tried = known.report.tried;
        Ok((again.report.health >= known.report.health).then_some(again))
    }

    async fn search(&mut self, application: Option<&str>, setup: &Setup) -> Result<Start, SetupError> {
        self.latest_saved = Saved::default();
        let request = request_for(application.unwrap_or_default(), setup);
        let installation = self.packages.install(&request).await?;
        let (launches, problems) = match self.trial(&installation, application, setup).survey().await {
            Ok(found) => found,
            Err(failure) => (Vec::new(), vec![failure]),
        };
        let (mut best, mut tried): (Option<(usize, Start)>, Vec<Tried>) = (None, Vec::new());
        for launch in launches {
            let key = digest_of(&(&launch, installation.folder(), setup));
            if !self.outcomes.contains_key(&key) {
                let saved = self.latest_saved.clone();
                let candidate = Start { launch, saved, request: request.clone(), ..Start::default() };
                let outcome = self.repair(candidate, application, setup).await?;
                self.outcomes.insert(key.clone(), outcome);
            }
            let start = &self.outcomes[&key];
            let report = &start.report;
            let is_another = report.health > Health::Failed
                && application.is_some_and(|name| report.serves.iter().all(|served| served != name));
            let result = if is_another { SERVES_ANOTHER } else { report.reason() };
            tried.push(Tried { entry: report.entry.clone(), why: report.why.clone(), result: result.to_owned() });
            if !is_another && best.as_ref().is_none_or(|(_, best)| report.health > best.report.health) {
                best = Some((tried.len() - 1, start.clone()));
            }
            let repeats = tried.iter().filter(|one| one.result == result).count();
            let is_stuck = report.health > Health::Failed && repeats >= MAX_SAME_FAILURES;
            if !is_another && (report.health == Health::Sound || is_stuck) {
                break;
            }
        }
        let mut start = match best {
            Some((position, mut start)) => {
                tried.remove(position);
                let better = tried[..position].iter().find(|one| one.result != SERVES_ANOTHER && start.report.is_up());
                start.report.assumptions.extend(better.map(|Tried { entry, why, .. }| {
                    format!("it is not started by `{entry}` ({why}), which failed, so any checks that only that adds are missing")
                }));
                start
            }
            None => {
                let usual = "no Dockerfile, Procfile, wsgi.py, console script or application in the source starts it";
                let failure =
                    Failure { reason: problems.first().map_or(usual, |one| one).into(), ..Failure::default() };
                let entry = application.unwrap_or("none").to_owned();
                let report = StartReport { entry, failure: Some(failure), ..StartReport::default() };
                Start { report, request, ..Start::default() }
            }
        };
        start.report.tried = tried;
        start.report.application = application.map(str::to_owned);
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
        let (mut best, mut fruitless): (Option<Start>, usize) = (None, 0);
        for round in 0..=MAX_REPAIRS {
            if round == 0 {
                (self.say)(format!("starting `{}`", start.launch["entry"].as_str().unwrap_or_default()));
            }
            let attempt = self.attempt(&start, application, setup).await?;
            start.saved.clone_from(&attempt.start.saved);
            self.latest_saved.clone_from(&start.saved);
            let report = &attempt.start.report;
            let (health, reason) = (report.health, report.reason().to_owned());
            // Of two failures the later has come further. Of two that answer, the earlier has taken less for granted.
            match &mut best {
                Some(best) if health <= best.report.health && best.report.is_up() => {}
                // The first log is not muddied by repairs that changed nothing.
                Some(best) if health == best.report.health && best.report.reason() == reason => {
                    best.report.assumptions = attempt.start.report.assumptions;
                    fruitless += 1;
                }
                _ => (best, fruitless) = (Some(attempt.start), 0),
            }
            // A set-up command that runs out of time would do so again, for minutes.
            let is_stuck_in_setup = reason.starts_with("the set-up command") && reason.contains("` took more than ");
            if health == Health::Sound || fruitless == MAX_FRUITLESS_REPAIRS || is_stuck_in_setup {
                break;
            }
            if let Some(request) = self.other_packages(&start, attempt.missing_module, attempt.blames_python).await? {
                // With other packages the same commands may come to something else.
                (start.request, start.saved) = (request, Saved::default());
            } else if let Some(launch) = attempt.repaired {
                start.launch = launch;
            } else {
                break;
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

    /// With the missing module, or on the oldest interpreter and then the newest.
    async fn other_packages(
        &mut self,
        start: &Start,
        missing_module: Option<String>,
        blames_python: bool,
    ) -> Result<Option<Request>, SetupError> {
        let mut request = start.request.clone();
        if let Some(module) = missing_module.filter(|module| !request.missing_modules.contains(module)) {
            request.missing_modules.push(module.clone());
            if self.packages.install(&request).await?.provided_modules.contains(&module) {
                return Ok(Some(request));
            }
        }
        let current = self.installation_of(start).await?.tools.interpreter.minor;
        let untried =
            [u8::MIN, u8::MAX].into_iter().filter(|minor| blames_python && Some(*minor) > start.request.nearest_minor);
        for minor in untried {
            let request = Request { nearest_minor: Some(minor), ..start.request.clone() };
            if self.packages.install(&request).await?.tools.interpreter.minor != current {
                return Ok(Some(request));
            }
        }
        Ok(None)
    }

    async fn attempt(
        &mut self,
        start: &Start,
        application: Option<&str>,
        setup: &Setup,
    ) -> Result<attempt::Attempt, SetupError> {
        let installation = self.installation_of(start).await?;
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

/// For a file, or for `file.py:name`.
pub(super) fn request_for(file: &str, setup: &Setup) -> Request {
    let folder = file.rsplit_once('/').unwrap_or_default().0.to_owned();
    Request { folder, python: setup.python.clone(), ..Request::default() }
}
