//! Exploring a C library: what is stored of it, and how far the newest has come.

use std::time::Duration;

use super::{Batch, BatchId, State};
use crate::domain::Exploration;
use crate::pipeline::{EXPLORING_SECONDS, Headway};

pub struct Exploring {
    /// In seconds: of the one that is running, and as offered for the next.
    pub budget: f64,
    /// `None` if the library was never explored.
    pub stored: Result<Option<Exploration>, String>,
    pub newest: Option<Expedition>,
}

/// One that was started in this workbench.
pub struct Expedition {
    pub batch: BatchId,
    /// With when it was heard. `None` while the library is being read.
    pub headway: Option<(Headway, Duration)>,
    /// Positions of the flaws that it has found.
    pub flaws: Vec<usize>,
    /// It has been told to stop, and is storing what it has.
    pub is_stopping: bool,
    /// The workbench closes once that is done.
    pub then_quits: bool,
}

impl Default for Exploring {
    fn default() -> Self {
        Self { budget: EXPLORING_SECONDS, stored: Ok(None), newest: None }
    }
}

impl Exploring {
    pub fn stored(&self) -> Option<&Exploration> {
        self.stored.as_ref().ok()?.as_ref()
    }
}

impl Expedition {
    pub fn phase(&self) -> &'static str {
        self.headway.map_or("configuring", |(headway, _)| headway.phase.name())
    }

    pub fn harnesses(&self) -> usize {
        self.headway.map_or(0, |(headway, _)| headway.harnesses)
    }
}

impl State {
    pub fn newest_expedition(&self) -> Option<(&Expedition, &Batch)> {
        let newest = self.exploring.newest.as_ref()?;
        Some((newest, self.jobs.batches.get(&newest.batch)?))
    }

    /// The one that is running.
    pub fn expedition(&self) -> Option<&Expedition> {
        self.newest_expedition().filter(|(_, batch)| batch.job.is_active()).map(|(newest, _)| newest)
    }
}
