//! Drives `update` and `view` with fixed records, events and times, and no terminal.

mod behaviour;
mod exploring;
mod repeater;
mod screens;
mod settings;
mod sinks;

use std::time::Duration;

use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::Size;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::message::{Effect, Message, Report};
use super::settings::Settings;
use super::state::{Listing, State, Text, plain_lines, spec_text};
use super::update::{begin, update};
use super::view::view;
use crate::domain::{
    Author, Change, Detail, Harness, HarnessHistory, JobEvent, Overrides, Progress, Record, Revision, RunResult, Stage,
    StoredRun, Strategy, Verdict, Violation,
};

const TIME: &str = "2026-03-01T09:30:00Z";

fn fixture<T: DeserializeOwned>(part: &str) -> T {
    serde_json::from_value(serde_json::from_str::<Value>(include_str!("fixture.json")).unwrap()[part].take()).unwrap()
}

fn violation(probe: &str) -> Violation {
    let mut violation = fixture::<StoredRun>("run").result.violations.remove(0);
    (violation.signature, violation.proof.probe) = (probe.into(), probe.into());
    violation
}

/// Up to date in every stage that it has, after the change.
fn record(id: usize, file: &str, severity: &str, change: impl FnOnce(&mut Record)) -> Record {
    let mut record = Record {
        language: crate::domain::Language::Python,
        finding: fixture("finding"),
        decisions: Default::default(),
        advice: Default::default(),
        classification: fixture("classification"),
        research: fixture("research"),
        harness: None,
        run: fixture("run"),
        source_changed: false,
        damage: None,
    };
    // Otherwise they would all be reports of one sink.
    let of_spec = record.research.iter_mut().flat_map(|research| &mut research.spec).map(|spec| &mut spec.sink);
    of_spec.chain(&mut record.finding.context.sink).for_each(|sink| sink.sites[0].span[3] += id as u32);
    let text = fixture::<Vec<String>>("harness").join("\n") + "\n";
    let spec = spec_text(&record).unwrap();
    let revisions = vec![Revision { time: TIME.into(), by: Author::Rules, model: None, harness: text.clone(), spec }];
    record.harness = Some(Harness { text, history: HarnessHistory { revisions, ..HarnessHistory::default() } });
    (record.finding.id, record.finding.file) = (id.to_string(), Some(file.into()));
    record.finding.reported.severity = Some(severity.into());
    change(&mut record);
    let [classify, research, harness, fuzz] = std::array::from_fn(|stage| record.basis(Stage::ALL[stage]));
    record.classification.iter_mut().for_each(|one| one.basis.clone_from(&classify));
    record.research.iter_mut().for_each(|one| one.basis.clone_from(&research));
    record.harness.iter_mut().for_each(|one| one.history.basis.clone_from(&harness));
    record.run.iter_mut().for_each(|one| one.basis.clone_from(&fuzz));
    record
}

fn untouched(record: &mut Record) {
    (record.classification, record.research, record.harness, record.run) = (None, None, None, None);
}

fn decide(record: &mut Record, after: Overrides) {
    let before = std::mem::replace(&mut record.decisions.current, after.clone());
    record.decisions.history.push(Change { time: TIME.into(), user: "analyst".into(), before, after });
}

/// Confirmed, overridden, judged, blocked and untouched, in the order of their severity.
fn records() -> Vec<Record> {
    let overridden = |record: &mut Record| {
        decide(record, Overrides { strategy: Some(Strategy::ReturnValue), ..Overrides::default() });
        let harness = record.harness.as_mut().unwrap();
        harness.text = harness.text.replace("recorded_call", "return_value");
        let first = harness.history.revisions[0].clone();
        let spec = first.spec.replace("recorded_call", "return_value");
        harness.history.revisions.push(Revision { harness: harness.text.clone(), spec, ..first });
        record.run = None;
    };
    let judged = |record: &mut Record| {
        decide(record, Overrides { verdict: Some(Verdict::False), note: Some("bound".into()), ..Overrides::default() });
        record.run.as_mut().unwrap().result = RunResult::of(Detail::Held, "the sink held");
    };
    let blocked = |record: &mut Record| {
        record.finding.reported.rule_id = "B324".into();
        record.run.as_mut().unwrap().result = RunResult::blocked("the target cannot be imported");
    };
    vec![
        record(0, "lending/catalogue.py", "9.1", |_| {}),
        record(1, "lending/desk.py", "8.8", overridden),
        record(2, "lending/desk.py", "error", judged),
        record(3, "admin/貸出.py", "MEDIUM", blocked),
        record(4, "admin/export.py", "note", untouched),
    ]
}

struct Driver {
    state: State,
}

impl Driver {
    fn new(records: Vec<Record>) -> Self {
        let rows: Vec<_> = records.iter().map(|record| record.finding.row(String::new())).collect();
        let repo = if rows.is_empty() { "" } else { "library" };
        let mut state = State::new(Settings::read(None).unwrap(), repo.into(), &rows, 10.0, Size::new(160, 48));
        begin(&mut state, Vec::new());
        let mut driver = Self { state };
        driver.send(Message::Loaded(records.into_iter().map(|record| Ok(record.into())).enumerate().collect()));
        let lines = Ok(plain_lines(&fixture::<Vec<String>>("source").join("\n")));
        driver.send(Message::Listed(Text::File("lending/catalogue.py".into()), Listing { lines, is_final: true }));
        driver
    }

    /// Gives the effects, but for those that only fetch what is shown.
    fn send(&mut self, message: Message) -> Vec<Effect> {
        let mut effects = update(&mut self.state, message);
        effects.retain(|effect| !matches!(effect, Effect::Load(_) | Effect::List(_) | Effect::Survey));
        effects
    }

    /// Keys as the settings spell them, apart by spaces.
    fn press(&mut self, keys: &str) -> Vec<Effect> {
        keys.split_whitespace().flat_map(|key| self.send(Message::Key(key.parse().unwrap()))).collect()
    }

    fn write(&mut self, text: &str) -> Vec<Effect> {
        self.send(Message::Paste(text.into()))
    }

    fn report(&mut self, report: Report) {
        let newest = *self.state.jobs.batches.keys().next_back().unwrap();
        self.send(Message::Batch(newest, report));
    }

    fn find(&mut self, item: usize, probe: &str) {
        self.report(Report::Event(item, JobEvent::Violation(Box::new(violation(probe)))));
    }

    /// Four seconds into the finding's run.
    fn search(&mut self, item: usize) {
        self.report(Report::Event(item, JobEvent::Started { version: 1, budget_seconds: 10.0 }));
        for (second, executions) in [0, 900, 4000, 11_000, 19_100].into_iter().enumerate() {
            self.send(Message::Tick(Duration::from_secs(second as u64)));
            let known =
                Progress { step: "atheris".into(), edges: 212, corpus: 14, reached: true, ..Progress::default() };
            self.report(Report::Event(item, JobEvent::Progress(Progress { executions, ..known })));
        }
    }

    fn backend(&mut self, width: u16, height: u16) -> TestBackend {
        self.send(Message::Resize(Size { width, height }));
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| view(&self.state, frame)).unwrap();
        terminal.backend().clone()
    }

    fn buffer(&mut self) -> Buffer {
        self.backend(160, 48).buffer().clone()
    }

    fn shows(&mut self, text: &str) -> bool {
        self.backend(160, 48).to_string().contains(text)
    }
}
