//! Finds a Python that can parse the target, as near as may be to the one that it is deployed on.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use pep440_rs::VersionSpecifiers;
use serde::Deserialize;

use super::declared::Declared;
use super::error::SetupError;
use super::manifests::Wish;
use crate::config::cache_folder;
use crate::lang::python::source::Project;
use crate::process::{Program, find_on_path};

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
    tag: String,
    prefixes: Vec<PathBuf>,
    search_path: Vec<PathBuf>,
    /// Empty unless the user named this interpreter.
    pub packages: Vec<String>,
    /// Whether its own packages are used.
    #[serde(default)]
    pub is_base: bool,
}

#[derive(Clone, Default)]
pub struct Preference {
    /// By --python.
    pub named: Option<PathBuf>,
    /// By oraculum.toml.
    pub demanded: Option<String>,
    pub minor: Option<u8>,
    /// Whether `minor` stands although more pins would install on another.
    pub is_settled: bool,
    /// The project's own choice, if it states one.
    pub stated_minor: Option<u8>,
    pub least_minor: u8,
    pub ranges: Vec<VersionSpecifiers>,
}

/// Each is asked about itself once.
#[derive(Default)]
pub struct Interpreters {
    described: HashMap<PathBuf, Option<Interpreter>>,
    named: Option<Interpreter>,
}

impl Preference {
    pub fn new(project: &Project, wish: &Wish, day: Option<&str>, has_dated_pins: bool) -> Self {
        Self {
            minor: wish.minor.or(has_dated_pins.then_some(0)).or(day.and_then(usual_minor_on)),
            stated_minor: wish.minor,
            least_minor: project.least_python_minor(),
            ranges: wish.ranges.clone(),
            ..Self::default()
        }
    }

    fn allows(&self, interpreter: &Interpreter) -> bool {
        let is_in_range =
            |range: &VersionSpecifiers| interpreter.version.parse().is_ok_and(|version| range.contains(&version));
        interpreter.minor >= self.least_minor && self.ranges.iter().all(is_in_range)
    }

    pub fn departure(&self, chosen: &Interpreter) -> Option<String> {
        let stated = self.stated_minor.filter(|minor| *minor != chosen.minor).map(|minor| format!("3.{minor}"));
        let range = self.ranges.first().filter(|_| !self.allows(chosen)).map(ToString::to_string);
        let wanted = range.or(stated).filter(|_| self.named.is_none() && self.demanded.is_none())?;
        Some(format!("Python {} stands in for {wanted}, which the project asks for", chosen.version))
    }
}

/// A version comes out each October, and most packages have wheels for it by the summer.
fn usual_minor_on(day: &str) -> Option<u8> {
    let day: jiff::civil::Date = day.parse().ok()?;
    u8::try_from((day.year() - 2012 - i16::from(day.month() < 7)).max(0)).ok()
}

impl Interpreters {
    pub async fn best(&mut self, preference: &Preference, spent: &[PathBuf]) -> Result<Interpreter, SetupError> {
        if let Some(path) = &preference.named {
            let named = match self.named.take() {
                Some(named) => named,
                None => Interpreter::named(path).await?,
            };
            return if spent.is_empty() { Ok(self.named.insert(named).clone()) } else { Err(SetupError::NoPython) };
        }
        let demanded = preference.demanded.as_deref().and_then(|version| version.strip_prefix("3.")?.parse().ok());
        let mut usable: Vec<Interpreter> = Vec::new();
        for (path, hinted_minor) in candidates(demanded.or(preference.minor)) {
            if hinted_minor.is_some_and(|minor| minor < preference.least_minor && demanded.is_none())
                && !usable.is_empty()
            {
                continue;
            }
            let Some(found) = self.describe(path).await.filter(|found| !spent.contains(&found.path)) else { continue };
            if demanded.map_or_else(|| preference.allows(&found), |minor| found.minor == minor) {
                return Ok(found);
            }
            usable.push(found);
        }
        if let Some(version) = &preference.demanded {
            return Err(SetupError::NoSuchPython(version.clone()));
        }
        // Of those that parse it, the nearest. Else the newest: a file that it cannot parse blocks only its own findings.
        let nearest = usable.iter().find(|found| found.minor >= preference.least_minor && preference.minor.is_some());
        nearest.or(usable.iter().max_by_key(|found| found.minor)).cloned().ok_or(SetupError::NoPython)
    }

    /// The allowed interpreter that is in the most of these lists of minor versions, if it is not the current one.
    pub async fn fitting_most(
        &mut self,
        preference: &Preference,
        lists: &[Vec<u8>],
        current: u8,
    ) -> Option<Interpreter> {
        let count = |minor: &u8| lists.iter().filter(|list| list.contains(minor)).count();
        let is_free = !preference.is_settled && preference.named.is_none() && preference.demanded.is_none();
        let mut minors: Vec<_> = MINORS.into_iter().filter(|minor| is_free && count(minor) > count(&current)).collect();
        minors.sort_by_key(|minor| (std::cmp::Reverse(count(minor)), minor.abs_diff(current)));
        for minor in minors {
            let found = self.best(&Preference { minor: Some(minor), ..preference.clone() }, &[]).await.ok()?;
            if found.minor == minor && preference.allows(&found) {
                return Some(found);
            }
        }
        None
    }

    async fn describe(&mut self, path: PathBuf) -> Option<Interpreter> {
        if !self.described.contains_key(&path) {
            let found = Interpreter::describe(&path, false).await.ok().filter(Interpreter::is_supported);
            self.described.insert(path.clone(), found);
        }
        self.described[&path].clone()
    }
}

impl Interpreter {
    /// For parsing the project, without running it.
    pub async fn choose(project: Option<&Project>, named: Option<&Path>) -> Result<Self, SetupError> {
        let mut preference = Preference::default();
        if let Some(project) = project {
            preference = Preference::new(project, &Declared::read(project, "", &BTreeMap::new())?.python, None, false);
        }
        Interpreters::default().best(&Preference { named: named.map(Into::into), ..preference }, &[]).await
    }

    /// The cache's folder for all that is built for it.
    pub fn home(&self) -> PathBuf {
        cache_folder().join(&self.tag)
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
    let mut nearest: Vec<_> = preferred.iter().flat_map(|_| MINORS).collect();
    nearest.sort_by_key(|minor| (minor.abs_diff(preferred.unwrap_or_default()), *minor));
    nearest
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
