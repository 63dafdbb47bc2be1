//! `oraculum` with no command.

use std::io::IsTerminal;

use clap::Args;

use super::Exit;
use super::flags::RunFlags;
use super::ingest::Inputs;
use crate::store::Location;

#[derive(Args, Default, PartialEq)]
pub struct Flags {
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    pub running: RunFlags,
}

impl Flags {
    pub fn refuse_before_command(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            *self == Self::default(),
            "only --output-dir, --repo and --lang may come before the command; move the rest after it"
        );
        Ok(())
    }
}

pub fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

pub async fn run(_flags: Flags, _location: Location) -> anyhow::Result<Exit> {
    anyhow::bail!("no workbench")
}
