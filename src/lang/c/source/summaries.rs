//! Works out each function's effects from its facts, until nothing more is learnt.

use std::collections::{BTreeSet, HashMap};

use super::effects::{Effects, Fields, Origins, Outcomes, Summary, Use, add_few};
use super::facts::{Body, Fact, Test, Value};
use super::libc;

const MAX_ROUNDS: usize = 12;

/// Finds the body that a name means in a file. Its own static one comes first.
pub(super) struct Names<'a>(HashMap<&'a str, Vec<usize>>, &'a [Body]);

impl<'a> Names<'a> {
    pub fn new(bodies: &'a [Body]) -> Self {
        let mut names: HashMap<&str, Vec<usize>> = HashMap::new();
        bodies.iter().enumerate().for_each(|(index, body)| names.entry(&body.name).or_default().push(index));
        Self(names, bodies)
    }

    pub fn find(&self, name: &str, file: &str) -> Option<usize> {
        let rank = |index: &usize| (self.1[*index].file != file, self.1[*index].is_static);
        self.0.get(name)?.iter().copied().min_by_key(rank)
    }
}

pub(super) fn summarise(bodies: &[Body], names: &Names) -> (Vec<Summary>, Fields) {
    let (mut summaries, mut fields) = (vec![Summary::default(); bodies.len()], Fields::default());
    for _ in 0..MAX_ROUNDS {
        let mut has_changed = false;
        for (index, body) in bodies.iter().enumerate() {
            let callee = |fact: &Fact| match fact {
                Fact::Call { callee, is_indirect, arguments, .. } => {
                    let own = names.find(callee, &body.file).filter(|own| !is_indirect && bodies[*own].is_function);
                    Some(own.map_or_else(
                        || libc::summary(callee, *is_indirect, arguments.len()),
                        |own| summaries[own].clone(),
                    ))
                }
                _ => None,
            };
            let callees: Vec<_> = body.facts.iter().map(callee).collect();
            let summary = Pass::new(body, &callees).summary(&mut fields);
            has_changed |= summary != summaries[index];
            summaries[index] = summary;
        }
        if !has_changed {
            break;
        }
    }
    (summaries, fields)
}

struct Pass<'a> {
    body: &'a Body,
    /// For each fact that is a call.
    callees: &'a [Option<Summary>],
    origins: Vec<Origins>,
    constants: Vec<BTreeSet<i64>>,
    parameters: Vec<Effects>,
    /// The parameters through which something has been read or written so far.
    touched: u64,
    stored_allocations: u64,
}

impl<'a> Pass<'a> {
    fn new(body: &'a Body, callees: &'a [Option<Summary>]) -> Self {
        let mut origins = vec![Origins::default(); body.variables];
        origins.iter_mut().take(body.parameters.len().min(64)).zip(0..).for_each(|(one, bit)| one.exact = 1 << bit);
        let (constants, parameters) =
            (vec![BTreeSet::new(); body.variables], vec![Effects::default(); body.parameters.len()]);
        let mut pass = Self { body, callees, origins, constants, parameters, touched: 0, stored_allocations: 0 };
        for _ in 0..MAX_ROUNDS {
            let before = pass.origins.clone();
            pass.spread();
            if before == pass.origins {
                break;
            }
        }
        pass
    }

    fn origins_of(&self, value: &Value) -> Origins {
        value.terms.iter().fold(Origins::default(), |all, term| {
            let own = self.origins[term.variable];
            all.or(if term.is_inside {
                Origins { fresh: if term.is_address { own.fresh } else { 0 }, ..own.inner() }
            } else {
                own
            })
        })
    }

    fn constants_of(&self, value: &Value) -> Vec<i64> {
        let held = value.terms.iter().filter(|term| !term.is_inside).flat_map(|term| &self.constants[term.variable]);
        held.chain(&value.constants).copied().collect()
    }

    fn spread(&mut self) {
        for (fact, callee) in self.body.facts.iter().zip(self.callees) {
            let (variable, origins, constants) = match (fact, callee) {
                (Fact::Assign { variable, value }, _) => (*variable, self.origins_of(value), self.constants_of(value)),
                (Fact::Call { arguments, result, .. }, Some(callee)) => {
                    let mut origins =
                        Origins { fresh: u64::from(callee.outcomes.is_new) << (result % 64), ..Origins::default() };
                    for (argument, bit) in arguments.iter().zip(0..64) {
                        let given = self.origins_of(argument);
                        origins = if callee.result.exact >> bit & 1 == 1 { origins.or(given) } else { origins };
                        origins =
                            if callee.result.inside >> bit & 1 == 1 { origins.or(given.inner()) } else { origins };
                    }
                    (*result, origins, callee.outcomes.constants.iter().copied().collect())
                }
                _ => continue,
            };
            self.origins[variable] = self.origins[variable].or(origins);
            add_few(&mut self.constants[variable], constants);
        }
    }

    fn each(&mut self, bits: u64, change: impl Fn(&mut Effects)) {
        self.parameters.iter_mut().zip(0..64).filter(|(_, bit)| bits >> bit & 1 == 1).for_each(|(one, _)| change(one));
    }

    fn mark(&mut self, bits: u64, used: Use) {
        let bits = if used == Use::Reinitialised { bits & !self.touched } else { bits };
        self.each(bits, |effects| _ = effects.uses.insert(used));
    }

    fn summary(mut self, fields: &mut Fields) -> Summary {
        let (mut outcomes, mut result, mut has_plain_return) = (Outcomes::default(), Origins::default(), false);
        for (fact, callee) in self.body.facts.iter().zip(self.callees) {
            match (fact, callee) {
                (Fact::Load(pointer), _) => {
                    let exact = self.origins_of(pointer).exact;
                    self.mark(exact, Use::Read);
                    self.touched |= exact;
                }
                (Fact::Store { target, value, is_pointer, is_whole, is_record }, _) => {
                    self.mark(if *is_whole { self.origins_of(target).exact } else { 0 }, Use::Reinitialised);
                    self.store(target, value, (*is_pointer, *is_record), fields)
                }
                (Fact::Call { arguments, result, .. }, Some(callee)) => {
                    self.stored_allocations |=
                        u64::from(callee.outcomes.is_new && !callee.outcomes.is_fresh) << (result % 64);
                    self.call(arguments, callee, fields)
                }
                (Fact::Test { value, test, constant, is_guard }, _) => {
                    let exact = self.origins_of(value).exact;
                    self.each(exact, |effects| effects.tests.note(*test, *constant, *is_guard));
                    self.mark(if matches!(test, Test::Computed | Test::Subscript) { exact } else { 0 }, Use::Computed);
                    self.mark(if *test == Test::Subscript { exact } else { 0 }, Use::Subscript);
                    if value.field.is_none() && (*test == Test::Truth || (*test, *constant) == (Test::Equal, Some(0))) {
                        let loaded = value.terms.iter().filter(|term| term.is_inside);
                        self.mark(
                            loaded.fold(0, |bits, term| bits | self.origins[term.variable].exact),
                            Use::Terminated,
                        );
                    }
                    if let Some(field) = &value.field {
                        fields.tests.entry(field.clone()).or_default().note(*test, *constant, false);
                    }
                }
                (Fact::Return { value, is_nested }, _) => {
                    result = result.or(self.origins_of(value));
                    add_few(&mut outcomes.constants, self.constants_of(value));
                    if !is_nested && !std::mem::replace(&mut has_plain_return, true) {
                        outcomes.usual = value.constant().or_else(|| self.usual_result(value));
                    }
                }
                _ => {}
            }
        }
        outcomes.is_new = result.fresh != 0;
        outcomes.is_fresh = result.fresh & !self.stored_allocations != 0;
        Summary { parameters: self.parameters, outcomes, result: Origins { fresh: 0, ..result } }
    }

    /// For `return other(..)`.
    fn usual_result(&self, value: &Value) -> Option<i64> {
        let [term] = value.terms[..] else { return None };
        let is_source = |(fact, _): &(&Fact, _)| matches!(fact, Fact::Call { result, .. } if *result == term.variable);
        self.body.facts.iter().zip(self.callees).find(is_source)?.1.as_ref()?.outcomes.usual
    }

    fn store(&mut self, target: &Value, value: &Value, (is_pointer, is_record): (bool, bool), fields: &mut Fields) {
        let (place, stored) = (self.origins_of(target), self.origins_of(value));
        self.mark(if is_record { stored.inside } else { 0 }, Use::Copied);
        self.mark(place.exact | place.inside, Use::Written);
        self.touched |= place.exact;
        // A list's only item points at itself, which does not mean that the library keeps it.
        self.mark(if is_pointer && place != stored { stored.exact } else { 0 }, Use::Kept);
        if is_pointer && (place.exact | place.inside != 0 || target.terms.is_empty()) {
            self.stored_allocations |= stored.fresh;
        }
        if let Some(field) = &target.field {
            self.each(stored.exact, |effects| _ = effects.fields.insert(field.clone()));
            fields.owned.extend((is_pointer && stored.fresh != 0).then(|| field.clone()));
        }
    }

    fn call(&mut self, arguments: &[Value], callee: &Summary, fields: &mut Fields) {
        let mut touched = 0;
        for (argument, effects) in arguments.iter().zip(&callee.parameters) {
            let given = self.origins_of(argument);
            effects.uses.iter().for_each(|used| self.mark(given.exact, *used));
            self.each(given.exact, |own| {
                own.tests.add(&effects.tests);
                own.fields.extend(effects.fields.iter().cloned());
            });
            if effects.has(Use::Freed) || effects.has(Use::Emptied) {
                self.mark(given.inside, Use::Emptied);
            }
            if effects.has(Use::Written) {
                self.mark(given.inside, Use::Written);
            }
            if effects.has(Use::Kept) {
                self.stored_allocations |= given.fresh;
            }
            fields.owned.extend(argument.field.clone().filter(|_| effects.has(Use::Freed)));
            touched |= if effects.has(Use::Read) || effects.has(Use::Written) { given.exact } else { 0 };
        }
        self.touched |= touched;
    }
}
