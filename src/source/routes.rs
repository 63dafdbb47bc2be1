//! Finds Flask applications, and the routes that a function serves.

use std::collections::HashSet;

use super::entries::callers;
use super::module::{Binding, Call, MODULE_SCOPE, Module, ScopeKind};
use super::project::{Definition, Project, is_test};
use crate::model::{Entry, Slot};

const VERBS: &[&str] = &["get", "post", "put", "patch", "delete"];
const EVERY_REQUEST: &[&str] = &["before_request", "after_request", "before_app_request", "after_app_request"];
const ERROR_HANDLERS: &[&str] = &["errorhandler", "app_errorhandler"];
const ANY_PATH: &str = "/<path:path>";
const WITHOUT_DRIVER: &[&str] = &[
    "fastapi",
    "starlette",
    "django",
    "rest_framework",
    "aiohttp.web",
    "tornado",
    "http.server",
    "bottle",
    "sanic",
    "quart",
    "falcon",
];
const CONTAINERS: &[(&str, &str)] = &[
    ("args", "query"),
    ("values", "query"),
    ("form", "form"),
    ("cookies", "cookie"),
    ("headers", "header"),
    ("json", "json"),
    ("get_json()", "json"),
];

#[derive(Debug)]
pub struct Application {
    module: usize,
    name: String,
    is_factory: bool,
    /// The modules that importing it imports.
    closure: HashSet<usize>,
}

pub enum Served {
    Routes(Vec<Entry>),
    /// It handles requests, but cannot be entered. The text says why.
    Unreachable(String),
    No,
}

pub fn applications(project: &Project) -> Vec<Application> {
    let mut found = Vec::new();
    for (index, module) in project.modules.iter().enumerate() {
        for call in module.calls.iter().filter(|call| makes_application(project, index, call)) {
            let scope = &module.scopes[call.scope];
            if call.scope == MODULE_SCOPE {
                found.extend(assigned_name(module, call).map(|name| (index, name, false)));
            } else if scope.parent == MODULE_SCOPE {
                found.push((index, scope.name.clone(), true));
                // `app = create_app(settings)` shows how the factory is meant to be called.
                for (outer, mention) in callers(project, Definition { module: index, scope: call.scope }) {
                    let source = &project.modules[outer];
                    let made =
                        source.calls.iter().find(|call| call.callee == mention.range && call.scope == MODULE_SCOPE);
                    found.extend(made.and_then(|call| assigned_name(source, call)).map(|name| (outer, name, false)));
                }
            }
        }
    }
    let application =
        |(module, name, is_factory)| Application { module, name, is_factory, closure: closure(project, module) };
    found.into_iter().map(application).collect()
}

fn makes_application(project: &Project, module: usize, call: &Call) -> bool {
    let could_be = call.name().starts_with(char::is_uppercase) || call.chain.to_lowercase().contains("flask");
    could_be && {
        let resolved = project.resolve_call(module, call);
        let bases = resolved.definition.map(|class| &project.modules[class.module].scopes[class.scope].bases);
        ["flask.Flask", "flask.app.Flask"].contains(&resolved.name.as_str())
            || bases.is_some_and(|bases| bases.iter().any(|base| base.ends_with("Flask")))
    }
}

/// The global that the call's result is given to, unless that happens only when the file is run as a script.
fn assigned_name(module: &Module, call: &Call) -> Option<String> {
    let statement = module.statement_at(call.range.start())?;
    let is_top_level =
        module.text[..usize::from(statement.range.start())].chars().next_back().is_none_or(|before| before == '\n');
    statement.targets.first().filter(|_| is_top_level && statement.values[0] == call.range).cloned()
}

fn closure(project: &Project, start: usize) -> HashSet<usize> {
    let (mut seen, mut pending) = (HashSet::from([start]), vec![start]);
    while let Some(module) = pending.pop() {
        let imported = project.modules[module].imports.iter().filter_map(|name| project.imported(module, name));
        pending.extend(imported.filter(|inner| seen.insert(*inner)));
    }
    seen
}

/// The application most likely to serve a module's views, as `file.py:name`.
pub fn application_for(project: &Project, module: usize) -> Option<String> {
    let file = &project.modules[module].file;
    let imports = &project.modules[module].imports;
    let best = project.applications.iter().rev().max_by_key(|application| {
        let home = &project.modules[application.module].file;
        let shared_folders = home.split('/').zip(file.split('/')).take_while(|(one, other)| one == other).count();
        let is_imported = || imports.iter().any(|name| project.imported(module, name) == Some(application.module));
        let is_linked = application.closure.contains(&module) || is_imported();
        (!is_test(home) || application.module == module, is_linked, !application.is_factory, shared_folders)
    })?;
    Some(format!("{}:{}", project.modules[best.module].file, best.name))
}

pub fn served_by(project: &Project, function: Definition) -> Served {
    let module = &project.modules[function.module];
    let rules = rules(project, function);
    let scope = &module.scopes[function.scope];
    let imports = |package: &str| {
        module
            .imports
            .iter()
            .any(|name| name.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
    };
    let class = &module.scopes[scope.parent];
    let is_handler = !rules.is_empty()
        || scope.parameters.iter().take(2).any(|name| name == "request")
        || class.bases.iter().any(|base| base.ends_with("Handler") || base.ends_with("View"));
    if let Some(framework) = WITHOUT_DRIVER.iter().find(|package| is_handler && imports(package) && !imports("flask")) {
        return Served::Unreachable(format!(
            "it is reached through `{}`, a {framework} handler, and only Flask routes and plain functions can be entered",
            scope.name
        ));
    }
    if rules.is_empty() {
        return Served::No;
    }
    let Some(app) = application_for(project, function.module) else {
        return Served::Unreachable(format!(
            "`{}` is a route, but no Flask application or factory was found under --source",
            scope.name
        ));
    };
    let entry = |(method, path, has_view): (String, String, bool)| Entry::Route {
        method,
        path,
        app: app.clone(),
        view: has_view.then(|| format!("{}:{}", module.file, scope.name)),
        slots: Vec::new(),
    };
    Served::Routes(rules.into_iter().map(entry).collect())
}

/// Method, path, and whether the application's URL map leads to this function.
fn rules(project: &Project, function: Definition) -> Vec<(String, String, bool)> {
    let module = &project.modules[function.module];
    let scope = &module.scopes[function.scope];
    let mut rules = Vec::new();
    for decorator in &scope.decorators {
        let text = &module.text[*decorator];
        match module.call_spanning(*decorator) {
            Some(call) if ERROR_HANDLERS.contains(&call.name()) => rules.push(("GET".into(), ANY_PATH.into(), false)),
            Some(call) if call.chain.contains('.') && (call.name() == "route" || VERBS.contains(&call.name())) => {
                rules.extend(rules_of_call(module, call, None));
            }
            None if EVERY_REQUEST.iter().any(|hook| text.ends_with(hook)) => {
                rules.extend(["/", ANY_PATH].map(|path| ("GET".into(), path.into(), false)));
            }
            _ => {}
        }
    }
    rules.extend(registrations(project, function, None));
    let class = &module.scopes[scope.parent];
    let is_view_method = VERBS.contains(&scope.name.as_str()) || scope.name == "dispatch_request";
    if class.kind == ScopeKind::Class
        && is_view_method
        && class.bases.iter().any(|base| base.ends_with("View") || base.ends_with("Resource"))
    {
        let verb = VERBS.contains(&scope.name.as_str()).then_some(scope.name.as_str());
        let decorated = class
            .decorators
            .iter()
            .filter_map(|range| module.call_spanning(*range))
            .filter(|call| call.name() == "route");
        rules.extend(decorated.flat_map(|call| rules_of_call(module, call, verb)));
        rules.extend(registrations(project, Definition { scope: scope.parent, ..function }, verb));
        if rules.is_empty() {
            rules.push((verb.unwrap_or("get").to_uppercase(), "/".into(), true));
        }
    }
    rules
}

/// By `add_url_rule` and the like.
fn registrations(project: &Project, view: Definition, verb: Option<&str>) -> Vec<(String, String, bool)> {
    let mut rules = Vec::new();
    for (outer, mention) in callers(project, view) {
        let module = &project.modules[outer];
        let around = module.statement_at(mention.range.start()).into_iter().flat_map(|one| module.calls_in(one.range));
        for call in around.filter(|call| ["add_url_rule", "add_resource"].contains(&call.name())) {
            rules.extend(rules_of_call(module, call, verb));
        }
    }
    rules
}

fn rules_of_call(module: &Module, call: &Call, verb: Option<&str>) -> Vec<(String, String, bool)> {
    let literal = call
        .arguments
        .iter()
        .filter(|one| matches!(one.keyword.as_deref(), None | Some("rule")))
        .find_map(|one| one.literal.clone());
    // A computed path is completed from the URL map. `mock.patch("module.name")` is no route at all.
    let path = match literal {
        Some(path) if path.is_empty() || path.starts_with('/') => path,
        Some(_) if call.name() == "patch" => return Vec::new(),
        _ => "/".to_owned(),
    };
    let listed = call.argument(None, Some("methods")).into_iter().flat_map(|list| module.constants_in(list.range));
    let mut methods: Vec<String> = match verb.or(Some(call.name()).filter(|name| VERBS.contains(name))) {
        Some(verb) => vec![verb.to_uppercase()],
        None => listed
            .map(|method| method.text.to_uppercase())
            .filter(|method| VERBS.contains(&method.to_lowercase().as_str()))
            .collect(),
    };
    if methods.is_empty() {
        methods.push("GET".into());
    }
    // A view that takes both usually only shows a form on GET.
    methods.sort_by_key(|method| method == "GET");
    methods.into_iter().map(|method| (method, path.clone(), true)).collect()
}

/// What a function reads from Flask's request by name. The runtime finds the rest by watching.
pub fn slots_read(project: &Project, function: Definition) -> Vec<Slot> {
    let module = &project.modules[function.module];
    let range = module.scopes[function.scope].range;
    let by_call = module
        .calls_in(range)
        .filter(|call| ["get", "getlist"].contains(&call.name()))
        .filter_map(|call| Some((call.chain.rsplit_once('.')?.0, call.arguments.first()?.literal.as_ref()?)));
    let by_key = module.constants_in(range).filter_map(|key| Some((key.key_of.as_deref()?, &key.text)));
    let slot = |(container, name): (&str, &String)| {
        let resolved = project.resolve(function.module, function.scope, container).name;
        let (_, kind) = CONTAINERS.iter().find(|(field, _)| resolved.strip_prefix("flask.request.") == Some(field))?;
        Some(Slot { kind: (*kind).to_owned(), name: name.clone() })
    };
    by_call.chain(by_key).filter_map(slot).collect()
}

/// Whether the name is one of the module's own globals, such as a table of handlers.
pub fn is_global(module: &Module, name: &str) -> bool {
    matches!(module.bindings.get(&(MODULE_SCOPE, name.to_owned())), Some(Binding::Unknown | Binding::Value(..)))
}
