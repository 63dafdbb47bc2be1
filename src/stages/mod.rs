//! The five stages, as they are for every language.

pub mod fuzz;
pub mod ingest;
