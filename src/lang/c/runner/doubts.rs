//! The misuse that a design's own guesses, or the order of its steps, may amount to.

use super::crash::{Crash, entry_of};
use super::misuse::{Misuse, Remedy, harness_buffer, in_any_harness, misuse};
use crate::domain::Fault;
use crate::lang::c::source::{Function, Library, Use, words};
use crate::lang::c::synthesis::{ApiCase, Design, Doubt, predicates};

const LEAST_TYPES: usize = 3;
/// A constructor and one step.
const MAX_CALLS_TO_NULL: usize = 2;

/// For a harness that the rules wrote. `cases` are the fewest that crash it, in order.
pub fn in_design(crash: &Crash, library: &Library, design: &Design, cases: &[&ApiCase]) -> Result<(), Misuse> {
    let in_librarys_memory =
        crash.fault == Some(Fault::Bounds) && crash.kind != "wild-access" && harness_buffer(crash).is_none();
    let is_ownership = !matches!(crash.fault, Some(Fault::Bounds | Fault::Arithmetic)) || crash.kind == "wild-access";
    // A guess that one call gets away with may still leave the object in a state that no caller would.
    let has_several_steps = cases.len() > design.first_step() + 1;
    let doubted = cases.iter().enumerate().rev().find_map(|(position, case)| {
        let why = case.form().doubts.iter().find_map(|doubt| match doubt {
            Doubt::PassesPart => Some("is given a part of an object that may not be the part it expects"),
            Doubt::FixesNumbers | Doubt::CopiesConstants => Some("is given constants that it may not be meant for"),
            Doubt::FillsItems => Some("is given an array whose items were guessed"),
            Doubt::JoinsObjects if is_ownership || has_several_steps => {
                Some("joins two objects, on terms that the header's types do not state")
            }
            Doubt::MayFreeSubject if crash.fault == Some(Fault::Lifetime) => Some("may free its argument"),
            Doubt::FillsStruct if !in_librarys_memory || has_several_steps => {
                Some("is given a struct whose fields were guessed")
            }
            Doubt::StubsCallback if is_ownership => Some("is given a callback whose contract was guessed"),
            Doubt::PassesNull if crash.fault == Some(Fault::Null) || crash.kind == "wild-access" => {
                Some("is given NULL where the harness had nothing to give")
            }
            _ => None,
        });
        let is_second_guess = !case.form().is_first_guess && is_ownership;
        let why = why.or(is_second_guess.then_some("is called on a second guess at who owns what"))?;
        Some(Misuse { why: format!("{} {why}", case.function), blamed: Some(position), remedy: Remedy::Form })
    });
    in_any_harness(crash, library).map_err(|plain| match plain.remedy {
        Remedy::Form if crash.fault == Some(Fault::Lifetime) => {
            Misuse { blamed: doubted.as_ref().and_then(|one| one.blamed), ..plain }
        }
        _ => plain,
    })?;
    let functions: Vec<_> = cases.iter().map(|case| library.function(&case.function)).collect();
    for (position, later) in
        functions.iter().enumerate().filter_map(|(position, function)| Some((position, (*function)?)))
    {
        let clashes = |earlier: &&&Function| {
            later.not_after.contains(&earlier.symbol)
                || later.not_with.contains(&earlier.symbol)
                || earlier.not_with.contains(&later.symbol)
        };
        if let Some(earlier) = functions[..position].iter().skip(1).flatten().find(clashes) {
            let why = format!("the header warns against {} after {}", later.name, earlier.name);
            return Err(Misuse { why, blamed: Some(position), remedy: Remedy::Order });
        }
        // Straight after its object is made, a call is where such comments nearly always want it.
        if later.is_restricted && position > 1 {
            let why = format!("the comment on {} limits when it may be called", later.name);
            return Err(Misuse { why, blamed: Some(position), remedy: Remedy::Order });
        }
    }
    doubted
        .or_else(|| of_another_type(crash, library, cases))
        .or_else(|| of_another_family(design, cases))
        .or_else(|| out_of_turn(crash, library, cases))
        .map_or(Ok(()), Err)
}

/// What an object has not been brought to by the right calls is mostly still NULL, or left over from an earlier call.
fn out_of_turn(crash: &Crash, library: &Library, cases: &[&ApiCase]) -> Option<Misuse> {
    let is_astray = crash.fault == Some(Fault::Null) || crash.kind == "wild-access";
    let entry = library.function(entry_of(&crash.stack)?).filter(|_| is_astray)?;
    let is_called = |name: &String| cases.iter().any(|case| case.form().calls.contains(name));
    let changes_it = |name: &&String| {
        let (theirs, own) = (library.function(name).and_then(|one| one.parameters.first()), entry.parameters.first());
        theirs
            .zip(own)
            .is_some_and(|(theirs, own)| theirs.kind.shape == own.kind.shape && theirs.effects.has(Use::Written))
    };
    let why = match entry.always_after.iter().filter(changes_it).find(|name| !is_called(name)) {
        Some(earlier) => format!("the project's tests call {} only after {earlier}", entry.name),
        None if cases.len() > MAX_CALLS_TO_NULL => "it takes several steps, which may be out of turn".into(),
        None => return None,
    };
    Some(misuse(why, Remedy::Order))
}

/// One struct may serve for encoding and for decoding, and only the names say which steps go with which constructor.
fn of_another_family(design: &Design, cases: &[&ApiCase]) -> Option<Misuse> {
    let (own, steps) = cases.split_first().filter(|_| design.subject.is_some())?;
    let likeness = |constructor: &ApiCase, step: &ApiCase| {
        let shared = |name: &String| {
            words::of(name).into_iter().zip(words::of(&step.function)).take_while(|(one, other)| one == other).count()
        };
        constructor.form().calls.iter().map(shared).max()
    };
    steps.iter().zip(1..).find_map(|(step, position)| {
        let other = design.constructors.iter().find(|other| likeness(other, step) > likeness(own, step))?;
        let why = format!("{} may be meant for what {} makes", step.function, other.function);
        Some(Misuse { why, blamed: Some(position), remedy: Remedy::Order })
    })
}

/// Where objects say what type they are, a function for one type seldom asks, and faults at once on another.
fn of_another_type(crash: &Crash, library: &Library, cases: &[&ApiCase]) -> Option<Misuse> {
    let entry = library.function(entry_of(&crash.stack)?)?;
    let position = cases.iter().rposition(|case| library.function(&case.function) == Some(entry))?;
    let has_types = (0..entry.parameters.len()).any(|at| predicates(library, entry, at).count() >= LEAST_TYPES);
    let is_at_once = library.function(&crash.site()?.function).is_some() && harness_buffer(crash).is_none();
    let why = format!("{} may be meant for another type of object", entry.name);
    (has_types && is_at_once && crash.fault != Some(Fault::Recursion) && !cases[position].form().is_guarded)
        .then_some(Misuse { why, blamed: Some(position), remedy: Remedy::Order })
}
