//! Changes a design when one of its cases has failed an oracle: another form, another place, or none at all.

use std::collections::BTreeSet;

use super::Campaign;
use super::corpus::Entry;
use super::triage::Goal;
use crate::domain::{Fault, Rejection};
use crate::lang::c::runner::crash::{Crash, entry_of};
use crate::lang::c::runner::misuse::{Misuse, Remedy, harness_buffer};
use crate::lang::c::synthesis::script::Script;
use crate::lang::c::synthesis::{ApiCase, Number, Order, case_at_line};

/// A slow input or two is no reason to lose a function.
const MAX_SLOW_INPUTS: usize = 3;

/// What has been learnt about one case.
#[derive(Default)]
pub(super) struct Tried {
    pub crashing: BTreeSet<usize>,
    leaking: BTreeSet<usize>,
    /// The first form that crashed, and the key of its crash.
    first_crash: Option<(usize, String)>,
    slow_inputs: usize,
    /// It leaks in every form, and so the leak may be the library's.
    is_leak_borne: bool,
}

fn usual_for_guess(number: &Number) -> Option<u16> {
    number.is_guess.then(|| number.usual())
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
        form.inspect(|_| self.note(&case.function, "it leaks memory in the one form that does not crash".into()));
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
        let is_by_guess = crash.fault.is_some() && self.is_clean_with(script, None, usual_for_guess).await?;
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
        self.misused.extend(crash.fault.filter(|fault| *fault != Fault::Lifetime).map(|_| case.function.clone()));
        if !is_sample || crash.fault == Some(Fault::Lifetime) {
            self.rule_out_reversals(case);
        }
        if let Remedy::After(needed) = misuse.remedy {
            self.change(case.number, |case| case.needs = Some(needed));
            return Ok(());
        }
        // An object that was made with no room for anything crashes every step.
        if is_by_guess
            && position >= first
            && first > 0
            && let Some(form) = self.form_with_usual_sizes(script, 0, &cases[0]).await?
        {
            self.tried.entry(cases[0].number).or_default().crashing.insert(cases[0].chosen);
            self.change(cases[0].number, |case| case.chosen = form);
            self.changed.insert(case.number);
            return Ok(());
        }
        let leads_far = self.leads_far(case);
        let needs_taming = match crash.fault {
            _ if !is_by_guess => false,
            Some(Fault::Null) => true,
            Some(Fault::Lifetime) => false,
            _ => self.is_clean_with(script, Some(position), usual_for_guess).await?,
        };
        let misuse = match self.next_form(case, true) {
            Some(_) if needs_taming => Misuse { remedy: Remedy::Tame, ..misuse },
            _ => misuse,
        };
        if leads_far
            && !is_by_guess
            && (!is_sample || self.roomy.contains(&case.number))
            && self.needs_odd_data(script, crash, &misuse)
        {
            self.let_stay(case, crash);
            return Ok(());
        }
        let key = self.key(crash);
        let tried = self.tried.entry(case.number).or_default();
        if misuse.remedy == Remedy::Wait && !is_sample {
            self.noisy.extend((position >= first).then_some(case.number));
            return Ok(());
        }
        if crash.fault.is_none() && !is_sample {
            tried.slow_inputs += 1;
            let can_be_tamed = !case.form().is_tame && case.forms.iter().any(|form| form.is_tame);
            if !can_be_tamed && (position < first || leads_far || tried.slow_inputs < MAX_SLOW_INPUTS) {
                self.has_slow_inputs |= position < first || leads_far;
                return Ok(());
            }
        }
        // With the step that it needs, it is as alone as it can be.
        let own_steps = script.calls.iter().skip(first).filter(|call| Some(call.case) != case.needs);
        let times: usize = own_steps.map(|call| call.times()).sum();
        if misuse.remedy != Remedy::Order || times <= 1 {
            tried.crashing.insert(case.chosen);
            tried.first_crash.get_or_insert((case.chosen, key));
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
        if position < first || times <= 1 {
            let lacks_step = position >= first && crash.fault.is_some() && misuse.remedy == Remedy::Order;
            if let Some(needed) = if lacks_step { self.step_before(script, case, entry).await? } else { None } {
                self.change(case.number, |case| case.needs = Some(needed));
                self.tried.remove(&case.number);
            } else if let Some(form) = self.form_with_other_numbers(script, position, case).await? {
                self.change(case.number, |case| case.chosen = form);
            } else if self.is_worth_keeping(script, crash, case).await? {
                self.let_stay(case, crash);
            } else {
                self.stranded.extend(lacks_step.then(|| case.clone()));
                self.drop_case(case, &misuse.why);
                self.tried.remove(&case.number);
            }
        } else {
            let order = if position + 1 == cases.len() && case.order == Order::Any && case.needs.is_none() {
                Order::First
            } else {
                Order::Last
            };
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

    /// The crash is passed over from now on. If it came in every form, the likeliest is taken again.
    fn let_stay(&mut self, case: &ApiCase, crash: &Crash) {
        self.note(&case.function, "the call stays, since it leads to much code and other data do not crash it".into());
        let key = self.key(crash);
        let tried = self.tried.entry(case.number).or_default();
        if let Some((form, _)) = tried.first_crash.take().filter(|(_, first)| *first == key) {
            tried.crashing.clear();
            if form != case.chosen {
                self.change(case.number, |case| case.chosen = form);
            }
        }
        self.known.insert(key);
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
            // No step is taken before one that comes first.
            let order = if case.needs.is_some() { Order::Last } else { Order::First };
            self.change(case.number, |case| case.order = order);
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
        } else if is_step && is_sample && !self.leads_far(&case) {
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
