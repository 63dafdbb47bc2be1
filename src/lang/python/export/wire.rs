//! One step as an HTTP request, with the script's variables in it. It follows the runtime's `drivers/http.py`.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE, URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::document::{Node, keys_of};
use super::request::{SHAPES, path_pieces};
use super::shell::Text;
use crate::domain::Filled;
use crate::lang::Refusal;
use crate::lang::python::runner::HARMLESS_WORD;

const BOUNDARY: &str = "oraculum-boundary";

pub struct Field<'a> {
    pub slot: &'a str,
    pub name: &'a str,
    pub text: Text,
    pub is_literal: bool,
    pub is_list: bool,
}

pub struct Request {
    pub address: Text,
    pub headers: Vec<Text>,
    pub cookies: Option<Text>,
    pub body: Option<Text>,
}

fn joined<const N: usize>(texts: [Text; N]) -> Text {
    texts.into_iter().collect()
}

fn separated(texts: impl Iterator<Item = Text>, separator: &str) -> Option<Text> {
    let pieces: Vec<_> = texts.flat_map(|text| [Text::bytes(separator), text]).skip(1).collect();
    (!pieces.is_empty()).then(|| pieces.into_iter().collect())
}

impl<'a> Field<'a> {
    pub fn of(value: &'a Filled) -> Result<Self, Refusal> {
        let (shapes, mut encodings): (Vec<_>, Vec<_>) =
            value.encodings.iter().map(String::as_str).partition(|name| SHAPES.contains(name));
        let is_binary = encodings.pop_if(|last| *last == "latin1").is_some();
        let bytes = |text: &str| match is_binary {
            true => text.chars().map(|one| u8::try_from(one).unwrap_or(b'?')).collect(),
            false => text.as_bytes().to_vec(),
        };
        let wire = encodings.into_iter().try_fold(value.text.clone(), encoded)?;
        let pieces = wire.split("/$SCRATCH").flat_map(|piece| [Text::variable("SCRATCH"), Text::bytes(bytes(piece))]);
        Ok(Self {
            slot: &value.slot,
            name: &value.name,
            text: pieces.skip(1).collect(),
            is_literal: shapes.contains(&"literal") && serde_json::from_str::<Value>(&value.text).is_ok(),
            is_list: shapes.contains(&"list"),
        })
    }

    fn member(&self) -> (Vec<Text>, Text) {
        let keys = keys_of(self.name).map(|key| Text::bytes(key).in_json());
        match self {
            Self { slot: "json_name", text, .. } => {
                (keys.chain([text.in_json()]).collect(), Text::bytes(HARMLESS_WORD).in_json())
            }
            Self { is_literal: true, text, .. } => (keys.collect(), text.clone()),
            Self { is_list: true, text, .. } => {
                (keys.collect(), joined([Text::bytes("["), text.in_json(), Text::bytes("]")]))
            }
            Self { text, .. } => (keys.collect(), text.in_json()),
        }
    }
}

/// Where a document holds the text.
const INPUT: &str = "{{input}}";

fn encoded(text: String, encoding: &str) -> Result<String, Refusal> {
    let rotated = |letter: char| match letter {
        'a'..='m' | 'A'..='M' => char::from(letter as u8 + 13),
        'n'..='z' | 'N'..='Z' => char::from(letter as u8 - 13),
        _ => letter,
    };
    Ok(match encoding {
        "url" => text.bytes().map(|byte| format!("%{byte:02X}")).collect(),
        "hex" => text.bytes().map(|byte| format!("{byte:02x}")).collect(),
        "html" => text.chars().map(|one| format!("&#{};", u32::from(one))).collect(),
        "base64" => STANDARD.encode(text),
        "base64url" => URL_SAFE.encode(text),
        "bearer" => format!("Bearer {text}"),
        "padded" => text + "====",
        "rot13" => text.chars().map(rotated).collect(),
        "reversed" => text.chars().rev().collect(),
        "document" if text.starts_with('{') => text,
        "json" | "document" => json!(text).to_string(),
        _ => match encoding.split_once(':') {
            Some(("json", key)) => json!({ key: text }).to_string(),
            Some(("in_xml", document)) => {
                let escapes = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&#x27;")];
                document.replace(INPUT, &escapes.iter().fold(text, |text, (raw, escaped)| text.replace(raw, escaped)))
            }
            Some(("in_json", document)) => {
                let quoted = json!(text).to_string();
                document.replace(INPUT, &quoted[1..quoted.len() - 1])
            }
            Some(("jwt", key)) => {
                let (head, claims) = (json!({ key: text, "alg": "HS256" }), json!({ key: text }));
                [head.to_string(), claims.to_string(), "unsigned".into()]
                    .map(|part| URL_SAFE_NO_PAD.encode(part))
                    .join(".")
            }
            _ => return Err(format!("one of its values travels as {encoding}, which the script cannot write")),
        },
    })
}

pub fn request(path: &str, fields: &[Field]) -> Result<Request, Refusal> {
    let find = |slot: &str, name: &str| fields.iter().find(|one| one.slot == slot && one.name == name);
    let or_harmless = |field: Option<&Field>| field.map_or(Text::bytes(HARMLESS_WORD), |one| one.text.clone());
    let pairs = |kind: &str| -> Vec<(Text, Text)> {
        // The outsider may choose the name too.
        let chosen = find(&format!("{kind}_name"), "");
        let chosen = chosen.map(|name| (name.text.clone(), or_harmless(find(&format!("{kind}_value"), ""))));
        let named = fields.iter().filter(|one| one.slot == kind).map(|one| (Text::bytes(one.name), one.text.clone()));
        chosen.into_iter().chain(named).collect()
    };
    let urlencoded = |kind| {
        let pair = |(name, text): (Text, Text)| joined([name.in_query(), Text::bytes("="), text.in_query()]);
        separated(pairs(kind).into_iter().map(pair), "&")
    };
    let mut address = path_pieces(path, |text| Text::bytes(text), |name| Some(find("path", name)?.text.clone()))?;
    address = address.iter().map(Text::in_path).collect();
    address.extend(urlencoded("query").into_iter().flat_map(|query| [Text::bytes("?"), query]));
    let mut files: Vec<_> = fields.iter().filter(|one| one.slot.starts_with("file")).map(|one| one.name).collect();
    files.sort_unstable();
    files.dedup();
    let members = fields.iter().filter(|one| one.slot.starts_with("json")).map(Field::member).collect();
    // curl gives a form its type.
    let (content_type, body) = if !files.is_empty() {
        let parts = pairs("form").into_iter().map(|(name, text)| part(&name, None, text));
        let file = |name| {
            part(&Text::bytes(name), Some(or_harmless(find("file_name", name))), or_harmless(find("file", name)))
        };
        let body = parts.chain(files.into_iter().map(file)).chain([format!("--{BOUNDARY}--\r\n").into()]);
        (Some(format!("multipart/form-data; boundary={BOUNDARY}")), Some(body.collect()))
    } else if let Some(form) = urlencoded("form") {
        (None, Some(form))
    } else if let Some(document) = Node::of(members) {
        (Some("application/json".into()), Some(document.written()))
    } else {
        let body = fields.iter().find(|one| one.slot == "body").map(|one| one.text.clone());
        (body.as_ref().map(|_| "application/octet-stream".into()), body)
    };
    let content_type = content_type.map(|kind| (Text::bytes("Content-Type"), kind.into()));
    Ok(Request {
        address: address.into_iter().collect(),
        headers: content_type.into_iter().chain(pairs("header")).map(|(name, text)| header(&name, &text)).collect(),
        cookies: separated(pairs("cookie").into_iter().map(cookie), "; "),
        body,
    })
}

pub fn header(name: &Text, text: &Text) -> Text {
    let line = match joined([text.clone()]) == Text::default() {
        // To curl, `Name:` removes a header.
        true => joined([name.clone(), Text::bytes(";")]),
        false => joined([name.clone(), Text::bytes(": "), text.clone()]),
    };
    line.without(|byte| byte.is_ascii_control() && byte != b'\t')
}

fn cookie((name, text): (Text, Text)) -> Text {
    let is_special = |byte: u8| !byte.is_ascii_graphic() || b"\",;\\".contains(&byte);
    let escape = |byte: &u8| match *byte != b' ' && is_special(*byte) {
        true => format!("\\{byte:03o}").into_bytes(),
        false => vec![*byte],
    };
    let quote = Text::bytes(if text.without(is_special) == text { "" } else { "\"" });
    let name = name.without(|byte| byte <= b' ' || b";=\x7f".contains(&byte));
    let text = text.changed(None, |bytes| bytes.iter().flat_map(escape).collect());
    joined([name, Text::bytes("="), quote.clone(), text, quote])
}

fn part(name: &Text, file_name: Option<Text>, content: Text) -> Text {
    let quoted = |key: &str, text: &Text| {
        let escape = |byte: &u8| if b"\\\"".contains(byte) { vec![b'\\', *byte] } else { vec![*byte] };
        let text = text.without(|byte| b"\r\n".contains(&byte));
        let text = text.changed(None, |bytes| bytes.iter().flat_map(escape).collect());
        joined([format!("; {key}=\"").into(), text, Text::bytes("\"")])
    };
    joined([
        format!("--{BOUNDARY}\r\nContent-Disposition: form-data").into(),
        quoted("name", name),
        file_name.map(|file| quoted("filename", &file)).unwrap_or_default(),
        Text::bytes("\r\n\r\n"),
        content,
        Text::bytes("\r\n"),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_inside_a_document() {
        let inside = |document| encoded("<\"&'>".into(), document);
        assert_eq!(inside("in_xml:<a b=\"{{input}}\"/>"), Ok("<a b=\"&lt;&quot;&amp;&#x27;&gt;\"/>".into()));
        assert_eq!(inside("in_json:[\"a{{input}}\"]"), Ok("[\"a<\\\"&'>\"]".into()));
    }
}
