//! All that the workbench knows. Plain data: `update` changes it, and `view` reads it.

mod arrangement;
mod checkout;
mod code;
mod cursor;
mod dialog;
mod exploring;
mod form;
mod history;
mod item;
mod jobs;
mod list;
mod marks;
mod query;
mod requests;
mod sinks;
mod stream;

use std::collections::HashMap;
use std::time::Duration;

use ratatui::layout::Size;

pub use checkout::*;
pub use code::*;
pub use cursor::*;
pub use dialog::*;
pub use exploring::*;
pub use form::*;
pub use history::*;
pub use item::*;
pub use jobs::*;
pub use list::*;
pub use query::*;
pub use requests::*;
pub use sinks::*;
pub use stream::*;

use super::action::Action;
use super::settings::{Role, Settings, Theme};
use crate::domain::{Attempt, FixState, FlowStep, Language, Record, Row, named_enum};

named_enum! {
    Screen {
        Review = "Review",
        Fuzz = "Fuzz",
        Diff = "Diff",
        Jobs = "Jobs",
        History = "History",
        Requests = "Requests",
        Repeater = "Repeater",
        Application = "Application",
        Library = "Library",
        Source = "Source",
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
    Attempts,
    Attempt,
    /// The source, where an attempt ended.
    Trace,
    Steps,
    Request,
    Reply,
    Start,
    Routes,
    Exploring,
    LeftOut,
    /// Of all kept harnesses together.
    Coverage,
    Files,
    Lines,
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
            Self::Requests => &[Pane::Attempts, Pane::Attempt, Pane::Trace],
            Self::Repeater => &[Pane::Steps, Pane::Reply, Pane::Trace, Pane::Result, Pane::Request],
            Self::Application => &[Pane::Start, Pane::Routes],
            Self::Library => &[Pane::Exploring, Pane::Findings, Pane::LeftOut, Pane::Coverage],
            Self::Source => &[Pane::Lines, Pane::Files],
        }
    }

    /// A C library's screen takes the place of an application's.
    pub fn is_for(self, language: Language) -> bool {
        match language {
            Language::Python => self != Self::Library,
            Language::C => self != Self::Application,
        }
    }

    pub fn has_text_to_search(self) -> bool {
        matches!(self, Self::Requests | Self::Repeater | Self::Source)
    }

    pub fn action(self) -> Action {
        match self {
            Self::Review => Action::ShowReview,
            Self::Fuzz => Action::ShowFuzz,
            Self::Diff => Action::ShowDiff,
            Self::Jobs => Action::ShowJobs,
            Self::History => Action::ShowHistory,
            Self::Requests => Action::ShowRequests,
            Self::Repeater => Action::ShowRepeater,
            Self::Application | Self::Library => Action::ShowApplication,
            Self::Source => Action::ShowSource,
        }
    }
}

pub struct State {
    pub settings: Settings,
    pub repo: String,
    pub language: Language,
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
    pub attempts: Attempts,
    pub repeater: Repeater,
    pub checkout: Checkout,
    pub exploring: Exploring,
    /// What each check of a fix has come to since the workbench opened, and why.
    pub fixes: HashMap<usize, (FixState, String)>,
    /// The scan that was last read, or nothing for Bandit.
    pub scan_path: String,
    /// The text that was last looked for in a file or a reply, in lower case.
    pub sought: String,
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
            language: Language::default(),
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
            attempts: Attempts::default(),
            repeater: Repeater::default(),
            checkout: Checkout::default(),
            exploring: Exploring::default(),
            fixes: HashMap::new(),
            scan_path: String::new(),
            sought: String::new(),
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
            Screen::Review | Screen::Diff | Screen::Requests | Screen::Repeater | Screen::Library => {
                self.list.current()
            }
            Screen::Application | Screen::Source => None,
            Screen::Fuzz => self.stream.selected().map(|sighting| sighting.item),
            Screen::Jobs => self.jobs.selected()?.1.map(|run| run.item),
            Screen::History => self.history.selected().map(|entry| entry.item),
        }
    }

    /// The findings that an action applies to. A sink's reports go together.
    pub fn targets(&self) -> Vec<usize> {
        let chosen =
            if self.screen == Screen::Review { self.list.targets() } else { self.subject().into_iter().collect() };
        self.list.sinks.with_members(&chosen)
    }

    pub fn nearest_attempts(&self) -> &[Attempt] {
        if self.attempts.item == self.list.current() { &self.attempts.nearest } else { &[] }
    }

    pub fn attempt_of_finding(&self) -> Option<&Attempt> {
        self.nearest_attempts().get(self.attempts.cursor.at)
    }

    /// The attempt whose lines are marked in the source, while they are still the same lines.
    pub fn traced_attempt(&self) -> Option<&Attempt> {
        let sent = self.repeater.reply.as_ref().filter(|_| self.screen == Screen::Repeater);
        let is_in_place = self.loaded().is_some_and(|loaded| !(loaded.is_misplaced || loaded.record.source_changed));
        sent.map(|(attempt, _)| attempt).or_else(|| self.attempt_of_finding().filter(|_| is_in_place))
    }

    /// The file and the line around which a pane shows the source.
    pub fn line_shown_in(&self, pane: Pane) -> Option<(String, u32)> {
        let (mut steps, at) = self.flow();
        steps.truncate(if pane == Pane::Flow { at + 1 } else { usize::MAX });
        let stop = self.traced_attempt().filter(|_| pane == Pane::Trace).and_then(Attempt::stopped_at);
        stop.map(|(file, line)| (file.to_owned(), line)).or_else(|| steps.pop().map(|step| (step.file, step.line)))
    }

    /// Of the file that is open on the source screen.
    pub fn browsed_lines(&self) -> &[Tokens] {
        let listing = self.checkout.file().and_then(|file| self.listings.get(&Text::File(file.clone())));
        listing.and_then(|listing| listing.lines.as_deref().ok()).unwrap_or_default()
    }

    /// Whether anything on screen moves by itself.
    pub fn is_busy(&self) -> bool {
        self.jobs.is_busy() || self.repeater.is_busy()
    }

    /// The current finding's data flow, and the position in it.
    pub fn flow(&self) -> (Vec<FlowStep>, usize) {
        let steps = self.record().map(flow_of).unwrap_or_default();
        let last = steps.len().saturating_sub(1);
        (steps, self.step.map_or(last, |step| step.min(last)))
    }
}
