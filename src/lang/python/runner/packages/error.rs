//! Why packages could not be provided.

use std::io;
use std::path::{Path, PathBuf};

use crate::process::SandboxError;

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("no CPython 3.9 or later was found on PATH, in pyenv or in uv; install one, or name it with --python")]
    NoPython,
    #[error(
        "oraculum.toml asks for Python {0}, which is not on PATH, in pyenv or in uv; install it, such as with `uv python install {0}`"
    )]
    NoSuchPython(String),
    #[error("cannot use {} as the interpreter: {cause}; name another with --python", path.display())]
    BadPython { path: PathBuf, cause: String },
    #[error("{} has neither venv nor pip; install uv, or your system's python3-venv package", .0.display())]
    NoInstaller(PathBuf),
    #[error("cannot install Python packages: {0}; check the network and your pip or uv index settings")]
    Install(String),
    #[error("cannot read {file}: line {line}: {cause}; fix the file")]
    Manifest { file: String, line: usize, cause: String },
    #[error("cannot write to the cache at {}: {cause}; set ORACULUM_CACHE_DIR to a folder that you can write to", path.display())]
    Cache { path: PathBuf, cause: io::Error },
    #[error("initdb failed: {0}")]
    Server(String),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
}

pub fn unwritable(path: &Path) -> impl Fn(io::Error) -> SetupError {
    move |cause| SetupError::Cache { path: path.to_owned(), cause }
}
