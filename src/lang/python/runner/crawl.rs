//! Has a worker crawl the application: towards sinks, along the project's tests, or wherever it can.

use std::collections::BTreeSet;
use std::time::Duration;

use super::host::{Blocked, Host};
use super::map::{Ways, goal_of};
use super::project_tests::{self, Line, Proposed};
use super::protocol::{Found, Goal, Mapped, RuntimeMessage, Task};
use super::{Runner, WayIn, imported_by};
use crate::domain::text::{counted, printable};
use crate::domain::{Job, JobEvent, ScenarioStep, Strategy};
use crate::lang::Emit;

/// Of processor time, for one crawl: this, and more for each goal.
const LEAST_SECONDS: f64 = 60.0;
const SECONDS_AFTER_TESTS: f64 = 20.0;
const SECONDS_AFTER_AN_EDIT: f64 = 5.0;
const SECONDS_PER_GOAL: f64 = 3.0;
const SECONDS_FOR_CALLS: f64 = 24.0;
const MOST_SECONDS: f64 = 120.0;
/// Only the last resort, since the runtime keeps to its own limits.
const DEADLINE: Duration = Duration::from_secs(20 * 60);
const MAX_CRASHES: usize = 3;
const REQUESTS_PER_LOG_LINE: usize = 250;
const MAX_LOG_BYTES: usize = 4 << 20;

/// The ways that the test which the analyst has named shows. They are this job's alone, and are not cached.
pub async fn ways_by_test(job: &Job, runner: &Runner, host: &mut Host, emit: Emit<'_>) -> Result<Ways, Blocked> {
    let goals: Vec<_> = goal_of(&job.spec, &runner.project).into_iter().collect();
    let lines: Vec<_> = goals.iter().filter_map(|goal| Line::of(goal, &Found::default())).collect();
    let say = |line| emit(JobEvent::Log { line });
    let named = job.spec.test.as_ref();
    let Proposed { proposals, notes, .. } = Box::pin(project_tests::propose(runner, job, &lines, named, &say)).await;
    notes.iter().for_each(|note| say(printable(note).into_owned()));
    if proposals.is_empty() {
        return Ok(Ways { mishaps: notes, ..Ways::default() });
    }
    let mut crawl = Crawl::new(job, host, emit);
    let found = crawl.run(&goals, &proposals).await?.and_then(|mapped| mapped.goals.into_values().next());
    let Found { scenarios, is_reached, .. } = found.unwrap_or_default();
    Ok(Ways { scenarios, is_reached, mishaps: crawl.mishaps, ..Ways::default() })
}

/// Also gives what went wrong, each as a clause.
pub async fn crawl_everywhere(
    way: &dyn WayIn,
    host: &mut Host,
    emit: Emit<'_>,
) -> Result<(Option<Mapped>, Vec<String>), Blocked> {
    let mut crawl = Crawl::new(way, host, emit);
    Ok((crawl.run(&[], &[]).await?, crawl.mishaps))
}

pub struct Crawl<'a> {
    way: &'a dyn WayIn,
    host: &'a mut Host,
    avoided: Vec<String>,
    pub mishaps: Vec<String>,
    /// A line for each request.
    pub log: String,
    emit: Emit<'a>,
}

impl<'a> Crawl<'a> {
    pub fn new(way: &'a dyn WayIn, host: &'a mut Host, emit: Emit<'a>) -> Self {
        Self { way, host, avoided: Vec::new(), mishaps: Vec::new(), log: String::new(), emit }
    }

    /// Adds the ways that the project's tests show to these goals, which the crawl has missed.
    pub async fn follow_tests(&mut self, runner: &Runner, goals: &[Goal], mapped: &mut Mapped) -> Result<(), Blocked> {
        let lines: Vec<_> = goals.iter().filter_map(|goal| Line::of(goal, &mapped.goals[&goal.key])).collect();
        let emit = self.emit;
        let say = |line| emit(JobEvent::Log { line });
        let Proposed { proposals, notes, .. } =
            Box::pin(project_tests::propose(runner, self.way, &lines, None, &say)).await;
        for note in notes {
            self.log += &format!("{}\n", printable(&note));
            say(printable(&note).into_owned());
        }
        if proposals.is_empty() {
            return Ok(());
        }
        for (key, found) in self.run(goals, &proposals).await?.unwrap_or_default().goals {
            mapped.goals.entry(key).and_modify(|known| known.improve(found));
        }
        Ok(())
    }

    pub async fn run(&mut self, goals: &[Goal], proposals: &[Vec<ScenarioStep>]) -> Result<Option<Mapped>, Blocked> {
        let least = if proposals.is_empty() { LEAST_SECONDS } else { SECONDS_AFTER_TESTS };
        let seconds = (least + SECONDS_PER_GOAL * goals.len() as f64).min(MOST_SECONDS);
        let application = imported_by(self.way);
        self.perform(&mut Task::Map { application, goals, seconds, avoided: Vec::new(), proposals, only: None }).await
    }

    pub async fn revisit(&mut self, goals: &[Goal], requests: &BTreeSet<String>) -> Result<Option<Mapped>, Blocked> {
        let (application, seconds, only) = (imported_by(self.way), SECONDS_AFTER_AN_EDIT, Some(requests));
        self.perform(&mut Task::Map { application, goals, seconds, avoided: Vec::new(), proposals: &[], only }).await
    }

    pub async fn find_calls(
        &mut self,
        goal: &Goal,
        strategy: Strategy,
        proposals: &[Vec<String>],
    ) -> Result<Option<Mapped>, Blocked> {
        self.perform(&mut Task::FindCalls {
            goal,
            strategy,
            seconds: SECONDS_FOR_CALLS,
            avoided: Vec::new(),
            proposals,
        })
        .await
    }

    /// Starts again, without that request or call, when one ends the target's process.
    async fn perform(&mut self, task: &mut Task<'_>) -> Result<Option<Mapped>, Blocked> {
        let emit = self.emit;
        let (subject, noun) =
            if matches!(task, Task::Map { .. }) { ("application", "request") } else { ("library", "call") };
        loop {
            let (mut mapped, mut last) = (None, None);
            if let Task::Map { avoided, .. } | Task::FindCalls { avoided, .. } = task {
                avoided.clone_from(&self.avoided);
            }
            let hear = |message| match message {
                RuntimeMessage::Visiting { request, count } => {
                    if count % REQUESTS_PER_LOG_LINE == REQUESTS_PER_LOG_LINE - 1 {
                        emit(JobEvent::Log {
                            line: format!("mapping: {} so far, now {request}", counted(count + 1, noun)),
                        });
                    }
                    last = Some(request);
                }
                RuntimeMessage::Visited { line } if self.log.len() < MAX_LOG_BYTES => {
                    self.log += &format!("{}\n", printable(&line))
                }
                RuntimeMessage::Mapped(found) => mapped = Some(*found),
                _ => {}
            };
            match (self.host.perform(self.way, task, DEADLINE, hear).await, last) {
                (Ok(None), _) => {
                    let requests = mapped.as_ref().map_or(0, |mapped| mapped.requests);
                    emit(JobEvent::Log { line: format!("mapped in {}", counted(requests, noun)) });
                    return Ok(mapped);
                }
                (Ok(Some(how)), Some(request)) if self.avoided.len() < MAX_CRASHES => {
                    self.mishaps.push(format!("the crawl left out {request}, at which the target {how}"));
                    self.avoided.push(request);
                }
                (Ok(Some(how)), _) => {
                    self.mishaps.push(format!("the {subject} could not be mapped, since the target {how}"));
                    return Ok(None);
                }
                // The analyst's own set-up is at fault, and only they can mend it.
                (Err(reason), _) if reason.contains(crate::domain::SETTINGS_FILE) => return Err(reason),
                (Err(reason), _) => {
                    self.mishaps.push(format!("the {subject} could not be mapped: {reason}"));
                    return Ok(None);
                }
            }
        }
    }
}
