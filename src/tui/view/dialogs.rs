//! Menus, questions and lines of input.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use tui_input::Input;

use super::text::{Spans, cut, justified, width_of};
use super::{Framing, Page, clear, draw_frame, draw_rows, form, repeater, signs};
use crate::domain::StageState;
use crate::domain::text::counted;
use crate::tui::layout;
use crate::tui::settings::Role;
use crate::tui::state::{Choice, Dialog, Menu, Prompt, Question, Screen, State};

pub fn draw(state: &State, frame: &mut Frame) {
    let page = Page::new(state, state.size.width);
    let status = layout::bands(state).status;
    match &state.dialog {
        None => {}
        Some(Dialog::Search { input, .. }) => {
            draw_input(&page, frame, status, vec![page.span(Role::Key, " / ")], input, "");
        }
        // On the status row, so that the evidence stays in sight while the note is written.
        Some(Dialog::Verdict { items, verdict, note, .. }) => {
            let subject = match state.list.sinks.only(items) {
                Some(lead) => format!("#{}", state.list.items[lead].row.id),
                None => counted(items.len(), "finding"),
            };
            let prompt = page.span(signs::verdict(*verdict).0, format!(" {subject}: {verdict}."));
            draw_input(&page, frame, status, vec![prompt, page.span(Role::Key, " Note: ")], note, "optional");
        }
        Some(Dialog::Prompt { purpose, input }) => {
            let usual = format!("{}, unless you type another number", state.exploring.budget);
            let (prompt, placeholder) = match purpose {
                Prompt::Budget => (" Seconds to explore for: ", usual.as_str()),
                Prompt::Requests => (" Open: ", "a file of curl lines, a HAR file, or a request as text"),
                Prompt::Scan => (" Scan to read: ", "a file or folder; with none, Bandit is run"),
                Prompt::Find if state.screen == Screen::Source => (" Find: ", "text, a line's number, or file:line"),
                Prompt::Find => (" Find: ", "text in the reply"),
            };
            draw_input(&page, frame, status, vec![page.span(Role::Key, prompt)], input, placeholder);
        }
        Some(Dialog::Request(editor)) => repeater::place_cursor(state, frame, editor),
        Some(Dialog::Menu(menu)) => draw_menu(state, frame, menu),
        Some(Dialog::Override(form)) => form::draw(state, frame, form),
        Some(Dialog::Confirm(question)) => draw_question(state, frame, question),
    }
}

pub fn open_box(state: &State, frame: &mut Frame, area: Rect, framing: Framing) {
    clear(state, frame, area);
    draw_frame(state, frame, area, framing, true);
}

/// Scrolls to keep the cursor in sight, and puts the terminal's cursor there.
pub fn draw_input(page: &Page, frame: &mut Frame, area: Rect, prompt: Spans, input: &Input, placeholder: &str) {
    let (indent, room) = (width_of(&prompt), usize::from(area.width).saturating_sub(width_of(&prompt)));
    let column = page.span(Role::Text, input.value().chars().take(input.cursor()).collect::<String>()).width();
    let skipped = (column + 2).saturating_sub(room).min(column);
    let text = if input.value().is_empty() {
        page.span(Role::Muted, placeholder)
    } else {
        page.span(Role::Text, input.value())
    };
    clear(page.state, frame, area);
    draw_rows(frame, area, &[[prompt, cut(vec![text], skipped, room)].concat().into()]);
    frame.set_cursor_position((area.x + (indent + column - skipped) as u16, area.y));
}

fn draw_menu(state: &State, frame: &mut Frame, menu: &Menu) {
    let (area, choices) = layout::menu(state, menu);
    let mut page = Page::new(state, choices.width);
    for position in menu.cursor.window(menu.shown.len(), choices.height.into()) {
        let entry = &menu.entries[menu.shown[position]];
        let sign = page.span(Role::Key, if is_in_effect(state, &entry.choice) { "✓" } else { " " });
        let left = vec![sign, page.span(Role::Text, format!(" {}", entry.label))];
        let row =
            justified(left, vec![page.span(Role::Key, format!(" {} ", entry.aside))], page.width.saturating_sub(1));
        page.row(row.spans, position == menu.cursor.at);
    }
    if menu.shown.is_empty() {
        page.say(Role::Muted, " Nothing matches.");
    }
    let position = format!("{}/{}", (menu.cursor.at + 1).min(menu.shown.len()), menu.shown.len());
    open_box(state, frame, area, Framing::titled(&page, menu.title).with_footer(&page, position));
    draw_rows(frame, choices, &page.rows);
    if menu.is_help() {
        draw_rows(frame, Rect { y: choices.bottom() + 1, height: 4, ..choices }, &legend(&page).map(Into::into));
    }
    let prompt = vec![page.span(Role::Key, " > ")];
    draw_input(&page, frame, Rect { y: area.y + 1, height: 1, ..choices }, prompt, &menu.input, "type to search");
}

fn is_in_effect(state: &State, choice: &Choice) -> bool {
    match choice {
        Choice::Run(_) | Choice::Report(_) | Choice::Weakness(_) | Choice::File(_) => false,
        Choice::Sort(order) => *order == state.list.order,
        Choice::Group(grouping) => *grouping == state.list.grouping,
        Choice::Theme(position) => *position == state.settings.theme,
        Choice::Term(term) => state.list.filter.split_whitespace().any(|word| word == term),
    }
}

fn legend(page: &Page) -> [Spans; 4] {
    let entry = |(role, sign): signs::Sign, meaning: &str| {
        [page.span(role, format!(" {sign}")), page.span(Role::Muted, format!(" {meaning} "))]
    };
    let stages = [
        entry(signs::stage(StageState::Done), "stage done"),
        entry(signs::stage(StageState::Stale), "stale"),
        entry((Role::Key, "*"), "overridden"),
        entry((Role::Text, "R F A"), "real, false, accepted"),
    ];
    let details: Vec<_> = signs::legend().map(|(sign, name)| entry(sign, name)).collect();
    let (at_sink, short_of_it) = details.split_at(details.len() / 2);
    let access =
        [entry((Role::Text, "a u c A"), "anonymous, user, caller, admin"), entry((Role::Danger, "!"), "once proved")];
    [at_sink.concat(), short_of_it.concat(), access.concat(), stages.concat()]
}

fn draw_question(state: &State, frame: &mut Frame, question: &Question) {
    let (title, text) = match question {
        Question::Quit if state.expedition().is_some_and(|going| going.then_quits) => {
            ("Quit at once?", "The harnesses are not stored yet, and would be lost. The flaws are kept.".into())
        }
        Question::Quit if state.expedition().is_some() => {
            ("Quit?", "This stops exploring and any other job, and stores the harnesses first.".into())
        }
        Question::Quit if state.is_remote => {
            ("Quit?", "The workers go on. Test the same findings later to attach again.".into())
        }
        Question::Quit => {
            let jobs = counted(state.jobs.active().count(), "job");
            ("Quit?", format!("This cancels {jobs}. Finished results, and violations already shown, are kept."))
        }
        Question::ReplaceEdits(_, edited) => {
            let edits = counted(*edited, "edited harness file");
            ("Replace your edits?", format!("This replaces {edits}. Each edit stays among the revisions."))
        }
    };
    let area = layout::dialog(state, 48, 6);
    let mut page = Page::new(state, area.width.saturating_sub(4));
    page.say(Role::Text, text);
    open_box(state, frame, area, Framing::titled(&page, title).with_footer(&page, "y yes, n no"));
    draw_rows(frame, area.inner(Margin::new(2, 2)), &page.rows);
}
