//! What a header's comments demand of callers. The words cannot be understood, but a demand can be noticed.

use std::collections::HashSet;

use super::Function;
use super::words::{self, identifiers};

const DEMANDS: [&str; 11] = [
    "must",
    "undefined",
    "precondition",
    "only valid",
    "only be",
    "only call",
    "only for",
    "requires",
    "assumes",
    "has to",
    "illegal",
];
const PROHIBITIONS: [&str; 8] =
    ["must not", "never", "cannot", "can not", "may not", "do not", "should not", "undefined"];
const TRUST: [&str; 7] =
    ["unsafe", "not safe", " trusted", "must be valid", "no validation", "does not validate", "not protected"];
/// Limits on when a function may be called at all.
const RESTRICTIONS: [&str; 7] =
    ["only be used", "only be called", "only call", "only for", "only valid", "must be called", "must be used"];
/// Demands that every harness meets.
const MET: [&str; 7] = ["free", "releas", "null", "terminated", "outliv", "destroy", "deallocat"];
const COMPARISONS: [&str; 12] = [
    "less",
    "greater",
    "smaller",
    "larger",
    "exceed",
    "multiple of",
    "power of",
    "below",
    "range",
    "<",
    ">",
    "non-zero",
];

struct Comment {
    first_line: u32,
    last_line: u32,
    text: String,
}

/// For the functions that this header declares.
pub(super) fn apply(header: &str, text: &str, functions: &mut [Function]) {
    let names: HashSet<String> = functions.iter().map(|function| function.symbol.clone()).collect();
    let lines: Vec<&str> = text.lines().collect();
    let is_blank = |line: u32| lines.get(line as usize - 1).is_none_or(|line| line.trim().is_empty());
    let mut declared: Vec<_> = functions.iter_mut().filter(|function| function.header == header).collect();
    declared.sort_by_key(|function| function.lines);
    for function in &mut declared {
        function.lines = as_written(function.lines, &lines);
        let (first, last) = function.lines;
        let written: String = lines.iter().take(last as usize).skip(first.max(1) as usize - 1).copied().collect();
        let written = written.replace([' ', '\t'], "");
        for parameter in &mut function.parameters {
            let sized = written.split_once(&format!("{}[", parameter.name));
            parameter.has_fixed_size = sized.is_some_and(|(_, size)| !size.starts_with(']'));
        }
    }
    for comment in comments(text) {
        let next = declared.partition_point(|function| function.lines.1 <= comment.first_line);
        let previous = next.checked_sub(1).filter(|previous| {
            let end = declared[*previous].lines.1;
            end == comment.first_line || (end + 1 == comment.first_line && is_blank(comment.last_line + 1))
        });
        let is_near = |next: &usize| {
            declared.get(*next).is_some_and(|function| (comment.last_line + 1..function.lines.0).all(is_blank))
        };
        if let Some(owner) = previous.or(Some(next).filter(is_near)) {
            comment.text.split(". ").for_each(|sentence| note(sentence, &names, declared[owner]));
        }
    }
}

/// The names on lines whose comment keeps them from callers, as beside an enum's constant.
pub(super) fn withheld(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().filter_map(|line| line.split_once("//").or_else(|| line.split_once("/*")));
    lines
        .filter(|(_, comment)| words::has(comment, "internal internally private reserved"))
        .flat_map(|(code, _)| identifiers(code).next())
}

/// clang ends a declaration where its last macro begins, and starts it after macros that expand to nothing.
fn as_written((first, last): (u32, u32), lines: &[&str]) -> (u32, u32) {
    let is_inside = |line: &&&str| {
        !line.trim().is_empty() && !line.contains([';', '{', '}', '#']) && !line.contains("*/") && !line.contains("//")
    };
    let before = lines.iter().take(first.saturating_sub(1) as usize).rev().take_while(is_inside).count();
    let after = lines.iter().skip(last.saturating_sub(1) as usize).position(|line| line.contains([';', '}']));
    (first - before as u32, last + after.unwrap_or(0) as u32)
}

fn note(sentence: &str, functions: &HashSet<String>, function: &mut Function) {
    let small = sentence.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| small.contains(phrase));
    let own = function.symbol.clone();
    let others_in = |text: &str| -> Vec<String> {
        identifiers(text).filter(|word| *word != own && functions.contains(*word)).map(str::to_owned).collect()
    };
    if says(&PROHIBITIONS) {
        function.not_with.extend(others_in(sentence));
    } else if let Some((_, later)) = sentence.split_once("before ") {
        function.not_after.extend(others_in(later.split(" after ").next().unwrap_or(later)));
    }
    function.trusts_input |= says(&TRUST) && !small.contains("thread");
    let is_about_itself = small.contains("this function") || identifiers(sentence).any(|word| word == own);
    function.is_restricted |= says(&RESTRICTIONS) && is_about_itself && !says(&MET) && !small.contains("again");
    if !says(&DEMANDS) {
        return;
    }
    function.has_precondition |= !says(&MET) || small.contains("undefined");
    let is_bound = |word: &str| {
        word.starts_with(|letter: char| letter.is_ascii_digit()) || (word.contains('_') && word == word.to_uppercase())
    };
    if says(&COMPARISONS) || identifiers(sentence).any(is_bound) {
        for parameter in &mut function.parameters {
            parameter.is_limited |= identifiers(sentence).any(|word| word == parameter.name);
        }
    }
}

/// Comments on adjacent lines count as one.
fn comments(text: &str) -> Vec<Comment> {
    let (mut found, mut rest, mut line) = (Vec::<Comment>::new(), text, 1);
    let count = |text: &str| text.matches('\n').count() as u32;
    while let Some(start) = rest.as_bytes().windows(2).position(|pair| pair == b"/*" || pair == b"//") {
        let (before, opened) = (&rest[..start], &rest[start + 2..]);
        let is_block = rest[start..].starts_with("/*");
        let (inside, after) = opened.split_at(opened.find(if is_block { "*/" } else { "\n" }).unwrap_or(opened.len()));
        let first_line = line + count(before);
        line = first_line + count(inside);
        let words: Vec<_> =
            inside.split_whitespace().filter(|word| !word.chars().all(|one| "*/!".contains(one))).collect();
        match found.last_mut().filter(|last| before.trim().is_empty() && first_line <= last.last_line + 1) {
            Some(last) => (last.last_line, last.text) = (line, format!("{} {}", last.text, words.join(" "))),
            None => found.push(Comment { first_line, last_line: line, text: words.join(" ") }),
        }
        rest = after.strip_prefix("*/").unwrap_or(after);
    }
    found
}

#[cfg(test)]
mod tests {
    use super::super::Parameter;
    use super::*;

    #[test]
    fn notices_demands_in_comments_before_and_after_a_declaration() {
        let text = "// Reads. The caller must free\n// the result.\nint get(int at);\n\n\
            int tune(int at);\n/* Call it before get(). at must be less than 9. */\n\n\
            /** You must not mix it with tune. */\n\nint scan(char at [4]);\n";
        let mut functions = [("get", 3), ("tune", 5), ("scan", 10)].map(|(name, line)| Function {
            symbol: name.into(),
            header: "a.h".into(),
            lines: (line, line),
            parameters: vec![Parameter { name: "at".into(), ..Default::default() }],
            ..Default::default()
        });
        apply("a.h", text, &mut functions);
        let [get, tune, scan] = functions;
        assert!(!get.has_precondition && !get.parameters[0].is_limited && !get.parameters[0].has_fixed_size);
        assert!(tune.has_precondition && tune.parameters[0].is_limited);
        assert_eq!((tune.not_after, scan.not_with), (vec!["get".into()], vec!["tune".into()]));
        assert!(scan.parameters[0].has_fixed_size);
    }

    #[test]
    fn notices_a_constant_that_is_not_for_callers() {
        let text = "enum mode {\n  PLAIN, // Any text\n  JOINED = 4, ///< Internal use only\n  /* private */\n};";
        assert_eq!(withheld(text).collect::<Vec<_>>(), ["JOINED"]);
    }

    #[test]
    fn a_comment_belongs_to_its_declaration_whatever_macros_surround_it() {
        let text = "int prime ARGS((int bits,\n  int value));\n/* This function can only be used on raw streams. */\n\n\
            int plain(void);\n\n/* The count must be even. */\nEXPORT\nint pair(int count);\n";
        let mut functions = [("prime", 1), ("plain", 5), ("pair", 9)].map(|(name, line)| Function {
            symbol: name.into(),
            header: "a.h".into(),
            lines: (line, line),
            ..Default::default()
        });
        apply("a.h", text, &mut functions);
        let noticed = functions.map(|function| (function.has_precondition, function.is_restricted));
        assert_eq!(noticed, [(true, true), (false, false), (true, false)]);
    }
}
