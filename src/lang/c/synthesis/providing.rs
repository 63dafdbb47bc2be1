//! Objects that no function makes for the caller: the library's own globals, and the items of a public struct.

use super::Role;
use super::arguments::kind_of;
use super::lengths::{is_length, is_measure};
use super::roles::Catalog;
use crate::lang::c::source::{Field, Parameter, Use};

impl<'a> Catalog<'a> {
    /// Expressions for the ready-made objects that suit a parameter, such as an encoding or a syntax.
    pub(super) fn presets(&self, parameter: &Parameter, kind: &str) -> Vec<String> {
        let has = |used| parameter.effects.has(used);
        let Some(pointee) = parameter.kind.pointee() else { return Vec::new() };
        let is_made = self.kinds.get(kind).is_some_and(|kind| !kind.destructors.is_empty());
        // What one input wrote to a global would still be there for the next.
        let may_change =
            !pointee.is_const && has(Use::Written) && (parameter.shown.named.is_empty() || has(Use::Reinitialised));
        if is_made || may_change || has(Use::Freed) {
            return Vec::new();
        }
        let globals =
            self.library.globals.iter().filter(|one| kind_of(&one.kind, self.library).as_deref() == Some(kind));
        let pointers =
            globals.map(|one| format!("{}{}", if one.kind.pointee().is_some() { "" } else { "&" }, one.name));
        let pointers: Vec<_> = pointers.collect();
        // A test may name one by value, to copy it.
        let shown = parameter.shown.named.iter().filter(|_| !pointers.is_empty()).take(2).cloned();
        shown.chain(pointers.clone()).collect()
    }

    /// The field of `owner` that points to items of this kind, and the one that counts them.
    pub(super) fn array_in(&self, owner: &str, kind: &str) -> Option<(&'a Field, &'a Field)> {
        let is_made = self.kinds.get(kind).is_some_and(|kind| kind.makers.iter().any(|maker| maker.is_owned));
        let is_array = |items: &Field, count: &Field| {
            let holds = items.kind.pointee().is_some_and(|one| one.pointee().is_none());
            holds
                && kind_of(&items.kind, self.library).as_deref() == Some(kind)
                && count.kind.is_integer()
                && is_length(&count.name)
        };
        let pairs = || self.library.records.get(owner).into_iter().flat_map(|fields| fields.windows(2));
        let named_alike = pairs().flat_map(|pair| [(&pair[0], &pair[1]), (&pair[1], &pair[0])]);
        let stem = |items: &Field| items.name.trim_end_matches('s').to_lowercase();
        let mut named_alike = named_alike.filter(|(items, count)| count.name.to_lowercase().contains(&stem(items)));
        let plain = || pairs().map(|pair| (&pair[0], &pair[1])).find(|(items, count)| is_array(items, count));
        named_alike.find(|(items, count)| is_array(items, count)).or_else(plain).filter(|_| !is_made && owner != kind)
    }

    /// If this parameter is an array of plain structs for the library to fill, the position of their count.
    pub(super) fn count_of(&self, function: usize, position: usize) -> Option<usize> {
        let [Role::Object(kind), Role::Number | Role::Cell, ..] = &self.roles[function][position..] else {
            return None;
        };
        let [items, count, ..] = &self.function(function).parameters[position..] else { return None };
        let is_plain = self.library.records.contains_key(kind) && !self.kinds.contains_key(kind);
        let is_filled = items.effects.has(Use::Written) && items.effects.has(Use::Subscript);
        (is_plain && is_filled && is_measure(&count.name)).then_some(position + 1)
    }

    /// Whether a function takes an item of the `owner`'s, and needs no other object.
    pub(super) fn works_on_item(&self, function: usize, owner: &str) -> bool {
        let is_item = |role: &Role| matches!(role, Role::Object(kind) if self.array_in(owner, kind).is_some());
        self.needs(function).is_empty() && self.roles[function].iter().any(is_item)
    }
}
