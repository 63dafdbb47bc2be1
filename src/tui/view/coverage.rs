//! Which of a C library's functions a harness has run.

use super::Page;
use crate::domain::{Coverage, FunctionCoverage, Record};
use crate::tui::action::Action;
use crate::tui::settings::Role;

/// Gives the footer.
pub fn functions(page: &mut Page, record: &Record) -> String {
    let Some(coverage) = record.run.as_ref().and_then(|run| run.coverage.as_ref()) else {
        page.offer(Action::FuzzLong, "fuzzes it, and counts the functions that it runs");
        return String::new();
    };
    describe(page, coverage)
}

/// Gives the footer.
pub fn describe(page: &mut Page, coverage: &Coverage) -> String {
    page.say(Role::Heading, coverage.to_string());
    let missed = |one: &FunctionCoverage| one.branches.total - one.branches.covered;
    let mut functions: Vec<_> = coverage.functions.iter().collect();
    functions.sort_by_key(|one| (!one.has_run, !one.is_public, std::cmp::Reverse(missed(one))));
    for group in functions.chunk_by(|one, other| (one.has_run, one.is_public) == (other.has_run, other.is_public)) {
        let (ran, scope) = (
            if group[0].has_run { "Run" } else { "Never run" },
            if group[0].is_public { "public" } else { "internal" },
        );
        page.heading(format!("{ran}, {scope}: {}", group.len()));
        for function in group {
            let (role, sign) = match missed(function) {
                _ if !function.has_run => (Role::Muted, "○"),
                0 => (Role::Success, "●"),
                _ => (Role::Warning, "◐"),
            };
            let branches = format!("{sign} {:>4}/{:<4} ", function.branches.covered, function.branches.total);
            let place = page.span(Role::Muted, format!("  {}:{}", function.file, function.line));
            page.row(vec![page.span(role, branches), page.span(Role::Text, &function.name), place], false);
        }
    }
    "branches taken".into()
}
