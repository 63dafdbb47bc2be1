//! Shows a batch on stderr: bars on a terminal, plain lines elsewhere.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::tell;
use crate::domain::text::{counted, printable};
use crate::domain::{JobEvent, ModelEvent, Outcome, Record, Step, Tokens};
use crate::pipeline::{Event, Pipeline};
use crate::store::Warnings;

const MAX_FILE_WARNINGS: usize = 10;

pub fn warn_of_files(warnings: &Warnings) {
    let warnings = warnings.take();
    warnings.iter().take(MAX_FILE_WARNINGS).for_each(|warning| tell(&format!("warning: {}", printable(warning))));
    if warnings.len() > MAX_FILE_WARNINGS {
        tell(&format!("warning: and {} more about the store's files", warnings.len() - MAX_FILE_WARNINGS));
    }
}

pub fn notice(event: Event) {
    if let Event::Notice(text) = event {
        tell(&format!("note: {}", printable(&text)));
    }
}

pub struct Progress {
    bars: MultiProgress,
    total: ProgressBar,
    model: String,
    /// Such as `#3`, by target id.
    ids: HashMap<String, String>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    records: Vec<Record>,
    positions: HashMap<String, usize>,
    running: HashMap<String, ProgressBar>,
    /// Target ids with a violation, whose jobs have not finished.
    unfinished_proofs: HashSet<String>,
    confirmed: usize,
    requests: usize,
    cached: usize,
    tokens: Tokens,
    /// A server that is down gives the same warning for every finding.
    warned: HashSet<String>,
    repeated_warnings: usize,
}

fn styled(bar: ProgressBar, template: &str) -> ProgressBar {
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}

impl Progress {
    pub fn new(pipeline: &Pipeline) -> Self {
        let bars = MultiProgress::new();
        let total = bars.add(styled(ProgressBar::new(0), "{elapsed:>4} {bar:30} {pos}/{len} {wide_msg}"));
        total.enable_steady_tick(Duration::from_millis(250));
        let model = pipeline.advisor.model().map(|model| model.name()).unwrap_or_default();
        let ids = pipeline.rows.iter().map(|row| (row.target_id.clone(), format!("#{}", row.id))).collect();
        Self { bars, total, model, ids, state: Mutex::default() }
    }

    /// For work that has no findings to count.
    pub fn timed(pipeline: &Pipeline) -> Self {
        let progress = Self::new(pipeline);
        styled(progress.total.clone(), "{elapsed_precise} {spinner} {wide_msg}");
        progress
    }

    /// Comes before the first job.
    pub fn follow(&self, records: Vec<Record>) {
        let Ok(mut state) = self.state.lock() else { return };
        state.positions =
            records.iter().enumerate().map(|(index, record)| (record.finding.target_id.clone(), index)).collect();
        state.records = records;
        self.total.set_message("");
    }

    fn show_model(&self, state: &mut State, target_id: &str, event: ModelEvent) {
        let id = self.ids.get(target_id).map_or(target_id, String::as_str);
        let say = |line: String| self.bars.suspend(|| tell(&printable(&line)));
        match event {
            ModelEvent::Asking(step) if step == Step::Repair || self.bars.is_hidden() => {
                say(format!("{id} {step}: asking {}", self.model))
            }
            ModelEvent::Asking(step) => {
                self.total.set_message(printable(&format!("{id} {step}: asking {}", self.model)).into_owned())
            }
            ModelEvent::Doing(line) => say(format!("{id} {line}")),
            ModelEvent::Replied(None) => state.cached += 1,
            ModelEvent::Replied(Some(tokens)) => {
                state.requests += 1;
                state.tokens += tokens;
            }
            ModelEvent::Warning(text) if state.warned.insert(text.clone()) => say(format!("warning: {id}: {text}")),
            ModelEvent::Warning(_) => state.repeated_warnings += 1,
        }
    }

    pub fn show(&self, event: Event) {
        let Ok(mut state) = self.state.lock() else { return };
        let say = |line: String| self.bars.suspend(|| tell(&printable(&line)));
        match event {
            Event::Notice(_) => self.bars.suspend(|| notice(event)),
            Event::SettingUp(step) => say(step),
            // Exploring says these in words too.
            Event::Exploring(_) | Event::Found(_) => {}
            Event::Model { target_id, event } => self.show_model(&mut state, &target_id, event),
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
                        let earlier = state.running.insert(target_id, bar.with_prefix(printable(&place).into_owned()));
                        earlier.inspect(ProgressBar::finish_and_clear);
                    }
                    JobEvent::Progress(now) => {
                        let sink = if now.reached { "sink reached" } else { "sink not reached yet" };
                        let message = format!("{}: {} calls, {sink}", now.step, now.executions);
                        state.running.get(&target_id).inspect(|bar| bar.set_message(printable(&message).into_owned()));
                    }
                    JobEvent::Violation(violation) => {
                        state.unfinished_proofs.insert(target_id);
                        if !self.bars.is_hidden() {
                            say(format!("confirmed {place}: {}", violation.proof.probe));
                        }
                    }
                    _ => {}
                }
            }
            Event::Finished(record) => {
                state.running.remove(&record.finding.target_id).inspect(ProgressBar::finish_and_clear);
                state.unfinished_proofs.remove(&record.finding.target_id);
                let detail = record.result().detail();
                let outcome = detail.outcome();
                state.confirmed += usize::from(outcome == Outcome::Confirmed);
                self.total.inc(1);
                self.total.set_message(format!("{} confirmed", state.confirmed));
                if self.bars.is_hidden() {
                    say(format!(
                        "[{}/{}] {outcome} {} ({detail})",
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

    pub fn unfinished_proofs(&self) -> Vec<String> {
        self.state.lock().map(|state| state.unfinished_proofs.iter().cloned().collect()).unwrap_or_default()
    }

    /// The records, with the results that were heard.
    pub fn finish(self) -> Vec<Record> {
        let state = self.state.into_inner().unwrap_or_default();
        state.running.values().chain([&self.total]).for_each(ProgressBar::finish_and_clear);
        if state.repeated_warnings > 0 {
            let more = counted(state.repeated_warnings, "more time");
            tell(&format!("warning: these warnings came {more}; `oraculum report` gives each finding's"));
        }
        if state.requests + state.cached > 0 {
            let (requests, cached) = (counted(state.requests, "request"), state.cached);
            tell(&printable(&format!("{}: {requests}, {}; {cached} from the cache", self.model, state.tokens)));
        }
        state.records
    }
}
