//! Writes the functions that a harness hands to the library.

use crate::lang::c::source::{Parameter, Shape, Signature, Type, words};

pub(super) const READS: &str = "read load reader in input source src fill fetch pull getc next recv";

pub(super) struct Stub {
    pub name: String,
    pub definition: String,
    pub serves_input: bool,
}

/// Whether the callback is one through which the library asks for input.
pub(super) fn reads(parameter: &Parameter) -> bool {
    let stub = parameter.kind.callback().and_then(|signature| stub(&parameter.name, signature, |_| 0));
    stub.is_some_and(|stub| stub.serves_input)
}

/// `names` are those of the parameter and of its type. `choose` picks among so many guesses at what it must return.
pub(super) fn stub(names: &str, signature: &Signature, choose: impl FnOnce(usize) -> usize) -> Option<Stub> {
    let Signature { returns, parameters, is_variadic } = signature;
    let find = |test: &dyn Fn(&Type) -> bool| parameters.iter().rposition(test).map(|position| format!("p{position}"));
    let points_to = |test: fn(&Type) -> bool| find(&|kind| kind.pointee().is_some_and(test));
    let size = find(&|kind| kind.is_integer());
    let sizes: Vec<_> =
        (0..parameters.len()).filter(|at| parameters[*at].is_integer()).map(|at| format!("p{at}")).collect();
    let is_buffer = |kind: &Type| kind.pointee().is_some_and(|pointee| pointee.is_byte() && !pointee.is_const);
    let before_size = parameters.windows(2).rposition(|pair| is_buffer(&pair[0]) && pair[1].is_integer());
    let buffer = before_size.map(|position| format!("p{position}")).or_else(|| find(&is_buffer));
    let lent_buffer = points_to(|pointee| pointee.pointee().is_some_and(Type::is_byte));
    let count = points_to(|pointee| pointee.is_integer() && !pointee.is_byte());
    let is_like_fread =
        before_size.is_some_and(|at| parameters.get(at + 2).is_some_and(|next| *next == parameters[at + 1]));
    let is_reader = words::has(names, READS) && returns.pointee().is_none();
    let is_of_values =
        returns.is_scalar() && parameters.iter().all(|kind| kind.pointee().is_some_and(|one| one.shape == Shape::Void));
    let result = |value: &str| if returns.shape == Shape::Void { String::new() } else { format!(" return {value};") };
    let (kind, body) = match (&buffer, &size, &lent_buffer, &count) {
        (Some(pointer), Some(size), ..) if returns.pointee().is_some() && words::has(names, "*realloc reallocate") => {
            ("reallocate", format!(" return realloc({pointer}, {size});"))
        }
        (_, Some(_), ..) if returns.pointee().is_some() && words::has(names, "*alloc allocate") => {
            ("allocate", format!(" return malloc((size_t){});", sizes.join(" * ")))
        }
        (Some(pointer), ..) if words::has(names, "*free dealloc deallocate") => {
            ("free", format!(" free({pointer});{}", result("0")))
        }
        (_, _, Some(lent), None) if is_reader && returns.is_integer() => {
            ("read", format!(" struct fuzz_span part = fuzz_read(64); *{lent} = part.data; return part.size;"))
        }
        (_, _, Some(lent), Some(count)) if is_reader => {
            let all = format!(" struct fuzz_span part = fuzz_read(-1); *{lent} = part.data, *{count} = part.size;");
            ("read", all + &result(if returns.is_scalar() { ["1", "0"][choose(2)] } else { "0" }))
        }
        (_, None, None, Some(count)) if words::has(names, READS) && returns.pointee().is_some_and(Type::is_byte) => {
            ("read", format!(" struct fuzz_span part = fuzz_read(-1); *{count} = part.size; return part.data;"))
        }
        (Some(buffer), Some(size), None, count) if is_reader => {
            // Flags may follow the buffer's size.
            let size = before_size.filter(|_| !is_like_fread).map_or(size.clone(), |at| format!("p{}", at + 1));
            let copy = format!(" struct fuzz_span part = fuzz_read({size}); memcpy({buffer}, part.data, part.size);");
            match count {
                Some(count) => ("read", format!("{copy} *{count} = part.size;{}", result(["1", "0"][choose(2)]))),
                None => ("read", format!("{copy}{}", result("part.size"))),
            }
        }
        // A value is a small number, or else points to an item. A third argument is a context.
        _ if is_of_values && matches!(parameters.len(), 2 | 3) && words::has(names, "*cmp compare comparator") => {
            let key = |value: &str| format!("((size_t){value} < 4096 ? (int)(size_t){value} : *(const char *){value})");
            ("compare", result(&format!("{} - {}", key("p0"), key("p1"))))
        }
        _ if is_of_values && parameters.len() == 2 && words::has(names, "eq equal equals") => {
            ("equal", result("p0 == p1"))
        }
        _ if is_of_values && parameters.len() == 1 && words::has(names, "hash") => ("hash", result("(size_t)p0 % 256")),
        _ if returns.shape == Shape::Void => ("ignore", String::new()),
        _ if returns.pointee().is_some() => ("answer", result("NULL")),
        (_, Some(size), ..) if returns.aliases.iter().any(|alias| alias.ends_with("size_t")) => {
            ("answer", result(size))
        }
        // The library alone knows which of the two means "go on".
        _ if returns.is_scalar() => ("answer", result("fuzz_data.size % 2")),
        _ => return None,
    };
    let declared = parameters.iter().enumerate().map(|(position, kind)| kind.declaring(&format!("p{position}")));
    let mut declared: Vec<_> = declared.chain(is_variadic.then(|| "...".into())).collect();
    declared.extend(declared.is_empty().then(|| "void".into()));
    // No program can name the type that clang shows.
    let declared = declared.join(", ").replace("struct __va_list_tag *", "__builtin_va_list ");
    let rest = format!("({declared}) {{{body} }}");
    let name = format!("fuzz_{kind}_{}", &crate::domain::digest(format!("{}{rest}", returns.spelling))[..4]);
    Some(Stub { definition: format!("static {}{rest}", returns.declaring(&name)), name, serves_input: kind == "read" })
}
