//! Writes words for a POSIX shell, in which other people's text appears only in quotes.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

const NOT_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    Bytes(Vec<u8>),
    /// What the shell expands, in its double quotes.
    Expansion(String),
}

/// Bytes, of which some are known only when the script runs.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Text(Vec<Piece>);

pub fn is_plain(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| (b' '..=b'~').contains(byte))
}

/// For `printf %b`, whose octal escapes have a zero before them, or for `awk -v`, whose do not.
fn escaped(bytes: &[u8], zero: &str) -> String {
    let escape = |byte: &u8| match byte {
        b'\r' => "\\r".into(),
        b'\n' => "\\n".into(),
        b'\\' => "\\\\".into(),
        b' '..=b'~' => char::from(*byte).to_string(),
        _ => format!("\\{zero}{byte:03o}"),
    };
    word(bytes.iter().map(escape).collect::<String>().as_bytes())
}

pub fn for_awk(text: &str) -> String {
    escaped(text.as_bytes(), "")
}

pub fn printf(bytes: &[u8]) -> String {
    format!("printf %b {}", escaped(bytes, "0"))
}

/// Only printable ASCII is written out, so that the line survives a terminal and a ticket.
pub fn word(bytes: &[u8]) -> String {
    if is_plain(bytes) {
        format!("'{}'", String::from_utf8_lossy(bytes).replace('\'', r"'\''"))
    } else {
        format!("\"$({})\"", printf(bytes))
    }
}

impl Text {
    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self(vec![Piece::Bytes(bytes.into())])
    }

    pub fn variable(name: &str) -> Self {
        Self(vec![Piece::Expansion(format!("\"${name}\""))])
    }

    /// `function` is the script's own, and does to a variable what `change` does to bytes.
    pub fn changed(&self, function: Option<&str>, change: impl Fn(&[u8]) -> Vec<u8>) -> Self {
        let piece = |piece: &Piece| match (piece, function) {
            (Piece::Bytes(bytes), _) => Piece::Bytes(change(bytes)),
            (Piece::Expansion(code), Some(function)) => Piece::Expansion(format!("\"$({function} {code})\"")),
            (Piece::Expansion(_), None) => piece.clone(),
        };
        Self(self.0.iter().map(piece).collect())
    }

    pub fn in_query(&self) -> Self {
        self.changed(Some("url"), |bytes| percent_encode(bytes, NOT_IN_URL).to_string().into())
    }

    pub fn in_path(&self) -> Self {
        self.changed(Some("url"), |bytes| percent_encode(bytes, NOT_IN_URL).to_string().replace("%2F", "/").into())
    }

    pub fn in_json(&self) -> Self {
        let inner = self.changed(Some("json"), |bytes| {
            let quoted = serde_json::Value::from(String::from_utf8_lossy(bytes)).to_string();
            quoted[1..quoted.len() - 1].into()
        });
        [Self::bytes("\""), inner, Self::bytes("\"")].into_iter().collect()
    }

    pub fn without(&self, is_left_out: impl Fn(u8) -> bool) -> Self {
        self.changed(None, |bytes| bytes.iter().copied().filter(|byte| !is_left_out(*byte)).collect())
    }

    pub fn is_plain(&self) -> bool {
        self.0.iter().all(|piece| !matches!(piece, Piece::Bytes(bytes) if !is_plain(bytes)))
    }

    pub fn word(&self) -> String {
        let written = |piece: &Piece| match piece {
            Piece::Bytes(bytes) => word(bytes),
            Piece::Expansion(code) => code.clone(),
        };
        if self.0.is_empty() { word(b"") } else { self.0.iter().map(written).collect() }
    }

    /// A command that prints it, since no word can hold every byte.
    pub fn printed(&self) -> String {
        let part = |piece: &Piece| match piece {
            Piece::Bytes(bytes) => ("%b", escaped(bytes, "0")),
            Piece::Expansion(code) => ("%s", code.clone()),
        };
        let (format, words): (String, Vec<_>) = self.0.iter().map(part).unzip();
        format!("printf {format} {}", words.join(" "))
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::bytes(text)
    }
}

impl FromIterator<Self> for Text {
    fn from_iter<I: IntoIterator<Item = Self>>(texts: I) -> Self {
        let mut pieces = Vec::new();
        for piece in texts.into_iter().flat_map(|text| text.0) {
            match (pieces.last_mut(), piece) {
                (_, Piece::Bytes(more)) if more.is_empty() => {}
                (Some(Piece::Bytes(bytes)), Piece::Bytes(more)) => bytes.extend(more),
                (_, piece) => pieces.push(piece),
            }
        }
        Self(pieces)
    }
}
