//! Exploring a C library.

use std::time::Duration;

use ratatui::layout::Size;

use super::screens::snapshot;
use super::{Driver, record, records};
use crate::domain::{Count, Coverage, Exploration, FunctionCoverage, Language, ModelEvent, Rejection, Tokens};
use crate::pipeline::{ExploringPhase, Headway};
use crate::tui::message::{Effect, Message, News, Report};
use crate::tui::settings::Settings;
use crate::tui::state::State;
use crate::tui::update::begin;

const STOP: Effect = Effect::StopExploring { keeps: true };

pub fn bare_checkout() -> Driver {
    let mut state = State::new(Settings::read(None).unwrap(), "pack".into(), &[], 10.0, Size::new(160, 48));
    state.language = Language::C;
    begin(&mut state, Vec::new());
    Driver { state }
}

fn hear(driver: &mut Driver, second: u64, news: News) -> Vec<Effect> {
    driver.send(Message::Tick(Duration::from_secs(second)));
    driver.send(Message::Exploring(news))
}

/// Reading the library took 100 s, and 18 s of the budget are gone.
pub fn fuzzing() -> Driver {
    let mut driver = bare_checkout();
    driver.press("D enter");
    driver.report(Report::SettingUp("configuring the project with CMake".into()));
    hear(
        &mut driver,
        100,
        News::Headway(Headway { phase: ExploringPhase::Building, harnesses: 0, edges: 0, seconds_left: 60.0 }),
    );
    hear(
        &mut driver,
        118,
        News::Headway(Headway { phase: ExploringPhase::Fuzzing, harnesses: 2, edges: 312, seconds_left: 42.0 }),
    );
    driver
}

fn exploration() -> Exploration {
    let branches = Count { covered: 30, total: 40 };
    let function = FunctionCoverage {
        name: "pack_read".into(),
        file: "pack.c".into(),
        line: 7,
        is_public: true,
        has_run: true,
        branches,
    };
    Exploration {
        coverage: Coverage { branches, functions: vec![function] },
        harnesses: vec!["harness_pack".into()],
        rejected: vec![Rejection { function: "pack_vformat".into(), reason: "it takes a va_list".into() }],
    }
}

#[test]
fn from_a_bare_checkout_to_the_end() {
    snapshot(&mut bare_checkout(), "library_empty");
    let (mut driver, flaw) = (fuzzing(), record(0, "pack.c", "error", |_| {}));
    hear(&mut driver, 118, News::Flaw { rows: vec![flaw.finding.row(String::new())], item: 0 });
    driver.send(Message::Loaded(vec![(0, Ok(flaw.into()))]));
    snapshot(&mut driver, "library_running");
    hear(&mut driver, 160, News::Stored(Ok(Some(exploration()))));
    hear(&mut driver, 160, News::Ended(Ok(())));
    snapshot(&mut driver, "library_explored");
    driver.press("tab enter");
    assert!(driver.shows("[1 Review]"));
}

#[test]
fn the_clock_runs_between_reports_and_shows_on_other_screens() {
    let mut driver = fuzzing();
    driver.send(Message::Tick(Duration::from_secs(120)));
    driver.press("4");
    assert!(driver.shows("fuzzing, 0:40 left, 312 edges"));
}

#[test]
fn a_failure_is_shown_with_its_cause() {
    let mut driver = bare_checkout();
    driver.press("D enter");
    hear(&mut driver, 2, News::Ended(Err("pack.c does not compile: pack.c:3: unknown type name 'byte'".into())));
    snapshot(&mut driver, "library_failed");
    assert_eq!(driver.press("D enter"), [Effect::Explore { batch: 2, budget: 60.0 }]);
}

#[test]
fn the_budget_is_shown_checked_and_remembered() {
    let mut driver = bare_checkout();
    driver.press("D");
    assert!(driver.shows("Seconds to explore for: 60"));
    assert_eq!(driver.press("0 enter"), []);
    assert!(driver.shows("`0` is not a number of seconds"));
    assert_eq!(driver.press("backspace 9 0 enter"), [Effect::Explore { batch: 1, budget: 90.0 }]);
    assert!(driver.shows("1:30, from when the library has been read"));
    driver.press("D");
    assert!(driver.shows("Already exploring"));
    hear(&mut driver, 1, News::Ended(Ok(())));
    assert_eq!(driver.press("D enter"), [Effect::Explore { batch: 2, budget: 90.0 }]);
}

#[test]
fn every_way_to_stop_keeps_the_job_until_it_has_stored() {
    for keys in ["X", "1 X", "4 X", "ctrl-x"] {
        let mut driver = fuzzing();
        assert_eq!(driver.press(keys), [STOP], "{keys}");
        assert!(driver.state.is_busy());
        hear(&mut driver, 120, News::Stored(Ok(Some(exploration()))));
        assert_eq!(hear(&mut driver, 120, News::Ended(Ok(()))), []);
        assert!(driver.shows("Stopped exploring: 0 flaws; 1 harness covers 30 of 40"), "{keys}");
    }
}

#[test]
fn quitting_waits_for_the_harnesses_unless_it_is_asked_for_again() {
    let mut driver = fuzzing();
    assert_eq!(driver.press("q y"), [STOP]);
    assert_eq!(hear(&mut driver, 120, News::Ended(Ok(()))), [Effect::Quit]);

    let mut driver = fuzzing();
    driver.press("q y q");
    assert!(driver.shows("Quit at once?"));
    assert_eq!(driver.press("y"), [Effect::StopExploring { keeps: false }, Effect::Quit]);

    let mut driver = fuzzing();
    driver.press("q y");
    assert_eq!(hear(&mut driver, 120, News::Ended(Err("the disk is full".into()))), []);
    assert!(driver.shows("the disk is full"));

    let mut driver = bare_checkout();
    driver.press("D enter q y");
    assert_eq!(hear(&mut driver, 1, News::Ended(Err("interrupted".into()))), [Effect::Quit]);
}

#[test]
fn a_models_tokens_are_counted() {
    let (mut driver, tokens) = (fuzzing(), Tokens { input: 700, ..Tokens::default() });
    hear(&mut driver, 119, News::Model(ModelEvent::Replied(Some(tokens))));
    assert_eq!(driver.state.jobs.tokens.total(), 700);
}

#[test]
fn python_is_not_explored() {
    let mut driver = Driver::new(records());
    assert_eq!(driver.press("D"), []);
    assert!(driver.shows("Exploring is for C libraries") && !driver.shows("Library"));
}
