//! Files that could not be used and were done without. Each is reported once, when the command ends.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

/// Its clones share one list.
#[derive(Clone, Debug, Default)]
pub struct Warnings(Arc<Mutex<BTreeSet<String>>>);

impl Warnings {
    pub(super) fn add(&self, warning: String) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(warning);
    }

    pub fn take(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
