//! The inputs that a finding's next search starts from, a file each.

use std::fs;

use super::files::{Durability, write_bytes};
use super::{Store, StoreError};
use crate::domain::{Language, digest};

const MAX_CORPUS_INPUTS: usize = 64;

impl Store {
    pub fn corpus(&self, target_id: &str) -> Vec<Vec<u8>> {
        let entries = fs::read_dir(self.corpus_folder(target_id)).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()))
            .map(|entry| entry.path())
            .collect();
        paths.sort();
        paths
            .iter()
            .filter_map(|path| {
                self.or_warn(fs::read(path).map_err(|cause| StoreError::Read { path: path.clone(), cause }))
            })
            .collect()
    }

    /// Adds to the corpus while there is room. What is there, perhaps the analyst's, stays.
    /// In C a run gives the whole corpus, distilled, so that replaces the inputs which earlier runs left.
    pub fn add_to_corpus(&self, target_id: &str, inputs: &[Vec<u8>]) -> Result<(), StoreError> {
        let folder = self.corpus_folder(target_id);
        fs::create_dir_all(&folder).map_err(|cause| StoreError::Write { path: folder.clone(), cause })?;
        let is_whole = match self.language {
            Language::Python => false,
            Language::C => !inputs.is_empty(),
        };
        let earlier = if is_whole { self.corpus(target_id) } else { Vec::new() };
        let present = || fs::read_dir(&folder).map_or(0, Iterator::count);
        let room = if is_whole { inputs.len() } else { MAX_CORPUS_INPUTS.saturating_sub(present()) };
        inputs
            .iter()
            .take(room)
            .try_for_each(|input| write_bytes(&folder.join(digest(input)), input, Durability::Derived))?;
        let kept: std::collections::HashSet<_> = inputs.iter().collect();
        earlier
            .iter()
            .filter(|input| !kept.contains(input))
            .for_each(|input| _ = fs::remove_file(folder.join(digest(input))));
        Ok(())
    }
}
