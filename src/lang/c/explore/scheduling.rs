//! Chooses which functions a model is asked to use together, by PromptFuzz's measures and OSS-Fuzz-Gen's.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::domain::{Count, Coverage};
use crate::lang::c::source::Library;

const SET_SIZE: usize = 5;
const MAX_SET_SIZE: usize = 10;

/// A harness that was kept.
pub struct Seed {
    /// By their positions in the library.
    pub functions: Vec<usize>,
    pub quality: f64,
}

pub struct Scheduler {
    /// For each public function, the branches of all that it leads to.
    branches: Vec<Count>,
    prompts: Vec<u32>,
    pub seeds: Vec<Seed>,
    chance: Rng,
}

pub fn quality(density: usize, unique_edges: usize) -> f64 {
    (density * (1 + unique_edges)) as f64
}

impl Scheduler {
    pub fn new(functions: usize, seed: u32) -> Self {
        let branches = vec![Count { covered: 0, total: 1 }; functions];
        Self { branches, prompts: vec![0; functions], seeds: Vec::new(), chance: Rng::with_seed(seed.into()) }
    }

    pub fn learn(&mut self, library: &Library, coverage: &Coverage) {
        let own = |index: usize| {
            let definition = &library.definitions[index];
            let found =
                coverage.functions.iter().find(|one| one.name == definition.name && one.file == definition.file);
            // Being called counts as a branch, so that a function without any can be wanted too.
            found.map(|one| Count {
                covered: one.branches.covered + u64::from(one.has_run),
                total: one.branches.total + 1,
            })
        };
        let by_definition: Vec<_> =
            (0..library.definitions.len()).map(|index| own(index).unwrap_or_default()).collect();
        for (branches, function) in self.branches.iter_mut().zip(&library.functions) {
            let reached: Vec<_> =
                library.reach(function.definition).into_iter().map(|(index, _)| by_definition[index]).collect();
            *branches = Count {
                covered: reached.iter().map(|one| one.covered).sum(),
                total: reached.iter().map(|one| one.total).sum(),
            };
        }
    }

    /// High for a function that is little covered, in few kept harnesses, and seldom asked for.
    fn energy(&self, function: usize) -> f64 {
        let seeds = self.seeds.iter().filter(|seed| seed.functions.contains(&function)).count();
        (1.0 - self.branches[function].share()) / ((1 + seeds) as f64 * f64::from(1 + self.prompts[function]))
    }

    fn draw(&mut self, weights: Vec<f64>) -> Option<usize> {
        let mut left = self.chance.f64() * weights.iter().sum::<f64>();
        weights.iter().position(|weight| {
            left -= weight;
            *weight > 0.0 && left <= 0.0
        })
    }

    fn insert(&mut self, set: &mut Vec<usize>) {
        let weights = (0..self.prompts.len()).map(|one| if set.contains(&one) { 0.0 } else { self.energy(one) + 1e-6 });
        set.extend(self.draw(weights.collect()));
    }

    fn remove(&mut self, set: &mut Vec<usize>) {
        let weights = set.iter().map(|one| 1.0 / (self.energy(*one) + 1e-3)).collect();
        self.draw(weights).map(|position| set.remove(position));
    }

    fn parent(&mut self) -> Option<Vec<usize>> {
        let position = self.draw(self.seeds.iter().map(|seed| seed.quality).collect())?;
        Some(self.seeds[position].functions.clone())
    }

    /// First the function behind which most branches are still unreached, then those to go with it.
    /// `None` once every branch is covered.
    pub fn next_set(&mut self) -> Option<Vec<usize>> {
        let unreached = |one: &usize| {
            (self.branches[*one].total - self.branches[*one].covered) as f64 / f64::from(1 + self.prompts[*one]).powi(2)
        };
        let focus = (0..self.prompts.len())
            .filter(|one| unreached(one) > 0.0)
            .max_by(|one, other| unreached(one).total_cmp(&unreached(other)))?;
        let mut set = self.parent().unwrap_or_default();
        match self.chance.u8(..3) {
            _ if set.is_empty() => (1..SET_SIZE).for_each(|_| self.insert(&mut set)),
            0 => self.insert(&mut set),
            1 => self.remove(&mut set),
            _ => {
                let other = self.parent().unwrap_or_default();
                set.truncate(self.chance.usize(1..=set.len()));
                set.extend(&other[self.chance.usize(..=other.len())..]);
            }
        }
        let mut seen = BTreeSet::new();
        let set: Vec<_> = [focus].into_iter().chain(set).filter(|one| seen.insert(*one)).take(MAX_SET_SIZE).collect();
        set.iter().for_each(|one| self.prompts[*one] += 1);
        Some(set)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scheduler(branches: &[(u64, u64)]) -> Scheduler {
        let branches: Vec<_> = branches.iter().map(|&(covered, total)| Count { covered, total }).collect();
        Scheduler { branches: branches.clone(), ..Scheduler::new(branches.len(), 1) }
    }

    #[test]
    fn energy_falls_with_coverage_seeds_and_prompts() {
        let mut scheduler = scheduler(&[(1, 4)]);
        assert_eq!(scheduler.energy(0), 0.75);
        scheduler.seeds.push(Seed { functions: vec![0], quality: quality(3, 4) });
        scheduler.prompts[0] = 2;
        assert_eq!((scheduler.energy(0), scheduler.seeds[0].quality), (0.125, 15.0));
    }

    #[test]
    fn the_focus_moves_on_and_stops_at_full_coverage() {
        let mut partly = scheduler(&[(9, 9), (0, 50), (0, 30), (9, 9), (9, 9), (9, 9), (9, 9)]);
        assert_eq!(partly.next_set().unwrap()[0], 1);
        partly.prompts[2] = 0;
        assert_eq!(partly.next_set().unwrap()[0], 2);
        assert_eq!(scheduler(&[(9, 9)]).next_set(), None);
    }

    #[test]
    fn sets_grow_shrink_and_cross_from_the_best_seeds() {
        let mut scheduler = scheduler(&[(0, 9); 12]);
        scheduler.branches[11].total = 1 << 40;
        let seed = |functions: &[usize], quality| Seed { functions: functions.into(), quality };
        scheduler.seeds = vec![seed(&[0, 1, 2], 9.0), seed(&[3, 4, 5], 9.0), seed(&[6, 7, 8], 0.0)];
        let sets: Vec<_> = (0..200).map(|_| scheduler.next_set().unwrap()[1..].to_vec()).collect();
        assert!(sets.iter().any(|set| set.len() == 4 && set[..3] == [0, 1, 2] && set[3] > 5));
        assert!(sets.iter().any(|set| set == &[1, 2]));
        assert!(sets.iter().any(|set| set == &[0, 4, 5]));
        assert!(sets.iter().all(|set| set[0] < 6));
    }
}
