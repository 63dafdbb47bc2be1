//! What checking fixes showed.

use serde_json::json;

use super::json;
use crate::domain::text::{abridged, counted, printable};
use crate::domain::{FixCheck, FixState, Record};

pub fn as_text(checks: &[(Record, FixCheck)]) -> String {
    let mut lines = Vec::new();
    for (Record { finding, .. }, check) in checks {
        lines.push(format!("{}  #{} {}  {}", check.state, finding.id, finding.place(), finding.reported.rule_id));
        lines.push(format!("    {}", check.reason));
        if let Some(violation) = &check.violation {
            let proof = &violation.proof;
            lines.extend((!proof.probe.is_empty()).then(|| format!("    input     {}", proof.probe)));
            lines.push(format!("    request   {}", abridged(violation.varied_request(), 400)));
            lines.push(format!("    at sink   {}", super::text::excerpt(&proof.sink_value, proof.injected)));
        }
    }
    let counts =
        FixState::ALL.iter().map(|state| (checks.iter().filter(|(_, check)| check.state == *state).count(), state));
    let counts: Vec<_> =
        counts.filter(|(count, _)| *count > 0).map(|(count, state)| format!("{count} {state}")).collect();
    lines.extend([String::new(), format!("{}: {}", counted(checks.len(), "finding"), counts.join(", "))]);
    lines.iter().map(|line| format!("{}\n", printable(line))).collect()
}

pub fn as_json(checks: &[(Record, FixCheck)]) -> String {
    let row = |(Record { finding, .. }, check): &(Record, FixCheck)| {
        json!({
            "id": finding.id, "target_id": finding.target_id, "rule_id": finding.reported.rule_id, "file": finding.file,
            "line": finding.line(), "fix": check.state, "reason": check.reason,
            "violation": check.violation.clone().map(json::violation),
        })
    };
    json::written(&json!({ "schema_version": 1, "findings": checks.iter().map(row).collect::<Vec<_>>() }))
}
