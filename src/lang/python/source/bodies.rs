//! Tells which of a file's functions an edit has touched.

use std::collections::BTreeSet;

use super::module::{MODULE_SCOPE, Module, ScopeId, ScopeKind};
use crate::domain::{FunctionsRun, Site, digest_of};

impl Module {
    /// The qualified names of the functions that hold these lines.
    pub fn functions_holding(&self, lines: &[u32]) -> impl Iterator<Item = String> {
        let scopes: BTreeSet<_> =
            lines.iter().filter_map(|line| Some(self.function_at(self.code_start(*line)?))).collect();
        scopes.into_iter().filter(|scope| *scope != MODULE_SCOPE).map(|scope| self.scopes[scope].qualified.clone())
    }

    /// Its digest is of these functions, and of the code outside any.
    pub fn part(&self, names: BTreeSet<String>, is_cited: bool) -> FunctionsRun {
        let named = self.scopes.iter().filter(|scope| names.contains(&scope.qualified));
        let texts = named.map(|scope| (&self.text[scope.range], is_cited.then(|| self.line_of(scope.range.start()))));
        let digest = digest_of(&(self.without_bodies(|_| true), texts.collect::<Vec<_>>()));
        FunctionsRun { names, is_cited, digest }
    }

    pub fn still_has(&self, part: &FunctionsRun) -> bool {
        self.syntax_error.is_none() && self.part(part.names.clone(), part.is_cited) == *part
    }

    /// The same for as long as the function around the site is, although lines above it come and go.
    pub fn digest_of_site(&self, site: &Site) -> Option<String> {
        let range = self.range_of_site(site)?;
        let function = self.function_at(range.start());
        let around = Some(self.scopes[function].range).filter(|_| function != MODULE_SCOPE)?;
        Some(digest_of(&(
            function,
            &self.text[around],
            u32::from(range.start() - around.start()),
            range.len().to_u32(),
        )))
    }

    pub(super) fn without_bodies(&self, is_left_out: impl Fn(ScopeId) -> bool) -> String {
        let (mut kept, mut next) = (String::new(), 0);
        for (id, scope) in self.scopes.iter().enumerate() {
            let before = self.text.get(next..scope.body_start.into());
            if let Some(before) = before.filter(|_| scope.kind == ScopeKind::Function && is_left_out(id)) {
                kept.push_str(before);
                next = scope.range.end().into();
            }
        }
        kept + &self.text[next..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VIEWS: &str = "\
LIMIT = 1
class Other:
    def get(self):
        return 'other'
class Page:
    def get(self):
        return show('page')
def guarded(view):
    def check():
        return view('checked')
    return check
";

    fn edited(from: &str, to: &str) -> Module {
        assert!(VIEWS.contains(from));
        Module::parse("views.py", VIEWS.replace(from, to), String::new())
    }

    #[test]
    fn only_the_functions_that_ran_and_the_code_outside_functions_count() {
        let names: BTreeSet<_> = edited("", "").functions_holding(&[1, 7, 10, 99]).collect();
        assert_eq!(names.len(), 2);
        let (anywhere, cited) = (edited("", "").part(names.clone(), false), edited("", "").part(names, true));
        assert!(edited("'other'", "'another'").still_has(&cited));
        assert!(!edited("return 'other'", "log()\n        return 'other'").still_has(&cited));
        let counts = |from, to| !edited(from, to).still_has(&anywhere);
        assert!(!counts("return 'other'", "log()\n        return 'another'"));
        assert!(counts("'page'", "'another'"));
        assert!(counts("'checked'", "'unchecked'"));
        assert!(counts("LIMIT = 1", "LIMIT = 2"));
        assert!(counts("def check", "def test"));
    }

    #[test]
    fn a_site_is_the_same_until_its_own_function_is_edited() {
        let digest = |from, to| {
            let module = edited(from, to);
            let call = module.calls.iter().find(|call| call.chain == "show");
            call.and_then(|call| module.digest_of_site(&module.call_site(call)))
        };
        assert!(digest("", "").is_some());
        assert_eq!(digest("return 'other'", "log()\n        return 'another'"), digest("", ""));
        assert_ne!(digest("return show", "log()\n        return show"), digest("", ""));
    }
}
