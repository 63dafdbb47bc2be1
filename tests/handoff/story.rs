//! One flaw of the demo, from its proof to the scan after its fix.

use serde_json::{Value, json};

use crate::support::Bench;

const CATALOGUE: &str = "output/python/demo/source/lending/catalogue.py";

#[test]
fn a_flaw_is_proven_handed_over_half_fixed_fixed_and_scanned_again() {
    let bench = Bench::new();
    let source = bench.path("output/python/demo/source");
    assert_eq!(bench.call("demo --format json").exits(1).rows()[0]["outcome"], "confirmed");
    bench.call_with("override --finding-id 0 --verdict real --note", &["told the catalogue team"]).exits(0);

    bench.call_with("export --finding-id 0 --only pytest --to", &[source.join("tests").to_str().unwrap()]).exits(0);
    let pytest = || -> crate::support::Ran {
        crate::developer::python(&source).args(["-m", "pytest", "-q", "--tb=line", "tests"]).output().unwrap().into()
    };
    pytest().exits(1).says("the flaw is open").says("1 failed");
    bench.call("check-fix --finding-id 0").exits(1).says("not_fixed");

    let half_fix = r#".strip().replace(" OR ", "")"#;
    bench.edit(CATALOGUE, ".strip()", half_fix);
    let checked = &bench.call("check-fix --finding-id 0 --format json").exits(1).rows()[0];
    assert_eq!(checked["fix"], "incomplete");
    let input = checked["violation"]["input"].as_str().unwrap();
    assert!(input.contains("orqmark") && !input.contains(" OR "), "{input}");
    pytest().exits(1).says("the flaw is open");

    bench.edit(CATALOGUE, half_fix, ".strip()");
    bench.edit(
        CATALOGUE,
        "f\"SELECT title FROM books WHERE title LIKE '%{title}%'\"",
        "\"SELECT title FROM books WHERE title LIKE ?\"",
    );
    bench.edit(CATALOGUE, "execute(query)", "execute(query, [f\"%{title}%\"])");
    assert_eq!(bench.call("check-fix --finding-id 0 --format json").exits(0).column("fix"), ["fixed"]);
    pytest().exits(0).says("1 passed");

    bench.edit(CATALOGUE, "import sqlite3", "\"\"\"The catalogue.\"\"\"\n\nimport sqlite3");
    let mut scan: Value = serde_json::from_slice(&std::fs::read(source.join("findings.sarif")).unwrap()).unwrap();
    for result in &mut scan["runs"][0]["results"].as_array_mut().unwrap()[..4] {
        let line = &mut result["locations"][0]["physicalLocation"]["region"]["startLine"];
        *line = json!(line.as_u64().unwrap() + 2);
    }
    bench.write("later.sarif", scan.to_string());
    bench.call("run later.sarif --source output/python/demo/source --repo demo").exits(1);
    let rows = bench.report();
    assert_eq!(rows.len(), 11);
    assert_eq!(
        ["id", "line", "outcome", "verdict", "note"].map(|name| rows[0][name].clone()),
        [json!("0"), json!(23), json!("not_reproduced"), json!("real"), json!("told the catalogue team")]
    );
    pytest().exits(0);
}
