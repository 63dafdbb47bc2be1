//! Runs each project under `tests/projects`, and holds it to the outcomes in its comments.

use std::fs;

use regex::Regex;
use serde_json::Value;

use crate::support::{Bench, copy_folder, fixture, result, sarif};

/// These run as on a machine with no PostgreSQL and no Redis.
const WITH_STAND_INS: &[&str] = &["services", "verdicts"];

fn has_outcome(row: &Value, wanted: &str) -> bool {
    row["outcome"] == wanted
        || row["detail"] == wanted
        || (wanted == "not_confirmed" && ["not_reached", "not_reproduced"].iter().any(|one| row["outcome"] == *one))
}

/// A sink that nothing was tried on holds too. A label that expects no probe quotes the reason.
fn was_probed(row: &Value) -> bool {
    let tried = Regex::new(r"held against [1-9]|it was never seen that").unwrap();
    row["outcome"] != "not_reproduced" || tried.is_match(row["reason"].as_str().unwrap())
}

/// `tests/run case` names a project, a file or a line.
fn is_chosen(place: &str) -> bool {
    let chosen = std::env::var("ORACULUM_TEST_CASE").ok();
    chosen.is_none_or(|chosen| ["/", ":"].iter().any(|end| place.starts_with(&format!("{chosen}{end}"))))
}

fn check(project: &str, budget: u32) {
    let mut bench = Bench::new();
    bench.variables.extend(WITH_STAND_INS.contains(&project).then(|| ("ORACULUM_SERVERS", "none".into())));
    let source = bench.path("source");
    copy_folder(&fixture("projects").join(project), &source);
    if ["requirements.txt", "pyproject.toml"].iter().all(|name| !source.join(name).exists()) {
        fs::copy(fixture("projects/requirements.txt"), source.join("requirements.txt")).unwrap();
    }
    let comment = Regex::new(r#"# (cwe-\d+|[A-Z]+\d+|py/[\w-]+): (\w+)(?: "([^"]*)")?"#).unwrap();
    let (mut results, mut expected) = (Vec::new(), Vec::new());
    let before = bench.contents("source");
    for (path, content) in &before {
        let file = path.strip_prefix(&source).unwrap().to_str().unwrap();
        for (text, line) in String::from_utf8_lossy(content).lines().zip(1..) {
            for found in comment.captures_iter(text).filter(|_| is_chosen(&format!("{project}/{file}:{line}:"))) {
                results.push(result(&found[1], file, line));
                expected.push((found[2].to_owned(), found.get(3).map_or("", |text| text.as_str()).to_owned()));
            }
        }
    }
    assert!(!expected.is_empty(), "no labelled line was found");
    bench.write("scan.sarif", sarif(results).to_string());
    let rows = bench.call(&format!("run scan.sarif --source source --format json --budget {budget}")).rows();
    assert_eq!(rows.len(), expected.len());
    let wrong: Vec<_> = rows
        .iter()
        .zip(expected)
        .filter(|(row, (outcome, text))| {
            let needs_probe = outcome == "not_reproduced" && (text.is_empty() || text.starts_with("input arrived"));
            !has_outcome(row, outcome) || !row.to_string().contains(text) || (needs_probe && !was_probed(row))
        })
        .map(|(row, wanted)| {
            let shown = [&row["outcome"], &row["reason"], &row["violations"][0]["input"], &row["assumptions"]]
                .map(ToString::to_string);
            format!("{}:{} wanted {wanted:?}, got {}", row["file"], row["line"], shown.join(" "))
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(bench.contents("source"), before, "the checkout was changed");
}

/// Each project, with the seconds that a finding may take.
macro_rules! projects {
    ($($project:ident: $budget:literal,)*) => {$(
        #[test]
        fn $project() {
            check(stringify!($project), $budget);
        }
    )*};
}

projects! {
    weaknesses: 10,
    entries: 10,
    guards: 120,
    unruly: 10,
    frameworks: 20,
    services: 30,
    unlisted: 30,
    queues: 30,
    sockets: 20,
    tools: 120,
    handlers: 120,
    libraries: 30,
    verdicts: 30,
    scenarios: 30,
    mailed: 30,
    mailed_by_django: 30,
    past_guards: 60,
    app_and_views_apart: 20,
    blank_sample_variable: 20,
    django_environ: 20,
    django_login_setting: 20,
    lock_at_import: 20,
    pin_in_constraints: 20,
    pin_in_poetry_lock: 20,
    postgres_asyncpg: 30,
    postgres_choices: 30,
    postgres_compose: 30,
    postgres_django: 30,
    postgres_drivers: 30,
    postgres_races: 30,
    postgres_sqlalchemy: 30,
    pydantic_settings: 20,
    shown_by_calls: 60,
    built_from_signatures: 60,
    shown_by_django_tests: 20,
    shown_by_fixtures: 20,
    shown_by_pytest: 20,
    postgres_rows: 20,
    postgres_django_tests: 20,
    slow_first_request: 20,
    uv_workspace: 20,
}
