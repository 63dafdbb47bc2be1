//! The parts of `clang -Xclang -ast-dump=json` that we read.

use std::sync::Arc;

use serde::Deserialize;

/// A chain of `else if` or of operators nests as deep as it is long.
const PARSER_STACK_BYTES: usize = 512 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Node {
    pub id: String,
    pub kind: String,
    pub loc: Location,
    pub range: Range,
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: TypeName,
    pub opcode: String,
    pub value: serde_json::Value,
    pub referenced_decl: Option<Box<Node>>,
    owned_tag_decl: Option<Box<Node>>,
    decl: Option<Box<Node>>,
    is_tag_owned: bool,
    pub storage_class: String,
    pub tag_used: String,
    pub is_arrow: bool,
    pub is_implicit: bool,
    pub inline: bool,
    pub complete_definition: bool,
    #[serde(alias = "array_filler")]
    pub inner: Vec<Node>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TypeName {
    pub qual_type: String,
    pub desugared_qual_type: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Range {
    pub begin: Location,
    pub end: Location,
}

/// After [`Node::read`], where the token stands in a file: for one from a macro, where the macro is used.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Location {
    #[serde(rename = "file")]
    new_file: Option<Box<str>>,
    /// Relative to the source root. `None` outside it.
    #[serde(skip)]
    pub path: Option<Arc<str>>,
    pub line: u32,
    pub offset: Option<u32>,
    pub tok_len: u32,
    spelling_loc: Option<Box<Location>>,
    expansion_loc: Option<Box<Location>>,
    #[serde(skip)]
    pub is_from_macro: bool,
}

/// clang prints a file or a line only when it differs from the last that it printed.
struct Cursor<'a> {
    path: Option<Arc<str>>,
    line: u32,
    place: &'a dyn Fn(&str) -> Option<String>,
}

impl Cursor<'_> {
    fn complete(&mut self, location: &mut Location) {
        if let (Some(mut spelling), Some(mut expansion)) = (location.spelling_loc.take(), location.expansion_loc.take())
        {
            self.complete(&mut spelling);
            self.complete(&mut expansion);
            *location = Location { is_from_macro: true, ..*expansion };
        } else if location.offset.is_some() {
            if let Some(file) = location.new_file.take() {
                self.path = (self.place)(&file).map(Arc::from);
            }
            self.line = if location.line == 0 { self.line } else { location.line };
            (location.path, location.line) = (self.path.clone(), self.line);
        }
    }

    fn visit(&mut self, node: &mut Node) {
        for location in [&mut node.loc, &mut node.range.begin, &mut node.range.end] {
            self.complete(location);
        }
        node.inner.iter_mut().for_each(|inner| self.visit(inner));
    }
}

impl Node {
    /// Hands the tree to `read`. `place` gives a printed path relative to the source root, if it is inside.
    pub fn read<T: Send>(
        json: &[u8],
        place: &(dyn Fn(&str) -> Option<String> + Sync),
        read: impl FnOnce(&Self) -> T + Send,
    ) -> Result<T, String> {
        let parse = || {
            let mut parser = serde_json::Deserializer::from_slice(json);
            parser.disable_recursion_limit();
            let mut unit = Self::deserialize(&mut parser).map_err(|why| format!("clang's tree is broken: {why}"))?;
            Cursor { path: None, line: 0, place }.visit(&mut unit);
            Ok(read(&unit))
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, parse);
            thread.map_err(|why| why.to_string())?.join().map_err(|_| "clang's tree could not be read")?
        })
    }

    pub fn child(&self, kind: &str) -> Option<&Self> {
        self.inner.iter().find(|inner| inner.kind == kind)
    }

    pub fn children<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Self> {
        self.inner.iter().filter(move |inner| inner.kind == kind)
    }

    /// Itself, and all below it.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.inner.iter().rev())))
    }

    /// Without casts and brackets.
    pub fn bare(&self) -> &Self {
        match (self.kind.as_str(), self.inner.first()) {
            ("ImplicitCastExpr" | "CStyleCastExpr" | "ParenExpr" | "ConstantExpr", Some(inner)) => inner.bare(),
            _ => self,
        }
    }

    /// For a call, the function that it names.
    pub fn callee(&self) -> Option<&str> {
        let named = self.inner.first().filter(|_| self.kind == "CallExpr")?.bare().referenced_decl.as_ref()?;
        (named.kind == "FunctionDecl").then_some(&named.name)
    }

    /// For a type, the struct, union or enum that is defined where it is written. clang 22 changed how it says so.
    pub fn owned_tag(&self) -> Option<&Self> {
        self.owned_tag_decl.as_deref().or(self.decl.as_deref().filter(|_| self.is_tag_owned))
    }

    pub fn integer(&self) -> Option<i64> {
        self.value.as_i64().or_else(|| self.value.as_str()?.parse().ok())
    }

    pub fn plain_type(&self) -> &str {
        self.type_name.desugared_qual_type.as_deref().unwrap_or(&self.type_name.qual_type)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_and_a_line_hold_until_another_is_printed() {
        let json = br#"{"inner": [
            {"loc": {"offset": 1, "file": "/usr/a.h", "line": 7, "includedFrom": {"file": "own.h"}}},
            {"loc": {"offset": 2}, "range": {"begin": {"offset": 0, "file": "own.h", "line": 3}}},
            {"loc": {}},
            {"loc": {"spellingLoc": {"offset": 5, "line": 9}, "expansionLoc": {"offset": 6, "line": 4}}}]}"#;
        let place = |path: &str| (!path.starts_with('/')).then(|| path.to_owned());
        let places = Node::read(json, &place, |unit| {
            unit.inner
                .iter()
                .map(|node| (node.loc.path.as_deref().map(str::to_owned), node.loc.line))
                .collect::<Vec<_>>()
        });
        assert_eq!(places.unwrap(), [(None, 7), (None, 7), (None, 0), (Some("own.h".into()), 4)]);
    }
}
