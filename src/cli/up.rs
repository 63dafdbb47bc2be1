//! `oraculum up`

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};

use super::models::ModelFlags;
use super::{Exit, print, tell, unless_interrupted};
use crate::config::RunSettings;
use crate::domain::StartReport;
use crate::domain::text::printable;
use crate::lang::python::source::Project;
use crate::pipeline::{checkout_around, start_all};
use crate::report::start;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Args)]
#[command(after_help = "Examples:
  oraculum up --source ~/code/shop
  oraculum up --source . --format json

Exit codes: 0 if at least one application is up, else 2.")]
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
}

pub async fn run(flags: Flags) -> anyhow::Result<Exit> {
    let Flags { source, format, routes, python, allow_builds, no_sandbox, models } = flags;
    if no_sandbox {
        tell("warning: --no-sandbox: the target runs with your files and rights");
    }
    let settings = RunSettings { python, allow_builds, sandbox: !no_sandbox, ..RunSettings::default() };
    let project = Arc::new(Project::read(&source)?);
    let say = |step: String| tell(&printable(&step));
    let advisor = models.advisor_aloud(Some(&checkout_around(&source)))?;
    let work = start_all(&project, &settings, &advisor, &say);
    let Some(reports) = unless_interrupted(work).await?.transpose()? else { return Ok(Exit::Interrupted) };
    print(&match format {
        Format::Text => start::text(&reports, routes),
        Format::Json => start::json(&reports)?,
    })?;
    Ok(if reports.iter().any(StartReport::is_up) { Exit::Done } else { Exit::Failed })
}
