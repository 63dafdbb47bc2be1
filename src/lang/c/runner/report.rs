//! Reads what ASan or UBSan prints, before its addresses have names.

use crate::domain::Fault;
use crate::domain::text::abridged;

#[derive(Debug, Default, PartialEq)]
pub struct Report {
    /// Such as `heap-buffer-overflow`.
    pub kind: String,
    /// `None` if it is no fault that a sanitizer has seen.
    pub fault: Option<Fault>,
    pub detail: String,
    /// Addresses in the program itself: where it happened, where the memory was freed, and where it came from.
    pub stacks: [Vec<u64>; 3],
    pub is_in_harness_global: bool,
}

fn of_asan(words: &str, report: &str) -> (String, Option<Fault>) {
    let first = words.split([' ', ':']).next().unwrap_or_default();
    let (kind, fault) = match first {
        "SEGV" if report.contains("points to the zero page") => ("null-dereference", Fault::Null),
        "SEGV" | "BUS" => ("wild-access", Fault::Bounds),
        "FPE" => ("arithmetic-trap", Fault::Arithmetic),
        "ABRT" | "ILL" | "TRAP" => ("assertion", Fault::Assertion),
        "stack-overflow" => ("stack-exhaustion", Fault::Recursion),
        "attempting" if words.contains("double-free") => ("double-free", Fault::Lifetime),
        "attempting" => ("bad-free", Fault::Lifetime),
        _ if first.contains("-use-after-") => (first, Fault::Lifetime),
        _ if ["flow", "-param", "unknown-crash"].iter().any(|sign| first.contains(sign))
            && !first.starts_with("calloc") =>
        {
            (first, Fault::Bounds)
        }
        _ => return ("out-of-memory".into(), None),
    };
    (kind.to_owned(), Some(fault))
}

fn of_ubsan(words: &str) -> (&'static str, Fault) {
    let kinds = [
        ("out of bounds", "index-out-of-bounds", Fault::Bounds),
        ("division by zero", "division-by-zero", Fault::Arithmetic),
        ("shift", "invalid-shift", Fault::Arithmetic),
        ("cannot be represented", "signed-integer-overflow", Fault::Arithmetic),
    ];
    let known = kinds.into_iter().find(|(sign, ..)| words.contains(sign));
    known.map_or(("unreachable-code", Fault::Assertion), |(_, kind, fault)| (kind, fault))
}

impl Report {
    /// The report is the last thing printed. Whatever stands before it is the target's own output.
    pub fn read(printed: &str, program: &str) -> Self {
        const PREFIXES: [&str; 3] = ["==ERROR: AddressSanitizer: ", ": runtime error: ", "ERROR: oraculum: "];
        let last = PREFIXES
            .iter()
            .enumerate()
            .filter_map(|(which, prefix)| Some((printed.rfind(prefix)? + prefix.len(), which)))
            .max();
        let Some((start, which)) = last else { return Self { kind: "exit".into(), ..Self::default() } };
        let (before, report) = printed.split_at(start);
        let words = report.lines().next().unwrap_or_default();
        let access = report
            .lines()
            .find_map(|line| line.split_once(" at 0x").filter(|(access, _)| access.contains(" of size ")));
        let assertion = before.lines().rev().take(4).find_map(|line| Some(&line[line.find("Assertion ")?..]));
        let ((kind, fault), detail) = match which {
            // A null pointer from an allocation that only our limit refused says nothing of the library.
            _ if before.contains("AddressSanitizer failed to allocate") => (("out-of-memory".into(), None), ""),
            0 => (of_asan(words, report), access.map(|(access, _)| access).or(assertion).unwrap_or_default()),
            1 => ((of_ubsan(words).0.into(), Some(of_ubsan(words).1)), words),
            _ => (("timeout".into(), None), ""),
        };
        let (mut stacks, mut part) = (<[Vec<u64>; 3]>::default(), 0);
        for line in report.lines() {
            if line.starts_with("freed by ") {
                part = 1;
            } else if line.contains("allocated by ") || line.ends_with(" in frame") {
                part = 2;
            } else if line.starts_with("SUMMARY") || line.starts_with("Thread T") {
                break;
            }
            let offset =
                line.trim_start().strip_prefix('#').and_then(|frame| frame.split_once(&format!("({program}+0x")));
            stacks[part].extend(offset.and_then(|(_, rest)| u64::from_str_radix(rest.split(')').next()?, 16).ok()));
        }
        let is_in_harness_global =
            report.lines().any(|line| line.contains("global variable") && line.contains("/harness.c"));
        Self { kind, fault, detail: abridged(detail, 200), stacks, is_in_harness_global }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_last_report_and_only_the_programs_own_frames() {
        let printed = "x: runtime error: printed by the target\n    #0 0x9  (/p+0x9)\n\
            ==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x6\nREAD of size 4 at 0x6 thread T0\n\
            \x20   #0 0xa  (/p+0xa) (BuildId: 1)\n    #1 0x7f  (/lib/libc.so.6+0x2)\n\nfreed by thread T0 here:\n\
            \x20   #0 0xb  (/p+0xb)\n\npreviously allocated by thread T0 here:\n    #0 0xc  (/p+0xc)\n";
        let report = Report::read(printed, "/p");
        assert_eq!(
            (&*report.kind, report.fault, &*report.detail),
            ("heap-use-after-free", Some(Fault::Lifetime), "READ of size 4")
        );
        assert_eq!(report.stacks, [[10], [11], [12]]);
    }

    #[test]
    fn an_exit_or_a_refused_allocation_is_no_fault() {
        let null = "==7==ERROR: AddressSanitizer: SEGV on unknown address\nHint: address points to the zero page.\n";
        assert_eq!(Report::read(null, "/p").fault, Some(Fault::Null));
        assert_eq!(
            Report::read(&format!("==7==WARNING: AddressSanitizer failed to allocate 0x1 bytes\n{null}"), "/p").fault,
            None
        );
        assert_eq!(Report::read("goodbye", "/p").kind, "exit");
    }
}
