//! Asks a project's `setup.py` what it needs. It is the target's code, so it runs in the sandbox.

use std::time::Duration;

use super::manifests::Evaluated;
use super::tools::{Role, Tools};
use crate::checkout::Scratch;
use crate::lang::python::source::Project;

const DEADLINE: Duration = Duration::from_secs(120);

pub async fn evaluate(project: &Project, folder: &str, tools: &Tools, is_sandboxed: bool) -> Evaluated {
    let answer = async {
        let scratch = Scratch::create(&project.tree).map_err(|cause| cause.to_string())?;
        let mut program = tools.program(Role::SetupScript, None, &scratch, is_sandboxed);
        program.folder = Some(scratch.root.join(folder));
        let done = program.run(DEADLINE).await.map_err(|cause| cause.to_string())?;
        serde_json::from_str(&scratch.portable(&done.output)).map_err(|_| "it ended the process".to_owned())
    };
    answer.await.unwrap_or_else(Evaluated::failed)
}
