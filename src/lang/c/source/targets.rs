//! Finds the library among what a build has compiled and linked, whatever its build system.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Unit;
use super::api::is_assembly;
use super::database::tidied;
use super::flags::{SYSTEM_HEADERS, shaping, spelt_out};
use super::layout::is_around;

/// Every program has these, or gets them from us.
const USUAL_LIBRARIES: [&str; 9] = ["c", "m", "dl", "pthread", "rt", "gcc", "gcc_s", "atomic", "stdc++"];

/// One run of the compiler or of `ar`.
pub struct Invocation {
    pub is_archiver: bool,
    pub has_succeeded: bool,
    pub folder: PathBuf,
    pub arguments: Vec<String>,
}

/// What the project's own build has shown. Paths are relative to the source root.
#[derive(Default)]
pub struct Configured {
    /// Such as `CMake`.
    pub system: String,
    /// The libraries that were chosen, by the names that `-l` takes.
    pub libraries: Vec<String>,
    pub units: Vec<Unit>,
    pub links: Vec<String>,
    /// Those that it installs.
    pub headers: Vec<String>,
    /// The headers and sources that it has written.
    pub generated: BTreeMap<String, String>,
    pub notices: Vec<String>,
}

#[derive(Default)]
struct Target {
    /// Objects and archives.
    inputs: Vec<PathBuf>,
    /// By the names that `-l` takes.
    libraries: BTreeSet<String>,
}

#[derive(Default)]
struct Graph {
    /// By the object, or the program, that each goes into.
    units: BTreeMap<PathBuf, Vec<Unit>>,
    libraries: BTreeMap<PathBuf, Target>,
    programs: Vec<Target>,
}

/// `libz.so.1.3` and `libz.a` give `z`.
pub fn library_name(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_str()?.strip_prefix("lib")?;
    name.strip_suffix(".a").or_else(|| Some(name.split_once(".so")?.0)).map(str::to_owned)
}

impl Graph {
    fn add(&mut self, root: &Path, invocation: &Invocation, arguments: &[String]) {
        let at = |path: &str| tidied(&invocation.folder.join(path));
        let has = |flag: &str| arguments.iter().any(|one| one == flag);
        let output = match invocation.is_archiver {
            true => arguments.iter().find(|one| one.ends_with(".a")).map(|one| at(one)),
            false => arguments.iter().enumerate().find_map(|(index, one)| match one.strip_prefix("-o")? {
                "" => arguments.get(index + 1).map(|next| at(next)),
                joined => Some(at(joined)),
            }),
        };
        let files = || arguments.iter().filter(|one| !one.starts_with('-') && Some(at(one)) != output);
        let mut target = Target::default();
        let compiles = !["-E", "-M", "-MM", "-S"].into_iter().any(has);
        for source in files().filter(|one| compiles && (one.ends_with(".c") || is_assembly(one))) {
            let own = at(&Path::new(source).with_extension("o").file_name().unwrap_or_default().to_string_lossy());
            let object = output.clone().unwrap_or(own);
            let Some(file) = at(source).strip_prefix(root).ok().and_then(Path::to_str).map(str::to_owned) else {
                continue;
            };
            let place = |given: &str| match at(given).strip_prefix(root) {
                Ok(inside) => Some(Path::new(".").join(inside)),
                Err(_) => Some(at(given)).filter(|path| SYSTEM_HEADERS.iter().any(|system| path.starts_with(system))),
            };
            // Assertions tell a flaw from misuse, and the folder of this copy will not be that of the next.
            let flags = shaping(arguments, place).into_iter().filter(|flag| !flag.starts_with("-DNDEBUG"));
            let flags = flags.map(|flag| flag.replace(&*root.to_string_lossy(), ".")).collect();
            self.units.entry(object.clone()).or_default().push(Unit { file, flags });
            target.inputs.push(object);
        }
        let Some(output) = output.clone().filter(|_| !has("-c")) else { return };
        target.inputs.extend(files().map(|one| at(one)));
        target.libraries.extend(files().filter_map(|one| library_name(one.as_ref())));
        target.libraries.extend(arguments.iter().filter_map(|one| one.strip_prefix("-l")).map(str::to_owned));
        target.libraries.retain(|name| !name.is_empty() && !USUAL_LIBRARIES.contains(&name.as_str()));
        if library_name(&output).is_some() && (invocation.is_archiver || has("-shared")) {
            let known = self.libraries.entry(output).or_default();
            known.inputs.extend(target.inputs);
            known.libraries.extend(target.libraries);
        } else if invocation.has_succeeded && !has("-shared") {
            self.programs.push(target);
        }
    }

    fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Target> {
        self.libraries.iter().filter(move |(path, _)| library_name(path).as_deref() == Some(name)).map(|(_, one)| one)
    }

    fn units_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Unit> {
        self.named(name).flat_map(|target| &target.inputs).filter_map(|input| self.units.get(input)).flatten()
    }

    /// The library itself, and all that it is linked with, directly or not.
    fn closure(&self, name: &str) -> Vec<String> {
        let mut all = vec![name.to_owned()];
        for at in 0.. {
            let Some(next) = all.get(at).cloned() else { break };
            for needed in self.named(&next).flat_map(|target| &target.libraries) {
                all.extend((!all.contains(needed)).then(|| needed.clone()));
            }
        }
        all
    }

    fn is_own(&self, name: &str) -> bool {
        self.named(name).next().is_some()
    }

    /// The system's libraries that it needs. An archive names none, but each program that uses it does.
    fn outside(&self, name: &str) -> BTreeSet<String> {
        let users = self.programs.iter().filter(|program| program.libraries.contains(name));
        let shared = users.map(|program| program.libraries.clone()).reduce(|one, other| &one & &other);
        let is_shared = self.libraries.keys().any(|path| {
            library_name(path).as_deref() == Some(name) && path.extension().is_none_or(|ending| ending != "a")
        });
        let all = self.closure(name).into_iter().chain(shared.filter(|_| !is_shared).into_iter().flatten());
        all.filter(|one| !self.is_own(one)).collect()
    }

    /// A binding joins another of the project's libraries to something which that one does without.
    fn is_binding(&self, name: &str, others: &BTreeSet<String>) -> bool {
        let bound = self.closure(name).into_iter().skip(1).filter(|other| others.contains(other));
        let theirs: Vec<_> = bound.map(|other| self.outside(&other)).collect();
        let is_new = |one: &String| theirs.iter().all(|known| !known.contains(one));
        !theirs.is_empty() && self.outside(name).iter().any(is_new)
    }
}

impl Configured {
    /// CMake links an archive with nothing. Where no program shows what that needs, it is among what CMake has found.
    pub fn link_what_cmake_found(&mut self, cache: &str) {
        let paths = cache.lines().filter_map(|line| Some(Path::new(line.split_once(":FILEPATH=")?.1)));
        // The linker looks in `/usr/lib`, and in the folder under that for this processor.
        let is_searched = |folder: &Path| {
            let is_for_processor = folder.file_name().is_some_and(|name| name.to_string_lossy().contains("-linux-"));
            let top = folder.parent().filter(|_| is_for_processor).unwrap_or(folder);
            ["/usr/lib", "/usr/lib64", "/lib", "/lib64"].iter().any(|known| top == Path::new(known))
        };
        let names = paths.filter(|path| path.parent().is_some_and(is_searched)).filter_map(library_name);
        let is_other = |name: &String| !USUAL_LIBRARIES.contains(&name.as_str()) && !self.libraries.contains(name);
        if self.links.is_empty() {
            self.links = Vec::from_iter(names.filter(is_other).collect::<BTreeSet<_>>());
        }
    }

    /// `installed` has the names of the libraries that the build installs. `read` gives a file that it has left.
    pub fn of(
        root: &Path,
        invocations: &[Invocation],
        installed: &BTreeSet<String>,
        read: impl Fn(&Path) -> Option<String>,
    ) -> Self {
        let (mut graph, mut found) = (Graph::default(), Self::default());
        for invocation in invocations {
            match spelt_out(&invocation.arguments, |file| read(&invocation.folder.join(file))) {
                Ok(arguments) => graph.add(root, invocation, &arguments),
                Err(file) => {
                    found.notices.push(format!("a command of the build is left out, since its @{file} is gone"))
                }
            }
        }
        let is_product = |name: &String| {
            let closure = graph.closure(name);
            let own: Vec<_> = graph.units_of(name).collect();
            let units = if own.is_empty() { closure.iter().flat_map(|one| graph.units_of(one)).collect() } else { own };
            units.iter().any(|unit| !is_around(&unit.file))
        };
        let mut names: BTreeSet<_> =
            graph.libraries.keys().filter_map(|path| library_name(path)).filter(is_product).collect();
        if !names.is_disjoint(installed) {
            names.retain(|name| installed.contains(name));
        }
        let (bindings, chosen): (Vec<_>, Vec<_>) =
            names.iter().cloned().partition(|name| graph.is_binding(name, &names));
        found.notices.extend(bindings.iter().map(|name| format!("lib{name} is taken for a binding, and is left out")));
        let needed: Vec<_> = chosen.iter().flat_map(|name| graph.closure(name)).collect();
        let mut units: Vec<_> = needed.iter().flat_map(|name| graph.units_of(name)).collect();
        // A build with no library, or one whose objects are renamed on the way, still shows each file's flags.
        let spare = graph.units.values().flatten().filter(|unit| !is_around(&unit.file));
        units.extend(spare.filter(|_| chosen.is_empty()));
        let mut seen = BTreeSet::new();
        found.units = units.into_iter().filter(|unit| seen.insert(&unit.file)).cloned().collect();
        found.links = Vec::from_iter(chosen.iter().flat_map(|name| graph.outside(name)).collect::<BTreeSet<_>>());
        Self { libraries: chosen, ..found }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn configured(lines: &[&str], installed: &[&str]) -> Configured {
        let invocation = |line: &&str| {
            let mut words = line.split(' ').map(String::from);
            let is_archiver = words.next().as_deref() == Some("ar");
            Invocation { is_archiver, has_succeeded: true, folder: "/r/b".into(), arguments: words.collect() }
        };
        let invocations: Vec<_> = lines.iter().map(invocation).collect();
        Configured::of("/r".as_ref(), &invocations, &installed.iter().map(|one| (*one).into()).collect(), |_| None)
    }

    fn files(found: &Configured) -> Vec<&str> {
        found.units.iter().map(|unit| unit.file.as_str()).collect()
    }

    #[test]
    fn chooses_the_library_and_leaves_out_bindings_tools_and_tests() {
        let lines = [
            "cc -I. -I/r/include -I/etc -DNDEBUG -DHOME=/r/x -c ../src/a.c -o a.o",
            "cc -c ../deps/hash.c",
            "ar cr libhash.a hash.o",
            "cc -shared -o libpack.so.1 a.o libhash.a -lz -lm",
            "cc -c ../extra/e.c -oe.o",
            "cc -shared -o libpackextra.so e.o libpack.so.1",
            "cc -shared ../lua/l.c -o liblua-pack.so -lpack /usr/lib/liblua5.4.so",
            "cc -c ../tests/helper.c",
            "ar cr libhelper.a helper.o",
            "cc ../cli/main.c -o pack -lpack -lreadline",
        ];
        let found = configured(&lines, &["pack", "packextra", "lua-pack"]);
        assert_eq!(found.libraries, ["pack", "packextra"]);
        assert_eq!((files(&found), &found.links[..]), (vec!["src/a.c", "deps/hash.c", "extra/e.c"], &["z".into()][..]));
        assert_eq!(found.units[0].flags, ["-I./b", "-I./include", "-DHOME=./x"]);
        assert_eq!(found.notices, ["liblua-pack is taken for a binding, and is left out"]);
    }

    #[test]
    fn an_archive_with_no_program_needs_the_system_libraries_that_cmake_found() {
        let mut found = configured(&["cc -c ../a.c", "ar rcs libpack.a a.o"], &[]);
        found.link_what_cmake_found(
            "CMAKE_AR:FILEPATH=/usr/bin/ar\nZIP:FILEPATH=/usr/lib/x86_64-linux-gnu/libz.so\nSSL:FILEPATH=SSL-NOTFOUND
OLD:FILEPATH=/usr/lib/libpack.so\nFAR:FILEPATH=/usr/lib/llvm/libomp.so\nM:FILEPATH=/usr/lib/libm.so",
        );
        assert_eq!(found.links, ["z"]);
    }

    #[test]
    fn an_archive_needs_what_all_its_programs_link() {
        let lines =
            ["cc -c ../a.c", "ar rcs libpack.a a.o", "cc t.o libpack.a -lz -lcheck -o t", "cc m.o -lpack -lz -o m"];
        let found = configured(&lines, &[]);
        assert_eq!((files(&found), &found.links[..]), (vec!["a.c"], &["z".into()][..]));
    }
}
