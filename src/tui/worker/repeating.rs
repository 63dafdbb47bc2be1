//! Sends the analyst's requests, one send at a time, to an application that stays warm.

use std::sync::Arc;
use std::thread::JoinHandle;

use tokio::runtime::Handle;
use tokio::sync::watch;

use super::Shared;
use crate::domain::OwnRequest;
use crate::pipeline::Repeating;
use crate::tui::message::{Message, Sent};

#[derive(Clone, Default)]
pub struct Send {
    pub serial: u64,
    pub item: usize,
    pub requests: Vec<OwnRequest>,
}

/// Dropping it ends the application's processes, and waits until they are gone.
pub struct Sender {
    newest: watch::Sender<Send>,
    is_stopped: watch::Sender<bool>,
    thread: Option<JoinHandle<()>>,
}

impl Sender {
    pub fn start(shared: Arc<Shared>) -> Self {
        let ((newest, mut sends), (is_stopped, mut stop)) = (watch::channel(Send::default()), watch::channel(false));
        let runtime = Handle::current();
        let serve = async move {
            let mut repeating = Repeating::default();
            while sends.changed().await.is_ok() {
                let Send { serial, item, requests } = sends.borrow_and_update().clone();
                let (pipeline, tell) = (shared.pipeline(), |sent| shared.send(Message::Sent(serial, sent)));
                let send = async {
                    let (target_id, say) = (&pipeline.rows[item].target_id, |step| tell(Sent::Doing(step)));
                    let repeater = repeating.repeater_for(&pipeline, target_id, &shared.running, &say).await?;
                    let Some(attempt) = repeater.send(&requests, &say).await? else { return Ok(None) };
                    tell(Sent::Replied(Box::new(attempt)));
                    repeater.examine(|| sends.has_changed().unwrap_or(true)).await
                };
                tell(Sent::Ended(send.await));
            }
        };
        let thread = super::spawn_for_stages(move || {
            runtime.block_on(async {
                tokio::select! {
                    _ = stop.wait_for(|is_stopped| *is_stopped) => {}
                    () = serve => {}
                }
            });
        });
        Self { newest, is_stopped, thread: Some(thread) }
    }

    pub fn send(&self, send: Send) {
        self.newest.send_replace(send);
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        self.is_stopped.send_replace(true);
        self.thread.take().map(JoinHandle::join);
    }
}
