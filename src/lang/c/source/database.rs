//! Reads `compile_commands.json`. Its commands are never run: only flags that shape the source are taken from them.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use super::Unit;
use super::flags::{SYSTEM_HEADERS, shaping, spelt_out};
use crate::checkout::Resolver;

const MAX_BYTES: u64 = 256 << 20;

#[derive(Deserialize)]
struct Command {
    directory: String,
    file: String,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

pub(super) struct Database {
    pub units: Vec<Unit>,
    pub outside: Vec<PathBuf>,
    /// The paths that its commands name and ours may not.
    pub left_out: BTreeSet<String>,
}

/// Without `.` and `..`, by the text alone.
pub(super) fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part != Component::ParentDir || tidy.ends_with("..") || !tidy.pop() {
            tidy.push(part);
        }
    }
    tidy
}

pub(super) fn read(path: &Path, root: &Path, paths: &Resolver) -> Result<Database, String> {
    let unreadable = |cause| format!("cannot read {}: {cause}", path.display());
    if path.metadata().map_err(unreadable)?.len() > MAX_BYTES {
        return Err(format!("{} is larger than {} MB; name the files with --c-file", path.display(), MAX_BYTES >> 20));
    }
    let bytes = std::fs::read(path).map_err(unreadable)?;
    let commands: Vec<Command> = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
        .map_err(|why| format!("{} is not a compilation database: {why}", path.display()))?;
    let build_folder = path.parent().unwrap_or(path);
    let mut database = Database { units: Vec::new(), outside: Vec::new(), left_out: BTreeSet::new() };
    for command in commands {
        let folder = build_folder.join(&command.directory);
        let stated = tidied(&folder.join(&command.file));
        let Some(file) = paths.resolve(&stated.to_string_lossy()).filter(|file| file.ends_with(".c")) else { continue };
        if database.units.iter().any(|unit| unit.file == file) {
            continue;
        }
        let arguments = command.arguments.or_else(|| shlex::split(&command.command?));
        let arguments = arguments.ok_or_else(|| format!("{} has no readable command for {file}", path.display()))?;
        // The checkout may have been elsewhere when the database was written.
        let old_root = stated.ancestors().nth(Path::new(file).components().count()).unwrap_or(root);
        let find = |given: &str| {
            let given = tidied(&folder.join(given));
            if let Some(inside) = [root, old_root].iter().find_map(|root| given.strip_prefix(root).ok()) {
                return Some(Path::new(".").join(inside));
            }
            let real = given.canonicalize().ok()?;
            let is_allowed = (real.starts_with(build_folder) && !root.starts_with(&real))
                || SYSTEM_HEADERS.iter().any(|system| real.starts_with(system));
            is_allowed.then_some(real)
        };
        let read = |name: &str| {
            let path = root.join(find(name)?);
            path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_BYTES)?;
            Some(encoding_rs::UTF_8.decode(&std::fs::read(path).ok()?).0.into_owned())
        };
        let gone = |name| format!("{} compiles {file} with @{name}, which cannot be read", path.display());
        let arguments = spelt_out(arguments.get(1..).unwrap_or_default(), read).map_err(gone)?;
        let place = |given: &str| {
            let found = find(given);
            match &found {
                Some(path) => database.outside.extend(path.is_absolute().then(|| path.clone())),
                None => drop(database.left_out.insert(given.to_owned())),
            }
            found
        };
        let flags = shaping(&arguments, place);
        database.units.push(Unit { file: file.to_owned(), flags });
    }
    match database.units.is_empty() {
        true => Err(format!("{} names no .c file under {}", path.display(), root.display())),
        false => Ok(database),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_only_harmless_flags_from_another_machines_database() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("compile_commands.json");
        let command =
            r#"cc -I ../inc -I/etc -D 'NAME=\"a b\"' -fplugin=x.so -Xclang -load -B. -std=c99 -o a.o ../src/a.c"#;
        let entry = format!(r#"{{"directory": "/ci/lib/build", "file": "../src/a.c", "command": "{command}"}}"#);
        std::fs::write(&path, format!("\u{feff}[{entry},\r\n{entry}]")).unwrap();
        let database = read(&path, folder.path(), &Resolver::new(folder.path(), ["src/a.c"].into_iter())).unwrap();
        let flags = ["-I./inc", "-DNAME=\"a b\"", "-std=c99"].map(String::from).into();
        assert_eq!(database.units, [Unit { file: "src/a.c".into(), flags }]);
        assert_eq!((database.outside, database.left_out), (Vec::new(), ["/etc".to_owned()].into()));
    }
}
