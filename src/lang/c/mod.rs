//! C libraries, built with clang and judged by sanitizers.

pub mod classify;
pub mod explore;
pub mod export;
pub mod harness;
pub mod ingest;
pub mod research;
pub mod runner;
pub mod source;
mod symbols;
pub mod synthesis;
