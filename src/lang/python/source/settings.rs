//! Reads `oraculum.toml`: what an analyst says about a checkout that cannot be guessed.
//!
//! It comes with the checkout, so it has no setting that acts outside the sandbox.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::Value;

use crate::checkout::{Tree, TreeError};
use crate::domain::{Login, SETTINGS_FILE, Setup};

const MAX_CALL_SECONDS: f64 = 600.0;
const MAX_BYTES: u64 = 1 << 20;

/// With every path relative to the source root.
#[derive(Debug, Default)]
pub struct Settings {
    pub application: Option<String>,
    pub setup: Setup,
    /// By `file.py`, `file.py:function` or `file.py:line`.
    entries: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    application: Option<String>,
    command: Option<String>,
    python: Option<String>,
    call_seconds: Option<f64>,
    setup: Option<Value>,
    environment: BTreeMap<String, Value>,
    login: Option<WrittenLogin>,
    entries: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenLogin {
    path: Option<String>,
    form: BTreeMap<String, Value>,
    json: BTreeMap<String, Value>,
    headers: BTreeMap<String, Value>,
    cookies: BTreeMap<String, Value>,
}

impl Settings {
    /// Those of deeper folders first.
    pub(super) fn read_all(tree: &Tree) -> Result<Vec<Self>, TreeError> {
        let mut all = Vec::new();
        for file in tree.regular_files() {
            let (folder, name) = file.split_at(file.rfind('/').map_or(0, |slash| slash + 1));
            if name.eq_ignore_ascii_case(SETTINGS_FILE) {
                let path = tree.root.join(file);
                all.push(Self::read(&path, folder, tree).map_err(|cause| TreeError::Settings { path, cause })?);
            }
        }
        all.sort_by_key(|one| std::cmp::Reverse(one.setup.folder.len()));
        Ok(all)
    }

    fn read(path: &Path, folder: &str, tree: &Tree) -> Result<Self, String> {
        if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
            return Err("it is larger than 1 MB".into());
        }
        let bytes = std::fs::read(path).map_err(|cause| cause.to_string())?;
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
        let text = if is_garbled { encoding_rs::WINDOWS_1252.decode(&bytes).0 } else { text };
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let written: Written = toml::from_str(&text).map_err(|error| {
            let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            format!("line {line}: {}", error.message())
        })?;
        let in_checkout = |reference: &str| {
            let reference = format!("{folder}{}", reference.trim().replace('\\', "/").trim_start_matches("./"));
            let file = reference.split(':').next().unwrap_or_default();
            let is_there = tree.regular_files().any(|known| known == file);
            if is_there { Ok(reference) } else { Err(format!("{file} is not under the source folder")) }
        };
        let application = written.application.as_deref().map(in_checkout).transpose()?;
        if application.as_ref().is_some_and(|reference| !reference.contains(':')) {
            return Err("write `application` as file.py:name".into());
        }
        let mut entries = BTreeMap::new();
        for (place, entry) in written.entries {
            let is_route = entry.split_whitespace().any(|word| word.starts_with('/'));
            entries.insert(in_checkout(&place)?, if is_route { entry } else { in_checkout(&entry)? });
        }
        let commands = match written.setup {
            Some(Value::Array(lines)) => lines,
            other => other.into_iter().collect(),
        };
        let environment = texts("environment", written.environment)?;
        if let Some(name) = environment.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
            return Err(format!("`{name}` cannot be the name of an environment variable"));
        }
        if written.command.as_ref().is_some_and(|line| line.trim().is_empty() || line.contains('\0')) {
            return Err("`command` must be a command line".into());
        }
        let is_version = |text: &String| text.strip_prefix("3.").is_some_and(|minor| minor.parse::<u8>().is_ok());
        if written.python.as_ref().is_some_and(|text| !is_version(text)) {
            return Err("write `python` as a version, such as \"3.12\"; only --python can name a program".into());
        }
        if written.call_seconds.is_some_and(|seconds| !(0.5..=MAX_CALL_SECONDS).contains(&seconds)) {
            return Err(format!("`call_seconds` must be from 0.5 to {MAX_CALL_SECONDS}"));
        }
        let setup = Setup {
            environment,
            commands: commands.into_iter().map(|line| text_of("setup", line)).collect::<Result<_, _>>()?,
            folder: folder.to_owned(),
            login: written.login.map(WrittenLogin::checked).transpose()?,
            keeps_code: false,
            command: written.command,
            python: written.python,
            call_seconds: written.call_seconds,
        };
        Ok(Self { application, setup, entries })
    }

    pub(super) fn covers(&self, file: &str) -> bool {
        file.starts_with(&self.setup.folder)
    }

    /// The way in to a finding. The narrowest place counts.
    pub fn entry_for(&self, file: &str, function: Option<&str>, line: Option<u32>) -> Option<&str> {
        let parts = line.map(|line| line.to_string()).into_iter().chain(function.map(str::to_owned));
        let mut places = parts.map(|part| format!("{file}:{part}")).chain([file.to_owned()]);
        places.find_map(|place| self.entries.get(&place)).map(String::as_str)
    }
}

impl WrittenLogin {
    fn checked(self) -> Result<Login, String> {
        let has_fields = !self.form.is_empty() || !self.json.is_empty();
        if self.path.as_ref().map_or(has_fields, |path| !path.starts_with('/')) {
            return Err("`login` needs a `path` that starts with a slash, to send its fields to".into());
        }
        if !self.form.is_empty() && !self.json.is_empty() {
            return Err("`login` takes `form` or `json`, not both".into());
        }
        if self.path.is_none() && self.headers.is_empty() && self.cookies.is_empty() {
            return Err("`login` needs a `path`, `headers` or `cookies`".into());
        }
        Ok(Login {
            path: self.path,
            form: texts("login.form", self.form)?,
            json: texts("login.json", self.json)?,
            headers: texts("login.headers", self.headers)?,
            cookies: texts("login.cookies", self.cookies)?,
        })
    }
}

fn texts(table: &str, values: BTreeMap<String, Value>) -> Result<BTreeMap<String, String>, String> {
    values.into_iter().map(|(name, value)| Ok((name.clone(), text_of(&format!("{table}.{name}"), value)?))).collect()
}

/// People write `PORT = 8000` and `CACHE = false` without quotes.
fn text_of(name: &str, value: Value) -> Result<String, String> {
    match value {
        Value::String(text) if !text.contains('\0') => Ok(text),
        Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => Ok(value.to_string()),
        _ => Err(format!("`{name}` must be text")),
    }
}
