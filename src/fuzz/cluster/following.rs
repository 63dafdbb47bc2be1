//! Follows a run until each wanted job has an output, and tells the listener what a local run would.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use super::artifacts::Artifacts;
use super::merging::merged;
use super::plan::{Message, Plan, Status};
use super::temporal::{Standing, Temporal};
use crate::fuzz::{Listener, Order, Steering, leaves_remote_runs};
use crate::model::{JobEvent, JobOutput, Progress, RunResult};

const INTERVAL: Duration = Duration::from_millis(500);
const QUIET: Duration = Duration::from_secs(10);

/// A parcel, and a position in it.
type Place = (usize, usize);

struct Awaited {
    order: Order,
    shares: usize,
    outputs: BTreeMap<Place, (JobOutput, Option<JobOutput>)>,
    progress: BTreeMap<Place, Progress>,
    has_started: bool,
    /// Of its violations. A retry, or another share, reports them again.
    signatures: HashSet<String>,
}

/// Dropped before its end, it cancels the run, unless the analyst is only leaving.
pub struct Follower<'a> {
    artifacts: &'a Artifacts,
    temporal: &'a Temporal,
    /// The key by which a later command would find the run.
    entry: String,
    run: String,
    plan: Plan,
    awaited: HashMap<String, Awaited>,
    letters: HashSet<String>,
    receipts: HashSet<String>,
    said: HashSet<String>,
    cancels_on_drop: bool,
}

impl<'a> Follower<'a> {
    pub fn new(
        artifacts: &'a Artifacts,
        temporal: &'a Temporal,
        entry: String,
        run: String,
        plan: Plan,
        orders: HashMap<String, Order>,
    ) -> Self {
        let awaiting = |(identity, order)| {
            let (outputs, progress, signatures) = Default::default();
            (identity, Awaited { order, shares: 0, outputs, progress, has_started: false, signatures })
        };
        let mut awaited: HashMap<String, Awaited> = orders.into_iter().map(awaiting).collect();
        for identity in plan.parcels.iter().flat_map(|parcel| &parcel.jobs) {
            awaited.entry(identity.clone()).and_modify(|job| job.shares += 1);
        }
        let (letters, receipts, said) = Default::default();
        Self { artifacts, temporal, entry, run, plan, awaited, letters, receipts, said, cancels_on_drop: true }
    }

    pub async fn follow(mut self, steering: &Steering, listener: &impl Listener) -> Result<(), String> {
        let followed = self.until_done(steering, listener).await;
        self.cancels_on_drop = false;
        followed
    }

    async fn until_done(&mut self, steering: &Steering, listener: &impl Listener) -> Result<(), String> {
        // Only this first request must succeed. After it the run goes on without us, and so do we without the server.
        if let Standing::Unknown = self.temporal.standing(&self.run).await? {
            self.temporal.start(&self.run, &self.plan).await?;
        }
        let started = Instant::now();
        while !self.awaited.is_empty() {
            tokio::time::sleep(INTERVAL).await;
            match self.poll(steering, listener).await {
                Ok(true) => {}
                Ok(false) => {
                    self.artifacts.remove(&self.entry).await?;
                    return Err(
                        "the run was cancelled on the server; the same command starts what is left of it afresh".into(),
                    );
                }
                Err(why) => self.say(listener, format!("warning: {why}; trying again")),
            }
            if started.elapsed() > QUIET && self.letters.is_empty() && self.said.is_empty() {
                self.say(
                    listener,
                    format!("no worker has begun yet; `oraculum worker` serves the queue `{}`", self.temporal.queue),
                );
            }
        }
        // Jobs that this command did not ask for can still be attached to.
        if self.receipts.len() == self.plan.parcels.len()
            || !matches!(self.temporal.standing(&self.run).await, Ok(Standing::Running(_)))
        {
            self.artifacts.remove(&self.entry).await?;
        }
        Ok(())
    }

    fn say(&mut self, listener: &impl Listener, line: String) {
        if self.said.insert(line.clone()) {
            listener.setting_up(line);
        }
    }

    /// Says whether more can come.
    async fn poll(&mut self, steering: &Steering, listener: &impl Listener) -> Result<bool, String> {
        let withdrawn: Vec<_> =
            self.awaited.extract_if(|_, job| steering.is_withdrawn(&job.order.job.target_id)).collect();
        for (_, job) in withdrawn {
            self.artifacts
                .write(&format!("runs/{}/withdrawn/{}", self.run, job.order.job.target_id), Vec::new())
                .await?;
        }
        // Before the receipts, so that none is missed between the two.
        let standing = self.temporal.standing(&self.run).await;
        let folder = format!("runs/{}/receipts", self.run);
        for name in self
            .artifacts
            .list(&folder)
            .await?
            .into_iter()
            .filter(|name| !self.receipts.contains(name))
            .collect::<Vec<_>>()
        {
            let receipt = self.artifacts.read(&format!("{folder}/{name}")).await?.unwrap_or_default();
            if let Some((parcel, status)) = name.parse().ok().zip(serde_json::from_slice(&receipt).ok()) {
                self.hear(parcel, status, listener).await?;
                self.receipts.insert(name);
            }
        }
        match standing? {
            // The server has lost its data. Parcels with a receipt are not run again.
            Standing::Unknown => self.temporal.start(&self.run, &self.plan).await?,
            Standing::Running(parcels) => {
                for underway in parcels {
                    self.hear(underway.parcel, underway.status.unwrap_or_default(), listener).await?;
                    underway.last_failure.into_iter().for_each(|why| {
                        self.say(listener, format!("warning: a worker failed, and its jobs are tried again: {why}"))
                    });
                }
            }
            Standing::Completed(failures) => {
                for parcel in 0..self.plan.parcels.len() {
                    let why = failures
                        .iter()
                        .find(|(own, _)| *own == parcel)
                        .or(failures.first())
                        .map_or("it was cancelled", |(_, why)| why);
                    for position in 0..self.plan.parcels[parcel].jobs.len() {
                        let blocked = RunResult::blocked(format!("no worker could run it: {why}"));
                        self.finish((parcel, position), (blocked.into(), None), listener);
                    }
                }
            }
            Standing::Ended => return Ok(self.awaited.is_empty()),
        }
        Ok(true)
    }

    fn job_at(&mut self, (parcel, position): Place) -> Option<&mut Awaited> {
        self.awaited.get_mut(self.plan.parcels.get(parcel)?.jobs.get(position)?)
    }

    async fn hear(&mut self, parcel: usize, status: Status, listener: &impl Listener) -> Result<(), String> {
        status.setting_up.into_iter().for_each(|step| self.say(listener, format!("a worker: {step}")));
        let is_wanted =
            self.plan.parcels.get(parcel).is_some_and(|own| own.jobs.iter().any(|job| self.awaited.contains_key(job)));
        for hash in status.letters.into_iter().filter(|_| is_wanted) {
            // Two parcels may well say the same.
            let key = format!("{parcel} {hash}");
            if self.letters.contains(&key) {
                continue;
            }
            for message in self.artifacts.get_json::<Vec<Message>>(&hash).await? {
                match message {
                    Message::Event(position, event) => self.event((parcel, position), event, listener),
                    Message::Finished(position, outputs) => self.finish((parcel, position), *outputs, listener),
                }
            }
            self.letters.insert(key);
        }
        status
            .progress
            .into_iter()
            .for_each(|(position, now)| self.event((parcel, position), JobEvent::Progress(now), listener));
        Ok(())
    }

    fn event(&mut self, place: Place, event: JobEvent, listener: &impl Listener) {
        let Some(awaited) = self.job_at(place) else { return };
        let job = &awaited.order.job;
        let event = match event {
            JobEvent::Started { .. } if std::mem::replace(&mut awaited.has_started, true) => return,
            JobEvent::Violation(violation) if !awaited.signatures.insert(violation.signature.clone()) => return,
            JobEvent::Progress(now) if awaited.progress.get(&place) == Some(&now) => return,
            JobEvent::Progress(now) => {
                awaited.progress.insert(place, now.clone());
                let all = awaited.progress.values();
                let (executions, seconds) =
                    (all.clone().map(|one| one.executions).sum(), all.map(|one| one.seconds).sum());
                JobEvent::Progress(Progress { executions, seconds, ..now })
            }
            other => other,
        };
        listener.event(job, event);
    }

    /// The first output for a place counts.
    fn finish(&mut self, place: Place, outputs: (JobOutput, Option<JobOutput>), listener: &impl Listener) {
        let Some(awaited) = self.job_at(place) else { return };
        awaited.outputs.entry(place).or_insert(outputs);
        let is_whole = awaited.outputs.len() == awaited.shares;
        let identity = &self.plan.parcels[place.0].jobs[place.1];
        if let Some(Awaited { order, outputs, .. }) = is_whole.then(|| self.awaited.remove(identity)).flatten() {
            let (own, fallbacks): (Vec<_>, Vec<_>) = outputs.into_values().unzip();
            let fallback = order.fallback.as_ref().zip(merged(fallbacks.into_iter().flatten().collect()));
            if let Some(output) = merged(own) {
                let is_confirmed = !output.result.violations.is_empty();
                listener.finished(&order.job, output, fallback.filter(|_| !is_confirmed));
            }
        }
    }
}

impl Drop for Follower<'_> {
    fn drop(&mut self) {
        if !self.cancels_on_drop || leaves_remote_runs() {
            return;
        }
        let (runtime, end) = (tokio::runtime::Handle::current(), async {
            self.temporal.end(&self.run).await?;
            self.artifacts.remove(&self.entry).await
        });
        // If it fails the run stays listed, for `oraculum cancel` or the next command.
        let _ = std::thread::scope(|scope| scope.spawn(|| runtime.block_on(end)).join());
    }
}
