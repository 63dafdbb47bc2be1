//! The third stage: turns a strategy into an oracle spec, or says why there can be none.

use crate::domain::{Record, Research, Stage};
use crate::lang::{Codebase, c, python};

pub fn research(record: &Record, codebase: &Codebase) -> Research {
    let basis = record.basis(Stage::Research);
    let no_entry = || record.finding.context.no_entry.clone().unwrap_or_default();
    let draft = match codebase {
        Codebase::Python(project) => python::research::draft(record, project),
        Codebase::C(project) => c::research::spec(record, &project.library),
    };
    match draft.and_then(|spec| if spec.entries.is_empty() { Err(no_entry()) } else { Ok(spec) }) {
        Ok(spec) => Research { basis, spec: Some(spec), blocked: None },
        Err(why) => Research { basis, spec: None, blocked: Some(why) },
    }
}
