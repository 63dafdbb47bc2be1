//! What can lie over a screen and take its keys.

use std::cmp::Reverse;

use ratatui_textarea::TextArea;
use tui_input::Input;

use super::{Cursor, Form, Fuzzy, Grouping, Order};
use crate::domain::{Verdict, Weakness};
use crate::report::Format;
use crate::tui::action::Action;

pub enum Dialog {
    /// The filter being typed, and what it was before.
    Search {
        input: Input,
        before: String,
    },
    Verdict {
        items: Vec<usize>,
        verdict: Verdict,
        note: Input,
        note_before: String,
    },
    Menu(Menu),
    Override(Box<Form>),
    Confirm(Question),
    Prompt {
        purpose: Prompt,
        input: Input,
    },
    /// The repeater's selected step, as it is being edited.
    Request(Box<TextArea<'static>>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Prompt {
    Requests,
    Scan,
    Find,
    /// For exploring.
    Budget,
}

pub enum Question {
    Quit,
    /// These are to be rebuilt, and so many of them were edited.
    ReplaceEdits(Vec<usize>, usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    Run(Action),
    Sort(Order),
    Group(Grouping),
    Theme(usize),
    Report(Format),
    /// For a finding at the line under the cursor.
    Weakness(Weakness),
    File(usize),
    /// A term of the filter, to put in or take out.
    Term(String),
}

pub struct MenuEntry {
    pub choice: Choice,
    pub label: String,
    /// Its keys, or a count.
    pub aside: String,
}

/// A list of choices that typing narrows.
pub struct Menu {
    pub title: &'static str,
    pub entries: Vec<MenuEntry>,
    pub input: Input,
    pub shown: Vec<usize>,
    pub cursor: Cursor,
}

impl Menu {
    pub fn new(title: &'static str, entries: Vec<MenuEntry>, at: usize) -> Self {
        let shown = (0..entries.len()).collect();
        Self { title, entries, input: Input::default(), shown, cursor: Cursor { at, top: 0 } }
    }

    pub fn narrow(&mut self) {
        let (typed, mut fuzzy) = (self.input.value().trim(), Fuzzy::new(self.input.value()));
        let score = |(position, entry): (usize, &MenuEntry)| {
            let name = match entry.choice {
                Choice::Run(action) => action.name(),
                Choice::Weakness(weakness) => weakness.name(),
                _ => &entry.label,
            };
            let score = fuzzy.score(&format!("{} {name}", entry.label).to_lowercase())?;
            Some((Reverse((name == typed, score)), position))
        };
        let mut scored: Vec<_> = self.entries.iter().enumerate().filter_map(score).collect();
        scored.sort();
        self.shown = scored.into_iter().map(|(_, position)| position).collect();
        self.cursor = Cursor::default();
    }

    pub fn choice(&self) -> Option<&Choice> {
        self.shown.get(self.cursor.at).map(|position| &self.entries[*position].choice)
    }

    pub fn is_help(&self) -> bool {
        matches!(self.entries.first(), Some(MenuEntry { choice: Choice::Run(_), .. }))
    }
}
