//! Cached folders. Each is built once, under a lock of its own, and is not pruned while it is in use.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Say;
use super::error::{SetupError, unwritable};

/// Written last, so a folder that has it is whole.
const RECEIPT: &str = "oraculum.json";
const DAY: Duration = Duration::from_secs(24 * 3600);
/// For each kind of folder: how many are kept, and for how long after their last use.
const KEPT: &[(&str, usize, u32)] = &[("runtime-", 4, 7), ("project-", 60, 30), ("resolution-", 200, 30), ("", 4, 30)];

pub struct Cached<T> {
    pub folder: PathBuf,
    pub receipt: T,
    _lease: File,
}

impl<T> Cached<T> {
    /// It will be built again next time.
    pub fn discard(&self) {
        let _ = fs::remove_file(self.folder.join(RECEIPT));
    }
}

pub fn receipt_of<T: DeserializeOwned>(folder: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(folder.join(RECEIPT)).ok()?).ok()
}

fn lock_path(folder: &Path) -> PathBuf {
    folder.with_added_extension("lock")
}

/// Builds the folder unless it is whole already. Its name is a kind, a dash and a digest.
pub async fn cached<T: Serialize + DeserializeOwned>(
    folder: PathBuf,
    say: Say<'_>,
    build: impl AsyncFnOnce(&Path) -> Result<T, SetupError>,
) -> Result<Cached<T>, SetupError> {
    let failed = unwritable(&folder);
    fs::create_dir_all(folder.parent().unwrap_or(&folder)).map_err(&failed)?;
    let lease = File::options().create(true).append(true).open(lock_path(&folder)).map_err(&failed)?;
    let is_taken = |attempt| !matches!(attempt, Err(TryLockError::WouldBlock));
    for round in 0_u32.. {
        if is_taken(lease.try_lock_shared()) {
            if let Some(receipt) = receipt_of(&folder) {
                let _ = lease.set_modified(SystemTime::now());
                return Ok(Cached { folder: folder.clone(), receipt, _lease: lease });
            }
            let _ = lease.unlock();
            if is_taken(lease.try_lock()) {
                break;
            }
        }
        if round == 20 {
            say("waiting for another run, which is installing the same packages".into());
        }
        tokio::time::sleep(Duration::from_millis(fastrand::u64(50..150))).await;
    }
    let receipt = match receipt_of(&folder) {
        Some(receipt) => receipt,
        None => {
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir_all(&folder).map_err(&failed)?;
            let receipt = build(&folder).await?;
            fs::write(folder.join(RECEIPT), serde_json::to_vec(&receipt).unwrap_or_default()).map_err(&failed)?;
            receipt
        }
    };
    let _ = lease.set_modified(SystemTime::now());
    let _ = lease.lock_shared();
    prune(&folder);
    Ok(Cached { folder: folder.clone(), receipt, _lease: lease })
}

/// Removes the least lately used of this folder's kind.
fn prune(newest: &Path) {
    let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let kind = format!("{}-", name_of(newest).rsplit_once('-').unwrap_or_default().0);
    let Some((_, count, days)) = KEPT.iter().find(|(start, ..)| kind.starts_with(start)) else { return };
    let beside = newest.parent().into_iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let last_use = |folder: &Path| lock_path(folder).metadata().or_else(|_| folder.metadata()).ok()?.modified().ok();
    let mut folders: Vec<_> = beside
        .filter(|path| path.is_dir() && name_of(path).starts_with(&kind))
        .filter_map(|path| Some((last_use(&path)?.elapsed().unwrap_or_default(), path)))
        .collect();
    folders.sort();
    for (rank, (age, folder)) in folders.iter().enumerate() {
        // The lock's file stays, since a run that waits on it would otherwise lock nothing.
        if (rank >= *count || *age > DAY * *days)
            && let Ok(lock) = File::options().create(true).append(true).open(lock_path(folder))
            && lock.try_lock().is_ok()
        {
            let _ = fs::remove_file(folder.join(RECEIPT));
            let _ = fs::remove_dir_all(folder);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn old_folders_go_unless_they_are_in_use() -> anyhow::Result<()> {
        let home = tempfile::tempdir()?;
        let make = async |name: String| cached(home.path().join(name), &|_| {}, async |_: &Path| Ok(0)).await;
        let in_use = make("runtime-0".into()).await?;
        make("tools-0".into()).await?;
        for number in 1..8 {
            make(format!("runtime-{number}")).await?;
            let lock = File::open(home.path().join(format!("runtime-{number}.lock")))?;
            lock.set_modified(SystemTime::now() - Duration::from_secs(100 - number))?;
        }
        let is_kept = |name: &str| home.path().join(name).exists();
        assert!(in_use.folder.exists() && is_kept("tools-0") && is_kept("runtime-6") && is_kept("runtime-7"));
        assert!(!is_kept("runtime-1"));
        Ok(())
    }

    #[tokio::test]
    async fn one_build_holds_up_no_other() -> anyhow::Result<()> {
        let home = tempfile::tempdir()?;
        let inner =
            async |_: &Path| Ok(cached(home.path().join("project-b"), &|_| {}, async |_: &Path| Ok(2)).await?.receipt);
        assert_eq!(cached(home.path().join("project-a"), &|_| {}, inner).await?.receipt, 2);
        Ok(())
    }
}
