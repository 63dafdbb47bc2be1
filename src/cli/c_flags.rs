//! The flags that say how a C library is built.

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;

use crate::domain::{Build, Language};

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "C library (kept in the store; paths start at --source, or here)")]
pub struct LibraryFlags {
    /// Its public headers [default: those under include/, or at the top]
    #[arg(long, value_name = "H", num_args = 1..)]
    header: Vec<PathBuf>,
    /// Its sources [default: those that the headers' functions need]
    #[arg(long, value_name = "F", num_args = 1.., conflicts_with = "compile_commands")]
    c_file: Vec<PathBuf>,
    /// Take the sources and their flags from this compile_commands.json
    #[arg(long, value_name = "F")]
    compile_commands: Option<PathBuf>,
    /// Look for headers in this folder too. May be repeated
    #[arg(long, short = 'I', value_name = "DIR")]
    include_dir: Vec<PathBuf>,
    /// Define a macro. May be repeated
    #[arg(long, short = 'D', value_name = "NAME[=VALUE]", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    define: Vec<String>,
    /// Link a system library, as `-l` would. May be repeated
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    link: Vec<String>,
}

/// In the source if it is there, and otherwise where the command is run.
pub fn located(flag: &str, path: &Path, source: &Path) -> anyhow::Result<PathBuf> {
    let found = source.join(path).canonicalize().or_else(|_| path.canonicalize());
    found.with_context(|| format!("cannot find {flag} {}", path.display()))
}

impl LibraryFlags {
    pub fn build(&self, language: Language, source: &Path) -> anyhow::Result<Build> {
        if *self == Self::default() {
            return Ok(Build::default());
        }
        anyhow::ensure!(language == Language::C, "--header, --c-file and the like are for C libraries; add --lang c");
        let root =
            source.canonicalize().with_context(|| format!("cannot read the source folder {}", source.display()))?;
        let anywhere = |flag, path: &PathBuf| {
            located(flag, path, &root).map(|found| found.strip_prefix(&root).unwrap_or(&found).to_owned())
        };
        let inside = |flag, paths: &[PathBuf]| -> anyhow::Result<Vec<String>> {
            let name = |path| {
                let found = anywhere(flag, path)?;
                let name = found.to_str().filter(|_| found.is_relative()).map(str::to_owned);
                name.with_context(|| format!("{flag} {} is not under --source; copy it there", found.display()))
            };
            paths.iter().map(name).collect()
        };
        Ok(Build {
            headers: inside("--header", &self.header)?,
            c_files: inside("--c-file", &self.c_file)?,
            compile_commands: self
                .compile_commands
                .as_ref()
                .map(|path| anywhere("--compile-commands", path))
                .transpose()?,
            include_dirs: self
                .include_dir
                .iter()
                .map(|path| anywhere("--include-dir", path))
                .collect::<Result<_, _>>()?,
            defines: self.define.clone(),
            links: self.link.clone(),
        })
    }
}
