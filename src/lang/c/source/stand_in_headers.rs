//! Stands in for the headers that a project's configuration would have written, where that cannot be run.

use std::collections::BTreeMap;

use super::{BUILD_FOLDER, lexing, words};
use crate::checkout::Tree;

/// What every system has that we run on, as a configuration names it after `HAVE_`.
const AT_HAND: &str = "stddef_h stdint_h stdio_h stdlib_h stdarg_h stdbool_h string_h strings_h inttypes_h limits_h \
    errno_h fcntl_h unistd_h math_h time_h ctype_h sys_types_h sys_stat_h sys_time_h memmove memcpy memset strdup \
    snprintf vsnprintf";
const NAMING: &str = "PACKAGE PACKAGE_NAME PACKAGE_VERSION PACKAGE_STRING VERSION GETTEXT_PACKAGE LOCALEDIR";

/// By path, for each header that these files include and the checkout lacks, if its name says what it is for.
pub(super) fn for_files(tree: &Tree, files: &[&str]) -> BTreeMap<String, String> {
    let mut made = BTreeMap::new();
    for text in files.iter().map(|file| tree.text_of(file)) {
        let included = text.lines().filter_map(lexing::included);
        for name in included.filter(|name| !name.contains("..") && !name.starts_with('/')) {
            let is_there = || tree.regular_files().any(|file| format!("/{file}").ends_with(&format!("/{name}")));
            if let Some(text) = stand_in(name).filter(|_| !is_there()) {
                made.insert(format!("{BUILD_FOLDER}/{name}"), text);
            }
        }
    }
    made
}

fn stand_in(name: &str) -> Option<String> {
    if name.ends_with("_stdint.h") {
        return Some("#include <stdint.h>\n".into());
    }
    let at_hand = AT_HAND.split_ascii_whitespace().map(|one| format!("#define HAVE_{} 1\n", one.to_uppercase()));
    let naming = NAMING.split(' ').map(|one| format!("#define {one} \"0\"\n"));
    // One in a folder is another library's.
    (words::has(name, "config") && !name.contains('/')).then(|| at_hand.chain(naming).collect())
}
