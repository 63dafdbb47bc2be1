//! A folder with a source and a store, in which the binary is run.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

const MODEL_PREFIXES: [&str; 4] = ["LLM_", "OPENAI_", "ANTHROPIC_", "OLLAMA_"];

/// Pins all that the tests' targets install, indirect packages too.
const PACKAGES_AS_OF: &str = "2026-12-20T00:00:00Z";

pub struct Bench {
    folder: TempDir,
    pub variables: Vec<(&'static str, String)>,
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}

pub fn copy_folder(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from) {
        let entry = entry.unwrap();
        let target = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(target).unwrap();
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

pub fn result(rule: &str, file: &str, line: usize) -> Value {
    let place = json!({ "artifactLocation": { "uri": file }, "region": { "startLine": line } });
    let tags: Vec<_> = rule.starts_with("cwe-").then_some(rule).into_iter().collect();
    json!({ "ruleId": rule, "message": { "text": "m" }, "properties": { "tags": tags }, "locations": [{ "physicalLocation": place }] })
}

pub fn sarif(results: Vec<Value>) -> Value {
    json!({ "version": "2.1.0", "runs": [{ "tool": { "driver": { "name": "test" } }, "results": results }] })
}

/// The deadline only keeps a broken build from hanging the tests.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(600);
    while !holds() {
        assert!(Instant::now() < deadline, "never saw that {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Whether any process has this among its arguments or variables, where `\0` ends each.
pub fn is_running(text: &str) -> bool {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let files = processes.flat_map(|entry| ["cmdline", "environ"].map(|name| fs::read(entry.path().join(name))));
    files.flatten().any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
}

impl Bench {
    pub fn new() -> Self {
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        let bench = Self {
            folder: TempDir::new().unwrap(),
            variables: vec![("ORACULUM_CACHE_DIR", cache.display().to_string())],
        };
        fs::create_dir(bench.path("source")).unwrap();
        bench
    }

    /// With the three flaws of `tests/inputs/project`: SQL as finding 0, a command as 1 and a path as 2.
    pub fn with_shop() -> Self {
        let bench = Self::new();
        copy_folder(&fixture("inputs/project"), &bench.path("source"));
        fs::copy(fixture("inputs/sarif/codeql-rules-in-extensions.sarif"), bench.path("scan.sarif")).unwrap();
        bench
    }

    /// With one file, and a command-injection finding on each line that calls `os.system`.
    pub fn with_module(code: &str) -> Self {
        let bench = Self::new();
        bench.write("source/target.py", code);
        let flagged = code.lines().zip(1..).filter(|(line, _)| line.contains("os.system("));
        bench.write(
            "scan.sarif",
            sarif(flagged.map(|(_, line)| result("cwe-78", "target.py", line)).collect()).to_string(),
        );
        bench
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn stored(&self, relative: &str) -> PathBuf {
        self.path("output/python/source").join(relative)
    }

    pub fn stored_json(&self, relative: &str) -> Value {
        serde_json::from_slice(&fs::read(self.stored(relative)).unwrap()).unwrap()
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn edit(&self, path: impl AsRef<Path>, from: &str, to: &str) {
        let path = self.folder.path().join(path);
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains(from), "{from} is not in {text}");
        fs::write(path, text.replacen(from, to, 1)).unwrap();
    }

    /// Every file under a folder, with its content.
    pub fn contents(&self, relative: &str) -> Vec<(PathBuf, Vec<u8>)> {
        let entries = walkdir::WalkDir::new(self.path(relative)).sort_by_file_name().into_iter().flatten();
        entries
            .filter(|entry| entry.file_type().is_file())
            .map(|entry| (entry.path().to_owned(), fs::read(entry.path()).unwrap()))
            .collect()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_oraculum"));
        command.args(line.split_whitespace()).current_dir(self.folder.path());
        // No test may use the developer's own model, keys or settings.
        for (name, _) in std::env::vars().filter(|(name, _)| MODEL_PREFIXES.iter().any(|one| name.starts_with(one))) {
            command.env_remove(name);
        }
        command.env("UV_EXCLUDE_NEWER", PACKAGES_AS_OF);
        command.env("ORACULUM_CONFIG_DIR", self.path("settings")).envs(self.variables.iter().cloned());
        command
    }

    pub fn call(&self, line: &str) -> Ran {
        self.call_with(line, &[])
    }

    pub fn call_with(&self, line: &str, more: &[&str]) -> Ran {
        self.command(line).args(more).output().unwrap().into()
    }

    pub fn run(&self) -> Ran {
        self.call("run scan.sarif --source source --format json")
    }

    pub fn ingest(&self) -> Ran {
        self.call("ingest scan.sarif --source source --format json")
    }

    pub fn report(&self) -> Vec<Value> {
        self.call("report --format json").rows()
    }
}

impl From<std::process::Output> for Ran {
    fn from(done: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: done.status.code().unwrap(), out: text(done.stdout), err: text(done.stderr) }
    }
}

impl Ran {
    pub fn rows(&self) -> Vec<Value> {
        let report: Value =
            serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("no report: {}{}", self.out, self.err));
        report["findings"].as_array().unwrap().clone()
    }

    pub fn column(&self, name: &str) -> Vec<Value> {
        self.rows().iter().map(|row| row[name].clone()).collect()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.err.contains(text) || self.out.contains(text), "`{text}` is not in:\n{}{}", self.out, self.err);
        self
    }
}
