//! Reads the user's settings files, however an editor has saved them.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

const VERSION: i64 = 1;
const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct SettingsError {
    pub path: PathBuf,
    pub cause: String,
}

/// Follows a byte order mark, as some editors write one. A stray byte, as in a comment, is no obstacle.
pub fn read(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| format!("cannot read it: {cause}"))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err("it is larger than 1 MiB, which no settings file is".into());
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    if text.contains('\0') {
        return Err("cannot read it as UTF-8 text".into());
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// TOML. The version is checked first, since a later format's fields would be reported as mistakes.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let explain = |error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        let line = before.map(|before| format!("line {}: ", before.matches('\n').count() + 1));
        format!("{}{}", line.unwrap_or_default(), error.message())
    };
    let table: toml::Table = toml::from_str(text).map_err(explain)?;
    match table.get("version").and_then(toml::Value::as_integer) {
        Some(version) if version > VERSION => {
            Err(format!("it has format version {version}, and this oraculum reads up to {VERSION}; upgrade oraculum"))
        }
        _ => toml::from_str(text).map_err(explain),
    }
}
