//! The workbench. `update` turns messages into state and effects, `view` draws the state, and `worker` does the I/O.

mod action;
mod layout;
mod message;
mod session;
mod settings;
mod state;
mod terminal;
#[cfg(test)]
mod tests;
mod update;
mod view;
mod worker;

pub use session::{Ending, Startup, run};
pub use settings::Settings;
