//! Finds a scanner's path, which may be another machine's, in the checkout.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

pub struct Resolver {
    exact: HashMap<String, String>,
    /// By composed, lower-case name, as Windows and macOS compare them. `None` where that is ambiguous.
    folded: HashMap<String, Option<String>>,
}

fn fold(path: &str) -> String {
    path.nfc().collect::<String>().to_lowercase()
}

impl Resolver {
    pub fn new<'a>(files: impl Iterator<Item = &'a str>) -> Self {
        let mut resolver = Self { exact: HashMap::new(), folded: HashMap::new() };
        for file in files {
            resolver.exact.insert(file.to_owned(), file.to_owned());
            resolver.folded.entry(fold(file)).and_modify(|one| *one = None).or_insert(Some(file.to_owned()));
        }
        resolver
    }

    /// The longest suffix of the path that is a file of the checkout. It can never name one outside.
    pub fn resolve(&self, stated: &str) -> Option<&str> {
        let decoded = percent_decode_str(stated).decode_utf8_lossy();
        let spellings = [components(&decoded), components(stated)];
        let longest = spellings.iter().map(Vec::len).max()?;
        (1..=longest).rev().find_map(|length| {
            spellings.iter().filter(|parts| parts.len() >= length).find_map(|parts| {
                // A path that climbs out of the scanned folder must at least name the way back in.
                if parts[0] == ".." && length == 1 && parts.iter().filter(|part| **part != "..").count() > 1 {
                    return None;
                }
                let suffix = parts[parts.len() - length..].join("/");
                self.exact.get(&suffix).or_else(|| self.folded.get(&fold(&suffix))?.as_ref()).map(String::as_str)
            })
        })
    }
}

fn components(path: &str) -> Vec<&str> {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.trim().split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::Resolver;

    fn resolve(stated: &str) -> Option<String> {
        let files = ["views.py", "shop/views.py", "old café/views.py", "100%25/a.py", "Twin.py", "twin.py"];
        Resolver::new(files.into_iter()).resolve(stated).map(str::to_owned)
    }

    #[test]
    fn takes_the_longest_suffix_that_exists() {
        for (stated, file) in [
            ("file:///builds/shop/views.py", "shop/views.py"),
            ("C:\\work\\SHOP\\Views.py", "shop/views.py"),
            ("./shop/../views.py", "views.py"),
            ("old%20caf%C3%A9/views.py", "old café/views.py"),
            ("old cafe\u{301}/views.py", "old café/views.py"),
            ("100%25/a.py", "100%25/a.py"),
            ("../checkout/shop/views.py", "shop/views.py"),
        ] {
            assert_eq!(resolve(stated).as_deref(), Some(file), "{stated}");
        }
    }

    #[test]
    fn any_spelling_of_a_path_under_any_folder_finds_its_file() {
        let mut chance = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut pick = |choices: &[&'static str]| choices[chance.usize(..choices.len())];
            let (folder, file) = (pick(&["shop", "old café"]), pick(&["views.py", "VIEWS.PY"]));
            let start = pick(&["", "./", "/builds/a b/", "file:///C:/work/", "C:\\work\\", "../up/", "x/../"]);
            let stated = format!("{start}{folder}{}{file}", pick(&["/", "\\", "//", "/./", "/x/../"]));
            let stated = stated.replace('é', pick(&["é", "e\u{301}", "%C3%A9"])).replace(' ', pick(&[" ", "%20"]));
            assert_eq!(resolve(&stated), Some(format!("{folder}/views.py")), "{stated}");
        }
    }

    #[test]
    fn does_not_guess() {
        for stated in ["", "..", "../elsewhere/views.py", "/etc/passwd", "TWIN.py"] {
            assert_eq!(resolve(stated), None, "{stated}");
        }
    }
}
