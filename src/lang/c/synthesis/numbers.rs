//! The values that a number may take, from how the library tests it.

use std::collections::BTreeSet;

use crate::lang::c::source::{Argument, Effects, Library, Parameter, Shape, Tests, Type, Use, words};

/// Up to this, every value is tried.
const SMALL: i64 = 64;
const WIDE: i64 = 0x7fff;
const GUESSED_MOST: i64 = 255;
pub const USUAL_SIZE: u16 = 16;
/// The second stands in for the others, and the fifth is what 64 chooses.
const USUAL_SIZES: [u16; 6] = [USUAL_SIZE, 1, 2, 4, 64, 8];
const MAX_LISTED: usize = 24;
const REALS: [&str; 9] = ["0", "1", "2", "-1", "0.5", "0.1", "1e10", "-1e10", "1e300"];

#[derive(Clone, Debug, PartialEq)]
enum Domain {
    /// The range includes 0.
    Range(i64, i64),
    /// Any value of this type.
    OneOf(String, Vec<String>),
    /// Any of these bits.
    Flags(i64),
    /// Whether a pointer is NULL or a constant, seldom or mostly.
    Null { is_usual: bool },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Number {
    domain: Domain,
    /// Nothing shows that the library means to take these values, so a crash that needs one may be the caller's fault.
    pub is_guess: bool,
    /// The size of a buffer of ours.
    pub is_room: bool,
    /// The two bytes for what most of the project's tests give, or else for no flags.
    shown: Option<u16>,
}

impl Number {
    pub(super) fn up_to(most: i64) -> Self {
        Self { domain: Domain::Range(0, most), is_guess: false, is_room: false, shown: None }
    }

    pub(super) fn room() -> Self {
        Self { is_room: true, ..Self::up_to(0xffff) }
    }

    pub(super) fn guessed(self) -> Self {
        Self { is_guess: true, ..self }
    }

    /// A number of which nothing is known is often a size or a count, which may be neither zero nor odd.
    pub fn as_size(&self) -> Option<Self> {
        let domain = Domain::OneOf("int".into(), USUAL_SIZES.map(|size| size.to_string()).into());
        (self.is_guess && self.domain == Domain::Range(0, GUESSED_MOST)).then_some(Self {
            domain,
            shown: None,
            ..*self
        })
    }

    pub(super) fn null(is_usual: bool) -> Self {
        Self { domain: Domain::Null { is_usual }, is_guess: !is_usual, ..Self::up_to(0) }
    }

    pub(super) fn one_of(kind: &Type, values: Vec<String>) -> Self {
        Self { domain: Domain::OneOf(kind.spelling.clone(), values), ..Self::up_to(0) }
    }

    /// With the constants that the project's tests give, which come first where the code leaves it to a guess.
    pub(super) fn for_parameter(parameter: &Parameter, library: &Library) -> Self {
        let Parameter { name, kind, effects, is_limited, shown, .. } = parameter;
        let plain = Self::of(kind, effects, *is_limited, library);
        let mut of_fields = effects.fields.iter().filter_map(|field| library.field_tests.get(field));
        let mask = of_fields.clone().fold(effects.tests.mask, |mask, tests| mask | tests.mask);
        let is_named_flags = kind.is_integer() && words::has(name, "*flags options opts option");
        let is_flags = is_named_flags && mask.count_ones() > 1;
        let is_compared = |tests: &Tests| tests.equals.iter().any(|value| *value != 0);
        let is_of_bits = matches!(kind.shape, Shape::Enum(_))
            && (2..=16).contains(&mask.count_ones())
            && !is_compared(&effects.tests)
            && !of_fields.any(is_compared);
        let number = match plain.domain.clone() {
            Domain::Range(_, most) if is_flags && !is_limited && mask > most && mask < i64::from(u32::MAX) => {
                Self { domain: Domain::Flags(mask), is_guess: true, ..plain }
            }
            Domain::OneOf(..) if is_of_bits && !is_limited => {
                Self { domain: Domain::Flags(mask), is_guess: true, ..plain }
            }
            Domain::Range(..) if plain.is_guess && shown.named.len() > 1 && !super::is_length(name) => {
                let values = shown.named.iter().cloned().chain((0..=2).map(|small| small.to_string()));
                Self::one_of(kind, values.collect()).guessed()
            }
            Domain::OneOf(_, values) if kind.is_integer() && !super::is_length(name) => {
                let is_guess = plain.is_guess;
                Self { is_guess, ..Self::one_of(kind, [values, shown.named.clone()].concat()) }
            }
            // The library may keep bits of its own in the same field.
            Domain::Range(..) if is_flags && mask != effects.tests.mask => plain.guessed(),
            _ => plain,
        };
        let usual = shown
            .number
            .or((is_named_flags || is_of_bits).then_some(0))
            .map(Argument::Number)
            .filter(|_| !super::is_length(name));
        Self { shown: usual.and_then(|usual| number.raw_for(&usual)), ..number }
    }

    pub fn of(kind: &Type, effects: &Effects, is_limited: bool, library: &Library) -> Self {
        let listed = |values: Vec<String>, is_guess| Self { is_guess, ..Self::one_of(kind, values) };
        let names = if let Shape::Enum(name) = &kind.shape { library.enums.get(name) } else { None };
        if let Some(mut names) = names.cloned().filter(|names| !names.is_empty()) {
            let is_end = |name: &mut String| {
                words::of(name).last().is_some_and(|last| words::is_listed(last, "count max last num end total"))
            };
            let last = names.pop_if(is_end);
            names.extend(last.filter(|_| names.is_empty()));
            return listed(names, is_limited);
        }
        let guess = Self { is_guess: true, ..Self::up_to(GUESSED_MOST) };
        if kind.is_bool() {
            return Self::up_to(1);
        } else if kind.shape == Shape::Real {
            return listed(REALS.map(String::from).into(), true);
        } else if is_limited {
            return guess;
        }
        let mut tests = effects.tests.clone();
        effects.fields.iter().filter_map(|field| library.field_tests.get(field)).for_each(|theirs| tests.add(theirs));
        let own = if tests.is_validated { &effects.tests } else { &tests };
        let is_signed = matches!(kind.shape, Shape::Integer { is_signed: true, .. } | Shape::Char);
        let constants: BTreeSet<i64> =
            own.equals.union(&own.bounds).copied().filter(|one| is_signed || *one >= 0).collect();
        let (least, most) = (constants.first().copied().unwrap_or(0), constants.last().copied().unwrap_or(0));
        let few = |values: BTreeSet<i64>| {
            let others = values.into_iter().filter(|value| !(0..=2).contains(value) && (is_signed || *value > 0));
            (0..=2).chain(others).take(MAX_LISTED).map(|value| value.to_string()).collect()
        };
        let is_computed = effects.has(Use::Computed);
        if tests.is_validated {
            // An index that is only tested from above is not meant to be negative.
            let is_index = effects.has(Use::Subscript) && own.bounds.first().is_none_or(|lowest| *lowest > 0);
            let least = if is_signed && !is_index { least.clamp(-SMALL, 0) - 1 } else { 0 };
            let range = |most| Self { domain: Domain::Range(least, most), ..Self::up_to(0) };
            return match most {
                ..=2 => range(WIDE),
                3..=SMALL if own.is_adjusted => range(3 * most + 2),
                3..=WIDE => range(most + 1),
                _ => {
                    let around = constants.iter().flat_map(|one| [one.saturating_sub(1), *one, one.saturating_add(1)]);
                    listed(few(around.chain([16, 256, 4096]).collect()), false)
                }
            };
        }
        match tests.mask {
            _ if effects.has(Use::Subscript) => guess,
            _ if effects.has(Use::SizesAllocation) => {
                listed(["16", "1", "2", "3", "4", "8", "64", "255", "4096"].map(String::from).into(), false)
            }
            _ if most > GUESSED_MOST => listed(few(constants), is_computed),
            _ if is_computed || !tests.bounds.is_empty() || tests.has_open_bound => guess,
            mask @ 1..=WIDE => Self::up_to(mask.max(most)),
            _ if !constants.is_empty() => listed(few(constants), false),
            _ if tests.is_flag => Self::up_to(1),
            _ => guess,
        }
    }

    /// Whether it may be larger than any text that goes with it.
    pub fn is_wide(&self) -> bool {
        matches!(self.domain, Domain::Range(_, SMALL..)) && !self.is_room
    }

    pub fn expression(&self, index: usize) -> String {
        match &self.domain {
            Domain::Range(least, most) => format!("fuzz_number({index}, {least}, {most})"),
            Domain::OneOf(kind, values) => format!("FUZZ_ONE_OF({index}, {kind}, {})", values.join(", ")),
            Domain::Flags(mask) => format!("fuzz_flags({index}, {mask:#x})"),
            Domain::Null { is_usual: false } => format!("fuzz_number({index}, 0, 7) == 2"),
            Domain::Null { is_usual: true } => format!("fuzz_number({index}, 0, 3) < 3"),
        }
    }

    /// What the expression gives for these two bytes.
    pub fn value(&self, raw: u16) -> String {
        let raw = i64::from(raw);
        match &self.domain {
            Domain::Range(least @ ..0, _) if raw >= 0x8000 => (-1 - (0xffff - raw) % -least).to_string(),
            Domain::Range(_, most) => (raw % (most + 1)).to_string(),
            Domain::OneOf(_, values) => values[raw as usize % values.len()].clone(),
            Domain::Flags(mask) => {
                let bits = (0..32).map(|place| 1 << place).filter(|bit| mask & bit != 0).enumerate();
                format!("{:#x}", bits.map(|(turn, bit)| bit * (raw >> (turn % 16) & 1)).sum::<i64>())
            }
            Domain::Null { is_usual } => u8::from(if *is_usual { raw % 4 < 3 } else { raw % 8 == 2 }).to_string(),
        }
    }

    /// The two bytes that give what a test gives, if any do.
    pub(super) fn raw_for(&self, given: &Argument) -> Option<u16> {
        let wanted = match (&self.domain, given) {
            _ if self.is_room => return None,
            (Domain::Null { .. }, given) => {
                u8::from(matches!(given, Argument::Null | Argument::Number(0) | Argument::Named(_))).to_string()
            }
            (_, Argument::Named(name)) => name.clone(),
            (Domain::Range(..), Argument::Number(number)) => {
                return Some(*number as u16).filter(|raw| self.value(*raw) == number.to_string());
            }
            (Domain::Flags(_), Argument::Number(number)) => format!("{number:#x}"),
            (_, Argument::Number(number)) => number.to_string(),
            _ => return None,
        };
        (0..256).find(|raw| self.value(*raw) == wanted)
    }

    pub(super) fn sample(&self, variety: usize) -> u16 {
        if self.is_room { 0 } else { [0, self.usual(), 8, 2][variety % 4] }
    }

    pub fn plainest(&self) -> u16 {
        self.shown.unwrap_or(0)
    }

    /// The two bytes for the value that stands in for a guess.
    pub fn usual(&self) -> u16 {
        self.shown.filter(|_| self.is_guess).unwrap_or(u16::from(!self.is_room))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_that_the_library_tests_is_more_than_a_guess() {
        let int =
            Type { spelling: "int".into(), shape: Shape::Integer { bits: 32, is_signed: true }, ..Type::default() };
        let number = |tests, uses: &[Use]| {
            let effects = Effects { tests, uses: uses.iter().copied().collect(), ..Effects::default() };
            let number = Number::of(&int, &effects, false, &Library::default());
            (number.expression(0), number.is_guess, number.value(0xfffe))
        };
        let level = Tests { bounds: [0, 9].into(), equals: [-1].into(), is_validated: true, ..Tests::default() };
        assert_eq!(number(level, &[]), ("fuzz_number(0, -2, 10)".into(), false, "-2".into()));
        let index = Tests { has_open_bound: true, is_validated: true, ..Tests::default() };
        assert_eq!(number(index, &[Use::Subscript]).0, "fuzz_number(0, 0, 32767)");
        let mode = Tests { equals: [7].into(), ..Tests::default() };
        assert_eq!(number(mode.clone(), &[]), ("FUZZ_ONE_OF(0, int, 0, 1, 2, 7)".into(), false, "2".into()));
        assert!(number(mode, &[Use::Subscript]).1);
    }
}
