//! Has clang parse a library, and keeps what it says in the cache.

use std::collections::BTreeSet;
use std::path::Path;

use futures_util::{StreamExt, stream};

use super::build_dir::{BuildDir, first_errors};
use super::build_systems::{BuildSystem, described_in};
use super::configuring::configure;
use super::{BuildError, Toolchain};
use crate::checkout::Tree;
use crate::config::cache_folder;
use crate::domain::{Build, digest_of};
use crate::lang::c::source::{
    Body, Declarations, Layout, Library, Node, Project, Recipe, Unit, belongings, bodies_in, header_only, is_around,
    words,
};

/// Flags that let old C compile under a newer clang.
pub(super) const LENIENT: [&str; 6] = [
    "-w",
    "-fno-caret-diagnostics",
    "-Wno-implicit-function-declaration",
    "-Wno-implicit-int",
    "-Wno-int-conversion",
    "-Wno-incompatible-pointer-types",
];
pub(super) const ADVICE: &str =
    "configure the library yourself and pass --compile-commands, or add --include-dir or --define";

impl Project {
    /// It may take minutes, and `say` hears each slow step. Dropping it ends its programs.
    pub async fn read(tree: Tree, build: &Build, say: &(dyn Fn(String) + Sync)) -> Result<Self, BuildError> {
        let library = read_library(&tree, build, say).await?;
        Ok(Self::new(tree, library))
    }
}

pub fn read_project(tree: Tree, build: &Build) -> Result<Project, BuildError> {
    let read = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.map_err(|cause| BuildError(cause.to_string()))?.block_on(Project::read(tree, build, &drop))
    };
    // On a thread of its own, since the caller may or may not be in a runtime.
    std::thread::scope(|scope| scope.spawn(read).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

async fn read_library(tree: &Tree, build: &Build, say: &(dyn Fn(String) + Sync)) -> Result<Library, BuildError> {
    // Parsing runs none of the library's code, so it may go on where there is no sandbox.
    let is_sandboxed = crate::process::sandbox_support().is_ok();
    let configures = is_sandboxed && Layout::needs_configuring(tree, build);
    // What the analyst has named is checked first, and a database's content belongs in the key.
    let named = (!configures).then(|| Layout::of(tree, build, None)).transpose().map_err(BuildError)?;
    let toolchain = Toolchain::find().await.map_err(BuildError)?;
    let own_age = std::env::current_exe().and_then(|path| path.metadata()?.modified()).ok();
    let tools: Vec<_> = described_in(tree).iter().map(BuildSystem::find_tools).collect();
    let recipe = named.as_ref().map(|layout| &layout.recipe);
    let key = digest_of(&(tree.digest(), build, recipe, tools, &toolchain.version, own_age));
    let path = cache_folder().join("libraries").join(key);
    let known = std::fs::read(&path).ok().and_then(|json| serde_json::from_slice::<Library>(&json).ok());
    // Headers outside the source are not in the key.
    if let Some(library) = known.filter(|library| library.recipe.outside.is_empty()) {
        return Ok(library);
    }
    let (configured, mut failures) =
        if configures { configure(&toolchain, tree, say).await } else { Default::default() };
    let read_with = async |layout: Result<Layout, String>| {
        let layout = layout?;
        say("reading the library's headers and sources".into());
        read(&BuildDir::open(toolchain.clone(), tree, &layout.recipe, is_sandboxed)?, tree, layout).await
    };
    let mut library = None;
    if let Some(configured) = configured {
        let system = configured.system.clone();
        let found = read_with(Layout::of(tree, build, Some(configured))).await;
        library = found.map_err(|why| failures.push(format!("as {system} builds it, {why}"))).ok();
    }
    let mut library = match library {
        Some(library) => library,
        None => read_with(named.map_or_else(|| Layout::of(tree, build, None), Ok)).await.map_err(|why| {
            BuildError(failures.first().map_or(why.clone(), |first| format!("{first}. With guessed flags, {why}")))
        })?,
    };
    library.notices.splice(..0, failures);
    // If the cache cannot be written, the next command only takes longer.
    let _ = std::fs::create_dir_all(path.with_file_name(""))
        .and_then(|()| std::fs::write(&path, serde_json::to_vec(&library)?));
    Ok(library)
}

pub(super) async fn tree_of<T: Send + 'static>(
    build_dir: &BuildDir,
    file: &Path,
    flags: &[String],
    read: impl FnOnce(&Node) -> T + Send + 'static,
) -> Result<T, String> {
    let dump = ["-fsyntax-only", "-Xclang", "-ast-dump=json", "-x", "c"].into_iter().chain(LENIENT).map(String::from);
    let arguments =
        dump.chain(flags.iter().cloned()).chain([Path::new(".").join(file).display().to_string()]).collect();
    let json =
        build_dir.clang(arguments, build_dir.empty_folder()?.path()).await.map_err(|printed| first_errors(&printed))?;
    let root = build_dir.root().to_owned();
    let place = move |printed: &str| {
        Layout::place(printed, &root).or(printed.ends_with("/harness.c").then(|| super::crash::HARNESS.into()))
    };
    tokio::task::spawn_blocking(move || Node::read(json.as_bytes(), &place, read))
        .await
        .map_err(|why| why.to_string())?
}

/// What the headers declare, their inline functions, and their macros.
async fn read_headers(
    build_dir: &BuildDir,
    headers: &[String],
    flags: &[String],
) -> Result<(Declarations, Vec<Body>, String), String> {
    let own = headers.iter().map(|header| format!("#include \"{header}\"\n"));
    let text: String =
        ["stddef", "stdint", "stdio"].map(|name| format!("#include <{name}.h>\n")).into_iter().chain(own).collect();
    let folder = build_dir.folder([("headers.c", text.as_bytes())])?;
    let (file, flags) = (folder.path().join("headers.c"), [&["-iquote.".to_owned()], flags].concat());
    let (declarations, bodies) =
        tree_of(build_dir, &file, &flags, |unit| (Declarations::of(unit), bodies_in(unit))).await?;
    let arguments = [flags, vec!["-E".into(), "-dM".into(), file.display().to_string()]].concat();
    Ok((declarations, bodies, build_dir.clang(arguments, folder.path()).await?))
}

async fn read(
    build_dir: &BuildDir,
    tree: &Tree,
    Layout { mut recipe, is_open, guesses_headers, mut origin, mut notices }: Layout,
) -> Result<Library, String> {
    if guesses_headers && read_headers(build_dir, &recipe.headers, &recipe.flags).await.is_err() {
        for header in std::mem::take(&mut recipe.headers) {
            recipe.headers.push(header);
            if let Err(why) = read_headers(build_dir, &recipe.headers, &recipe.flags).await {
                notices.extend(recipe.headers.pop().map(|header| format!("{header} is left out: {why}")));
            }
        }
    }
    let (declarations, mut bodies, macros) = read_headers(build_dir, &recipe.headers, &recipe.flags)
        .await
        .map_err(|why| format!("the headers do not compile: {why}; {ADVICE}"))?;
    let whole = recipe.clone();
    let text_of = |file: &str| whole.text_of(tree, file);
    let mut wanted: BTreeSet<_> = declarations.functions.iter().map(|function| function.name.clone()).collect();
    wanted.extend(declarations.globals.iter().map(|global| global.name.clone()));
    let declaring: BTreeSet<_> = declarations.functions.iter().map(|function| &function.header).collect();
    let header_text: String = declaring.into_iter().map(|header| text_of(header)).collect();
    // Some file then holds the one outside copy of each, and need not name any.
    let has_inline = bodies.iter().any(|body| body.is_inline && !body.is_static);
    let is_in_headers = |name: &String| bodies.iter().any(|body| body.name == *name);
    let in_headers = declarations.functions.iter().filter(|function| is_in_headers(&function.name)).count();
    let is_header_only = 2 * in_headers > declarations.functions.len();
    recipe.has_code_in_headers = bodies.iter().any(|body| !body.is_static && !body.is_inline);
    let (assembly, mut left): (Vec<_>, Vec<_>) = recipe.units.drain(..).partition(Unit::is_assembly);
    let mut read: Vec<(Unit, Vec<Body>)> = Vec::new();
    let mut failures = Vec::new();
    loop {
        let mentions = |unit: &mut Unit| {
            let text = text_of(&unit.file);
            // A file with no code of its own may switch on a header's.
            !is_open || !text.contains('{') || words::identifiers(&text).any(|word| wanted.contains(word))
        };
        let mut batch: Vec<_> = left.extract_if(.., mentions).collect();
        // A macro may put a function's name together.
        let is_unseen = |name: &String| words::identifiers(&header_text).all(|word| word != name);
        let is_pasted = |name: &String| wanted.contains(name) && is_unseen(name);
        if batch.is_empty() && (has_inline || declarations.functions.iter().any(|one| is_pasted(&one.name))) {
            batch.extend(left.extract_if(.., |unit| !is_around(&unit.file)));
        }
        let is_last = batch.is_empty();
        let parse = |unit: Unit| read_unit(build_dir, unit);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        for (parsed, unit) in stream::iter(batch).map(parse).buffered(cores).collect::<Vec<_>>().await {
            match parsed {
                Ok(own) => read.push((unit, own)),
                Err(why) if is_open => failures.push((unit.file, why)),
                Err(why) => return Err(format!("{} does not compile: {why}; {ADVICE}", unit.file)),
            }
        }
        take_needed(&mut read, is_open, &mut wanted, &mut recipe, &mut bodies, &mut notices);
        if is_last {
            break;
        }
    }
    let is_called = |unit: &Unit| words::identifiers(&text_of(&unit.file)).any(|word| wanted.contains(word));
    recipe.units.extend(assembly.into_iter().filter(is_called));
    let is_missed = |file: &str| {
        words::identifiers(&text_of(file))
            .any(|word| wanted.contains(word) && declarations.functions.iter().any(|one| one.name == word))
    };
    if let Some((file, why)) = failures.iter().find(|(file, _)| is_missed(file) && file.matches('/').count() <= 1) {
        return Err(format!("{file} does not compile: {why}; {ADVICE}"));
    }
    notices.extend(failures.iter().map(|(file, why)| format!("{file} is left out: {why}")));
    if recipe.units.is_empty() && is_header_only {
        header_only::add_unit(&mut recipe, &bodies);
        origin = "its code is in its headers".into();
    }
    if guesses_headers {
        // Such as a binding's. One that declares no function may still be needed by the others.
        let is_defined = |name: &String| bodies.iter().any(|body| body.name == *name);
        recipe.headers.retain(|header| {
            let mut own = declarations.functions.iter().filter(|function| function.header == *header).peekable();
            own.peek().is_none() || own.any(|function| is_defined(&function.name))
        });
    }
    let (tokens, more) = belongings::tokens(tree);
    notices.extend(
        (more > 0).then(|| format!("{more} tokens of its dictionaries are malformed or too many, and are left out")),
    );
    let users = belongings::users(tree, &recipe);
    let mut library = Library::new(recipe.clone(), declarations, &macros, bodies, &text_of, users);
    library.notices.splice(..0, notices);
    library.origin = origin;
    library.words.extend(tokens);
    match library.functions.is_empty() || library.recipe.units.is_empty() {
        true => Err(format!(
            "no function that {} declares is defined in the sources; check --header and --c-file",
            whole.headers.join(", ")
        )),
        false => Ok(library),
    }
}

/// A build may make a library's file a program, by a macro that switches on its tests. It is then read without macros.
async fn read_unit(build_dir: &BuildDir, unit: Unit) -> (Result<Vec<Body>, String>, Unit) {
    let read = async |unit: &Unit| tree_of(build_dir, Path::new(&unit.file), &unit.flags, bodies_in).await;
    let plain =
        Unit { flags: unit.flags.iter().filter(|flag| !flag.starts_with("-D")).cloned().collect(), ..unit.clone() };
    let bodies = read(&unit).await;
    if plain != unit
        && bodies.as_ref().is_ok_and(|own| is_program(own))
        && let Some(own) = read(&plain).await.ok().filter(|own| !is_program(own))
    {
        return (Ok(own), plain);
    }
    (bodies, unit)
}

fn is_program(bodies: &[Body]) -> bool {
    bodies.iter().any(|body| body.name == "main" || body.name == "LLVMFuzzerTestOneInput")
}

/// Takes the units that define what is wanted, as a linker takes members of an archive. Named units are all taken.
fn take_needed(
    read: &mut Vec<(Unit, Vec<Body>)>,
    is_open: bool,
    wanted: &mut BTreeSet<String>,
    recipe: &mut Recipe,
    bodies: &mut Vec<Body>,
    notices: &mut Vec<String>,
) {
    let is_needed = |own: &[Body], wanted: &BTreeSet<String>| {
        !is_open
            || own
                .iter()
                .any(|body| !body.is_static && (wanted.contains(&body.name) || (body.is_inline && body.is_extern)))
    };
    while let Some(position) = read.iter().position(|(_, own)| is_needed(own, wanted)) {
        let (unit, own) = read.remove(position);
        if is_program(&own) {
            notices.push(format!("{} is a program of its own, and is left out", unit.file));
            continue;
        }
        // Such as an amalgamation of the files that were taken already.
        let is_taken = |body: &&Body| {
            bodies.iter().any(|known| !known.is_static && known.name == body.name && known.file != body.file)
        };
        if let Some(twice) = own.iter().filter(|body| is_open && body.is_function && !body.is_static).find(is_taken) {
            notices.push(format!("{} defines {} a second time, and is left out", unit.file, twice.name));
            continue;
        }
        let is_static = |name: &String| own.iter().any(|body| body.is_static && body.name == *name);
        wanted.extend(own.iter().flat_map(|body| &body.mentions).filter(|name| !is_static(name)).cloned());
        bodies.extend(own);
        bodies.iter().filter(|body| !body.is_static).for_each(|body| _ = wanted.remove(&body.name));
        recipe.units.push(unit);
    }
}
