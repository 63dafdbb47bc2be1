//! Version 1 of the JSON report. It has structs of its own, so that a rename inside cannot break a user's script.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Item;
use crate::domain;

#[derive(Serialize)]
struct Report<'a> {
    schema_version: u32,
    findings: Vec<Row<'a>>,
    #[serde(flatten)]
    exploration: Option<Exploration<'a>>,
}

#[derive(Serialize)]
struct Exploration<'a> {
    coverage: Coverage,
    harnesses: Vec<Harness<'a>>,
    rejected: Vec<Rejection<'a>>,
}

#[derive(Serialize)]
struct Coverage {
    branches: Count,
    functions: Count,
}

#[derive(Serialize)]
struct Count {
    covered: u64,
    total: u64,
}

#[derive(Serialize)]
struct Harness<'a> {
    id: &'a str,
    target_id: &'a str,
    path: String,
    corpus: String,
    written_by: Option<&'a str>,
    coverage: Option<Coverage>,
}

#[derive(Serialize)]
struct Rejection<'a> {
    function: &'a str,
    reason: &'a str,
}

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    target_id: &'a str,
    rule_id: &'a str,
    cwe: Option<u32>,
    file: Option<&'a str>,
    line: Option<u32>,
    severity: Option<&'a str>,
    weakness: Option<&'static str>,
    strategy: Option<&'static str>,
    confidence: Option<&'static str>,
    decided_by: BTreeMap<&'static str, Option<&'a str>>,
    model_warnings: Vec<String>,
    tokens: Tokens,
    overridden: bool,
    verdict: Option<&'static str>,
    note: Option<&'a str>,
    outcome: &'static str,
    detail: Option<&'static str>,
    access: Option<&'static str>,
    once_proved: bool,
    suggested_verdict: Option<&'static str>,
    evidence: Option<&'static str>,
    reason: String,
    assumptions: Vec<String>,
    violations: Vec<Violation>,
    demonstrations: Vec<Violation>,
    executions: u64,
    seconds: f64,
    versions: Option<domain::Versions>,
    scanner: Option<&'a str>,
    fingerprint: Option<&'a str>,
    vanished: Option<&'a str>,
    same_sink_as: Vec<&'a str>,
    shared_from: Option<&'a str>,
    new: Option<bool>,
}

#[derive(Serialize)]
struct Tokens {
    input: u64,
    output: u64,
}

#[derive(Serialize)]
pub struct Violation {
    summary: String,
    entry: String,
    steps: Vec<String>,
    access: &'static str,
    slot: String,
    input: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    input_base64: Option<String>,
    request: String,
    sink_value: String,
    harmless_value: String,
    injected: (usize, usize),
    trace: Vec<Frame>,
    assumptions: Vec<String>,
    commit: Option<String>,
    modified: Option<bool>,
    python: String,
    dependencies: BTreeMap<String, String>,
}

#[derive(Serialize)]
struct Frame {
    file: String,
    line: u32,
    function: String,
}

pub fn render(report: &super::Report) -> String {
    let id_at = |position: &usize| report.records[*position].finding.id.as_str();
    let rows =
        report.items.iter().map(|item| Row { same_sink_as: item.duplicates.iter().map(id_at).collect(), ..row(item) });
    written(&Report { schema_version: 1, findings: rows.collect(), exploration: exploration(report) })
}

fn coverage(coverage: &domain::Coverage) -> Coverage {
    let count = |domain::Count { covered, total }| Count { covered, total };
    Coverage { branches: count(coverage.branches), functions: count(coverage.functions_run()) }
}

fn exploration<'a>(report: &'a super::Report) -> Option<Exploration<'a>> {
    let (exploration, store) = (report.exploration.as_ref()?, &report.pipeline.store);
    let harness = |record: &&'a domain::Record| Harness {
        id: &record.finding.id,
        target_id: &record.finding.target_id,
        path: store.harness_path(&record.finding.target_id).display().to_string(),
        corpus: store.corpus_folder(&record.finding.target_id).display().to_string(),
        written_by: record.authors()[3].1,
        coverage: record.run.as_ref().and_then(|run| run.coverage.as_ref()).map(coverage),
    };
    Some(Exploration {
        coverage: coverage(&exploration.coverage),
        harnesses: report.harnesses.iter().map(harness).collect(),
        rejected: exploration
            .rejected
            .iter()
            .map(|one| Rejection { function: &one.function, reason: &one.reason })
            .collect(),
    })
}

/// The part of a row that the scanner did not state.
pub fn outcome_of(item: &Item) -> serde_json::Value {
    let Row {
        id,
        target_id,
        weakness,
        strategy,
        outcome,
        detail,
        access,
        once_proved,
        evidence,
        reason,
        assumptions,
        violations,
        verdict,
        note,
        versions,
        ..
    } = row(item);
    serde_json::json!({
        "id": id, "target_id": target_id, "weakness": weakness, "strategy": strategy, "outcome": outcome,
        "evidence": evidence, "reason": reason, "assumptions": assumptions, "violations": violations,
        "verdict": verdict, "note": note, "versions": versions, "detail": detail, "access": access,
        "once_proved": once_proved,
    })
}

pub fn written(document: &impl Serialize) -> String {
    let text = serde_json::to_string_pretty(document).unwrap_or_default();
    // JSON leaves these as they are, and a terminal would obey them.
    let escaped = |one: char| match one {
        '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            Some(format!("\\u{:04x}", one as u32))
        }
        _ => None,
    };
    text.chars().fold(String::with_capacity(text.len() + 1), |mut safe, one| {
        match escaped(one) {
            Some(escape) => safe.push_str(&escape),
            None => safe.push(one),
        }
        safe
    }) + "\n"
}

fn row<'a>(item: &'a Item) -> Row<'a> {
    let record = item.record;
    let (finding, chosen) = (&record.finding, &record.decisions.current);
    let result = record.result().into_owned();
    Row {
        id: &finding.id,
        target_id: &finding.target_id,
        rule_id: &finding.reported.rule_id,
        cwe: finding.reported.cwes.first().copied(),
        file: finding.file.as_deref(),
        line: finding.line(),
        severity: finding.reported.severity.as_deref(),
        weakness: record.weakness().map(domain::Weakness::name),
        strategy: record.strategy().map(domain::Strategy::name),
        confidence: record.classification.as_ref().map(|classification| classification.confidence.name()),
        decided_by: record.authors().into(),
        model_warnings: record.advice.warnings().collect(),
        tokens: Tokens { input: record.advice.tokens.input, output: record.advice.tokens.output },
        overridden: chosen.changes_testing(),
        verdict: chosen.verdict.map(domain::Verdict::name),
        note: chosen.note.as_deref(),
        outcome: result.outcome.name(),
        detail: (item.detail != domain::Detail::Pending).then(|| item.detail.name()),
        access: item.access.map(domain::Access::name),
        once_proved: record.was_once_proved(),
        suggested_verdict: record.suggested_verdict().map(domain::Verdict::name),
        evidence: result.evidence.map(domain::Evidence::name),
        reason: result.reason,
        assumptions: result.assumptions,
        violations: result.violations.into_iter().map(violation).collect(),
        demonstrations: result.demonstrations.into_iter().map(violation).collect(),
        executions: result.executions,
        seconds: result.seconds,
        versions: result.versions,
        scanner: finding.reported.tool.as_deref(),
        fingerprint: item.row.map(|row| row.fingerprint.as_str()),
        vanished: item.vanished(),
        same_sink_as: Vec::new(),
        shared_from: record
            .run
            .as_ref()
            .filter(|_| item.outcome != domain::Outcome::Pending)
            .and_then(|run| run.shared_from.as_deref()),
        new: item.is_new,
    }
}

pub fn violation(found: domain::Violation) -> Violation {
    let (access, steps) = (found.access().name(), found.outline());
    let domain::Violation { proof, entry, provenance, inputs, .. } = found;
    Violation {
        access,
        summary: proof.summary,
        entry: entry.to_string(),
        steps,
        slot: proof.slot,
        input: proof.probe,
        input_base64: inputs.probe["base64"].as_str().map(str::to_owned),
        request: proof.request,
        sink_value: proof.sink_value,
        harmless_value: proof.harmless_value,
        injected: proof.injected,
        trace: proof
            .trace
            .into_iter()
            .map(|domain::Frame { file, line, function }| Frame { file, line, function })
            .collect(),
        assumptions: proof.assumptions,
        commit: provenance.commit,
        modified: provenance.modified,
        python: provenance.python,
        dependencies: provenance.dependencies,
    }
}
