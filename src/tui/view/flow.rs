//! The source around one step of the data flow, with every step numbered in the margin.

use super::text::{tail, width_of};
use super::{Framing, Page, current_record};
use crate::domain::FlowStep;
use crate::tui::action::Action;
use crate::tui::settings::Role;
use crate::tui::state::{Pane, State, Text, Tokens};

fn lines_of<'a>(state: &'a State, step: &FlowStep) -> Option<&'a Result<Vec<Tokens>, String>> {
    state.listings.get(&Text::File(step.file.clone())).map(|listing| &listing.lines)
}

pub fn scroll_limits(state: &State) -> (isize, isize) {
    let (steps, at) = state.flow();
    let limits = |step: &FlowStep| {
        let length = lines_of(state, step)?.as_ref().ok()?.len() as isize;
        Some(((1 - step.line as isize).min(0), (length - step.line as isize).max(0)))
    };
    steps.get(at).and_then(limits).unwrap_or((0, 0))
}

pub fn source(page: &mut Page, height: usize) -> Framing {
    let (steps, at) = page.state.flow();
    let Some((record, step)) = current_record(page).map(|record| (record, steps.get(at))) else {
        return Framing::titled(page, "Data flow");
    };
    let Some(step) = step else {
        page.say(Role::Warning, format!("{} is not in the source.", record.finding.place()));
        return Framing::titled(page, "Data flow");
    };
    let mut framing = Framing::titled(page, format!("Data flow {}/{} ", at + 1, steps.len()));
    let room = page.width.saturating_sub(width_of(&framing.title) + 2);
    framing.title.push(page.span(Role::Muted, tail(&format!("{}:{}", step.file, step.line), room)));
    if let Some(function) = record.finding.context.function.as_ref().filter(|_| at + 1 == steps.len()) {
        framing = framing.with_footer(page, format!("in {}", function.name));
    }
    if page.state.loaded().is_some_and(|loaded| loaded.is_misplaced) {
        let advice = format!("! lines may have moved; {} finds them", page.state.key(Action::Classify));
        framing.footer = vec![page.span(Role::Warning, advice)];
    }
    match lines_of(page.state, step) {
        Some(Ok(lines)) => {
            let first = window(page, lines, &steps, at, height);
            return framing.with_window(first, lines.len());
        }
        Some(Err(why)) => page.item("! ", Role::Danger, why),
        None => {}
    }
    // Without the file, there are still the lines that were stored with the finding.
    for (position, FlowStep { line, code, .. }) in steps.iter().enumerate() {
        add_line(page, (*line as usize, 4), Some(position), position == at, &vec![(Role::Text, code.clone())]);
    }
    framing
}

/// Lays out only what is in sight, since a file can be long. Gives about which line is first.
fn window(page: &mut Page, lines: &[Tokens], steps: &[FlowStep], at: usize, height: usize) -> usize {
    let step = &steps[at];
    let middle = (step.line as usize).saturating_add_signed(page.state.scroll(Pane::Flow));
    let middle = middle.min(lines.len()).max(1);
    let digits = lines.len().to_string().len();
    let mut middle_rows = 0..0;
    for number in middle.saturating_sub(height).max(1)..=(middle + height).min(lines.len()) {
        let is_current = number == step.line as usize;
        let here = steps.iter().position(|other| other.file == step.file && other.line as usize == number);
        let first = page.rows.len();
        add_line(page, (number, digits), if is_current { Some(at) } else { here }, is_current, &lines[number - 1]);
        if number == middle {
            middle_rows = first..page.rows.len();
        }
    }
    // What leads to a step is above it, so most of the room goes there.
    let above = height.saturating_sub(middle_rows.len()) * 3 / 4;
    page.rows.drain(..middle_rows.start.saturating_sub(above).min(page.rows.len().saturating_sub(height)));
    middle.saturating_sub(above + 1)
}

fn add_line(page: &mut Page, (number, digits): (usize, usize), step: Option<usize>, is_current: bool, tokens: &Tokens) {
    let sign = match step {
        _ if is_current => "▶".to_owned(),
        Some(position @ ..9) => (position + 1).to_string(),
        Some(_) => "•".to_owned(),
        None => " ".to_owned(),
    };
    let role = if step.is_some() { Role::Text } else { Role::Muted };
    let first = page.rows.len();
    page.code(
        vec![page.span(role, format!("{number:>digits$} ")), page.span(Role::Key, sign + " ")],
        page.tokens(tokens),
    );
    if is_current {
        page.shade_from(first, Role::CurrentLine);
    }
}
