//! Builds and fuzzes C libraries with clang. The compiler runs in the sandbox too, since it reads what the source names.

mod build_dir;
mod build_systems;
mod builds;
mod campaign;
mod configuring;
mod counting;
mod crash;
mod doubts;
mod engines;
mod executor;
mod inputs;
mod misuse;
mod news;
mod reading;
mod report;
mod server;
mod toolchain;

pub use builds::Builds;
pub use campaign::{Campaign, Flaw};
pub use counting::Profile;
pub use executor::CExecutor;
pub use inputs::{harness_of, input_of};
pub use misuse::{BY_MODEL, BY_PROJECT};
pub use reading::read_project;
pub use toolchain::Toolchain;

/// Why a library cannot be read or built, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BuildError(pub String);
