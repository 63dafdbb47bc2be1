//! What keys, clicks and events do.

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::style::Color;

use super::screens::running;
use super::{Driver, record, records};
use crate::domain::{Detail, Outcome, Overrides, Record, RunResult, Verdict};
use crate::tui::action::Action;
use crate::tui::message::{Decision, Editable, Effect, Message};
use crate::tui::state::{Edit, Field, Pane, Screen, Severity, Work};

fn made(items: &[usize], edits: Vec<Edit>) -> Vec<Effect> {
    vec![Effect::Decide(Decision::Make { items: items.into(), edits, then_fuzz: false })]
}

fn shown_by(filter: &str) -> Vec<usize> {
    let mut driver = Driver::new(records());
    driver.press("/");
    driver.write(filter);
    driver.state.list.shown
}

#[test]
fn filters_by_terms_and_fuzzy_words() {
    assert_eq!(shown_by("outcome:conf,blocked"), [0, 3]);
    assert_eq!(shown_by("severity:high verdict:none"), [1]);
    assert_eq!(shown_by("!path:lending/ weakness:sql"), [3, 4]);
    assert_eq!(shown_by("rule:b324"), [3]);
    assert_eq!(shown_by("CTLgue"), [0]);
    assert_eq!(shown_by("B324"), [3]);
    assert_eq!(shown_by("ex"), [4]);
    assert_eq!(shown_by("in/"), [3, 4, 0, 1, 2], "whole matches come first");
    assert_eq!(shown_by("admin !export"), [3]);
    assert_eq!(shown_by("貸出"), [3]);
}

#[test]
fn severities_share_one_scale() {
    use Severity::*;
    let stated = ["9.0", "8.9", " HIGH", "warning", "0.1", "NaN", "-1"];
    assert_eq!(stated.map(|text| Severity::of(Some(text))), [Critical, High, High, Medium, Low, Unknown, Unknown]);
}

#[test]
fn acts_on_marks_a_range_or_a_group_but_never_on_what_is_hidden() {
    let classified = |keys: &str| match Driver::new(records()).press(&format!("{keys} c")).pop() {
        Some(Effect::Start { work: Work::Classify, items, .. }) => items,
        other => panic!("{other:?}"),
    };
    assert_eq!(classified("j"), [1]);
    assert_eq!(classified("space j space"), [0, 2]);
    assert_eq!(classified("G v k k"), [2, 3, 4]);
    assert_eq!(classified("* / d e s k . enter"), [1, 2]);
    assert_eq!(classified("S down down enter j"), [1, 2]);
    assert_eq!(classified("j j S down down enter Z"), [1, 2]);
    assert_eq!(classified("S down down enter Z v j"), [0, 1, 2]);
    assert_eq!(classified("* esc"), [0]);
    assert_eq!(classified("* alt-j"), [1]);
}

#[test]
fn a_verdict_moves_on_to_the_next_finding_without_one() {
    let mut driver = Driver::new(records());
    let edits = vec![Edit::Verdict(Some(Verdict::Real)), Edit::Note(Some("q".into()))];
    assert_eq!(driver.press("j t q enter"), made(&[1], edits));
    assert_eq!(driver.state.list.current(), Some(3));
    assert_eq!(driver.press("* w enter"), made(&[0, 1, 2, 3, 4], vec![Edit::Verdict(Some(Verdict::Accepted))]));
}

#[test]
fn an_override_of_many_sets_only_what_was_changed() {
    let mut driver = Driver::new(records());
    driver.press("* o up up a down b down down 0");
    assert_eq!(driver.press("enter"), [], "a budget of 0 is not stored");
    driver.press("backspace 5");
    let edits =
        vec![Edit::Field(Field::Seeds, vec!["a".into(), "b".into()]), Edit::Field(Field::Budget, vec!["5".into()])];
    assert_eq!(driver.press("enter"), made(&[0, 1, 2, 3, 4], edits));
}

#[test]
fn the_finding_being_read_stays_when_it_leaves_the_filter() {
    let mut driver = Driver::new(records());
    driver.press("/");
    driver.write("outcome:pending");
    driver.press("enter j");
    driver.send(Message::Loaded(vec![(4, Ok(record(4, "admin/export.py", "note", |_| {}).into()))]));
    assert_eq!(driver.state.list.current(), Some(4));
    assert_eq!(driver.state.list.totals.details[Detail::Proved as usize], 2);
}

#[test]
fn scrolling_back_pauses_the_stream_and_counts_what_is_new() {
    let mut driver = running();
    driver.press("2 k");
    ["second", "third", "third"].into_iter().for_each(|probe| driver.find(1, probe));
    assert!(driver.shows("paused, 2 new"));
    assert_eq!(driver.state.stream.cursor.at, 0);
    driver.press("G");
    driver.find(1, "fourth");
    assert_eq!(driver.press("y"), [Effect::Copy("fourth".into())]);
}

#[test]
fn a_violation_leaves_the_stream_when_its_result_no_longer_holds() {
    let mut driver = Driver::new(records());
    assert_eq!(driver.state.stream.sightings.len(), 1);
    let held = RunResult::without_run(Outcome::NotReproduced, "fixed");
    let fixed = record(0, "a.py", "9", |record| record.run.as_mut().unwrap().result = held);
    driver.send(Message::Loaded(vec![(0, Ok(fixed.into()))]));
    assert!(driver.state.stream.sightings.is_empty());
}

#[test]
fn one_key_takes_the_suggested_verdict_unless_the_finding_was_once_proved() {
    let constant = |record: &mut Record| {
        record.run.as_mut().unwrap().result = RunResult::of(Detail::NoInput, "it was given only `true`");
    };
    let once_proved = |record: &mut Record| {
        let run = record.run.as_mut().unwrap();
        run.former_violations = run.result.violations.clone();
        constant(record);
    };
    let mut driver = Driver::new(vec![record(0, "a.py", "9", constant), record(1, "b.py", "8", once_proved)]);
    let effects = driver.press("* =");
    let [Effect::Decide(Decision::Make { items, edits, .. })] = &effects[..] else { panic!("{effects:?}") };
    let mut chosen = Overrides::default();
    edits[0].apply(&driver.state.list.items[0].row.target_id, &mut chosen);
    assert_eq!((&items[..], chosen.verdict), (&[0][..], Some(Verdict::False)));
    assert_eq!(chosen.note.unwrap(), "it was given only `true`");
    assert!(driver.shows("Once proved"));
}

#[test]
fn a_cancelled_run_is_not_heard_and_the_rest_of_its_batch_goes_on() {
    let mut driver = running();
    assert_eq!(driver.press("f"), [], "it is already running");
    assert_eq!(driver.press("X"), [Effect::Cancel { batch: 1, item: Some(1) }]);
    driver.find(1, "late");
    assert!(!driver.shows("late") && driver.state.jobs.is_running(4));
    assert_eq!(driver.press("4 X"), [Effect::Cancel { batch: 1, item: None }]);
    assert!(!driver.state.jobs.is_busy());
}

#[test]
fn a_waiting_finding_can_go_ahead_of_its_batch() {
    let hurried = [
        Effect::Cancel { batch: 1, item: Some(4) },
        Effect::Start { batch: 2, work: Work::Fuzz, items: vec![4], asks_model: true },
    ];
    assert_eq!(running().press("G f"), hurried);
}

#[test]
fn quitting_asks_only_while_something_runs() {
    assert_eq!(Driver::new(records()).press("q"), [Effect::Quit]);
    assert_eq!(running().press("q n"), []);
    assert_eq!(running().press("q y"), [Effect::Quit]);
}

#[test]
fn an_edited_harness_is_replaced_only_after_a_question() {
    let mut driver = Driver::new(vec![record(0, "a.py", "9", |record| record.harness.as_mut().unwrap().text += "(")]);
    assert!(driver.shows("It does not compile"));
    assert_eq!(driver.press("B n"), []);
    assert_eq!(
        driver.press("B y"),
        [Effect::Start { batch: 1, work: Work::Rebuild, items: vec![0], asks_model: true }]
    );
}

#[test]
fn edits_the_flow_step_or_the_harness_by_the_focus() {
    let mut driver = Driver::new(records());
    let step = Editable::Source { item: Some(0), file: "lending/catalogue.py".into(), line: 20 };
    assert_eq!(driver.press("[ e"), [Effect::Edit(step)]);
    assert_eq!(driver.press("tab tab tab e"), [Effect::Edit(Editable::Harness(0))]);
}

#[test]
fn compares_any_two_revisions_of_the_harness_or_the_spec() {
    let mut driver = Driver::new(records());
    driver.press("j d ] { .");
    assert!(driver.shows("revision 2 → 1") && driver.shows(r#"-  "strategy": "return_value""#));
}

#[test]
fn the_help_runs_what_is_chosen() {
    let mut driver = Driver::new(records());
    assert_eq!(driver.press("? r e d o enter"), [Effect::Decide(Decision::Redo)]);
    assert_eq!(driver.write("q"), [], "a paste is not a command");
}

#[test]
fn the_mouse_selects_scrolls_and_presses_buttons() {
    let mut driver = Driver::new(records());
    let mut point = |kind, column, row| {
        driver.send(Message::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
        (driver.state.list.current().unwrap(), driver.state.focus, driver.state.screen)
    };
    let click = MouseEventKind::Down(MouseButton::Left);
    assert_eq!(point(click, 10, 5), (3, Pane::Findings, Screen::Review));
    assert_eq!(point(click, 150, 5), (3, Pane::Code, Screen::Review));
    assert_eq!(point(MouseEventKind::ScrollUp, 10, 20), (2, Pane::Code, Screen::Review));
    assert_eq!(point(click, 13, 0), (2, Pane::Stream, Screen::Fuzz));
}

#[test]
fn control_characters_are_shown_as_escapes_on_every_screen() {
    const HOSTILE: &str = "a\x1b[2J\u{202e}\x07";
    let mut driver = Driver::new(vec![record(0, HOSTILE, HOSTILE, |record| {
        (record.finding.reported.message, record.finding.reported.rule_id) = (HOSTILE.into(), HOSTILE.into());
        record.harness.as_mut().unwrap().text += HOSTILE;
        super::decide(record, crate::domain::Overrides { note: Some(HOSTILE.into()), ..Default::default() });
    })]);
    driver.press("f");
    driver.find(0, HOSTILE);
    for keys in ["1", "2", "3", "4", "5", "1 t", "esc F"] {
        driver.press(keys);
        assert!(driver.shows(r"a\x1b[2J\u202e\x07"), "{keys}");
        assert!(driver.buffer().content.iter().all(|cell| !cell.symbol().contains(['\x1b', '\u{202e}', '\x07'])));
    }
}

#[test]
fn without_colour_no_cell_has_one() {
    let mut driver = running();
    driver.state.settings.remove_colour().unwrap();
    for key in ["1", "2", "3", "4", "5", "?"] {
        driver.press(key);
        assert!(driver.buffer().content.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
    }
}

#[test]
fn no_order_of_keys_at_any_size_panics_or_loses_the_cursor() {
    let keys: Vec<_> = Action::ALL.iter().filter_map(|action| action.usual_keys().split(' ').next()).collect();
    let mut seed = 1_u64;
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % limit
    };
    for round in 0..28 {
        let mut driver = match round {
            0 => Driver::new(Vec::new()),
            24 | 25 => super::exploring::bare_checkout(),
            26.. => super::exploring::fuzzing(),
            _ => running(),
        };
        for _ in 0..120 {
            let is_leaving = driver.state.dialog.is_some() && below(4) == 0;
            driver.press(if is_leaving { ["enter", "esc"][below(2)] } else { keys[below(keys.len())] });
            let (kind, modifiers) = (MouseEventKind::Down(MouseButton::Left), KeyModifiers::NONE);
            if below(8) == 0 {
                driver.send(Message::Mouse(MouseEvent {
                    kind,
                    column: below(90) as u16,
                    row: below(30) as u16,
                    modifiers,
                }));
            }
            driver.backend(below(150) as u16, below(45) as u16);
            assert_eq!(driver.state.list.current().is_some(), !driver.state.list.rows.is_empty());
        }
    }
}
