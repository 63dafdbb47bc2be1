//! Seeded tests of every reader, on files that are changed at random. `ORACULUM_ROUNDS` makes them a long fuzz run.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use serde_json::Value;

use super::{Scan, Selection, place};
use crate::domain::{Build, Language, Region, Reported, digest_of};
use crate::lang::Codebase;

const PIECES: &[&str] = &[
    "null",
    "-1",
    "4294967295",
    "1e999",
    "[]",
    "{}",
    "\"",
    "\\",
    "\r",
    "\n",
    "\t",
    "\0",
    "é",
    "😀",
    "%",
    "%FF",
    "../",
    "(",
    ")",
    "lambda x: ",
    "f'{",
    "@",
    "*",
    "# coding: utf-16\n",
    "\u{feff}",
    "==",
    ";",
    "=",
];

fn rounds() -> u64 {
    std::env::var("ORACULUM_ROUNDS").ok().and_then(|text| text.parse().ok()).unwrap_or(300)
}

fn samples(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder);
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

fn damaged(mut bytes: Vec<u8>, chance: &mut Rng) -> Vec<u8> {
    for _ in 0..chance.usize(1..4) {
        let start = chance.usize(..=bytes.len());
        let end = bytes.len().min(start + chance.usize(..12));
        let piece =
            if chance.bool() { chance.choice(PIECES).unwrap().as_bytes().to_vec() } else { vec![chance.u8(..)] };
        bytes.splice(start..end, piece);
    }
    bytes
}

/// Calls `change` on every value, the innermost first.
fn visit(value: &mut Value, change: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, change)),
        Value::Object(members) => members.values_mut().for_each(|member| visit(member, change)),
        _ => {}
    }
    change(value);
}

fn each_findings_file(mut check: impl FnMut(Vec<u8>, &mut Rng, &dyn Fn(&[u8]) -> Result<Scan, super::IngestError>)) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scan.json");
    let read = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        Scan::read(std::slice::from_ref(&path), Selection::default())
    };
    let files = [samples("inputs/sarif"), samples("inputs/vhx")].concat();
    for seed in 0..rounds() {
        let mut chance = Rng::with_seed(seed);
        check(fs::read(chance.choice(&files).unwrap()).unwrap(), &mut chance, &read);
    }
}

#[test]
fn a_damaged_findings_file_is_read_or_refused_by_name() {
    let codebase = Codebase::read(
        Language::Python,
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inputs/project"),
        &Build::default(),
    )
    .unwrap();
    let (mut taken, mut refused) = (0, 0);
    each_findings_file(|bytes, chance, read| {
        let bytes = match serde_json::from_slice::<Value>(&bytes) {
            Ok(mut document) if chance.bool() => {
                visit(&mut document, &mut |value| {
                    if chance.usize(..40) == 0 {
                        let piece = chance.choice(PIECES).unwrap();
                        *value = serde_json::from_str(piece).unwrap_or_else(|_| Value::from(*piece));
                    }
                });
                document.to_string().into_bytes()
            }
            _ => damaged(bytes, chance),
        };
        match read(&bytes).and_then(|mut scan| place(&mut scan, &codebase)) {
            Ok(findings) => {
                assert!(
                    findings.iter().flat_map(|one| &one.file).all(|file| codebase.tree().root.join(file).is_file())
                );
                taken += 1;
            }
            Err(error) => {
                assert!(error.to_string().contains("scan.json"), "{error}");
                refused += 1;
            }
        }
    });
    assert!(taken > 0 && refused > 0);
}

#[test]
fn the_way_that_a_findings_file_is_saved_changes_nothing() {
    each_findings_file(|bytes, chance, read| {
        let (Ok(mut document), Ok(clean)) = (serde_json::from_slice::<Value>(&bytes), read(&bytes)) else { return };
        visit(&mut document, &mut |value| match value {
            Value::Number(number) if chance.bool() => *value = Value::from(number.to_string()),
            _ => {}
        });
        let text = format!("{document:#}").replace('\n', chance.choice(["\n", "\r\n", "\r", " "]).unwrap());
        let text = format!("{}{text}", chance.choice(["", "\u{feff}"]).unwrap());
        let saved =
            if chance.bool() { text.encode_utf16().flat_map(u16::to_le_bytes).collect() } else { text.into_bytes() };
        assert_eq!(digest_of(&read(&saved).unwrap().reported), digest_of(&clean.reported));
    });
}

#[test]
fn any_line_of_damaged_source_gives_a_finding_with_a_sink_or_a_reason() {
    let folder = tempfile::tempdir().unwrap();
    let files: Vec<_> =
        samples("projects").into_iter().filter(|path| path.extension().is_some_and(|end| end == "py")).collect();
    for seed in 0..rounds() {
        let mut chance = Rng::with_seed(seed);
        let source = damaged(fs::read(chance.choice(&files).unwrap()).unwrap(), &mut chance);
        fs::write(folder.path().join("a.py"), &source).unwrap();
        let codebase = Codebase::read(Language::Python, folder.path(), &Build::default()).unwrap();
        codebase.startup_digest();
        let lines = source.split(|byte| *byte == b'\n').count() as u32;
        let flag = |_| {
            let line = chance.u32(1..=lines + 1);
            let columns = chance.bool().then(|| (chance.u32(..60), chance.u32(..90)));
            Reported {
                rule_id: chance
                    .choice(["sql", "xss", "shell", "path-traversal", "race", "timing", "other"])
                    .unwrap()
                    .into(),
                path: Some("a.py".into()),
                region: Some(Region { line, end_line: line + chance.u32(..3), columns }),
                ..Reported::default()
            }
        };
        let mut scan = Scan::default();
        scan.reported = (0..8).map(flag).collect();
        for finding in place(&mut scan, &codebase).unwrap() {
            assert!(finding.context.sink.is_some() || finding.context.no_sink.is_some(), "seed {seed}");
        }
    }
}

#[test]
fn damaged_settings_are_read_or_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.py"), "").unwrap();
    let clean = "application = 'a.py:app'\nsetup = ['true']\n[login]\npath = '/'\nform = { a = 1 }\n[entries]\n'a.py:1' = 'GET /'\n";
    for seed in 0..rounds() {
        fs::write(folder.path().join("oraculum.toml"), damaged(clean.into(), &mut Rng::with_seed(seed))).unwrap();
        if let Err(error) = Codebase::read(Language::Python, folder.path(), &Build::default()) {
            assert!(error.to_string().contains("oraculum.toml"), "{error}");
        }
    }
}
