//! What `update` hears, and what it asks for. A finding is named by its position among the store's rows.

use std::path::PathBuf;
use std::time::Duration;

use crossterm::event::MouseEvent;
use ratatui::layout::Size;

use super::settings::Key;
use super::state::{BatchId, Edit, Listing, Loaded, Preview, Text, Work};
use crate::domain::{
    Attempt, Change, Detail, Exploration, FixState, JobEvent, MapSummary, ModelEvent, OwnRequest, Row, StartReport,
    Weakness,
};
use crate::pipeline::Headway;
use crate::report::Format;
use crate::stages::requests::Brought;

pub enum Message {
    /// The time since the workbench opened.
    Tick(Duration),
    Key(Key),
    Mouse(MouseEvent),
    Paste(String),
    Resize(Size),
    FocusGained,
    Loaded(Vec<(usize, Result<Loaded, String>)>),
    Listed(Text, Listing),
    Previewed {
        item: usize,
        edits: Vec<Edit>,
        preview: Result<Preview, String>,
    },
    Decided(Decision, Result<Vec<(usize, Change)>, String>),
    Batch(BatchId, Report),
    Edited(Editable, Result<(), String>),
    /// What became of a report or an export.
    Written(Result<String, String>),
    Attempts(usize, Result<Vec<Attempt>, String>),
    /// With the serial number of its send.
    Sent(u64, Sent),
    Brought(Result<Brought, String>),
    Surveyed {
        files: Result<Vec<String>, String>,
        maps: Vec<MapSummary>,
    },
    Done(Done),
    Exploring(News),
}

/// Of a C library. One search runs at a time, and is heard until it has ended.
pub enum News {
    Stored(Result<Option<Exploration>, String>),
    Headway(Headway),
    Flaw { rows: Vec<Row>, item: usize },
    Rows(Vec<Row>),
    Model(ModelEvent),
    Ended(Result<(), String>),
}

pub enum Sent {
    Doing(String),
    Replied(Box<Attempt>),
    /// With what the oracle says, if it has fired.
    Ended(Result<Option<String>, String>),
}

/// Work on the checkout as a whole.
#[derive(Debug, PartialEq)]
pub enum Chore {
    Start {
        asks_model: bool,
    },
    /// With how the applications start, if that is known.
    Map(Option<Vec<StartReport>>),
    /// Without a file, Bandit is run.
    Rescan(Option<PathBuf>),
    Add {
        file: String,
        line: u32,
        weakness: Weakness,
    },
    CheckFixes(Vec<usize>),
}

/// What a chore has come to. Rows keep their positions, and new ones follow them.
pub enum Done {
    Started(Vec<StartReport>),
    Scanned { rows: Vec<Row>, notices: Vec<String> },
    Added { rows: Vec<Row>, item: usize },
    Checked(Vec<(usize, (FixState, String))>),
}

pub enum Report {
    /// How many findings are through the stages before fuzzing, and how many of those are blocked.
    Prepared {
        done: usize,
        blocked: usize,
    },
    Notice(String),
    SettingUp(String),
    /// The rest of the batch needs no run, or can have none.
    Queued(Vec<usize>),
    Event(usize, JobEvent),
    Model(usize, ModelEvent),
    Finished {
        item: usize,
        detail: Detail,
        reason: String,
        executions: u64,
    },
    Ended(Result<(), String>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Make { items: Vec<usize>, edits: Vec<Edit>, then_fuzz: bool },
    Undo,
    Redo,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Editable {
    Harness(usize),
    Source {
        item: Option<usize>,
        file: String,
        line: u32,
    },
    /// The oraculum.toml that covers this file. A new one begins as the draft.
    Settings {
        beside: String,
        draft: String,
    },
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Load(Vec<usize>),
    LoadAll,
    List(Vec<Text>),
    /// The source is read again for a form's first preview.
    Preview {
        item: usize,
        edits: Vec<Edit>,
        is_first: bool,
    },
    Decide(Decision),
    Start {
        batch: BatchId,
        work: Work,
        items: Vec<usize>,
        /// False for work that only follows from an edit, which must cost nothing.
        asks_model: bool,
    },
    Cancel {
        batch: BatchId,
        item: Option<usize>,
    },
    Chore {
        batch: BatchId,
        chore: Chore,
    },
    Explore {
        batch: BatchId,
        budget: f64,
    },
    StopExploring {
        /// Whether the harnesses are counted and stored first.
        keeps: bool,
    },
    /// Lists the checkout's files, and reads what is mapped.
    Survey,
    /// With no requests, it only warms the application up.
    Send {
        serial: u64,
        item: usize,
        requests: Vec<OwnRequest>,
    },
    /// The next send starts the application afresh.
    StopRepeater,
    ReadRequests(PathBuf),
    Edit(Editable),
    Report(Format, Vec<usize>),
    Export(Vec<usize>),
    Copy(String),
    Redraw,
    Suspend,
    Quit,
}
