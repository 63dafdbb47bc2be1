//! Reports. One file for each format.

pub mod json;
pub mod stage_log;
pub mod text;

use crate::model::text::counted;
use crate::model::{Outcome, Record};

/// Such as `12 findings: 1 blocked, 7 confirmed, 4 not_reproduced`. What could not be run comes first.
pub fn totals(records: &[Record]) -> String {
    let outcomes: Vec<_> = records.iter().map(|record| record.result().outcome).collect();
    let order = [Outcome::Blocked, Outcome::Confirmed, Outcome::NotReproduced, Outcome::NotReached, Outcome::Pending];
    let counts = order.map(|outcome| (outcomes.iter().filter(|one| **one == outcome).count(), outcome));
    let parts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, outcome)| format!("{count} {outcome}")).collect();
    if parts.is_empty() {
        "no findings".into()
    } else {
        format!("{}: {}", counted(records.len(), "finding"), parts.join(", "))
    }
}
