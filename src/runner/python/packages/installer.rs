//! Installs packages into a folder of ours, with uv or pip, through the user's own index settings.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::environment::SetupError;
use super::interpreter::Interpreter;
use super::requirements::{Requirement, normalised};
use crate::process::{Program, find_on_path};

const DEADLINE: Duration = Duration::from_secs(20 * 60);
const NETWORK_TROUBLE: &[&str] = &[
    "retrying (retry(total=0",
    "failed to fetch",
    "error sending request",
    "could not fetch url",
    "read timed out",
    "no space left",
    "401 ",
    "connection broken",
    "network connectivity is disabled",
    "the network was disabled",
];

#[derive(Clone, Debug)]
pub enum Installer {
    Uv(PathBuf),
    /// An interpreter that has pip.
    Pip(PathBuf),
}

/// Why a set of requirements did not install.
pub enum Refusal {
    Unsatisfiable {
        /// The names that the installer complained of.
        blamed: Vec<String>,
        /// What it found no wheel of, which may be a dependency's dependency.
        without_wheel: Option<Requirement>,
    },
    Failed(SetupError),
}

impl Installer {
    pub fn uv() -> Option<Self> {
        find_on_path("uv").into_iter().next().map(Self::Uv)
    }

    /// A pip of our own, in a virtual environment under `home` that nothing else is installed into.
    pub async fn pip(interpreter: &Interpreter, home: &Path) -> Result<Self, SetupError> {
        let own = home.join("pip");
        let python = own.join("bin/python");
        let works = async |python: &Path| {
            Program::new(python, ["-m", "pip", "--version"]).run(DEADLINE).await.is_ok_and(|done| done.succeeded)
        };
        if !works(&python).await {
            let arguments = ["-m".as_ref(), "venv".as_ref(), "--clear".as_ref(), own.as_os_str()];
            let _ = Program::new(&interpreter.path, arguments).run(DEADLINE).await;
        }
        for candidate in [python, interpreter.path.clone()] {
            if works(&candidate).await {
                return Ok(Self::Pip(candidate));
            }
        }
        Err(SetupError::NoInstaller(interpreter.path.clone()))
    }

    pub async fn install(
        &self,
        interpreter: &Interpreter,
        requirements: &[Requirement],
        into: &Path,
        options: &[&str],
    ) -> Result<(), Refusal> {
        let mut program = match self {
            Self::Uv(uv) => {
                let mut program = Program::new(uv, ["pip", "install", "--quiet", "--compile-bytecode", "--python"]);
                program.arguments.push(interpreter.path.clone().into());
                // uv does not read pip's variables.
                let unset = |name: &&str| std::env::var_os(name).is_none();
                let index = std::env::var_os("PIP_INDEX_URL")
                    .filter(|_| ["UV_INDEX_URL", "UV_DEFAULT_INDEX"].iter().all(unset));
                index.into_iter().fold(program, |program, index| program.variable("UV_DEFAULT_INDEX", index))
            }
            Self::Pip(python) => {
                let arguments =
                    ["-m", "pip", "install", "--quiet", "--no-input", "--disable-pip-version-check", "--upgrade"];
                Program::new(python, arguments).variable("PIP_USER", "0").variable("PIP_REQUIRE_VIRTUALENV", "0")
            }
        };
        program.arguments.extend(["--target".into(), into.into()]);
        program.arguments.extend(options.iter().map(Into::into));
        program.arguments.extend(requirements.iter().map(|requirement| requirement.to_string().into()));
        let failed = |cause: String| Refusal::Failed(SetupError::Install(cause));
        let done = program.run(DEADLINE).await.map_err(|cause| failed(cause.to_string()))?;
        if done.succeeded {
            return Ok(());
        }
        let complaint = done.errors.to_lowercase();
        if NETWORK_TROUBLE.iter().any(|sign| complaint.contains(sign)) {
            return Err(failed(
                done.errors.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default().trim().to_owned(),
            ));
        }
        Err(Refusal::Unsatisfiable {
            blamed: blamed(&complaint, requirements),
            without_wheel: without_wheel(&complaint),
        })
    }
}

fn without_wheel(complaint: &str) -> Option<Requirement> {
    let words: Vec<_> = complaint.split_whitespace().collect();
    let by_pip = words.windows(4).find(|words| words[..3] == ["distribution", "found", "for"]).map(|words| words[3]);
    let is_uvs = |words: &&[&str]| ["has", "have"].contains(&words[1]) && words[2..] == ["no", "usable"];
    Requirement::parse(by_pip.or_else(|| Some(words.windows(4).find(is_uvs)?[0]))?.trim_end_matches(';'))
}

fn blamed(complaint: &str, requirements: &[Requirement]) -> Vec<String> {
    let is_advice = |line: &&str| {
        ["warning", "deprecation", "hint", "error: ignored"].iter().any(|start| line.trim().starts_with(start))
    };
    let words = complaint
        .lines()
        .filter(|line| !is_advice(line))
        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)));
    let mut names: Vec<String> = Vec::new();
    for word in words.map(|word| normalised(word.trim_end_matches('.'))) {
        if requirements.iter().any(|requirement| requirement.name == word) && !names.contains(&word) {
            names.push(word);
        }
    }
    names
}
