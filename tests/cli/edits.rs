//! What an edit to the source has run again, and what it spares.

use crate::support::{Bench, result, sarif};

const RUN: &str = "run scan.sarif --source source --budget 2 --format json";
const APP: &str = "\
import os
from flask import Flask, request
import checks
app = Flask(__name__)
@app.get('/')
def home():
    return 'ok'
@app.get('/run')
def run():
    word = request.args.get('word', '')
    if checks.allows(word):
        os.system('echo ' + word)
    return 'ok'
";

fn application(checks: &str) -> Bench {
    let bench = Bench::new();
    for (file, text) in [("requirements.txt", "flask"), ("app.py", APP), ("checks.py", checks)] {
        bench.write(&format!("source/{file}"), text);
    }
    // So that the shared cache has no start of it from an earlier run of the tests.
    bench.write("source/unique.txt", bench.path("").display().to_string());
    bench.write("scan.sarif", sarif(vec![result("cwe-78", "app.py", 12)]).to_string());
    bench
}

#[test]
fn an_unsettled_search_runs_again_only_for_a_function_that_it_ran() {
    let bench = application("def other():\n    return 1\ndef allows(word):\n    return False\n");
    assert_eq!(bench.call(RUN).column("detail"), ["stopped"]);

    bench.edit("source/checks.py", "    return 1", "    print()\n    return 22");
    assert_eq!(bench.report()[0]["detail"], "stopped");
    assert!(!bench.call(RUN).err.contains("[1/1]"));

    bench.edit("source/checks.py", "False", "True");
    assert_eq!(bench.report()[0]["outcome"], "pending");
    assert_eq!(bench.call(RUN).says("[1/1]").column("outcome"), ["confirmed"]);
}

#[test]
fn a_result_rests_on_the_code_that_only_probes_ran() {
    let bench = application("import alarms\ndef allows(word):\n    return word.isalnum() or alarms.excuses()\n");
    bench.write("source/alarms.py", "def excuses():\n    return False\n");
    assert_eq!(bench.call(RUN).column("outcome"), ["not_reproduced"]);
    let results =
        bench.contents("output").into_iter().filter(|(path, _)| path.to_string_lossy().contains("fuzz_results"));
    let stored: Vec<serde_json::Value> = results.map(|(_, text)| serde_json::from_slice(&text).unwrap()).collect();
    assert!(stored[0]["files"].get("alarms.py").is_some());

    bench.edit("source/alarms.py", "False", "True");
    assert_eq!(bench.call(RUN).column("outcome"), ["confirmed"]);
}

#[test]
fn the_repairs_of_a_start_are_kept_and_its_commands_run_anew() {
    let bench = application("def allows(word):\n    return open('policy').read() == 'open'\n");
    bench.edit("source/app.py", "Flask(__name__)", "Flask(__name__); app.secret_key = os.environ['SECRET_KEY']");
    bench.write("source/Procfile", "web: python prepare.py && gunicorn app:app\n");
    bench.write("source/prepare.py", "def step():\n    open('policy', 'w').write('shut')\nglobals()['step']()\n");
    assert_eq!(bench.call(RUN).says("repairing").column("detail"), ["stopped"]);

    bench.edit("source/prepare.py", "shut", "open");
    let again = bench.call(&format!("{RUN} --force")).says("as before the edit");
    assert!(!again.err.contains("repairing"), "{}", again.err);
    assert_eq!(again.column("outcome"), ["confirmed"]);
}

#[test]
fn a_start_after_an_edit_still_says_that_the_deployed_launch_failed() {
    let bench = application("def other():\n    return 1\ndef allows(word):\n    return True\n");
    bench.write("source/Procfile", "web: gunicorn deployed:application\n");
    bench.write("source/deployed.py", "raise RuntimeError('not here')\n");
    let is_told = |line: &str| bench.call(line).column("assumptions")[0].to_string().contains("it is not started by");
    assert!(is_told(RUN));
    bench.edit("source/checks.py", "return 1", "return 22");
    assert!(is_told(&format!("{RUN} --force")));
}
