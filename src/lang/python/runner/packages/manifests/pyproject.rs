//! `pyproject.toml`, with the tables of Poetry, uv, PDM, Hatch and setuptools, and `Pipfile`.

use toml::Value;

use super::lists::read_list;
use super::{Folder, Manifest, Place, Source, at, entries, items, minor_in, text_at, texts};
use crate::lang::python::runner::packages::error::SetupError;
use crate::lang::python::runner::packages::requirement::{Requirement, normalised};

const FILE: &str = "pyproject.toml";
const MAX_GROUP_DEPTH: usize = 8;

pub fn name_in(folder: Folder) -> Option<String> {
    stated_name(&folder.table(FILE).ok()??).map(str::to_owned)
}

fn stated_name(document: &Value) -> Option<&str> {
    text_at(document, "project.name").or_else(|| text_at(document, "tool.poetry.name"))
}

pub fn read(folder: Folder, manifest: &mut Manifest) -> Result<(), SetupError> {
    if let Some(document) = folder.table(FILE)? {
        read_member(folder, &document, manifest);
        read_standard(folder, &document, manifest)?;
        read_uv(folder, &document, manifest);
        read_poetry(folder, &document, manifest);
    }
    if let Some(pipfile) = folder.table("Pipfile")? {
        let indexes = pipfile.get("source");
        manifest.index =
            manifest.index.take().or(items(indexes).next().and_then(|first| Some(text_at(first, "url")?.into())));
        for (table, group) in [("packages", None), ("dev-packages", Some("dev"))] {
            read_table(folder, pipfile.get(table), indexes, group, manifest);
        }
        manifest.python.minor =
            manifest.python.minor.or(text_at(&pipfile, "requires.python_version").and_then(minor_in));
    }
    Ok(())
}

fn read_member(folder: Folder, document: &Value, manifest: &mut Manifest) {
    let Some(name) = stated_name(document) else { return };
    let version = text_at(document, "project.version").or_else(|| text_at(document, "tool.poetry.version"));
    let of_hatch = texts(at(document, "tool.hatch.build.targets.wheel.packages"))
        .map(|path| path.rsplit_once('/').unwrap_or_default().0);
    let module_folders: Vec<_> = texts(at(document, "tool.setuptools.packages.find.where"))
        .chain(texts(at(document, "tool.setuptools.package-dir.")))
        .chain(texts(at(document, "tool.uv.build-backend.module-root")))
        .chain(items(at(document, "tool.poetry.packages")).filter_map(|package| text_at(package, "from")))
        .chain(of_hatch)
        .collect();
    let member = manifest.declare_member(folder, name, version, &module_folders);
    let written =
        ["tool.setuptools_scm.write_to", "tool.setuptools_scm.version_file", "tool.hatch.build.hooks.vcs.version-file"];
    member.version_file = written.iter().find_map(|path| folder.join(text_at(document, path)?));
    let scripts = ["project.scripts", "tool.poetry.scripts"].map(|path| ("console_scripts", at(document, path)));
    let plugins =
        ["project.entry-points", "tool.poetry.plugins"].into_iter().flat_map(|path| entries(at(document, path)));
    for (group, table) in scripts.into_iter().chain(plugins.map(|(group, table)| (group.as_str(), Some(table)))) {
        for (name, value) in entries(table) {
            let target = value.as_str().or_else(|| text_at(value, "callable")).or_else(|| text_at(value, "reference"));
            member.entry_points.extend(target.map(|target| format!("[{group}]\n{name} = {target}\n")));
        }
    }
}

fn read_standard(folder: Folder, document: &Value, manifest: &mut Manifest) -> Result<(), SetupError> {
    let file = &folder.file(FILE);
    manifest.python.ranges.extend(text_at(document, "project.requires-python").and_then(|range| range.parse().ok()));
    for line in texts(at(document, "project.dependencies")) {
        manifest.add_line(folder, Place { file, group: None }, line)?;
    }
    for path in ["project.optional-dependencies", "dependency-groups", "tool.pdm.dev-dependencies"] {
        let groups = at(document, path);
        for (group, members) in entries(groups) {
            for line in group_lines(groups, members, MAX_GROUP_DEPTH) {
                manifest.add_line(folder, Place { file, group: Some(group) }, line)?;
            }
        }
    }
    let needed = ["tool.setuptools.dynamic.dependencies.file", "tool.hatch.metadata.hooks.requirements_txt.files"];
    let needed = needed.into_iter().flat_map(|path| texts(at(document, path))).map(|name| (None, name));
    let extras = entries(at(document, "tool.setuptools.dynamic.optional-dependencies"));
    let extras = extras.flat_map(|(extra, table)| texts(table.get("file")).map(|name| (Some(extra.as_str()), name)));
    for (group, name) in needed.chain(extras) {
        folder.join(name).map_or(Ok(()), |list| read_list(folder, &list, group, manifest))?;
    }
    Ok(())
}

fn group_lines<'a>(groups: Option<&'a Value>, members: &'a Value, depth: usize) -> Vec<&'a str> {
    let lines = |member: &'a Value| match text_at(member, "include-group").and_then(|name| groups?.get(name)) {
        Some(included) if depth > 0 => group_lines(groups, included, depth - 1),
        _ => member.as_str().into_iter().collect(),
    };
    items(Some(members)).flat_map(lines).collect()
}

fn read_uv(folder: Folder, document: &Value, manifest: &mut Manifest) {
    let listed = |path| texts(at(document, path)).filter_map(Requirement::parse);
    manifest.constraints.extend(listed("tool.uv.constraint-dependencies"));
    manifest.overrides.extend(listed("tool.uv.override-dependencies"));
    manifest.optional.extend(listed("tool.uv.dev-dependencies").map(|one| ("dev".into(), one)));
    let indexes = at(document, "tool.uv.index");
    // uv asks every index that is not explicit before its default one.
    let first = items(indexes).find(|index| index.get("explicit") != Some(&Value::Boolean(true)));
    let address = first.and_then(|index| text_at(index, "url")).or_else(|| text_at(document, "tool.uv.index-url"));
    manifest.index = manifest.index.take().or(address.map(str::to_owned));
    for (name, sources) in entries(at(document, "tool.uv.sources")) {
        if let Some(source) = items(Some(sources)).find_map(|one| source_of(folder, one, indexes)) {
            manifest.sources.insert(normalised(name), source);
        }
    }
}

fn read_poetry(folder: Folder, document: &Value, manifest: &mut Manifest) {
    let Some(poetry) = at(document, "tool.poetry") else { return };
    let indexes = poetry.get("source");
    let is_first = |index: &&Value| {
        text_at(index, "priority").is_none_or(|rank| ["primary", "default"].contains(&rank))
            && index.get("secondary").is_none()
    };
    manifest.index =
        manifest.index.take().or(items(indexes).find(is_first).and_then(|one| Some(text_at(one, "url")?.into())));
    let range = text_at(poetry, "dependencies.python").and_then(|range| poetry_versions(range).parse().ok());
    manifest.python.ranges.extend(range);
    read_table(folder, poetry.get("dependencies"), indexes, None, manifest);
    read_table(folder, poetry.get("dev-dependencies"), indexes, Some("dev"), manifest);
    for (group, table) in entries(poetry.get("group")) {
        read_table(folder, table.get("dependencies"), indexes, Some(group), manifest);
    }
    for (extra, names) in entries(poetry.get("extras")) {
        for name in texts(Some(names)).map(normalised) {
            let written = manifest.optional.iter().find(|(_, one)| one.name == name).map(|(_, one)| one.clone());
            manifest.optional.extend(written.map(|one| (normalised(extra), one)));
        }
    }
}

/// Poetry's and Pipenv's `name = "version"`.
fn read_table(
    folder: Folder,
    table: Option<&Value>,
    indexes: Option<&Value>,
    group: Option<&str>,
    manifest: &mut Manifest,
) {
    for (name, choices) in entries(table).filter(|(name, _)| *name != "python") {
        for value in items(Some(choices)) {
            let versions = poetry_versions(value.as_str().or_else(|| text_at(value, "version")).unwrap_or("*"));
            let parsed = Requirement::parse(&format!("{name}{versions}")).or_else(|| Requirement::parse(name));
            let Some(parsed) = parsed else { continue };
            let extras = texts(value.get("extras")).map(normalised).collect();
            let requirement = Requirement { extras, marker: marker_of(value), ..parsed };
            let group = group.or(value.get("optional").and_then(Value::as_bool).filter(|is| *is).map(|_| "optional"));
            match source_of(folder, value, indexes) {
                Some(source) => manifest.add_with_source(requirement, source, group),
                None => manifest.add(requirement, group),
            }
        }
    }
}

fn source_of(folder: Folder, value: &Value, indexes: Option<&Value>) -> Option<Source> {
    if let Some(path) = text_at(value, "path") {
        return Some(folder.subfolder(path).map_or(Source::Elsewhere, Source::Folder));
    }
    if ["git", "url", "file", "workspace"].iter().any(|key| value.get(key).is_some()) {
        return Some(Source::Elsewhere);
    }
    let name = text_at(value, "index").or_else(|| text_at(value, "source"))?;
    let address = items(indexes).find(|index| text_at(index, "name") == Some(name)).and_then(|one| text_at(one, "url"));
    address
        .map(|address| Source::Index(address.into()))
        .or((!name.eq_ignore_ascii_case("pypi")).then_some(Source::Elsewhere))
}

fn marker_of(value: &Value) -> String {
    let python = poetry_versions(text_at(value, "python").unwrap_or_default());
    let python = python.split(',').filter_map(|clause| {
        let (operator, version) = clause.split_at(clause.find(|one: char| one.is_ascii_digit())?);
        Some(format!("python_full_version {operator} '{version}'"))
    });
    let platform = text_at(value, "platform").map(|name| format!("sys_platform == '{name}'"));
    let platform = platform.or(text_at(value, "sys_platform").map(|test| format!("sys_platform {test}")));
    let written = text_at(value, "markers").map(|marker| format!("({marker})"));
    python.chain(platform).chain(written).collect::<Vec<_>>().join(" and ")
}

/// As PEP 440 has them. It cannot say "or", so a choice of ranges allows any version.
fn poetry_versions(written: &str) -> String {
    let up_to_next = |least: &str, fixed: usize| {
        let kept: Vec<_> = least.split('.').take(fixed).collect();
        format!(">={least},=={}.*", kept.join("."))
    };
    let clause = |version: &str| match version.split_at_checked(1) {
        None | Some(("*", _)) => None,
        Some(("^", least)) => Some(up_to_next(least, least.split('.').take_while(|part| *part == "0").count() + 1)),
        Some(("~", least)) if !least.starts_with('=') => Some(up_to_next(least, 2)),
        Some(("=", exact)) if !exact.starts_with('=') => Some(format!("=={exact}")),
        _ if version.starts_with(|first: char| first.is_ascii_digit()) => Some(format!("=={version}")),
        _ => Some(version.to_owned()),
    };
    let joined = ["= ", "> ", "< "].iter().fold(written.to_owned(), |text, loose| text.replace(loose, loose.trim()));
    let clauses = joined.split([',', ' ']).filter(|_| !written.contains('|')).filter_map(clause);
    clauses.collect::<Vec<_>>().join(",")
}
