//! `oraculum check-env`

use std::path::PathBuf;

use clap::Args;

use super::models::ModelFlags;
use super::{Exit, print};
use crate::config::cache_folder;
use crate::domain::Language;
use crate::domain::text::{counted, printable};
use crate::lang::c::runner::Toolchain;
use crate::lang::python::runner::{InstalledServers, Installer, Interpreter, ServerKind, Tools, requirements};
use crate::lang::python::source::Project;
use crate::llm::{ChatMessage, Request};
use crate::pipeline::{Pipeline, checkout_around};
use crate::process::sandbox_support;
use crate::store::Location;

#[derive(Args)]
#[command(after_help = "Example:\n  oraculum check-env --source ~/code/shop")]
pub struct Flags {
    /// Also check that this checkout can be parsed
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// Check this interpreter
    #[arg(long, value_name = "EXE")]
    python: Option<PathBuf>,
    #[command(flatten)]
    models: ModelFlags,
}

/// What was found, or what is missing and how to get it.
type Check = (&'static str, Result<String, String>);

pub async fn run(flags: &Flags, location: &Location) -> anyhow::Result<Exit> {
    let project = flags.source.as_deref().map(Project::read).transpose()?;
    let sandbox = sandbox_support().map(|version| format!("Landlock version {version}, seccomp and rlimits"));
    let mut checks: Vec<Check> = vec![("sandbox", sandbox.map_err(|why| why.to_string())), ("cache", cache())];
    match location.language.unwrap_or_default() {
        Language::C => {
            checks.push((
                "clang",
                Toolchain::find().await.map(|found| format!("{} at {}", found.version, found.clang.display())),
            ));
            checks.push((
                "afl",
                Ok(Toolchain::afl("afl-fuzz")
                    .map_or_else(|why| format!("optional: {why}"), |path| path.display().to_string())),
            ));
        }
        Language::Python => match Interpreter::choose(project.as_ref(), flags.python.as_deref()).await {
            Ok(interpreter) => checks.extend(with_interpreter(interpreter, project.as_ref())),
            Err(why) => checks.push(("python", Err(why.to_string()))),
        },
    }
    if location.language.unwrap_or_default() == Language::Python {
        let servers = InstalledServers::find(true).await;
        for (name, kind) in ["postgres", "redis"].into_iter().zip(ServerKind::ALL) {
            let optional = if servers.get(kind).is_some() { "" } else { "optional: " };
            checks.push((name, Ok(format!("{optional}{}", servers.choice(kind)))));
        }
    }
    checks.push(("model", model(flags, location).await));
    for (name, check) in &checks {
        let (state, text) = check.as_ref().map_or_else(|why| ("missing", why), |found| ("ok", found));
        print(&format!("{state:<8}{name:<10}{}\n", printable(text)))?;
    }
    Ok(if checks.iter().all(|(_, check)| check.is_ok()) { Exit::Done } else { Exit::Failed })
}

/// Asks for one word, and sends nothing of any project.
async fn model(flags: &Flags, location: &Location) -> Result<String, String> {
    let stored = || Pipeline::open(location).ok().map(|pipeline| pipeline.checkout());
    let checkout = flags.source.as_deref().map(checkout_around).or_else(stored);
    let advisor = flags.models.advisor_aloud(checkout.as_deref()).map_err(|why| why.to_string())?;
    let Some(model) = advisor.model() else {
        return Ok("none, so the rules decide and no code leaves this machine".into());
    };
    let messages = vec![ChatMessage::User("Reply with the one word: ready".into())];
    let request = Request { system: "This is a test of the connection.".into(), messages, ..Request::default() };
    match model.complete(&request, &|wait| super::tell(&printable(&wait))).await {
        Ok(_) => Ok(format!("{}, answers", model.description())),
        Err(why) => Err(format!("{}: {why}", model.description())),
    }
}

fn cache() -> Result<String, String> {
    let folder = cache_folder();
    let writable = std::fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder));
    let advice = |cause| format!("cannot write to {}: {cause}; set ORACULUM_CACHE_DIR", folder.display());
    writable.map(|_| folder.display().to_string()).map_err(advice)
}

fn with_interpreter(interpreter: Interpreter, project: Option<&Project>) -> Vec<Check> {
    let least = project.map_or(0, Project::least_python_minor);
    let found = format!("{} at {}", interpreter.version, interpreter.path.display());
    let python = if interpreter.minor >= least {
        Ok(found)
    } else {
        Err(format!(
            "the source needs Python 3.{least}, and there is only {found}; install it, such as with `uv python install 3.{least}`"
        ))
    };
    let installer = if Installer::is_installed() { "uv, in the cache" } else { "uv will be installed into the cache" };
    let atheris = match Tools::installed(&interpreter) {
        None => "will be installed into the cache by the first run, which needs your package index",
        Some(packages) if packages.has_atheris => "installed in the cache",
        Some(_) => {
            "has no wheel for this platform, so only the first three steps of the search run; use x86-64 Linux for all four"
        }
    };
    let mut checks = vec![("python", python), ("installer", Ok(installer.into())), ("atheris", Ok(atheris.into()))];
    checks.extend(project.map(|project| {
        let files = counted(project.modules.len(), "Python file");
        let needed = requirements(project, "").map_err(|why| why.to_string());
        ("source", needed.map(|needed| format!("{files}, {} to install", counted(needed.len(), "package"))))
    }));
    checks
}
