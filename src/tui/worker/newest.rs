//! A thread that serves only the newest request, for work that a later key makes pointless.

use tokio::sync::watch;

pub struct Newest<T>(watch::Sender<Option<T>>);

/// Says whether a newer request is waiting.
pub type IsOutdated<'a> = &'a dyn Fn() -> bool;

impl<T: Clone + Send + Sync + 'static> Newest<T> {
    pub fn start(mut serve: impl FnMut(T, IsOutdated) + Send + 'static) -> Self {
        let (sender, mut requests) = watch::channel(None);
        let runtime = tokio::runtime::Handle::current();
        std::thread::spawn(move || {
            // Keys come first. Elsewhere than on Linux, this would slow the whole process.
            #[cfg(target_os = "linux")]
            // SAFETY: lowers this thread's priority, and touches no memory.
            unsafe {
                libc::nice(5)
            };
            while runtime.block_on(requests.changed()).is_ok() {
                let request = requests.borrow_and_update().clone();
                if let Some(request) = request {
                    serve(request, &|| requests.has_changed().unwrap_or(true));
                }
            }
        });
        Self(sender)
    }

    pub fn ask(&self, request: T) {
        self.0.send_replace(Some(request));
    }
}
