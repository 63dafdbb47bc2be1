//! What a model may read: the checkout's own files, and of those none that holds keys. Errors are worded for it.

use std::path::Path;

use super::c::source::{is_c, words};
use super::python::source::{Module, Project, SETTINGS_FILE, StatementKind};
use crate::checkout::{TreeFile, read_source};
use crate::domain::text::abridged;

const MOST_LINES: u32 = 120;
const LONGEST_LINE: usize = 240;
const MOST_DEFINITIONS: usize = 4;
const MOST_LISTED: usize = 60;
const SECRET_ENDINGS: [&str; 7] = ["env", "pem", "key", "p12", "pfx", "jks", "tfvars"];
const SECRET_NAMES: [&str; 7] = ["id_rsa", "id_ed25519", "id_ecdsa", "id_dsa", "credentials", "secret", "secrets"];

pub struct Reader<'a>(pub &'a Project);

/// Lines from 1, with their numbers.
pub fn numbered(text: &str, first: u32, last: u32) -> String {
    let first = first.max(1);
    let lines = text.lines().zip(1..).skip(first as usize - 1).take_while(|(_, number)| *number <= last);
    let shown = |(line, number): (&str, u32)| match line.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{number} {}…\n", &line[..end]),
        None => format!("{number} {line}\n"),
    };
    lines.map(shown).collect()
}

/// Hidden files are tools' settings, which hold tokens. An example of one is published to be read.
fn may_hold_keys(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let (stem, ending) = name.rsplit_once('.').unwrap_or((&name, ""));
    let is_hidden = path.iter().any(|part| part.to_string_lossy().starts_with('.'));
    let is_code_or_example = ["py", "c", "h", "example", "sample", "template", "dist"].contains(&ending);
    // Ours may hold the analyst's login and variables.
    let is_settings = is_hidden || name == SETTINGS_FILE;
    !is_code_or_example && (is_settings || SECRET_ENDINGS.contains(&ending) || SECRET_NAMES.contains(&stem))
}

fn listed(lines: Vec<String>) -> String {
    let more = (lines.len() > MOST_LISTED).then(|| format!("and {} more", lines.len() - MOST_LISTED));
    lines.into_iter().take(MOST_LISTED).chain(more).collect::<Vec<_>>().join("\n")
}

impl Reader<'_> {
    /// Only what the tree lists is read, so no path leads out of the checkout or through a link.
    pub fn read(&self, path: &str, first: u32, last: u32) -> Result<String, String> {
        let tree = &self.0.tree;
        let wanted = Path::new(path.trim().trim_start_matches("./").trim_end_matches('/'));
        let wanted = if wanted == Path::new(".") { Path::new("") } else { wanted };
        let kind = tree.files.iter().find(|(known, _)| known == wanted).map(|(_, kind)| kind);
        if kind == Some(&TreeFile::Folder) || wanted.as_os_str().is_empty() {
            let inside = tree.files.iter().filter(|(known, _)| known.parent() == Some(wanted) && !may_hold_keys(known));
            let name = |(known, kind): &(std::path::PathBuf, TreeFile)| {
                format!("{}{}", known.display(), if *kind == TreeFile::Folder { "/" } else { "" })
            };
            return Ok(listed(inside.map(name).collect()));
        }
        if kind != Some(&TreeFile::Regular) || may_hold_keys(wanted) {
            return Err(format!("{} is not a source file inside the checkout", abridged(path, 120)));
        }
        let text = read_source(&tree.root.join(wanted)).map_err(|cause| format!("cannot read it: {cause}"))?;
        if text.contains('\0') {
            return Err("it is not text".into());
        }
        let (first, count) = (first.max(1), text.lines().count() as u32);
        if first > count {
            return Err(format!("it has only {count} lines"));
        }
        let last = if last < first { count } else { last }.min(count).min(first + MOST_LINES - 1);
        Ok(format!("{}, lines {first}-{last} of {count}\n{}", wanted.display(), numbered(&text, first, last)))
    }

    pub fn definitions(&self, name: &str) -> Result<String, String> {
        let name = name.trim().rsplit(':').next().unwrap_or_default();
        if let Some(library) = &self.0.library {
            let found = library.definitions.iter().filter(|one| one.name == name).take(MOST_DEFINITIONS);
            let found: Vec<_> = found.filter_map(|one| self.read(&one.file, one.lines.0, one.lines.1).ok()).collect();
            // A type or a macro has no body, and is found where it is mentioned.
            return if found.is_empty() { self.references(name) } else { Ok(found.concat()) };
        }
        let found = |name| self.0.modules.iter().flat_map(|module| definitions_in(module, name)).collect::<Vec<_>>();
        // `module.function` and `self.method` are found by their last part.
        let mut all = found(name);
        if all.is_empty() {
            all = found(name.rsplit('.').next().unwrap_or(name));
        }
        let shown = |(position, (module, first, last)): (usize, (&Module, u32, u32))| {
            let code = if position < MOST_DEFINITIONS {
                numbered(&module.text, first, last.min(first + MOST_LINES / 2))
            } else {
                String::new()
            };
            format!("{}:{first}-{last}\n{code}", module.file).trim_end().to_owned()
        };
        match all.is_empty() {
            true => Err(format!("the checkout defines no `{}`", abridged(name, 80))),
            false => Ok(listed(all.into_iter().enumerate().map(shown).collect())),
        }
    }

    /// By the word, since what the rules missed is most often a name in a string.
    pub fn references(&self, name: &str) -> Result<String, String> {
        let word = name.trim().rsplit([':', '.']).next().unwrap_or_default();
        let mut lines = Vec::new();
        for file in self
            .0
            .tree
            .regular_files()
            .filter(|file| self.0.library.is_some() && is_c(file) && !may_hold_keys(Path::new(file)))
        {
            let text = read_source(&self.0.tree.root.join(file)).unwrap_or_default();
            let mentions = text.lines().zip(1..).filter(|(line, _)| words::identifiers(line).any(|one| one == word));
            lines.extend(mentions.map(|(line, number)| format!("{file}:{number}: {}", abridged(line, LONGEST_LINE))));
        }
        for (index, module) in self.0.modules.iter().enumerate().filter(|_| !word.is_empty()) {
            let is_in_word = |one: char| one.is_alphanumeric() || one == '_';
            let stands_alone = |(at, _): &(usize, &str)| {
                !module.text[..*at].ends_with(is_in_word) && !module.text[at + word.len()..].starts_with(is_in_word)
            };
            let written = module.text.match_indices(word).filter(stands_alone).map(|(at, _)| (at as u32).into());
            // These include its uses under another name.
            let aliased = self.0.mentions(word).filter(|(own, _)| *own == index).map(|(_, one)| one.range.start());
            let numbers: std::collections::BTreeSet<_> = written.chain(aliased).map(|at| module.line_of(at)).collect();
            let line =
                |number| format!("{}:{number}: {}", module.file, abridged(module.line_text(number), LONGEST_LINE));
            lines.extend(numbers.into_iter().map(line));
        }
        if lines.is_empty() { Err(format!("nothing mentions `{}`", abridged(word, 80))) } else { Ok(listed(lines)) }
    }
}

fn definitions_in<'a>(module: &'a Module, name: &str) -> Vec<(&'a Module, u32, u32)> {
    let scopes = module.scopes.iter().skip(1).filter(|scope| scope.name == name || scope.qualified == name);
    let assigned = module.statements_of(0).filter(|one| one.kind == StatementKind::Assign);
    let globals = assigned.filter(|one| one.targets.iter().any(|target| target == name));
    let ranges = scopes.map(|scope| scope.range).chain(globals.map(|statement| statement.range));
    ranges.map(|range| (module, module.line_of(range.start()), module.line_of(range.end()))).collect()
}
