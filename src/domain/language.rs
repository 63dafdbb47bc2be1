//! The languages of targets, and what the analyst says about building a C library.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::named_enum;

named_enum! {
    #[derive(Default)]
    Language {
        #[default]
        Python = "python",
        C = "c",
    }
}

named_enum! {
    /// What fuzzes a C harness.
    #[derive(Default)]
    Engine {
        #[default]
        LibFuzzer = "libfuzzer",
        Afl = "afl",
    }
}

/// Paths are relative to the source root, or absolute if they lie outside it. What is left empty is guessed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Build {
    pub headers: Vec<String>,
    pub c_files: Vec<String>,
    pub compile_commands: Option<PathBuf>,
    pub include_dirs: Vec<PathBuf>,
    pub defines: Vec<String>,
    /// Names of system libraries, as `-l` takes them.
    pub links: Vec<String>,
}

impl Language {
    /// The file extension of a harness.
    pub fn ending(self) -> &'static str {
        match self {
            Self::Python => "py",
            Self::C => "c",
        }
    }

    /// What starts a comment that runs to the end of the line.
    pub fn line_comment(self) -> &'static str {
        match self {
            Self::Python => "#",
            Self::C => "//",
        }
    }

    /// What scanners call it. They file C under C++, and the file's name then decides.
    pub fn scanners_names(self) -> &'static [&'static str] {
        match self {
            Self::Python => &["python", "py"],
            Self::C => &["c", "cpp", "c++"],
        }
    }
}

impl Build {
    /// Takes from the earlier settings each part that this leaves empty.
    pub fn or_else(self, earlier: Self) -> Self {
        fn either<T>(now: Vec<T>, earlier: Vec<T>) -> Vec<T> {
            if now.is_empty() { earlier } else { now }
        }
        let names_files = !self.c_files.is_empty() || self.compile_commands.is_some();
        Self {
            headers: either(self.headers, earlier.headers),
            c_files: if names_files { self.c_files } else { earlier.c_files },
            compile_commands: if names_files { self.compile_commands } else { earlier.compile_commands },
            include_dirs: either(self.include_dirs, earlier.include_dirs),
            defines: either(self.defines, earlier.defines),
            links: either(self.links, earlier.links),
        }
    }
}
