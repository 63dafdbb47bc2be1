//! Reduces a crash, and runs the controls that tell the library's flaws from the harness's mistakes.

use super::Campaign;
use crate::domain::Fault;
use crate::lang::c::runner::crash::{Crash, entry_of};
use crate::lang::c::runner::misuse::{self, Misuse, Remedy, harness_buffer, misuse};
use crate::lang::c::runner::server::{Run, Server};
use crate::lang::c::synthesis::ApiCase;
use crate::lang::c::synthesis::script::{Call, MARK, Script};

const MAX_SHRINKING_RUNS: u64 = 400;
const MAX_CONTROL_INPUTS: usize = 16;
const PLAIN_TEXT: &[u8] = b"Plain text";
/// A crash that comes with both of these does not depend on one odd number.
const ORDINARY_NUMBERS: [u16; 2] = [1, 64];

/// What a smaller input must still do.
pub(super) enum Goal {
    Crash(String),
    Leak,
}

/// Each part of an input that can be made shorter.
fn part(script: &mut Script, index: usize) -> &mut Vec<u8> {
    if index == 0 { &mut script.data } else { &mut script.calls[index - 1].texts }
}

fn corrupts_memory(crash: &Crash) -> bool {
    matches!(crash.fault, Some(Fault::Bounds | Fault::Lifetime)) && crash.kind != "wild-access"
}

impl Campaign {
    /// The same for crashes that are one flaw, unless only one of them passes through the finding.
    pub(super) fn key(&self, crash: &Crash) -> String {
        format!("{} {}", crash.signature(), self.aim.as_ref().is_some_and(|aim| aim.is_met_by(crash)))
    }

    pub(super) fn bytes_of(&self, script: &Script) -> Vec<u8> {
        if self.has_records() { script.bytes() } else { script.data.clone() }
    }

    pub(super) fn script_of(&self, input: &[u8]) -> Script {
        if self.has_records() { Script::read(input) } else { Script { data: input.to_vec(), calls: Vec::new() } }
    }

    pub(super) async fn run(&mut self, script: &Script) -> Result<Run, String> {
        let input = self.bytes_of(script);
        self.server.run(&input).await
    }

    async fn meets(&mut self, script: &Script, goal: &Goal) -> Result<bool, String> {
        let run = self.run(script).await?;
        Ok(match goal {
            Goal::Crash(key) => run.crash.is_some_and(|crash| self.key(&crash) == *key),
            Goal::Leak => run.leaks,
        })
    }

    async fn adopt(&mut self, script: &mut Script, smaller: Script, goal: &Goal) -> Result<bool, String> {
        let holds = smaller != *script && self.meets(&smaller, goal).await?;
        if holds {
            *script = smaller;
        }
        Ok(holds)
    }

    pub(super) async fn fewest_calls(&mut self, mut script: Script, goal: &Goal) -> Result<Script, String> {
        let first = self.design.as_ref().map_or(1, |design| design.first_step());
        for position in (0..script.calls.len()).rev() {
            let mut smaller = script.clone();
            smaller.calls.remove(position);
            if position >= first && !smaller.calls.is_empty() && self.adopt(&mut script, smaller, goal).await? {
                continue;
            }
            for turns in
                [0, 1, 2, 4, 8].into_iter().filter(|turns| *turns < script.calls[position].turns).collect::<Vec<_>>()
            {
                let mut smaller = script.clone();
                smaller.calls[position].turns = turns;
                if self.adopt(&mut script, smaller, goal).await? {
                    break;
                }
            }
        }
        Ok(script)
    }

    async fn fewest_bytes(&mut self, mut script: Script, goal: &Goal) -> Result<Script, String> {
        let last_run = self.server.runs + MAX_SHRINKING_RUNS;
        for (position, index) in
            (0..script.calls.len()).flat_map(|position| (0..15).map(move |index| (position, index)))
        {
            let mut smaller = script.clone();
            smaller.calls[position].numbers[index] = 0;
            self.adopt(&mut script, smaller, goal).await?;
        }
        let mut length =
            (0..=script.calls.len()).map(|index| part(&mut script, index).len()).max().unwrap_or(0).next_power_of_two();
        while length > 0 {
            for index in 0..=script.calls.len() {
                let mut start = 0;
                while start < part(&mut script, index).len() && self.server.runs < last_run {
                    let mut smaller = script.clone();
                    let bytes = part(&mut smaller, index);
                    bytes.drain(start..bytes.len().min(start + length));
                    let joins_a_mark = self.has_records() && bytes.windows(MARK.len()).any(|window| window == MARK);
                    start += if !joins_a_mark && self.adopt(&mut script, smaller, goal).await? { 0 } else { length };
                }
            }
            length /= 2;
        }
        Ok(script)
    }

    /// One for each record, which a reduced input has only for cases that exist.
    pub(super) fn cases_of(&self, script: &Script) -> Vec<&ApiCase> {
        let case = |(position, call): (usize, &Call)| self.design.as_ref()?.case_at(position, call);
        script.calls.iter().enumerate().filter_map(case).collect()
    }

    /// `script` has the fewest calls already, and is made smaller still. Gives the crash as it then is, and a control.
    pub(super) async fn judge(
        &mut self,
        script: &mut Script,
        crash: &Crash,
        is_sample: bool,
    ) -> Result<Result<(Crash, Script), Misuse>, String> {
        let library = std::sync::Arc::clone(&self.builds.library);
        let misuses = |own: &Self, script: &Script, crash: &Crash| match own.design {
            Some(_) => misuse::in_design(crash, &library, &own.cases_of(script)),
            None => misuse::in_text(crash, &library, &own.text),
        };
        if let Some(misuse) = self.lacks_shown_step(script, crash).await? {
            return Ok(Err(misuse));
        }
        if let Err(misuse) = misuses(self, script, crash) {
            return Ok(Err(misuse));
        }
        if is_sample && harness_buffer(crash) == Some("fuzz_text") {
            return Ok(Err(misuse("it reads past ordinary text, so it may not want text", Remedy::Form)));
        }
        if is_sample
            && self.seeds.contains(&script.data)
            && script.calls.len() > 1
            && matches!(crash.fault, Some(Fault::Null | Fault::Assertion))
        {
            return Ok(Err(misuse("it crashes on a valid seed", Remedy::Order)));
        }
        let (goal, entry) = (Goal::Crash(self.key(crash)), entry_of(&crash.stack).unwrap_or_default());
        if harness_buffer(crash) == Some("fuzz_text") && !library.function(entry).is_some_and(misuse::looks_for_nul) {
            let calls = script.calls.iter().map(|call| Call { texts: Vec::new(), ..call.clone() }).collect();
            if self.meets(&Script { data: Vec::new(), calls }, &goal).await? {
                return Ok(Err(misuse(
                    "it never looks for a NUL, so it may want a fixed number of bytes",
                    Remedy::Form,
                )));
            }
        }
        // A constant in place of the guess may be just as odd a number.
        let tame = self.cases_of(script).iter().position(|case| case.form().is_tame);
        if tame.is_some() && self.by_odd_numbers.contains(&self.key(crash)) {
            return Ok(Err(Misuse { blamed: tame, ..misuse("it needs a number that is not checked", Remedy::Form) }));
        }
        if let Some(misuse) = self.needs_odd_number(script, crash, &goal).await? {
            self.by_odd_numbers.insert(self.key(crash));
            return Ok(Err(misuse));
        }
        if let Some(misuse) = self.needs_option(script, crash).await? {
            return Ok(Err(misuse));
        }
        let Some(control) = self.control(script, crash, entry).await? else {
            return Ok(Err(misuse(
                format!("these calls crash {entry} whatever their data, as a missing step would"),
                Remedy::Order,
            )));
        };
        *script = self.fewest_bytes(script.clone(), &goal).await?;
        let mut exact = Server::exact(&self.builds, &self.text).await?;
        let again = exact.run(&self.bytes_of(script)).await?.crash.filter(|again| again.fault == crash.fault);
        let holds = exact.run(&self.bytes_of(&control)).await?.crash.is_none();
        Ok(match again.filter(|_| holds) {
            Some(again) => misuses(self, script, &again).map(|()| (again, control)),
            None => Err(misuse(
                "it does not come again, and alone, without optimisation and with new memory zeroed",
                Remedy::Order,
            )),
        })
    }

    /// The project's tests always take some step before one of these, and with that step there is no crash.
    async fn lacks_shown_step(&mut self, script: &Script, crash: &Crash) -> Result<Option<Misuse>, String> {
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

    async fn needs_odd_number(
        &mut self,
        script: &Script,
        crash: &Crash,
        goal: &Goal,
    ) -> Result<Option<Misuse>, String> {
        // A number that runs past a string may be its length, which the harness did not recognise as one.
        let doubts_all = harness_buffer(crash) == Some("fuzz_text");
        let entry = entry_of(&crash.stack).unwrap_or_default();
        for position in 0..self.cases_of(script).len() {
            let case = self.cases_of(script)[position].clone();
            let is_own = case.form().calls.iter().any(|name| name == entry);
            for value in ORDINARY_NUMBERS.into_iter().chain((doubts_all && is_own).then_some(0)) {
                let mut tame = script.clone();
                let numbers = tame.calls[position].numbers.iter_mut().zip(&case.form().numbers);
                numbers
                    .filter(|(_, number)| number.is_guess || (value == 0 && number.is_wide()))
                    .for_each(|(raw, _)| *raw = value);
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
    async fn needs_option(&mut self, script: &Script, crash: &Crash) -> Result<Option<Misuse>, String> {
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

    /// The same calls with other data, which come to the same function and do not crash.
    async fn control(&mut self, script: &Script, crash: &Crash, entry: &str) -> Result<Option<Script>, String> {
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
        for (variety, data) in data.take(MAX_CONTROL_INPUTS).enumerate() {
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
