//! Takes over the terminal, and gives it back however the program ends.

use std::io::{self, BufWriter, Stdout, stdout};
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, DisableMouseCapture, EnableBracketedPaste, EnableFocusChange,
    EnableMouseCapture,
};
use crossterm::terminal::{
    BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode,
    enable_raw_mode,
};
use crossterm::{cursor, execute, queue};
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Size;
use tokio::sync::Notify;

use super::state::State;
use super::view::view;

/// Enough for a whole frame, which then reaches the terminal in one write.
const FRAME_BYTES: usize = 256 << 10;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);
static PANICKED: Notify = Notify::const_new();

pub struct Terminal {
    inner: std::mem::ManuallyDrop<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    has_mouse: bool,
}

impl Terminal {
    pub fn open(has_mouse: bool) -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            release();
            report(panic);
            PANICKED.notify_one();
        }));
        let inner = ratatui::Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(FRAME_BYTES, stdout())))?;
        // Its own drop would panic on a terminal that has hung up, and `release` does all that it does.
        let mut terminal = Self { inner: std::mem::ManuallyDrop::new(inner), has_mouse };
        terminal.take()?;
        Ok(terminal)
    }

    pub fn take(&mut self) -> io::Result<()> {
        IS_TAKEN.store(true, Ordering::SeqCst);
        enable_raw_mode()?;
        execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste, EnableFocusChange)?;
        if self.has_mouse {
            execute!(stdout(), EnableMouseCapture)?;
        }
        self.clear()
    }

    /// `clear` would ask the terminal where its cursor is, and wait for the answer.
    pub fn clear(&mut self) -> io::Result<()> {
        let size = self.size()?;
        self.inner.resize(size.into())
    }

    pub fn size(&self) -> io::Result<Size> {
        self.inner.size()
    }

    /// Does nothing while another program has the terminal.
    pub fn draw(&mut self, state: &State) -> io::Result<()> {
        if IS_TAKEN.load(Ordering::SeqCst) {
            queue!(self.inner.backend_mut(), BeginSynchronizedUpdate)?;
            self.inner.draw(|frame| view(state, frame))?;
            execute!(self.inner.backend_mut(), EndSynchronizedUpdate)?;
        }
        Ok(())
    }

    pub fn copy(&self, text: &str) -> io::Result<()> {
        execute!(stdout(), CopyToClipboard::to_clipboard_from(text))
    }

    /// Returns when the shell brings the program back.
    pub fn suspend(&mut self) -> io::Result<()> {
        release();
        // SAFETY: sends a signal, and touches no memory.
        unsafe { libc::raise(libc::SIGTSTP) };
        self.take()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        release();
    }
}

/// Errors are ignored: there is no better terminal to report them on.
pub fn release() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(stdout(), DisableMouseCapture, DisableFocusChange, DisableBracketedPaste);
        let _ = execute!(stdout(), LeaveAlternateScreen, cursor::Show);
        let _ = disable_raw_mode();
    }
}

/// Ends when any thread has panicked.
pub async fn panicked() {
    PANICKED.notified().await;
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    /// Runs itself again in a pseudo-terminal, where it panics on another thread.
    #[test]
    fn a_panic_gives_the_terminal_back_before_it_is_reported() {
        if std::env::var_os("ORACULUM_TEST_PANIC").is_some() {
            std::mem::forget(super::Terminal::open(true).unwrap());
            std::thread::spawn(|| panic!("on purpose")).join().unwrap_err();
            assert!(!crossterm::terminal::is_raw_mode_enabled().unwrap());
            return;
        }
        let pty = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "a_panic_gives_the_terminal_back"]);
        command.env("ORACULUM_TEST_PANIC", "1");
        let mut child = pty.slave.spawn_command(command).unwrap();
        drop(pty.slave);
        let mut output = String::new();
        pty.master.try_clone_reader().unwrap().read_to_string(&mut output).unwrap();
        assert!(child.wait().unwrap().success(), "{output}");
        let at = |text| output.find(text).unwrap();
        assert!(at("\x1b[?1049h") < at("\x1b[?1049l") && at("\x1b[?1049l") < at("on purpose"));
    }
}
