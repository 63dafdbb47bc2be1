//! Finds the calls that give a queued task its arguments.

use ruff_text_size::TextRange;

use super::callers::{callers, senders};
use super::module::{Call, Module, Reference};
use super::project::{Definition, Project};

const DECORATORS: &[&str] = &["task", "shared_task", "db_task", "on_commit_task", "job", "actor"];
/// A task's own methods, and the functions that are given the task. A signature is neither: a chain adds arguments.
const METHODS: &[&str] = &["delay", "delay_on_commit", "apply_async", "apply_async_on_commit", "schedule", "send"];
const FUNCTIONS: &[&str] = &["enqueue", "async_task", "send_task"];

fn last_name(chain: &str) -> &str {
    chain.rsplit('.').next().unwrap_or(chain)
}

/// Whether its one decorator is a task queue's.
pub fn is_task(project: &Project, function: Definition) -> bool {
    let module = &project.modules[function.module];
    let scope = &module.scopes[function.scope];
    let [decorator] = scope.decorators[..] else { return false };
    let name = module.text[decorator].split('(').next().unwrap_or_default();
    DECORATORS.contains(&last_name(name)) && project.resolve(function.module, scope.parent, name).definition.is_none()
}

/// Each call that queues or calls the task, with the values that it passes. None if the function is never queued, or
/// may get arguments in another way.
pub fn queuings<'a>(project: &'a Project, task: Definition) -> Option<Vec<(usize, &'a Call, Vec<TextRange>)>> {
    let home = &project.modules[task.module];
    let (scope, is_decorated) = (&home.scopes[task.scope], is_task(project, task));
    let body = TextRange::new(scope.body_start, scope.range.end());
    let changes_arguments = |call: &Call| {
        let is_new = |name: Option<&str>| name.is_none_or(|name| name.ends_with("args"));
        last_name(&call.chain) == "retry" && call.arguments.iter().any(|one| is_new(one.keyword.as_deref()))
    };
    let queues_itself = home.references_in(body).any(|name| last_name(&name.chain) == scope.name);
    if queues_itself || home.calls_in(body).any(changes_arguments) || !(is_decorated || scope.decorators.is_empty()) {
        return None;
    }
    let mut found = Vec::new();
    for (index, mention) in callers(project, task) {
        found.push((index, call_of(&project.modules[index], mention)?));
    }
    for link in senders(project, task) {
        let mut calls = project.modules[link.function.module].calls_in(link.toward).filter(|call| takes_task(call));
        found.push((link.function.module, calls.next().filter(|_| calls.next().is_none())?));
    }
    let is_queued = (is_decorated && !found.is_empty()) || found.iter().any(|(_, call)| takes_task(call));
    let with_values = |(index, call): (usize, &'a Call)| {
        (index, call, call.arguments.iter().skip(usize::from(takes_task(call))).map(|one| one.range).collect())
    };
    is_queued.then(|| found.into_iter().map(with_values).collect())
}

fn takes_task(call: &Call) -> bool {
    FUNCTIONS.contains(&last_name(&call.chain))
}

fn call_of<'a>(module: &'a Module, mention: &Reference) -> Option<&'a Call> {
    module.calls.iter().find(|call| {
        let method = call.chain.strip_prefix(mention.chain.as_str()).and_then(|rest| rest.strip_prefix('.'));
        let is_own_method =
            call.callee.start() == mention.range.start() && method.is_some_and(|one| METHODS.contains(&one));
        let is_given = takes_task(call) && call.arguments.first().is_some_and(|one| one.range == mention.range);
        call.callee == mention.range || is_own_method || is_given
    })
}
