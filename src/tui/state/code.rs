//! Code on screen: highlighted texts, and which revisions are compared.

use std::collections::HashMap;

use crate::domain::{Author, Language, Record, Revision, named_enum};
use crate::tui::settings::Role;

const MAX_LISTINGS: usize = 64;

named_enum! {
    Tab {
        Harness = "Harness",
        Spec = "Spec",
        Diff = "Diff",
        Coverage = "Coverage",
    }
}

impl Tab {
    /// Only a harness in C has its coverage counted.
    pub fn offered(record: Option<&Record>) -> &'static [Self] {
        match record.filter(|record| record.harness.is_some()).map(|record| record.language) {
            Some(Language::C) => Self::ALL,
            Some(Language::Python) | None => &Self::ALL[..Self::Coverage as usize],
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Text {
    /// Relative to the source root.
    File(String),
    Harness(Language, String),
    Json(String),
}

pub type Tokens = Vec<(Role, String)>;

pub struct Listing {
    pub lines: Result<Vec<Tokens>, String>,
    /// False while highlighting is still to come, or the file may have changed.
    pub is_final: bool,
}

pub fn plain_lines(text: &str) -> Vec<Tokens> {
    text.lines().map(|line| vec![(Role::Text, line.to_owned())]).collect()
}

#[derive(Default)]
pub struct Listings {
    known: HashMap<Text, Listing>,
    wanted: Vec<Text>,
}

impl Listings {
    pub fn get(&self, text: &Text) -> Option<&Listing> {
        self.known.get(text)
    }

    pub fn add(&mut self, text: Text, listing: Listing) {
        if self.known.len() >= MAX_LISTINGS {
            self.known.retain(|text, _| self.wanted.contains(text));
        }
        if listing.is_final || !self.known.contains_key(&text) {
            self.known.insert(text, listing);
        }
    }

    /// Gives those that must be asked for.
    pub fn want(&mut self, wanted: Vec<Text>) -> Vec<Text> {
        if wanted == self.wanted {
            return Vec::new();
        }
        self.wanted = wanted;
        self.wanted.iter().filter(|text| self.get(text).is_none_or(|listing| !listing.is_final)).cloned().collect()
    }

    /// They stay on screen until they have been read again.
    pub fn doubt_files(&mut self) {
        self.wanted.clear();
        for (text, listing) in &mut self.known {
            listing.is_final &= !matches!(text, Text::File(_));
        }
    }
}

pub fn spec_text(record: &Record) -> Option<String> {
    serde_json::to_string_pretty(record.spec()?).ok()
}

/// The stored revisions, and after them an edit that no stage has seen yet.
pub fn revisions_of(record: &Record) -> Vec<Revision> {
    let Some(harness) = &record.harness else { return Vec::new() };
    let mut revisions = harness.history.revisions.clone();
    if revisions.last().is_none_or(|last| last.harness != harness.text) {
        let spec = spec_text(record).unwrap_or_default();
        revisions.push(Revision {
            time: "now".into(),
            by: Author::Analyst,
            model: None,
            harness: harness.text.clone(),
            spec,
        });
    }
    revisions
}

/// Unless they are chosen, the last two revisions.
#[derive(Clone, Copy, Default)]
pub struct Comparison {
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub is_of_specs: bool,
}

impl Comparison {
    pub fn sides(self, revisions: usize) -> (usize, usize) {
        let last = revisions.saturating_sub(1);
        (self.old.unwrap_or(last.saturating_sub(1)).min(last), self.new.unwrap_or(last).min(last))
    }
}
