//! Reads a C library from what clang prints about it: its API, and what each function does with its arguments.
//!
//! Nothing here runs clang.

mod api;
mod assertions;
mod ast;
pub mod belongings;
mod comments;
mod database;
mod declarations;
mod effects;
mod facts;
mod flags;
pub mod header_only;
mod keys;
mod layout;
mod lexing;
mod libc;
pub mod literals;
mod lowering;
mod macros;
mod options;
mod program;
mod single_header;
mod stand_in_headers;
mod summaries;
mod targets;
mod types;
mod usage;
mod vocabulary;
pub mod words;

pub use api::{Definition, Field, Function, Library, MUCH_CODE, PARSER, Parameter, Recipe, SOME_CODE, Unit};
use std::sync::Arc;

use crate::checkout::{Resolver, Tree};
pub use assertions::ARGUMENT;
pub use ast::Node;
pub use declarations::Declarations;
pub use effects::{Effects, Outcomes, Tests, Use};
pub use facts::Body;
pub use keys::Key;
pub use layout::{BUILD_FOLDER, Layout, is_around, is_c};
pub use lowering::bodies_in;
pub use program::{Constant, Program};
pub use targets::{Configured, Invocation, library_name};
pub use types::{Shape, Signature, Type};
pub use usage::{Argument, Shown, ShownCall, Usage};

/// A checkout that has been read as C.
pub struct Project {
    pub tree: Tree,
    pub paths: Resolver,
    pub library: Arc<Library>,
}

impl Project {
    pub fn new(tree: Tree, library: Library) -> Self {
        Self { paths: Resolver::of(&tree), tree, library: Arc::new(library) }
    }
}
