//! What has been heard of one job, from all its shares and attempts.

use std::collections::BTreeMap;

use super::merging::merged;
use crate::domain::{JobEvent, JobOutput, Outcome, Progress, RunResult, Violation};
use crate::stages::fuzz::{Order, needs_fallback};

/// A batch, and a position in it.
pub type Place = (usize, usize);
/// A job's output, and its fallback's if that was run.
pub type Outputs = (JobOutput, Option<JobOutput>);

pub struct Awaited {
    pub order: Order,
    pub places: Vec<Place>,
    /// Only the first output for each place is kept.
    pub outputs: BTreeMap<Place, Outputs>,
    progress: BTreeMap<Place, Progress>,
    has_started: bool,
    violations: Vec<Violation>,
}

impl Awaited {
    pub fn new(order: Order) -> Self {
        let (places, outputs, progress, violations) = Default::default();
        Self { order, places, outputs, progress, has_started: false, violations }
    }

    /// The event as one local run would give it, unless a retry or another share only repeats it.
    pub fn hear(&mut self, place: Place, event: JobEvent) -> Option<JobEvent> {
        match event {
            JobEvent::Started { .. } if std::mem::replace(&mut self.has_started, true) => None,
            JobEvent::Violation(new) if self.violations.iter().any(|known| known.signature == new.signature) => None,
            JobEvent::Violation(new) => {
                self.violations.push((*new).clone());
                Some(JobEvent::Violation(new))
            }
            JobEvent::Progress(now) if self.progress.get(&place) == Some(&now) => None,
            JobEvent::Progress(now) => {
                self.progress.insert(place, now.clone());
                let all = self.progress.values();
                let (executions, seconds) =
                    (all.clone().map(|one| one.executions).sum(), all.map(|one| one.seconds).sum());
                Some(JobEvent::Progress(Progress { executions, seconds, ..now }))
            }
            other => Some(other),
        }
    }

    /// A violation that was shown stays, even if the attempt that found it never finished.
    pub fn conclude(mut self) -> Option<(Order, Outputs)> {
        let (mut own, fallbacks): (Vec<_>, Vec<_>) = self.outputs.into_values().unzip();
        let fallback = merged(fallbacks.into_iter().flatten().collect());
        let listed: Vec<_> = own.iter().chain(&fallback).flat_map(|output| &output.result.violations).collect();
        self.violations.retain(|shown| listed.iter().all(|one| one.signature != shown.signature));
        if let Some(first) = self.violations.first() {
            let result = RunResult {
                evidence: Some(first.proof.evidence),
                assumptions: self.order.job.spec.assumptions.iter().chain(&first.proof.assumptions).cloned().collect(),
                ..RunResult::without_run(
                    Outcome::Confirmed,
                    "a violation was replayed and judged by a worker that then failed",
                )
            };
            own.push(RunResult { violations: self.violations, ..result }.into());
        }
        let own = merged(own)?;
        let is_needed = self.order.fallback.as_ref().is_some_and(|other| needs_fallback(&self.order.job, &own, other));
        let fallback = fallback.filter(|_| is_needed);
        Some((self.order, (own, fallback)))
    }
}
