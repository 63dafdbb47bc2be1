//! Finds the routes that a function serves.

use super::applications::{Framework, application_for, application_importing};
use super::callers::callers;
use super::module::{Binding, Call, MODULE_SCOPE, Module, Scope, ScopeKind, StatementKind};
use super::project::{Definition, Project};
use crate::domain::{Entry, Slot};

const VERBS: &[&str] = &["get", "post", "put", "patch", "delete"];
/// How the names of frameworks' classes end, whose methods are called by a request's verb.
const VIEW_CLASSES: &[&str] = &["View", "Resource", "RequestHandler", "Endpoint"];
const EVERY_REQUEST: &[&str] = &["before_request", "after_request", "before_app_request", "after_app_request"];
const REGISTERING: &[&str] = &["add_url_rule", "add_resource"];
const ERROR_HANDLERS: &[&str] = &["errorhandler", "app_errorhandler"];
const GRAPHQL_LIBRARIES: &[&str] = &["graphene", "graphene_django", "strawberry", "ariadne", "graphql"];
const SOCKET_ROUTES: &[&str] = &["websocket", "websocket_route"];
const SOCKET_METHODS: &str = "open on_message connect receive receive_json on_connect on_receive";
/// What a view usually calls the connection that it is handed.
pub const SOCKET_NAMES: &[&str] = &["websocket", "ws"];
const ANY_PATH: &str = "/<path:path>";
const CONTAINERS: &[(&str, &str)] = &[
    ("args", "query"),
    ("values", "query"),
    ("form", "form"),
    ("cookies", "cookie"),
    ("headers", "header"),
    ("json", "json"),
    ("get_json()", "json"),
];

pub enum Served {
    Routes(Vec<Entry>),
    /// It handles requests, but cannot be entered. The text says why.
    Unreachable(String),
    No,
}

pub fn served_by(project: &Project, function: Definition) -> Served {
    let module = &project.modules[function.module];
    let scope = &module.scopes[function.scope];
    let framework = Framework::used_in(module);
    let mut rules = rules(project, function);
    let own_application = Framework::of_callable(scope).filter(|_| scope.parent == MODULE_SCOPE);
    // Other frameworks' tables are built in too many ways to read. The runtime looks the view up in the real one.
    let takes_request = scope.parameters.iter().take(2).any(|name| name == "request" || name == "req")
        || matches!(&scope.parameters[..], [only] if SOCKET_NAMES.contains(&only.as_str()));
    let is_handler = framework.is_some_and(|framework| {
        let by_form = framework != Framework::Flask && (takes_request || is_handler_method(module, scope));
        by_form || (rules.is_empty() && is_made_for_a_table(module, scope))
    });
    if (is_handler || own_application.is_some()) && (rules.is_empty() || scope.decorators.is_empty()) {
        rules = vec![(Entry::EVERY.into(), Entry::EVERY.into(), true)];
    }
    if rules.is_empty()
        && let Some(app) = declaring_application(project, function)
    {
        return Served::Routes(vec![Entry::route(Entry::EVERY, Entry::EVERY, &app, None)]);
    }
    if rules.is_empty()
        && Framework::is_middleware(scope)
        && let Some(app) = application_importing(project, function.module)
    {
        return Served::Routes(vec![Entry::route(Entry::EVERY, Entry::EVERY, &app, None)]);
    }
    if rules.is_empty() {
        return Served::No;
    }
    let Some(app) = application_for(project, &module.file, framework.or(own_application)) else {
        return Served::Unreachable(format!(
            "`{}` handles requests, but no application that serves it was found (set `application` in oraculum.toml)",
            scope.name
        ));
    };
    let view = |has_view: bool| has_view.then(|| format!("{}:{}", module.file, scope.name));
    Served::Routes(
        rules.into_iter().map(|(method, path, has_view)| Entry::route(&method, &path, &app, view(has_view))).collect(),
    )
}

/// A view that another function makes and returns, and never calls.
fn is_made_for_a_table(module: &Module, view: &Scope) -> bool {
    let maker = &module.scopes[view.parent];
    let returned = module.statements_of(view.parent).filter(|one| one.kind == StatementKind::Return);
    let is_decorator = module.calls_in(view.range).any(|call| maker.parameters.contains(&call.chain));
    maker.kind == ScopeKind::Function
        && !is_decorator
        && returned.flat_map(|one| &one.values).any(|value| module.text[*value] == view.name)
}

/// For a function that no code calls, since a GraphQL schema or an OpenAPI description names it.
fn declaring_application(project: &Project, function: Definition) -> Option<String> {
    let module = &project.modules[function.module];
    let scope = &module.scopes[function.scope];
    let is_imported = |package: &&str| project.imports_from_outside(package);
    let mut decorators = scope.decorators.iter().map(|range| &module.text[*range]);
    let is_resolver = scope.parameters.iter().take(3).any(|name| name == "info")
        || scope.name.starts_with("resolve_")
        || scope.name == "mutate"
        || decorators.any(|text| text.contains(".field") || text.contains(".mutation"));
    if is_resolver && GRAPHQL_LIBRARIES.iter().any(is_imported) {
        return application_for(project, &module.file, None);
    }
    let is_operation = project.imports_from_outside("connexion")
        && !scope.name.starts_with('_')
        && module.scopes[scope.parent].kind != ScopeKind::Function
        && callers(project, function).is_empty()
        && (VERBS.contains(&scope.name.as_str())
            || scope.name == "search"
            || is_named_in_a_description(project, scope));
    is_operation.then(|| application_for(project, &module.file, Some(Framework::Connexion))).flatten()
}

fn is_named_in_a_description(project: &Project, function: &Scope) -> bool {
    let is_description = |file: &&str| [".yaml", ".yml", ".json"].iter().any(|ending| file.ends_with(ending));
    let texts = project.tree.regular_files().filter(is_description);
    texts
        .filter_map(|file| std::fs::read_to_string(project.tree.root.join(file)).ok())
        .any(|text| text.lines().any(|line| line.contains("operationId") && line.contains(&function.name)))
}

/// A method that a framework calls for an HTTP verb, on an object that the framework has made.
pub(super) fn is_verb_of_view(module: &Module, method: &Scope) -> bool {
    let takes_request = method.parameters.iter().take(2).any(|name| name == "request" || name == "req");
    VERBS.contains(&method.name.as_str())
        && (is_handler_method(module, method) || (takes_request && Framework::used_in(module).is_some()))
}

fn is_handler_method(module: &Module, method: &Scope) -> bool {
    let is_verb =
        VERBS.contains(&method.name.trim_start_matches("do_").trim_start_matches("on_").to_lowercase().as_str());
    let bases = &module.scopes[method.parent].bases;
    let takes_messages = SOCKET_METHODS.split(' ').any(|name| name == method.name)
        && bases.iter().any(|base| base.to_lowercase().contains("websocket"));
    takes_messages
        || bases.iter().any(|base| base.contains("View") || (is_verb && base.ends_with("Handler")))
        || (is_verb && method.name.contains('_'))
}

/// Whether a method is one that a framework calls for a request with the verb of that name.
pub(super) fn answers_a_verb(project: &Project, method: Definition) -> bool {
    let scope = &project.modules[method.module].scopes[method.scope];
    let is_view = |base: &String| VIEW_CLASSES.iter().any(|ending| base.ends_with(ending));
    VERBS.contains(&scope.name.as_str())
        && project.outside_bases(Definition { scope: scope.parent, ..method }).iter().any(is_view)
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
            Some(call)
                if ["route", "expose"].contains(&call.name())
                    || (call.chain.contains('.') && VERBS.contains(&call.name())) =>
            {
                rules.extend(rules_of_call(module, call, None));
            }
            Some(call) if SOCKET_ROUTES.contains(&call.name()) => {
                rules.extend(rules_of_call(module, call, Some("websocket")));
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
    if REGISTERING.iter().all(|name| project.mentions(name).next().is_none()) {
        return rules;
    }
    for (outer, mention) in callers(project, view) {
        let module = &project.modules[outer];
        let around = module.statement_at(mention.range.start()).into_iter().flat_map(|one| module.calls_in(one.range));
        for call in around.filter(|call| REGISTERING.contains(&call.name())) {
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
