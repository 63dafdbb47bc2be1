//! Markdown for a ticket. Whatever is not our own wording goes in a code span or a fence, where no markup,
//! mention or link is read.

use super::{Group, Item, READING_ORDER, Report, split_at_range, title, totals};
use crate::domain::text::{printable, printable_lines};
use crate::domain::{Detail, Language, Outcome, Violation, Weakness};
use crate::lang::python::export::curl;

pub fn render(report: &Report) -> String {
    let mut blocks =
        vec![format!("# Findings in {}", code(&report.pipeline.store.repo())), totals(&report.records) + "."];
    blocks.extend(super::versions(&report.records).iter().map(|sentence| code(sentence)));
    for detail in READING_ORDER.into_iter().filter(|detail| report.count(*detail) > 0) {
        blocks.extend([format!("## {}", report.heading(detail)), detail.meaning().to_owned()]);
        let groups = report.groups(detail);
        if detail.outcome() == Outcome::Confirmed || detail == Detail::Unguarded {
            blocks.extend(groups.iter().flat_map(in_full));
        } else {
            blocks.push(groups.iter().map(in_brief).collect::<Vec<_>>().join("\n"));
        }
    }
    blocks.join("\n\n") + "\n"
}

fn longest_backticks(text: &str) -> usize {
    text.split(|one| one != '`').map(str::len).max().unwrap_or(0)
}

fn code(text: &str) -> String {
    let text = printable(text);
    let ticks = "`".repeat(longest_backticks(&text) + 1);
    let padding = if text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) { " " } else { "" };
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat((longest_backticks(text) + 1).max(3));
    format!("{fence}{language}\n{}\n{fence}", printable_lines(&text.replace("\r\n", "\n")))
}

fn report_line(item: &Item) -> String {
    let (finding, chosen) = (&item.record.finding, &item.record.decisions.current);
    let reported = &finding.reported;
    let mut parts =
        vec![format!("Finding {} at {}: {}", code(&finding.id), code(&finding.place()), code(&reported.rule_id))];
    parts.extend(reported.tool.iter().map(|tool| format!("by {}", code(tool))));
    parts.extend(reported.cwes.iter().map(|cwe| format!("CWE-{cwe}")));
    parts.extend(reported.severity.iter().map(|severity| format!("severity {}", code(severity))));
    parts.extend(item.marks().map(|mark| format!("*{mark}*")));
    parts.extend(chosen.verdict.map(|verdict| format!("verdict **{verdict}**")));
    parts.extend(chosen.note.iter().map(|note| format!("note {}", code(note))));
    parts.join(", ")
}

fn in_brief(group: &Group) -> String {
    let others = group.others.iter().map(|other| format!("\n  - The same sink: {}", report_line(other)));
    format!(
        "- {}\n  - {}{}",
        report_line(group.lead),
        code(&group.lead.record.result().reason),
        others.collect::<String>()
    )
}

fn in_full(group: &Group) -> Vec<String> {
    let (record, result) = (group.lead.record, group.lead.record.result());
    let heading = if record.weakness().is_some() { title(record) } else { code(&title(record)) };
    let mut facts: Vec<_> = group
        .members()
        .map(|item| format!("- {}\n  - {}", report_line(item), code(&item.record.finding.reported.message)))
        .collect();
    let label = result.evidence.map_or("Shown".to_owned(), |evidence| format!("Evidence ({evidence})"));
    facts.push(format!("- {label}: {}", code(&result.reason)));
    facts.extend(result.assumptions.iter().map(|assumption| format!("- Assumes: {}", code(assumption))));
    let mut blocks = vec![format!("### {heading} at {}", code(&record.finding.place())), facts.join("\n")];
    if let Some(remedy) = record.weakness().map(Weakness::remedy) {
        blocks.extend([format!("**What it allows.** {}", remedy.allows), format!("**How to fix it.** {}", remedy.fix)]);
    }
    blocks.extend(
        result.violations.iter().chain(&result.demonstrations).flat_map(|violation| proof(violation, record.language)),
    );
    let steps = record.finding.context.data_flow.iter();
    let (language, comment) = (record.language.name(), record.language.line_comment());
    let flow: Vec<_> =
        steps.map(|step| format!("{comment} {}:{}\n{}", printable(&step.file), step.line, step.code.trim())).collect();
    if !flow.is_empty() {
        blocks.extend(["**Flow**".into(), fenced(language, &flow.join("\n"))]);
    }
    blocks
}

fn proof(violation: &Violation, language: Language) -> Vec<String> {
    let Violation { proof, provenance, .. } = violation;
    let mut blocks = Vec::new();
    let mut show = |label: String, language, text: &str| {
        blocks.extend((!text.is_empty()).then(|| [label, fenced(language, text)]).into_iter().flatten());
    };
    show("**Input**".into(), "text", &proof.probe);
    show("**Steps**".into(), "text", &violation.outline().join("\n"));
    match curl(violation) {
        Ok(command) => show("**To reproduce**, on a test copy in place of the placeholder host".into(), "sh", &command),
        Err(_) => show("**To reproduce**".into(), "text", &proof.request),
    }
    let injected = split_at_range(&proof.sink_value, proof.injected)[1];
    let is_part = !injected.is_empty() && injected != proof.sink_value;
    let brought = if is_part { format!(", where the input brought {}", code(injected)) } else { String::new() };
    show(format!("**At the sink**{brought}"), "text", &proof.sink_value);
    show("**With harmless input**".into(), "text", &proof.harmless_value);
    let commit = provenance.commit.iter().map(|commit| format!(", at commit {}", code(commit))).collect::<String>();
    let changes = if provenance.modified == Some(true) { " with uncommitted changes" } else { "" };
    let platform = provenance.platform(language);
    let (language, version) = platform.split_once(' ').unwrap_or_default();
    blocks.push(format!("Shown on {language} {}{commit}{changes}.", code(version)));
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_close_its_span_or_fence() {
        assert_eq!(code("`a``\n<b>"), "``` `a``\\n<b> ```");
        assert_eq!(fenced("text", "a\n````\n# b\r"), "`````text\na\n````\n# b\\r\n`````");
    }
}
