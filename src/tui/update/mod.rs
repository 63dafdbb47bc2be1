//! Changes the state for each message, and says what must be done outside. Nothing here does I/O.

mod actions;
mod browsing;
mod chores;
mod decisions;
mod dialogs;
mod editor;
mod exploring;
mod menus;
mod mouse;
mod movement;
mod repeater;
mod reports;
mod work;

use crossterm::event::KeyCode;

use super::action::Action;
use super::message::{Effect, Message, Report};
use super::settings::{Key, Role};
use super::state::{Comparison, Dialog, Loaded, Pane, Phase, Screen, State, Tab, Text, Work, flow_of, spec_text};
use super::{layout, view};
use crate::domain::text::counted;
use crate::domain::{Language, Outcome};

/// Before the first message.
pub fn begin(state: &mut State, notices: Vec<String>) -> Vec<Effect> {
    if !state.list.items.is_empty() {
        let [run, help] = [Action::RunShown, Action::Help].map(|action| state.key(action));
        let explore = (state.language == Language::C).then(|| format!("{} explores; ", state.key(Action::Explore)));
        let explore = explore.unwrap_or_default();
        state.say(Role::Muted, format!("{run} tests every finding shown; {explore}{help} lists what each key does"));
    } else if state.language == Language::C {
        show(state, Screen::Library);
    }
    if !notices.is_empty() {
        state.say(Role::Warning, notices.join(". "));
        let batch = state.jobs.begin(Work::Ingest, counted(state.list.items.len(), "finding"), &[], state.now);
        notices.into_iter().for_each(|notice| batch.job.note(state.now, notice));
        batch.job.end(Phase::Done, state.now);
    }
    let first_screen = state.list.shown.iter().copied().take(state.size.height.into()).collect();
    let current = state.list.current().map(|item| Effect::Load(vec![item]));
    [Effect::Load(first_screen), Effect::LoadAll, Effect::Survey].into_iter().chain(current).collect()
}

pub fn update(state: &mut State, message: Message) -> Vec<Effect> {
    let (finding, subject) = (state.list.current(), state.subject());
    let was_repeating = state.screen == Screen::Repeater;
    let mut effects = Vec::new();
    match message {
        Message::Tick(now) => {
            state.now = now;
            return effects;
        }
        // A terminal sends the same for alt and a key as for Esc and that key in quick succession.
        Message::Key(key) if key.alt && state.dialog.is_none() && state.settings.keymap.action(key).is_none() => {
            let keys = [Key { code: KeyCode::Esc, ctrl: false, alt: false }, Key { alt: false, ..key }];
            return keys.into_iter().flat_map(|key| update(state, Message::Key(key))).collect();
        }
        Message::Key(key) => {
            state.status = None;
            effects = match (state.dialog.take(), state.settings.keymap.action(key)) {
                (Some(dialog), _) => dialogs::press(state, dialog, key),
                (None, Some(action)) => actions::apply(state, action),
                (None, None) => Vec::new(),
            };
        }
        Message::Mouse(event) => effects = mouse::handle(state, event),
        Message::Paste(text) => effects = dialogs::paste(state, &text),
        Message::Resize(size) => state.size = size,
        Message::FocusGained => {
            state.listings.doubt_files();
            effects.extend(finding.map(|item| Effect::Load(vec![item])));
        }
        Message::Loaded(loaded) => load(state, loaded),
        Message::Listed(text, listing) => state.listings.add(text, listing),
        Message::Previewed { item, edits, preview } => {
            if let Some(Dialog::Override(form)) = &mut state.dialog
                && form.items.first() == Some(&item)
                && form.edits() == edits
            {
                form.preview = Some(preview);
            }
        }
        Message::Decided(decision, changes) => effects = decisions::stored(state, &decision, changes),
        Message::Batch(id, report) => {
            // A run may have crawled.
            let has_ended = matches!(report, Report::Ended(_));
            let crawls = state.jobs.batches.get(&id).is_some_and(|one| one.work.runs_target() || one.work == Work::Map);
            effects.extend((has_ended && crawls).then_some(Effect::Survey));
            reports::hear(state, id, report);
        }
        Message::Attempts(item, _) if finding != Some(item) => {}
        Message::Attempts(item, read) => {
            (state.attempts.item, state.attempts.problem) = (Some(item), read.as_ref().err().cloned());
            state.attempts.nearest = read.unwrap_or_default();
            state.attempts.cursor.step(0, state.attempts.nearest.len());
        }
        Message::Sent(serial, sent) => effects = repeater::hear(state, serial, sent),
        Message::Brought(brought) => effects = repeater::bring(state, brought, false),
        Message::Surveyed { files, maps } => {
            state.checkout.list(files);
            state.checkout.maps = maps;
        }
        Message::Done(done) => effects = chores::hear(state, done),
        Message::Exploring(news) => effects = exploring::hear(state, news),
        Message::Written(Ok(said)) => state.say(Role::Success, said),
        Message::Written(Err(why)) => state.say(Role::Warning, why),
        Message::Edited(what, ended) => effects = work::edited(state, what, ended),
    }
    let lead = |item: Option<usize>| item.map(|item| state.list.sinks.lead(item));
    let is_another_sink = lead(state.list.current()) != lead(finding);
    if is_another_sink && matches!(state.dialog, Some(Dialog::Request(_))) {
        state.dialog = None;
    }
    repeater::follow_finding(state, is_another_sink);
    if state.screen == Screen::Repeater && !was_repeating {
        effects.extend(repeater::warm_up(state));
    }
    if state.list.current() != finding {
        state.attempts.cursor = Default::default();
        (state.step, state.shift) = (None, 0);
        state.comparison = Comparison { is_of_specs: state.comparison.is_of_specs, ..Comparison::default() };
        state.scrolls.clear();
        // Most findings have one revision, and so no diff to show.
        state.tab = if state.tab == Tab::Diff { Tab::Harness } else { state.tab };
        // It may not have been read yet, and another command may have changed it since it was.
        effects.extend(state.list.current().map(|item| Effect::Load(vec![item])));
    } else if state.subject() != subject {
        state.scrolls.clear();
    }
    reveal_cursors(state);
    let unlisted = state.listings.want(wanted_texts(state));
    effects.extend((!unlisted.is_empty()).then_some(Effect::List(unlisted)));
    effects
}

fn load(state: &mut State, loaded: Vec<(usize, Result<Loaded, String>)>) {
    for (item, loaded) in &loaded {
        let Ok(loaded) = loaded else { continue };
        // What a run has just found may be newer than this record.
        if !state.jobs.is_running(*item) {
            let stored = loaded.record.run.as_ref().filter(|_| loaded.standing.outcome == Outcome::Confirmed);
            let violations = stored.map_or(&[][..], |run| &run.result.violations);
            state.stream.keep_only(*item, violations);
            violations.iter().for_each(|violation| state.stream.add(*item, violation, None));
        }
    }
    state.list.load(loaded);
    if state.screen == Screen::History {
        state.history.gather(&state.list.items);
    }
}

fn reveal_cursors(state: &mut State) {
    for (pane, area) in layout::panes(state) {
        // A file that has yet to be read has no lines, and its cursor must wait for them.
        if let Some((cursor, length)) = movement::cursor_of(state, pane).filter(|it| pane != Pane::Lines || it.1 > 0) {
            cursor.reveal(length, layout::inside(area).height.into());
        }
    }
    let mut dialog = state.dialog.take();
    match &mut dialog {
        Some(Dialog::Menu(menu)) => menu.cursor.reveal(menu.shown.len(), layout::menu(state, menu).1.height.into()),
        Some(Dialog::Override(form)) if form.scroll > 0 => {
            form.scroll = form.scroll.min(view::preview_overflow(state, form))
        }
        _ => {}
    }
    state.dialog = dialog;
}

/// What is on screen, and what the next finding will need.
fn wanted_texts(state: &State) -> Vec<Text> {
    let list = &state.list;
    let next = list.rows.get(list.cursor.at + 1).and_then(|row| list.items[list.members(row)[0]].record());
    let mut wanted = Vec::from_iter(match state.screen {
        Screen::Requests | Screen::Repeater => state.line_shown_in(Pane::Trace).map(|(file, _)| Text::File(file)),
        Screen::Source => state.checkout.file().cloned().map(Text::File),
        _ => None,
    });
    for (record, step) in [(state.record(), state.step), (next, None)] {
        let Some(record) = record else { continue };
        let steps = flow_of(record);
        let file = step.and_then(|step| steps.get(step)).or(steps.last()).map(|step| Text::File(step.file.clone()));
        let code = match state.tab {
            Tab::Harness => record.harness.as_ref().map(|harness| Text::Harness(record.language, harness.text.clone())),
            Tab::Spec => spec_text(record).map(Text::Json),
            Tab::Diff | Tab::Coverage => None,
        };
        // Code first, since a long file would keep it waiting.
        for text in code.into_iter().chain(file) {
            wanted.extend((!wanted.contains(&text)).then_some(text));
        }
    }
    wanted
}

fn show(state: &mut State, screen: Screen) {
    (state.screen, state.focus, state.is_zoomed) = (screen, screen.panes()[0], false);
    match screen {
        Screen::History => state.history.gather(&state.list.items),
        Screen::Jobs => {
            let batches = state.jobs.rows().enumerate().filter(|(_, (_, run))| run.is_none());
            state.jobs.cursor.at = batches.last().map_or(0, |(position, _)| position);
        }
        _ => {}
    }
}

/// Where there is no room for the code beside the rest, it takes the focus to be seen.
fn show_tab(state: &mut State, tab: Tab) {
    state.tab = tab;
    state.scrolls.remove(&Pane::Code);
    if layout::area_of(state, Pane::Code).is_none() {
        state.focus = Pane::Code;
    }
}

/// Such as `#3 shop/views.py:16`, or `12 findings`.
fn subject_of(state: &State, items: &[usize]) -> String {
    state.list.sinks.only(items).map_or_else(|| counted(items.len(), "finding"), |lead| state.list.items[lead].name())
}
