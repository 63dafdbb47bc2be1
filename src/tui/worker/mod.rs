//! Does what `update` asks for, on other threads, and answers with messages.

mod batch;
mod handover;
mod highlight;
mod newest;
mod preview;
mod records;

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, JoinHandle};

use super::message::{Editable, Effect, Message};
use super::state::{BatchId, Text};
use crate::config::RunSettings;
use crate::pipeline::Pipeline;
use crate::stages::fuzz::Steering;
use newest::Newest;
use records::Request;

/// What every worker needs.
struct Shared {
    pipeline: Pipeline,
    running: RunSettings,
    /// The position of each target id among the pipeline's rows.
    positions: HashMap<String, usize>,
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

    fn target_ids(&self, items: &[usize]) -> Vec<String> {
        items.iter().map(|item| self.pipeline.rows[*item].target_id.clone()).collect()
    }

    /// Neither a store nor a link in the checkout is trusted to name a file outside it.
    fn source_path(&self, file: &str) -> Result<PathBuf, String> {
        let path = self.pipeline.source.join(file);
        let unreadable = |cause| format!("cannot read {}: {cause}", path.display());
        let (root, real) = (self.pipeline.source.canonicalize(), path.canonicalize().map_err(unreadable)?);
        let is_relative = Path::new(file).components().all(|part| matches!(part, Component::Normal(_)));
        let is_inside = is_relative && real.is_file() && root.is_ok_and(|root| real.starts_with(root));
        if is_inside { Ok(real) } else { Err(format!("{file} is not a file inside the source folder")) }
    }
}

/// Dropping it cancels every batch, and waits until their processes are gone and every decision is stored.
pub struct Workers {
    shared: Arc<Shared>,
    steering: Steering,
    batches: HashMap<BatchId, batch::Running>,
    record_keeper: Option<JoinHandle<()>>,
    listings: Newest<Vec<Text>>,
    previews: Newest<preview::Request>,
}

impl Workers {
    pub fn start(pipeline: Pipeline, running: RunSettings, outbox: tokio::sync::mpsc::Sender<Message>) -> Self {
        let positions = pipeline.rows.iter().enumerate().map(|(index, row)| (row.target_id.clone(), index)).collect();
        let (records, requests) = mpsc::channel();
        let steering = Steering::new(running.jobs);
        let shared = Arc::new(Shared { pipeline, running, positions, outbox, records, preparing: Mutex::default() });
        let kept = Arc::clone(&shared);
        Self {
            steering,
            batches: HashMap::new(),
            record_keeper: Some(thread::spawn(move || records::serve(&kept, &requests))),
            listings: Newest::start(highlight::server(Arc::clone(&shared))),
            previews: Newest::start(preview::server(Arc::clone(&shared))),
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
                (Some(running), Some(item)) => running.withdraw(self.shared.pipeline.rows[item].target_id.clone()),
                (Some(running), None) => running.cancel(),
                (None, _) => {}
            },
            Effect::Report(format, items) => handover::start_report(Arc::clone(&self.shared), format, items),
            Effect::Export(items) => handover::start_export(Arc::clone(&self.shared), items),
            // These need the terminal, which the session has.
            Effect::Edit(_) | Effect::Copy(_) | Effect::Redraw | Effect::Suspend | Effect::Quit => {}
        }
    }

    pub fn edit(&self, what: Editable) -> impl Future<Output = Message> + use<> {
        let pipeline = &self.shared.pipeline;
        let (path, line) = match &what {
            Editable::Harness(item) => (Ok(pipeline.store.harness_path(&pipeline.rows[*item].target_id)), 1),
            Editable::Source { file, line, .. } => (self.shared.source_path(file), *line),
        };
        async move { Message::Edited(what, async { crate::process::edit(&path?, line).await }.await) }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        crate::stages::fuzz::leave_remote_runs();
        self.batches.values().for_each(batch::Running::cancel);
        self.batches.drain().for_each(|(_, running)| running.wait());
        self.shared.request(Request::Stop);
        self.record_keeper.take().map(JoinHandle::join);
    }
}
