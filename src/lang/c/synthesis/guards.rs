//! The tests that an object must pass before a function is given it, as with the values of a tagged union.

use super::Role;
use super::building::Object;
use super::roles::Catalog;
use crate::lang::c::source::{ARGUMENT, Function, Library, words};

const MAX_DEPTH: usize = 3;

/// The functions that say whether an object is of some type, each with that type's word.
pub fn predicates<'a>(
    library: &'a Library,
    of: &'a Function,
    position: usize,
) -> impl Iterator<Item = (&'a Function, String)> {
    let shape = of.parameters[position].kind.pointee().map(|pointee| &pointee.shape);
    library.functions.iter().filter_map(move |other| {
        let [only] = &other.parameters[..] else { return None };
        let is_alike = shape.is_some() && only.kind.pointee().map(|pointee| &pointee.shape) == shape;
        match &words::of(&other.name).get(..).filter(|_| is_alike && other.returns.is_scalar())? {
            [.., verb, word] if verb == "is" || verb == "isa" => Some((other, word.clone())),
            _ => None,
        }
    })
}

impl Catalog<'_> {
    /// In the order in which they may be tested.
    pub(super) fn guards(&self, function: usize, position: usize, object: &Object) -> Vec<String> {
        let (function, mut conditions) = (self.function(function), Vec::new());
        self.asserted(function, position, 0, &mut conditions);
        let name = words::of(&function.name);
        let parameter = function.parameters[position].name.to_lowercase();
        // As in `x_get_list_size(list)`, and in `x_list_size(item)`.
        let is_named = |(_, word): &(_, String)| {
            (*word == parameter && name.contains(word)) || (position == 0 && name.len() > 2 && name[1] == *word)
        };
        let is_predicate = predicates(self.library, function, position).any(|(one, _)| one.name == function.name);
        if let Some((predicate, _)) = predicates(self.library, function, position).find(is_named) {
            let is_wanted = conditions.is_empty() && !is_predicate;
            conditions.extend(is_wanted.then(|| format!("{}({ARGUMENT})", predicate.name)));
        }
        let pointer = if object.is_by_value { format!("(&{})", object.name) } else { object.name.clone() };
        conditions.iter().map(|condition| condition.replace(ARGUMENT, &pointer)).collect()
    }

    /// A function that a condition calls may have conditions of its own.
    fn asserted(&self, function: &Function, position: usize, depth: usize, found: &mut Vec<String>) {
        for condition in function.parameters[position].conditions.iter().filter(|_| depth < MAX_DEPTH) {
            let called = words::identifiers(condition)
                .filter_map(|name| self.library.functions.iter().position(|one| one.name == name));
            for called in called.filter(|called| matches!(self.roles[*called][..], [Role::Object(_)])) {
                self.asserted(self.function(called), 0, depth + 1, found);
            }
            found.extend((!found.contains(condition)).then(|| condition.clone()));
        }
    }
}
