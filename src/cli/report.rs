//! `oraculum report`

use clap::Args;

use super::flags::Format;
use super::{Exit, print, stage};
use crate::model::Record;
use crate::report::{json, text};
use crate::store::Location;

#[derive(Args)]
#[command(after_help = "Example:\n  oraculum report --format json > report.json")]
pub struct Flags {
    /// text or json
    #[arg(long, default_value = "text")]
    format: Format,
    /// Only this finding, by id or target id. May be repeated
    #[arg(long, value_name = "ID")]
    finding_id: Vec<String>,
}

pub fn run(flags: &Flags, location: &Location) -> anyhow::Result<Exit> {
    let (pipeline, target_ids) = stage::open(location, None, &flags.finding_id)?;
    show(&pipeline.records(&target_ids)?, flags.format)?;
    Ok(Exit::Done)
}

pub fn show(records: &[Record], format: Format) -> anyhow::Result<()> {
    print(&match format {
        Format::Text => text::render(records),
        Format::Json => json::render(records),
    })
}
