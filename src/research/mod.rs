//! Turns a strategy into an oracle spec. Each strategy has a file.

mod filesystem_state;
mod recorded_call;
mod return_value;

use crate::model::{Entry, MockDesign, OracleSpec, Record, Research, Stage, Strategy};
use crate::source::{Project, SETTINGS_FILE, entry_named};

/// The part of a spec that depends on the strategy.
struct Design {
    inspects: String,
    mock: Option<MockDesign>,
    caveats: Vec<String>,
}

pub fn research(record: &Record, project: &Project) -> Research {
    let basis = record.basis(Stage::Research);
    match spec_for(record, project) {
        Ok(spec) => Research { basis, spec: Some(spec), blocked: None },
        Err(why) => Research { basis, spec: None, blocked: Some(why) },
    }
}

fn spec_for(record: &Record, project: &Project) -> Result<OracleSpec, String> {
    let (context, chosen) = (&record.finding.context, &record.decisions.current);
    let classification = record.classification.as_ref().ok_or("it has not been classified; run `classify`")?;
    let (Some(sink), Some(strategy)) = (classification.sink.clone(), classification.strategy) else {
        return Err(classification.blocked.clone().unwrap_or_default());
    };
    let file = record.finding.file.as_deref().unwrap_or_default();
    let settings = project.settings_for(file);
    let setup = settings.map(|settings| settings.setup.clone()).filter(|setup| !setup.is_empty()).unwrap_or_default();
    let mut assumptions = setup.assumptions(SETTINGS_FILE);
    let function = context.function.as_ref().map(|function| function.name.as_str());
    let named_entry = chosen.entry.as_deref().or_else(|| settings?.entry_for(file, function, record.finding.line()));
    let entries = match named_entry {
        Some(text) => {
            let entry = entry_named(project, file, text)?;
            assumptions.push(format!("an outsider can reach {entry}, the entry that the analyst chose"));
            vec![entry]
        }
        None if context.entries.is_empty() => return Err(context.no_entry.clone().unwrap_or_default()),
        None => context.entries.clone(),
    };
    if named_entry.is_none() && entries.iter().all(|entry| matches!(entry, Entry::Function { .. })) {
        assumptions.push("no route leads here, so a public function is called directly".into());
    }
    let guidance = classification.mock_guidance.as_ref();
    let steered = [
        ("target", &chosen.mock_guidance.target),
        ("capture", &chosen.mock_guidance.capture),
        ("fake_behavior", &chosen.mock_guidance.fake_behavior),
    ];
    let steered = steered
        .iter()
        .filter_map(|(field, text)| Some(format!("the analyst's mock {field} is right: {}", text.as_ref()?)));
    assumptions.extend(steered.filter(|_| guidance.is_some()));
    let design = match strategy {
        Strategy::RecordedCall => recorded_call::design(&sink, guidance),
        Strategy::ReturnValue => return_value::design(&sink),
        Strategy::FilesystemState => filesystem_state::design(),
    };
    let profile = sink.weakness.profile();
    Ok(OracleSpec {
        strategy,
        oracle: profile.oracle.into(),
        entries,
        inspects: design.inspects,
        violation: profile.violation.into(),
        control: match sink.weakness.is_observed() {
            true => "the flagged line really runs, and the value is seen there".into(),
            false => {
                "the same input with the bare marker in place of the probe reaches the sink and does not fire".into()
            }
        },
        mock: design.mock,
        caveats: design.caveats,
        notes: chosen.mock_guidance.notes.iter().filter(|_| guidance.is_some()).cloned().collect(),
        dictionary: context.guards.clone(),
        encodings: context.encodings.clone(),
        seeds: chosen.seeds.clone(),
        assumptions,
        setup,
        sink,
    })
}
