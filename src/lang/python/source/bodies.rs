//! Tells which of a file's functions an edit has touched.

use std::collections::BTreeSet;

use super::module::{MODULE_SCOPE, Module, ScopeId, ScopeKind};
use crate::domain::{Site, digest_of};

impl Module {
    /// The qualified names of the functions that hold these lines.
    pub fn functions_holding(&self, lines: &[u32]) -> impl Iterator<Item = String> {
        let scopes: BTreeSet<_> =
            lines.iter().filter_map(|line| Some(self.function_at(self.code_start(*line)?))).collect();
        scopes.into_iter().filter(|scope| *scope != MODULE_SCOPE).map(|scope| self.scopes[scope].qualified.clone())
    }

    /// Of the code outside functions, and of these functions wherever they stand.
    pub fn digest_of_functions(&self, names: &BTreeSet<String>) -> String {
        let named = self.scopes.iter().filter(|scope| names.contains(&scope.qualified));
        digest_of(&(self.without_bodies(|_| true), named.map(|scope| &self.text[scope.range]).collect::<Vec<_>>()))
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
        let counts =
            |from, to| edited(from, to).digest_of_functions(&names) != edited("", "").digest_of_functions(&names);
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
