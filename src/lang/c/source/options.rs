//! Variadic functions that set an option. Only the project's tests show which arguments go with which option.

use std::collections::BTreeSet;

use super::{Argument, Function, ShownCall, Usage, literals};

/// Puts a function in the place of each, for every list of constants that it is shown with.
pub(super) fn apply(usage: &Usage, functions: &mut Vec<Function>) {
    let shown = |function: Function| {
        let Some(option) = function.parameters.len().checked_sub(1).filter(|_| function.is_variadic) else {
            return vec![function];
        };
        let calls = usage.sequences.iter().flatten().filter(|call| call.function == function.name);
        let lists: BTreeSet<_> = calls.filter_map(|call| constants_from(call, option)).collect();
        let parameters = &function.parameters[..option];
        let with =
            |constants| Function { parameters: parameters.into(), constants, is_variadic: false, ..function.clone() };
        if lists.is_empty() { vec![function] } else { lists.into_iter().map(with).collect() }
    };
    *functions = std::mem::take(functions).into_iter().flat_map(shown).collect();
}

fn constants_from(call: &ShownCall, option: usize) -> Option<Vec<String>> {
    let written = |argument: &Argument| match argument {
        Argument::Named(name) => Some(name.clone()),
        // As wide as the widest type that the function may read it as.
        Argument::Number(number) => Some(format!("{number}L")),
        Argument::Text(text) => Some(literals::written(text.iter().copied())),
        Argument::Null => Some("NULL".into()),
        Argument::Other => None,
    };
    let arguments = call.arguments.get(option..).filter(|rest| matches!(rest, [Argument::Named(_), ..]))?;
    arguments.iter().map(written).collect()
}
