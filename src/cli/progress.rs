//! Shows a batch on stderr: bars on a terminal, plain lines elsewhere.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::tell;
use crate::model::text::printable;
use crate::model::{JobEvent, Outcome, Record};
use crate::pipeline::Event;

pub fn notice(event: Event) {
    if let Event::Notice(text) = event {
        tell(&format!("note: {}", printable(&text)));
    }
}

pub struct Progress {
    bars: MultiProgress,
    total: ProgressBar,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    records: Vec<Record>,
    positions: HashMap<String, usize>,
    running: HashMap<String, ProgressBar>,
    confirmed: usize,
}

fn styled(bar: ProgressBar, template: &str) -> ProgressBar {
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}

impl Progress {
    pub fn new(records: Vec<Record>) -> Self {
        let bars = MultiProgress::new();
        let total = bars.add(styled(ProgressBar::new(0), "{elapsed:>4} {bar:30} {pos}/{len} {wide_msg}"));
        total.enable_steady_tick(Duration::from_millis(250));
        let positions =
            records.iter().enumerate().map(|(index, record)| (record.finding.target_id.clone(), index)).collect();
        Self { bars, total, state: Mutex::new(State { records, positions, ..State::default() }) }
    }

    pub fn show(&self, event: Event) {
        let Ok(mut state) = self.state.lock() else { return };
        let say = |line: String| self.bars.suspend(|| tell(&printable(&line)));
        match event {
            Event::Notice(_) => self.bars.suspend(|| notice(event)),
            Event::SettingUp(step) => say(step),
            Event::Queued(target_ids) => {
                self.total.set_length(target_ids.len() as u64);
                // If the batch fails before one of these runs, its earlier result is not this command's to report.
                for target_id in target_ids {
                    if let Some(index) = state.positions.get(&target_id).copied() {
                        state.records[index].run = None;
                    }
                }
            }
            Event::Job { target_id, event } => {
                let Some(place) = state.positions.get(&target_id).map(|index| state.records[*index].finding.place())
                else {
                    return;
                };
                match event {
                    JobEvent::Started { .. } => {
                        let bar = self.bars.add(styled(ProgressBar::new(0), "     {prefix} {wide_msg}"));
                        state.running.insert(target_id, bar.with_prefix(printable(&place).into_owned()));
                    }
                    JobEvent::Progress(now) => {
                        let sink = if now.reached { "sink reached" } else { "sink not reached yet" };
                        let message = format!("{}: {} calls, {sink}", now.step, now.executions);
                        state.running.get(&target_id).inspect(|bar| bar.set_message(printable(&message).into_owned()));
                    }
                    JobEvent::Violation(violation) if !self.bars.is_hidden() => {
                        say(format!("confirmed {place}: {}", violation.proof.probe))
                    }
                    _ => {}
                }
            }
            Event::Finished(record) => {
                state.running.remove(&record.finding.target_id).inspect(ProgressBar::finish_and_clear);
                let outcome = record.result().outcome;
                state.confirmed += usize::from(outcome == Outcome::Confirmed);
                self.total.inc(1);
                self.total.set_message(format!("{} confirmed", state.confirmed));
                if self.bars.is_hidden() {
                    say(format!(
                        "[{}/{}] {outcome} {}",
                        self.total.position(),
                        self.total.length().unwrap_or(0),
                        record.finding.place()
                    ));
                }
                if let Some(index) = state.positions.get(&record.finding.target_id).copied() {
                    state.records[index] = *record;
                }
            }
        }
    }

    /// The records, with the results that were heard.
    pub fn finish(self) -> Vec<Record> {
        let state = self.state.into_inner().unwrap_or_default();
        state.running.values().chain([&self.total]).for_each(ProgressBar::finish_and_clear);
        state.records
    }
}
