//! What the C library's functions do with their arguments.

use super::effects::{Effects, Outcomes, Summary, Use};
use super::words;

/// For each argument, letters for its uses.
const KNOWN: &[(&str, &[&str])] = &[
    ("free", &["F"]),
    ("malloc", &["a"]),
    ("calloc", &["a", "a"]),
    ("realloc", &["F", "a"]),
    ("memset bzero", &["wz"]),
    ("memcpy memmove", &["wz", "rc", "n"]),
    ("memcmp memchr", &["r", "r", "n"]),
    ("strcpy strcat", &["w", "rs"]),
    ("strncpy strncat", &["w", "r", "n"]),
    ("strlen strdup strchr strrchr atoi atol atof strtol strtoul strtod strtoll strtoull", &["rs"]),
    ("strcmp strcasecmp strstr strspn strcspn strpbrk", &["rs", "rs"]),
    ("strncmp strncasecmp strnlen strndup", &["r", "r"]),
    ("fopen fopen64 freopen", &["rsp", "rsm"]),
    ("open open64 creat stat opendir", &["rsp"]),
    ("fread", &["w", "n", "n"]),
    ("fwrite", &["r", "n", "n"]),
    ("fgets", &["w", "n"]),
    ("read", &["", "w", "n"]),
    ("write", &["", "r", "n"]),
    ("printf vprintf", &["rsf"]),
    ("fprintf vfprintf", &["", "rsf"]),
    ("sprintf vsprintf", &["w", "rsf"]),
    ("snprintf vsnprintf", &["w", "n", "rsf"]),
    ("fclose", &["F"]),
];
const ALLOCATORS: &str = "malloc calloc realloc strdup strndup";

fn effects(letters: &&str) -> Effects {
    let uses = letters.chars().map(|letter| match letter {
        'F' => Use::Freed,
        'a' => Use::SizesAllocation,
        'w' => Use::Written,
        'z' => Use::Reinitialised,
        'r' => Use::Read,
        'c' => Use::Copied,
        's' => Use::String,
        'p' => Use::Path,
        'm' => Use::Mode,
        'f' => Use::Format,
        _ => Use::Computed,
    });
    Effects { uses: uses.collect(), ..Effects::default() }
}

pub(super) fn opens_file(callee: &str) -> bool {
    summary(callee, false, 0).parameters.iter().any(|one| one.has(Use::Path))
}

/// For a function that the library does not define. A pointer to a function goes by the pointer's name.
pub(super) fn summary(callee: &str, is_indirect: bool, arguments: usize) -> Summary {
    let name = callee.trim_start_matches("__builtin_");
    let is_release = is_indirect && words::has(name, "*free dealloc deallocate release");
    let allocates = match is_indirect {
        true => !is_release && words::has(name, "*alloc allocate reallocate"),
        false => ALLOCATORS.split(' ').any(|known| known == name),
    };
    let known = KNOWN.iter().find(|(names, _)| !is_indirect && names.split(' ').any(|known| known == name));
    let parameters = match known {
        Some((_, letters)) => letters.iter().map(effects).collect(),
        // Some take a context before the pointer.
        None if is_release => {
            (1..=arguments).map(|position| effects(if position == arguments { &"F" } else { &"" })).collect()
        }
        None if allocates => vec![effects(&"a"); arguments],
        None => Vec::new(),
    };
    Summary {
        parameters,
        outcomes: Outcomes { is_new: allocates, is_fresh: allocates, ..Outcomes::default() },
        ..Summary::default()
    }
}
