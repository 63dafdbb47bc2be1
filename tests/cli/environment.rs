//! Python set-up: interpreters, installers, pins and the cache.

use std::process::Command;

use crate::support::Bench;

fn needing(module: &str, requirements: &str) -> Bench {
    let bench = Bench::with_module(&format!("import os, {module}\ndef run(word):\n    os.system('echo ' + word)\n"));
    bench.write("source/requirements.txt", requirements);
    bench
}

#[test]
fn a_pin_that_does_not_install_is_loosened_and_reported() {
    needing("six", "six==0.0.0.1\n--extra-index-url https://index.invalid\n")
        .run()
        .exits(1)
        .says("do not install: six==0.0.0.1")
        .says("was not followed");
}

#[test]
fn a_warm_cache_needs_no_index() {
    let mut bench = needing("six", "six");
    bench.run().exits(1);
    bench.variables.extend([("PIP_NO_INDEX", "1".into()), ("UV_OFFLINE", "1".into())]);
    bench.call("fuzz --force").exits(1);
}

#[test]
fn uv_is_used_when_it_is_there() {
    let tools = Bench::new();
    let pip = Command::new("python3").args(["-m", "venv"]).arg(tools.path("venv")).status().unwrap();
    assert!(
        pip.success()
            && Command::new(tools.path("venv/bin/pip")).args(["install", "-q", "uv"]).status().unwrap().success()
    );
    std::fs::create_dir(tools.path("bin")).unwrap();
    std::fs::rename(tools.path("venv/bin/uv"), tools.path("bin/uv")).unwrap();

    let mut bench = needing("six", "six==0.0.0.1");
    let path = format!("{}:{}", tools.path("bin").display(), std::env::var("PATH").unwrap());
    bench.variables = vec![("ORACULUM_CACHE_DIR", bench.path("cache").display().to_string()), ("PATH", path)];
    bench.run().exits(1).says("six==0.0.0.1");
    let installers: Vec<_> =
        bench.contents("cache").into_iter().filter(|(path, _)| path.ends_with("INSTALLER")).collect();
    assert!(!installers.is_empty() && installers.iter().all(|(_, name)| name.starts_with(b"uv")));
}

#[test]
fn a_named_interpreter_lends_its_packages_and_is_not_changed() {
    let bench = needing("only_in_the_base", "");
    assert!(
        Command::new("python3")
            .args(["-m", "venv", "--without-pip"])
            .arg(bench.path("base"))
            .status()
            .unwrap()
            .success()
    );
    let version = std::fs::read_dir(bench.path("base/lib")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(version.join("site-packages/only_in_the_base.py"), "").unwrap();
    let before = bench.contents("base");
    bench.run().exits(2).says("No module named 'only_in_the_base'").says("--python");
    bench.call("fuzz --python base/bin/python").exits(1);
    assert_eq!(bench.contents("base"), before);
}

#[test]
fn check_env_says_what_is_missing_and_how_to_get_it() {
    let mut bench = Bench::with_shop();
    bench.call("check-env --source source").exits(0).says("Landlock").says("2 Python files");
    let nowhere = bench.path("nowhere").display().to_string();
    bench.variables.extend(["PATH", "HOME", "PYENV_ROOT", "UV_PYTHON_INSTALL_DIR"].map(|name| (name, nowhere.clone())));
    bench.call("check-env").exits(2).says("missing python").says("install one");
}

#[test]
fn a_package_with_no_wheel_is_taken_from_its_source_and_not_run() {
    let mut bench = needing("only_source", "only-source==1.0");
    bench.write("only_source-1.0/only_source.py", "");
    bench.write("only_source-1.0/setup.py", format!("open({:?}, 'w')\n", bench.path("ran")));
    std::fs::create_dir(bench.path("index")).unwrap();
    let mut tar = Command::new("tar");
    tar.args(["czf", "index/only_source-1.0.tar.gz", "only_source-1.0"]).current_dir(bench.path(""));
    assert!(tar.status().unwrap().success());
    // Our own packages need the real index, and this one must not be looked for there.
    needing("six", "six").run().exits(1);
    let index = bench.path("index").display().to_string();
    bench.variables.extend([("PIP_FIND_LINKS", index), ("PIP_NO_INDEX", "1".into()), ("UV_OFFLINE", "1".into())]);
    bench.run().exits(1);
    assert!(!bench.path("ran").exists());
}

#[test]
fn old_pins_get_their_companions_and_what_python_has_removed() {
    let code = "import base64, os, flask\napp = flask.Flask('old')\n@app.route('/')\ndef run():\n    \
                os.system('echo ' + base64.decodestring(flask.request.args['q'].encode()).decode())\n";
    let bench = Bench::with_module(code);
    bench.write("source/requirements.txt", "Flask==0.12.5");
    bench.run().exits(1).says("what Python has removed");
}
