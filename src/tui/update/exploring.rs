//! Starts, follows and stops the exploring of a C library.

use tui_input::Input;

use super::{reports, show};
use crate::config::parse_budget;
use crate::domain::text::counted;
use crate::domain::{Language, ModelEvent};
use crate::tui::action::Action;
use crate::tui::message::{Effect, News};
use crate::tui::settings::Role;
use crate::tui::state::{Dialog, Expedition, Phase, Prompt, Screen, State, Work};

pub fn ask_for_budget(state: &mut State) {
    if state.language != Language::C {
        return state.say(Role::Warning, "Exploring is for C libraries; open one with --lang c --source DIR");
    }
    show(state, Screen::Library);
    match state.expedition() {
        Some(_) => state.say(Role::Warning, format!("Already exploring; {} stops it", state.key(Action::Cancel))),
        None => state.dialog = Some(Dialog::Prompt { purpose: Prompt::Budget, input: Input::default() }),
    }
}

/// With nothing typed, the budget stays.
pub fn start(state: &mut State, typed: &str) -> Vec<Effect> {
    let budget = match if typed.is_empty() { Ok(state.exploring.budget) } else { parse_budget(typed) } {
        Ok(budget) => budget,
        Err(why) => {
            state.say(Role::Danger, why);
            state.dialog = Some(Dialog::Prompt { purpose: Prompt::Budget, input: Input::new(typed.into()) });
            return Vec::new();
        }
    };
    let batch = state.jobs.begin(Work::Explore, state.repo.clone(), &[], state.now).id;
    let newest = Expedition { batch, headway: None, flaws: Vec::new(), is_stopping: false, then_quits: false };
    (state.exploring.budget, state.exploring.newest) = (budget, Some(newest));
    state.scrolls.clear();
    vec![Effect::Explore { batch, budget }]
}

/// Its job goes on until what it has is stored.
pub fn stop(state: &mut State) -> Option<Effect> {
    state.expedition()?;
    state.exploring.newest.as_mut()?.is_stopping = true;
    Some(Effect::StopExploring { keeps: true })
}

/// The first time, this waits for the harnesses to be stored.
pub fn quit(state: &mut State) -> Vec<Effect> {
    match state.expedition() {
        None => vec![Effect::Quit],
        Some(going) if going.then_quits => vec![Effect::StopExploring { keeps: false }, Effect::Quit],
        Some(_) => {
            state.exploring.newest.iter_mut().for_each(|going| going.then_quits = true);
            show(state, Screen::Library);
            stop(state).into_iter().collect()
        }
    }
}

pub fn hear(state: &mut State, news: News) -> Vec<Effect> {
    match (news, &mut state.exploring.newest) {
        (News::Stored(stored), _) => state.exploring.stored = stored,
        (_, None) => {}
        (News::Headway(headway), Some(going)) => going.headway = Some((headway, state.now)),
        (News::Flaw { rows, item }, Some(going)) => {
            going.flaws.extend((!going.flaws.contains(&item)).then_some(item));
            state.list.take_rows(rows);
            state.say(Role::Danger, format!("Found a flaw: {}", state.list.items[item].name()));
            return vec![Effect::Load(vec![item])];
        }
        (News::Rows(rows), _) => {
            state.list.take_rows(rows);
            return vec![Effect::LoadAll];
        }
        (News::Model(event), _) => hear_model(state, event),
        (News::Ended(ended), _) => return end(state, ended),
    }
    Vec::new()
}

fn hear_model(state: &mut State, event: ModelEvent) {
    note(state, &reports::told(state, &event));
    match event {
        ModelEvent::Replied(Some(tokens)) => state.jobs.tokens += tokens,
        ModelEvent::Warning(text) => state.say(Role::Warning, text),
        _ => {}
    }
}

fn note(state: &mut State, line: &str) {
    let batch = state.exploring.newest.as_ref().and_then(|newest| state.jobs.batches.get_mut(&newest.batch));
    batch.into_iter().for_each(|batch| batch.job.note(state.now, line));
}

fn end(state: &mut State, ended: Result<(), String>) -> Vec<Effect> {
    let Some(going) = state.expedition() else { return Vec::new() };
    let (id, then_quits, flaws) = (going.batch, going.then_quits, counted(going.flaws.len(), "flaw"));
    let how = if going.is_stopping { "Stopped exploring" } else { "Explored" };
    let (phase, role, said) = match (ended, state.exploring.stored()) {
        (Ok(()), Some(stored)) => {
            let (kept, branches) = (stored.harnesses.len(), stored.coverage.branches);
            let cover = if kept == 1 { "harness covers" } else { "harnesses cover" };
            (Phase::Done, Role::Success, format!("{how}: {flaws}; {kept} {cover} {branches} branches"))
        }
        (Ok(()), None) => (Phase::Done, Role::Success, format!("{how}: {flaws}")),
        (Err(why), _) if going.is_stopping && going.harnesses() == 0 => {
            note(state, &why);
            (Phase::Cancelled, Role::Warning, "Stopped exploring before any harness was ready".to_owned())
        }
        (Err(why), _) => (Phase::Failed, Role::Danger, format!("Exploring failed: {why}")),
    };
    note(state, &said);
    state.jobs.batches.get_mut(&id).into_iter().for_each(|batch| batch.end(phase, state.now));
    // The screen has the whole cause, which a long status would cover.
    let is_in_sight = phase == Phase::Failed && state.screen == Screen::Library;
    state.say(role, if is_in_sight { "Exploring failed".to_owned() } else { said });
    // What could not be stored must be seen first.
    Vec::from_iter((then_quits && phase != Phase::Failed).then_some(Effect::Quit))
}
