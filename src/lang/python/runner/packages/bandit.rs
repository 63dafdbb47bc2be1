//! Bandit, in a cached folder of its own.

use std::path::Path;

use super::cache::cached;
use super::installer::{Installer, failure};
use super::requirement::Requirement;
use super::{Interpreter, Say, SetupError};
use crate::domain::digest;
use crate::process::Program;

const WANTED: &str = "bandit>=1.8,<2";
/// `-I` keeps the scanned folder off the module path, so that no file in it can pass for Bandit.
const START: &str = "import site, sys; site.addsitedir(sys.argv.pop(1)); from bandit.cli.main import main; main()";

/// Installs it if need be. It runs on this interpreter, whose parser it uses.
pub async fn bandit(interpreter: Interpreter, say: Say<'_>) -> Result<Program, SetupError> {
    let install = async |into: &Path| {
        let installer = Installer::provide(&interpreter, say).await?;
        say("installing Bandit (once)".into());
        let done = installer.install_wheels(&interpreter, Requirement::parse(WANTED).as_slice(), into).await?;
        if done.succeeded { Ok(()) } else { Err(failure(&done)) }
    };
    let folder = interpreter.home().join(format!("bandit-{}", digest(WANTED)));
    let mut program = Program::new(&interpreter.path, ["-I", "-S", "-c", START]);
    program.arguments.push(cached(folder, say, install).await?.folder.into());
    Ok(program)
}
