//! Reduces a crash, and judges whether it is the library's flaw or the harness's mistake.

use super::Campaign;
use crate::domain::Fault;
use crate::lang::c::runner::crash::{Crash, entry_of};
use crate::lang::c::runner::doubts;
use crate::lang::c::runner::misuse::{self, Misuse, Remedy, harness_buffer, misuse};
use crate::lang::c::runner::server::{Run, Server};
use crate::lang::c::source::SOME_CODE;
use crate::lang::c::synthesis::script::{Call, MARK, Script};
use crate::lang::c::synthesis::{ApiCase, Doubt};

const MAX_SHRINKING_RUNS: u64 = 400;

/// What a smaller input must still do.
pub(super) enum Goal {
    Crash(String),
    Leak,
}

/// A crash that is the library's flaw.
pub(super) struct Judged {
    /// As it is without optimisation.
    pub crash: Crash,
    pub control: Script,
    /// Any bytes of one length bring it about.
    pub is_by_length: bool,
}

/// Each part of an input that can be made shorter.
fn part(script: &mut Script, index: usize) -> &mut Vec<u8> {
    if index == 0 { &mut script.data } else { &mut script.calls[index - 1].texts }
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

    pub(super) async fn meets(&mut self, script: &Script, goal: &Goal) -> Result<bool, String> {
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

    /// `script` has the fewest calls already, and is made smaller still.
    pub(super) async fn judge(
        &mut self,
        script: &mut Script,
        crash: &Crash,
        is_sample: bool,
    ) -> Result<Result<Judged, Misuse>, String> {
        let library = std::sync::Arc::clone(&self.builds.library);
        let misuses = |own: &Self, script: &Script, crash: &Crash| match &own.design {
            Some(design) => doubts::in_design(crash, &library, design, &own.cases_of(script)),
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
        let function = library.function(entry);
        // A parser must take any text. A small function may be meant for sound text, unless a finding says otherwise.
        if self.aim.is_none()
            && function.is_some_and(|one| one.weight <= SOME_CODE && misuse::reads_past_text(crash, one))
        {
            return Ok(Err(misuse(
                "it is small, and may be meant for well-formed text that ends in NUL",
                Remedy::Form,
            )));
        }
        if harness_buffer(crash) == Some("fuzz_text") && !function.is_some_and(misuse::looks_for_nul) {
            let calls = script.calls.iter().map(|call| Call { texts: Vec::new(), ..call.clone() }).collect();
            if self.meets(&Script { data: Vec::new(), calls }, &goal).await? {
                return Ok(Err(misuse(
                    "it never looks for a NUL, so it may want a fixed number of bytes",
                    Remedy::Form,
                )));
            }
        }
        let ignores_lengths = function.is_some_and(|entry| misuse::ignores_lengths(entry, &library));
        if harness_buffer(crash) == Some("fuzz_bytes") && ignores_lengths {
            return Ok(Err(misuse("it never tests the length, which may be that of something else", Remedy::Form)));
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
        let filling = self.cases_of(script).iter().position(|case| case.form().doubts.contains(&Doubt::FillsStruct));
        if filling.is_some() && self.needs_no_data(script).await? {
            let why = "it needs no particular data, and so may come of a struct whose fields were guessed";
            return Ok(Err(Misuse { blamed: filling, ..misuse(why, Remedy::Form) }));
        }
        if let Some(misuse) = self.needs_option(script, crash).await? {
            return Ok(Err(misuse));
        }
        // For a finding it is the very claim, and its proof lists the doubt as an assumption.
        let is_by_length = self.needs_only_length(script, crash).await?;
        let is_unbounded = is_by_length && self.aim.is_none();
        let by_length = || misuse("any bytes of that length crash it, so callers may have to bound it", Remedy::Form);
        let Some(control) = self.control(script, crash, entry).await? else {
            if is_unbounded {
                return Ok(Err(by_length()));
            }
            return Ok(Err(misuse(
                format!("these calls crash {entry} whatever their data, as a missing step would"),
                Remedy::Order,
            )));
        };
        if self.disregards_length(script, crash, &control).await? {
            return Ok(Err(misuse(
                "it does the same whatever length it is told, which may be no length",
                Remedy::Form,
            )));
        }
        let (smallest, mut again) = (self.fewest_bytes(script.clone(), &goal).await?, None);
        let mut exact = Server::exact(&self.builds, &self.text).await?;
        // What is cut from an input may be made up for by uninitialised memory.
        for candidate in [smallest, script.clone()] {
            again = exact.run(&self.bytes_of(&candidate)).await?.crash.filter(|again| again.fault == crash.fault);
            if again.is_some() {
                *script = candidate;
                break;
            }
        }
        let holds = exact.run(&self.bytes_of(&control)).await?.crash.is_none();
        Ok(match again.filter(|_| holds) {
            Some(_) if is_unbounded => Err(by_length()),
            Some(crash) => misuses(self, script, &crash).map(|()| Judged { crash, control, is_by_length }),
            None => Err(misuse(
                "it does not come again, and alone, without optimisation and with new memory zeroed",
                Remedy::Order,
            )),
        })
    }
}
