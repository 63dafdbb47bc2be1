//! oraculum turns a static finding into evidence.
//!
//! Its interface is the command line, the files that it stores, and the Python runtime that harnesses import.
//! A module imports only from the groups listed before its own; `layers.rs` tests that.

mod domain;

mod process;

mod checkout;
mod config;

mod llm;
mod store;

mod lang;

mod stages;

#[cfg(feature = "cluster")]
mod cluster;

mod pipeline;

mod report;

mod tui;

mod cli;

#[cfg(test)]
mod layers;

pub use cli::main;
