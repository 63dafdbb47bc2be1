//! The cheapest inputs that between them do all that any has done.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::lang::c::synthesis::script::Script;

/// A leak would stop a fuzzer that looks for them, so such an input is kept only for what no other does.
const COST_OF_A_LEAK: usize = 1 << 40;

pub struct Entry {
    pub input: Vec<u8>,
    pub features: Vec<u32>,
    cost: usize,
}

#[derive(Default)]
pub struct Corpus {
    pub entries: Vec<Entry>,
    /// The cheapest entry for each feature.
    cheapest: HashMap<u32, usize>,
}

impl Entry {
    pub fn leaks(&self) -> bool {
        self.cost >= COST_OF_A_LEAK
    }
}

impl Corpus {
    pub fn add(&mut self, input: Vec<u8>, features: Vec<u32>, leaks: bool) {
        let calls: usize = Script::read(&input).calls.iter().map(|call| call.times()).sum();
        let cost = (input.len() + 64) * (4 + calls) + if leaks { COST_OF_A_LEAK } else { 0 };
        self.put(Entry { input, features, cost });
    }

    fn put(&mut self, entry: Entry) {
        let mut is_useful = false;
        for feature in &entry.features {
            if self.cheapest.get(feature).is_none_or(|known| self.entries[*known].cost > entry.cost) {
                self.cheapest.insert(*feature, self.entries.len());
                is_useful = true;
            }
        }
        self.entries.extend(is_useful.then_some(entry));
    }

    /// Takes out the inputs that `is_taken` names, and drops those that add nothing to cheaper ones.
    pub fn distil(&mut self, is_taken: impl Fn(&[u8]) -> bool) -> Vec<Vec<u8>> {
        let (taken, mut kept): (Vec<_>, Vec<_>) =
            std::mem::take(self).entries.into_iter().partition(|entry| is_taken(&entry.input));
        kept.sort_by_key(|entry| entry.cost);
        kept.into_iter().for_each(|entry| self.put(entry));
        taken.into_iter().map(|entry| entry.input).collect()
    }

    pub fn inputs(&self) -> Vec<Vec<u8>> {
        self.entries.iter().map(|entry| entry.input.clone()).collect()
    }

    /// The cheapest inputs that take every edge, however often.
    pub fn edge_cover(&self) -> Vec<&[u8]> {
        let (mut entries, mut edges): (Vec<_>, _) = (self.entries.iter().collect(), HashSet::new());
        entries.sort_by_key(|entry| entry.cost);
        entries.retain(|entry| entry.features.iter().filter(|feature| edges.insert(*feature / 8)).count() > 0);
        entries.into_iter().map(|entry| &entry.input[..]).collect()
    }

    /// For each feature the size of an input that has it, or 0, as `driver.c` reads them.
    pub fn least_sizes(&self) -> Vec<u8> {
        let mut sizes = vec![0; self.cheapest.keys().max().map_or(0, |last| *last as usize + 1)];
        for (feature, entry) in &self.cheapest {
            sizes[*feature as usize] = self.entries[*entry].input.len().max(1) as u32;
        }
        sizes.into_iter().flat_map(u32::to_ne_bytes).collect()
    }

    pub fn features(&self) -> Vec<u32> {
        self.cheapest.keys().copied().collect()
    }

    pub fn edges(&self) -> BTreeSet<u32> {
        self.cheapest.keys().map(|feature| feature / 8).collect()
    }

    /// The entries, those with the most features first.
    pub fn richest(&self) -> Vec<&Entry> {
        let mut entries: Vec<_> = self.entries.iter().filter(|entry| !entry.leaks()).collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.features.len()));
        entries
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_cheapest_input_for_each_feature() {
        let mut corpus = Corpus::default();
        for (input, features, leaks) in
            [("longer", [8, 16], false), ("x", [8, 16], true), ("ab", [8, 16], false), ("abc", [8, 17], false)]
        {
            corpus.add(input.into(), features.into(), leaks);
        }
        corpus.distil(|_| false);
        assert_eq!((corpus.inputs(), corpus.edges()), (vec![b"ab".to_vec(), b"abc".to_vec()], [1, 2].into()));
    }
}
