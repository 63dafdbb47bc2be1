//! Explores a C library, and stores each flaw as a finding and each kept harness as a row of its own.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::stages::researched;
use super::{Emit, Event, Pipeline, PipelineError, now};
use crate::checkout::Tree;
use crate::config::RunSettings;
use crate::domain::text::counted;
use crate::domain::{
    Evidence, Exploration, Fault, HARNESS_RULE, ModelEvent, Outcome, Record, Region, Reported, RunResult, Stage,
    StoredRun, named_enum,
};
use crate::lang::Codebase;
use crate::lang::c::explore::{self, Explored, Kept, Search};
use crate::lang::c::runner::{BuildError, Builds, Flaw};
use crate::lang::c::source::{Project, belongings};
use crate::stages::ingest::{self, Rescan};

/// What model events go by, where there is no finding.
const SUBJECT: &str = "explore";
/// The budget, unless the analyst gives one.
pub const EXPLORING_SECONDS: f64 = 60.0;

named_enum! {
    ExploringPhase {
        Building = "building",
        Trying = "trying calls",
        Fuzzing = "fuzzing",
        Counting = "counting coverage",
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Headway {
    pub phase: ExploringPhase,
    pub harnesses: usize,
    pub edges: usize,
    pub seconds_left: f64,
}

struct Recorder<'a> {
    pipeline: &'a Pipeline,
    project: &'a Project,
    codebase: &'a Codebase,
    emit: Emit<'a>,
    /// The target ids of the flaws, in the order found.
    found: Mutex<Vec<String>>,
    failure: Mutex<Option<PipelineError>>,
}

fn cwe_of(flaw: &Flaw) -> u32 {
    match (flaw.fault, flaw.kind.as_str()) {
        (Fault::Bounds, _) if flaw.violation.proof.summary.contains("(WRITE") => 787,
        (Fault::Bounds, _) if flaw.violation.proof.summary.contains("(READ") => 125,
        (Fault::Bounds, _) => 119,
        (_, "double-free") => 415,
        (Fault::Lifetime, _) => 416,
        (Fault::Null, _) => 476,
        (_, "division-by-zero") => 369,
        (Fault::Arithmetic, _) => 682,
        (Fault::Recursion, _) => 674,
        (Fault::Assertion, _) => 617,
    }
}

fn reported(rule_id: String, message: String, file: &str, line: u32) -> Reported {
    let region = Some(Region { line, end_line: line, columns: None });
    Reported {
        tool: Some("oraculum".into()),
        rule_id,
        message,
        path: Some(file.to_owned()),
        region,
        ..Reported::default()
    }
}

fn samples(project: &Project, emit: Emit) -> Vec<Vec<u8>> {
    let samples = belongings::samples(project);
    if !samples.taken.is_empty() {
        let left_out = (samples.left_out > 0).then(|| format!("; {} more are too large or too many", samples.left_out));
        let taken = counted(samples.taken.len(), "seed");
        emit(Event::SettingUp(format!("taking {taken} from the checkout{}", left_out.unwrap_or_default())));
    }
    samples.taken
}

impl Pipeline {
    /// Gives the target ids of the flaws and the harnesses. When `stop` resolves, what is there is stored.
    /// Without seeds, the checkout's samples are taken.
    pub async fn explore(
        &mut self,
        project: &Arc<Project>,
        seeds: Option<Vec<Vec<u8>>>,
        settings: &RunSettings,
        stop: impl Future<Output = ()>,
        emit: Emit<'_>,
    ) -> Result<(Vec<String>, Result<(), PipelineError>), PipelineError> {
        let seeds = seeds.unwrap_or_else(|| samples(project, emit));
        let (started, mut stop, say) = (Instant::now(), std::pin::pin!(stop), |step| emit(Event::SettingUp(step)));
        let seconds_left = settings.limits.budget_seconds;
        emit(Event::Exploring(Headway { phase: ExploringPhase::Building, harnesses: 0, edges: 0, seconds_left }));
        let builds = tokio::select! {
            builds = Builds::prepare(project, settings, &say) => Arc::new(builds?),
            () = &mut stop => return Ok((Vec::new(), Err(PipelineError::Interrupted))),
        };
        let codebase = &Codebase::C(Arc::clone(project));
        let recorder =
            Recorder { pipeline: self, project, codebase, emit, found: Mutex::default(), failure: Mutex::default() };
        let cache = self.store.reply_cache();
        let model = self.advisor.model().map(|model| (model, cache.as_path()));
        let search = Search {
            project,
            builds,
            seeds,
            limits: settings.limits,
            started,
            jobs: settings.jobs,
            model,
            listener: &recorder,
        };
        let explored = explore::explore(search, stop).await.map_err(|why| BuildError(why).into());
        let stored = explored.and_then(|explored| recorder.store(explored));
        let mut target_ids = recorder.found.into_inner().unwrap_or_default();
        let ended = stored
            .map(|harnesses| target_ids.extend(harnesses))
            .and(recorder.failure.into_inner().ok().flatten().map_or(Ok(()), Err));
        self.rows = self.store.summary()?.findings;
        Ok((target_ids, ended))
    }
}

impl Recorder<'_> {
    /// The row for this, made if there is none, with this harness.
    fn record(&self, reported: Reported, text: String, model: Option<String>) -> Result<Record, PipelineError> {
        let store = &self.pipeline.store;
        let mut findings = [ingest::enrich(reported, self.codebase).0];
        let held = store.lock()?;
        let mut summary = store.summary()?;
        let stored = |target_id: &str| store.or_warn(store.finding(target_id));
        ingest::assign(
            &mut findings,
            &mut summary,
            &Rescan {
                codebase: self.codebase,
                stored: &stored,
                scanners: BTreeSet::new(),
                unscanned: BTreeSet::new(),
                time: now(),
            },
        );
        store.save_finding(&findings[0])?;
        store.save_summary(&summary, &findings, &held)?;
        drop(held);
        let before = self.pipeline.records(&[findings[0].target_id.clone()])?.remove(0);
        // With a harness in hand, it does not matter whether the rules could write one.
        let in_hand = before.harness.clone().or(Some(Default::default()));
        let mut record = Record {
            harness: before.harness.clone(),
            ..researched(&Record { harness: in_hand, ..before.clone() }, self.codebase)
        };
        record.harness = record.spec().map(|spec| record.revised_harness(spec, Some((text, model)), &now()));
        self.pipeline.save_changes(&before, &record)?;
        store.save_status(std::slice::from_ref(&record))?;
        Ok(record)
    }

    fn save(
        &self,
        record: &mut Record,
        result: RunResult,
        coverage: Option<crate::domain::Coverage>,
    ) -> Result<(), PipelineError> {
        let library = self.project.library.definitions.iter();
        let files: BTreeSet<_> = library.map(|definition| &definition.file).collect();
        let digest = |file: &String| Some((file.clone(), Tree::digest_of_file(&self.pipeline.source, file)?));
        let mut former_violations = super::saved_violations(record);
        former_violations.retain(|old| result.violations.iter().all(|new| new.signature != old.signature));
        let run = StoredRun {
            is_fixed: false,
            former_violations,
            basis: record.basis(Stage::Fuzz),
            conditions: String::new(),
            files: files.into_iter().filter_map(digest).collect(),
            proven_spec: record.spec().filter(|_| !result.violations.is_empty()).cloned(),
            functions: Default::default(),
            shared_from: None,
            result,
            coverage,
        };
        self.pipeline.store.save_run(&record.finding.target_id, &run)?;
        (record.run, record.source_changed) = (Some(run), false);
        Ok(())
    }

    fn store_flaw(&self, flaw: Flaw) -> Result<(), PipelineError> {
        let (proof, mut found) =
            (&flaw.violation.proof, self.found.lock().unwrap_or_else(|poisoned| poisoned.into_inner()));
        let message = format!("{} in {}", flaw.kind, flaw.site.function);
        let reported = Reported {
            cwes: vec![cwe_of(&flaw)],
            ..reported(format!("sanitizer/{}", flaw.kind), message, &flaw.site.file, flaw.site.line)
        };
        let is_known = |record: &Record| {
            record.result().violations.iter().any(|known| known.signature == flaw.violation.signature)
        };
        if self.pipeline.records(&found)?.iter().any(is_known) {
            return Ok(());
        }
        let model = self.pipeline.advisor.model().filter(|_| !proof.assumptions.is_empty()).map(|model| model.name());
        let mut record = self.record(reported, flaw.harness, model)?;
        let is_new = !found.contains(&record.finding.target_id);
        let mut violations =
            record.run.iter().filter(|_| !is_new).flat_map(|run| run.result.violations.clone()).collect::<Vec<_>>();
        violations.push(flaw.violation.clone());
        let result = RunResult {
            evidence: Some(Evidence::Differential),
            assumptions: proof.assumptions.clone(),
            violations,
            executions: flaw.executions,
            seconds: flaw.seconds,
            ..RunResult::without_run(Outcome::Confirmed, &proof.summary)
        };
        self.save(&mut record, result, None)?;
        found.extend(is_new.then(|| record.finding.target_id.clone()));
        (self.emit)(Event::SettingUp(format!("confirmed #{}: {}", record.finding.id, proof.summary)));
        (self.emit)(Event::Found(record.finding.target_id));
        Ok(())
    }

    fn store(&self, Explored { kept, coverage, rejected }: Explored) -> Result<Vec<String>, PipelineError> {
        let harnesses = kept.into_iter().map(|kept| self.store_harness(kept)).collect::<Result<Vec<_>, _>>()?;
        self.pipeline.store.save_exploration(&Exploration { coverage, harnesses: harnesses.clone(), rejected })?;
        Ok(harnesses)
    }

    fn store_harness(&self, kept: Kept) -> Result<String, PipelineError> {
        let library = &self.project.library;
        let function = library.function(&kept.function).unwrap_or(&library.functions[0]);
        let row = reported(
            HARNESS_RULE.into(),
            format!("The harness `{}`, which `explore` has kept.", kept.name),
            &function.header,
            function.lines.0,
        );
        let mut record = self.record(Reported { rule_name: Some(kept.name), ..row }, kept.text, kept.model)?;
        let leaks = (kept.leaking_inputs > 0).then(|| format!("; {} of them leak memory", kept.leaking_inputs));
        let reason =
            format!("{}, with {}{}", kept.coverage, counted(kept.corpus.len(), "input"), leaks.unwrap_or_default());
        let result = RunResult {
            executions: kept.executions,
            seconds: kept.seconds,
            ..RunResult::without_run(Outcome::NotReproduced, reason)
        };
        self.save(&mut record, result, Some(kept.coverage))?;
        self.pipeline.store.add_to_corpus(&record.finding.target_id, &kept.corpus)?;
        Ok(record.finding.target_id)
    }
}

impl explore::Listener for Recorder<'_> {
    fn say(&self, line: String) {
        (self.emit)(Event::SettingUp(line));
    }

    fn flaw(&self, flaw: Flaw) {
        if let (Err(failure), Ok(mut first)) = (self.store_flaw(flaw), self.failure.lock()) {
            first.get_or_insert(failure);
        }
    }

    fn model(&self, event: ModelEvent) {
        (self.emit)(Event::Model { target_id: SUBJECT.into(), event });
    }

    fn progress(&self, explore::Progress { untried, harnesses, edges, seconds_left, is_over }: explore::Progress) {
        if is_over && untried > 0 {
            (self.emit)(Event::Notice(format!("the search ended with {untried} of its harnesses still untried")));
        }
        let phase = match untried {
            _ if is_over => ExploringPhase::Counting,
            0 => ExploringPhase::Fuzzing,
            _ => ExploringPhase::Trying,
        };
        (self.emit)(Event::Exploring(Headway { phase, harnesses, edges, seconds_left }));
    }

    fn corpus(&self, name: &str) -> Vec<Vec<u8>> {
        self.pipeline.store.corpus(&format!("harness_{name}"))
    }
}
