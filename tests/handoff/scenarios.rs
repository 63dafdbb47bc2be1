//! Proofs that sign in and carry values from step to step: their harnesses, scripts, tests and fixes.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::developer::python;
use crate::support::{Bench, Ran, result, sarif};

/// Forms with a CSRF token, and a JSON API with a bearer token. Ids and tokens differ in each run.
const NOTES: &str = r#"import secrets, sqlite3
from markupsafe import escape
app.secret_key = secrets.token_hex()
def sql(statement, *values):
    with sqlite3.connect("notes.sqlite3") as connection:
        return connection.execute(statement, values).fetchall()
sql("CREATE TABLE IF NOT EXISTS users (name PRIMARY KEY, password, token)")
sql("CREATE TABLE IF NOT EXISTS notes (id, owner, title)")
def form(*names):
    token = session.setdefault("csrf", secrets.token_urlsafe(24))
    fields = "".join(f'<input name="{name}" type="{"password" if name == "password" else "text"}">' for name in names)
    return f'<form method="post"><input type="hidden" name="csrf_token" value="{token}">{fields}<button>Go</button></form>'
@app.before_request
def guard():
    if request.method == "POST" and not request.is_json and request.form.get("csrf_token") != session.get("csrf", 0):
        abort(400)
    if request.path.startswith("/notes") and "name" not in session:
        return redirect("/login")
@app.get("/")
def front():
    return '<a href="/register">Sign up</a> <a href="/login">Sign in</a> <a href="/notes/new">Write</a>'
@app.route("/register", methods=["GET", "POST"])
def register():
    if request.method == "GET":
        return form("username", "password")
    sql("INSERT INTO users VALUES (?, ?, ?)", request.form["username"], request.form["password"], secrets.token_hex())
    return redirect("/login")
def token_for(given):
    return sql("SELECT token FROM users WHERE name = ? AND password = ?", given["username"], given["password"])
@app.route("/login", methods=["GET", "POST"])
def login():
    if request.method == "GET" or not token_for(request.form):
        return form("username", "password")
    session["name"] = request.form["username"]
    return redirect("/")
@app.route("/notes/new", methods=["GET", "POST"])
def write():
    if request.method == "GET":
        return form("title")
    key = secrets.token_hex(8)
    sql("INSERT INTO notes VALUES (?, ?, ?)", key, session["name"], request.form["title"])
    return redirect(f"/notes/{key}")
@app.get("/notes/<key>")
def read(key):
    for (title,) in sql("SELECT title FROM notes WHERE id = ? AND owner = ?", key, session["name"]):
        return "<h1>" + title + "</h1>"  # cwe-79
    abort(404)
@app.post("/api/token")
def token():
    return {"access_token": (token_for(request.json) or abort(401))[0][0]}
@app.post("/api/search")
def search():
    if not sql("SELECT 1 FROM users WHERE 'Bearer ' || token = ?", request.headers.get("Authorization")):
        abort(401)
    try:
        query = "SELECT id FROM notes WHERE title = '" + request.json["title"] + "'"
        return sqlite3.connect("notes.sqlite3").execute(query).fetchall()  # cwe-89
    except sqlite3.OperationalError as error:
        return {"error": str(error)}
"#;
/// An analyst's way to the API.
const BY_TOKEN: &str = r#"from oraculum_runtime import scenario, step, taken
login = {"username": "ann", "password": "a & b"}
entries = [scenario(
    step("user", "GET", "/register"),
    step("user", "POST", "/register", form={**login, "csrf_token": taken(1, after='value="', until='"')}),
    step("user", "POST", "/api/token", json=login, fresh=True,
         keeps={"Authorization": taken(3, after='token":"', until='"', prefix="Bearer ")}),
    step("user", "POST", "/api/search", json={"title": "orqword"}),
    app="app.py:app",
)]
sink = "#;
const TITLE: &str = "+ title +";
const HARNESS: &str = "fuzz_targets/cwe_79_app_py_48.py";

/// The application on loopback, in a copy of its own.
struct Served(Child, String);

impl Served {
    fn new(bench: &Bench, folder: &str) -> Self {
        bench.write(&format!("{folder}/app.py"), std::fs::read(bench.path("source/app.py")).unwrap());
        let serve = "import app, werkzeug.serving\n\
            server = werkzeug.serving.make_server('127.0.0.1', 0, app.app)\n\
            print(server.port, flush=True)\nserver.serve_forever()";
        let mut command = python(&bench.path(folder));
        let mut child = command.args(["-c", serve]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let port = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self(child, format!("http://127.0.0.1:{port}"))
    }

    fn hears(&self, bench: &Bench, id: usize) -> Ran {
        let mut shell = Command::new("sh");
        shell.arg(bench.exported(id).join("request.sh")).env_clear().env("PATH", std::env::var("PATH").unwrap());
        shell.env("BASE", &self.1).stdin(Stdio::null()).output().unwrap().into()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn proven() -> Bench {
    let bench = Bench::with_views(NOTES);
    bench.ingest();
    bench.call("harness").exits(0);
    bench.edit(bench.stored("fuzz_targets/cwe_89_app_py_59.py"), "sink = ", BY_TOKEN);
    assert_eq!(bench.run().exits(1).column("access"), ["user", "user"]);
    bench
}

#[test]
fn the_real_curl_signs_in_and_carries_ids_and_tokens() {
    let bench = proven();
    assert!(!bench.call("export --only curl").exits(0).out.contains("not seen"));
    let probe = bench.report()[0]["violations"][0]["input"].as_str().unwrap().to_owned();
    assert!(Served::new(&bench, "first").hears(&bench, 0).exits(0).out.contains(&format!("<h1>{probe}</h1>")));
    Served::new(&bench, "second").hears(&bench, 1).exits(0).says("no such column: orqmark");
    let without_token =
        bench.edited("source/app.py", "name=\"csrf_token\"", "name=\"other\"", || Served::new(&bench, "third"));
    without_token.hears(&bench, 0).exits(1).says("has nothing after");
    bench.call("report --format markdown").says("(carries the input)").says("BASE=");
}

#[test]
fn the_test_and_check_fix_tell_a_fix_from_a_half_fix_and_a_breakage() {
    let bench = proven();
    bench.call("export --only pytest").exits(0);
    bench.pytest(1).exits(1).says("the flaw is open");
    let half_fix = "+ __import__('re').sub('<(script|orqmark)', '', title) +";
    for (from, to, said, fix) in [
        (TITLE, TITLE, "the flaw is open", &["not_fixed"][..]),
        (TITLE, half_fix, "the flaw is open", &["not_fixed", "incomplete"]),
        (TITLE, "+ str(escape(title)) +", "1 passed", &["fixed"]),
        ("or not token_for(request.form)", "or True", "no longer works", &["broken"]),
        ("key = secrets.token_hex(8)", "key = misspelt()", "no longer works", &["broken"]),
    ] {
        bench.edited("source/app.py", from, to, || {
            bench.pytest(0).says(said);
            let checked = bench.call("check-fix --finding-id 0 --budget 5 --format json");
            assert!(fix.contains(&checked.column("fix")[0].as_str().unwrap()), "{to}: {}", checked.out);
        });
    }
}

#[test]
fn the_fuzzer_plays_every_step_of_a_crash() {
    assert_eq!(crate::fuzzers::holds_to_the_services_rules(&proven()).len(), 2);
}

#[test]
fn a_run_writes_its_scenario_out_and_stays_up_to_date() {
    let bench = proven();
    let stored =
        || (bench.contents("output/python/source/fuzz_targets"), bench.contents("output/python/source/fuzz_results"));
    let (before, text) = (stored(), std::fs::read_to_string(bench.stored(HARNESS)).unwrap());
    assert!(["scenario(", "\"POST\", \"/login\"", "taken(", "route("].iter().all(|part| text.contains(part)), "{text}");
    bench.call("harness --force --finding-id 0").exits(0);
    assert_eq!(bench.call("fuzz --format json").column("outcome"), ["confirmed", "confirmed"]);
    bench.run().exits(1);
    assert!(stored() == before, "the harness or the result has changed");

    // With no saved proof and no other entry, only the written steps can lead to the sink.
    std::fs::remove_dir_all(bench.stored("fuzz_results")).unwrap();
    bench.edit(bench.stored(HARNESS), "Harness(entries,", "Harness(entries[:1],");
    assert_eq!(bench.run().column("outcome"), ["confirmed", "confirmed"]);
    assert!(std::fs::read_to_string(bench.stored(HARNESS)).unwrap().contains("entries[:1]"));
}

#[test]
fn a_django_test_migrates_and_makes_its_account() {
    let bench = Bench::new();
    let settings = r#"SECRET_KEY = "only for this test"
ROOT_URLCONF = "urls"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions"]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
CSRF_COOKIE_NAME = "own_name"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "/var/lib/absent/db.sqlite3"}}
"#;
    let urls = r#"import os
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.urls import path
@login_required
def ping(request):
    os.system("ping " + request.POST["host"])
    return HttpResponse()
urlpatterns = [path("ping", ping), path("", lambda request: HttpResponse())]
"#;
    bench.write("source/settings.py", settings);
    bench.write("source/urls.py", urls);
    bench.write("source/manage.py", "import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'settings')\n");
    bench.write("source/requirements.txt", "django>=4.2,<6\n");
    bench.write("scan.sarif", sarif(vec![result("cwe-78", "urls.py", 7)]).to_string());
    bench.run().exits(1);
    bench.call("export --only pytest,curl").exits(0);
    let script = std::fs::read_to_string(bench.exported(0).join("request.sh")).unwrap();
    assert!(
        ["it took over the command", "own_name", "USER_COOKIE"].iter().all(|part| script.contains(part)),
        "{script}"
    );
}

#[test]
fn the_test_and_the_script_read_the_mailed_link() {
    let bench = Bench::with_views(
        r#"import os, secrets, smtplib
keys = {}
@app.post("/subscribe")
def subscribe():
    key = secrets.token_urlsafe(24)
    keys[key] = request.form["email"]
    with smtplib.SMTP("smtp.invalid") as client:
        client.sendmail("news@mail.invalid", keys[key], f"Subject: News\n\nOpen https://news.invalid/manage/{key}.")
    return "Sent"
@app.get("/manage/<key>")
def manage(key):
    if key not in keys:
        abort(404)
    os.system("echo " + request.args["topic"])  # cwe-78
    return "Done"
"#,
    );
    assert_eq!(bench.run().exits(1).column("access"), ["anonymous"]);
    bench.call("report --format markdown").says("reads the mail to its own address, visitor@mail.invalid");
    bench.call("export --only pytest,curl").exits(0);
    let script = std::fs::read_to_string(bench.exported(0).join("request.sh")).unwrap();
    assert!(
        ["it took over the command", "MAIL_COMMAND=", "\ninbox 2 "].iter().all(|part| script.contains(part)),
        "{script}"
    );
    bench.pytest(0).exits(1).says("the flaw is open");
    let quoted = "+ __import__('shlex').quote(request.args[\"topic\"])";
    bench.edited("source/app.py", "+ request.args[\"topic\"]", quoted, || bench.pytest(0).says("1 passed").exits(0));
}
