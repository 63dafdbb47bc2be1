//! `oraculum ingest`

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;

use super::c_flags::LibraryFlags;
use super::progress::notice;
use super::report::print_report;
use super::{Exit, print};
use crate::domain::Language;
use crate::domain::text::{counted, printable};
use crate::pipeline::{Ingested, Pipeline};
use crate::report::{Format, Report};
use crate::stages::ingest::{Selection, VerdictFilter, VhxRoot};
use crate::store::Location;

#[derive(Args)]
#[command(after_help = "Examples:
  oraculum ingest scan.sarif --source ~/code/shop
  oraculum ingest --vhx-root ~/VulnHunterX --repo shop --verdict ALL")]
pub struct Flags {
    #[command(flatten)]
    inputs: Inputs,
    /// With any but text, the report is printed in place of a count
    #[arg(long, default_value = "text", value_parser = super::flags::format(), ignore_case = true)]
    format: Format,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Findings")]
pub struct Inputs {
    /// SARIF 2.1.0, or the JSON of VulnHunterX, Bandit, Semgrep, GitLab or GitHub: files, folders, gzip, zip or `-`
    #[arg(value_name = "FINDINGS")]
    pub findings: Vec<PathBuf>,
    /// The checkout that was scanned
    #[arg(long, value_name = "DIR")]
    pub source: Option<PathBuf>,
    /// Read the source and the newest summary for --repo from this VulnHunterX folder
    #[arg(long, value_name = "DIR", conflicts_with = "findings")]
    vhx_root: Option<PathBuf>,
    /// The summary to read, in place of the newest
    #[arg(long, value_name = "FILE", requires = "vhx_root")]
    summary: Option<PathBuf>,
    /// The VulnHunterX verdicts to take: TP, FP, NMD or ALL
    #[arg(long, default_value = "TP")]
    verdict: VerdictFilter,
    /// Also take results that are suppressed or dismissed
    #[arg(long)]
    include_suppressed: bool,
    #[command(flatten)]
    pub library: LibraryFlags,
}

impl Inputs {
    pub fn of(findings: PathBuf, source: PathBuf) -> Self {
        Self { findings: vec![findings], source: Some(source), ..Self::default() }
    }

    pub fn are_given(&self) -> bool {
        !self.findings.is_empty() || self.vhx_root.is_some()
    }

    pub fn selection(&self, language: Language) -> Selection {
        Selection { verdicts: self.verdict, include_suppressed: self.include_suppressed, language }
    }

    pub fn ingest(&self, location: &Location, emit: crate::pipeline::Emit) -> anyhow::Result<Ingested> {
        let language = location.language.unwrap_or_default();
        let (findings, source) = match &self.vhx_root {
            Some(root) => {
                let repo = location
                    .repo
                    .as_deref()
                    .context("--vhx-root needs --repo, the repository's name in VulnHunterX")?;
                let found = VhxRoot::find(root, language.name(), repo, self.summary.as_deref())?;
                (vec![found.summary], self.source.clone().unwrap_or(found.source))
            }
            None if self.findings.is_empty() => {
                anyhow::bail!("name a findings file and --source DIR, or --vhx-root DIR and --repo NAME")
            }
            None => (
                self.findings.clone(),
                self.source.clone().context("--source is missing; name the checkout that was scanned")?,
            ),
        };
        let selection = self.selection(language);
        Ok(Pipeline::ingest(location, &findings, &source, selection, self.library.build(language, &source)?, emit)?)
    }
}

pub fn run(flags: &Flags, location: &Location) -> anyhow::Result<Exit> {
    let Ingested { pipeline, target_ids, new_findings, .. } = flags.inputs.ingest(location, &notice)?;
    if flags.format != Format::Text {
        print_report(&Report::new(&pipeline, &pipeline.records(&target_ids)?), flags.format)?;
    } else {
        let folder = pipeline.store.folder().display().to_string();
        print(&format!("{} ({new_findings} new) in {}\n", counted(target_ids.len(), "finding"), printable(&folder)))?;
    }
    Ok(Exit::Done)
}
