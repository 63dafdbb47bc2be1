//! In C there is one strategy, and the only question is whether a sanitizer can show what the scanner claims.

use crate::domain::{Author, Classification, Confidence, Fault, Proposal, Record, Stage, Strategy, Weakness};

pub fn classify(record: &Record) -> Classification {
    let (finding, chosen) = (&record.finding, &record.decisions.current);
    let has_oracle = !Fault::claimed_by(&finding.reported).is_empty();
    let sink = finding.context.sink.clone().filter(|_| has_oracle || chosen.weakness == Some(Weakness::Undefined));
    let no_oracle = || {
        let (cwe, any) = (finding.reported.cwes.first().unwrap_or(&0), Weakness::Undefined);
        format!(
            "no sanitizer shows CWE-{cwe}; review it by hand, or look for any fault there with `override --weakness {any}`"
        )
    };
    let is_for_python = chosen.strategy.is_some_and(|one| one != Strategy::Sanitizer)
        || chosen.weakness.is_some_and(|one| one != Weakness::Undefined)
        || chosen.mock_guidance != Default::default();
    let proposed = finding.context.sink.as_ref().filter(|_| has_oracle);
    Classification {
        strategy: sink.as_ref().map(|_| Strategy::Sanitizer),
        mock_guidance: None,
        confidence: if sink.is_some() { Confidence::High } else { Confidence::Low },
        doubts: Vec::new(),
        answers: Vec::new(),
        overridden: chosen.changes_testing(),
        warnings: is_for_python
            .then(|| "in C, only the entry, the seeds and the budget can be overridden".into())
            .into_iter()
            .collect(),
        proposed: Proposal {
            strategy: proposed.map(|_| Strategy::Sanitizer),
            mock_guidance: None,
            weakness: proposed.map(|sink| sink.weakness),
            by: Author::Rules,
            model: None,
        },
        by_rules: None,
        blocked: sink.is_none().then(|| finding.context.no_sink.clone().unwrap_or_else(no_oracle)),
        sink,
        basis: record.basis(Stage::Classify),
    }
}
