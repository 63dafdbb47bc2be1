//! Where everything is. Drawing, scrolling and the mouse all ask here, so they agree.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};

use super::state::{Menu, Pane, Screen, State, revisions_of};

/// From here on, the review has three columns.
const WIDE: u16 = 130;
/// From here on, a review with two columns has room for the code under the rest.
const TALL: u16 = 36;

pub struct Bands {
    pub header: Rect,
    pub body: Rect,
    pub status: Rect,
    pub keys: Rect,
}

pub fn bands(state: &State) -> Bands {
    let [header, body, status, keys] =
        Layout::vertical([Length(1), Fill(1), Length(1), Length(1)]).areas(state.size.into());
    Bands { header, body, status, keys }
}

pub fn inside(area: Rect) -> Rect {
    area.inner(Margin::new(1, 1))
}

/// The panes on screen, with their borders.
pub fn panes(state: &State) -> Vec<(Pane, Rect)> {
    let body = bands(state).body;
    let stacked = |area, constraints| Layout::vertical(constraints).areas::<2>(area);
    let paired = |area: Rect, [first, second]: [Pane; 2]| {
        let [one, other] = if area.width >= WIDE {
            Layout::horizontal([Fill(3), Fill(2)]).areas(area)
        } else {
            stacked(area, [Fill(1), Fill(1)])
        };
        vec![(first, one), (second, other)]
    };
    match state.screen {
        _ if state.is_zoomed => vec![(state.focus, body)],
        Screen::Review => review(state, body),
        Screen::Fuzz => {
            let [runs, rest] = stacked(body, [Length((body.height / 5).clamp(5, 12)), Fill(1)]);
            let [stream, violation] = if body.width >= WIDE {
                Layout::horizontal([Fill(1), Fill(1)]).areas(rest)
            } else {
                stacked(rest, [Fill(2), Fill(3)])
            };
            vec![(Pane::Runs, runs), (Pane::Stream, stream), (Pane::Violation, violation)]
        }
        Screen::Diff => {
            let count = state.record().map_or(0, |record| revisions_of(record).len());
            let height = count.min(usize::from(body.height / 5)).max(1) as u16;
            let [revisions, diff] = stacked(body, [Length(height + 2), Fill(1)]);
            vec![(Pane::Revisions, revisions), (Pane::Diff, diff)]
        }
        Screen::Jobs => paired(body, [Pane::Jobs, Pane::Log]),
        Screen::History => paired(body, [Pane::History, Pane::Change]),
        Screen::Requests => {
            let [attempts, rest] =
                stacked(body, [Length(state.nearest_attempts().len().clamp(1, 4) as u16 + 2), Fill(1)]);
            [vec![(Pane::Attempts, attempts)], paired(rest, [Pane::Attempt, Pane::Trace])].concat()
        }
        Screen::Repeater => repeater(state, body),
        Screen::Application if body.width < WIDE => {
            let is_empty = state.checkout.applications.iter().flatten().all(|report| report.routes.is_empty());
            let [start, routes] = stacked(body, [Fill(2), if is_empty { Length(2) } else { Fill(1) }]);
            vec![(Pane::Start, start), (Pane::Routes, routes)]
        }
        Screen::Application => paired(body, [Pane::Start, Pane::Routes]),
        Screen::Library => library(state, body),
        Screen::Source => {
            let [files, lines] = Layout::horizontal([Length((body.width / 4).min(50)), Fill(1)]).areas(body);
            vec![(Pane::Files, files), (Pane::Lines, lines)]
        }
    }
}

/// Where there is no room for the source beside the rest, it takes the reply's place while it has the focus.
fn repeater(state: &State, body: Rect) -> Vec<(Pane, Rect)> {
    let [top, result] = Layout::vertical([Fill(1), Length((body.height / 4).clamp(4, 11))]).areas(body);
    let [left, right] = Layout::horizontal([Fill(1), Fill(1)]).areas(top);
    let rows = state.repeater.steps.len().clamp(1, usize::from(top.height / 4).max(1)) as u16 + 2;
    let [steps, below] = Layout::vertical([Length(rows), Fill(1)]).areas(left);
    let mut panes = vec![(Pane::Steps, steps), (Pane::Result, result)];
    if body.height >= TALL {
        let [request, trace] = Layout::vertical([Fill(2), Fill(3)]).areas(below);
        panes.extend([(Pane::Request, request), (Pane::Trace, trace), (Pane::Reply, right)]);
    } else {
        panes.extend([
            (Pane::Request, below),
            (if state.focus == Pane::Trace { Pane::Trace } else { Pane::Reply }, right),
        ]);
    }
    panes
}

/// Where there is no room for the coverage, it takes the place of what was left out while it has the focus.
fn library(state: &State, body: Rect) -> Vec<(Pane, Rect)> {
    let [top, bottom] = Layout::vertical([Fill(1), Fill(1)]).areas(body);
    let halves = |area| Layout::horizontal([Fill(1), Fill(1)]).areas::<2>(area);
    let [left, right] = halves(bottom);
    if body.width >= WIDE {
        return Screen::Library.panes().iter().copied().zip([halves(top), [left, right]].concat()).collect();
    }
    let last = if state.focus == Pane::Coverage { Pane::Coverage } else { Pane::LeftOut };
    vec![(Pane::Exploring, top), (Pane::Findings, left), (last, right)]
}

fn review(state: &State, body: Rect) -> Vec<(Pane, Rect)> {
    let list_width = Length(if body.width >= WIDE { (body.width / 4 + 12).min(72) } else { body.width * 3 / 10 + 14 });
    if body.width >= WIDE {
        let [list, rest] = Layout::horizontal([list_width, Fill(1)]).areas(body);
        let [top, result] = Layout::vertical([Fill(1), Length((body.height / 4).clamp(5, 14))]).areas(rest);
        let [middle, code] = Layout::horizontal([Fill(1), Fill(1)]).areas(top);
        let [flow, assessment] = Layout::vertical([Fill(1), Fill(1)]).areas(middle);
        return Screen::Review.panes().iter().copied().zip([list, flow, assessment, code, result]).collect();
    }
    let [top, result] = Layout::vertical([Fill(1), Length((body.height / 4).clamp(5, 9))]).areas(body);
    let [list, rest] = Layout::horizontal([list_width, Fill(1)]).areas(top);
    let beside: &[Pane] = match state.focus {
        _ if body.height >= TALL => &[Pane::Flow, Pane::Assessment, Pane::Code],
        Pane::Code => &[Pane::Code],
        _ => &[Pane::Flow, Pane::Assessment],
    };
    let areas = Layout::vertical(beside.iter().map(|_| Fill(1))).split(rest);
    let beside = beside.iter().copied().zip(areas.iter().copied());
    [(Pane::Findings, list), (Pane::Result, result)].into_iter().chain(beside).collect()
}

/// Inside its border. `None` if it is not on screen.
pub fn area_of(state: &State, pane: Pane) -> Option<Rect> {
    panes(state).into_iter().find(|(one, _)| *one == pane).map(|(_, area)| inside(area))
}

pub fn dialog(state: &State, width: u16, height: u16) -> Rect {
    bands(state).body.centered(Length(width), Length(height))
}

/// The whole menu, and the rows of its choices.
pub fn menu(state: &State, menu: &Menu) -> (Rect, Rect) {
    let legend = if menu.is_help() { 5 } else { 0 };
    let area = dialog(state, 78, menu.entries.len().min(30) as u16 + 3 + legend);
    let [_, choices, _] = Layout::vertical([Length(1), Fill(1), Length(legend)]).areas(inside(area));
    (area, choices)
}

/// The whole form, its fields, and the preview.
pub fn form(state: &State, rows: usize) -> [Rect; 3] {
    let area = dialog(state, 150, 40);
    let height = rows.min(usize::from(area.height / 2)) as u16;
    let [fields, preview] = Layout::vertical([Length(height), Fill(1)]).spacing(1).areas(inside(area));
    [area, fields, preview]
}
