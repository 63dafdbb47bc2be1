//! Writes the harness. Text from findings and source appears only inside string literals or escaped comments.

use crate::domain::text::printable;
use crate::domain::{Entry, Finding, OracleSpec, Sink, Site, Slot};

const WIDTH: usize = 80;

/// A Python expression that is written on one line if it fits.
enum Code {
    Atom(String),
    Group { open: String, items: Vec<Code>, close: char },
}

pub fn render(finding: &Finding, spec: &OracleSpec) -> String {
    let title = spec.sink.weakness.profile().title;
    let about =
        format!("{}{} at {} ({}).", title[..1].to_uppercase(), &title[1..], finding.place(), finding.reported.rule_id);
    let mut options = vec![atom("entries"), atom("sink"), atom("oracle")];
    for (name, texts) in [("dictionary", &spec.dictionary), ("encodings", &spec.encodings), ("seeds", &spec.seeds)] {
        options.extend(
            (!texts.is_empty()).then(|| list(&format!("{name}="), texts.iter().map(|text| atom(string(text))))),
        );
    }
    let remarks = spec
        .assumptions
        .iter()
        .map(|text| format!("Assumes {text}."))
        .chain(spec.notes.iter().map(|text| format!("Note: {text}")));
    let body = [
        remarks.map(|remark| comment(&remark)).collect::<String>()
            + &list("entries = ", spec.entries.iter().map(entry)).written(0),
        sink(&spec.sink).written(0),
        comment(&format!("Fires when {}.", spec.violation))
            + &format!("oracle = oracles.{}(strategy={})", spec.oracle, string(spec.strategy.name())),
        call("harness = Harness", options).written(0),
    ]
    .join("\n\n");
    let is_route = |entry: &Entry| matches!(entry, Entry::Route { .. });
    let has_slots = |(Entry::Route { slots, .. } | Entry::Function { slots, .. }): &Entry| !slots.is_empty();
    let imports = [
        ("Harness", true),
        ("Sink", true),
        ("call", spec.sink.all_sites().any(|site| site.callee.is_some())),
        ("function", !spec.entries.iter().all(is_route)),
        ("oracles", true),
        ("route", spec.entries.iter().any(is_route)),
        ("slot", spec.entries.iter().any(has_slots)),
        ("value", spec.sink.all_sites().any(|site| site.callee.is_none())),
    ];
    let imports: Vec<_> = imports.into_iter().filter_map(|(name, is_used)| is_used.then_some(name)).collect();
    format!(
        r#"""{}""

import sys

from oraculum_runtime import {}

{body}


def TestOneInput(data: bytes) -> None:
    harness.test_one_input(data)


if __name__ == "__main__":
    import atheris

    atheris.Setup(sys.argv + harness.prepare(), TestOneInput)
    atheris.Fuzz()
"#,
        string(&about),
        imports.join(", "),
    )
}

fn entry(entry: &Entry) -> Code {
    let slot = |slot: &Slot| atom(format!("slot({}, {})", string(&slot.kind), string(&slot.name)));
    let (name, mut items, slots) = match entry {
        Entry::Route { method, path, app, view, slots, .. } => {
            let mut items = vec![atom(string(method)), atom(string(path)), atom(format!("app={}", string(app)))];
            items.extend(view.iter().map(|view| atom(format!("view={}", string(view)))));
            ("route", items, slots)
        }
        Entry::Function { target, slots } => ("function", vec![atom(string(target))], slots),
    };
    items.extend((!slots.is_empty()).then(|| list("slots=", slots.iter().map(slot))));
    call(name, items)
}

fn sink(sink: &Sink) -> Code {
    let site = |keyword: &str, site: &Site| {
        let [line, column, end_line, end_column] = site.span;
        let mut items = vec![atom(string(&site.file)), atom(format!("({line}, {column}, {end_line}, {end_column})"))];
        items.extend(site.callee.iter().map(|callee| atom(string(callee))));
        call(&format!("{keyword}{}", if site.callee.is_some() { "call" } else { "value" }), items)
    };
    let mut items: Vec<_> = sink.sites.iter().map(|one| site("", one)).collect();
    items.extend(sink.capture.receiver.then(|| atom("argument=\"receiver\"")));
    items.extend(sink.capture.argument.map(|position| atom(format!("argument={position}"))));
    items.extend(sink.capture.keyword.iter().map(|keyword| atom(format!("keyword={}", string(keyword)))));
    items.extend(sink.within.iter().map(|one| site("within=", one)));
    items.extend(sink.built_at.iter().map(|one| site("built_at=", one)));
    items.extend(sink.returns.iter().map(|literal| atom(format!("returns={}", string(literal)))));
    call("sink = Sink", items)
}

fn atom(text: impl Into<String>) -> Code {
    Code::Atom(text.into())
}

fn call(name: &str, items: Vec<Code>) -> Code {
    Code::Group { open: format!("{name}("), items, close: ')' }
}

fn list(prefix: &str, items: impl Iterator<Item = Code>) -> Code {
    Code::Group { open: format!("{prefix}["), items: items.collect(), close: ']' }
}

impl Code {
    fn flat(&self) -> String {
        match self {
            Self::Atom(text) => text.clone(),
            Self::Group { open, items, close } => {
                format!("{open}{}{close}", items.iter().map(Self::flat).collect::<Vec<_>>().join(", "))
            }
        }
    }

    fn written(&self, indent: usize) -> String {
        let flat = self.flat();
        match self {
            Self::Group { open, items, close } if indent + flat.chars().count() >= WIDTH => {
                let margin = " ".repeat(indent);
                let lines: String =
                    items.iter().map(|item| format!("{margin}    {},\n", item.written(indent + 4))).collect();
                format!("{open}\n{lines}{margin}{close}")
            }
            _ => flat,
        }
    }
}

/// The escapes that [`printable`] writes are Python's too.
fn string(text: &str) -> String {
    format!("\"{}\"", printable(&text.replace('\\', "\\\\").replace('"', "\\\"")))
}

fn comment(text: &str) -> String {
    let mut lines = vec!["#".to_owned()];
    for word in printable(text).split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() == 1 || line.chars().count() + word.chars().count() < WIDTH => {
                *line += &format!(" {word}")
            }
            _ => lines.push(format!("# {word}")),
        }
    }
    lines.join("\n") + "\n"
}
