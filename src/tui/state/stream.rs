//! Distinct violations, in the order in which they became known.

use std::collections::HashSet;
use std::time::Duration;

use super::Cursor;
use crate::domain::Violation;

pub struct Sighting {
    pub item: usize,
    pub violation: Violation,
    /// How far into its run. `None` for one that was read from the store.
    pub after: Option<Duration>,
}

#[derive(Default)]
pub struct Stream {
    pub sightings: Vec<Sighting>,
    pub cursor: Cursor,
    /// While the analyst is scrolled back, how many have arrived since.
    pub paused: Option<usize>,
    items: HashSet<usize>,
}

impl Stream {
    pub fn selected(&self) -> Option<&Sighting> {
        self.sightings.get(self.cursor.at)
    }

    pub fn of(&self, item: usize) -> impl Iterator<Item = &Sighting> {
        let searched = if self.items.contains(&item) { &self.sightings[..] } else { &[] };
        searched.iter().filter(move |sighting| sighting.item == item)
    }

    pub fn add(&mut self, item: usize, violation: &Violation, after: Option<Duration>) {
        let is_same = |known: &&mut Sighting| known.item == item && known.violation.signature == violation.signature;
        let is_first = self.items.insert(item);
        if let Some(known) = if is_first { None } else { self.sightings.iter_mut().find(is_same) } {
            known.violation.clone_from(violation);
            known.after = after.or(known.after);
            return;
        }
        self.sightings.push(Sighting { item, violation: violation.clone(), after });
        match &mut self.paused {
            Some(new) => *new += 1,
            None => self.cursor.at = self.sightings.len() - 1,
        }
    }

    /// Drops those of the finding that its stored result does not have.
    pub fn keep_only(&mut self, item: usize, stored: &[Violation]) {
        if self.items.contains(&item) {
            let stays = |one: &Sighting| {
                one.item != item || stored.iter().any(|stored| stored.signature == one.violation.signature)
            };
            self.cursor.at -= self.sightings.iter().take(self.cursor.at).filter(|one| !stays(one)).count();
            self.sightings.retain(stays);
            self.cursor.step(0, self.sightings.len());
        }
    }

    /// Only the last row follows what arrives.
    pub fn select(&mut self, position: usize) {
        let last = self.sightings.len().saturating_sub(1);
        self.cursor.at = position.min(last);
        self.paused = (position < last).then(|| self.paused.unwrap_or(0).min(last - position));
    }
}
