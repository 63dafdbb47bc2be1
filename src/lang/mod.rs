//! All that knows one language, in a folder each, and the few things that they share.

pub mod c;
mod codebase;
pub mod python;

pub use codebase::{Codebase, ReadError};

use crate::domain::{Job, JobEvent, JobOutput};

#[derive(Debug, thiserror::Error)]
pub enum RunnerError {
    #[error(transparent)]
    Python(#[from] python::runner::SetupError),
    #[error(transparent)]
    C(#[from] c::runner::BuildError),
    #[cfg(feature = "cluster")]
    #[error("{0}")]
    Cluster(String),
}

/// Why a part of an export cannot be made, in words for the analyst.
pub type Refusal = String;

pub type Emit<'a> = &'a (dyn Fn(JobEvent) + Sync);

/// A place where jobs run one after another, and may share a warm process. Dropping it ends whatever it runs.
pub trait Executor: Send {
    fn run(&mut self, job: &Job, emit: Emit) -> impl Future<Output = JobOutput> + Send;

    /// `None` where the job would only wait for what another is making. It has then shown nothing, and must run again.
    fn run_unless_waiting(&mut self, job: &Job, emit: Emit) -> impl Future<Output = Option<JobOutput>> + Send {
        async move { Some(self.run(job, emit).await) }
    }
}
