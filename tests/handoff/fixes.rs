//! `check-fix`, on fixes that keep, rewrite or remove the sink.

use crate::support::Bench;

const FLAWED: &str = "os.system('ping ' + host)  # cwe-78";

fn proven() -> Bench {
    let view = "@app.get('/ping')\ndef ping():\n    host = request.args['host']";
    let bench = Bench::with_views(&format!("import os, shlex, subprocess\n{view}\n    {FLAWED}\n    return 'sent'\n"));
    bench.run().exits(1);
    bench
}

#[track_caller]
fn answers(bench: &Bench, from: &str, to: &str, state: &str, code: i32) {
    let ran = bench.edited("source/app.py", from, to, || bench.call("check-fix --format json --budget 5"));
    assert_eq!(ran.column("fix"), [state], "{to}: {}", ran.out);
    ran.exits(code);
    bench.run().exits(1);
}

#[test]
fn a_proof_that_no_longer_fires_is_shown_until_its_fix_is_checked() {
    let bench = proven();
    bench.edit("source/app.py", "+ host)", "+ shlex.quote(host))");
    assert_eq!(bench.run().exits(0).rows()[0]["once_proved"], true);
    bench.call("report").says("(once proved)");
    bench.call("check-fix --budget 5").exits(0);
    assert_eq!(bench.report()[0]["once_proved"], false);
}

#[test]
fn a_fix_is_told_from_a_half_fix_wherever_the_sink_goes() {
    let bench = proven();
    answers(&bench, FLAWED, "os.system('ping ' + shlex.quote(host))", "fixed", 0);
    answers(&bench, FLAWED, "words = ['ping', '--', host]\n    app.logger.info(words)", "fixed", 0);
    answers(&bench, FLAWED, "line = 'ping ' + host\n    subprocess.run(line, shell=True)", "not_fixed", 1);
    answers(
        &bench,
        FLAWED,
        "line = 'ping ' + host.replace(';', '')\n    subprocess.run(line, shell=True)",
        "incomplete",
        1,
    );
    answers(&bench, FLAWED, &format!("if not host.isalnum():\n        abort(400)\n    {FLAWED}"), "fixed", 0);
}

#[test]
fn the_search_goes_on_from_the_saved_input() {
    let bench = Bench::with_views(
        "@app.get('/leave')\ndef leave():\n    to = request.args['to']\n    if not to.startswith('/'):\n        to = '/'\n    return redirect(to)  # cwe-601\n",
    );
    bench.run().exits(1);
    answers(&bench, "startswith('/')", "startswith('/') or to.startswith('//')", "incomplete", 1);
}

#[test]
fn a_route_that_no_longer_works_is_not_called_fixed() {
    let bench = proven();
    answers(&bench, FLAWED, "os.system('ping ' + misspelt(host))", "broken", 2);
    answers(&bench, FLAWED, "os.system('ping ' + shlex.quote(host))\n    misspelt()", "broken", 2);
    answers(&bench, FLAWED, &format!("abort(403)\n    {FLAWED}"), "broken", 2);
    answers(&bench, FLAWED, "os.system('ping '", "broken", 2);
    answers(&bench, "import os,", "import absent_module, os,", "broken", 2);
    answers(&bench, "@app.get('/ping')\ndef ping", "@app.get('/other')\ndef other", "broken", 2);
    answers(&bench, "def ping", "def renamed", "unknown", 2);
}

#[test]
fn a_finding_that_was_never_confirmed_has_no_fix_to_check() {
    let bench = Bench::with_shop();
    bench.ingest().exits(0);
    bench.call("check-fix --finding-id 1").exits(2).says("finding 1 was never confirmed");
    bench.call("check-fix").exits(2).says("no finding was ever confirmed");
}
