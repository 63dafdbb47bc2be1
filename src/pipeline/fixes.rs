//! Checks a fix: replays the saved violations, searches around them, and tries whether ordinary input still works.

use std::sync::Arc;

use serde_json::{Value, json};

use super::stages::with_harness;
use super::{Emit, Event, Force, Mode, Pipeline, PipelineError};
use crate::config::RunSettings;
use crate::domain::text::abridged;
use crate::domain::{
    Context, Detail, Entry, EntryReply, Finding, FixCheck, FixState, Job, Outcome, Record, Region, Reported, RunResult,
    Sink, Stage, Violation,
};
use crate::lang::python::runner::{
    EntryCall, EntryCaller, FAILED_REPLAY, HARMLESS_WORD, PythonExecutor, Runner, job_of, ordinary_texts,
};
use crate::lang::python::source::Project;
use crate::lang::{Codebase, Executor};

const MAX_OTHER_SINKS: usize = 12;

/// How ordinary input fares now.
enum Health {
    Works,
    /// Turned away before the sink, as a stricter check would do.
    Refused(String),
    Fails(String),
}

/// The latest first.
pub fn saved_violations(record: &Record) -> Vec<Violation> {
    record.run.iter().flat_map(|run| run.result.violations.iter().chain(&run.former_violations)).cloned().collect()
}

impl Pipeline {
    /// Each record must have a saved violation. Gives the records as they are afterwards.
    pub async fn check_fixes(
        &self,
        before: &[Record],
        settings: &RunSettings,
        emit: Emit<'_>,
    ) -> Result<Vec<(Record, FixCheck)>, PipelineError> {
        let codebase = self.read_codebase()?;
        let target_ids: Vec<_> = before.iter().map(|record| record.finding.target_id.clone()).collect();
        let prepared = self.prepare(&codebase, &target_ids, Stage::Harness, Force::Nothing, emit)?;
        self.fuzz(codebase.clone(), prepared, Mode::AroundSaved, settings, emit).await?;
        let mut checks = Vec::new();
        for (before, mut after) in before.iter().zip(self.records(&target_ids)?) {
            let checker = FixChecker {
                codebase: &codebase,
                settings,
                emit,
                saved: saved_violations(before),
                before,
                after: &after,
            };
            let check = checker.conclude().await?;
            let is_fixed = check.state == FixState::Fixed;
            if let Some(run) = after.run.as_mut().filter(|run| run.is_fixed != is_fixed) {
                run.is_fixed = is_fixed;
                self.store.save_run(&after.finding.target_id, run)?;
            }
            checks.push((after, check));
        }
        Ok(checks)
    }
}

struct FixChecker<'a> {
    codebase: &'a Codebase,
    settings: &'a RunSettings,
    emit: Emit<'a>,
    saved: Vec<Violation>,
    before: &'a Record,
    after: &'a Record,
}

fn said(state: FixState, reason: impl Into<String>) -> FixCheck {
    FixCheck { state, reason: reason.into(), violation: None }
}

fn missing_modules(record: &Record) -> impl Iterator<Item = &String> {
    record.run.iter().flat_map(|run| &run.result.versions).flat_map(|versions| &versions.missing_modules)
}

impl FixChecker<'_> {
    async fn conclude(&self) -> Result<FixCheck, PipelineError> {
        let result = self.after.result();
        if let Some(module) =
            missing_modules(self.after).find(|one| missing_modules(self.before).all(|old| old != *one))
        {
            return Ok(said(FixState::Broken, format!("it now imports {module}, which no package provides")));
        }
        if let Some(open) = self.still_open(&result) {
            return Ok(open);
        }
        if result.reason.contains(FAILED_REPLAY) || result.detail() == Detail::Unguarded {
            return Ok(said(FixState::Unknown, &result.reason));
        }
        let project = match self.codebase {
            Codebase::Python(project) => project,
            Codebase::C(_) => {
                let is_fixed = result.outcome == Outcome::NotReproduced;
                return Ok(said(if is_fixed { FixState::Fixed } else { FixState::Unknown }, &result.reason));
            }
        };
        let module = self.after.finding.file.as_deref().and_then(|file| project.module(file));
        if let Some((module, error)) = module.and_then(|module| Some((module, module.syntax_error.as_ref()?))) {
            return Ok(said(FixState::Broken, format!("{} no longer parses: {error}", module.file)));
        }
        let (Some(job), Some(violation)) = (self.calling_job(), self.saved.first()) else {
            return Ok(said(FixState::Unknown, &result.reason));
        };
        let rewritten = self.other_sinks(project);
        let jobs: Vec<_> = rewritten.iter().flatten().chain([&job]).cloned().collect();
        let say = |step| (self.emit)(Event::SettingUp(step));
        let runner = Arc::new(Runner::prepare(Arc::clone(project), &jobs, self.settings, &say).await?);
        let mut executor = PythonExecutor::new(Arc::clone(&runner));
        let mut outcomes = Vec::new();
        for other in rewritten.iter().flatten() {
            let mut result = executor.run(other, &|_| {}).await.result;
            // Another input's flaw in the same function is another finding.
            result.violations.retain(|found| self.saved.iter().any(|old| old.proof.slot == found.proof.slot));
            if let Some(open) = self.still_open(&result) {
                let place = format!(", now at line {}; scan again to follow it there", other.spec.sink.line());
                return Ok(FixCheck { reason: open.reason.clone() + &place, ..open });
            }
            outcomes.push(result.outcome);
        }
        drop(executor);
        let is_rewritten = self.after.finding.context.sink.is_none();
        let is_searched = rewritten.is_some() && !outcomes.contains(&Outcome::Blocked);
        Ok(match (health(EntryCaller::new(runner), &job, violation).await, result.outcome) {
            (Health::Fails(how), _) => said(FixState::Broken, how),
            (Health::Works, Outcome::NotReproduced) => {
                said(FixState::Fixed, format!("the saved input is stopped and ordinary input works; {}", result.reason))
            }
            (Health::Refused(how), Outcome::NotReproduced) => {
                said(FixState::Fixed, format!("the saved input is stopped, and {}; note that {how}", result.reason))
            }
            (Health::Refused(how), _) => said(FixState::Broken, format!("{how}, and no other input came to the sink")),
            (Health::Works, _) if is_rewritten && is_searched => said(
                FixState::Fixed,
                "the flagged code is gone, nothing in its function lets the input through, and ordinary input works; scan again in case it has moved",
            ),
            (Health::Works, _) => said(FixState::Unknown, format!("ordinary input works, but {}", result.reason)),
        })
    }

    fn still_open(&self, result: &RunResult) -> Option<FixCheck> {
        let is_saved = |found: &&Violation| self.saved.iter().any(|old| old.inputs.probe == found.inputs.probe);
        let (state, words, violation) = match result.violations.iter().find(is_saved) {
            Some(same) => (FixState::NotFixed, "the saved input still gets through", same),
            None => {
                (FixState::Incomplete, "the saved input is stopped, but another is not", result.violations.first()?)
            }
        };
        let reason = format!("{words}: {}", violation.proof.summary);
        Some(FixCheck { state, reason, violation: Some(violation.clone()) })
    }

    /// With no sink left to watch, the entry is still called as it was.
    fn calling_job(&self) -> Option<Job> {
        if let Some(job) = job_of(self.after, self.settings.limits) {
            return Some(job);
        }
        let spec = self.before.spec().or(self.before.run.as_ref()?.proven_spec.as_ref())?;
        let sink = Sink { sites: Vec::new(), within: None, built_at: None, ..spec.sink.clone() };
        let mut record = self.before.clone();
        record.research.as_mut()?.spec = Some(crate::domain::OracleSpec { sink, ..spec.clone() });
        job_of(&record, self.settings.limits)
    }

    /// When the flagged line is gone, a job for each place in its function where the flaw could be now.
    /// `None` if the function is gone too, or has too many.
    fn other_sinks(&self, project: &Project) -> Option<Vec<Job>> {
        let finding = &self.after.finding;
        if finding.context.sink.is_some() {
            return None;
        }
        let module = project.module(finding.file.as_deref()?)?;
        let weakness = self.calling_job()?.spec.sink.weakness;
        let mut jobs: Vec<Job> = Vec::new();
        for line in module.lines_of_function(&finding.context.function.as_ref()?.name)? {
            let region = Some(Region { line, end_line: line, columns: None });
            let reported = Reported { region, snippet: None, flow: Vec::new(), ..finding.reported.clone() };
            let finding = Finding { reported, context: Context::default(), ..finding.clone() };
            let record = with_harness(&Record { finding, harness: None, ..self.after.clone() }, self.codebase);
            let is_new = |job: &Job| {
                job.spec.sink.weakness == weakness && jobs.iter().all(|one| one.spec.sink.sites != job.spec.sink.sites)
            };
            let job = job_of(&record, self.settings.limits).filter(is_new);
            jobs.extend(job.map(|job| around_saved(Job { saved: self.saved.clone(), ..job })));
        }
        (jobs.len() <= MAX_OTHER_SINKS).then_some(jobs)
    }
}

/// The position of the probe among an input's values, and the harmless text there.
fn harmless_text(violation: &Violation) -> Option<(usize, &str)> {
    let values = violation.inputs.harmless["values"].as_array()?;
    let position =
        (0..values.len()).find(|position| values[*position] != violation.inputs.probe["values"][*position])?;
    Some((position, values[position]["text"].as_str()?))
}

/// Has the search also try the saved inputs' neighbours.
pub(super) fn around_saved(mut job: Job) -> Job {
    let pairs: Vec<_> = job.saved.iter().filter_map(|one| Some([harmless_text(one)?.1, &one.proof.probe])).collect();
    // ASCII is the same in a JSON string and a Python one.
    let pairs: Vec<_> = pairs.into_iter().filter(|pair| pair.iter().all(|text| text.is_ascii())).collect();
    job.harness += &format!(
        "\nfrom oraculum_runtime.search.neighbours import widen\nwiden(globals().get('harness'), {})\n",
        json!(pairs)
    );
    job
}

async fn health(mut caller: EntryCaller, job: &Job, violation: &Violation) -> Health {
    let harmless = &violation.inputs.harmless;
    let with_text = |position: usize, text: String| {
        let mut input = harmless.clone();
        input["values"][position]["text"] = text.into();
        input
    };
    let inputs: Vec<Value> = match harmless_text(violation).filter(|(_, text)| text.contains(HARMLESS_WORD)) {
        Some((position, text)) => {
            ordinary_texts(job.spec.sink.weakness, text).into_iter().map(|text| with_text(position, text)).collect()
        }
        None => vec![harmless.clone()],
    };
    let mut first = None;
    for input in inputs {
        let fared = match caller.call(job, &violation.entry, &input).await {
            Ok(called) => compared(&violation.entry, violation.proof.harmless_reply.as_ref(), &called),
            Err(why) => Health::Fails(why),
        };
        match fared {
            Health::Works => return Health::Works,
            other => first = first.or(Some(other)),
        }
    }
    first.unwrap_or(Health::Works)
}

/// What failed in the same way when the flaw was proven, such as a page that the checkout lacks, is not the fix's doing.
fn compared(entry: &Entry, before: Option<&EntryReply>, EntryCall { reply, reached }: &EntryCall) -> Health {
    let kind = |reply: &EntryReply| {
        (reply.status, reply.error.as_ref().map(|error| error.split(':').next().map(str::to_owned)))
    };
    let succeeds = reply.error.is_none() && reply.status.is_none_or(|status| status < 400);
    let is_sent_away =
        matches!(reply.status, Some(300..400)) && before.is_some_and(|before| matches!(before.status, Some(200..300)));
    let is_as_before = before.is_some_and(|before| kind(before) == kind(reply));
    if (succeeds && (*reached || !is_sent_away)) || (is_as_before && *reached) {
        return Health::Works;
    }
    let now = reply
        .error
        .as_ref()
        .map(|error| abridged(error, 200))
        .or(reply.status.map(|status| format!("status {status}")));
    let then = before
        .and_then(|before| before.status)
        .filter(|_| !is_as_before)
        .map(|status| format!(", where it gave {status}"));
    let how = format!("{entry} answers ordinary input with {}{}", now.unwrap_or_default(), then.unwrap_or_default());
    // The status is the last step's, which may well succeed after the step that stores the input has crashed.
    let is_stored = matches!(entry, Entry::Route { before: Some(_), .. });
    let has_crashed_earlier = is_stored && reply.status.is_some() && reply.error.is_some() && !is_as_before;
    let is_crash = has_crashed_earlier || reply.status.map_or(*reached, |status| status >= 500);
    if is_crash { Health::Fails(how) } else { Health::Refused(how) }
}
