//! SARIF, Markdown and HTML.

use serde_json::{Value, json};

use crate::support::{Bench, result, sarif};

const HOSTILE: &str = "</pre><script>alert(1)</script>\"><img src=x>\n```\n# [a](//a.invalid) \u{1b}[2J\u{202e}";

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn sarif_keeps_the_scanners_results_and_rules_and_adds_ours() {
    let bench = Bench::with_module("import os\ndef ping(host):\n    os.system('ping ' + host)\n");
    let rule = json!({
        "id": "cwe-78", "name": "Shell", "shortDescription": { "text": "short" }, "help": { "text": "help", "markdown": "*help*" },
        "helpUri": "https://rules.invalid/78", "defaultConfiguration": { "level": "error" },
        "properties": { "precision": "high", "security-severity": "9.8", "tags": ["security"] },
    });
    let mut found = result("cwe-78", "target.py", 3);
    found["level"] = json!("error");
    found["partialFingerprints"] = json!({ "primaryLocationLineHash": "ab:1" });
    found["properties"]["own"] = json!({ "kept": true });
    found["relatedLocations"] = json!([{ "id": 1, "physicalLocation": { "artifactLocation": { "uri": "target.py" }, "region": { "startLine": 2, "endLine": 2 } } }]);
    let mut scan = sarif(vec![found.clone()]);
    scan["runs"][0]["tool"] =
        json!({ "driver": { "name": "CodeQL", "version": "2" }, "extensions": [{ "name": "pack", "rules": [rule] }] });
    bench.write("scan.sarif", scan.to_string());
    bench.call("run scan.sarif --source source --format sarif").exits(1);
    bench.call("override --finding-id 0 --verdict accepted --note internal").exits(0);
    let written = bench.call("report --format sarif").exits(0).out;
    let run = &parsed(&written)["runs"][0];
    assert_eq!(run["tool"]["driver"], json!({ "name": "CodeQL", "version": "2", "rules": [rule] }));
    let ours = &run["results"][0];
    for kept in
        ["/ruleId", "/level", "/relatedLocations", "/partialFingerprints/primaryLocationLineHash", "/properties/own"]
    {
        assert_eq!(ours.pointer(kept), found.pointer(kept), "{kept}");
    }
    assert!(ours["message"]["text"].as_str().unwrap().starts_with("m\n\noraculum: confirmed: "));
    let added = &ours["properties"]["oraculum"];
    assert_eq!([&added["outcome"], &added["evidence"], &added["verdict"]], ["confirmed", "differential", "accepted"]);
    assert_eq!(
        ours["suppressions"],
        json!([{ "kind": "external", "status": "accepted", "justification": "internal" }])
    );

    bench.write("scan.sarif", &written);
    bench.call("ingest scan.sarif --source source --include-suppressed").says("1 finding (0 new)");
    assert_eq!(parsed(&bench.call("report --format sarif").out)["runs"][0]["results"][0]["message"], ours["message"]);
}

#[test]
fn sarif_paths_are_encoded_and_relative_whatever_the_scanner_wrote() {
    for sample in ["absolute-uris", "windows-paths", "semgrep-unencoded-uri", "bandit-percent-encoded"] {
        let bench = Bench::with_shop();
        std::fs::copy(crate::support::fixture(&format!("inputs/sarif/{sample}.sarif")), bench.path("scan.sarif"))
            .unwrap();
        let files = bench.ingest().column("file");
        let report = parsed(&bench.call("report --format sarif").out);
        let results = report["runs"][0]["results"].as_array().unwrap();
        let uris: Vec<_> = results
            .iter()
            .map(|one| one["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].clone())
            .collect();
        let encoded: Vec<_> =
            files.iter().map(|file| file.as_str().unwrap().replace(" café", "%20caf%C3%A9")).collect();
        assert_eq!(uris, encoded, "{sample}");
    }
}

#[test]
fn text_from_findings_and_targets_stays_text() {
    let bench = Bench::with_module("import os\ndef ping(host):\n    os.system(\"ping '<img src=x>```' \" + host)\n");
    let mut found = result("cwe-78", "target.py", 3);
    found["message"]["text"] = json!(HOSTILE);
    bench.write("scan.sarif", crate::developer::scan_by(HOSTILE, vec![found]));
    bench.run().exits(1);
    bench.call_with("override --finding-id 0 --verdict real --note", &[HOSTILE]).exits(0);
    let [html, markdown, sarif] =
        ["html", "markdown", "sarif"].map(|format| bench.call(&format!("report --format {format}")).out);
    for report in [&html, &markdown, &sarif] {
        assert!(report.contains("alert(1)") && !report.contains(['\u{1b}', '\u{202e}']), "{report}");
    }
    assert_eq!((html.matches("<script").count(), html.matches("<img").count()), (1, 0));
    assert!(html.contains("<mark>x; orqmark</mark>") && html.contains("class=\"string\""), "{html}");
    assert!(!html.contains(" src=\"") && !html.contains(" href="), "it must need no other file");
    for line in markdown.lines().filter(|line| line.contains("alert(1)")) {
        assert!(line.split("````").step_by(2).all(|outside| !outside.contains(['<', '['])), "{line}");
    }
    assert!(markdown.contains("````text\nping '<img src=x>```' x; orqmark\n````"), "{markdown}");
}

#[test]
fn every_format_reports_an_empty_selection() {
    let bench = Bench::with_shop();
    bench.ingest().exits(0);
    for format in ["text", "markdown", "html"] {
        bench.call(&format!("report --outcome confirmed --format {format}")).exits(0).says("no findings");
    }
    assert_eq!(parsed(&bench.call("report --outcome confirmed --format SARIF").out)["runs"][0]["results"], json!([]));
}
