//! What we know of particular packages: which are imported undeclared, and which releases broke old code.

use pep440_rs::{Version, VersionSpecifiers};

use super::requirements::Requirement;
use crate::source::Project;

/// Packages that projects often import and forget to declare. Only these are guessed, since anyone can publish a name.
const KNOWN_IMPORTS: &str = "flask werkzeug jinja2 markupsafe requests httpx aiohttp urllib3 lxml ldap3 sqlalchemy mako \
    defusedxml bleach markdown pymysql jsonpickle dill elementpath flask_sqlalchemy flask_login flask_cors flask_wtf \
    flask_restful flask_migrate flask_bcrypt flask_jwt_extended flask_pymongo flask_socketio django fastapi starlette \
    uvicorn tornado bottle falcon quart pyramid waitress connexion graphene ariadne cryptography itsdangerous mock six \
    click bcrypt passlib pytz toml redis pymongo motor numpy pydantic marshmallow wtforms jsonschema aiosqlite aiofiles faker \
    dateutil=python-dateutil Crypto=pycryptodome rest_framework=djangorestframework fastapi=python-multipart yaml=pyyaml \
    jwt=pyjwt dotenv=python-dotenv bs4=beautifulsoup4 PIL=pillow psycopg2=psycopg2-binary MySQLdb=mysqlclient \
    strawberry=strawberry-graphql";

/// Releases that broke much code, each with the day that it came out.
const BREAKS: &[(&str, &[(&str, &str)])] = &[
    ("flask", &[("2", "2021-05-11"), ("2.3", "2023-04-25")]),
    ("flask-sqlalchemy", &[("3", "2022-10-04")]),
    ("sqlalchemy", &[("2", "2023-01-26")]),
    ("django", &[("3", "2019-12-02"), ("4", "2021-12-07"), ("5", "2023-12-04")]),
    ("pyjwt", &[("2", "2020-12-22")]),
    ("pyyaml", &[("6", "2021-10-13")]),
    ("pydantic", &[("2", "2023-06-30")]),
    ("connexion", &[("3", "2023-11-02")]),
    ("graphene", &[("3", "2021-11-13")]),
];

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
    ("connexion", ANY, "flask a2wsgi"),
    // Our stand-ins need these.
    ("pymongo", ANY, "mongomock"),
    ("flask-pymongo", ANY, "mongomock"),
    ("mongoengine", ANY, "mongomock"),
    ("motor", ANY, "mongomock mongomock-motor"),
    ("asyncpg", ANY, "aiosqlite"),
    ("aiomysql", ANY, "aiosqlite"),
];
const ANY: &str = "";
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

pub fn undeclared(project: &Project) -> Vec<String> {
    let known = KNOWN_IMPORTS.split_ascii_whitespace().map(|entry| entry.split_once('=').unwrap_or((entry, entry)));
    known.filter(|(import, _)| project.imports_from_outside(import)).map(|(_, package)| package.to_owned()).collect()
}

/// Limits what has no upper limit to the releases of that day, and gives the limits.
pub fn hold_back(requirements: &mut [Requirement], day: &str) -> Vec<String> {
    let mut limits = Vec::new();
    for requirement in requirements.iter_mut().filter(|one| !one.is_below(UNREACHED)) {
        let breaks = BREAKS.iter().filter(|(name, _)| *name == requirement.name).flat_map(|(_, breaks)| *breaks);
        if let Some((release, _)) = breaks.into_iter().find(|(_, released)| day < *released) {
            requirement.limit(&format!("<{release}"));
            limits.push(format!("{}<{release}", requirement.name));
        }
    }
    limits
}

pub fn add_companions(requirements: &mut Vec<Requirement>) {
    let mut settled: Vec<&str> = Vec::new();
    for (name, release, companions) in COMPANIONS {
        let fits = |one: &Requirement| one.name == *name && (*release == ANY || one.is_below(release));
        if settled.contains(name) || !requirements.iter().any(fits) {
            continue;
        }
        settled.push(name);
        for companion in companions.split(' ').filter_map(Requirement::parse) {
            match requirements.iter_mut().find(|one| one.name == companion.name) {
                Some(declared) if !declared.is_pinned() => declared.limit(&companion.versions),
                Some(_) => {}
                None => requirements.push(companion),
            }
        }
    }
}

pub fn is_dated(requirements: &[Requirement]) -> bool {
    requirements.iter().any(|one| FIRST_MODERN.iter().any(|(name, release)| one.name == *name && one.is_below(release)))
}

impl Requirement {
    /// Whether no release from this one on would do.
    fn is_below(&self, release: &str) -> bool {
        let Ok((allowed, release)) =
            self.versions.parse::<VersionSpecifiers>().map(|all| (all, release.parse::<Version>()))
        else {
            return false;
        };
        let is_limit = |one: &pep440_rs::VersionSpecifier, release: &Version| {
            let is_floor = one.operator().to_string().starts_with(['>', '!']);
            !is_floor && one.version() <= release && !one.contains(release)
        };
        release.is_ok_and(|release| allowed.iter().any(|one| is_limit(one, &release)))
    }

    /// Whether it has a limit on both sides, so that the project has made its choice.
    fn is_pinned(&self) -> bool {
        self.is_below(UNREACHED) && !self.versions.split(',').all(|part| part.trim().starts_with('<'))
    }

    fn limit(&mut self, versions: &str) {
        if self.versions.split(',').any(|part| part == versions) {
            return;
        }
        let parts = [self.versions.as_str(), versions];
        self.versions = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(",");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn completed(lines: &str, day: &str) -> (String, bool) {
        let mut all: Vec<_> = lines.split(' ').filter_map(Requirement::parse).collect();
        hold_back(&mut all, day);
        add_companions(&mut all);
        (all.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "), is_dated(&all))
    }

    #[test]
    fn an_old_checkout_gets_the_releases_of_its_time() {
        let old = "flask>=1,<2 jinja2<3 werkzeug<2 markupsafe<2.1 itsdangerous<2";
        let both_limits = "flask-sqlalchemy==2.2 sqlalchemy<2,<1.4";
        assert_eq!(completed("flask-sqlalchemy==2.2 sqlalchemy", "2018-01-01").0, both_limits);
        assert_eq!(completed("flask>=1 jinja2", "2020-01-01"), (old.into(), false));
        assert_eq!(completed("flask jinja2", "2026-01-01"), ("flask jinja2".into(), false));
    }

    #[test]
    fn a_pin_is_kept_whatever_the_day() {
        assert_eq!(completed("flask==3.0 django~=1.9.6", "2010-01-01"), ("flask==3.0 django~=1.9.6".into(), true));
        assert_eq!(completed("flask==2.1.* werkzeug==2.0.1", "2026-01-01").0, "flask==2.1.* werkzeug==2.0.1");
    }
}
