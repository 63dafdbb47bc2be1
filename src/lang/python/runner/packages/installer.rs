//! A uv of our own, which installs into folders of ours through the user's index settings.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::Say;
use super::cache::{Cached, cached, receipt_of};
use super::error::{SetupError, unwritable};
use super::interpreter::Interpreter;
use super::requirement::Requirement;
use crate::config::cache_folder;
use crate::domain::digest_of;
use crate::domain::text::abridged;
use crate::lang::python::runtime;
use crate::process::{Finished, Program, find_on_path};

const DEADLINE: Duration = Duration::from_secs(20 * 60);
/// uv's complaints and pip's internals are read, so each is held to what has been tested. This pip runs on Python 3.9.
const WANTED: [&str; 2] = ["uv>=0.13,<0.14", "pip>=26.0,<26.1"];

pub struct Installer {
    own: Cached<Receipt>,
    /// Runs the script that asks the index.
    python: Interpreter,
    pip_settings: OnceCell<PipSettings>,
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    public_index: String,
}

#[derive(Default, Deserialize)]
struct PipSettings {
    public_index: String,
    /// As uv names them.
    variables: BTreeMap<String, String>,
    has_no_index: bool,
}

/// What the index has in place of a wheel that is lacking.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Offer {
    /// A wheel has been made from its source.
    pub is_repacked: bool,
    /// The nearest release that has a wheel, where the one wanted has none.
    pub substitute: Option<String>,
    pub is_unavailable: bool,
    /// The newest release that is allowed, where that has a wheel.
    pub newest: Option<String>,
    /// The versions of Python 3 for which the wanted release has wheels.
    pub minors: Vec<u8>,
}

impl Installer {
    fn folder() -> std::path::PathBuf {
        cache_folder().join(format!("installer-{}", digest_of(&(WANTED, runtime::INDEX_SCRIPTS))))
    }

    pub fn is_installed() -> bool {
        receipt_of::<Receipt>(&Self::folder()).is_some()
    }

    pub async fn provide(python: &Interpreter, say: Say<'_>) -> Result<Self, SetupError> {
        let build = async |into: &Path| {
            say("installing uv (once)".into());
            bootstrap(python, into).await?;
            for (name, text) in runtime::INDEX_SCRIPTS {
                std::fs::write(into.join(name), text).map_err(unwritable(into))?;
            }
            let settings: PipSettings = answer_of(index_script(python, into, ["settings"])).await?;
            Ok(Receipt { public_index: settings.public_index })
        };
        Ok(Self {
            own: cached(Self::folder(), say, build).await?,
            python: python.clone(),
            pip_settings: OnceCell::new(),
        })
    }

    /// The address that pip uses where nothing else is set.
    pub fn public_index(&self) -> &str {
        &self.own.receipt.public_index
    }

    /// The user's indexes and folders of links, as the options of a requirements file.
    pub async fn sources(&self) -> Result<String, SetupError> {
        let arguments = ["compile", "-", "--no-header", "--emit-index-url", "--emit-find-links"];
        let done = self.uv(&self.python, arguments.map(Into::into)).await?;
        if done.succeeded { Ok(done.output) } else { Err(failure(&done)) }
    }

    pub async fn uv(
        &self,
        interpreter: &Interpreter,
        arguments: impl IntoIterator<Item = OsString>,
    ) -> Result<Finished, SetupError> {
        let read = || answer_of(index_script(&self.python, &self.own.folder, ["settings"]));
        let settings: &PipSettings = self.pip_settings.get_or_try_init(read).await?;
        let mut program = Program::new(self.own.folder.join("bin/uv"), ["pip"]);
        program.arguments.extend(arguments);
        program
            .arguments
            .extend(["--no-python-downloads", "--color=never", "--no-progress", "--python"].map(Into::into));
        program.arguments.push(interpreter.path.clone().into());
        program.arguments.extend(settings.has_no_index.then(|| "--no-index".into()));
        program.variables.extend(settings.variables.iter().map(|(name, value)| (name.clone(), value.into())));
        let program = program.variable("UV_CACHE_DIR", cache_folder().join("uv")).variable("UV_NO_WRAP", "1");
        program.run(DEADLINE).await.map_err(|cause| SetupError::Install(cause.to_string()))
    }

    /// For what needs no repair, such as our own tools.
    pub async fn install_wheels(
        &self,
        interpreter: &Interpreter,
        wanted: &[Requirement],
        into: &Path,
    ) -> Result<Finished, SetupError> {
        let options =
            ["install", "--quiet", "--compile-bytecode", "--only-binary", ":all:", "--target"].map(OsString::from);
        let names = wanted.iter().map(|one| one.to_string().into());
        self.uv(interpreter, options.into_iter().chain([into.into()]).chain(names)).await
    }

    /// Makes a wheel, in `wheels`, of each that is only published as source. None of its code is run.
    /// With `may_substitute`, also looks for the nearest release where that cannot be done.
    pub async fn ask_index(
        &self,
        interpreter: &Interpreter,
        wanted: &[String],
        day: Option<&str>,
        may_substitute: bool,
        wheels: &Path,
    ) -> Result<BTreeMap<String, Offer>, SetupError> {
        if wanted.is_empty() {
            return Ok(BTreeMap::new());
        }
        let task = if may_substitute { "substitute" } else { "repack" };
        let mut program = index_script(interpreter, &self.own.folder, [task, day.unwrap_or_default()]);
        program.arguments.extend([wheels.into()].into_iter().chain(wanted.iter().map(Into::into)));
        // An address may hold a password, which arguments would show to every user.
        answer_of(program.variable("ORACULUM_SOURCES", self.sources().await?)).await
    }
}

fn index_script<const N: usize>(python: &Interpreter, folder: &Path, arguments: [&str; N]) -> Program {
    let mut program = Program::new(&python.path, ["-E", "-S"]);
    program.arguments.push(folder.join(runtime::INDEX_SCRIPTS[0].0).into());
    program.arguments.extend(arguments.map(Into::into));
    program
}

async fn answer_of<T: serde::de::DeserializeOwned>(program: Program) -> Result<T, SetupError> {
    let done = program.run(DEADLINE).await.map_err(|cause| SetupError::Install(cause.to_string()))?;
    let last_line = || done.errors.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    serde_json::from_str(&done.output).map_err(|_| SetupError::Install(abridged(last_line(), 400)))
}

pub fn failure(done: &Finished) -> SetupError {
    let said = done.errors.lines().map(str::trim).skip_while(|line| !line.to_lowercase().starts_with("error"));
    let said: Vec<_> = said.filter(|line| !line.starts_with("hint")).collect();
    SetupError::Install(abridged(said.join(" ").trim(), 400))
}

/// With the user's uv, the interpreter's pip, or the pip of a new virtual environment: whichever works first.
async fn bootstrap(python: &Interpreter, into: &Path) -> Result<(), SetupError> {
    let environment = tempfile::tempdir_in(into).map_err(unwritable(into))?;
    let runs = async |program: Program| program.run(DEADLINE).await.is_ok_and(|done| done.succeeded);
    let install = async |mut program: Program| {
        program.arguments.extend(["--quiet", "--only-binary", ":all:"].into_iter().chain(WANTED).map(Into::into));
        program.arguments.extend(["--target".into(), into.into()]);
        let done = program.run(DEADLINE).await.map_err(|cause| SetupError::Install(cause.to_string()))?;
        if done.succeeded { Ok(()) } else { Err(failure(&done)) }
    };
    let mut refusal = SetupError::NoInstaller(python.path.clone());
    // pip comes first, since only pip's settings may name the index.
    let mut pip = python.path.clone();
    let mut has_pip = runs(Program::new(&pip, ["-c", "import pip"])).await;
    if !has_pip {
        has_pip = runs(Program::new(&pip, ["-m".as_ref(), "venv".as_ref(), environment.path().as_os_str()])).await;
        pip = environment.path().join("bin/python");
    }
    let by_pip =
        Program::new(pip, ["-m", "pip", "install", "--no-input", "--no-compile", "--disable-pip-version-check"]);
    let by_pip = by_pip.variable("PIP_USER", "0").variable("PIP_REQUIRE_VIRTUALENV", "0");
    let by_uv = find_on_path("uv")
        .into_iter()
        .next()
        .map(|uv| Program::new(uv, ["pip".as_ref(), "install".as_ref(), "--python".as_ref(), python.path.as_os_str()]));
    for program in has_pip.then_some(by_pip).into_iter().chain(by_uv) {
        match install(program).await {
            Ok(()) => return Ok(()),
            Err(cause) => refusal = cause,
        }
    }
    Err(refusal)
}
