//! A C library as plain data: how it is built, its API, and which function calls which.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::facts::Fact;
use super::summaries::{Names, summarise};
use super::{
    Body, Declarations, Effects, Key, Outcomes, Shape, Shown, Tests, Type, Usage, Use, assertions, comments, keys,
    libc, macros, options, vocabulary,
};
use crate::checkout::Tree;

/// Weights. Below the first, a function is no parser.
pub const SOME_CODE: u32 = 100;
pub const PARSER: u32 = 200;
/// To lose such a call is to lose much of the library.
pub const MUCH_CODE: u32 = 400;

/// Paths are relative to the source root.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub headers: Vec<String>,
    pub units: Vec<Unit>,
    /// For whatever includes the headers.
    pub flags: Vec<String>,
    pub links: Vec<String>,
    /// Folders of headers that lie outside the source.
    pub outside: Vec<PathBuf>,
    /// Files that a build needs and the checkout lacks, with their text.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub generated: BTreeMap<String, String>,
    /// A harness gets a second definition of some functions from the headers.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_code_in_headers: bool,
}

impl Recipe {
    /// The library's objects come first, and so their definitions are taken.
    pub fn link_flags(&self) -> Vec<String> {
        let lenience = self.has_code_in_headers.then(|| "-Wl,--allow-multiple-definition".to_owned());
        self.links.iter().map(|name| format!("-l{name}")).chain(lenience).collect()
    }

    pub fn text_of(&self, tree: &Tree, file: &str) -> String {
        self.generated.get(file).cloned().unwrap_or_else(|| tree.text_of(file))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub file: String,
    pub flags: Vec<String>,
}

impl Unit {
    /// It is built into the library, and is neither read nor counted.
    pub fn is_assembly(&self) -> bool {
        is_assembly(&self.file)
    }
}

pub(super) fn is_assembly(file: &str) -> bool {
    file.ends_with(".S") || file.ends_with(".s")
}

/// A public function, or a macro that stands for a call of one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Function {
    pub name: String,
    /// What a stack shows. For a macro, the function that it calls.
    pub symbol: String,
    pub header: String,
    pub lines: (u32, u32),
    pub returns: Type,
    pub parameters: Vec<Parameter>,
    pub is_variadic: bool,
    /// Arguments that follow those for its parameters, as a test gives them.
    pub constants: Vec<String>,
    pub outcomes: Outcomes,
    pub is_deprecated: bool,
    /// It is declared `pure` or `const`.
    pub is_pure: bool,
    /// Its position among the library's definitions.
    pub definition: usize,
    /// The lines of code that a call can lead to.
    pub weight: u32,
    /// Some of that code opens a file by its path.
    pub opens_files: bool,
    /// A macro of the same name takes arguments.
    pub is_shadowed: bool,
    /// These four are what its comment seems to say.
    pub has_precondition: bool,
    /// Its comment says when it may be called.
    pub is_restricted: bool,
    pub trusts_input: bool,
    pub not_after: Vec<String>,
    pub not_with: Vec<String>,
    /// What the project's tests and examples always call before it.
    pub always_after: BTreeSet<String>,
}

impl Function {
    /// It frees what its object holds and leaves the pointers there, so whatever its name, that is the object's end.
    pub fn only_frees(&self) -> bool {
        let is_left = |first: &Parameter| first.effects.has(Use::Emptied) && !first.effects.has(Use::Written);
        self.returns.shape == Shape::Void && self.parameters.first().is_some_and(is_left)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub kind: Type,
    pub effects: Effects,
    /// It is declared as an array, such as `key[32]`.
    pub has_fixed_size: bool,
    /// A comment sets a bound on it.
    pub is_limited: bool,
    pub shown: Shown,
    /// What the function asserts of it.
    pub conditions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub kind: Type,
}

/// A function with a body, or a global variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    pub file: String,
    pub lines: (u32, u32),
    pub is_function: bool,
    pub long_statements: Vec<(u32, u32)>,
    /// The definitions that it calls or names.
    pub refers_to: Vec<usize>,
    pub fields_read: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Library {
    pub recipe: Recipe,
    pub functions: Vec<Function>,
    pub records: BTreeMap<String, Vec<Field>>,
    pub enums: BTreeMap<String, Vec<String>>,
    /// The variables that the headers declare.
    pub globals: Vec<Field>,
    pub definitions: Vec<Definition>,
    /// Fields, by name, whose memory the library allocates or frees.
    pub owned_fields: BTreeSet<String>,
    pub field_tests: BTreeMap<String, Tests>,
    /// Its short string literals, and the bytes that it compares with, as C writes them.
    pub words: Vec<String>,
    /// The words that may be keys of its format, by the function that tests them.
    pub keys: Vec<Key>,
    pub usage: Usage,
    /// By the name of a struct, the macro that gives the `jmp_buf` for its errors.
    pub landings: BTreeMap<String, String>,
    /// What was left out, and why.
    pub notices: Vec<String>,
    /// How its sources and flags were found.
    pub origin: String,
}

impl Library {
    /// `macros` is what `clang -E -dM` prints for the headers. `text_of` reads a file of the checkout.
    /// `users` is the code of its tests and examples.
    pub fn new(
        recipe: Recipe,
        Declarations { mut functions, records, mut enums, mut globals }: Declarations,
        macros: &str,
        mut bodies: Vec<Body>,
        text_of: &dyn Fn(&str) -> String,
        users: impl Iterator<Item = String>,
    ) -> Self {
        let mut seen = HashSet::new();
        bodies.retain(|body| seen.insert((body.name.clone(), body.file.clone())));
        let names = Names::new(&bodies);
        let (summaries, fields) = summarise(&bodies, &names);
        functions.retain_mut(|function| {
            let Some(index) = names.find(&function.name, &function.header) else { return false };
            let (body, summary) = (&bodies[index], &summaries[index]);
            for ((parameter, effects), name) in
                function.parameters.iter_mut().zip(&summary.parameters).zip(&body.parameters)
            {
                parameter.effects = effects.clone();
                if parameter.name.is_empty() {
                    parameter.name.clone_from(name);
                }
            }
            (function.definition, function.outcomes) = (index, summary.outcomes.clone());
            // Where a header defines its functions outright, the static ones are their helpers.
            !body.is_static || (body.file == function.header && (body.is_inline || !recipe.has_code_in_headers))
        });
        for header in functions.iter().map(|function| function.header.clone()).collect::<BTreeSet<_>>() {
            let text = text_of(&header);
            comments::apply(&header, &text, &mut functions);
            let withheld: HashSet<_> = comments::withheld(&text).collect();
            // A function's own statuses are all needed, to tell which are good.
            let is_status = |name: &String| functions.iter().any(|one| one.returns.shape == Shape::Enum(name.clone()));
            for (_, names) in enums.iter_mut().filter(|(name, _)| !is_status(name)) {
                names.retain(|name| !withheld.contains(name.as_str()));
            }
        }
        globals.retain(|global| names.find(&global.name, "").is_some());
        let listed = enums.values().flatten().chain(globals.iter().map(|global| &global.name));
        let constants = macros::constants(macros).chain(listed.map(String::as_str)).collect();
        note_assertions(&mut functions, &bodies, (&constants, &records), text_of);
        macros::apply(macros, &mut functions);
        let (usage, left_out) = Usage::read(users, &constants, &mut functions);
        options::apply(&usage, &mut functions);
        let landing = |name: &String| {
            let object = macros::called_by(macros, name, &functions)?.parameters.first()?.kind.pointee()?;
            if let Shape::Record(record) = &object.shape { Some((record.clone(), name.clone())) } else { None }
        };
        let (words, more_words) = vocabulary::of(&bodies);
        let more_words =
            (more_words > 0).then(|| format!("{more_words} literals of its source are no tokens for the fuzzer"));
        let mut library = Self {
            landings: usage.landings.iter().filter_map(landing).collect(),
            definitions: bodies.iter().map(|body| definition(body, &names)).collect(),
            owned_fields: fields.owned,
            field_tests: fields.tests,
            notices: left_out.into_iter().chain(more_words).collect(),
            origin: String::new(),
            recipe,
            functions,
            records,
            enums,
            globals,
            usage,
            words,
            keys: keys::of(&bodies, &names),
        };
        let opens = |fact: &Fact| matches!(fact, Fact::Call { callee, .. } if libc::opens_file(callee));
        let openers: Vec<_> = bodies.iter().map(|body| body.facts.iter().any(opens)).collect();
        for index in 0..library.functions.len() {
            let reached = library.reach(library.functions[index].definition);
            let functions = reached.iter().map(|(one, _)| &library.definitions[*one]).filter(|one| one.is_function);
            library.functions[index].weight = functions.map(|one| one.lines.1.saturating_sub(one.lines.0) + 1).sum();
            library.functions[index].opens_files = reached.iter().any(|(one, _)| openers[*one]);
        }
        library
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        let named = self.functions.iter().find(|function| function.name == name);
        named.or_else(|| self.functions.iter().find(|function| function.symbol == name))
    }

    pub fn definition_at(&self, file: &str, line: u32) -> Option<usize> {
        let holds =
            |one: &Definition| one.is_function && one.file == file && (one.lines.0..=one.lines.1).contains(&line);
        self.definitions.iter().position(holds)
    }

    /// Each definition that this one leads to, with the one before it on a shortest way there. Nearest first.
    pub fn reach(&self, start: usize) -> Vec<(usize, usize)> {
        let (mut reached, mut seen) = (Vec::new(), HashSet::from([start]));
        let mut pending = VecDeque::from([(start, start)]);
        while let Some((next, from)) = pending.pop_front() {
            reached.push((next, from));
            pending.extend(
                self.definitions[next].refers_to.iter().filter(|one| seen.insert(**one)).map(|one| (*one, next)),
            );
        }
        reached
    }

    /// A shortest chain of calls, with both its ends.
    pub fn way(&self, start: usize, goal: usize) -> Option<Vec<usize>> {
        let before: BTreeMap<_, _> = self.reach(start).into_iter().collect();
        before.get(&goal)?;
        let mut way: Vec<_> =
            std::iter::successors(Some(goal), |last| (*last != start).then(|| before[last])).collect();
        way.reverse();
        Some(way)
    }
}

fn note_assertions(
    functions: &mut [Function],
    bodies: &[Body],
    (constants, records): (&HashSet<&str>, &BTreeMap<String, Vec<Field>>),
    text_of: &dyn Fn(&str) -> String,
) {
    let names: Vec<_> = functions.iter().map(|function| function.name.clone()).collect();
    let public = constants.iter().copied().chain(names.iter().map(String::as_str)).collect();
    let mut texts = BTreeMap::new();
    for function in functions {
        let Body { file, lines: (first, last), parameters, .. } = &bodies[function.definition];
        let lines = texts.entry(file).or_insert_with(|| text_of(file)).lines();
        let code = Vec::from_iter(lines.take(*last as usize).skip(first.saturating_sub(1) as usize)).join("\n");
        for (parameter, name) in function.parameters.iter_mut().zip(parameters) {
            let Some(Shape::Record(record)) = parameter.kind.pointee().map(|pointee| &pointee.shape) else { continue };
            let fields: Vec<_> = records.get(record).into_iter().flatten().map(|field| field.name.as_str()).collect();
            parameter.conditions = assertions::conditions(&code, name, &public, &fields);
        }
    }
}

fn definition(body: &Body, names: &Names) -> Definition {
    let field_read = |fact: &Fact| if let Fact::Load(pointer) = fact { pointer.field.clone() } else { None };
    Definition {
        name: body.name.clone(),
        file: body.file.clone(),
        lines: body.lines,
        is_function: body.is_function,
        long_statements: body.long_statements.clone(),
        refers_to: body.mentions.iter().filter_map(|name| names.find(name, &body.file)).collect(),
        fields_read: body.facts.iter().filter_map(field_read).collect(),
    }
}
