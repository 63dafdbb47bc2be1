//! Derives how input flows to a sink, and what the code does to it on the way.

use std::collections::HashSet;

use ruff_text_size::TextRange;

use super::callers::Link;
use super::module::{Module, Statement, StatementKind};
use super::project::Project;
use crate::domain::text::abridged;
use crate::domain::{FlowStep, Sink};

const MAX_GUARDS: usize = 16;
const MAX_GUARD_LENGTH: usize = 64;
const DECODERS: &[(&str, &str)] = &[
    ("base64.b64decode", "base64"),
    ("base64.standard_b64decode", "base64"),
    ("base64.decodebytes", "base64"),
    ("binascii.a2b_base64", "base64"),
    ("base64.urlsafe_b64decode", "base64url"),
    ("base64.b32decode", "base32"),
    ("binascii.unhexlify", "hex"),
    ("bytes.fromhex", "hex"),
    ("urllib.parse.unquote", "url"),
    ("urllib.parse.unquote_plus", "url"),
    ("html.unescape", "html"),
    ("zlib.decompress", "zlib"),
    ("gzip.decompress", "gzip"),
    ("json.loads", "json"),
];

#[derive(Default)]
pub struct Slice {
    pub steps: Vec<FlowStep>,
    pub guards: Vec<String>,
    pub encodings: Vec<String>,
    /// Why the input may be harmless by the time that it arrives.
    pub doubts: Vec<String>,
}

/// `chain` runs from the entry down to the flagged function.
pub fn slice(project: &Project, chain: &[Link], sink: &Sink) -> Slice {
    let mut slice = Slice::default();
    for (index, link) in chain.iter().enumerate() {
        let module = &project.modules[link.function.module];
        let is_last = index + 1 == chain.len();
        let end = if is_last { watched_range(module, link, sink) } else { link.toward };
        let (statements, has_input) = feeding(project, link, end);
        if is_last && !has_input && !sink.weakness.is_observed() {
            slice.doubts.push(format!("no input is seen to reach `{}`", abridged(&module.text[end], 50)));
        }
        for range in statements.iter().map(|statement| statement.range).chain([end]) {
            slice.add_step(module, range);
            slice.read_calls(project, link, range, sink);
        }
        let scope = &module.scopes[link.function.scope];
        let before_sink = TextRange::new(scope.body_start.min(end.end()), end.end());
        // Those nearest the sink first.
        for constant in module.constants_in(before_sink).rev().filter(|one| one.is_in_condition && one.key_of.is_none())
        {
            let is_useful =
                (1..=MAX_GUARD_LENGTH).contains(&constant.text.len()) && !slice.guards.contains(&constant.text);
            if is_useful && slice.guards.len() < MAX_GUARDS {
                slice.guards.push(constant.text.clone());
            }
        }
    }
    for site in sink.sites.iter().take(1) {
        if let Some((module, range)) = project.module(&site.file).and_then(|one| Some((one, one.range_of_site(site)?)))
        {
            let last = slice
                .steps
                .last()
                .filter(|step| step.file == site.file && (site.span[0]..=site.span[2]).contains(&step.line));
            if last.is_none() {
                slice.add_step(module, range);
            }
        }
    }
    slice.encodings.reverse();
    slice
}

impl Slice {
    fn add_step(&mut self, module: &Module, range: TextRange) {
        let line = module.line_of(range.start());
        let step = FlowStep { file: module.file.clone(), line, code: abridged(module.line_text(line), 200) };
        if self.steps.last() != Some(&step) {
            self.steps.push(step);
        }
    }

    fn read_calls(&mut self, project: &Project, link: &Link, range: TextRange, sink: &Sink) {
        let module = &project.modules[link.function.module];
        let mut calls: Vec<_> = module.calls_in(range).collect();
        calls.sort_by_key(|call| call.range.end());
        for call in calls {
            let name = project.resolve_call(link.function.module, call).name;
            self.encodings.extend(
                DECODERS.iter().find(|(decoder, _)| *decoder == name).map(|(_, encoding)| (*encoding).to_owned()),
            );
            if sink.weakness.is_sanitised_by(&name) {
                self.doubts.push(format!(
                    "`{}` on line {} may make the input harmless",
                    call.chain,
                    module.line_of(call.range.start())
                ));
            }
        }
    }
}

/// The expression in the flagged function whose value matters.
fn watched_range(module: &Module, link: &Link, sink: &Sink) -> TextRange {
    let function = module.scopes[link.function.scope].range;
    let in_function = |site| module.range_of_site(site).filter(|range| function.contains_range(*range));
    let mut here = sink.within.iter().chain(&sink.sites).chain(&sink.built_at).filter(|site| site.file == module.file);
    let Some(range) = here.find_map(in_function) else { return link.toward };
    let call = module.call_spanning(range).filter(|_| sink.within.is_none() && sink.is_call());
    let argument = call.and_then(|call| call.argument(sink.capture.argument, sink.capture.keyword.as_deref()));
    argument.map_or(range, |argument| argument.range)
}

/// The statements that carry input to the expression, in order, and whether any input gets there.
fn feeding<'a>(project: &'a Project, link: &Link, end: TextRange) -> (Vec<&'a Statement>, bool) {
    let module = &project.modules[link.function.module];
    let scope = &module.scopes[link.function.scope];
    let earlier = || module.statements_of(link.function.scope).filter(|one| one.range.end() <= end.start());
    let mut tainted: HashSet<&str> = scope.parameters.iter().map(String::as_str).chain(["request"]).collect();
    let holds_input = |range, tainted: &HashSet<&str>| {
        // A function of the project's own may read the request itself, and an attribute may hold anything.
        let mut helpers =
            module.calls_in(range).filter_map(|call| project.resolve_call(link.function.module, call).definition);
        module.reads(range).any(|name| tainted.contains(name) || name.starts_with("self."))
            || helpers.any(|helper| {
                let source = &project.modules[helper.module];
                source.reads(source.scopes[helper.scope].range).any(|name| name == "request")
            })
    };
    let mut carrying = HashSet::new();
    for statement in earlier() {
        if holds_input(statement.range, &tainted) {
            carrying.insert(statement.range);
            tainted.extend(statement.targets.iter().map(String::as_str));
        } else if statement.kind == StatementKind::Assign && statement.block.contains_range(end) {
            tainted.retain(|name| !statement.targets.iter().any(|target| target == name));
        }
    }
    let mut wanted: HashSet<&str> = module.reads(end).collect();
    let mut feeding = Vec::new();
    for statement in earlier().rev() {
        if statement.targets.iter().any(|target| wanted.contains(target.as_str())) {
            if statement.kind == StatementKind::Assign && statement.block.contains_range(end) {
                wanted.retain(|name| !statement.targets.iter().any(|target| target == name));
            }
            wanted.extend(module.reads(statement.range));
            feeding.extend(carrying.contains(&statement.range).then_some(statement));
        }
    }
    feeding.reverse();
    (feeding, holds_input(end, &tainted))
}
