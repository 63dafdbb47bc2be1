//! Runs a [`Job`]. Each language has a folder, and implements [`Slot`].

pub mod c;
mod leftovers;
pub mod python;
mod revision;
mod scratch;

pub use leftovers::ClaimedFolder;
pub use revision::revision;

use crate::model::{Job, JobEvent, JobOutput};

#[derive(Debug, thiserror::Error)]
pub enum RunnerError {
    #[error(transparent)]
    Python(#[from] python::SetupError),
    #[error(transparent)]
    C(#[from] c::BuildError),
    #[cfg(feature = "cluster")]
    #[error("{0}")]
    Cluster(String),
}

pub type Emit<'a> = &'a (dyn Fn(JobEvent) + Sync);

/// A place where jobs run one after another, and may share a warm process. Dropping it ends whatever it runs.
pub trait Slot: Send {
    fn run(&mut self, job: &Job, emit: Emit) -> impl Future<Output = JobOutput> + Send;
}
