//! Later scans, second scanners and baselines.

use serde_json::{Value, json};

use crate::developer::scan_by;
use crate::support::{Bench, result};

const PING: &str = "def ping(host):\n    os.system('ping ' + host)\n";
const TRACE: &str = "def trace(host):\n    os.system('trace ' + host)\n";

fn rescan(bench: &Bench, file: &str, code: &str) {
    let code = format!("import os\n{code}");
    let flagged = code.lines().zip(1..).filter(|(text, _)| text.contains("os.system("));
    bench.write("scan.sarif", scan_by("first", flagged.map(|(_, line)| result("cwe-78", file, line)).collect()));
    bench.write(&format!("source/{file}"), code);
}

fn column(bench: &Bench, name: &str) -> Vec<Value> {
    bench.report().iter().map(|row| row[name].clone()).collect()
}

#[test]
fn a_decision_follows_its_finding_through_edits_renames_and_moves() {
    let bench = Bench::new();
    rescan(&bench, "a.py", &format!("{PING}{TRACE}"));
    bench.ingest().exits(0);
    bench.call("override --finding-id 0 --note mine").exits(0);
    let edited = PING.replace("'ping '", "'ping -c1 '");
    let renamed = edited.replace("def ping", "def probe");
    for (file, ping) in [("a.py", PING), ("a.py", &edited), ("a.py", &renamed), ("b.py", &renamed)] {
        std::fs::remove_file(bench.path("source/a.py")).unwrap();
        rescan(&bench, file, &format!("\n\n{TRACE}{ping}"));
        let ran = bench.ingest().exits(0);
        assert_eq!(
            (ran.column("id"), ran.column("note")),
            (vec![json!("1"), json!("0")], vec![json!(null), json!("mine")])
        );
    }
    assert_eq!(column(&bench, "vanished"), [Value::Null, Value::Null]);
}

#[test]
fn a_finding_that_vanishes_is_marked_and_gives_its_decision_to_no_other() {
    let bench = Bench::new();
    rescan(&bench, "a.py", PING);
    bench.ingest().exits(0);
    bench.call("override --finding-id 0 --verdict false").exits(0);
    rescan(&bench, "a.py", TRACE);
    assert_eq!(bench.ingest().says("marked 1 earlier finding").column("verdict"), [Value::Null]);
    let vanished = || column(&bench, "vanished").iter().map(Value::is_string).collect::<Vec<_>>();
    assert_eq!(vanished(), [true, false]);
    bench.call("report").says("(not in the latest scan)");
    bench.write("scan.sarif", scan_by("second", Vec::new()));
    bench.ingest().exits(0);
    assert_eq!(vanished(), [true, false], "another scanner's silence says nothing");
    rescan(&bench, "a.py", PING);
    assert_eq!(bench.ingest().column("verdict"), ["false"]);
    assert_eq!(vanished(), [false, true]);
    rescan(&bench, "a.py", "");
    bench.ingest().exits(0);
    let sarif: Value = serde_json::from_str(&bench.call("report --format sarif").out).unwrap();
    assert_eq!(
        (&sarif["runs"][0]["tool"]["driver"]["name"], &sarif["runs"][0]["results"]),
        (&json!("first"), &json!([]))
    );
}

#[test]
fn two_scanners_reports_of_one_sink_are_run_once_and_shown_together() {
    for is_one_command in [true, false] {
        let bench = Bench::new();
        rescan(&bench, "a.py", &format!("{PING}def idle(host):\n    os.system('true')\n"));
        bench.write("second.sarif", scan_by("second", vec![result("B605", "a.py", 3), result("B605", "a.py", 5)]));
        if is_one_command {
            bench.call("run scan.sarif second.sarif --source source").exits(1);
        } else {
            bench.run().exits(1);
            bench.call("run second.sarif --source source").exits(1);
        }
        assert_eq!(column(&bench, "outcome"), ["confirmed", "not_reproduced", "confirmed", "not_reproduced"]);
        assert_eq!(column(&bench, "shared_from"), [json!(null), json!(null), json!("0"), json!("1")]);
        assert_eq!(column(&bench, "same_sink_as"), [json!(["2"]), json!(["3"]), json!(["0"]), json!(["1"])]);
        assert_eq!(
            bench
                .call("report")
                .says("#2 a.py:3  B605  (access: caller)  (the same sink)")
                .out
                .matches("at sink")
                .count(),
            1
        );
        assert_eq!(bench.call("report --format html").out.matches("<details").count(), 2);
    }
}

#[test]
fn two_rules_of_one_scanner_share_a_run_at_one_line() {
    let bench = Bench::new();
    bench.write("source/a.py", format!("import os\n{PING}"));
    bench.write("source/b.py", "def other():\n    return 1\n");
    bench.write("scan.sarif", scan_by("first", vec![result("B605", "a.py", 3), result("cwe-78", "a.py", 3)]));
    bench.run().exits(1);
    assert_eq!(column(&bench, "outcome"), ["confirmed", "confirmed"]);
    assert_eq!(column(&bench, "shared_from"), [json!(null), json!("0")]);

    bench.edit("source/b.py", "1", "22");
    let again = bench.run().exits(1);
    assert!(!again.err.contains("[1/"), "{}", again.err);
}

#[test]
fn a_harmless_line_is_not_confirmed_by_another_scanners_flaw_at_its_sink() {
    let bench = Bench::new();
    let code = "import os\ndef ping(host):\n    options = 'ping -c %d ' % len(host)\n    os.system(options + host)\n";
    bench.write("source/a.py", code);
    bench.write("scan.sarif", scan_by("first", vec![result("cwe-78", "a.py", 4)]));
    bench.write("second.sarif", scan_by("second", vec![result("cwe-78", "a.py", 3)]));
    let ran = bench.call("run scan.sarif second.sarif --source source --format json");
    assert_eq!(ran.column("outcome"), ["confirmed", "not_reproduced"]);
    assert_eq!(ran.column("shared_from"), [Value::Null, Value::Null]);
}

#[test]
fn only_a_confirmed_finding_that_the_baseline_lacks_fails_a_build() {
    let bench = Bench::new();
    let held = TRACE.replace("    os.system", "    host = host.encode().hex()\n    os.system");
    rescan(&bench, "a.py", &format!("{PING}{held}"));
    let utf16: Vec<u8> =
        format!("\u{feff}{}", bench.run().exits(1).out).encode_utf16().flat_map(u16::to_le_bytes).collect();
    bench.write("baseline.json", utf16);
    let build = |code: &str| {
        std::fs::remove_dir_all(bench.path("output")).unwrap();
        rescan(&bench, "a.py", code);
        bench.call("run scan.sarif --source source --format json --baseline baseline.json")
    };
    assert_eq!(
        build(&format!("\n\n{held}{PING}")).exits(0).says("0 new, 1 in the baseline").column("new"),
        [false, false]
    );
    assert_eq!(build(&format!("{PING}{TRACE}")).exits(1).column("new"), [false, true]);
    for (content, cause) in [
        ("", "it is empty"),
        ("{\"runs\": []}", "missing field"),
        ("{\"schema_version\": 2, \"findings\": []}", "version 2"),
    ] {
        bench.write("baseline.json", content);
        build(PING).exits(2).says("cannot use baseline.json as --baseline").says(cause);
    }
}
