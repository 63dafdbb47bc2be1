//! Sorts an API's functions into those that make, feed and release each kind of object.

use std::collections::{BTreeMap, BTreeSet};

use super::arguments::{Role, handle_of, kind_of, may_be_null, roles_of};
use super::callbacks::reads;
use super::roles::{
    BEGINS, Catalog, INITIALISES, Maker, RELEASES, Way, is_named_to_free, release_rank, seems_handed_over,
};
use crate::lang::c::source::{Field, Library, Parameter, Shape, Use, words};

const FEEDS: &str = "input output source sink reader writer io stream file";

impl<'a> Catalog<'a> {
    pub fn of(library: &'a Library) -> Self {
        let roles = library.functions.iter().map(|function| roles_of(function, library)).collect();
        let mut catalog = Self { library, roles, kinds: BTreeMap::new(), nulls: BTreeSet::new() };
        let usable: Vec<_> = (0..library.functions.len()).filter(|function| catalog.is_usable(*function)).collect();
        for function in usable.iter().copied() {
            if let Some(kind) = catalog.destroyed_by(function) {
                catalog.kinds.entry(kind).or_default().destructors.push(function);
            } else if let Some(kind) = catalog.fed_by(function) {
                catalog.kinds.entry(kind).or_default().feeders.push(function);
            } else {
                for (kind, maker) in catalog.made_by(function, INITIALISES) {
                    catalog.kinds.entry(kind).or_default().makers.push(maker);
                }
            }
        }
        // A struct that nothing seems to initialise may have a function that opens it.
        let has_maker =
            |catalog: &Self, kind: &String| catalog.kinds.get(kind).is_some_and(|kind| !kind.makers.is_empty());
        let late: Vec<_> = usable.iter().flat_map(|function| catalog.made_by(*function, BEGINS)).collect();
        for (kind, maker) in late.into_iter().filter(|(kind, _)| !has_maker(&catalog, kind)).collect::<Vec<_>>() {
            catalog.kinds.entry(kind).or_default().makers.push(maker);
        }
        catalog.add_unlikely_destructors(&usable);
        catalog.add_parsers(&usable);
        catalog.own_the_unexplained();
        catalog.own_the_counted();
        catalog.add_releasers(&usable);
        // Its `init` would leave a table of callbacks empty, and the caller is meant to fill it in.
        let is_table =
            |fields: &Vec<Field>| fields.iter().filter(|one| one.kind.callback().is_some()).count() * 2 > fields.len();
        catalog.kinds.retain(|name, kind| {
            let is_only_wiped =
                kind.makers.iter().all(|maker| maker.is_by_value() && catalog.roles[maker.function].len() == 1);
            // Likewise where a getter copies it out of another object, and a setter takes one.
            let is_shown = |maker: &Maker| {
                !maker.is_owned && matches!(maker.way, Way::Through(_)) && library.records.contains_key(name)
            };
            let is_copied_out = |maker: &Maker| {
                matches!(maker.way, Way::InPlace(1..)) && matches!(catalog.roles[maker.function][0], Role::Object(_))
            };
            let is_plain = (is_only_wiped && library.records.get(name).is_some_and(is_table))
                || kind.makers.iter().all(|maker| is_copied_out(maker) || is_shown(maker));
            !(kind.destructors.is_empty() && kind.feeders.is_empty() && is_plain)
        });
        let Self { kinds, roles, .. } = &mut catalog;
        for kind in kinds.values_mut() {
            let is_allocated = kind.makers.iter().any(|maker| maker.is_owned && !maker.is_by_value());
            let reinitialises = |maker: &Maker| {
                maker
                    .output()
                    .is_some_and(|at| library.functions[maker.function].parameters[at].effects.has(Use::Reinitialised))
            };
            // Where the library allocates the object, an `init` is a second step.
            kind.makers.retain(|maker| !is_allocated || !matches!(maker.way, Way::InPlace(_)) || reinitialises(maker));
            kind.makers.sort_by_key(|maker| {
                (std::cmp::Reverse(library.functions[maker.function].weight / 64), roles[maker.function].len())
            });
            kind.feeders.sort_by_key(|feeder| {
                !roles[*feeder].iter().any(|role| matches!(role, Role::Bytes(_) | Role::Room(_)))
            });
        }
        catalog.add_nulls();
        catalog
    }

    /// Every maker of an object may take one that cannot be had, such as an allocator, or a parent of its own kind.
    fn add_nulls(&mut self) {
        let is_optional = |parameter: &Parameter| {
            let is_used = [Use::Read, Use::Written, Use::Freed].into_iter().any(|used| parameter.effects.has(used));
            may_be_null(parameter) || (parameter.kind.pointee().is_some() && !is_used)
        };
        for (name, kind) in self.kinds.iter().filter(|(_, kind)| !kind.destructors.is_empty()) {
            let is_unmade = self.recipes(name, 0).is_empty();
            for function in kind.makers.iter().filter(|maker| is_unmade && maker.is_owned).map(|maker| maker.function) {
                let lacking = self.needs(function).into_iter().filter(|(_, needed)| self.recipes(needed, 1).is_empty());
                let positions: Vec<_> = lacking.map(|(position, _)| position).collect();
                if positions.iter().all(|position| is_optional(&self.function(function).parameters[*position])) {
                    self.nulls.extend(positions.into_iter().map(|position| (function, position)));
                }
            }
        }
    }

    /// For an object with no other: one that also takes a switch or a callback, or one that only its name shows.
    fn add_unlikely_destructors(&mut self, usable: &[usize]) {
        for index in usable.iter().copied() {
            let function = self.function(index);
            let [Role::Object(name), others @ ..] = &self.roles[index][..] else { continue };
            let can_be_zero = others.iter().all(|role| matches!(role, Role::Number | Role::Callback | Role::Context));
            let ends_it = function.parameters[0].effects.has(Use::Freed) || others.is_empty();
            let is_named = is_named_to_free(function, name)
                || words::of(&function.name)
                    .last()
                    .is_some_and(|last| RELEASES.iter().any(|verbs| words::is_listed(last, verbs)));
            if let Some(kind) = self.kinds.get_mut(name).filter(|kind| kind.destructors.is_empty()) {
                kind.destructors.extend((can_be_zero && ends_it && is_named).then_some(index));
            }
        }
    }

    /// A struct that is made only from another of its kind has a first one, which some function fills from data.
    fn add_parsers(&mut self, usable: &[usize]) {
        let has_destructor = |name: &String| self.kinds.get(name).is_some_and(|kind| !kind.destructors.is_empty());
        let named = usable.iter().flat_map(|function| self.made_by(*function, "parse load read decode"));
        let named = named.filter(|(name, maker)| matches!(maker.way, Way::InPlace(_)) && has_destructor(name));
        // As in `parser_init(data, size, &parser, &first_item)`.
        let beside_parser = |index: &usize| {
            let (function, roles) = (self.function(*index), &self.roles[*index]);
            let [Role::Bytes(_), .., Role::Object(_), Role::Object(name)] = &roles[..] else { return None };
            let is_filled =
                function.parameters.last()?.effects.has(Use::Written) && self.library.records.contains_key(name);
            let maker = Maker { function: *index, way: Way::InPlace(roles.len() - 1), is_owned: true };
            (is_filled && words::has(&function.name, INITIALISES)).then(|| (name.clone(), maker))
        };
        let is_unmade = |(name, _): &(String, Maker)| {
            let own = Role::Object(name.clone());
            let takes_another = |maker: &Maker| {
                self.roles[maker.function]
                    .iter()
                    .enumerate()
                    .any(|(at, role)| *role == own && maker.output() != Some(at))
            };
            self.kinds
                .get(name)
                .is_none_or(|kind| kind.makers.iter().all(|maker| !maker.is_owned || takes_another(maker)))
        };
        let found: Vec<_> = named.chain(usable.iter().filter_map(beside_parser)).filter(is_unmade).collect();
        for (name, maker) in found {
            self.kinds.entry(name).or_default().makers.push(maker);
        }
    }

    /// As in `page_destroy(book, page)`, where `page_create(book)` has made it.
    fn add_releasers(&mut self, usable: &[usize]) {
        for index in usable.iter().copied() {
            let (function, roles) = (self.function(index), self.roles[index].clone());
            let [Role::Object(owner), Role::Object(name) | Role::ObjectOut(name)] = &roles[..] else { continue };
            let effects = &function.parameters[1].effects;
            let frees =
                effects.has(Use::Freed) || (matches!(roles[1], Role::ObjectOut(_)) && effects.has(Use::Emptied));
            // An allocator behind a pointer hides what is freed.
            let frees = frees || is_named_to_free(function, name);
            // Such as the options that it was parsed with, which hold the allocator.
            let has_preset = !self.presets(&function.parameters[0], owner).is_empty();
            let makes = |maker: &&Maker| {
                let (made_by, needs) = (self.function(maker.function), self.needs(maker.function));
                let is_from_owner = (maker.is_owned || words::has(&made_by.name, "create new *alloc *open"))
                    && matches!(needs[..], [(0, only)] if only == owner);
                maker.way == Way::Returned && (is_from_owner || (has_preset && needs.is_empty()))
            };
            let Some(kind) = self.kinds.get(name).filter(|kind| kind.destructors.is_empty()) else { continue };
            let makers: Vec<_> =
                kind.makers.iter().filter(makes).map(|one| Maker { is_owned: true, ..one.clone() }).collect();
            if (frees || has_preset) && owner != name && !makers.is_empty() && release_rank(function).is_some() {
                let releaser = Some((index, owner.clone()));
                self.kinds.entry(name.clone()).and_modify(|kind| (kind.makers, kind.releaser) = (makers, releaser));
            }
        }
    }

    /// What has a destructor is made somewhere, although an allocator behind a pointer may hide where.
    fn own_the_unexplained(&mut self) {
        let stands_alone = |index: &usize| {
            let function = self.function(*index);
            self.needs(*index).is_empty()
                && function.returns.pointee().is_some_and(|pointee| !pointee.is_const)
                && !words::has(&function.name, "get default global current")
        };
        let alone: Vec<_> = (0..self.roles.len()).filter(stands_alone).collect();
        for kind in self.kinds.values_mut() {
            if !kind.destructors.is_empty() && kind.makers.iter().all(|maker| !maker.is_owned) {
                kind.makers.iter_mut().for_each(|maker| maker.is_owned = alone.contains(&maker.function));
            }
        }
    }

    /// A function that takes a reference to what it gives leaves that reference to the caller.
    fn own_the_counted(&mut self) {
        let library = self.library;
        let takes_reference = |index: &usize| {
            let name = words::of(&library.definitions[*index].name);
            name.last().is_some_and(|last| words::is_listed(last, "ref incref retain addref"))
        };
        for maker in self.kinds.values_mut().flat_map(|kind| &mut kind.makers).filter(|one| one.way == Way::Returned) {
            let function = &library.functions[maker.function];
            let is_query =
                function.parameters.len() == 1 && function.returns.pointee().is_some_and(|one| !one.is_const);
            maker.is_owned |=
                is_query && library.definitions[function.definition].refers_to.iter().any(takes_reference);
        }
    }

    fn destroyed_by(&self, index: usize) -> Option<String> {
        let function = self.function(index);
        let kind = match &self.roles[index][..] {
            [Role::Object(kind) | Role::ObjectOut(kind)] => kind,
            // It can release other objects at the same time.
            [Role::ObjectOut(kind), others @ ..] if others.iter().all(|role| matches!(role, Role::ObjectOut(_))) => {
                return release_rank(function).is_some_and(|rank| rank < 2).then(|| kind.clone());
            }
            _ => return None,
        };
        let effects = &function.parameters[0].effects;
        let is_named = release_rank(function).is_some() && !words::has(&function.name, INITIALISES);
        let frees = effects.has(Use::Freed) && function.returns.pointee().is_none();
        let is_last_word = words::of(&function.name)
            .last()
            .is_some_and(|last| RELEASES[..3].iter().any(|verbs| words::is_listed(last, verbs)));
        let is_handle = function.parameters[0].kind.is_integer();
        (frees || function.only_frees() || (is_named && (effects.has(Use::Emptied) || is_last_word || is_handle)))
            .then(|| kind.clone())
    }

    fn fed_by(&self, index: usize) -> Option<String> {
        let (function, roles) = (self.function(index), &self.roles[index]);
        let Role::Object(kind) = roles.first()? else { return None };
        let is_channel = |(role, parameter): (&Role, &Parameter)| {
            matches!(role, Role::Bytes(_) | Role::Room(_) | Role::Text | Role::Stream | Role::Callback)
                && parameter.effects.has(Use::Kept)
        };
        let gives_input = |(role, parameter): (&Role, &Parameter)| {
            *role == Role::Callback && reads(parameter) && parameter.effects.has(Use::Kept)
        };
        let is_named = words::has(&function.name, "set attach")
            && (words::has(&function.name, FEEDS) || roles.iter().zip(&function.parameters).any(gives_input));
        (is_named && roles.iter().zip(&function.parameters).any(is_channel)).then(|| kind.clone())
    }

    fn made_by(&self, index: usize, verbs: &str) -> Vec<(String, Maker)> {
        let function = self.function(index);
        let maker = |way, is_owned| Maker { function: index, way, is_owned };
        let mut made = Vec::new();
        if let Some(kind) = kind_of(&function.returns, self.library) {
            made.push(match function.returns.shape {
                Shape::Record(_) => (kind, maker(Way::ReturnedByValue, true)),
                Shape::Integer { .. } => (kind, maker(Way::ReturnedByValue, words::has(&function.name, BEGINS))),
                _ => (kind, maker(Way::Returned, seems_handed_over(function))),
            });
        }
        let first = self.roles[index].iter().position(|role| matches!(role, Role::Object(_)));
        for (position, (role, parameter)) in self.roles[index].iter().zip(&function.parameters).enumerate() {
            let is_named = Some(position) == first && words::has(&function.name, verbs);
            let is_wiped = parameter.effects.has(Use::Reinitialised) && !words::has(&function.name, "reset clear");
            match role {
                Role::ObjectOut(kind) => made.push((
                    kind.clone(),
                    maker(Way::Through(position), !words::has(&function.name, "get find peek lookup")),
                )),
                Role::Object(kind)
                    if parameter.kind.pointee().is_some_and(|one| handle_of(one, self.library).is_some()) =>
                {
                    let is_opened = words::has(&function.name, BEGINS) && parameter.effects.has(Use::Written);
                    made.extend(is_opened.then(|| (kind.clone(), maker(Way::InPlace(position), true))));
                }
                Role::Object(kind) if (is_named || is_wiped) && self.library.records.contains_key(kind) => {
                    let is_writable = parameter.kind.pointee().is_some_and(|pointee| !pointee.is_const)
                        && parameter.effects.has(Use::Written);
                    made.extend(is_writable.then(|| (kind.clone(), maker(Way::InPlace(position), true))));
                }
                _ => {}
            }
        }
        made
    }
}
