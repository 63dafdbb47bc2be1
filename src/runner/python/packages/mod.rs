//! Chooses an interpreter, and installs the packages that a project ships into a cached folder of ours.

mod bandit;
mod environment;
mod installer;
mod interpreter;
mod known_packages;
mod manifests;
mod relaxing;
mod requirements;

use std::path::PathBuf;

pub use bandit::bandit;
use environment::Environment;
pub use environment::{Say, SetupError, Tools};
pub use installer::Installer;
pub use interpreter::Interpreter;
use known_packages::is_dated;
pub use requirements::Declared;

use crate::config::RunSettings;
use crate::source::{Project, Revision};

/// What to install for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    /// The folder of the entry's file, relative to the source root. The manifests at and above it count.
    pub folder: String,
    /// The version that oraculum.toml names, such as `3.12`.
    pub python: Option<String>,
    /// Modules that a start failed for want of, by their dotted names.
    pub missing_modules: Vec<String>,
}

/// An interpreter, with our packages and the project's.
pub struct Installation {
    pub tools: Tools,
    /// Holds the project's packages. Its name changes whenever its content would.
    pub folder: PathBuf,
    /// Where the versions come from, such as `uv.lock`.
    pub origin: String,
    /// Where it differs from what the project ships.
    pub departures: Vec<String>,
    /// The requirements that could not be installed.
    pub left_out: Vec<String>,
    /// Those of the request's missing modules that can now be imported.
    pub provided_modules: Vec<String>,
    /// For `packages.install` in the runtime.
    pub runtime_setup: serde_json::Value,
}

pub async fn install(
    project: &Project,
    request: &Request,
    revision: &Revision,
    settings: &RunSettings,
    say: Say<'_>,
) -> Result<Installation, SetupError> {
    let declared = Declared::read(project, format!("{}/any.py", request.folder).trim_start_matches('/'));
    let declared = declared.completed(revision.day.as_deref());
    let mut interpreter = Interpreter::choose(Some(project), settings.python.as_deref()).await?;
    if is_dated(&declared.requirements)
        && let Some(older) = interpreter.oldest_before(project).await
    {
        say(format!("using Python {}, which is nearest to the age of the pins", older.version));
        interpreter = older;
    }
    let provide = async |interpreter| {
        let tools = Tools::provide(interpreter, say).await?;
        Environment::provide(&tools, &declared, settings.allow_builds, say).await.map(|packages| (tools, packages))
    };
    let (mut tools, mut packages) = provide(interpreter).await?;
    if packages.misfits > 0 {
        let first = &tools.interpreter;
        for other in [first.oldest_before(project).await, first.newest_after(project).await].into_iter().flatten() {
            if packages.misfits > 0
                && let Ok((other_tools, other_packages)) = provide(other).await
                && other_packages.misfits < packages.misfits
            {
                say(format!("using Python {}, for which more of the pins install", other_tools.interpreter.version));
                (tools, packages) = (other_tools, other_packages);
            }
        }
    }
    Ok(Installation {
        tools,
        folder: packages.folder,
        origin: "the project's requirements".into(),
        departures: packages.departures,
        left_out: packages.left_out,
        provided_modules: Vec::new(),
        runtime_setup: serde_json::json!({ "is_dated": packages.is_dated }),
    })
}
