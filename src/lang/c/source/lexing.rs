//! Splits C or C++ into tokens, for code that we do not compile: it may need a framework, or be switched off.

use std::sync::LazyLock;

use regex::Regex;

use super::literals::bytes_of;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    Number(i64),
    /// Adjacent string literals, or an array of bytes.
    Text(Vec<u8>),
    Sign(&'a str),
}

static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let skipped = r"//[^\n]*|/\*(?s:.*?)\*/|#[ \t]*include[^\n]*|\\\r?\n";
    let quoted = r#"R"\((?s:.*?)\)"|"(?:[^"\\\n]|\\(?s:.))*"|'(?:[^'\\\n]|\\.)+'"#;
    Regex::new(&format!(r"{skipped}|{quoted}|[0-9A-Za-z_]+|->|&&|\|\||[=!<>]=|\S")).ok()
});

fn number_of(text: &str) -> Option<i64> {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(hex) => i64::from_str_radix(hex, 16).ok(),
        None => i64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }).ok(),
    }
}

pub(super) fn tokens(code: &str) -> Vec<Token<'_>> {
    let mut all = Vec::new();
    for text in TOKEN.iter().flat_map(|token| token.find_iter(code)).map(|found| found.as_str()) {
        let token = match text.as_bytes() {
            [b'/', b'/' | b'*', ..] | [b'#' | b'\\', _, ..] => continue,
            [b'R', b'"', b'(', inside @ .., b')', b'"'] => Token::Text(inside.to_vec()),
            [b'"', _, ..] => Token::Text(bytes_of(text)),
            [b'\'', _, ..] => Token::Number(bytes_of(&text[1..text.len() - 1]).first().map_or(0, |one| (*one).into())),
            [b'0'..=b'9', ..] => number_of(text).map_or(Token::Sign(text), Token::Number),
            [b'A'..=b'Z' | b'a'..=b'z' | b'_', ..] => Token::Name(text),
            _ => Token::Sign(text),
        };
        match (all.last_mut(), token) {
            (Some(Token::Text(earlier)), Token::Text(more)) => earlier.extend(more),
            (_, Token::Sign("}")) => close_braces(&mut all),
            (_, token) => all.push(token),
        }
    }
    all
}

fn close_braces(all: &mut Vec<Token>) {
    let length = all.iter().rev().take_while(|one| matches!(one, Token::Number(0..=255) | Token::Sign(","))).count();
    let start = all.len() - length;
    if length < 3 || !all[..start].ends_with(&[Token::Sign("="), Token::Sign("{")]) {
        return all.push(Token::Sign("}"));
    }
    let bytes =
        all.drain(start - 1..).filter_map(|one| if let Token::Number(byte) = one { Some(byte as u8) } else { None });
    let text = Token::Text(bytes.collect());
    all.push(text);
}

/// How the depth of brackets of any kind changes at a token.
pub(super) fn nesting(token: &Token) -> i32 {
    match token {
        Token::Sign("(" | "[" | "{") => 1,
        Token::Sign(")" | "]" | "}") => -1,
        _ => 0,
    }
}

/// What the bracket that these tokens begin with encloses.
pub(super) fn enclosed<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += nesting(token);
        depth <= 0
    });
    tokens.get(1..end?)
}

pub(super) fn split<'t, 'a>(tokens: &'t [Token<'a>], sign: &str) -> Vec<&'t [Token<'a>]> {
    let mut depth = 0;
    let is_between = |token: &Token| {
        depth += nesting(token);
        depth == 0 && *token == Token::Sign(sign)
    };
    tokens.split(is_between).filter(|part| !part.is_empty()).collect()
}

/// The code again, if it holds no text.
pub(super) fn joined(tokens: &[Token]) -> Option<String> {
    let written = |token: &Token| match token {
        Token::Sign(sign @ ("|" | "||" | "==" | "!=" | "<=" | ">=")) => Some(format!(" {sign} ")),
        Token::Name(text) | Token::Sign(text) => Some((*text).to_owned()),
        Token::Number(number) => Some(number.to_string()),
        Token::Text(_) => None,
    };
    tokens.iter().map(written).collect()
}

/// The header that this line includes, if it does.
pub(super) fn included(line: &str) -> Option<&str> {
    line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?.split(['"', '<', '>']).nth(1)
}

#[cfg(test)]
mod tests {
    use super::Token::*;
    use super::*;

    #[test]
    fn joins_literals_and_reads_arrays_of_bytes() {
        let code =
            "#include \"a.h\"\nf(\"a\" /* \" */ \\\n \"\\n\", 0x10u, '\\''); // it's\nb[] = {1, 0xff,}; R\"(\")\"";
        let call = [Name("f"), Sign("("), Text(b"a\n".into()), Sign(","), Number(16), Sign(","), Number(39), Sign(")")];
        let array = [Sign(";"), Name("b"), Sign("["), Sign("]"), Sign("="), Text(vec![1, 255]), Sign(";")];
        assert_eq!(tokens(code), [&call[..], &array, &[Text(b"\"".into())]].concat());
        assert_eq!(split(enclosed(&tokens("(a(b, c), d) e")).unwrap(), ",").len(), 2);
    }
}
