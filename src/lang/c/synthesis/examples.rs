//! Turns the call sequences of the project's tests and examples into inputs of a design.

use super::design::Slot;
use super::script::{Call, Script};
use super::{ApiCase, Design, Field};
use crate::lang::c::source::{Argument, ShownCall, Usage};

/// `usual` makes the subject where a test leaves that to a fixture.
pub fn shown_scripts(design: &Design, usage: &Usage, usual: Option<&Call>) -> Vec<Script> {
    let script = |sequence: &Vec<ShownCall>| {
        let mut script = Script::default();
        let is_shown =
            |case: &&ApiCase| case.form().calls.iter().all(|name| sequence.iter().any(|call| call.function == *name));
        let constructor = design.constructors.iter().filter(is_shown).max_by_key(|case| case.form().calls.len());
        let made = constructor.map(|case| record(case, sequence, &mut script.data));
        script.calls.extend(made.or(usual.cloned()));
        if script.calls.len() != design.first_step() {
            return None;
        }
        for shown in sequence.chunks(1) {
            if let Some(step) = design.steps.iter().find(|step| step.function == shown[0].function) {
                let call = record(step, shown, &mut script.data);
                script.calls.push(call);
            }
        }
        (constructor.is_some() || script.calls.len() > design.first_step()).then_some(script)
    };
    usage.sequences.iter().filter_map(script).collect()
}

/// The first text that is something to parse becomes the input's `data`.
fn record(case: &ApiCase, shown: &[ShownCall], data: &mut Vec<u8>) -> Call {
    let (form, mut call) = (case.form(), case.sample(0));
    let mut texts: Vec<_> = form.fields.iter().map(|field| (*field != Field::Data).then(|| b"a".to_vec())).collect();
    for binding in &form.bindings {
        let given = shown.iter().find(|one| one.function == binding.function);
        match (binding.slot, given.and_then(|one| one.arguments.get(binding.position))) {
            (Slot::Text(index), Some(Argument::Text(text))) if form.fields[index] == Field::Data && data.is_empty() => {
                data.clone_from(text);
            }
            (Slot::Text(index), Some(Argument::Text(text))) => texts[index] = Some(text.clone()),
            (Slot::Number(index), Some(given)) => {
                call.numbers[index] = form.numbers[index].raw_for(given).unwrap_or(call.numbers[index]);
            }
            _ => {}
        }
    }
    // Only the last texts can be missing.
    let own = texts.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
    let written: Vec<_> = texts[..own].iter().map(|text| text.as_ref().unwrap_or(data).clone()).collect();
    call.texts = written.join(&0);
    call
}
