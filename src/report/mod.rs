//! Reports. One file for each format.

mod baseline;
pub mod fixes;
mod html;
mod json;
mod markdown;
mod sarif;
pub mod stage_log;
pub mod start;
mod text;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

pub use baseline::Baseline;

use crate::domain::text::counted;
use crate::domain::{Exploration, Outcome, Record, Row, named_enum};
use crate::pipeline::{Pipeline, PipelineError};

/// For a reader who starts at the top.
const READING_ORDER: [Outcome; 5] =
    [Outcome::Confirmed, Outcome::Blocked, Outcome::NotReached, Outcome::Pending, Outcome::NotReproduced];

named_enum! {
    Format {
        Text = "text",
        Json = "json",
        Sarif = "sarif",
        Markdown = "markdown",
        Html = "html",
    }
}

/// Some of a store's findings, ready to be written in any format.
pub struct Report<'a> {
    pipeline: &'a Pipeline,
    records: Vec<&'a Record>,
    /// Rows that stand for a harness of `explore`'s.
    harnesses: Vec<&'a Record>,
    exploration: Option<Exploration>,
    items: Vec<Item<'a>>,
}

struct Item<'a> {
    record: &'a Record,
    outcome: Outcome,
    row: Option<&'a Row>,
    /// Positions of other scanners' reports of the same sink.
    duplicates: Vec<usize>,
    /// `None` without a baseline.
    is_new: Option<bool>,
}

/// A finding, and the other scanners' reports that are shown with it.
struct Group<'a> {
    lead: &'a Item<'a>,
    others: Vec<&'a Item<'a>>,
}

impl<'a> Report<'a> {
    pub fn new(pipeline: &'a Pipeline, records: &'a [Record]) -> Self {
        let (records, harnesses): (Vec<_>, Vec<_>) = records.iter().partition(|record| record.is_finding());
        let exploration = pipeline.store.or_warn(pipeline.store.exploration()).flatten();
        let rows: HashMap<_, _> = pipeline.rows.iter().map(|row| (&row.target_id, row)).collect();
        let mut by_sink: HashMap<_, BTreeMap<_, Vec<usize>>> = HashMap::new();
        for (position, record) in records.iter().enumerate() {
            by_sink
                .entry(record.sink_key())
                .or_default()
                .entry(record.finding.reported.scanner())
                .or_default()
                .push(position);
        }
        let item = |record: &'a Record| Item {
            record,
            outcome: record.result().outcome,
            row: rows.get(&record.finding.target_id).copied(),
            duplicates: match record.sink_key() {
                None => Vec::new(),
                key => by_sink[&key]
                    .values()
                    .filter(|theirs| record.is_duplicate_of(records[theirs[0]]))
                    .flatten()
                    .copied()
                    .collect(),
            },
            is_new: None,
        };
        Self { pipeline, items: records.iter().copied().map(item).collect(), records, harnesses, exploration }
    }

    /// What one scanner had already reported is not new when a second reports it too.
    pub fn compare_with(&mut self, baseline: &Baseline) {
        let is_listed = |item: &Item| item.row.is_some_and(|row| baseline.has(&row.fingerprint, item.outcome));
        for position in 0..self.items.len() {
            let item = &self.items[position];
            let mut alike = item
                .duplicates
                .iter()
                .map(|duplicate| &self.items[*duplicate])
                .filter(|duplicate| duplicate.outcome == item.outcome);
            self.items[position].is_new = Some(!is_listed(item) && !alike.any(is_listed));
        }
    }

    /// The outcomes that no baseline excuses.
    pub fn new_outcomes(&self) -> impl Iterator<Item = Outcome> {
        self.items.iter().filter(|item| item.is_new != Some(false)).map(|item| item.outcome)
    }

    pub fn render(&self, format: Format) -> Result<String, PipelineError> {
        Ok(match format {
            Format::Text => text::render(self),
            Format::Json => json::render(self),
            Format::Sarif => sarif::render(self, &self.pipeline.store.scanners()?),
            Format::Markdown => markdown::render(self),
            Format::Html => html::render(self),
        })
    }

    /// Writes it into the store, in place of the last of its format.
    pub fn save(&self, format: Format) -> Result<PathBuf, PipelineError> {
        let ending = match format {
            Format::Text => "txt",
            Format::Markdown => "md",
            other => other.name(),
        };
        Ok(self.pipeline.store.save_report(ending, &self.render(format)?)?)
    }

    fn groups(&self, outcome: Outcome) -> Vec<Group<'_>> {
        let mut is_shown = vec![false; self.items.len()];
        let mut groups = Vec::new();
        for (position, lead) in self.items.iter().enumerate().filter(|(_, item)| item.outcome == outcome) {
            if !std::mem::replace(&mut is_shown[position], true) {
                let joins = |duplicate: &&usize| {
                    self.items[**duplicate].outcome == outcome && !std::mem::replace(&mut is_shown[**duplicate], true)
                };
                let others = lead.duplicates.iter().filter(joins).map(|duplicate| &self.items[*duplicate]).collect();
                groups.push(Group { lead, others });
            }
        }
        groups
    }

    fn count(&self, outcome: Outcome) -> usize {
        self.items.iter().filter(|item| item.outcome == outcome).count()
    }
}

impl Item<'_> {
    fn vanished(&self) -> Option<&str> {
        self.row?.vanished.as_deref()
    }

    /// Our own words on its history.
    fn marks(&self) -> impl Iterator<Item = &'static str> {
        let known = (self.is_new == Some(false)).then_some("in the baseline");
        self.vanished().map(|_| "not in the latest scan").into_iter().chain(known)
    }
}

impl<'a> Group<'a> {
    fn members(&self) -> impl Iterator<Item = &'a Item<'a>> {
        std::iter::once(self.lead).chain(self.others.iter().copied())
    }
}

/// Such as `SQL injection`, or the rule where no weakness is known.
fn title(record: &Record) -> String {
    let Some(weakness) = record.weakness() else { return record.finding.reported.rule_id.clone() };
    let title = weakness.profile().title;
    format!("{}{}", title[..1].to_uppercase(), &title[1..])
}

fn meaning(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Confirmed => "The oracle fired, its control held, and the input fired it again in a fresh process.",
        Outcome::NotReproduced => "The sink ran and held against this search. That does not mean safe.",
        Outcome::NotReached => "The harness ran, and the sink never did.",
        Outcome::Blocked => "It could not be run.",
        Outcome::Pending => "Not run yet, or changed since.",
    }
}

/// The text before, in and after a range of characters.
fn split_at_range(text: &str, (start, end): (usize, usize)) -> [&str; 3] {
    let offset = |characters| text.char_indices().nth(characters).map_or(text.len(), |(offset, _)| offset);
    let (start, end) = (offset(start), offset(end.max(start)));
    [&text[..start], &text[start..end], &text[end..]]
}

/// Such as `12 findings: 1 blocked, 7 confirmed, 4 not_reproduced`. What could not be run comes first.
fn totals(records: &[&Record]) -> String {
    let outcomes: Vec<_> = records.iter().map(|record| record.result().outcome).collect();
    let order = [Outcome::Blocked, Outcome::Confirmed, Outcome::NotReproduced, Outcome::NotReached, Outcome::Pending];
    let counts = order.map(|outcome| (outcomes.iter().filter(|one| **one == outcome).count(), outcome));
    let parts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, outcome)| format!("{count} {outcome}")).collect();
    if parts.is_empty() {
        "no findings".into()
    } else {
        format!("{}: {}", counted(records.len(), "finding"), parts.join(", "))
    }
}

/// A sentence for each interpreter and set of packages that results ran on.
fn versions(records: &[&Record]) -> Vec<String> {
    let all = records.iter().filter_map(|record| Some(record.result().versions.as_ref()?.to_string()));
    all.collect::<std::collections::BTreeSet<_>>().into_iter().map(|one| format!("Ran on {one}.")).collect()
}
