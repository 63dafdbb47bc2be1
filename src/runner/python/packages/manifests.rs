//! Reads the files in which a Python project declares what it needs. None of them is run.

use std::path::Path;

use pep440_rs::VersionSpecifiers;
use toml::Value;

use crate::source::Project;

const DEEPEST_INCLUDE: usize = 5;
const NOT_FOR_RUNNING: &[&str] = &["dev", "test", "doc", "lint", "ci"];

/// A file of the checkout, in whichever Unicode encoding `pip freeze` left it.
fn text_of(root: &Path, file: &Path) -> Option<String> {
    let path = root.join(file).canonicalize().ok().filter(|path| path.starts_with(root) && path.is_file())?;
    Some(encoding_rs::UTF_8.decode(&std::fs::read(path).ok()?).0.replace("\r\n", "\n").replace('\r', "\n"))
}

fn table_of(root: &Path, file: &Path) -> Option<Value> {
    toml::from_str::<toml::Table>(&text_of(root, file)?).ok().map(Value::Table)
}

/// Requirements as they are written, not yet checked.
pub fn lines_in(project: &Project, folder: &Path) -> Vec<String> {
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

/// The minor version that `.python-version` names, and the range that `pyproject.toml` allows.
pub fn wanted_python(root: &Path) -> (Option<u8>, Option<VersionSpecifiers>) {
    let pinned = text_of(root, Path::new(".python-version"));
    let minor = pinned.and_then(|text| text.trim().strip_prefix("3.")?.split(['.', '\n']).next()?.parse().ok());
    let manifest = table_of(root, Path::new("pyproject.toml"));
    (minor, manifest.and_then(|manifest| at(&manifest, "project.requires-python")?.as_str()?.parse().ok()))
}
