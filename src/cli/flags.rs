//! Flags that several commands share.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::cluster::ClusterFlags;
use crate::config::{DEFAULT_BUDGET_SECONDS, RunSettings, parse_budget};
use crate::domain::{Engine, Language, Limits, OutcomeOrDetail};
use crate::report::{Baseline, Format};
use crate::store::Location;

#[derive(Args)]
#[command(next_help_heading = "Store")]
pub struct StoreFlags {
    /// Where results are kept
    #[arg(long, global = true, default_value = "output", value_name = "DIR")]
    output_dir: PathBuf,
    /// The name that they are kept under [default: the source folder's name, or the only one stored]
    #[arg(long, global = true, value_name = "NAME")]
    repo: Option<String>,
    /// The language of the target [default: python]
    #[arg(long, global = true, value_parser = one_of::<Language>(Language::ALL.iter().map(|one| one.name())), ignore_case = true)]
    lang: Option<Language>,
}

impl StoreFlags {
    pub fn location(&self) -> Location {
        Location {
            output: self.output_dir.clone(),
            language: self.lang,
            repo: self.repo.clone(),
            warnings: Default::default(),
        }
    }
}

#[derive(Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Running")]
pub struct RunFlags {
    /// Use this interpreter and its packages; ours go elsewhere [default: one that can parse the source]
    #[arg(long, value_name = "EXE")]
    python: Option<PathBuf>,
    /// Findings to run at once [default: the number of cores]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    #[arg(long, value_name = "SECONDS", value_parser = parse_budget, help = format!("The most time for one finding [default: {DEFAULT_BUDGET_SECONDS}]"))]
    pub budget: Option<f64>,
    /// Use the whole budget: stop neither at a plateau nor at the first violation
    #[arg(long)]
    full_budget: bool,
    /// Seed for the fuzzer [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// The fuzzer for C [default: libfuzzer]
    #[arg(long, value_parser = one_of::<Engine>(Engine::ALL.iter().map(|one| one.name())), ignore_case = true)]
    engine: Option<Engine>,
    /// Build dependencies that have no wheel. This runs their code outside the sandbox
    #[arg(long)]
    allow_builds: bool,
    /// Run the target unconfined, with your files and rights. Only for code that you trust
    #[arg(long)]
    no_sandbox: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl RunFlags {
    /// With the user's settings for the flags that were not given.
    pub fn or_else(self, budget: Option<f64>, jobs: Option<usize>) -> Self {
        let jobs = jobs.map(|jobs| u16::try_from(jobs).unwrap_or(u16::MAX));
        Self { budget: self.budget.or(budget), jobs: self.jobs.or(jobs), ..self }
    }

    pub fn settings_with_warning(&self) -> RunSettings {
        if self.no_sandbox {
            super::tell("warning: --no-sandbox: the target runs with your files and rights");
        }
        self.settings()
    }

    pub fn settings(&self) -> RunSettings {
        let usual = RunSettings::default();
        RunSettings {
            python: self.python.clone(),
            jobs: self.jobs.map_or(usual.jobs, usize::from),
            limits: Limits {
                budget_seconds: self.budget.unwrap_or(usual.limits.budget_seconds),
                full_budget: self.full_budget,
                seed: self.seed.unwrap_or(usual.limits.seed),
            },
            sandbox: !self.no_sandbox,
            allow_builds: self.allow_builds,
            cluster: self.cluster.cluster(),
            engine: self.engine.unwrap_or_default(),
        }
    }
}

/// So that `--help` and shell completion can offer the names.
pub fn one_of<T>(names: impl IntoIterator<Item = &'static str>) -> impl TypedValueParser<Value = T>
where
    T: std::str::FromStr<Err = String> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

pub fn format() -> impl TypedValueParser<Value = Format> {
    one_of(Format::ALL.iter().map(|format| format.name()))
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// The report's format [default: text]
    #[arg(long, value_parser = format(), ignore_case = true)]
    pub format: Option<Format>,
    /// Outcomes or details that give exit code 1, apart by commas, or `none`
    #[arg(long, default_value = "confirmed", value_name = "OUTCOMES", value_delimiter = ',', value_parser = outcome_or_none)]
    pub fail_on: Vec<FailOn>,
    /// An earlier JSON report. A finding that has the same outcome and detail there does not give exit code 1
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

impl OutputFlags {
    pub fn baseline(&self) -> anyhow::Result<Option<Baseline>> {
        Ok(self.baseline.as_deref().map(Baseline::read).transpose()?)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct FailOn(pub Option<OutcomeOrDetail>);

fn outcome_or_none(text: &str) -> Result<FailOn, String> {
    if text.eq_ignore_ascii_case("none") { Ok(FailOn(None)) } else { text.parse().map(Some).map(FailOn) }
}
