//! Runs a project's own build in the sandbox, with a compiler that records, to learn how its library is made.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use walkdir::WalkDir;

use super::Toolchain;
use super::build_systems::{self, BuildSystem};
use crate::checkout::{Scratch, Tree};
use crate::domain::text::abridged;
use crate::lang::c::source::{BUILD_FOLDER, Configured, Invocation, library_name};
use crate::process::{Access, Program, confined_thread, excess};

const RECORDING: &str = include_str!("support/recording.sh");
const GIT: &str = include_str!("support/git.sh");
const RECORDED_TOOLS: [&str; 8] = ["cc", "gcc", "clang", "c++", "g++", "clang++", "ar", "chmod"];
/// Old C must compile, and none of what is built is kept.
const BUILD_FLAGS: &str = "-w -O0 -g0 -Wno-implicit-function-declaration -Wno-implicit-int -Wno-int-conversion \
    -Wno-incompatible-pointer-types";
const STEP_DEADLINE: Duration = Duration::from_secs(240);
const INCLUDED_ENDINGS: [&str; 9] = ["h", "c", "inc", "inl", "def", "tab", "i", "s", "S"];
/// Build systems try the compiler out there.
const SCAFFOLDING: [&str; 3] = ["CompilerId", "meson-private", "conftest"];
const MAX_FILE_BYTES: u64 = 16 << 20;

/// With the first build system that makes a library. Also gives why any other was of no use.
pub(super) async fn configure(
    toolchain: &Toolchain,
    tree: &Tree,
    say: &(dyn Fn(String) + Sync),
) -> (Option<Configured>, Vec<String>) {
    let mut failures = Vec::new();
    for system in build_systems::described_in(tree) {
        match attempt(toolchain, tree, &system, say).await {
            Ok(configured) if !configured.units.is_empty() => return (Some(configured), failures),
            Ok(configured) => {
                let why = configured.notices.first().map_or("it compiles no library", String::as_str);
                failures.push(format!("building it with {} showed nothing: {why}", system.name));
            }
            Err(why) => failures.push(format!("it could not be built with {}: {why}", system.name)),
        }
    }
    (None, failures)
}

struct Workshop<'a> {
    toolchain: &'a Toolchain,
    system: &'a BuildSystem,
    tools: Vec<PathBuf>,
    scratch: Scratch,
}

async fn attempt(
    toolchain: &Toolchain,
    tree: &Tree,
    system: &BuildSystem,
    say: &(dyn Fn(String) + Sync),
) -> Result<Configured, String> {
    let (tools, unwritable) = (system.find_tools()?, |cause| format!("cannot write to a scratch folder ({cause})"));
    let workshop = Workshop { toolchain, system, tools, scratch: Scratch::create(tree).map_err(unwritable)? };
    workshop.furnish(tree).map_err(unwritable)?;
    say(format!("configuring the project with {}", system.name));
    let (started, failure) = (Instant::now(), workshop.run(&system.configure, false).await.err());
    let lacks_history = failure.is_some();
    if let Some(why) = failure {
        // It may have asked git for its version. If that does not help, the first error is the cause.
        workshop.stand_in_for_git().map_err(unwritable)?;
        if started.elapsed() >= STEP_DEADLINE || workshop.run(&system.configure, false).await.is_err() {
            return Err(why);
        }
    }
    say(format!("running the project's build with {}, to learn its files and flags", system.name));
    // A test or a tool that does not build is no obstacle, and neither is a manual that cannot be installed.
    let built = workshop.run(system.build, true).await;
    let installed = workshop.run(system.install, true).await;
    let access =
        Access { readable: vec![workshop.scratch.writable_root.clone(), tree.root.clone()], ..Access::default() };
    let mut configured = confined_thread(&access, || Ok(workshop.read(tree))).map_err(|cause| cause.to_string())?;
    configured
        .notices
        .extend(lacks_history.then(|| "it is built as version 0.0.0, since its copy has no history".into()));
    configured.notices.extend(built.err().map(|why| format!("not all of it builds with {}: {why}", system.name)));
    if let (Err(why), true) = (installed, configured.headers.is_empty() && !configured.units.is_empty()) {
        configured.notices.push(format!("its public headers are guessed, since it installs none: {why}"));
    }
    Ok(configured)
}

impl Workshop<'_> {
    fn own(&self, name: &str) -> PathBuf {
        self.scratch.writable_root.join("work").join(name)
    }

    fn add_tool(&self, name: &str, script: &str) -> io::Result<()> {
        let path = self.own("tools").join(name);
        File::options().write(true).create_new(true).mode(0o700).open(path)?.write_all(script.as_bytes())
    }

    /// The build has run by now, and may have left a link that leads anywhere.
    fn stand_in_for_git(&self) -> io::Result<()> {
        let access = Access { writable: vec![self.scratch.writable_root.clone()], ..Access::default() };
        confined_thread(&access, || {
            self.add_tool("git", GIT).and_then(|()| fs::create_dir_all(self.scratch.root.join(".git")))
        })
    }

    fn furnish(&self, tree: &Tree) -> io::Result<()> {
        ["tools", "records", "installed"].into_iter().try_for_each(|name| fs::create_dir(self.own(name)))?;
        RECORDED_TOOLS.into_iter().try_for_each(|name| self.add_tool(name, RECORDING))?;
        // The order in which they were copied must not make any seem out of date.
        let time = SystemTime::now() - Duration::from_secs(60);
        let mut copies = tree.regular_files().filter_map(|file| File::open(self.scratch.root.join(file)).ok());
        copies.try_for_each(|file| file.set_modified(time))
    }

    fn program(&self, command: &str, is_recorded: bool) -> Result<Program, String> {
        let (clang, scratch, tools) = (&self.toolchain.clang, &self.scratch, self.own("tools"));
        let archiver = self.toolchain.tool("llvm-ar").or_else(|_| self.toolchain.tool("ar"))?;
        // The last line is ours, whatever the build prints.
        let script = format!("( {command} ) >\"$LOG\" 2>&1 </dev/null; echo $?");
        let mut program = Program::new("/bin/sh", ["-c", &script]);
        let programs = || self.tools.iter().chain([clang, &archiver]);
        let readable = programs().flat_map(|path| Toolchain::readable_for(path)).chain(self.tools.clone());
        let shared = programs().filter_map(|path| Some(path.canonicalize().ok()?.ancestors().nth(2)?.join("share")));
        let (readable, writable) = (readable.chain(shared).collect(), vec![scratch.writable_root.clone()]);
        program.confinement = Some(Access { readable, writable, ..Access::default() });
        (program.folder, program.clears_environment) = (Some(scratch.root.join(&self.system.folder)), true);
        let folders = programs().filter_map(|path| path.parent()).map(Path::to_owned);
        let path =
            [tools.clone()].into_iter().chain(folders).chain(["/usr/local/bin", "/usr/bin", "/bin"].map(Into::into));
        let paths = [
            ("CC", tools.join("cc")),
            ("CXX", tools.join("c++")),
            ("AR", tools.join("ar")),
            ("BUILD", scratch.root.join(BUILD_FOLDER)),
            ("DESTDIR", self.own("installed")),
            ("LOG", self.own("log")),
            ("HOME", scratch.writable_root.join("home")),
            ("TMPDIR", scratch.writable_root.join("tmp")),
            ("ORACULUM_CLANG", clang.clone()),
            ("ORACULUM_AR", archiver.clone()),
            ("ORACULUM_RECORDS", if is_recorded { self.own("records") } else { PathBuf::new() }),
        ];
        program.variables.extend(paths.map(|(name, path)| (name.into(), path.into())));
        Ok(program
            .variable("PATH", std::env::join_paths(path).map_err(|why| why.to_string())?)
            .variable("JOBS", std::thread::available_parallelism().map_or(1, usize::from).to_string())
            .variable("LC_ALL", "C.UTF-8")
            .variable("ORACULUM_BUILD_FLAGS", if is_recorded { BUILD_FLAGS } else { "" }))
    }

    /// The error is the first that it printed.
    async fn run(&self, command: &str, is_recorded: bool) -> Result<(), String> {
        let mut group = self.program(command, is_recorded)?.start().await.map_err(|cause| cause.to_string())?;
        let limits = excess(group.id(), self.scratch.writable_root.clone(), self.scratch.bytes);
        let status = tokio::select! {
            limit = limits => Err(format!("it {limit}")),
            () = tokio::time::sleep(STEP_DEADLINE) => Err(format!("it took more than {} s", STEP_DEADLINE.as_secs())),
            line = group.read_line() => Ok(line),
        };
        group.end().await;
        if status?.as_deref() == Some(b"0\n") {
            return Ok(());
        }
        let log = self.scratch.read("work/log").unwrap_or_default();
        Err(first_error(&String::from_utf8_lossy(&log).replace(&format!("{}/", self.scratch.root.display()), "")))
    }

    fn read(&self, tree: &Tree) -> Configured {
        let root = &self.scratch.root;
        let invocations: Vec<_> =
            files_under(&self.own("records")).iter().flat_map(|path| invocations_in(path)).collect();
        let installed = files_under(&self.own("installed"));
        let libraries: BTreeSet<_> = installed.iter().filter_map(|path| library_name(path)).collect();
        let mut configured = Configured::of(root, &invocations, &libraries, text_at);
        configured.link_what_cmake_found(&text_at(&root.join(BUILD_FOLDER).join("CMakeCache.txt")).unwrap_or_default());
        // Each file that could be included, by its content. One of the checkout's own comes last, and so wins.
        let (mut generated, mut origins, mut own) = (BTreeMap::new(), HashMap::new(), Vec::new());
        for path in files_under(root) {
            let (Some(file), true) = (path.strip_prefix(root).ok().and_then(Path::to_str), is_included(&path)) else {
                continue;
            };
            let Some(text) = text_at(&path).filter(|_| !SCAFFOLDING.iter().any(|word| file.contains(word))) else {
                continue;
            };
            if text_at(&tree.root.join(file)).as_ref() == Some(&text) {
                own.push((text, file.to_owned()));
            } else {
                generated.insert(file.to_owned(), text.replace(&*root.to_string_lossy(), "."));
                origins.insert(text, file.to_owned());
            }
        }
        origins.extend(own.into_iter().rev());
        let mut headers: Vec<_> =
            installed.iter().filter(|path| path.extension().is_some_and(|one| one == "h")).collect();
        // An umbrella header comes before those that it includes.
        headers.sort_by_key(|path| path.components().count());
        let mut seen = BTreeSet::new();
        let headers = headers.into_iter().filter_map(|path| origins.get(&text_at(path)?).cloned());
        configured.headers = headers.filter(|header| seen.insert(header.clone())).collect();
        Configured { system: self.system.name.into(), generated, ..configured }
    }
}

fn is_included(path: &Path) -> bool {
    path.extension().is_some_and(|ending| INCLUDED_ENDINGS.iter().any(|one| ending == *one))
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path).collect()
}

fn text_at(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

/// Each record is the number of its fields, the kind of tool, its exit code, its folder and its arguments.
fn invocations_in(path: &Path) -> Vec<Invocation> {
    let text = text_at(path).unwrap_or_default();
    let mut fields = text.split('\0');
    let next = || {
        let count = fields.next()?.parse().ok()?;
        let [kind, status, folder, arguments @ ..] = &fields.by_ref().take(count).collect::<Vec<_>>()[..] else {
            return None;
        };
        let arguments = arguments.iter().map(|one| (*one).to_owned()).collect();
        Some(Invocation { is_archiver: *kind == "ar", has_succeeded: *status == "0", folder: folder.into(), arguments })
    };
    std::iter::from_fn(next).collect()
}

/// CMake gives the cause on the lines after the one that says `Error`.
fn first_error(log: &str) -> String {
    let lines: Vec<_> = log.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let is_error = |line: &&str| {
        ["error:", "CMake Error", "ERROR:", "*** ", "undefined reference"].iter().any(|sign| line.contains(sign))
    };
    let at = lines.iter().position(is_error).unwrap_or(lines.len().saturating_sub(1));
    let length = if lines.get(at).is_some_and(|line| line.ends_with(':')) { 3 } else { 1 };
    abridged(&lines.iter().skip(at).take(length).copied().collect::<Vec<_>>().join(" "), 400)
}
