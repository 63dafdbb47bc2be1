//! Takes from a compiler's command line the flags that shape the source, and no others.

use std::path::{Path, PathBuf};

const TAKE_PATHS: [&str; 6] = ["-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-I"];
/// Their values are separate arguments, and none of our concern.
const TAKE_OTHERS: [&str; 9] = ["-include-pch", "-o", "-MF", "-MT", "-MQ", "-x", "-Xlinker", "-Xassembler", "-mllvm"];
const PLAIN_FLAGS: [&str; 8] = [
    "-pthread",
    "-fwrapv",
    "-fno-strict-aliasing",
    "-funsigned-char",
    "-fsigned-char",
    "-fcommon",
    "-fms-extensions",
    "-ansi",
];
const INSTRUCTION_SETS: [&str; 7] = ["-msse", "-mssse", "-mavx", "-mpclmul", "-maes", "-mbmi", "-mpopcnt"];
pub(super) const SYSTEM_HEADERS: [&str; 4] = ["/usr/include", "/usr/local/include", "/usr/lib", "/nix/store"];
const MAX_RESPONSE_FILES: usize = 64;

/// With each `@file` read, and what is only passed on to the preprocessor unwrapped. The error is a file's name.
pub(super) fn spelt_out(arguments: &[String], read: impl Fn(&str) -> Option<String>) -> Result<Vec<String>, String> {
    let (mut pending, mut plain, mut files) = (arguments.iter().rev().cloned().collect::<Vec<_>>(), Vec::new(), 0);
    while let Some(argument) = pending.pop() {
        if let Some(file) = argument.strip_prefix('@') {
            files += 1;
            let words = read(file).filter(|_| files <= MAX_RESPONSE_FILES).and_then(|text| shlex::split(&text));
            pending.extend(words.ok_or(file)?.into_iter().rev());
        } else if let Some(list) = argument.strip_prefix("-Wp,") {
            plain.extend(list.split(',').map(String::from));
        } else if let Some((flag, path)) = argument.split_once('=').filter(|(flag, _)| is_long_form(flag)) {
            plain.extend([flag[1..].to_owned(), path.to_owned()]);
        } else if is_long_form(&argument) {
            plain.push(argument[1..].to_owned());
        } else if !["-Xclang", "-Xpreprocessor"].contains(&argument.as_str()) {
            plain.push(argument);
        }
    }
    Ok(plain)
}

fn is_long_form(flag: &str) -> bool {
    ["--include", "--imacros"].contains(&flag)
}

/// `place` gives a path as our own commands will name it, if they may.
pub(super) fn shaping(arguments: &[String], mut place: impl FnMut(&str) -> Option<PathBuf>) -> Vec<String> {
    let (mut kept, mut arguments) = (Vec::new(), arguments.iter());
    while let Some(argument) = arguments.next() {
        if TAKE_OTHERS.contains(&argument.as_str()) {
            arguments.next();
            continue;
        }
        let mut value_of = |flag: &str| match argument.strip_prefix(flag)? {
            "" => arguments.next().map(String::as_str),
            joined => Some(joined),
        };
        if let Some((flag, path)) = TAKE_PATHS.iter().find_map(|flag| Some((flag, value_of(flag)?))) {
            // A header that is named without a folder is looked for along the include path.
            let is_bare = ["-include", "-imacros"].contains(flag) && Path::new(path).parent() == Some("".as_ref());
            let found = place(path).or_else(|| is_bare.then(|| path.into()));
            kept.extend(found.map(|path| format!("{flag}{}", path.display())));
        } else if let Some((flag, name)) = ["-D", "-U"].iter().find_map(|flag| Some((flag, value_of(flag)?))) {
            kept.push(format!("{flag}{name}"));
        } else if PLAIN_FLAGS.contains(&argument.as_str())
            || INSTRUCTION_SETS.iter().chain(&["-std="]).any(|start| argument.starts_with(start))
        {
            kept.push(argument.clone());
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags_of(line: &str) -> Result<Vec<String>, String> {
        let read = |file: &str| match file {
            "outer.rsp" => Some("-DA='b c'\n@inner.rsp".to_owned()),
            "inner.rsp" => Some("-I inc".to_owned()),
            "loop.rsp" => Some("@loop.rsp".to_owned()),
            _ => None,
        };
        let arguments = spelt_out(&shlex::split(line).unwrap(), read)?;
        Ok(shaping(&arguments, |path| (path != "stdint.h").then(|| Path::new(".").join(path))))
    }

    #[test]
    fn reads_flags_as_real_builds_write_them() {
        for (line, kept) in [
            ("-Xclang -include-pch -Xclang p.pch -Xclang -include -Xclang p.h -c a.c", &["-include./p.h"][..]),
            ("@outer.rsp -DZ", &["-DA=b c", "-I./inc", "-DZ"]),
            ("-imacros m.h --imacros=n.h --include o.h", &["-imacros./m.h", "-imacros./n.h", "-include./o.h"]),
            ("-Wp,-DX=1,-MD,deps -Xpreprocessor -UY -include stdint.h", &["-DX=1", "-UY", "-includestdint.h"]),
            ("-o -Dodd.o -MT -Iodd -Xclang -load -fplugin=x.so", &[]),
        ] {
            assert_eq!(flags_of(line).unwrap(), kept, "{line}");
        }
        assert_eq!(flags_of("@gone.rsp"), Err("gone.rsp".into()));
        assert_eq!(flags_of("@loop.rsp"), Err("loop.rsp".into()));
    }
}
