//! Traces the value at a sink back to where it comes from.
//!
//! A run shows only what the search varied. So `held` and `no_input` also need the source to show that
//! nothing else, such as a stored row, is part of the value. Whatever is not understood counts as such a part.

mod programs;

use std::collections::HashMap;

use ruff_text_size::TextRange;

use super::callers::callers;
use super::entries::reference_to;
use super::module::{Binding, MODULE_SCOPE, Reference, ScopeKind, StatementKind};
use super::place::Place;
use super::project::{Definition, Project};
use super::routes::{SOCKET_NAMES, Served, served_by};
use super::tasks::queuings;
use super::walker::variable;
use crate::domain::text::abridged;
use crate::domain::{Entry, Lines, Origin, Sink, Site, TracedValue};

pub use programs::is_fed_by_operator_alone;

const MAX_STEPS: usize = 400;
/// What gives a result that depends only on its arguments and on the operator's settings.
const PURE: &str = "os.path os.sep os.environ os.getenv os.getcwd posixpath pathlib re json.dumps json.loads urllib.parse html \
    shlex base64 binascii string hashlib math textwrap unicodedata io.StringIO io.BytesIO sys.executable functools itertools \
    operator codecs.encode codecs.decode xml.sax.saxutils markupsafe bleach nh3 werkzeug.utils werkzeug.security.safe_join \
    flask.render_template flask.render_template_string flask.redirect flask.make_response flask.jsonify flask.url_for \
    flask.Response flask.current_app.config flask.current_app.root_path flask.Flask().config flask.Flask().root_path \
    django.conf.settings django.http django.shortcuts.render django.shortcuts.redirect django.urls django.utils.html \
    django.utils.http django.utils.safestring fastapi.responses starlette.responses sqlalchemy.text psycopg.sql psycopg2.sql";
const PURE_BUILTINS: &str = "str bytes int float bool len repr list tuple set dict sorted reversed min max sum abs round \
    range enumerate zip map filter any all isinstance chr ord hex format __file__ __name__";
/// The members of a request that hold only what its sender wrote.
const OF_THE_REQUEST: &str = "args form values json get_json data get_data body files cookies headers path full_path url \
    query_string referrer view_args GET POST FILES COOKIES META query_params path_params query match_info";
const PLAIN_TYPES: &[&str] = &["str()", "bytes()", "int()", "float()", "bool()"];

/// A variable, and for one in a helper whose call is being followed, whether that call passes input.
type Variable = (Definition, String, Option<bool>);

struct Tracer<'a> {
    project: &'a Project,
    entries: &'a [Entry],
    /// Whether each holds input.
    known: HashMap<Variable, bool>,
    statements: Vec<Lines>,
    callers: Vec<String>,
    unknown: Option<String>,
    /// Whether the entries are tools and handlers. The operator's arguments then count as input, as what they name does.
    is_program: bool,
    reads_file: bool,
}

pub fn origin(project: &Project, sink: &Sink, entries: &[Entry]) -> Origin {
    let mut tracer = Tracer::new(project, entries);
    let has_input = tracer.sink(sink);
    tracer.conclude(has_input)
}

/// What the flagged call's arguments, or else the flagged statement's values, are made of.
pub fn values_at(place: Place, entries: &[Entry]) -> Vec<TracedValue> {
    let module = place.source();
    let whole: Vec<_> = match place.calls().first().filter(|call| !call.arguments.is_empty()) {
        Some(call) => call.arguments.iter().map(|argument| argument.range).collect(),
        None => place.statements().iter().take(1).flat_map(|statement| statement.values.clone()).collect(),
    };
    let names: Vec<_> = whole.iter().flat_map(|range| module.references_in(*range)).collect();
    let with_call = |name: &Reference| {
        module.calls.iter().find(|call| call.callee == name.range).map_or(name.range, |call| call.range)
    };
    let mut parts: Vec<_> = names.iter().map(|name| with_call(name)).collect();
    let all = parts.clone();
    parts.retain(|part| {
        !all.iter().any(|other| other != part && other.start() == part.start() && other.contains_range(*part))
    });
    let mut values: Vec<TracedValue> = Vec::new();
    for range in if parts.is_empty() { whole } else { parts } {
        let (mut tracer, code) = (Tracer::new(place.project, entries), &module.text[range]);
        let has_input = tracer.expression(place.module, range, None);
        let mut earlier = module.statements_of(place.function).filter(|one| one.range.end() <= range.start());
        let setter = earlier.rfind(|one| one.targets.iter().any(|target| target == variable(code)));
        let set_on = setter.map(|statement| module.line_of(statement.range.start()));
        let value = TracedValue { code: abridged(code, 50), set_on, origin: tracer.conclude(has_input) };
        values.extend((!values.contains(&value)).then_some(value));
    }
    values
}

impl<'a> Tracer<'a> {
    fn new(project: &'a Project, entries: &'a [Entry]) -> Self {
        let is_started = |entry: &Entry| matches!(entry, Entry::Tool { .. } | Entry::Handler { .. });
        let is_program = !entries.is_empty() && entries.iter().all(is_started);
        let (known, statements, callers) = Default::default();
        Self { project, entries, known, statements, callers, unknown: None, is_program, reads_file: false }
    }

    fn sink(&mut self, sink: &Sink) -> bool {
        // Only what passes through the flagged call or expression is this finding's.
        let passed = sink.within.as_ref().map(|site| self.site(site, None, None));
        match &sink.built_at {
            Some(site) => self.site(site, None, None),
            None => sink.sites.iter().filter(|site| self.site(site, Some(sink), passed)).count() > 0,
        }
    }

    fn conclude(self, has_input: bool) -> Origin {
        match self.unknown {
            Some(code) => Origin::Unknown { code },
            None if has_input => Origin::Input { statements: self.statements },
            None => Origin::Constant { callers: self.callers },
        }
    }

    fn give_up(&mut self, code: &str) -> bool {
        self.unknown.get_or_insert_with(|| abridged(code, 50));
        false
    }

    fn site(&mut self, site: &Site, sink: Option<&Sink>, passed: Option<bool>) -> bool {
        let placed = self
            .project
            .module_index(&site.file)
            .and_then(|index| Some((index, self.project.modules[index].range_of_site(site)?)));
        let Some((index, range)) = placed else { return self.give_up(&site.file) };
        let Some(call) = self.project.modules[index].call_spanning(range).filter(|_| site.callee.is_some()) else {
            return self.expression(index, range, passed);
        };
        let capture = sink.map(|sink| sink.capture.clone()).unwrap_or_default();
        let ranges = match call.argument(capture.argument, capture.keyword.as_deref()) {
            Some(argument) => vec![argument.range],
            None if capture.receiver => vec![range],
            None => call.arguments.iter().map(|argument| argument.range).collect(),
        };
        // A call with no argument works on its receiver.
        let ranges = if ranges.is_empty() && sink.is_some() { vec![range] } else { ranges };
        ranges.into_iter().filter(|range| self.expression(index, *range, passed)).count() > 0
    }

    /// Whether it holds input.
    fn expression(&mut self, index: usize, range: TextRange, passed: Option<bool>) -> bool {
        let module = &self.project.modules[index];
        let names: Vec<_> = module.references_in(range).collect();
        let is_whole = |name: &&&Reference| {
            !names.iter().any(|other| other.range.start() == name.range.start() && other.range.end() > name.range.end())
        };
        names.iter().filter(is_whole).filter(|name| self.name(index, name, range, passed)).count() > 0
    }

    fn name(&mut self, index: usize, name: &Reference, around: TextRange, passed: Option<bool>) -> bool {
        let module = &self.project.modules[index];
        let (head, call) = (variable(&name.chain), module.calls_in(around).find(|call| call.callee == name.range));
        let resolved = self.project.resolve(index, name.scope, &name.chain);
        if self.unknown.is_some() || head == "?" {
            return false;
        }
        if let Some(helper) = resolved.definition {
            let arguments = call.iter().flat_map(|call| &call.arguments);
            let is_given_input = arguments.filter(|one| self.expression(index, one.range, passed)).count() > 0;
            return self.returned(helper, is_given_input, &name.chain);
        }
        let mut owner = name.scope;
        // A loop's variable has no binding.
        let is_set_in = |scope| {
            module
                .statements_of(scope)
                .any(|one| one.kind == StatementKind::Update && one.targets.iter().any(|own| own == head))
        };
        while owner != MODULE_SCOPE && !module.bindings.contains_key(&(owner, head.to_owned())) && !is_set_in(owner) {
            owner = module.scopes[owner].parent;
        }
        let is_parameter = module.scopes[owner].parameters.iter().any(|one| one == head);
        let of_request = match ["request", "req"].contains(&head) && is_parameter {
            true => Some(&name.chain[head.len()..]),
            false => resolved.name.strip_prefix("flask.request"),
        };
        if let Some(member) = of_request.map(|rest| variable(rest.trim_start_matches('.'))) {
            return member.is_empty()
                || OF_THE_REQUEST.split_ascii_whitespace().any(|one| one == member)
                || self.give_up(&name.chain);
        }
        let own =
            (Definition { module: index, scope: owner }, head.to_owned(), passed.filter(|_| owner != MODULE_SCOPE));
        if self.is_program
            && let Some(has_input) = self.of_program(name, &resolved.name, call, own.clone())
        {
            return has_input;
        }
        let is_pure = PURE.split_ascii_whitespace().any(|start| {
            resolved
                .name
                .strip_prefix(start)
                .is_some_and(|rest| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_'))
        });
        let members: Vec<_> = name.chain[head.len()..].split('.').skip(1).collect();
        let reads_attribute =
            members.iter().rev().skip(usize::from(call.is_some())).any(|member| !member.contains('('));
        if head.starts_with("self.") || members.iter().any(|member| member.starts_with("read")) {
            return self.give_up(&name.chain);
        }
        match module.bindings.get(&(owner, head.to_owned())).or(is_set_in(owner).then_some(&Binding::Unknown)) {
            Some(Binding::Import(_)) if resolved.is_external => !is_pure && self.give_up(&name.chain),
            Some(Binding::Import(full)) => {
                match self.project.split_module(index, &format!("{full}{}", &name.chain[head.len()..])) {
                    Some((module, rest)) => {
                        self.variable((Definition { module, scope: MODULE_SCOPE }, variable(&rest).to_owned(), None))
                    }
                    None => self.give_up(&name.chain),
                }
            }
            Some(_) if is_pure && owner == MODULE_SCOPE => false,
            Some(Binding::Definition(_)) => self.give_up(&name.chain),
            // The attributes of a tool's arguments, of a document or of a message are parts of it.
            Some(_) if reads_attribute && !is_pure => {
                (self.is_program && self.variable(own)) || self.give_up(&name.chain)
            }
            Some(_) => self.variable(own),
            None => {
                // The source of a comprehension's variable is in the same expression, and is traced there.
                let mut loops = module.text[around].split(" for ").skip(1).filter_map(|rest| rest.split(" in ").next());
                let is_local = loops.any(|names| names.split([',', ' ', '(', ')']).any(|one| one == head));
                let is_builtin = PURE_BUILTINS.split_ascii_whitespace().any(|one| one == head);
                !(is_local || is_builtin || is_pure) && self.give_up(&name.chain)
            }
        }
    }

    fn returned(&mut self, helper: Definition, is_given_input: bool, code: &str) -> bool {
        let (module, key) = (&self.project.modules[helper.module], (helper, "return".to_owned(), Some(is_given_input)));
        if module.scopes[helper.scope].kind != ScopeKind::Function {
            return self.give_up(code);
        }
        self.variable(key)
    }

    fn variable(&mut self, key: Variable) -> bool {
        if let Some(has_input) = self.known.get(&key) {
            return *has_input;
        }
        let (owner, name, passed) = key.clone();
        let module = &self.project.modules[owner.module];
        let sets_it = |targets: &[String]| targets.contains(&name);
        let is_global = owner.scope == MODULE_SCOPE;
        let is_changed_later =
            || module.statements.iter().any(|one| one.scope != MODULE_SCOPE && sets_it(&one.targets));
        let is_defined = || module.statements_of(MODULE_SCOPE).any(|one| sets_it(&one.targets));
        if self.known.len() >= MAX_STEPS || (is_global && (is_changed_later() || !is_defined())) {
            return self.give_up(&name);
        }
        self.known.insert(key.clone(), false);
        let is_parameter = module.scopes[owner.scope].parameters.contains(&name);
        let mut has_input = is_parameter && passed.unwrap_or_else(|| self.parameter(owner, &name));
        for statement in module.statements_of(owner.scope) {
            self.known.insert(key.clone(), has_input);
            let gives_it =
                if name == "return" { statement.kind == StatementKind::Return } else { sets_it(&statement.targets) };
            if gives_it
                && statement.values.iter().filter(|value| self.expression(owner.module, **value, passed)).count() > 0
            {
                has_input = true;
                self.note(owner.module, statement.range);
            }
        }
        self.known.insert(key, has_input);
        has_input
    }

    fn note(&mut self, index: usize, range: TextRange) {
        let module = &self.project.modules[index];
        let (first, last) = module.lines_of(range).into_inner();
        self.statements.push(Lines { file: module.file.clone(), first, last });
    }

    fn parameter(&mut self, function: Definition, name: &str) -> bool {
        let module = &self.project.modules[function.module];
        let (scope, own) = (&module.scopes[function.scope], reference_to(self.project, function));
        let is_entry =
            self.entries.iter().any(|entry| entry.is_function() && !entry.is_tool() && entry.target() == own);
        if is_entry || (self.is_program && self.is_given_by_program(function, name)) {
            return true;
        }
        if !matches!(served_by(self.project, function), Served::No) {
            // A framework also passes views their user, their database and whatever else they ask for.
            let is_plain = match module.bindings.get(&(function.scope, name.to_owned())) {
                Some(Binding::Value(class, _)) => PLAIN_TYPES.contains(&class.as_str()),
                _ => true,
            };
            let header = &module.text[TextRange::new(scope.range.start(), scope.body_start)];
            // A connection brings many messages, and only one of them is varied.
            let is_plain = is_plain && !SOCKET_NAMES.contains(&name);
            return (is_plain && !header.contains("Depends(")) || self.give_up(name);
        }
        if let Some(calls) = queuings(self.project, function) {
            // Queues differ in how they pass values on, so the parameter may be any of them.
            return calls.iter().filter(|(index, call, values)| self.passed(*index, call.range, values)).count() > 0;
        }
        let mentions = callers(self.project, function);
        if mentions.is_empty() || !scope.decorators.is_empty() {
            return self.give_up(name);
        }
        let is_method = module.scopes[scope.parent].kind == ScopeKind::Class;
        let position = scope.parameters.iter().skip(usize::from(is_method)).position(|one| one == name);
        let mut has_input = false;
        for (index, mention) in mentions {
            let outer = &self.project.modules[index];
            let call = outer.calls.iter().find(|call| call.callee == mention.range);
            let Some(call) = call.filter(|call| call.arguments.iter().all(|one| !one.is_starred)) else {
                return self.give_up(&mention.chain);
            };
            // Without it, the parameter has its default or gathers the rest.
            let given = call.argument(position.map(|position| position as u32), Some(name));
            let gathers = module.text[scope.range].contains(&format!("*{name}"));
            let arguments: Vec<_> = if gathers { call.arguments.iter().collect() } else { given.into_iter().collect() };
            has_input |= self.passed(index, call.range, &arguments.iter().map(|one| one.range).collect::<Vec<_>>());
        }
        has_input
    }

    /// Whether any of these values of a call holds input.
    fn passed(&mut self, index: usize, call: TextRange, values: &[TextRange]) -> bool {
        let has_input = values.iter().filter(|value| self.expression(index, **value, None)).count() > 0;
        if has_input {
            self.note(index, call);
        } else {
            let module = &self.project.modules[index];
            self.callers.push(format!("{}:{}", module.file, module.line_of(call.start())));
        }
        has_input
    }
}
