//! The outline of a format with keys, from its parser: which keys stand together, and which inside another's value.
//!
//! A function tests the keys of one kind of object, and after each calls the function that reads its value.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::facts::Body;
use super::summaries::Names;

/// With no function of its own, a value's keys or choices are among those that are tested next.
const NEXT_KEYS: usize = 8;

/// The ranges are of positions among all keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Key {
    pub word: String,
    pub siblings: Range<usize>,
    pub inner: Range<usize>,
    /// Whether a function of its own tests the inner ones.
    pub is_nested: bool,
}

/// Each with its position among the body's words.
fn words_of(body: &Body) -> impl Iterator<Item = (usize, &str)> {
    let is_key = |word: &&str| {
        word.contains(char::is_alphabetic)
            && word.chars().all(|one| one.is_ascii_alphanumeric() || "_-.$".contains(one))
    };
    let words = body.words.iter().map(|literal| literal.trim_matches('"')).enumerate();
    words.filter(move |(_, word)| is_key(word))
}

pub(super) fn of(bodies: &[Body], names: &Names) -> Vec<Key> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for body in bodies {
        let start = ranges.last().map_or(0, |last| last.end);
        ranges.push(start..start + words_of(body).count());
    }
    // The function for a list has no keys, and calls the one for an item.
    let behind = |name: &String, file: &str| {
        let called = names.find(name, file)?;
        let further = bodies[called].mentions.iter().filter_map(|name| names.find(name, &bodies[called].file));
        let richest = further.max_by_key(|index| ranges[*index].len());
        [called].into_iter().chain(richest).map(|index| ranges[index].clone()).find(|range| !range.is_empty())
    };
    let mut keys = Vec::new();
    for (body, siblings) in bodies.iter().zip(&ranges) {
        for (position, word) in words_of(body) {
            let mut calls = body.calls_after_words.iter().filter(|(after, _)| *after == position);
            let nested = calls.find_map(|(_, name)| behind(name, &body.file));
            let next =
                Some(keys.len() + 1..siblings.end.min(keys.len() + 1 + NEXT_KEYS)).filter(|next| !next.is_empty());
            let (is_nested, inner) = (nested.is_some(), nested.or(next).unwrap_or(siblings.clone()));
            keys.push(Key { word: word.to_owned(), siblings: siblings.clone(), inner, is_nested });
        }
    }
    keys
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keys_value_holds_the_keys_of_the_function_that_reads_it() {
        let body = |name: &str, words: &[&str], calls: &[(usize, &str)]| Body {
            name: name.into(),
            words: words.iter().map(|word| format!("\"{word}\"")).collect(),
            calls_after_words: calls.iter().map(|(after, name)| (*after, (*name).to_owned())).collect(),
            ..Body::default()
        };
        let list = Body { mentions: ["room".into()].into(), ..body("rooms", &[], &[]) };
        let house = body("house", &["no key!", "name", "rooms"], &[(1, "strdup"), (2, "rooms")]);
        let bodies = [body("room", &["width", "height"], &[]), list, house];
        let keys = of(&bodies, &Names::new(&bodies));
        let found: Vec<_> = keys.iter().map(|key| (&*key.word, key.inner.clone(), key.is_nested)).collect();
        assert_eq!(found[2..], [("name", 3..4, false), ("rooms", 0..2, true)]);
        assert_eq!(keys[3].siblings, 2..4);
    }
}
