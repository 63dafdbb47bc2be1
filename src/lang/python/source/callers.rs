//! Finds what calls a function.
//!
//! Any mention counts as a call. Too many callers only cost time, while one too few would have us
//! call an inner function past its caller's checks.

use ruff_text_size::TextRange;

use super::mentions;
use super::module::{MODULE_SCOPE, Module, Reference, ScopeKind};
use super::project::{Definition, Project, is_test};
use super::routes::is_global;

const MAX_CLASSES: usize = 20;
const QUEUES_BY_NAME: &[&str] = &["send_task", "signature", "enqueue", "async_task"];

/// A function on the way to the sink, and the code in it that leads on.
#[derive(Clone, Copy)]
pub struct Link {
    pub function: Definition,
    pub toward: TextRange,
}

/// The mentions of a function or class, outside the tests and outside itself.
pub fn callers(project: &Project, callee: Definition) -> Vec<(usize, &Reference)> {
    let home = &project.modules[callee.module];
    let scope = &home.scopes[callee.scope];
    if scope.name == "__init__" && home.scopes[scope.parent].kind == ScopeKind::Class {
        return callers(project, Definition { scope: scope.parent, ..callee });
    }
    let is_nested = home.scopes[scope.parent].kind == ScopeKind::Function;
    let is_outside = |(module, mention): &(usize, &Reference)| match *module == callee.module {
        true => !scope.range.contains_range(mention.range),
        false => !is_nested && !is_test(&project.modules[*module].file),
    };
    let positions = mentions::that_may_name(project, callee);
    positions.into_iter().filter_map(|nth| project.mention(&scope.name, nth)).filter(is_outside).collect()
}

/// The functions that mention this one, directly or by way of a global such as a table of handlers.
pub fn links_above(project: &Project, function: Definition) -> Vec<Link> {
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
    links.extend(senders(project, function));
    if links.is_empty() {
        links.extend(dispatchers(project, function));
    }
    links.retain(|link| link.function != function);
    links
}

/// Functions that queue this one as a task, by its dotted path or by the name that its decorator gives it.
pub fn senders(project: &Project, task: Definition) -> Vec<Link> {
    let home = &project.modules[task.module];
    let scope = &home.scopes[task.scope];
    let path = format!("{}.{}", home.file.trim_end_matches(".py").replace('/', "."), scope.name);
    let decorators = scope.decorators.iter().filter_map(|range| home.call_spanning(*range));
    let given: Vec<_> = decorators.filter_map(|call| call.argument(None, Some("name"))?.literal.as_deref()).collect();
    let link = |(index, mention): (usize, &Reference)| {
        let module = &project.modules[index];
        let statement = module.statement_at(mention.range.start())?;
        let call = module.calls_in(statement.range).find(|call| call.callee == mention.range)?;
        let name = call.arguments.first()?.literal.as_deref()?;
        let names_it = given.contains(&name) || (name.contains('.') && path.ends_with(name));
        let scope = module.function_at(mention.range.start());
        (names_it && scope != MODULE_SCOPE && !is_test(&module.file))
            .then_some(Link { function: Definition { module: index, scope }, toward: statement.range })
    };
    QUEUES_BY_NAME.iter().flat_map(|name| project.mentions(name)).filter_map(link).collect()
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

/// The functions that use the class which a callback belongs to, as a view uses its form. They are where to look first.
pub fn users_of_class(project: &Project, callback: Definition) -> Vec<Link> {
    let parent = Definition { scope: project.modules[callback.module].scopes[callback.scope].parent, ..callback };
    let is_class = |one: Definition| project.modules[one.module].scopes[one.scope].kind == ScopeKind::Class;
    let mut classes = vec![if is_class(parent) { parent } else { callback }];
    let (mut links, mut next) = (Vec::new(), 0);
    while let Some(used) = classes.get(next).copied().filter(|_| next < MAX_CLASSES) {
        next += 1;
        for (module, mention) in callers(project, used) {
            let user = Definition { module, scope: mention.scope };
            let link = |scope| Link { function: Definition { module, scope }, toward: mention.range };
            if is_class(user) && !classes.contains(&user) {
                classes.push(user);
                let scopes = project.modules[module].scopes.iter().enumerate();
                let methods = scopes.filter(|(_, one)| one.parent == user.scope && one.kind == ScopeKind::Function);
                links.extend(methods.map(|(scope, _)| link(scope)));
            } else if !is_class(user) && user.scope != MODULE_SCOPE {
                links.push(link(user.scope));
            }
        }
    }
    links
}
