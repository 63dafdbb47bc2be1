//! The map that jobs share: who waits for it, and what it learns after an edit.

use crate::support::{Bench, result, sarif};

const APP: &str = "\
from flask import Flask, request
import pages, tools
app = Flask(__name__)
@app.get('/')
def home():
    return 'ok'
@app.get('/report')
def report():
    return pages.report(request.args.get('name', ''))
";
const PAGES: &str = "import tools\ndef report(name):\n    return 'none'\n";
const TOOLS: &str = "\
import os
from flask import request
def archive():
    os.system('echo ' + request.args.get('name', ''))
def purge():
    os.system('ls ' + request.args.get('name', ''))
ACTIONS = [archive, purge]
";

fn application() -> Bench {
    let bench = Bench::new();
    for (file, text) in [("requirements.txt", "flask"), ("app.py", APP), ("pages.py", PAGES), ("tools.py", TOOLS)] {
        bench.write(&format!("source/{file}"), text);
    }
    bench
        .write("scan.sarif", sarif(vec![result("cwe-78", "tools.py", 4), result("cwe-78", "tools.py", 6)]).to_string());
    bench
}

#[test]
fn a_way_that_an_edit_opens_is_found_and_the_shorter_crawl_is_told_of() {
    let (bench, run) = (application(), "run scan.sarif --source source --jobs 2 --budget 2 --format json");
    let is_told =
        |line: &str| bench.call(line).column("reason")[1].to_string().contains("only the requests that ran its file");
    let first = bench.call(run).says("was answered without it, with status 200");
    assert_eq!(first.column("outcome"), ["not_reached", "not_reached"]);
    assert!(!is_told(run));

    bench.edit("source/pages.py", "return 'none'", "return str(getattr(tools, 'actions'.upper())[0]())");
    assert_eq!(bench.call(run).column("outcome"), ["confirmed", "not_reached"]);
    assert!(is_told(run));
    assert!(!is_told(&format!("{run} --full-budget")));
}

#[test]
fn a_crawl_of_routes_that_store_nothing_ends_early_only_if_the_lines_own_route_is_known() {
    let pages = "for number in range(3000):\n    app.add_url_rule(f'/page{number}', f'page{number}', lambda: 'ok')\n";
    let closed = "@app.get('/closed')\ndef closed():\n    if app.config.get('HAS_TOOLS'):\n        \
                  os.system('ls ' + request.args['name'])\n    return 'ok'\n";
    let ends_early = |file: &str, line| {
        let bench = application();
        // Other tests' maps are in the same cache.
        let own = format!("/{}", bench.path("").file_name().unwrap().to_string_lossy());
        bench.write("source/app.py", format!("import os\n{APP}{closed}{}", pages.replace("/page", &own)));
        bench.write("scan.sarif", sarif(vec![result("cwe-78", file, line)]).to_string());
        assert_eq!(
            bench.call("run scan.sarif --source source --budget 1 --format json").column("outcome"),
            ["not_reached"]
        );
        let maps = std::fs::read_dir(concat!(env!("CARGO_TARGET_TMPDIR"), "/cache/maps")).unwrap().flatten();
        let mut logs = maps.filter_map(|map| std::fs::read_to_string(map.path().with_extension("log")).ok());
        logs.find(|log| log.contains(&own)).unwrap().contains("stored nothing and came no nearer")
    };
    assert!(ends_early("app.py", 14));
    assert!(!ends_early("tools.py", 4));
}
