//! What each function needs, and which ones go with each kind of object.

use std::collections::{BTreeMap, BTreeSet};

use super::arguments::{Role, kind_of, may_be_null};
use super::callbacks::READS;
use crate::lang::c::source::{Function, Library, Shape, Use, words};

/// The strongest first.
pub(super) const RELEASES: [&str; 4] = [
    "unref decref",
    "*free *destroy *delete del *release dispose",
    "end cleanup fini finalize deinit term terminate uninit clear",
    "*close",
];
pub(super) const INITIALISES: &str = "*init initialize initialise";
pub(super) const BEGINS: &str = "*open create new setup begin start";
const HANDS_OVER: &str = "detach take pop steal extract";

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
    /// With no destructor of its own: one that takes the object that it was made from first, and that object's kind.
    pub releaser: Option<(usize, String)>,
}

pub(super) struct Catalog<'a> {
    pub library: &'a Library,
    /// By function.
    pub roles: Vec<Vec<Role>>,
    pub kinds: BTreeMap<String, Kind>,
    /// The objects that makers do without, by function and position.
    pub nulls: BTreeSet<(usize, usize)>,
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

/// As in `free_page` or `ReleasePage`, where the verb comes before the name of the object's type.
pub(super) fn is_named_to_free(function: &Function, kind: &str) -> bool {
    let (mut name, kind) = (words::of(&function.name), kind.to_lowercase());
    let nouns = name.iter().rev().take_while(|word| kind.contains(word.as_str())).count();
    name.truncate(name.len() - nouns);
    nouns > 0 && name.last().is_some_and(|verb| RELEASES[..2].iter().any(|verbs| words::is_listed(verb, verbs)))
}

/// The name without its verb, such as `pack` for `packEnd`.
pub(super) fn stem(destructor: &Function) -> Vec<String> {
    let is_verb = |word: &String| RELEASES.iter().any(|verbs| words::is_listed(word, verbs));
    words::of(&destructor.name).into_iter().take_while(|word| !is_verb(word)).collect()
}

impl<'a> Catalog<'a> {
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

    pub fn feeds_input(&self, feeder: usize) -> bool {
        let name = &self.function(feeder).name;
        words::has(name, READS) || !words::has(name, "output sink writer")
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
                    || self.nulls.contains(&(function, position))
                    || !self.presets(parameter, name).is_empty()
                    || (is_unowned && position > 0 && may_be_null(parameter));
                (!is_at_hand && !kind.is_some_and(|kind| is_made(position, kind))).then_some((position, name.as_str()))
            }
            _ => None,
        });
        needed.collect()
    }

    /// Whether it is made only from an object of the `owner`'s kind, which is also needed to release it.
    pub fn belongs_to(&self, kind: &str, owner: &str) -> bool {
        self.kinds.get(kind).and_then(|kind| kind.releaser.as_ref()).is_some_and(|(_, own)| own == owner)
    }

    pub fn is_releaser(&self, function: usize) -> bool {
        self.kinds.values().any(|kind| kind.releaser.as_ref().is_some_and(|(own, _)| *own == function))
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
            let shared = words::of(&destructor.name).iter().filter(|word| name.contains(word)).count();
            let rank = release_rank(destructor).unwrap_or(RELEASES.len());
            (std::cmp::Reverse(likeness), rank, std::cmp::Reverse(shared), destructor.name.len())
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
