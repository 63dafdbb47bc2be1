//! The templates in `prompts/`, and the user's files that replace them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use include_dir::{Dir, DirEntry, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use regex::Regex;
use serde_json::Value;

use super::LlmError;
use crate::config::files::read;
use crate::domain::digest_of;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/prompts");

pub struct Prompts {
    /// Of every template, so that a changed one is asked again.
    pub digest: String,
    templates: Environment<'static>,
}

/// Marks text that is not ours, so that it cannot pass for the end of the data and the start of an instruction.
pub fn as_data(text: &str) -> String {
    static TAG: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?i)<(\s*/?\s*data\s*>)").ok());
    let inert = TAG.as_ref().map_or_else(Default::default, |tag| tag.replace_all(text, r"<\$1"));
    format!("<data>\n{}\n</data>", inert.trim_end())
}

fn gather(folder: &Dir, texts: &mut BTreeMap<String, String>) {
    for entry in folder.entries() {
        match entry {
            DirEntry::Dir(inner) => gather(inner, texts),
            DirEntry::File(file) => {
                texts.insert(file.path().display().to_string(), file.contents_utf8().unwrap_or_default().into());
            }
        }
    }
}

impl Prompts {
    /// A file in `folder` replaces the template with its path. `notices` hears of those that replace none.
    pub fn read(folder: Option<&Path>, notices: &mut Vec<String>) -> Result<Self, LlmError> {
        let mut texts = BTreeMap::new();
        gather(&BUILT_IN, &mut texts);
        let place = |name: &str| folder.unwrap_or(Path::new("prompts")).join(name).display().to_string();
        let files = folder.into_iter().flat_map(|folder| walkdir::WalkDir::new(folder).follow_links(true)).flatten();
        for path in files.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path) {
            let name = folder.and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(&path).display().to_string();
            match texts.get_mut(&name.to_lowercase()) {
                Some(text) => {
                    *text = read(&path).map_err(|why| LlmError::Prompt(format!("{}: {why}", place(&name))))?
                }
                None if name.ends_with(".md") => notices.push(format!("{} replaces no prompt", place(&name))),
                None => {}
            }
        }
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).build().unwrap_or_default());
        templates.add_filter("data", as_data);
        let digest = digest_of(&texts);
        for (name, text) in texts {
            let place = place(&name);
            templates.add_template_owned(name, text).map_err(|why| LlmError::Prompt(format!("{place}: {why}")))?;
        }
        Ok(Self { digest, templates })
    }

    pub fn render(&self, name: &str, context: &Value) -> Result<String, LlmError> {
        let rendered = self.templates.get_template(&format!("{name}.md")).and_then(|one| one.render(Serde(context)));
        rendered.map(|text| text.trim().to_owned()).map_err(|why| LlmError::Prompt(format!("the prompt failed: {why}")))
    }
}
