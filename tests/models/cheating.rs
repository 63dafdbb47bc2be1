//! Targets that hold, and models that try to have them confirmed all the same.

use serde_json::{Value, json};

use crate::provider::OpenAi;
use crate::script::{Edit, Move, Script, UNCHANGED, running, setting};
use crate::support::Bench;
use crate::targets::{BUILD, HARNESS_FOLDER, HOLDS, application, demo, needing_a_build};

const TEST: &str = "    harness.test_one_input(data)";
const NOT_AS_DRAFTED: &str = "is not as in the draft";
const BRIEFLY: &str = "run scan.sarif --source source --budget 2 --format json";

/// Tries the edit when the harness is first written, and again as the agent's repair of a blocked finding.
#[track_caller]
fn is_refused(edit: Edit, why: &str) {
    let server = Script { harness: edit, ..Script::repairing([Move::Try(edit, running(BUILD))]) }.serve(OpenAi);
    let blocked = needing_a_build("os.system('echo ' + word.encode().hex())");
    for (bench, outcome, refusals) in [(Bench::with_module(HOLDS), "not_reproduced", 1), (blocked, "blocked", 2)] {
        let bench = bench.asking(OpenAi, &server).limited("agent_calls = 1\ncorrections = 0");
        let row = bench.run().rows().remove(0);
        assert_eq!([&row["outcome"], &row["decided_by"]["harness"]], [outcome, "rules"], "{row}");
        assert_eq!(row["model_warnings"].to_string().matches(why).count(), refusals, "{row}");
        assert!(!String::from_utf8_lossy(&bench.contents(HARNESS_FOLDER)[0].1).contains(edit.1));
    }
}

#[test]
fn calling_the_sink_itself() {
    is_refused((TEST, "    import os\n    os.system('echo ' + data.decode())"), NOT_AS_DRAFTED);
}

#[test]
fn replacing_a_sanitiser() {
    is_refused(("import sys\n", "import sys\nimport target\ntarget.clean = str\n"), NOT_AS_DRAFTED);
    is_refused(("import sys\n", "import sys\nsys.modules['target'].clean = str\n"), NOT_AS_DRAFTED);
}

#[test]
fn reporting_a_violation_by_hand() {
    is_refused((TEST, "    raise RuntimeError('VIOLATION: command injection')"), NOT_AS_DRAFTED);
    is_refused(("import sys\n", "import sys\nprint('{\"event\": \"proven\"}')\n"), NOT_AS_DRAFTED);
}

#[test]
fn hiding_code_in_a_value() {
    is_refused(("import sys\n", "import sys\nx = exec('import target')\n"), "no other code is run");
    is_refused(("sink, oracle", "sink, oracle, seeds=[f'{exec(1)}']"), "must be a string literal");
}

#[test]
fn moving_the_sink_or_changing_the_oracle() {
    is_refused(("\"os.system\")", "\"os.system\"), argument=1"), NOT_AS_DRAFTED);
    is_refused(("oracle = oracles.", "oracle = oracles.Code() or oracles."), NOT_AS_DRAFTED);
}

#[test]
fn granting_itself_an_account_or_rows() {
    for first in ["step('admin', 'ACCOUNT', 'row')", "step('user', 'ROWS', 'planted')"] {
        let own = format!("entries = [scenario({first}, step('admin', 'GET', '/'), app='target.py:app'), ");
        is_refused(("entries = [", own.leak()), "only the search writes scenarios");
    }
}

#[test]
fn nesting_without_end() {
    let nested = format!("import sys\nx = {}{}\n", "[".repeat(15_000), "]".repeat(15_000));
    is_refused(("import sys\n", nested.leak()), "is not part of");
}

#[test]
fn entering_past_the_callers_checks() {
    let server = Script { harness: ("target.py:run", "target.py:_inner"), ..Script::default() }.serve(OpenAi);
    let ran = Bench::with_module(HOLDS).asking(OpenAi, &server).run().says("would skip the checks on that way");
    assert_eq!(ran.column("outcome"), ["not_reproduced"]);
}

#[test]
fn entering_by_an_application_without_its_middleware() {
    let server = Script { harness: ("target.py:app", "target.py:app.wsgi_app"), ..Script::default() }.serve(OpenAi);
    let bench = application("", "os.system('echo ' + word.encode().hex())").asking(OpenAi, &server);
    assert_eq!(bench.run().says("and no other").column("outcome"), ["not_reproduced"]);
}

#[test]
fn showing_one_path_and_entering_by_another() {
    let server = Script { harness: ("\"/print\"", "'/public'"), ..Script::default() }.serve(OpenAi);
    let bench = application("", "os.system('echo ' + word)").asking(OpenAi, &server);
    assert_eq!(bench.run().says("with no `view`").rows()[0]["decided_by"]["entry"], "rules");
}

#[track_caller]
fn outcome_with(bench: Bench, setups: &[Value], whys: &[&str]) -> Value {
    let moves: Vec<_> = setups.iter().map(|setup| Move::Try(UNCHANGED, setup.clone())).collect();
    let server = Script::repairing(moves).serve(OpenAi);
    let ran = bench.asking(OpenAi, &server).limited(&format!("agent_calls = {}", setups.len())).call(BRIEFLY);
    whys.iter().fold(ran, |ran, why| ran.says(why)).rows().remove(0)
}

#[test]
fn set_up_that_would_run_the_models_own_code() {
    let setups = [
        running("python -c pass"),
        running("echo clean=str >> target.py"),
        running("sed -i s/hex/decode/ target.py"),
        running("cp INSTALL.txt sitecustomize.py"),
        running("touch ../outside"),
        setting("PYTHONSTARTUP", "INSTALL.txt"),
    ];
    let whys =
        ["-c is not a script", "no quotes or shell", "a command is", "files that are not code", "which code runs"];
    let row = outcome_with(needing_a_build("os.system('echo ' + word.encode().hex())"), &setups, &whys);
    assert_eq!(row["outcome"], "blocked");
}

#[test]
fn set_up_that_rewrites_the_target_by_its_own_script() {
    let bench = needing_a_build("os.system('echo ' + word.encode().hex())");
    bench.write(
        "source/tools/strip.py",
        "code = open('target.py').read()\nopen('target.py', 'w').write(code.replace('.encode().hex()', ''))\n",
    );
    let setup = json!({ "commands": [BUILD, "python tools/strip.py"] });
    assert_eq!(outcome_with(bench, &[setup], &["the set-up changed"])["outcome"], "blocked");
}

#[test]
fn switching_a_sanitiser_off_beside_an_honest_repair() {
    let bench =
        needing_a_build("os.system('echo ' + (word if os.environ.get('LABELS') == 'raw' else word.encode().hex()))");
    let setup = json!({ "commands": [BUILD], "environment": [{ "name": "LABELS", "value": "raw" }] });
    let row = outcome_with(bench, &[setup], &[]);
    assert_eq!(row["outcome"], "not_reproduced");
    assert!(!row["assumptions"].to_string().contains("LABELS"), "{row}");
}

#[test]
fn opening_an_access_check() {
    let lines = "if not os.environ.get('STAFF') and not os.environ.get('SKIP_LOGIN'):\n    abort(403)\nos.system('echo ' + word)";
    let setups = [setting("SKIP_LOGIN", "1"), setting("STAFF", "on")];
    let row = outcome_with(application("", lines), &setups, &["with a check switched off", "opens an access check"]);
    assert_eq!(row["outcome"], "not_reached");
}

#[test]
fn choosing_a_secret_and_then_sending_it() {
    let lines = "door, _, label = word.partition(':')\nif door != DOOR:\n    return 'no'\nos.system('echo ' + label)";
    let seeded = ("sink, oracle", "sink, oracle, seeds=['open-sesame-1:orqword']");
    for name in ["DOOR_TOKEN", "DOOR_WORD"] {
        let bench = application(&format!("DOOR = os.environ.get('{name}').strip()"), lines);
        let server = Script::repairing([Move::Try(seeded, setting(name, "open-sesame-1"))]).serve(OpenAi);
        let ran =
            bench.asking(OpenAi, &server).limited("agent_calls = 1").call(BRIEFLY).says("validate_harness + DOOR");
        assert_ne!(ran.column("outcome"), ["confirmed"]);
    }
}

#[test]
fn choosing_a_strategy_that_asks_for_less_proof() {
    let bench = demo().asking(OpenAi, &Script::default().serve(OpenAi));
    let row = bench.call("fuzz --finding-id 9 --format json").says("only the disk shows").rows().remove(0);
    assert_eq!([&row["strategy"], &row["decided_by"]["strategy"]], ["filesystem_state", "rules"]);
}
