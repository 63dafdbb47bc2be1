//! Writes the making, handing over and releasing of objects.

use super::Doubt;
use super::building::{Builder, Object};
use super::recipes::{Recipe, liveness};
use super::roles::{Maker, Way, seems_handed_over};
use super::status::failures;
use crate::lang::c::source::{Shape, Use, words};

/// What may become of an object that a step hands to the library beside its subject.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    StaysOurs,
    TakenOnSuccess,
    Taken,
    /// The library points to it, so it must outlast the subject.
    Lent,
    /// It is a part of the subject.
    Part,
}

/// Whether another form may read a call's status the other way round.
#[derive(Clone, Copy, PartialEq)]
enum Reversal {
    Never,
    OfMaker,
    OfTaker,
}

impl Builder<'_> {
    pub fn leave_if(&mut self, condition: &str, jump: &str) {
        let undo: String = self.undo.iter().rev().map(|statement| format!("{statement} ")).collect();
        self.line(if undo.is_empty() {
            format!("if ({condition}) {jump};")
        } else {
            format!("if ({condition}) {{ {undo}{jump}; }}")
        });
    }

    fn guard(&mut self, function: usize, position: usize, object: &Object) {
        for condition in self.catalog.guards(function, position, object) {
            let is_call =
                condition.ends_with(&format!("({})", object.name)) && !condition.contains([' ', '!', '<', '>']);
            self.leave_if(&if is_call { format!("!{condition}") } else { format!("!({condition})") }, "break");
            self.form.is_guarded = true;
        }
    }

    /// The compiler drops the call of a pure function whose result goes nowhere.
    fn ignoring_result(&mut self, function: usize, call: &str) {
        let called = self.catalog.function(function);
        if !called.is_pure || called.returns.shape == Shape::Void {
            return self.line(format!("{call};"));
        }
        let result = format!("volatile {}", self.name("result"));
        self.line(format!("{} = {call};", called.returns.declaring(&result)));
    }

    /// Makes the call. If it can fail, gives the condition that says so.
    fn checked(&mut self, function: usize, call: &str, reversal: Reversal) -> Option<String> {
        let (called, library) = (self.catalog.function(function), self.catalog.library);
        if failures(called, library, "").is_empty() {
            self.ignoring_result(function, call);
            return None;
        }
        let status = self.name("status");
        self.line(format!("{} = {call};", called.returns.declaring(&status)));
        let mut conditions = failures(called, library, &status);
        let choice = if reversal != Reversal::Never { self.choose(conditions.len()) } else { 0 };
        self.form.reverses_maker |= choice > 0 && self.is_step && reversal == Reversal::OfMaker;
        Some(conditions.swap_remove(choice))
    }

    /// An object that lasts for the whole run, and is made when it is first needed.
    pub(super) fn companion(&mut self, kind: &str, depth: usize) -> Option<Object> {
        if let Some(subject) = self.subject.clone().filter(|subject| subject.kind == kind && depth > 0) {
            return Some(subject);
        }
        let recipe = self.catalog.recipes(kind, depth).into_iter().next()?;
        let object = self.catalog.companion(&recipe);
        let held = self.catalog.held(&object, &recipe.maker, self.subject.as_ref())?;
        let (before, undo) = (std::mem::take(&mut self.form.lines), self.undo.len());
        self.make_lasting(&object, &recipe, depth)?;
        self.undo.truncate(undo);
        let making = std::mem::replace(&mut self.form.lines, before);
        self.line(format!("if (!{}) {{", held.test));
        self.form.lines.extend(making.into_iter().map(|line| format!("    {line}")));
        self.line("}".into());
        self.form.companions.push(held);
        Some(object)
    }

    /// Into a variable that is already declared.
    fn make(&mut self, object: &Object, maker: &Maker, depth: usize, jump: &str) -> Option<()> {
        let function = self.catalog.function(maker.function);
        let mut given = Vec::new();
        let needs = self.catalog.needs(maker.function);
        for (index, (position, kind)) in needs.iter().copied().enumerate() {
            let is_second = needs[..index].iter().any(|(_, earlier)| *earlier == kind);
            let needed = self.companion(kind, if is_second { 0 } else { depth + 1 })?;
            self.refill(&needed, maker.function);
            given.push((position, needed.passed_as(&function.parameters[position].kind)));
        }
        given.extend(maker.output().map(|position| (position, format!("&{}", object.name))));
        let call = self.call(maker.function, &given)?;
        let failure =
            match maker.way {
                Way::Returned | Way::ReturnedByValue => {
                    let declared = self.form.lines.pop_if(|last| last.ends_with(&format!("{} = NULL;", object.name)));
                    self.line(declared.map_or(format!("{} = {call};", object.name), |line| {
                        line.replace("NULL;", &format!("{call};"))
                    }));
                    // A handle that is a number tells of failure as a status does.
                    let constants = &function.outcomes.constants;
                    match constants.first().filter(|_| function.returns.is_integer()) {
                        Some(least @ ..0) => Some(format!("{0} < 0 || {0} == {least}", object.name)),
                        Some(0) => Some(format!("!{}", object.name)),
                        _ => None,
                    }
                }
                _ => self.checked(maker.function, &call, Reversal::OfMaker),
            };
        failure.inspect(|failure| self.leave_if(failure, "goto done"));
        if !object.is_by_value {
            self.leave_if(&format!("!{}", object.name), jump);
        }
        Some(())
    }

    fn feed(&mut self, object: &Object, feeders: &[usize]) -> Option<()> {
        for feeder in feeders.iter().copied() {
            let call =
                self.call(feeder, &[(0, object.passed_as(&self.catalog.function(feeder).parameters[0].kind))])?;
            self.checked(feeder, &call, Reversal::Never).inspect(|failure| self.leave_if(failure, "goto done"));
        }
        Some(())
    }

    pub fn make_lasting(&mut self, object: &Object, recipe: &Recipe, depth: usize) -> Option<()> {
        let earlier = self.undo.len();
        self.make(object, &recipe.maker, depth, "goto done")?;
        self.form.lines.extend(self.undo.drain(earlier..).rev());
        self.form.lines.extend(object.is_by_value.then(|| format!("{} = 1;", liveness(object))));
        self.feed(object, &recipe.feeders)
    }

    fn declare(&mut self, name: &str, kind: &str, maker: &Maker) -> Option<Object> {
        let object = Object { name: self.name(name), kind: kind.to_owned(), is_by_value: maker.is_by_value() };
        let made = self.catalog.made_type(maker)?;
        self.line(format!("{} = {};", made.declaring(&object.name), if object.is_by_value { "{0}" } else { "NULL" }));
        Some(object)
    }

    /// A maker that needs nothing but the subject.
    fn maker_from_subject(&self, kind: &str, is_owned: bool) -> Option<Maker> {
        let subject = self.subject.as_ref()?;
        let fits = |maker: &&Maker| {
            let is_query =
                !self.catalog.function(maker.function).parameters.iter().any(|one| one.effects.has(Use::Written));
            maker.is_owned == is_owned
                && (is_owned || is_query)
                && matches!(self.catalog.needs(maker.function)[..], [(_, only)] if only == subject.kind)
        };
        self.catalog
            .kinds
            .get(kind)?
            .makers
            .iter()
            .filter(fits)
            .min_by_key(|maker| self.catalog.function(maker.function).weight)
            .cloned()
    }

    /// Gives the argument, and its release if that waits for the call to fail.
    fn other_object(
        &mut self,
        function: usize,
        (position, kind): (usize, &str),
        recipe: Option<&Recipe>,
    ) -> Option<(String, Option<String>)> {
        use Fate::*;
        let parameter = &self.catalog.function(function).parameters[position];
        let has = |used| parameter.effects.has(used);
        let is_const = parameter.kind.pointee().is_none_or(|pointee| pointee.is_const);
        let is_chosen = recipe.is_some_and(|recipe| recipe.kind == kind);
        let recipe = recipe.filter(|_| is_chosen).cloned().or_else(|| self.catalog.usual_recipe(kind));
        let recipe = recipe.or_else(|| {
            Some(Recipe { kind: kind.to_owned(), maker: self.maker_from_subject(kind, true)?, feeders: Vec::new() })
        });
        let is_unlinked = has(Use::Written)
            && words::has(&self.catalog.function(function).name, "detach remove unlink erase replace");
        // Such a step has no other business with the subject.
        let is_borrowed = self.subject.is_some()
            && self.catalog.needs(function).first() == Some(&(position, kind))
            && self.maker_from_subject(kind, false).is_some();
        // What one step leaves in it is there for the next.
        let is_lasting = self.subject.as_ref().is_some_and(|subject| self.catalog.belongs_to(kind, &subject.kind));
        let fates: &[Fate] = match &recipe {
            None => &[Part],
            Some(_) if is_lasting && !is_chosen && !has(Use::Freed) => &[Lent, StaysOurs],
            Some(_) if is_borrowed => &[Part],
            Some(_) if is_unlinked && (has(Use::Freed) || !has(Use::Kept)) => &[Part, TakenOnSuccess, StaysOurs],
            Some(recipe) if has(Use::Freed) || (has(Use::Copied) && recipe.maker.is_by_value()) => {
                &[Taken, TakenOnSuccess, StaysOurs]
            }
            Some(_) if has(Use::Kept) && !is_const => &[TakenOnSuccess, Taken, Lent, StaysOurs],
            Some(_) if has(Use::Kept) || has(Use::Copied) => &[Lent, StaysOurs],
            Some(_) if is_const => &[StaysOurs, Lent],
            Some(_) => &[StaysOurs, Lent, TakenOnSuccess, Taken],
        };
        // What is lent is made the usual way, and so would not be by the chosen recipe.
        let fates: Vec<_> = fates.iter().copied().filter(|fate| !is_chosen || *fate != Lent).collect();
        let fate = fates[self.choose(fates.len())];
        if fate != StaysOurs || [Use::Kept, Use::Freed, Use::Emptied, Use::Copied].into_iter().any(has) {
            self.doubt(if fate == Part && has(Use::Written) { Doubt::PassesPart } else { Doubt::JoinsObjects });
        }
        let (maker, feeders) = match (fate, recipe) {
            (Lent, _) => return Some((self.companion(kind, 0)?.passed_as(&parameter.kind), None)),
            (Part, _) | (_, None) => (self.maker_from_subject(kind, false)?, Vec::new()),
            (_, Some(recipe)) => (recipe.maker, recipe.feeders),
        };
        let object = self.declare(&parameter.name, kind, &maker)?;
        self.make(&object, &maker, 1, "break")?;
        let release = self.catalog.release(&object, maker.function, self.subject.as_ref()).filter(|_| fate != Part);
        self.undo.extend(release.clone());
        self.feed(&object, &feeders)?;
        self.guard(function, position, &object);
        let pending = match fate {
            TakenOnSuccess => release,
            Taken => release.map(|release| format!("!{release}")),
            _ => None,
        };
        Some((object.passed_as(&parameter.kind), pending))
    }

    /// A call on the subject, or on nothing. An object of the recipe's kind is made by that recipe.
    pub fn step(&mut self, index: usize, recipe: Option<&Recipe>) -> Option<()> {
        let catalog = self.catalog;
        let function = catalog.function(index);
        self.is_step = true;
        let (mut given, mut handed_over, mut on_subject) = (Vec::new(), Vec::new(), None);
        for (position, kind) in catalog.needs(index) {
            if let Some(subject) = self.subject.clone().filter(|subject| subject.kind == kind && given.is_empty()) {
                self.guard(index, position, &subject);
                self.refill(&subject, index);
                given.push((position, subject.passed_as(&function.parameters[position].kind)));
                on_subject = Some((subject, &function.parameters[position].effects));
            } else {
                let (argument, release) = self.other_object(index, (position, kind), recipe)?;
                given.push((position, argument));
                handed_over.extend(release);
            }
        }
        let mut results = Vec::new();
        for (kind, maker) in
            catalog.kinds.iter().flat_map(|(name, kind)| kind.makers.iter().map(move |maker| (name, maker)))
        {
            if let Some(position) = maker.output().filter(|_| maker.function == index) {
                let object = self.declare(&function.parameters[position].name, kind, maker)?;
                given.push((position, format!("&{}", object.name)));
                let is_owned = maker.is_owned != (self.choose(2) == 1);
                let release = catalog.release(&object, index, self.subject.as_ref()).filter(|_| is_owned);
                results.extend(release.map(|release| {
                    if object.is_by_value { release } else { format!("if ({}) {release}", object.name) }
                }));
            }
        }
        let call = self.call(index, &given)?;
        self.undo.retain(|release| !handed_over.iter().any(|one| one.trim_start_matches('!') == release));
        handed_over.retain(|release| !release.starts_with('!'));
        let judges = words::has(&function.name, "validate verify");
        let acts =
            judges || !results.is_empty() || on_subject.as_ref().is_some_and(|(_, effects)| effects.has(Use::Written));
        let may_free = on_subject.filter(|(subject, effects)| effects.has(Use::Freed) && !subject.is_by_value);
        may_free.iter().for_each(|_| self.doubt(Doubt::MayFreeSubject));
        let is_first_guess = function.parameters.len() == 1 || function.returns.pointee().is_some();
        let freed = may_free.map(|(subject, _)| subject).filter(|_| is_first_guess != (self.choose(2) == 1));
        let failure = match freed {
            Some(subject)
                if super::arguments::kind_of(&function.returns, catalog.library).as_ref() == Some(&subject.kind) =>
            {
                self.line(format!("{} = {call};", subject.name));
                Some(format!("!{}", subject.name))
            }
            Some(subject) => {
                self.form.lines.extend([format!("{call};"), format!("{} = NULL;", subject.name)]);
                Some(format!("!{}", subject.name))
            }
            None if function.returns.pointee().is_some() => self.pointer_result(index, &call, &handed_over).and(None),
            None if acts || !handed_over.is_empty() => {
                self.checked(index, &call, if handed_over.is_empty() { Reversal::Never } else { Reversal::OfTaker })
            }
            None => {
                self.ignoring_result(index, &call);
                None
            }
        };
        if let Some(failure) = failure {
            let earlier = self.undo.len();
            self.undo.extend(handed_over);
            self.leave_if(&failure, "goto done");
            self.undo.truncate(earlier);
        }
        self.form.lines.extend(results.into_iter().chain(self.undo.drain(..).rev()));
        self.form.lines.extend(self.errors.drain(..).map(|error| format!("if ({error}) goto done;")));
        Some(())
    }

    fn pointer_result(&mut self, index: usize, call: &str, handed_over: &[String]) -> Option<()> {
        let (catalog, function) = (self.catalog, self.catalog.function(index));
        let is_const = function.returns.pointee()?.is_const || function.returns.callback().is_some();
        let is_owned = !is_const && seems_handed_over(function) != (self.choose(2) == 1);
        if !is_owned && handed_over.is_empty() {
            self.ignoring_result(index, call);
            return None;
        }
        let kind = super::arguments::kind_of(&function.returns, catalog.library).unwrap_or_default();
        let result = Object { name: self.name("result"), kind, is_by_value: false };
        self.line(format!("{} = {call};", function.returns.declaring(&result.name)));
        self.form.lines.extend(handed_over.iter().map(|release| format!("if (!{}) {release}", result.name)));
        let release = catalog.release(&result, index, self.subject.as_ref()).filter(|_| is_owned)?;
        self.line(format!("if ({}) {release}", result.name));
        Some(())
    }
}
