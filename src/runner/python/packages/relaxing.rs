//! Pins rot. One that has no wheel is repacked from its source, or loosened, or left out, and the report says so.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use super::environment::{Environment, Say, SetupError, Tools};
use super::installer::Refusal;
use super::requirements::{Requirement, normalised};

/// A longer list is the output of `pip freeze`, where one bad pin sends the resolver searching for many minutes.
const MOST_TO_RESOLVE_AGAIN: usize = 24;
const DEEPEST_DEPENDENCY: usize = 6;

struct Attempt<'a> {
    tools: &'a Tools,
    into: &'a Path,
    say: Say<'a>,
    loosened: Vec<Requirement>,
    /// Holds the wheels that we have made.
    wheels: &'a Path,
    tried_to_repack: HashSet<String>,
    repacked: usize,
}

pub async fn install_what_can_be(
    tools: &Tools,
    wanted: Vec<Requirement>,
    into: &Path,
    options: &[&str],
    say: Say<'_>,
) -> Result<Environment, SetupError> {
    let unwritable = |cause| SetupError::Cache { path: into.to_owned(), cause };
    let wheels = tempfile::tempdir_in(into).map_err(unwritable)?;
    let wheels = wheels.path();
    let mut attempt =
        Attempt { tools, into, say, loosened: Vec::new(), wheels, tried_to_repack: HashSet::new(), repacked: 0 };
    let mut asked: HashSet<String> = wanted.iter().map(|one| one.name.clone()).collect();
    let may_retry = wanted.len() <= MOST_TO_RESOLVE_AGAIN;
    let mut rest = attempt.install(wanted, options, may_retry).await?;
    // What the resolver could not settle goes in without it, and then what that needs in turn.
    let unresolved = [options, &["--no-deps"]].concat();
    let mut left_out = Vec::new();
    for _ in 0..DEEPEST_DEPENDENCY {
        if rest.is_empty() {
            break;
        }
        left_out.extend(attempt.install(rest, &unresolved, true).await?.into_iter().map(|one| one.name));
        rest = unmet(into).into_iter().filter(|one| asked.insert(one.name.clone())).collect();
    }
    let kept = attempt.loosened.iter().filter(|pinned| !left_out.contains(&pinned.name));
    let pins: Vec<_> = kept.map(|pinned| format!("{}{}", pinned.name, pinned.versions)).collect();
    let departure = (!pins.is_empty())
        .then(|| format!("other versions stand in for pins that do not install: {}", pins.join(", ")));
    Ok(Environment {
        departures: departure.into_iter().collect(),
        misfits: pins.len() + left_out.len(),
        left_out,
        ..Environment::default()
    })
}

impl Attempt<'_> {
    /// Gives back the requirements that were not installed.
    async fn install(
        &mut self,
        mut wanted: Vec<Requirement>,
        options: &[&str],
        may_retry: bool,
    ) -> Result<Vec<Requirement>, SetupError> {
        let mut failed = Vec::new();
        while !wanted.is_empty() {
            let wheels = self.wheels.to_string_lossy();
            let own_wheels: &[&str] = if self.repacked > 0 { &["--find-links", &wheels] } else { &[] };
            let (blamed, without_wheel) =
                match self.tools.install(&wanted, self.into, &[options, own_wheels].concat()).await {
                    Ok(()) => break,
                    Err(Refusal::Failed(failure)) => return Err(failure),
                    Err(Refusal::Unsatisfiable { blamed, without_wheel }) => (blamed, without_wheel),
                };
            if let Some(source) = without_wheel.filter(|one| self.tried_to_repack.insert(one.name.clone()))
                && self.tools.repack(&source, self.wheels).await
            {
                (self.say)(format!("{source} has no wheel; its Python files are taken from its source"));
                self.repacked += 1;
                continue;
            }
            let position = |name: &String, is_pinned: bool| {
                wanted.iter().position(|one| one.name == *name && one.versions.is_empty() != is_pinned)
            };
            if !may_retry || blamed.is_empty() {
                failed.append(&mut wanted);
            } else if let Some(index) = blamed.iter().find_map(|name| position(name, true)) {
                (self.say)(format!("{} does not install; trying another version", wanted[index]));
                self.loosened.push(wanted[index].clone());
                wanted[index].versions.clear();
                // The installer stops at the first bad one, so those that it has passed go last.
                wanted.rotate_left(index);
            } else if let Some(index) = position(&blamed[0], false) {
                wanted.rotate_left(index);
                failed.push(wanted.remove(0));
            }
        }
        Ok(failed)
    }
}

/// What the installed packages require, outside their extras, and the folder lacks.
fn unmet(folder: &Path) -> Vec<Requirement> {
    let (mut installed, mut required) = (HashSet::new(), Vec::new());
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let metadata = fs::read_to_string(entry.path().join("METADATA")).unwrap_or_default();
        for (field, value) in
            metadata.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split_once(": "))
        {
            match field {
                "Name" => drop(installed.insert(normalised(value))),
                "Requires-Dist" => {
                    required.extend(Requirement::parse(value).filter(|one| !one.marker.contains("extra")))
                }
                _ => {}
            }
        }
    }
    required.retain(|one| !installed.contains(&one.name));
    required.sort_by_key(|one| (!one.marker.is_empty(), one.to_string()));
    required
}
