//! The commands with which each build system configures, builds and installs a project.

use std::path::{Path, PathBuf};

use crate::checkout::Tree;
use crate::lang::c::source::{BUILD_FOLDER, is_around, words};
use crate::process::find_on_path;

/// Options for what we have no use for, and which often needs the network or other libraries.
const NOT_WANTED: &str = "test tests testing unittests example examples demo demos sample samples doc docs \
    documentation bench benchmark benchmarks fuzz fuzzer fuzzers fuzzing werror";
const NEGATIONS: &str = "disable no skip without exclude";
const MAX_DEPTH: usize = 2;

/// Its commands run in a shell, in `folder`. `$BUILD` is a folder to build in, and `$DESTDIR` one to install into.
pub(super) struct BuildSystem {
    pub name: &'static str,
    pub folder: String,
    pub tools: &'static [&'static str],
    pub configure: String,
    pub build: &'static str,
    pub install: &'static str,
}

const MAKE: &str = r#"make -k -j"$JOBS""#;

/// Those that the checkout describes, the nearest to its root first.
pub(super) fn described_in(tree: &Tree) -> Vec<BuildSystem> {
    let files: Vec<_> = tree.regular_files().filter(|file| !file.starts_with(BUILD_FOLDER)).collect();
    let folder_of = |names: &[&str]| {
        let places = files.iter().map(|file| file.rsplit_once('/').unwrap_or(("", file)));
        let is_usable =
            |folder: &str| depth_of(folder) <= MAX_DEPTH && !is_around(&format!("{}/", folder.replace("cmake", "")));
        let folders = places.filter(|(folder, name)| names.contains(name) && is_usable(folder));
        folders.map(|(folder, _)| folder.to_owned()).min_by_key(|folder| depth_of(folder))
    };
    let mut systems = Vec::new();
    systems.extend(folder_of(&["CMakeLists.txt"]).map(|folder| BuildSystem {
        name: "CMake",
        tools: &["cmake", "make"],
        configure: format!(
            r#"cmake -S . -B "$BUILD" -G 'Unix Makefiles' -Wno-dev -DCMAKE_BUILD_TYPE=None -DCMAKE_AR="$AR" \
            -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DFETCHCONTENT_FULLY_DISCONNECTED=ON \
            -DBUILD_TESTING=OFF{}"#,
            switched_off(&tree.text_of(&Path::new(&folder).join("CMakeLists.txt").to_string_lossy()))
        ),
        build: r#"make -C "$BUILD" -k -j"$JOBS""#,
        install: r#"cmake -P "$BUILD/cmake_install.cmake""#,
        folder,
    }));
    systems.extend(folder_of(&["meson.build"]).map(|folder| BuildSystem {
        name: "Meson",
        tools: &["meson", "ninja"],
        configure: r#"meson setup "$BUILD" --buildtype=plain --wrap-mode=nodownload --prefix=/usr"#.into(),
        build: r#"ninja -C "$BUILD" -k 0 -j "$JOBS""#,
        install: r#"meson install -C "$BUILD" --no-rebuild"#,
        folder,
    }));
    let autotools = |folder, tools, first: &str| BuildSystem {
        name: "its configure script",
        tools,
        configure: format!("{first}chmod +x configure && ./configure --prefix=/usr"),
        build: MAKE,
        install: r#"make -i install DESTDIR="$DESTDIR""#,
        folder,
    };
    let generating = "{ autoreconf -fi || NOCONFIGURE=1 sh ./autogen.sh; } && ";
    systems.extend(folder_of(&["configure"]).map(|folder| autotools(folder, &["make"], "")).or_else(|| {
        let folder = folder_of(&["configure.ac", "configure.in"])?;
        Some(autotools(folder, &["autoreconf", "automake", "make"], generating))
    }));
    systems.extend(folder_of(&["GNUmakefile", "Makefile", "makefile"]).map(|folder| BuildSystem {
        name: "make",
        tools: &["make"],
        configure: ":".into(),
        build: MAKE,
        install: r#"make -i install DESTDIR="$DESTDIR" PREFIX=/usr"#,
        folder,
    }));
    systems.sort_by_key(|system| depth_of(&system.folder));
    // One in a deeper folder builds a part, or somebody else's code, unless the root has only a makefile.
    let least = systems.iter().find(|system| system.name != "make").map_or(MAX_DEPTH, |one| depth_of(&one.folder));
    systems.retain(|system| depth_of(&system.folder) <= least);
    systems
}

fn depth_of(folder: &str) -> usize {
    folder.split('/').filter(|part| !part.is_empty()).count()
}

fn switched_off(script: &str) -> String {
    let calls = script.lines().filter_map(|line| line.split_once('('));
    let options = calls.filter(|(command, _)| command.trim().to_lowercase().ends_with("option"));
    let names = options.filter_map(|(_, rest)| rest.split_whitespace().next());
    let is_plain = |name: &str| words::identifiers(name).next() == Some(name);
    let unwanted = names.filter(|name| is_plain(name) && words::has(name, NOT_WANTED));
    unwanted.map(|name| format!(" -D{name}={}", if words::has(name, NEGATIONS) { "ON" } else { "OFF" })).collect()
}

impl BuildSystem {
    /// The error names those that are missing.
    pub fn find_tools(&self) -> Result<Vec<PathBuf>, String> {
        let missing: Vec<_> = self.tools.iter().copied().filter(|name| find_on_path(name).is_empty()).collect();
        match missing.is_empty() {
            true => Ok(self.tools.iter().flat_map(|name| find_on_path(name).into_iter().next()).collect()),
            false => Err(format!("that needs {} on PATH", missing.join(" and "))),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn options_for_tests_and_manuals_are_switched_off() {
        let script = "option(P_BUILD_TESTS \"x\" ON)\n  OPTION (P_SHARED ON)\ncmake_dependent_option(P_NO_DOCS \"x\")\n\
            option(${P}_TESTS ON)\nset(P_EXAMPLES ON)";
        assert_eq!(super::switched_off(script), " -DP_BUILD_TESTS=OFF -DP_NO_DOCS=ON");
    }
}
