//! What a checkout has for fuzzing its library: sample inputs, dictionaries, harnesses and tests.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::database::tidied;
use super::layout::has_main;
use super::{Project, Recipe, is_around, lexing, literals, single_header, words};
use crate::checkout::Tree;

pub const MAX_SEEDS: usize = 500;
pub const MAX_SEED_BYTES: u64 = 256 << 10;
const FOR_FUZZING: &str = "fuzz fuzzing fuzzer fuzzers corpus corpora seed seeds afl";
const FOR_TESTING: &str = "test tests testing testdata testfiles testsuite data input inputs fixture fixtures sample \
    samples example examples regress regression";
/// Code, and the files of builds and manuals.
const NOT_SAMPLES: &str = "c h cc cpp cxx hpp m s py sh pl rb go rs java bat cmake am ac mk m4 build sln vcxproj filters \
    md rst dict options supp gitignore gitattributes";
const NAMES_OF_OTHERS: &str = "makefile cmake readme license licence copying dockerfile meson";
const MIN_MAGIC_BYTES: usize = 4;
const MAX_TOKENS: usize = 500;
/// For a harness that had them by way of a single header's code.
const USUAL_INCLUDES: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";
const CPP: &str = "cc cpp cxx";
const NAMES_OF_USERS: &str = "*test tests unittest example examples demo sample";

#[derive(Default)]
pub struct Samples {
    /// The first few are of different kinds.
    pub taken: Vec<Vec<u8>>,
    /// Those that are too large, or too many.
    pub left_out: usize,
}

fn ending_of(file: &str) -> String {
    file.rsplit_once('.').filter(|(_, end)| !end.contains('/')).map_or_else(String::new, |(_, end)| end.to_lowercase())
}

pub fn samples(Project { tree, library, .. }: &Project) -> Samples {
    let words = library.words.iter().map(|word| literals::bytes_of(word));
    let magic: Vec<_> =
        words.filter(|word| word.len() >= MIN_MAGIC_BYTES && !word.iter().all(u8::is_ascii_alphabetic)).collect();
    // By folder and ending, those for fuzzing first.
    let mut kinds: BTreeMap<(bool, &str, String), Vec<Vec<u8>>> = BTreeMap::new();
    let (mut found, mut seen) = (Samples::default(), HashSet::new());
    for file in tree.regular_files() {
        let (folder, name) = file.rsplit_once('/').unwrap_or(("", file));
        let (is_for_fuzzing, ending) = (words::has(folder, FOR_FUZZING), ending_of(file));
        let is_other = words::is_listed(&ending, NOT_SAMPLES)
            || words::has(&name.to_lowercase().replace("lists", ""), NAMES_OF_OTHERS);
        let is_placed = is_for_fuzzing || words::has(folder, FOR_TESTING);
        if is_other || (!is_placed && magic.is_empty()) {
            continue;
        }
        let path = tree.root.join(file);
        match path.metadata().ok().filter(|file| file.len() <= MAX_SEED_BYTES).and_then(|_| std::fs::read(path).ok()) {
            // In any other folder, a file must begin as the library's format does.
            Some(content) if !is_placed && !magic.iter().any(|word| content.starts_with(word)) => {}
            None if !is_placed => {}
            Some(content) if content.is_empty() || content.starts_with(b"#!") || !seen.insert(content.clone()) => {}
            Some(content) => kinds.entry((!is_for_fuzzing, folder, ending)).or_default().push(content),
            None => found.left_out += 1,
        }
    }
    let mut ranked = Vec::new();
    for ((is_for_testing, ..), mut contents) in kinds {
        contents.sort_by_key(Vec::len);
        // The smallest of a kind is often no valid input, and a kind with many files is seldom a stray one.
        let (count, third) = (contents.len(), contents.len() / 3);
        contents.rotate_left(third);
        let rank = |(turn, content)| ((turn, is_for_testing, std::cmp::Reverse(count)), content);
        ranked.extend(contents.into_iter().enumerate().map(rank));
    }
    ranked.sort();
    found.left_out += ranked.len().saturating_sub(MAX_SEEDS);
    found.taken = ranked.into_iter().take(MAX_SEEDS).map(|(_, content)| content).collect();
    found
}

/// The tokens of dictionaries in AFL's format, as C writes them, and how many more are malformed or too many.
pub fn tokens(tree: &Tree) -> (Vec<String>, usize) {
    let texts: Vec<_> =
        tree.regular_files().filter(|file| file.ends_with(".dict")).map(|file| tree.text_of(file)).collect();
    let mut seen = HashSet::new();
    let lines = texts.iter().flat_map(|text| text.lines()).map(str::trim);
    let read: Vec<_> = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(token).collect();
    let malformed = read.iter().filter(|one| one.is_none()).count();
    let mut all: Vec<_> = read.into_iter().flatten().filter(|one| seen.insert(one.clone())).collect();
    let more = malformed + all.len().saturating_sub(MAX_TOKENS);
    all.truncate(MAX_TOKENS);
    (all, more)
}

fn token(line: &str) -> Option<String> {
    let inside = line.split_once('"')?.1.strip_suffix('"')?;
    let has_digits = |rest: &str| rest.bytes().take_while(u8::is_ascii_hexdigit).count() >= 2;
    let is_sound = inside.replace(r"\\", "_").split(r"\x").skip(1).all(has_digits);
    (is_sound && !inside.is_empty()).then(|| literals::written(literals::bytes_of(inside)))
}

/// The code of its tests, examples and programs. `recipe` has the units that the library is made of.
pub fn users<'a>(tree: &'a Tree, recipe: &'a Recipe) -> impl Iterator<Item = String> {
    let is_others = |file: &&str| {
        let (ending, is_own) = (ending_of(file), recipe.units.iter().any(|unit| unit.file == *file));
        let is_code = words::is_listed(&ending, "c h inc") || words::is_listed(&ending, CPP);
        is_code && !is_own
    };
    let is_user = |(file, text): &(&str, String)| is_around(file) || words::has(file, NAMES_OF_USERS) || has_main(text);
    tree.regular_files().filter(is_others).map(|file| (file, tree.text_of(file))).filter(is_user).map(|(_, text)| text)
}

/// Many a harness is C++ only in name. One that is more than that does not compile, and is listed so.
fn as_c(code: &str) -> String {
    static CHANGES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let changes = [
            (r#"(?s)extern\s*"C"\s*\{(\s*(?:#[^\n]*\n\s*)*)\}"#, "$1"),
            (r#"extern\s*"C""#, ""),
            (r"<c(std\w+|string|assert|type|errno|limits|math)>", "<$1.h>"),
            (r"\b(?:reinterpret|static|const)_cast\s*<([^<>]*)>", "($1)"),
            (r"\bnullptr\b", "NULL"),
            (r"\bstd::", ""),
        ];
        changes.into_iter().filter_map(|(pattern, new)| Some((Regex::new(pattern).ok()?, new))).collect()
    });
    let code = format!("#include <stdbool.h>\n{code}");
    CHANGES.iter().fold(code, |code, (pattern, new)| pattern.replace_all(&code, *new).into_owned())
}

/// Each one's file, and its text as it must be to compile from the root, against the library as we build it.
pub fn harnesses(tree: &Tree, recipe: &Recipe) -> Vec<(String, String)> {
    let files: HashSet<_> = tree.regular_files().collect();
    let switches = single_header::implementation_macros(tree, &recipe.headers);
    // Its build would name the folder of a header that is neither beside it nor public.
    let included = |file: &str, line: &str| {
        let name = lexing::included(line).filter(|_| line.contains('"'))?;
        let beside = tidied(&Path::new(file).with_file_name(name));
        let elsewhere: Vec<_> = files.iter().filter(|path| path.ends_with(&format!("/{name}"))).collect();
        beside
            .to_str()
            .and_then(|path| files.get(path))
            .or(elsewhere.first().copied().filter(|_| elsewhere.len() == 1))
            .copied()
    };
    let adapted = |file: &str, line: &str| {
        let directive: Vec<_> = words::identifiers(line.trim_start().strip_prefix('#').unwrap_or_default()).collect();
        match (&directive[..], included(file, line)) {
            (["define", name, ..], _) if switches.iter().any(|one| one == name) => USUAL_INCLUDES.to_owned(),
            (_, Some(path)) => format!("#include \"{path}\"\n"),
            _ => format!("{line}\n"),
        }
    };
    let with_helpers = |file: &str, text: &str| {
        let sources = text.lines().filter_map(|line| Some(format!("{}.c", included(file, line)?.strip_suffix(".h")?)));
        let is_helper = |path: &String| {
            files.contains(&**path)
                && is_around(path)
                && path != file
                && recipe.units.iter().all(|unit| unit.file != *path)
        };
        let helpers = sources.filter(is_helper).map(|path| format!("#include \"{path}\"\n"));
        text.lines().map(|line| adapted(file, line)).chain(helpers).collect()
    };
    let sources = tree.regular_files().filter_map(|file| match ending_of(file).as_str() {
        "c" => Some((file, tree.text_of(file))),
        ending => words::is_listed(ending, CPP).then(|| (file, as_c(&tree.text_of(file)))),
    });
    let defines_entry = |text: &str| {
        let after = text.split("LLVMFuzzerTestOneInput").skip(1).filter_map(|rest| Some(rest.split_once(')')?.1));
        after.map(str::trim_start).any(|rest| rest.starts_with('{'))
    };
    let own = sources.filter(|(_, text)| defines_entry(text));
    own.map(|(file, text)| (file.to_owned(), with_helpers(file, &text))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_harness_that_is_cpp_only_in_name_becomes_c() {
        let code = "#include <cstdint>\nextern \"C\" {\n#include <a.h>\n}\nextern \"C\" int f(std::size_t *p) { g(static_cast<char *>(p), nullptr); }";
        let wanted = "#include <stdbool.h>\n#include <stdint.h>\n\n#include <a.h>\n\n int f(size_t *p) { g((char *)(p), NULL); }";
        assert_eq!(as_c(code), wanted);
    }

    #[test]
    fn reads_a_dictionarys_lines() {
        assert_eq!(token(r#"magic@1="\x89P\"\\""#).as_deref(), Some(r#""\211\120\042\134""#));
        assert_eq!(["bare", r#""""#, r#""\xzz""#].map(token), [None, None, None]);
    }
}
