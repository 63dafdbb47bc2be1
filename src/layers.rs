//! Holds the crate to its layers, by reading its source.

use std::path::Path;

use regex::Regex;

/// A module imports only from the rows before its own.
const LAYERS: &[&[&str]] = &[
    &["domain"],
    &["process"],
    &["checkout", "config"],
    &["llm", "store"],
    &["lang"],
    &["stages"],
    &["cluster"],
    &["pipeline"],
    &["report"],
    &["tui"],
    &["cli"],
];

/// What only one folder may name.
const OWNERS: &[(&str, &str)] = &[
    (r"\b(ratatui|crossterm)::", "tui/"),
    (r"\breqwest::", "llm/"),
    (r"\bprocess::(\{[^}]*\b)?Command\b", "process/"),
    (r"\btemporalio_", "cluster/"),
    (r"\bruff_\w+::", "lang/python/"),
];

/// Every Rust file in a folder under `src`, by its path from there.
fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let paths = walkdir::WalkDir::new(&root).min_depth(2).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: std::path::PathBuf| {
        (path.strip_prefix(&root).unwrap().display().to_string(), std::fs::read_to_string(&path).unwrap())
    };
    let sources: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|ending| ending == "rs")).map(read).collect();
    assert!(!sources.is_empty());
    sources
}

fn layer_of(module: &str) -> usize {
    LAYERS.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("`{module}` is in no layer"))
}

/// The files that match, among those chosen.
fn naming(pattern: &str, is_chosen: impl Fn(&str) -> bool) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    sources()
        .into_iter()
        .filter(|(file, text)| is_chosen(file) && pattern.is_match(text))
        .map(|(file, _)| file)
        .collect()
}

#[test]
fn a_module_imports_only_from_the_layers_before_it() {
    let import = Regex::new(r"\bcrate::(\w+|\{)").unwrap();
    for (file, text) in sources() {
        let own = file.split('/').next().unwrap();
        for found in import.captures_iter(&text) {
            let used = &found[1];
            assert_ne!(used, "{", "{file} must import each top-level module on a line of its own");
            assert!(used == own || layer_of(used) < layer_of(own), "{file} imports from `{used}`");
        }
    }
}

#[test]
fn no_language_imports_another() {
    for own in crate::domain::Language::ALL {
        for other in crate::domain::Language::ALL.iter().filter(|other| *other != own) {
            let pattern = format!(r"\b(lang|super)::(\{{[^}}]*\b)?{other}\b");
            assert_eq!(naming(&pattern, |file| file.starts_with(&format!("lang/{own}/"))), [""; 0]);
        }
    }
}

#[test]
fn terminals_networks_and_programs_each_have_one_owner() {
    for (pattern, owner) in OWNERS {
        assert_eq!(naming(pattern, |file| !file.starts_with(owner)), [""; 0], "only {owner} may name {pattern}");
    }
}
