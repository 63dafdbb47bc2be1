//! What a function asserts of an argument. Many libraries compile their assertions only for debugging, so the text is read.

use std::collections::HashSet;

use super::lexing::{self, Token};

/// Stands for the argument in a condition.
pub const ARGUMENT: &str = "$";

/// The conditions that a caller can test, with the `public` functions and constants, and the `fields` of the argument.
pub(super) fn conditions(function: &str, parameter: &str, public: &HashSet<&str>, fields: &[&str]) -> Vec<String> {
    let (tokens, mut depth, mut found) = (lexing::tokens(function), 0, Vec::new());
    // What the function has dealt with before it asserts something of it, is its own affair.
    let (mut handled, mut asserted_until) = (HashSet::new(), 0);
    for at in 0..tokens.len() {
        depth += lexing::nesting(&tokens[at]);
        // One in a branch holds only there.
        let is_plain = depth == 1 && at > 0 && matches!(tokens[at - 1], Token::Sign(";" | "{" | "}"));
        if !is_plain || !matches!(tokens[at], Token::Name(name) if name.to_lowercase().contains("assert")) {
            if let Token::Name(name) = tokens[at]
                && at > asserted_until
                && name != parameter
            {
                handled.insert(name);
            }
            continue;
        }
        let inside = lexing::enclosed(&tokens[at + 1..]).unwrap_or_default();
        asserted_until = at + 1 + inside.len();
        let arguments = lexing::split(inside, ",");
        let is_handled =
            |token: &Token| matches!(token, Token::Name(name) if handled.contains(name) && fields.contains(name));
        let parts = arguments.first().into_iter().flat_map(|condition| lexing::split(condition, "&&"));
        found.extend(
            parts
                .filter(|part| !part.iter().any(is_handled))
                .filter_map(|part| for_callers(part, parameter, public, fields)),
        );
    }
    found
}

fn for_callers(condition: &[Token], parameter: &str, public: &HashSet<&str>, fields: &[&str]) -> Option<String> {
    let restated = |(at, token): (usize, &Token<'_>)| match (&condition[..at], token) {
        ([.., Token::Name(owner), Token::Sign("->")], Token::Name(field)) => {
            (*owner == parameter && fields.contains(field)).then(|| (*field).to_owned())
        }
        (_, Token::Name(name)) if *name == parameter => Some(ARGUMENT.to_owned()),
        (_, Token::Name(name)) => public.contains(name).then(|| (*name).to_owned()),
        (_, other) => lexing::joined(std::slice::from_ref(other)),
    };
    let text: String = condition.iter().enumerate().map(restated).collect::<Option<_>>()?;
    // That it is not NULL goes without saying.
    (text.contains("($") || text.contains("$->")).then_some(text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn keeps_what_a_caller_can_test() {
        let code = "int first(node *list, int at) { DEBUG_ASSERT(list && is_list(list) && at > 0, \"no\");
            assert(list->kind == LIST); assert(list->magic == 7); assert(sound(list));
            if (at) assert(is_short(list)); if (at) { assert(is_short(list)); }
            if (!list->sorted) sort(list); assert(list->sorted); }";
        let found = super::conditions(code, "list", &["is_list", "is_short", "LIST"].into(), &["kind", "sorted"]);
        assert_eq!(found, ["is_list($)", "$->kind == LIST"]);
    }
}
