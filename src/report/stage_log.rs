//! What one stage decided for each finding: a line for the terminal, or Markdown for `--log-file`.

use crate::model::text::printable;
use crate::model::{Record, Stage, StageState};

pub fn line(record: &Record, stage: Stage) -> String {
    let decided = match (stage, &record.classification, record.spec()) {
        _ if record.state(stage) == StageState::Blocked => format!("blocked: {}", record.result().reason),
        (Stage::Classify, Some(classification), _) => {
            let strategy = classification.strategy.map_or("", |strategy| strategy.name());
            let doubt = classification.doubts.first().map(|doubt| format!(", confidence low: {doubt}"));
            format!(
                "{strategy}{}{}",
                if classification.overridden { " (overridden)" } else { "" },
                doubt.unwrap_or_default()
            )
        }
        (Stage::Research, _, Some(spec)) => {
            let entries: Vec<_> = spec.entries.iter().map(ToString::to_string).collect();
            format!("{} oracle on `{}`, by {}", spec.oracle, spec.sink.name, entries.join(", "))
        }
        (Stage::Harness, ..) => format!("fuzz_targets/{}.py", record.finding.target_id),
        _ => format!("{}: {}", record.result().outcome, record.result().reason),
    };
    printable(&format!("#{} {}  {decided}", record.finding.id, record.finding.place())).into_owned()
}

pub fn markdown(records: &[Record], stage: Stage) -> String {
    let section = |record: &Record| {
        let detail = match stage {
            Stage::Classify => serde_json::to_string_pretty(&record.classification),
            Stage::Research => serde_json::to_string_pretty(&record.research),
            Stage::Harness => Ok(record.harness.as_ref().map(|harness| harness.text.clone()).unwrap_or_default()),
            Stage::Fuzz => serde_json::to_string_pretty(&record.result()),
        };
        // Indented code, unlike a fence, cannot be closed by what it holds.
        let text = format!("{}\n\n{}", line(record, stage), detail.unwrap_or_default());
        let block: String = text.lines().map(|line| format!("    {}\n", printable(line))).collect();
        format!("\n## {}\n\n{block}", record.finding.target_id)
    };
    format!("# {stage}\n{}", records.iter().map(section).collect::<String>())
}
