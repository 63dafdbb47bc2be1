//! Runs as they go: one finding's under its review, and the whole batch on the fuzz screen.

use std::time::Duration;

use super::text::{Spans, clock, compact, cut, tail};
use super::{Framing, Page, current_record, library, signs, unaided, violation};
use crate::domain::text::counted;
use crate::domain::{FixState, Outcome, Step};
use crate::tui::action::Action;
use crate::tui::layout;
use crate::tui::settings::Role;
use crate::tui::state::{Batch, Job, Pane, Phase, Run, Screen, Work};

const ROOMY: usize = 120;

pub fn result(page: &mut Page) -> Framing {
    let state = page.state;
    let Some((item, record)) = state.list.current().zip(current_record(page)) else {
        return Framing::titled(page, "Result");
    };
    let (mut framing, result) = (Framing::titled(page, "Result"), record.result());
    match state.jobs.run_of(item) {
        Some((batch, run)) if run.job.is_active() => {
            let (role, sign) = signs::phase(state, run.job.phase);
            framing.title = vec![page.span(role, sign), page.span(Role::Text, format!(" Fuzz: {}", doing(batch, run)))];
            if run.asking == Some(Step::Repair) {
                framing.title = vec![page.span(role, sign), page.span(Role::Text, " Agent: repairing the harness")];
                agents_steps(page, run);
            } else {
                page.hang(Vec::new(), figures(page, run));
                if state.stream.of(item).next().is_none() {
                    page.say(Role::Muted, "No violation yet.");
                }
            }
            if state.jobs.waits_among_others(item) {
                page.offer(Action::Fuzz, "runs it ahead of the rest of its batch");
            }
        }
        newest => {
            let (role, sign) = signs::detail(result.detail());
            let outcome =
                if result.outcome == Outcome::Pending { String::new() } else { format!("{}: ", result.outcome) };
            let access = result.access().map(|access| format!(", access {access}")).unwrap_or_default();
            framing.title = vec![page.span(role, format!("{sign} {outcome}{}{access}", result.detail()))];
            if let Some((fix, why)) = state.fixes.get(&item) {
                page.advise(
                    "",
                    if *fix == FixState::Fixed { Role::Success } else { Role::Danger },
                    &format!("check-fix: {fix}: {why}"),
                );
            } else if record.was_once_proved() {
                let advice = format!("Once proved. {} checks whether it has been fixed.", state.key(Action::CheckFix));
                page.item("! ", Role::Danger, advice);
            }
            if let Some((batch, run)) = newest.filter(|(_, run)| run.job.phase == Phase::Failed) {
                let why = run.job.log.back().map_or("", |(_, line)| line);
                page.item("! ", Role::Danger, format!("The {} job failed: {why}", batch.work));
            }
            if let Some((batch, _)) = newest.filter(|(batch, run)| batch.work == Work::Replay && run.violations > 0) {
                framing.title.push(page.span(Role::Text, format!(", and again by {}", batch.work)));
            }
            page.advise("", Role::Text, &result.reason);
            // It is otherwise in the code pane, which has no harness to show.
            if record.sink_key().is_none() && layout::area_of(state, Pane::Code).is_none() {
                unaided::describe(page, record);
            } else if result.outcome != Outcome::Confirmed
                && state.screen == Screen::Review
                && !state.nearest_attempts().is_empty()
            {
                page.offer(Action::ShowRequests, "shows the nearest attempts, and what stopped them");
            }
            if let Some(verdict) = record.suggested_verdict() {
                page.field("callers", &record.finding.context.callers);
                page.offer(Action::TakeSuggestion, &format!("gives it the suggested verdict, {verdict}"));
            }
            result.demonstrations.iter().for_each(|shown| violation::evidence(page, shown, record));
            match result.outcome {
                Outcome::Pending => page.offer(Action::Fuzz, "fuzzes it, after any stage that it still needs"),
                Outcome::Confirmed => {}
                _ => {
                    page.field("assumes", &result.assumptions);
                    page.field("ran on", result.versions.as_ref().map(ToString::to_string).as_slice());
                }
            }
            if result.executions > 0 {
                let calls = counted(result.executions as usize, "call");
                framing = framing.with_footer(page, format!("{calls} in {:.2} s", result.seconds));
            }
        }
    }
    for (position, sighting) in state.stream.of(item).enumerate() {
        if position > 0 {
            page.heading(format!("{}, through {}", sighting.violation.proof.summary, sighting.violation.proof.slot));
        }
        violation::evidence(page, &sighting.violation, record);
    }
    framing
}

/// As many of the latest as fit, one a row. The job's log has them all, uncut.
fn agents_steps(page: &mut Page, run: &Run) {
    let height = layout::area_of(page.state, Pane::Result).map_or(1, |area| area.height.into());
    if run.steps.is_empty() {
        page.say(Role::Muted, "Waiting for its first step.");
    }
    for step in &run.steps[run.steps.len().saturating_sub(height)..] {
        let role = if step.starts_with(' ') { Role::Muted } else { Role::Text };
        page.rows.push(cut(vec![page.span(role, step)], 0, page.width).into());
    }
}

fn doing<'a>(batch: &'a Batch, run: &'a Run) -> &'a str {
    match (run.job.phase, &batch.setting_up) {
        (Phase::Queued, Some(step)) => step,
        (Phase::Queued, None) if batch.prepared < batch.size => "building the harness",
        (Phase::Queued, None) => "waiting for its turn",
        _ if run.progress.step.is_empty() => "starting the target",
        _ => &run.progress.step,
    }
}

pub fn runs(page: &mut Page, height: usize) -> Framing {
    let state = page.state;
    let fuzzing = || state.jobs.batches.values().filter(|batch| batch.work.runs_target());
    let mut batches: Vec<_> = fuzzing().filter(|batch| batch.job.is_active()).collect();
    batches.extend(fuzzing().next_back().filter(|_| batches.is_empty()));
    if let Some(going) = state.expedition() {
        page.say(Role::Text, format!("Exploring: {}", library::in_brief(state, going)));
    } else if batches.is_empty() {
        let what = if state.exploring.newest.is_some() { "No finding" } else { "Nothing" };
        page.say(Role::Muted, format!("{what} has been run since the workbench opened."));
        page.offer(Action::RunShown, "tests every finding shown");
    }
    for batch in &batches {
        page.rows.push(cut(batch_figures(page, batch), 0, page.width).into());
        if batch.job.phase == Phase::Failed {
            page.item("! ", Role::Danger, batch.job.log.back().map_or("", |(_, line)| line));
        } else if let Some(step) = batch.setting_up.as_ref().filter(|_| batch.job.is_active()) {
            page.item("  ", Role::Muted, step);
        }
    }
    let all = || batches.iter().flat_map(|batch| &batch.runs);
    let running = all().filter(|run| run.job.phase == Phase::Running);
    let done = all().rev().filter(|run| run.job.phase == Phase::Done);
    for run in running.chain(done).take(height) {
        let (role, sign) = run.detail.map_or_else(|| signs::phase(state, run.job.phase), signs::detail);
        let width = (page.width / 4).saturating_sub(4).min(40);
        let name = page.cell(Role::Text, tail(&state.list.items[run.item].place(), width), width);
        let step = run.steps.last().filter(|_| run.asking == Some(Step::Repair));
        let now = step
            .map_or_else(|| figures(page, run), |step| vec![page.span(Role::Info, format!("agent: {}", step.trim()))]);
        page.rows.push(cut([page.cell(role, sign, 1), name, now].concat(), 0, page.width).into());
    }
    let summary = batches.last().map(|batch| batch.summary()).unwrap_or_default();
    Framing::titled(page, "Runs").with_footer(page, summary).with_window(0, 0)
}

fn batch_figures(page: &Page, batch: &Batch) -> Spans {
    let (role, sign) = signs::phase(page.state, batch.job.phase);
    let (done, all) = batch.progress();
    let mut spans = page.cell(role, sign, 1);
    spans.push(page.span(Role::Heading, format!("{} {done}/{all} ", batch.work)));
    spans.extend(gauge(page, done as f64 / all.max(1) as f64, page.width / 6));
    spans.push(page.span(Role::Text, format!(" {} {} ", batch.job.phase, clock(batch.job.elapsed(page.state.now)))));
    spans.extend(speed(page, &batch.job, page.width / 6));
    spans.push(page.span(Role::Text, format!("{} calls", compact(batch.job.executions))));
    spans
}

fn figures(page: &Page, run: &Run) -> Spans {
    let state = page.state;
    let own_budget = || state.list.items[run.item].record()?.decisions.current.budget;
    let budget = if run.budget > 0.0 { run.budget } else { own_budget().unwrap_or(state.budget) };
    let end = run.job.ended.unwrap_or(state.now);
    let spent = run.searching_since.map_or(Duration::ZERO, |since| end.saturating_sub(since));
    let whole = clock(Duration::try_from_secs_f64(budget.ceil()).unwrap_or_default());
    let mut spans = vec![page.span(Role::Text, format!("{}/{whole} ", clock(spent)))];
    if page.width >= ROOMY {
        spans.extend(gauge(page, spent.as_secs_f64() / budget, 12));
    }
    spans.extend(speed(page, &run.job, if page.width >= ROOMY { 24 } else { 6 }));
    let progress = &run.progress;
    let (role, arrival) =
        if progress.reached { (Role::Success, "sink reached") } else { (Role::Warning, "not at sink") };
    spans.extend(page.cell(role, arrival, 12));
    let is_roomy = page.width >= ROOMY;
    let counts = [("edges ", progress.edges), ("corpus ", progress.corpus), ("calls ", run.job.executions)];
    for (name, count) in counts.into_iter().take(if is_roomy { 3 } else { 2 }) {
        let width = if is_roomy { 6 } else { 0 };
        spans.extend([page.span(Role::Muted, name), page.span(Role::Text, format!("{:width$} ", compact(count)))]);
    }
    spans.extend((run.violations > 0).then(|| page.span(Role::Danger, counted(run.violations, "violation"))));
    spans
}

fn gauge(page: &Page, share: f64, width: usize) -> Spans {
    let filled = (share.clamp(0.0, 1.0) * width as f64).round() as usize;
    vec![page.span(Role::Focus, "━".repeat(filled)), page.span(Role::Border, "┄".repeat(width - filled))]
}

/// Executions a second, and a sparkline of the latest samples.
fn speed(page: &Page, job: &Job, width: usize) -> Spans {
    const BARS: [char; 7] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇'];
    let latest = || job.rates.iter().skip(job.rates.len().saturating_sub(width));
    let top = latest().copied().max().unwrap_or(0).max(1) as f64;
    let bars: String = latest().map(|rate| BARS[(*rate as f64 / top * (BARS.len() - 1) as f64) as usize]).collect();
    let rate = job.rates.back().map_or("-".into(), |rate| compact(*rate));
    [vec![page.span(Role::Text, format!("{rate:>5}/s "))], page.cell(Role::Info, bars, width)].concat()
}
