//! `oraculum` with no command.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;

use super::Exit;
use super::explore::read_seeds;
use super::flags::RunFlags;
use super::ingest::Inputs;
use super::models::ModelFlags;
use crate::config;
use crate::domain::{Build, Language};
use crate::llm::Model;
use crate::pipeline::{Event, Pipeline, PipelineError};
use crate::store::{Location, StoreError};
use crate::tui::{self, Ending, Settings, Startup};

#[derive(Args, Default, PartialEq)]
pub struct Flags {
    #[command(flatten)]
    pub inputs: Inputs,
    /// A folder of valid inputs, for exploring a C library [default: the checkout's samples and corpora]
    #[arg(long, value_name = "DIR", help_heading = "Running")]
    pub seeds: Option<PathBuf>,
    #[command(flatten)]
    pub running: RunFlags,
    #[command(flatten)]
    pub models: ModelFlags,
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

pub async fn run(flags: Flags, location: Location) -> anyhow::Result<Exit> {
    let mut settings = Settings::read(config::settings_folder().as_deref())?;
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        settings.remove_colour()?;
    }
    anyhow::ensure!(
        has_terminal(),
        "the workbench needs a terminal; without one, use `oraculum run FINDINGS --source DIR` or `oraculum report`"
    );
    // The settings' budget is for one finding, and so is not offered for exploring.
    let budget = flags.running.budget;
    let running = flags.running.or_else(settings.budget, settings.jobs).settings();
    let (mut pipeline, mut notices) = open(&flags.inputs, &location)?;
    let library = pipeline.as_ref().filter(|pipeline| pipeline.store.language == Language::C);
    let seeds = flags.seeds.map(|folder| {
        let library = library.context("--seeds is for exploring a C library; add --lang c --source DIR")?;
        read_seeds(&folder, &library.source, |note| notices.push(note))
    });
    let exploring = (budget, seeds.transpose()?);
    if let Some(pipeline) = &mut pipeline {
        notices.extend(pipeline.source_warning.clone());
        pipeline.advisor = flags.models.advisor(Some(&pipeline.checkout()), &mut notices)?;
        let told =
            |model: &Model| format!("Findings that you test go with parts of the source to {}", model.description());
        notices.extend(pipeline.advisor.model().map(told));
    }
    notices.extend((!running.sandbox).then(|| "--no-sandbox: the target runs with your files and rights".into()));
    let only_input = flags.inputs.findings.first().filter(|_| flags.inputs.findings.len() == 1);
    let only_input = only_input.filter(|path| !crate::stages::ingest::is_standard_input(path)).cloned();
    let scan = (only_input, flags.inputs.selection(location.language.unwrap_or_default()));
    Ok(
        match tui::run(Startup { pipeline, settings, running, notices, scan, exploring })
            .await
            .context("cannot use the terminal")?
        {
            Ending::Quit => Exit::Done,
            Ending::Signal => Exit::Interrupted,
            Ending::Panic => Exit::Failed,
        },
    )
}

/// Gives no pipeline if nothing is stored, and whatever ingest had to say.
fn open(inputs: &Inputs, location: &Location) -> anyhow::Result<(Option<Pipeline>, Vec<String>)> {
    if inputs.are_given() {
        let (sender, notices) = std::sync::mpsc::channel();
        let hear = |event| {
            if let Event::Notice(text) = event {
                let _ = sender.send(text);
            }
        };
        return Ok((Some(inputs.ingest(location, &hear)?.pipeline), notices.try_iter().collect()));
    }
    let checkout = inputs.source.as_ref().filter(|_| location.language == Some(Language::C));
    let mut pipeline = match checkout {
        Some(source) => Pipeline::for_library(location, source)?,
        None => match Pipeline::open(location) {
            Err(PipelineError::Store(StoreError::Empty(_))) => return Ok((None, Vec::new())),
            opened => opened?,
        },
    };
    if let Some(source) = inputs.source.as_ref().filter(|_| checkout.is_none() || !pipeline.rows.is_empty()) {
        pipeline.move_source(source)?;
    }
    let is_library = pipeline.store.language == Language::C;
    let build = if is_library { inputs.library.build(Language::C, &pipeline.source)? } else { Build::default() };
    if build != Build::default() {
        pipeline.keep_build(build)?;
    }
    Ok((Some(pipeline), Vec::new()))
}
