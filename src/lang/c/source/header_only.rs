//! Libraries whose headers define their functions outright, and which have no file to compile.

use std::collections::BTreeSet;

use super::{BUILD_FOLDER, Body, Recipe, Unit};

/// Adds a unit that holds the code. A harness would have its own copy of a static function, with no counters on its
/// edges, so its calls go to the unit's copy.
pub fn add_unit(recipe: &mut Recipe, bodies: &[Body]) {
    let system = ["stddef", "stdint", "stdio"].map(|name| format!("#include <{name}.h>\n")).concat();
    let includes: String = recipe.headers.iter().map(|header| format!("#include \"../{header}\"\n")).collect();
    let statics: BTreeSet<_> =
        bodies.iter().filter(|body| body.is_function && body.is_static).map(|body| &body.name).collect();
    let pointer = |name: &String| format!("__typeof__({name}) *const oraculum_{name}");
    let code: String = statics.iter().map(|name| format!("{} = {name};\n", pointer(name))).collect();
    let redirection = |name: &&String| {
        format!("extern {};\n#undef {name}\n#define {name}(...) oraculum_{name}(__VA_ARGS__)\n", pointer(name))
    };
    let (file, prelude) = (format!("{BUILD_FOLDER}/headers.c"), format!("{BUILD_FOLDER}/redirections.h"));
    recipe.generated.insert(file.clone(), format!("{system}{includes}{code}"));
    recipe.units.push(Unit { file, flags: recipe.flags.clone() });
    if !statics.is_empty() {
        let redirections: String = statics.iter().map(redirection).collect();
        recipe.flags.push(format!("-include./{prelude}"));
        recipe.generated.insert(prelude, format!("{system}{includes}{redirections}"));
    }
}
