//! What uv says when it cannot resolve or build.

use std::sync::LazyLock;

use regex::Regex;

use super::requirement::{Requirement, normalised};

const PACKAGE: &str = r"([A-Za-z0-9][\w.-]*)(?:\[[\w,.-]*\])?(?:\{[^}]*\})?([<>=!~][\w.*+!,<>=~-]*[\w*])?";
/// Each finds a package of which nothing can be used. The likeliest causes come first.
static LACKS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        "Failed to (?:download and )?build `PACKAGE",
        "PACKAGE (?:has|have) no (?:usable wheels|wheels with)",
        "there (?:is no version|are no versions) of PACKAGE",
        "PACKAGE was (?:not found in|yanked)",
        "PACKAGE depends? on Python",
        "`PACKAGE` was filtered by",
        "only PACKAGE (?:is|are) available and (?:you require|\\S+ depends on) \\S+, we can conclude that (?:your|\\S+ cannot)",
    ];
    patterns.iter().filter_map(|pattern| Regex::new(&pattern.replace("PACKAGE", PACKAGE)).ok()).collect()
});
static MENTION: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(&format!("(?:require|depends? on|and) {PACKAGE}")).ok());

#[derive(Debug, PartialEq)]
pub enum Complaint {
    /// Each with the versions that were asked for, where it says so. Some may only have been tried in another's place.
    Lacks(Vec<Requirement>),
    /// The packages in it, those that are asked for in two ways first.
    Conflict(Vec<String>),
    /// The index does not say when its files were published.
    Undated,
    /// No other choice of packages would help.
    Other,
}

impl Complaint {
    pub fn of(errors: &str) -> Self {
        let is_about_packages = errors.contains("No solution found") || LACKS[0].is_match(errors);
        if !is_about_packages || errors.contains("the network was disabled") || errors.contains("could not be queried")
        {
            return Self::Other;
        }
        if errors.contains("missing an upload date") {
            return Self::Undated;
        }
        let mention = MENTION.iter().flat_map(|pattern| pattern.captures_iter(errors));
        let text_of = |found: &regex::Captures, group| found.get(group).map_or("", |part| part.as_str()).to_owned();
        let mentions: Vec<_> = mention.map(|found| (normalised(&text_of(&found, 1)), text_of(&found, 2))).collect();
        let lacking = LACKS.iter().flat_map(|pattern| pattern.captures_iter(errors)).map(|found| {
            let name = normalised(&text_of(&found, 1));
            let asked = mentions.iter().find(|(other, _)| *other == name).map(|(_, versions)| versions.clone());
            let line = format!("{name}{}", asked.unwrap_or_else(|| text_of(&found, 2)));
            Requirement::parse(&line).unwrap_or_else(|| Requirement::any(&name))
        });
        let lacking: Vec<_> = lacking.collect();
        if !lacking.is_empty() {
            return Self::Lacks(lacking);
        }
        let is_disputed = |name: &String| {
            let ranges: Vec<_> = mentions.iter().filter(|(other, _)| other == name).collect();
            ranges.iter().any(|one| one.1 != ranges[0].1)
        };
        let mut names: Vec<String> = Vec::new();
        for (name, _) in
            mentions.iter().filter(|(name, _)| !["you", "because", "that", "all", "one", "any"].contains(&&**name))
        {
            if !names.contains(name) {
                names.push(name.clone());
            }
        }
        names.sort_by_key(|name| !is_disputed(name));
        Self::Conflict(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(cause: &str) -> Complaint {
        Complaint::of(&format!("error: No solution found when resolving dependencies\n  cause: Because {cause}"))
    }

    #[test]
    fn the_package_at_fault_is_found_with_the_versions_asked_for() {
        for (cause, wanted) in [
            ("all versions of Mark_up have no usable wheels and you require mark-up, we can", "mark-up"),
            ("b>=3.9.0 has no usable wheels and a==0.9 depends on b>=3.8,<4, we can", "b>=3.8,<4"),
            ("there is no version of six==0.0.0.1 and you require six==0.0.0.1, we can", "six==0.0.0.1"),
            ("a==3.0 depends on b>=3.0.0, we can\nhint: `b` was filtered by `exclude-newer`", "b>=3.0.0"),
            (
                "the current Python version (3.11.7) does not satisfy Python>=3.12 and a==6.0 depends on Python>=3.12,",
                "a==6.0",
            ),
        ] {
            assert_eq!(Some(of(cause)), Requirement::parse(wanted).map(|one| Complaint::Lacks(vec![one])), "{cause}");
        }
    }

    #[test]
    fn a_conflict_starts_with_what_is_disputed_and_an_outage_blames_no_package() {
        let conflict = "a==4.4 depends on b>=4.6,<4.7 and you require a==4.4, we can conclude that you require b>=4.6,<4.7.\n\
                        And because you require b<4, we can conclude";
        assert_eq!(of(conflict), Complaint::Conflict(vec!["b".into(), "a".into()]));
        assert_eq!(of("six was not found in the cache\nhint: because the network was disabled."), Complaint::Other);
        assert_eq!(Complaint::of("error: Request failed after 3 retries"), Complaint::Other);
    }
}
