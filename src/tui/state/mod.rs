//! All that the workbench knows. Plain data: `update` changes it, and `view` reads it.

mod code;
mod cursor;
mod dialog;
mod form;
mod history;
mod item;
mod jobs;
mod list;
mod marks;
mod query;
mod stream;

use std::collections::HashMap;
use std::time::Duration;

use ratatui::layout::Size;

pub use code::*;
pub use cursor::*;
pub use dialog::*;
pub use form::*;
pub use history::*;
pub use item::*;
pub use jobs::*;
pub use list::*;
pub use query::*;
pub use stream::*;

use super::action::Action;
use super::settings::{Role, Settings, Theme};
use crate::domain::{FlowStep, Record, Row, named_enum};

named_enum! {
    Screen {
        Review = "Review",
        Fuzz = "Fuzz",
        Diff = "Diff",
        Jobs = "Jobs",
        History = "History",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pane {
    Findings,
    Flow,
    Assessment,
    Code,
    Result,
    Runs,
    Stream,
    Violation,
    Revisions,
    Diff,
    Jobs,
    Log,
    History,
    Change,
}

impl Screen {
    /// The panes that can have the focus, in the order that it moves.
    pub fn panes(self) -> &'static [Pane] {
        match self {
            Self::Review => &[Pane::Findings, Pane::Flow, Pane::Assessment, Pane::Code, Pane::Result],
            Self::Fuzz => &[Pane::Stream, Pane::Violation],
            Self::Diff => &[Pane::Diff],
            Self::Jobs => &[Pane::Jobs, Pane::Log],
            Self::History => &[Pane::History, Pane::Change],
        }
    }

    pub fn action(self) -> Action {
        [Action::ShowReview, Action::ShowFuzz, Action::ShowDiff, Action::ShowJobs, Action::ShowHistory][self as usize]
    }
}

pub struct State {
    pub settings: Settings,
    pub repo: String,
    /// The model that is asked, if any.
    pub model: Option<String>,
    /// Seconds for a finding that has no budget of its own.
    pub budget: f64,
    pub now: Duration,
    pub size: Size,
    pub screen: Screen,
    pub focus: Pane,
    pub is_zoomed: bool,
    pub dialog: Option<Dialog>,
    /// Shown until the next key.
    pub status: Option<(Role, String)>,
    pub list: List,
    pub jobs: Jobs,
    /// Whether jobs run on other machines.
    pub is_remote: bool,
    pub stream: Stream,
    pub history: History,
    pub listings: Listings,
    pub tab: Tab,
    pub comparison: Comparison,
    /// A position in the data flow. Without one, the last: the sink.
    pub step: Option<usize>,
    /// Rows from the top of each pane of text. For the data flow, lines from its step.
    pub scrolls: HashMap<Pane, isize>,
    /// Columns of unwrapped code that are scrolled out at the left.
    pub shift: usize,
}

impl State {
    pub fn new(settings: Settings, repo: String, rows: &[Row], budget: f64, size: Size) -> Self {
        Self {
            list: List::new(rows, &settings.filter, settings.sort, settings.group),
            settings,
            repo,
            model: None,
            budget,
            now: Duration::ZERO,
            size,
            screen: Screen::Review,
            focus: Pane::Findings,
            is_zoomed: false,
            dialog: None,
            status: None,
            jobs: Jobs::default(),
            is_remote: false,
            stream: Stream::default(),
            history: History::default(),
            listings: Listings::default(),
            tab: Tab::Harness,
            comparison: Comparison::default(),
            step: None,
            scrolls: HashMap::new(),
            shift: 0,
        }
    }

    pub fn theme(&self) -> &Theme {
        &self.settings.themes[self.settings.theme]
    }

    pub fn key(&self, action: Action) -> String {
        self.settings.keymap.label(action)
    }

    pub fn say(&mut self, role: Role, text: impl Into<String>) {
        self.status = Some((role, text.into()));
    }

    pub fn scroll(&self, pane: Pane) -> isize {
        self.scrolls.get(&pane).copied().unwrap_or(0)
    }

    /// The position of the finding under the list's cursor.
    pub fn loaded(&self) -> Option<&Loaded> {
        self.list.items[self.list.current()?].readable()
    }

    pub fn record(&self) -> Option<&Record> {
        self.loaded().map(|loaded| &*loaded.record)
    }

    /// The finding that the cursor of this screen is on.
    pub fn subject(&self) -> Option<usize> {
        match self.screen {
            Screen::Review | Screen::Diff => self.list.current(),
            Screen::Fuzz => self.stream.selected().map(|sighting| sighting.item),
            Screen::Jobs => self.jobs.selected()?.1.map(|run| run.item),
            Screen::History => self.history.selected().map(|entry| entry.item),
        }
    }

    /// The findings that an action applies to.
    pub fn targets(&self) -> Vec<usize> {
        if self.screen == Screen::Review { self.list.targets() } else { self.subject().into_iter().collect() }
    }

    /// The current finding's data flow, and the position in it.
    pub fn flow(&self) -> (Vec<FlowStep>, usize) {
        let steps = self.record().map(flow_of).unwrap_or_default();
        let last = steps.len().saturating_sub(1);
        (steps, self.step.map_or(last, |step| step.min(last)))
    }
}
