//! Work in the background. A batch takes findings through stages; if it fuzzes, it has a run for each.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

use super::Cursor;
use crate::domain::{Detail, Outcome, Progress, Stage, Step, Tokens, named_enum};

const MAX_ENDED_BATCHES: usize = 100;
const MAX_LOG_LINES: usize = 500;
const MAX_SAMPLES: usize = 120;
const SAMPLE_PERIOD: Duration = Duration::from_millis(350);

pub type BatchId = u64;

named_enum! {
    Work {
        Ingest = "ingest",
        Classify = "classify",
        Research = "research",
        Harness = "harness",
        Rebuild = "rebuild",
        Stale = "run",
        Fuzz = "fuzz",
        FuzzLong = "long fuzz",
        Replay = "replay",
        Start = "start",
        Map = "map",
        Rescan = "rescan",
        Add = "add",
        CheckFix = "check-fix",
        Explore = "explore",
    }
}

impl Work {
    /// The first, for work that takes no findings through stages.
    pub fn last_stage(self) -> Stage {
        match self {
            Self::Ingest | Self::Start | Self::Map | Self::Rescan | Self::Add | Self::CheckFix => Stage::Classify,
            Self::Explore | Self::Classify => Stage::Classify,
            Self::Research => Stage::Research,
            Self::Harness | Self::Rebuild => Stage::Harness,
            Self::Stale | Self::Fuzz | Self::FuzzLong | Self::Replay => Stage::Fuzz,
        }
    }

    pub fn runs_target(self) -> bool {
        self.last_stage() == Stage::Fuzz
    }
}

named_enum! {
    Phase {
        Queued = "queued",
        Running = "running",
        Done = "done",
        Skipped = "skipped",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

/// What batches and runs both have.
pub struct Job {
    pub phase: Phase,
    pub started: Duration,
    pub ended: Option<Duration>,
    pub log: VecDeque<(Duration, String)>,
    pub executions: u64,
    /// Executions a second, oldest first.
    pub rates: VecDeque<u64>,
    sampled: Option<(Duration, u64)>,
}

impl Job {
    fn new(phase: Phase, started: Duration) -> Self {
        Self { phase, started, ended: None, log: VecDeque::new(), executions: 0, rates: VecDeque::new(), sampled: None }
    }

    pub fn is_active(&self) -> bool {
        matches!(self.phase, Phase::Queued | Phase::Running)
    }

    pub fn elapsed(&self, now: Duration) -> Duration {
        if self.phase == Phase::Queued {
            Duration::ZERO
        } else {
            self.ended.unwrap_or(now).saturating_sub(self.started)
        }
    }

    pub fn end(&mut self, phase: Phase, now: Duration) {
        if self.is_active() {
            self.started = if self.phase == Phase::Queued { now } else { self.started };
            (self.phase, self.ended) = (phase, Some(now));
        }
    }

    pub fn note(&mut self, now: Duration, line: impl Into<String>) {
        self.log.push_back((now.saturating_sub(self.started), line.into()));
        self.log.drain(..self.log.len().saturating_sub(MAX_LOG_LINES));
    }

    pub fn count(&mut self, now: Duration, more_executions: u64) {
        self.executions = self.executions.saturating_add(more_executions);
        let (then, before) = *self.sampled.get_or_insert((now, self.executions));
        let passed = now.saturating_sub(then);
        if passed >= SAMPLE_PERIOD {
            self.rates.push_back(((self.executions - before) as f64 / passed.as_secs_f64()) as u64);
            self.rates.drain(..self.rates.len().saturating_sub(MAX_SAMPLES));
            self.sampled = Some((now, self.executions));
        }
    }
}

pub struct Run {
    pub item: usize,
    pub job: Job,
    pub budget: f64,
    /// The budget counts from here, after the target is imported.
    pub searching_since: Option<Duration>,
    pub progress: Progress,
    pub violations: usize,
    pub detail: Option<Detail>,
    /// What a model is being asked, until the next job starts.
    pub asking: Option<Step>,
    /// The agent's steps, oldest first.
    pub steps: Vec<String>,
}

pub struct Batch {
    pub id: BatchId,
    pub work: Work,
    /// Such as `12 findings`.
    pub subject: String,
    pub job: Job,
    pub size: usize,
    pub prepared: usize,
    pub blocked: usize,
    /// Asked for, but left out.
    pub unreadable: usize,
    pub setting_up: Option<String>,
    pub runs: Vec<Run>,
    /// Whether it follows from something else, whose message it should not replace.
    pub is_quiet: bool,
}

impl Batch {
    pub fn end(&mut self, phase: Phase, now: Duration) {
        self.job.end(phase, now);
        self.runs.iter_mut().for_each(|run| run.job.end(phase, now));
    }

    /// How many have ended, of how many.
    pub fn progress(&self) -> (usize, usize) {
        if !self.work.runs_target() {
            return (self.prepared, self.size);
        }
        let is_withdrawn = |run: &Run| run.job.phase == Phase::Cancelled && self.job.phase != Phase::Cancelled;
        let counted = self.runs.iter().filter(|run| run.job.phase != Phase::Skipped && !is_withdrawn(run));
        counted.fold((0, 0), |(done, all), run| (done + usize::from(run.job.phase == Phase::Done), all + 1))
    }

    /// Such as `2 confirmed, 1 not_reached`.
    pub fn summary(&self) -> String {
        let count = |is_counted: &dyn Fn(&Run) -> bool| self.runs.iter().filter(|run| is_counted(run)).count();
        let mut counts: Vec<_> = Outcome::ALL
            .iter()
            .map(|outcome| (count(&|run| run.detail.map(Detail::outcome) == Some(*outcome)), outcome.name()))
            .collect();
        counts[Outcome::Blocked as usize].0 += self.blocked;
        let skipped = count(&|run| run.job.phase == Phase::Skipped);
        let (ready, word) = if self.work.runs_target() { (skipped, "up to date") } else { (self.prepared, "done") };
        counts.extend([(ready.saturating_sub(self.blocked), word), (self.unreadable, "unreadable")]);
        let said: Vec<_> =
            counts.iter().filter(|(count, _)| *count > 0).map(|(n, what)| format!("{n} {what}")).collect();
        said.join(", ")
    }
}

#[derive(Default)]
pub struct Jobs {
    pub batches: BTreeMap<BatchId, Batch>,
    pub cursor: Cursor,
    /// Paid for since the workbench opened.
    pub tokens: Tokens,
    /// Where each finding's newest run is.
    newest: HashMap<usize, (BatchId, usize)>,
}

impl Jobs {
    pub fn begin(&mut self, work: Work, subject: String, items: &[usize], now: Duration) -> &mut Batch {
        let id = self.batches.last_key_value().map_or(1, |(last, _)| last + 1);
        let ended = self.batches.values().filter(|batch| !batch.job.is_active());
        if let Some(oldest) = ended.rev().nth(MAX_ENDED_BATCHES).map(|batch| batch.id) {
            self.batches.remove(&oldest);
        }
        let mut runs = Vec::new();
        for &item in items.iter().filter(|_| work.runs_target()) {
            self.newest.insert(item, (id, runs.len()));
            let (job, progress) = (Job::new(Phase::Queued, now), Progress::default());
            runs.push(Run {
                item,
                job,
                budget: 0.0,
                searching_since: None,
                progress,
                violations: 0,
                detail: None,
                asking: None,
                steps: Vec::new(),
            });
        }
        let (job, size) = (Job::new(Phase::Running, now), items.len());
        let batch = Batch {
            id,
            work,
            subject,
            job,
            size,
            prepared: 0,
            blocked: 0,
            unreadable: 0,
            setting_up: None,
            runs,
            is_quiet: false,
        };
        self.batches.entry(id).or_insert(batch)
    }

    pub fn active(&self) -> impl Iterator<Item = &Batch> {
        self.batches.values().filter(|batch| batch.job.is_active())
    }

    pub fn is_busy(&self) -> bool {
        self.active().next().is_some()
    }

    pub fn run_of(&self, item: usize) -> Option<(&Batch, &Run)> {
        let (batch, position) = self.newest.get(&item)?;
        self.batches.get(batch).map(|batch| (batch, &batch.runs[*position]))
    }

    pub fn is_running(&self, item: usize) -> bool {
        self.run_of(item).is_some_and(|(_, run)| run.job.is_active())
    }

    pub fn waits_among_others(&self, item: usize) -> bool {
        self.run_of(item).is_some_and(|(batch, run)| run.job.phase == Phase::Queued && batch.size > 1)
    }

    /// `None` for a run that has been cancelled, so that what it still says is ignored.
    pub fn active_run(&mut self, id: BatchId, item: usize) -> Option<(&mut Job, &mut Run)> {
        let (_, position) = self.newest.get(&item).filter(|(newest, _)| *newest == id)?;
        let batch = self.batches.get_mut(&id)?;
        Some((&mut batch.job, &mut batch.runs[*position])).filter(|(_, run)| run.job.is_active())
    }

    /// The rows of the jobs screen: each batch, and its runs under it.
    pub fn rows(&self) -> impl Iterator<Item = (&Batch, Option<&Run>)> {
        self.batches.values().flat_map(|batch| {
            let runs = batch.runs.iter().filter(|run| run.job.phase != Phase::Skipped);
            [None].into_iter().chain(runs.map(Some)).map(move |run| (batch, run))
        })
    }

    pub fn selected(&self) -> Option<(&Batch, Option<&Run>)> {
        self.rows().nth(self.cursor.at)
    }
}
