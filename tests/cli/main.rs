//! Tests of the real binary, as its users run it.
#![allow(clippy::unwrap_used)]

mod commands;
mod endurance;
mod environment;
mod faults;
mod harnesses;
mod inputs;
mod libraries;
mod projects;
mod sandbox;
mod settings;
mod store;
mod support;
