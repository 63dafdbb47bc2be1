//! Each kind of fault in findings files, in other forms than the samples show.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Bench, result, sarif};

fn ingest(document: &Value) -> crate::support::Ran {
    let bench = Bench::with_shop();
    bench.write("scan.sarif", document.to_string());
    bench.ingest()
}

fn sql() -> Value {
    result("sql", "shop/views.py", 16)
}

fn with(mut value: Value, pointer: &str, member: &str, content: Value) -> Value {
    value.pointer_mut(pointer).unwrap()[member] = content;
    value
}

const PLACE: &str = "/locations/0/physicalLocation";

#[test]
fn bases_are_followed_and_files_found_by_index() {
    let based = with(sql(), PLACE, "artifactLocation", json!({ "uri": "views.py", "uriBaseId": "INNER" }));
    let indexed = with(sql(), PLACE, "artifactLocation", json!({ "index": 1 }));
    let looping = with(sql(), PLACE, "artifactLocation", json!({ "uri": "shop/views.py", "uriBaseId": "LOOP" }));
    let bases = json!({
        "INNER": { "uri": "old%20caf%C3%A9", "uriBaseId": "OUTER" }, "OUTER": { "uri": "file:///builds/" }, "LOOP": { "uri": "x", "uriBaseId": "LOOP" },
    });
    let document = with(sarif(vec![based, indexed, looping]), "/runs/0", "originalUriBaseIds", bases);
    let artifacts = json!([{ "location": { "uri": "other.py" } }, { "location": { "uri": "shop/views.py" } }]);
    let files = ingest(&with(document, "/runs/0", "artifacts", artifacts)).column("file");
    assert_eq!(files, ["old café/views.py", "shop/views.py", "shop/views.py"]);
}

#[test]
fn a_path_never_leaves_the_root() {
    let bench = Bench::with_shop();
    bench.write("outside.py", "import os\ndef f(x):\n    os.system(x)\n");
    std::os::unix::fs::symlink(bench.path("outside.py"), bench.path("source/link.py")).unwrap();
    let outside =
        ["../outside.py", "link.py", bench.path("outside.py").to_str().unwrap()].map(|path| result("shell", path, 3));
    bench.write("scan.sarif", sarif([&outside[..], &[sql()]].concat()).to_string());
    assert_eq!(bench.ingest().column("file"), [Value::Null, Value::Null, Value::Null, json!("shop/views.py")]);
}

#[test]
fn the_cwe_is_read_wherever_it_stands() {
    let rules = json!([
        { "id": "related", "relationships": [{ "target": { "id": "89", "toolComponent": { "name": "CWE" } } }] },
        { "id": "other", "relationships": [{ "target": { "id": "3", "toolComponent": { "name": "OWASP" } } }] },
        { "id": "property", "properties": { "cwe": 78 } },
    ]);
    let named = |rule: &str| with(sql(), "", "ruleId", json!(rule));
    let by_taxon = with(named("unlisted"), "", "taxa", json!([{ "index": 0, "toolComponent": { "index": 0 } }]));
    let by_index = with(with(sql(), "", "ruleId", Value::Null), "", "ruleIndex", json!(2));
    let wrong_index = with(named("related"), "", "ruleIndex", json!(2));
    let document =
        sarif(vec![named("related"), named("other"), named("property/inner"), by_taxon, by_index, wrong_index]);
    let document = with(
        with(document, "/runs/0/tool/driver", "rules", rules),
        "/runs/0",
        "taxonomies",
        json!([{ "name": "CWE", "taxa": [{ "id": "22" }] }]),
    );
    assert_eq!(Value::from(ingest(&document).column("cwe")), json!([89, null, 78, 22, 78, 89]));
}

#[test]
fn the_encoding_and_the_name_do_not_matter() {
    let text = with(
        sarif(vec![result("sql", "old café/views.py", 16)]),
        &format!("/runs/0/results/0{PLACE}/region"),
        "startLine",
        json!("16"),
    )
    .to_string();
    let wide = |bytes: fn(u16) -> [u8; 2], mark: &str| {
        format!("{mark}{text}").encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let latin: Vec<u8> = text.chars().map(|one| one as u8).collect();
    for content in
        [wide(u16::to_le_bytes, "\u{feff}"), wide(u16::to_be_bytes, "\u{feff}"), wide(u16::to_le_bytes, ""), latin]
    {
        let bench = Bench::with_shop();
        bench.write("scan.json", content);
        let row = &bench.call("ingest scan.json --source source --format json").rows()[0];
        assert_eq!((&row["file"], &row["line"]), (&json!("old café/views.py"), &json!(16)));
    }
}

#[test]
fn what_is_skipped_is_counted() {
    let bench = Bench::with_shop();
    let suppressed = with(sql(), "", "suppressions", json!([{ "kind": "inSource" }]));
    let passed = with(sql(), "", "kind", json!("pass"));
    bench.write("scan.sarif", sarif(vec![suppressed, passed, result("x", "web/app.js", 1), sql()]).to_string());
    let ran = bench.ingest().says("1 suppressed finding; --include-suppressed").says("1 .js").says("marks as passed");
    assert_eq!(ran.rows().len(), 1);
    assert_eq!(bench.call("ingest scan.sarif --source source --format json --include-suppressed").rows().len(), 2);
}

#[test]
fn a_failed_scan_is_never_called_clean() {
    let failed = |results| with(sarif(results), "/runs/0", "invocations", json!([{ "executionSuccessful": false }]));
    ingest(&failed(vec![])).exits(2).says("failed scan");
    ingest(&failed(vec![sql()])).exits(0).says("findings may be missing");
    ingest(&json!({ "version": "2.1.0", "runs": null })).exits(2).says("failed scan");
}

#[test]
fn a_flow_that_does_not_fit_the_source_is_derived_again() {
    for (file, line, is_derived) in
        [("shop/views.py", 13, false), ("requirements.txt", 13, true), ("shop/views.py", 900, true)]
    {
        let bench = Bench::with_shop();
        let steps = [result("", file, line), sql()].map(|step| json!({ "location": step["locations"][0] }));
        bench.write(
            "scan.sarif",
            sarif(vec![with(sql(), "", "codeFlows", json!([{ "threadFlows": [{ "locations": steps }] }]))]).to_string(),
        );
        bench.ingest().exits(0);
        let finding = bench.stored_json("verification_results/findings/sql_shop_views_py_16.json");
        assert_eq!(finding["data_flow_is_derived"], is_derived);
        assert_eq!((&finding["data_flow"][0]["line"], &finding["data_flow"][1]["line"]), (&json!(13), &json!(16)));
    }
}

#[test]
fn columns_in_utf16_pick_the_call_among_two_on_a_line() {
    let bench = Bench::new();
    let line = "    return '😀😀😀😀', os.system(safe), os.system('echo ' + raw)";
    bench.write("source/a.py", format!("import os\ndef f(raw):\n    safe = str(len(raw))\n{line}\n"));
    let at = |name: &str| {
        let start = line[..line.find(name).unwrap()].encode_utf16().count() + 1;
        with(
            result("shell", "a.py", 4),
            PLACE,
            "region",
            json!({ "startLine": 4, "startColumn": start, "endColumn": start + name.len() }),
        )
    };
    bench.write("scan.sarif", sarif(vec![at("safe"), at("raw")]).to_string());
    assert_eq!(bench.run().column("outcome"), ["not_reproduced", "confirmed"]);
}

#[test]
fn the_call_counts_for_more_than_the_cwe_and_the_rule_for_more_than_the_call() {
    let tagged = |rule: &str, cwe: &str| with(result(rule, "shop/views.py", 16), "/properties", "tags", json!([cwe]));
    let bench = Bench::with_shop();
    bench.write(
        "scan.sarif",
        sarif(vec![tagged("r1", "CWE-915"), tagged("r2", "CWE-79"), tagged("ldap-injection", "CWE-90")]).to_string(),
    );
    let rows = bench.call("ingest scan.sarif --source source --format json").rows();
    assert_eq!(Value::from_iter(rows.iter().map(|row| row["weakness"].clone())), json!(["sql", "sql", null]));
    bench.call("classify").says("the CWE says cross-site scripting").says("no sink for LDAP injection");
}

#[test]
fn a_scan_that_no_longer_fits_is_followed_or_blocked() {
    let quoting = |line: usize, text: &str| {
        with(result("sql", "shop/views.py", line), &format!("{PLACE}/region"), "snippet", json!({ "text": text }))
    };
    let bench = Bench::with_shop();
    let moved = quoting(3, "rows = db.execute(\"SELECT name FROM items");
    bench.write(
        "scan.sarif",
        sarif(vec![moved, quoting(16, "cursor.execute(gone)"), result("sql", "shop/views.py", 900)]).to_string(),
    );
    assert_eq!(
        bench.run().says("no longer fits the source at 3 places").column("outcome"),
        ["confirmed", "blocked", "blocked"]
    );
}

#[test]
fn a_flat_finding_without_a_file_is_blocked() {
    let bench = Bench::with_shop();
    bench.write(
        "scan.sarif",
        r#"{"rule_id": "py/xxe", "start_line": 58, "verdict": "true positive", "answers": {"a": "b"}}"#,
    );
    assert_eq!(bench.run().exits(2).says("named no file").column("outcome"), ["blocked"]);
}

#[test]
fn bad_input_names_the_place_and_leaves_the_store_as_it_was() {
    let bench = Bench::with_shop();
    bench.ingest().exits(0);
    let before = bench.contents("output");
    let nested = format!(r#"{{"runs": [{{"results": [{{"ruleId": {}}}]}}]}}"#, "[".repeat(100_000));
    let too_many = format!(r#"{{"runs": [{{"results": [{}{{}}]}}]}}"#, "{},".repeat(500_000));
    for (content, complaint) in [
        ("", "is empty"),
        (&too_many, "more than 500000 members"),
        ("{\n\"runs\": [,]}", "line 2"),
        (
            r#"{"runs": [{"results": [{"locations": [{"physicalLocation": {"region": {"startLine": "soon"}}}]}]}]}"#,
            "`soon` should be a whole number",
        ),
        (r#"{"version": "1.0.0", "runs": []}"#, "SARIF 1.0.0"),
        (r#"{"results": []}"#, "neither SARIF"),
        ("[1, 2]", "neither SARIF"),
        (&nested, "recursion limit"),
    ] {
        bench.write("bad.sarif", content);
        bench.call("run scan.sarif bad.sarif --source source").exits(2).says("bad.sarif").says(complaint);
    }
    bench.call("run absent.sarif --source source").exits(2).says("absent.sarif");
    bench.call("run scan.sarif --source absent").exits(2).says("--source");
    assert_eq!(bench.contents("output"), before);
}

#[test]
fn source_is_read_as_python_reads_it() {
    let bench = Bench::new();
    bench.write(
        "source/a.py",
        b"# coding: latin-1\r\nimport os\r\ndef f(x):\r\n\treturn '\xe9\x85', f'{os.system(\"echo \" + x)}'\r\n",
    );
    bench.write("source/old.py", "import os\ndef f(x):\n    print 'hi'\n    os.system(x)\n");
    fs::write(
        bench.path("scan.sarif"),
        sarif(vec![result("shell", "a.py", 4), result("shell", "old.py", 4)]).to_string(),
    )
    .unwrap();
    assert_eq!(bench.run().says("not valid Python 3").column("outcome"), ["confirmed", "blocked"]);
}
