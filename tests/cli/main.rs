//! Tests of the real binary, as its users run it.
#![allow(clippy::unwrap_used)]

mod commands;
mod dead_ends;
mod edits;
mod environment;
mod faults;
mod formats;
mod harnesses;
mod inputs;
mod mapping;
mod projects;
mod requests;
mod sandbox;
mod servers;
mod settings;
mod starting;
mod store;
mod support;
mod team;
