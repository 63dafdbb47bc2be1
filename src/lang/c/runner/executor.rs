//! Runs one job on a C library: replays what was saved, fuzzes, and says how far it came.

use std::sync::Arc;
use std::time::Instant;

use super::builds::Builds;
use super::campaign::{Campaign, described};
use super::crash::Aim;
use super::inputs::{harness_of, input_of};
use super::misuse::in_any_harness;
use super::server::Server;
use crate::domain::text::counted;
use crate::domain::{Evidence, JOB_VERSION, Job, JobEvent, JobOutput, Outcome, Progress, Proof, RunResult, Violation};
use crate::lang::c::synthesis::recognised;
use crate::lang::{Emit, Executor};

const MAX_ROUND_SECONDS: f64 = 5.0;
const MAX_WARM_UP_SECONDS: f64 = 1.0;
/// With no new edge for this share of the budget, and at least this long, the search has reached a plateau.
const PLATEAU: (f64, f64) = (0.5, 5.0);

pub struct CExecutor {
    builds: Arc<Builds>,
}

#[derive(Default)]
struct Seen {
    violations: Vec<Violation>,
    /// Flaws that are not this finding.
    elsewhere: Vec<String>,
}

impl Executor for CExecutor {
    async fn run(&mut self, job: &Job, emit: Emit<'_>) -> JobOutput {
        emit(JobEvent::Started { version: JOB_VERSION, budget_seconds: job.limits.budget_seconds });
        let mut seen = Seen::default();
        let output = match self.investigate(job, &mut seen, emit).await {
            Ok(output) => output,
            Err(why) => RunResult::blocked(why).into(),
        };
        let files = self
            .builds
            .library
            .definitions
            .iter()
            .map(|one| one.file.clone())
            .collect::<std::collections::BTreeSet<_>>();
        let result = RunResult { assumptions: job.spec.assumptions.clone(), ..output.result };
        JobOutput { result: with_violations(result, seen.violations), files: files.into_iter().collect(), ..output }
    }
}

fn with_violations(mut result: RunResult, violations: Vec<Violation>) -> RunResult {
    let Some(first) = violations.first() else { return result };
    result.assumptions.extend(first.proof.assumptions.iter().cloned());
    let reason = first.proof.summary.clone();
    RunResult { outcome: Outcome::Confirmed, evidence: Some(Evidence::Differential), reason, violations, ..result }
}

impl Seen {
    fn add(&mut self, violation: Violation, emit: Emit) {
        if self.violations.iter().all(|known| known.signature != violation.signature) {
            emit(JobEvent::Violation(Box::new(violation.clone())));
            self.violations.push(violation);
        }
    }
}

impl CExecutor {
    pub fn new(builds: Arc<Builds>) -> Self {
        Self { builds }
    }

    /// Replays a violation in the harness that found it. The crash must be of the same kind, and its control must still hold.
    async fn replay(&self, saved: &Violation, aim: Option<&Aim>) -> Result<Option<Violation>, String> {
        let stored = (harness_of(&saved.inputs.probe), input_of(&saved.inputs.probe), input_of(&saved.inputs.control));
        let (Some(harness), Some(probe), Some(control)) = stored else { return Ok(None) };
        let unbuilt = |why| format!("the harness of the saved violation no longer builds: {why}");
        let mut server = Server::exact(&self.builds, &harness).await.map_err(unbuilt)?;
        let is_same = |crash: &super::crash::Crash| {
            saved.proof.summary.starts_with(&crash.kind)
                && in_any_harness(crash, &self.builds.library).is_ok()
                && aim.is_none_or(|aim| aim.is_met_by(crash))
        };
        let Some(crash) = server.run(&probe).await?.crash.filter(is_same) else { return Ok(None) };
        let (sink_value, trace) = described(&crash);
        let proof = Proof { summary: crash.summary(), sink_value, trace, ..saved.proof.clone() };
        let violation = Violation {
            signature: crash.signature(),
            proof,
            provenance: self.builds.provenance.clone(),
            ..saved.clone()
        };
        Ok(server.run(&control).await?.crash.is_none().then_some(violation))
    }

    async fn investigate(&self, job: &Job, seen: &mut Seen, emit: Emit<'_>) -> Result<JobOutput, String> {
        let (aim, limits, started) = (Aim::of(&job.spec), job.limits, Instant::now());
        let design = recognised(&self.builds.library, &job.harness);
        // The analyst may have edited the harness just because the old one misused the API.
        let is_current = |saved: &&Violation| {
            job.replay_only || design.is_some() || harness_of(&saved.inputs.probe).as_ref() == Some(&job.harness)
        };
        for saved in job.saved.iter().filter(is_current) {
            // If the old harness no longer builds, the search goes on with the present one.
            let replayed =
                self.replay(saved, aim.as_ref()).await.or_else(|why| if job.replay_only { Err(why) } else { Ok(None) });
            replayed?.into_iter().for_each(|violation| seen.add(violation, emit));
        }
        let is_over = |seen: &Seen| !seen.violations.is_empty() && !limits.full_budget && aim.is_some();
        if job.replay_only || is_over(seen) {
            let result =
                RunResult::without_run(Outcome::NotReproduced, "the saved input no longer gives a report here");
            return Ok(RunResult { executions: 2 * job.saved.len() as u64, ..result }.into());
        }
        let seeds: Vec<_> = job.spec.seeds.iter().map(|seed| seed.clone().into_bytes()).collect();
        let mut campaign = Campaign::begin(&self.builds, design, job.harness.clone(), &seeds).await?;
        campaign.aim.clone_from(&aim);
        campaign.validate(MAX_WARM_UP_SECONDS.min(limits.budget_seconds / 10.0), limits.seed).await?;
        campaign
            .try_inputs(
                job.corpus
                    .iter()
                    .cloned()
                    .chain(job.saved.iter().filter_map(|one| input_of(&one.inputs.probe)))
                    .collect(),
            )
            .await?;
        let (searching, mut last_gain, mut edges) = (Instant::now(), Instant::now(), 0);
        let mut progress = Progress { step: self.builds.engine.to_string(), ..Progress::default() };
        loop {
            for flaw in std::mem::take(&mut campaign.flaws) {
                if flaw.is_at_aim {
                    seen.add(flaw.violation, emit)
                } else {
                    seen.elsewhere.push(flaw.violation.proof.summary)
                }
            }
            progress.reached = aim.is_none() || campaign.has_entered(&job.spec.sink.name).await?;
            if edges == 0 {
                emit(JobEvent::Checked { reached: progress.reached });
            }
            if campaign.edges().len() > edges {
                (edges, last_gain) = (campaign.edges().len(), Instant::now());
            }
            (progress.edges, progress.corpus) = (edges as u64, campaign.corpus_size() as u64);
            (progress.executions, progress.seconds) = (campaign.executions, campaign.seconds);
            emit(JobEvent::Progress(progress.clone()));
            let left = limits.budget_seconds - searching.elapsed().as_secs_f64();
            let is_stuck = last_gain.elapsed().as_secs_f64() > (PLATEAU.0 * limits.budget_seconds).max(PLATEAU.1);
            if left <= 0.0 || is_over(seen) || campaign.is_empty() || (is_stuck && !limits.full_budget) {
                break;
            }
            let (round, began) = (
                campaign.round(left.min(MAX_ROUND_SECONDS).min(limits.budget_seconds / 4.0), limits.seed),
                Instant::now(),
            );
            let hear = |more| {
                let (executions, seconds) =
                    (progress.executions + more, progress.seconds + began.elapsed().as_secs_f64());
                emit(JobEvent::Progress(Progress { executions, seconds, ..progress.clone() }))
            };
            campaign.absorb(round.run(&hear).await?).await?;
        }
        campaign.notice().into_iter().for_each(|line| emit(JobEvent::Log { line }));
        for rejection in &campaign.rejected {
            emit(JobEvent::Log { line: format!("rejected: {}: {}", rejection.function, rejection.reason) });
        }
        let result = RunResult {
            executions: campaign.executions + campaign.single_runs(),
            seconds: started.elapsed().as_secs_f64(),
            ..RunResult::blocked("")
        };
        self.conclude(job, &campaign, seen, result).await
    }

    async fn conclude(
        &self,
        job: &Job,
        campaign: &Campaign,
        seen: &Seen,
        result: RunResult,
    ) -> Result<JobOutput, String> {
        let entries: Vec<_> = job.spec.entries.iter().map(ToString::to_string).collect();
        let is_entry = |function: &str| {
            campaign.design.is_none() || entries.iter().any(|entry| entry.ends_with(&format!(":{function}")))
        };
        let set_aside = campaign
            .rejected
            .iter()
            .find(|one| is_entry(&one.function))
            .map(|one| format!("; rejected as possible misuse: {}", one.reason));
        let elsewhere =
            seen.elsewhere.first().map(|summary| format!("; a flaw that is not this finding was seen: {summary}"));
        let remarks: String = set_aside.into_iter().chain(elsewhere).collect();
        if campaign.is_empty() || campaign.inputs().is_empty() {
            return Ok(RunResult {
                reason: format!("no input gets to the library and returns{remarks}; edit the harness"),
                ..result
            }
            .into());
        }
        let profile = self.builds.profile(&campaign.text, &campaign.inputs()).await?;
        let coverage = self.builds.coverage(&[&profile]).await?;
        let inputs = counted(result.executions as usize, "input");
        let (outcome, reason) = match &campaign.aim {
            None => (Outcome::NotReproduced, format!("no flaw showed in {inputs}; {coverage}")),
            Some(aim) => {
                let lines = self.builds.lines_run(&profile, Some(&aim.file)).await?;
                let function = self
                    .builds
                    .library
                    .definition_at(&aim.file, *aim.lines.start())
                    .map(|index| &self.builds.library.definitions[index]);
                match lines.range(function.map_or(0, |one| one.lines.0)..=*aim.lines.end()).next_back() {
                    Some(line) if aim.lines.contains(line) => {
                        (Outcome::NotReproduced, format!("the flagged line ran, and gave no report in {inputs}"))
                    }
                    Some(line) => (
                        Outcome::NotReached,
                        format!("{} ran as far as line {line}, and the flagged line never did", job.spec.sink.name),
                    ),
                    None => (
                        Outcome::NotReached,
                        format!(
                            "none of {inputs} came to {}; add one with `override --seed-input`",
                            job.spec.sink.name
                        ),
                    ),
                }
            }
        };
        Ok(JobOutput {
            corpus: campaign.inputs(),
            arrived: outcome == Outcome::NotReproduced,
            repaired_harness: Some(campaign.text.clone()).filter(|text| *text != job.harness),
            coverage: Some(coverage),
            ..RunResult { outcome, reason: reason + &remarks, ..result }.into()
        })
    }
}
