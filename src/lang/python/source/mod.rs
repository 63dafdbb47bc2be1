//! Reads a checkout's Python files, and what their syntax trees say about a finding. Nothing is run.

mod applications;
mod bodies;
mod callers;
mod checks;
mod deployments;
mod entries;
mod exposure;
mod flow;
mod handlers;
mod locate;
mod mentions;
mod module;
mod named_test;
mod origin;
mod patterns;
mod place;
mod programs;
mod project;
mod references;
mod routes;
mod settings;
mod started;
mod startup;
mod tasks;
mod tools;
mod unlisted;
mod walker;

pub use applications::{application_around, application_for};
pub use entries::{entry_named, ways_in};
pub use flow::slice;
pub use locate::{fallback_sink, first_use, sink_at, sink_named};
pub use module::{Module, StatementKind, is_literal};
pub use named_test::test_named;
pub use origin::{origin, values_at};
pub use place::Place;
pub use project::{Project, is_test, read_modules};
pub use references::{ApplicationReference, application_references, is_aside};

pub fn is_python(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, ending)| ["py", "pyw", "wsgi"].contains(&ending.to_lowercase().as_str()))
}

/// A file with no suffix whose first line has Python run it.
pub fn is_script(tree: &crate::checkout::Tree, file: &str) -> bool {
    use std::io::Read;
    let mut start = Vec::new();
    let has_suffix = file.rsplit('/').next().is_some_and(|name| name.contains('.'));
    let mut read = || std::fs::File::open(tree.root.join(file))?.take(128).read_to_end(&mut start);
    if has_suffix || read().is_err() {
        return false;
    }
    let text = String::from_utf8_lossy(&start);
    let first = text.trim_start_matches('\u{feff}').lines().next().and_then(|line| line.strip_prefix("#!"));
    first.is_some_and(|line| line.contains("python") || line.contains("pypy") || line.contains("uv run"))
}
