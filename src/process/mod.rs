//! Starts child programs, and confines those that run untrusted code. No other module starts one.

mod diversion;
mod editor;
mod git;
mod group;
mod interruption;
mod sandbox;
#[cfg(target_os = "linux")]
mod syscalls;
mod unprivileged;
mod usage;

pub use diversion::{Address, Diversion, diversion_support, pin_socket};
pub use editor::edit;
pub use git::git_user_name;
pub use group::{Finished, Group, Program, find_on_path};
pub use interruption::{interrupt, is_interrupted};
pub use sandbox::{Access, SandboxError, Sockets, confined_thread, sandbox_support};
pub use unprivileged::give_to_unprivileged;
pub use usage::{MEMORY_BYTES, excess};
