//! Runs the stages in order, redoing only what is stale. It emits events and never prints.

mod adding;
mod advisor;
mod batch;
mod decisions;
mod dispatch;
mod edits;
mod exploring;
pub mod export;
mod fixes;
mod fuzzing;
mod library;
mod repeating;
mod scanning;
mod sharing;
mod stages;

use std::path::{Component, Path, PathBuf};

use rayon::prelude::*;

pub use advisor::{Advisor, start_all};
pub use decisions::Changes;
pub use exploring::{EXPLORING_SECONDS, ExploringPhase, Headway};
pub use fixes::saved_violations;
pub use fuzzing::Mode;
pub use repeating::Repeating;
pub use scanning::scan;
pub use stages::{Force, advanced};

use crate::checkout::{Tree, TreeError, read_source};
use crate::domain::text::{counted, now};
use crate::domain::{Build, JobEvent, ModelEvent, Record, Row};
use crate::lang::c::runner::BuildError;
use crate::lang::python::runner::SetupError;
use crate::lang::{Codebase, ReadError, RunnerError};
use crate::llm::LlmError;
use crate::stages::ingest::{self, IngestError, Rescan, Scan, Selection};
use crate::store::{Location, Store, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum PipelineError {
    #[error(transparent)]
    Ingest(#[from] IngestError),
    #[error(transparent)]
    Source(#[from] TreeError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Setup(#[from] SetupError),
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error(transparent)]
    Runner(#[from] RunnerError),
    #[error(transparent)]
    Model(#[from] LlmError),
    #[error("no finding has the id `{0}`; `oraculum report` lists them")]
    UnknownFinding(String),
    #[error("finding {0} has no saved violation to replay; run `oraculum fuzz --finding-id {0}`")]
    NothingToReplay(String),
    #[error("a merge has made your finding {before} finding {now}, so nothing was done; name the one that you mean")]
    Renumbered { before: String, now: String },
    #[error("interrupted")]
    Interrupted,
    #[error("cannot add a finding there: {0}")]
    NotAdded(String),
    #[error("cannot scan with {name}: {cause}")]
    Scanner { name: &'static str, cause: String },
}

#[derive(Clone, Debug)]
pub enum Event {
    /// Something that the analyst should know, such as what was skipped.
    Notice(String),
    /// A slow step before the first job.
    SettingUp(String),
    /// These findings are about to be run.
    Queued(Vec<String>),
    Job {
        target_id: String,
        event: JobEvent,
    },
    Model {
        target_id: String,
        event: ModelEvent,
    },
    /// A run has ended, and this is stored.
    Finished(Box<Record>),
    /// How far exploring has come. The first is heard when its budget begins.
    Exploring(Headway),
    /// Exploring has stored a flaw under this target id, whose row may be new.
    Found(String),
}

pub type Emit<'a> = &'a (dyn Fn(Event) + Sync);

/// One store and its source.
#[derive(Clone)]
pub struct Pipeline {
    pub store: Store,
    pub source: PathBuf,
    /// Why that may not be the checkout that the analyst means.
    pub source_warning: Option<String>,
    pub rows: Vec<Row>,
    pub advisor: Advisor,
}

pub struct Ingested {
    pub pipeline: Pipeline,
    pub codebase: Codebase,
    /// The findings of these inputs, in their order.
    pub target_ids: Vec<String>,
    pub new_findings: usize,
}

pub fn checkout_around(source: &Path) -> PathBuf {
    let source = source.canonicalize().unwrap_or_else(|_| source.to_owned());
    let is_root = |folder: &&Path| [".git", ".hg", ".svn"].iter().any(|name| folder.join(name).exists());
    source.ancestors().find(is_root).unwrap_or(&source).to_owned()
}

impl Pipeline {
    /// Nothing is written until every input has been read.
    pub fn ingest(
        location: &Location,
        inputs: &[PathBuf],
        source: &Path,
        selection: Selection,
        build: Build,
        emit: Emit,
    ) -> Result<Ingested, PipelineError> {
        let scan = Scan::read(inputs, selection)?;
        let store = location.for_source(&source.canonicalize().unwrap_or_else(|_| source.to_owned()))?;
        let build = build.or_else(store.build()?);
        let codebase = Codebase::read(store.language, source, &build)?;
        Self::take_in(store, scan, codebase, &build, emit)
    }

    /// A later scan of its own source.
    pub fn ingest_again(
        &self,
        inputs: &[PathBuf],
        selection: Selection,
        emit: Emit,
    ) -> Result<Ingested, PipelineError> {
        let scan = Scan::read(inputs, Selection { language: self.store.language, ..selection })?;
        Self::take_in(self.store.clone(), scan, self.read_codebase()?, &self.store.build()?, emit)
    }

    fn take_in(
        store: Store,
        mut scan: Scan,
        codebase: Codebase,
        build: &Build,
        emit: Emit,
    ) -> Result<Ingested, PipelineError> {
        let mut findings = ingest::place(&mut scan, &codebase)?;
        // A store that is too new is refused before even a lock is made in it.
        store.summary()?;
        let held = store.lock()?;
        let mut summary = store.summary()?;
        let known = summary.findings.len();
        let (source, before) = (codebase.tree().root.clone(), store.source_of(&summary));
        if known > 0 && before.exists() && before != source {
            scan.notices.push(format!(
                "`{}` was last read from {}; use --repo to keep two checkouts apart",
                store.repo(),
                before.display()
            ));
        }
        store.set_source(&mut summary, &source);
        let stored = |target_id: &str| store.or_warn(store.finding(target_id));
        let unscanned = scan.unscanned.iter().filter_map(|path| codebase.paths().resolve(path)).collect();
        let rescan =
            Rescan { codebase: &codebase, stored: &stored, scanners: scan.whole_scans(), unscanned, time: now() };
        let vanished = ingest::assign(&mut findings, &mut summary, &rescan);
        if vanished > 0 {
            let findings = counted(vanished, "earlier finding");
            scan.notices.push(format!("marked {findings} as not in the latest scan; nothing was deleted"));
        }
        scan.notices.extend(codebase.notices().iter().cloned());
        if codebase.recipe().is_some() {
            store.save_build(build)?;
        }
        store.add_scanners(&scan.scanners, &held)?;
        findings.par_iter().try_for_each(|finding| store.save_finding(finding))?;
        store.save_summary(&summary, &findings, &held)?;
        scan.notices.into_iter().map(Event::Notice).for_each(emit);
        Ok(Ingested {
            new_findings: summary.findings.len() - known,
            pipeline: Self { store, source, source_warning: None, rows: summary.findings, advisor: Advisor::Unset },
            codebase,
            target_ids: findings.into_iter().map(|finding| finding.target_id).collect(),
        })
    }

    pub fn open(location: &Location) -> Result<Self, PipelineError> {
        let store = location.existing()?;
        let summary = store.summary()?;
        let (source, source_warning) = (store.source_of(&summary), store.doubt_about_source(&summary));
        Ok(Self { source, source_warning, rows: summary.findings, store, advisor: Advisor::Unset })
    }

    /// For a checkout that has moved since it was ingested.
    pub fn move_source(&mut self, source: &Path) -> Result<(), PipelineError> {
        (self.source, self.source_warning) = (Tree::read(source)?.root, None);
        let held = self.store.lock()?;
        let mut summary = self.store.summary()?;
        self.store.set_source(&mut summary, &self.source);
        Ok(self.store.save_summary(&summary, &[], &held)?)
    }

    /// The whole of what came with the target: the repository around the source, if there is one.
    pub fn checkout(&self) -> PathBuf {
        let is_ours = self.store.folder().canonicalize().is_ok_and(|store| self.source.starts_with(store));
        if is_ours { self.source.clone() } else { checkout_around(&self.source) }
    }

    /// Neither a store nor a link in the checkout is trusted to name a file outside it.
    pub fn source_file(&self, file: &str) -> Result<PathBuf, String> {
        let path = self.source.join(file);
        let unreadable = |cause| format!("cannot read {}: {cause}", path.display());
        let (root, real) = (self.source.canonicalize(), path.canonicalize().map_err(unreadable)?);
        let is_relative = Path::new(file).components().all(|part| matches!(part, Component::Normal(_)));
        let is_inside = is_relative && real.is_file() && root.is_ok_and(|root| real.starts_with(root));
        if is_inside { Ok(real) } else { Err(format!("{file} is not a file inside the source folder")) }
    }

    /// The source as it is now.
    pub fn read_codebase(&self) -> Result<Codebase, PipelineError> {
        Ok(Codebase::read(self.store.language, &self.source, &self.store.build()?)?)
    }

    /// The target ids of findings named by id or target id. With none named, all.
    pub fn select(&self, named: &[String]) -> Result<Vec<String>, PipelineError> {
        if named.is_empty() {
            return Ok(self.rows.iter().map(|row| row.target_id.clone()).collect());
        }
        let mut chosen = Vec::new();
        for name in named {
            let id = name.trim().parse::<u64>().map_or_else(|_| name.clone(), |number| number.to_string());
            if let Some(now) = self.store.renumbered(&id) {
                return Err(PipelineError::Renumbered { before: id, now });
            }
            let row = self.rows.iter().find(|row| row.id == id || row.target_id == id);
            let target_id = &row.ok_or_else(|| PipelineError::UnknownFinding(name.clone()))?.target_id;
            chosen.extend((!chosen.contains(target_id)).then(|| target_id.clone()));
        }
        Ok(chosen)
    }

    pub fn records(&self, target_ids: &[String]) -> Result<Vec<Record>, PipelineError> {
        let mut records = self.store.records(target_ids, |file| Tree::digest_of_file(&self.source, file))?;
        edits::overlook_other_functions(&self.source, &mut records);
        let text = |file: &str| read_source(&self.source_file(file).ok()?).ok();
        records.par_iter_mut().for_each(|record| self.store.check_verdict(record, text));
        Ok(records)
    }
}
