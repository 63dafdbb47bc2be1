//! Replies on disk, each under a digest of the model and the whole request.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Model, Reply, Request};
use crate::domain::digest_of;

/// Part of every digest, so that a reply in another format is never found.
const FORMAT: u32 = 1;

pub struct Entry(PathBuf);

impl Entry {
    pub fn of(folder: &Path, model: &Model, request: &Request) -> Self {
        let key = digest_of(&(FORMAT, model.name(), model.address(), model.limits().reply_tokens, request));
        Self(folder.join(format!("{key}.json")))
    }

    /// A damaged one is asked for again.
    pub fn read(&self) -> Option<Reply> {
        serde_json::from_slice(&std::fs::read(&self.0).ok()?).ok()
    }

    pub fn write(&self, reply: &Reply) -> io::Result<()> {
        let folder = self.0.parent().ok_or(io::ErrorKind::InvalidInput)?;
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec_pretty(reply)?)?;
        file.persist(&self.0)?;
        Ok(())
    }
}
