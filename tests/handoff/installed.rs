//! What a newcomer meets first: `scan`, completion and the manual page.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::developer::scan_by;
use crate::support::{Bench, result};

const PING: &str = "import os\ndef ping(host):\n    os.system('ping ' + host)\n";

#[test]
fn a_checkout_is_all_that_scan_needs_and_cannot_steer_bandit() {
    let bench = Bench::new();
    bench.call("scan source").exits(2).says("holds no Python file");
    bench.write("source/.git/HEAD", "");
    bench.write("source/tools/net.py", PING);
    bench.write("source/tools/.bandit", "[bandit]\nskips = B605\n");
    bench.write("source/tools/bandit.py", "raise SystemExit('the checkout was imported')\n");
    bench.write("source/tools/env/pyvenv.cfg", "");
    bench.write("source/tools/env/other.py", PING);
    let before = bench.contents("source");
    let ran = bench.call("scan source/tools --format json").exits(1);
    assert_eq!(
        [ran.column("rule_id"), ran.column("file"), ran.column("outcome")],
        [["B605"], ["net.py"], ["confirmed"]]
    );
    bench.call("report --format sarif").says("\"uri\": \"tools/net.py\"");
    assert_eq!(bench.contents("source"), before);
    bench.call("export --to source/tools/tests").exits(0);
    bench.write("source/tools/net.py", "def ping(host):\n    return host\n");
    bench.call("scan source/tools").exits(0).says("marked 1 earlier finding").says("no findings");
}

#[test]
fn semgrep_is_given_the_users_rules_and_its_failure_is_named() {
    let mut bench = Bench::new();
    bench.write("source/net.py", PING);
    bench.write("rules.yaml", "");
    bench.write("found.sarif", scan_by("Semgrep OSS", vec![result("cwe-78", "net.py", 3)]));
    bench.variables.push(("PATH", format!("{}:{}", bench.path("bin").display(), std::env::var("PATH").unwrap())));
    let install = |script: String| {
        bench.write("bin/semgrep", format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(bench.path("bin/semgrep"), PermissionsExt::from_mode(0o755)).unwrap();
    };
    install(format!(
        "echo \"$@\" >{0}/given; for last; do :; done; cp {0}/found.sarif \"$last\"",
        bench.path("").display()
    ));
    assert_eq!(bench.call("scan source --semgrep rules.yaml --format json").exits(1).column("outcome"), ["confirmed"]);
    let given = std::fs::read_to_string(bench.path("given")).unwrap();
    assert!(given.contains("--metrics=off") && given.contains("/rules.yaml ."), "{given}");
    bench.call("scan source --semgrep absent.yaml").exits(2).says("cannot read the rules absent.yaml");
    install("echo 'Invalid rule schema' >&2; exit 7".into());
    bench.call("scan source --semgrep rules.yaml").exits(2).says("cannot scan with Semgrep: Invalid rule schema");
}

#[test]
fn bash_completes_formats_and_the_manual_has_every_command() {
    let bench = Bench::new();
    let ask =
        "COMP_WORDS=(oraculum report --format s); COMP_CWORD=3; _oraculum oraculum s --format; echo ${COMPREPLY[@]}";
    bench.write("complete", bench.call("completions bash").exits(0).out + ask);
    assert_eq!(Command::new("bash").arg(bench.path("complete")).output().unwrap().stdout, b"sarif\n");
    let (help, page) = (bench.call("--help").out, bench.call("man").exits(0).out);
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let names: Vec<_> =
        listed.filter_map(|line| line[2..].split(' ').next()).filter(|name| !["", "help"].contains(name)).collect();
    assert!(names.contains(&"check-fix") && page.contains(r"\-\-baseline"));
    names.iter().for_each(|name| assert!(page.contains(&format!(".SH \"oraculum {name}\"")), "{name}"));
}
