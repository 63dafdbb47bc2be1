//! A flaw in C as its harness, its input, and a script that builds them as OSS-Fuzz would.

use std::path::{Path, PathBuf};

use super::runner::{harness_of, input_of};
use super::source::Recipe;
use crate::domain::Violation;
use crate::lang::Refusal;
use crate::store::{StoreError, save_export};

const HEADER: &str = r#"#!/bin/sh -e
# Run this in the library's root, then `$OUT/harness input`. OSS-Fuzz sets these variables itself.
here=$(dirname "$0")
: "${CC:=clang}" "${CXX:=clang++}" "${OUT:=$here}" "${WORK:=$(mktemp -d)}" "${LIB_FUZZING_ENGINE:=-fsanitize=fuzzer}"
: "${CFLAGS:=-g -O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all}" "${CXXFLAGS:=$CFLAGS}"
"#;

/// The checkout itself stays as it is.
const WITH_GENERATED: &str = r#"here=$(cd "$here" && pwd) OUT=$(cd "$OUT" && pwd) WORK=$(cd "$WORK" && pwd)
cp -R . "$WORK/source" && cp -R "$here/generated/." "$WORK/source" && cd "$WORK/source"
"#;

fn quoted<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    words.into_iter().map(|word| format!(" '{}'", word.replace('\'', r"'\''"))).collect()
}

pub fn write(recipe: &Recipe, violation: &Violation, folder: &Path) -> Result<Result<PathBuf, Refusal>, StoreError> {
    let probe = &violation.inputs.probe;
    let Some((harness, input)) = harness_of(probe).zip(input_of(probe)) else {
        return Ok(Err("its stored input is damaged; fuzz it again".into()));
    };
    let compile = |(index, unit): (usize, &crate::lang::c::source::Unit)| {
        format!(
            "$CC $CFLAGS -w{} -c -o \"$WORK/{index}.o\"{}\n",
            quoted(&unit.flags),
            quoted([&format!("./{}", unit.file)])
        )
    };
    let links = recipe.link_flags();
    let generated = if recipe.generated.is_empty() { "" } else { WITH_GENERATED };
    for (file, text) in &recipe.generated {
        save_export(&folder.join("generated").join(file), text.as_bytes())?;
    }
    let script = format!(
        "{HEADER}{generated}{}$CC $CFLAGS -w -iquote.{} -c -o \"$WORK/harness.o\" \"$here/harness.c\"\n\
         $CXX $CXXFLAGS $LIB_FUZZING_ENGINE -o \"$OUT/harness\" \"$WORK\"/*.o{}\n",
        recipe.units.iter().enumerate().map(compile).collect::<String>(),
        quoted(&recipe.flags),
        quoted(&links),
    );
    for (name, content) in [("harness.c", harness.as_bytes()), ("input", &input), ("build.sh", script.as_bytes())] {
        save_export(&folder.join(name), content)?;
    }
    Ok(Ok(folder.to_owned()))
}
