//! The second stage: chooses the strategy by which a finding is tested.

use crate::domain::{Classification, Record};
use crate::lang::{Codebase, c, python};

pub fn classify(record: &Record, codebase: &Codebase) -> Classification {
    match codebase {
        Codebase::Python(project) => python::classify::classify(record, project),
        Codebase::C(_) => c::classify::classify(record),
    }
}
