//! Searches for a small set of harnesses that covers a C library, and fuzzes them within one budget.

mod by_model;
mod constants;
mod scheduling;
mod selection;
mod validation;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, VecDeque};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::{join, join_all};
use tokio::sync::Mutex;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::runner::{BY_PROJECT, Builds, Campaign, Flaw};
use super::synthesis::{self, Design};
use crate::domain::text::counted;
use crate::domain::{Coverage, Limits, ModelEvent, Rejection};
use crate::lang::c::source::{Project, belongings, words};
use crate::llm::Model;

/// The share of the budget that one round of fuzzing takes.
const ROUND_SHARE: f64 = 1.0 / 150.0;
const ROUND_SECONDS: (f64, f64) = (0.5, 10.0);
/// The share that trying one harness's calls may take.
const TRIAL_SHARE: f64 = 0.15;
const LEAST_TRIAL_SECONDS: f64 = 12.0;
/// For a crash that is being reduced when the time is up.
const GRACE: Duration = Duration::from_secs(20);
const PROGRESS_LINES: f64 = 12.0;
const PROGRESS_PERIOD: Duration = Duration::from_millis(500);
/// How often in a search the harnesses exchange data, and how many inputs and outputs each gives.
const SHARINGS: f64 = 8.0;
const SHARED_DATA: usize = 12;
/// In a model's place, for a harness of the checkout's.
const PROJECT_AS_AUTHOR: &str = "the project";

pub trait Listener: Sync {
    fn say(&self, line: String);
    /// Replayed and judged.
    fn flaw(&self, flaw: Flaw);
    fn model(&self, event: ModelEvent);
    /// What an earlier exploration kept for the harness of this name.
    fn corpus(&self, name: &str) -> Vec<Vec<u8>>;
    /// Heard at short intervals, and once more when the search is over.
    fn progress(&self, _: Progress) {}
}

pub struct Progress {
    /// Harnesses that are waiting for their trial, or are on it.
    pub untried: usize,
    pub harnesses: usize,
    pub edges: usize,
    /// Of the search, which ends in time for counting.
    pub seconds_left: f64,
    /// Only choosing and counting are left.
    pub is_over: bool,
}

pub struct Search<'a> {
    pub project: &'a Project,
    pub builds: Arc<Builds>,
    pub seeds: Vec<Vec<u8>>,
    pub limits: Limits,
    /// The budget counts from here.
    pub started: Instant,
    pub jobs: usize,
    /// The model, and the folder of its cached replies.
    pub model: Option<(&'a Model, &'a Path)>,
    pub listener: &'a dyn Listener,
}

pub struct Kept {
    pub name: String,
    pub text: String,
    pub model: Option<String>,
    /// The function of the API that it leans on most.
    pub function: String,
    pub corpus: Vec<Vec<u8>>,
    pub leaking_inputs: usize,
    pub coverage: Coverage,
    pub executions: u64,
    pub seconds: f64,
}

pub struct Explored {
    pub kept: Vec<Kept>,
    pub coverage: Coverage,
    pub rejected: Vec<Rejection>,
}

struct Candidate {
    name: String,
    model: Option<String>,
    campaign: Mutex<Campaign>,
    edges: RefCell<BTreeSet<u32>>,
    /// Includes the rounds that are still running.
    spent_seconds: Cell<f64>,
    /// New edges a second, lately.
    pace: Cell<f64>,
    is_retired: Cell<bool>,
    /// Inputs and outputs that the other harnesses are tried with.
    data: RefCell<Vec<Vec<u8>>>,
    last_shared: Cell<Instant>,
}

/// A design of ours, or the text of one of the project's own harnesses.
struct Draft {
    name: String,
    design: Option<Design>,
    text: String,
}

struct Explorer<'a> {
    search: Search<'a>,
    drafts: RefCell<VecDeque<Draft>>,
    candidates: RefCell<Vec<Rc<Candidate>>>,
    rejected: RefCell<Vec<Rejection>>,
    /// Harnesses that are being tried, and may yet join.
    on_trial: Cell<usize>,
    last_told: Cell<Instant>,
    /// As of the last round.
    edge_count: Cell<usize>,
    outlet: UnboundedSender<Flaw>,
    deadline: Instant,
}

/// When `stop` resolves the search ends early, and what it has is still counted and given.
pub async fn explore(search: Search<'_>, stop: impl Future<Output = ()>) -> Result<Explored, String> {
    let drafts = synthesis::drafts(&search.builds.library);
    let uncalled = synthesis::uncalled(&search.builds.library, &drafts);
    let steps: usize = drafts.iter().map(|draft| draft.cases().count()).sum();
    let functions = counted(search.builds.library.functions.len(), "public function");
    search.listener.say(format!(
        "{functions}: trying {} in {}",
        counted(steps, "call"),
        counted(drafts.len(), "design")
    ));
    let ours = drafts.into_iter().map(|one| Draft { name: one.name.clone(), design: Some(one), text: String::new() });
    let theirs = belongings::harnesses(&search.project.tree, &search.builds.library.recipe).into_iter();
    let name_of =
        |file: &str| format!("own_{}", words::of(file.rsplit_once('.').map_or(file, |(stem, _)| stem)).join("_"));
    let theirs =
        theirs.map(|(file, text)| Draft { name: name_of(&file), design: None, text: format!("{BY_PROJECT}{text}") });
    let mut drafts: Vec<_> = ours.collect();
    // A short search may not come to the lesser designs.
    let after_the_first = drafts.len().min(1);
    drafts.splice(after_the_first..after_the_first, theirs);
    let budget = search.limits.budget_seconds;
    let for_counting = (4.0 + 2.0 * drafts.len() as f64 / search.jobs as f64).min(budget / 5.0);
    let deadline = search.started + Duration::from_secs_f64(budget - for_counting);
    let (outlet, mut flaws) = unbounded_channel();
    let (candidates, rejected, on_trial) = Default::default();
    let explorer = Explorer {
        search,
        drafts: RefCell::new(drafts.into()),
        candidates,
        rejected,
        on_trial,
        outlet,
        last_told: Cell::new(Instant::now()),
        edge_count: Cell::new(0),
        deadline,
    };
    let workers = join_all((0..explorer.search.jobs).map(|_| explorer.work()));
    let hearing = async {
        while let Some(flaw) = flaws.recv().await {
            explorer.search.listener.flaw(flaw);
        }
    };
    let telling = async {
        loop {
            explorer.tell_progress(false);
            tokio::time::sleep(PROGRESS_PERIOD).await;
        }
    };
    tokio::select! {
        (_, asked) = join(workers, explorer.ask_model()) => {
            asked.unwrap_or_else(|why| explorer.search.listener.model(ModelEvent::Warning(why)));
        }
        () = hearing => {}
        () = telling => {}
        () = tokio::time::sleep_until((deadline.max(Instant::now()) + GRACE).into()) => {}
        () = stop => {}
    }
    std::iter::from_fn(|| flaws.try_recv().ok()).for_each(|flaw| explorer.search.listener.flaw(flaw));
    explorer.tell_progress(true);
    explorer.conclude().await.map(|found| Explored { rejected: [found.rejected, uncalled].concat(), ..found })
}

impl Explorer<'_> {
    fn seconds_left(&self) -> f64 {
        self.deadline.saturating_duration_since(Instant::now()).as_secs_f64()
    }

    fn round_seconds(&self) -> f64 {
        (self.search.limits.budget_seconds * ROUND_SHARE)
            .clamp(ROUND_SECONDS.0, ROUND_SECONDS.1)
            .min(self.seconds_left())
    }

    fn candidates(&self) -> Vec<Rc<Candidate>> {
        self.candidates.borrow().iter().filter(|one| !one.is_retired.get()).cloned().collect()
    }

    fn edges(&self) -> BTreeSet<u32> {
        self.candidates().iter().flat_map(|one| one.edges.borrow().clone()).collect()
    }

    fn tell_progress(&self, is_over: bool) {
        let (untried, harnesses) = (self.drafts.borrow().len() + self.on_trial.get(), self.candidates().len());
        let (edges, seconds_left) = (self.edge_count.get(), self.seconds_left());
        self.search.listener.progress(Progress { untried, harnesses, edges, seconds_left, is_over });
    }

    async fn work(&self) {
        loop {
            // However short the budget, one harness is tried.
            let is_first = self.candidates().is_empty() && self.on_trial.get() == 0;
            let draft = (is_first || self.seconds_left() > 0.0).then(|| self.drafts.borrow_mut().pop_front()).flatten();
            let weight = |one: &Candidate| {
                (one.edges.borrow().len() as f64 + 10.0).powf(0.8) * (1.0 + 4.0 * one.pace.get().min(1.0))
            };
            let behind = |one: &Rc<Candidate>| one.spent_seconds.get() / weight(one);
            match (draft, self.candidates().into_iter().min_by(|one, other| behind(one).total_cmp(&behind(other)))) {
                (Some(draft), _) => self.try_draft(draft).await,
                _ if self.seconds_left() < 0.1 => return,
                (None, Some(candidate)) => {
                    if let Err(reason) = self.fuzz(&candidate).await {
                        candidate.is_retired.set(true);
                        self.give_up(&candidate.name, reason);
                    }
                }
                (None, None) if self.on_trial.get() == 0 && self.search.model.is_none() => return,
                (None, None) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }

    async fn try_draft(&self, Draft { name, design, text }: Draft) {
        let Search { builds, seeds, limits, listener, .. } = &self.search;
        let author = design.is_none().then(|| PROJECT_AS_AUTHOR.to_owned());
        self.on_trial.update(|count| count + 1);
        let trial = async {
            let mut campaign = Campaign::begin(builds, design, text, seeds).await?;
            campaign.outlet = Some(self.outlet.clone());
            let allowed = (limits.budget_seconds * TRIAL_SHARE).max(LEAST_TRIAL_SECONDS);
            campaign.trial_deadline = Some(Instant::now() + Duration::from_secs_f64(allowed));
            campaign.validate((limits.budget_seconds / 100.0).clamp(0.3, 2.0), limits.seed).await?;
            campaign.trial_deadline = None;
            campaign.try_inputs(listener.corpus(&name)).await.map(|()| campaign)
        };
        match trial.await {
            Ok(campaign) => self.admit(name, author, campaign),
            Err(reason) => self.give_up(&name, reason),
        }
        self.on_trial.update(|count| count - 1);
    }

    /// The other harnesses go on.
    fn give_up(&self, name: &str, reason: String) {
        self.search.listener.say(format!("warning: the harness `{name}` is left out: {reason}"));
        self.rejected.borrow_mut().push(Rejection { function: name.to_owned(), reason });
    }

    fn admit(&self, name: String, model: Option<String>, mut campaign: Campaign) {
        let (edges, spent_seconds, is_retired) = Default::default();
        let mut heard = Heard::from(&mut campaign);
        let candidate = Candidate {
            name,
            model,
            campaign: Mutex::new(campaign),
            edges,
            spent_seconds,
            pace: Cell::new(1.0),
            is_retired,
            data: RefCell::default(),
            last_shared: Cell::new(Instant::now()),
        };
        heard.edges.clone_into(&mut candidate.edges.borrow_mut());
        self.hear(&candidate, &mut heard);
        self.search.listener.say(format!(
            "harness `{}` reaches {}",
            candidate.name,
            counted(heard.edges.len(), "edge")
        ));
        self.candidates.borrow_mut().push(Rc::new(candidate));
        self.edge_count.set(self.edges().len());
    }

    fn hear(&self, candidate: &Candidate, heard: &mut Heard) {
        // A model's harness that has once misused the API would only do so again.
        let is_models = candidate.model.as_ref().is_some_and(|author| author != PROJECT_AS_AUTHOR);
        candidate.is_retired.update(|was| was || heard.is_empty || (is_models && !heard.rejected.is_empty()));
        let mut rejected = self.rejected.borrow_mut();
        heard.rejected.retain(|one| !rejected.contains(one));
        rejected.append(&mut heard.rejected);
        heard.flaws.drain(..).for_each(|flaw| self.search.listener.flaw(flaw));
    }

    async fn fuzz(&self, candidate: &Candidate) -> Result<(), String> {
        // A harness that reaches little has little to find.
        let max_edges = self.candidates().iter().map(|one| one.edges.borrow().len()).max().unwrap_or(0).max(1);
        let seconds = self.round_seconds() * (candidate.edges.borrow().len() as f64 / max_edges as f64).sqrt().max(0.4);
        candidate.spent_seconds.update(|spent| spent + seconds);
        let began = Instant::now();
        let round =
            candidate.campaign.lock().await.round(seconds.min(self.seconds_left()).max(0.1), self.search.limits.seed);
        let output = round.run(&|_| {}).await?;
        let mut campaign = candidate.campaign.lock().await;
        campaign.absorb(output).await?;
        if candidate.last_shared.get().elapsed().as_secs_f64() > self.search.limits.budget_seconds / SHARINGS {
            candidate.last_shared.set(Instant::now());
            candidate.data.replace([campaign.best_data(SHARED_DATA), campaign.outputs(SHARED_DATA).await?].concat());
            campaign.try_data(self.candidates().iter().flat_map(|one| one.data.borrow().clone()).collect()).await?;
        }
        let (mut heard, known, took) = (Heard::from(&mut *campaign), self.edges(), began.elapsed().as_secs_f64());
        let gain = heard.edges.difference(&known).count() as f64;
        let weight = (took / (2.0 * seconds)).min(0.5);
        candidate.pace.update(|pace| pace * (1.0 - weight) + weight * gain / took);
        candidate.spent_seconds.update(|spent| spent + took - seconds);
        self.hear(candidate, &mut heard);
        candidate.edges.replace(heard.edges);
        self.edge_count.set(known.len() + gain as usize);
        if self.last_told.get().elapsed().as_secs_f64() > self.search.limits.budget_seconds / PROGRESS_LINES {
            self.last_told.set(Instant::now());
            self.search.listener.say(format!(
                "{:.0} s left: {}",
                self.seconds_left(),
                counted(self.edge_count.get(), "edge")
            ));
        }
        Ok(())
    }
}

/// What a campaign has to tell since it was last asked.
struct Heard {
    edges: BTreeSet<u32>,
    flaws: Vec<Flaw>,
    rejected: Vec<Rejection>,
    is_empty: bool,
}

impl From<&mut Campaign> for Heard {
    fn from(campaign: &mut Campaign) -> Self {
        let (flaws, rejected) = (std::mem::take(&mut campaign.flaws), std::mem::take(&mut campaign.rejected));
        Self { edges: campaign.edges(), flaws, rejected, is_empty: campaign.is_empty() }
    }
}
