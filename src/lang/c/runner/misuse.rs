//! The reasons for which a crash may be the harness's doing. Where one applies, the library is not blamed.

use super::crash::{Crash, HARNESS, entry_of};
use crate::domain::{Fault, Frame};
use crate::lang::c::source::words::{self, identifiers};
use crate::lang::c::source::{Field, Function, Library, Parameter, Use};
use crate::lang::c::synthesis::{Number, Role, is_length, roles_of};

/// How the text of a model's harness begins.
pub const BY_MODEL: &str = "/* Written by the model ";
/// Starts a harness that was taken from the checkout, which nobody here has answered for.
pub const BY_PROJECT: &str = "/* One of the project's own harnesses. */\n";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    /// Another guess at who owns what.
    Form,
    /// Constants in place of guessed numbers.
    Tame,
    /// Another place among the steps.
    Order,
    /// A place after this step.
    After(u8),
    /// No change, since a smaller overrun would show whose memory it is.
    Wait,
}

#[derive(Debug)]
pub struct Misuse {
    pub why: String,
    /// A position among the cases that ran. `None` stands for the one that crashed.
    pub blamed: Option<usize>,
    pub remedy: Remedy,
}

pub fn misuse(why: impl Into<String>, remedy: Remedy) -> Misuse {
    Misuse { why: why.into(), blamed: None, remedy }
}

/// The helper that made the memory which was misused, if the harness made it for the library to read or fill.
pub fn harness_buffer(crash: &Crash) -> Option<&str> {
    let own: Vec<_> =
        crash.allocated.iter().take_while(|frame| frame.file == HARNESS).map(|frame| frame.function.as_str()).collect();
    let is_librarys =
        own.first().is_some_and(|name| name.starts_with("fuzz_allocate") || name.starts_with("fuzz_reallocate"));
    own.iter().find(|name| **name != "fuzz_zeroed").copied().filter(|_| !is_librarys)
}

fn is_in_one_call(crash: &Crash) -> bool {
    let is_own = |frame: &&Frame| frame.file == HARNESS;
    crash.freed.iter().filter(is_own).eq(crash.stack.iter().filter(is_own))
        && entry_of(&crash.freed) == entry_of(&crash.stack)
}

fn is_release(function: &Function) -> bool {
    let is_named =
        words::has(&function.name, "*free *destroy *delete *close *release del end unref dispose cleanup deinit fini");
    function.only_frees() || matches!(&function.parameters[..], [only] if only.effects.has(Use::Freed) || is_named)
}

pub fn ignores_lengths(function: &Function, library: &Library) -> bool {
    let mut lengths =
        function.parameters.iter().zip(roles_of(function, library)).filter(|(_, role)| *role == Role::Length);
    lengths.any(|(Parameter { kind, effects, .. }, _)| {
        let tests = &effects.tests;
        let is_tested = tests.is_flag || tests.has_open_bound || !tests.bounds.is_empty() || !tests.equals.is_empty();
        // One that is stored, or added to its pointer, may be tested later.
        kind.is_integer() && !is_tested && effects.fields.is_empty() && !effects.has(Use::Subscript)
    })
}

pub fn looks_for_nul(function: &Function) -> bool {
    function.parameters.iter().any(|one| one.effects.has(Use::String) || one.effects.has(Use::Terminated))
}

pub fn reads_past_text(crash: &Crash, function: &Function) -> bool {
    let is_text = match harness_buffer(crash) {
        Some("fuzz_bytes") => looks_for_nul(function),
        helper => helper == Some("fuzz_text"),
    };
    is_text && crash.fault == Some(Fault::Bounds) && crash.detail.starts_with("READ")
}

/// The checks that apply whoever wrote the harness.
pub fn in_any_harness(crash: &Crash, library: &Library) -> Result<(), Misuse> {
    let against = |why: String, remedy| Err(misuse(why, remedy));
    let Some(fault) = crash.fault else {
        return against(format!("it ends in {}, which shows no flaw", crash.kind), Remedy::Tame);
    };
    let Some(site) = crash.site() else { return against("the harness itself faults".into(), Remedy::Form) };
    let Some(entry) = entry_of(&crash.stack).and_then(|name| library.function(name)) else {
        return against("the harness calls a function that is not public".into(), Remedy::Form);
    };
    let (name, buffer, is_write) = (&entry.name, harness_buffer(crash), crash.detail.starts_with("WRITE"));
    if fault == Fault::Assertion && library.function(&site.function).is_some() {
        return against(format!("{} asserts what its callers must do", site.function), Remedy::Order);
    }
    let is_asserted = |(parameter, role): &(&Parameter, Role)| {
        !matches!(role, Role::Object(_)) && identifiers(&crash.detail).any(|word| word == parameter.name)
    };
    let asserted = entry.parameters.iter().zip(roles_of(entry, library)).find(is_asserted);
    if let Some((parameter, _)) = asserted.filter(|_| fault == Fault::Assertion) {
        return against(
            format!("the assertion may be about the `{}` that {name} is given", parameter.name),
            Remedy::Order,
        );
    }
    if fault == Fault::Lifetime {
        let by_harness =
            crash.freed.first().is_some_and(|frame| frame.file == HARNESS && !frame.function.starts_with("fuzz_"));
        let by_release = entry_of(&crash.freed).and_then(|name| library.function(name)).is_some_and(is_release);
        if buffer.is_some()
            || by_harness
            || ((by_release || crash.freed.is_empty()) && !is_in_one_call(crash) && (by_release || is_release(entry)))
        {
            return against("the harness and the library disagree on who owns the memory".into(), Remedy::Form);
        }
    }
    let is_sized = |helper: &str| ["fuzz_bytes", "fuzz_room"].contains(&helper) || (helper == "fuzz_text" && !is_write);
    if fault == Fault::Bounds && buffer.is_some_and(|helper| !is_sized(helper)) {
        return against(format!("{name} was not told the size of the harness's buffer"), Remedy::Form);
    }
    let has_role = |wanted: Role| {
        entry
            .parameters
            .iter()
            .zip(roles_of(entry, library))
            .filter(move |(_, role)| *role == wanted)
            .map(|(one, _)| one)
    };
    if entry.is_deprecated {
        return against(format!("{name} is deprecated, often for a contract that is hard to keep"), Remedy::Form);
    }
    if crash.kind == "wild-access"
        && roles_of(entry, library).iter().any(|role| matches!(role, Role::Room(_) | Role::Spare))
    {
        return against(
            format!("{name} may expect more around the harness's buffer than it was told of"),
            Remedy::Wait,
        );
    }
    let is_used = |global: &&Field| {
        let reached = library.reach(entry.definition);
        global.kind.pointee().is_some() && reached.iter().any(|(one, _)| library.definitions[*one].name == global.name)
    };
    if let Some(global) = library.globals.iter().filter(|one| fault == Fault::Null && !one.kind.is_const).find(is_used)
    {
        return against(format!("callers may have to set `{}` first", global.name), Remedy::Order);
    }
    if entry.trusts_input || words::has(name, "unsafe unchecked") {
        return against(format!("the name or the comment of {name} says that it trusts its input"), Remedy::Form);
    }
    let is_loose = |one: &&Parameter| is_length(&one.name) && !one.effects.has(Use::SizesAllocation);
    if let Some(length) = has_role(Role::Number).find(is_loose).filter(|_| fault == Fault::Bounds) {
        return against(
            format!("`{}` may have to match a buffer that the harness does not know of", length.name),
            Remedy::Form,
        );
    }
    // Beside a format or a width, a count need not be one of bytes.
    let is_count = |one: &&Parameter| !words::has(&one.name, "*len *length *size sz *bytes");
    let has_unit = buffer.is_some() && fault == Fault::Bounds && has_role(Role::Number).next().is_some();
    if let Some(count) = has_role(Role::Length).filter(|one| one.kind.is_integer()).find(is_count).filter(|_| has_unit)
    {
        return against(format!("`{}` may count items that are larger than a byte", count.name), Remedy::Form);
    }
    if let Some(limited) = entry.parameters.iter().find(|parameter| parameter.is_limited) {
        return against(format!("the comment on {name} sets a bound on `{}`", limited.name), Remedy::Form);
    }
    let is_index =
        |one: &&Parameter| one.kind.is_integer() && one.effects.has(Use::Subscript) && !one.effects.tests.is_validated;
    if let Some(index) = has_role(Role::Number).find(is_index).filter(|_| matches!(fault, Fault::Bounds | Fault::Null))
    {
        return against(format!("{name} leaves it to its callers to check `{}`", index.name), Remedy::Order);
    }
    let takes_data =
        roles_of(entry, library).iter().any(|role| matches!(role, Role::Bytes(_) | Role::Text | Role::Path));
    let fits_precondition = matches!(fault, Fault::Null | Fault::Assertion)
        || crash.kind == "wild-access"
        || (site.function == entry.symbol && !takes_data)
        || (buffer.is_some() && is_write);
    match entry.has_precondition && fits_precondition {
        true => against(format!("the comment on {name} states a precondition"), Remedy::Order),
        false => Ok(()),
    }
}

/// For a model's harness or an edited one, whose calls cannot be taken apart. Only what no misuse explains is left.
pub fn in_text(crash: &Crash, library: &Library, text: &str) -> Result<(), Misuse> {
    in_any_harness(crash, library)?;
    let against = |why: String| Err(misuse(why, Remedy::Form));
    // An analyst is responsible for a harness that they wrote. An edited one of ours still holds our guesses.
    let is_strangers = text.starts_with(BY_MODEL) || text.starts_with(BY_PROJECT);
    if !is_strangers && !text.contains("FUZZ_MARK") {
        return Ok(());
    }
    let is_in_question = |function: &&Function| is_strangers || entry_of(&crash.stack) == Some(&function.symbol);
    for function in identifiers(text).filter_map(|word| library.function(word)).filter(is_in_question) {
        let numbers =
            function.parameters.iter().zip(roles_of(function, library)).filter(|(_, role)| *role == Role::Number);
        if let Some((number, _)) =
            numbers.into_iter().find(|(one, _)| Number::of(&one.kind, &one.effects, one.is_limited, library).is_guess)
        {
            return against(format!("{} does not check `{}`", function.name, number.name));
        }
    }
    let is_librarys_memory =
        crash.kind == "index-out-of-bounds" || crash.allocated.first().is_some_and(|frame| frame.file != HARNESS);
    // In a loop, one line of the harness can free a thing twice.
    let frees = |entry: &Function| is_release(entry) || entry.parameters.iter().any(|one| one.effects.has(Use::Freed));
    let may_be_repeated = entry_of(&crash.stack).and_then(|name| library.function(name)).is_some_and(frees);
    match crash.fault {
        Some(Fault::Bounds) if is_librarys_memory || (!is_strangers && crash.kind != "wild-access") => Ok(()),
        Some(Fault::Lifetime) if is_in_one_call(crash) && !may_be_repeated => Ok(()),
        Some(Fault::Arithmetic) => Ok(()),
        _ => against("misuse can cause this kind of crash, and the harness's calls cannot be taken apart".into()),
    }
}
