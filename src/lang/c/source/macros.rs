//! Macros that stand for a call, from `clang -E -dM`. Such a macro knows arguments that its callers should not.

use std::collections::HashSet;

use super::Function;
use super::words::{identifiers, split_outside_brackets};

/// Puts each such macro in place of the function that it calls.
pub(super) fn apply(listing: &str, functions: &mut Vec<Function>) {
    let mut definitions: Vec<_> = listing.lines().filter_map(|line| line.strip_prefix("#define ")).collect();
    definitions.sort_unstable();
    let with_arguments: HashSet<_> = definitions.iter().filter_map(|one| Some(one.split_once('(')?.0)).collect();
    functions.iter_mut().for_each(|function| function.is_shadowed = with_arguments.contains(function.name.as_str()));
    let macros: Vec<_> = definitions.into_iter().filter_map(|one| as_function(one, functions)).collect();
    for wrapper in macros {
        let at = functions.iter().position(|function| function.symbol == wrapper.symbol).unwrap_or(functions.len());
        // A function that the macro's name does not resemble is meant to be called too.
        let is_hidden = |function: &Function| {
            function.name == wrapper.name
                || (function.name == wrapper.symbol
                    && function.name.to_lowercase().contains(&wrapper.name.to_lowercase()))
        };
        functions.retain(|function| !is_hidden(function));
        functions.insert(at.min(functions.len()), wrapper);
    }
}

/// The names of those that take no arguments.
pub(super) fn constants(listing: &str) -> impl Iterator<Item = &str> {
    let definitions = listing.lines().filter_map(|line| line.strip_prefix("#define ")?.split_once(' '));
    definitions.filter(|(name, value)| !name.contains('(') && !value.is_empty()).map(|(name, _)| name)
}

/// The function that a macro with arguments calls first.
pub(super) fn called_by<'a>(listing: &str, name: &str, functions: &'a [Function]) -> Option<&'a Function> {
    let body = listing.lines().find_map(|line| line.strip_prefix("#define ")?.strip_prefix(name)?.strip_prefix('('))?;
    identifiers(body).find_map(|word| functions.iter().find(|function| function.symbol == word))
}

fn as_function(definition: &str, functions: &[Function]) -> Option<Function> {
    let (name, rest) = definition.split_once('(').filter(|(name, _)| !name.contains(' '))?;
    let (names, body) = rest.split_once(')')?;
    let (callee, arguments) = unbracketed(body).split_once('(')?;
    let called = functions.iter().find(|function| function.name == callee.trim())?;
    let arguments = arguments.strip_suffix(')').filter(|inside| is_balanced(inside))?;
    let arguments: Vec<_> = split_outside_brackets(arguments).into_iter().map(unbracketed).collect();
    let parameter =
        |name: &str| called.parameters.get(arguments.iter().position(|argument| *argument == name)?).cloned();
    let parameters = split_outside_brackets(names).into_iter().map(parameter).collect::<Option<Vec<_>>>()?;
    (parameters.len() < called.parameters.len()).then(|| Function {
        name: name.to_owned(),
        parameters,
        is_variadic: false,
        is_shadowed: false,
        ..called.clone()
    })
}

fn is_balanced(text: &str) -> bool {
    let step = |depth: u32, letter| match letter {
        '(' => Some(depth + 1),
        ')' => depth.checked_sub(1),
        _ => Some(depth),
    };
    text.chars().try_fold(0, step) == Some(0)
}

fn unbracketed(text: &str) -> &str {
    let inside = text.trim().strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    inside.filter(|inside| is_balanced(inside)).map_or(text.trim(), unbracketed)
}

#[cfg(test)]
mod tests {
    use super::super::Parameter;
    use super::*;

    #[test]
    fn a_macro_that_fills_in_arguments_hides_its_function() {
        let parameters =
            ["state", "version", "level"].map(|name| Parameter { name: name.into(), ..Default::default() });
        let function = Function {
            name: "start_".into(),
            symbol: "start_".into(),
            parameters: parameters.into(),
            ..Default::default()
        };
        let mut functions = vec![function];
        let listing = "#define start(l,s) (start_((s), f(1, 2), (l)))\n#define twice(s) start_(s,1,1) + g(s)\n#define N (start_(1,1,1))";
        apply(listing, &mut functions);
        let names: Vec<_> = functions[0].parameters.iter().map(|parameter| &parameter.name).collect();
        assert_eq!((functions.len(), &*functions[0].name, &*functions[0].symbol), (1, "start", "start_"));
        assert_eq!(names, ["level", "state"]);
    }
}
