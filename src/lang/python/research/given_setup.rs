//! The set-up that a model may give: what a person deploying the target would do, and nothing that alters it.

use std::path::Path;

use super::admission::is_for_tests;
use crate::checkout::TreeFile;
use crate::domain::secrets::is_secret_setting;
use crate::domain::{OracleSpec, Setup, SpecPatch, digest_of};
use crate::lang::python::source::{Project, is_python};

const MAX_PARTS: usize = 8;
const MAX_PART_LENGTH: usize = 500;
/// These steer the interpreter or the loader, and so what code runs.
const RUNTIME_PREFIXES: [&str; 7] = ["PYTHON", "LD_", "DYLD_", "BASH_", "DJANGO_SETTINGS", "FLASK_APP", "ORACULUM"];
const RUNTIME_NAMES: [&str; 6] = ["PATH", "HOME", "TMPDIR", "IFS", "ENV", "SHELL"];
const SWITCH_WORDS: [&str; 14] = [
    "debug",
    "test",
    "testing",
    "dev",
    "development",
    "disable",
    "disabled",
    "skip",
    "bypass",
    "insecure",
    "unsafe",
    "no",
    "trust",
    "trusted",
];
const OFF: [&str; 4] = ["0", "false", "no", "off"];
const HIDDEN_CHARACTERS: usize = 12;

/// `analysts` is the set-up that comes first, and whose folder the commands run in.
pub fn admit(patch: &SpecPatch, analysts: &Setup, project: &Project) -> Result<(), String> {
    let texts = || patch.environment.values().chain(&patch.commands);
    if texts().count() > MAX_PARTS || texts().any(|text| text.len() > MAX_PART_LENGTH || text.contains('\0')) {
        return Err(format!(
            "the set-up may have at most {MAX_PARTS} parts, of up to {MAX_PART_LENGTH} bytes of text each"
        ));
    }
    for (name, value) in &patch.environment {
        admit_variable(name, value, analysts, project).map_err(|why| format!("{name} cannot be set: {why}"))?;
    }
    for line in &patch.commands {
        admit_command(line, &analysts.folder, project).map_err(|why| format!("`{line}` cannot be run: {why}"))?;
    }
    Ok(())
}

fn has_switch_word(text: &str) -> bool {
    text.to_lowercase().split(|one: char| !one.is_alphanumeric()).any(|word| SWITCH_WORDS.contains(&word))
}

fn admit_variable(name: &str, value: &str, analysts: &Setup, project: &Project) -> Result<(), &'static str> {
    let upper = name.to_uppercase();
    let is_off = OFF.contains(&value.to_lowercase().as_str());
    // A settings class names its fields in lower case, and without their common prefix.
    let endings = || [&upper[..]].into_iter().chain(upper.split_once('_').map(|(_, rest)| rest));
    let is_named = |text: &str| {
        let mut words = text.split(|one: char| !one.is_alphanumeric() && one != '_');
        words.any(|word| endings().any(|ending| word.eq_ignore_ascii_case(ending)))
    };
    if name.is_empty() || !name.chars().all(|one| one.is_ascii_alphanumeric() || one == '_') {
        Err("that is no variable's name")
    } else if RUNTIME_NAMES.contains(&upper.as_str()) || RUNTIME_PREFIXES.iter().any(|one| upper.starts_with(one)) {
        Err("it decides which code runs")
    } else if analysts.environment.contains_key(name) {
        Err("the analyst has set it")
    } else if !is_off && (has_switch_word(name) || (has_switch_word(value) && !value.contains('/'))) {
        Err("the target is tested as it is deployed, not in a mode for testing or with a check switched off")
    } else if !project.modules.iter().any(|module| !is_for_tests(&module.file) && is_named(&module.text)) {
        Err("the project's code does not name it")
    } else {
        Ok(())
    }
}

/// No command can hold code or content of the model's own.
fn admit_command(line: &str, folder: &str, project: &Project) -> Result<(), String> {
    if !line.chars().all(|one| one.is_ascii_alphanumeric() || " _-./=:@,".contains(one)) {
        return Err("write plain words, with no quotes or shell syntax".into());
    }
    let kind_of = |path: &str| {
        let path = Path::new(folder).join(path.trim_start_matches("./"));
        project.tree.files.iter().find(|(known, _)| *known == path).map(|(_, kind)| kind)
    };
    let is_inside = |path: &str| {
        let goes_by_link =
            Path::new(path).ancestors().any(|part| matches!(part.to_str().and_then(kind_of), Some(TreeFile::Link(_))));
        !path.starts_with(['/', '-']) && !path.split('/').any(|part| part == "..") && !goes_by_link
    };
    let is_own = |path: &str| is_inside(path) && kind_of(path) == Some(&TreeFile::Regular);
    let is_new = |path: &&str| is_inside(path) && kind_of(path).is_none() && !is_python(path);
    let place = if folder.is_empty() { "the checkout" } else { folder };
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["python" | "python3", script, ..] if !is_own(script) || !is_python(script) || is_for_tests(script) => {
            Err(format!("{script} is not a script in {place}, outside the tests"))
        }
        ["python" | "python3", _, ref arguments @ ..] => match arguments.iter().find(|word| is_risky(word)) {
            Some(word) => Err(format!("`{word}` would run other code, make an account, or switch a check off")),
            None => Ok(()),
        },
        ["mkdir", "-p", ref paths @ ..] | ["mkdir", ref paths @ ..] if paths.iter().all(|path| is_inside(path)) => {
            Ok(())
        }
        ["touch", ref paths @ ..] if paths.iter().all(is_new) => Ok(()),
        ["cp", from, to] if is_own(from) && is_new(&to) && !has_switch_word(from) && !is_python(from) => Ok(()),
        ["mkdir" | "touch" | "cp", ..] => Err(format!("it may only add files that are not code, and only in {place}")),
        _ => Err("a command is `python SCRIPT`, `mkdir -p`, `touch` or `cp`".into()),
    }
}

fn is_risky(argument: &str) -> bool {
    const WORDS: [&str; 7] = ["shell", "exec", "eval", "settings", "password", "superuser", "admin"];
    let lower = argument.to_lowercase().replace("no-input", "");
    has_switch_word(&lower) || WORDS.iter().any(|word| lower.contains(word))
}

pub fn admit_server_command(line: &str) -> Result<(), String> {
    if line.len() > MAX_PART_LENGTH || line.contains([';', '&', '|', '<', '>', '$', '`', '\n', '\0']) {
        return Err("the command must be one short line, with no shell syntax".into());
    }
    let sets_variable =
        |word: &str| word.split_once('=').is_some_and(|(name, _)| !name.starts_with('-') && !name.contains('('));
    if line
        .split_whitespace()
        .any(|word| has_switch_word(word) || sets_variable(word) || ["-c", "-e", "--env"].contains(&word))
    {
        return Err("the command may set no variable, hold no code, and choose nothing for development or tests".into());
    }
    Ok(())
}

pub fn add(patch: &SpecPatch, model: &str, spec: &mut OracleSpec) {
    for (name, value) in &patch.environment {
        let shown = if is_secret_setting(name) { "set to a made-up secret".into() } else { format!("`{value}`") };
        spec.assumptions.push(format!("the environment variable {name} is {shown}, as {model} proposed"));
    }
    spec.assumptions.extend(patch.commands.iter().map(|line| format!("`{line}` has been run, as {model} proposed")));
    extend(&mut spec.setup, patch);
}

pub fn extend(setup: &mut Setup, patch: &SpecPatch) {
    for (name, value) in &patch.environment {
        setup
            .environment
            .insert(name.clone(), if is_secret_setting(name) { disguised(name, value) } else { value.clone() });
    }
    setup.commands.extend(patch.commands.iter().cloned());
    setup.keeps_code |= !patch.environment.is_empty() || !patch.commands.is_empty();
}

/// A secret of the same form with another ending, so that the model's seeds cannot hold it in any encoding.
fn disguised(name: &str, value: &str) -> String {
    let digest = digest_of(&(name, value));
    let mut fresh = digest.chars().take(HIDDEN_CHARACTERS);
    let replaced = |one: char| if one.is_ascii_alphanumeric() { fresh.next().unwrap_or(one) } else { one };
    let reversed: Vec<_> = value.chars().rev().map(replaced).collect();
    reversed.into_iter().rev().chain(fresh).collect()
}
