//! What we know of particular packages: what they are imported as, and which releases broke old code.

use super::requirement::{Requirement, normalised};
use crate::lang::python::source::Project;

/// Packages that projects often import and forget to declare. Only these are guessed, since anyone can publish a name.
const KNOWN_IMPORTS: &str = "flask werkzeug jinja2 markupsafe requests httpx aiohttp urllib3 lxml ldap3 sqlalchemy mako \
    defusedxml bleach markdown pymysql jsonpickle dill elementpath flask_sqlalchemy flask_login flask_cors flask_wtf \
    flask_restful flask_migrate flask_bcrypt flask_jwt_extended flask_pymongo flask_socketio django fastapi starlette \
    uvicorn tornado bottle falcon quart pyramid waitress connexion graphene ariadne cryptography itsdangerous mock six \
    click bcrypt passlib pytz toml redis pymongo motor numpy pydantic marshmallow wtforms jsonschema aiosqlite aiofiles faker \
    dateutil=python-dateutil Crypto=pycryptodome rest_framework=djangorestframework fastapi=python-multipart yaml=pyyaml \
    jwt=pyjwt dotenv=python-dotenv bs4=beautifulsoup4 PIL=pillow psycopg2=psycopg2-binary MySQLdb=mysqlclient \
    strawberry=strawberry-graphql";
/// These are installed only once a start has failed for want of them.
const KNOWN_ON_DEMAND: &str = "packaging typing_extensions importlib_metadata tzdata greenlet email_validator gunicorn \
    gevent eventlet attr=attrs psycopg=psycopg-binary OpenSSL=pyopenssl cgi=legacy-cgi ldap=python-ldap \
    factory=factory-boy";

/// Servers that we stand in for, and tools for developers.
const TOOLS: &str = "uwsgi pyuwsgi uwsgitop gunicorn mod-wsgi supervisor pip wheel twine build tox nox coverage coveralls \
    pytest flake8 pylint black isort mypy ruff bandit pre-commit sphinx mkdocs ipython ipdb pip-tools";

/// Plugins of pytest that order, repeat, measure or report on tests, or drive a browser. No test needs one to send a request.
const IDLE_PLUGINS: &str = "cov xdist parallel forked split randomly random-order rerunfailures timeout socket sugar html \
    clarity icdiff instafail watch watcher testmon profiling runner flake8 pylint black isort mypy ruff pep8 pycodestyle \
    playwright selenium splinter github-actions-annotate-failures";

/// A package that cannot be as new as this needs these too, and does not say so. The first row that fits counts.
const COMPANIONS: &[(&str, &str, &str)] = &[
    ("flask", "1", "werkzeug<1 jinja2<3 markupsafe<2.1 itsdangerous<2"),
    ("flask", "2", "werkzeug<2 jinja2<3 markupsafe<2.1 itsdangerous<2"),
    ("flask", "2.2", "werkzeug<2.3"),
    ("flask", "3", "werkzeug<3"),
    ("flask-sqlalchemy", "2.5", "sqlalchemy<1.4"),
    ("flask-sqlalchemy", "3", "sqlalchemy<2"),
    ("flask-admin", "1.5.9", "wtforms<3"),
    ("jinja2", "3", "markupsafe<2.1"),
    ("connexion", "3", "flask<2.3 werkzeug<2.3"),
];
/// What our drivers and stand-ins need beside a package. The checkout's age does not hold these back.
const FOR_STAND_INS: &[(&str, &str)] = &[
    ("connexion", "flask a2wsgi"),
    ("pymongo", "mongomock"),
    ("flask-pymongo", "mongomock"),
    ("mongoengine", "mongomock"),
    ("motor", "mongomock mongomock-motor"),
    ("asyncpg", "aiosqlite"),
    ("aiomysql", "aiosqlite"),
];
/// Only a requirement with no upper limit allows this release.
const UNREACHED: &str = "9999";

/// Releases before these use what Python has since removed.
const FIRST_MODERN: &[(&str, &str)] = &[
    ("django", "3"),
    ("flask", "1.1"),
    ("jinja2", "2.11"),
    ("aiohttp", "3.7"),
    ("tornado", "6"),
    ("sqlalchemy", "1.3"),
];

/// Each module, and its package.
fn pairs(list: &'static str) -> impl Iterator<Item = (&'static str, String)> {
    let entries = list.split_ascii_whitespace().map(|entry| entry.split_once('=').unwrap_or((entry, entry)));
    entries.map(|(module, package)| (module, normalised(package)))
}

pub fn undeclared(project: &Project) -> Vec<String> {
    pairs(KNOWN_IMPORTS)
        .filter(|(module, _)| project.imports_from_outside(module))
        .map(|(_, package)| package)
        .collect()
}

pub fn known_names() -> impl Iterator<Item = String> {
    pairs(KNOWN_IMPORTS).chain(pairs(KNOWN_ON_DEMAND)).map(|(_, package)| package)
}

/// The names that a package is likely to be imported by, in lower case.
pub fn modules_of(package: &str) -> Vec<String> {
    let known = pairs(KNOWN_IMPORTS).chain(pairs(KNOWN_ON_DEMAND));
    let known =
        known.filter(|(module, name)| name == package && *module != "fastapi").map(|(module, _)| module.to_lowercase());
    let stem = ["-binary", "-python", "-py"].iter().find_map(|end| package.strip_suffix(end)).unwrap_or(package);
    let short = ["python3-", "python-", "django-", "py-", "py"].iter().find_map(|start| stem.strip_prefix(start));
    let guessed = [stem].into_iter().chain(short).flat_map(|name| [name.replace('-', "_"), name.replace('-', "")]);
    known.chain(guessed).collect()
}

/// `module` may also be the name of a distribution whose metadata was asked for.
pub fn may_provide(package: &str, module: &str) -> bool {
    let top = module.split('.').next().unwrap_or(module).to_lowercase();
    normalised(module) == package || modules_of(package).contains(&top)
}

pub fn is_same_code(one: &str, other: &str) -> bool {
    one.trim_end_matches("-binary") == other.trim_end_matches("-binary")
}

pub fn is_idle_tool(package: &str, project: &Project) -> bool {
    let is_tool = |tool: &str| package == tool || (tool.len() > 5 && package.starts_with(&format!("{tool}-")));
    let is_imported = modules_of(package).iter().any(|module| project.imports_from_outside(module));
    // uWSGI's module exists only inside its server.
    TOOLS.split_ascii_whitespace().any(is_tool) && (!is_imported || package.contains("uwsgi"))
}

pub fn is_needed_plugin(package: &str) -> bool {
    package.strip_prefix("pytest-").is_some_and(|name| IDLE_PLUGINS.split_ascii_whitespace().all(|idle| idle != name))
}

/// Gives the names that were added for our own sake.
pub fn add_companions(requirements: &mut Vec<Requirement>, is_locked: impl Fn(&str) -> bool) -> Vec<String> {
    let mut settled: Vec<&str> = Vec::new();
    for (name, release, companions) in COMPANIONS {
        if settled.contains(name) || !requirements.iter().any(|one| is_before(one, name, release)) {
            continue;
        }
        settled.push(name);
        for companion in companions.split(' ').filter_map(Requirement::parse).filter(|one| !is_locked(&one.name)) {
            match requirements.iter_mut().find(|one| one.name == companion.name) {
                Some(declared) if !has_both_limits(declared) => declared.limit(&companion.versions),
                Some(_) => {}
                None => requirements.push(companion),
            }
        }
    }
    let mut added = Vec::new();
    for (name, needed) in FOR_STAND_INS.iter().flat_map(|(name, all)| all.split(' ').map(move |one| (*name, one))) {
        let has = |name: &str| requirements.iter().any(|one| one.name == name);
        if has(name) && !has(needed) {
            requirements.push(Requirement::any(needed));
            added.extend((needed != "flask").then(|| needed.to_owned()));
        }
    }
    added
}

fn has_both_limits(requirement: &Requirement) -> bool {
    requirement.is_below(UNREACHED) && !requirement.versions.split(',').all(|part| part.starts_with('<'))
}

pub fn is_dated(requirements: &[Requirement]) -> bool {
    requirements.iter().any(|one| FIRST_MODERN.iter().any(|(name, release)| is_before(one, name, release)))
}

/// One with a marker is often for an interpreter that is not ours.
fn is_before(requirement: &Requirement, name: &str, release: &str) -> bool {
    requirement.name == name && requirement.marker.is_empty() && requirement.is_below(release)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn completed(lines: &str) -> (String, bool) {
        let mut all: Vec<_> = lines.split(' ').filter_map(Requirement::parse).collect();
        add_companions(&mut all, |name| name == "itsdangerous");
        (all.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "), is_dated(&all))
    }

    #[test]
    fn an_old_release_gets_its_companions_unless_the_project_has_chosen() {
        assert_eq!(completed("flask<2 jinja2"), ("flask<2 jinja2<3 werkzeug<2 markupsafe<2.1".into(), false));
        assert_eq!(completed("flask==3.0 django~=1.9.6"), ("flask==3.0 django~=1.9.6".into(), true));
        assert_eq!(completed("flask==2.1.* werkzeug==2.0.1").0, "flask==2.1.* werkzeug==2.0.1");
    }

    #[test]
    fn a_module_is_matched_to_the_package_that_it_is_named_after() {
        for (package, module) in
            [("python-ldap", "ldap.filter"), ("django-cors-headers", "corsheaders"), ("pyyaml", "yaml")]
        {
            assert!(may_provide(package, module), "{package}");
        }
        assert!(!may_provide("python-multipart", "fastapi") && !may_provide("flask-login", "login"));
    }
}
