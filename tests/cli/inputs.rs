//! Findings files as scanners write them.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Bench, copy_folder, fixture, result, sarif};

#[test]
fn every_sample_gives_its_expected_result() {
    let expected: Value = serde_json::from_slice(&fs::read(fixture("inputs/expected.json")).unwrap()).unwrap();
    assert_eq!(expected.as_object().unwrap().len(), 20);
    for (name, wanted) in expected.as_object().unwrap() {
        let bench = Bench::with_shop();
        let ran =
            bench.call_with("run --source source --format json", &[fixture("inputs").join(name).to_str().unwrap()]);
        if let Some(error) = wanted["error"].as_str() {
            ran.exits(2).says(error);
            assert!(!bench.path("output").exists(), "{name}");
            continue;
        }
        let stated = |row: &Value| json!({ "file": row["file"], "line": row["line"], "rule_id": row["rule_id"], "cwe": row["cwe"] });
        assert_eq!(Value::from_iter(ran.rows().iter().map(stated)), wanted["findings"], "{name}");
        // Every flaw in the shop is real. An import, or a finding with no line, cannot be run.
        for row in ran.rows() {
            let can_run = row["line"].as_u64().is_some_and(|line| line > 4);
            assert_eq!(row["outcome"], if can_run { "confirmed" } else { "blocked" }, "{name}: {row}");
        }
        assert_eq!(ran.code, i32::from(!ran.rows().is_empty()), "{name}");
    }
}

#[test]
fn a_vulnhunterx_root_gives_its_newest_summary() {
    let bench = Bench::new();
    copy_folder(&fixture("inputs/project"), &bench.path("vhx/repos/python/shop"));
    let results = "vhx/output/python/shop/verification_results";
    bench.write(
        &format!("{results}/summary_shop_20260105_093000.json"),
        fs::read(fixture("inputs/vhx/summary_shop_20260105_093000.json")).unwrap(),
    );
    bench.write(&format!("{results}/summary_shop_20251231_235959.json"), r#"{"verdicts": []}"#);
    let lines = |flags: &str| {
        bench.call(&format!("ingest --vhx-root vhx --repo shop --format json {flags}")).exits(0).column("line")
    };

    assert_eq!(lines(""), [16, 24]);
    assert_eq!(lines("--verdict NMD"), [34]);
    assert_eq!(lines("--verdict all"), [16, 24, 34]);
    assert_eq!(lines("--summary summary_shop_20251231_235959.json").len(), 0);
    bench.call("ingest --vhx-root vhx --repo shop").says("skipped 1 finding with the verdict Needs More Data");
    bench.call("ingest --vhx-root vhx --repo other").exits(2).says("summary_other_<date>_<time>.json");
}

#[test]
fn a_folder_gives_each_finding_once_and_names_what_it_skips() {
    let bench = Bench::with_shop();
    for name in ["summary_shop_20260105_093000.json", "one-verdict.json", "flat.json"] {
        bench.write(&format!("results/{name}"), fs::read(fixture("inputs/vhx").join(name)).unwrap());
    }
    bench.write("results/settings.json", r#"{"theme": "dark"}"#);
    let ran = bench.call("ingest results --source source --format json").says("settings.json").says("another file");
    assert_eq!(ran.column("line"), [34, 16, 24]);
}

#[test]
fn a_library_is_entered_where_the_scanners_flow_starts() {
    let bench = Bench::with_module(
        "import os\ndef run(word):\n    os.system('echo ' + word)\ndef status():\n    run('status')\n",
    );
    assert_eq!(bench.run().column("outcome"), ["not_reproduced"]);
    let at = |line| crate::support::result("cwe-78", "target.py", line);
    let mut flagged = at(3);
    flagged["codeFlows"] = json!([{ "threadFlows": [{ "locations": ([2, 3].map(|line| json!({ "location": at(line)["locations"][0] }))) }] }]);
    bench.write("scan.sarif", crate::support::sarif(vec![flagged]).to_string());
    assert_eq!(bench.run().column("outcome"), ["confirmed"]);
}

#[test]
fn findings_are_enriched_from_the_syntax_tree() {
    let bench = Bench::new();
    let code = "from subprocess import run as launch\nfrom flask import Flask, request\napp = Flask(__name__)\n\n\
        def say(word):\n    unused = 1\n    line = 'echo ' + word\n    return launch(line, shell=True)\n\n\
        @app.post('/say')\ndef view():\n    word = request.form['word']\n    say(word)\n";
    bench.write("source/app.py", code);
    bench.write("scan.sarif", crate::support::sarif(vec![crate::support::result("shell", "app.py", 8)]).to_string());
    bench.ingest().exits(0);

    let finding = bench.stored_json("verification_results/findings/shell_app_py_8.json");
    assert_eq!(finding["function"]["name"], "say");
    assert_eq!(finding["sink"]["name"], "subprocess.run");
    assert_eq!(finding["returns"], json!({ "kind": "value", "exprs": ["launch(line, shell=True)"] }));
    assert_eq!(finding["callers"], json!(["app.py:view"]));
    assert_eq!((&finding["entries"][0]["method"], &finding["entries"][0]["path"]), (&json!("POST"), &json!("/say")));
    let lines: Vec<_> = finding["data_flow"].as_array().unwrap().iter().map(|step| step["line"].clone()).collect();
    assert_eq!(lines, [12, 13, 7, 8]);
}

#[test]
fn bandits_json_gives_the_findings_of_a_scan_whose_long_call_crashes_its_sarif_writer() {
    let bench = Bench::new();
    let arguments = "        # more\n".repeat(13);
    bench.write("source/old tool.py", format!("import subprocess\ndef run(name):\n    subprocess.run(\n        'wc ' + name,\n{arguments}        shell=True,\n    )\n"));
    let scanned = bench.call("scan source --format json").exits(1).rows();
    assert_eq!([&scanned[0]["rule_id"], &scanned[0]["file"], &scanned[0]["severity"]], ["B602", "old tool.py", "HIGH"]);
    let issue = serde_json::json!({
        "test_id": "B602", "filename": ".\\old tool.py", "line_number": 18, "line_range": (3..=19).collect::<Vec<_>>(),
        "col_offset": 4, "end_col_offset": 5, "issue_cwe": { "id": "78" }, "issue_severity": "HIGH", "code": "18         shell=True,\n",
    });
    let errors = [serde_json::json!({ "filename": "./broken.py", "reason": "syntax error" })];
    bench.write(
        "bandit.json",
        serde_json::json!({ "generated_at": "", "results": [issue], "errors": errors }).to_string(),
    );
    let rows = bench.call("ingest bandit.json --source source --format json").says("could not scan 1 file").rows();
    assert_eq!([&rows[0]["id"], &rows[0]["line"], &rows[0]["cwe"]], [&scanned[0]["id"], &3.into(), &78.into()]);
}

#[test]
fn a_template_and_a_view_of_one_factory_enter_the_same_application() {
    let bench = Bench::new();
    let factory = "import flask, os
def create_app():
    app = flask.Flask(__name__)
    @app.get('/say')
    def say():
        os.system(flask.request.args['word'])
        return flask.render_template('say.html', word=flask.request.args['word'])
    return app
";
    bench.write("source/shop/__init__.py", factory);
    bench.write("source/shop/templates/say.html", "{{ word | safe }}\n");
    bench.write("source/wsgi.py", "from shop import create_app\napp = create_app()\n");
    let results = vec![result("cwe-78", "shop/__init__.py", 6), result("cwe-79", "shop/templates/say.html", 1)];
    bench.write("scan.sarif", sarif(results).to_string());
    bench.ingest().exits(0);
    bench.call("harness").exits(0);
    let files =
        bench.contents("output").into_iter().filter(|(path, _)| path.extension().is_some_and(|end| end == "py"));
    let entering = files.map(|(_, text)| String::from_utf8(text).unwrap().contains("app=\"wsgi.py:app\""));
    assert_eq!(Vec::from_iter(entering), [true, true]);
}
