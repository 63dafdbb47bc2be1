//! The list of findings. It gains columns as it widens.

use super::text::{Spans, blank, justified, tail, width_of};
use super::{Framing, Page, signs};
use crate::domain::text::abridged;
use crate::domain::{Access, Detail, StageState};
use crate::tui::action::Action;
use crate::tui::settings::Role;
use crate::tui::state::{Grouping, ListRow, Phase};

const ROOMY: usize = 42;
const WIDE: usize = 100;

pub fn list(page: &mut Page, height: usize) -> Framing {
    let list = &page.state.list;
    let range = list.range();
    for position in list.cursor.window(list.rows.len(), height) {
        let row = &list.rows[position];
        let is_marked = range.as_ref().is_some_and(|range| range.contains(&position))
            || list.members(row).iter().all(|item| list.marks.contains(item));
        let mut spans = vec![page.span(Role::Key, if is_marked { "✓" } else { " " })];
        spans.extend(match row {
            ListRow::Finding(item) => finding(page, *item),
            ListRow::Group(_) => heading(page, list.members(row)),
        });
        page.row(spans, position == list.cursor.at);
    }
    if list.rows.is_empty() {
        page.say(Role::Warning, list.filter_problem.as_deref().unwrap_or("No finding passes the filter."));
        page.offer(Action::Back, "clears the filter");
    }
    let position = list.current().and_then(|current| list.shown.iter().position(|item| *item == current));
    let mut title = format!("Findings {}/{}", position.map_or(0, |at| at + 1), list.shown.len());
    if list.shown.len() < list.items.len() {
        title += &format!(" of {}", list.items.len());
    }
    let mut framing = Framing::titled(page, title).with_footer(page, format!("by {}", list.order));
    if !list.filter.is_empty() {
        framing.footer = vec![page.span(Role::Warning, format!("/{}", list.filter))];
    }
    if range.is_some() || !list.marks.is_empty() {
        let is_any_shown = range.is_some() || list.shown.iter().any(|item| list.marks.contains(item));
        let marked = if is_any_shown { list.targets().len() } else { 0 };
        framing
            .footer
            .insert(0, page.span(Role::Key, format!("{marked} marked{} ", if range.is_some() { "…" } else { "" })));
    }
    framing.with_window(list.cursor.top, list.rows.len())
}

fn heading(page: &Page, members: &[usize]) -> Spans {
    let list = &page.state.list;
    let standings = members.iter().filter_map(|item| list.items[*item].standing());
    let proved = standings.filter(|standing| standing.detail == Detail::Proved).count();
    let (role, sign) = signs::detail(Detail::Proved);
    let mut counts = Spans::from_iter((proved > 0).then(|| page.span(role, format!(" {sign}{proved}"))));
    counts.push(page.span(Role::Muted, format!(" {}", members.len())));
    let room = page.width.saturating_sub(2);
    let name = tail(list.group_of(members[0]), room.saturating_sub(width_of(&counts) + 3));
    let fold = if list.is_folded(members[0]) { "▸" } else { "▾" };
    let mut spans = vec![page.span(Role::Heading, format!("{fold} {name}"))];
    // An id such as B608 says little alone.
    let reported = list.items[members[0]].record().map(|record| &record.finding.reported);
    if let Some(reported) = reported.filter(|_| list.grouping == Grouping::Rule) {
        spans.push(page.span(Role::Muted, format!(" {}", abridged(&reported.message, room))));
    }
    justified(spans, counts, room.saturating_sub(1)).spans
}

fn finding(page: &Page, index: usize) -> Spans {
    let (state, width) = (page.state, page.width);
    let item = &state.list.items[index];
    let standing = item.standing();
    let phase = state.jobs.run_of(index).map(|(_, run)| run.job.phase);
    let (role, sign) = match (phase, &item.loaded) {
        (Some(phase @ (Phase::Queued | Phase::Running)), _) => signs::phase(state, phase),
        (_, Some(Ok(loaded))) => signs::detail(loaded.standing.detail),
        (_, Some(Err(_))) => (Role::Danger, "!"),
        (_, None) => (Role::Muted, " "),
    };
    let (access, was_once_proved) = standing.map_or((None, false), |one| (one.access, one.was_once_proved));
    let (note_role, note) =
        if was_once_proved { (Role::Danger, "once proved") } else { (role, access.map_or("", Access::name)) };
    let mut spans = page.cell(role, sign, 1);
    if width < WIDE {
        let letter = if was_once_proved {
            "!"
        } else if access == Some(Access::Admin) {
            "A"
        } else {
            &note[..note.len().min(1)]
        };
        spans = vec![page.span(role, sign), page.span(note_role, format!("{letter:1} "))];
    } else {
        spans.extend(page.cell(role, standing.map_or("", |one| one.detail.name()), 12));
        spans.extend(page.cell(note_role, note, 11));
        spans.extend(page.cell(Role::Muted, format!("#{}", item.row.id), 6));
    }
    let (role, word) = signs::severity(item.severity);
    spans.extend(if width >= ROOMY { page.cell(role, word, 4) } else { page.cell(role, word[..1].to_uppercase(), 1) });
    let stages = standing.map_or([StageState::Missing; 4], |standing| standing.stages);
    spans.extend(stages.map(signs::stage).map(|(role, sign)| page.span(role, sign)));
    spans.push(page.span(Role::Key, if standing.is_some_and(|one| one.is_overridden) { "*" } else { " " }));
    let kind_width = if width >= ROOMY { 8 } else { 4 };
    spans.extend(page.cell(Role::Info, item.kind().chars().take(kind_width).collect::<String>(), kind_width));
    let verdict = match item.verdict().map(|verdict| (verdict, signs::verdict(verdict))) {
        Some((verdict, (role, _))) if width >= WIDE => page.span(role, format!(" {verdict:8}")),
        Some((_, (role, sign))) => page.span(role, format!(" {sign}")),
        None => blank(if width >= WIDE { 9 } else { 2 }),
    };
    if width >= WIDE {
        spans.extend(page.cell(Role::Muted, tail(&item.row.rule_id, width / 5), width / 5));
    }
    let room = width.saturating_sub(2 + width_of(&spans) + verdict.width());
    let place = item.place();
    let name = place.rsplit('/').next().filter(|_| place.len() > room).unwrap_or(&place);
    spans.push(page.span(if item.verdict().is_some() { Role::Muted } else { Role::Text }, tail(name, room)));
    justified(spans, vec![verdict], width.saturating_sub(2)).spans
}
