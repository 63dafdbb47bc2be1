//! `oraculum up`: how an application is found, started, checked and repaired.

use serde_json::Value;

use crate::support::{Bench, Ran, result, sarif};

const UP: &str = "up --source source --format json";
const HEAD: &str = "import os\nfrom flask import Flask, request\napp = Flask(__name__)\n";
const VIEW: &str = "@app.get('/')\ndef home():\n    os.system('echo ' + request.args.get('q', ''))\n    return 'ok'\n";

fn project(files: &[(&str, &str)]) -> Bench {
    let bench = Bench::new();
    bench.write("source/requirements.txt", "flask");
    let mut flagged = Vec::new();
    for (file, text) in files {
        bench.write(&format!("source/{file}"), text);
        let lines = text.lines().zip(1..).filter(|(line, _)| line.contains("os.system("));
        flagged.extend(lines.map(|(_, line)| result("cwe-78", file, line)));
    }
    bench.write("scan.sarif", sarif(flagged).to_string());
    bench
}

fn applications(ran: Ran) -> Vec<Value> {
    serde_json::from_str::<Value>(&ran.out).unwrap()["applications"].as_array().unwrap().clone()
}

#[test]
fn the_dockerfiles_command_is_followed_through_its_script_with_its_environment_and_volumes() {
    let script = "#!/bin/sh\nset -e\nif [ -z \"$SKIP\" ]; then python prepare.py; fi\nexec gunicorn -b :$PORT \"shop:make('${MODE:-x}')\"\n";
    let shop = "import os, flask\ndef make(mode):\n    assert mode == 'real'\n    app = flask.Flask('shop')\n    \
                app.route('/')(lambda: open(os.environ['DATA'] + '/greeting').read())\n    return app\n";
    let bench = project(&[
        (
            "Dockerfile",
            "FROM base\nWORKDIR /srv/shop\nCOPY . .\nENV DATA=/data MODE=real PORT=80\nVOLUME /data\nCMD [\"./start.sh\"]\n",
        ),
        ("start.sh", script),
        ("prepare.py", "open('/data/greeting', 'w').write('hello')\n"),
        ("shop.py", shop),
    ]);
    for _cold_then_warm in 0..2 {
        let up = &applications(bench.call(UP).exits(0).says("`python prepare.py` has been run"))[0];
        assert_eq!([&up["why"], &up["route_table"][0]], ["Dockerfile starts it so", "GET /"]);
        assert_eq!(
            [&up["up"], &up["routes"], &up["answers"][0]["status"]],
            [&Value::from(true), &1.into(), &200.into()]
        );
    }
}

#[test]
fn middleware_round_the_application_is_not_skipped() {
    let wsgi = "from shop import app\ndef application(environ, start_response):\n    environ['QUERY_STRING'] = ''\n    \
                return app(environ, start_response)\n";
    let bench = project(&[("shop.py", &format!("{HEAD}{VIEW}")), ("wsgi.py", wsgi)]);
    assert_eq!(bench.run().column("outcome"), ["not_reproduced"]);
    std::fs::remove_file(bench.path("source/wsgi.py")).unwrap();
    assert_eq!(bench.run().column("outcome"), ["confirmed"]);
}

#[test]
fn production_settings_beat_those_that_manage_py_chooses() {
    let choose = |name: &str| format!("import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'web.{name}')\n");
    let base = "SECRET_KEY = 'x'\nROOT_URLCONF = 'web.urls'\n";
    let urls = "import os\nfrom django.conf import settings\nfrom django.http import HttpResponse\nfrom django.urls import path\n\
                def home(request):\n    if settings.HAS_CONSOLE:\n        os.system('echo ' + request.GET.get('q', ''))\n    \
                return HttpResponse()\nurlpatterns = [path('', home)]\n";
    let bench = project(&[
        ("requirements.txt", "django"),
        (
            "manage.py",
            &(choose("dev")
                + "from django.core.management import execute_from_command_line\nexecute_from_command_line()\n"),
        ),
        ("web/__init__.py", ""),
        (
            "web/wsgi.py",
            &(choose("prod")
                + "from django.core.wsgi import get_wsgi_application\napplication = get_wsgi_application()\n"),
        ),
        ("web/base.py", base),
        ("web/dev.py", "from .base import *\nHAS_CONSOLE = True\n"),
        ("web/prod.py", "from .base import *\nHAS_CONSOLE = False\n"),
        ("web/urls.py", urls),
    ]);
    assert_eq!(bench.run().column("outcome"), ["not_reached"]);
}

#[test]
fn each_kind_of_lack_is_repaired_and_listed() {
    let needy = "import six, undeclared_metrics, settings\nPORT = int(os.environ['MAIL_PORT'])\nos.makedirs('/uploads/shop')\n\
                 open('logs/shop.log', 'a')\ndef later(value: NotYetDefined): pass\n";
    let bench = project(&[("shop.py", &format!("{HEAD}{needy}{VIEW}")), ("settings.example.py", "")]);
    bench
        .call("up --source source")
        .exits(0)
        .says("the module undeclared_metrics, so it is a stub")
        .says("settings.py is a copy of settings.example.py")
        .says("MAIL_PORT is set, to a made-up value")
        .says("empty folders in scratch: /uploads")
        .says("the folder logs exists")
        .says("1 of 1 application up");
    bench.run().exits(1).says("MAIL_PORT");
}

#[test]
fn a_console_script_is_asked_to_initialise_and_to_serve() {
    let command_line = "import argparse, pathlib\ndef main():\n    parser = argparse.ArgumentParser()\n    \
        parser.add_argument('verb', choices=['export', 'init', 'serve'])\n    if parser.parse_args().verb == 'init':\n        \
        return pathlib.Path.home().joinpath('ready').touch()\n    assert pathlib.Path.home().joinpath('ready').exists()\n    \
        from .web import app\n    app.run()\n";
    let bench = project(&[
        ("pyproject.toml", "[project]\nname = 'shop'\nscripts = { shop = 'shop.cli:main' }\n"),
        ("src/shop/__init__.py", "import importlib.metadata\nimportlib.metadata.version('shop')\n"),
        ("src/shop/cli.py", command_line),
        ("src/shop/web.py", &format!("{HEAD}{VIEW}")),
    ]);
    assert_eq!(applications(bench.call(UP).exits(0).says("`shop init` has been run"))[0]["entry"], "shop serve");
}

#[test]
fn an_application_that_refuses_root_and_names_its_initialiser_starts() {
    let command_line = "import os, pathlib, sys\nREADY = pathlib.Path.home() / 'ready'\ndef init():\n    READY.touch()\n\
        def main():\n    if os.geteuid() == 0:\n        sys.exit('never run this as root')\n    if not READY.exists():\n        \
        sys.exit('no state yet; use shop-init first')\n    from .web import app\n    app.run()\n";
    let scripts = "scripts = { shop-server = 'shop.cli:main', shop-init = 'shop.cli:init' }";
    let bench = project(&[
        ("pyproject.toml", &format!("[project]\nname = 'shop'\n{scripts}\n")),
        ("shop/__init__.py", ""),
        ("shop/cli.py", command_line),
        ("shop/web.py", &format!("{HEAD}{VIEW}")),
    ]);
    assert_eq!(applications(bench.call(UP).exits(0).says("`shop-init` has been run"))[0]["entry"], "shop-server");
}

#[test]
fn a_sample_in_another_folder_and_a_variable_that_no_error_names_are_found() {
    let needy = "import configparser\nsettings = configparser.ConfigParser()\nsettings.read_file(open('shop.cfg'))\n\
                 TITLE = settings['site']['title']\nADDRESS = os.environ.get('DATABASE_URL')\n\n\n\
                 import sqlalchemy\nsqlalchemy.create_engine(ADDRESS)\n";
    let bench = project(&[
        ("requirements.txt", "flask\nsqlalchemy\n"),
        ("shop.py", &format!("{HEAD}{needy}{VIEW}")),
        ("share/shop.sample.cfg", "[site]\ntitle = Shop\n"),
    ]);
    bench.call(UP).exits(0).says("shop.cfg is a copy of share/shop.sample.cfg").says("DATABASE_URL is set");
}

#[test]
fn several_applications_each_get_their_own_findings_and_vendored_code_is_none() {
    let (first, second) = (format!("{HEAD}{VIEW}"), format!("{HEAD}{}", VIEW.replace("'/'", "'/second'")));
    let bench = project(&[("first/app.py", &first), ("second/app.py", &second), ("vendor/other/app.py", HEAD)]);
    let entries: Vec<_> = applications(bench.call(UP).exits(0)).iter().map(|one| one["entry"].clone()).collect();
    assert_eq!(entries, ["first/app.py:app", "second/app.py:app"]);
    let ways: Vec<_> = bench.run().column("violations").iter().map(|all| all[0]["entry"].clone()).collect();
    assert_eq!(ways, ["GET /", "GET /second"]);
}

#[test]
fn a_failure_is_told_once_with_its_traceback_its_log_and_a_way_out() {
    let broken =
        "def connect():\n    print('connecting')\n    raise RuntimeError('the licence has run out')\nconnect()\n";
    let views = format!("{VIEW}{}", VIEW.replace("'/'", "'/other'").replace("home", "other"));
    let bench = project(&[("shop.py", &format!("{HEAD}{broken}{views}"))]);
    let down = &applications(bench.call(UP).exits(2))[0];
    assert_eq!(down["reason"], "RuntimeError: the licence has run out at shop.py:6");
    assert_eq!(down["failure"]["log"], "connecting");
    bench
        .call("up --source source")
        .exits(2)
        .says("line 7, in <module>")
        .says("line 6, in connect")
        .says("oraculum.toml");
    let report = bench.call("run scan.sarif --source source").exits(2).says("2 findings: `shop.py:app` did not start");
    assert_eq!(report.out.matches("the licence has run out").count(), 1);
}

#[test]
fn an_application_that_answers_nothing_is_not_up() {
    let failing = project(&[("shop.py", &format!("{HEAD}@app.get('/')\ndef home():\n    return 1 / 0\n"))]);
    failing.call(UP).exits(2).says("GET / failed: ZeroDivisionError");
    project(&[("shop.py", HEAD)]).call(UP).exits(2).says("it has no routes");
    project(&[("tool.py", "")]).call(UP).exits(2).says("no Dockerfile");
}

#[test]
fn the_command_the_interpreter_and_the_call_limit_are_settings() {
    let slow = VIEW.replace("    os.system", "    import time; time.sleep(1.5)\n    os.system");
    let bench = project(&[("shop.py", &format!("{HEAD}{slow}"))]);
    bench.write("source/oraculum.toml", "command = 'gunicorn shop:app'\ncall_seconds = 0.5\n");
    bench.call(UP).exits(2).says("oraculum.toml starts it so").says("waited more than 0.5 s");
    bench.write("source/oraculum.toml", "python = '3.99'\n");
    bench.call(UP).exits(2).says("asks for Python 3.99");
}

#[test]
fn a_serving_command_gets_the_arguments_that_it_insists_on() {
    let by_argparse = "import argparse\ndef main():\n    parser = argparse.ArgumentParser()\n    \
        serve = parser.add_subparsers().add_parser('serve')\n    serve.add_argument('folder')\n    \
        serve.add_argument('--port', type=int, required=True)\n    start(parser.parse_args().folder)\n";
    let by_click = "import click\nmain = click.Group()\n@main.command()\n\
        @click.argument('folder', type=click.Path(exists=True))\ndef serve(folder):\n    start(folder)\n";
    let start = "import os, flask\ndef start(folder):\n    app = flask.Flask('shelf')\n    \
        app.route('/')(lambda: str(os.listdir(folder)))\n    app.run()\n";
    let manifest =
        "[project]\nname = 'shelf'\nversion = '1'\ndependencies = ['flask']\n[project.scripts]\nshelf = 'shelf:main'\n";
    for parser in [by_argparse, by_click] {
        let bench = project(&[("pyproject.toml", manifest), ("shelf.py", &format!("{start}{parser}"))]);
        let up = &applications(bench.call(UP).exits(0))[0];
        assert_eq!([&up["entry"], &up["answers"][0]["status"]], [&Value::from("shelf serve"), &200.into()]);
    }
}

#[test]
fn an_application_starts_from_its_paste_file_with_a_value_that_it_splits() {
    let shop = "import os, flask\nLOGIN = os.environ['LOGIN']\nname, password = LOGIN.split(':')\n\
        def make(shared, **settings):\n    app = flask.Flask('shop')\n    \
        app.route('/')(lambda: settings['greeting'])\n    return app\n";
    let bench = project(&[
        ("requirements.txt", "flask\nPasteDeploy"),
        ("production.ini", "[app:main]\nuse = call:shop:make\ngreeting = hello\n"),
        ("shop.py", shop),
    ]);
    let up = &applications(bench.call(UP).exits(0).says("LOGIN is set, to a made-up value"))[0];
    assert_eq!(up["why"], "production.ini describes it for PasteDeploy");
    assert_eq!(up["answers"][0]["status"], 200);
}

#[test]
fn a_module_of_a_package_does_not_hide_the_library_that_it_is_named_after() {
    let optional = "try:\n    import colours\nexcept ImportError:\n    colours = None\nassert colours is None\n";
    let bench = project(&[
        ("shop/__init__.py", ""),
        ("shop/colours/__init__.py", ""),
        ("shop/themes.py", optional),
        ("shop/web.py", &format!("from shop import themes\n{HEAD}{VIEW}")),
    ]);
    assert_eq!(bench.run().column("outcome"), ["confirmed"]);
}

#[test]
fn a_module_does_not_stand_for_the_missing_library_that_it_is_named_after() {
    let bench = project(&[
        ("shop/__init__.py", ""),
        ("shop/no_such_queue.py", "from no_such_queue import Queue\n"),
        ("shop/web.py", &format!("from shop import no_such_queue\n{HEAD}{VIEW}")),
    ]);
    bench.call(UP).exits(0).says("no package provides the module no_such_queue");
}

#[test]
fn a_folder_of_installed_packages_holds_no_application_whatever_it_is_called() {
    let bench = project(&[
        ("libs/first-1.dist-info/METADATA", ""),
        ("libs/second-1.dist-info/METADATA", ""),
        ("libs/flask/__init__.py", "class Flask:\n    pass\n"),
        ("libs/first/wsgi.py", &format!("{HEAD}{VIEW}")),
        ("shop.py", &format!("{HEAD}{VIEW}")),
    ]);
    let found = applications(bench.call(UP).exits(0));
    assert_eq!(found.iter().map(|one| &one["entry"]).collect::<Vec<_>>(), ["shop.py:app"]);
    assert_eq!(found[0]["tried"], serde_json::json!([]));
}

#[test]
fn statements_that_set_a_database_server_up_are_passed_over() {
    let sets_up = "import sqlalchemy\nwith sqlalchemy.create_engine('mysql://db.invalid').connect() as server:\n    \
        server.execute(sqlalchemy.text('CREATE DATABASE IF NOT EXISTS shop'))\n";
    let bench = project(&[("requirements.txt", "flask\nsqlalchemy"), ("shop.py", &format!("{sets_up}{HEAD}{VIEW}"))]);
    bench.call(UP).exits(0).says("such as CREATE DATABASE, do nothing");
}

#[test]
fn aiohttp_is_taken_from_its_handler_and_its_start_up_is_part_of_the_start() {
    let shop = "import asyncio, os, socket\nfrom aiohttp import web\nasync def look_for_twin(app):\n    \
        assert socket.socket().connect_ex(('127.0.0.1', 3080)), 'it runs already'\n\
        async def home(request):\n    os.system('echo ' + request.query.get('q', ''))\n    return web.Response()\n\
        class Server:\n    def run(self):\n        app, loop = web.Application(), asyncio.new_event_loop()\n        \
        asyncio.set_event_loop(loop)\n        app.router.add_get('/', home)\n        app.on_startup.append(look_for_twin)\n        \
        loop.run_until_complete(loop.create_server(app.make_handler(), '127.0.0.1', 3080))\n        loop.run_forever()\n\
        if __name__ == '__main__':\n    Server().run()\n";
    let bench = project(&[("requirements.txt", "aiohttp"), ("shop.py", shop)]);
    assert_eq!(bench.run().column("outcome"), ["confirmed"]);
}

#[test]
fn a_cache_that_memory_replaces_still_lends_its_connection_to_redis() {
    let settings = "ROOT_URLCONF = 'urls'\nCACHES = {'default': {'BACKEND': 'django_redis.cache.RedisCache'}}\n";
    let urls = "import django_redis\nfrom django.http import HttpResponse\nfrom django.urls import path\n\
        store = django_redis.get_redis_connection('default')\n\
        urlpatterns = [path('', lambda request: HttpResponse(status=200 + store.incr('visits')))]\n";
    let bench = project(&[("requirements.txt", "django\ndjango-redis"), ("settings.py", settings), ("urls.py", urls)]);
    assert_eq!(applications(bench.call(UP).exits(0))[0]["answers"][0]["status"], 201);
}

#[test]
fn an_application_is_known_by_any_base_of_its_class() {
    let head = HEAD.replace(
        "app = Flask",
        "class Plugins:\n    pass\nclass Base(Plugins, Flask):\n    pass\nclass Shop(Base):\n    pass\napp = Shop",
    );
    assert_eq!(project(&[("shop.py", &format!("{head}{VIEW}"))]).run().column("detail"), ["proved"]);
}

#[test]
fn a_proof_says_that_its_request_set_the_database_session_up_in_vain() {
    let engine = "import sqlalchemy\nengine = sqlalchemy.create_engine('postgresql://db.invalid')\n";
    let view =
        VIEW.replace("    os.system", "    engine.connect().execute(sqlalchemy.text('SET ROLE guest'))\n    os.system");
    let bench = project(&[("requirements.txt", "flask\nsqlalchemy"), ("shop.py", &format!("{engine}{HEAD}{view}"))]);
    assert!(bench.run().column("violations")[0][0]["assumptions"].to_string().contains("its session up"));
}

#[test]
fn a_file_outside_any_application_may_count_on_lazy_annotations() {
    let bench = Bench::with_module("import os, shapes\ndef run(word: str):\n    os.system('echo ' + word)\n");
    bench.write("source/registry.py", "names = []\n");
    let shapes = "import registry\nregistry.names.append(1)\ndef area(shape: Square): pass\nclass Square: pass\n\
                  assert registry.names == [1]\n";
    bench.write("source/shapes.py", shapes);
    bench.run().exits(1).says("annotations are not evaluated");
}
