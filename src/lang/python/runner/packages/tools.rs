//! An interpreter with our runtime, and the packages that the runtime needs. The user's own environment is never changed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Say;
use super::cache::{Cached, cached, receipt_of};
use super::complaint::Complaint;
use super::error::{SetupError, unwritable};
use super::installer::{Installer, failure};
use super::interpreter::Interpreter;
use super::requirement::Requirement;
use crate::checkout::Scratch;
use crate::domain::digest_of;
use crate::lang::python::runtime;
use crate::process::{Access, MEMORY_BYTES, Program};

/// A build that lacks one of these, or crashes on it, can run no target.
const SELF_TEST: &str =
    "import site, sys; site.addsitedir(sys.argv[1]); import ctypes, sqlite3, ssl, zlib, ada_url, tree_sitter";

pub struct Tools {
    pub interpreter: Interpreter,
    runtime: Cached<()>,
    packages: Cached<Fitness>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fitness {
    /// It has no wheel for some platforms. The first three steps of the search do without it.
    pub has_atheris: bool,
    /// Why the interpreter is of no use.
    pub defect: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Server,
    Judge,
    SetupScript,
    ProjectTests,
}

impl Tools {
    pub async fn provide(installer: &Installer, interpreter: Interpreter, say: Say<'_>) -> Result<Self, SetupError> {
        let unpack = async |into: &Path| {
            runtime::unpack(into).map_err(unwritable(into))?;
            // The sandbox cannot write here, so bytecode is made now.
            let arguments = ["-I".as_ref(), "-m".as_ref(), "compileall".as_ref(), "-q".as_ref(), into.as_os_str()];
            let _ = Program::new(&interpreter.path, arguments).run(Duration::from_secs(60)).await;
            Ok(())
        };
        let runtime = cached(interpreter.home().join(format!("runtime-{}", runtime::digest())), say, unpack).await?;
        let install = async |into: &Path| {
            say(format!("installing Atheris and the oracles' parsers for Python {} (once)", interpreter.version));
            install_own(installer, &interpreter, into).await
        };
        let packages = cached(packages_folder(&interpreter), say, install).await?;
        // The index or the interpreter may be repaired by next time.
        if packages.receipt.defect.is_some() {
            packages.discard();
        }
        Ok(Self { interpreter, runtime, packages })
    }

    /// What `provide` has already found for this interpreter.
    pub fn installed(interpreter: &Interpreter) -> Option<Fitness> {
        receipt_of(&packages_folder(interpreter))
    }

    pub fn fitness(&self) -> &Fitness {
        &self.packages.receipt
    }

    /// One of the runtime's programs. The judge can write nothing.
    pub fn program(
        &self,
        role: Role,
        project_packages: Option<&Path>,
        scratch: &Scratch,
        is_sandboxed: bool,
    ) -> Program {
        let interpreter = &self.interpreter;
        let module = match role {
            Role::Server => "server",
            Role::Judge => "judge",
            Role::SetupScript => "setup_script",
            Role::ProjectTests => "project_tests",
        };
        let packages: Vec<PathBuf> =
            project_packages.into_iter().chain([&*self.packages.folder]).map(Into::into).collect();
        let own_packages =
            if matches!(role, Role::Server | Role::ProjectTests) && interpreter.is_base { "-s" } else { "-S" };
        let mut program = Program::new(&interpreter.path, ["-B", own_packages]);
        program.arguments.extend([self.runtime.folder.join(runtime::LAUNCHER_FILE).into(), module.into()]);
        program.arguments.extend(packages.iter().map(Into::into));
        program.clears_environment = true;
        program.confinement = is_sandboxed.then(|| Access {
            readable: packages
                .into_iter()
                .chain(interpreter.own_files())
                .chain([self.runtime.folder.clone()])
                .collect(),
            writable: (role != Role::Judge).then(|| scratch.writable_root.clone()).into_iter().collect(),
            address_space_bytes: Some(MEMORY_BYTES),
            ..Access::default()
        });
        let programs = interpreter.path.parent().unwrap_or(Path::new("/usr/bin")).display();
        program = program.variable("PATH", format!("{programs}:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"));
        // Numeric libraries would start a thread for each core, and threads rule out forking.
        for (name, value) in
            [("LANG", "C.UTF-8"), ("PYTHONUTF8", "1"), ("PYTHONHASHSEED", "0"), ("OPENBLAS_NUM_THREADS", "1")]
        {
            program = program.variable(name, value);
        }
        if role != Role::Judge {
            program.folder = Some(scratch.root.clone());
            program = program
                .variable("HOME", scratch.writable_root.join("home"))
                .variable("TMPDIR", scratch.writable_root.join("tmp"));
        }
        program
    }
}

fn own_requirements(interpreter: &Interpreter) -> Vec<Requirement> {
    let atheris = if interpreter.minor < 11 { "atheris==2.3.0" } else { "atheris>=3,<4" };
    runtime::REQUIREMENTS.lines().chain([atheris]).filter_map(Requirement::parse).collect()
}

fn packages_folder(interpreter: &Interpreter) -> PathBuf {
    interpreter
        .home()
        .join(format!("tools-{}", digest_of(&(own_requirements(interpreter), &interpreter.path, SELF_TEST))))
}

async fn install_own(installer: &Installer, interpreter: &Interpreter, into: &Path) -> Result<Fitness, SetupError> {
    let mut wanted = own_requirements(interpreter);
    let mut has_atheris = true;
    loop {
        let done = installer.install_wheels(interpreter, &wanted, into).await?;
        if done.succeeded {
            break;
        }
        match Complaint::of(&done.errors) {
            Complaint::Lacks(all) if all[0].name == "atheris" && has_atheris => has_atheris = wanted.pop().is_none(),
            Complaint::Lacks(all) => {
                return Ok(Fitness {
                    has_atheris,
                    defect: Some(format!("the index offers no wheel of {} for it", all[0].name)),
                });
            }
            _ => return Err(failure(&done)),
        }
    }
    remove_redis_client(into).map_err(unwritable(into))?;
    let code = if has_atheris { format!("{SELF_TEST}, atheris") } else { SELF_TEST.to_owned() };
    let test =
        Program::new(&interpreter.path, ["-I".as_ref(), "-S".as_ref(), "-c".as_ref(), code.as_ref(), into.as_os_str()]);
    let defect = match test.run(Duration::from_secs(120)).await {
        Ok(done) if done.succeeded => None,
        Ok(done) => Some(done.errors.lines().last().unwrap_or("it crashes").to_owned()),
        Err(cause) => Some(cause.to_string()),
    };
    Ok(Fitness { has_atheris, defect })
}

/// fakeredis asks for it and we use none of it. A project that only tries to import it must not find ours.
fn remove_redis_client(packages: &Path) -> std::io::Result<()> {
    for entry in std::fs::read_dir(packages)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().split('-').next() == Some("redis") {
            std::fs::remove_dir_all(entry.path())?;
        }
    }
    Ok(())
}
