//! Does what `update` asks for, on other threads, and answers with messages.

mod batch;
mod chores;
mod editing;
mod exploring;
mod handover;
mod highlight;
mod newest;
mod preview;
mod records;
mod repeating;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, RwLock, mpsc};
use std::thread::{self, JoinHandle};

use super::message::{Editable, Effect, Message};
use super::state::{BatchId, Text};
use crate::config::RunSettings;
use crate::domain::Row;
use crate::pipeline::{Pipeline, PipelineError};
use crate::stages::fuzz::Steering;
use crate::stages::ingest::Selection;
use crate::stages::requests;
use exploring::Explorer;
use newest::Newest;
use records::Request;

/// The stages' futures nest deeper than a new thread's 2 MB allows. The command line runs them on the main thread.
const STAGES_STACK_BYTES: usize = 16 << 20;

fn spawn_for_stages<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    // As `thread::spawn` does where the system has no thread to give.
    thread::Builder::new().stack_size(STAGES_STACK_BYTES).spawn(work).expect("a thread can be started")
}

/// What every worker needs.
struct Shared {
    /// With the position of each target id among its rows. A scan adds rows, and moves none.
    current: RwLock<(Arc<Pipeline>, HashMap<String, usize>)>,
    running: RunSettings,
    /// Which of a scan's results to take.
    selection: Selection,
    /// For exploring, in place of the checkout's samples.
    seeds: Option<Vec<Vec<u8>>>,
    outbox: tokio::sync::mpsc::Sender<Message>,
    records: mpsc::Sender<Request>,
    /// Held while stages write, so that two batches do not make the same revision.
    preparing: Mutex<()>,
}

impl Shared {
    /// Waits while the inbox is full. Once it has closed, nobody is left to tell.
    fn send(&self, message: Message) {
        tokio::task::block_in_place(|| _ = self.outbox.blocking_send(message));
    }

    fn request(&self, request: Request) {
        let _ = self.records.send(request);
    }

    fn pipeline(&self) -> Arc<Pipeline> {
        Arc::clone(&self.current.read().unwrap_or_else(PoisonError::into_inner).0)
    }

    fn position_of(&self, target_id: &str) -> Option<usize> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).1.get(target_id).copied()
    }

    fn target_ids(&self, items: &[usize]) -> Vec<String> {
        let pipeline = self.pipeline();
        items.iter().map(|item| pipeline.rows[*item].target_id.clone()).collect()
    }

    /// Has findings ingested, and takes the store's rows as they are then.
    fn take_rows(&self, ingest: impl FnOnce() -> Result<Vec<Row>, PipelineError>) -> anyhow::Result<Vec<Row>> {
        let _alone = self.preparing.lock();
        let (rows, before) = (ingest()?, self.pipeline());
        let is_in_place =
            |(position, row): (usize, &Row)| rows.get(position).is_some_and(|now| now.target_id == row.target_id);
        anyhow::ensure!(
            before.rows.iter().enumerate().all(is_in_place),
            "the store was replaced meanwhile; open it again"
        );
        let pipeline = Pipeline { rows: rows.clone(), ..Pipeline::clone(&before) };
        *self.current.write().unwrap_or_else(PoisonError::into_inner) = with_positions(pipeline);
        Ok(rows)
    }
}

fn with_positions(pipeline: Pipeline) -> (Arc<Pipeline>, HashMap<String, usize>) {
    let positions = pipeline.rows.iter().enumerate().map(|(index, row)| (row.target_id.clone(), index)).collect();
    (Arc::new(pipeline), positions)
}

/// Dropping it cancels every batch, and waits until their processes are gone and every decision is stored.
pub struct Workers {
    shared: Arc<Shared>,
    steering: Steering,
    batches: HashMap<BatchId, batch::Running>,
    record_keeper: Option<JoinHandle<()>>,
    listings: Newest<Vec<Text>>,
    previews: Newest<preview::Request>,
    surveys: Newest<()>,
    repeater: Option<repeating::Sender>,
    explorer: Option<Explorer>,
    /// Those that end a repeater, which must not keep the keys waiting.
    endings: Vec<JoinHandle<()>>,
}

impl Workers {
    pub fn start(
        pipeline: Pipeline,
        running: RunSettings,
        selection: Selection,
        seeds: Option<Vec<Vec<u8>>>,
        outbox: tokio::sync::mpsc::Sender<Message>,
    ) -> Self {
        let current = RwLock::new(with_positions(pipeline));
        let (records, requests) = mpsc::channel();
        let steering = Steering::new(running.jobs).in_order();
        let shared =
            Arc::new(Shared { current, running, selection, seeds, outbox, records, preparing: Mutex::default() });
        let kept = Arc::clone(&shared);
        Self {
            steering,
            batches: HashMap::new(),
            record_keeper: Some(thread::spawn(move || records::serve(&kept, &requests))),
            listings: Newest::start(highlight::server(Arc::clone(&shared))),
            previews: Newest::start(preview::server(Arc::clone(&shared))),
            surveys: Newest::start(chores::surveyor(Arc::clone(&shared))),
            repeater: None,
            explorer: None,
            endings: Vec::new(),
            shared,
        }
    }

    pub fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::Load(items) => self.shared.request(Request::Load(items)),
            Effect::LoadAll => self.shared.request(Request::LoadAll),
            Effect::Decide(decision) => self.shared.request(Request::Decide(decision)),
            Effect::List(texts) => self.listings.ask(texts),
            Effect::Preview { item, edits, is_first } => self.previews.ask(preview::Request { item, edits, is_first }),
            Effect::Start { batch, work, items, asks_model } => {
                self.batches.retain(|_, running| !running.has_ended());
                let task = batch::Task { id: batch, work, items, asks_model, steering: self.steering.sibling() };
                self.batches.insert(batch, task.start(Arc::clone(&self.shared)));
            }
            Effect::Cancel { batch, item } => match (self.batches.get(&batch), item) {
                (Some(running), Some(item)) => running.withdraw(self.shared.pipeline().rows[item].target_id.clone()),
                (Some(running), None) => running.cancel(),
                (None, _) => {}
            },
            Effect::Chore { batch, chore } => {
                _ = self.batches.insert(batch, batch::start_chore(Arc::clone(&self.shared), batch, chore))
            }
            Effect::Explore { batch, budget } => {
                self.explorer = Some(Explorer::start(Arc::clone(&self.shared), batch, budget))
            }
            Effect::StopExploring { keeps } => self.explorer.iter().for_each(|explorer| explorer.stop(keeps)),
            Effect::Survey => self.surveys.ask(()),
            Effect::Send { serial, item, requests } => {
                let repeater = self.repeater.get_or_insert_with(|| repeating::Sender::start(Arc::clone(&self.shared)));
                repeater.send(repeating::Send { serial, item, requests });
            }
            Effect::StopRepeater => {
                self.endings.extend(self.repeater.take().map(|repeater| thread::spawn(|| drop(repeater))))
            }
            Effect::ReadRequests(path) => {
                let shared = Arc::clone(&self.shared);
                thread::spawn(move || shared.send(Message::Brought(requests::read_file(&from_home(path)))));
            }
            Effect::Report(format, items) => handover::start_report(Arc::clone(&self.shared), format, items),
            Effect::Export(items) => handover::start_export(Arc::clone(&self.shared), items),
            // These need the terminal, which the session has.
            Effect::Edit(_) | Effect::Copy(_) | Effect::Redraw | Effect::Suspend | Effect::Quit => {}
        }
    }

    pub fn edit(&self, what: Editable) -> impl Future<Output = Message> + use<> {
        let pipeline = self.shared.pipeline();
        async move {
            let ended = editing::edit(&pipeline, &what).await;
            Message::Edited(what, ended)
        }
    }
}

/// No shell has read a path that is typed here.
fn from_home(path: PathBuf) -> PathBuf {
    path.strip_prefix("~").ok().zip(std::env::home_dir()).map_or_else(|| path.clone(), |(rest, home)| home.join(rest))
}

impl Drop for Workers {
    fn drop(&mut self) {
        crate::stages::fuzz::leave_remote_runs();
        self.batches.values().for_each(batch::Running::cancel);
        self.explorer = None;
        self.batches.drain().for_each(|(_, running)| running.wait());
        self.repeater = None;
        self.endings.drain(..).for_each(|ending| _ = ending.join());
        self.shared.request(Request::Stop);
        self.record_keeper.take().map(JoinHandle::join);
    }
}
