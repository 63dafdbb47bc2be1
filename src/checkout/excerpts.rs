//! What a model may read: the checkout's own files, and of those none that holds keys. Errors are worded for it.

use std::path::Path;

use super::{Tree, TreeFile, read_source};
use crate::domain::SETTINGS_FILE;
use crate::domain::secrets::{EXAMPLE_ENDINGS, is_key_file};
use crate::domain::text::abridged;

pub const MAX_LINES: u32 = 120;
pub const MAX_LINE_LENGTH: usize = 240;
pub const MAX_DEFINITIONS: usize = 4;
const MAX_LISTED: usize = 60;

/// Lines from 1, with their numbers.
pub fn numbered(text: &str, first: u32, last: u32) -> String {
    let first = first.max(1);
    let lines = text.lines().zip(1..).skip(first as usize - 1).take_while(|(_, number)| *number <= last);
    let shown = |(line, number): (&str, u32)| match line.char_indices().nth(MAX_LINE_LENGTH) {
        Some((end, _)) => format!("{number} {}…\n", &line[..end]),
        None => format!("{number} {line}\n"),
    };
    lines.map(shown).collect()
}

/// Hidden files are tools' settings, which hold tokens. An example of one is published to be read.
pub fn may_hold_keys(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let (stem, ending) = name.rsplit_once('.').unwrap_or((&name, ""));
    let is_hidden = path.iter().any(|part| part.to_string_lossy().starts_with('.'));
    let is_code_or_example = ["py", "c", "h"].contains(&ending) || EXAMPLE_ENDINGS.contains(&ending);
    // oraculum.toml may hold the analyst's login and variables.
    let is_settings = is_hidden || name == SETTINGS_FILE;
    !is_code_or_example && (is_settings || is_key_file(stem, ending))
}

pub fn listed(lines: Vec<String>) -> String {
    let more = (lines.len() > MAX_LISTED).then(|| format!("and {} more", lines.len() - MAX_LISTED));
    lines.into_iter().take(MAX_LISTED).chain(more).collect::<Vec<_>>().join("\n")
}

/// Only what the tree lists is read, so no path leads out of the checkout or through a link.
pub fn read(tree: &Tree, path: &str, first: u32, last: u32) -> Result<String, String> {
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
    let last = if last < first { count } else { last }.min(count).min(first + MAX_LINES - 1);
    Ok(format!("{}, lines {first}-{last} of {count}\n{}", wanted.display(), numbered(&text, first, last)))
}
