//! A sign for each state, so that none is told by colour alone.

use crate::domain::{Outcome, StageState, Verdict};
use crate::tui::settings::Role;
use crate::tui::state::{Phase, Severity, State};

pub type Sign = (Role, &'static str);

pub fn outcome(outcome: Outcome) -> Sign {
    match outcome {
        Outcome::Confirmed => (Role::Danger, "●"),
        Outcome::NotReproduced => (Role::Success, "○"),
        Outcome::NotReached => (Role::Warning, "◐"),
        Outcome::Blocked => (Role::Info, "×"),
        Outcome::Pending => (Role::Muted, "·"),
    }
}

pub fn stage(state: StageState) -> Sign {
    match state {
        StageState::Done => (Role::Muted, "■"),
        StageState::Stale => (Role::Warning, "□"),
        StageState::Missing => (Role::Muted, "·"),
        StageState::Blocked => (Role::Muted, "×"),
    }
}

pub fn severity(severity: Severity) -> Sign {
    match severity {
        Severity::Critical => (Role::Danger, "crit"),
        Severity::High => (Role::Warning, "high"),
        Severity::Medium => (Role::Text, "med"),
        Severity::Low => (Role::Muted, "low"),
        Severity::Unknown => (Role::Muted, "?"),
    }
}

pub fn verdict(verdict: Verdict) -> Sign {
    match verdict {
        Verdict::Real => (Role::Danger, "R"),
        Verdict::False => (Role::Success, "F"),
        Verdict::Accepted => (Role::Warning, "A"),
    }
}

pub fn phase(state: &State, phase: Phase) -> Sign {
    const SPINNER: [&str; 4] = ["▖", "▘", "▝", "▗"];
    match phase {
        Phase::Queued => (Role::Muted, "…"),
        Phase::Running => (Role::Focus, SPINNER[(state.now.as_millis() / 125) as usize % SPINNER.len()]),
        Phase::Done => (Role::Success, "✓"),
        Phase::Skipped => (Role::Muted, "-"),
        Phase::Failed => (Role::Danger, "!"),
        Phase::Cancelled => (Role::Warning, "-"),
    }
}
