//! Lists the files of a checkout that a run may see.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Revision;
use crate::domain::secrets::is_dotenv;
use crate::domain::{digest, digest_of};

const MAX_FILES: usize = 200_000;
/// Larger files are data that a run can do without.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// Larger files are known by size and time, to keep the digest quick.
const MAX_HASHED_BYTES: u64 = 8 << 20;
const LEFT_OUT: &[&str] = &[
    ".git",
    ".hg",
    ".svn",
    "__pycache__",
    "node_modules",
    ".tox",
    ".nox",
    ".mypy_cache",
    ".ruff_cache",
    ".pytest_cache",
    ".clusterfuzzlite",
];
/// A folder that holds one of these is an environment, a cache, or our own output.
const LEFT_OUT_IF_HOLDING: &[&str] = &["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "verification_results"];

#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    #[error("cannot read the source folder {}: {cause}; pass the checkout's root as --source", path.display())]
    Unreadable { path: PathBuf, cause: std::io::Error },
    #[error("{} holds more than {MAX_FILES} files; pass the application's own folder as --source", .0.display())]
    TooLarge(PathBuf),
    #[error("cannot use {}: {cause}; fix the file", path.display())]
    Settings { path: PathBuf, cause: String },
}

#[derive(Clone, Debug, PartialEq)]
pub enum TreeFile {
    Folder,
    Regular,
    Link(PathBuf),
}

#[derive(Debug)]
pub struct Tree {
    pub root: PathBuf,
    /// Relative paths, each folder before what it holds.
    pub files: Vec<(PathBuf, TreeFile)>,
    /// For a copy that has come without its history.
    pub known_revision: Option<Revision>,
}

impl Tree {
    pub fn read(root: &Path) -> Result<Self, TreeError> {
        let unreadable = |cause| TreeError::Unreadable { path: root.to_owned(), cause };
        let root = root.canonicalize().map_err(unreadable)?;
        fs::read_dir(&root).map_err(unreadable)?;
        let mut tree = Self { root, files: Vec::new(), known_revision: None };
        let mut pending = vec![PathBuf::new()];
        while let Some(folder) = pending.pop() {
            tree.list(&folder, &mut pending);
            if tree.files.len() > MAX_FILES {
                return Err(TreeError::TooLarge(tree.root));
            }
        }
        tree.files.sort_by(|one, other| one.0.cmp(&other.0));
        Ok(tree)
    }

    fn list(&mut self, folder: &Path, pending: &mut Vec<PathBuf>) {
        for entry in fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let text = name.to_string_lossy();
            let Ok(metadata) = entry.metadata() else { continue };
            if LEFT_OUT.contains(&text.as_ref()) || is_dotenv(&text) {
                continue;
            }
            let kind = if metadata.is_symlink() {
                let Ok(target) = fs::read_link(entry.path()) else { continue };
                TreeFile::Link(target)
            } else if metadata.is_dir() && !LEFT_OUT_IF_HOLDING.iter().any(|sign| entry.path().join(sign).exists()) {
                pending.push(folder.join(&name));
                TreeFile::Folder
            } else if metadata.is_file() && metadata.len() <= MAX_FILE_BYTES {
                TreeFile::Regular
            } else {
                continue;
            };
            self.files.push((folder.join(&name), kind));
        }
    }

    pub fn regular_files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter(|(_, kind)| *kind == TreeFile::Regular).filter_map(|(path, _)| path.to_str())
    }

    /// Empty unless it is a regular file of the tree, so that no path leads through a link.
    pub fn text_of(&self, file: &str) -> String {
        let found = self.files.binary_search_by(|(path, _)| path.as_path().cmp(Path::new(file)));
        let is_listed = found.is_ok_and(|position| self.files[position].1 == TreeFile::Regular);
        is_listed.then(|| super::read_source(&self.root.join(file)).ok()).flatten().unwrap_or_default()
    }

    pub fn digest(&self) -> String {
        digest_of(&self.file_digests())
    }

    pub fn file_digests(&self) -> Vec<(String, Option<String>)> {
        let files: Vec<_> = self.regular_files().collect();
        files.into_par_iter().map(|file| (file.to_owned(), Self::digest_of_file(&self.root, file))).collect()
    }

    pub fn digest_of_file(root: &Path, file: &str) -> Option<String> {
        let path = root.join(file);
        let metadata = path.metadata().ok().filter(fs::Metadata::is_file)?;
        if metadata.len() > MAX_HASHED_BYTES {
            return Some(digest(format!("{} {:?}", metadata.len(), metadata.modified().ok())));
        }
        fs::read(path).ok().map(digest)
    }
}
