//! A stored input as a Python call, with `text` wherever the probe went.

use std::collections::BTreeMap;

use super::syntax::{dict, string};
use crate::domain::{Entry, Filled};
use crate::lang::Refusal;
use crate::lang::python::runner::protocol::Input;
use crate::lang::python::runner::{HARMLESS_WORD, MARKER};

/// A JSON document, whose members are named by their paths.
enum Node {
    Leaf(String),
    Branch(BTreeMap<String, Node>),
}

impl Filled {
    pub fn is_probe(&self) -> bool {
        self.text.to_lowercase().contains(MARKER)
    }

    fn expression(&self) -> Result<String, Refusal> {
        let mut code = if self.is_probe() { "text".into() } else { string(&self.text) };
        let is_shape =
            |name: &&String| ["literal", "bytes", "list", "stream", "mapping", "keys", "file"].contains(&name.as_str());
        let (shapes, encodings): (Vec<_>, Vec<_>) = self.encodings.iter().partition(is_shape);
        if !encodings.is_empty() {
            code = format!(
                "encoded({code}, {})",
                encodings.iter().map(|name| string(name)).collect::<Vec<_>>().join(", ")
            );
        }
        let takes_shapes = ["json", "argument"].contains(&self.slot.as_str());
        for shape in shapes.into_iter().filter(|_| takes_shapes) {
            code = match shape.as_str() {
                "literal" if !self.is_probe() && serde_json::from_str::<serde_json::Value>(&self.text).is_err() => code,
                "literal" => format!("json.loads({code})"),
                "bytes" => format!("{code}.encode(errors=\"surrogateescape\")"),
                "list" => format!("[{code}]"),
                other => return Err(format!("its argument `{}` is a {other}, which a test cannot rebuild", self.name)),
            };
        }
        Ok(code)
    }
}

impl Node {
    fn put(&mut self, keys: &[&str], code: String) {
        match (keys.split_first(), &mut *self) {
            (None, Self::Branch(members)) if !members.is_empty() => {}
            (None, _) => *self = Self::Leaf(code),
            (Some((key, rest)), Self::Branch(members)) => {
                members.entry((*key).to_owned()).or_insert(Self::Branch(BTreeMap::new())).put(rest, code);
            }
            (Some(_), Self::Leaf(_)) => {
                *self = Self::Branch(BTreeMap::new());
                self.put(keys, code);
            }
        }
    }

    fn code(&self) -> String {
        match self {
            Self::Leaf(code) => code.clone(),
            Self::Branch(members) if members.keys().eq(["0"]) => format!("[{}]", members["0"].code()),
            Self::Branch(members) => dict(members.iter().map(|(name, node)| (name, node.code()))),
        }
    }
}

impl Input {
    fn of_kind(&self, kind: &str) -> Result<Vec<(&String, String)>, Refusal> {
        self.values.iter().filter(|one| one.slot == kind).map(|one| Ok((&one.name, one.expression()?))).collect()
    }

    /// An expression that gives an `Answer`, from `target` and `text`.
    pub fn call(&self, entry: &Entry) -> Result<String, Refusal> {
        let Entry::Route { method, path, .. } = entry else {
            return Ok(format!("call(target, {})", dict(self.of_kind("argument")?)));
        };
        let mut arguments = vec!["target".to_owned(), string(method), self.path(path)?];
        for (kind, keyword) in [("query", "query"), ("header", "headers"), ("cookie", "cookies"), ("form", "form")] {
            let mut members: Vec<_> =
                self.of_kind(kind)?.into_iter().map(|(name, code)| format!("{}: {code}", string(name))).collect();
            // The outsider may choose the name too.
            if let Some((_, name)) = self.of_kind(&format!("{kind}_name"))?.pop() {
                let value =
                    self.of_kind(&format!("{kind}_value"))?.pop().map_or(string(HARMLESS_WORD), |(_, code)| code);
                members.insert(0, format!("{name}: {value}"));
            }
            arguments.extend((!members.is_empty()).then(|| format!("{keyword}={{{}}}", members.join(", "))));
        }
        let mut files: BTreeMap<&String, [String; 2]> = BTreeMap::new();
        for (position, kind) in ["file_name", "file"].into_iter().enumerate() {
            for (name, code) in self.of_kind(kind)? {
                files.entry(name).or_insert_with(|| [HARMLESS_WORD; 2].map(string))[position] = code;
            }
        }
        if !files.is_empty() {
            arguments.push(format!(
                "files={}",
                dict(files.into_iter().map(|(name, pair)| (name, format!("({})", pair.join(", ")))))
            ));
        }
        let (mut document, members) = (Node::Branch(BTreeMap::new()), self.of_kind("json")?);
        if !members.is_empty() {
            for (name, code) in members {
                document.put(&name.split('.').filter(|key| !key.is_empty()).collect::<Vec<_>>(), code);
            }
            arguments.push(format!("document={}", document.code()));
        }
        arguments.extend(self.of_kind("body")?.pop().map(|(_, code)| format!("body={code}")));
        Ok(format!("request({})", arguments.join(", ")))
    }

    fn path(&self, pattern: &str) -> Result<String, Refusal> {
        let values: BTreeMap<_, _> = self.of_kind("path")?.into_iter().collect();
        let (mut parts, mut rest) = (Vec::new(), pattern.split('#').next().unwrap_or_default());
        while let Some((before, (variable, after))) =
            rest.split_once('<').and_then(|(before, more)| Some((before, more.split_once('>')?)))
        {
            let name = variable.rsplit(':').next().unwrap_or_default().to_owned();
            let value =
                values.get(&name).ok_or_else(|| format!("the stored input has no value for `{name}` in its path"))?;
            parts.extend([string(before), value.clone()]);
            rest = after;
        }
        parts.extend((!rest.is_empty()).then(|| string(rest)));
        Ok(parts.join(" + "))
    }
}
