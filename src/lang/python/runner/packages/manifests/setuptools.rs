//! `setup.py` and `setup.cfg`, and the metadata of a package that was unpacked and has neither.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Folder, Manifest, Place};
use crate::lang::python::runner::packages::error::SetupError;
use crate::lang::python::runner::packages::requirement::Requirement;

/// What setuptools makes of them, in the sandbox.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Evaluated {
    pub failure: Option<String>,
    name: Option<String>,
    version: Option<String>,
    version_file: Option<String>,
    python_requires: Option<String>,
    module_folder: Option<String>,
    install_requires: Vec<String>,
    extras_require: BTreeMap<String, Vec<String>>,
    entry_points: String,
}

impl Evaluated {
    pub fn failed(failure: String) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }
}

pub fn name_in(folder: Folder) -> Option<String> {
    let written = folder.project.module(&folder.file("setup.py")).map(|setup| setup.strings_given_to("name"));
    written.into_iter().flatten().chain(config_values(folder, "name")).next()
}

pub fn read(folder: Folder, evaluated: Option<&Evaluated>, manifest: &mut Manifest) -> Result<(), SetupError> {
    let script = folder.project.module(&folder.file("setup.py"));
    let script = script.filter(|script| script.text.contains("setuptools") || script.text.contains("setup("));
    let is_configured = folder.text("setup.cfg").is_some_and(|text| text.contains("[options"));
    let file = &folder.file(if script.is_some() { "setup.py" } else { "setup.cfg" });
    if script.is_none() && !is_configured {
        return read_metadata(folder, manifest);
    }
    manifest.needs_evaluation = evaluated.is_none();
    let Some(found) = evaluated.filter(|found| found.failure.is_none()) else {
        let failure = evaluated.and_then(|failed| failed.failure.as_ref());
        manifest
            .departures
            .extend(failure.map(|why| format!("{file} failed, so only what it lists outright is installed: {why}")));
        let written = script.into_iter().flat_map(|script| script.strings_given_to("install_requires"));
        manifest.required.extend(
            written.chain(config_values(folder, "install_requires")).filter_map(|line| Requirement::parse(&line)),
        );
        name_in(folder).iter().for_each(|name| _ = manifest.declare_member(folder, name, None, &[]));
        return Ok(());
    };
    if let Some(name) = &found.name {
        let member =
            manifest.declare_member(folder, name, found.version.as_deref(), found.module_folder.as_deref().as_slice());
        member.entry_points += &found.entry_points;
        member.version_file =
            member.version_file.take().or(found.version_file.as_ref().and_then(|file| folder.join(file)));
    }
    manifest.python.ranges.extend(found.python_requires.as_ref().and_then(|range| range.parse().ok()));
    let extras = found.extras_require.iter().map(|(extra, lines)| (Some(extra.as_str()), lines));
    for (group, lines) in [(None, &found.install_requires)].into_iter().chain(extras) {
        for line in lines {
            manifest.add_line(folder, Place { file, group }, line)?;
        }
    }
    Ok(())
}

/// For where setuptools cannot be asked.
fn config_values(folder: Folder, key: &str) -> Vec<String> {
    let text = folder.text("setup.cfg").unwrap_or_default();
    let mut lines = text.lines().skip_while(|line| line.split('=').next().map(str::trim_end) != Some(key));
    let first = lines.next().and_then(|line| line.split_once('=')).map(|(_, rest)| rest);
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let values = first.into_iter().chain(rest).map(|line| line.split('#').next().unwrap_or_default().trim().to_owned());
    values.filter(|value| !value.is_empty()).collect()
}

fn read_metadata(folder: Folder, manifest: &mut Manifest) -> Result<(), SetupError> {
    let is_metadata = |name: &&str| name.ends_with(".dist-info/METADATA") && name.matches('/').count() == 1;
    let [name] = folder.files().filter(is_metadata).collect::<Vec<_>>()[..] else { return Ok(()) };
    let text = folder.text(name).unwrap_or_default();
    let fields: Vec<_> =
        text.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split_once(": ")).collect();
    let values = |key: &'static str| fields.iter().filter(move |(field, _)| *field == key).map(|(_, value)| *value);
    let Some(package) = values("Name").next() else { return Ok(()) };
    manifest.declare_member(folder, package, values("Version").next(), &["."]).entry_points =
        folder.text(&name.replace("METADATA", "entry_points.txt")).unwrap_or_default();
    manifest.python.ranges.extend(values("Requires-Python").filter_map(|range| range.parse().ok()));
    for line in values("Requires-Dist") {
        let extra = line.split_once("extra ==").and_then(|(_, rest)| rest.split(['"', '\'']).nth(1));
        let line = if extra.is_some() { line.split(';').next().unwrap_or(line) } else { line };
        manifest.add_line(folder, Place { file: &folder.file(name), group: extra }, line)?;
    }
    Ok(())
}
