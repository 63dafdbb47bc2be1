//! Exploring a C library: how far it has come, what it left out, and what its harnesses cover together.

use std::time::Duration;

use super::text::clock;
use super::{Framing, Page, coverage, signs};
use crate::domain::text::counted;
use crate::pipeline::ExploringPhase;
use crate::tui::action::Action;
use crate::tui::settings::Role;
use crate::tui::state::{Expedition, Phase, State};

/// `None` where the clock no longer decides, or does not yet.
fn time_left(state: &State, going: &Expedition) -> Option<Duration> {
    let (headway, heard) = going.headway.filter(|_| !going.is_stopping)?;
    let left = headway.seconds_left - state.now.saturating_sub(heard).as_secs_f64();
    (headway.phase != ExploringPhase::Counting && left > 0.0).then(|| Duration::from_secs_f64(left.ceil()))
}

/// Such as `fuzzing, 0:42 left, 312 edges`.
pub fn in_brief(state: &State, going: &Expedition) -> String {
    let left = time_left(state, going).map(|left| format!(", {} left", clock(left)));
    let edges = going.headway.map(|(headway, _)| headway.edges).filter(|edges| *edges > 0);
    let edges = edges.map(|edges| format!(", {}", counted(edges, "edge")));
    format!("{}{}{}", going.phase(), left.unwrap_or_default(), edges.unwrap_or_default())
}

pub fn offer(page: &mut Page) {
    let again = if page.state.exploring.stored().is_some() { "goes on exploring" } else { "explores the library" };
    page.offer(Action::Explore, &format!("{again}, for {} s or as long as you say", page.state.exploring.budget));
}

pub fn exploring(page: &mut Page) -> Framing {
    let state = page.state;
    let mut framing = Framing::titled(page, "Exploring");
    let Some((newest, batch)) = state.newest_expedition() else {
        at_rest(page);
        return framing;
    };
    let (phase, mut log) = (batch.job.phase, batch.job.log.iter().rev());
    let ((role, sign), doing) =
        (signs::phase(state, phase), if batch.job.is_active() { newest.phase() } else { phase.name() });
    framing.title = vec![page.span(role, sign), page.span(Role::Text, format!(" Exploring: {doing}"))];
    match phase {
        Phase::Running => under_way(page, newest),
        Phase::Failed => {
            log.next().into_iter().for_each(|(_, why)| page.item("! ", Role::Danger, why));
            page.offer(Action::Explore, "tries again, with the source as it is then");
        }
        _ => at_rest(page),
    }
    page.gap();
    log.for_each(|(time, line)| page.item(&format!("{} ", clock(*time)), Role::Muted, line));
    framing.with_footer(page, "the newest first")
}

fn under_way(page: &mut Page, going: &Expedition) {
    let state = page.state;
    let budget = clock(Duration::from_secs_f64(state.exploring.budget.ceil()));
    page.field(
        "time",
        [match time_left(state, going) {
            Some(left) => format!("{} left of {budget}", clock(left)),
            None if going.is_stopping => "stopped; storing what it has".to_owned(),
            None if going.headway.is_none() => format!("{budget}, from when the library has been read"),
            None => "up; finishing".to_owned(),
        }],
    );
    if let Some((headway, _)) = going.headway {
        let (edges, flaws) = (counted(headway.edges, "edge"), counted(going.flaws.len(), "flaw"));
        page.field("so far", [format!("{edges}, {}, {flaws}", harnesses(headway.harnesses))]);
    }
    if going.then_quits {
        page.say(Role::Warning, "The workbench closes once the harnesses are stored.");
    } else if !going.is_stopping {
        page.offer(Action::Cancel, "stops it, and keeps what it has");
    }
}

fn harnesses(count: usize) -> String {
    format!("{count} harness{}", if count == 1 { "" } else { "es" })
}

fn at_rest(page: &mut Page) {
    match &page.state.exploring.stored {
        Ok(Some(stored)) => {
            page.field("branches", [stored.coverage.branches.to_string()]);
            page.field("functions", [stored.coverage.functions_run().to_string()]);
            page.field("kept", [harnesses(stored.harnesses.len())]);
        }
        Ok(None) => page.say(
            Role::Text,
            "Exploring builds the library, writes fuzz harnesses from its headers, and lists the flaws that they find.",
        ),
        Err(why) => page.item("! ", Role::Danger, why),
    }
    offer(page);
}

/// What is stored is of an earlier search, while one is running or after one has failed.
fn with_age(page: &Page, title: String) -> String {
    let is_older = page.state.newest_expedition().is_some_and(|(_, batch)| batch.job.phase != Phase::Done);
    if is_older { format!("{title}, last time") } else { title }
}

pub fn left_out(page: &mut Page) -> Framing {
    let Some(stored) = page.state.exploring.stored() else {
        page.say(
            Role::Muted,
            "Functions that get no call, and rejected calls and crashes, are listed here at the end.",
        );
        return Framing::titled(page, "Left out");
    };
    for rejection in &stored.rejected {
        page.say(Role::Heading, &rejection.function);
        page.item("  ", Role::Text, &rejection.reason);
    }
    if stored.rejected.is_empty() {
        page.say(Role::Muted, "No function, call or crash was rejected.");
    }
    Framing::titled(page, with_age(page, format!("Left out {}", stored.rejected.len())))
}

pub fn total_coverage(page: &mut Page) -> Framing {
    let Some(stored) = page.state.exploring.stored() else {
        page.say(Role::Muted, "What the kept harnesses cover together is counted at the end.");
        return Framing::titled(page, "Coverage");
    };
    let footer = coverage::describe(page, &stored.coverage);
    Framing::titled(page, with_age(page, "Coverage".into())).with_footer(page, footer)
}
