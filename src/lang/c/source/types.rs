//! C types, from the way that clang spells them.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

const DEEPEST: usize = 24;
const QUALIFIERS: [&str; 7] = ["const", "volatile", "restrict", "__restrict", "_Nonnull", "_Nullable", "_Noreturn"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Type {
    /// As it is written, without its own `const`.
    pub spelling: String,
    pub is_const: bool,
    /// The typedefs that lead to its shape, outermost first.
    pub aliases: Vec<String>,
    pub shape: Shape,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    Void,
    Bool,
    /// Plain `char`.
    Char,
    Integer {
        bits: u8,
        is_signed: bool,
    },
    Real,
    Enum(String),
    Record(String),
    Pointer(Box<Type>),
    Function(Box<Signature>),
    /// Pointers include arrays.
    #[default]
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub returns: Type,
    pub parameters: Vec<Type>,
    pub is_variadic: bool,
}

/// What each typedef's name stands for.
pub type Typedefs = HashMap<String, String>;

impl Type {
    pub(super) fn parse(text: &str, typedefs: &Typedefs) -> Self {
        parse(text, typedefs, 0)
    }

    pub fn pointee(&self) -> Option<&Self> {
        if let Shape::Pointer(pointee) = &self.shape { Some(pointee) } else { None }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.shape, Shape::Integer { .. })
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.shape, Shape::Bool | Shape::Char | Shape::Integer { .. } | Shape::Real | Shape::Enum(_))
    }

    /// What a pointer to raw data points to.
    pub fn is_byte(&self) -> bool {
        matches!(self.shape, Shape::Void | Shape::Char | Shape::Integer { bits: 8, .. })
    }

    pub fn is_bool(&self) -> bool {
        self.shape == Shape::Bool
            || (self.is_scalar() && self.aliases.iter().any(|alias| alias.to_lowercase().contains("bool")))
    }

    pub fn callback(&self) -> Option<&Signature> {
        if let Shape::Function(signature) = &self.pointee()?.shape { Some(signature) } else { None }
    }

    /// Such as `const char *name`.
    pub fn declaring(&self, name: &str) -> String {
        match self.spelling.find("(*") {
            Some(at) => format!("{}{name}{}", &self.spelling[..at + 2], &self.spelling[at + 2..]),
            None if self.spelling.ends_with('*') => format!("{}{name}", self.spelling),
            None => format!("{} {name}", self.spelling),
        }
    }
}

fn parse(text: &str, typedefs: &Typedefs, depth: usize) -> Type {
    let text = text.split(" __attribute__").next().unwrap_or(text).trim();
    let inner = |text: &str| parse(text, typedefs, depth + 1);
    let shaped = |shape| Type { spelling: text.to_owned(), shape, ..Type::default() };
    if depth > DEEPEST || text.ends_with(']') || text.contains("(unnamed") || text.contains("(anonymous") {
        return shaped(Shape::Other);
    }
    if let Some((returns, rest)) = text.split_once('(') {
        if let Some((pointer, parameters)) = rest.split_once(")(").filter(|_| rest.starts_with('*')) {
            let is_plain = pointer.matches(['*', '(']).count() == 1;
            let function = Box::new(inner(&format!("{returns}({parameters}")));
            return shaped(if is_plain { Shape::Pointer(function) } else { Shape::Other });
        }
        let mut listed = super::words::split_outside_brackets(rest.strip_suffix(')').unwrap_or(rest));
        let is_variadic = listed.pop_if(|last| *last == "...").is_some();
        let parameters = listed.into_iter().filter(|one| *one != "void").map(inner).collect();
        return shaped(Shape::Function(Box::new(Signature { returns: inner(returns), parameters, is_variadic })));
    }
    if let Some((pointee, qualifiers)) = text.rsplit_once('*') {
        let shape = Shape::Pointer(Box::new(inner(pointee)));
        return Type {
            spelling: format!("{pointee}*"),
            is_const: qualifiers.contains("const"),
            shape,
            aliases: vec![],
        };
    }
    let is_const = text.split(' ').any(|word| word == "const");
    let words: Vec<_> = text.split(' ').filter(|word| !QUALIFIERS.contains(word)).collect();
    let spelling = words.join(" ");
    if let Some(meaning) = typedefs.get(&spelling) {
        let meant = inner(meaning);
        let aliases = [spelling.clone()].into_iter().chain(meant.aliases).collect();
        return Type { spelling, is_const: is_const || meant.is_const, aliases, shape: meant.shape };
    }
    Type { shape: basic(&words), spelling, is_const, aliases: Vec::new() }
}

fn basic(words: &[&str]) -> Shape {
    let integer = |bits| Shape::Integer { bits, is_signed: !words.contains(&"unsigned") };
    match words {
        ["struct" | "union", name] => Shape::Record((*name).to_owned()),
        ["enum", name] => Shape::Enum((*name).to_owned()),
        ["void"] => Shape::Void,
        ["_Bool" | "bool"] => Shape::Bool,
        ["char"] => Shape::Char,
        ["float" | "double"] | ["long", "double"] => Shape::Real,
        [.., "char"] => integer(8),
        [.., "short"] => integer(16),
        [.., "long"] => integer(64),
        [.., "int"] => integer(32),
        _ => Shape::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_typedefs_through_pointers_and_callbacks() {
        let typedefs: Typedefs =
            [("byte", "unsigned char"), ("handle", "struct state *"), ("sink", "int (handle, ...)")]
                .map(|(name, meaning)| (name.to_owned(), meaning.to_owned()))
                .into();
        let bytes = Type::parse("const byte *const", &typedefs);
        assert!(bytes.is_const && bytes.pointee().is_some_and(|one| one.is_const && one.is_byte()));
        assert_eq!(bytes.declaring("data"), "const byte *data");
        let sink = Type::parse("sink *", &typedefs);
        let signature = sink.callback().unwrap();
        assert!(signature.is_variadic);
        assert_eq!(signature.parameters[0].pointee().unwrap().shape, Shape::Record("state".into()));
        let nested = Type::parse("void *(*)(void (*)(int, int), unsigned long)", &typedefs);
        assert_eq!(nested.callback().unwrap().parameters.len(), 2);
        assert_eq!(Type::parse("int (*)[4]", &typedefs).shape, Shape::Other);
    }
}
