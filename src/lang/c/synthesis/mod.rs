//! Designs harnesses for a C library from its API, by rules.
//!
//! A harness makes one object, takes the steps that its input lists, and cleans up. Each step has several forms, one
//! for each guess at who owns what. Nothing here is run: the runner tries the forms and keeps those that hold.

mod arguments;
mod building;
mod callbacks;
mod design;
mod drafting;
mod examples;
mod guards;
mod lengths;
mod makers;
mod numbers;
mod objects;
mod providing;
mod recipes;
mod render;
mod roles;
pub mod script;
mod status;
mod structs;
mod uncalled;

pub use arguments::{Role, roles_of};
pub use design::{ApiCase, Design, Doubt, Field, Form, Order, Variant};
pub use drafting::{aimed_at, drafts, recognised};
pub use examples::shown_scripts;
pub use guards::predicates;
pub use lengths::is_length;
pub use numbers::{Number, USUAL_SIZE};
pub use render::{case_at_line, helper_lines, listing, render, with_helpers};
pub use uncalled::uncalled;
