//! Builds and fuzzes C libraries with clang. The compiler runs in the sandbox too, since it reads what the source names.

mod builds;
mod campaign;
mod corpus;
mod counting;
mod crash;
mod engines;
mod mending;
mod objections;
mod planning;
mod proof;
mod reading;
mod report;
mod samples;
mod server;
mod slot;
mod toolchain;
mod triage;
mod workshop;

pub use builds::Builds;
pub use campaign::Campaign;
pub use counting::Profile;
pub use objections::BY_MODEL;
pub use proof::{Flaw, input_of};
pub use reading::read_project;
pub use slot::CSlot;
pub use toolchain::Toolchain;

/// Why a library cannot be read or built, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BuildError(pub String);
