//! `oraculum up`

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};

use super::c_flags::LibraryFlags;
use super::models::ModelFlags;
use super::{Exit, print, tell, unless_interrupted};
use crate::checkout::Tree;
use crate::config::RunSettings;
use crate::domain::text::printable;
use crate::domain::{Language, StartReport};
use crate::lang::c::runner::Builds;
use crate::lang::c::source::Project as CProject;
use crate::lang::python::source::Project;
use crate::pipeline::{checkout_around, start_all};
use crate::report::start;
use crate::store::Location;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Args)]
#[command(after_help = "Examples:
  oraculum up --source ~/code/shop
  oraculum up --source . --format json
  oraculum up --lang c --source ~/code/pack

Exit codes: 0 if at least one application is up or the library builds, else 2.")]
pub struct Flags {
    /// The checkout
    #[arg(long, value_name = "DIR", default_value = ".")]
    source: PathBuf,
    /// The report's format
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
    /// List every route
    #[arg(long)]
    routes: bool,
    /// Use this interpreter and its packages; ours go elsewhere [default: the one that the project asks for]
    #[arg(long, value_name = "EXE")]
    python: Option<PathBuf>,
    /// Build dependencies that have no wheel. This runs their code outside the sandbox
    #[arg(long)]
    allow_builds: bool,
    /// Run the target unconfined, with your files and rights. Only for code that you trust
    #[arg(long)]
    no_sandbox: bool,
    #[command(flatten)]
    models: ModelFlags,
    #[command(flatten)]
    library: LibraryFlags,
}

pub async fn run(flags: Flags, location: &Location) -> anyhow::Result<Exit> {
    let Flags { source, format, routes, python, allow_builds, no_sandbox, models, library } = flags;
    let build = library.build(location.language.unwrap_or_default(), &source)?;
    if no_sandbox {
        tell("warning: --no-sandbox: the target runs with your files and rights");
    }
    let settings = RunSettings { python, allow_builds, sandbox: !no_sandbox, ..RunSettings::default() };
    let say = |step: String| tell(&printable(&step));
    if location.language == Some(Language::C) {
        let Some(project) =
            unless_interrupted(CProject::read(Tree::read(&source)?, &build, &say)).await?.transpose()?
        else {
            return Ok(Exit::Interrupted);
        };
        let Some(built) = unless_interrupted(Builds::prepare(&project, &settings, &say)).await? else {
            return Ok(Exit::Interrupted);
        };
        built.inspect_err(|_| project.library.notices.iter().for_each(|note| say(format!("note: {note}"))))?;
        print(&match format {
            Format::Text => crate::report::library::text(&project),
            Format::Json => crate::report::library::json(&project)?,
        })?;
        return Ok(Exit::Done);
    }
    let project = Arc::new(Project::read(&source)?);
    let advisor = models.advisor_aloud(Some(&checkout_around(&source)))?;
    let work = start_all(&project, &settings, &advisor, &say);
    let Some(reports) = unless_interrupted(work).await?.transpose()? else { return Ok(Exit::Interrupted) };
    print(&match format {
        Format::Text => start::text(&reports, routes),
        Format::Json => start::json(&reports)?,
    })?;
    Ok(if reports.iter().any(StartReport::is_up) { Exit::Done } else { Exit::Failed })
}
