//! Finds a Python that can parse the target.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pep440_rs::VersionSpecifiers;
use serde::Deserialize;

use super::environment::SetupError;
use super::manifests::wanted_python;
use crate::process::{Program, find_on_path};
use crate::source::{NEWEST_PYTHON_MINOR, Project};

/// Those with the most wheels for old pins first.
const MINORS: [u8; 6] = [12, 11, 13, 10, 14, 9];

const DESCRIBE: &str = r#"
import json, platform, sys, sysconfig
try:
    from importlib.metadata import distributions
    packages = sorted({found.metadata["Name"] or "" for found in distributions()}) if sys.argv[1:] else []
except ImportError:
    packages = []
print(json.dumps({
    "path": sys.executable, "version": platform.python_version(), "major": sys.version_info[0],
    "minor": sys.version_info[1], "tag": sysconfig.get_config_var("SOABI") or "",
    "prefixes": [sys.prefix, getattr(sys, "base_prefix", sys.prefix)], "search_path": sys.path, "packages": packages,
}))
"#;

#[derive(Clone, Debug, Deserialize)]
pub struct Interpreter {
    pub path: PathBuf,
    pub version: String,
    major: u8,
    pub minor: u8,
    /// Names the binary interface that wheels are built for.
    pub tag: String,
    prefixes: Vec<PathBuf>,
    search_path: Vec<PathBuf>,
    /// Empty unless the user named this interpreter.
    pub packages: Vec<String>,
    /// Whether its own packages are used.
    #[serde(default)]
    pub is_base: bool,
}

impl Interpreter {
    pub async fn choose(project: Option<&Project>, named: Option<&Path>) -> Result<Self, SetupError> {
        if let Some(named) = named {
            return Self::named(named).await;
        }
        let least = project.map_or(0, Project::least_python_minor);
        let (preferred, allowed) = project.map(|project| wanted_python(&project.tree.root)).unwrap_or_default();
        let mut usable: Vec<Self> = Vec::new();
        for (path, hinted_minor) in candidates(preferred) {
            if hinted_minor.is_some_and(|minor| minor < least) && !usable.is_empty() {
                continue;
            }
            let Some(found) = Self::describe(&path, false).await.ok().filter(Self::is_supported) else { continue };
            if found.minor >= least && found.is_in(allowed.as_ref()) {
                return Ok(found);
            }
            usable.push(found);
        }
        // The newest parses the most. A file that it cannot parse blocks only the findings that need it.
        usable.into_iter().max_by_key(|found| found.minor).ok_or(SetupError::NoPython)
    }

    /// The oldest that can still parse the target, if it is older than this one. Old pins have wheels for it.
    pub async fn oldest_before(&self, project: &Project) -> Option<Self> {
        self.first_of(project, (project.least_python_minor()..self.minor).collect()).await
    }

    /// New pins may need it, where the project does not say so.
    pub async fn newest_after(&self, project: &Project) -> Option<Self> {
        self.first_of(project, (self.minor + 1..=NEWEST_PYTHON_MINOR).rev().collect()).await
    }

    async fn first_of(&self, project: &Project, minors: Vec<u8>) -> Option<Self> {
        let allowed = wanted_python(&project.tree.root).1;
        let rank = |minor: Option<u8>| minors.iter().position(|wanted| Some(*wanted) == minor);
        let mut others: Vec<_> = candidates(None).into_iter().filter(|(_, minor)| rank(*minor).is_some()).collect();
        others.sort_by_key(|(_, minor)| rank(*minor));
        for (path, _) in others.into_iter().filter(|_| !self.is_base) {
            let found = Self::describe(&path, false)
                .await
                .ok()
                .filter(|found| found.is_supported() && found.is_in(allowed.as_ref()));
            if found.is_some() {
                return found;
            }
        }
        None
    }

    fn is_in(&self, allowed: Option<&VersionSpecifiers>) -> bool {
        allowed.zip(self.version.parse().ok()).is_none_or(|(range, version)| range.contains(&version))
    }

    async fn named(named: &Path) -> Result<Self, SetupError> {
        let is_bare = named.components().count() == 1;
        let mut paths = if is_bare {
            find_on_path(&named.to_string_lossy())
        } else {
            std::path::absolute(named).into_iter().collect()
        };
        // A pyenv shim answers only for the selected version, though the one asked for may be installed.
        let minor = named.to_str().and_then(|name| name.strip_prefix("python3.")?.parse::<u8>().ok());
        paths.extend(managed().into_iter().filter(|(_, found)| Some(*found) == minor).map(|(path, _)| path));
        let mut cause = "it is not on PATH".to_owned();
        for path in paths {
            match Self::describe(&path, true).await {
                Ok(found) if found.is_supported() => return Ok(Self { is_base: true, ..found }),
                Ok(found) => cause = format!("it is Python {}, and CPython 3.9 or later is needed", found.version),
                Err(failure) => cause = failure,
            }
        }
        Err(SetupError::BadPython { path: named.to_owned(), cause })
    }

    async fn describe(path: &Path, with_packages: bool) -> Result<Self, String> {
        let arguments = ["-E", "-s", "-c", DESCRIBE].into_iter().chain(with_packages.then_some("packages"));
        let done =
            Program::new(path, arguments).run(Duration::from_secs(30)).await.map_err(|cause| cause.to_string())?;
        let complaint = || done.errors.lines().next().unwrap_or("it is not a Python interpreter").to_owned();
        serde_json::from_str(done.output.lines().last().unwrap_or_default()).map_err(|_| complaint())
    }

    fn is_supported(&self) -> bool {
        self.major == 3 && self.minor >= 9 && self.tag.starts_with("cpython")
    }

    /// What it must read to run. Not its whole prefix, which may be the home folder.
    pub fn own_files(&self) -> Vec<PathBuf> {
        let under_prefixes =
            self.prefixes.iter().flat_map(|prefix| ["bin", "lib", "lib64", "pyvenv.cfg"].map(|name| prefix.join(name)));
        let packages = self
            .search_path
            .iter()
            .filter(|folder| folder.ends_with("site-packages") || folder.ends_with("dist-packages"));
        under_prefixes.chain(packages.cloned()).chain([self.path.clone()]).collect()
    }
}

/// In order of preference, each with its minor version where the name shows it.
fn candidates(preferred: Option<u8>) -> Vec<(PathBuf, Option<u8>)> {
    let managed = managed();
    let of_minor = |minor: u8| {
        let installed = managed.iter().filter(move |(_, found)| *found == minor).map(|(path, _)| path.clone());
        installed.chain(find_on_path(&format!("python3.{minor}"))).map(move |path| (path, Some(minor)))
    };
    let usual = ["python3", "python"]
        .into_iter()
        .filter_map(|name| find_on_path(name).into_iter().next())
        .map(|path| (path, None));
    let others = find_on_path("python3").into_iter().skip(1).map(|path| (path, None));
    preferred
        .into_iter()
        .flat_map(of_minor)
        .chain(usual)
        .chain(MINORS.into_iter().flat_map(of_minor))
        .chain(others)
        .collect()
}

/// The interpreters that pyenv and uv have installed.
fn managed() -> Vec<(PathBuf, u8)> {
    let variable = |name: &str| std::env::var_os(name).map(PathBuf::from);
    let home = variable("HOME").unwrap_or_default();
    let pyenv = variable("PYENV_ROOT").unwrap_or_else(|| home.join(".pyenv")).join("versions");
    let data = variable("XDG_DATA_HOME").unwrap_or_else(|| home.join(".local/share"));
    let uv = variable("UV_PYTHON_INSTALL_DIR").unwrap_or_else(|| data.join("uv/python"));
    let installed =
        [pyenv, uv].into_iter().filter(|folder| folder.is_absolute()).flat_map(std::fs::read_dir).flatten().flatten();
    let mut found: Vec<_> = installed
        .filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let minor =
                name.trim_start_matches("cpython-").strip_prefix("3.")?.split(['.', '-']).next()?.parse().ok()?;
            Some((entry.path().join("bin/python3"), minor))
        })
        .collect();
    found.sort();
    found
}
