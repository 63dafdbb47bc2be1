//! Keys while a dialog is open. Letters are typed there, so these keys are fixed.

use crossterm::event::KeyCode;
use tui_input::{Input, InputRequest};

use super::{browsing, chores, decisions, editor, exploring, menus, repeater, work};
use crate::stages::requests;
use crate::tui::action::Action;
use crate::tui::message::Effect;
use crate::tui::settings::{Key, Role};
use crate::tui::state::{Dialog, Form, Prompt, Question, Screen, State, Work};

const PAGE_ROWS: isize = 10;
/// In bytes, for a note or a field, and for text that is matched against every row at each key.
const MAX_TEXT: usize = 20_000;
const MAX_QUERY: usize = 500;

/// The dialog has been taken out of the state, and is put back unless the key closes it.
pub fn press(state: &mut State, mut dialog: Dialog, key: Key) -> Vec<Effect> {
    if let Dialog::Request(editor) = dialog {
        return editor::press(state, editor, key);
    }
    let ctrl = |letter| key.ctrl && key.code == KeyCode::Char(letter);
    let (is_enter, is_escape) = (key.code == KeyCode::Enter, key.code == KeyCode::Esc || ctrl('c'));
    let rows = match key.code {
        KeyCode::Up | KeyCode::BackTab => -1,
        KeyCode::Down | KeyCode::Tab => 1,
        KeyCode::PageUp => -PAGE_ROWS,
        KeyCode::PageDown => PAGE_ROWS,
        _ => isize::from(ctrl('n')) - isize::from(ctrl('p')),
    };
    let mut effects = Vec::new();
    match &mut dialog {
        Dialog::Confirm(question) => {
            let is_quit_again = state.settings.keymap.action(key) == Some(Action::Quit);
            let is_yes = is_enter || matches!(key.code, KeyCode::Char('y' | 'Y'));
            match question {
                Question::Quit if is_yes || is_quit_again => return exploring::quit(state),
                Question::ReplaceEdits(items, _) if is_yes => return work::start(state, Work::Rebuild, items.clone()),
                _ if is_escape || matches!(key.code, KeyCode::Char('n' | 'N')) => return effects,
                _ => {}
            }
        }
        Dialog::Search { before, .. } if is_escape => {
            state.list.set_filter(std::mem::take(before));
            return effects;
        }
        _ if is_escape => return effects,
        Dialog::Search { .. } if is_enter => return effects,
        Dialog::Search { .. } if rows != 0 => state.list.cursor.step(rows, state.list.rows.len()),
        Dialog::Prompt { purpose, input } if is_enter => return answer(state, *purpose, input.value().trim()),
        Dialog::Menu(_) if is_enter => return menus::choose(state, dialog),
        Dialog::Menu(menu) if rows != 0 => menu.cursor.step(rows, menu.shown.len()),
        Dialog::Verdict { items, verdict, note, note_before } if is_enter => {
            let note = Some(note.value().trim()).filter(|note| *note != note_before.trim());
            return decisions::give_verdict(state, std::mem::take(items), *verdict, note);
        }
        Dialog::Override(form) if is_enter || ctrl('f') => {
            if form.problem().is_none() {
                return decisions::store_form(state, form, ctrl('f'));
            }
        }
        Dialog::Override(form) if rows.abs() == PAGE_ROWS => form.scroll = form.scroll.saturating_add_signed(rows),
        Dialog::Override(form) if rows != 0 => {
            form.at = (form.at as isize + rows).rem_euclid(form.rows.len() as isize) as usize;
        }
        Dialog::Override(form) if form.field().choices().is_some() => effects = choose_in_form(form, key),
        _ => {
            effects = match request_of(key) {
                Some(InputRequest::InsertChar(character)) => insert(state, &mut dialog, &character.to_string()),
                Some(request) => {
                    type_into(state, &mut dialog, |input| input.handle(request).is_some_and(|it| it.value))
                }
                None => Vec::new(),
            };
        }
    }
    state.dialog = Some(dialog);
    effects
}

fn answer(state: &mut State, purpose: Prompt, typed: &str) -> Vec<Effect> {
    // A file that is dropped on a terminal comes quoted.
    let path = typed.trim_matches(['\'', '"']);
    match purpose {
        Prompt::Scan => return chores::rescan(state, path),
        Prompt::Budget => return exploring::start(state, typed),
        _ if typed.is_empty() => {}
        Prompt::Requests => return vec![Effect::ReadRequests(path.into())],
        Prompt::Find => browsing::find(state, typed),
    }
    Vec::new()
}

/// Outside a dialog, a paste can only bring requests: its letters are not commands.
pub fn paste(state: &mut State, text: &str) -> Vec<Effect> {
    let typed = text.trim_end_matches(['\r', '\n']).replace("\r\n", "\n").replace('\r', "\n");
    state.status = None;
    match state.dialog.take() {
        Some(Dialog::Request(editor)) => editor::paste(state, editor, &typed),
        Some(mut dialog) => {
            let effects = insert(state, &mut dialog, &typed);
            state.dialog = Some(dialog);
            effects
        }
        None if matches!(state.screen, Screen::Review | Screen::Requests | Screen::Repeater) => {
            repeater::bring(state, requests::read(&typed), false)
        }
        None => Vec::new(),
    }
}

/// All at once, since the library's own insertion copies the whole text for each character.
fn insert(state: &mut State, dialog: &mut Dialog, text: &str) -> Vec<Effect> {
    let most = if matches!(dialog, Dialog::Search { .. } | Dialog::Menu(_)) { MAX_QUERY } else { MAX_TEXT };
    let mut is_refused = false;
    let effects = type_into(state, dialog, |input| {
        is_refused = input.value().len() + text.len() > most;
        if !is_refused {
            let (value, cursor) = (input.value(), input.cursor());
            let (before, after) = value.split_at(value.char_indices().nth(cursor).map_or(value.len(), |(at, _)| at));
            *input = Input::new(format!("{before}{text}{after}")).with_cursor(cursor + text.chars().count());
        }
        !is_refused
    });
    if is_refused {
        state.say(Role::Danger, format!("Not added: this line takes {most} bytes"));
    }
    effects
}

/// `change` says whether it has changed the text.
fn type_into(state: &mut State, dialog: &mut Dialog, change: impl FnOnce(&mut Input) -> bool) -> Vec<Effect> {
    match dialog {
        Dialog::Search { input, .. } => {
            if change(input) {
                state.list.set_filter(input.value().to_owned());
            }
        }
        Dialog::Menu(menu) => {
            if change(&mut menu.input) {
                menu.narrow();
            }
        }
        Dialog::Verdict { note: input, .. } | Dialog::Prompt { input, .. } => _ = change(input),
        Dialog::Override(form) if form.field().choices().is_none() => {
            form.change(|input| _ = change(input));
            return preview(form);
        }
        Dialog::Override(_) | Dialog::Confirm(_) | Dialog::Request(_) => {}
    }
    Vec::new()
}

fn choose_in_form(form: &mut Form, key: Key) -> Vec<Effect> {
    let choices = form.field().choices().unwrap_or_default();
    match key.code {
        KeyCode::Left | KeyCode::Char('h') => form.cycle(&choices, -1),
        KeyCode::Right | KeyCode::Char('l' | ' ') => form.cycle(&choices, 1),
        KeyCode::Backspace | KeyCode::Delete => form.change(Input::reset),
        KeyCode::Char('j') => form.at += 1,
        KeyCode::Char('k') => form.at = form.at.saturating_sub(1),
        _ => {}
    }
    preview(form)
}

fn preview(form: &Form) -> Vec<Effect> {
    vec![Effect::Preview { item: form.items[0], edits: form.edits(), is_first: form.preview.is_none() }]
}

/// The keys of a shell's line editor.
fn request_of(key: Key) -> Option<InputRequest> {
    use InputRequest::*;
    Some(match (key.code, key.ctrl, key.alt) {
        (KeyCode::Char(character), false, false) => InsertChar(character),
        (KeyCode::Backspace, _, true) | (KeyCode::Char('w'), true, _) => DeletePrevWord,
        (KeyCode::Backspace, ..) | (KeyCode::Char('h'), true, _) => DeletePrevChar,
        (KeyCode::Delete, ..) | (KeyCode::Char('d'), true, _) => DeleteNextChar,
        (KeyCode::Left, true, _) | (KeyCode::Char('b'), _, true) => GoToPrevWord,
        (KeyCode::Right, true, _) | (KeyCode::Char('f'), _, true) => GoToNextWord,
        (KeyCode::Left, ..) => GoToPrevChar,
        (KeyCode::Right, ..) => GoToNextChar,
        (KeyCode::Home, ..) | (KeyCode::Char('a'), true, _) => GoToStart,
        (KeyCode::End, ..) | (KeyCode::Char('e'), true, _) => GoToEnd,
        (KeyCode::Char('u'), true, _) => DeleteFromStart,
        (KeyCode::Char('k'), true, _) => DeleteTillEnd,
        _ => return None,
    })
}
