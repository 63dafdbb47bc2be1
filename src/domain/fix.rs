//! What became of a proven flaw after the source changed.

use super::{Violation, named_enum};

named_enum! {
    FixState {
        /// No input fires the oracle, and ordinary input still works.
        Fixed = "fixed",
        /// The saved input is stopped, and another is not.
        Incomplete = "incomplete",
        /// The saved input still fires the oracle.
        NotFixed = "not_fixed",
        /// Ordinary input no longer works.
        Broken = "broken",
        Unknown = "unknown",
    }
}

pub struct FixCheck {
    pub state: FixState,
    pub reason: String,
    /// The input that still gets through.
    pub violation: Option<Violation>,
}
