//! Reads the checkout: its files, their syntax trees, and what those say about a finding. Nothing is run.

mod applications;
pub mod c;
mod checks;
mod entries;
mod flow;
mod locate;
mod module;
mod paths;
mod place;
mod project;
mod references;
mod routes;
mod settings;
mod startup;
mod text;
mod tree;
mod walker;

pub use applications::{application_around, application_for};
pub use entries::{entry_named, ways_in};
pub use flow::slice;
pub use locate::{fallback_sink, first_use, sink_at, sink_named};
pub use module::{Module, StatementKind, is_literal};
pub use paths::is_python;
pub use place::Place;
pub use project::{Project, Revision};
pub use references::{ApplicationReference, application_references, is_aside};
pub use settings::SETTINGS_FILE;
pub use text::read_source;
pub use tree::{Tree, TreeError, TreeFile};
