//! The tokens and magic values that a library's code compares its input with.

use std::collections::{BTreeSet, HashSet};

use super::facts::{Body, Fact, Test};
use super::literals::written;

const MAX_WORDS: usize = 1000;

/// As C writes them, and how many more there are.
pub(super) fn of(bodies: &[Body]) -> (Vec<String>, usize) {
    let mut words = Vec::new();
    let mut seen = HashSet::new();
    // Messages have spaces, and what input is compared with seldom has.
    let is_token = |word: &&String| word.starts_with('"') && word.len() > 2 && word.matches(' ').count() < 2;
    words.extend(bodies.iter().flat_map(|body| &body.words).filter(is_token).filter(|word| seen.insert(*word)));
    let mut likeliest = words.clone();
    likeliest.sort_by_key(|word| (word.contains([' ', '%']), word.len() > 24));
    let likeliest: HashSet<_> = likeliest.into_iter().take(MAX_WORDS).collect();
    let compared = |fact: &Fact| match fact {
        Fact::Test { test: Test::Equal, constant: Some(byte @ 9..=255), .. } => vec![written([*byte as u8])],
        Fact::Test { test: Test::Equal, constant: Some(magic @ 0x0100_0000..0xffff_0000), .. } => {
            vec![written((*magic as u32).to_be_bytes()), written((*magic as u32).to_le_bytes())]
        }
        _ => Vec::new(),
    };
    let values: BTreeSet<_> = bodies.iter().flat_map(|body| &body.facts).flat_map(compared).collect();
    let more = words.len() - likeliest.len();
    (words.into_iter().filter(|word| likeliest.contains(word)).cloned().chain(values).collect(), more)
}
