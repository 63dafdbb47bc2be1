//! `oraculum classify`, `research` and `harness`

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;

use super::flags::only_rules;
use super::progress::notice;
use super::{Exit, print};
use crate::model::{Record, Stage, StageState};
use crate::pipeline::{Force, Pipeline};
use crate::report::stage_log;
use crate::store::Location;

#[derive(Args)]
#[command(after_help = "Earlier stages are brought up to date first.

Examples:
  oraculum classify --log-file classification.md
  oraculum harness --finding-id 3 --force
  oraculum fuzz --finding-id 3 --budget 60 --full-budget")]
pub struct Flags {
    /// Only this finding, by id or target id. May be repeated
    #[arg(long, value_name = "ID")]
    pub finding_id: Vec<String>,
    /// Redo the stage although it is up to date. For `harness`, replace an edited one
    #[arg(long)]
    force: bool,
    /// Only `none`, which is the default: every stage works by rules
    #[arg(long, value_name = "M", value_parser = only_rules)]
    model: Option<String>,
    /// Write what the stage decided, as Markdown
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,
    /// Where the checkout is now, if it has moved since ingest
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
}

impl Flags {
    pub fn open(&self, location: &Location) -> anyhow::Result<(Pipeline, Vec<String>)> {
        open(location, self.source.clone(), &self.finding_id)
    }

    pub fn force(&self, stage: Stage) -> Force {
        if self.force { Force::Only(stage) } else { Force::Nothing }
    }

    pub fn write_log(&self, records: &[Record], stage: Stage) -> anyhow::Result<()> {
        let Some(path) = &self.log_file else { return Ok(()) };
        let write = || {
            path.parent()
                .map_or(Ok(()), std::fs::create_dir_all)
                .and_then(|()| std::fs::write(path, stage_log::markdown(records, stage)))
        };
        write().with_context(|| format!("cannot write the log file {}", path.display()))
    }
}

pub fn open(location: &Location, source: Option<PathBuf>, named: &[String]) -> anyhow::Result<(Pipeline, Vec<String>)> {
    let mut pipeline = Pipeline::open(location)?;
    let target_ids = pipeline.select(named)?;
    if let Some(source) = source {
        pipeline.move_source(&source)?;
    }
    Ok((pipeline, target_ids))
}

pub fn run(stage: Stage, flags: &Flags, location: &Location) -> anyhow::Result<Exit> {
    let (pipeline, target_ids) = flags.open(location)?;
    let records = pipeline.prepare(&*pipeline.read_project()?, &target_ids, stage, flags.force(stage), &notice)?;
    print(&records.iter().map(|record| stage_log::line(record, stage) + "\n").collect::<String>())?;
    flags.write_log(&records, stage)?;
    let is_all_blocked = !records.is_empty() && records.iter().all(|record| record.state(stage) == StageState::Blocked);
    Ok(if is_all_blocked { Exit::Failed } else { Exit::Done })
}
