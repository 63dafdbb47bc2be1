//! Which functions create, feed, process and free each kind of object.

use std::collections::BTreeMap;

use super::arguments::{Role, handle_of, kind_of, may_be_null, roles_of};
use super::callbacks::READS;
use crate::lang::c::source::{Field, Function, Library, Shape, Use, words};

/// The strongest first.
const RELEASES: [&str; 4] = [
    "unref decref",
    "*free *destroy *delete del *release dispose",
    "end cleanup fini finalize deinit term terminate uninit clear",
    "*close",
];
const INITIALISES: &str = "*init initialize initialise";
pub(super) const BEGINS: &str = "*open create new setup begin start";
const HANDS_OVER: &str = "detach take pop steal extract";
const FEEDS: &str = "input output source sink reader writer io stream file";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Way {
    Returned,
    ReturnedByValue,
    /// Returned through the `T **` at this position.
    Through(usize),
    /// In the caller's struct at this position.
    InPlace(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Maker {
    pub function: usize,
    pub way: Way,
    /// Whether the caller seems to own what it gives.
    pub is_owned: bool,
}

#[derive(Default)]
pub(super) struct Kind {
    /// Those that lead to most code first.
    pub makers: Vec<Maker>,
    pub destructors: Vec<usize>,
    /// Each gives an object its input or its output, and is called once.
    pub feeders: Vec<usize>,
}

pub(super) struct Catalog<'a> {
    pub library: &'a Library,
    /// By function.
    pub roles: Vec<Vec<Role>>,
    pub weights: Vec<u32>,
    pub kinds: BTreeMap<String, Kind>,
}

impl Maker {
    pub fn is_by_value(&self) -> bool {
        matches!(self.way, Way::InPlace(_) | Way::ReturnedByValue)
    }

    pub fn output(&self) -> Option<usize> {
        if let Way::Through(position) | Way::InPlace(position) = self.way { Some(position) } else { None }
    }
}

pub(super) fn seems_handed_over(function: &Function) -> bool {
    let is_const = function.returns.pointee().is_some_and(|pointee| pointee.is_const);
    // Without an object to hold it, what is new can only be the caller's.
    let takes_object = function.parameters.iter().any(|one| {
        one.kind.pointee().is_some_and(|to| matches!(to.shape, Shape::Record(_)))
            && one.effects.has(Use::Kept) | one.effects.has(Use::Emptied)
    });
    let is_only_holder =
        function.outcomes.is_new && !takes_object && !words::has(&function.name, "add get insert append set");
    !is_const && (function.outcomes.is_fresh || is_only_holder || words::has(&function.name, HANDS_OVER))
}

/// A header may declare what only its macros and the library itself are meant to call.
pub(super) fn is_private(function: &Function) -> bool {
    function.name.starts_with('_') || function.name.contains("__")
}

pub(super) fn release_rank(function: &Function) -> Option<usize> {
    RELEASES.iter().position(|verbs| words::has(&function.name, verbs))
}

/// The name without its verb, such as `pack` for `packEnd`.
pub(super) fn stem(destructor: &Function) -> Vec<String> {
    let is_verb = |word: &String| RELEASES.iter().any(|verbs| words::is_listed(word, verbs));
    words::of(&destructor.name).into_iter().take_while(|word| !is_verb(word)).collect()
}

impl<'a> Catalog<'a> {
    pub fn of(library: &'a Library) -> Self {
        let roles = library.functions.iter().map(|function| roles_of(function, library)).collect();
        let weights = library.functions.iter().map(|function| library.weight(function)).collect();
        let mut catalog = Self { library, roles, weights, kinds: BTreeMap::new() };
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
        // What has a destructor and nothing else to make it is often filled by a parser.
        let parsed = usable.iter().flat_map(|function| catalog.made_by(*function, "parse load read decode"));
        let is_unmade = |(name, _): &(String, Maker)| {
            let own = Role::Object(name.clone());
            let takes_another = |maker: &Maker| {
                catalog.roles[maker.function]
                    .iter()
                    .enumerate()
                    .any(|(at, role)| *role == own && maker.output() != Some(at))
            };
            catalog.kinds.get(name).is_some_and(|kind| {
                !kind.destructors.is_empty() && kind.makers.iter().all(|maker| !maker.is_owned || takes_another(maker))
            })
        };
        for (kind, maker) in
            parsed.filter(|(_, maker)| matches!(maker.way, Way::InPlace(_))).filter(is_unmade).collect::<Vec<_>>()
        {
            catalog.kinds.entry(kind).or_default().makers.push(maker);
        }
        catalog.own_the_unexplained();
        catalog.own_the_counted();
        // Its `init` would leave a table of callbacks empty, and the caller is meant to fill it in.
        let is_table =
            |fields: &Vec<Field>| fields.iter().filter(|one| one.kind.callback().is_some()).count() * 2 > fields.len();
        catalog.kinds.retain(|name, kind| {
            let is_only_wiped =
                kind.makers.iter().all(|maker| maker.is_by_value() && catalog.roles[maker.function].len() == 1);
            // Likewise where a getter copies it out of another object, and a setter takes one.
            let is_copied_out = |maker: &Maker| {
                matches!(maker.way, Way::InPlace(1..)) && matches!(catalog.roles[maker.function][0], Role::Object(_))
            };
            let is_plain = (is_only_wiped && library.records.get(name).is_some_and(is_table))
                || kind.makers.iter().all(is_copied_out);
            !(kind.destructors.is_empty() && kind.feeders.is_empty() && is_plain)
        });
        let Self { kinds, weights, roles, .. } = &mut catalog;
        for kind in kinds.values_mut() {
            let is_allocated = kind.makers.iter().any(|maker| maker.is_owned && !maker.is_by_value());
            let reinitialises = |maker: &Maker| {
                maker
                    .output()
                    .is_some_and(|at| library.functions[maker.function].parameters[at].effects.has(Use::Reinitialised))
            };
            // Where the library allocates the object, an `init` is a second step.
            kind.makers.retain(|maker| !is_allocated || !matches!(maker.way, Way::InPlace(_)) || reinitialises(maker));
            kind.makers
                .sort_by_key(|maker| (std::cmp::Reverse(weights[maker.function] / 64), roles[maker.function].len()));
            kind.feeders.sort_by_key(|feeder| {
                !roles[*feeder].iter().any(|role| matches!(role, Role::Bytes(_) | Role::Room(_)))
            });
        }
        catalog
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

    pub fn function(&self, index: usize) -> &'a Function {
        &self.library.functions[index]
    }

    pub fn is_usable(&self, function: usize) -> bool {
        let (roles, last) = (&self.roles[function], self.function(function).parameters.last());
        let is_like_printf = last.is_some_and(|format| format.effects.has(Use::Format));
        !is_private(self.function(function))
            && !roles.contains(&Role::Unsupported)
            && (!self.function(function).is_variadic || is_like_printf)
    }

    fn destroyed_by(&self, index: usize) -> Option<String> {
        let ([Role::Object(kind) | Role::ObjectOut(kind)], function) = (&self.roles[index][..], self.function(index))
        else {
            return None;
        };
        let effects = &function.parameters[0].effects;
        let is_named = release_rank(function).is_some() && !words::has(&function.name, INITIALISES);
        let frees = effects.has(Use::Freed) && function.returns.pointee().is_none();
        let is_last_word = words::of(&function.name)
            .last()
            .is_some_and(|last| RELEASES[..3].iter().any(|verbs| words::is_listed(last, verbs)));
        let is_handle = function.parameters[0].kind.is_integer();
        (frees || (is_named && (effects.has(Use::Emptied) || is_last_word || is_handle))).then(|| kind.clone())
    }

    fn fed_by(&self, index: usize) -> Option<String> {
        let (function, roles) = (self.function(index), &self.roles[index]);
        let Role::Object(kind) = roles.first()? else { return None };
        let is_channel = |(role, parameter): (&Role, &crate::lang::c::source::Parameter)| {
            matches!(role, Role::Bytes(_) | Role::Room(_) | Role::Text | Role::Stream | Role::Callback)
                && parameter.effects.has(Use::Kept)
        };
        let is_named = words::has(&function.name, "set attach") && words::has(&function.name, FEEDS);
        (is_named && roles.iter().zip(&function.parameters).any(is_channel)).then(|| kind.clone())
    }

    pub fn feeds_input(&self, feeder: usize) -> bool {
        let name = &self.function(feeder).name;
        words::has(name, READS) || !words::has(name, "output sink writer")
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

    /// The positions and kinds of the objects that a function must be given.
    pub fn needs(&self, function: usize) -> Vec<(usize, &str)> {
        let is_made = |position: usize, kind: &Kind| {
            kind.makers.iter().any(|one| one.function == function && one.output() == Some(position))
        };
        let needed = self.roles[function].iter().enumerate().filter_map(|(position, role)| match role {
            Role::Object(name) => {
                let kind = self.kinds.get(name).filter(|kind| !kind.makers.is_empty() || !kind.destructors.is_empty());
                let is_plain = kind.is_none() && self.library.records.contains_key(name);
                let parameter = &self.function(function).parameters[position];
                let is_unowned = kind.is_none_or(|kind| kind.makers.is_empty() && kind.destructors.is_empty());
                let is_at_hand = is_plain
                    || !self.presets(parameter, name).is_empty()
                    || (is_unowned && position > 0 && may_be_null(parameter));
                (!is_at_hand && !kind.is_some_and(|kind| is_made(position, kind))).then_some((position, name.as_str()))
            }
            _ => None,
        });
        needed.collect()
    }

    pub fn frees_itself(&self, destructor: usize) -> bool {
        self.function(destructor).parameters[0].effects.has(Use::Freed)
            || matches!(self.roles[destructor][0], Role::ObjectOut(_))
    }

    /// The destructor that goes with a function. One struct may serve several families, such as packing and unpacking.
    pub fn destructor(&self, kind: &str, function: usize, is_by_value: bool) -> Option<usize> {
        let all = &self.kinds.get(kind)?.destructors;
        let has_freeing = all.iter().any(|one| self.frees_itself(*one));
        let fits = |one: &&usize| {
            if is_by_value { !self.frees_itself(**one) } else { self.frees_itself(**one) || !has_freeing }
        };
        let name = words::of(&self.function(function).name);
        let rank = |one: &&usize| {
            let (destructor, stem) = (self.function(**one), stem(self.function(**one)));
            let likeness = if name.starts_with(&stem) { stem.len() } else { 0 };
            (std::cmp::Reverse(likeness), release_rank(destructor).unwrap_or(RELEASES.len()), destructor.name.len())
        };
        all.iter().filter(fits).min_by_key(rank).copied()
    }

    /// Whether a function's name ties it to another family of the same struct.
    pub fn is_foreign(&self, kind: &str, function: usize, destructor: Option<usize>, is_by_value: bool) -> bool {
        let Some((own, theirs)) = destructor.zip(self.destructor(kind, function, is_by_value)) else { return false };
        let their_stem = stem(self.function(theirs));
        their_stem != stem(self.function(own)) && words::of(&self.function(function).name).starts_with(&their_stem)
    }

    /// The library's own `free`, if it has one.
    pub fn deallocator(&self) -> &str {
        let frees = |function: &&Function| match &function.parameters[..] {
            [only] => {
                only.kind.pointee().is_some_and(|pointee| pointee.is_byte())
                    && only.effects.has(Use::Freed)
                    && function.returns.pointee().is_none()
                    && kind_of(&only.kind, self.library).is_none()
            }
            _ => false,
        };
        self.library.functions.iter().find(frees).map_or("free", |function| &function.name)
    }

    /// Functions that ready the library as a whole.
    pub fn start_up(&self) -> Vec<usize> {
        let is_start = |index: &usize| {
            let function = self.function(*index);
            function.parameters.is_empty()
                && function.returns.pointee().is_none()
                && kind_of(&function.returns, self.library).is_none()
                && (words::has(&function.name, INITIALISES) || words::has(&function.name, "setup startup"))
                && !words::has(&function.name, "deinit uninit is")
        };
        (0..self.roles.len()).filter(is_start).collect()
    }
}
