//! A sanitizer's report with names for its frames, and what a finding asks of one.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use crate::domain::{Fault, Frame, OracleSpec, digest_of};

/// Stands for the harness's file in a frame. No file of a checkout can be so named.
pub const HARNESS: &str = "/harness";

/// Its frames are the library's and the harness's, innermost first.
#[derive(Clone, Debug, Default)]
pub struct Crash {
    pub kind: String,
    pub fault: Option<Fault>,
    pub detail: String,
    pub stack: Vec<Frame>,
    pub freed: Vec<Frame>,
    pub allocated: Vec<Frame>,
}

/// The statement that a finding flags, and the faults that would bear it out.
#[derive(Clone)]
pub struct Aim {
    pub file: String,
    pub lines: RangeInclusive<u32>,
    pub faults: Vec<Fault>,
}

pub fn in_library(stack: &[Frame]) -> impl DoubleEndedIterator<Item = &Frame> {
    stack.iter().filter(|frame| frame.file != HARNESS)
}

/// The function that the harness called.
pub fn entry_of(stack: &[Frame]) -> Option<&str> {
    in_library(stack).next_back().map(|frame| frame.function.as_str())
}

impl Crash {
    pub fn site(&self) -> Option<&Frame> {
        self.stack.first().filter(|frame| frame.file != HARNESS)
    }

    /// Crashes with one signature are one flaw, whichever public function led to it.
    pub fn signature(&self) -> String {
        let functions = || in_library(&self.stack).map(|frame| &frame.function);
        // One dangling pointer shows at each of its uses, so it goes by where it was freed.
        let telling = if in_library(&self.freed).next().is_some() { &self.freed } else { &self.stack };
        let mut inner = in_library(telling).map(|frame| (&frame.function, frame.line));
        match self.fault {
            Some(Fault::Recursion) => {
                let recurs = |name: &&String| functions().filter(|other| other == name).count() > 4;
                digest_of(&(self.fault, functions().filter(recurs).collect::<BTreeSet<_>>()))
            }
            Some(_) => {
                let (first, caller) = (inner.next(), inner.next());
                digest_of(&(self.fault, first, caller.filter(|_| inner.next().is_some()).map(|(name, _)| name)))
            }
            None => self.kind.clone(),
        }
    }

    /// Such as `heap-buffer-overflow (READ of size 1) in parse at src/a.c:7`.
    pub fn summary(&self) -> String {
        let detail = if self.detail.is_empty() { String::new() } else { format!(" ({})", self.detail) };
        let place = in_library(&self.stack)
            .next()
            .map(|frame| format!(" in {} at {}:{}", frame.function, frame.file, frame.line));
        format!("{}{detail}{}", self.kind, place.unwrap_or_default())
    }
}

impl Aim {
    /// `None` for a harness that is aimed at no finding.
    pub fn of(spec: &OracleSpec) -> Option<Self> {
        let site = spec.sink.sites.first()?;
        let faults = spec.oracle.split(", ").filter_map(|name| name.parse().ok()).collect();
        Some(Self { file: site.file.clone(), lines: site.span[0]..=site.span[2], faults })
    }

    pub fn is_met_by(&self, crash: &Crash) -> bool {
        crash.fault.is_some_and(|fault| self.faults.contains(&fault))
            && crash.stack.iter().any(|frame| frame.file == self.file && self.lines.contains(&frame.line))
    }
}
