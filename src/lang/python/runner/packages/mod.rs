//! Chooses an interpreter, and installs the packages that a project ships into a cached folder of ours.

mod bandit;
mod cache;
mod complaint;
mod declared;
mod error;
mod installer;
mod interpreter;
mod known_packages;
mod manifests;
mod plan;
mod requirement;
mod resolution;
mod setup_script;
mod sources;
mod tools;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use bandit::bandit;
pub(super) use cache::{Cached, cached};
use declared::Declared;
pub use error::SetupError;
pub use installer::Installer;
pub use interpreter::Interpreter;
use interpreter::{Interpreters, Preference};
use manifests::Evaluated;
use plan::InstallPlan;
use requirement::normalised;
use resolution::Resolution;
pub use tools::{Role, Tools};

use crate::config::RunSettings;
use crate::domain::digest_of;
use crate::domain::text::counted;
use crate::lang::python::source::Project;

/// Hears of slow steps.
pub type Say<'a> = &'a (dyn Fn(String) + Sync);

/// What to install for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Request {
    /// The folder of the entry's file, relative to the source root. The manifests at and above it count.
    pub folder: String,
    /// The version that oraculum.toml names, such as `3.12`.
    pub python: Option<String>,
    /// The version of Python 3 to come nearest to, after a start has failed on the usual one.
    pub nearest_minor: Option<u8>,
    /// Modules that a start failed for want of, by their dotted names.
    pub missing_modules: Vec<String>,
    /// With the plugins that the project declares for it.
    #[serde(default)]
    pub with_pytest: bool,
}

/// An interpreter, with our packages and the project's.
pub struct Installation {
    pub tools: Arc<Tools>,
    packages: Cached<()>,
    /// Where the versions come from, such as `uv.lock`.
    pub origin: String,
    /// Where it differs from what the project ships.
    pub departures: Vec<String>,
    /// The requirements that could not be installed.
    pub left_out: Vec<String>,
    /// Those of the request's missing modules for which a package was installed.
    pub provided_modules: Vec<String>,
    /// For `packages.install` in the runtime.
    pub runtime_setup: serde_json::Value,
}

impl Installation {
    /// Holds the project's packages. Its name changes whenever its content would.
    pub fn folder(&self) -> &Path {
        &self.packages.folder
    }
}

/// Makes the installations of one checkout, and finds nothing out twice.
pub struct Packages<'a> {
    project: &'a Project,
    settings: &'a RunSettings,
    /// Of the last commit.
    day: Option<String>,
    say: Say<'a>,
    interpreters: Interpreters,
    installer: Option<Arc<Installer>>,
    tools: HashMap<PathBuf, Arc<Tools>>,
    evaluated: BTreeMap<String, Evaluated>,
    installations: HashMap<Request, Arc<Installation>>,
}

/// The requirements of an entry in this folder, as far as they can be read without running anything.
pub fn requirements(project: &Project, folder: &str) -> Result<Vec<String>, SetupError> {
    let declared = Declared::read(project, folder, &BTreeMap::new())?;
    let wanted = InstallPlan::new(project, &declared, &[]).0.wanted;
    let is_of_an_index =
        |name: &String| declared.sources.get(name).is_none_or(|one| matches!(one, manifests::Source::Index(_)));
    Ok(wanted.iter().filter(|one| is_of_an_index(&one.name)).map(ToString::to_string).collect())
}

impl<'a> Packages<'a> {
    pub fn new(project: &'a Project, settings: &'a RunSettings, day: Option<String>, say: Say<'a>) -> Self {
        let (interpreters, installer, tools, evaluated, installations) = Default::default();
        Self { project, settings, day, say, interpreters, installer, tools, evaluated, installations }
    }

    pub async fn install(&mut self, request: &Request) -> Result<Arc<Installation>, SetupError> {
        if !self.installations.contains_key(request) {
            let installation = Box::pin(self.make(request)).await?;
            self.installations.insert(request.clone(), Arc::new(installation));
        }
        Ok(Arc::clone(&self.installations[request]))
    }

    async fn make(&mut self, request: &Request) -> Result<Installation, SetupError> {
        let declared = self.read(request).await?;
        let (mut plan, added) = InstallPlan::new(self.project, &declared, &request.missing_modules);
        if request.with_pytest {
            plan.add_pytest(&declared);
        }
        let preference = self.preference(request, &declared, &plan);
        let tools = self.tools_for(&preference).await?;
        let installer = self.installer(&tools.interpreter).await?;
        (plan.day, plan.allows_builds) = (self.day.clone(), self.settings.allow_builds);
        tools.interpreter.packages.iter().for_each(|package| plan.exclude(&normalised(package)));
        let mut withheld = sources::withhold_foreign(&mut plan, &declared, &installer).await?;
        withheld.sort();
        let (tools, resolved) = self.resolve(&plan, &preference, tools).await?;
        let (resolution, interpreter, say) = (&resolved.receipt, &tools.interpreter, self.say);
        let install = async |into: &Path| {
            if resolution.pins.is_empty() {
                return Ok(());
            }
            say(format!("installing {} (once)", counted(resolution.pins.len(), "package")));
            resolution.install(&installer, interpreter, plan.allows_builds, &resolved.folder, into).await
        };
        let key = digest_of(&(&resolution.pins, plan.allows_builds, crate::lang::python::runtime::INDEX_SCRIPTS));
        let packages = cached(interpreter.home().join(format!("project-{key}")), say, install).await?;
        // An index that offers nothing at all is more likely down than right.
        if resolution.pins.is_empty() && !plan.wanted.is_empty() {
            resolved.discard();
        }
        let is_dated = known_packages::is_dated(&resolution.pins);
        let mut departures = [&declared.departures[..], &resolution.departures].concat();
        departures.extend(is_dated.then(|| "what Python has removed since these pins were made is put back".into()));
        departures.extend(preference.departure(interpreter));
        let reasons = [
            (&withheld, "the project takes these from a source that your pip or uv settings do not name"),
            (&resolution.left_out, "these have no wheel that installs"),
        ];
        for (names, why) in reasons.into_iter().filter(|(names, _)| !names.is_empty()) {
            departures
                .push(format!("{why}, so they are stubs, which fail when a call uses them: {}", names.join(", ")));
        }
        let is_installed =
            |name: &String| resolution.pins.iter().any(|pin| known_packages::is_same_code(&pin.name, name));
        let stubs: Vec<_> =
            withheld.iter().chain(&resolution.left_out).flat_map(|name| known_packages::modules_of(name)).collect();
        Ok(Installation {
            origin: origin(&declared, &plan, resolution, interpreter),
            departures,
            left_out: resolution.left_out.clone(),
            provided_modules: added
                .into_iter()
                .filter(|(_, name)| is_installed(name))
                .map(|(module, _)| module)
                .collect(),
            runtime_setup: serde_json::json!({ "is_dated": is_dated, "members": declared.members, "stubs": stubs }),
            packages,
            tools: Arc::clone(&tools),
        })
    }

    async fn read(&mut self, request: &Request) -> Result<Declared, SetupError> {
        loop {
            let declared = Declared::read(self.project, &request.folder, &self.evaluated)?;
            let Some(folder) = declared.unevaluated.first() else { return Ok(declared) };
            let preference = self.preference(request, &declared, &InstallPlan::new(self.project, &declared, &[]).0);
            let tools = self.tools_for(&preference).await?;
            let evaluated = setup_script::evaluate(self.project, folder, &tools, self.settings.sandbox).await;
            self.evaluated.insert(folder.clone(), evaluated);
        }
    }

    fn preference(&self, request: &Request, declared: &Declared, plan: &InstallPlan) -> Preference {
        let is_dated = known_packages::is_dated(&plan.wanted);
        let usual = Preference::new(self.project, &declared.python, self.day.as_deref(), is_dated);
        Preference {
            named: self.settings.python.clone(),
            demanded: request.python.clone(),
            minor: request.nearest_minor.or(usual.minor),
            is_settled: request.nearest_minor.is_some(),
            ..usual
        }
    }

    async fn installer(&mut self, python: &Interpreter) -> Result<Arc<Installer>, SetupError> {
        match &self.installer {
            Some(installer) => Ok(Arc::clone(installer)),
            None => Ok(Arc::clone(self.installer.insert(Arc::new(Installer::provide(python, self.say).await?)))),
        }
    }

    /// Passes over an interpreter on which our own packages do not work.
    async fn tools_for(&mut self, preference: &Preference) -> Result<Arc<Tools>, SetupError> {
        let mut passed_over: Vec<Arc<Tools>> = Vec::new();
        loop {
            let spent: Vec<_> = passed_over.iter().map(|tools| tools.interpreter.path.clone()).collect();
            let interpreter = match self.interpreters.best(preference, &spent).await {
                Ok(interpreter) => interpreter,
                Err(failure) if passed_over.is_empty() => return Err(failure),
                Err(_) => break,
            };
            if !self.tools.contains_key(&interpreter.path) {
                let installer = self.installer(&interpreter).await?;
                let tools = Tools::provide(&installer, interpreter.clone(), self.say).await?;
                let defect = tools.fitness().defect.iter();
                defect.for_each(|defect| (self.say)(format!("passing over Python {}: {defect}", interpreter.version)));
                self.tools.insert(interpreter.path.clone(), Arc::new(tools));
            }
            let tools = Arc::clone(&self.tools[&interpreter.path]);
            // Atheris has wheels for every version or for none on most platforms, but lags behind the newest.
            let may_do_better = !tools.fitness().has_atheris && cfg!(target_arch = "x86_64");
            if tools.fitness().defect.is_none() && !may_do_better {
                return Ok(tools);
            }
            passed_over.push(tools);
        }
        let first = &passed_over[0];
        let cause = first.fitness().defect.clone().unwrap_or_default();
        let usable = passed_over.iter().find(|tools| tools.fitness().defect.is_none());
        usable.cloned().ok_or_else(|| SetupError::BadPython { path: first.interpreter.path.clone(), cause })
    }

    /// On another interpreter, if more of the pins install there.
    async fn resolve(
        &mut self,
        plan: &InstallPlan,
        preference: &Preference,
        tools: Arc<Tools>,
    ) -> Result<(Arc<Tools>, Cached<Resolution>), SetupError> {
        let (installer, say) = (self.installer(&tools.interpreter).await?, self.say);
        let resolve_on = async |interpreter: &Interpreter| {
            let settle = async |into: &Path| {
                if !plan.wanted.is_empty() {
                    say(format!(
                        "resolving {} for Python {}",
                        counted(plan.wanted.len(), "requirement"),
                        interpreter.version
                    ));
                }
                resolution::resolve(&installer, interpreter, plan, into, say).await
            };
            let key = digest_of(&(plan, crate::lang::python::runtime::INDEX_SCRIPTS));
            cached(interpreter.home().join(format!("resolution-{key}")), say, settle).await
        };
        let first = resolve_on(&tools.interpreter).await?;
        let misfits = &first.receipt.misfits;
        if let Some(other) = self.interpreters.fitting_most(preference, misfits, tools.interpreter.minor).await {
            let second = resolve_on(&other).await?;
            if second.receipt.misfits.len() < misfits.len() {
                let other_tools =
                    self.tools_for(&Preference { minor: Some(other.minor), ..preference.clone() }).await?;
                if other_tools.interpreter.path == other.path {
                    return Ok((other_tools, second));
                }
            }
        }
        Ok((tools, first))
    }
}

fn origin(declared: &Declared, plan: &InstallPlan, resolution: &Resolution, interpreter: &Interpreter) -> String {
    let is_all_pinned =
        resolution.pins.iter().all(|pin| plan.exact_pin(&pin.name).is_some() || plan.undated.contains(&pin.name));
    let own = match (&declared.lock, plan.day.as_ref().filter(|_| resolution.is_as_of_day)) {
        (Some(file), _) => file.clone(),
        _ if is_all_pinned => "the project's pins".into(),
        (None, Some(day)) => format!("the project's requirements as of {day}"),
        (None, None) => "the project's requirements, at their newest".into(),
    };
    if interpreter.is_base { format!("the --python environment, and then {own}") } else { own }
}
