//! Reads what a project says that it depends on.
//!
//! Only names, extras, versions and markers are taken. An index, a URL or a path would let the checkout choose
//! where code comes from.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::known_packages::{add_companions, hold_back, undeclared};
use super::manifests::lines_in;
use crate::source::Project;

static REQUIREMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^([A-Za-z0-9][\w.-]*)\s*(\[[\w\s,.-]*\])?\s*\(?\s*([<>=!~][\w\s.*+!,<>=~-]*?)?\s*\)?\s*(;[^\n@]*)?$")
        .ok()
});
const ARCHIVES: &[&str] =
    &[".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".tbz", ".txz", ".tlz", ".lz", ".lzma"];

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Requirement {
    pub name: String,
    pub extras: String,
    pub versions: String,
    pub marker: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Declared {
    pub requirements: Vec<Requirement>,
    /// Lines that were not followed.
    pub refused: Vec<String>,
    /// Limits that were set by the checkout's age.
    pub held_back: Vec<String>,
}

pub fn normalised(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

impl Requirement {
    pub fn parse(line: &str) -> Option<Self> {
        let parts = REQUIREMENT.as_ref()?.captures(line.trim())?;
        let part = |index| parts.get(index).map_or("", |found| found.as_str()).trim().to_owned();
        let is_file = ARCHIVES.iter().any(|ending| part(1).to_lowercase().ends_with(ending));
        (!is_file).then(|| Self {
            name: normalised(&part(1)),
            extras: part(2),
            versions: part(3).replace(' ', ""),
            marker: part(4),
        })
    }
}

impl std::fmt::Display for Requirement {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}{}{}{}", self.name, self.extras, self.versions, self.marker)
    }
}

impl Declared {
    /// From the folders between the entry's file and the root. The nearest declaration of a name wins.
    pub fn read(project: &Project, entry_file: &str) -> Self {
        let mut lines = Vec::new();
        for folder in Path::new(entry_file).ancestors().skip(1) {
            lines.extend(lines_in(project, folder));
        }
        lines.extend(undeclared(project));
        let mut declared = Self::default();
        let mut by_name: BTreeMap<String, Vec<Requirement>> = BTreeMap::new();
        for line in lines {
            match Requirement::parse(&line) {
                Some(found) => {
                    let same_name = by_name.entry(found.name.clone()).or_default();
                    if same_name.iter().all(|other| {
                        !other.marker.is_empty() && !found.marker.is_empty() && other.marker != found.marker
                    }) {
                        same_name.push(found);
                    }
                }
                None if matches!(line.trim_start_matches("-e").trim(), "." | "") => {}
                None => declared.refused.push(line),
            }
        }
        declared.requirements = by_name.into_values().flatten().collect();
        declared
    }

    /// With what else the versions need, and with none newer than the checkout's last commit could have known.
    pub fn completed(mut self, committed: Option<&str>) -> Self {
        if let Some(day) = committed {
            self.held_back = hold_back(&mut self.requirements, day);
        }
        add_companions(&mut self.requirements);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn declared(files: &[(&str, &[u8])]) -> anyhow::Result<(Vec<String>, Vec<String>)> {
        let folder = tempfile::tempdir()?;
        for (name, content) in files {
            std::fs::write(folder.path().join(name), content)?;
        }
        let declared = Declared::read(&Project::read(folder.path())?, "app.py");
        Ok((declared.requirements.iter().map(ToString::to_string).collect(), declared.refused))
    }

    #[test]
    fn a_checkout_chooses_no_index_url_or_file() -> anyhow::Result<()> {
        let list = b"--index-url https://index.invalid\r\nFlask == 3.0 \\\n --hash=sha256:00  # pinned\n-e .\n\
            evil @ https://host.invalid/evil.whl\nevil.tar.gz\n-r more.txt\n-r ../../etc/passwd\n";
        let (taken, refused) = declared(&[("requirements.txt", list), ("more.txt", b"a[x]>=1; python_version<'4'")])?;
        assert_eq!(taken, ["a[x]>=1; python_version<'4'", "flask==3.0"]);
        assert_eq!(
            refused,
            ["--index-url https://index.invalid", "evil @ https://host.invalid/evil.whl", "evil.tar.gz"]
        );
        Ok(())
    }

    #[test]
    fn reads_every_usual_place() -> anyhow::Result<()> {
        let (taken, _) = declared(&[
            ("requirements.txt", b"\xff\xfea\0=\0=\x001\0"),
            ("requirements-dev.txt", b"pytest"),
            ("pyproject.toml", b"[project]\ndependencies=['b>=2']\n[tool.poetry.dependencies]\npython='^3'\nc='^0.4.1'\nd={version='~1.2'}"),
            ("Pipfile", b"[packages]\ne='*'"),
            ("setup.cfg", b"[options]\ninstall_requires =\n    f<3\nzip_safe = no"),
            ("setup.py", b"NEEDS = ['g']\nsetup(name='x', install_requires=NEEDS)"),
            ("app.py", b"import yaml, left_pad"),
        ])?;
        assert_eq!(taken, ["a==1", "b>=2", "c>=0.4.1,==0.4.*", "d>=1.2,==1.2.*", "e", "f<3", "g", "pyyaml"]);
        Ok(())
    }
}
