//! Runs jobs side by side, each slot keeping its target warm from one to the next.

mod steering;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;

pub use steering::Steering;

use crate::config::RunSettings;
use crate::model::{Job, JobEvent, JobOutput};
use crate::runner::Slot;
use crate::runner::python::{PythonSlot, Runner, SetupError, import_key};
use crate::source::Project;

/// Hears what a batch does, as it happens.
pub trait Listener: Sync {
    fn setting_up(&self, step: String);
    fn event(&self, job: &Job, event: JobEvent);
    fn finished(&self, job: &Job, output: JobOutput);
}

/// To cancel, drop the future: every process ends with it.
pub async fn run(
    project: Arc<Project>,
    mut jobs: Vec<Job>,
    settings: &RunSettings,
    steering: &Steering,
    listener: &impl Listener,
) -> Result<(), SetupError> {
    if jobs.is_empty() {
        return Ok(());
    }
    let say = |step| listener.setting_up(step);
    let runner = Arc::new(steering.set_up(Runner::prepare(project, &jobs, settings, &say)).await?);
    jobs.sort_by_cached_key(import_key);
    let slots = settings.jobs.clamp(1, jobs.len());
    let queue = Mutex::new(VecDeque::from(jobs));
    let next = || queue.lock().ok()?.pop_front();
    let work = async |mut slot: PythonSlot| {
        while let Some(job) = next() {
            let emit = |event| listener.event(&job, event);
            match steering.in_turn(&job.target_id, slot.run(&job, &emit)).await {
                Some(output) => listener.finished(&job, output),
                // Its processes may be in the middle of a task.
                None => slot = PythonSlot::new(Arc::clone(&runner)),
            }
        }
    };
    join_all((0..slots).map(|_| work(PythonSlot::new(Arc::clone(&runner))))).await;
    Ok(())
}
