//! What `oraculum up` prints.

use serde::Serialize;

use crate::domain::text::{counted, printable_lines};
use crate::domain::{Failure, PageAnswer, ServiceChoice, StartReport, Tried, Versions};

const SCHEMA_VERSION: u32 = 1;
const MAX_ROUTES_SHOWN: usize = 8;

#[derive(Serialize)]
struct Document<'a> {
    schema_version: u32,
    applications: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    entry: &'a str,
    up: bool,
    routes: usize,
    reason: Option<&'a str>,
    assumptions: Vec<String>,
    why: &'a str,
    versions: &'a Versions,
    services: &'a [ServiceChoice],
    route_table: &'a [String],
    answers: &'a [PageAnswer],
    failure: Option<&'a Failure>,
    tried: &'a [Tried],
    suggestion: Option<String>,
}

pub fn json(reports: &[StartReport]) -> serde_json::Result<String> {
    let applications = reports.iter().map(|report| Row {
        entry: &report.entry,
        up: report.is_up(),
        routes: report.routes.len(),
        reason: (!report.is_up()).then(|| report.reason()),
        assumptions: report.assumptions.iter().cloned().chain(warning(report)).collect(),
        why: &report.why,
        versions: &report.versions,
        services: &report.services,
        route_table: &report.routes,
        answers: &report.answers,
        failure: report.failure.as_ref(),
        tried: &report.tried,
        suggestion: (!report.is_up()).then(|| suggestion(report)),
    });
    let document = Document { schema_version: SCHEMA_VERSION, applications: applications.collect() };
    serde_json::to_string_pretty(&document).map(|text| text + "\n")
}

fn warning(report: &StartReport) -> Option<String> {
    report
        .failure
        .as_ref()
        .filter(|_| report.is_up())
        .map(|failure| format!("not every page works: {}", failure.reason))
}

pub fn text(reports: &[StartReport], lists_routes: bool) -> String {
    let sections: Vec<_> = reports.iter().map(|report| section(report, lists_routes)).collect();
    let up = reports.iter().filter(|report| report.is_up()).count();
    printable_lines(&format!("{}\n{up} of {} up", sections.join("\n"), counted(reports.len(), "application"))) + "\n"
}

fn section(report: &StartReport, lists_routes: bool) -> String {
    let mut text = format!("{:<5}{}\n", if report.is_up() { "up" } else { "down" }, report.entry);
    let mut field = |name: &str, value: &str| {
        for (position, line) in value.trim_end().lines().enumerate() {
            text += &format!("  {:<11}{line}\n", if position == 0 { name } else { "" });
        }
    };
    field("why", &report.why);
    let Versions { python, origin, .. } = &report.versions;
    if !python.is_empty() {
        field("python", &format!("{python}, with the versions of {origin}"));
    }
    report.services.iter().for_each(|service| field("service", &service.to_string()));
    let shown = if lists_routes { report.routes.len() } else { MAX_ROUTES_SHOWN.min(report.routes.len()) };
    let more =
        (shown < report.routes.len()).then(|| format!("and {} more; --routes lists them", report.routes.len() - shown));
    if shown > 0 {
        let lines =
            [report.routes.len().to_string()].into_iter().chain(report.routes[..shown].iter().cloned()).chain(more);
        field("routes", &lines.collect::<Vec<_>>().join("\n"));
    }
    let answers: Vec<_> =
        report.answers.iter().map(|PageAnswer { path, status }| format!("{status} GET {path}")).collect();
    field("answers", &answers.join("\n"));
    report.assumptions.iter().for_each(|assumption| field("assumes", assumption));
    warning(report).iter().for_each(|warning| field("warning", warning));
    for Tried { entry, why, result } in &report.tried {
        field(if report.is_up() { "not taken" } else { "also tried" }, &format!("{entry} ({why})\n  {result}"));
    }
    if let Some(Failure { reason, traceback, log }) = report.failure.as_ref().filter(|_| !report.is_up()) {
        field("log", log);
        field("traceback", traceback);
        field("reason", reason);
        field("try", &suggestion(report));
    }
    text
}

/// An oraculum.toml for this kind of failure.
pub fn suggestion(report: &StartReport) -> String {
    if let Some(proposal) = &report.proposal {
        return proposal.clone();
    }
    let reason = report.reason();
    let mentions = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    let is_variable = |word: &&str| word.len() > 3 && word.contains('_') && !word.chars().any(char::is_lowercase);
    let variable = reason.split(|one: char| !one.is_ascii_alphanumeric() && one != '_').find(is_variable);
    let body = if mentions(&["ModuleNotFoundError", "ImportError", "SyntaxError"]) {
        "# Declare the package in the project's requirements, or pass a --python that has it.\n\
         # If its packages need another Python:\npython = \"3.12\""
            .to_owned()
    } else if let Some(name) = variable {
        format!("[environment]\n{name} = \"a value that it accepts\"")
    } else if mentions(&["no such table", "no such column", "DoesNotExist", "FileNotFoundError", "GET "]) {
        "# The commands that make its tables, rows and files:\nsetup = [\"python manage.py migrate\"]".to_owned()
    } else if mentions(&["ConnectionRefused", "cannot be reached"]) {
        "# The sandbox has no network. Switch the service off, or choose an embedded one:\n[environment]\nNAME = \"value\"".to_owned()
    } else {
        let is_command = report.entry.contains(' ');
        let command = if is_command { &report.entry } else { "gunicorn package.wsgi:application" };
        format!("# How it is started in production:\ncommand = {}", toml::Value::from(command))
    };
    format!("# In oraculum.toml, at the root of the source.\n{body}")
}
