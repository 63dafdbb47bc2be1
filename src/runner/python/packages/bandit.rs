//! Bandit, in a cached folder of its own.

use std::path::Path;

use super::environment::{Environment, Say, cached};
use super::installer::Refusal;
use super::requirements::Requirement;
use super::{Interpreter, SetupError, Tools};
use crate::config::cache_folder;
use crate::model::digest;
use crate::process::Program;

const WANTED: &str = "bandit[sarif]>=1.8,<2";
/// `-I` keeps the scanned folder off the module path, so that no file in it can pass for Bandit.
const START: &str = "import site, sys; site.addsitedir(sys.argv.pop(1)); from bandit.cli.main import main; main()";

/// Installs it if need be. It runs on this interpreter, whose parser it uses.
pub async fn bandit(interpreter: Interpreter, say: Say<'_>) -> Result<Program, SetupError> {
    let tools = Tools::provide(interpreter, say).await?;
    let install = async |into: &Path| {
        say("installing Bandit (once)".into());
        let wanted: Vec<_> = Requirement::parse(WANTED).into_iter().collect();
        match tools.install(&wanted, into, &["--only-binary", ":all:"]).await {
            Ok(()) => Ok((Environment::default(), true)),
            Err(Refusal::Failed(failure)) => Err(failure),
            Err(Refusal::Unsatisfiable { .. }) => {
                Err(SetupError::Install(format!("the index offers no wheel of {WANTED}")))
            }
        }
    };
    let folder = cache_folder().join(&tools.interpreter.tag).join(format!("bandit-{}", digest(WANTED)));
    let mut program = Program::new(&tools.interpreter.path, ["-I", "-S", "-c", START]);
    program.arguments.push(cached(folder, install).await?.folder.into());
    Ok(program)
}
