//! Draws the state, and changes nothing.

mod advice;
mod application;
mod assessment;
mod attempts;
mod bars;
mod code;
mod coverage;
mod dialogs;
mod diff;
mod findings;
mod flow;
mod form;
mod hints;
mod history;
mod jobs;
mod library;
mod live;
mod page;
mod repeater;
mod signs;
mod source;
mod text;
mod unaided;
mod violation;

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Scrollbar, ScrollbarOrientation, ScrollbarState};

pub use bars::action_at;
pub use code::tab_at;
pub use form::preview_overflow;

use super::action::Action;
use super::layout;
use super::settings::Role;
use super::state::{Dialog, Pane, Screen, State};
use crate::domain::{Language, Record};
use page::Page;
use text::{Spans, blank, cut};

const SMALLEST: (u16, u16) = (50, 14);

/// What a pane's drawing gives besides its rows.
struct Framing {
    title: Spans,
    /// On the bottom border.
    footer: Spans,
    /// For a pane that lays out only the rows in sight: the first of them, and how many there are in all.
    window: Option<(usize, usize)>,
}

impl Framing {
    fn titled(page: &Page, title: impl AsRef<str>) -> Self {
        Self { title: vec![page.span(Role::Text, title)], footer: Spans::new(), window: None }
    }

    fn with_footer(self, page: &Page, footer: impl AsRef<str>) -> Self {
        Self { footer: vec![page.span(Role::Muted, footer)], ..self }
    }

    fn with_window(self, first: usize, length: usize) -> Self {
        Self { window: Some((first, length)), ..self }
    }
}

pub fn view(state: &State, frame: &mut Frame) {
    let screen = frame.area();
    frame.buffer_mut().set_style(screen, state.theme().style(Role::Text));
    // The terminal may have been resized since the state was last told.
    if screen.as_size() != state.size {
        return;
    }
    if screen.width < SMALLEST.0 || screen.height < SMALLEST.1 {
        let mut page = Page::new(state, screen.width);
        page.say(Role::Warning, format!("The workbench needs {}x{} or more.", SMALLEST.0, SMALLEST.1));
        page.offer(Action::Quit, "quits");
        return draw_rows(frame, screen, &page.rows);
    }
    if state.list.items.is_empty()
        && (state.repo.is_empty()
            || !matches!(state.screen, Screen::Application | Screen::Library | Screen::Source | Screen::Jobs))
    {
        if state.language == Language::C { before_any_flaw(state, frame) } else { welcome(state, frame) }
    } else {
        layout::panes(state).into_iter().for_each(|(pane, area)| draw_pane(state, frame, pane, area));
    }
    bars::draw(state, frame);
    dialogs::draw(state, frame);
}

fn lay_out(state: &State, pane: Pane, area: Rect) -> (Page<'_>, Framing) {
    let (mut page, height) = (Page::new(state, area.width), usize::from(area.height));
    let framing = match pane {
        Pane::Findings => findings::list(&mut page, height),
        Pane::Flow => flow::source(&mut page, height),
        Pane::Assessment => assessment::describe(&mut page),
        Pane::Code => code::tabs(&mut page),
        Pane::Result => live::result(&mut page),
        Pane::Runs => live::runs(&mut page, height),
        Pane::Stream => violation::stream(&mut page, height),
        Pane::Violation => violation::selected(&mut page),
        Pane::Revisions => diff::revisions(&mut page, height),
        Pane::Diff => diff::comparison(&mut page),
        Pane::Jobs => jobs::list(&mut page, height),
        Pane::Log => jobs::log(&mut page),
        Pane::History => history::list(&mut page, height),
        Pane::Change => history::selected(&mut page),
        Pane::Attempts => attempts::list(&mut page, height),
        Pane::Attempt => attempts::selected(&mut page),
        Pane::Trace => flow::trace(&mut page, height),
        Pane::Steps => repeater::steps(&mut page, height),
        Pane::Request => repeater::request(&mut page, height),
        Pane::Reply => repeater::reply(&mut page),
        Pane::Start => application::start(&mut page),
        Pane::Routes => application::routes(&mut page),
        Pane::Exploring => library::exploring(&mut page),
        Pane::LeftOut => library::left_out(&mut page),
        Pane::Coverage => library::total_coverage(&mut page),
        Pane::Files => source::files(&mut page, height),
        Pane::Lines => source::lines(&mut page, height),
    };
    (page, framing)
}

/// How far a pane of text can be scrolled each way. A log counts from its end, so that it follows new lines.
pub fn scroll_limits(state: &State, pane: Pane) -> (isize, isize) {
    let Some(area) = layout::area_of(state, pane) else { return (0, 0) };
    let overflow = || lay_out(state, pane, area).0.rows.len().saturating_sub(area.height.into()) as isize;
    match pane {
        Pane::Flow | Pane::Trace => flow::scroll_limits(state, pane),
        Pane::Request => (0, repeater::request_overflow(state, area.width.into(), area.height.into()) as isize),
        Pane::Log => (-overflow(), 0),
        _ => (0, overflow()),
    }
}

/// The text of each row of a pane of text.
pub fn rows_of(state: &State, pane: Pane) -> Vec<String> {
    let page = layout::area_of(state, pane).map(|area| lay_out(state, pane, area).0);
    page.iter().flat_map(|page| &page.rows).map(Line::to_string).collect()
}

fn draw_pane(state: &State, frame: &mut Frame, pane: Pane, area: Rect) {
    let inside = layout::inside(area);
    let (page, framing) = lay_out(state, pane, inside);
    let overflow = page.rows.len().saturating_sub(inside.height.into());
    let start = if pane == Pane::Log { overflow } else { 0 };
    let top = if framing.window.is_some() { 0 } else { start.saturating_add_signed(state.scroll(pane)).min(overflow) };
    let (first, length) = framing.window.unwrap_or((top, page.rows.len()));
    let has_focus = state.focus == pane && matches!(state.dialog, None | Some(Dialog::Request(_)));
    draw_frame(state, frame, area, framing, has_focus);
    draw_rows(frame, inside, &page.rows[top..]);
    if let hidden @ 1.. = length.saturating_sub(inside.height.into()) {
        let bar = Scrollbar::new(ScrollbarOrientation::VerticalRight).begin_symbol(None).end_symbol(None);
        let mut position =
            ScrollbarState::new(hidden + 1).position(first).viewport_content_length(inside.height.into());
        frame.render_stateful_widget(
            bar.track_symbol(None).thumb_symbol("▐"),
            area.inner(Margin::new(0, 1)),
            &mut position,
        );
    }
}

/// The focus shows in the border's weight as well as its colour.
fn draw_frame(state: &State, frame: &mut Frame, area: Rect, framing: Framing, has_focus: bool) {
    let theme = state.theme();
    let (border, role) = if has_focus { (BorderType::Thick, Role::Focus) } else { (BorderType::Rounded, Role::Border) };
    let padded = |spans: Spans| match text::width_of(&spans) {
        0 => Line::default(),
        _ => [vec![blank(1)], cut(spans, 0, area.width.saturating_sub(4).into()), vec![blank(1)]].concat().into(),
    };
    let words = ratatui::style::Style::reset().patch(theme.style(Role::Text));
    let title = padded(framing.title).style(if has_focus { words.patch(theme.style(Role::Focus)) } else { words });
    let block = Block::bordered().border_type(border).border_style(theme.style(role)).title(title);
    frame.render_widget(block.title_bottom(padded(framing.footer).style(words).right_aligned()), area);
}

fn draw_rows(frame: &mut Frame, area: Rect, rows: &[Line]) {
    area.rows().zip(rows).for_each(|(area, row)| frame.render_widget(row, area));
}

/// Makes room over what is already drawn.
fn clear(state: &State, frame: &mut Frame, area: Rect) {
    frame.render_widget(Clear, area);
    frame.buffer_mut().set_style(area, state.theme().style(Role::Text));
    // Half a wide character would push the row aside.
    for y in (area.top()..area.bottom()).filter(|_| area.x > 0) {
        let cell = &mut frame.buffer_mut()[(area.x - 1, y)];
        if unicode_width::UnicodeWidthStr::width(cell.symbol()) > 1 {
            cell.set_symbol(" ");
        }
    }
}

/// The current finding's record. If there is none, the page says why.
fn current_record<'a>(page: &mut Page<'a>) -> Option<&'a Record> {
    let list = &page.state.list;
    match &list.items[list.current()?].loaded {
        Some(Ok(loaded)) => return Some(&loaded.record),
        Some(Err(why)) => page.item("! ", Role::Danger, why),
        None => page.say(Role::Muted, "Reading…"),
    }
    None
}

fn before_any_flaw(state: &State, frame: &mut Frame) {
    let area = layout::dialog(state, 72, 7);
    let mut page = Page::new(state, area.width.saturating_sub(4));
    match state.expedition() {
        Some(_) => page.offer(Action::ShowApplication, "shows how far exploring has come"),
        None => library::offer(&mut page),
    }
    page.offer(Action::Rescan, "reads a scanner's findings");
    page.offer(Action::TestLine, "adds a finding of your own");
    draw_frame(state, frame, area, Framing::titled(&page, "No findings yet"), true);
    draw_rows(frame, area.inner(Margin::new(2, 2)), &page.rows);
}

fn welcome(state: &State, frame: &mut Frame) {
    let area = layout::dialog(state, 72, if state.repo.is_empty() { 17 } else { 19 });
    let mut page = Page::new(state, area.width.saturating_sub(4));
    page.say(
        Role::Text,
        "oraculum tests a scanner's findings against the code, and shows the input that proves each real one.",
    );
    for (purpose, command) in [
        ("Open a scan, SARIF or VulnHunterX, of a checkout:", "oraculum scan.sarif --source path/to/checkout"),
        ("Or try it on a bundled application:", "oraculum demo"),
        ("Or explore a C library, with no scan:", "oraculum --lang c --source path/to/checkout"),
        ("Earlier work is under the --output-dir that it was given:", "oraculum --output-dir DIR"),
    ] {
        page.heading(purpose);
        page.item("  ", Role::Key, command);
    }
    if !state.repo.is_empty() {
        page.gap();
        page.offer(Action::TestLine, "adds a finding of your own");
    }
    let title = if state.repo.is_empty() { "Nothing is stored here yet" } else { "The scan has no findings" };
    draw_frame(state, frame, area, Framing::titled(&page, title), true);
    draw_rows(frame, area.inner(Margin::new(2, 1)), &page.rows);
}
