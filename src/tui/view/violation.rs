//! The stream of violations, and the evidence for one.

use super::text::{Spans, clock, tail, width_of};
use super::{Framing, Page};
use crate::domain::{Proof, Record, Violation};
use crate::tui::action::Action;
use crate::tui::settings::Role;

/// Characters of a long value that are shown on each side of the injected part.
const SURROUNDINGS: usize = 160;
const MAX_HEX_BYTES: usize = 512;

pub fn stream(page: &mut Page, height: usize) -> Framing {
    let state = page.state;
    let stream = &state.stream;
    let window = stream.cursor.window(stream.sightings.len(), height);
    let kinds = stream.sightings[window.clone()].iter().map(|one| state.list.items[one.item].kind().len());
    let kind_width = kinds.max().unwrap_or(0).min(page.width / 5);
    for position in window {
        let sighting = &stream.sightings[position];
        let (item, proof, width) = (&state.list.items[sighting.item], &sighting.violation.proof, page.width / 4);
        let spans = [
            page.cell(Role::Muted, sighting.after.map_or("saved".into(), clock), 5),
            page.cell(Role::Info, item.kind(), kind_width),
            page.cell(Role::Text, tail(&item.place(), width), width),
            vec![page.span(Role::Danger, &proof.probe), page.span(Role::Muted, " → ")],
            vec![page.span(Role::Text, proof.sink_value.chars().take(page.width).collect::<String>())],
        ];
        page.row(spans.concat(), position == stream.cursor.at);
    }
    if stream.sightings.is_empty() {
        page.say(Role::Muted, "None yet. Each appears here once it has been replayed in a fresh process.");
    }
    let mut framing = Framing::titled(page, format!("Violations {}", stream.sightings.len()));
    framing.footer = match stream.paused {
        Some(new) => {
            vec![page.span(Role::Warning, format!("paused, {new} new; {} follows", state.key(Action::Bottom)))]
        }
        None => vec![page.span(Role::Muted, "following")],
    };
    framing.with_window(stream.cursor.top, stream.sightings.len())
}

pub fn selected(page: &mut Page) -> Framing {
    let state = page.state;
    let Some(sighting) = state.stream.selected() else { return Framing::titled(page, "Violation") };
    let (item, proof) = (&state.list.items[sighting.item], &sighting.violation.proof);
    page.say(Role::Heading, format!("{}, through {}", proof.summary, proof.slot));
    if let Some(record) = item.record() {
        evidence(page, &sighting.violation, record);
    }
    Framing::titled(page, format!("Violation of {}", item.name())).with_footer(page, "replayed")
}

pub fn evidence(page: &mut Page, violation: &Violation, record: &Record) {
    let proof = &violation.proof;
    page.labelled("at sink", marked(page, proof));
    let (start, end) = changed_in_harmless(proof);
    page.labelled("harmless", in_three(page, &proof.harmless_value, (start, end), Role::Heading).concat());
    // With its own backslashes doubled, an escape in it can mean only one thing.
    let is_escaped = violation.inputs.probe["base64"].is_string();
    let input = if is_escaped { proof.probe.clone() } else { proof.probe.replace('\\', "\\\\") };
    page.labelled("input", vec![page.span(Role::Danger, input)]);
    let per_row = if page.width >= 58 { 16 } else { 8 };
    let exact = crate::lang::c::runner::input_of(&violation.inputs.probe);
    let bytes = exact.as_deref().unwrap_or(proof.probe.as_bytes());
    let hex = |row: &[u8]| row.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ");
    let rest = bytes.len().checked_sub(MAX_HEX_BYTES + 1).map(|more| format!("and {} more", more + 1));
    page.field("hex", bytes[..bytes.len().min(MAX_HEX_BYTES)].chunks(per_row).map(hex).chain(rest));
    let steps = violation.outline();
    if !steps.is_empty() {
        page.field("steps", steps);
    }
    page.field("request", proof.request.lines());
    page.field("trace", proof.trace.iter().map(|frame| format!("{}:{} in {}", frame.file, frame.line, frame.function)));
    let assumed = record.spec().into_iter().flat_map(|spec| &spec.assumptions).chain(&proof.assumptions);
    let assumed: Vec<_> = assumed.map(String::as_str).collect();
    page.field("assumes", if assumed.is_empty() { vec!["nothing"] } else { assumed });
    let provenance = &violation.provenance;
    let commit = provenance.commit.iter().map(|commit| format!(", commit {commit:.12}"));
    let changed = (provenance.modified == Some(true)).then(|| " with changes".to_owned());
    page.field(
        "ran on",
        [format!("{}{}", provenance.platform(record.language), commit.chain(changed).collect::<String>())],
    );
}

/// The marks show the injected part where there is no colour.
fn marked(page: &Page, proof: &Proof) -> Spans {
    let [before, injected, after] = in_three(page, &proof.sink_value, proof.injected, Role::Injected);
    let is_empty = width_of(&injected) == 0;
    let mark = |sign| Spans::from_iter((!is_empty).then(|| page.span(Role::Danger, sign)));
    [before, mark("«"), injected, mark("»"), after].concat()
}

/// The part of the harmless value that stands where the injected part does.
fn changed_in_harmless(proof: &Proof) -> (usize, usize) {
    let (start, end) = proof.injected;
    let common_end = proof.sink_value.chars().count().saturating_sub(end);
    (start, proof.harmless_value.chars().count().saturating_sub(common_end))
}

/// What is before the range of characters, in it, and after it.
fn in_three(page: &Page, value: &str, (start, end): (usize, usize), role: Role) -> [Spans; 3] {
    let characters: Vec<_> = value.chars().collect();
    let end = end.min(characters.len());
    let start = start.min(end);
    let (first, last) = (start.saturating_sub(SURROUNDINGS), (end + SURROUNDINGS).min(characters.len()));
    let part = |role, range: std::ops::Range<usize>| page.span(role, characters[range].iter().collect::<String>());
    let ellipsis = |is_cut| page.span(Role::Muted, if is_cut { "…" } else { "" });
    [
        vec![ellipsis(first > 0), part(Role::Text, first..start)],
        vec![part(role, start..end)],
        vec![part(Role::Text, end..last), ellipsis(last < characters.len())],
    ]
}
