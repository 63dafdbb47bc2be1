//! A copy of the source, folders to work in, and programs that can touch nothing else.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use super::Toolchain;
use crate::checkout::{Scratch, Tree};
use crate::domain::text::abridged;
use crate::lang::c::source::{Layout, Recipe};
use crate::process::{Access, Program, confined_thread, sandbox_support};

const MAX_TOOL_TIME: Duration = Duration::from_secs(600);
const TOOL_MEMORY_BYTES: u64 = 16 << 30;
const MAX_OUTPUT_BYTES: u64 = 2 << 30;
const MAX_ERRORS: usize = 3;

pub struct BuildDir {
    pub toolchain: Toolchain,
    scratch: Scratch,
    outside: Vec<PathBuf>,
    is_sandboxed: bool,
}

/// The first few errors in what a compiler or a linker has printed.
pub(super) fn first_errors(printed: &str) -> String {
    let is_error = |line: &&str| {
        ["error", "undefined reference", "multiple definition", "cannot find"].iter().any(|sign| line.contains(sign))
    };
    let errors: Vec<_> = printed.lines().filter(is_error).take(MAX_ERRORS).map(|line| abridged(line, 300)).collect();
    if errors.is_empty() { abridged(printed, 300) } else { errors.join("; ") }
}

impl BuildDir {
    pub fn open(toolchain: Toolchain, tree: &Tree, recipe: &Recipe, is_sandboxed: bool) -> Result<Self, String> {
        if is_sandboxed {
            sandbox_support().map_err(|why| why.to_string())?;
        }
        let copy = || {
            let scratch = Scratch::create(tree)?;
            // A link of the checkout's may lead anywhere.
            let access = Access { writable: vec![scratch.root.clone()], ..Access::default() };
            let write = |(file, text): (&String, &String)| {
                let path = scratch.root.join(file);
                std::fs::create_dir_all(path.with_file_name("")).and_then(|()| std::fs::write(path, text))
            };
            confined_thread(&access, || recipe.generated.iter().try_for_each(write)).map(|()| scratch)
        };
        let scratch = copy().map_err(|cause| format!("cannot copy the source to a scratch folder: {cause}"))?;
        Ok(Self { toolchain, scratch, outside: recipe.outside.clone(), is_sandboxed })
    }

    pub fn root(&self) -> &Path {
        &self.scratch.root
    }

    pub fn place(&self, printed: &str) -> Option<String> {
        Layout::place(printed, self.root())
    }

    /// A new folder with these files in it.
    pub fn folder<'a>(&self, files: impl IntoIterator<Item = (impl AsRef<Path>, &'a [u8])>) -> Result<TempDir, String> {
        let fill = || {
            let folder = tempfile::Builder::new().prefix("").tempdir_in(self.scratch.writable_root.join("work"))?;
            files.into_iter().try_for_each(|(name, content)| std::fs::write(folder.path().join(name), content))?;
            Ok(folder)
        };
        fill().map_err(|cause: std::io::Error| format!("cannot write to the scratch folder: {cause}"))
    }

    pub fn empty_folder(&self) -> Result<TempDir, String> {
        self.folder(std::iter::empty::<(&str, &[u8])>())
    }

    pub fn folder_of(&self, inputs: &[impl AsRef<[u8]>]) -> Result<TempDir, String> {
        self.folder(inputs.iter().enumerate().map(|(index, input)| (index.to_string(), input.as_ref())))
    }

    /// It starts in `folder`, and can write only there.
    pub fn program<S: Into<OsString>>(
        &self,
        path: &Path,
        arguments: impl IntoIterator<Item = S>,
        folder: &Path,
    ) -> Program {
        let mut readable = [Toolchain::readable_for(&self.toolchain.clang), self.outside.clone()].concat();
        readable.extend([self.scratch.writable_root.clone(), path.to_owned()]);
        readable.extend(
            (!path.starts_with(&self.scratch.writable_root))
                .then(|| Toolchain::readable_for(path))
                .into_iter()
                .flatten(),
        );
        let access =
            Access { readable, writable: vec![folder.to_owned()], reads_own_process: true, ..Access::default() };
        let programs = format!("{}:/usr/local/bin:/usr/bin:/bin", self.toolchain.clang.with_file_name("").display());
        let program = Program {
            folder: Some(folder.to_owned()),
            clears_environment: true,
            confinement: self.is_sandboxed.then_some(access),
            ..Program::new(path, arguments)
        };
        program.variable("PATH", programs).variable("TMPDIR", folder).variable("HOME", folder)
    }

    /// Runs a tool in the source's root. Gives its output, or else what it said against its input.
    pub async fn run(&self, tool: &Path, arguments: Vec<String>, folder: &Path) -> Result<String, String> {
        let mut program = Program { folder: Some(self.root().to_owned()), ..self.program(tool, arguments, folder) };
        program.confinement.iter_mut().for_each(|access| access.address_space_bytes = Some(TOOL_MEMORY_BYTES));
        let finished = program.run_with_output_up_to(MAX_TOOL_TIME, MAX_OUTPUT_BYTES).await;
        let finished = finished.map_err(|cause| format!("error: cannot run {}: {cause}", tool.display()))?;
        let errors = finished.errors.replace(&format!("{}/", folder.display()), "");
        if finished.succeeded {
            Ok(finished.output)
        } else {
            Err(errors.replace(&format!("{}/", self.root().display()), ""))
        }
    }

    pub async fn clang(&self, arguments: Vec<String>, folder: &Path) -> Result<String, String> {
        self.run(&self.toolchain.clang, arguments, folder).await
    }

    /// The files that a target's fuzzer has left in a part of its folder, where a link may lead anywhere.
    pub fn collect(&self, folder: &Path, part: &str, max_bytes: u64) -> Vec<(String, Vec<u8>)> {
        let read = || {
            let is_input = |entry: &std::fs::DirEntry| {
                entry.metadata().is_ok_and(|file| file.is_file() && file.len() <= max_bytes)
            };
            let entries = std::fs::read_dir(folder.join(part))?.flatten().filter(is_input);
            Ok(entries
                .filter_map(|entry| Some((entry.file_name().into_string().ok()?, std::fs::read(entry.path()).ok()?)))
                .collect())
        };
        confined_thread(&Access { readable: vec![folder.to_owned()], ..Access::default() }, read).unwrap_or_default()
    }
}
