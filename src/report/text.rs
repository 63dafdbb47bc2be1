//! The report for a terminal. What matters most comes last, next to the prompt.

use super::{Group, Item, READING_ORDER, Report};
use crate::domain::text::{abridged, counted, printable};
use crate::domain::{Outcome, RunResult};

const MAX_LINE_LENGTH: usize = 400;
const EXCERPT_CONTEXT: usize = 60;

pub fn render(report: &Report) -> String {
    let results: Vec<_> = report.records.iter().map(|record| record.result().into_owned()).collect();
    let shared = shared_assumptions(&results);
    let mut lines = harnesses(report);
    for detail in READING_ORDER.into_iter().rev() {
        let section = report.groups(detail);
        if section.is_empty() {
            continue;
        }
        lines.push(report.heading(detail));
        if matches!(detail.outcome(), Outcome::Blocked | Outcome::Pending) {
            by_reason(&section, &mut lines);
        } else {
            section.iter().for_each(|group| in_full(group, &shared, &mut lines));
        }
        lines.push(String::new());
    }
    lines.extend(shared.iter().map(|assumption| format!("Every run assumes: {assumption}")));
    lines.extend(super::versions(&report.records));
    lines.push(super::totals(&report.records));
    lines.iter().map(|line| format!("{}\n", printable(line))).collect()
}

fn harnesses(report: &Report) -> Vec<String> {
    let Some(exploration) = report.exploration.as_ref().filter(|_| !report.harnesses.is_empty()) else {
        return Vec::new();
    };
    let mut lines = vec![format!("harnesses ({})", report.harnesses.len())];
    for record in &report.harnesses {
        let path = report.pipeline.store.harness_path(&record.finding.target_id);
        lines.extend([
            format!("  #{} {}", record.finding.id, path.display()),
            format!("    {}", record.result().reason),
        ]);
    }
    lines.push(format!("  together, when last explored: {}", exploration.coverage));
    let rejected = exploration.rejected.len();
    lines.extend(
        (!exploration.rejected.is_empty())
            .then(|| format!("  functions with no call, and calls and crashes rejected as possible misuse: {rejected}; --format json lists them")),
    );
    lines.push(String::new());
    lines
}

fn shared_assumptions(results: &[RunResult]) -> Vec<String> {
    let ran: Vec<_> = results.iter().filter(|result| result.executions > 0).collect();
    let first = ran.first().filter(|_| ran.len() > 1).into_iter().flat_map(|result| &result.assumptions);
    first.filter(|assumption| ran.iter().all(|result| result.assumptions.contains(assumption))).cloned().collect()
}

fn heading(item: &Item) -> String {
    let record = item.record;
    let (finding, chosen) = (&record.finding, &record.decisions.current);
    let mut heading = format!("#{} {}  {}", finding.id, finding.place(), finding.reported.rule_id);
    heading.extend(chosen.changes_testing().then_some("  (overridden)"));
    heading.extend(record.departures().last().map(|(step, suggestion)| format!("  ({step} by {})", suggestion.model)));
    heading.extend(item.marks().map(|mark| format!("  ({mark})")));
    heading.extend(chosen.verdict.map(|verdict| format!("  verdict: {verdict}")));
    heading.extend(chosen.note.iter().map(|note| format!("  note: {note}")));
    heading
}

/// Hundreds of findings often share one reason.
fn by_reason(section: &[Group], lines: &mut Vec<String>) {
    let mut groups: std::collections::BTreeMap<String, Vec<&Item>> = Default::default();
    for item in section.iter().flat_map(Group::members) {
        groups.entry(item.record.result().reason.clone()).or_default().push(item);
    }
    for (reason, members) in groups {
        lines.push(format!("  {}: {reason}", counted(members.len(), "finding")));
        for item in members {
            lines.push(format!("    {}", heading(item)));
            lines.extend(item.record.advice.warnings().map(|warning| format!("      warning: {warning}")));
        }
    }
}

fn in_full(group: &Group, shared: &[String], lines: &mut Vec<String>) {
    let (record, result) = (group.lead.record, group.lead.record.result());
    lines.push(format!("  {}", heading(group.lead)));
    lines.extend(group.others.iter().map(|other| format!("  {}  (the same sink)", heading(other))));
    lines.push(format!("    {}", result.reason));
    let mut field = |name: &str, text: &str| lines.push(format!("    {name:<9} {text}"));
    for violation in result.violations.iter().chain(&result.demonstrations) {
        let proof = &violation.proof;
        if !proof.probe.is_empty() {
            field("input", &proof.probe);
        }
        for (index, step) in violation.outline().iter().enumerate() {
            field(if index == 0 { "steps" } else { "" }, &abridged(step, MAX_LINE_LENGTH));
        }
        let request = violation.varied_request().lines().filter(|line| {
            !line.is_empty() && !["Host:", "Content-Length:"].iter().any(|plain| line.starts_with(plain))
        });
        request
            .enumerate()
            .for_each(|(index, line)| field(if index == 0 { "request" } else { "" }, &abridged(line, MAX_LINE_LENGTH)));
        field("at sink", &excerpt(&proof.sink_value, proof.injected));
        if !proof.harmless_value.is_empty() {
            field("harmless", &excerpt(&proof.harmless_value, proof.injected));
        }
    }
    result.assumptions.iter().filter(|one| !shared.contains(one)).for_each(|assumption| field("assumes", assumption));
    record.advice.warnings().for_each(|warning| field("warning", &warning));
}

pub fn excerpt(text: &str, (start, end): (usize, usize)) -> String {
    let from = start.saturating_sub(EXCERPT_CONTEXT);
    let kept: String = text.chars().skip(from).take(end.saturating_sub(from) + EXCERPT_CONTEXT).collect();
    let is_cut = from + kept.chars().count() < text.chars().count();
    format!("{}{kept}{}", if from > 0 { "…" } else { "" }, if is_cut { "…" } else { "" })
}
