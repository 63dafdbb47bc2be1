//! The cached folders of packages that a run uses. The user's own environment is never changed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::installer::{Installer, Refusal};
use super::interpreter::Interpreter;
use super::known_packages::is_dated;
use super::relaxing::install_what_can_be;
use super::requirements::{Declared, Requirement, normalised};
use crate::config::cache_folder;
use crate::model::digest_of;
use crate::model::text::{abridged, counted};
use crate::process::{Program, SandboxError};
use crate::runtime;

const WHEELS_ONLY: &[&str] = &["--only-binary", ":all:"];
/// Written last, so a folder that has it is whole.
const RECEIPT: &str = "oraculum.json";

pub type Say<'a> = &'a (dyn Fn(String) + Sync);

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("no CPython 3.9 or later was found on PATH, in pyenv or in uv; install one, or name it with --python")]
    NoPython,
    #[error("cannot use {} as --python: {cause}", path.display())]
    BadPython { path: PathBuf, cause: String },
    #[error("{} has neither venv nor pip; install uv, or your system's python3-venv package", .0.display())]
    NoInstaller(PathBuf),
    #[error("cannot install Python packages: {0}; check the network and your pip or uv index settings")]
    Install(String),
    #[error("cannot write to the cache at {}: {cause}; set ORACULUM_CACHE_DIR to a folder that you can write to", path.display())]
    Cache { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
}

/// A folder of installed packages.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Environment {
    #[serde(skip)]
    pub folder: PathBuf,
    /// Where it differs from what was asked for.
    pub departures: Vec<String>,
    pub left_out: Vec<String>,
    /// How many requirements were loosened or left out.
    #[serde(default)]
    pub misfits: usize,
    /// Whether its packages use what Python has since removed.
    #[serde(skip)]
    pub is_dated: bool,
}

/// The interpreter, our runtime, and the packages that the runtime needs.
pub struct Tools {
    pub interpreter: Interpreter,
    pub runtime: PathBuf,
    pub packages: Environment,
    home: PathBuf,
    installer: OnceCell<Installer>,
}

impl Tools {
    pub async fn provide(interpreter: Interpreter, say: Say<'_>) -> Result<Self, SetupError> {
        let mut tools = Self::at_home(interpreter);
        let unpack = async |into: &Path| {
            runtime::unpack(into).map_err(|cause| SetupError::Cache { path: into.to_owned(), cause })?;
            // The sandbox cannot write here, so bytecode is made now.
            let arguments = ["-I".as_ref(), "-m".as_ref(), "compileall".as_ref(), "-q".as_ref(), into.as_os_str()];
            let _ = Program::new(&tools.interpreter.path, arguments).run(Duration::from_secs(60)).await;
            Ok((Environment::default(), true))
        };
        let runtime = cached(tools.home.join(format!("runtime-{}", runtime::digest())), unpack).await?.folder;
        let install = async |into: &Path| {
            say(format!("installing Atheris and the oracles' parsers for Python {} (once)", tools.interpreter.version));
            Ok((tools.install_own(into).await?, true))
        };
        let packages = cached(tools.packages_folder(), install).await?;
        (tools.runtime, tools.packages) = (runtime, packages);
        Ok(tools)
    }

    /// What `provide` has already installed for this interpreter.
    pub fn installed(interpreter: Interpreter) -> Option<Environment> {
        Environment::load(&Self::at_home(interpreter).packages_folder())
    }

    fn at_home(interpreter: Interpreter) -> Self {
        let home = cache_folder().join(&interpreter.tag);
        Self {
            interpreter,
            runtime: PathBuf::new(),
            packages: Environment::default(),
            home,
            installer: OnceCell::new(),
        }
    }

    fn packages_folder(&self) -> PathBuf {
        self.home.join(format!("tools-{}", digest_of(&self.own_requirements())))
    }

    fn own_requirements(&self) -> Vec<Requirement> {
        let atheris = if self.interpreter.minor < 11 { "atheris==2.3.0" } else { "atheris>=3,<4" };
        runtime::REQUIREMENTS.lines().chain([atheris]).filter_map(Requirement::parse).collect()
    }

    async fn install_own(&self, into: &Path) -> Result<Environment, SetupError> {
        let mut requirements = self.own_requirements();
        let mut left_out = Vec::new();
        loop {
            match self.install(&requirements, into, WHEELS_ONLY).await {
                Ok(()) => return Ok(Environment { left_out, ..Environment::default() }),
                // It has no wheel for some platforms. The first three steps of the search do without it.
                Err(Refusal::Unsatisfiable { .. }) if left_out.is_empty() => {
                    left_out.extend(requirements.pop().map(|one| one.name))
                }
                Err(Refusal::Unsatisfiable { blamed: names, .. }) => {
                    return Err(SetupError::Install(format!("the index offers no wheel of {}", names.join(", "))));
                }
                Err(Refusal::Failed(failure)) => return Err(failure),
            }
        }
    }

    pub(super) async fn install(
        &self,
        requirements: &[Requirement],
        into: &Path,
        options: &[&str],
    ) -> Result<(), Refusal> {
        if let Some(uv) = Installer::uv().filter(|_| !self.installer.initialized()) {
            match uv.install(&self.interpreter, requirements, into, options).await {
                // The index may be named only in pip's own settings.
                Err(Refusal::Failed(_)) => {}
                settled => return settled,
            }
        }
        let pip = self.installer.get_or_try_init(|| Installer::pip(&self.interpreter, &self.home)).await;
        pip.map_err(Refusal::Failed)?.install(&self.interpreter, requirements, into, options).await
    }

    /// Makes a wheel from a package's source, without running any of it. Says whether it could.
    pub(super) async fn repack(&self, wanted: &Requirement, wheels: &Path) -> bool {
        let Ok(Installer::Pip(python)) = Installer::pip(&self.interpreter, &self.home).await else { return false };
        let script = self.runtime.join(runtime::REPACKER_FILE);
        let wanted = format!("{}{}", wanted.name, wanted.versions);
        let program = Program::new(python, ["-I".as_ref(), script.as_os_str(), wanted.as_ref(), wheels.as_os_str()]);
        program.run(Duration::from_secs(300)).await.is_ok_and(|done| done.succeeded)
    }
}

impl Environment {
    pub async fn provide(
        tools: &Tools,
        declared: &Declared,
        allow_builds: bool,
        say: Say<'_>,
    ) -> Result<Self, SetupError> {
        let is_in_base = |name: &str| tools.interpreter.packages.iter().any(|package| normalised(package) == name);
        let wanted: Vec<_> = declared.requirements.iter().filter(|one| !is_in_base(&one.name)).cloned().collect();
        let install = async |into: &Path| {
            if !wanted.is_empty() {
                say(format!("installing the project's {} (once)", counted(wanted.len(), "package")));
            }
            let options = if allow_builds { &[] } else { WHEELS_ONLY };
            let environment = install_what_can_be(tools, wanted.clone(), into, options, say).await?;
            // An index that offers nothing at all is more likely down than right.
            let is_worth_keeping = wanted.is_empty() || environment.left_out.len() < wanted.len();
            Ok((environment, is_worth_keeping))
        };
        let mut environment =
            cached(tools.home.join(format!("project-{}", digest_of(&(&wanted, allow_builds)))), install).await?;
        environment.is_dated = is_dated(&declared.requirements);
        if environment.is_dated {
            environment.departures.push("what Python has removed since these pins were made is put back".into());
        }
        if !declared.held_back.is_empty() && !tools.interpreter.is_base {
            let limits = declared.held_back.join(", ");
            environment.departures.push(format!("the releases in use are those of the last commit's time: {limits}"));
        }
        for line in &declared.refused {
            environment.departures.push(format!(
                "`{}` was not followed, since a checkout chooses no source of packages",
                abridged(line, 60)
            ));
        }
        Ok(environment)
    }

    fn load(folder: &Path) -> Option<Self> {
        let stored: Self = serde_json::from_slice(&fs::read(folder.join(RECEIPT)).ok()?).ok()?;
        Some(Self { folder: folder.to_owned(), ..stored })
    }

    pub fn has_atheris(&self) -> bool {
        self.left_out.iter().all(|name| name != "atheris")
    }
}

/// Builds the folder unless it is whole already. `build` also says whether the result should be used again.
pub(super) async fn cached(
    folder: PathBuf,
    build: impl AsyncFnOnce(&Path) -> Result<(Environment, bool), SetupError>,
) -> Result<Environment, SetupError> {
    if let Some(whole) = Environment::load(&folder) {
        return Ok(whole);
    }
    let unwritable = |cause| SetupError::Cache { path: folder.clone(), cause };
    let home = folder.parent().unwrap_or(&folder);
    fs::create_dir_all(home).map_err(unwritable)?;
    let lock = File::create(home.join("lock")).map_err(unwritable)?;
    while matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)) {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    if let Some(whole) = Environment::load(&folder) {
        return Ok(whole);
    }
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).map_err(unwritable)?;
    let (environment, is_worth_keeping) = build(&folder).await?;
    if is_worth_keeping {
        fs::write(folder.join(RECEIPT), serde_json::to_vec(&environment).unwrap_or_default()).map_err(unwritable)?;
    }
    Ok(Environment { folder, ..environment })
}
