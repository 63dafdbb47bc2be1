//! oraculum turns a static finding into evidence.
//!
//! Its interface is the command line, the files that it stores, and the Python runtime that harnesses import.
//! A module imports only from those listed before it.

mod model;
mod runtime;

mod config;

mod llm;
mod process;
mod source;
mod store;

mod synthesis;

mod runner;

mod agent;

mod classify;
mod explore;
mod fuzz;
mod harness;
mod ingest;
mod research;

mod pipeline;

mod export;

mod report;

mod tui;

mod cli;

pub use cli::main;
