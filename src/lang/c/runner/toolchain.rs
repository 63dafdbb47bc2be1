//! Finds clang, and the LLVM tools of the same version.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::process::{Program, find_on_path};

const HOW_TO_GET: &str = "install clang 12 or later with its runtime and LLVM's tools (on Debian or Ubuntu: \
    `apt-get install clang libclang-rt-dev llvm`), or set ORACULUM_CLANG to its path";
/// Before this version, llvm-cov counts no branches.
const OLDEST: u32 = 12;
const SYSTEM_HEADERS: [&str; 2] = ["/usr/include", "/usr/local/include"];

#[derive(Clone)]
pub struct Toolchain {
    pub clang: PathBuf,
    pub version: String,
}

impl Toolchain {
    pub async fn find() -> Result<Self, String> {
        let chosen = std::env::var_os("ORACULUM_CLANG").filter(|path| !path.is_empty()).map(PathBuf::from);
        let names = ["clang".to_owned()].into_iter().chain((OLDEST..40).rev().map(|major| format!("clang-{major}")));
        let clang = chosen.or_else(|| names.flat_map(|name| find_on_path(&name)).next());
        let clang = clang.ok_or_else(|| format!("C libraries need clang, and there is none on PATH; {HOW_TO_GET}"))?;
        let unusable = |why: String| format!("{} {why}; {HOW_TO_GET}", clang.display());
        let real = clang.canonicalize().map_err(|cause| unusable(format!("cannot be run ({cause})")))?;
        let said = Program::new(&real, ["-dumpversion"]).run(Duration::from_secs(30)).await;
        let version = said.map_err(|cause| unusable(format!("cannot be run ({cause})")))?.output.trim().to_owned();
        let toolchain = Self { clang: real, version };
        if toolchain.major() < OLDEST {
            return Err(unusable(format!("has the version `{}`", toolchain.version)));
        }
        ["llvm-cov", "llvm-profdata", "llvm-symbolizer"]
            .into_iter()
            .try_for_each(|name| toolchain.tool(name).map(drop))?;
        Ok(toolchain)
    }

    fn major(&self) -> u32 {
        self.version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }

    pub(super) fn tool(&self, name: &str) -> Result<PathBuf, String> {
        let beside = Some(self.clang.with_file_name(name)).filter(|path| path.is_file());
        let on_path =
            || [format!("{name}-{}", self.major()), name.to_owned()].iter().flat_map(|name| find_on_path(name)).next();
        beside.or_else(on_path).ok_or_else(|| format!("clang {} has no {name} beside it; {HOW_TO_GET}", self.version))
    }

    pub fn afl(name: &str) -> Result<PathBuf, String> {
        let missing = || {
            format!("--engine afl needs {name} on PATH; install AFL++ (on Debian or Ubuntu: `apt-get install afl++`)")
        };
        find_on_path(name).into_iter().next().ok_or_else(missing)
    }

    /// What a program that is installed at this path needs to read. Not its whole prefix, which may be a home folder.
    pub(super) fn readable_for(program: &Path) -> Vec<PathBuf> {
        let real = program.canonicalize().unwrap_or_else(|_| program.to_owned());
        let prefix = real.ancestors().nth(2).unwrap_or(&real);
        let sysroot = format!("{}-conda-linux-gnu", std::env::consts::ARCH);
        let parts = ["bin", "lib", "lib64", "libexec", "include", &sysroot].map(|part| prefix.join(part));
        parts.into_iter().chain(SYSTEM_HEADERS.map(PathBuf::from)).chain([real.clone()]).collect()
    }
}
