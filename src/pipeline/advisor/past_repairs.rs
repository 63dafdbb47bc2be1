//! What the agent has made of each failure so far. One that stops a target from starting blocks all of its findings.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::domain::{Outcome, Plan, Record};

const MOST_FAILED_REPAIRS: usize = 3;

#[derive(Clone)]
pub enum Precedent {
    /// By this set-up.
    Repaired(Box<Plan>),
    Failed(usize),
}

#[derive(Default)]
pub struct Precedents(Mutex<HashMap<String, Precedent>>);

impl Precedent {
    pub fn is_hopeless(&self) -> bool {
        matches!(self, Self::Failed(MOST_FAILED_REPAIRS..))
    }
}

/// A missing entry, or a sink that is not reached, is each finding's own matter.
fn shared_failure(record: &Record) -> Option<String> {
    let result = record.result();
    (result.outcome == Outcome::Blocked && record.spec().is_some()).then(|| result.reason.clone())
}

impl Precedents {
    pub fn of(&self, record: &Record) -> Option<Precedent> {
        self.0.lock().ok()?.get(&shared_failure(record)?).cloned()
    }

    /// `repair` is absent if the agent gave up.
    pub fn add(&self, record: &Record, repair: Option<&Plan>) {
        let Some((failure, mut known)) = shared_failure(record).zip(self.0.lock().ok()) else { return };
        match (repair, known.entry(failure).or_insert(Precedent::Failed(0))) {
            (Some(Plan { environment, commands, .. }), precedent) => {
                let setup = Plan { environment: environment.clone(), commands: commands.clone(), ..Plan::default() };
                *precedent = Precedent::Repaired(Box::new(setup));
            }
            (None, Precedent::Failed(count)) => *count += 1,
            (None, Precedent::Repaired(_)) => {}
        }
    }
}
