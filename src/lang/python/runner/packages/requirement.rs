//! One requirement, as PEP 508 writes it without an address.

use std::sync::LazyLock;

use pep440_rs::{Operator, Version, VersionSpecifier, VersionSpecifiers};
use regex::Regex;
use serde::{Deserialize, Serialize};

static REQUIREMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"^([A-Za-z0-9][\w.-]*)\s*(?:\[([\w\s,.-]*)\])?\s*\(?\s*([<>=!~][\w\s.*+!,<>=~-]*?)?\s*\)?\s*(?:;([^\n@]*))?$",
    )
    .ok()
});
const ARCHIVES: &[&str] =
    &[".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".tbz", ".txz", ".tlz", ".lz", ".lzma"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Requirement {
    pub name: String,
    pub extras: Vec<String>,
    pub versions: String,
    pub marker: String,
}

pub fn normalised(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

pub fn is_archive(path: &str) -> bool {
    ARCHIVES.iter().any(|ending| path.to_lowercase().ends_with(ending))
}

impl Requirement {
    pub fn parse(line: &str) -> Option<Self> {
        let parts = REQUIREMENT.as_ref()?.captures(line.trim())?;
        let part = |index| parts.get(index).map_or("", |found| found.as_str()).trim();
        let versions = part(3).replace(' ', "").trim_end_matches(',').to_owned();
        // Old tools took `>=1.*` for `>=1`.
        let clauses =
            versions.split(',').map(|one| if one.starts_with(['<', '>']) { one.trim_end_matches(".*") } else { one });
        let versions = clauses.collect::<Vec<_>>().join(",");
        (!is_archive(part(1)) && versions.parse::<VersionSpecifiers>().is_ok()).then(|| Self {
            name: normalised(part(1)),
            extras: part(2).split(',').map(str::trim).filter(|one| !one.is_empty()).map(normalised).collect(),
            versions,
            marker: part(4).to_owned(),
        })
    }

    pub fn any(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub fn exactly(name: &str, version: &str) -> Self {
        Self { versions: format!("=={version}"), ..Self::any(&normalised(name)) }
    }

    fn clauses(&self) -> VersionSpecifiers {
        self.versions.parse().unwrap_or_default()
    }

    pub fn exact_version(&self) -> Option<String> {
        let clauses = self.clauses();
        let exact = clauses.iter().find(|one| matches!(one.operator(), Operator::Equal | Operator::ExactEqual));
        exact.map(|one| one.version().to_string())
    }

    pub fn allows(&self, version: &str) -> bool {
        version.parse().is_ok_and(|version| self.clauses().contains(&version))
    }

    /// Whether no release from this one on would do.
    pub fn is_below(&self, release: &str) -> bool {
        let is_limit = |one: &VersionSpecifier, release: &Version| {
            let is_floor = one.operator().to_string().starts_with(['>', '!']);
            !is_floor && one.version() <= release && !one.contains(release)
        };
        release.parse().is_ok_and(|release| self.clauses().iter().any(|one| is_limit(one, &release)))
    }

    pub fn limit(&mut self, versions: &str) {
        if self.versions.split(',').all(|part| part != versions) {
            let parts = [self.versions.as_str(), versions];
            self.versions = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(",");
        }
    }

    pub fn without_marker(&self) -> String {
        format!("{}{}", self.name, self.versions)
    }
}

impl std::fmt::Display for Requirement {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let extras = if self.extras.is_empty() { String::new() } else { format!("[{}]", self.extras.join(",")) };
        let separator = if self.marker.is_empty() { "" } else { "; " };
        write!(formatter, "{}{extras}{}{separator}{}", self.name, self.versions, self.marker)
    }
}
