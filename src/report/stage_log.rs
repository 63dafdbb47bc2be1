//! What one stage decided for each finding: a line for the terminal, or Markdown for `--log-file`.

use crate::domain::text::printable;
use crate::domain::{Exchange, Record, Stage, StageState, Step, Suggestion, Turn};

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
        (Stage::Harness, ..) => {
            let ending = record.language.ending();
            format!("fuzz_targets/{}.{ending}", record.finding.target_id)
        }
        _ => format!("{}: {}", record.result().outcome, record.result().reason),
    };
    let overruled = record.overruled_strategy().filter(|_| stage == Stage::Classify);
    let overruled = overruled.map(|strategy| format!("; the rules chose {strategy}")).unwrap_or_default();
    let by = record
        .suggestion(Step::ALL[stage as usize])
        .map(|suggestion| format!("  (by {}{overruled})", suggestion.model));
    printable(&format!("#{} {}  {decided}{}", record.finding.id, record.finding.place(), by.unwrap_or_default()))
        .into_owned()
}

pub fn markdown(records: &[Record], stage: Stage, exchange: impl Fn(&str, Step) -> Option<Exchange>) -> String {
    let section = |record: &Record| {
        let detail = match stage {
            Stage::Classify => serde_json::to_string_pretty(&record.classification),
            Stage::Research => serde_json::to_string_pretty(&record.research),
            Stage::Harness => Ok(record.harness.as_ref().map(|harness| harness.text.clone()).unwrap_or_default()),
            Stage::Fuzz => serde_json::to_string_pretty(&record.result()),
        };
        let decided = block(&format!("{}\n\n{}", line(record, stage), detail.unwrap_or_default()));
        let target_id = &record.finding.target_id;
        // A model's steps are in the same order as the stages.
        let steps = record.advice.steps.iter().filter(|(step, _)| **step as usize <= stage as usize);
        let told =
            steps.filter_map(|(step, suggestion)| Some(exchange_text(*step, suggestion, &exchange(target_id, *step)?)));
        format!("\n## {target_id}\n\n{decided}{}", told.collect::<String>())
    };
    format!("# {stage}\n{}", records.iter().map(section).collect::<String>())
}

fn exchange_text(step: Step, suggestion: &Suggestion, exchange: &Exchange) -> String {
    let about = format!("{}: {}\n{}", suggestion.model, exchange.tokens, suggestion.warning(step).unwrap_or_default());
    let turn = |turn: &Turn| {
        let speaker: String =
            turn.speaker.chars().filter(|one| one.is_ascii_alphabetic() || " ,".contains(*one)).collect();
        format!("\n#### {speaker}\n\n{}", block(&turn.text))
    };
    format!("\n### The exchange for {step}\n\n{}{}", block(&about), exchange.turns.iter().map(turn).collect::<String>())
}

/// Indented code, unlike a fence, cannot be closed by what it holds.
fn block(text: &str) -> String {
    text.lines().map(|line| format!("    {}\n", printable(line))).collect()
}
