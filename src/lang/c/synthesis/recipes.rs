//! The ways to come by an object, and to be rid of it.

use super::Role;
use super::arguments::kind_of;
use super::building::Object;
use super::design::Held;
use super::roles::{Catalog, Maker};
use crate::lang::c::source::{Function, PARSER, Parameter, Type, words};

const DEEPEST_NEED: usize = 2;
/// A weight. A maker that only registers handlers seems to lead to as much code as the parser that calls them.
const SURELY_A_PARSER: u32 = 1000;

/// A function that makes an object, and those that then give it its input and output.
#[derive(Clone, PartialEq)]
pub(super) struct Recipe {
    pub kind: String,
    pub maker: Maker,
    pub feeders: Vec<usize>,
}

impl Catalog<'_> {
    /// The ways to make an object from scratch. `depth` counts the objects that wait for it.
    pub(super) fn recipes(&self, name: &str, depth: usize) -> Vec<Recipe> {
        let Some(kind) = self.kinds.get(name).filter(|_| depth <= DEEPEST_NEED) else { return Vec::new() };
        let can_be_had = |(_, needed): &(usize, &str)| *needed != name && !self.recipes(needed, depth + 1).is_empty();
        let (inputs, outputs): (Vec<usize>, Vec<usize>) = kind.feeders.iter().partition(|one| self.feeds_input(**one));
        let mut recipes = Vec::new();
        for maker in
            kind.makers.iter().filter(|maker| maker.is_owned && self.needs(maker.function).iter().all(can_be_had))
        {
            for turn in 0..inputs.len().max(outputs.len()).max(1) {
                let feeders = [&inputs, &outputs].into_iter().filter_map(|group| group.get(turn).or(group.first()));
                let mut feeders: Vec<_> = feeders.copied().collect();
                feeders.extend((depth > 0 && inputs.is_empty()).then(|| self.loader(name, maker)).flatten());
                recipes.push(Recipe { kind: name.to_owned(), maker: maker.clone(), feeders });
            }
        }
        recipes
    }

    /// For an object that a call needs beside its subject. Of the ways that parse it, the one that tests take most.
    pub(super) fn usual_recipe(&self, kind: &str) -> Option<Recipe> {
        let is_parsed = |recipe: &&Recipe| {
            let is_loaded =
                |(_, needed): &(usize, &str)| self.recipes(needed, 2).iter().any(|one| !one.feeders.is_empty());
            self.function(recipe.maker.function).weight > PARSER
                || self.needs(recipe.maker.function).iter().any(is_loaded)
        };
        let times_shown = |recipe: &&Recipe| {
            let calls = self.library.usage.sequences.iter().flatten();
            calls.filter(|call| call.function == self.function(recipe.maker.function).name).count()
        };
        let recipes = self.recipes(kind, 1);
        recipes.iter().rev().filter(is_parsed).max_by_key(times_shown).or(recipes.first()).cloned()
    }

    /// Whether the type points to an object that is made from no struct which the caller fills in.
    pub(super) fn can_make(&self, pointer: &Type) -> bool {
        let kind = kind_of(pointer, self.library).filter(|_| pointer.pointee().is_some());
        let takes_no_other = |Maker { function, .. }: &Maker| {
            self.roles[*function].iter().all(|role| !matches!(role, Role::Object(own) if Some(own) != kind.as_ref()))
        };
        kind.as_ref().is_some_and(|kind| self.recipes(kind, 1).first().is_some_and(|one| takes_no_other(&one.maker)))
    }

    /// What gives data to an object that is made empty, such as a parser, before another is taken from it.
    fn loader(&self, kind: &str, maker: &Maker) -> Option<usize> {
        let takes_data = |function: usize| self.roles[function].iter().any(|role| matches!(role, Role::Bytes(_)));
        let loads = |function: &usize| {
            self.function(*function).weight > (4 * self.function(maker.function).weight).clamp(PARSER, SURELY_A_PARSER)
                && takes_data(*function)
                && self.is_usable(*function)
                && self.needs(*function) == [(0, kind)]
        };
        let rank =
            |function: &usize| (self.function(*function).weight / 256, std::cmp::Reverse(self.roles[*function].len()));
        (0..self.roles.len()).filter(loads).max_by_key(rank).filter(|_| !takes_data(maker.function))
    }

    /// A function that makes this argument from the subject, and is named for it: `make_patch` for `patch`.
    pub(super) fn namesake(&self, function: usize, (position, kind): (usize, &str), subject: &str) -> Option<Recipe> {
        let wanted = self.function(function).parameters[position].name.to_lowercase();
        let is_it = |maker: &&Maker| {
            let needs = self.needs(maker.function);
            let is_from_subject = needs.first().is_some_and(|(_, first)| *first == subject);
            maker.is_owned
                && maker.function != function
                && is_from_subject
                && words::of(&self.function(maker.function).name).last() == Some(&wanted)
        };
        let maker = self.kinds.get(kind)?.makers.iter().find(is_it)?.clone();
        Some(Recipe { kind: kind.to_owned(), maker, feeders: Vec::new() })
    }

    pub(super) fn made_type(&self, maker: &Maker) -> Option<&Type> {
        let function = self.function(maker.function);
        maker.output().map_or(Some(&function.returns), |position| function.parameters[position].kind.pointee())
    }

    /// Named as the API's parameters of its kind most often are.
    pub(super) fn object(&self, recipe: &Recipe) -> Object {
        let all = self
            .library
            .functions
            .iter()
            .zip(&self.roles)
            .flat_map(|(function, roles)| function.parameters.iter().zip(roles));
        let names: Vec<_> =
            all.filter(|(_, role)| **role == Role::Object(recipe.kind.clone())).map(|(one, _)| &one.name).collect();
        let usual = names.iter().max_by_key(|name| names.iter().filter(|other| other == name).count());
        let usual = usual.filter(|name| !["", "data", "size"].contains(&name.as_str())).map_or("object", |name| name);
        Object { name: usual.to_owned(), kind: recipe.kind.clone(), is_by_value: recipe.maker.is_by_value() }
    }

    /// The variable that holds an object of this kind for the whole run, if it is not the subject.
    pub(super) fn companion(&self, recipe: &Recipe) -> Object {
        Object { name: format!("other_{}", short_name(&recipe.kind)), ..self.object(recipe) }
    }

    pub(super) fn release(&self, object: &Object, made_by: usize, subject: Option<&Object>) -> Option<String> {
        if let Some((releaser, kind)) = self.kinds.get(&object.kind).and_then(|kind| kind.releaser.as_ref()) {
            let Function { name, parameters, .. } = self.function(*releaser);
            let companion = || Some(self.companion(self.recipes(kind, 1).first()?));
            let owner = subject.filter(|subject| subject.kind == *kind).cloned().or_else(companion);
            let owner = owner.map(|owner| owner.passed_as(&parameters[0].kind));
            let owner = owner.or_else(|| self.presets(&parameters[0], kind).into_iter().next())?;
            return Some(format!("{name}({owner}, {});", object.passed_as(&parameters[1].kind)));
        }
        let Some(destructor) = self.destructor(&object.kind, made_by, object.is_by_value) else {
            return (!object.is_by_value).then(|| format!("{}({});", self.deallocator(), object.name));
        };
        let destructor = self.function(destructor);
        let nothing = |one: &Parameter| if one.kind.pointee().is_some() { ", NULL" } else { ", 0" };
        let others: String = destructor.parameters[1..].iter().map(nothing).collect();
        Some(format!("{}({}{others});", destructor.name, object.passed_as(&destructor.parameters[0].kind)))
    }

    pub(super) fn held(&self, object: &Object, maker: &Maker, subject: Option<&Object>) -> Option<Held> {
        let (declared, test) = (self.made_type(maker)?.declaring(&object.name), liveness(object));
        let declaration = match object.is_by_value {
            true => format!("{declared} = {{0}};\nint {test} = 0;"),
            false => format!("{declared} = NULL;"),
        };
        let is_part = subject.is_some_and(|subject| self.belongs_to(&object.kind, &subject.kind));
        Some(Held { declaration, test, release: self.release(object, maker.function, subject), is_part })
    }
}

/// Such as `pack_state` for `Pack_state_s`.
pub(super) fn short_name(kind: &str) -> String {
    let parts = kind.split('_').filter(|part| !["", "s", "t", "struct"].contains(part));
    parts.collect::<Vec<_>>().join("_").to_lowercase()
}

pub(super) fn liveness(object: &Object) -> String {
    if object.is_by_value { format!("has_{}", object.name) } else { object.name.clone() }
}
