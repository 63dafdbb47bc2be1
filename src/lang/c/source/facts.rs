//! What a function's body says about where its values go, as a plain list.

use std::collections::BTreeSet;

/// A variable, or the result of a call, which counts as one; or something that is reached through it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Term {
    pub variable: usize,
    pub is_inside: bool,
    /// Inside it, but nothing is loaded: the same allocation.
    pub is_address: bool,
}

#[derive(Clone, Default)]
pub(super) struct Value {
    pub terms: Vec<Term>,
    /// The field that it is read from.
    pub field: Option<String>,
    pub constants: Vec<i64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Test {
    Truth,
    Equal,
    Order,
    Mask,
    /// `x -= 16`, which makes room for more values than are compared.
    Adjusted,
    Computed,
    Subscript,
}

pub(super) enum Fact {
    Assign {
        variable: usize,
        value: Value,
    },
    /// With no terms, the target is a global.
    Store {
        target: Value,
        value: Value,
        is_pointer: bool,
        /// The whole of what the target points to is overwritten. A number counts only outside any branch.
        is_whole: bool,
        is_record: bool,
    },
    Load(Value),
    Call {
        callee: String,
        is_indirect: bool,
        arguments: Vec<Value>,
        result: usize,
    },
    Return {
        value: Value,
        is_nested: bool,
    },
    /// `is_guard` says that the function leaves, or corrects the value, if the test holds.
    Test {
        value: Value,
        test: Test,
        constant: Option<i64>,
        is_guard: bool,
    },
}

/// A function, or a global variable, which may hold pointers to functions.
#[derive(Default)]
pub struct Body {
    pub name: String,
    pub file: String,
    pub is_static: bool,
    pub is_function: bool,
    pub is_inline: bool,
    pub is_extern: bool,
    /// Functions and globals.
    pub mentions: BTreeSet<String>,
    pub(super) lines: (u32, u32),
    /// The first and last lines of the simple statements that take several.
    pub(super) long_statements: Vec<(u32, u32)>,
    pub(super) parameters: Vec<String>,
    /// The parameters come first.
    pub(super) variables: usize,
    pub(super) facts: Vec<Fact>,
    /// Its string literals and short arrays of bytes, as C writes them.
    pub(super) words: Vec<String>,
    /// The functions that it calls after each word, by that word's position, and before the next.
    pub(super) calls_after_words: Vec<(usize, String)>,
}
