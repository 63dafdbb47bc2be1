//! One HTML file that needs nothing else. The template escapes every value, and its policy allows one script: ours.

mod highlight;

use base64::Engine;
use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Group, Item, READING_ORDER, Report, split_at_range, title, totals};
use crate::domain::text::printable_lines;
use crate::domain::{Detail, Language, Violation};
use crate::lang::python::export::curl;
use highlight::Highlighter;

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("filters.js");

pub fn render(report: &Report) -> String {
    let mut highlighter = Highlighter::default();
    let details: Vec<_> = READING_ORDER.into_iter().filter(|detail| report.count(*detail) > 0).collect();
    let groups = details.iter().flat_map(|detail| report.groups(*detail));
    let most = details.iter().map(|detail| report.count(*detail)).max().unwrap_or(1);
    let bar = |detail: &Detail| {
        let count = report.count(*detail);
        let percent = (count * 100).div_ceil(most);
        json!({ "outcome": detail.outcome(), "detail": detail, "count": count, "percent": percent, "meaning": detail.meaning() })
    };
    let mut context = json!({
        "repo": report.pipeline.store.repo(),
        "version": env!("CARGO_PKG_VERSION"),
        "totals": totals(&report.records),
        "versions": super::versions(&report.records),
        "bars": details.iter().map(bar).collect::<Vec<_>>(),
        "cards": groups.map(|group| card(&group, &mut highlighter)).collect::<Vec<_>>(),
    });
    make_visible(&mut context);
    context["style"] = STYLE.into();
    context["script"] = SCRIPT.into();
    context["script_hash"] = base64::engine::general_purpose::STANDARD.encode(Sha256::digest(SCRIPT)).into();
    // The name's ending turns escaping on.
    Environment::new().render_named_str("page.html", PAGE, Serde(&context)).expect("the built-in page renders") + "\n"
}

/// Control characters, and those that reorder a line, would hide part of an input from the reader.
fn make_visible(value: &mut Value) {
    match value {
        Value::String(text) => *text = printable_lines(text),
        Value::Array(items) => items.iter_mut().for_each(make_visible),
        Value::Object(members) => members.values_mut().for_each(make_visible),
        _ => {}
    }
}

fn card(group: &Group, highlighter: &mut Highlighter) -> Value {
    let (record, result) = (group.lead.record, group.lead.record.result());
    let sink = record.finding.context.sink.iter().flat_map(|sink| &sink.sites).collect::<Vec<_>>();
    let flow = record.finding.context.data_flow.iter().map(|step| {
        let is_sink = sink.iter().any(|site| site.file == step.file && (site.span[0]..=site.span[2]).contains(&step.line));
        json!({ "place": format!("{}:{}", step.file, step.line), "is_sink": is_sink, "tokens": highlighter.line(step.code.trim(), record.language.ending()) })
    });
    let verdicts: Vec<_> = group.members().filter_map(|item| item.record.decisions.current.verdict).collect();
    let is_shown = !(result.violations.is_empty() && result.demonstrations.is_empty());
    let remedy = record.weakness().filter(|_| is_shown).map(|weakness| weakness.remedy());
    json!({
        "remedy": remedy.map(|remedy| json!({ "allows": remedy.allows, "fix": remedy.fix })),
        "id": record.finding.id,
        "title": title(record),
        "place": record.finding.place(),
        "outcome": result.outcome,
        "detail": result.detail(),
        "evidence": result.evidence.map_or("a direct call", |evidence| evidence.name()),
        "reason": result.reason,
        "assumptions": result.assumptions,
        "verdicts": verdicts,
        "marks": group.lead.marks().collect::<Vec<_>>(),
        "reports": group.members().map(scanners_report).collect::<Vec<_>>(),
        "flow": flow.collect::<Vec<_>>(),
        "proofs": result.violations.iter().chain(&result.demonstrations).map(|violation| proof(violation, record.language)).collect::<Vec<_>>(),
    })
}

fn scanners_report(item: &Item) -> Value {
    let (finding, chosen) = (&item.record.finding, &item.record.decisions.current);
    let reported = &finding.reported;
    let cwes = reported.cwes.iter().map(|cwe| format!("CWE-{cwe}"));
    let facts = reported.tool.iter().cloned().chain([finding.place()]).chain(cwes);
    let facts = facts.chain(reported.severity.iter().map(|severity| format!("severity {severity}")));
    json!({
        "id": finding.id,
        "rule": reported.rule_id,
        "facts": facts.chain(item.marks()).collect::<Vec<_>>(),
        "message": reported.message,
        "verdict": chosen.verdict,
        "note": chosen.note,
    })
}

fn proof(violation: &Violation, language: Language) -> Value {
    let Violation { proof, provenance, .. } = violation;
    json!({
        "input": proof.probe,
        "steps": violation.outline(),
        "request": proof.request.replace("\r\n", "\n"),
        "curl": curl(violation).ok(),
        "value": split_at_range(&proof.sink_value, proof.injected),
        "harmless": proof.harmless_value,
        "platform": provenance.platform(language),
        "commit": provenance.commit,
        "modified": provenance.modified,
    })
}
