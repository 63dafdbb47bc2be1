//! How the checkout's tests and examples use the API: their texts, the values of their arguments, and their order.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::Function;
use super::lexing::{self, Token};

const MAX_TEXTS: usize = 3000;
const MAX_TEXT_BYTES: usize = 16 << 10;
const MAX_SEQUENCES: usize = 1000;
const MAX_NAMED: usize = 16;
/// A cast or a macro may stand between `=` and a literal.
const MAX_TOKENS_BEFORE_TEXT: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Argument {
    Text(Vec<u8>),
    Null,
    Number(i64),
    /// Made of the constants and globals that the public headers name.
    Named(String),
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShownCall {
    pub function: String,
    pub arguments: Vec<Argument>,
}

/// What is given for one parameter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    /// The most usual first.
    pub named: Vec<String>,
    /// The number that most calls give.
    pub number: Option<i64>,
    pub is_mostly_null: bool,
    pub is_mostly_named: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Literals, of which some are valid inputs.
    pub texts: Vec<Vec<u8>>,
    /// The calls of the API in each function that has any.
    pub sequences: Vec<Vec<ShownCall>>,
    /// Macros that give an object's `jmp_buf`, to which the library jumps on an error.
    pub landings: BTreeSet<String>,
}

struct Reader<'a> {
    arity: HashMap<&'a str, usize>,
    constants: &'a HashSet<&'a str>,
    usage: Usage,
}

impl Usage {
    /// Also notes on each function what is shown of it, and gives a notice of what is left out.
    pub(super) fn read(
        files: impl Iterator<Item = String>,
        constants: &HashSet<&str>,
        functions: &mut [Function],
    ) -> (Self, Option<String>) {
        let arity = functions.iter().map(|one| (one.name.as_str(), one.parameters.len())).collect();
        let mut reader = Reader { arity, constants, usage: Self::default() };
        files.for_each(|code| reader.read(&lexing::tokens(&code)));
        let Self { mut texts, mut sequences, landings } = reader.usage;
        functions.iter_mut().for_each(|function| note(function, &sequences));
        let arguments = sequences.iter().flatten().flat_map(|call| &call.arguments);
        let passed: HashSet<_> = arguments
            .filter_map(|one| if let Argument::Text(text) = one { Some(text.clone()) } else { None })
            .collect();
        let too_long = texts.extract_if(.., |text| text.len() > MAX_TEXT_BYTES).count();
        texts.retain(|text| text.len() > 1);
        texts.sort_by_cached_key(|text| (!passed.contains(text), Reverse(text.len()), text.clone()));
        texts.dedup();
        let (more_texts, more_tests) =
            (too_long + texts.len().saturating_sub(MAX_TEXTS), sequences.len().saturating_sub(MAX_SEQUENCES));
        let notice = format!("{more_texts} literals and {more_tests} call sequences of its tests are left out");
        texts.truncate(MAX_TEXTS);
        sequences.truncate(MAX_SEQUENCES);
        (Self { texts, sequences, landings }, (more_texts + more_tests > 0).then_some(notice))
    }
}

impl Reader<'_> {
    fn read(&mut self, tokens: &[Token]) {
        let mut bound: HashMap<&str, &[u8]> = HashMap::new();
        // For each open brace, whether it holds functions. Each call goes with where it ends, since an inner one is first.
        let (mut braces, mut calls) = (Vec::new(), Vec::new());
        for at in 0..tokens.len() {
            let before = &tokens[at.saturating_sub(2)..at];
            match &tokens[at..] {
                [Token::Text(text), ..] => self.usage.texts.push(text.clone()),
                [Token::Name("define"), Token::Name(name), Token::Text(text), ..] => _ = bound.insert(name, text),
                [Token::Sign("="), rest @ ..] => bound.extend(assigned(&tokens[..at]).zip(first_text(rest))),
                [Token::Sign("{"), ..] => {
                    braces.push(before.iter().any(|one| matches!(one, Token::Name("namespace" | "extern"))));
                }
                [Token::Sign("}"), ..] => {
                    braces.pop();
                    if !calls.is_empty() && !braces.contains(&false) {
                        calls.sort_by_key(|(end, _)| *end);
                        self.usage.sequences.push(calls.drain(..).map(|(_, call)| call).collect());
                    }
                }
                [Token::Name("setjmp"), Token::Sign("("), Token::Name(name), Token::Sign("("), ..] => {
                    self.usage.landings.insert((*name).to_owned());
                }
                [Token::Name(name), Token::Sign("("), ..] if braces.contains(&false) => {
                    let Some(arity) = self.arity.get(name) else { continue };
                    let inside = lexing::enclosed(&tokens[at + 1..]).unwrap_or_default();
                    let arguments: Vec<_> =
                        lexing::split(inside, ",").into_iter().map(|one| self.argument(one, &bound)).collect();
                    let call = ShownCall { function: (*name).to_owned(), arguments };
                    calls.extend((call.arguments.len() >= *arity).then_some((at + inside.len(), call)));
                }
                _ => {}
            }
        }
    }

    fn argument(&self, tokens: &[Token], bound: &HashMap<&str, &[u8]>) -> Argument {
        let is_constant = |token: &Token| match token {
            Token::Name(name) => self.constants.contains(name),
            other => matches!(other, Token::Sign("|" | "&")),
        };
        match tokens {
            [Token::Name("NULL" | "nullptr")] | [.., Token::Sign(")"), Token::Name("NULL")] => Argument::Null,
            [Token::Number(number)] => Argument::Number(*number),
            [Token::Sign("-"), Token::Number(number)] => Argument::Number(-number),
            [.., Token::Text(text)] | [Token::Name(_), Token::Sign("("), Token::Text(text), Token::Sign(")")] => {
                Argument::Text(text.clone())
            }
            [Token::Name(name)] | [.., Token::Sign(")"), Token::Name(name)] if bound.contains_key(name) => {
                Argument::Text(bound[name].to_vec())
            }
            _ if tokens.iter().all(is_constant) => lexing::joined(tokens).map_or(Argument::Other, Argument::Named),
            _ => Argument::Other,
        }
    }
}

/// The variable that these tokens end in, as in `name` or `name[4]`.
fn assigned<'a>(before: &[Token<'a>]) -> Option<&'a str> {
    match before {
        [.., Token::Name(name)]
        | [.., Token::Name(name), Token::Sign("["), Token::Sign("]")]
        | [.., Token::Name(name), Token::Sign("["), _, Token::Sign("]")] => Some(name),
        _ => None,
    }
}

fn first_text<'t>(value: &'t [Token]) -> Option<&'t [u8]> {
    // What a function makes of a text is not that text.
    let is_call = matches!(value, [Token::Name(name), Token::Sign("("), ..] if name.contains(char::is_lowercase));
    let near = value.iter().take(MAX_TOKENS_BEFORE_TEXT).take_while(|one| !is_call && **one != Token::Sign(";"));
    near.filter_map(|one| if let Token::Text(text) = one { Some(&text[..]) } else { None }).next()
}

fn note(function: &mut Function, sequences: &[Vec<ShownCall>]) {
    let calls: Vec<_> = sequences.iter().flatten().filter(|call| call.function == function.name).collect();
    for (position, parameter) in function.parameters.iter_mut().enumerate() {
        let given = || calls.iter().map(|call| &call.arguments[position]);
        let named: Vec<_> =
            given().filter_map(|one| if let Argument::Named(name) = one { Some(name) } else { None }).collect();
        let mut distinct = Vec::from_iter(named.iter().copied().cloned().collect::<BTreeSet<_>>());
        distinct.sort_by_cached_key(|name| Reverse(named.iter().filter(|other| **other == name).count()));
        distinct.truncate(MAX_NAMED);
        let nulls = given().filter(|one| matches!(one, Argument::Null | Argument::Number(0))).count();
        let is_mostly_null = parameter.kind.pointee().is_some() && nulls * 2 > calls.len();
        let is_usual = |one: &&Argument| given().filter(|other| other == one).count() * 2 > calls.len();
        let number = given().find(|one| matches!(one, Argument::Number(_)) && is_usual(one));
        let number = if let Some(Argument::Number(number)) = number { Some(*number) } else { None };
        parameter.shown =
            Shown { named: distinct, number, is_mostly_null, is_mostly_named: named.len() * 2 > calls.len() };
    }
    let earlier = |calls: &Vec<ShownCall>| {
        let first = calls.iter().position(|call| call.function == function.name)?;
        Some(calls[..first].iter().map(|call| call.function.clone()).collect::<BTreeSet<_>>())
    };
    let all: Vec<_> = sequences.iter().filter_map(earlier).collect();
    // One test shows a way, and not yet a rule.
    let shared = all.iter().filter(|_| all.len() > 1).cloned().reduce(|one, other| &one & &other);
    function.always_after = shared.unwrap_or_default();
}

#[cfg(test)]
mod tests {
    use super::super::{Parameter, Shape, Type};
    use super::*;

    #[test]
    fn learns_values_texts_and_order_from_tests() {
        let code = r#"namespace { const char doc[] = "<a" "/>";
            TEST(one) { check(feed(start(NULL), (const char *)doc, LAST | FAST)); finish(p); }
            void two() { p = start(0); if (p) { feed(p, "bc", LAST); } feed(p, q, LAST); feed(p, q, own); } }"#;
        let pointer = Parameter {
            kind: Type { shape: Shape::Pointer(Box::default()), ..Type::default() },
            ..Parameter::default()
        };
        let mut functions = [("start", 1), ("feed", 3), ("finish", 1)].map(|(name, arity)| Function {
            name: name.into(),
            parameters: vec![pointer.clone(); arity],
            ..Function::default()
        });
        let (usage, notice) = Usage::read([code.to_owned()].into_iter(), &["LAST", "FAST"].into(), &mut functions);
        let [start, feed, finish] = functions;
        assert_eq!((usage.texts, notice), (vec![b"<a/>".to_vec(), b"bc".to_vec()], None));
        let first: Vec<_> = usage.sequences[0].iter().map(|call| call.function.as_str()).collect();
        assert_eq!((first, usage.sequences.len()), (vec!["start", "feed", "finish"], 2));
        assert_eq!(usage.sequences[0][1].arguments[1], Argument::Text(b"<a/>".into()));
        assert!(start.parameters[0].shown.is_mostly_null && !feed.parameters[1].shown.is_mostly_null);
        assert_eq!(feed.parameters[2].shown.named, ["LAST", "LAST | FAST"]);
        assert_eq!((feed.always_after, finish.always_after), (["start".to_owned()].into(), BTreeSet::new()));
    }
}
