//! Explores a C library on a thread of its own, which its future cannot leave.

use std::sync::Arc;
use std::thread::JoinHandle;

use tokio::runtime::Handle;
use tokio::sync::watch;

use super::Shared;
use crate::domain::Build;
use crate::pipeline::{Event, Pipeline, PipelineError};
use crate::tui::message::{Message, News, Report};
use crate::tui::state::BatchId;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Wish {
    GoOn,
    /// And store what there is.
    Stop,
    Leave,
}

/// Dropping it stops the search, and waits until what it has is stored.
pub struct Explorer {
    thread: Option<JoinHandle<()>>,
    wish: watch::Sender<Wish>,
}

impl Explorer {
    pub fn start(shared: Arc<Shared>, id: BatchId, budget: f64) -> Self {
        let ((wish, wishes), runtime) = (watch::channel(Wish::GoOn), Handle::current());
        let thread = super::spawn_for_stages(move || {
            let ended = runtime.block_on(async {
                tokio::select! {
                    ended = Box::pin(explore(&shared, id, budget, &wishes)) => ended,
                    () = wished(&wishes, Wish::Leave) => Err(PipelineError::Interrupted),
                }
            });
            // Some harnesses may have been stored before a failure.
            let taken = take_rows(&shared).map(|rows| shared.send(Message::Exploring(News::Rows(rows))));
            send_stored(&shared);
            shared.send(Message::Exploring(News::Ended(ended.map_err(|error| error.to_string()).and(taken))));
        });
        Self { thread: Some(thread), wish }
    }

    pub fn stop(&self, keeps: bool) {
        self.wish.send_modify(|wish| *wish = (*wish).max(if keeps { Wish::Stop } else { Wish::Leave }));
    }
}

impl Drop for Explorer {
    fn drop(&mut self) {
        self.stop(true);
        // A panic has been reported by its hook.
        self.thread.take().map(JoinHandle::join);
    }
}

pub fn send_stored(shared: &Shared) {
    let stored = shared.pipeline().store.exploration().map_err(|error| error.to_string());
    shared.send(Message::Exploring(News::Stored(stored)));
}

async fn wished(wishes: &watch::Receiver<Wish>, least: Wish) {
    // The sender outlives the thread.
    let _ = wishes.clone().wait_for(|wish| *wish >= least).await;
}

async fn explore(
    shared: &Shared,
    id: BatchId,
    budget: f64,
    wishes: &watch::Receiver<Wish>,
) -> Result<(), PipelineError> {
    let (mut pipeline, emit) = (Pipeline::clone(&shared.pipeline()), |event| relay(shared, id, event));
    let project = tokio::select! {
        project = pipeline.read_library(Build::default(), &emit) => project?,
        () = wished(wishes, Wish::Stop) => return Err(PipelineError::Interrupted),
    };
    let mut running = shared.running.clone();
    running.limits.budget_seconds = budget;
    pipeline.explore(&project, shared.seeds.clone(), &running, wished(wishes, Wish::Stop), &emit).await?.1
}

fn take_rows(shared: &Shared) -> Result<Vec<crate::domain::Row>, String> {
    shared.take_rows(|| Ok(shared.pipeline().store.summary()?.findings)).map_err(|error| error.to_string())
}

fn relay(shared: &Shared, id: BatchId, event: Event) {
    shared.send(match event {
        Event::Notice(text) => Message::Batch(id, Report::Notice(text)),
        Event::SettingUp(step) => Message::Batch(id, Report::SettingUp(step)),
        Event::Model { event, .. } => Message::Exploring(News::Model(event)),
        Event::Exploring(headway) => Message::Exploring(News::Headway(headway)),
        Event::Found(target_id) => match take_rows(shared) {
            Ok(rows) => Message::Exploring(match rows.iter().position(|row| row.target_id == target_id) {
                Some(item) => News::Flaw { rows, item },
                None => News::Rows(rows),
            }),
            Err(why) => Message::Batch(id, Report::Notice(format!("a flaw is stored, but cannot be listed: {why}"))),
        },
        Event::Queued(_) | Event::Job { .. } | Event::Finished(_) => return,
    });
}
