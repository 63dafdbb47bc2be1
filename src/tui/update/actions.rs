//! What each action does.

use tui_input::Input;

use super::{browsing, chores, decisions, exploring, menus, movement, repeater, show, show_tab, work};
use crate::domain::{Language, Verdict};
use crate::tui::action::Action;
use crate::tui::layout;
use crate::tui::message::{Decision, Editable, Effect};
use crate::tui::settings::Role;
use crate::tui::state::{Dialog, ListRow, Pane, Prompt, Question, Screen, State, Tab, Work};

const SHIFT_COLUMNS: usize = 8;

pub fn apply(state: &mut State, action: Action) -> Vec<Effect> {
    let page = |state: &State| layout::area_of(state, state.focus).map_or(1, |area| area.height.max(2) as isize - 1);
    match action {
        Action::RunStale => return work::start_on_targets(state, Work::Stale),
        Action::RunShown => return work::start(state, Work::Stale, state.list.sinks.with_members(&state.list.shown)),
        Action::Classify => return work::start_on_targets(state, Work::Classify),
        Action::Research => return work::start_on_targets(state, Work::Research),
        Action::Harness => return work::start_on_targets(state, Work::Harness),
        Action::Rebuild => return work::rebuild(state),
        Action::Fuzz if state.screen == Screen::Repeater && !state.repeater.steps.is_empty() => {
            return repeater::fuzz(state);
        }
        Action::Fuzz => return work::start_on_targets(state, Work::Fuzz),
        Action::FuzzLong => return work::start_on_targets(state, Work::FuzzLong),
        Action::Replay => return work::replay(state),
        Action::CheckFix => return chores::check_fixes(state),
        Action::Rescan => chores::ask_for_scan(state),
        Action::TestLine => browsing::test_line(state),
        Action::Explore => exploring::ask_for_budget(state),
        Action::Restart | Action::Map if state.language == Language::C => state
            .say(Role::Warning, format!("A C library has no application; {} explores it", state.key(Action::Explore))),
        Action::Restart => return chores::start_applications(state, true),
        Action::Map => return chores::map(state),
        Action::Send => return repeater::send(state),
        Action::NextActor | Action::AddStep | Action::RemoveStep | Action::MoveStepUp | Action::MoveStepDown => {
            return repeater::change(state, action);
        }
        Action::OpenRequests => {
            state.dialog = Some(Dialog::Prompt { purpose: Prompt::Requests, input: Input::default() })
        }
        Action::Cancel if state.screen == Screen::Repeater && state.repeater.is_busy() => return repeater::stop(state),
        Action::Cancel => return work::cancel_selected(state),
        Action::CancelAll => return work::cancel_all(state),
        Action::Real => decisions::ask_note(state, Verdict::Real),
        Action::False => decisions::ask_note(state, Verdict::False),
        Action::Accepted => decisions::ask_note(state, Verdict::Accepted),
        Action::TakeSuggestion => return decisions::take_suggestions(state),
        Action::ClearVerdict => return decisions::clear_verdict(state),
        Action::Override => return decisions::open_form(state),
        Action::ClearOverrides => return decisions::clear_overrides(state),
        Action::RulesOnly => return decisions::toggle_rules_only(state),
        Action::Undo => return vec![Effect::Decide(Decision::Undo)],
        Action::Redo => return vec![Effect::Decide(Decision::Redo)],
        Action::Edit if state.screen == Screen::Repeater => return repeater::change(state, action),
        Action::Edit if state.screen == Screen::Application => return chores::edit_settings(state),
        Action::Edit if matches!(state.screen, Screen::Requests | Screen::Source) => return edit_source(state),
        Action::Edit if state.screen == Screen::Review && state.focus != Pane::Code => return edit_source(state),
        Action::Edit | Action::EditHarness => return edit_harness(state),
        Action::Copy | Action::CopyRequest => return copy(state, action == Action::CopyRequest),
        Action::Report | Action::Export if state.list.shown.is_empty() => {
            state.say(Role::Warning, "No finding is shown")
        }
        Action::Report => state.dialog = Some(menus::report()),
        Action::Export => {
            state.say(Role::Muted, "Exporting, and trying each test in the sandbox");
            return vec![Effect::Export(state.targets())];
        }
        Action::Search if state.screen.has_text_to_search() => browsing::search(state),
        Action::Search => {
            show(state, Screen::Review);
            let before = state.list.filter.clone();
            state.dialog = Some(Dialog::Search { input: Input::new(before.clone()), before });
        }
        Action::Filter => state.dialog = Some(menus::filter(state)),
        Action::Sort => state.dialog = Some(menus::sort(state)),
        Action::Group => state.dialog = Some(menus::group(state)),
        Action::FoldAll => state.list.toggle_all_folds(),
        Action::Theme => state.dialog = Some(menus::theme(state)),
        Action::Help => state.dialog = Some(menus::help(state)),
        Action::Mark | Action::MarkRange | Action::MarkAll => mark(state, action),
        Action::NextUnreviewed => decisions::go_to_unreviewed(state, &[]),
        Action::NextFinding => movement::move_in(state, Pane::Findings, 1),
        Action::PreviousFinding => movement::move_in(state, Pane::Findings, -1),
        Action::PreviousStep => movement::step(state, -1),
        Action::NextStep => movement::step(state, 1),
        Action::EarlierRevision => movement::compare(state, 0, -1),
        Action::LaterRevision => movement::compare(state, 0, 1),
        Action::NextTab => next_tab(state),
        Action::ShowReview => show(state, Screen::Review),
        Action::ShowFuzz => show(state, Screen::Fuzz),
        Action::ShowDiff => show(state, Screen::Diff),
        Action::ShowJobs => show(state, Screen::Jobs),
        Action::ShowHistory => show(state, Screen::History),
        Action::ShowRequests => show(state, Screen::Requests),
        Action::ShowRepeater => show(state, Screen::Repeater),
        Action::ShowApplication if state.language == Language::C => show(state, Screen::Library),
        Action::ShowApplication
            if state.jobs.batches.values().all(|one| one.work != Work::Start)
                && state.checkout.applications.is_none() =>
        {
            return chores::start_applications(state, false);
        }
        Action::ShowApplication => show(state, Screen::Application),
        Action::ShowSource => browsing::open(state),
        Action::Up => movement::move_in(state, state.focus, -1),
        Action::Down => movement::move_in(state, state.focus, 1),
        Action::PageUp => movement::move_in(state, state.focus, -page(state)),
        Action::PageDown => movement::move_in(state, state.focus, page(state)),
        Action::Top => movement::move_in(state, state.focus, isize::MIN),
        Action::Bottom => movement::move_in(state, state.focus, isize::MAX),
        Action::NextPane => movement::focus(state, 1),
        Action::PreviousPane => movement::focus(state, -1),
        Action::ScrollLeft => state.shift = state.shift.saturating_sub(SHIFT_COLUMNS),
        Action::ScrollRight if state.settings.wrap => state.settings.wrap = false,
        Action::ScrollRight => state.shift += SHIFT_COLUMNS,
        Action::Wrap => (state.settings.wrap, state.shift) = (!state.settings.wrap, 0),
        Action::Zoom => state.is_zoomed = !state.is_zoomed,
        Action::Open => return open(state),
        Action::Back => back(state),
        Action::Reload => {
            state.listings.doubt_files();
            let restart = (!state.repeater.is_busy()).then_some(Effect::StopRepeater);
            let current = state.list.current().map(|item| Effect::Load(vec![item]));
            return [Effect::Redraw, Effect::LoadAll, Effect::Survey]
                .into_iter()
                .chain(restart)
                .chain(current)
                .collect();
        }
        // A target would go on without its watchdog, and be taken for hung afterwards.
        Action::Suspend if state.is_busy() => state.say(Role::Warning, "Cannot suspend while a job is running"),
        Action::Suspend => return vec![Effect::Suspend],
        Action::Quit if state.jobs.is_busy() => state.dialog = Some(Dialog::Confirm(Question::Quit)),
        Action::Quit => return vec![Effect::Quit],
    }
    Vec::new()
}

fn mark(state: &mut State, action: Action) {
    let list = &mut state.list;
    match action {
        _ if state.screen != Screen::Review => {}
        Action::MarkAll => list.toggle_marks(list.shown.clone()),
        _ if list.anchor.is_some() => {
            let ranged: Vec<_> = list.in_range().collect();
            list.marks.extend(ranged);
            list.anchor = None;
        }
        Action::MarkRange => list.anchor = Some(list.cursor.at),
        _ => {
            list.toggle_marks(list.under_cursor());
            list.cursor.step(1, list.rows.len());
        }
    }
}

fn next_tab(state: &mut State) {
    match state.screen {
        Screen::Diff => state.comparison.is_of_specs = !state.comparison.is_of_specs,
        Screen::Review if layout::area_of(state, Pane::Code).is_none() => show_tab(state, state.tab),
        Screen::Review => {
            show_tab(state, Tab::offered(state.record()).get(state.tab as usize + 1).copied().unwrap_or(Tab::Harness))
        }
        _ => {}
    }
}

pub fn open(state: &mut State) -> Vec<Effect> {
    match (state.focus, state.subject()) {
        (Pane::Attempts, _) => return repeater::take_attempt(state),
        (Pane::Steps | Pane::Request, _) => return repeater::change(state, Action::Edit),
        (Pane::Files, _) => state.focus = Pane::Lines,
        (Pane::Lines, _) => browsing::test_line(state),
        (Pane::Findings, Some(item)) if matches!(state.list.rows[state.list.cursor.at], ListRow::Group(_)) => {
            state.list.toggle_fold(item);
        }
        (Pane::Findings, Some(item))
            if state.list.sinks.members(item).len() > 1 && state.list.sinks.lead(item) == item =>
        {
            state.list.toggle_reports(item);
        }
        (Pane::Findings, Some(_)) if state.screen == Screen::Library => show(state, Screen::Review),
        (Pane::Findings, _) => movement::focus(state, 1),
        (Pane::Stream | Pane::Jobs | Pane::History, Some(item)) => {
            state.list.go_to(item);
            show(state, Screen::Review);
        }
        (Pane::Jobs, None) => state.focus = Pane::Log,
        _ => state.is_zoomed = !state.is_zoomed,
    }
    Vec::new()
}

/// Leaves one thing at a time, the innermost first.
fn back(state: &mut State) {
    let first = state.screen.panes()[0];
    if state.is_zoomed {
        state.is_zoomed = false;
    } else if state.focus != first {
        state.focus = first;
    } else if state.screen != Screen::Review {
        show(state, Screen::Review);
    } else if state.list.anchor.is_some() {
        state.list.anchor = None;
    } else if !state.list.marks.is_empty() {
        state.list.clear_marks();
    } else if !state.list.filter.is_empty() {
        let current = state.list.current();
        state.list.set_filter(String::new());
        current.into_iter().for_each(|item| state.list.go_to(item));
    }
}

fn edit_source(state: &mut State) -> Vec<Effect> {
    let place = match state.screen {
        Screen::Source => state.checkout.file().map(|file| (file.clone(), state.checkout.line_cursor.at as u32 + 1)),
        Screen::Requests => state.line_shown_in(Pane::Trace),
        _ => state.line_shown_in(Pane::Flow),
    };
    let Some((file, line)) = place else {
        state.say(Role::Warning, "No source file is known here");
        return Vec::new();
    };
    vec![Effect::Edit(Editable::Source { item: state.subject(), file, line })]
}

fn edit_harness(state: &mut State) -> Vec<Effect> {
    let has_harness = |item: &usize| state.list.items[*item].record().is_some_and(|record| record.harness.is_some());
    let Some(item) = state.subject().filter(has_harness) else {
        state.say(Role::Warning, format!("There is no harness to edit; {} builds one", state.key(Action::Harness)));
        return Vec::new();
    };
    vec![Effect::Edit(Editable::Harness(item))]
}

fn copy(state: &mut State, is_whole_request: bool) -> Vec<Effect> {
    let sighting = match state.screen {
        Screen::Fuzz => state.stream.selected(),
        _ => state.subject().and_then(|item| state.stream.of(item).next()),
    };
    let Some(proof) = sighting.map(|sighting| &sighting.violation.proof) else {
        state.say(Role::Warning, "There is no violation here to copy");
        return Vec::new();
    };
    let (what, text) =
        if is_whole_request { ("request", proof.request.clone()) } else { ("input", proof.probe.clone()) };
    state.say(Role::Success, format!("Sent the {what} to the terminal's clipboard"));
    vec![Effect::Copy(text)]
}
