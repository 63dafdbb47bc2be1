//! Libraries whose code is in their header, behind a macro that one file of the user's is to define.

use super::words::identifiers;
use crate::checkout::Tree;

/// Those of all these headers.
pub(super) fn implementation_macros(tree: &Tree, headers: &[String]) -> Vec<String> {
    headers.iter().filter_map(|header| implementation_macro(&tree.text_of(header)).map(str::to_owned)).collect()
}

/// The macro that switches on most of the header's code, whatever it is called.
pub(super) fn implementation_macro(header: &str) -> Option<&str> {
    // For each open conditional, the macros that it wants defined.
    let mut open: Vec<Vec<&str>> = Vec::new();
    let (mut guarded, mut total) = (Vec::<(&str, usize)>::new(), 0);
    for line in header.lines().map(str::trim_start) {
        let Some(directive) = line.strip_prefix('#') else {
            let returns = usize::from(line.starts_with("return") && line.contains(';'));
            total += returns;
            for name in open.iter().flatten().filter(|_| returns > 0) {
                match guarded.iter_mut().find(|(known, _)| known == name) {
                    Some((_, count)) => *count += 1,
                    None => guarded.push((name, 1)),
                }
            }
            continue;
        };
        let directive = directive.split("/*").next().and_then(|code| code.split("//").next()).unwrap_or_default();
        let mut words = identifiers(directive);
        match words.next().unwrap_or_default() {
            "ifdef" => open.push(words.take(1).collect()),
            "if" => open.push(wanted_by(directive)),
            "ifndef" => open.push(Vec::new()),
            "else" | "elif" => open.last_mut().into_iter().for_each(Vec::clear),
            "endif" => drop(open.pop()),
            _ => {}
        }
    }
    guarded.retain(|(name, count)| count * 2 > total && !name.starts_with('_'));
    // The outermost of those that guard as much.
    guarded.into_iter().rev().max_by_key(|(_, count)| *count).map(|(name, _)| name)
}

fn wanted_by(condition: &str) -> Vec<&str> {
    let tests = condition.split(['&', '|']).filter(|test| !test.contains(['!', '<', '>', '=']));
    let is_name =
        |word: &&str| !["if", "defined"].contains(word) && !word.starts_with(|first: char| first.is_ascii_digit());
    tests.filter_map(|test| identifiers(test).find(is_name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_macro_by_what_it_guards() {
        let code =
            "int f(void) {\n  return 1;\n}\nint g(void) {\n#ifdef FAST\n  return 2;\n#else\n  return 3;\n#endif\n}";
        for (header, wanted) in [
            (
                format!("#ifndef P_H\n#define P_H\nint f(void);\n#endif\n#ifdef P_CODE // on\n{code}\n#endif"),
                Some("P_CODE"),
            ),
            (format!("# if defined(P_IMPL) && !defined(P_DONE)\n#define P_DONE\n{code}\n#endif"), Some("P_IMPL")),
            (format!("#ifndef P_H\n#define P_H\n{code}\n#endif"), None),
            (format!("#ifdef __cplusplus\n{code}\n#endif"), None),
            (format!("#ifdef P_OLD\n#else\n{code}\n#endif"), None),
        ] {
            assert_eq!(implementation_macro(&header), wanted, "{header}");
        }
    }
}
