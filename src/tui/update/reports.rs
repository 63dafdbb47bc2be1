//! Follows what batches report. A batch or run that has been cancelled is no longer heard.

use std::collections::HashSet;
use std::time::Duration;

use crate::domain::{JobEvent, ModelEvent, Outcome, Step};
use crate::tui::message::Report;
use crate::tui::settings::Role;
use crate::tui::state::{BatchId, Job, Phase, Run, State};

pub fn hear(state: &mut State, id: BatchId, report: Report) {
    let now = state.now;
    // They are paid for even if the batch has been cancelled since.
    if let Report::Model(_, ModelEvent::Replied(Some(tokens))) = report {
        state.jobs.tokens += tokens;
    }
    let Some(batch) = state.jobs.batches.get_mut(&id).filter(|batch| batch.job.is_active()) else { return };
    match report {
        Report::Prepared { done, blocked } => (batch.prepared, batch.blocked, batch.setting_up) = (done, blocked, None),
        Report::Model(item, event) => hear_model(state, id, item, event),
        Report::Notice(text) => {
            batch.job.note(now, &text);
            batch.is_quiet = true;
            state.say(Role::Warning, text);
        }
        Report::SettingUp(step) => {
            batch.job.note(now, &step);
            batch.setting_up = Some(step);
        }
        Report::Queued(items) => {
            let queued: HashSet<_> = items.into_iter().collect();
            let skipped = batch.runs.iter_mut().filter(|run| !queued.contains(&run.item));
            skipped.for_each(|run| run.job.end(Phase::Skipped, now));
        }
        Report::Event(item, event) => {
            batch.setting_up = None;
            let Some((whole, run)) = state.jobs.active_run(id, item) else { return };
            if let JobEvent::Violation(violation) = &event {
                state.stream.add(item, violation, Some(run.job.elapsed(now)));
            }
            follow(whole, run, event, now);
        }
        Report::Finished { item, detail, reason, executions } => {
            let Some((whole, run)) = state.jobs.active_run(id, item) else { return };
            whole.count(now, executions.saturating_sub(run.job.executions));
            whole.note(now, format!("{} {detail}: {reason}", state.list.items[item].name()));
            run.job.end(Phase::Done, now);
            run.job.note(now, format!("{detail}: {reason}"));
            run.job.executions = executions.max(run.job.executions);
            run.progress.reached |= matches!(detail.outcome(), Outcome::Confirmed | Outcome::NotReproduced);
            run.detail = Some(detail);
        }
        Report::Ended(Ok(())) => {
            batch.end(Phase::Done, now);
            let said = format!("Finished {} for {}: {}", batch.work, batch.subject, batch.summary());
            batch.job.note(now, batch.summary());
            if !batch.is_quiet {
                state.say(Role::Info, said);
            }
        }
        Report::Ended(Err(why)) => {
            for run in batch.runs.iter_mut().filter(|run| run.job.is_active()) {
                run.job.note(run.job.started, &why);
            }
            batch.end(Phase::Failed, now);
            batch.job.note(now, &why);
            let said = format!("The {} job failed: {why}", batch.work);
            state.say(Role::Danger, said);
        }
    }
}

/// As a line of a log.
pub fn told(state: &State, event: &ModelEvent) -> String {
    match event {
        ModelEvent::Asking(step) => format!("{step}: asking {}", state.model.as_deref().unwrap_or("the model")),
        ModelEvent::Doing(line) | ModelEvent::Warning(line) => line.clone(),
        ModelEvent::Replied(Some(tokens)) => format!("replied: {tokens}"),
        ModelEvent::Replied(None) => "replied from the cache".into(),
    }
}

fn hear_model(state: &mut State, id: BatchId, item: usize, event: ModelEvent) {
    let (now, name, line) = (state.now, state.list.items[item].name(), told(state, &event));
    if let Some((_, run)) = state.jobs.active_run(id, item) {
        match &event {
            ModelEvent::Asking(Step::Repair) if run.job.phase == Phase::Queued => {
                (run.asking, run.job.phase, run.job.started) = (Some(Step::Repair), Phase::Running, now);
            }
            ModelEvent::Asking(step) => run.asking = Some(*step),
            ModelEvent::Doing(step) if run.asking == Some(Step::Repair) => run.steps.push(step.clone()),
            _ => {}
        }
        run.job.note(now, &line);
    }
    let Some(batch) = state.jobs.batches.get_mut(&id) else { return };
    batch.job.note(now, format!("{name} {line}"));
    match event {
        ModelEvent::Asking(step) if step != Step::Repair => batch.setting_up = Some(format!("{name} {line}")),
        ModelEvent::Warning(_) => {
            batch.is_quiet = true;
            state.say(Role::Warning, format!("{name}: {line}"));
        }
        _ => {}
    }
}

fn follow(whole: &mut Job, run: &mut Run, event: JobEvent, now: Duration) {
    match event {
        JobEvent::Started { budget_seconds, .. } => {
            (run.job.phase, run.job.started, run.budget) = (Phase::Running, now, budget_seconds);
            (run.asking, run.searching_since) = (None, None);
            run.job.note(now, format!("started, with a budget of {budget_seconds} s"));
        }
        JobEvent::Checked { reached } => {
            let arrival = if reached { "reaches" } else { "does not reach" };
            run.job.note(now, format!("the harness runs; harmless input {arrival} the sink"));
        }
        JobEvent::Progress(progress) => {
            run.searching_since.get_or_insert(now);
            if progress.step != run.progress.step {
                run.job.note(now, format!("searching by {}", progress.step));
            }
            let more = progress.executions.saturating_sub(run.job.executions);
            run.job.count(now, more);
            whole.count(now, more);
            run.progress = progress;
        }
        JobEvent::Violation(violation) => {
            (run.violations, run.progress.reached) = (run.violations + 1, true);
            run.job.note(now, format!("violation: {}, through {}", violation.proof.summary, violation.proof.slot));
        }
        JobEvent::Log { line } => run.job.note(now, format!("target: {line}")),
    }
}
