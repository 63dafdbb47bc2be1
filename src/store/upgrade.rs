//! Brings a file of an older format up to the present one, as it is read. The file itself changes when it is next saved.
//!
//! To change what is stored, add a step to [`STEPS`], and a store that the release before wrote to `tests/stores`.

use std::path::Path;

use serde_json::Value;

/// Takes the JSON of any stored file from one version to the next. The path says which file it is.
pub type Step = fn(&Path, &mut Value) -> Result<(), String>;

/// The first takes version 1 to version 2, and so on.
pub const STEPS: &[Step] = &[];

/// The version that these steps end at.
pub const fn latest(steps: &[Step]) -> u32 {
    steps.len() as u32 + 1
}

pub fn upgrade(steps: &[Step], path: &Path, version: u32, document: &mut Value) -> Result<(), String> {
    let done = version.checked_sub(1).ok_or("there is no format version 0")?;
    for (step, from) in steps.iter().zip(1..).skip(done as usize) {
        step(path, document).map_err(|why| format!("it cannot be upgraded from format version {from}: {why}"))?;
    }
    Ok(())
}
