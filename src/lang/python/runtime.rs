//! The Python package that harnesses import, embedded so that the binary is all there is to install.

use std::io;
use std::path::Path;

use include_dir::{Dir, File, include_dir};

use crate::domain::digest_of;

static PACKAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/runtime/oraculum_runtime");
const LAUNCHER: &str = include_str!("../../runtime/launch.py");

/// They run beside pip, outside the sandbox. The first is the program.
pub const INDEX_SCRIPTS: [(&str, &str); 2] =
    [("index.py", include_str!("../../runtime/index.py")), ("repack.py", include_str!("../../runtime/repack.py"))];
pub const LAUNCHER_FILE: &str = "launch.py";
pub const REQUIREMENTS: &str = include_str!("../../runtime/requirements.txt");

fn sources() -> Vec<&'static File<'static>> {
    let (mut files, mut pending) = (Vec::new(), vec![&PACKAGE]);
    while let Some(folder) = pending.pop() {
        files.extend(folder.files().filter(|file| file.path().extension().is_some_and(|ending| ending == "py")));
        pending.extend(folder.dirs());
    }
    files
}

pub fn digest() -> String {
    digest_of(&(LAUNCHER, sources().iter().map(|file| (file.path(), file.contents_utf8())).collect::<Vec<_>>()))
}

pub fn unpack(into: &Path) -> io::Result<()> {
    for file in sources() {
        let path = into.join("oraculum_runtime").join(file.path());
        std::fs::create_dir_all(path.parent().unwrap_or(into))?;
        std::fs::write(path, file.contents())?;
    }
    std::fs::write(into.join(LAUNCHER_FILE), LAUNCHER)
}
