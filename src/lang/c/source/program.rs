//! What the syntax tree says about a harness that a model wrote.

use std::collections::{BTreeSet, HashMap};

use super::{Library, Node};

const ENTRY: &str = "LLVMFuzzerTestOneInput";
const DEEPEST_HELPER: usize = 4;

/// A number that is written out as an argument of the API.
#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    /// Where it stands in the text.
    pub bytes: std::ops::Range<usize>,
    pub function: String,
    pub parameter: usize,
}

#[derive(Debug, Default)]
pub struct Program {
    /// Functions and globals.
    pub defines: BTreeSet<String>,
    pub mentions: BTreeSet<String>,
    /// The calls of the API on the path that has most of them, with their lines.
    pub critical_path: Vec<(String, u32)>,
    /// The most calls of the API that hang together by the variables that they share.
    pub density: usize,
    pub constants: Vec<Constant>,
}

type Calls = Vec<(String, u32)>;

/// The longest paths through some statements: one that goes on after them, and one that returns.
#[derive(Clone, Default)]
struct Paths {
    going_on: Option<Calls>,
    returning: Option<Calls>,
}

fn longer(one: Option<Calls>, other: Option<Calls>) -> Option<Calls> {
    other.into_iter().chain(one).max_by_key(Vec::len)
}

struct Walker<'a> {
    library: &'a Library,
    helpers: HashMap<&'a str, &'a Node>,
}

impl Program {
    /// `file` is the harness's own, as the tree names it.
    pub fn of(unit: &Node, file: &str, library: &Library) -> Self {
        let own: Vec<_> = unit.inner.iter().filter(|node| node.loc.path.as_deref() == Some(file)).collect();
        let helpers = own.iter().filter_map(|node| Some((node.name.as_str(), node.child("CompoundStmt")?)));
        let walker = Walker { library, helpers: helpers.collect() };
        let nodes = || own.iter().flat_map(|node| node.all());
        let globals = own.iter().filter(|node| node.kind == "VarDecl" && node.storage_class != "extern");
        let declared: BTreeSet<_> = nodes()
            .filter(|node| node.kind.ends_with("VarDecl") && node.storage_class != "extern")
            .map(|node| &node.id)
            .collect();
        let named =
            nodes().filter_map(|node| node.referenced_decl.as_ref()).filter(|named| !declared.contains(&named.id));
        let paths = walker.helpers.get(ENTRY).map(|body| walker.paths(body, 0)).unwrap_or_default();
        Self {
            defines: walker
                .helpers
                .keys()
                .map(|name| (*name).to_owned())
                .chain(globals.map(|node| node.name.clone()))
                .collect(),
            mentions: named.map(|named| named.name.clone()).collect(),
            critical_path: longer(paths.going_on, paths.returning).unwrap_or_default(),
            density: walker.density(nodes()),
            constants: nodes().flat_map(|node| walker.constants(node)).collect(),
        }
    }

    pub fn has_entry(&self) -> bool {
        self.defines.contains(ENTRY)
    }
}

impl<'a> Walker<'a> {
    fn api_call<'n>(&self, node: &'n Node) -> Option<&'n str> {
        node.callee().filter(|name| self.library.function(name).is_some())
    }

    fn paths(&self, node: &Node, depth: usize) -> Paths {
        let plain = || Paths { going_on: Some(Vec::new()), returning: None };
        let then = |before: Paths, next: Paths| {
            let joined = |rest: Option<Calls>| Some([before.going_on.clone()?, rest?].concat());
            Paths {
                going_on: joined(next.going_on),
                returning: longer(before.returning.clone(), joined(next.returning)),
            }
        };
        let in_turn = |nodes: &[Node]| nodes.iter().fold(plain(), |before, next| then(before, self.paths(next, depth)));
        let either = |one: Paths, other: Paths| Paths {
            going_on: longer(one.going_on, other.going_on),
            returning: longer(one.returning, other.returning),
        };
        match (node.kind.as_str(), &node.inner[..]) {
            ("IfStmt" | "ConditionalOperator", [condition, yes, no @ ..]) => {
                then(self.paths(condition, depth), either(self.paths(yes, depth), in_turn(no)))
            }
            ("SwitchStmt", [subject, block]) => {
                let arms = block.inner.split(|statement| statement.kind == "BreakStmt");
                then(self.paths(subject, depth), arms.map(in_turn).fold(plain(), either))
            }
            ("WhileStmt" | "ForStmt", parts) => either(in_turn(parts), plain()),
            ("ReturnStmt" | "GotoStmt", parts) => Paths { going_on: None, returning: in_turn(parts).going_on },
            (_, parts) => {
                let helper = node.callee().and_then(|name| self.helpers.get(name)).filter(|_| depth < DEEPEST_HELPER);
                let helped =
                    helper.map(|body| self.paths(body, depth + 1)).and_then(|own| longer(own.going_on, own.returning));
                let own = self.api_call(node).map(|name| vec![(name.to_owned(), node.range.begin.line)]);
                then(in_turn(parts), Paths { going_on: Some(own.or(helped).unwrap_or_default()), returning: None })
            }
        }
    }

    fn density(&self, nodes: impl Iterator<Item = &'a Node>) -> usize {
        // Each group holds variables, and calls by their ids.
        let mut groups: Vec<(BTreeSet<&str>, BTreeSet<&str>)> = Vec::new();
        for node in nodes.filter(|node| node.kind == "VarDecl" || node.opcode == "=" || self.api_call(node).is_some()) {
            let named = node.all().filter_map(|inner| inner.referenced_decl.as_deref()).chain([node]);
            let mut variables: BTreeSet<_> =
                named.filter(|one| one.kind == "VarDecl").map(|one| one.id.as_str()).collect();
            let mut calls: BTreeSet<_> =
                node.all().filter(|inner| self.api_call(inner).is_some()).map(|call| call.id.as_str()).collect();
            let joined: Vec<_> = groups
                .extract_if(.., |(theirs, made)| !theirs.is_disjoint(&variables) || !made.is_disjoint(&calls))
                .collect();
            for (theirs, made) in joined {
                variables.extend(theirs);
                calls.extend(made);
            }
            groups.push((variables, calls));
        }
        groups.iter().map(|(_, calls)| calls.len()).max().unwrap_or(0)
    }

    fn constants(&self, call: &Node) -> Vec<Constant> {
        let Some(function) = self.api_call(call).filter(|_| !call.range.begin.is_from_macro) else { return Vec::new() };
        let constant = |(parameter, argument): (usize, &Node)| {
            let (bare, (begin, end)) = (argument.bare(), (&argument.range.begin, &argument.range.end));
            let is_enumerator = bare.referenced_decl.as_ref().is_some_and(|named| named.kind == "EnumConstantDecl");
            let start = begin
                .offset
                .filter(|_| begin.offset == end.offset && (bare.kind == "IntegerLiteral" || is_enumerator))?;
            Some(Constant {
                bytes: start as usize..(start + begin.tok_len) as usize,
                function: function.to_owned(),
                parameter,
            })
        };
        call.inner.iter().skip(1).enumerate().filter_map(constant).collect()
    }
}
