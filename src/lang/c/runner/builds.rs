//! Compiles the library once for each purpose, and links harnesses with it.

use std::fs::{File, Permissions};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::join_all;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::build_dir::{BuildDir, first_errors};
use super::reading::{ADVICE, LENIENT, tree_of};
use super::{BuildError, Toolchain, crash};
use crate::checkout::revision;
use crate::config::RunSettings;
use crate::domain::{Engine, Provenance};
use crate::lang::c::source::literals::string_of;
use crate::lang::c::source::{Key, Library, Program, Project};

const DRIVER: &str = include_str!("support/driver.c");
const MUTATOR: &str = include_str!("support/mutator.c");
const GOING_ON: &str = include_str!("support/going_on.c");
const ITEMS: &str = include_str!("support/items.c");
const COUNTING: &str = include_str!("support/counting.c");
const SHARED_MEMORY: &str = include_str!("support/shared_memory.c");

/// Not UBSan's checks of null pointers and object sizes: they fire on harmless idioms, and ASan says more of the rest.
const SANITIZERS: &str = "-fsanitize=address,array-bounds,integer-divide-by-zero,shift,\
    signed-integer-overflow,unreachable -fno-sanitize-recover=all -fno-omit-frame-pointer -gline-tables-only";
/// Each function keeps its frame and its first edge.
const OPTIMISED: &str = "-O1 -fno-inline -fno-optimize-sibling-calls";
const COUNTED: &str = "-fprofile-instr-generate -fcoverage-mapping";
const STRICT: &str = "-fno-caret-diagnostics -ferror-limit=50 -Wno-everything -Werror=implicit-function-declaration \
    -Werror=int-conversion -Werror=incompatible-pointer-types -Wno-incompatible-pointer-types-discards-qualifiers";
/// Without optimisation, a call that can never run remains, and its function may exist nowhere.
const WITH_DEAD_CODE: &str = "-Wl,--warn-unresolved-symbols";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// For libFuzzer, and for reducing a crash.
    Sanitized,
    /// Not optimised, so that each frame has its true line. Every verdict rests on it.
    Exact,
    Afl,
    Counted,
}

/// Whose code has edge counters.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Seen {
    /// Only the library's edges count as coverage.
    Library,
    /// So that the fuzzer gets past the harness's own checks of its input.
    HarnessToo,
}

struct Objects {
    _folder: TempDir,
    paths: Vec<String>,
}

pub struct Builds {
    pub library: Arc<Library>,
    pub(super) build_dir: BuildDir,
    pub(super) engine: Engine,
    pub(super) provenance: Provenance,
    support: TempDir,
    jobs: usize,
    /// The compiled library, for each purpose.
    objects: [OnceCell<Objects>; 4],
}

pub(super) struct Binary {
    pub folder: TempDir,
    pub path: PathBuf,
}

fn split(flags: &str) -> impl Iterator<Item = String> {
    flags.split_ascii_whitespace().map(String::from)
}

/// Puts the driver in front of the harness's entry, of the allocator, and of each function that reports a fault.
fn wrapping() -> String {
    let reporting = GOING_ON.lines().filter_map(|line| line.strip_prefix("WRAPPER(")?.strip_suffix(')'));
    let names = ["main", "LLVMFuzzerTestOneInput", "malloc", "calloc", "realloc"].into_iter().chain(reporting);
    names.fold("-fsanitize=fuzzer -Wl,-u,main".into(), |flags, name| format!("{flags},--wrap={name}"))
}

fn text(path: &Path) -> String {
    path.display().to_string()
}

impl Builds {
    pub async fn prepare(
        project: &Project,
        settings: &RunSettings,
        say: &(dyn Fn(String) + Sync),
    ) -> Result<Self, BuildError> {
        let prepare = async {
            let library = Arc::clone(&project.library);
            let toolchain = Toolchain::find().await?;
            say(format!("building the library with clang {} and sanitizers", toolchain.version));
            let revision = revision(&project.tree, settings.sandbox).await;
            let dependencies = [("clang".to_owned(), toolchain.version.clone())].into();
            let provenance = Provenance {
                commit: revision.commit,
                modified: revision.modified,
                python: String::new(),
                dependencies,
            };
            let build_dir = BuildDir::open(toolchain, &project.tree, &library.recipe, settings.sandbox)?;
            let words: Vec<u8> = library.words.iter().flat_map(|word| string_of(word).into_iter().chain([0])).collect();
            let line = |Key { word, siblings, inner, is_nested }: &Key| {
                let nested = u8::from(*is_nested);
                format!("{word} {} {} {} {} {nested}\n", siblings.start, siblings.len(), inner.start, inner.len())
            };
            let keys: String = library.keys.iter().map(line).collect();
            let sources = [
                ("keys", keys.as_str()),
                ("driver.c", DRIVER),
                ("mutator.c", MUTATOR),
                ("going_on.c", GOING_ON),
                ("items.c", ITEMS),
                ("counting.c", COUNTING),
                ("shared_memory.c", SHARED_MEMORY),
            ];
            let support = build_dir.folder(
                sources.map(|(name, code)| (name, code.as_bytes())).into_iter().chain([("words", &words[..])]),
            )?;
            let builds = Self {
                library,
                build_dir,
                engine: settings.engine,
                provenance,
                support,
                jobs: settings.jobs,
                objects: Default::default(),
            };
            builds.check_linking(Purpose::Sanitized).await?;
            if builds.engine == Engine::Afl {
                Toolchain::afl("afl-fuzz")?;
                builds.check_linking(Purpose::Afl).await?;
                let files =
                    ["-o".into(), text(&builds.support("shared_memory.so")), text(&builds.support("shared_memory.c"))];
                builds.build_dir.clang(split("-shared -fPIC -w").chain(files).collect(), builds.support.path()).await?;
            }
            Ok(builds)
        };
        prepare.await.map_err(BuildError)
    }

    async fn check_linking(&self, purpose: Purpose) -> Result<(), String> {
        self.objects(purpose).await?;
        let advice = |why: String| match why.contains("libclang_rt") {
            true => "clang's sanitizer runtime is missing; on Debian or Ubuntu, `apt-get install libclang-rt-dev`"
                .to_owned(),
            false => format!(
                "the library does not link: {}; add the missing --c-file, or --link a system library",
                first_errors(&why)
            ),
        };
        self.link("int LLVMFuzzerTestOneInput(const char *data, long size) { return 0; }", purpose)
            .await
            .map(drop)
            .map_err(advice)
    }

    pub(super) fn support(&self, name: &str) -> PathBuf {
        self.support.path().join(name)
    }

    fn compiler(&self, purpose: Purpose) -> Result<PathBuf, String> {
        if purpose == Purpose::Afl {
            Toolchain::afl("afl-clang-fast")
        } else {
            Ok(self.build_dir.toolchain.clang.clone())
        }
    }

    async fn objects(&self, purpose: Purpose) -> Result<&Objects, String> {
        self.objects[purpose as usize].get_or_try_init(|| self.compile(purpose)).await
    }

    async fn compile(&self, purpose: Purpose) -> Result<Objects, String> {
        let (folder, compiler) = (self.build_dir.empty_folder()?, self.compiler(purpose)?);
        let (flags, support): (_, &[&str]) = match purpose {
            Purpose::Sanitized => {
                (format!("{SANITIZERS} {OPTIMISED} -fsanitize=fuzzer-no-link"), &["driver.c", "mutator.c"])
            }
            Purpose::Exact => (SANITIZERS.to_owned(), &["driver.c", "mutator.c"]),
            Purpose::Afl => (format!("{SANITIZERS} {OPTIMISED}"), &["driver.c", "mutator.c"]),
            Purpose::Counted => (COUNTED.to_owned(), &["counting.c"]),
        };
        let mut commands = Vec::new();
        for unit in &self.library.recipe.units {
            let own = split(&flags).chain(LENIENT.map(String::from)).chain(unit.flags.iter().cloned());
            let own = own.chain(split(if unit.is_assembly() { "" } else { "-x c" }));
            commands.push((compiler.clone(), format!("./{}", unit.file), own.collect::<Vec<_>>()));
        }
        commands.extend(support.iter().map(|name| {
            (
                self.build_dir.toolchain.clang.clone(),
                text(&self.support(name)),
                split("-O2 -w").chain((purpose == Purpose::Afl).then(|| "-DFOR_AFL".into())).collect(),
            )
        }));
        let paths: Vec<_> = (0..commands.len()).map(|index| text(&folder.path().join(format!("{index}.o")))).collect();
        let turns = tokio::sync::Semaphore::new(self.jobs.max(1));
        let mut compiling = Vec::new();
        for ((compiler, file, mut arguments), object) in commands.into_iter().zip(&paths) {
            arguments.extend(["-c", "-o", object, &file].map(String::from));
            let (turns, folder) = (&turns, folder.path());
            compiling.push(async move {
                let _turn = turns.acquire().await;
                let compiled = self.build_dir.run(&compiler, arguments, folder).await;
                compiled.map_err(|why| format!("{file} does not compile: {}; {ADVICE}", first_errors(&why)))
            });
        }
        join_all(compiling).await.into_iter().try_for_each(|compiled| compiled.map(drop))?;
        Ok(Objects { _folder: folder, paths })
    }

    /// The error is all that the compiler has printed.
    pub(super) async fn link(&self, harness: &str, purpose: Purpose) -> Result<Binary, String> {
        self.link_seeing(harness, purpose, Seen::Library).await
    }

    pub(super) async fn link_seeing(&self, harness: &str, purpose: Purpose, seen: Seen) -> Result<Binary, String> {
        let (objects, recipe) = (self.objects(purpose).await?, &self.library.recipe);
        let folder = self.build_dir.folder([("harness.c", harness.as_bytes())])?;
        let [source, object, path] = ["harness.c", "harness.o", "harness"].map(|name| folder.path().join(name));
        let (compiling, linking) = match purpose {
            Purpose::Counted => (COUNTED, format!("{COUNTED} {WITH_DEAD_CODE}")),
            Purpose::Exact => (SANITIZERS, format!("{SANITIZERS} {} {WITH_DEAD_CODE}", wrapping())),
            _ => (SANITIZERS, format!("{SANITIZERS} {}", wrapping())),
        };
        let (compiler, counters) = match (seen, purpose) {
            (Seen::Library, _) => (self.build_dir.toolchain.clang.clone(), ""),
            (Seen::HarnessToo, Purpose::Afl) => (self.compiler(purpose)?, "-O0"),
            (Seen::HarnessToo, _) => (self.compiler(purpose)?, "-fsanitize=fuzzer-no-link"),
        };
        let flags = [compiling, counters, STRICT, "-iquote."].into_iter().flat_map(split).chain(recipe.flags.clone());
        let arguments = flags.chain(["-c".into(), "-o".into(), text(&object), text(&source)]).collect();
        self.build_dir.run(&compiler, arguments, folder.path()).await?;
        // ASan's heap collides with a position-independent program where addresses are randomised widely.
        let output = ["-no-pie".into(), "-o".into(), text(&path)];
        // The harness comes last, so that the library's edges are numbered alike whether it has any or not.
        let files = output.into_iter().chain(objects.paths.iter().cloned()).chain([text(&object)]);
        let links = recipe.link_flags().into_iter().chain(split("-lm -ldl -lpthread"));
        self.build_dir
            .run(&self.compiler(purpose)?, split(&linking).chain(files).chain(links).collect(), folder.path())
            .await?;
        // In the sandbox the linker cannot change a file's mode.
        let linked = File::options().read(true).custom_flags(libc::O_NOFOLLOW).open(&path);
        linked
            .and_then(|file| file.set_permissions(Permissions::from_mode(0o700)))
            .map_err(|cause| format!("error: {cause}"))?;
        Ok(Binary { folder, path })
    }

    /// Reads a harness that the rules did not write.
    pub async fn read_program(&self, harness: &str) -> Result<Program, String> {
        let (folder, library) =
            (self.build_dir.folder([("harness.c", harness.as_bytes())])?, Arc::clone(&self.library));
        let flags = [&["-iquote.".to_owned()], &library.recipe.flags[..]].concat();
        let read = move |unit: &_| Program::of(unit, crash::HARNESS, &library);
        let program = tree_of(&self.build_dir, &folder.path().join("harness.c"), &flags, read).await;
        program.map_err(|why| why.replace(&format!("{}/", folder.path().display()), ""))
    }
}
