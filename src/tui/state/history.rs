//! Every decision and every edit of a harness, newest first.

use super::{Cursor, Item};
use crate::domain::{Author, Change, Revision};

#[derive(Clone, Copy, PartialEq)]
pub struct HistoryEntry {
    pub item: usize,
    /// In the finding's decisions, or for an edit in its harness's revisions.
    position: usize,
    is_edit: bool,
}

pub enum Deed<'a> {
    Decision(&'a Change),
    /// With its number, from 1.
    Edit(&'a Revision, usize),
}

impl HistoryEntry {
    pub fn deed(self, items: &[Item]) -> Option<Deed<'_>> {
        let record = items[self.item].record()?;
        if self.is_edit {
            let revision = record.harness.as_ref()?.history.revisions.get(self.position)?;
            Some(Deed::Edit(revision, self.position + 1))
        } else {
            record.decisions.history.get(self.position).map(Deed::Decision)
        }
    }
}

#[derive(Default)]
pub struct History {
    pub entries: Vec<HistoryEntry>,
    pub cursor: Cursor,
}

impl History {
    pub fn selected(&self) -> Option<HistoryEntry> {
        self.entries.get(self.cursor.at).copied()
    }

    pub fn gather(&mut self, items: &[Item]) {
        let mut timed = Vec::new();
        for (item, record) in items.iter().enumerate().filter_map(|(index, item)| Some((index, item.record()?))) {
            let entry = |position, is_edit| HistoryEntry { item, position, is_edit };
            let changes = record.decisions.history.iter().enumerate();
            timed.extend(changes.map(|(position, change)| (&change.time, entry(position, false))));
            let revisions = record.harness.iter().flat_map(|harness| &harness.history.revisions).enumerate();
            let edits = revisions.filter(|(_, revision)| revision.by == Author::Analyst);
            timed.extend(edits.map(|(position, revision)| (&revision.time, entry(position, true))));
        }
        timed.sort_by_key(|(time, _)| *time);
        self.entries = timed.into_iter().rev().map(|(_, entry)| entry).collect();
    }
}
