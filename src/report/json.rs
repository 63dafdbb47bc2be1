//! Version 1 of the JSON report. It has structs of its own, so that a rename inside cannot break a user's script.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::{self, Record};

#[derive(Serialize)]
struct Report<'a> {
    schema_version: u32,
    findings: Vec<Row<'a>>,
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
    evidence: Option<&'static str>,
    reason: String,
    assumptions: Vec<String>,
    violations: Vec<Violation>,
    executions: u64,
    seconds: f64,
}

#[derive(Serialize)]
struct Tokens {
    input: u64,
    output: u64,
}

#[derive(Serialize)]
struct Violation {
    summary: String,
    entry: String,
    slot: String,
    input: String,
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

pub fn render(records: &[Record]) -> String {
    let report = Report { schema_version: 1, findings: records.iter().map(row).collect() };
    let text = serde_json::to_string_pretty(&report).unwrap_or_default();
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

fn row(record: &Record) -> Row<'_> {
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
        weakness: record.weakness().map(model::Weakness::name),
        strategy: record.strategy().map(model::Strategy::name),
        confidence: record.classification.as_ref().map(|classification| classification.confidence.name()),
        decided_by: record.authors().into(),
        model_warnings: record.advice.warnings().collect(),
        tokens: Tokens { input: record.advice.tokens.input, output: record.advice.tokens.output },
        overridden: chosen.changes_testing(),
        verdict: chosen.verdict.map(model::Verdict::name),
        note: chosen.note.as_deref(),
        outcome: result.outcome.name(),
        evidence: result.evidence.map(model::Evidence::name),
        reason: result.reason,
        assumptions: result.assumptions,
        violations: result.violations.into_iter().map(violation).collect(),
        executions: result.executions,
        seconds: result.seconds,
    }
}

fn violation(model::Violation { proof, entry, provenance, .. }: model::Violation) -> Violation {
    Violation {
        summary: proof.summary,
        entry: entry.to_string(),
        slot: proof.slot,
        input: proof.probe,
        request: proof.request,
        sink_value: proof.sink_value,
        harmless_value: proof.harmless_value,
        injected: proof.injected,
        trace: proof
            .trace
            .into_iter()
            .map(|model::Frame { file, line, function }| Frame { file, line, function })
            .collect(),
        assumptions: proof.assumptions,
        commit: provenance.commit,
        modified: provenance.modified,
        python: provenance.python,
        dependencies: provenance.dependencies,
    }
}
