//! Takes a batch of findings through its stages, on a thread of its own.

use std::collections::HashSet;
use std::sync::Arc;
use std::thread::JoinHandle;

use tokio::runtime::Handle;
use tokio::sync::watch;

use super::records::Request;
use super::{Shared, chores};
use crate::domain::{JobEvent, Outcome, Record, Stage, StageState};
use crate::pipeline::{Event, Force, Mode, PipelineError};
use crate::stages::fuzz::Steering;
use crate::tui::message::{Chore, Message, Report};
use crate::tui::state::{BatchId, Work};

/// A batch can be cancelled, and shows its progress, after each so many.
const PREPARED_AT_ONCE: usize = 200;

pub struct Task {
    pub id: BatchId,
    pub work: Work,
    pub items: Vec<usize>,
    pub asks_model: bool,
    pub steering: Steering,
}

pub struct Running {
    thread: JoinHandle<()>,
    is_cancelled: watch::Sender<bool>,
    steering: Steering,
}

impl Running {
    pub fn cancel(&self) {
        self.is_cancelled.send_replace(true);
    }

    pub fn withdraw(&self, target_id: String) {
        self.steering.withdraw(target_id);
    }

    pub fn has_ended(&self) -> bool {
        self.thread.is_finished()
    }

    pub fn wait(self) {
        // A panic has been reported by its hook.
        let _ = self.thread.join();
    }
}

pub fn start_chore(shared: Arc<Shared>, id: BatchId, chore: Chore) -> Running {
    let (is_cancelled, mut cancellation) = watch::channel(false);
    let runtime = Handle::current();
    let thread = super::spawn_for_stages(move || {
        let ended = runtime.block_on(unless_cancelled(&mut cancellation, Box::pin(chores::run(&shared, id, chore))));
        shared.send(Message::Batch(id, Report::Ended(ended.map_err(|error| error.to_string()))));
    });
    Running { thread, is_cancelled, steering: Steering::new(1) }
}

impl Task {
    pub fn start(self, shared: Arc<Shared>) -> Running {
        let (is_cancelled, cancellation) = watch::channel(false);
        let (steering, runtime) = (self.steering.clone(), Handle::current());
        let thread = super::spawn_for_stages(move || {
            let ended = self.run(&shared, &runtime, cancellation).map_err(|error| error.to_string());
            shared.send(Message::Batch(self.id, Report::Ended(ended)));
        });
        Running { thread, is_cancelled, steering }
    }

    fn run(
        &self,
        shared: &Shared,
        runtime: &Handle,
        mut cancellation: watch::Receiver<bool>,
    ) -> Result<(), PipelineError> {
        let (pipeline, emit) = (shared.pipeline(), |event| self.relay(shared, event));
        let codebase = pipeline.read_codebase()?;
        let last = self.work.last_stage().min(Stage::Harness);
        let force = if self.work == Work::Rebuild { Force::Only(Stage::Harness) } else { Force::Nothing };
        if self.asks_model && self.work != Work::Replay {
            let target_ids = shared.target_ids(&self.items);
            let consulting = pipeline.consult(&codebase, &target_ids, last, force, &emit);
            let consulted = runtime.block_on(unless_cancelled(&mut cancellation, consulting));
            // What was answered before a cancellation or a failure is stored.
            if *cancellation.borrow() || consulted.is_err() {
                shared.request(Request::Load(self.items.clone()));
            }
            consulted?;
        }
        let (mut records, mut done, mut blocked) = (Vec::new(), 0, 0);
        for items in self.items.chunks(PREPARED_AT_ONCE) {
            if *cancellation.borrow() {
                return Ok(());
            }
            let prepared = {
                let _alone = shared.preparing.lock();
                pipeline.prepare(&codebase, &shared.target_ids(items), last, force, &emit)
            };
            shared.request(Request::Load(items.to_vec()));
            let prepared = prepared?;
            done += prepared.len();
            blocked += prepared
                .iter()
                .filter(|record| {
                    record.state(last) == StageState::Blocked && record.result().outcome == Outcome::Blocked
                })
                .count();
            shared.send(Message::Batch(self.id, Report::Prepared { done, blocked }));
            records.extend(prepared.into_iter().filter(|_| self.work.runs_target()));
        }
        let mode = match self.work {
            Work::Stale => Mode::Search(Force::Nothing),
            Work::Fuzz | Work::FuzzLong => Mode::Search(Force::Only(Stage::Fuzz)),
            Work::Replay => Mode::Replay,
            _ => return Ok(()),
        };
        let mut running = shared.running.clone();
        running.limits.full_budget |= self.work == Work::FuzzLong;
        let is_blocked = |record: &&Record| record.state(last) == StageState::Blocked;
        let unrun: HashSet<_> = records.iter().filter(is_blocked).map(|one| one.finding.target_id.clone()).collect();
        let emit = |event| {
            // A blocked finding that the agent takes up is counted by how that ends.
            if let Event::Queued(queued) = &event {
                let blocked = blocked - queued.iter().filter(|target_id| unrun.contains(*target_id)).count();
                shared.send(Message::Batch(self.id, Report::Prepared { done, blocked }));
            }
            emit(event);
        };
        let fuzzing = pipeline.fuzz_steered(codebase, records, mode, &running, &self.steering, &emit);
        runtime.block_on(unless_cancelled(&mut cancellation, fuzzing))
    }

    fn relay(&self, shared: &Shared, event: Event) {
        let item_of = |target_id: &String| shared.position_of(target_id);
        let mut stored = None;
        let report = match event {
            Event::Notice(text) => Some(Report::Notice(text)),
            Event::SettingUp(step) => Some(Report::SettingUp(step)),
            Event::Exploring(_) | Event::Found(_) => None,
            Event::Queued(target_ids) => Some(Report::Queued(target_ids.iter().filter_map(item_of).collect())),
            Event::Job { target_id, event } => {
                stored = item_of(&target_id).filter(|_| matches!(event, JobEvent::Violation(_)));
                item_of(&target_id).map(|item| Report::Event(item, event))
            }
            Event::Model { target_id, event } => item_of(&target_id).map(|item| Report::Model(item, event)),
            Event::Finished(record) => {
                stored = item_of(&record.finding.target_id);
                let result = record.result();
                let (detail, reason, executions) = (result.detail(), result.reason.clone(), result.executions);
                stored.map(|item| Report::Finished { item, detail, reason, executions })
            }
        };
        report.into_iter().for_each(|report| shared.send(Message::Batch(self.id, report)));
        // The run's own copy of the record lacks what the analyst has decided meanwhile.
        stored.into_iter().for_each(|item| shared.request(Request::Load(vec![item])));
    }
}

async fn unless_cancelled<E>(
    cancellation: &mut watch::Receiver<bool>,
    work: impl Future<Output = Result<(), E>>,
) -> Result<(), E> {
    tokio::select! {
        biased;
        _ = cancellation.wait_for(|is_cancelled| *is_cancelled) => Ok(()),
        done = work => done,
    }
}
