//! Who calls a function that handles no request: a library's users, a framework, the operator, or nobody.

use super::applications::{application_around, application_for};
use super::callers::callers;
use super::entries::reference_to;
use super::module::{MODULE_SCOPE, Module, Reference, Scope, ScopeId, ScopeKind, last_name};
use super::place::Place;
use super::programs::{is_console_script, is_of_a_script};
use super::project::{Definition, Project, is_test};
use super::references::is_aside;
use super::tools::takes_arguments;
use crate::checkout::read_source;

/// Modules whose decorators and base classes register nothing with a framework.
const PLAIN_MODULES: &str =
    "functools contextlib typing typing_extensions abc collections dataclasses enum io attr attrs";
const PLAIN_BUILTINS: &str = "staticmethod classmethod property object dict list set str bytes tuple Exception";
const COMMAND_DECORATORS: &[&str] = &["command", "group"];
const READS_THE_OPERATOR: &[&str] = &["sys.argv", "argparse.ArgumentParser", "optparse.OptionParser", "input"];
const SCRIPT_FOLDERS: &[&str] = &["scripts", "bin", "tools", "docs", "doc", "examples", "benchmarks"];
const SCRIPT_FILES: &[&str] = &["setup.py", "manage.py", "fabfile.py", "noxfile.py", "__main__.py"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A library's users can import it, and are meant to call it.
    Public,
    /// A framework, or other code that cannot be seen, may call it after checks of its own.
    Callback,
    /// With what it is, such as `a migration`.
    Operator(&'static str),
    Uncalled,
}

/// `None` for a function that only its visible callers call.
pub fn role(project: &Project, function: Definition, is_outermost: bool, is_library: bool) -> Option<Role> {
    let is_decorated = has_registering_decorator(project, function);
    let is_offered = is_library && !is_decorated && is_public(project, function);
    let is_command = || reads_the_operator(project, function) || is_console_script(project, function);
    if is_offered && is_exported(project, function) && !is_command() {
        // Its methods are left to those that call them, where any do.
        let is_method = project.modules[function.module].scopes[function.scope].parent != MODULE_SCOPE;
        if !has_framework_base(project, function) && (is_outermost || !is_method) {
            return Some(Role::Public);
        }
    }
    if let Some(what) = operators_function(project, function) {
        return is_outermost.then_some(Role::Operator(what));
    }
    if !is_outermost {
        return (is_decorated && has_no_visible_use(project, function)).then_some(Role::Callback);
    }
    Some(if is_offered && !has_framework_base(project, function) {
        Role::Public
    } else if is_decorated || may_be_registered(project, function) || (is_library && has_public_name(project, function))
    {
        Role::Callback
    } else {
        Role::Uncalled
    })
}

/// Why no outsider's way in is seen.
pub fn explain(project: &Project, roles: impl Iterator<Item = (Role, Definition)>, flagged: Definition) -> String {
    let said = |(role, function)| {
        let name = reference_to(project, function);
        let subject = if function == flagged { format!("`{name}`") } else { format!("its caller `{name}`") };
        match role {
            Role::Operator(what) => format!("{subject} is {what}"),
            Role::Callback | Role::Public => format!("{subject} is left to a framework or to unseen code to call"),
            Role::Uncalled if function == flagged => format!("nothing outside the tests calls {subject}"),
            Role::Uncalled => format!("only `{name}` leads here, which nothing outside the tests calls"),
        }
    };
    let reasons: Vec<_> = roles.take(3).map(said).collect();
    if reasons.is_empty() { "only functions that call each other reach it".into() } else { reasons.join(", and ") }
}

/// The application that the module is part of. With none, it is part of a library.
pub fn application_of(project: &Project, module: usize) -> Option<String> {
    let file = project.modules[module].file.as_str();
    let (home, package) = (project.project_folder_of(file), project.top_package_of(file));
    let is_named = project.settings_for(file).is_some_and(|settings| settings.application.is_some());
    // With a `src` layout, an application in another folder is not part of what is distributed.
    let only_shows_it = |other: &str| {
        let inside = home.and_then(|home| file.strip_prefix(home).zip(other.strip_prefix(home)));
        let is_apart =
            |(own, other): (&str, &str)| own.starts_with("src/") && !other.starts_with("src/") && other.contains('/');
        inside.is_some_and(is_apart) && project.project_folder_of(other) == home
    };
    let owns = project.applications.iter().any(|application| {
        let its_file = &project.modules[application.module].file;
        let imports_package = || {
            package.is_some_and(|folder| {
                application.closure.iter().any(|one| project.modules[*one].file.starts_with(folder))
            })
        };
        match application.is_only_a_guess() {
            _ if is_aside(its_file) || only_shows_it(its_file) => false,
            true => home.is_none() && application.closure.contains(&module),
            false => project.project_folder_of(its_file) == home || imports_package(),
        }
    });
    (is_named || owns).then(|| application_for(project, file, None)).flatten()
}

pub fn why_test_code(project: &Project, module: usize) -> Option<String> {
    let file = &project.modules[module].file;
    let is_deployed = || {
        project
            .applications
            .iter()
            .any(|one| !is_test(&project.modules[one.module].file) && one.closure.contains(&module))
    };
    (is_test(file) && !is_deployed()).then(|| format!("{file} is test code"))
}

/// For a line that no function holds.
pub fn why_operators_line(place: Place) -> Option<String> {
    let (project, module) = (place.project, place.source());
    let is_imported =
        application_of(project, place.module).is_none() || application_around(project, &module.file).is_some();
    let is_script = module.is_under_main_guard(place.range.start()) || !is_imported;
    operators_file(project, &module.file)
        .or(is_script.then_some("a script"))
        .map(|what| format!("it is part of {what}"))
}

fn operators_file(project: &Project, file: &str) -> Option<&'static str> {
    let folders: Vec<_> = file.split('/').collect();
    let outside_packages = project.top_package_of(file).unwrap_or(file);
    // A folder's name sets its code apart only from other code. One that holds all there is, is the product.
    let sets_apart = |(end, _): (usize, &str)| {
        let folder = &outside_packages[..=end];
        folder.rsplit('/').nth(1).is_some_and(|name| SCRIPT_FOLDERS.contains(&name))
            && project.modules.iter().any(|other| !other.file.starts_with(folder) && !is_test(&other.file))
    };
    if folders.contains(&"migrations") || folders.windows(2).any(|pair| pair == ["alembic", "versions"]) {
        Some("a migration")
    } else if folders.windows(2).any(|pair| pair == ["management", "commands"]) {
        Some("one of the operator's commands")
    } else if is_test(file) {
        Some("test code")
    } else {
        let is_script = is_beside_the_package(project, file)
            || outside_packages.match_indices('/').any(sets_apart)
            || folders.last().is_some_and(|name| SCRIPT_FILES.contains(name));
        is_script.then_some("a script of the operator's")
    }
}

/// In a project that has a package, a loose file in another folder is not distributed.
fn is_beside_the_package(project: &Project, file: &str) -> bool {
    let Some(home) = project.project_folder_of(file).filter(|_| project.top_package_of(file).is_none()) else {
        return false;
    };
    let is_package =
        |other: &Module| other.file.starts_with(home) && other.file.ends_with("/__init__.py") && !is_aside(&other.file);
    let folder = file[home.len()..].split_once('/').map(|(folder, _)| format!("{home}{folder}/"));
    let mut packages = project.modules.iter().filter(|other| is_package(other)).peekable();
    folder.is_some_and(|folder| packages.peek().is_some() && packages.all(|other| !other.file.starts_with(&folder)))
}

fn operators_function(project: &Project, function: Definition) -> Option<&'static str> {
    let module = &project.modules[function.module];
    let is_command =
        || decorators(module, &module.scopes[function.scope]).any(|name| COMMAND_DECORATORS.contains(&last_name(name)));
    let is_only_run_as_script = || {
        let mentions = callers(project, function);
        let is_run = |(index, one): &(usize, &Reference)| is_of_a_script(&project.modules[*index], one);
        is_console_script(project, function) || (!mentions.is_empty() && mentions.iter().all(is_run))
    };
    // Fire makes a command of everything that it is shown.
    let is_shown_to_fire = || module.imports.iter().any(|name| name == "fire");
    operators_file(project, &module.file).or_else(|| {
        (is_shown_to_fire() || is_command() || reads_the_operator(project, function) || is_only_run_as_script())
            .then_some("one of the operator's commands")
    })
}

fn reads_the_operator(project: &Project, function: Definition) -> bool {
    let module = &project.modules[function.module];
    let mut names = module.references_in(module.scopes[function.scope].range);
    names.any(|name| {
        READS_THE_OPERATOR.iter().any(|known| last_name(known) == last_name(&name.chain))
            && READS_THE_OPERATOR.contains(&project.resolve(function.module, name.scope, &name.chain).name.as_str())
    })
}

fn decorators<'a>(module: &'a Module, scope: &'a Scope) -> impl Iterator<Item = &'a str> {
    scope.decorators.iter().filter_map(|range| module.text[*range].split('(').next())
}

fn is_plain(name: &str) -> bool {
    let first = name.split(['.', '[']).next().unwrap_or(name);
    PLAIN_MODULES.split(' ').chain(PLAIN_BUILTINS.split(' ')).any(|plain| plain == first) || name.ends_with(".setter")
}

/// The project's own decorators are followed like any other code.
fn has_registering_decorator(project: &Project, function: Definition) -> bool {
    let module = &project.modules[function.module];
    let scope = &module.scopes[function.scope];
    decorators(module, scope).any(|name| {
        let resolved = project.resolve(function.module, scope.parent, name);
        resolved.definition.is_none() && !is_plain(&resolved.name) && !name.ends_with(".setter")
    })
}

/// A task that a view queues is decorated too, but the view is the way to it.
fn has_no_visible_use(project: &Project, function: Definition) -> bool {
    let is_called = |(index, mention): &(usize, &Reference)| {
        project.modules[*index].calls.iter().any(|call| call.callee == mention.range)
    };
    // With huey, to call a task is to queue it.
    !super::tasks::is_task(project, function) && callers(project, function).iter().all(is_called)
}

/// Whether it is a method of a class that derives from another package's.
fn has_framework_base(project: &Project, function: Definition) -> bool {
    let class = Definition { scope: project.modules[function.module].scopes[function.scope].parent, ..function };
    project.outside_bases(class).iter().any(|base| !is_plain(base))
}

/// For a function that no other is seen to call.
fn may_be_registered(project: &Project, function: Definition) -> bool {
    let module = &project.modules[function.module];
    let scope = &module.scopes[function.scope];
    let (parent, owner) = (&module.scopes[scope.parent], Definition { scope: scope.parent, ..function });
    let class_is_used =
        || !parent.bases.is_empty() || !callers(project, owner).is_empty() || project.is_named_in_text(&parent.name);
    decorators(module, scope).any(|name| !is_plain(name))
        || !callers(project, function).is_empty()
        || project.is_named_in_text(&scope.name)
        || may_have_computed_name(project, &scope.name)
        || (parent.kind == ScopeKind::Class && class_is_used())
}

/// As `do_copy` has, where the code holds `"do_" + verb`.
fn may_have_computed_name(project: &Project, name: &str) -> bool {
    let Some((stem, _)) = name.split_once('_').filter(|(stem, _)| !stem.is_empty()) else { return false };
    let starts: Vec<_> =
        ["\"", "'"].iter().flat_map(|quote| ["{", "%", quote].map(|next| format!("{quote}{stem}_{next}"))).collect();
    let mut modules =
        project.modules.iter().filter(|module| !is_test(&module.file) && module.text.contains("getattr("));
    modules.any(|module| starts.iter().any(|start| module.text.contains(start)))
}

/// The class or function at the module's top that holds it. `None` inside another function.
fn top_scope(module: &Module, mut scope: ScopeId) -> Option<ScopeId> {
    while module.scopes[scope].parent != MODULE_SCOPE {
        scope = Some(module.scopes[scope].parent).filter(|parent| module.scopes[*parent].kind == ScopeKind::Class)?;
    }
    Some(scope)
}

pub fn can_be_called(project: &Project, function: Definition) -> bool {
    let module = &project.modules[function.module];
    let reads_request = module.references_in(module.scopes[function.scope].range).any(|name| {
        name.chain == "request" && project.resolve(function.module, name.scope, &name.chain).name == "flask.request"
    });
    top_scope(module, function.scope).is_some() && !reads_request
}

fn is_private(name: &str) -> bool {
    name.starts_with('_') && !name.trim_end_matches(".py").ends_with("__")
}

fn has_public_name(project: &Project, function: Definition) -> bool {
    !project.modules[function.module].scopes[function.scope].qualified.split('.').any(is_private)
}

pub fn is_public(project: &Project, function: Definition) -> bool {
    let module = &project.modules[function.module];
    let is_hidden = module.file.split('/').any(is_private)
        || (module.exported_names().is_some() && !module.file.ends_with("__init__.py"));
    let is_own = has_public_name(project, function) && (!is_hidden || is_exported(project, function));
    can_be_called(project, function) && (is_own || is_inherited_by_public_class(project, function))
}

/// A hidden base class offers its methods through a class of its module that is not hidden.
fn is_inherited_by_public_class(project: &Project, method: Definition) -> bool {
    let module = &project.modules[method.module];
    let (scopes, own) = (&module.scopes, &module.scopes[method.scope]);
    let is_heir = |(index, class): &(ScopeId, &Scope)| {
        let overrides = || scopes.iter().any(|one| one.parent == *index && one.name == own.name);
        let base = &scopes[own.parent].name;
        class.parent == MODULE_SCOPE
            && class.bases.iter().any(|one| one.split('[').next() == Some(base))
            && !overrides()
    };
    let is_offered = |(scope, class): (ScopeId, &Scope)| {
        !is_private(&class.name) && is_public(project, Definition { scope, ..method })
    };
    scopes[own.parent].kind == ScopeKind::Class
        && !is_private(&own.name)
        && scopes.iter().enumerate().filter(is_heir).any(is_offered)
}

/// For a function that a command calls: whether the project also offers it as a library's.
pub fn is_offered_beside_commands(project: &Project, function: Definition) -> bool {
    let module = &project.modules[function.module];
    let Some(top) = top_scope(module, function.scope).filter(|_| is_public(project, function)) else { return false };
    let is_shown = || {
        let is_read_me = |file: &&str| file.rsplit('/').next().is_some_and(|name| name.starts_with("README"));
        let mut pages = project.tree.regular_files().filter(is_read_me);
        let call = format!("{}(", module.scopes[top].name);
        pages.any(|file| read_source(&project.tree.root.join(file)).is_ok_and(|text| text.contains(&call)))
    };
    // A package's `__all__` often lists only its modules, and then says nothing of its own functions.
    let lists_own = |names: Vec<&str>| module.scopes.iter().any(|one| names.contains(&one.name.as_str()));
    let is_packages_own = module.file.ends_with("__init__.py")
        && !module.exported_names().is_some_and(lists_own)
        && !takes_arguments(module);
    !is_console_script(project, function)
        && !reads_the_operator(project, function)
        && !has_registering_decorator(project, function)
        && operators_file(project, &module.file).is_none()
        && (is_exported(project, function) || is_packages_own || is_shown())
}

/// By `__all__`, or by a package that imports it.
fn is_exported(project: &Project, function: Definition) -> bool {
    let module = &project.modules[function.module];
    let Some(scope) = top_scope(module, function.scope) else { return false };
    let (name, top) = (&module.scopes[scope].name, Definition { scope, ..function });
    let imports_it = |(index, package): (usize, &Module)| {
        index != function.module
            && package.file.strip_suffix("__init__.py").is_some_and(|folder| module.file.starts_with(folder))
            && package.exported_names().is_none_or(|names| names.contains(&name.as_str()))
            && project.resolve(index, MODULE_SCOPE, name).definition == Some(top)
    };
    module.exported_names().is_some_and(|names| names.contains(&name.as_str()))
        || project.modules.iter().enumerate().any(imports_it)
}
