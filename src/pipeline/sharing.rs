//! Runs a sink once, although several scanners or rules report it.

use std::collections::{HashMap, HashSet};

use super::batch::Batch;
use super::{Mode, PipelineError};
use crate::domain::{Job, JobOutput, Outcome, Record, Stage, StageState};
use crate::stages::fuzz::Order;

/// Jobs that wait for another's result, by the target id of that other.
pub(super) type Waiting = HashMap<String, Vec<Job>>;

/// How far one job's result speaks for another.
#[derive(Clone, Copy, PartialEq)]
enum Cover {
    /// It is the same test.
    Whole,
    /// It asks more of a violation, such as that the input passed the flagged line. So only a confirmation carries over.
    IfConfirmed,
}

fn cover(leader: &Job, follower: &Job) -> Option<Cover> {
    let (theirs, ours) = (&leader.spec, &follower.spec);
    let (their_sink, our_sink) = (&theirs.sink, &ours.sink);
    let is_same_test = (theirs.strategy, &theirs.oracle, &theirs.setup, &theirs.assumptions)
        == (ours.strategy, &ours.oracle, &ours.setup, &ours.assumptions)
        && (&their_sink.sites, &their_sink.capture, &their_sink.returns)
            == (&our_sink.sites, &our_sink.capture, &our_sink.returns)
        && (&theirs.entries, &theirs.requests, &theirs.test) == (&ours.entries, &ours.requests, &ours.test)
        && leader.limits == follower.limits;
    let is_no_narrower = (our_sink.within.is_none() || our_sink.within == their_sink.within)
        && (our_sink.built_at.is_none() || our_sink.built_at == their_sink.built_at);
    let is_same_search = their_sink == our_sink
        && (&theirs.dictionary, &theirs.encodings, &theirs.seeds) == (&ours.dictionary, &ours.encodings, &ours.seeds);
    // Saved violations must be tried before anything is said to hold.
    let is_whole = is_same_search && follower.saved.is_empty();
    (is_same_test && is_no_narrower).then_some(if is_whole { Cover::Whole } else { Cover::IfConfirmed })
}

/// An edited harness, or a model's, is a test of its own.
fn is_stock(record: &Record) -> bool {
    record.harness.as_ref().is_some_and(|harness| !harness.is_edited()) && record.departures().next().is_none()
}

impl Batch<'_> {
    /// The orders that must run. The others take a stored result, or wait for one of these.
    pub(super) fn without_duplicates(&self, orders: Vec<Order>) -> Result<Vec<Order>, PipelineError> {
        let rows = &self.pipeline.rows;
        let Mode::Search(force) = self.mode else { return Ok(orders) };
        if orders.is_empty() {
            return Ok(orders);
        }
        // One scanner's findings arrive together, so no stored run would serve, and reading them all is slow.
        let may_adopt = !force.covers(Stage::Fuzz) && rows.iter().any(|row| row.scanner != rows[0].scanner);
        let ordered: HashSet<_> = orders.iter().map(|order| &order.job.target_id).collect();
        let others = rows.iter().filter(|row| may_adopt && !ordered.contains(&row.target_id));
        let others: Vec<_> = others.map(|row| row.target_id.clone()).collect();
        let mut leaders: HashMap<_, Vec<(Record, Job, bool)>> = HashMap::new();
        for record in self.pipeline.records(&others)?.into_iter().filter(is_stock) {
            if let Some(job) = self.job_for(&record).filter(|job| self.is_settled(&record, job)) {
                leaders.entry(job.spec.sink.sites.clone()).or_default().push((record, job, true));
            }
        }
        let is_narrow = |order: &Order| order.job.spec.sink.within.is_some() || order.job.spec.sink.built_at.is_some();
        let places: HashMap<_, _> = orders.iter().map(|order| order.job.target_id.clone()).zip(0..).collect();
        let (narrow, broad): (Vec<_>, Vec<_>) = orders.into_iter().partition(is_narrow);
        let mut kept = Vec::new();
        for order in narrow.into_iter().chain(broad) {
            let Some(record) = self.record(&order.job.target_id).filter(is_stock) else {
                kept.push(order);
                continue;
            };
            let at_sink = leaders.entry(order.job.spec.sink.sites.clone()).or_default();
            let serves = |(leader, job, is_stored): &(Record, Job, bool)| {
                (record.is_duplicate_of(leader) || cover(job, &order.job) == Some(Cover::Whole))
                    && match is_stored {
                        true => self.adopt(leader, job, &order.job),
                        false => cover(job, &order.job).is_some() && self.wait_for(job, &order.job),
                    }
            };
            if !at_sink.iter().any(serves) {
                at_sink.push((record, order.job.clone(), false));
                kept.push(order);
            }
        }
        kept.sort_by_key(|order| places[&order.job.target_id]);
        Ok(kept)
    }

    pub(super) fn is_settled(&self, record: &Record, job: &Job) -> bool {
        let is_alike =
            |knows_files| record.run.as_ref().is_some_and(|run| run.conditions == self.conditions(job, knows_files));
        record.state(Stage::Fuzz) == StageState::Done && (is_alike(true) || is_alike(false))
    }

    fn wait_for(&self, leader: &Job, follower: &Job) -> bool {
        let waiting = self.waiting.lock();
        waiting.map(|mut waiting| waiting.entry(leader.target_id.clone()).or_default().push(follower.clone())).is_ok()
    }

    /// Says whether the leader's result could be taken.
    fn adopt(&self, leader: &Record, leaders_job: &Job, job: &Job) -> bool {
        let Some(run) = &leader.run else { return false };
        let is_covered = cover(leaders_job, job)
            .is_some_and(|cover| cover == Cover::Whole || run.result.outcome == Outcome::Confirmed);
        if is_covered {
            let knows_files = run.conditions == self.conditions(leaders_job, true);
            let output = JobOutput {
                files: run.files.keys().filter(|_| knows_files).cloned().collect(),
                functions: run.functions.iter().map(|(file, ran)| (file.clone(), ran.names.clone())).collect(),
                has_every_file: knows_files,
                scenarios: leader.harness.iter().flat_map(|one| one.scenarios(&leaders_job.spec)).cloned().collect(),
                attempts: self.pipeline.store.or_warn(self.pipeline.store.attempts(&leaders_job.target_id)),
                ..run.result.clone().into()
            };
            self.store(job, output, true, Some(&leader.finding.id))
                .into_iter()
                .for_each(|record| self.conclude(record));
        }
        is_covered
    }

    pub(super) fn share(&self, leader: &Record, job: &Job) {
        let followers = self.waiting.lock().ok().and_then(|mut waiting| waiting.remove(&job.target_id));
        for follower in followers.into_iter().flatten().filter(|follower| !self.adopt(leader, job, follower)) {
            self.wait_for(job, &follower);
        }
    }

    /// Those for which the other's result did not serve, or never came.
    pub(super) fn still_waiting(&self) -> Vec<Order> {
        let waiting = self.waiting.lock().map(|mut waiting| std::mem::take(&mut *waiting)).unwrap_or_default();
        waiting.into_values().flatten().map(|job| Order { job, fallback: None }).collect()
    }
}
