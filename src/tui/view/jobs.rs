//! Every batch and run since the workbench opened, and the log of one.

use super::text::{blank, clock, tail};
use super::{Framing, Page, signs};
use crate::domain::Step;
use crate::tui::action::Action;
use crate::tui::settings::Role;

pub fn list(page: &mut Page, height: usize) -> Framing {
    let (state, jobs) = (page.state, &page.state.jobs);
    let width = page.width * 2 / 5;
    for (position, (batch, run)) in jobs.rows().enumerate().skip(jobs.cursor.top).take(height) {
        let job = run.map_or(&batch.job, |run| &run.job);
        let (role, sign) = signs::phase(state, job.phase);
        let mut spans = page.cell(role, format!("{sign} {}", job.phase), 11);
        spans.extend(page.cell(Role::Muted, clock(job.elapsed(state.now)), 5));
        if let Some(run) = run {
            let name = tail(&state.list.items[run.item].name(), width.saturating_sub(2));
            spans.extend([vec![blank(2)], page.cell(Role::Text, name, width.saturating_sub(2))].concat());
            spans.push(match run.detail {
                Some(detail) => page.span(signs::detail(detail).0, detail.name()),
                None if job.is_active() && run.asking == Some(Step::Repair) => page.span(Role::Muted, "agent"),
                None => page.span(Role::Muted, if job.is_active() { &run.progress.step } else { "" }),
            });
        } else {
            let (done, all) = batch.progress();
            spans.extend(page.cell(Role::Heading, format!("{} {}", batch.work, batch.subject), width));
            spans.extend((all > 1).then(|| page.span(Role::Text, format!("{done}/{all} "))));
            spans.push(page.span(Role::Muted, batch.summary()));
        }
        page.row(spans, position == jobs.cursor.at);
    }
    if jobs.batches.is_empty() {
        page.say(Role::Muted, "No job has been started since the workbench opened.");
        page.offer(Action::RunShown, "tests every finding shown");
    }
    Framing::titled(page, format!("Jobs, {} active", jobs.active().count()))
        .with_window(jobs.cursor.top, jobs.rows().count())
}

pub fn log(page: &mut Page) -> Framing {
    let state = page.state;
    let Some((batch, run)) = state.jobs.selected() else { return Framing::titled(page, "Log") };
    let job = run.map_or(&batch.job, |run| &run.job);
    for (time, entry) in &job.log {
        let mut margin = page.span(Role::Muted, clock(*time) + " ");
        for line in entry.lines() {
            let next = blank(margin.width());
            page.hang(vec![std::mem::replace(&mut margin, next)], vec![page.span(Role::Text, line)]);
        }
    }
    if job.log.is_empty() {
        page.say(Role::Muted, "Nothing is logged.");
    }
    let subject = run.map_or_else(|| batch.subject.clone(), |run| state.list.items[run.item].name());
    Framing::titled(page, format!("Log of {} {subject}", batch.work))
}
