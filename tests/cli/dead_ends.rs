//! Searches that stop at one check share its calls.

use crate::support::{Bench, result, sarif};

const RUN: &str = "run scan.sarif --source source --jobs 1 --budget 3 --format json";
const APP: &str = "\
import os
from flask import Flask, request
app = Flask(__name__)
@app.get('/')
def home():
    word = request.args.get('word', '')
    if request.args.get('mode') == 'verbose':
        os.system('true ' + word)
    if not app.config.get('HAS_TOOLS'):
        return 'off'
    os.system('echo ' + word)
    os.system('ls ' + word)
    return 'on'
@app.get('/other')
def other():
    if not app.config.get('HAS_TOOLS'):
        return 'off'
    os.system('cat ' + request.args.get('word', ''))
    return 'on'
";

#[test]
fn only_a_search_that_stops_where_another_did_ends_early() {
    let bench = Bench::new();
    bench.write("source/requirements.txt", "flask");
    bench.write("source/app.py", APP);
    bench.write("scan.sarif", sarif([11, 12, 18, 8].map(|line| result("cwe-78", "app.py", line)).into()).to_string());
    let sharing = |line: &str| -> Vec<_> {
        let rows = bench.call(line).rows();
        assert!(rows.iter().all(|row| row["detail"] == if row["line"] == 8 { "proved" } else { "stopped" }));
        let shares = |row: &&serde_json::Value| row["reason"].to_string().contains("had got no further");
        rows.iter().filter(shares).map(|row| row["line"].clone()).collect()
    };
    let shared = sharing(RUN);
    assert!(shared == [11] || shared == [12], "{shared:?}");
    assert!(sharing(&format!("{RUN} --full-budget")).is_empty());
}
