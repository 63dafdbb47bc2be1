//! What a developer has: the checkout, and a Python with pytest that knows nothing of oraculum.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Bench, Ran, copy_folder, fixture, result, sarif};

pub fn python(folder: &Path) -> Command {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("test-tools").join("bin/python");
    assert!(path.exists(), "{} is missing; tests/run installs it", path.display());
    let mut command = Command::new(path);
    command.arg("-B").current_dir(folder).env_remove("PYTHONPATH");
    command
}

pub fn scan_by(scanner: &str, results: Vec<Value>) -> String {
    let mut scan = sarif(results);
    scan["runs"][0]["tool"]["driver"]["name"] = scanner.into();
    scan.to_string()
}

impl Bench {
    pub fn with_demo() -> Self {
        let bench = Self::new();
        copy_folder(&fixture("../examples/demo"), &bench.path("source"));
        std::fs::rename(bench.path("source/findings.sarif"), bench.path("scan.sarif")).unwrap();
        bench
    }

    /// With a Flask application of these views, and a finding on each line that ends in a comment such as `# cwe-78`.
    pub fn with_views(views: &str) -> Self {
        let bench = Self::new();
        let code = format!("from flask import *\napp = Flask(__name__)\n{views}");
        let rule = |line: &str| line.rsplit_once("# ").map(|(_, rule)| rule.to_owned());
        let results = code.lines().zip(1..).filter_map(|(text, line)| Some(result(&rule(text)?, "app.py", line)));
        bench.write("scan.sarif", sarif(results.collect()).to_string());
        bench.write("source/app.py", code);
        std::fs::copy(fixture("../examples/demo/requirements.txt"), bench.path("source/requirements.txt")).unwrap();
        bench
    }

    pub fn exported(&self, id: usize) -> PathBuf {
        self.stored("exports").join(self.report()[id]["target_id"].as_str().unwrap())
    }

    /// Runs a finding's exported test, which must leave the checkout as it was.
    pub fn pytest(&self, id: usize) -> Ran {
        let before = self.contents("source");
        let mut command = python(&self.path("source"));
        let done =
            command.args(["-m", "pytest", "-q", "--tb=line", "-p", "no:cacheprovider"]).arg(self.exported(id)).output();
        assert_eq!(self.contents("source"), before, "the test changed the checkout");
        done.unwrap().into()
    }

    /// Does something with an edit in place, and takes the edit back.
    pub fn edited<T>(&self, file: &str, from: &str, to: &str, work: impl FnOnce() -> T) -> T {
        let before = std::fs::read(self.path(file)).unwrap();
        self.edit(file, from, to);
        let done = work();
        self.write(file, before);
        done
    }
}
