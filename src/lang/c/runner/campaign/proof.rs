//! A crash that has passed every control, as a violation.

use super::Campaign;
use crate::domain::{Entry, Evidence, Fault, Frame, Inputs, Proof, Violation};
use crate::lang::c::runner::crash::{Crash, entry_of, in_library};
use crate::lang::c::runner::inputs::stored;
use crate::lang::c::runner::misuse::{BY_MODEL, BY_PROJECT};
use crate::lang::c::synthesis::listing;
use crate::lang::c::synthesis::script::Script;

/// With so many calls that crash on unchecked arguments, a library leaves the checking to its callers.
const MISUSED_IN_A_TRUSTING_LIBRARY: usize = 5;
const MAX_FRAMES: usize = 24;
const MAX_SHOWN_INPUT_LENGTH: usize = 2048;

pub struct Flaw {
    pub violation: Violation,
    pub kind: String,
    pub fault: Fault,
    /// The innermost frame in the library.
    pub site: Frame,
    pub harness: String,
    /// Whether it passes through the finding, if there is one.
    pub is_at_aim: bool,
    /// What its harness had spent by then.
    pub executions: u64,
    pub seconds: f64,
}

fn shown(script: &Script) -> String {
    let texts = script.calls.iter().flat_map(|call| call.texts.split(|byte| *byte == 0));
    let parts: Vec<_> = [&script.data[..]].into_iter().chain(texts).filter(|part| !part.is_empty()).collect();
    let bytes = parts.join(&b' ');
    let escaped = bytes[..bytes.len().min(MAX_SHOWN_INPUT_LENGTH)]
        .escape_ascii()
        .to_string()
        .replace("\\\"", "\"")
        .replace("\\'", "'");
    if bytes.len() > MAX_SHOWN_INPUT_LENGTH { format!("{escaped}…") } else { escaped }
}

pub fn described(crash: &Crash) -> (String, Vec<Frame>) {
    let place = |(verb, stack): (&str, &Vec<Frame>)| {
        let frames: Vec<_> = in_library(stack)
            .take(2)
            .map(|frame| format!("{} at {}:{}", frame.function, frame.file, frame.line))
            .collect();
        (!frames.is_empty()).then(|| format!("; {verb} {}", frames.join(", from ")))
    };
    let history: String =
        [("freed in", &crash.freed), ("the memory is from", &crash.allocated)].into_iter().filter_map(place).collect();
    (
        crash.summary() + &history,
        in_library(&crash.stack).take(MAX_FRAMES).cloned().collect::<Vec<_>>().into_iter().rev().collect(),
    )
}

impl Campaign {
    pub(super) async fn report(&mut self, flaw: Flaw, script: &Script) -> Result<(), String> {
        let is_explored = self.aim.is_none() && self.design.is_some();
        if is_explored && self.needs_no_data(script).await? {
            let first = self.design.as_ref().map_or(0, |design| design.first_step());
            let last_step = self.cases_of(script).into_iter().skip(first).next_back().cloned();
            self.doubted.push((flaw, last_step));
        } else {
            self.send(flaw);
        }
        Ok(())
    }

    fn send(&mut self, flaw: Flaw) {
        match &self.outlet {
            Some(outlet) => _ = outlet.send(flaw),
            None => self.flaws.push(flaw),
        }
    }

    pub async fn decide_doubted(&mut self) -> Result<(), String> {
        for (flaw, last_step) in std::mem::take(&mut self.doubted) {
            if self.misused.len() < MISUSED_IN_A_TRUSTING_LIBRARY {
                self.send(flaw);
            } else {
                let why = "it needs no particular data, and many of the library's functions trust their callers";
                let entry = flaw.violation.proof.trace.first().map_or("the harness", |frame| &frame.function);
                self.note(entry, format!("{}, but {why}", flaw.violation.proof.summary));
                // Whoever fuzzes the kept harness does not know of the others.
                last_step.into_iter().for_each(|step| self.drop_case(&step, why));
            }
        }
        if self.changed.is_empty() { Ok(()) } else { self.settle(Vec::new()).await }
    }

    pub(super) fn flaw(&self, crash: Crash, script: &Script, control: &Script) -> Flaw {
        let (sink_value, trace) = described(&crash);
        let (input, control) = (self.bytes_of(script), stored(&self.bytes_of(control), None));
        let call = || format!("LLVMFuzzerTestOneInput, with {} bytes", input.len());
        let authors = [(BY_MODEL, "the model's"), (BY_PROJECT, "the project's")];
        let author =
            authors.iter().find(|(start, _)| self.text.starts_with(start)).map_or("the edited", |(_, one)| one);
        let proof = Proof {
            access: None,
            is_chosen_by_caller: false,
            tasks: Vec::new(),
            summary: crash.summary(),
            evidence: Evidence::Differential,
            slot: "the harness's input".into(),
            probe: shown(script),
            request: self.design.as_ref().map_or_else(call, |design| listing(design, script)),
            harmless_value: "no report, from a run that calls the same function".into(),
            injected: (0, crash.kind.chars().count()),
            assumptions: self
                .design
                .is_none()
                .then(|| format!("{author} harness uses the API as it is meant"))
                .into_iter()
                .collect(),
            harmless_reply: None,
            sink_value,
            trace,
        };
        let nowhere = || Frame { file: String::new(), line: 0, function: String::new() };
        // After `#line`, a frame names the file that the code was generated from.
        let library = &self.builds.library;
        let is_placed = |frame: &&Frame| library.definition_at(&frame.file, frame.line).is_some();
        let declared = || {
            let entry = &library.definitions[library.function(entry_of(&crash.stack)?)?.definition];
            Some(Frame { file: entry.file.clone(), line: entry.lines.0, function: entry.name.clone() })
        };
        let (site, entry) = (
            in_library(&crash.stack).find(is_placed).cloned().or_else(declared),
            in_library(&crash.stack).next_back().cloned().unwrap_or_else(nowhere),
        );
        let violation = Violation {
            signature: crash.signature(),
            proof,
            entry: Entry::function(format!("{}:{}", entry.file, entry.function), Vec::new()),
            inputs: Inputs { harmless: control.clone(), control, probe: stored(&input, Some(&self.text)) },
            provenance: self.builds.provenance.clone(),
        };
        Flaw {
            violation,
            is_at_aim: self.aim.as_ref().is_none_or(|aim| aim.is_met_by(&crash)),
            fault: crash.fault.unwrap_or(Fault::Bounds),
            kind: crash.kind,
            site: site.unwrap_or_else(nowhere),
            harness: self.text.clone(),
            executions: self.executions + self.server.runs,
            seconds: self.seconds,
        }
    }
}
