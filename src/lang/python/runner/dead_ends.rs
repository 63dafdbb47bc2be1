//! Where searches of one run have spent their budgets short of their sinks, so that others can share their calls.

use std::sync::{Arc, Mutex, PoisonError};

use super::protocol::{DeadEnd, Ending, LinesRun};
use crate::domain::{Job, Progress, Stop};
use crate::lang::python::source::is_python;

pub struct SpentSearch {
    /// As `file:line`.
    pub sink: String,
    pub calls: u64,
    pub lines: LinesRun,
    oracle: String,
    budget_seconds: f64,
    entries: Vec<String>,
    stop: Stop,
}

#[derive(Default)]
pub struct DeadEnds(Mutex<Vec<Arc<SpentSearch>>>);

impl DeadEnds {
    pub fn add(&self, job: &Job, progress: &Progress, ending: &Ending) {
        let (Some(stop), Some(site)) = (progress.stop.clone(), job.spec.sink.sites.first()) else { return };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::new(SpentSearch {
            sink: format!("{}:{}", site.file, site.span[0]),
            calls: progress.executions,
            lines: ending.lines.clone(),
            oracle: job.spec.oracle.clone(),
            budget_seconds: job.limits.budget_seconds,
            entries: ending.entries.clone(),
            stop,
        }));
    }

    /// Those that sent the same kind of input for as long. A template's lines are not traced, so nothing is known of them.
    pub fn for_job(&self, job: &Job) -> Vec<Arc<SpentSearch>> {
        let may_share = !job.limits.full_budget && job.spec.sink.all_sites().all(|site| is_python(&site.file));
        let serves = |one: &&Arc<SpentSearch>| {
            may_share && one.oracle == job.spec.oracle && one.budget_seconds >= job.limits.budget_seconds
        };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).iter().filter(serves).cloned().collect()
    }
}

impl SpentSearch {
    /// With the lines that it ran in the files of this job's sink.
    pub fn as_seen_by(&self, job: &Job) -> DeadEnd {
        let near = job.spec.sink.all_sites().filter_map(|site| self.lines.get_key_value(&site.file));
        let lines = near.map(|(file, lines)| (file.clone(), lines.clone())).collect();
        DeadEnd { entries: self.entries.clone(), stop: self.stop.clone(), lines }
    }
}
