//! Word-level diffs: side by side where there is room, and unified where there is not.

use std::time::{Duration, Instant};

use ratatui::text::Line;
use similar::{ChangeTag, InlineChange, InlineChangeMode, InlineChangeOptions, TextDiff};

use super::text::{Spans, fitted, moment};
use super::{Framing, Page, current_record};
use crate::domain::Record;
use crate::tui::action::Action;
use crate::tui::settings::Role;
use crate::tui::state::{Cursor, revisions_of};

const SPLIT_WIDTH: usize = 120;
const CONTEXT_LINES: usize = 3;
/// After this a coarser diff is drawn. Only a harness that was edited to a huge size comes near it.
const PATIENCE: Duration = Duration::from_millis(250);

pub fn revisions(page: &mut Page, height: usize) -> Framing {
    let state = page.state;
    let revisions = current_record(page).map(revisions_of).unwrap_or_default();
    let (old, new) = state.comparison.sides(revisions.len());
    let window = Cursor::around(old.min(new), revisions.len(), height);
    let width = revisions.iter().map(|one| one.author().chars().count() + 3).max().unwrap_or(0).clamp(15, 30);
    for position in window.clone() {
        let revision = &revisions[position];
        let spans = [
            page.cell(Role::Removed, if position == old { "- old" } else { "" }, 5),
            page.cell(Role::Added, if position == new { "+ new" } else { "" }, 5),
            page.cell(Role::Text, format!("revision {}", position + 1), 12),
            page.cell(Role::Text, format!("by {}", revision.author()), width),
            page.cell(Role::Muted, moment(&revision.time), 23),
        ];
        page.row(spans.concat(), false);
    }
    let name = state.list.current().map(|item| format!(" of {}", state.list.items[item].name()));
    Framing::titled(page, format!("Revisions{}", name.unwrap_or_default())).with_window(window.start, revisions.len())
}

pub fn comparison(page: &mut Page) -> Framing {
    let is_of_specs = page.state.comparison.is_of_specs;
    let footer = current_record(page).map(|record| of_revisions(page, record, is_of_specs));
    let title = if is_of_specs { " Harness [Spec]" } else { "[Harness] Spec " };
    Framing::titled(page, title).with_footer(page, footer.unwrap_or_default())
}

/// Gives the revisions' numbers.
pub fn of_revisions(page: &mut Page, record: &Record, is_of_specs: bool) -> String {
    let revisions = revisions_of(record);
    if revisions.len() < 2 {
        page.say(Role::Text, "There is nothing to compare until the harness has changed.");
        if revisions.is_empty() {
            page.offer(Action::Harness, "builds the harness");
        }
        page.offer(Action::Override, "overrides how it is made");
        page.offer(Action::EditHarness, "edits it");
        return String::new();
    }
    let (old, new) = page.state.comparison.sides(revisions.len());
    let [before, after] = [old, new].map(|at| if is_of_specs { &revisions[at].spec } else { &revisions[at].harness });
    if before == after {
        page.say(Role::Muted, format!("These two have the same {}.", if is_of_specs { "spec" } else { "harness" }));
    }
    between(page, before, after);
    format!("revision {} → {}", old + 1, new + 1)
}

pub fn between(page: &mut Page, before: &str, after: &str) {
    let deadline = Instant::now() + PATIENCE;
    let diff = TextDiff::configure().deadline(deadline).diff_lines(before, after);
    let mut options = InlineChangeOptions::new();
    options.mode(InlineChangeMode::UnicodeWords);
    for (position, hunk) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        if position > 0 {
            page.say(Role::Muted, "  ⋮");
        }
        for operation in hunk {
            let changes = diff.iter_inline_changes_with_options_deadline(operation, options, Some(deadline));
            let changes: Vec<_> = changes.collect();
            if page.width >= SPLIT_WIDTH {
                side_by_side(page, &changes);
            } else {
                changes.iter().for_each(|change| add(page, change, change.new_index().or(change.old_index())));
            }
        }
    }
}

fn side_by_side(page: &mut Page, changes: &[InlineChange<str>]) {
    let half = (page.width - 1) / 2;
    let side = |index_of: fn(&InlineChange<str>) -> Option<usize>| -> Vec<Vec<Line>> {
        let rows_of = |change| {
            let mut side = Page::new(page.state, half as u16);
            add(&mut side, change, Some(index_of(change)?));
            Some(side.rows)
        };
        changes.iter().filter_map(rows_of).collect()
    };
    let (old, new) = (side(|change| change.old_index()), side(|change| change.new_index()));
    for line in 0..old.len().max(new.len()) {
        let [old, new] = [&old, &new].map(|side| side.get(line).map_or(&[][..], Vec::as_slice));
        for row in 0..old.len().max(new.len()) {
            let [old, new] = [old, new].map(|rows| rows.get(row).map(|row| row.spans.clone()).unwrap_or_default());
            page.rows.push([fitted(old, half), vec![page.span(Role::Border, "│")], new].concat().into());
        }
    }
}

fn add(page: &mut Page, change: &InlineChange<str>, index: Option<usize>) {
    let (sign, line, word) = match change.tag() {
        ChangeTag::Equal => (" ", Role::Text, Role::Text),
        ChangeTag::Delete => ("-", Role::Removed, Role::RemovedWord),
        ChangeTag::Insert => ("+", Role::Added, Role::AddedWord),
    };
    let span = |(is_changed, text): &(bool, &str)| {
        page.span(if *is_changed { word } else { line }, text.trim_end_matches('\n').replace('\t', "    "))
    };
    let spans: Spans = change.values().iter().map(span).collect();
    let number = page.span(Role::Muted, format!("{:>3} ", index.map_or(0, |index| index + 1)));
    page.code(vec![number, page.span(line, sign)], spans);
}
