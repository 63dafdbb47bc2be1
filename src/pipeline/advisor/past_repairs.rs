//! What the agent has made of each failure so far. One that stops a target from starting blocks all of its findings.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::domain::{Outcome, Record, SpecPatch};

const MAX_FAILED_REPAIRS: usize = 3;

#[derive(Clone)]
pub enum PastRepair {
    /// It was repaired by this set-up.
    Repaired(Box<SpecPatch>),
    Failed(usize),
}

#[derive(Default)]
pub struct PastRepairs(Mutex<HashMap<String, PastRepair>>);

impl PastRepair {
    pub fn is_hopeless(&self) -> bool {
        matches!(self, Self::Failed(MAX_FAILED_REPAIRS..))
    }
}

/// A missing entry, or a sink that is not reached, is each finding's own matter.
fn shared_failure(record: &Record) -> Option<String> {
    let result = record.result();
    (result.outcome == Outcome::Blocked && record.spec().is_some()).then(|| result.reason.clone())
}

impl PastRepairs {
    pub fn of(&self, record: &Record) -> Option<PastRepair> {
        self.0.lock().ok()?.get(&shared_failure(record)?).cloned()
    }

    /// `repair` is absent if the agent gave up.
    pub fn add(&self, record: &Record, repair: Option<&SpecPatch>) {
        let Some((failure, mut known)) = shared_failure(record).zip(self.0.lock().ok()) else { return };
        match (repair, known.entry(failure).or_insert(PastRepair::Failed(0))) {
            (Some(SpecPatch { environment, commands, .. }), past_repair) => {
                let setup =
                    SpecPatch { environment: environment.clone(), commands: commands.clone(), ..SpecPatch::default() };
                *past_repair = PastRepair::Repaired(Box::new(setup));
            }
            (None, PastRepair::Failed(count)) => *count += 1,
            (None, PastRepair::Repaired(_)) => {}
        }
    }
}
