//! Digests the part of a checkout that every run depends on, so that an edit to one view leaves the others settled.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::module::{MODULE_SCOPE, Module, ScopeKind};
use super::project::Project;
use crate::checkout::Tree;
use crate::domain::{digest, digest_of};

const NEVER_READ_BY_CODE: &[&str] = &["md", "rst", "sarif", "png", "jpg", "jpeg", "gif", "svg", "ico"];

impl Project {
    /// Every file, without the bodies of functions that only a later call can run.
    pub fn startup_digest(&self) -> String {
        let early = self.names_used_at_startup();
        let matters = |file: &&str| file.rsplit_once('.').is_none_or(|(_, end)| !NEVER_READ_BY_CODE.contains(&end));
        let files: Vec<_> = self.tree.regular_files().filter(matters).collect();
        let digest_file = |file: &str| match self.module_index(file) {
            Some(module) => Some(digest(without_late_bodies(&self.modules[module], &early))),
            None => Tree::digest_of_file(&self.tree.root, file),
        };
        digest_of(&files.par_iter().map(|file| (file, digest_file(file))).collect::<Vec<_>>())
    }

    /// By name alone, which errs toward running a finding again.
    fn names_used_at_startup(&self) -> HashSet<&str> {
        let mut calls_by: HashMap<Option<&str>, Vec<&str>> = HashMap::new();
        for module in &self.modules {
            let caller_at = |position| {
                let function = module.function_at(position);
                let scope = &module.scopes[function];
                // A function's decorators run where it is defined.
                let owner = if position < scope.body_start { scope.parent } else { function };
                let is_function = owner != MODULE_SCOPE && module.scopes[owner].kind == ScopeKind::Function;
                is_function.then_some(module.scopes[owner].name.as_str())
            };
            for call in &module.calls {
                calls_by.entry(caller_at(call.range.start())).or_default().push(call.name());
            }
            for range in module.scopes.iter().flat_map(|scope| &scope.decorators) {
                let name = module.text[*range].rsplit(['.', '@']).next().unwrap_or_default();
                calls_by.entry(None).or_default().push(name);
            }
        }
        // Python calls the first two, and we call an application's factory.
        let factories = self.applications.iter().map(|application| application.name.as_str());
        let mut pending: Vec<_> = ["__init__", "__new__"].into_iter().chain(factories).collect();
        pending.extend(calls_by.remove(&None).into_iter().flatten());
        let mut early = HashSet::new();
        while let Some(name) = pending.pop() {
            early.insert(name);
            pending.extend(calls_by.remove(&Some(name)).into_iter().flatten());
        }
        early
    }
}

fn without_late_bodies(module: &Module, early: &HashSet<&str>) -> String {
    let (mut kept, mut next) = (String::new(), 0);
    let is_late = |scope: &&super::module::Scope| scope.kind == ScopeKind::Function && !early.contains(&*scope.name);
    for scope in module.scopes.iter().filter(is_late) {
        if let Some(before) = module.text.get(next..scope.body_start.into()) {
            kept.push_str(before);
            next = scope.range.end().into();
        }
    }
    kept + &module.text[next..]
}
