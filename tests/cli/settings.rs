//! `oraculum.toml`.

use crate::support::Bench;

const GUARDED: &str = r#"import os, sqlite3
from flask import Flask, abort, request, session

def build(colour, size):
    app = Flask(__name__)
    app.secret_key = "test"

    @app.post("/door")
    def door():
        known = sqlite3.connect("people.db").execute("SELECT phrase FROM people").fetchall()
        session["in"] = (request.form["phrase"],) in known
        return ""

    @app.get("/run")
    def run():
        if not session.get("in") or len(os.environ.get("TOOLS", "")) != 4:
            abort(403)
        return str(os.system("echo " + request.args["q"]))

    return app
"#;

const SETTINGS: &str = r#"application = "serve.py:app"
setup = "python prepare.py 'café au lait'"

[environment]
TOOLS = 1234

[login]
path = "/door"
form = { phrase = "café au lait" }
"#;

fn guarded(settings: impl AsRef<[u8]>) -> Bench {
    let bench = Bench::with_module(GUARDED);
    bench.write("source/requirements.txt", "flask>=3,<4");
    bench.write("source/serve.py", "import target\napp = getattr(target, 'build')('red', 1)\n");
    let prepare = "import sqlite3, sys\ndb = sqlite3.connect('people.db')\ndb.execute('CREATE TABLE people (phrase)')\n\
                   db.execute('INSERT INTO people VALUES (?)', sys.argv[1:])\ndb.commit()\n";
    bench.write("source/prepare.py", prepare);
    bench.write("source/oraculum.toml", settings);
    bench
}

#[test]
fn without_settings_the_reason_names_the_one_that_would_help() {
    guarded("").run().exits(2).says("`application` in oraculum.toml");
    guarded("application = 'serve.py:app'").run().exits(0).says("`login` in oraculum.toml");
}

#[test]
fn settings_open_the_way_and_are_listed_as_assumptions() {
    let bench = guarded(SETTINGS);
    bench.run().exits(1).says("the account that the set-up names").says("prepare.py").says("TOOLS");
    assert!(!bench.path("source/people.db").exists());
    bench.call("replay --finding-id 0").exits(1);
}

#[test]
fn a_file_as_windows_saves_it_gives_the_same_result() {
    let text = format!("\u{feff}{}", SETTINGS.replace('\n', "\r\n"));
    guarded(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).run().exits(1);
}

#[test]
fn a_command_or_login_that_fails_is_named() {
    guarded(SETTINGS.replace("python prepare.py", "exit 3 #")).run().exits(2).says("exit code 3").says("fix `setup`");
    guarded(SETTINGS.replace("/door", "/wall")).run().exits(2).says("status 404").says("fix `login`");
}

#[test]
fn an_entry_can_be_named_for_a_private_function() {
    let bench = Bench::with_module("import os\ndef _run(word):\n    os.system('echo ' + word)\n");
    bench.run().exits(0).says("under `entries` in oraculum.toml");
    bench.write("source/oraculum.toml", "[entries]\n'target.py:3' = 'target.py:_run'\n");
    bench.run().exits(1);
}

#[test]
fn a_mistake_is_refused_with_its_cause() {
    for (text, cause) in [
        ("\naplication = 'serve.py:app'", "line 2: unknown field `aplication`"),
        ("application = 'gone.py:app'", "gone.py is not under the source folder"),
        ("application = 'serve.py'", "file.py:name"),
        ("setup = [[1]]", "`setup` must be text"),
        ("[login]\nform = { a = 1 }", "needs a `path`"),
        (&"#".repeat(2 << 20), "larger than 1 MB"),
    ] {
        guarded(text).ingest().exits(2).says("oraculum.toml").says(cause);
    }
}
