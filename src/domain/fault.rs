//! The kinds of flaw that a sanitizer shows in C, and which of them a scanner's words point to.

use super::weakness::words_of;
use super::{Reported, named_enum};

named_enum! {
    Fault {
        Bounds = "bounds",
        /// Use after free, a double free, or a free of what was never allocated.
        Lifetime = "lifetime",
        Null = "null",
        Arithmetic = "arithmetic",
        Recursion = "recursion",
        Assertion = "assertion",
    }
}

/// CWEs, words in a rule's id, and the faults that would bear them out.
const CLAIMS: &[(&[u32], &str, &[Fault])] = &[
    (
        &[190, 191, 192, 194, 195, 196, 197, 680, 681, 682, 1335],
        "integer-overflow arithmetic underflow signed shift",
        &[Fault::Arithmetic, Fault::Bounds],
    ),
    (
        &[
            119, 120, 121, 122, 123, 124, 125, 126, 127, 129, 130, 131, 134, 170, 193, 242, 676, 786, 787, 788, 805,
            806, 823,
        ],
        "overflow overrun overread bounds buffer unbounded off-by-one memcpy strcpy strncpy strcat sprintf format-string",
        &[Fault::Bounds],
    ),
    (&[415, 416, 562, 590, 672, 761, 763, 825], "after-free double-free dangling uaf", &[Fault::Lifetime]),
    (&[476, 690], "null nullptr", &[Fault::Null]),
    (&[369], "division divide by-zero zerodiv", &[Fault::Arithmetic]),
    (&[674], "recursion", &[Fault::Recursion]),
    (&[617], "assertion", &[Fault::Assertion]),
];
/// So broad that any fault bears them out.
const VAGUE_CWES: &[u32] = &[20, 118, 252, 398, 664, 703, 754, 758];

impl Fault {
    /// Empty if the scanner names a flaw of a kind that no sanitizer shows.
    pub fn claimed_by(reported: &Reported) -> Vec<Self> {
        let words = words_of(&format!("{} {}", reported.rule_id, reported.rule_name.as_deref().unwrap_or("")));
        let is_named = |list: &str| list.split_ascii_whitespace().any(|word| words.contains(&format!("-{word}-")));
        let is_listed = |cwes: &[u32]| reported.cwes.iter().any(|cwe| cwes.contains(cwe));
        let is_vague = reported.cwes.is_empty() || is_listed(VAGUE_CWES);
        let rows = CLAIMS.iter().filter(|(cwes, names, _)| is_listed(cwes) || (is_vague && is_named(names)));
        let mut faults: Vec<_> = rows.flat_map(|(_, _, faults)| faults.iter().copied()).collect();
        faults.sort();
        faults.dedup();
        if faults.is_empty() && is_vague { Self::ALL.to_vec() } else { faults }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_is_borne_out_only_by_a_fault_of_its_kind() {
        let claimed = |rule_id: &str, cwes: &[u32]| {
            Fault::claimed_by(&Reported { rule_id: rule_id.into(), cwes: cwes.into(), ..Reported::default() })
        };
        assert_eq!(claimed("cpp/unbounded-write", &[120, 787]), [Fault::Bounds]);
        assert_eq!(claimed("cpp/use-after-free", &[]), [Fault::Lifetime]);
        assert_eq!(claimed("R7", &[190]), [Fault::Bounds, Fault::Arithmetic]);
        assert_eq!(claimed("R7", &[]), Fault::ALL);
        assert_eq!(claimed("cpp/cleartext-storage-buffer", &[312]), []);
    }
}
