//! Decodes a source file as Python would.

use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

pub const MAX_SOURCE_BYTES: u64 = 8 << 20;

static CODING: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?-u)\A(?:[ \t\f]*(?:#[^\n]*)?\r?\n)??[ \t\f]*#[^\n]*?coding[:=][ \t]*([-\w.]+)").ok()
});

/// The text, with `\n` for every line end.
pub fn read_source(path: &Path) -> std::io::Result<String> {
    if path.metadata()?.len() > MAX_SOURCE_BYTES {
        return Err(std::io::Error::other(format!("it is larger than {} MB", MAX_SOURCE_BYTES >> 20)));
    }
    Ok(decode(&std::fs::read(path)?))
}

pub fn decode(bytes: &[u8]) -> String {
    let declared = CODING.as_ref().and_then(|coding| coding.captures(bytes));
    let label = declared.map(|found| String::from_utf8_lossy(&found[1]).to_lowercase().replace('_', "-"));
    let text = match label.as_deref() {
        // The web's decoder of that name is really windows-1252.
        Some("latin-1" | "latin1" | "iso-8859-1" | "iso8859-1") => encoding_rs::mem::decode_latin1(bytes),
        label => {
            let label = label.unwrap_or("utf-8").replace("cp932", "sjis").replace("cp936", "gbk");
            encoding_rs::Encoding::for_label(label.as_bytes()).unwrap_or(encoding_rs::UTF_8).decode(bytes).0
        }
    };
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn follows_the_declared_encoding_and_any_line_end() {
        assert_eq!(
            decode(b"#!/bin/python\r\n# coding: latin-1\r\n'\xe9'\r"),
            "#!/bin/python\n# coding: latin-1\n'é'\n"
        );
        assert_eq!(decode(b"# -*- coding: cp1251 -*-\n'\xe4'"), "# -*- coding: cp1251 -*-\n'д'");
        assert_eq!(decode(b"\xef\xbb\xbfx = 1"), "x = 1");
    }
}
