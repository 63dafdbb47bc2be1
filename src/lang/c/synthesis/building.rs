//! Writes one call, with all of its arguments but the objects.

use std::collections::{BTreeSet, VecDeque};

use super::arguments::Role;
use super::callbacks::stub;
use super::design::{Binding, Slot};
use super::lengths::is_output;
use super::roles::Catalog;
use super::script::MAX_NUMBERS;
use super::{Doubt, Field, Form, Number};
use crate::lang::c::source::{MUCH_CODE, Parameter, SOME_CODE, Shape, Type, Use, words};

const MAX_FORMS: usize = 8;
const MAX_ATTEMPTS: usize = 64;
/// Names that the harness itself, or the headers that it includes, have taken.
const TAKEN: &str =
    "data size has_run is_under_way done index link time read write open close free signal stat div errno";

#[derive(Clone)]
pub(super) struct Object {
    pub name: String,
    pub kind: String,
    pub is_by_value: bool,
}

pub(super) enum Content {
    Room,
    Bytes,
    /// It has a length, and yet the library may look for its NUL.
    String,
}

/// Which of a form's numbers come from the input.
#[derive(Clone, Copy, PartialEq)]
enum Numbers {
    All,
    /// All, but a guess is one of a few usual sizes.
    UsualSizes,
    Checked,
    /// A switch may say who owns a buffer, or that the library is to use more than it is given.
    None,
}

pub(super) struct Builder<'a> {
    pub catalog: &'a Catalog<'a>,
    pub subject: Option<Object>,
    /// Whether the subject has been made.
    pub is_step: bool,
    pub form: Form,
    /// Statements that release what the form has made so far.
    pub undo: Vec<String>,
    /// Variables in which calls have reported their status.
    pub errors: Vec<String>,
    names: BTreeSet<String>,
    numbers: Numbers,
    choices: &'a [usize],
    /// How many options each choice had.
    offered: Vec<usize>,
}

/// The forms that `build` gives for each set of choices, starting with those nearest to the usual choices.
pub(super) fn forms(
    catalog: &Catalog,
    subject: Option<&Object>,
    build: impl Fn(&mut Builder) -> Option<()>,
) -> Vec<Form> {
    let attempt = |choices: &[usize], numbers| {
        let is_tame = matches!(numbers, Numbers::UsualSizes | Numbers::Checked);
        let (form, names) = (
            Form { is_tame, is_first_guess: choices.iter().all(|choice| *choice == 0), ..Form::default() },
            subject.iter().map(|one| one.name.clone()).collect(),
        );
        let mut builder = Builder {
            catalog,
            subject: subject.cloned(),
            is_step: false,
            form,
            undo: vec![],
            errors: vec![],
            names,
            numbers,
            choices,
            offered: vec![],
        };
        let built = build(&mut builder);
        (built.map(|()| builder.form), builder.offered)
    };
    let (mut forms, mut tame_forms) = (Vec::<Form>::new(), Vec::new());
    let (mut pending, mut seen) = (VecDeque::from([Vec::new()]), BTreeSet::new());
    while let Some(mut choices) = pending.pop_front().filter(|_| forms.len() < MAX_FORMS && seen.len() < MAX_ATTEMPTS) {
        let (form, offered) = attempt(&choices, Numbers::All);
        if let Some(form) = form.filter(|form| forms.iter().all(|known| known.lines != form.lines)) {
            tame_forms.extend(
                form.numbers.iter().any(|one| one.is_guess).then(|| attempt(&choices, Numbers::Checked).0).flatten(),
            );
            forms.push(form);
        }
        choices.resize(offered.len(), 0);
        for position in (0..offered.len()).filter(|position| choices[*position] + 1 < offered[*position]) {
            let mut next = choices.clone();
            next[position] += 1;
            pending.extend(seen.insert(next.clone()).then_some(next));
        }
    }
    let fixed = attempt(&[], Numbers::None).0.filter(|form| forms.iter().all(|known| known.lines != form.lines));
    forms.extend(fixed.map(|form| Form { is_first_guess: false, ..form }));
    let sized = attempt(&[], Numbers::UsualSizes).0.filter(|form| form.has_usual_sizes);
    [forms, sized.into_iter().collect(), tame_forms].concat()
}

impl Object {
    pub fn passed_as(&self, wanted: &Type) -> String {
        match (self.is_by_value, wanted.pointee()) {
            (true, Some(_)) => format!("&{}", self.name),
            (false, None) => format!("*{}", self.name),
            (false, Some(inner)) if inner.pointee().is_some() => format!("&{}", self.name),
            _ => self.name.clone(),
        }
    }
}

impl Builder<'_> {
    pub fn choose(&mut self, options: usize) -> usize {
        self.offered.push(options);
        self.choices.get(self.offered.len() - 1).copied().unwrap_or(0).min(options.saturating_sub(1))
    }

    pub fn line(&mut self, line: String) {
        self.form.lines.push(line);
    }

    pub fn doubt(&mut self, doubt: Doubt) {
        self.form.doubts.extend((!self.form.doubts.contains(&doubt)).then_some(doubt));
    }

    pub fn name(&mut self, wanted: &str) -> String {
        let wanted = if wanted.is_empty() { "value" } else { wanted };
        let library = self.catalog.library;
        let is_taken = |name: &str| TAKEN.split(' ').any(|one| one == name) || library.function(name).is_some();
        let mut names = [wanted.to_owned()].into_iter().chain((2..).map(|suffix: u32| format!("{wanted}{suffix}")));
        names.find(|name| !is_taken(name) && self.names.insert(name.clone())).unwrap_or_default()
    }

    pub(super) fn field(&mut self, field: Field) -> usize {
        self.form.fields.push(field);
        self.form.fields.len() - 1
    }

    pub(super) fn is_plainest(&self) -> bool {
        self.numbers == Numbers::None
    }

    pub(super) fn number(&mut self, number: Number) -> String {
        if self.is_plainest() && !number.is_room {
            self.doubt(Doubt::FixesNumbers);
            return number.value(number.plainest());
        }
        let size = number.as_size().filter(|_| self.numbers == Numbers::UsualSizes);
        self.form.has_usual_sizes |= size.is_some();
        let number = size.unwrap_or(number);
        if self.form.numbers.len() == MAX_NUMBERS || (number.is_guess && self.numbers == Numbers::Checked) {
            return number.value(number.usual());
        }
        self.form.numbers.push(number.clone());
        number.expression(self.form.numbers.len() - 1)
    }

    /// Now and then NULL, for a pointer that the library tests. Often that is the way to ask for a default.
    pub(super) fn or_null(&mut self, Parameter { effects, shown, .. }: &Parameter) -> String {
        let is_tested = effects.tests.has_zero();
        if shown.is_mostly_null && !is_tested {
            self.doubt(Doubt::PassesNull);
        }
        if (is_tested && !self.form.is_tame) || shown.is_mostly_null {
            format!("{} ? NULL : ", self.number(Number::null(shown.is_mostly_null)))
        } else {
            String::new()
        }
    }

    fn bind(&mut self, function: &str, position: usize, (numbers, texts): (usize, usize)) {
        let number = (self.form.numbers.len() > numbers).then_some(Slot::Number(numbers));
        let text = (self.form.fields.len() == texts + 1).then_some(Slot::Text(texts));
        let binding = |slot| Binding { function: function.to_owned(), position, slot };
        self.form.bindings.extend(number.into_iter().chain(text).map(binding));
    }

    pub(super) fn span(&mut self, name: &str, content: Content) -> String {
        let source = match content {
            Content::Room => format!("fuzz_room({})", self.number(Number::room())),
            Content::Bytes => format!("fuzz_bytes({})", self.field(Field::Data)),
            Content::String => format!("fuzz_string({})", self.field(Field::Data)),
        };
        let name = self.name(if name == "data" { "input" } else { name });
        self.line(format!("struct fuzz_span {name} = {source};"));
        name
    }

    pub(super) fn callback(&mut self, name: &str, kind: &Type) -> Option<String> {
        let aliases = kind.aliases.iter().chain(&kind.pointee()?.aliases);
        let names = aliases.fold(name.to_owned(), |names, alias| format!("{names}_{alias}"));
        let stub = stub(&names, kind.callback()?, |options| self.choose(options))?;
        if stub.serves_input {
            let index = self.field(Field::Data);
            self.line(format!("fuzz_unread = fuzz_bytes({index});"));
        }
        self.doubt(Doubt::StubsCallback);
        self.form.stubs.push(stub.definition);
        Some(stub.name)
    }

    /// The call, as an expression. `given` has the arguments that are objects, by position.
    pub fn call(&mut self, index: usize, given: &[(usize, String)]) -> Option<String> {
        let (function, roles) = (self.catalog.function(index), &self.catalog.roles[index]);
        let mut arguments = vec![String::new(); roles.len()];
        let is_heavy = self.catalog.function(index).weight
            > if self.catalog.needs(index).is_empty() { SOME_CODE } else { MUCH_CODE };
        // One of them may declare that the input ends in NUL.
        let has_options = function.parameters.iter().any(|one| {
            matches!(one.kind.shape, Shape::Enum(_))
                || (one.kind.is_integer() && words::has(&one.name, "*flags options opts"))
        });
        for (position, (role, parameter)) in roles.iter().zip(&function.parameters).enumerate() {
            let Parameter { name, kind, effects, .. } = parameter;
            let used = (self.form.numbers.len(), self.form.fields.len());
            let pointee = kind.pointee().unwrap_or(kind);
            let text =
                if is_heavy && !words::has(name, "name key tag id encoding") { Field::Data } else { Field::Name };
            let room = self.catalog.count_of(index, position).map(Role::Room);
            let role = room.as_ref().unwrap_or(role);
            arguments[position] = match role {
                // It came with its buffer.
                _ if !arguments[position].is_empty() => continue,
                _ if given.iter().any(|(at, _)| *at == position) => {
                    given.iter().find(|(at, _)| *at == position)?.1.clone()
                }
                Role::Bytes(at) | Role::Room(at) => {
                    let may_want_nul = has_options || (effects.has(Use::Terminated) && function.weight <= SOME_CODE);
                    let content = match role {
                        Role::Room(_) => Content::Room,
                        _ if effects.has(Use::String) || (may_want_nul && self.choose(2) == 1) => Content::String,
                        _ => Content::Bytes,
                    };
                    let span = self.span(name, content);
                    if !pointee.is_byte() {
                        self.doubt(if room.is_some() { Doubt::PassesNull } else { Doubt::FillsItems });
                    }
                    let items =
                        if pointee.is_byte() { String::new() } else { format!(" / sizeof({})", pointee.spelling) };
                    let length = &function.parameters[*at];
                    arguments[*at] = match length.kind.pointee() {
                        _ if length.kind.shape == kind.shape => {
                            format!("({}){span}.data + {span}.size{items}", kind.spelling)
                        }
                        Some(_) => self.cell(length, &format!("{span}.size{items}"))?,
                        None => format!("{span}.size{items}"),
                    };
                    format!("{span}.data")
                }
                Role::Texts(count) => {
                    if count.is_none() {
                        self.doubt(Doubt::PassesNull);
                    }
                    count.iter().for_each(|at| arguments[*at] = self.number(Number::up_to(4)));
                    format!("(void *)fuzz_texts({})", [(); 4].map(|()| self.field(Field::Name))[0])
                }
                Role::Length => continue,
                Role::ItemSize => "1".into(),
                Role::End => format!("{} + 1", arguments[position - 1]),
                // The first is counted from the start, and a second from the end.
                Role::Within(start) => {
                    let (span, is_second) = (arguments[*start].replace(".data", ""), roles[..position].contains(role));
                    let offset = format!("{} % ({span}.size + 1)", self.number(Number::up_to(15).guessed()));
                    let from_end = if is_second { format!("{span}.size - ") } else { String::new() };
                    format!("({}){span}.data + {from_end}{offset}", kind.spelling)
                }
                // Such as the version of the header, which the library compares with its own.
                Role::Text if parameter.shown.is_mostly_named => {
                    let (is_named, usual) = (self.number(Number::null(true)), parameter.shown.named.first()?);
                    format!("{is_named} ? (void *){usual} : fuzz_text({})", self.field(Field::Name))
                }
                Role::Text => format!("{}fuzz_text({})", self.or_null(parameter), self.field(text)),
                Role::Mode => format!("fuzz_text({})", self.field(Field::Mode)),
                Role::Format if function.is_variadic => {
                    format!("\"%s\", (char *)fuzz_text({})", self.field(Field::Data))
                }
                Role::Format => "\"text\"".into(),
                // Such as scratch space, which the library allocates if it is given none.
                Role::Spare if effects.tests.has_zero() && self.choose(2) == 1 => {
                    self.doubt(Doubt::PassesNull);
                    "NULL".into()
                }
                Role::Spare => {
                    if !is_output(parameter) && !parameter.has_fixed_size {
                        self.doubt(Doubt::FillsItems);
                    } else if pointee.shape == Shape::Void || !pointee.is_byte() {
                        self.doubt(Doubt::FillsStruct);
                    }
                    format!("fuzz_spare({}, {})", self.field(Field::Name), if pointee.is_const { 16384 } else { 65536 })
                }
                // The file holds the input's data, whatever texts the record has.
                Role::Path => "fuzz_path(-1)".into(),
                Role::Descriptor => "fuzz_descriptor(-1)".into(),
                Role::Stream => "fuzz_stream(-1)".into(),
                Role::Number => self.number(Number::for_parameter(parameter, self.catalog.library)),
                Role::Cell | Role::ObjectOut(_) => self.cell(parameter, "0")?,
                Role::Callback
                    if words::has(&function.name, "read load") && words::has(name, "io cb callback func fn") =>
                {
                    self.callback(&format!("read_{name}"), kind)?
                }
                Role::Callback => self.callback(name, kind)?,
                Role::Value => {
                    self.doubt(Doubt::PassesNull);
                    format!("(void *)(1 + {})", self.number(Number::up_to(255)))
                }
                Role::Context => {
                    self.doubt(Doubt::PassesNull);
                    "NULL".into()
                }
                Role::Object(_) if self.catalog.nulls.contains(&(index, position)) => {
                    self.doubt(Doubt::PassesNull);
                    "NULL".into()
                }
                Role::Object(record) if roles.get(position + 1) == Some(&Role::End) || kind.pointee().is_none() => {
                    self.filled(parameter, record)?
                }
                Role::Object(record) => self.plain_object(parameter, record)?,
                Role::Unsupported => return None,
            };
            self.bind(&function.name, position, used);
        }
        if !function.constants.is_empty() {
            // The test that shows them may be one of misuse.
            self.doubt(Doubt::CopiesConstants);
        }
        arguments.extend(function.constants.iter().cloned());
        self.form.calls.push(function.name.clone());
        let name = if function.is_shadowed { format!("({})", function.name) } else { function.name.clone() };
        Some(format!("{name}({})", arguments.join(", ")))
    }

    /// A pointer to a variable with this value.
    fn cell(&mut self, parameter: &Parameter, value: &str) -> Option<String> {
        let (pointee, name) = (parameter.kind.pointee()?, self.name(&parameter.name));
        if pointee.pointee().is_some() && parameter.effects.has(Use::Read) {
            self.doubt(Doubt::PassesNull);
        }
        if parameter.effects.has(Use::Kept) {
            self.line(format!("{} = fuzz_zeroed(sizeof *{name});", pointee.declaring(&format!("*{name}"))));
            self.form.lines.extend((value != "0").then(|| format!("*{name} = {value};")));
            return Some(name);
        }
        self.line(format!("{} = {value};", pointee.declaring(&name)));
        self.errors
            .extend((pointee.is_scalar() && words::has(&name, "*err *error errcode status")).then(|| name.clone()));
        if pointee.pointee().is_some_and(|inner| !inner.is_const) && self.choose(2) == 1 {
            self.undo.push(format!("if ({name}) {}({name});", self.catalog.deallocator()));
        }
        Some(format!("&{name}"))
    }
}
