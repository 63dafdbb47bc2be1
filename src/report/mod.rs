//! Reports. One file for each format.

mod baseline;
pub mod fixes;
mod github;
mod html;
mod json;
pub mod library;
mod markdown;
mod sarif;
pub mod show;
pub mod stage_log;
pub mod start;
mod text;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

pub use baseline::Baseline;

use crate::domain::text::counted;
use crate::domain::{Access, Detail, Exploration, Outcome, Record, Row, RunResult, named_enum};
use crate::pipeline::{Pipeline, PipelineError};

/// For a reader who starts at the top.
const READING_ORDER: [Detail; Detail::ALL.len()] = {
    use Detail::*;
    [
        Proved,
        Observed,
        Unguarded,
        Inconclusive,
        Stopped,
        NotStarted,
        NoSink,
        NotPlaced,
        NoOracle,
        Pending,
        Held,
        NoInput,
        NoCaller,
    ]
};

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

pub struct Rendered {
    pub text: String,
    /// What a reader of this format would refuse or leave out.
    pub warnings: Vec<String>,
}

struct Item<'a> {
    record: &'a Record,
    outcome: Outcome,
    detail: Detail,
    access: Option<Access>,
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
        let item = |(record, result): (&'a Record, std::borrow::Cow<RunResult>)| Item {
            record,
            outcome: result.outcome,
            detail: result.detail(),
            access: result.access(),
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
        Self {
            pipeline,
            items: records.iter().map(|record| item((record, record.result()))).collect(),
            records,
            harnesses,
            exploration,
        }
    }

    /// What one scanner had already reported is not new when a second reports it too.
    pub fn compare_with(&mut self, baseline: &Baseline) {
        let is_listed = |item: &Item| item.row.is_some_and(|row| baseline.has(&row.fingerprint, item.detail));
        for position in 0..self.items.len() {
            let item = &self.items[position];
            let mut alike = item
                .duplicates
                .iter()
                .map(|duplicate| &self.items[*duplicate])
                .filter(|duplicate| duplicate.detail == item.detail);
            self.items[position].is_new = Some(!is_listed(item) && !alike.any(is_listed));
        }
    }

    /// Those of the findings that no baseline excuses.
    pub fn new_details(&self) -> impl Iterator<Item = Detail> {
        self.items.iter().filter(|item| item.is_new != Some(false)).map(|item| item.detail)
    }

    pub fn render(&self, format: Format) -> Result<Rendered, PipelineError> {
        let text = match format {
            Format::Text => text::render(self),
            Format::Json => json::render(self),
            Format::Sarif => return Ok(sarif::render(self, &self.pipeline.store.scanners()?)),
            Format::Markdown => markdown::render(self),
            Format::Html => html::render(self),
        };
        Ok(Rendered { text, warnings: Vec::new() })
    }

    /// Writes it into the store, in place of the last of its format.
    pub fn save(&self, format: Format) -> Result<(PathBuf, Vec<String>), PipelineError> {
        let ending = match format {
            Format::Text => "txt",
            Format::Markdown => "md",
            other => other.name(),
        };
        let rendered = self.render(format)?;
        Ok((self.pipeline.store.save_report(ending, &rendered.text)?, rendered.warnings))
    }

    /// Those that need the least access come first.
    fn groups(&self, detail: Detail) -> Vec<Group<'_>> {
        let mut is_shown = vec![false; self.items.len()];
        let mut groups = Vec::new();
        for (position, lead) in self.items.iter().enumerate().filter(|(_, item)| item.detail == detail) {
            if !std::mem::replace(&mut is_shown[position], true) {
                let joins = |duplicate: &&usize| {
                    self.items[**duplicate].detail == detail && !std::mem::replace(&mut is_shown[**duplicate], true)
                };
                let others = lead.duplicates.iter().filter(joins).map(|duplicate| &self.items[*duplicate]).collect();
                groups.push(Group { lead, others });
            }
        }
        groups.sort_by_key(|group| group.lead.access);
        groups
    }

    fn count(&self, detail: Detail) -> usize {
        self.items.iter().filter(|item| item.detail == detail).count()
    }

    /// Such as `confirmed: proved (3)`.
    fn heading(&self, detail: Detail) -> String {
        let outcome = if detail == Detail::Pending { String::new() } else { format!("{}: ", detail.outcome()) };
        format!("{outcome}{detail} ({})", self.count(detail))
    }
}

impl Item<'_> {
    fn vanished(&self) -> Option<&str> {
        self.row?.vanished.as_deref()
    }

    /// Our own words on its access, its history and what to do with it.
    fn marks(&self) -> impl Iterator<Item = String> {
        let history = [
            self.record.was_once_proved().then_some("once proved"),
            self.vanished().map(|_| "not in the latest scan"),
            (self.is_new == Some(false)).then_some("in the baseline"),
        ];
        let access = self.access.map(|access| format!("access: {access}"));
        let suggested = self.record.suggested_verdict().map(|verdict| format!("suggested verdict: {verdict}"));
        access.into_iter().chain(history.into_iter().flatten().map(str::to_owned)).chain(suggested)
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

/// The text before, in and after a range of characters.
fn split_at_range(text: &str, (start, end): (usize, usize)) -> [&str; 3] {
    let offset = |characters| text.char_indices().nth(characters).map_or(text.len(), |(offset, _)| offset);
    let (start, end) = (offset(start), offset(end.max(start)));
    [&text[..start], &text[start..end], &text[end..]]
}

/// Such as `8 findings: 1 blocked (1 no_sink), 7 confirmed (5 proved, 2 observed)`. What could not be run comes first.
fn totals(records: &[&Record]) -> String {
    let details: Vec<_> = records.iter().map(|record| record.result().detail()).collect();
    let part = |outcome: Outcome| {
        let counts = Detail::ALL.iter().filter(|detail| detail.outcome() == outcome);
        let counts = counts.map(|detail| (details.iter().filter(|one| *one == detail).count(), detail));
        let (counts, said): (Vec<_>, Vec<_>) =
            counts.filter(|(count, _)| *count > 0).map(|(count, detail)| (count, format!("{count} {detail}"))).unzip();
        let divided = if outcome == Outcome::Pending { String::new() } else { format!(" ({})", said.join(", ")) };
        (!counts.is_empty()).then(|| format!("{} {outcome}{divided}", counts.iter().sum::<usize>()))
    };
    let order = [Outcome::Blocked, Outcome::Confirmed, Outcome::NotReproduced, Outcome::NotReached, Outcome::Pending];
    let parts: Vec<_> = order.into_iter().filter_map(part).collect();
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
