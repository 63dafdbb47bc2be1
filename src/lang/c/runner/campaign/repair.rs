//! Changes a design when one of its cases has failed an oracle: another form, another place, or none at all.

use std::collections::BTreeSet;

use super::Campaign;
use super::corpus::Entry;
use super::triage::Goal;
use crate::domain::{Fault, Rejection};
use crate::lang::c::runner::crash::{Crash, entry_of};
use crate::lang::c::runner::misuse::{Misuse, Remedy, harness_buffer};
use crate::lang::c::source::MUCH_CODE;
use crate::lang::c::synthesis::script::Script;
use crate::lang::c::synthesis::{ApiCase, Order, case_at_line};

/// A slow input or two is no reason to lose a function.
const MAX_SLOW_INPUTS: usize = 3;

/// What has been learnt about one case.
#[derive(Default)]
pub(super) struct Tried {
    crashing: BTreeSet<usize>,
    leaking: BTreeSet<usize>,
    slow_inputs: usize,
    /// It leaks in every form, and so the leak may be the library's.
    is_leak_borne: bool,
}

impl Campaign {
    fn change(&mut self, number: u8, change: impl FnOnce(&mut ApiCase)) {
        self.design.as_mut().and_then(|design| design.case_mut(number)).map(change);
        self.changed.insert(number);
    }

    pub(super) fn note(&mut self, function: &str, reason: String) {
        let rejection = Rejection { function: function.to_owned(), reason };
        self.rejected.extend((!self.rejected.contains(&rejection)).then_some(rejection));
    }

    pub(super) fn drop_case(&mut self, case: &ApiCase, why: &str) {
        self.design.iter_mut().for_each(|design| design.retain(|other| other.number != case.number));
        self.changed.insert(case.number);
        self.note(&case.function, format!("the call is left out: {why}"));
    }

    fn next_form(&mut self, case: &ApiCase, must_be_tame: bool) -> Option<usize> {
        let tried = self.tried.entry(case.number).or_default();
        let is_tame = must_be_tame || case.form().is_tame;
        (0..case.forms.len()).find(|form| {
            case.forms[*form].is_tame == is_tame && !tried.crashing.contains(form) && !tried.leaking.contains(form)
        })
    }

    /// Where the other forms crash, one that was left for a leak is the right one after all.
    fn leaking_form(&mut self, case: &ApiCase) -> Option<usize> {
        let tried = self.tried.entry(case.number).or_default();
        let form = tried.leaking.difference(&tried.crashing).next().copied();
        tried.is_leak_borne |= form.is_some();
        form
    }

    /// A step that was taken got its object. A form that takes that for failure would be clean only by doing nothing.
    fn rule_out_reversals(&mut self, case: &ApiCase) {
        let reversed =
            (0..case.forms.len()).filter(|form| case.forms[*form].reverses_maker != case.form().reverses_maker);
        self.tried.entry(case.number).or_default().crashing.extend(reversed);
    }

    /// `script` has the fewest calls that crash.
    pub(super) async fn repair(
        &mut self,
        script: &Script,
        crash: &Crash,
        misuse: Misuse,
        is_sample: bool,
    ) -> Result<(), String> {
        let library = std::sync::Arc::clone(&self.builds.library);
        let cases: Vec<ApiCase> = self.cases_of(script).into_iter().cloned().collect();
        let (first, entry) =
            (self.design.as_ref().map_or(0, |design| design.first_step()), entry_of(&crash.stack).unwrap_or_default());
        let calls_entry = |case: &ApiCase| {
            case.form().calls.iter().any(|name| library.function(name).is_some_and(|one| one.symbol == entry))
        };
        let Some(crashed) = cases.iter().rposition(calls_entry).or(cases.len().checked_sub(1)) else { return Ok(()) };
        // Of steps that crash only together, the one that leads to least code is changed.
        let weight = |position: &usize| library.function(&cases[*position].function).map(|function| function.weight);
        let lightest = (first..cases.len())
            .min_by_key(weight)
            .filter(|_| misuse.remedy == Remedy::Order && crash.fault != Some(Fault::Assertion));
        // Memory of ours that the library has freed was handed over by the case that made it.
        let made_at =
            crash.allocated.last().filter(|_| crash.fault == Some(Fault::Lifetime) && harness_buffer(crash).is_some());
        let giver = made_at.and_then(|frame| case_at_line(&self.text, frame.line));
        let giver = cases.iter().position(|case| Some(case.number) == giver);
        let is_by_guess = crash.fault.is_some() && self.needs_guess(script).await?;
        // Every step goes with a constructor, so one that is only doubted does not pay for a step's crash.
        let is_spared = misuse.blamed.is_some_and(|blamed| blamed < first)
            && cases.len() > first
            && misuse.remedy == Remedy::Form
            && crash.fault != Some(Fault::Lifetime)
            && !is_by_guess;
        let (misuse, crashed) = match is_spared {
            true => (Misuse { blamed: None, remedy: Remedy::Order, ..misuse }, crashed.max(first)),
            false => (misuse, crashed),
        };
        let position = giver.or(misuse.blamed).or(lightest).unwrap_or(crashed);
        let (case, why) = (&cases[position], format!("{}, but {}", crash.summary(), misuse.why));
        self.note(&case.function, why.clone());
        if !is_sample || crash.fault == Some(Fault::Lifetime) {
            self.rule_out_reversals(case);
        }
        if let Remedy::After(needed) = misuse.remedy {
            self.change(case.number, |case| case.needs = Some(needed));
            return Ok(());
        }
        let leads_far = self.weight_of(case) > MUCH_CODE;
        let misuse = match self.next_form(case, true) {
            Some(_) if is_by_guess && crash.fault == Some(Fault::Null) => Misuse { remedy: Remedy::Tame, ..misuse },
            _ => misuse,
        };
        if leads_far
            && !is_by_guess
            && (!is_sample || self.roomy.contains(&case.number))
            && self.needs_odd_data(script, crash, &misuse)
        {
            self.note(
                &case.function,
                "the call stays, since it leads to much code and other data do not crash it".into(),
            );
            self.known.insert(self.key(crash));
            return Ok(());
        }
        let tried = self.tried.entry(case.number).or_default();
        if misuse.remedy == Remedy::Wait && !is_sample {
            self.noisy.extend((position >= first).then_some(case.number));
            return Ok(());
        }
        if crash.fault.is_none() && !is_sample {
            tried.slow_inputs += 1;
            let can_be_tamed = !case.form().is_tame && case.forms.iter().any(|form| form.is_tame);
            if !can_be_tamed && (position < first || leads_far || tried.slow_inputs < MAX_SLOW_INPUTS) {
                return Ok(());
            }
        }
        let times: usize = script.calls.iter().skip(first).map(|call| call.times()).sum();
        if misuse.remedy != Remedy::Order || times <= 1 {
            tried.crashing.insert(case.chosen);
            let tame = self
                .next_form(case, true)
                .filter(|_| misuse.remedy == Remedy::Tame || crash.fault == Some(Fault::Arithmetic));
            let is_worth_another = misuse.remedy == Remedy::Form || position < first;
            let other = || is_worth_another.then(|| self.next_form(case, false).or_else(|| self.leaking_form(case)))?;
            if let Some(form) = tame.or_else(other) {
                self.change(case.number, |case| case.chosen = form);
                return Ok(());
            }
        }
        if position < first || (crash.fault.is_none() && times <= 1) {
            self.drop_case(case, &misuse.why);
        } else if times <= 1 {
            match self.step_before(script, case, entry).await?.filter(|_| misuse.remedy == Remedy::Order) {
                Some(needed) => self.change(case.number, |case| case.needs = Some(needed)),
                None => self.drop_case(case, &misuse.why),
            }
            self.tried.remove(&case.number);
        } else {
            let order =
                if position + 1 == cases.len() && case.order == Order::Any { Order::First } else { Order::Last };
            let tried = self.tried.remove(&case.number).unwrap_or_default();
            let form = (0..case.forms.len()).find(|form| {
                !tried.leaking.contains(form)
                    && misuse.remedy == Remedy::Form
                    && case.forms[*form].reverses_maker == case.form().reverses_maker
            });
            match case.order {
                Order::Last => self.drop_case(case, &misuse.why),
                _ => self.change(case.number, |case| (case.order, case.chosen) = (order, form.unwrap_or(case.chosen))),
            }
        }
        Ok(())
    }

    /// Whether the crash is gone once the guessed numbers and NULLs are ordinary ones.
    async fn needs_guess(&mut self, script: &Script) -> Result<bool, String> {
        let mut tame = script.clone();
        for (call, case) in tame.calls.iter_mut().zip(self.cases_of(script)) {
            case.renumber(call, |number| number.is_guess.then(|| number.usual()));
        }
        Ok(tame != *script && self.run(&tame).await?.crash.is_none())
    }

    /// Whether no other form or order would help: the crash is the library's doing, and other data run cleanly.
    fn needs_odd_data(&self, script: &Script, crash: &Crash, misuse: &Misuse) -> bool {
        let first = self.design.as_ref().map_or(0, |design| design.first_step());
        let is_told = harness_buffer(crash).is_none_or(|helper| helper == "fuzz_room" && misuse.blamed.is_some());
        let is_librarys = crash.site().is_some() && is_told && misuse.remedy != Remedy::Tame;
        let times: usize = script.calls.iter().skip(first).map(|call| call.times()).sum();
        let has_run_cleanly = |entry: &Entry| {
            let theirs = Script::read(&entry.input).calls;
            script.calls.iter().all(|own| theirs.iter().any(|call| call.case == own.case))
        };
        let is_of_data = crash.fault.is_some_and(|fault| fault != Fault::Lifetime) && times <= 1;
        is_librarys && is_of_data && self.corpus.entries.iter().any(has_run_cleanly)
    }

    /// A step after which this one, which crashes alone, runs cleanly.
    async fn step_before(&mut self, script: &Script, case: &ApiCase, entry: &str) -> Result<Option<u8>, String> {
        let steps = self.design.iter().flat_map(|design| &design.steps).filter(|_| case.needs.is_none());
        let steps: Vec<_> = steps
            .filter(|step| step.number != case.number && step.needs != Some(case.number))
            .map(|step| [1, 0].map(|variety| step.sample(variety)))
            .collect();
        for call in steps.into_iter().flatten() {
            let (mut longer, number) = (script.clone(), call.case);
            longer.calls.insert(script.calls.len().saturating_sub(1), call);
            let run = self.run(&longer).await?;
            if run.crash.is_none() && self.server.has_entered(&run.features, entry).await? {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    /// A leak shows that the harness has not freed what is its own, unless no form does better.
    pub(super) async fn repair_leak(&mut self, script: Script, is_sample: bool) -> Result<(), String> {
        let is_borne = |own: &Self, script: &Script| {
            script.calls.iter().any(|call| own.tried.get(&call.case).is_some_and(|tried| tried.is_leak_borne))
        };
        if is_borne(self, &script) {
            return Ok(());
        }
        let script = self.fewest_calls(script, &Goal::Leak).await?;
        let (cases, first) = (self.cases_of(&script), self.design.as_ref().map_or(0, |design| design.first_step()));
        let is_alone = |last: &&&ApiCase| {
            cases.iter().skip(first).all(|case| case.number == last.number || Some(case.number) == last.needs)
        };
        let Some(case) = cases.last().filter(is_alone).map(|case| (*case).clone()) else { return Ok(()) };
        let is_step = cases.len() > first;
        let times: usize = script.calls.iter().filter(|call| call.case == case.number).map(|call| call.times()).sum();
        if is_step && times > 1 && case.order == Order::Any {
            self.change(case.number, |case| case.order = Order::First);
            return Ok(());
        }
        let features = self.run(&script).await?.features;
        if self.server.has_entered(&features, &case.function).await? {
            self.rule_out_reversals(&case);
        }
        self.tried.entry(case.number).or_default().leaking.insert(case.chosen);
        // Another form of a constructor takes failure for success, which only a sample can justify.
        if let Some(form) = self.next_form(&case, false).filter(|_| is_step || is_sample) {
            self.change(case.number, |case| case.chosen = form);
        } else if is_step && is_sample && self.weight_of(&case) <= MUCH_CODE {
            self.drop_case(&case, "it leaks memory on ordinary input");
        } else {
            if is_sample {
                self.note(&case.function, "it leaks memory on ordinary input in every form, and stays".into());
            }
            let tried = self.tried.entry(case.number).or_default();
            tried.is_leak_borne = true;
            let first_form = std::mem::take(&mut tried.leaking).first().copied().filter(|form| *form != case.chosen);
            first_form.into_iter().for_each(|form| self.change(case.number, |case| case.chosen = form));
        }
        Ok(())
    }
}
