//! Reads what a project says that it depends on.
//!
//! Only names, extras, versions and markers are taken. An index, a URL or a path would let the checkout choose
//! where code comes from.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use pep440_rs::VersionSpecifiers;
use regex::Regex;
use toml::Value;

use crate::source::Project;

static REQUIREMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^([A-Za-z0-9][\w.-]*)\s*(\[[\w\s,.-]*\])?\s*\(?\s*([<>=!~][\w\s.*+!,<>=~-]*?)?\s*\)?\s*(;[^\n@]*)?$")
        .ok()
});
const DEEPEST_INCLUDE: usize = 5;
const NOT_FOR_RUNNING: &[&str] = &["dev", "test", "doc", "lint", "ci"];
const ARCHIVES: &[&str] =
    &[".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".tbz", ".txz", ".tlz", ".lz", ".lzma"];

/// Packages that projects often import and forget to declare. Only these are guessed, since anyone can publish a name.
const KNOWN_IMPORTS: &str = "flask werkzeug jinja2 markupsafe requests httpx aiohttp urllib3 lxml ldap3 sqlalchemy mako \
    defusedxml bleach markdown pymysql jsonpickle dill elementpath flask_sqlalchemy flask_login flask_cors flask_wtf \
    flask_restful django fastapi starlette uvicorn tornado bottle falcon cryptography \
    mock six click bcrypt passlib pytz toml redis pymongo numpy pydantic marshmallow wtforms flask_migrate \
    dateutil=python-dateutil Crypto=pycryptodome rest_framework=djangorestframework fastapi=python-multipart yaml=pyyaml jwt=pyjwt dotenv=python-dotenv bs4=beautifulsoup4 PIL=pillow psycopg2=psycopg2-binary";

/// Old releases that set no upper limit on what they need, and no longer import with the latest.
const COMPANIONS: &[(&str, &str)] = &[
    ("flask==0.", "werkzeug<1 jinja2<3 markupsafe<2.1 itsdangerous<2"),
    ("flask==1.", "werkzeug<2 jinja2<3 markupsafe<2.1 itsdangerous<2"),
    ("flask==2.0 flask==2.1", "werkzeug<2.3"),
    ("flask==2.2 flask==2.3", "werkzeug<3"),
    ("flask-sqlalchemy==2.5", "sqlalchemy<2"),
    ("flask-sqlalchemy==2.", "sqlalchemy<1.4"),
];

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
        lines.extend(companions(&lines));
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
}

/// A file of the checkout, in whichever Unicode encoding `pip freeze` left it.
fn text_of(root: &Path, file: &Path) -> Option<String> {
    let path = root.join(file).canonicalize().ok().filter(|path| path.starts_with(root) && path.is_file())?;
    Some(encoding_rs::UTF_8.decode(&std::fs::read(path).ok()?).0.replace("\r\n", "\n").replace('\r', "\n"))
}

fn table_of(root: &Path, file: &Path) -> Option<Value> {
    toml::from_str::<toml::Table>(&text_of(root, file)?).ok().map(Value::Table)
}

fn lines_in(project: &Project, folder: &Path) -> Vec<String> {
    let root = &project.tree.root;
    let mut lines = Vec::new();
    let mut lists: Vec<_> =
        project.tree.regular_files().map(Path::new).filter(|file| is_list_for_running(file, folder)).collect();
    lists.sort_by_key(|file| file.as_os_str().len());
    for file in lists {
        read_list(root, file, DEEPEST_INCLUDE, &mut lines);
    }
    if let Some(manifest) = table_of(root, &folder.join("pyproject.toml")) {
        let listed = at(&manifest, "project.dependencies").and_then(Value::as_array).into_iter().flatten();
        lines.extend(listed.filter_map(Value::as_str).map(str::to_owned));
        lines.extend(table_lines(at(&manifest, "tool.poetry.dependencies")));
    }
    lines.extend(table_lines(
        table_of(root, &folder.join("Pipfile")).as_ref().and_then(|pipfile| pipfile.get("packages")),
    ));
    lines.extend(text_of(root, &folder.join("setup.cfg")).iter().flat_map(|text| setup_cfg_lines(text)));
    lines.extend(
        folder
            .join("setup.py")
            .to_str()
            .and_then(|file| project.module(file))
            .iter()
            .flat_map(|setup| setup.strings_given_to("install_requires")),
    );
    lines
}

fn is_list_for_running(file: &Path, folder: &Path) -> bool {
    let Some(name) = file.strip_prefix(folder).ok().and_then(Path::to_str).map(str::to_lowercase) else { return false };
    let depth = usize::from(name.starts_with("requirements/"));
    let is_for_development = name
        .split(|c: char| !c.is_alphabetic())
        .any(|word| NOT_FOR_RUNNING.iter().any(|start| word.starts_with(start)));
    name.starts_with("requirements")
        && name.ends_with(".txt")
        && name.matches('/').count() == depth
        && !is_for_development
}

fn read_list(root: &Path, file: &Path, depth: usize, lines: &mut Vec<String>) {
    for line in text_of(root, file).unwrap_or_default().replace("\\\n", " ").lines() {
        let line = format!(" {}", line.replace('\t', " "));
        let line = line.split(" #").next().and_then(|code| code.split(" --hash").next()).unwrap_or_default().trim();
        match line.strip_prefix("--requirement").or_else(|| line.strip_prefix("-r")) {
            Some(other) if depth > 0 => {
                read_list(root, &file.with_file_name("").join(other.trim_start_matches([' ', '='])), depth - 1, lines)
            }
            _ => lines.push(line.to_owned()),
        }
    }
}

fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |value, key| value.get(key))
}

/// Poetry's and Pipenv's `name = "version"`.
fn table_lines(table: Option<&Value>) -> Vec<String> {
    let line = |(name, value): (&String, &Value)| {
        if ["git", "path", "url", "file"].iter().any(|key| value.get(key).is_some()) {
            return format!("{name} @ {value}");
        }
        let version = value.as_str().or_else(|| value.get("version")?.as_str()).unwrap_or("*").trim();
        let extras: Vec<_> =
            value.get("extras").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).collect();
        let extras = if extras.is_empty() { String::new() } else { format!("[{}]", extras.join(",")) };
        format!("{name}{extras}{}", poetry_versions(version))
    };
    let is_needed =
        |(name, value): &(&String, &Value)| *name != "python" && value.get("optional") != Some(&Value::Boolean(true));
    table.and_then(Value::as_table).into_iter().flatten().filter(is_needed).map(line).collect()
}

fn poetry_versions(version: &str) -> String {
    let up_to_next = |least: &str, fixed: usize| {
        let kept: Vec<_> = least.split('.').take(fixed).collect();
        format!(">={least},=={}.*", kept.join("."))
    };
    match version.split_at_checked(1) {
        None | Some(("*", _)) => String::new(),
        _ if version.contains('|') => String::new(),
        Some(("^", least)) => up_to_next(least, least.split('.').take_while(|part| *part == "0").count() + 1),
        Some(("~", least)) if !least.starts_with('=') => up_to_next(least, 2),
        _ if version.starts_with(|first: char| first.is_ascii_digit()) => format!("=={version}"),
        _ => version.to_owned(),
    }
}

fn setup_cfg_lines(text: &str) -> Vec<String> {
    let mut lines = text.lines().skip_while(|line| !line.starts_with("install_requires"));
    let first = lines.next().and_then(|line| line.split_once('=')).map(|(_, rest)| rest);
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    first.into_iter().chain(rest).map(|line| line.split('#').next().unwrap_or_default().trim().to_owned()).collect()
}

fn companions(lines: &[String]) -> Vec<String> {
    let pins: Vec<_> =
        lines.iter().filter_map(|line| Requirement::parse(line)).map(|one| one.name + &one.versions).collect();
    let is_pinned = |starts: &str| starts.split(' ').any(|start| pins.iter().any(|pin| pin.starts_with(start)));
    COMPANIONS
        .iter()
        .filter(|(starts, _)| is_pinned(starts))
        .flat_map(|(_, limits)| limits.split(' '))
        .map(str::to_owned)
        .collect()
}

fn undeclared(project: &Project) -> Vec<String> {
    let known = KNOWN_IMPORTS.split_ascii_whitespace().map(|entry| entry.split_once('=').unwrap_or((entry, entry)));
    known.filter(|(import, _)| project.imports_from_outside(import)).map(|(_, package)| package.to_owned()).collect()
}

/// The minor version that `.python-version` names, and the range that `pyproject.toml` allows.
pub fn wanted_python(root: &Path) -> (Option<u8>, Option<VersionSpecifiers>) {
    let pinned = text_of(root, Path::new(".python-version"));
    let minor = pinned.and_then(|text| text.trim().strip_prefix("3.")?.split(['.', '\n']).next()?.parse().ok());
    let manifest = table_of(root, Path::new("pyproject.toml"));
    (minor, manifest.and_then(|manifest| at(&manifest, "project.requires-python")?.as_str()?.parse().ok()))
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
