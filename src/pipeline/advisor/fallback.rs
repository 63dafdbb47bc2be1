//! Holds a model's harness against the rules', so that having a model never loses a result.

use crate::domain::{Harness, Job, JobOutput, ModelEvent, Outcome, Record, Step, Strategy};
use crate::lang::python::harness;
use crate::pipeline::batch::Batch;
use crate::pipeline::stages::{by_rules_alone, with_harness};
use crate::pipeline::{Event, Mode, PipelineError};

impl Batch<'_> {
    /// The job that the rules alone would run, if that is another.
    pub fn rules_job(&self, record: &Record, job: &Job) -> Option<Job> {
        record.departures().next().filter(|_| self.mode != Mode::Replay)?;
        let spec = by_rules_alone(record, &self.codebase).research?.spec.filter(|spec| *spec != job.spec)?;
        let is_edited = record.harness.as_ref().is_some_and(Harness::is_edited);
        let harness = if is_edited { job.harness.clone() } else { harness::render(record, &spec) };
        Some(Job { spec, harness, ..job.clone() })
    }

    /// Whether the rules' result stands in place of the model's. If so, the model's advice is set aside.
    pub fn falls_back(&self, target_id: &str, models: &JobOutput, rules: &JobOutput) -> bool {
        let Some(record) = self.record(target_id) else { return false };
        let why = match (models.result.outcome, rules.result.outcome) {
            (Outcome::Blocked, _) => format!("it could not be run: {}", cause(&models.result.reason)),
            (Outcome::NotReached, _) => cause(&models.result.reason),
            (Outcome::Confirmed, Outcome::Confirmed) => "its entry does not lead to the flaw".into(),
            (Outcome::Confirmed, _) => return false,
            (_, Outcome::Confirmed) => "it missed a violation that the rules found".into(),
            _ if rules.arrived && !models.arrived => "it brought no input to the sink, and the rules did".into(),
            // A strategy that suits the sink badly sees nothing, which says less than a sink that held.
            (_, Outcome::NotReproduced) if record.overruled_strategy().is_some() => "it showed no more".into(),
            _ => return false,
        };
        let steps: Vec<_> = record.departures().map(|(step, _)| step).collect();
        match self.set_aside(record, &steps, &why) {
            Ok(record) => self.remember(record),
            Err(failure) => self.fail(failure),
        }
        true
    }

    /// Every other change of strategy asks for as much proof or more. This one would ask for less.
    pub fn without_weaker_strategy(&self, record: Record) -> Result<Record, PipelineError> {
        if record.overruled_strategy() != Some(Strategy::FilesystemState) {
            return Ok(record);
        }
        self.set_aside(record, &[Step::Classify], "the call creates a file, and only the disk shows where that lands")
    }

    fn set_aside(&self, before: Record, steps: &[Step], why: &str) -> Result<Record, PipelineError> {
        let (mut record, target_id) = (before.clone(), &before.finding.target_id);
        for (step, suggestion) in record.advice.steps.iter_mut().filter(|(step, _)| steps.contains(step)) {
            suggestion.problem = Some(why.into());
            let warning = suggestion.warning(*step).unwrap_or_default();
            (self.emit)(Event::Model { target_id: target_id.clone(), event: ModelEvent::Warning(warning) });
        }
        self.pipeline.store.save_advice(target_id, &record.advice)?;
        self.restage(&before, &record)
    }

    /// Makes and stores the stages' outputs again, after a change to the advice.
    pub fn restage(&self, before: &Record, advised: &Record) -> Result<Record, PipelineError> {
        let record = with_harness(advised, &self.codebase);
        self.pipeline.save_changes(before, &record)?;
        self.pipeline.store.save_status(std::slice::from_ref(&record))?;
        Ok(record)
    }
}

/// A reason without its last part, if that tells the analyst what to override or to write in the settings.
pub fn cause(reason: &str) -> String {
    let is_advice = |part: &str| ["`override ", "`harness ", "oraculum.toml"].iter().any(|sign| part.contains(sign));
    reason.rsplit_once("; ").filter(|(_, last)| is_advice(last)).map_or(reason, |(cause, _)| cause).to_owned()
}
