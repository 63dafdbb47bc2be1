//! The loop: waits for something to happen, updates the state, and draws once for all that has happened.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crossterm::event::{Event, EventStream, KeyEventKind, MouseEventKind};
use futures_util::future::LocalBoxFuture;
use futures_util::{FutureExt, StreamExt};
use ratatui::layout::Size;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use super::message::{Effect, Message};
use super::settings::Settings;
use super::state::State;
use super::terminal::{self, Terminal};
use super::update::{begin, update};
use super::worker::Workers;
use crate::config::RunSettings;
use crate::pipeline::Pipeline;
use crate::stages::ingest::Selection;

const MAX_WAITING_MESSAGES: usize = 256;
/// News from the background is drawn no oftener than this. A key is drawn at once.
const FRAME_PERIOD: Duration = Duration::from_millis(16);
/// For clocks and spinners, while something runs.
const TICK_PERIOD: Duration = Duration::from_millis(125);

pub struct Startup {
    /// `None` if nothing is stored yet.
    pub pipeline: Option<Pipeline>,
    pub settings: Settings,
    pub running: RunSettings,
    /// What ingest had to say.
    pub notices: Vec<String>,
    /// The scan that it was opened with, if that is one file or folder, and which of its results were taken.
    pub scan: (Option<PathBuf>, Selection),
    /// For a C library: the seconds to explore it for, and the seeds, where they were given.
    pub exploring: (Option<f64>, Option<Vec<Vec<u8>>>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Quit,
    Signal,
    Panic,
}

/// The keyboard is either ours or the editor's.
enum Keyboard {
    Ours(EventStream),
    Editor(LocalBoxFuture<'static, Message>),
}

struct Session {
    // Declared first, so that the terminal is given back before the workers are waited for.
    terminal: Terminal,
    inbox: mpsc::Receiver<Message>,
    workers: Option<Workers>,
    keyboard: Keyboard,
    state: State,
    opened: Instant,
}

pub async fn run(startup: Startup) -> io::Result<Ending> {
    let Startup { pipeline, settings, running, notices, scan: (scan_path, selection), exploring: (budget, seeds) } =
        startup;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let (mut hangup, mut quit) = (signal(SignalKind::hangup())?, signal(SignalKind::quit())?);
    let terminal = Terminal::open(settings.mouse)?;
    let (repo, rows) = pipeline.as_ref().map(|one| (one.store.repo(), one.rows.as_slice())).unwrap_or_default();
    let mut state = State::new(settings, repo, rows, running.limits.budget_seconds, terminal.size()?);
    state.language = pipeline.as_ref().map(|one| one.store.language).unwrap_or_default();
    state.scan_path = scan_path.map(|path| path.display().to_string()).unwrap_or_default();
    state.exploring.budget = budget.unwrap_or(state.exploring.budget);
    state.is_remote = running.cluster.is_some();
    state.model = pipeline.as_ref().and_then(|one| one.advisor.model()).map(|model| model.name());
    let (outbox, inbox) = mpsc::channel(MAX_WAITING_MESSAGES);
    let workers = pipeline.map(|pipeline| Workers::start(pipeline, running, selection, seeds, outbox));
    let keyboard = Keyboard::Ours(EventStream::new());
    let mut session = Session { terminal, inbox, workers, keyboard, state, opened: Instant::now() };
    let effects = begin(&mut session.state, notices);
    session.perform(effects)?;
    let (mut drawn, mut next_frame) = (Instant::now(), Some(Instant::now()));
    let mut is_caught_up = true;
    loop {
        // Keys that are already waiting go first, or a terminal that pastes by typing would get a frame for each.
        let is_due = next_frame.is_some_and(|due| due <= Instant::now());
        if is_due && (is_caught_up || drawn.elapsed() >= TICK_PERIOD) {
            session.handle(None)?;
            session.terminal.draw(&session.state)?;
            drawn = Instant::now();
            next_frame = session.state.is_busy().then_some(drawn + TICK_PERIOD);
            is_caught_up = false;
            continue;
        }
        let is_editing = matches!(session.keyboard, Keyboard::Editor(_));
        let (message, due) = tokio::select! {
            biased;
            () = terminal::panicked() => return Ok(Ending::Panic),
            _ = terminate.recv() => return Ok(Ending::Signal),
            _ = hangup.recv() => return Ok(Ending::Signal),
            // Keys that send these are meant for the editor, while it is open.
            _ = interrupt.recv() => if is_editing { continue } else { return Ok(Ending::Signal) },
            _ = quit.recv() => if is_editing { continue } else { return Ok(Ending::Signal) },
            message = session.keyboard.next() => match message {
                Some(message) => (message, drawn),
                None => return Ok(Ending::Signal),
            },
            () = std::future::ready(()), if is_due => {
                is_caught_up = true;
                continue;
            }
            Some(message) = session.inbox.recv() => (message, drawn + FRAME_PERIOD),
            () = tokio::time::sleep_until(next_frame.unwrap_or(drawn).into()), if next_frame.is_some() => continue,
        };
        if let Some(ending) = session.handle(Some(message))? {
            return Ok(ending);
        }
        next_frame = Some(next_frame.map_or(due, |next| next.min(due)));
    }
}

impl Keyboard {
    /// `None` when the terminal is gone.
    async fn next(&mut self) -> Option<Message> {
        let events = match self {
            Self::Editor(editing) => return Some(editing.await),
            Self::Ours(events) => events,
        };
        loop {
            return Some(match events.next().await?.ok()? {
                Event::Key(key) if key.kind != KeyEventKind::Release => Message::Key(key.into()),
                Event::Mouse(mouse) if mouse.kind != MouseEventKind::Moved => Message::Mouse(mouse),
                Event::Paste(text) => Message::Paste(text),
                Event::Resize(width, height) => Message::Resize(Size { width, height }),
                Event::FocusGained => Message::FocusGained,
                _ => continue,
            });
        }
    }
}

impl Session {
    /// Without a message, only the time passes.
    fn handle(&mut self, message: Option<Message>) -> io::Result<Option<Ending>> {
        let mut effects = update(&mut self.state, Message::Tick(self.opened.elapsed()));
        if let Some(Message::Edited(..)) = message {
            self.keyboard = Keyboard::Ours(EventStream::new());
            self.terminal.take()?;
            effects.extend(update(&mut self.state, Message::Resize(self.terminal.size()?)));
        }
        effects.extend(message.into_iter().flat_map(|message| update(&mut self.state, message)));
        self.perform(effects)
    }

    fn perform(&mut self, effects: Vec<Effect>) -> io::Result<Option<Ending>> {
        for effect in effects {
            match (effect, &mut self.workers) {
                (Effect::Quit, _) => return Ok(Some(Ending::Quit)),
                (Effect::Copy(text), _) => self.terminal.copy(&text)?,
                (Effect::Redraw, _) => self.terminal.clear()?,
                (Effect::Suspend, _) => {
                    self.terminal.suspend()?;
                    self.handle(Some(Message::Resize(self.terminal.size()?)))?;
                }
                (Effect::Edit(what), Some(workers)) => {
                    self.keyboard = Keyboard::Editor(workers.edit(what).boxed_local());
                    terminal::release();
                }
                (effect, Some(workers)) => workers.perform(effect),
                (_, None) => {}
            }
        }
        Ok(None)
    }
}
