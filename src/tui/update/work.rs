//! Starts and cancels batches.

use super::{chores, exploring, show_tab, subject_of};
use crate::domain::Harness;
use crate::domain::text::counted;
use crate::tui::action::Action;
use crate::tui::message::{Editable, Effect};
use crate::tui::settings::Role;
use crate::tui::state::{BatchId, Dialog, Phase, Question, Screen, State, Tab, Work};

pub fn start_on_targets(state: &mut State, work: Work) -> Vec<Effect> {
    let items = state.targets();
    // Ends the range. Otherwise it would grow with the next move, and take in the next action.
    state.list.anchor = None;
    // The stage's output is what the analyst wants to see next.
    state.tab = match work {
        Work::Research => Tab::Spec,
        Work::Harness => Tab::Harness,
        _ => state.tab,
    };
    // The finding that the analyst is looking at need not wait for a long batch.
    let is_hurried =
        work.runs_target() && state.list.sinks.only(&items).is_some_and(|item| state.jobs.waits_among_others(item));
    let mut effects = if is_hurried { cancel_runs(state, &items) } else { Vec::new() };
    effects.extend(start(state, work, items));
    effects
}

pub fn start(state: &mut State, work: Work, mut items: Vec<usize>) -> Vec<Effect> {
    if items.is_empty() {
        state.say(Role::Warning, "No finding is selected");
        return Vec::new();
    }
    let asked = items.len();
    // One damaged file would stop the whole batch. Alone, it is tried, and the job says what is wrong.
    items.retain(|item| asked == 1 || !matches!(state.list.items[*item].loaded, Some(Err(_))));
    let unreadable = asked - items.len();
    items.retain(|item| !(work.runs_target() && state.jobs.is_running(*item)));
    if items.is_empty() {
        let running = format!("Already running; {} cancels", state.key(Action::Cancel));
        state.say(Role::Warning, if unreadable == asked { "None of these can be read".into() } else { running });
        return Vec::new();
    }
    items.iter().filter(|_| work.runs_target()).for_each(|item| _ = state.fixes.remove(item));
    let batch = state.jobs.begin(work, subject_of(state, &items), &items, state.now);
    batch.unreadable = unreadable;
    vec![Effect::Start { batch: batch.id, work, items, asks_model: true }]
}

pub fn start_quietly(state: &mut State, work: Work, items: Vec<usize>) -> Vec<Effect> {
    if items.is_empty() {
        return Vec::new();
    }
    let batch = state.jobs.begin(work, subject_of(state, &items), &items, state.now);
    batch.is_quiet = true;
    vec![Effect::Start { batch: batch.id, work, items, asks_model: false }]
}

pub fn rebuild(state: &mut State) -> Vec<Effect> {
    let items = state.targets();
    let harnesses = items.iter().filter_map(|item| state.list.items[*item].record()?.harness.as_ref());
    match harnesses.filter(|harness| Harness::is_edited(harness)).count() {
        0 => return start(state, Work::Rebuild, items),
        edited => state.dialog = Some(Dialog::Confirm(Question::ReplaceEdits(items, edited))),
    }
    Vec::new()
}

/// Of the targets.
pub fn with_saved_violations(state: &State) -> Vec<usize> {
    let mut items = state.targets();
    items.retain(|item| {
        let run = state.list.items[*item].record().and_then(|record| record.run.as_ref());
        run.is_some_and(|run| !run.result.violations.is_empty() || !run.former_violations.is_empty())
    });
    items
}

pub fn replay(state: &mut State) -> Vec<Effect> {
    let items = with_saved_violations(state);
    if items.is_empty() {
        state.say(Role::Warning, format!("No violation is saved here; {} looks for one", state.key(Action::Fuzz)));
        return Vec::new();
    }
    start(state, Work::Replay, items)
}

pub fn cancel_selected(state: &mut State) -> Vec<Effect> {
    let effects = match state.jobs.selected().filter(|_| state.screen == Screen::Jobs) {
        Some((batch, None)) => cancel_batch(state, batch.id).into_iter().collect(),
        Some((_, Some(run))) if !run.job.is_active() => Vec::new(),
        _ if state.screen == Screen::Application => {
            let going = state.jobs.active().filter(|batch| matches!(batch.work, Work::Start | Work::Map));
            going
                .map(|batch| batch.id)
                .collect::<Vec<_>>()
                .into_iter()
                .filter_map(|id| cancel_batch(state, id))
                .collect()
        }
        _ if state.screen == Screen::Library && state.expedition().is_some() => Vec::from_iter(exploring::stop(state)),
        _ => match cancel_runs(state, &state.targets()) {
            none if none.is_empty() => Vec::from_iter(exploring::stop(state)),
            cancelled => cancelled,
        },
    };
    tell_cancelled(state, effects)
}

pub fn cancel_all(state: &mut State) -> Vec<Effect> {
    let active: Vec<_> = state.jobs.active().map(|batch| batch.id).collect();
    let effects = active.into_iter().filter_map(|id| cancel_batch(state, id)).collect();
    tell_cancelled(state, effects)
}

fn tell_cancelled(state: &mut State, effects: Vec<Effect>) -> Vec<Effect> {
    match effects.len() {
        1 if matches!(effects[0], Effect::StopExploring { .. }) => {
            state.say(Role::Warning, "Stopping; what was found is kept")
        }
        0 if state.jobs.is_busy() => {
            state.say(Role::Muted, format!("This is not running; {} cancels every job", state.key(Action::CancelAll)));
        }
        0 => state.say(Role::Muted, "Nothing is running"),
        count => state.say(Role::Warning, format!("Cancelled {}; finished results are kept", counted(count, "job"))),
    }
    effects
}

pub fn cancel_batch(state: &mut State, id: BatchId) -> Option<Effect> {
    let batch = state.jobs.batches.get_mut(&id).filter(|batch| batch.job.is_active())?;
    if batch.work == Work::Explore {
        return exploring::stop(state);
    }
    batch.end(Phase::Cancelled, state.now);
    Some(Effect::Cancel { batch: id, item: None })
}

pub fn cancel_runs(state: &mut State, items: &[usize]) -> Vec<Effect> {
    let cancel = |item: &usize| {
        let id = state.jobs.run_of(*item)?.0.id;
        state.jobs.active_run(id, *item)?.1.job.end(Phase::Cancelled, state.now);
        // A batch with nothing left to run need not go on setting up.
        match state.jobs.batches[&id].runs.iter().rev().any(|run| run.job.is_active()) {
            true => Some(Effect::Cancel { batch: id, item: Some(*item) }),
            false => cancel_batch(state, id),
        }
    };
    items.iter().filter_map(cancel).collect()
}

/// An editor that failed may still have written the file.
pub fn edited(state: &mut State, what: Editable, ended: Result<(), String>) -> Vec<Effect> {
    if let Err(why) = ended {
        state.say(Role::Danger, why);
    }
    match what {
        Editable::Harness(item) => {
            if state.screen == Screen::Review {
                show_tab(state, Tab::Harness);
            }
            start_quietly(state, Work::Harness, vec![item])
        }
        Editable::Settings { .. } => chores::settings_edited(state),
        Editable::Source { item, file, .. } => {
            state.listings.doubt_files();
            // Classifying finds the file's findings again, if their lines have moved. Others' runs may now be stale.
            let items = &state.list.items;
            let is_there = |other: &usize| {
                Some(*other) == item || (items[*other].file() == file && items[*other].record().is_some())
            };
            let mut effects = start_quietly(state, Work::Classify, (0..items.len()).filter(is_there).collect());
            effects.extend([Effect::LoadAll, Effect::Survey, Effect::StopRepeater]);
            effects
        }
    }
}
