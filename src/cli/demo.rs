//! `oraculum demo`

use std::path::Path;

use anyhow::Context;
use clap::Args;
use include_dir::{Dir, include_dir};

use super::flags::{OutputFlags, RunFlags};
use super::ingest::Inputs;
use super::log_file::LogFlags;
use super::models::ModelFlags;
use super::{Exit, run, workbench};
use crate::store::Location;

static DEMO: Dir = include_dir!("$CARGO_MANIFEST_DIR/examples/demo");
const FINDINGS: &str = "findings.sarif";

#[derive(Args)]
#[command(
    after_help = "The application is unpacked under --output-dir, where you can edit it. It is vulnerable: do not serve it.

Examples:
  oraculum demo
  oraculum demo --format json      run it without the workbench"
)]
pub struct Flags {
    #[command(flatten)]
    log: LogFlags,
    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    models: ModelFlags,
    #[command(flatten)]
    output: OutputFlags,
}

pub async fn run(flags: Flags, mut location: Location) -> anyhow::Result<Exit> {
    location.repo.get_or_insert_with(|| "demo".into());
    let source = location.for_source(Path::new(""))?.folder().join("source");
    unpack(&DEMO, &source).with_context(|| format!("cannot unpack the demo into {}", source.display()))?;
    let inputs = Inputs::of(source.join(FINDINGS), source);
    let Flags { log, running, models, output } = flags;
    if output.format.is_some() || log.is_given() || !workbench::has_terminal() {
        run::run(run::Flags { force: false, log, inputs, running, models, output }, location).await
    } else {
        workbench::run(workbench::Flags { inputs, running, models, ..Default::default() }, location).await
    }
}

/// Files that are already there may have been edited, and stay.
fn unpack(folder: &Dir, into: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(into.join(folder.path()))?;
    for file in folder.files().filter(|file| !into.join(file.path()).exists()) {
        std::fs::write(into.join(file.path()), file.contents())?;
    }
    folder.dirs().filter(|inner| !inner.path().ends_with("__pycache__")).try_for_each(|inner| unpack(inner, into))
}
