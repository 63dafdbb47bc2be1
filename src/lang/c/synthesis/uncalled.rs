//! Says why a public function is in no design.

use super::roles::{Catalog, is_private};
use super::{Design, Role, render};
use crate::domain::Rejection;
use crate::lang::c::source::{Library, words};

pub fn uncalled(library: &Library, drafts: &[Design]) -> Vec<Rejection> {
    let catalog = Catalog::of(library);
    let texts: Vec<_> = drafts.iter().map(render).collect();
    let forms = drafts.iter().flat_map(Design::cases).flat_map(|case| &case.forms);
    let mut called: std::collections::HashSet<&str> = texts.iter().flat_map(|text| words::identifiers(text)).collect();
    called.extend(forms.flat_map(|form| &form.calls).map(String::as_str));
    let left = library.functions.iter().enumerate().filter(|(_, function)| !called.contains(function.name.as_str()));
    let rejection = |(index, function): (usize, &crate::lang::c::source::Function)| Rejection {
        function: function.name.clone(),
        reason: format!("it gets no call, since {}", reason(&catalog, index)),
    };
    left.map(rejection).collect()
}

fn reason(catalog: &Catalog, index: usize) -> String {
    let function = catalog.function(index);
    if is_private(function) {
        return "its name marks it as private".into();
    }
    if let Some(position) = catalog.roles[index].iter().position(|role| *role == Role::Unsupported) {
        let parameter = &function.parameters[position];
        return format!("no value is known for its `{}`", parameter.kind.declaring(&parameter.name).trim());
    }
    let needs = catalog.needs(index);
    let is_unmade = |(_, kind): &&(usize, &str)| catalog.recipes(kind, 0).is_empty();
    match needs.iter().find(is_unmade) {
        _ if !catalog.is_usable(index) => "it takes a varying number of arguments".into(),
        Some((_, kind)) => format!("no public function was found that makes a `{kind}`"),
        None if catalog.kinds.values().any(|kind| kind.destructors.contains(&index)) || catalog.is_releaser(index) => {
            "another function releases the same object".into()
        }
        None if needs.is_empty() => "it takes no input".into(),
        None => "it fits none of the ways in which its object is made".into(),
    }
}
