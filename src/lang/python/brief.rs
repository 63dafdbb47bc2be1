//! What every prompt is told about a finding. All that leaves the machine unasked is chosen here.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::source::Project;
use crate::checkout::excerpts::{self, numbered};
use crate::domain::text::abridged;
use crate::domain::{Record, SpecPatch};

const MAX_TEXT_LENGTH: usize = 1500;
const MAX_STEPS: usize = 12;
const MAX_FUNCTIONS: usize = 4;
/// Of a long function, so many lines on each side of the place.
const LINES_AROUND: u32 = 40;
const LINES_AROUND_FAILURE: u32 = 12;
const MAX_FAILURE_PLACES: usize = 2;

pub fn brief(record: &Record, project: &Project) -> Value {
    let (reported, context) = (&record.finding.reported, &record.finding.context);
    let sink = record.classification.as_ref().and_then(|one| one.sink.as_ref());
    let mut facts = vec![("rule", reported.rule_id.clone()), ("message", reported.message.clone())];
    facts.push(("place", record.finding.place()));
    facts.extend(sink.map(|sink| ("sink", format!("{} on line {}", sink.name, sink.line()))));
    let steps = context.data_flow.iter().take(MAX_STEPS);
    facts.extend(steps.map(|step| ("flow", format!("{}:{}: {}", step.file, step.line, step.code))));
    facts.push(("returns", format!("{} {}", context.returns.kind, context.returns.exprs.join("; "))));
    if let Some(review) = &reported.review {
        facts.push(("scanner's verdict", format!("{}: {}", review.verdict, review.reasoning)));
        facts.extend(review.answers.iter().take(MAX_STEPS).map(|answer| ("scanner's answer", answer.clone())));
        facts.extend(review.data_flow.clone().map(|flow| ("scanner's flow", flow)));
    }
    let finding: String =
        facts.iter().map(|(name, text)| format!("{name}: {}\n", abridged(text, MAX_TEXT_LENGTH))).collect();
    json!({
        "finding": finding,
        "source": source(record, project),
        "mock_family": sink.map(|sink| sink.weakness.profile().mock),
        "encodings": SpecPatch::ENCODINGS,
        "slot_kinds": SpecPatch::SLOT_KINDS,
        "decided": null, "harness": null, "failure": null,
    })
}

/// The flagged function, the sink's, and those that the flow goes through.
fn source(record: &Record, project: &Project) -> String {
    let (finding, context) = (&record.finding, &record.finding.context);
    let flagged = finding.file.as_deref().zip(context.anchor.as_ref().map(|anchor| anchor.region.line));
    let sites = context.sink.iter().flat_map(|sink| &sink.sites).map(|site| (site.file.as_str(), site.span[0]));
    let steps = context.data_flow.iter().map(|step| (step.file.as_str(), step.line));
    let mut shown: Vec<(&str, u32, u32)> = Vec::new();
    for (file, line) in flagged.into_iter().chain(sites).chain(steps) {
        if !shown.iter().any(|(own, first, last)| *own == file && (first..=last).contains(&&line)) {
            let (first, last) = function_around(project, file, line);
            shown.push((
                file,
                first.max(line.saturating_sub(LINES_AROUND)),
                last.min(line.saturating_add(LINES_AROUND)),
            ));
        }
    }
    let excerpt = |(file, first, last)| excerpts::read(&project.tree, file, first, last).ok();
    shown.into_iter().take(MAX_FUNCTIONS).filter_map(excerpt).collect()
}

/// Outside any function, as in a template, the lines nearby.
fn function_around(project: &Project, file: &str, line: u32) -> (u32, u32) {
    let inside = || {
        let module = project.module(file)?;
        let scope = Some(module.function_at(module.code_start(line)?)).filter(|scope| *scope != 0)?;
        Some((module.line_of(module.scopes[scope].range.start()), module.line_of(module.scopes[scope].range.end())))
    };
    inside().unwrap_or((line.saturating_sub(LINES_AROUND_FAILURE), line.saturating_add(LINES_AROUND_FAILURE)))
}

/// The failure, and after it the code at the places that it names. A model without tools has no other way to see it.
pub fn with_places(failure: &str, project: &Project) -> String {
    static PLACE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"([\w./-]+\.py):(\d{1,7})").ok());
    let excerpt = |found: regex::Captures| {
        let (module, line) = (project.module(&found[1])?, found[2].parse::<u32>().ok()?);
        let code = numbered(&module.text, line.saturating_sub(LINES_AROUND_FAILURE), line + LINES_AROUND_FAILURE);
        Some(format!("\n{}\n{code}", module.file))
    };
    let places = PLACE.iter().flat_map(|place| place.captures_iter(failure)).filter_map(excerpt);
    format!("{failure}\n{}", places.take(MAX_FAILURE_PLACES).collect::<String>())
}
