//! What `update` hears, and what it asks for. A finding is named by its position among the store's rows.

use std::time::Duration;

use crossterm::event::MouseEvent;
use ratatui::layout::Size;

use super::settings::Key;
use super::state::{BatchId, Edit, Listing, Loaded, Preview, Text, Work};
use crate::domain::{Change, Detail, JobEvent, ModelEvent};
use crate::report::Format;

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
    Source { item: usize, file: String, line: u32 },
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
    Edit(Editable),
    Report(Format, Vec<usize>),
    Export(Vec<usize>),
    Copy(String),
    Redraw,
    Suspend,
    Quit,
}
