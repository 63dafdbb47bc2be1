//! Reads and writes one versioned file.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const SCHEMA_VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}; free some room, or choose another --output-dir", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("{} is not as oraculum wrote it: {cause}; restore it, or choose another --output-dir", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("{} has format version {version}, and this oraculum reads up to {SCHEMA_VERSION}; upgrade oraculum", path.display())]
    TooNew { path: PathBuf, version: u32 },
    #[error("nothing is stored under {}; start with `oraculum run FINDINGS --source DIR`, or check --output-dir", .0.display())]
    Empty(PathBuf),
    #[error("several repositories are stored ({}); choose one with --repo", .0.join(", "))]
    Ambiguous(Vec<String>),
    #[error("no repository named `{name}` is stored; --repo can be {}", stored.join(", "))]
    Unknown { name: String, stored: Vec<String> },
    #[error("`{0}` cannot name a repository; give --repo one folder name")]
    BadName(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// Can be made again, so it is not worth waiting for the disk.
    Derived,
    Precious,
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    schema_version: u32,
    #[serde(flatten)]
    content: &'a T,
}

#[derive(Deserialize)]
struct Version {
    schema_version: u32,
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, StoreError> {
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(cause) => return Err(StoreError::Read { path: path.to_owned(), cause }),
    };
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let damaged = |cause: serde_json::Error| StoreError::Damaged { path: path.to_owned(), cause: cause.to_string() };
    match serde_json::from_slice::<Version>(bytes).map_err(damaged)?.schema_version {
        version if version > SCHEMA_VERSION => Err(StoreError::TooNew { path: path.to_owned(), version }),
        _ => serde_json::from_slice(bytes).map(Some).map_err(damaged),
    }
}

/// For a stage's output: if it is damaged, the stage makes it again.
pub fn read_derived<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, StoreError> {
    match read(path) {
        Err(StoreError::Damaged { .. }) => Ok(None),
        other => other,
    }
}

pub fn write(path: &Path, content: &impl Serialize, durability: Durability) -> Result<(), StoreError> {
    let mut bytes = serde_json::to_vec_pretty(&Versioned { schema_version: SCHEMA_VERSION, content })
        .map_err(|cause| StoreError::Write { path: path.to_owned(), cause: cause.into() })?;
    bytes.push(b'\n');
    write_bytes(path, &bytes, durability)
}

pub fn write_bytes(path: &Path, bytes: &[u8], durability: Durability) -> Result<(), StoreError> {
    let replace = || -> io::Result<()> {
        if fs::read(path).is_ok_and(|present| present == bytes) {
            return Ok(());
        }
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        let create = || tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
        // Making a folder that is already there still waits for its parent's lock.
        let mut file = create().or_else(|_| fs::create_dir_all(folder).and_then(|()| create()))?;
        file.as_file_mut().write_all(bytes)?;
        if durability == Durability::Precious {
            file.as_file().sync_data()?;
        }
        file.persist(path)?;
        Ok(())
    };
    replace().map_err(|cause| StoreError::Write { path: path.to_owned(), cause })
}
