//! Finds the source and the newest summary in a VulnHunterX installation.

use std::path::{Path, PathBuf};

use super::IngestError;

pub struct VhxRoot {
    pub source: PathBuf,
    pub summary: PathBuf,
}

impl VhxRoot {
    pub fn find(root: &Path, language: &str, repo: &str, summary: Option<&Path>) -> Result<Self, IngestError> {
        let results = root.join("output").join(language).join(repo).join("verification_results");
        let summary = match summary {
            Some(named) if !named.exists() && results.join(named).exists() => results.join(named),
            Some(named) => named.to_owned(),
            None => newest_summary(&results, repo).ok_or_else(|| {
                IngestError::VhxRoot(format!(
                    "{} holds no summary_{repo}_<date>_<time>.json; run VulnHunterX's verify stage, or name a file with --summary",
                    results.display()
                ))
            })?,
        };
        Ok(Self { source: root.join("repos").join(language).join(repo), summary })
    }
}

/// By the time in the name, since copying changes a file's own. A summary of the whole repository beats a filtered one.
fn newest_summary(folder: &Path, repo: &str) -> Option<PathBuf> {
    let ranked = std::fs::read_dir(folder).ok()?.flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let mut parts = name.strip_prefix("summary_")?.strip_suffix(".json")?.rsplitn(3, '_');
        let (time, date): (u64, u64) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(((parts.next() == Some(repo), date, time), entry.path()))
    });
    ranked.max().map(|(_, path)| path)
}
