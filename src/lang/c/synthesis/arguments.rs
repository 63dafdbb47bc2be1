//! What each parameter of a function is for.

use super::lengths::{is_length, is_output, pairs};
use super::roles::{BEGINS, release_rank};
use crate::lang::c::source::{Function, Library, PARSER, Parameter, Shape, Type, Use, words};

const BUFFERS: &str = "buf buffer data bytes src source dst dest in out input output image pixels";

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// A struct or a handle of this kind, by value or by pointer.
    Object(String),
    /// `T **`
    ObjectOut(String),
    /// Input, with the position of its length.
    Bytes(usize),
    /// Output, with the position of its length.
    Room(usize),
    /// Strings, and NULL after them, with the position of any count.
    Texts(Option<usize>),
    /// Given along with the pointer that it belongs to.
    Length,
    /// The size of an item, where the next parameter counts them.
    ItemSize,
    /// Where what the parameter before it points to ends.
    End,
    /// A place in the input that begins at this position.
    Within(usize),
    Text,
    Mode,
    Format,
    /// A buffer whose size the API does not state.
    Spare,
    Path,
    Descriptor,
    Stream,
    Number,
    /// A pointer to one number or one pointer.
    Cell,
    Callback,
    /// The caller's own, which a container holds and never looks into. It is a small number.
    Value,
    /// What a callback is handed back, or what is optional and cannot be had. It is NULL.
    Context,
    Unsupported,
}

/// The struct that a type is or points to. A pointer to `void` counts if the API hands it out under a name of its own.
pub(super) fn kind_of(kind: &Type, library: &Library) -> Option<String> {
    if let Shape::Record(name) = &kind.pointee().unwrap_or(kind).shape {
        return Some(name.clone());
    }
    if let Some(name) = handle_of(kind.pointee().unwrap_or(kind), library) {
        return Some(name);
    }
    if kind.pointee().is_some_and(|pointee| pointee.shape == Shape::Char) {
        return own_string_of(kind, library);
    }
    let pointee = kind.pointee().filter(|pointee| pointee.shape == Shape::Void)?;
    let name = kind.aliases.first().or(pointee.aliases.first()).filter(|name| !name.to_lowercase().contains("void"))?;
    let is_it = |other: &Type| other.aliases.first().or_else(|| other.pointee()?.aliases.first()) == Some(name);
    let hands_out = |function: &Function| {
        let gives = |parameter: &Parameter| {
            parameter.kind.pointee().is_some_and(|inner| inner.pointee().is_some() && is_it(inner))
        };
        (is_it(&function.returns) && !words::has(&function.name, "*alloc")) || function.parameters.iter().any(gives)
    };
    // A container also hands out what it was given.
    let is_looked_into = |function: &Function| {
        let is_used =
            |one: &Parameter| [Use::Read, Use::Written, Use::Freed].into_iter().any(|used| one.effects.has(used));
        function.parameters.iter().any(|one| is_it(&one.kind) && is_used(one))
    };
    (library.functions.iter().any(hands_out) && library.functions.iter().any(is_looked_into)).then(|| name.clone())
}

/// A pointer to `char` stands for an object if it has a name of its own, and a release that is named for it.
fn own_string_of(kind: &Type, library: &Library) -> Option<String> {
    let name = kind.aliases.first()?;
    let releases = |function: &Function| {
        matches!(&function.parameters[..], [only] if only.kind.aliases.first() == Some(name) && only.effects.has(Use::Freed))
            && function.name.to_lowercase().starts_with(name.to_lowercase().trim_end_matches("_t"))
    };
    library.functions.iter().any(releases).then(|| name.clone())
}

/// An integer stands for an object if the API opens and releases it under a name of its own.
pub(super) fn handle_of(kind: &Type, library: &Library) -> Option<String> {
    let is_number =
        |name: &&String| words::has(name, "*int *size *long *bool *status *error *err *result *code *flags");
    let name = kind.aliases.first().filter(|name| kind.is_integer() && !kind.is_byte() && !is_number(name))?;
    let is_it = |other: &Type| other.aliases.first() == Some(name);
    let releases = |function: &Function| {
        matches!(&function.parameters[..], [only] if is_it(&only.kind)) && release_rank(function).is_some()
    };
    let opens = |function: &Function| {
        let gives = |one: &Parameter| one.kind.pointee().is_some_and(is_it) && one.effects.has(Use::Written);
        (is_it(&function.returns) || function.parameters.iter().any(gives)) && words::has(&function.name, BEGINS)
    };
    (library.functions.iter().any(releases) && library.functions.iter().any(opens)).then(|| name.clone())
}

pub fn roles_of(function: &Function, library: &Library) -> Vec<Role> {
    let parameters = &function.parameters;
    let mut roles: Vec<Option<Role>> = vec![None; parameters.len()];
    let pairs = pairs(parameters, library);
    for (position, parameter) in parameters.iter().enumerate() {
        if roles[position].is_some() {
            continue;
        }
        let is_end = |next: &Parameter| {
            let is_only_compared =
                next.effects.tests.has_open_bound && !next.effects.has(Use::Read) && !next.effects.has(Use::Written);
            let is_of_scalars = next.kind.pointee().is_some_and(Type::is_scalar);
            let is_last = is_of_scalars && (is_only_compared || words::has(&next.name, "after past"));
            next.kind.shape == parameter.kind.shape && (words::has(&next.name, "*end limit") || is_last)
        };
        let end = parameters
            .get(position + 1)
            .filter(|next| parameter.kind.pointee().is_some() && is_end(next))
            .map(|_| position + 1);
        let is_around = |(start, role): (usize, &Option<Role>)| {
            let Some(Role::Bytes(end)) = role else { return false };
            [start, *end].iter().all(|at| parameters[*at].kind.shape == parameter.kind.shape)
        };
        let around = roles.iter().enumerate().position(is_around).filter(|_| end.or(pairs[position]).is_none());
        let role = match around.filter(|_| words::has(&parameter.name, "start at pos position range from cur current"))
        {
            Some(start) => Role::Within(start),
            None => role_of(function, position, library, end.or(pairs[position])),
        };
        let role = if role == Role::Unsupported && may_be_null(parameter) && kind_of(&parameter.kind, library).is_none()
        {
            Role::Context
        } else {
            role
        };
        if let Role::Bytes(at) | Role::Room(at) | Role::Texts(Some(at)) = role {
            let is_count =
                |next: &Parameter| next.kind.is_integer() && words::has(&next.name, "nitems nmemb nelem count n num");
            if at > position && parameters[at].name == "size" && parameters.get(at + 1).is_some_and(is_count) {
                roles[at] = Some(Role::ItemSize);
                roles[at + 1] = Some(Role::Length);
                roles[position] =
                    Some(if matches!(role, Role::Room(_)) { Role::Room(at + 1) } else { Role::Bytes(at + 1) });
                continue;
            }
            roles[at] = Some(Role::Length);
        } else if let (Role::Object(_), Some(at)) = (&role, end) {
            roles[at] = Some(Role::End);
        }
        roles[position] = Some(role);
    }
    with_input(roles.into_iter().flatten().collect(), parameters)
}

/// A writable buffer is the input if the function has no other, and reads it or has nothing to fill it from.
fn with_input(mut roles: Vec<Role>, parameters: &[Parameter]) -> Vec<Role> {
    use Role::*;
    let is_data =
        |role: &&Role| matches!(role, Bytes(_) | Room(_) | Text | Texts(_) | Spare | Path | Stream | Descriptor);
    let (is_alone, has_object) =
        (roles.iter().filter(is_data).count() == 1, roles.iter().any(|role| matches!(role, Object(_))));
    for (role, Parameter { effects, .. }) in roles.iter_mut().zip(parameters) {
        let is_input = effects.has(Use::Read) && !effects.has(Use::Reinitialised);
        if let Room(at) = *role
            && is_alone
            && (is_input || !(has_object || effects.has(Use::Written)))
        {
            *role = Bytes(at);
        }
    }
    roles
}

pub(super) fn may_be_null(parameter: &Parameter) -> bool {
    let is_freed = parameter.effects.has(Use::Freed);
    parameter.kind.pointee().is_some()
        && !is_freed
        && (parameter.shown.is_mostly_null || parameter.effects.tests.has_zero())
}

fn role_of(function: &Function, position: usize, library: &Library, length: Option<usize>) -> Role {
    let Parameter { name, kind, effects, has_fixed_size, .. } = &function.parameters[position];
    let is_first_number_of_fd_function =
        function.name.ends_with("fd") && !function.parameters[..position].iter().any(|one| one.kind.is_integer());
    match kind_of(kind, library) {
        Some(name) if name == "_IO_FILE" || name == "__sFILE" => return Role::Stream,
        Some(name) if name.contains("va_list") => return Role::Unsupported,
        Some(name) => return Role::Object(name),
        None if kind.is_integer() && (words::has(name, "fd fildes") || is_first_number_of_fd_function) => {
            return Role::Descriptor;
        }
        None if kind.is_scalar() => return Role::Number,
        None if kind.callback().is_some() => return Role::Callback,
        None => {}
    }
    let Some(pointee) = kind.pointee() else { return Role::Unsupported };
    if let Some(inner) = pointee.pointee() {
        let is_changed = [Use::Written, Use::Freed, Use::Emptied].into_iter().any(|used| effects.has(used));
        return match (kind_of(pointee, library), length) {
            // An array of objects for the library to read.
            (Some(_), _) if effects.has(Use::Subscript) && !is_changed => Role::Unsupported,
            (Some(name), _) => Role::ObjectOut(name),
            (None, Some(at)) if inner.shape == Shape::Char && !effects.has(Use::Written) => Role::Texts(Some(at)),
            (None, None) if inner.shape == Shape::Char && pointee.is_const => Role::Texts(None),
            (None, _) if effects.has(Use::Written) => Role::Cell,
            (None, _) => Role::Unsupported,
        };
    }
    let is_output = is_output(&function.parameters[position]);
    let is_text = pointee.shape == Shape::Char && !has_fixed_size;
    let has_callback = function.parameters.iter().any(|other| other.kind.callback().is_some());
    // Beside a length that belongs to nothing, plain `char` is as likely to be raw bytes.
    let is_loose_length = |(at, other): (usize, &Parameter)| {
        other.kind.is_integer() && is_length(&other.name) && !pairs(&function.parameters, library).contains(&Some(at))
    };
    let is_string = effects.has(Use::String)
        || effects.has(Use::Terminated)
        || !function.parameters.iter().enumerate().any(is_loose_length);
    let is_count = |next: &Parameter| next.kind.is_integer() && !next.effects.tests.is_flag;
    // It may come to the call that opens it by way of a callback or a field.
    let may_be_opened = function.opens_files && !function.parameters.iter().any(|one| one.effects.has(Use::Path));
    let is_named_path =
        words::has(name, "filename filepath pathname fname") || (may_be_opened && words::has(name, "path file"));
    match length {
        // The library would free memory that is ours. In much code that is mostly a mix-up of ours, which a trial shows.
        _ if (effects.has(Use::Freed) && !pointee.is_const && function.weight < PARSER)
            || !(pointee.is_scalar() || pointee.is_byte()) =>
        {
            Role::Unsupported
        }
        _ if is_text && (effects.has(Use::Path) || (!is_output && is_named_path)) => Role::Path,
        _ if is_text && !is_output && (effects.has(Use::Mode) || name == "mode") => Role::Mode,
        _ if is_text && !is_output && (effects.has(Use::Format) || words::has(name, "fmt format")) => Role::Format,
        Some(at) if is_output && pointee.is_byte() => Role::Room(at),
        Some(at) if !is_output => Role::Bytes(at),
        _ if pointee.shape == Shape::Void => {
            let is_used = effects.has(Use::Read) || effects.has(Use::Written);
            let is_handed_back = has_callback || words::has(name, "user userdata opaque context ctx arg cookie");
            let is_held = kind.aliases.first().is_some_and(|alias| !alias.to_lowercase().contains("void"));
            match is_handed_back || !is_used {
                true if !is_handed_back && (is_held || words::has(name, "key value item element")) => Role::Value,
                true => Role::Context,
                false if pointee.is_const || words::has(name, BUFFERS) => Role::Spare,
                false => Role::Unsupported,
            }
        }
        _ if is_text && is_string && (!is_output || effects.has(Use::Read) || effects.has(Use::String)) => Role::Text,
        _ if pointee.is_byte()
            || *has_fixed_size
            || (words::has(name, BUFFERS) && function.parameters.get(position + 1).is_some_and(is_count))
            || effects.has(Use::Subscript)
            || effects.has(Use::Computed)
            || !is_output && pointee.is_const =>
        {
            Role::Spare
        }
        _ => Role::Cell,
    }
}
