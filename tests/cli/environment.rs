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
        .says("do not install: six==0.0.0.1 (1.")
        .says("was not followed");
}

#[test]
fn a_warm_cache_needs_no_index() {
    let mut bench = needing("six", "six");
    bench.run().exits(1);
    bench.variables.extend([("PIP_NO_INDEX", "1".into()), ("UV_OFFLINE", "1".into())]);
    bench.call("fuzz --force").exits(1);
}

/// A folder of wheels, as the only index. Each is a name, a version, its code and what it requires.
fn with_index(mut bench: Bench, wheels: &[(&str, &str, &str, &str)]) -> Bench {
    const MAKE: &str = "import sys, zipfile
folder, name, version, code, requires = sys.argv[1:]
with zipfile.ZipFile(f'{folder}/{name}-{version}-py3-none-any.whl', 'w') as wheel:
    info = f'{name}-{version}.dist-info'
    needs = ''.join(f'Requires-Dist: {one}\\n' for one in requires.split())
    wheel.writestr(f'{name}.py', code)
    wheel.writestr(f'{info}/METADATA', f'Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n{needs}')
    wheel.writestr(f'{info}/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n')
    wheel.writestr(f'{info}/RECORD', f'{name}.py,,\\n')";
    std::fs::create_dir_all(bench.path("index")).unwrap();
    for (name, version, code, requires) in wheels {
        let made = Command::new("python3")
            .args(["-c", MAKE])
            .arg(bench.path("index"))
            .args([name, version, code, requires])
            .status();
        assert!(made.unwrap().success());
    }
    // Our own packages need the real index, and these must not be looked for there.
    Bench::with_module("import os\ndef run(word):\n    os.system('echo ' + word)\n").run().exits(1);
    bench
        .variables
        .extend([("PIP_FIND_LINKS", bench.path("index").display().to_string()), ("PIP_NO_INDEX", "1".into())]);
    bench
}

#[test]
fn every_result_names_the_versions_that_ran_and_a_lock_chooses_them() {
    let bench = with_index(needing("locked", "locked"), &[("locked", "1.0", "", ""), ("locked", "2.0", "", "")]);
    bench.write("source/uv.lock", "[[package]]\nname = 'locked'\nversion = '1.0'\n");
    bench.edit("source/target.py", "+ word", "+ str(len(word))");
    let row = &bench.run().exits(0).rows()[0];
    assert_eq!(
        [&row["outcome"], &row["versions"]["origin"], &row["versions"]["packages"]["locked"]],
        ["not_reproduced", "uv.lock", "1.0"]
    );
    bench.call("report").says("with the versions of uv.lock");
}

#[test]
fn without_a_lock_indirect_packages_too_are_as_of_the_commit() {
    let bench = needing("python_utils.converters", "python-utils");
    for line in ["init -q", "add .", "-c user.name=a -c user.email=a@mail.invalid commit -qm old"] {
        let mut git = Command::new("git");
        git.args(line.split(' ')).current_dir(bench.path("source")).env("GIT_COMMITTER_DATE", "2020-06-01T12:00:00Z");
        assert!(git.status().unwrap().success());
    }
    let versions = &bench.run().exits(1).rows()[0]["versions"];
    assert_eq!([&versions["packages"]["python-utils"], &versions["packages"]["six"]], ["2.4.0", "1.15.0"]);
}

#[test]
fn a_computed_list_is_evaluated_in_the_sandbox() {
    let bench = with_index(needing("computed", ""), &[("computed", "1.0", "", "")]);
    let script = format!(
        "import setuptools, a_build_tool\ntry:\n    open({:?}, 'w')\nexcept OSError:\n    pass\n\
         setuptools.setup(name='own', install_requires=['comp' + 'uted'])\n",
        bench.path("ran")
    );
    bench.write("source/setup.py", script);
    bench.run().exits(1);
    assert!(!bench.path("ran").exists());
}

#[test]
fn no_strangers_package_takes_the_place_of_the_projects() {
    let stranger = "raise SystemExit('a stranger ran')";
    let wheels =
        [("own", "9", stranger, ""), ("private", "9", stranger, ""), ("plugin", "1", "import own", "own private")];
    let bench = with_index(needing("plugin, private", ""), &wheels);
    bench.write("source/own/__init__.py", "");
    let manifest = "[project]\nname = 'own'\ndependencies = ['plugin', 'private']\n[tool.uv.sources]\nprivate = { index = 'ours' }\n\
                    [[tool.uv.index]]\nname = 'ours'\nurl = 'https://index.invalid'\nexplicit = true\n";
    bench.write("source/pyproject.toml", manifest);
    let packages = bench.run().exits(1).says("so they are stubs").rows()[0]["versions"]["packages"].clone();
    assert!(packages["plugin"] == "1" && packages["own"] != "9" && packages["private"].is_null(), "{packages}");
}

#[test]
fn a_stub_on_the_way_to_the_sink_lets_no_call_pass() {
    let guarded = "import os, absent\n@absent.checked\ndef decorated(word):\n    os.system('echo ' + word)\n\
                   def caught(word):\n    try:\n        word = absent.quote(word)\n    except Exception:\n        pass\n    \
                   os.system('echo ' + word)\ndef aside(word):\n    os.system('echo ' + word)\n";
    let bench = with_index(Bench::with_module(guarded), &[("present", "1", "", "")]);
    bench.write("source/requirements.txt", "absent\npresent\nuwsgi\n");
    let ran = bench.run().says("fail when a call uses them: absent\"");
    assert_eq!(ran.column("outcome"), ["not_reached", "not_reached", "confirmed"]);
}

#[test]
fn pins_that_contradict_each_other_are_installed_as_the_project_has_them() {
    let wheels = [("strict", "1", "import base", "base>=2"), ("base", "1", "", ""), ("base", "2", "", "")];
    let bench = with_index(needing("strict", "strict==1\nbase==1"), &wheels);
    assert_eq!(
        bench.run().exits(1).says("other packages ask otherwise: base==1").rows()[0]["versions"]["packages"]["base"],
        "1"
    );
}

#[test]
fn a_manifest_that_does_not_parse_stops_the_run_at_its_line() {
    needing("six", "six\nflask=2\n").run().exits(2).says("requirements.txt: line 2: `flask=2` is not a requirement");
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
    // The older wheel must not be taken in its place.
    let bench = with_index(needing("only_source", "only-source"), &[("only_source", "0.1", "raise SystemExit", "")]);
    bench.write("only_source-1.0/only_source.py", "");
    bench.write("only_source-1.0/setup.py", format!("open({:?}, 'w')\n", bench.path("ran")));
    let mut tar = Command::new("tar");
    tar.args(["czf", "index/only_source-1.0.tar.gz", "only_source-1.0"]).current_dir(bench.path(""));
    assert!(tar.status().unwrap().success());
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
