//! Python targets: applications and libraries, run by the runtime in `src/runtime`.

pub mod brief;
pub mod classify;
pub mod export;
pub mod harness;
pub mod ingest;
pub mod research;
pub mod runner;
pub mod runtime;
pub mod source;
mod symbols;
