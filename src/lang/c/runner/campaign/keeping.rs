//! What is tried before a call that crashes is left out.

use std::collections::BTreeSet;

use super::Campaign;
use crate::domain::Fault;
use crate::lang::c::runner::crash::{Crash, entry_of};
use crate::lang::c::source::{MUCH_CODE, SOME_CODE, Use};
use crate::lang::c::synthesis::script::{Call, Script};
use crate::lang::c::synthesis::{ApiCase, Doubt, Form, Number, USUAL_SIZE};

/// Fewer are not worth a round.
const LEAST_STRANDED_STEPS: usize = 3;

impl Campaign {
    /// Whether to lose the call is to lose much of the library.
    pub(super) fn leads_far(&self, case: &ApiCase) -> bool {
        let heaviest = self.builds.library.functions.iter().map(|function| function.weight).max().unwrap_or(0);
        self.weight_of(case) > (heaviest / 4).clamp(SOME_CODE / 2, MUCH_CODE)
    }

    /// Whether the crash is gone once these numbers are changed, in the call at `position` or in all.
    pub(super) async fn is_clean_with(
        &mut self,
        script: &Script,
        position: Option<usize>,
        raw: impl Fn(&Number) -> Option<u16>,
    ) -> Result<bool, String> {
        let mut other = script.clone();
        let calls = other.calls.iter_mut().zip(self.cases_of(script)).enumerate();
        for (_, (call, case)) in calls.filter(|(at, _)| position.is_none_or(|wanted| wanted == *at)) {
            case.renumber(call, &raw);
        }
        Ok(other != *script && self.run(&other).await?.crash.is_none())
    }

    fn untried_form(&self, case: &ApiCase, is_wanted: impl Fn(&Form) -> bool) -> Option<usize> {
        let has_crashed = |index: &usize| self.tried.get(&case.number).is_some_and(|one| one.crashing.contains(index));
        case.forms.iter().position(is_wanted).filter(|index| *index != case.chosen && !has_crashed(index))
    }

    /// If the call at this position has one that has not crashed, and a usual size does away with this crash.
    pub(super) async fn form_with_usual_sizes(
        &mut self,
        script: &Script,
        position: usize,
        case: &ApiCase,
    ) -> Result<Option<usize>, String> {
        let form = self.untried_form(case, |form| form.has_usual_sizes).filter(|_| !case.form().is_tame);
        let usual_size = |number: &Number| number.as_size().map(|_| USUAL_SIZE);
        Ok(if form.is_some() && self.is_clean_with(script, Some(position), usual_size).await? { form } else { None })
    }

    /// Likewise, or else with constants for all its numbers.
    pub(super) async fn form_with_other_numbers(
        &mut self,
        script: &Script,
        position: usize,
        case: &ApiCase,
    ) -> Result<Option<usize>, String> {
        if let Some(form) = self.form_with_usual_sizes(script, position, case).await? {
            return Ok(Some(form));
        }
        let form = self.untried_form(case, |form| form.doubts.contains(&Doubt::FixesNumbers));
        let plainest = |number: &Number| (!number.is_room).then(|| number.plainest());
        Ok(if form.is_some() && self.is_clean_with(script, Some(position), plainest).await? { form } else { None })
    }

    /// Whether much would be lost with the call, and other data run cleanly.
    pub(super) async fn is_worth_keeping(
        &mut self,
        script: &Script,
        crash: &Crash,
        case: &ApiCase,
    ) -> Result<bool, String> {
        let is_only_constructor = self.design.iter().any(|design| design.constructors == std::slice::from_ref(case));
        let is_of_data = crash.site().is_some() && crash.fault.is_some_and(|fault| fault != Fault::Lifetime);
        let entry = entry_of(&crash.stack).unwrap_or_default();
        Ok((is_only_constructor || self.leads_far(case))
            && is_of_data
            && self.control(script, crash, entry).await?.is_some())
    }

    /// A step after which this one, which crashes alone, runs cleanly.
    pub(super) async fn step_before(
        &mut self,
        script: &Script,
        case: &ApiCase,
        entry: &str,
    ) -> Result<Option<u8>, String> {
        for (data, call) in self.preparations(script, case) {
            let (alone, number) = (Script { data, ..script.clone() }, call.case);
            let mut longer = alone.clone();
            longer.calls.insert(script.calls.len().saturating_sub(1), call);
            let run = self.run(&longer).await?;
            let is_clean = run.crash.is_none() && self.server.has_entered(&run.features, entry).await?;
            if is_clean && self.run(&alone).await?.crash.is_some() {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    /// Calls that may ready the subject for a step, each with its data. Those that other steps need come first.
    fn preparations(&self, script: &Script, case: &ApiCase) -> Vec<(Vec<u8>, Call)> {
        let Some(design) = self.design.as_ref().filter(|_| case.needs.is_none()) else { return Vec::new() };
        let may_prepare = |step: &&ApiCase| {
            let function = self.builds.library.function(&step.function);
            let writes = function.is_some_and(|one| one.parameters.iter().any(|one| one.effects.has(Use::Written)));
            (writes || design.subject.is_none()) && step.number != case.number && step.needs != Some(case.number)
        };
        let steps: Vec<_> = design.steps.iter().filter(may_prepare).collect();
        let samples = steps.iter().flat_map(|step| [1, 0].map(|variety| (script.data.clone(), step.sample(variety))));
        let (mut calls, mut seen): (Vec<_>, _) = (samples.collect(), BTreeSet::new());
        for known in self.corpus.richest().into_iter().map(|entry| Script::read(&entry.input)) {
            // An input ends at a call that fails, so one that others follow has gone well.
            for (position, call) in known.calls.iter().enumerate().skip(design.first_step()) {
                let is_step = steps.iter().any(|step| step.number == call.case);
                if is_step && seen.insert((call.case, position + 1 == known.calls.len())) {
                    calls.push((known.data.clone(), Call { turns: 0, ..call.clone() }));
                }
            }
        }
        calls.sort_by_key(|(_, call)| design.steps.iter().all(|step| step.needs != Some(call.case)));
        calls
    }

    /// Steps that crash on a new object are tried again once the fuzzer has found how the others fill it.
    pub(super) async fn retry_stranded(&mut self, seconds: f64, seed: u32) -> Result<(), String> {
        let stranded = std::mem::take(&mut self.stranded);
        if stranded.len() < LEAST_STRANDED_STEPS || self.design.iter().all(|design| design.steps.is_empty()) {
            return Ok(());
        }
        let round = self.round(seconds, seed);
        self.absorb(round.run(&|_| {}).await?).await?;
        // The first round has the inputs that the project's tests show, and those may take these steps.
        self.rounds = 0;
        self.rejected.retain(|one| stranded.iter().all(|case| case.function != one.function));
        self.changed.extend(stranded.iter().map(|case| case.number));
        if let Some(design) = &mut self.design {
            design.steps.extend(stranded.into_iter().map(|case| ApiCase { needs: None, ..case }));
            design.steps.sort_by_key(|step| step.number);
        }
        self.settle(Vec::new()).await
    }
}
