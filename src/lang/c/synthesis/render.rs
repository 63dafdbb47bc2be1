//! Writes a design as a libFuzzer program that needs nothing but the library.

use super::design::Held;
use super::script::{Call, Script};
use super::{ApiCase, Design, Order};
use crate::lang::c::source::words::identifiers;

const HELPERS: &str = include_str!("helpers.c");
/// An error in the clean-up must not begin the clean-up again.
const LANDING: &str = "    volatile int errors = 0;
    if (setjmp($)) {
        if (!errors++) goto done;
        fuzz_end();
        return 0;
    }
";
const MAX_LITERAL_LENGTH: usize = 200;

pub fn render(design: &Design) -> String {
    let mut stubs: Vec<&str> = Vec::new();
    let mut held: Vec<&Held> = Vec::new();
    for form in design.cases().map(ApiCase::form) {
        form.stubs.iter().for_each(|stub| stubs.extend((!stubs.contains(&stub.as_str())).then_some(stub.as_str())));
        form.companions.iter().for_each(|one| held.extend((!held.contains(&one)).then_some(one)));
    }
    held.extend(&design.subject);
    held.sort_by_key(|one| one.is_part);
    let cases = |cases: &[ApiCase]| -> String {
        cases
            .iter()
            .map(|case| case_text(case, design.steps.iter().any(|step| step.needs == Some(case.number))))
            .collect()
    };
    let has_first = design.steps.iter().any(|step| step.order == Order::First);
    let mut body = String::new();
    if !design.start_up.is_empty() {
        body += &format!(
            "    static int is_ready;\n    if (!is_ready) {{ is_ready = 1; {} }}\n",
            design.start_up.join(" ")
        );
    }
    body.extend(held.iter().flat_map(|one| one.declaration.lines()).map(|line| format!("    {line}\n")));
    body.extend(cases(&design.steps).contains("has_run[").then_some("    char has_run[256] = {0};\n"));
    body.extend(has_first.then_some("    int is_under_way = 0;\n"));
    body += "    fuzz_begin(data, size);\n";
    let steps = format!("        switch (fuzz_byte(0)) {{\n{}        }}\n", cases(&design.steps));
    let steps = steps + if has_first { "        is_under_way = 1;\n" } else { "" };
    match &design.subject {
        Some(subject) => {
            body += &format!(
                "    switch (fuzz_byte(0)) {{\n{}    }}\n    if (!{}) goto done;\n",
                cases(&design.constructors),
                subject.test
            );
            body.extend(design.landing.iter().map(|landing| LANDING.replace('$', landing)));
            body.extend(
                (!design.steps.is_empty())
                    .then(|| format!("    fuzz_turns = 0;\n    while (fuzz_next()) {{\n{steps}    }}\n")),
            );
        }
        None => body += &format!("    do {{\n{steps}    }} while (fuzz_next());\n"),
    }
    body.extend(body.contains("goto done").then_some("done:\n"));
    body.extend(held.iter().rev().filter_map(|one| Some(format!("    if ({}) {}\n", one.test, one.release.as_ref()?))));
    body.extend(
        body.contains("fuzz_stream(")
            .then_some("    while (fuzz_stream_count) fclose(fuzz_streams[--fuzz_stream_count]);\n"),
    );
    body.extend(
        body.contains("fuzz_descriptor(")
            .then_some("    while (fuzz_descriptor_count) close(fuzz_descriptors[--fuzz_descriptor_count]);\n"),
    );
    let stubs: String = stubs.iter().map(|stub| format!("{stub}\n\n")).collect();
    let code = format!(
        "{stubs}int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {{\n{body}    fuzz_end();\n    return 0;\n}}\n"
    );
    let includes: String = design.headers.iter().map(|header| format!("#include \"{header}\"\n")).collect();
    let heading = format!("/* Harness `{}`: {}. */", design.name, design.purpose);
    format!("{heading}\n{}", with_helpers(&format!("{includes}\n"), &code))
}

pub fn with_helpers(includes: &str, code: &str) -> String {
    let (system, helpers) = HELPERS.split_once("\n\n").unwrap_or_default();
    format!("{system}\n\n{includes}{}{code}", needed(helpers, code))
}

/// The case that a line of a rendered harness belongs to.
pub fn case_at_line(harness: &str, line: u32) -> Option<u8> {
    let number = |line: &str| line.trim().strip_prefix("case ")?.strip_suffix(": {")?.parse().ok();
    harness.lines().take(line as usize).filter_map(number).last()
}

/// The lines of a harness, from 0, that are our helpers as we wrote them.
pub fn helper_lines(harness: &str) -> Option<std::ops::Range<usize>> {
    let start = harness.lines().position(|line| line.starts_with("/* An input is data"))?;
    let is_ours = |paragraph: &&str| HELPERS.trim_end().split("\n\n").any(|own| own == *paragraph);
    let paragraphs = harness[harness.find("/* An input is data")?..].split("\n\n").take_while(is_ours);
    Some(start..start + paragraphs.map(|paragraph| paragraph.lines().count() + 1).sum::<usize>().saturating_sub(1))
}

/// The paragraphs of helpers that the code uses, at first or second hand. Each uses only earlier ones.
fn needed(helpers: &str, code: &str) -> String {
    let mut kept = String::new();
    for paragraph in helpers.trim_end().rsplit("\n\n") {
        let heads = paragraph.lines().filter(|line| line.starts_with("static ") || line.starts_with("#define "));
        let mut defined = heads.filter_map(|line| {
            identifiers(line).find(|word| word.to_lowercase().starts_with("fuzz_") && *word != "fuzz_span")
        });
        if defined.any(|name| identifiers(code).chain(identifiers(&kept)).any(|word| word == name)) {
            kept = format!("{paragraph}\n\n{kept}");
        }
    }
    kept
}

pub(super) fn case_text(case: &ApiCase, is_needed: bool) -> String {
    let number = case.number;
    let mut lines: Vec<String> = case.needs.iter().map(|needed| format!("if (!has_run[{needed}]) break;")).collect();
    lines.extend((case.order == Order::First).then(|| format!("if (is_under_way || has_run[{number}]) continue;")));
    lines.extend(case.form().lines.iter().cloned());
    lines.extend((is_needed || case.order == Order::First).then(|| format!("has_run[{number}] = 1;")));
    lines.push(match case.order {
        Order::Any => "break;".into(),
        Order::First => "continue;".into(),
        Order::Last => "goto done;".into(),
    });
    let lines: String = lines.iter().map(|line| format!("            {line}\n")).collect();
    format!("        case {number}: {{\n{lines}        }}\n")
}

fn literal(bytes: &[u8]) -> String {
    let shown = |byte: &u8| match byte {
        b'"' | b'\\' | b'\n' | b'\t' | b'\r' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let rest =
        if bytes.len() > MAX_LITERAL_LENGTH { format!(" /* of {} bytes */", bytes.len()) } else { String::new() };
    format!("\"{}\"{rest}", bytes.iter().take(MAX_LITERAL_LENGTH).map(shown).collect::<String>())
}

/// The calls that an input makes, with their values, for a person to read.
pub fn listing(design: &Design, script: &Script) -> String {
    let mut lines = Vec::new();
    for (position, call) in script.calls.iter().enumerate() {
        let Some(case) = design.case_at(position, call) else { continue };
        lines.extend(
            (call.times() > 1 && position >= design.first_step()).then(|| format!("/* {} times: */", call.times())),
        );
        let acts = |line: &&String| {
            !line.ends_with("goto done;") && !line.ends_with("goto done; }") && !line.ends_with("break;")
        };
        lines.extend(case.form().lines.iter().filter(acts).map(|line| with_values(line, case, call, &script.data)));
    }
    lines.extend(design.subject.iter().filter_map(|subject| subject.release.clone()));
    lines.join("\n")
}

fn with_values(line: &str, case: &ApiCase, call: &Call, data: &[u8]) -> String {
    let mut line = line.replace("(-1)", &format!("({})", literal(data)));
    for (index, (number, raw)) in case.form().numbers.iter().zip(call.numbers).enumerate() {
        line = line.replace(&number.expression(index), &number.value(raw));
    }
    for index in 0..case.form().fields.len() {
        let bytes = call.field(index, data);
        let text = literal(bytes.split(|byte| *byte == 0).next().unwrap_or_default());
        line = line
            .replace(&format!("fuzz_text({index})"), &text)
            .replace(&format!("fuzz_spare({index},"), &format!("fuzz_spare({text},"));
        line = line.replace(&format!("fuzz_string({index})"), &format!("fuzz_string({text})"));
        line = line.replace(&format!("fuzz_bytes({index})"), &format!("{{{}, {}}}", literal(bytes), bytes.len()));
    }
    line.replace("(0 ? NULL : ", "(").replace(" 0 ? NULL : ", " ").replace("fuzz_room(0)", "fuzz_room(4096)")
}
