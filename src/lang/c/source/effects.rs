//! What each function does with its arguments, its callees' doings included.
//!
//! The order of statements is ignored, so these are good guesses. The search tries the others when one is wrong.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::facts::Test;

const MAX_CONSTANTS: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Use {
    Read,
    Written,
    Freed,
    /// Something that it leads to is freed.
    Emptied,
    /// The pointer is stored, and so outlives the call.
    Kept,
    /// What it points to is copied whole, with the pointers in that.
    Copied,
    /// What it points to is overwritten before anything is read.
    #[serde(rename = "StartsAfresh")]
    Reinitialised,
    /// A function of `string.h` looks for its NUL.
    String,
    /// What it points to is compared with NUL.
    Terminated,
    Path,
    Mode,
    Format,
    SizesAllocation,
    Computed,
    Subscript,
}

/// How a number is tested.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tests {
    pub equals: BTreeSet<i64>,
    pub bounds: BTreeSet<i64>,
    pub mask: i64,
    pub is_flag: bool,
    /// The function turns it away, or corrects it, when it is too large or too small.
    pub is_validated: bool,
    pub has_open_bound: bool,
    pub is_adjusted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effects {
    pub uses: BTreeSet<Use>,
    pub tests: Tests,
    /// The fields that it is stored in.
    pub fields: BTreeSet<String>,
}

/// What a function returns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcomes {
    /// It may be newly allocated memory.
    pub is_new: bool,
    /// No other pointer to that memory is kept.
    pub is_fresh: bool,
    pub constants: BTreeSet<i64>,
    /// What it returns when no branch has left early.
    pub usual: Option<i64>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Summary {
    pub parameters: Vec<Effects>,
    pub outcomes: Outcomes,
    /// The parameters that the result may be, or lie inside.
    pub result: Origins,
}

/// What is learnt about fields, by their names alone.
#[derive(Default)]
pub(super) struct Fields {
    /// The library allocates or frees what these point to.
    pub owned: BTreeSet<String>,
    pub tests: BTreeMap<String, Tests>,
}

/// A bit for each parameter, or for each call that allocates.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Origins {
    pub exact: u64,
    pub inside: u64,
    pub fresh: u64,
}

impl Effects {
    pub fn has(&self, wanted: Use) -> bool {
        self.uses.contains(&wanted)
    }
}

pub(super) fn add_few(own: &mut BTreeSet<i64>, more: impl IntoIterator<Item = i64>) {
    for constant in more {
        if own.len() < MAX_CONSTANTS {
            own.insert(constant);
        }
    }
}

impl Tests {
    /// Whether it is tested for being zero or NULL.
    pub fn has_zero(&self) -> bool {
        self.is_flag || self.equals.contains(&0)
    }

    pub fn add(&mut self, other: &Self) {
        add_few(&mut self.equals, other.equals.iter().copied());
        add_few(&mut self.bounds, other.bounds.iter().copied());
        self.mask |= other.mask;
        self.is_flag |= other.is_flag;
        self.is_validated |= other.is_validated;
        self.has_open_bound |= other.has_open_bound;
        self.is_adjusted |= other.is_adjusted;
    }

    pub(super) fn note(&mut self, test: Test, constant: Option<i64>, is_guard: bool) {
        match test {
            Test::Truth => self.is_flag = true,
            Test::Equal => add_few(&mut self.equals, constant),
            Test::Mask => self.mask |= constant.unwrap_or(0).max(0),
            Test::Adjusted => self.is_adjusted |= constant.is_some(),
            Test::Order => {
                add_few(&mut self.bounds, constant);
                self.is_validated |= is_guard;
                self.has_open_bound |= constant.is_none();
            }
            Test::Computed | Test::Subscript => {}
        }
    }
}

impl Origins {
    pub fn or(self, other: Self) -> Self {
        Self { exact: self.exact | other.exact, inside: self.inside | other.inside, fresh: self.fresh | other.fresh }
    }

    pub fn inner(self) -> Self {
        Self { inside: self.exact | self.inside, ..Self::default() }
    }
}
