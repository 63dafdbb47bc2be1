//! Finds a library's headers, sources and flags in a checkout, as far as the analyst has not named them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::database::{self, tidied};
use super::{Configured, Recipe, Unit, lexing, single_header, stand_in_headers, words};
use crate::checkout::{Resolver, Tree};
use crate::domain::Build;

/// Folders that hold programs which use the library.
const AROUND: &str = "test tests testing unittest example examples sample samples demo demos fuzz fuzzing fuzzer \
    fuzzers bench benchmark benchmarks doc docs contrib tools cmake";
const PRIVATE: &str = "private priv internal impl";
const MAX_HEADERS_BESIDE_SOURCES: usize = 8;
const DATABASES: [&str; 2] = ["compile_commands.json", "build/compile_commands.json"];

/// Holds what is generated for a build, in the copies of the source.
pub const BUILD_FOLDER: &str = "oraculum-build";

pub struct Layout {
    pub recipe: Recipe,
    /// Whether the units are only candidates, of which those are taken that the API needs.
    pub is_open: bool,
    /// Whether the headers are only candidates.
    pub guesses_headers: bool,
    pub origin: String,
    pub notices: Vec<String>,
}

pub fn is_c(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, ending)| ["c", "h", "inc"].contains(&ending.to_lowercase().as_str()))
}

fn folder_of(file: &str) -> &str {
    file.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn is_around(file: &str) -> bool {
    words::has(folder_of(file), AROUND)
}

impl Layout {
    /// Whether neither the analyst nor a compilation database says how it is built.
    pub fn needs_configuring(tree: &Tree, build: &Build) -> bool {
        build.c_files.is_empty()
            && build.compile_commands.is_none()
            && !tree.regular_files().any(|file| DATABASES.contains(&file))
    }

    pub fn of(tree: &Tree, build: &Build, configured: Option<Configured>) -> Result<Self, String> {
        let root = &tree.root;
        let mut files: Vec<&str> = tree.regular_files().collect();
        files.sort_by_key(|file| (file.matches('/').count(), *file));
        if let Some(missing) = build.headers.iter().chain(&build.c_files).find(|file| !files.contains(&file.as_str())) {
            return Err(format!("{missing} is not a file under {}", root.display()));
        }
        let own =
            |ending: &'static str| files.iter().copied().filter(move |file| file.ends_with(ending) && !is_around(file));
        let Configured { system, libraries, units, links, headers, mut generated, mut notices } =
            configured.unwrap_or_default();
        let headers = [build.headers.clone(), headers].into_iter().find(|named| !named.is_empty());
        let headers = headers.unwrap_or_else(|| public_headers(tree, own(".h").collect()));
        if headers.is_empty() {
            return Err(format!("{} holds no C header; name the library's with --header", root.display()));
        }
        if let Some(odd) = headers.iter().find(|header| header.contains(['"', '\\', '\n', '\r'])) {
            return Err(format!("{odd} has a name that `#include` cannot hold; rename it"));
        }
        let found = DATABASES.iter().find(|name| files.contains(name) && build.c_files.is_empty()).map(PathBuf::from);
        let database = build.compile_commands.clone().or(found);
        let database = database.map(|path| database::read(&root.join(path), root, &Resolver::of(tree))).transpose()?;
        let (mut units, mut outside, origin) = match database {
            Some(database) => {
                let why = "which is neither in the source, the database's folder nor the system's headers";
                notices.extend(database.left_out.iter().map(|path| format!("{path} is left out, {why}")));
                (database.units, database.outside, "a compilation database says how it is built".to_owned())
            }
            None if !units.is_empty() => {
                let names: Vec<_> = libraries.iter().map(|name| format!("lib{name}")).collect();
                let made = if names.is_empty() { "these sources".into() } else { names.join(", ") };
                (units, Vec::new(), format!("{system} builds {made}"))
            }
            None => {
                let named = build.c_files.iter().map(String::as_str);
                let sources: Vec<_> = if build.c_files.is_empty() { own(".c").collect() } else { named.collect() };
                let configuration = own("config.h").find(|file| file.rsplit('/').next() == Some("config.h"));
                let mut flags = guessed_flags(&headers, &sources, configuration);
                let readers: Vec<_> = sources.iter().copied().chain(own(".h")).collect();
                let stand_ins = stand_in_headers::for_files(tree, &readers);
                flags.extend((!stand_ins.is_empty()).then(|| format!("-idirafter./{BUILD_FOLDER}")));
                generated.extend(build.c_files.is_empty().then(|| their_code(tree, &headers)).into_iter().flatten());
                let origin = if generated.is_empty() { "its flags are guessed" } else { "its code is in its headers" };
                let files = sources.iter().copied().chain(generated.keys().map(String::as_str));
                let units = files.map(|file| Unit { file: file.to_owned(), flags: flags.clone() }).collect();
                let names = stand_ins.keys().map(|path| &path[BUILD_FOLDER.len() + 1..]);
                notices.extend(names.map(|name| format!("the checkout has no {name}, so a usual one stands in")));
                generated.extend(stand_ins);
                (units, Vec::new(), origin.into())
            }
        };
        units.sort_by_key(|unit: &Unit| {
            // A header's code stands where the header does, and so before that of a program in a deeper folder.
            let is_generated = generated.contains_key(&unit.file);
            let is_of_header = is_generated && unit.file.ends_with(".h.c");
            let depth = unit.file.matches('/').count() - usize::from(is_of_header);
            (
                unit.is_assembly(),
                is_around(&unit.file),
                is_generated && !is_of_header,
                depth,
                is_of_header,
                unit.file.clone(),
            )
        });
        units.dedup();
        if units.is_empty() && !headers.iter().any(|header| tree.text_of(header).contains("return")) {
            return Err(format!(
                "{} holds no .c file; name the library's with --c-file, or add one that compiles a single header's code",
                root.display()
            ));
        }
        let first = units.first().map_or_else(|| guessed_flags(&headers, &[], None), |unit| unit.flags.clone());
        let includes = build.include_dirs.iter().map(|folder| format!("-I{}", Path::new(".").join(folder).display()));
        let given: Vec<_> = includes.chain(build.defines.iter().map(|name| format!("-D{name}"))).collect();
        // A harness is written in the C of today, whatever the library is written in.
        let shared = first.iter().filter(|flag| !flag.starts_with("-std=") && *flag != "-ansi");
        // With a header's code switched on, a harness would see its private functions, and run a copy of its own.
        let switches = single_header::implementation_macros(tree, &headers);
        let is_switch = |flag: &str| {
            flag.strip_prefix("-D")
                .and_then(|rest| rest.split('=').next())
                .is_some_and(|name| switches.iter().any(|one| one == name))
        };
        let shared = shared.filter(|flag| !is_switch(flag));
        let folders: BTreeSet<_> = headers.iter().map(|header| folder_of(header)).collect();
        let beside =
            folders.iter().flat_map(|folder| ["-iquote", "-idirafter"].map(|flag| format!("{flag}./{folder}")));
        // An old standard would hide functions that every harness uses.
        let is_narrowed = first.iter().any(|flag| flag.starts_with("-D_POSIX_") || flag.starts_with("-D_XOPEN_"));
        let widening = is_narrowed.then(|| "-D_DEFAULT_SOURCE".to_owned());
        let flags = beside.chain(shared.cloned()).chain(widening).chain(given.clone()).collect();
        units.iter_mut().for_each(|unit| unit.flags.extend(given.clone()));
        outside.extend(build.include_dirs.iter().filter(|folder| folder.is_absolute()).cloned());
        outside.sort();
        outside.dedup();
        let links = [links, build.links.clone()].concat();
        Ok(Self {
            recipe: Recipe { headers, units, flags, links, outside, generated, has_code_in_headers: false },
            origin,
            notices,
            is_open: build.c_files.is_empty(),
            guesses_headers: build.headers.is_empty(),
        })
    }

    /// A path that a compiler or a sanitizer prints, relative to `root`, if it is inside.
    pub fn place(printed: &str, root: &Path) -> Option<String> {
        let path = tidied(&root.join(printed));
        path.strip_prefix(root).ok().filter(|_| !printed.starts_with(['<', '?']))?.to_str().map(str::to_owned)
    }
}

/// For each macro behind which headers hold code, the name and the text of a file that compiles it.
fn their_code(tree: &Tree, headers: &[String]) -> Vec<(String, String)> {
    let mut by_macro: BTreeMap<String, Vec<&String>> = BTreeMap::new();
    for header in headers {
        let name = single_header::implementation_macro(&tree.text_of(header)).map(str::to_owned);
        name.into_iter().for_each(|name| by_macro.entry(name).or_default().push(header));
    }
    let file = |(name, headers): (String, Vec<&String>)| {
        let up = "../".repeat(headers[0].matches('/').count() + 1);
        let includes: String = headers.iter().map(|header| format!("#include \"{up}{header}\"\n")).collect();
        (format!("{BUILD_FOLDER}/{}.c", headers[0]), format!("#define {name} 1\n{includes}"))
    };
    by_macro.into_iter().map(file).collect()
}

/// Those under an `include` folder, or else those nearest to the root.
fn public_headers(tree: &Tree, mut headers: Vec<&str>) -> Vec<String> {
    headers.retain(|header| !words::has(header, PRIVATE) && !header.ends_with("config.h"));
    let is_published = |header: &str| header.split('/').any(|part| part.eq_ignore_ascii_case("include"));
    let least_depth = headers.iter().map(|header| header.matches('/').count()).min();
    let has_folder = headers.iter().any(|header| is_published(header));
    headers.retain(|one| if has_folder { is_published(one) } else { Some(one.matches('/').count()) == least_depth });
    // Among so many, beside the sources, most are their own. Programs include only the public ones.
    if !has_folder && headers.len() > MAX_HEADERS_BESIDE_SOURCES {
        let sources = tree.regular_files().filter(|file| file.ends_with(".c")).map(|file| tree.text_of(file));
        let programs: Vec<_> = sources.filter(|text| has_main(text)).collect();
        let name = |path: &str| Path::new(path).file_name().map(ToOwned::to_owned);
        let included: BTreeSet<_> =
            programs.iter().flat_map(|text| text.lines()).filter_map(lexing::included).map(name).collect();
        if headers.iter().any(|header| included.contains(&name(header))) {
            headers.retain(|header| included.contains(&name(header)));
        }
    }
    headers.into_iter().map(str::to_owned).collect()
}

pub(super) fn has_main(code: &str) -> bool {
    let is_head = |line: &str| words::identifiers(line).take(2).any(|word| word == "main") && line.contains('(');
    code.lines().any(is_head)
}

fn guessed_flags(headers: &[String], sources: &[&str], configuration: Option<&str>) -> Vec<String> {
    let published = headers.iter().flat_map(|header| Path::new(header).ancestors().skip(1).filter_map(Path::to_str));
    let published: BTreeSet<_> = published.chain(configuration.map(folder_of)).collect();
    let beside: BTreeSet<_> = sources.iter().map(|file| folder_of(file)).collect();
    // After the system's, so that a `string.h` of the library's own cannot stand in for that one.
    let flags = published.iter().chain(&beside).map(|folder| format!("-iquote./{folder}"));
    let flags = flags.chain(published.iter().map(|folder| {
        let is_root = folder.is_empty() || folder.to_lowercase().rsplit('/').next() == Some("include");
        format!("{}./{folder}", if is_root { "-I" } else { "-idirafter" })
    }));
    flags.chain(configuration.map(|_| "-DHAVE_CONFIG_H".to_owned())).collect()
}
