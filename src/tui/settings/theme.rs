//! Gives each role a style. The built-in themes are compiled in, and the user's are read from a folder.

use std::collections::BTreeMap;
use std::path::Path;

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;
use serde::Deserialize;

use super::{SettingsError, parse, read};
use crate::domain::named_enum;
use crate::domain::text::printable;

/// A theme may extend one that is listed before it.
const BUILT_IN: [(&str, &str); 4] = [
    ("default", include_str!("../../../themes/default.toml")),
    ("dark", include_str!("../../../themes/dark.toml")),
    ("light", include_str!("../../../themes/light.toml")),
    ("high-contrast", include_str!("../../../themes/high-contrast.toml")),
];

named_enum! {
    Role {
        Text = "text",
        Muted = "muted",
        Border = "border",
        Focus = "focus",
        Heading = "heading",
        Selection = "selection",
        CurrentLine = "current_line",
        Key = "key",
        Danger = "danger",
        Warning = "warning",
        Success = "success",
        Info = "info",
        Added = "added",
        Removed = "removed",
        AddedWord = "added_word",
        RemovedWord = "removed_word",
        Injected = "injected",
        Comment = "comment",
        String = "string",
        Number = "number",
        Keyword = "keyword",
        Function = "function",
        Type = "type",
        Constant = "constant",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Theme {
    pub name: String,
    styles: [Style; Role::ALL.len()],
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ThemeFile {
    base: Option<String>,
    #[serde(default)]
    interface: BTreeMap<Role, String>,
    #[serde(default)]
    syntax: BTreeMap<Role, String>,
    #[serde(default, rename = "version")]
    _version: u32,
}

impl Theme {
    pub fn built_in() -> Result<Vec<Self>, SettingsError> {
        let mut themes = Vec::new();
        for (name, text) in BUILT_IN {
            let theme = Self::parse(name, text, &themes).map_err(|cause| SettingsError { path: name.into(), cause })?;
            themes.push(theme);
        }
        Ok(themes)
    }

    /// The built-in themes and those in the folder, which replace any of the same name.
    pub fn all(folder: &Path) -> Result<Vec<Self>, SettingsError> {
        let built_in = Self::built_in()?;
        let mut themes = built_in.clone();
        let mut paths: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.sort();
        for path in paths.into_iter().filter(|path| path.extension().is_some_and(|ending| ending == "toml")) {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            // Editors and file managers leave hidden files beside the real one.
            if !name.starts_with('.') {
                let theme = read(&path).and_then(|text| Self::parse(&name, &text, &built_in));
                themes.retain(|other| other.name != name);
                themes.push(theme.map_err(|cause| SettingsError { path, cause })?);
            }
        }
        Ok(themes)
    }

    fn parse(name: &str, text: &str, bases: &[Self]) -> Result<Self, String> {
        let file: ThemeFile = parse(text)?;
        let base = match &file.base {
            Some(base) => Some(&bases[position_of(base, bases).map_err(|why| format!("base: {why}"))?]),
            None => bases.first(),
        };
        let mut styles = base.map_or([Style::new(); Role::ALL.len()], |base| base.styles);
        for (role, words) in file.interface.iter().chain(&file.syntax) {
            styles[*role as usize] = style_of(words).map_err(|why| format!("{role}: {why}"))?;
        }
        Ok(Self { name: name.to_owned(), styles })
    }

    pub fn without_colour(&self) -> Self {
        Self { name: "no colour".into(), styles: self.styles.map(|style| Style { fg: None, bg: None, ..style }) }
    }

    pub fn style(&self, role: Role) -> Style {
        self.styles[role as usize]
    }

    /// All text comes to the screen through here, so none of it can command the terminal.
    pub fn span(&self, role: Role, text: impl AsRef<str>) -> Span<'static> {
        // Plain text takes the style of what it lies on, such as a selected row.
        let style = if role == Role::Text { Style::new() } else { self.style(role) };
        Span::styled(printable(text.as_ref()).into_owned(), style)
    }
}

pub fn position_of(name: &str, themes: &[Theme]) -> Result<usize, String> {
    themes.iter().position(|theme| theme.name.eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
        let names: Vec<_> = themes.iter().map(|theme| theme.name.as_str()).collect();
        format!("`{name}` is not one of {}", names.join(", "))
    })
}

/// Such as `bold #ff8800 on black`.
fn style_of(text: &str) -> Result<Style, String> {
    let colour = |word: &str| {
        word.parse::<Color>().map_err(|_| {
            format!("`{word}` is not a colour (red, 208, #ff8800) or one of bold, dim, italic, underline, reverse")
        })
    };
    let (mut style, mut words) = (Style::new(), text.split_whitespace());
    while let Some(word) = words.next() {
        style = match word.to_lowercase().as_str() {
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underline" => style.add_modifier(Modifier::UNDERLINED),
            "reverse" => style.add_modifier(Modifier::REVERSED),
            "on" => style.bg(colour(words.next().ok_or("`on` needs a colour after it")?)?),
            _ => style.fg(colour(word)?),
        };
    }
    Ok(style)
}
