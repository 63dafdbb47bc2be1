//! Finds the web applications of a checkout, and which of them serves a file.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::callers::callers;
use super::module::{Call, MODULE_SCOPE, Module, Scope, ScopeKind, last_name};
use super::project::{Definition, Project, is_test};
use super::references::{is_aside, is_vendored};

/// The runtime takes whatever the script hands to a server.
const SCRIPT: &str = "__main__";
/// The setting that marks Django's settings module, by which the runtime knows one too.
const DJANGO_SETTINGS: &str = "ROOT_URLCONF";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framework {
    Flask,
    Django,
    Asgi,
    Aiohttp,
    Tornado,
    HttpServer,
    Quart,
    Bottle,
    Falcon,
    Pyramid,
    Connexion,
    Wsgi,
    /// Known only by the server that it is handed to.
    Other,
}

/// Each with the packages that its views import, and the classes that make an application.
const FRAMEWORKS: &[(Framework, &str, &str)] = &[
    (Framework::Flask, "flask", "flask.Flask flask.app.Flask apiflask.APIFlask flask_api.FlaskAPI"),
    (Framework::Django, "django rest_framework channels", "django.conf.settings.configure"),
    (Framework::Asgi, "fastapi starlette", "fastapi.FastAPI starlette.applications.Starlette"),
    (Framework::Aiohttp, "aiohttp.web aiohttp_jinja2", "aiohttp.web.Application"),
    (Framework::Tornado, "tornado", "tornado.web.Application"),
    (Framework::HttpServer, "http.server", ""),
    (Framework::Quart, "quart", "quart.Quart"),
    (Framework::Bottle, "bottle", "bottle.Bottle bottle.run"),
    (Framework::Falcon, "falcon", "falcon.App falcon.API falcon.asgi.App"),
    (Framework::Pyramid, "pyramid", "pyramid.config.Configurator().make_wsgi_app"),
    (Framework::Connexion, "connexion", "connexion.App connexion.FlaskApp connexion.AsyncApp"),
];

/// Calls that serve whatever application they are given, and the applications of frameworks that have no driver.
const SERVERS: &str = "uvicorn.run uvicorn.Server waitress.serve hypercorn.asyncio.serve werkzeug.serving.run_simple \
    werkzeug.run_simple wsgiref.simple_server.make_server gevent.pywsgi.WSGIServer eventlet.wsgi.server cheroot.wsgi.Server \
    cherrypy.quickstart cherrypy.tree.mount granian.Granian litestar.Litestar sanic.Sanic web.application";

#[derive(Debug)]
pub struct Application {
    framework: Framework,
    pub(super) module: usize,
    pub(super) name: String,
    is_factory: bool,
    /// For `app = create_app()`, the factory as `file.py:name`.
    pub(super) factory: Option<String>,
    /// The modules that importing it imports.
    pub(super) closure: HashSet<usize>,
}

impl Application {
    pub(super) fn reference(&self, project: &Project) -> String {
        format!("{}:{}", project.modules[self.module].file, self.name)
    }

    /// A function of the right form, or a call of a server, may belong to a helper.
    pub(super) fn is_only_a_guess(&self) -> bool {
        matches!(self.framework, Framework::Wsgi | Framework::HttpServer | Framework::Other)
    }
}

impl Project {
    /// The modules that may start a server when they are run, each with all that it imports. Shallow ones first.
    pub(super) fn scripts(&self) -> Vec<(usize, HashSet<usize>)> {
        let is_script = |module: &Module| {
            let is_runnable =
                module.file.ends_with("__main__.py") || module.constants.iter().any(|one| one.text == SCRIPT);
            is_runnable && !is_test(&module.file) && !is_vendored(self, &module.file)
        };
        let found = self.modules.iter().enumerate().filter(|(_, module)| is_script(module));
        let mut scripts: Vec<_> = found.map(|(index, _)| (index, closure(self, index))).collect();
        scripts
            .sort_by_key(|(index, closure)| (self.modules[*index].file.matches('/').count(), Reverse(closure.len())));
        scripts
    }
}

impl Framework {
    pub fn used_in(module: &Module) -> Option<Self> {
        let imports = |package: &str| {
            module
                .imports
                .iter()
                .any(|name| name.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
        };
        FRAMEWORKS.iter().find(|(_, packages, _)| packages.split(' ').any(imports)).map(|(framework, ..)| *framework)
    }

    /// A function that is itself an application.
    pub fn of_callable(scope: &Scope) -> Option<Self> {
        match scope.parameters.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [_, "start_response"] => Some(Self::Wsgi),
            ["scope", "receive", "send"] => Some(Self::Asgi),
            _ => None,
        }
    }

    /// A method or inner function that every request to some application may pass through.
    pub fn is_middleware(scope: &Scope) -> bool {
        let names: Vec<_> = scope.parameters.iter().map(String::as_str).collect();
        let has_form = matches!(names[..], [.., _, "start_response"] | [.., "scope", "receive", "send"]);
        has_form && scope.parent != MODULE_SCOPE
    }
}

pub fn applications(project: &Project) -> Vec<Application> {
    let mut found = Vec::new();
    for (index, module) in project.modules.iter().enumerate().filter(|(_, module)| !is_vendored(project, &module.file))
    {
        let mut add = |framework, module: usize, name: &str, is_factory, factory| {
            found.push(Application {
                framework,
                module,
                name: name.to_owned(),
                is_factory,
                factory,
                closure: closure(project, module),
            });
        };
        if module.bindings.contains_key(&(MODULE_SCOPE, DJANGO_SETTINGS.to_owned())) {
            add(Framework::Django, index, DJANGO_SETTINGS, false, None);
        }
        for scope in module.scopes.iter().skip(1).filter(|scope| scope.parent == MODULE_SCOPE) {
            let is_handler =
                scope.kind == ScopeKind::Class && scope.bases.iter().any(|base| base.ends_with("HTTPRequestHandler"));
            if let Some(framework) =
                is_handler.then_some(Framework::HttpServer).or_else(|| Framework::of_callable(scope))
            {
                add(framework, index, &scope.name, false, None);
            }
        }
        for (call, framework) in
            module.calls.iter().filter_map(|call| Some((call, framework_made_by(project, index, call)?)))
        {
            let scope = &module.scopes[call.scope];
            if framework == Framework::Other {
                let name = assigned_name(module, call).filter(|_| call.scope == MODULE_SCOPE);
                add(framework, index, name.unwrap_or(SCRIPT), true, None);
            } else if call.scope == MODULE_SCOPE && framework == Framework::Django {
                add(framework, index, DJANGO_SETTINGS, false, None);
            } else if call.scope == MODULE_SCOPE {
                add(framework, index, assigned_name(module, call).unwrap_or(SCRIPT), false, None);
            } else if scope.parent != MODULE_SCOPE {
                // A method makes it, and only running the project shows how that is called.
                add(Framework::Other, index, SCRIPT, true, None);
            } else {
                add(framework, index, &scope.name, true, None);
                // `app = create_app(settings)` shows how the factory is meant to be called.
                for (outer, mention) in callers(project, Definition { module: index, scope: call.scope }) {
                    let source = &project.modules[outer];
                    let made =
                        source.calls.iter().find(|call| call.callee == mention.range && call.scope == MODULE_SCOPE);
                    if let Some(name) = made.and_then(|call| assigned_name(source, call)) {
                        add(framework, outer, name, false, Some(format!("{}:{}", module.file, scope.name)));
                    }
                }
            }
        }
    }
    found
}

fn framework_made_by(project: &Project, module: usize, call: &Call) -> Option<Framework> {
    let may_serve = SERVERS.split_ascii_whitespace().any(|server| last_name(server) == call.name());
    let may_make = call.name().starts_with(char::is_uppercase) || ["configure", "make_wsgi_app"].contains(&call.name());
    if !may_serve && !may_make {
        return None;
    }
    let resolved = project.resolve_call(module, call);
    let names = resolved.definition.map_or_else(|| vec![resolved.name], |class| project.outside_bases(class));
    let makes_it = |classes: &str| classes.split(' ').any(|class| names.iter().any(|name| name == class));
    let known = FRAMEWORKS.iter().find(|(_, _, classes)| makes_it(classes)).map(|(framework, ..)| *framework);
    known.or(makes_it(SERVERS).then_some(Framework::Other))
}

/// The global that the call's result is given to, unless that happens only when the file is run as a script.
fn assigned_name<'a>(module: &'a Module, call: &Call) -> Option<&'a str> {
    let statement = module.statement_at(call.range.start())?;
    let is_for_scripts = module.is_under_main_guard(call.range.start());
    statement.targets.first().filter(|_| !is_for_scripts && statement.values[0] == call.range).map(String::as_str)
}

pub(super) fn closure(project: &Project, start: usize) -> HashSet<usize> {
    let (mut seen, mut pending) = (HashSet::from([start]), vec![start]);
    while let Some(module) = pending.pop() {
        let imported = project.modules[module].imports.iter().filter_map(|name| project.imported(module, name));
        pending.extend(imported.filter(|inner| seen.insert(*inner)));
    }
    seen
}

/// The likeliest application, if starting it imports the module.
pub fn application_importing(project: &Project, module: usize) -> Option<String> {
    let is_imported = project.applications.iter().any(|one| one.closure.contains(&module));
    let source = &project.modules[module];
    is_imported.then(|| application_for(project, &source.file, None)).flatten()
}

/// The application that must be started before a function of this file can work as it does when deployed.
pub fn application_around(project: &Project, file: &str) -> Option<String> {
    let module = project.module_index(file)?;
    let is_under = |manager: &str| manager.strip_suffix("manage.py").is_some_and(|folder| file.starts_with(folder));
    let is_djangos = Framework::used_in(&project.modules[module]) == Some(Framework::Django)
        || (project.imports_from_outside("django") && project.modules.iter().any(|one| is_under(&one.file)));
    let imports_it = |one: &Application| !one.is_only_a_guess() && one.closure.contains(&module);
    let found = match is_djangos {
        true => application_for(project, file, Some(Framework::Django)),
        false => project.applications.iter().any(imports_it).then(|| application_for(project, file, None)).flatten(),
    };
    found.filter(|application| !is_of_a_test(application))
}

pub(super) fn is_of_a_test(application: &str) -> bool {
    is_test(application.split(':').next().unwrap_or_default())
}

/// The application most likely to serve a module or a template, as `file.py:name`.
pub fn application_for(project: &Project, file: &str, framework: Option<Framework>) -> Option<String> {
    if let Some(named) = project.settings_for(file).and_then(|settings| settings.application.clone()) {
        return Some(named);
    }
    let module = project.module_index(file);
    // Connexion's views may be Flask's.
    let fits = |wanted, found| {
        found == wanted || found == Framework::Other || (wanted, found) == (Framework::Flask, Framework::Connexion)
    };
    let candidates =
        project.applications.iter().filter(|one| framework.is_none_or(|wanted| fits(wanted, one.framework)));
    let best = candidates.rev().max_by_key(|application| {
        let home = &project.modules[application.module].file;
        let folders_with =
            |path: &str| path.split('/').zip(file.split('/')).take_while(|(one, other)| one == other).count();
        let shared_folders = folders_with(home);
        // A template beside a factory belongs to what that makes, or one application would be started and mapped twice.
        let maker = application.factory.as_deref().and_then(|factory| factory.split(':').next());
        let owner = maker.filter(|maker| module.is_none() && folders_with(maker) > shared_folders).unwrap_or(home);
        let is_linked = module.is_some_and(|module| {
            let mut imports = project.modules[module].imports.iter();
            application.closure.contains(&module)
                || imports.any(|name| project.imported(module, name) == Some(application.module))
        });
        // Nothing imports a template, so only its folder tells whose it is.
        let is_beside_template = if module.is_none() { folders_with(owner) } else { 0 };
        let words = |path: &str| path.split(['/', '_', '.']).map(str::to_owned).collect::<HashSet<_>>();
        let shared_words = words(owner).intersection(&words(file)).count();
        let is_own = !is_test(home) || home == file;
        let is_sure = application.framework != Framework::Other;
        (
            is_own,
            is_sure,
            is_linked,
            !is_aside(home) || shared_folders > 0,
            is_beside_template,
            !application.is_factory,
            shared_folders,
            shared_words,
        )
    })?;
    Some(best.reference(project))
}
