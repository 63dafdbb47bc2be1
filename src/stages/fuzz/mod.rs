//! Runs jobs side by side, each executor keeping its target warm from one to the next.

mod order;
mod steering;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::future::join_all;

pub use steering::Steering;

use crate::config::RunSettings;
use crate::domain::{Job, JobEvent, JobOutput, Outcome, Violation};
use crate::lang::Codebase;
use crate::lang::c::runner::{Builds, CExecutor};
use crate::lang::python::runner::{PythonExecutor, Runner};
use crate::lang::{Executor, RunnerError};

/// Hears what a batch does, as it happens.
pub trait Listener: Sync {
    fn setting_up(&self, step: String);
    fn event(&self, job: &Job, event: JobEvent);
    /// `fallback` is the order's other job and its output, if that was run.
    fn finished(&self, job: &Job, output: JobOutput, fallback: Option<(&Job, JobOutput)>);
}

/// A job, and for the same finding another that is run if the first confirms nothing by its own entries.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Order {
    pub job: Job,
    pub fallback: Option<Job>,
}

/// The map may have led to a proof by another way than the entries in which the two jobs differ.
pub fn needs_fallback(job: &Job, output: &JobOutput, fallback: &Job) -> bool {
    let is_own = |proof: &Violation| job.spec.entries.iter().any(|own| own.is_same_entry(&proof.entry));
    let proofs = &output.result.violations;
    output.result.outcome != Outcome::Confirmed
        || (job.spec.entries != fallback.spec.entries && !proofs.iter().any(is_own))
}

static IS_LEAVING: AtomicBool = AtomicBool::new(false);

/// From now on a batch that is dropped goes on, if it is on other machines, and can be attached to again.
pub fn leave_remote_runs() {
    IS_LEAVING.store(true, Ordering::SeqCst);
}

pub fn leaves_remote_runs() -> bool {
    IS_LEAVING.load(Ordering::SeqCst)
}

/// To cancel, drop the future: every process ends with it.
pub async fn run(
    codebase: Codebase,
    mut orders: Vec<Order>,
    settings: &RunSettings,
    steering: &Steering,
    listener: &impl Listener,
) -> Result<(), RunnerError> {
    if orders.is_empty() {
        return Ok(());
    }
    let say = |step| listener.setting_up(step);
    match codebase {
        Codebase::Python(project) => {
            let jobs: Vec<_> =
                orders.iter().flat_map(|order| [&order.job].into_iter().chain(&order.fallback)).cloned().collect();
            let runner = Arc::new(Runner::prepare(project, &jobs, settings, &say).await?);
            drop(jobs);
            if !steering.keeps_order {
                order::sort(&mut orders, settings.jobs);
            }
            work_through(orders, || PythonExecutor::new(Arc::clone(&runner)), settings, steering, listener).await;
        }
        Codebase::C(project) => {
            let builds = Arc::new(steering.set_up(Builds::prepare(&project, settings, &say)).await?);
            work_through(orders, || CExecutor::new(Arc::clone(&builds)), settings, steering, listener).await;
        }
    }
    Ok(())
}

async fn work_through<S: Executor>(
    orders: Vec<Order>,
    new_executor: impl Fn() -> S,
    settings: &RunSettings,
    steering: &Steering,
    listener: &impl Listener,
) {
    let executors = settings.jobs.clamp(1, orders.len());
    // A job that would only wait goes to the back, so that its core can do another.
    let queue = Mutex::new(VecDeque::from(orders));
    let next = || queue.lock().ok()?.pop_front();
    let work = async |mut executor: S| {
        while let Some(order) = next() {
            let Order { job, fallback } = &order;
            let emit = |event| listener.event(job, event);
            let run_both = async {
                let output = match steering.keeps_order {
                    true => executor.run(job, &emit).await,
                    false => executor.run_unless_waiting(job, &emit).await?,
                };
                Some(match fallback.as_ref().filter(|other| needs_fallback(job, &output, other)) {
                    Some(other) => (output, Some((other, executor.run(other, &emit).await))),
                    None => (output, None),
                })
            };
            match steering.in_turn(&job.target_id, run_both).await {
                Some(Some((output, other))) => listener.finished(job, output, other),
                Some(None) => queue.lock().unwrap_or_else(PoisonError::into_inner).push_back(order),
                // Its processes may be in the middle of a task.
                None => executor = new_executor(),
            }
        }
    };
    join_all((0..executors).map(|_| work(new_executor()))).await;
}
