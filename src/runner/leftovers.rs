//! A killed run cannot remove its scratch folders, so the next one does.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use tempfile::TempDir;

const PREFIX: &str = "oraculum-";
/// Locked for as long as the folder's owner lives.
const CLAIM: &str = "scratch-in-use";

/// A new private folder, which is in use until the file is closed.
pub fn claimed_folder() -> io::Result<(TempDir, File)> {
    let folder = tempfile::Builder::new().prefix(PREFIX).permissions(fs::Permissions::from_mode(0o700)).tempdir()?;
    claim(folder.path()).map(|in_use| (folder, in_use))
}

/// Marks the folder as in use until the file is closed, and removes those beside it that no longer are.
fn claim(folder: &Path) -> io::Result<File> {
    let unnamed = tempfile::NamedTempFile::new_in(folder)?;
    unnamed.as_file().lock()?;
    let claim = unnamed.persist(folder.join(CLAIM))?;
    let user = claim.metadata()?.uid();
    for entry in folder.parent().into_iter().flat_map(fs::read_dir).flatten().flatten() {
        let is_ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|found| found.is_dir() && found.uid() == user);
        if is_ours && File::open(entry.path().join(CLAIM)).is_ok_and(|other| other.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    Ok(claim)
}
