//! `--log-file`

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;

use crate::domain::{Record, Stage};
use crate::report::stage_log;
use crate::store::Store;

#[derive(Args, Clone, Default)]
pub struct LogFlags {
    /// Write what was decided, and every exchange with a model, as Markdown
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,
}

impl LogFlags {
    pub fn is_given(&self) -> bool {
        self.log_file.is_some()
    }

    pub fn write(&self, store: &Store, records: &[Record], stage: Stage) -> anyhow::Result<()> {
        let Some(path) = &self.log_file else { return Ok(()) };
        let text =
            stage_log::markdown(records, stage, |target_id, step| store.or_warn(store.exchange(target_id, step))?);
        let written = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(path, text));
        written.with_context(|| format!("cannot write the log file {}", path.display()))
    }
}
