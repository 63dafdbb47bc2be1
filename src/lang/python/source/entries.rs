//! Walks from a function up through its callers to where an outsider enters.
//!
//! Any mention counts as a call. Too many callers only cost time, while one too few would have us
//! call an inner function past its caller's checks.

use std::collections::{HashSet, VecDeque};

use ruff_text_size::TextRange;

use super::applications::{application_for, application_importing};
use super::module::{MODULE_SCOPE, Module, Reference, ScopeKind};
use super::place::Place;
use super::project::{Definition, Project, is_test};
use super::routes::{Served, is_global, served_by, slots_read};
use crate::domain::{Entry, FlowStep, Slot};

const MAX_ENTRIES: usize = 6;
const MAX_FUNCTIONS: usize = 300;

/// A function on the way to the sink, and the code in it that leads on.
#[derive(Clone, Copy)]
pub struct Link {
    pub function: Definition,
    pub toward: TextRange,
}

#[derive(Default)]
pub struct Ways {
    pub entries: Vec<Entry>,
    /// Why there are none.
    pub obstacle: Option<String>,
    pub callers: Vec<String>,
    /// From the first entry down to the flagged function.
    pub chain: Vec<Link>,
}

/// The mentions of a function or class, outside the tests and outside itself.
pub fn callers(project: &Project, callee: Definition) -> Vec<(usize, &Reference)> {
    let home = &project.modules[callee.module];
    let scope = &home.scopes[callee.scope];
    if scope.name == "__init__" && home.scopes[scope.parent].kind == ScopeKind::Class {
        return callers(project, Definition { scope: scope.parent, ..callee });
    }
    let is_method = home.scopes[scope.parent].kind == ScopeKind::Class;
    let is_nested = home.scopes[scope.parent].kind == ScopeKind::Function;
    let mentions_it = |(module, mention): &(usize, &Reference)| {
        let is_here = *module == callee.module;
        if (is_here && scope.range.contains_range(mention.range))
            || (!is_here && (is_nested || is_test(&project.modules[*module].file)))
        {
            return false;
        }
        let resolved = project.resolve(*module, mention.scope, &mention.chain);
        match resolved.definition {
            // A call of a base class's method may end up in this one.
            Some(found) => found == callee || (is_method && overrides(project, callee, found)),
            None => {
                !resolved.is_external
                    && !is_nested
                    && mention.chain.contains('.')
                    && (is_method || !resolved.name.starts_with('?'))
            }
        }
    };
    project.mentions(&scope.name).filter(mentions_it).collect()
}

fn overrides(project: &Project, method: Definition, other: Definition) -> bool {
    let class_of = |one: Definition| {
        let scopes = &project.modules[one.module].scopes;
        &scopes[scopes[one.scope].parent]
    };
    class_of(other).kind == ScopeKind::Class && !class_of(method).bases.is_empty()
}

/// `flow_start` is where the scanner says that the input comes in.
pub fn ways_in(place: Place, flow_start: Option<&FlowStep>, needs_input: bool) -> Ways {
    let project = place.project;
    if place.function == MODULE_SCOPE && !needs_input {
        let script = Entry::Function { target: format!("{}:<module>", place.source().file), slots: Vec::new() };
        return Ways { entries: vec![script], ..Ways::default() };
    }
    if place.function == MODULE_SCOPE {
        let obstacle = "it runs when the module is imported, where no outsider's input can enter; review it by hand";
        return Ways { obstacle: Some(obstacle.into()), ..Ways::default() };
    }
    let start = Link { function: Definition { module: place.module, scope: place.function }, toward: place.range };
    let (mut routes, mut functions, mut obstacles) = (Vec::new(), Vec::new(), Vec::new());
    let (mut names, mut on_the_way) = (Vec::new(), Vec::new());
    let mut is_for_requests = false;
    let mut seen = HashSet::from([start.function]);
    let mut pending = VecDeque::from([vec![start]]);
    while let Some(chain) = pending.pop_front() {
        let function = chain[0].function;
        on_the_way.push(function);
        let is_served = match served_by(project, function) {
            Served::Routes(entries) => {
                routes.extend(entries.into_iter().map(|entry| (with_slots(project, entry, &chain), chain.clone())));
                true
            }
            Served::Unreachable(why) => {
                obstacles.insert(0, why);
                true
            }
            Served::No => false,
        };
        is_for_requests |= is_served;
        let above = links_above(project, function);
        if !is_served && above.is_empty() {
            match as_entry(project, function) {
                Ok(entry) => functions.push((entry, chain.clone())),
                Err(why) => obstacles.push(why),
            }
        }
        // A view is mentioned by whatever registers it. Only other views lead further.
        for link in above
            .into_iter()
            .filter(|link| !is_served || matches!(served_by(project, link.function), Served::Routes(_)))
        {
            if seen.len() < MAX_FUNCTIONS && seen.insert(link.function) {
                names.push(reference_to(project, link.function));
                pending.push_back([link].into_iter().chain(chain.iter().copied()).collect());
            }
        }
    }
    // Where requests reach it, they are the outsider. A function that nothing calls is then not a way round them.
    if let Some(source) = flow_start.and_then(|step| function_at(project, step)) {
        let stated = entries_from(project, source, &on_the_way);
        if !stated.is_empty() {
            functions = stated.into_iter().map(|entry| (entry, vec![start])).collect();
            // A web framework is a library too, and has handlers but no application.
            is_for_requests &= !routes.is_empty() || !matches!(served_by(project, source), Served::No);
        }
    }
    let mut found = if is_for_requests { routes } else { functions };
    // The analyst has said that outsiders come in by this application, though no route of it is seen to lead here.
    let named = project.settings_for(&place.source().file).and_then(|settings| settings.application.as_deref());
    if let Some(app) = named.filter(|_| !found.iter().any(|(entry, _)| matches!(entry, Entry::Route { .. }))) {
        found = vec![(Entry::route(Entry::EVERY, Entry::EVERY, app, None), vec![start])];
    }
    // Tables of routes are built in more ways than we can read, so a view may hide behind any name.
    if found.is_empty()
        && let Some(app) = application_importing(project, place.module)
    {
        found = vec![(Entry::route(Entry::EVERY, Entry::EVERY, &app, None), vec![start])];
    }
    let first_key = found.first().map(|(entry, _)| entry.import_key().to_owned());
    found.retain(|(entry, _)| {
        matches!(entry, Entry::Function { .. }) || Some(entry.import_key()) == first_key.as_deref()
    });
    found.truncate(MAX_ENTRIES);
    names.truncate(MAX_ENTRIES * 2);
    let why = obstacles.into_iter().next().unwrap_or_else(|| "only functions that call each other reach it".into());
    Ways {
        obstacle: found
            .is_empty()
            .then(|| format!("{why}; name a way in with `override --entry`, or under `entries` in oraculum.toml")),
        chain: found.first().map_or_else(|| vec![start], |(_, chain)| chain.clone()),
        entries: found.into_iter().map(|(entry, _)| entry).collect(),
        callers: names,
    }
}

fn function_at(project: &Project, step: &FlowStep) -> Option<Definition> {
    let module = project.module_index(&step.file)?;
    let source = &project.modules[module];
    let scope = source.function_at(source.code_start(step.line)?);
    (scope != MODULE_SCOPE).then_some(Definition { module, scope })
}

/// What a constructor only keeps comes to the sink when one of its object's methods is called.
fn entries_from(project: &Project, source: Definition, on_the_way: &[Definition]) -> Vec<Entry> {
    let scopes = &project.modules[source.module].scopes;
    let is_sibling =
        |one: &&Definition| one.module == source.module && scopes[one.scope].parent == scopes[source.scope].parent;
    let mut entries: Vec<_> = as_entry(project, source).into_iter().collect();
    if scopes[source.scope].name == "__init__" && !on_the_way.iter().take(MAX_ENTRIES).any(|one| *one == source) {
        let methods = on_the_way.iter().filter(is_sibling).filter(|one| **one != source);
        let slots = vec![Slot { kind: "argument".into(), name: "self.*".into() }];
        let callable = methods.filter(|one| as_entry(project, **one).is_ok());
        entries.splice(
            0..0,
            callable.map(|one| Entry::Function { target: reference_to(project, *one), slots: slots.clone() }),
        );
    }
    entries
}

fn with_slots(project: &Project, mut entry: Entry, chain: &[Link]) -> Entry {
    if let Entry::Route { slots, .. } = &mut entry {
        for slot in chain.iter().flat_map(|link| slots_read(project, link.function)) {
            if !slots.contains(&slot) {
                slots.push(slot);
            }
        }
    }
    entry
}

fn reference_to(project: &Project, function: Definition) -> String {
    let module = &project.modules[function.module];
    format!("{}:{}", module.file, module.scopes[function.scope].qualified)
}

/// The functions that mention this one, directly or by way of a global such as a table of handlers.
fn links_above(project: &Project, function: Definition) -> Vec<Link> {
    let home = &project.modules[function.module];
    let scope = &home.scopes[function.scope];
    let mut mentions = callers(project, function);
    // Python calls `__call__`, `__enter__` and the like for whoever uses the class.
    if scope.name.starts_with("__") && home.scopes[scope.parent].kind == ScopeKind::Class && scope.name != "__init__" {
        mentions.extend(callers(project, Definition { scope: scope.parent, ..function }));
    }
    // A decorator of the project's own may enter the function in a table, and dispatch to it later.
    let own_decorators = scope.decorators.iter().flat_map(|range| home.references_in(*range));
    let tables: Vec<_> = own_decorators
        .filter_map(|name| project.resolve(function.module, scope.parent, &name.chain).definition)
        .flat_map(|decorator| globals_written(project, decorator))
        .collect();
    let mut links = Vec::new();
    for (index, mention) in mentions {
        let module = &project.modules[index];
        let inside = module.function_at(mention.range.start());
        let statement = module.statement_at(mention.range.start());
        if inside != MODULE_SCOPE {
            links.push(Link {
                function: Definition { module: index, scope: inside },
                toward: statement.map_or(mention.range, |one| one.range),
            });
        } else if !is_called(module, mention)
            || module.scopes.iter().any(|one| one.kind == ScopeKind::Class && one.name == mention.chain)
        {
            links.extend(statement.iter().flat_map(|one| &one.targets).flat_map(|table| readers(project, table)));
        }
    }
    links.extend(tables.iter().flat_map(|table| readers(project, table)));
    if links.is_empty() {
        links.extend(dispatchers(project, function));
    }
    links.retain(|link| link.function != function);
    links
}

/// Functions that may call this one by a name that they compute, as in `getattr(self, "do_" + verb)`.
fn dispatchers(project: &Project, function: Definition) -> Vec<Link> {
    let home = &project.modules[function.module];
    let (name, parent) = (&home.scopes[function.scope].name, home.scopes[function.scope].parent);
    let link = |(index, mention): (usize, &Reference)| {
        let module = &project.modules[index];
        let statement = module.statement_at(mention.range.start())?;
        let call = module.calls_in(statement.range).find(|call| call.callee == mention.range)?;
        let is_computed = call.arguments.get(1).is_none_or(|key| {
            let mut pieces = module.constants_in(key.range);
            key.literal.is_none()
                && pieces.all(|piece| name.contains(piece.text.trim_end_matches(['%', 's', '{', '}'])))
        });
        let owner = call.arguments.first().map_or("", |owner| &module.text[owner.range]);
        let names_its_module =
            home.file.strip_suffix(".py").is_some_and(|path| path.rsplit('/').next() == owner.rsplit('.').next());
        let is_own = index == function.module && (owner.is_empty() || owner == "self" || owner.contains("__name__"));
        // A mixin's methods are found by a class in another file.
        let stem = name.split_inclusive('_').next().filter(|stem| stem.len() > 1 && stem.ends_with('_'));
        let has_stem = stem.zip(call.arguments.get(1)).is_some_and(|(stem, key)| module.text[key.range].contains(stem));
        let is_mixed_in = owner == "self" && has_stem && home.scopes[parent].kind == ScopeKind::Class;
        let scope = module.function_at(mention.range.start());
        (is_computed && (is_own || is_mixed_in || names_its_module) && scope != MODULE_SCOPE && !is_test(&module.file))
            .then_some(Link { function: Definition { module: index, scope }, toward: statement.range })
    };
    project.mentions("getattr").chain(project.mentions("globals")).filter_map(link).collect()
}

fn is_called(module: &Module, mention: &Reference) -> bool {
    module.calls.iter().any(|call| call.callee == mention.range)
}

fn globals_written(project: &Project, function: Definition) -> Vec<&String> {
    let module = &project.modules[function.module];
    let range = module.scopes[function.scope].range;
    let inside = module.statements.iter().filter(|statement| range.contains_range(statement.range));
    inside.flat_map(|statement| &statement.targets).filter(|name| is_global(module, name)).collect()
}

fn readers(project: &Project, global: &str) -> Vec<Link> {
    let link = |(index, mention): (usize, &Reference)| {
        let module = &project.modules[index];
        let scope = module.function_at(mention.range.start());
        let statement = module.statement_at(mention.range.start())?;
        let only_fills_it = statement.targets.iter().any(|target| target == global);
        (scope != MODULE_SCOPE && !only_fills_it && !is_test(&module.file))
            .then_some(Link { function: Definition { module: index, scope }, toward: statement.range })
    };
    project.mentions(global).filter_map(link).collect()
}

/// A function that no other calls is a way in if it is public.
fn as_entry(project: &Project, function: Definition) -> Result<Entry, String> {
    let module = &project.modules[function.module];
    let scope = &module.scopes[function.scope];
    let mut owner = scope.parent;
    while module.scopes[owner].kind == ScopeKind::Class {
        owner = module.scopes[owner].parent;
    }
    let is_private = scope.qualified.split('.').any(|name| name.starts_with('_') && !name.ends_with("__"));
    if owner != MODULE_SCOPE || is_private {
        return Err(format!("no route or public function calls `{}`", scope.qualified));
    }
    let reads_request = module.references_in(scope.range).any(|name| {
        name.chain == "request" && project.resolve(function.module, name.scope, &name.chain).name == "flask.request"
    });
    if reads_request {
        return Err(format!("`{}` reads Flask's request, but no route calls it", scope.qualified));
    }
    Ok(Entry::Function { target: reference_to(project, function), slots: Vec::new() })
}

/// Reads an analyst's `GET /path`, `/path` or `file.py:function`.
pub fn entry_named(project: &Project, flagged_file: &str, text: &str) -> Result<Entry, String> {
    let text = text.trim();
    let (method, path) = text.split_once(' ').filter(|(_, path)| path.trim().starts_with('/')).unwrap_or(("GET", text));
    if path.trim().starts_with('/') {
        let app = application_for(project, flagged_file, None);
        let app =
            app.ok_or("a route was named, but no web application was found; set `application` in oraculum.toml")?;
        return Ok(Entry::route(&method.to_uppercase(), path.trim(), &app, None));
    }
    let (file, name) = text.rsplit_once(':').unwrap_or((flagged_file, text));
    let file = project.paths.resolve(file).ok_or_else(|| format!("the entry's file {file} is not under --source"))?;
    let found = project.module_index(file).and_then(|module| {
        Some(Definition {
            module,
            scope: project.modules[module].scopes.iter().position(|scope| scope.qualified == name)?,
        })
    });
    let function = found
        .ok_or_else(|| format!("{file} defines no `{name}`; write an entry as `GET /path` or `file.py:function`"))?;
    match served_by(project, function) {
        Served::Routes(mut routes) => Ok(routes.remove(0)),
        _ => Ok(Entry::Function { target: reference_to(project, function), slots: Vec::new() }),
    }
}
