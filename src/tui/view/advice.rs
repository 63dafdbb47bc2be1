//! A model's part in a finding: where it departs from the rules, what it said, and who decided each thing.

use super::{Page, assessment};
use crate::domain::{Record, Step};
use crate::tui::action::Action;
use crate::tui::settings::Role;

/// What the analyst should see first: a model's failures, and its changes as a diff against the rules.
pub fn departures(page: &mut Page, record: &Record) {
    if record.decisions.current.rules_only {
        page.offer(Action::RulesOnly, "lets a model have its say again; now only the rules do");
        return page.gap();
    }
    record.advice.warnings().for_each(|warning| page.item("! ", Role::Warning, warning));
    let Some((_, last)) = record.departures().last() else { return };
    page.say(Role::Heading, format!("{} overrules the rules", last.model));
    if let Some((theirs, own)) = record.overruled_strategy().zip(record.strategy()) {
        page.item("- ", Role::Removed, format!("strategy: {theirs}"));
        page.item("+ ", Role::Added, format!("strategy: {own}"));
    }
    for (_, suggestion) in record.departures() {
        let replaced = record.finding.context.entries.iter().filter(|_| !suggestion.patch.entries.is_empty());
        replaced.for_each(|entry| page.item("- ", Role::Removed, format!("entry: {entry}")));
        suggestion.patch.lines().iter().for_each(|line| page.item("+ ", Role::Added, line));
    }
    page.offer(Action::RulesOnly, "goes back to the rules");
    page.offer(Action::ShowDiff, "compares the harnesses");
    page.gap();
}

pub fn authors(page: &mut Page, record: &Record) {
    for (step, suggestion) in record.suggestions() {
        let answers = suggestion.opinion.as_ref().map_or(&[][..], |opinion| &opinion.answers);
        if !answers.is_empty() || !suggestion.remarks.is_empty() {
            let what = if step == Step::Classify { "answers" } else { step.name() };
            page.heading(format!("{}'s {what}", suggestion.model));
            assessment::answers(page, answers);
            suggestion.remarks.iter().for_each(|remark| page.say(Role::Text, remark));
        }
    }
    if record.authors().iter().any(|(_, author)| author.is_some()) {
        page.heading("Decided by");
    }
    for (thing, author) in record.authors() {
        page.field(thing, author);
    }
    page.field("used", Some(record.advice.tokens).filter(|tokens| tokens.total() > 0).map(|tokens| tokens.to_string()));
}
