//! Every Python file of a checkout, and what a name in one of them refers to.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::applications::{Application, applications};
use super::deployments::{Deployed, deployed};
use super::mentions::Mentions;
use super::module::{
    Binding, Call, MODULE_SCOPE, Module, OLDEST_PYTHON_MINOR, Reference, ScopeId, ScopeKind, last_name,
};
use super::programs::{Program, programs};
use super::references::installed_folders;
use super::settings::Settings;
use super::walker::variable;
use super::{is_python, is_script};
use crate::checkout::{Resolver, Tree, TreeError, read_source};
use crate::domain::{Language, Weakness};

/// What `import *` gives from a module outside the project cannot be read, so only names that matter are assumed.
const STAR_IMPORTED: &[&str] = &["flask.Flask", "flask.Blueprint", "flask.request"];
/// Templates and settings, which call code by its name.
const NAMING_FILES: &str = "html htm jinja jinja2 j2 mako tmpl tpl yaml yml toml ini cfg";
const MAX_ALIAS_STEPS: usize = 12;
const PARSER_STACK_BYTES: usize = 256 << 20;

/// A function, class or module of the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Definition {
    pub module: usize,
    pub scope: ScopeId,
}

#[derive(Debug, PartialEq)]
pub struct Resolved {
    /// With imports and assignments followed, such as `sqlite3.connect().execute`.
    pub name: String,
    pub definition: Option<Definition>,
    /// Whether it starts from a module outside the project.
    pub is_external: bool,
}

pub struct Project {
    pub tree: Tree,
    pub paths: Resolver,
    pub modules: Vec<Module>,
    pub(super) applications: Vec<Application>,
    pub(super) programs: Vec<Program>,
    deployed: OnceLock<Vec<Deployed>>,
    settings: Vec<Settings>,
    by_file: HashMap<String, usize>,
    /// By each suffix of the dotted path.
    by_name: HashMap<String, Vec<usize>>,
    references: HashMap<String, Vec<(usize, usize)>>,
    outside_imports: HashSet<String>,
    /// Each ends with a slash.
    project_folders: HashSet<String>,
    pub(super) installed_folders: HashSet<String>,
    names_in_text: OnceLock<HashSet<String>>,
    pub(super) resolved_mentions: Mentions,
}

impl Project {
    pub fn read(root: &Path) -> Result<Self, TreeError> {
        let tree = Tree::read(root)?;
        let files: Vec<&str> = tree.regular_files().filter(|file| is_python(file) || is_script(&tree, file)).collect();
        let modules = read_modules(&tree.root, &files);
        let mut project = Self {
            paths: Resolver::of(&tree),
            settings: Settings::read_all(&tree)?,
            project_folders: tree
                .regular_files()
                .filter(|file| !super::is_aside(file))
                .filter_map(|file| {
                    let installed =
                        file.strip_suffix(".dist-info/METADATA").map(|name| name.trim_end_matches(|one| one != '/'));
                    Some(
                        file.strip_suffix("pyproject.toml").or(file.strip_suffix("setup.py")).or(installed)?.to_owned(),
                    )
                })
                .collect(),
            installed_folders: installed_folders(&tree),
            tree,
            modules,
            applications: Vec::new(),
            programs: Vec::new(),
            deployed: OnceLock::new(),
            by_file: HashMap::new(),
            by_name: HashMap::new(),
            references: HashMap::new(),
            outside_imports: HashSet::new(),
            names_in_text: OnceLock::new(),
            resolved_mentions: Mentions::default(),
        };
        project.index();
        project.applications = applications(&project);
        project.programs = programs(&project);
        Ok(project)
    }

    fn index(&mut self) {
        for (index, module) in self.modules.iter().enumerate() {
            self.by_file.insert(module.file.clone(), index);
            let parts: Vec<_> = dotted_path(&module.file).split('/').collect();
            // A script with no suffix cannot be imported.
            for start in (0..parts.len()).filter(|_| is_python(&module.file)) {
                self.by_name.entry(parts[start..].join(".")).or_default().push(index);
            }
            for (position, reference) in module.references.iter().enumerate() {
                // `from m import f as g` makes g a mention of f.
                let name = match binding(module, reference.scope, &reference.chain) {
                    Some(Binding::Import(full)) => last_name(full),
                    _ => last_name(&reference.chain),
                };
                self.references.entry(name.to_owned()).or_default().push((index, position));
            }
        }
        let mut outside = HashSet::new();
        for (index, module) in self.modules.iter().enumerate().filter(|(_, module)| !is_test(&module.file)) {
            let packages = module.imports.iter().filter_map(|name| name.split('.').next());
            outside.extend(packages.filter(|package| self.imported(index, package).is_none()).map(str::to_owned));
        }
        self.outside_imports = outside;
    }

    /// From the nearest `oraculum.toml` at or above the file.
    pub fn settings_for(&self, file: &str) -> Option<&Settings> {
        self.settings.iter().find(|settings| settings.covers(file))
    }

    /// The functions that serverless templates name.
    pub(super) fn deployed(&self) -> &[Deployed] {
        self.deployed.get_or_init(|| deployed(self))
    }

    /// Those that the checkout's settings name.
    pub(super) fn named_applications(&self) -> impl Iterator<Item = &str> {
        self.settings.iter().rev().filter_map(|settings| settings.application.as_deref())
    }

    /// The nearest folder at or above the file that has a manifest.
    pub(super) fn project_folder_of(&self, file: &str) -> Option<&str> {
        self.project_folders
            .iter()
            .map(String::as_str)
            .filter(|folder| file.starts_with(folder))
            .max_by_key(|folder| folder.len())
    }

    /// The folder of the outermost package that holds the file, with its slash.
    pub(super) fn top_package_of<'a>(&self, file: &'a str) -> Option<&'a str> {
        let mut folders = file.match_indices('/').map(|(at, _)| &file[..=at]);
        folders.find(|folder| self.by_file.contains_key(&format!("{folder}__init__.py")))
    }

    /// Whether a template, a settings file or a string such as `"shop.hooks.name"` holds the name.
    pub(super) fn is_named_in_text(&self, name: &str) -> bool {
        let gather = || {
            let is_naming = |file: &&str| NAMING_FILES.split(' ').any(|ending| last_name(file) == ending);
            let files = self
                .tree
                .regular_files()
                .filter(is_naming)
                .filter_map(|file| read_source(&self.tree.root.join(file)).ok());
            let modules = self.modules.iter().filter(|module| !is_test(&module.file));
            let strings = modules.flat_map(|module| &module.constants).filter(|one| !one.text.contains(' '));
            let mut names = HashSet::new();
            for text in files.chain(strings.map(|one| one.text.clone())) {
                names.extend(text.split(|one: char| !one.is_alphanumeric() && one != '_').map(str::to_owned));
            }
            names
        };
        self.names_in_text.get_or_init(gather).contains(name)
    }

    pub fn module_index(&self, file: &str) -> Option<usize> {
        self.by_file.get(file).copied()
    }

    pub fn module(&self, file: &str) -> Option<&Module> {
        self.module_index(file).map(|index| &self.modules[index])
    }

    /// The oldest Python 3 that parses every file outside the tests.
    pub fn least_python_minor(&self) -> u8 {
        let counted = self.modules.iter().filter(|module| module.syntax_error.is_none() && !is_test(&module.file));
        counted.map(|module| module.least_python_minor).max().unwrap_or(OLDEST_PYTHON_MINOR)
    }

    /// Whether code outside the tests imports this top-level package, and the project does not hold it.
    pub fn imports_from_outside(&self, package: &str) -> bool {
        self.outside_imports.contains(package)
    }

    /// Every read of a name or attribute so called, with its module.
    pub fn mentions(&self, name: &str) -> impl Iterator<Item = (usize, &Reference)> {
        let found = self.references.get(name).into_iter().flatten();
        found.map(|(module, position)| (*module, &self.modules[*module].references[*position]))
    }

    /// One of `mentions`, by its position among them.
    pub(super) fn mention(&self, name: &str, nth: usize) -> Option<(usize, &Reference)> {
        let (module, position) = *self.references.get(name)?.get(nth)?;
        Some((module, &self.modules[module].references[position]))
    }

    /// The module that `import name` would give in `importer`.
    pub fn imported(&self, importer: usize, name: &str) -> Option<usize> {
        let base_of = |candidate: usize| {
            let path = dotted_path(&self.modules[candidate].file);
            &path[..path.len() - name.len()]
        };
        // The packages of a workspace's members can be imported from anywhere.
        let is_installed = |candidate: usize| {
            let (base, top) = (base_of(candidate), name.split('.').next().unwrap_or(name));
            self.project_folders.contains(base) && self.by_file.contains_key(&format!("{base}{top}/__init__.py"))
        };
        // A namespace package has parts under several roots.
        let is_in_namespace = |candidate: usize| {
            name.split_once('.').is_some_and(|(top, _)| {
                let is_shared = self.modules[importer].file.split('/').any(|folder| folder == top);
                let is_namespace = !self.by_file.contains_key(&format!("{}{top}/__init__.py", base_of(candidate)));
                (is_shared || is_namespace) && !super::is_aside(&self.modules[candidate].file)
            })
        };
        let is_visible = |candidate: &usize| {
            let base = base_of(*candidate);
            let is_near = self.modules[importer].file.starts_with(base);
            // To the project, what is installed in its checkout is a library like any other.
            if !is_near && self.installed_folders.contains(base) {
                return false;
            }
            let is_on_path =
                is_near || base.ends_with("src/") || is_installed(*candidate) || is_in_namespace(*candidate);
            base.is_empty() || (is_on_path && !self.by_file.contains_key(&format!("{base}__init__.py")))
        };
        // A package hides a module of the same name beside it.
        let rank = |candidate: &usize| {
            let base = base_of(*candidate);
            let is_near = self.modules[importer].file.starts_with(base);
            (is_near, base.len(), self.modules[*candidate].file.ends_with("/__init__.py"))
        };
        self.by_name.get(name)?.iter().copied().filter(is_visible).max_by_key(rank)
    }

    pub fn resolve_call(&self, module: usize, call: &Call) -> Resolved {
        self.resolve(module, call.scope, &call.chain)
    }

    pub fn resolve(&self, mut module: usize, mut scope: ScopeId, chain: &str) -> Resolved {
        let mut name = chain.to_owned();
        for _ in 0..MAX_ALIAS_STEPS {
            let here = &self.modules[module];
            let mut head = variable(&name);
            let mut found = binding(here, scope, head).cloned();
            if found.is_none() && head.starts_with("self.") {
                head = "self";
                found = enclosing_class(here, scope).map(Binding::Definition);
            }
            let found = found.or_else(|| self.star_import(module, head));
            let rest = name[head.len()..].to_owned();
            match found {
                Some(Binding::Definition(defined)) => return self.member(Definition { module, scope: defined }, &rest),
                Some(Binding::Value(source, from)) if variable(&source) != head => {
                    (name, scope) = (source + &rest, from)
                }
                Some(Binding::Import(full)) => {
                    name = full + &rest;
                    let Some((inner, remainder)) = self.split_module(module, &name) else {
                        let name = name.strip_prefix("builtins.").map_or(name.clone(), str::to_owned);
                        return Resolved { name, definition: None, is_external: true };
                    };
                    (module, scope, name) = (inner, MODULE_SCOPE, remainder);
                }
                // A local that shadows a builtin is not that builtin.
                Some(_) if rest.is_empty() => {
                    return Resolved { name: format!("?.{name}?"), definition: None, is_external: false };
                }
                _ => break,
            }
        }
        Resolved { name, definition: None, is_external: false }
    }

    /// The classes of other packages that a class derives from, through any of the project's own.
    pub(super) fn outside_bases(&self, class: Definition) -> Vec<String> {
        let (mut classes, mut outside, mut next) = (vec![class], Vec::new(), 0);
        while let Some(class) = classes.get(next).copied() {
            next += 1;
            let scope = &self.modules[class.module].scopes[class.scope];
            for base in scope.bases.iter().map(|base| self.resolve(class.module, scope.parent, base)) {
                classes.extend(base.definition.filter(|found| !classes.contains(found)));
                outside.extend(base.is_external.then_some(base.name));
            }
        }
        outside
    }

    fn star_import(&self, module: usize, name: &str) -> Option<Binding> {
        let sources = &self.modules[module].star_imports;
        let has_it = |source: &&String| match self.imported(module, source) {
            Some(inner) => binding(&self.modules[inner], MODULE_SCOPE, name).is_some(),
            None => {
                STAR_IMPORTED.contains(&format!("{source}.{name}").as_str()) || is_sink(&format!("{source}.{name}"))
            }
        };
        sources.iter().find(has_it).map(|source| Binding::Import(format!("{source}.{name}")))
    }

    /// The longest prefix of the name that is a module of the project, and the rest.
    pub(super) fn split_module(&self, importer: usize, name: &str) -> Option<(usize, String)> {
        name.rmatch_indices('.').find_map(|(at, _)| {
            let module = self.imported(importer, &name[..at])?;
            Some((module, name[at + 1..].to_owned()))
        })
    }

    /// Follows `().method` or `.method` from a class.
    fn member(&self, owner: Definition, rest: &str) -> Resolved {
        let module = &self.modules[owner.module];
        let name =
            format!("{}.{}{rest}", dotted_path(&module.file).replace('/', "."), module.scopes[owner.scope].qualified);
        let method = rest.strip_prefix("()").unwrap_or(rest).strip_prefix('.');
        let definition = match method {
            None if rest.is_empty() => Some(owner),
            Some(method) if module.scopes[owner.scope].kind == ScopeKind::Class => {
                match module.bindings.get(&(owner.scope, method.to_owned())) {
                    Some(Binding::Definition(scope)) => Some(Definition { scope: *scope, ..owner }),
                    _ => None,
                }
            }
            _ => None,
        };
        Resolved { name, definition, is_external: false }
    }
}

fn is_sink(name: &str) -> bool {
    !name.ends_with(".open")
        && Weakness::of(Language::Python).any(|weakness| weakness.capture_at(name, false).is_some())
}

fn read_module(root: &Path, file: &str) -> Module {
    let digest = Tree::digest_of_file(root, file).unwrap_or_default();
    match read_source(&root.join(file)) {
        Ok(text) => Module::parse(file, text, digest),
        Err(cause) => Module { syntax_error: Some(cause.to_string()), ..Module::parse(file, String::new(), digest) },
    }
}

pub fn read_modules(root: &Path, files: &[&str]) -> Vec<Module> {
    let parse_all = || files.par_iter().map(|file| read_module(root, file)).collect();
    let pool = rayon::ThreadPoolBuilder::new().stack_size(PARSER_STACK_BYTES).build();
    pool.map_or_else(|_| parse_all(), |pool| pool.install(parse_all))
}

/// `pkg/mod.py` gives `pkg/mod`, and `pkg/__init__.py` gives `pkg`.
fn dotted_path(file: &str) -> &str {
    let stem = file.rsplit_once('.').filter(|_| is_python(file)).map_or(file, |(stem, _)| stem);
    stem.strip_suffix("/__init__").unwrap_or(stem)
}

pub fn is_test(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    let in_test_folder = file.split('/').any(|folder| folder == "tests" || folder == "test");
    in_test_folder
        || name.starts_with("test_")
        || name.ends_with("_test.py")
        || ["conftest.py", "tests.py"].contains(&name)
}

pub(super) fn enclosing_class(module: &Module, mut scope: ScopeId) -> Option<ScopeId> {
    while scope != MODULE_SCOPE && module.scopes[scope].kind != ScopeKind::Class {
        scope = module.scopes[scope].parent;
    }
    (scope != MODULE_SCOPE).then_some(scope)
}

/// By Python's rules, under which a method does not see its class's names.
fn binding<'a>(module: &'a Module, start: ScopeId, name: &str) -> Option<&'a Binding> {
    let mut key = (start, name.to_owned());
    loop {
        let is_visible = key.0 == start || module.scopes[key.0].kind != ScopeKind::Class || name.starts_with("self.");
        if let Some(found) = module.bindings.get(&key).filter(|_| is_visible) {
            return Some(found);
        }
        if key.0 == MODULE_SCOPE {
            return None;
        }
        key.0 = module.scopes[key.0].parent;
    }
}
