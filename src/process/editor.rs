//! Opens the user's editor in the terminal.

use std::ffi::OsString;
use std::path::Path;

use tokio::process::Command;

/// Waits until the editor closes. Dropping the future ends it.
pub async fn edit(path: &Path, line: u32) -> Result<(), String> {
    let chosen = |name| std::env::var(name).ok().filter(|editor| !editor.trim().is_empty());
    let editor = chosen("VISUAL").or_else(|| chosen("EDITOR")).unwrap_or_else(|| "vi".into());
    // An absolute path cannot be taken for an option.
    let path = std::path::absolute(path).map_err(|cause| format!("cannot open {}: {cause}", path.display()))?;
    // The variable may hold options, so a shell reads it. The path is an argument, which the shell does not read.
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(format!("exec {editor} \"$@\"")).arg("sh").args(arguments(&editor, &path, line));
    match command.kill_on_drop(true).status().await {
        Ok(status) if status.success() => Ok(()),
        Ok(status) if status.code() == Some(127) => Err(format!("`{editor}` was not found; set $EDITOR")),
        Ok(status) => Err(format!("`{editor}` ended with {status}")),
        Err(cause) => Err(format!("cannot start `{editor}`: {cause}; set $EDITOR")),
    }
}

/// Editors differ in how they are told a line. One that is not known gets the path alone.
fn arguments(editor: &str, path: &Path, line: u32) -> Vec<OsString> {
    let program = editor.split_whitespace().next().and_then(|word| word.rsplit('/').next()).unwrap_or_default();
    let mut with_line = path.as_os_str().to_owned();
    with_line.push(format!(":{line}"));
    match program {
        "vi" | "vim" | "nvim" | "nano" | "emacs" | "emacsclient" | "kak" | "micro" | "joe" | "mg" => {
            vec![format!("+{line}").into(), path.into()]
        }
        "code" | "codium" => vec!["--goto".into(), with_line],
        "hx" | "helix" | "subl" | "zed" => vec![with_line],
        _ => vec![path.into()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_each_editor_the_line_in_its_own_way() {
        let path = Path::new("/a b.py");
        assert_eq!(arguments("/usr/bin/nvim -u NONE", path, 7), ["+7", "/a b.py"]);
        assert_eq!(arguments("code --wait", path, 7), ["--goto", "/a b.py:7"]);
        assert_eq!(arguments("ed", path, 7), ["/a b.py"]);
    }
}
