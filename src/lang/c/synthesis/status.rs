//! How a function says that it has failed.

use crate::lang::c::source::{Function, Library, Shape, Use, words};

const GOOD: &str = "ok okay success succeeded none more continue again done end pending incomplete need";

/// Conditions on `status` that may mean failure, the likeliest first. With none, nothing is checked.
pub(super) fn failures(function: &Function, library: &Library, status: &str) -> Vec<String> {
    let (returns, constants) = (&function.returns, &function.outcomes.constants);
    let (zero, not_zero) = (format!("!{status}"), format!("{status} != 0"));
    if let Shape::Enum(name) = &returns.shape {
        let names = library.enums.get(name).into_iter().flatten();
        let is_good = |name: &&String| {
            words::has(name, GOOD) && (!words::has(name, "err error") || words::has(name, "none no ok"))
        };
        let lists_failure = names.clone().any(|name| words::has(name, "err error fail failed failure"));
        let good: Vec<_> = names.filter(is_good).map(|name| format!("{status} != {name}")).collect();
        let is_status =
            (lists_failure || words::has(name, "*status *result *error err *code ret rc")) && !good.is_empty();
        return is_status.then(|| good.join(" && ")).into_iter().collect();
    }
    if let Some(judge) = error_test(function, library) {
        return vec![format!("{}({status})", judge.name)];
    }
    let is_signed = matches!(returns.shape, Shape::Integer { is_signed: true, .. });
    if is_signed && constants.first().is_some_and(|least| *least < 0) {
        return vec![format!("{status} < 0")];
    }
    if !returns.is_bool() && (!is_signed || constants.len() < 2) {
        return Vec::new();
    }
    let usual = function.outcomes.usual.or(returns.is_bool().then_some(1)).or_else(|| usual_success(library));
    match usual.filter(|_| !returns.is_bool()) {
        Some(0) => vec![not_zero, zero],
        _ => vec![zero, not_zero],
    }
}

/// A size may stand for an error, which a function of the same family tells.
fn error_test<'a>(function: &Function, library: &'a Library) -> Option<&'a Function> {
    let is_size = matches!(function.returns.shape, Shape::Integer { is_signed: false, .. });
    library.functions.iter().filter(|_| is_size).find(|other| {
        let name = words::of(&other.name);
        matches!(&other.parameters[..], [only] if only.kind.shape == function.returns.shape)
            && matches!(&name[..], [.., verb, last] if verb == "is" && words::is_listed(last, "error err failure"))
            && name.first() == words::of(&function.name).first()
    })
}

/// What most of the library's functions that can fail return when they do not.
fn usual_success(library: &Library) -> Option<i64> {
    let acts = |function: &&Function| function.parameters.iter().any(|one| one.effects.has(Use::Written));
    let can_fail = library.functions.iter().filter(acts).filter(|function| function.outcomes.constants.len() > 1);
    let usual: Vec<_> = can_fail.filter_map(|function| function.outcomes.usual).collect();
    (!usual.is_empty()).then(|| i64::from(usual.iter().filter(|one| **one != 0).count() * 2 >= usual.len()))
}
