//! Which parameter gives the length of which buffer.

use super::arguments::kind_of;
use crate::lang::c::source::{Library, Parameter, Shape, Type, Use, words};

const LENGTHS: &str =
    "*len *length *size *sz n count cnt num nb bytes nbytes nitems nmemb nelem avail available left remaining";
const CAPACITIES: &str = "cap capacity max limit room space";
const PLAIN_WORDS: &str = "buf buffer data str string text value of";
const SIDES: [&str; 2] = ["in input src source", "out output dst dest destination"];

pub fn is_length(name: &str) -> bool {
    words::has(name, LENGTHS)
}

pub(super) fn is_measure(name: &str) -> bool {
    is_length(name) || words::has(name, CAPACITIES)
}

pub(super) fn is_output(pointer: &Parameter) -> bool {
    let is_const = pointer.kind.pointee().is_some_and(|pointee| pointee.is_const);
    !is_const && (pointer.effects.has(Use::Written) || !pointer.effects.has(Use::Read))
}

fn may_be_length(parameter: &Parameter) -> bool {
    let number = parameter.kind.pointee().unwrap_or(&parameter.kind);
    // Through a pointer that is only written, the library says how much it wrote and is not told how much it may.
    let is_read_first = parameter.effects.has(Use::Read) && !parameter.effects.has(Use::Reinitialised);
    let is_given = parameter.kind.pointee().is_none() || (is_read_first && !number.is_const);
    let is_size = number.aliases.iter().any(|alias| alias.ends_with("size_t")) && parameter.name.len() <= 2;
    // A word such as `space` or `max` also names switches, which are only ever tested for being on.
    let (tests, is_stored) = (&parameter.effects.tests, !parameter.effects.fields.is_empty());
    let is_counted =
        is_stored || tests.has_open_bound || !tests.bounds.is_empty() || parameter.effects.has(Use::Computed);
    let is_switch =
        number.is_bool() || (!is_length(&parameter.name) && !is_counted && (tests.is_flag || !tests.equals.is_empty()));
    matches!(number.shape, Shape::Integer { bits: 32.., .. } | Shape::Integer { bits: 16, is_signed: false })
        && !is_switch
        && is_given
        && (is_measure(&parameter.name) || is_size)
}

fn points_to_items(parameter: &Parameter) -> bool {
    let holds_items = |pointee: &Type| pointee.is_byte() || pointee.is_scalar() || pointee.pointee().is_some();
    parameter.kind.pointee().is_some_and(holds_items) && !parameter.has_fixed_size && !may_be_length(parameter)
}

/// The words of a length's name that say what it is the length of.
fn subject_words(length: &Parameter) -> Vec<String> {
    let mut own = words::of(&length.name);
    own.retain(|word| !is_measure(word) || (word.len() > 4 && word.ends_with("len")));
    own.into_iter().map(|word| word.trim_end_matches("len").to_owned()).filter(|word| word.len() > 1).collect()
}

fn is_named_for(length: &Parameter, buffer: &Parameter) -> bool {
    let theirs = words::of(&buffer.name);
    let is_same_side =
        |word: &str| SIDES.iter().any(|side| words::is_listed(word, side) && words::has(&buffer.name, side));
    // As in `errbufsize`.
    let rest = length.name.strip_prefix(&buffer.name).filter(|_| buffer.name.len() > 2);
    rest.is_some_and(|rest| ["sz", "size"].contains(&rest))
        || subject_words(length)
            .iter()
            .any(|word| theirs.iter().any(|own| own.starts_with(word.as_str())) || is_same_side(word))
}

/// Such as `track_count` for a `void *`, whose items may be of any size.
fn counts_unknown_items(length: &Parameter, buffer: &Parameter) -> bool {
    let is_thing =
        |word: &String| ![PLAIN_WORDS, SIDES[0], SIDES[1], "byte char"].iter().any(|list| words::is_listed(word, list));
    buffer.kind.pointee().is_some_and(|item| item.shape == Shape::Void)
        && words::has(&length.name, "count cnt num")
        && !words::has(&length.name, "bytes")
        && subject_words(length).iter().any(is_thing)
}

/// Whether a field's name leaves it open that it measures the buffer before it.
pub(super) fn belong_together(buffer: &str, length: &str) -> bool {
    let [buffer, length] = [buffer, length].map(|name| Parameter { name: name.to_owned(), ..Parameter::default() });
    subject_words(&length).is_empty() || is_named_for(&length, &buffer)
}

/// For each parameter that is a buffer, the position of its length.
pub(super) fn pairs(parameters: &[Parameter], library: &Library) -> Vec<Option<usize>> {
    // A number that is read where it stands is a single one, whatever length stands beside it.
    let is_single = |one: &Parameter| {
        let walks =
            [Use::Subscript, Use::Computed, Use::Copied, Use::Kept].into_iter().any(|used| one.effects.has(used));
        one.kind.pointee().is_some_and(|item| item.is_scalar() && !item.is_byte()) && !walks
    };
    let may_be_buffer =
        |one: &Parameter| points_to_items(one) && !is_single(one) && kind_of(&one.kind, library).is_none();
    let mut buffers: Vec<_> = (0..parameters.len()).filter(|at| may_be_buffer(&parameters[*at])).collect();
    let mut lengths: Vec<_> = (0..parameters.len()).filter(|at| may_be_length(&parameters[*at])).collect();
    let is_raw = |at: &usize| {
        parameters[*at].kind.pointee().is_some_and(|pointee| pointee.is_byte())
            && !parameters[*at].effects.has(Use::String)
    };
    let mut pairs = vec![None; parameters.len()];
    for pass in 0..3 {
        for buffer in buffers.clone() {
            let (own, run_start) = (
                &parameters[buffer],
                (0..buffer).rev().take_while(|at| may_be_buffer(&parameters[*at]) && is_raw(at)).last(),
            );
            let run_end =
                (buffer..parameters.len()).find(|at| !may_be_buffer(&parameters[*at])).unwrap_or(parameters.len());
            let run_length = run_end - run_start.unwrap_or(buffer);
            let is_plain = |length: &Parameter| {
                let is_text = own.kind.pointee().is_some_and(|pointee| pointee.shape == Shape::Char) && !is_output(own);
                let is_about_it = subject_words(length)
                    .iter()
                    .all(|word| words::is_listed(word, PLAIN_WORDS) || words::is_listed(word, SIDES[0]));
                (!is_text || is_about_it) && (is_output(own) || is_length(&length.name) || !is_measure(&length.name))
            };
            let fits = |length: &usize| match pass {
                0 => is_named_for(&parameters[*length], own),
                // As in `(from, to, from_size, to_size)`.
                1 => {
                    run_length > 1
                        && *length == buffer + run_length
                        && (run_end..run_end + run_length).all(|at| parameters.get(at).is_some_and(may_be_length))
                }
                // After two buffers of raw bytes, one length may be that of either.
                _ => {
                    let is_shared = buffer > 0
                        && buffers.contains(&(buffer - 1))
                        && is_raw(&(buffer - 1))
                        && !parameters[buffer - 1].effects.has(Use::Terminated);
                    let is_like_memcpy = is_shared
                        && is_output(&parameters[buffer - 1])
                        && !is_output(own)
                        && subject_words(&parameters[*length]).is_empty();
                    length.abs_diff(buffer) == 1 && (!is_shared || is_like_memcpy) && is_plain(&parameters[*length])
                }
            };
            let fits = |length: &usize| fits(length) && !counts_unknown_items(&parameters[*length], own);
            if let Some(length) =
                lengths.iter().copied().filter(fits).min_by_key(|length| (*length < buffer, length.abs_diff(buffer)))
            {
                pairs[buffer] = Some(length);
                lengths.retain(|other| *other != length);
                buffers.retain(|other| *other != buffer);
            }
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `>name` is input, `<name` is output, `>>name` is input of no type, and anything else is an `int`.
    fn paired(names: &str) -> Vec<Option<usize>> {
        let parameter = |name: &str| {
            let item = if name.starts_with(">>") { Shape::Void } else { Shape::Char };
            let bytes = |is_const| Shape::Pointer(Box::new(Type { is_const, shape: item, ..Type::default() }));
            let shape = if name.starts_with(['<', '>']) {
                bytes(name.starts_with('>'))
            } else {
                Shape::Integer { bits: 32, is_signed: true }
            };
            Parameter {
                name: name.trim_start_matches(['<', '>']).into(),
                kind: Type { shape, ..Type::default() },
                ..Parameter::default()
            }
        };
        pairs(&names.split(' ').map(parameter).collect::<Vec<_>>(), &Library::default())
    }

    #[test]
    fn pairs_by_name_by_order_and_by_place_and_never_by_a_toss() {
        assert_eq!(paired(">src <dst maxOutputSize inlen"), [Some(3), Some(2), None, None]);
        assert_eq!(paired(">from <to packedSize maxSize"), [Some(2), Some(3), None, None]);
        assert_eq!(paired(">text length <out capacity"), [Some(1), None, Some(3), None]);
        assert_eq!(paired(">from <to originalSize"), [None; 3]);
        assert_eq!(paired("<to >from size"), [None, Some(2), None]);
        assert_eq!(paired(">text <errbuf errbufsz"), [None, Some(2), None]);
        assert_eq!(paired("trackCount >>pTrackData"), [None; 2]);
        assert_eq!(paired(">>data byte_count >>other num_bytes"), [Some(1), None, Some(3), None]);
        assert_eq!(paired(">name bucket_count"), [None; 2]);
    }
}
