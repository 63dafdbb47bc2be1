//! Digests the part of a checkout that every run depends on, so that an edit to one view leaves the others settled.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::module::{MODULE_SCOPE, ScopeKind};
use super::project::{Definition, Project};
use super::routes::answers_a_verb;
use crate::checkout::Tree;
use crate::domain::{digest, digest_of};

const NEVER_READ_BY_CODE: &[&str] = &["md", "rst", "sarif", "png", "jpg", "jpeg", "gif", "svg", "ico"];
/// Those of Python's own containers that views are also named. `settings.update()` is no call of a view `update`.
const METHODS_OF_VALUES: &str = "add append clear copy count discard extend get index insert items pop remove update";

impl Project {
    /// Every file, without the bodies of functions that only a later call can run.
    pub fn startup_digest(&self) -> String {
        let early = self.names_used_at_startup();
        let matters = |file: &&str| file.rsplit_once('.').is_none_or(|(_, end)| !NEVER_READ_BY_CODE.contains(&end));
        let files: Vec<_> = self.tree.regular_files().filter(matters).collect();
        let digest_file = |file: &str| match self.module_index(file) {
            Some(module) => {
                let is_late = |scope| !early.contains(&Name::of(self, Definition { module, scope }));
                Some(digest(self.modules[module].without_bodies(is_late)))
            }
            None => Tree::digest_of_file(&self.tree.root, file),
        };
        digest_of(&files.par_iter().map(|file| (file, digest_file(file))).collect::<Vec<_>>())
    }

    /// By name alone, which errs toward running a finding again.
    fn names_used_at_startup(&self) -> HashSet<Name<'_>> {
        let mut calls_by: HashMap<Option<Name>, Vec<Name>> = HashMap::new();
        for (index, module) in self.modules.iter().enumerate() {
            let caller_at = |position| {
                let function = module.function_at(position);
                let scope = &module.scopes[function];
                // A function's decorators run where it is defined.
                let owner = if position < scope.body_start { scope.parent } else { function };
                let is_function = owner != MODULE_SCOPE && module.scopes[owner].kind == ScopeKind::Function;
                is_function.then(|| Name::of(self, Definition { module: index, scope: owner }))
            };
            for call in &module.calls {
                let (name, called) = (call.name(), calls_by.entry(caller_at(call.range.start())).or_default());
                let is_on_a_value = call.chain != name
                    && METHODS_OF_VALUES.split(' ').any(|one| one == name)
                    && self.resolve_call(index, call).definition.is_none();
                called
                    .extend(Name::either(name).into_iter().filter(|one| !is_on_a_value || *one == Name::Method(name)));
            }
            for range in module.scopes.iter().flat_map(|scope| &scope.decorators) {
                let name = module.text[*range].rsplit(['.', '@']).next().unwrap_or_default();
                calls_by.entry(None).or_default().extend(Name::either(name));
            }
        }
        // Python calls the first two, and we call an application's factory.
        let factories = self.applications.iter().map(|application| application.name.as_str());
        let mut pending: Vec<_> = ["__init__", "__new__"].into_iter().chain(factories).flat_map(Name::either).collect();
        pending.extend(calls_by.remove(&None).into_iter().flatten());
        let mut early = HashSet::new();
        while let Some(name) = pending.pop() {
            early.insert(name);
            pending.extend(calls_by.remove(&Some(name)).into_iter().flatten());
        }
        early
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name<'a> {
    Function(&'a str),
    Method(&'a str),
    /// A view's `get` or `post`, which is not what `settings.get()` or `requests.post()` calls.
    Verb,
}

impl<'a> Name<'a> {
    fn of(project: &'a Project, function: Definition) -> Self {
        let scopes = &project.modules[function.module].scopes;
        let scope = &scopes[function.scope];
        match scopes[scope.parent].kind {
            ScopeKind::Class if answers_a_verb(project, function) => Self::Verb,
            ScopeKind::Class => Self::Method(&scope.name),
            _ => Self::Function(&scope.name),
        }
    }

    fn either(name: &'a str) -> [Self; 2] {
        [Self::Function(name), Self::Method(name)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_counts_only_if_start_up_may_call_it() -> anyhow::Result<()> {
        let source = tempfile::TempDir::new()?;
        let counts = |startup: &str, function: &str| -> anyhow::Result<bool> {
            let digest_with = |value: &str| -> anyhow::Result<String> {
                std::fs::write(source.path().join("app.py"), format!("import views\n{startup}\n"))?;
                std::fs::write(source.path().join("views.py"), format!("{function}: return {value}\n"))?;
                Ok(Project::read(source.path())?.startup_digest())
            };
            Ok(digest_with("1")? != digest_with("22")?)
        };
        assert!(!counts("config = {}\nconfig.update(debug=True)", "def update(request)")?);
        assert!(counts("views.update()", "def update()")?);
        assert!(counts("from views import update\nupdate()", "def update()")?);
        assert!(counts("for one in [views]: one.setup()", "def setup()")?);
        assert!(counts("for one in made(): one.update()", "class Config:\n    def update(self)")?);
        let view = "from flask.views import MethodView\nclass Base(MethodView): pass\nclass Page(Base):\n    def";
        assert!(!counts("for one in made(): one.get()", &format!("{view} get(self)"))?);
        assert!(counts("for one in made(): one.update()", &format!("{view} update(self)"))?);
        assert!(counts("for one in made(): one.get()", "class Settings(dict):\n    def get(self)")?);
        Ok(())
    }
}
