//! Gives findings ids that last, and knows them again in a later scan.

use std::collections::{HashMap, HashSet};

use crate::model::{Finding, digest_of};
use crate::store::Summary;

const LONGEST_PART: usize = 90;

/// A finding that the summary already has keeps its ids. The others are added to it.
pub fn assign(findings: &mut [Finding], summary: &mut Summary) {
    let known: HashMap<String, usize> =
        summary.findings.iter().enumerate().map(|(index, row)| (row.fingerprint.clone(), index)).collect();
    // File systems may ignore letter case.
    let mut taken: HashSet<String> = summary.findings.iter().map(|row| row.target_id.to_lowercase()).collect();
    for (index, fingerprint) in fingerprints(findings) {
        let finding = &mut findings[index];
        if let Some(row) = known.get(&fingerprint).map(|position| &mut summary.findings[*position]) {
            (finding.id, finding.target_id) = (row.id.clone(), row.target_id.clone());
            *row = finding.row(fingerprint);
            continue;
        }
        let plain = target_id(finding);
        let mut candidates = [plain.clone()].into_iter().chain((2..).map(|suffix: u64| format!("{plain}_{suffix}")));
        finding.target_id = candidates.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default();
        finding.id = summary.next_id.to_string();
        summary.next_id += 1;
        summary.findings.push(finding.row(fingerprint));
    }
}

/// From content and not the line. Identical lines of one function are told apart by which comes first in it.
fn fingerprints(findings: &[Finding]) -> Vec<(usize, String)> {
    let mut repeats: HashMap<String, usize> = HashMap::new();
    let fingerprint = |(index, finding): (usize, &Finding)| {
        let context = &finding.context;
        let code = match &context.anchor {
            Some(anchor) => (anchor.code.split_whitespace().collect::<String>(), anchor.occurrence),
            None => (finding.reported.message.clone(), finding.line().unwrap_or(0)),
        };
        let file = finding.file.as_ref().or(finding.reported.path.as_ref());
        let content = digest_of(&(
            &finding.reported.rule_id,
            file,
            context.function.as_ref().map(|function| &function.name),
            code,
        ));
        let repeat = repeats.entry(content.clone()).or_default();
        *repeat += 1;
        (index, format!("{content}-{repeat}"))
    };
    findings.iter().enumerate().map(fingerprint).collect()
}

fn target_id(finding: &Finding) -> String {
    let slug = |text: &str| {
        let words: Vec<_> =
            text.split(|one: char| !one.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let joined = words.join("_");
        joined[joined.len().saturating_sub(LONGEST_PART)..].to_owned()
    };
    let file = finding.file.as_deref().or(finding.reported.path.as_deref()).unwrap_or("nowhere");
    format!("{}_{}_{}", slug(&finding.reported.rule_id), slug(file), finding.line().unwrap_or(0))
}
