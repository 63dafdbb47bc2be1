//! Runs inputs one by one, and sends each to the corpus, to be judged, or to a repair.

use std::time::Instant;

use super::triage::{Goal, Judged};
use super::{Campaign, LEAKS_TRACED_AT_ONCE, build};
use crate::lang::c::runner::crash::{Crash, entry_of};
use crate::lang::c::runner::misuse::harness_buffer;
use crate::lang::c::synthesis::Design;
use crate::lang::c::synthesis::script::{Call, Script};

impl Campaign {
    /// Runs inputs, each with whether it is a sample, and repairs the design until none shows a misuse.
    pub(super) async fn settle(&mut self, mut pending: Vec<(Vec<u8>, bool)>) -> Result<(), String> {
        let mut leaks_traced = 0;
        while !self.is_empty() {
            let mut waiting = Vec::new();
            for (input, is_sample) in pending {
                if is_sample && self.trial_deadline.is_some_and(|end| Instant::now() > end) && self.depends_on_input() {
                    self.unrun_inputs += 1;
                    continue;
                }
                let mut script = self.script_of(&input);
                if script.calls.iter().any(|call| self.changed.contains(&call.case)) {
                    waiting.extend((!is_sample).then_some((input, false)));
                    continue;
                }
                if let Some(design) = &self.design {
                    let known = script
                        .calls
                        .iter()
                        .enumerate()
                        .filter(|(position, call)| design.case_at(*position, call).is_some());
                    let (positions, calls): (Vec<usize>, Vec<Call>) =
                        known.map(|(position, call)| (position, call.clone())).unzip();
                    if calls.is_empty() || (design.subject.is_some() && positions[0] != 0) {
                        continue;
                    }
                    script.calls = calls;
                }
                let run = self.run(&script).await?;
                match run.crash {
                    Some(crash) => self.examine(script, crash, is_sample).await?,
                    None => {
                        self.corpus.add(self.bytes_of(&script), run.features, run.leaks);
                        leaks_traced += usize::from(run.leaks && !is_sample);
                        if run.leaks && self.design.is_some() && (is_sample || leaks_traced <= LEAKS_TRACED_AT_ONCE) {
                            self.repair_leak(script, is_sample).await?;
                        }
                    }
                }
            }
            let changed = std::mem::take(&mut self.changed);
            let touched = self.corpus.distil(|input| {
                !changed.is_empty() && Script::read(input).calls.iter().any(|call| changed.contains(&call.case))
            });
            if changed.is_empty() || self.is_empty() {
                break;
            }
            (self.server, self.fuzzed) =
                build(&self.builds, self.design.as_mut(), &mut self.text, &mut self.rejected).await?;
            let repaired = self.design.iter().flat_map(Design::cases).filter(|case| changed.contains(&case.number));
            pending = repaired.flat_map(|case| self.samples(case)).map(|input| (input, true)).collect();
            pending.extend(waiting.into_iter().chain(touched.into_iter().map(|input| (input, false))));
        }
        Ok(())
    }

    async fn examine(&mut self, script: Script, crash: Crash, is_sample: bool) -> Result<(), String> {
        self.has_slow_inputs |= crash.fault.is_none() && self.design.is_none();
        let key = self.key(&crash);
        let is_known = self.known.contains(&key);
        let is_muted = script.calls.iter().any(|call| self.noisy.contains(&call.case));
        let is_roomless = harness_buffer(&crash) == Some("fuzz_room");
        if is_known && (self.design.is_none() || is_muted || (self.has_lasted && !is_roomless)) {
            return Ok(());
        }
        // Each try at a slow input would take as long again.
        let mut script =
            if crash.fault.is_some() { self.fewest_calls(script, &Goal::Crash(key.clone())).await? } else { script };
        if is_roomless {
            self.roomy.extend(script.calls.last().map(|call| call.case));
        }
        if !is_known {
            let crash = if crash.fault.is_some() { self.run(&script).await?.crash.unwrap_or(crash) } else { crash };
            match self.judge(&mut script, &crash, is_sample).await? {
                Ok(Judged { crash, control, is_by_length }) => {
                    let mut flaw = self.flaw(crash, &script, &control);
                    let unbounded = is_by_length.then(|| "no manual tells callers to bound the length".into());
                    flaw.violation.proof.assumptions.extend(unbounded);
                    self.report(flaw, &script).await?;
                }
                Err(misuse) if self.design.is_some() => {
                    return self.repair(&script, &crash, misuse, is_sample).await;
                }
                Err(misuse) => self.note(
                    entry_of(&crash.stack).unwrap_or("the harness"),
                    format!("{}, but {}", crash.summary(), misuse.why),
                ),
            }
            self.known.insert(key);
        }
        let steps = self.cases_of(&script).into_iter().skip(self.design.as_ref().map_or(0, Design::first_step));
        let lightest = steps.min_by_key(|case| self.weight_of(case)).map(|case| case.number);
        self.flawed.extend(lightest);
        self.noisy.extend(lightest.filter(|_| !self.has_lasted));
        Ok(())
    }
}
