//! Runs the project's own tests for the lines that the crawler missed. They only propose: nothing here is a proof.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use super::packages::{Installation, Packages, Request, Role, Say};
use super::protocol::{Found, Goal};
use super::server::Peer;
use super::start::{SAVED_FILES, START_DEADLINE, Start, request_for};
use super::{Runner, Target, WayIn, entry_file, import_key};
use crate::checkout::Scratch;
use crate::domain::text::abridged;
use crate::domain::{Entry, ScenarioStep};
use crate::lang::python::source::{Module, Project, is_test};

/// Processor time for all of one application's tests.
const SECONDS: f64 = 45.0;
/// The tests are run again when they turn out to lack a module.
const MAX_ROUNDS: usize = 5;

/// A flagged line that no scenario has run.
#[derive(Default, Serialize)]
pub struct Line {
    file: String,
    line: u32,
    /// The paths of the routes that are known to lead there.
    routes: BTreeSet<String>,
    /// In a library, the entries that do, and those of them whose receiver holds the input.
    targets: Vec<String>,
    filled_by_receiver: Vec<String>,
}

impl Line {
    pub fn of(goal: &Goal, found: &Found) -> Option<Self> {
        let site = goal.sink.sites.first()?;
        let routes = goal.entries.iter().chain(&found.scenarios).filter_map(|entry| match entry {
            Entry::Route { path, .. } if path.starts_with('/') => Some(path.clone()),
            _ => None,
        });
        Some(Self { file: site.file.clone(), line: site.span[0], routes: routes.collect(), ..Self::default() })
    }

    pub fn in_library(goal: &Goal) -> Option<Self> {
        let has_slots = |entry: &&Entry| matches!(entry, Entry::Function { slots, .. } if !slots.is_empty());
        Some(Self {
            targets: goal.entries.iter().map(Entry::to_string).collect(),
            filled_by_receiver: goal.entries.iter().filter(has_slots).map(Entry::to_string).collect(),
            ..Self::of(goal, &Found::default())?
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Proposed {
    /// The best for each goal come first.
    pub proposals: Vec<Vec<ScenarioStep>>,
    /// In a library, the calls for each goal.
    pub calls: Vec<Vec<Vec<String>>>,
    /// What was run, what failed, and what was left out.
    pub notes: Vec<String>,
}

#[derive(Deserialize)]
struct Recorded {
    #[serde(flatten)]
    proposed: Proposed,
    /// Empty once every goal is reached.
    #[serde(default)]
    missing_modules: Vec<String>,
    seconds: f64,
}

struct Suite<'a> {
    runner: &'a Runner,
    way: &'a dyn WayIn,
    /// The file and the name of the only test to run.
    named: Option<&'a (String, String)>,
    /// The application, and how it starts. A library has none.
    start: Option<&'a (String, Start)>,
    goals: &'a [Line],
    tests: Vec<&'a Module>,
    is_django: bool,
}

/// A failure is one of the notes, since the job goes on without the tests.
pub async fn propose(
    runner: &Runner,
    way: &dyn WayIn,
    goals: &[Line],
    named: Option<&(String, String)>,
    say: Say<'_>,
) -> Proposed {
    let tests: Vec<_> = runner.project.modules.iter().filter(|module| holds_tests(module)).collect();
    // A library may have examples instead.
    let has_any = |target: &&Target| !goals.is_empty() && (target.start.is_none() || !tests.is_empty());
    let Some(target) = runner.targets.get(&import_key(way)).filter(has_any) else { return Proposed::default() };
    let start = target.start.as_ref();
    let mut packages = start.iter().flat_map(|(_, start)| start.report.versions.packages.keys());
    let is_django = packages.any(|name| name.eq_ignore_ascii_case("django"));
    let suite = Suite { runner, way, named, start, goals, tests, is_django };
    let mut proposed = Proposed::default();
    if let Err(failure) = suite.run(target.installation.tools.interpreter.minor, say, &mut proposed).await {
        proposed.notes.push(format!("the project's tests could not be run: {failure}"));
    }
    proposed
}

fn holds_tests(module: &Module) -> bool {
    let name = module.file.rsplit('/').next().unwrap_or_default();
    let has_cases = || module.text.contains("def test") || (name.starts_with("test") && module.text.contains("class "));
    (is_test(&module.file) || name.starts_with("tests_")) && name != "conftest.py" && has_cases()
}

/// The top-level modules that the tests and their helpers import from outside the checkout.
fn imported_by_tests(project: &Project) -> BTreeSet<&str> {
    let modules = project.modules.iter().enumerate().filter(|(_, module)| is_test(&module.file));
    let imports = modules.flat_map(|(index, module)| module.imports.iter().map(move |name| (index, name)));
    let tops = imports.filter_map(|(index, name)| Some((index, name.split('.').next()?)));
    tops.filter(|(index, top)| project.imported(*index, top).is_none()).map(|(_, top)| top).collect()
}

impl Suite<'_> {
    /// Django's own runner needs no package, and is what a project that shows no sign of pytest is written for.
    fn uses_pytest(&self) -> bool {
        let is_sign = |file: &str| ["conftest.py", "pytest.ini"].contains(&file.rsplit('/').next().unwrap_or(file));
        let project = &self.runner.project;
        !self.is_django || project.tree.regular_files().any(is_sign) || imported_by_tests(project).contains("pytest")
    }

    async fn run(&self, minor: u8, say: Say<'_>, proposed: &mut Proposed) -> Result<(), String> {
        let Runner { project, settings, day, .. } = self.runner;
        let mut packages = Packages::new(project, settings, day.clone(), say);
        let usual = self
            .start
            .map_or_else(|| request_for(entry_file(self.way), self.way.setup()), |(_, start)| start.request.clone());
        let with_pytest = self.uses_pytest() && !self.tests.is_empty();
        let mut request = Request { nearest_minor: Some(minor), with_pytest, ..usual };
        request.missing_modules.extend(imported_by_tests(project).into_iter().map(str::to_owned));
        let (mut missing, mut seconds) = (BTreeSet::new(), SECONDS);
        for round in 1..=MAX_ROUNDS {
            let installation = packages.install(&request).await.map_err(|failure| failure.to_string())?;
            say(format!("running the project's tests{}", if self.start.is_none() { " and examples" } else { "" }));
            let recorded = self.record(&installation, &missing, seconds).await?;
            // What an earlier round found stands behind what this one did, with more of the packages.
            let Proposed { proposals: earlier, calls, .. } = std::mem::replace(proposed, recorded.proposed);
            for (later, earlier) in proposed.calls.iter_mut().zip(calls) {
                later.extend(earlier.into_iter().filter(|one| !later.contains(one)).collect::<Vec<_>>());
            }
            let earlier: Vec<_> = earlier.into_iter().filter(|one| !proposed.proposals.contains(one)).collect();
            proposed.proposals.extend(earlier);
            seconds -= recorded.seconds;
            let new: Vec<_> = recorded.missing_modules.into_iter().filter(|one| missing.insert(one.clone())).collect();
            if new.is_empty() {
                break;
            }
            if round == MAX_ROUNDS || seconds <= 0.0 {
                proposed.notes.push(format!("the tests were not run again with {}", new.join(", ")));
                break;
            }
            request.missing_modules.extend(new);
        }
        Ok(())
    }

    /// Of the `missing` modules, those that are still not there become stubs.
    async fn record(
        &self,
        installation: &Installation,
        missing: &BTreeSet<String>,
        seconds: f64,
    ) -> Result<Recorded, String> {
        let scratch = self.scratch().await.map_err(|cause| format!("the scratch copy could not be made ({cause})"))?;
        let tests: Vec<_> = self.tests.iter().map(|module| &module.file).collect();
        let all = self.runner.project.modules.iter().map(|module| &module.file);
        let (application, launch) = self.start.map(|(application, start)| (application, &start.launch)).unzip();
        let files: Vec<_> = self.runner.project.tree.regular_files().filter(|_| launch.is_none()).collect();
        let request = json!({
            "root": scratch.root, "scratch": scratch.writable_root, "packages": installation.runtime_setup,
            "setup": self.way.setup(), "named": self.named, "application": application, "launch": launch, "files": files,
            "goals": self.goals, "tests": tests, "sources": all.filter(|file| !tests.contains(file)).collect::<Vec<_>>(),
            "is_django": self.is_django, "uses_pytest": self.uses_pytest(), "missing": missing, "seconds": seconds,
        });
        let failed = |process_error| format!("they {process_error}");
        let saved_databases = self.start.and_then(|(_, start)| start.saved.databases.clone());
        let mut peer =
            Peer::start(Role::ProjectTests, installation, &scratch, self.runner.is_sandboxed, saved_databases)
                .await
                .map_err(failed)?;
        let answer = async {
            peer.send(&request).await?;
            peer.receive_as(Instant::now() + START_DEADLINE).await
        };
        let answer = answer.await.map_err(|process_error| {
            let errors = scratch.portable(&peer.take_errors());
            let last = errors.lines().rfind(|line| !line.trim().is_empty());
            failed(process_error) + &last.map(|line| format!(" after `{}`", abridged(line, 160))).unwrap_or_default()
        });
        peer.end().await;
        answer
    }

    async fn scratch(&self) -> io::Result<Scratch> {
        let (project, saved_files) =
            (Arc::clone(&self.runner.project), self.start.and_then(|(_, start)| start.saved.files.clone()));
        let made = tokio::task::spawn_blocking(move || {
            let scratch = Scratch::create(&project.tree)?;
            saved_files.map_or(Ok(()), |content| scratch.write(SAVED_FILES, &content)).map(|()| scratch)
        });
        made.await.map_err(io::Error::other).flatten()
    }
}
