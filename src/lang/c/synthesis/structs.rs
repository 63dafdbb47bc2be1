//! Writes the structs that a caller fills in, picks out or keeps supplied.

use super::arguments::{kind_of, may_be_null};
use super::building::{Builder, Content, Object};
use super::lengths::{belong_together, is_measure};
use super::{Doubt, Field, Number};
use crate::lang::c::source::{Effects, Parameter, Shape, Tests, Type, Use, words};

impl Builder<'_> {
    /// An object that the caller does not make with a function.
    pub(super) fn plain_object(&mut self, parameter: &Parameter, record: &str) -> Option<String> {
        let presets = self.catalog.presets(parameter, record);
        let owner = self.subject.clone().filter(|_| self.is_step && parameter.kind.pointee().is_some());
        if let Some((owner, (items, count))) =
            owner.and_then(|one| self.catalog.array_in(&one.kind, record).map(|array| (one, array)))
        {
            let member = format!("{}{}", owner.name, if owner.is_by_value { "." } else { "->" });
            let (items, count) = (format!("{member}{}", items.name), format!("{member}{}", count.name));
            self.leave_if(&format!("!{items} || !{count}"), "break");
            self.doubt(Doubt::PassesPart);
            Some(format!("&{items}[{} % {count}]", self.number(Number::up_to(15))))
        } else if !presets.is_empty() {
            let kind = Type { spelling: "const void *".into(), ..Type::default() };
            Some(format!("({}){}", parameter.kind.spelling, self.number(Number::one_of(&kind, presets).guessed())))
        } else if self.is_plainest() && parameter.kind.pointee().is_some() && parameter.effects.tests.has_zero() {
            self.doubt(Doubt::PassesNull);
            Some("NULL".into())
        } else if self.catalog.library.records.contains_key(record) {
            Some(format!("{}{}", self.or_null(parameter), self.filled(parameter, record)?))
        } else {
            self.doubt(Doubt::PassesNull);
            may_be_null(parameter).then(|| "NULL".into())
        }
    }

    /// A struct that has no function to make it, and that the caller fills in.
    pub(super) fn filled(&mut self, parameter: &Parameter, record: &str) -> Option<String> {
        let library = self.catalog.library;
        let (fields, name) = (library.records.get(record)?, self.name(&parameter.name));
        let pointee = parameter.kind.pointee().unwrap_or(&parameter.kind);
        self.line(format!("{} = fuzz_zeroed(sizeof *{name});", pointee.declaring(&format!("*{name}"))));
        let effects = &parameter.effects;
        let is_output = effects.has(Use::Written)
            && !effects.has(Use::Kept)
            && (!effects.has(Use::Read) || effects.has(Use::Reinitialised));
        if fields.iter().any(|field| !field.kind.is_scalar()) {
            self.doubt(Doubt::PassesNull);
        }
        // A size stays zero if it may be that of a buffer.
        let has_buffer = fields.iter().any(|field| field.kind.pointee().is_some() && field.kind.callback().is_none());
        let mut text: Option<String> = None;
        for field in fields.iter().filter(|field| !is_output && !field.name.is_empty() && !field.kind.is_const) {
            let target = format!("{name}->{}", field.name);
            let is_bytes = field.kind.pointee().is_some_and(|one| one.is_byte() && one.shape != Shape::Void);
            let value = match &text {
                Some(text) if field.kind.is_integer() && is_measure(&field.name) => {
                    format!("{text} ? strlen((const char *){text}) : 0")
                }
                _ if is_bytes && !effects.has(Use::Emptied) => {
                    let tests = library.field_tests.get(&field.name);
                    let value = format!("fuzz_text({})", self.field(Field::Name));
                    match tests.is_some_and(Tests::has_zero) && effects.has(Use::Kept) {
                        true => format!("{} ? NULL : {value}", self.number(Number::up_to(1))),
                        false => value,
                    }
                }
                _ if self.is_step && !effects.has(Use::Emptied) && self.catalog.can_make(&field.kind) => {
                    self.doubt(Doubt::JoinsObjects);
                    self.companion(&kind_of(&field.kind, library)?, 1)?.passed_as(&field.kind)
                }
                _ if field.kind.callback().is_some() => self.callback(&field.name, &field.kind)?,
                _ if field.kind.is_scalar() && !(has_buffer && is_measure(&field.name)) => {
                    let effects = Effects { fields: [field.name.clone()].into(), ..Effects::default() };
                    let (name, kind) = (field.name.clone(), field.kind.clone());
                    self.number(
                        Number::for_parameter(&Parameter { name, kind, effects, ..Parameter::default() }, library)
                            .guessed(),
                    )
                }
                _ => {
                    text = None;
                    continue;
                }
            };
            text = if is_bytes { Some(target.clone()) } else { text.filter(|_| is_measure(&field.name)) };
            self.line(format!("{target} = {value};"));
            self.doubt(Doubt::FillsStruct);
        }
        Some(if parameter.kind.pointee().is_some() { name } else { format!("*{name}") })
    }

    /// Sets the fields by which a struct is told of its input and its room for output, if this call reads them.
    pub fn refill(&mut self, object: &Object, function: usize) {
        // A struct that the library allocates is its own, even where its fields can be seen.
        if !object.is_by_value {
            return;
        }
        let library = self.catalog.library;
        let reach = library.reach(self.catalog.function(function).definition);
        let is_read = |name: &String| reach.iter().any(|(one, _)| library.definitions[*one].fields_read.contains(name));
        for pair in library.records.get(&object.kind).map_or(&[][..], Vec::as_slice).windows(2) {
            let [pointer, length] = pair else { continue };
            let Some(pointee) = pointer.kind.pointee().filter(|pointee| pointee.is_byte()) else { continue };
            let is_output = words::has(&pointer.name, "out output dst dest") && !pointee.is_const;
            let is_callers = (is_output || words::has(&pointer.name, "in input src source"))
                && !library.owned_fields.contains(&pointer.name);
            if !is_callers
                || !belong_together(&pointer.name, &length.name)
                || !length.kind.is_integer()
                || !is_measure(&length.name)
                || !is_read(&pointer.name)
            {
                continue;
            }
            let member = format!("{}.", object.name);
            let span = if is_output { self.span("output", Content::Room) } else { self.span("input", Content::Bytes) };
            let assignments = format!("{member}{} = {span}.data, {member}{} = {span}.size;", pointer.name, length.name);
            self.line(if is_output { assignments } else { format!("if (!{member}{}) {assignments}", length.name) });
        }
    }
}
