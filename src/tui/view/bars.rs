//! The rows around the panes: screens and totals above, the status and the keys below.

use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::text::{Spans, compact, justified, width_of};
use super::{Page, clear, draw_rows, library, signs};
use crate::domain::{Detail, Outcome};
use crate::tui::action::Action;
use crate::tui::layout;
use crate::tui::settings::Role;
use crate::tui::state::{Dialog, Pane, Phase, Screen, State, Work};

const MAX_STATUS_ROWS: usize = 4;

/// Text that runs an action when it is clicked.
type Button = (Action, Spans);

pub fn draw(state: &State, frame: &mut Frame) {
    let (bands, page) = (layout::bands(state), Page::new(state, state.size.width));
    let tabs = flat(screen_tabs(&page));
    let room = page.width.saturating_sub(width_of(&tabs) + 1);
    let totals = (0..3).map(|brevity| totals(&page, brevity)).find(|totals| width_of(totals) <= room);
    draw_rows(frame, bands.header, &[justified(tabs, totals.unwrap_or_default(), page.width)]);
    let keys = match &state.dialog {
        Some(dialog) => dialog_keys(dialog).iter().flat_map(|(key, label)| hint(&page, key, label)).collect(),
        None => flat(key_buttons(&page)),
    };
    draw_rows(frame, bands.keys, &[keys.into()]);
    draw_status(&page, frame, bands.status);
}

pub fn action_at(state: &State, at: Position) -> Option<Action> {
    let (bands, page) = (layout::bands(state), Page::new(state, state.size.width));
    let buttons = match at {
        _ if bands.header.contains(at) => screen_tabs(&page),
        _ if bands.keys.contains(at) => key_buttons(&page),
        _ => return None,
    };
    let mut end = 0;
    buttons.into_iter().find_map(|(action, spans)| {
        end += width_of(&spans);
        (usize::from(at.x) < end).then_some(action)
    })
}

fn flat(buttons: Vec<Button>) -> Spans {
    buttons.into_iter().flat_map(|(_, spans)| spans).collect()
}

/// Where their names leave no room for the totals, the other screens have only their keys.
fn screen_tabs(page: &Page) -> Vec<Button> {
    let has_room = width_of(&flat(tabs(page, true))) + width_of(&totals(page, 2)) < page.width;
    tabs(page, has_room)
}

fn tabs(page: &Page, has_names: bool) -> Vec<Button> {
    let tab = |screen: &Screen| {
        let key = page.state.key(screen.action());
        let spans = if *screen == page.state.screen {
            vec![page.span(Role::Focus, format!("[{key} {screen}]"))]
        } else if !has_names {
            vec![page.span(Role::Muted, format!(" {key} "))]
        } else {
            vec![page.span(Role::Muted, format!(" {key} ")), page.span(Role::Text, format!("{screen} "))]
        };
        (screen.action(), spans)
    };
    Screen::ALL
        .iter()
        .filter(|screen| !page.state.repo.is_empty() && screen.is_for(page.state.language))
        .map(tab)
        .collect()
}

/// From brevity 0, which has every word, to 2, which has only signs and numbers.
fn totals(page: &Page, brevity: u8) -> Spans {
    let list = &page.state.list;
    let mut spans =
        Spans::from_iter((brevity == 0).then(|| page.span(Role::Heading, format!("{}  ", page.state.repo))));
    for ((role, sign), name) in signs::legend() {
        let alike = Detail::ALL.iter().filter(|detail| signs::detail(**detail).1 == sign);
        let count: usize = alike.map(|detail| list.totals.details[*detail as usize]).sum();
        let text = if brevity == 0 { format!("{sign} {count} {name}  ") } else { format!("{sign}{count} ") };
        spans.extend((count > 0).then(|| page.span(role, text)));
    }
    if page.state.model.is_some() {
        let unit = if brevity < 2 { " tokens  " } else { "t" };
        spans.push(page.span(Role::Info, format!("{}{unit}", compact(page.state.jobs.tokens.total()))));
    }
    if brevity < 2 && !list.items.is_empty() {
        spans.push(page.span(Role::Text, format!("{}/{} reviewed ", list.totals.reviewed, list.totals.sinks)));
    }
    spans
}

/// A long message grows upwards, over the panes.
fn draw_status(page: &Page, frame: &mut Frame, area: Rect) {
    let state = page.state;
    let activity = activity(page);
    let mut message = Page::new(state, area.width.saturating_sub(width_of(&activity) as u16 + 1));
    if let Some((role, text)) =
        state.status.as_ref().filter(|(role, _)| state.dialog.is_none() || *role == Role::Danger)
    {
        message.advise(if matches!(role, Role::Danger | Role::Warning) { " ! " } else { " " }, *role, text);
    }
    message.rows.truncate(MAX_STATUS_ROWS);
    let last = message.rows.pop().unwrap_or_default();
    message.rows.push(justified(last.spans, activity, page.width));
    // A line of input has this row, so a failure goes above it.
    let is_taken = matches!(state.dialog, Some(Dialog::Search { .. } | Dialog::Verdict { .. } | Dialog::Prompt { .. }));
    let is_raised = is_taken && state.status.as_ref().is_some_and(|(role, _)| *role == Role::Danger);
    let height = message.rows.len() as u16;
    let area = Rect { y: area.bottom() - height - u16::from(is_raised), height, ..area };
    clear(state, frame, area);
    draw_rows(frame, area, &message.rows);
}

fn activity(page: &Page) -> Spans {
    let state = page.state;
    let (loaded, all) = (state.list.totals.loaded, state.list.items.len());
    let Some(first) = state.jobs.active().min_by_key(|batch| batch.work == Work::Explore) else {
        return Spans::from_iter((loaded < all).then(|| page.span(Role::Muted, format!("reading {loaded}/{all} "))));
    };
    let (done, all) =
        state.jobs.active().map(|batch| batch.progress()).fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
    let (role, sign) = signs::phase(state, Phase::Running);
    if let Some(going) = state.expedition().filter(|_| all == 0) {
        return vec![page.span(role, format!(" {sign} {} ", library::in_brief(state, going)))];
    }
    vec![page.span(
        role,
        format!(" {sign} {} {}", first.work, if all > 0 { format!("{done}/{all} ") } else { String::new() }),
    )]
}

fn hint(page: &Page, key: &str, label: &str) -> Spans {
    vec![page.span(Role::Key, format!(" {key}")), page.span(Role::Text, format!(" {label} "))]
}

/// As many as fit, and always the help and the way out.
fn key_buttons(page: &Page) -> Vec<Button> {
    let state = page.state;
    let button = |(action, label): &(Action, &str)| {
        let key = state.settings.keymap.keys(*action).first()?;
        Some((*action, hint(page, &key.to_string(), label)))
    };
    let always: Vec<_> = [(Action::Help, "help"), (Action::Quit, "quit")].iter().filter_map(button).collect();
    let mut used: usize = always.iter().map(|(_, spans)| width_of(spans)).sum();
    let is_running = state.subject().is_some_and(|item| state.jobs.is_running(item)) && state.screen != Screen::Jobs;
    let is_overruled =
        state.screen == Screen::Review && state.record().is_some_and(|one| one.departures().next().is_some());
    let has_suggestion =
        state.screen == Screen::Review && state.record().is_some_and(|one| one.suggested_verdict().is_some());
    let is_unproved = state.screen == Screen::Review
        && state.record().is_some_and(|one| one.result().outcome != Outcome::Confirmed)
        && !state.nearest_attempts().is_empty();
    let was_once_proved =
        state.screen == Screen::Review && state.loaded().is_some_and(|one| one.standing.was_once_proved);
    let (is_library, going) = (state.screen == Screen::Library, state.expedition());
    let passing = [
        (is_library && going.is_none(), (Action::Explore, "explore")),
        (is_library && going.is_some_and(|going| !going.is_stopping), (Action::Cancel, "stop")),
        (was_once_proved, (Action::CheckFix, "check fix")),
        (is_unproved, (Action::ShowRequests, "why")),
        (is_running && !(is_library && going.is_some()), (Action::Cancel, "cancel")),
        (is_overruled, (Action::RulesOnly, "rules")),
        (has_suggestion, (Action::TakeSuggestion, "take suggestion")),
        (state.is_zoomed, (Action::Zoom, "unzoom")),
    ];
    let passing = passing.iter().filter(|(applies, _)| *applies).map(|(_, hint)| hint);
    let usual =
        pane_keys(state.screen, state.focus).iter().filter(|(action, _)| !(state.is_zoomed && *action == Action::Zoom));
    let fitting = passing.chain(usual).filter_map(button).take_while(|(_, spans)| {
        used += width_of(spans);
        used <= page.width && (is_library || !state.list.items.is_empty())
    });
    fitting.chain(always).collect()
}

/// The most useful first.
#[rustfmt::skip]
fn pane_keys(screen: Screen, pane: Pane) -> &'static [(Action, &'static str)] {
    use Action::*;
    match pane {
        Pane::Findings if screen == Screen::Library => &[(Open, "review"), (NextPane, "pane"), (Real, "real"), (False, "false"), (Back, "back")],
        Pane::Findings => &[
            (Fuzz, "fuzz"), (RunShown, "run all"), (Real, "real"), (False, "false"), (Override, "override"),
            (Search, "filter"), (NextPane, "pane"), (Accepted, "accept"), (Mark, "mark"), (Undo, "undo"),
            (Classify, "classify"), (Research, "research"), (Harness, "build"), (Filter, "filter by"), (Sort, "sort"),
            (Group, "group"), (TestLine, "test a line"), (Rescan, "rescan"),
        ],
        Pane::Flow => &[
            (PreviousStep, "step back"), (NextStep, "step on"), (Edit, "edit"), (Zoom, "zoom"), (Wrap, "wrap"),
            (NextPane, "pane"), (NextFinding, "next finding"), (Real, "real"), (False, "false"),
        ],
        Pane::Assessment => &[
            (Classify, "classify"), (Override, "override"), (ClearOverrides, "clear overrides"), (Zoom, "zoom"),
            (NextPane, "pane"), (NextFinding, "next finding"),
        ],
        Pane::Code => &[
            (NextTab, "tab"), (Harness, "build"), (Edit, "edit"), (Fuzz, "fuzz"), (Zoom, "zoom"), (Wrap, "wrap"),
            (NextPane, "pane"), (Rebuild, "rebuild"), (Research, "research"), (ShowDiff, "revisions"),
        ],
        Pane::Result => &[
            (Fuzz, "fuzz"), (FuzzLong, "fuzz longer"), (Replay, "replay"), (Copy, "copy input"), (Zoom, "zoom"),
            (CopyRequest, "copy request"), (NextPane, "pane"), (NextFinding, "next finding"),
        ],
        Pane::Runs | Pane::Stream | Pane::Violation => &[
            (Open, "open"), (Replay, "replay"), (Copy, "copy input"), (Bottom, "follow"), (NextPane, "pane"),
            (CopyRequest, "copy request"), (Real, "real"), (Zoom, "zoom"), (CancelAll, "cancel all"),
        ],
        Pane::Revisions | Pane::Diff => &[
            (PreviousStep, "old↑"), (NextStep, "old↓"), (EarlierRevision, "new↑"), (LaterRevision, "new↓"),
            (NextTab, "harness/spec"), (Back, "back"), (Edit, "edit"), (Wrap, "wrap"),
        ],
        Pane::Jobs | Pane::Log => &[(Cancel, "cancel"), (CancelAll, "cancel all"), (Open, "open"), (NextPane, "pane"), (Back, "back")],
        Pane::History | Pane::Change => &[(Undo, "undo"), (Redo, "redo"), (Open, "open"), (NextPane, "pane"), (Back, "back")],
        Pane::Attempts => &[(Open, "to the repeater"), (NextPane, "pane"), (Fuzz, "fuzz"), (NextFinding, "next finding"), (Back, "back")],
        Pane::Attempt | Pane::Trace => &[(Down, "scroll"), (Search, "find"), (Zoom, "zoom"), (Wrap, "wrap"), (NextPane, "pane"), (Send, "send"), (Back, "back")],
        Pane::Steps | Pane::Request | Pane::Reply => &[
            (Send, "send"), (Edit, "edit"), (NextActor, "actor"), (Fuzz, "fuzz"), (AddStep, "add"), (RemoveStep, "remove"),
            (NextPane, "pane"), (Search, "find"), (Undo, "undo"), (OpenRequests, "open"), (Export, "export"), (MoveStepUp, "up"),
            (MoveStepDown, "down"), (Zoom, "zoom"),
        ],
        Pane::Start | Pane::Routes => &[
            (Edit, "edit settings"), (Restart, "try again"), (Map, "map"), (RunShown, "run all"), (NextPane, "pane"), (Back, "back"),
        ],
        Pane::Exploring | Pane::LeftOut | Pane::Coverage => &[(NextPane, "pane"), (Down, "scroll"), (Zoom, "zoom"), (ShowReview, "findings")],
        Pane::Files => &[(Search, "find a file"), (Open, "open"), (NextPane, "pane"), (Back, "back")],
        Pane::Lines => &[
            (Open, "test this line"), (Search, "find"), (NextStep, "next match"), (NextPane, "files"), (Edit, "edit"), (Back, "back"),
        ],
    }
}

#[rustfmt::skip]
fn dialog_keys(dialog: &Dialog) -> &'static [(&'static str, &'static str)] {
    match dialog {
        Dialog::Search { .. } => &[("enter", "keep"), ("esc", "cancel"), ("try", "views detail:proved access:anon verdict:none")],
        Dialog::Verdict { .. } => &[("enter", "store, and go to the next"), ("esc", "cancel")],
        Dialog::Menu(_) => &[("type", "to search"), ("↑↓", "move"), ("enter", "choose"), ("esc", "close")],
        Dialog::Override(_) => &[
            ("↑↓", "field"), ("←→", "choose"), ("enter", "store"), ("ctrl-f", "and fuzz"), ("pgdn", "scroll"),
            ("esc", "cancel"),
        ],
        Dialog::Prompt { .. } => &[("enter", "go"), ("esc", "cancel")],
        Dialog::Request(_) => &[
            ("ctrl-s", "send"), ("ctrl-t", "mark the value"), ("ctrl-f", "fuzz"), ("esc", "done"), ("ctrl-z", "undo"),
            ("ctrl-g", "§"), ("{{from 1 after \"a\" until \"b\"}}", "takes from a reply"),
        ],
        Dialog::Confirm(_) => &[("y", "yes"), ("n", "no")],
    }
}
