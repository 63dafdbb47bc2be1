//! The list of findings. It gains columns as it widens.

use unicode_width::UnicodeWidthStr;

use super::text::{Spans, blank, justified, tail, width_of};
use super::{Framing, Page, signs};
use crate::domain::text::abridged;
use crate::domain::{Access, Detail, StageState};
use crate::tui::action::Action;
use crate::tui::settings::Role;
use crate::tui::state::{Grouping, Item, ListRow, Phase};

const ROOMY: usize = 42;
const WIDE: usize = 100;

pub fn list(page: &mut Page, height: usize) -> Framing {
    let list = &page.state.list;
    let range = list.range();
    let window = list.cursor.window(list.rows.len(), height);
    let in_sight: Vec<_> = list.rows[window.clone()].iter().map(|row| &list.items[list.members(row)[0]]).collect();
    let columns = Columns::fitting(page, &in_sight);
    for position in window {
        let row = &list.rows[position];
        let is_marked = range.as_ref().is_some_and(|range| range.contains(&position))
            || list.members(row).iter().all(|item| list.marks.contains(item));
        let mut spans = vec![page.span(Role::Key, if is_marked { "✓" } else { " " })];
        spans.extend(match row {
            ListRow::Finding(item) => finding(page, *item, &columns),
            ListRow::Report(item) => report(page, &list.items[*item]),
            ListRow::Group(_) => heading(page, list.members(row)),
        });
        page.row(spans, position == list.cursor.at);
    }
    if list.items.is_empty() {
        page.say(Role::Muted, "Flaws appear here as they are found, and the kept harnesses at the end.");
    } else if list.rows.is_empty() {
        page.say(Role::Warning, list.filter_problem.as_deref().unwrap_or("No finding passes the filter."));
        page.offer(Action::Back, "clears the filter");
    }
    let position =
        list.current().and_then(|current| list.shown.iter().position(|item| *item == list.sinks.lead(current)));
    let mut title = format!("Findings {}/{}", position.map_or(0, |at| at + 1), list.shown.len());
    if list.shown.len() < list.totals.sinks {
        title += &format!(" of {}", list.totals.sinks);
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

/// The widths that the rows in sight share.
struct Columns {
    id: usize,
    kind: usize,
    /// 0 where there is no room for the rule beside the weakness.
    rule: usize,
}

impl Columns {
    /// A file's name and line come first. What is left goes to the weakness or the rule.
    fn fitting(page: &Page, items: &[&Item]) -> Self {
        let widest = |width: &dyn Fn(&Item) -> usize| items.iter().map(|item| width(item)).max().unwrap_or(0);
        let id = widest(&|item| item.row.id.len()) + 1;
        let name = widest(&|item| item.place().rsplit('/').next().map_or(0, UnicodeWidthStr::width));
        let fixed = match page.width {
            WIDE.. => 52,
            ROOMY.. => 19,
            _ => 16,
        };
        let room = page.width.saturating_sub(fixed + id + name);
        let kind = widest(&|item| item.kind().width()).min(room.max(if page.width >= ROOMY { 8 } else { 4 }));
        let spare = room.saturating_sub(kind).saturating_sub(widest(&|item| item.place().width()) - name);
        let rule = widest(&|item| item.row.rule_id.width()).min(spare.max(page.width / 5));
        Self { id, kind, rule: if page.width >= WIDE { rule } else { 0 } }
    }
}

/// Under its sink's row, which has the outcome and the verdict.
fn report(page: &Page, item: &Item) -> Spans {
    let by = item.row.scanner.as_deref().unwrap_or_default();
    let gone = if item.row.vanished.is_some() { " gone" } else { "" };
    vec![page.span(Role::Muted, format!(" └ #{}{gone} {by} ", item.row.id)), page.span(Role::Info, &item.row.rule_id)]
}

fn finding(page: &Page, index: usize, columns: &Columns) -> Spans {
    let (state, width, list) = (page.state, page.width, &page.state.list);
    let (item, members) = (&list.items[index], list.sinks.members(index));
    let standing = item.standing();
    let phases = members.iter().filter_map(|member| Some(state.jobs.run_of(*member)?.1.job.phase));
    let phase = phases.filter(|phase| matches!(phase, Phase::Queued | Phase::Running)).max();
    let (role, sign) = match (phase, &item.loaded) {
        (Some(phase), _) => signs::phase(state, phase),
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
    }
    spans.extend(page.cell(Role::Muted, format!("#{}", item.row.id), columns.id));
    let (role, word) =
        signs::severity(members.iter().map(|member| list.items[*member].severity).min().unwrap_or(item.severity));
    spans.extend(if width >= ROOMY { page.cell(role, word, 4) } else { page.cell(role, word[..1].to_uppercase(), 1) });
    let stages = standing.map_or([StageState::Missing; 4], |standing| standing.stages);
    spans.extend(stages.map(signs::stage).map(|(role, sign)| page.span(role, sign)));
    spans.push(page.span(Role::Key, if standing.is_some_and(|one| one.is_overridden) { "*" } else { " " }));
    spans.extend(page.cell(Role::Info, item.kind(), columns.kind));
    if columns.rule > 0 {
        let rule = if item.row.rule_id == item.kind() { "" } else { &item.row.rule_id };
        spans.extend(page.cell(Role::Muted, tail(rule, columns.rule), columns.rule));
    }
    let is_gone = members.iter().all(|member| list.items[*member].row.vanished.is_some());
    let mut ending = Spans::from_iter(is_gone.then(|| page.span(Role::Warning, " gone")));
    ending.extend((members.len() > 1).then(|| page.span(Role::Key, format!(" +{}", members.len() - 1))));
    ending.push(
        match list.verdict_of(index).map(|verdict| verdict.map(|verdict| (verdict, signs::verdict(verdict)))) {
            Ok(Some((verdict, (role, _)))) if width >= WIDE => page.span(role, format!(" {verdict:8}")),
            Ok(Some((_, (role, sign)))) => page.span(role, format!(" {sign}")),
            Ok(None) => blank(if width >= WIDE { 9 } else { 2 }),
            Err(()) => page.span(Role::Warning, if width >= WIDE { " differ  " } else { " ≠" }),
        },
    );
    let room = width.saturating_sub(2 + width_of(&spans) + width_of(&ending));
    let place = item.place();
    let name = place.rsplit('/').next().filter(|_| place.width() > room).unwrap_or(&place);
    spans.push(page.span(if list.is_reviewed(index) { Role::Muted } else { Role::Text }, tail(name, room)));
    justified(spans, ending, width.saturating_sub(2)).spans
}
