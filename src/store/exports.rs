//! Writes files that are handed to a developer.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::StoreError;

/// A file that differs may have been edited, so it is kept beside the new one.
pub fn save_export(path: &Path, content: &[u8]) -> Result<(), StoreError> {
    let write = || {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        if std::fs::read(path).is_ok_and(|present| present != content) {
            let names = (1..).map(|number: u32| path.with_added_extension(format!("{number}.old")));
            names.into_iter().find(|name| !name.exists()).map_or(Ok(()), |kept| std::fs::rename(path, kept))?;
        }
        std::fs::write(path, content)?;
        if content.starts_with(b"#!") {
            std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755))?;
        }
        Ok(())
    };
    write().map_err(|cause| StoreError::Write { path: path.to_owned(), cause })
}
