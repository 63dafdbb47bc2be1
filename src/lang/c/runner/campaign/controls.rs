//! Runs a crash's calls with one thing changed, to see whether the harness's own choice caused it.

use std::sync::Arc;

use super::Campaign;
use super::samples::PLAIN_DATA;
use super::triage::Goal;
use crate::domain::Fault;
use crate::lang::c::runner::build_dir::first_errors;
use crate::lang::c::runner::builds::Purpose;
use crate::lang::c::runner::crash::{Crash, entry_of};
use crate::lang::c::runner::misuse::{Misuse, Remedy, harness_buffer, misuse};
use crate::lang::c::runner::server::Server;
use crate::lang::c::synthesis::script::{Call, Script};
use crate::lang::c::synthesis::{ApiCase, Role, roles_of};

const MAX_CONTROL_INPUTS: usize = 16;
const PLAIN_TEXT: &[u8] = b"Plain text";
/// A crash that comes with both of these does not depend on one odd number. The first stands for the usual one.
const ORDINARY_NUMBERS: [u16; 2] = [1, 64];

fn corrupts_memory(crash: &Crash) -> bool {
    matches!(crash.fault, Some(Fault::Bounds | Fault::Lifetime)) && crash.kind != "wild-access"
}

impl Campaign {
    /// The project's tests always take some step before one of these, and with that step there is no crash.
    pub(super) async fn lacks_shown_step(&mut self, script: &Script, crash: &Crash) -> Result<Option<Misuse>, String> {
        let Some(design) = self.design.as_ref().filter(|_| crash.fault.is_some()) else { return Ok(None) };
        let (cases, mut missing) = (self.cases_of(script), Vec::new());
        for (position, case) in cases.iter().enumerate().skip(design.first_step()) {
            let Some(function) = self.builds.library.function(&case.function) else { continue };
            let is_missing = |step: &&ApiCase| {
                function.always_after.contains(&step.function)
                    && cases[..position].iter().all(|one| one.function != step.function)
            };
            for step in design.steps.iter().filter(is_missing) {
                let why = format!("the project's tests call {} only after {}", case.function, step.function);
                let remedy = if case.needs.is_none() && step.needs.is_none() {
                    Remedy::After(step.number)
                } else {
                    Remedy::Order
                };
                missing.push((position, step.sample(0), Misuse { why, blamed: Some(position), remedy }));
            }
        }
        for (position, call, misuse) in missing {
            let mut longer = script.clone();
            longer.calls.insert(position, call);
            if self.run(&longer).await?.crash.is_none() {
                return Ok(Some(misuse));
            }
        }
        Ok(None)
    }

    pub(super) async fn needs_odd_number(
        &mut self,
        script: &Script,
        crash: &Crash,
        goal: &Goal,
    ) -> Result<Option<Misuse>, String> {
        // A number that runs past a string may be its length, which the harness did not recognise as one.
        let doubts_all = harness_buffer(crash) == Some("fuzz_text");
        let entry = entry_of(&crash.stack).unwrap_or_default();
        let first_step = self.design.as_ref().map_or(0, |design| design.first_step());
        for position in 0..self.cases_of(script).len() {
            let case = self.cases_of(script)[position].clone();
            let is_own = case.form().calls.iter().any(|name| name == entry);
            // Such as a step that adds to a length, for which no number but zero is safe.
            let takes_only_numbers = position >= first_step && case.form().fields.is_empty();
            let tries_zero = (doubts_all && is_own) || takes_only_numbers;
            for value in ORDINARY_NUMBERS.into_iter().chain(tries_zero.then_some(0)) {
                let mut tame = script.clone();
                case.renumber(&mut tame.calls[position], |number| {
                    let is_doubted = number.is_guess || (value == 0 && doubts_all && number.is_wide());
                    is_doubted.then(|| if value == 1 { number.usual() } else { value })
                });
                if tame == *script || self.meets(&tame, goal).await? {
                    continue;
                }
                let features = self.run(&tame).await?.features;
                if value <= 1 || self.server.has_entered(&features, entry).await? {
                    let why = format!("it needs a number that {} does not check", case.function);
                    return Ok(Some(Misuse { why, blamed: Some(position), remedy: Remedy::Tame }));
                }
            }
        }
        Ok(None)
    }

    /// An option may declare that a buffer ends in NUL, an object's mode may forbid a call, and a caller's zero may be
    /// divided by. Then even plain text crashes, and with other numbers it does not.
    pub(super) async fn needs_option(&mut self, script: &Script, crash: &Crash) -> Result<Option<Misuse>, String> {
        let reads_on = |crash: &Crash| {
            matches!(harness_buffer(crash), Some("fuzz_bytes" | "fuzz_room")) && crash.detail.starts_with("READ")
        };
        let cases: Vec<ApiCase> = self.cases_of(script).into_iter().cloned().collect();
        let constructors = self.design.as_ref().map_or(0, |design| design.first_step());
        let suspects = match reads_on(crash) {
            true => cases.len(),
            false if crash.kind == "division-by-zero" => cases.len(),
            false if cases.len() > constructors && !corrupts_memory(crash) => constructors,
            false => 0,
        };
        let calls =
            script.calls.iter().zip(&cases).map(|(own, case)| Call { texts: case.sample(0).texts, ..own.clone() });
        let plain = Script { data: PLAIN_TEXT.into(), calls: calls.collect() };
        let is_alike = |other: Crash| other.signature() == crash.signature() || (reads_on(crash) && reads_on(&other));
        if suspects == 0 || !self.run(&plain).await?.crash.is_some_and(is_alike) {
            return Ok(None);
        }
        for (position, variety) in (0..suspects).flat_map(|position| (0..4).map(move |variety| (position, variety))) {
            let mut other = plain.clone();
            other.calls[position].numbers = cases[position].sample(variety).numbers;
            if other != plain && self.run(&other).await?.crash.is_none() {
                let function = &cases[position].function;
                return Ok(Some(match reads_on(crash) {
                    true => misuse(format!("an option of {function} makes it read past any text"), Remedy::Form),
                    false => misuse(format!("the mode or number given to {function} may be the cause"), Remedy::Order),
                }));
            }
        }
        Ok(None)
    }

    /// Such as a key that is too long, or too few bytes for a mode. A manual may state the bound, and the function
    /// leave the check to its callers.
    pub(super) async fn needs_only_length(&mut self, script: &Script, crash: &Crash) -> Result<bool, String> {
        let library = &self.builds.library;
        let called = self.cases_of(script).into_iter().flat_map(|case| &case.form().calls);
        let mut roles = called.filter_map(|name| library.function(name)).flat_map(|one| roles_of(one, library));
        let is_sized = roles.any(|role| matches!(role, Role::Bytes(_)));
        if !is_sized || crash.fault != Some(Fault::Bounds) || harness_buffer(crash).is_some() {
            return Ok(false);
        }
        let goal = Goal::Crash(self.key(crash));
        for byte in [b'a', 0x91] {
            let mut uniform = script.clone();
            let texts = uniform.calls.iter_mut().flat_map(|call| &mut call.texts).filter(|own| **own != 0);
            texts.chain(&mut uniform.data).for_each(|own| *own = byte);
            if !self.meets(&uniform, &goal).await? {
                return Ok(false);
            }
        }
        for length in [1, 256] {
            let calls = script.calls.iter().map(|call| Call { texts: Vec::new(), ..call.clone() }).collect();
            if !self.meets(&Script { data: vec![b'a'; length], calls }, &goal).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the calls crash with a plain letter for all their data.
    pub(super) async fn needs_no_data(&mut self, script: &Script) -> Result<bool, String> {
        let calls = script.calls.iter().map(|call| Call { texts: Vec::new(), ..call.clone() }).collect();
        Ok(self.run(&Script { data: b"a".into(), calls }).await?.crash.is_some())
    }

    /// What was taken for the length of an overrun buffer may be something else. Then the crash and its control go just
    /// as before in a harness that calls the buffer empty.
    pub(super) async fn disregards_length(
        &mut self,
        script: &Script,
        crash: &Crash,
        control: &Script,
    ) -> Result<bool, String> {
        let mut lines: Vec<_> = self.text.lines().map(str::to_owned).collect();
        let made_at = crash.allocated.last().filter(|_| self.design.is_some() && harness_buffer(crash).is_some());
        let Some(line) = made_at.and_then(|frame| lines.get_mut((frame.line as usize).checked_sub(1)?)) else {
            return Ok(false);
        };
        let Some((span, _)) = line.trim().strip_prefix("struct fuzz_span ").and_then(|rest| rest.split_once(' '))
        else {
            return Ok(false);
        };
        *line = format!("{line} {span}.size = 0;");
        let binary = self.builds.link(&lines.join("\n"), Purpose::Sanitized).await.map_err(|why| first_errors(&why))?;
        let mut emptied = Server::new(&self.builds, Arc::new(binary))?;
        let crashes_alike =
            emptied.run(&script.bytes()).await?.crash.is_some_and(|one| self.key(&one) == self.key(crash));
        Ok(crashes_alike && emptied.run(&control.bytes()).await?.features == self.run(control).await?.features)
    }

    /// The same calls with other data, which come to the same function and do not crash.
    pub(super) async fn control(
        &mut self,
        script: &Script,
        crash: &Crash,
        entry: &str,
    ) -> Result<Option<Script>, String> {
        let cases: Vec<ApiCase> = self.cases_of(script).into_iter().cloned().collect();
        let first = self.design.as_ref().map_or(0, |design| design.first_step());
        let halved = |bytes: &[u8]| bytes[..bytes.len() / 2].to_vec();
        let calls = script.calls.iter().map(|call| Call { texts: halved(&call.texts), ..call.clone() }).collect();
        let mut candidates = vec![Script { data: halved(&script.data), calls }];
        let known: Vec<_> = self.corpus.richest().into_iter().map(|entry| self.script_of(&entry.input)).collect();
        let same_calls = |other: &Script| {
            let mut theirs = other.calls.iter();
            let calls = script
                .calls
                .iter()
                .map(|own| Some(Call { turns: own.turns, ..theirs.find(|call| call.case == own.case)?.clone() }));
            Some(Script { calls: calls.collect::<Option<_>>()?, data: other.data.clone() })
        };
        candidates.extend(known.iter().filter_map(same_calls).take(2 * MAX_CONTROL_INPUTS));
        let data = [&script.data].into_iter().chain(&self.seeds).chain(known.iter().map(|other| &other.data));
        let plain = PLAIN_DATA.map(<[u8]>::to_vec);
        for (variety, data) in data.chain(&plain).take(MAX_CONTROL_INPUTS).enumerate() {
            let samples =
                script.calls.iter().zip(&cases).enumerate().map(|(position, (own, case))| match position < first {
                    true => own.clone(),
                    false => Call { turns: own.turns, ..case.sample(variety) },
                });
            candidates
                .extend([samples.collect(), script.calls.clone()].map(|calls| Script { data: data.clone(), calls }));
        }
        // Calls that are each sound, and together corrupt memory, are a flaw whatever their data.
        let steps: usize = script.calls.iter().skip(first).map(Call::times).sum();
        if self.design.is_some() && steps > 1 && corrupts_memory(crash) {
            let once: Vec<_> = script.calls.iter().map(|call| Call { turns: 0, ..call.clone() }).collect();
            let without = (first..once.len()).map(|position| [&once[..position], &once[position + 1..]].concat());
            candidates.extend(without.chain([once.clone()]).map(|calls| Script { data: script.data.clone(), calls }));
        }
        for candidate in candidates {
            let run = self.run(&candidate).await?;
            if run.crash.is_none() && self.server.has_entered(&run.features, entry).await? {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }
}
