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
