//! Runs each project under `tests/projects`, and holds it to the outcomes in its comments.

use std::fs;

use regex::Regex;
use serde_json::Value;

use crate::support::{Bench, copy_folder, fixture, result, sarif};

fn has_outcome(row: &Value, wanted: &str) -> bool {
    row["outcome"] == wanted
        || (wanted == "not_confirmed" && ["not_reached", "not_reproduced"].iter().any(|one| row["outcome"] == *one))
}

fn check(project: &str, budget: u32) {
    let bench = Bench::new();
    let source = bench.path("source");
    copy_folder(&fixture("projects").join(project), &source);
    if !source.join("requirements.txt").exists() {
        fs::copy(fixture("projects/requirements.txt"), source.join("requirements.txt")).unwrap();
    }
    let comment = Regex::new(r#"# (cwe-\d+|B\d+|py/[\w-]+): (\w+)(?: "([^"]*)")?"#).unwrap();
    let (mut results, mut expected) = (Vec::new(), Vec::new());
    let before = bench.contents("source");
    for (path, content) in &before {
        let file = path.strip_prefix(&source).unwrap().to_str().unwrap();
        for (text, line) in String::from_utf8_lossy(content).lines().zip(1..) {
            for found in comment.captures_iter(text) {
                results.push(result(&found[1], file, line));
                expected.push((found[2].to_owned(), found.get(3).map_or("", |text| text.as_str()).to_owned()));
            }
        }
    }
    assert!(!expected.is_empty());
    bench.write("scan.sarif", sarif(results).to_string());
    let rows = bench.call(&format!("run scan.sarif --source source --format json --budget {budget}")).rows();
    assert_eq!(rows.len(), expected.len());
    let wrong: Vec<_> = rows
        .iter()
        .zip(expected)
        .filter(|(row, (outcome, text))| !has_outcome(row, outcome) || !row.to_string().contains(text))
        .map(|(row, wanted)| {
            let shown = [&row["outcome"], &row["reason"], &row["violations"][0]["input"], &row["assumptions"]]
                .map(ToString::to_string);
            format!("{}:{} wanted {wanted:?}, got {}", row["file"], row["line"], shown.join(" "))
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(bench.contents("source"), before, "the checkout was changed");
}

#[test]
fn each_oracle_confirms_its_flaws_and_not_their_look_alikes() {
    check("weaknesses", 10);
}

#[test]
fn routes_and_functions_are_entered_as_an_outsider_would() {
    check("entries", 10);
}

#[test]
fn the_search_passes_guards() {
    check("guards", 120);
}

#[test]
fn targets_that_misbehave_get_a_true_outcome() {
    check("unruly", 10);
}

#[test]
fn each_framework_has_a_driver() {
    check("frameworks", 20);
}

#[test]
fn stand_ins_and_accounts_let_an_application_go_on() {
    check("services", 30);
}

#[test]
fn a_library_gets_options_structures_and_seeds_from_its_tests() {
    check("libraries", 30);
}
