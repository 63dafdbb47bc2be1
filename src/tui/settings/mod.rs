//! The user's `workbench.toml` and themes. Neither is ever read from the checkout.

mod keys;
mod theme;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

pub use keys::{Key, Keymap};
pub use theme::{Role, Theme};

use super::action::Action;
use super::state::{Grouping, Order, Query};
use crate::config::files::{SettingsError, parse, read};
use crate::config::parse_budget;

#[derive(Clone, Debug)]
pub struct Settings {
    pub keymap: Keymap,
    pub themes: Vec<Theme>,
    /// A position in `themes`.
    pub theme: usize,
    pub mouse: bool,
    pub wrap: bool,
    pub sort: Order,
    pub group: Grouping,
    pub filter: String,
    pub budget: Option<f64>,
    pub jobs: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SettingsFile {
    #[serde(rename = "version")]
    _version: u32,
    theme: Option<String>,
    mouse: Option<bool>,
    wrap: Option<bool>,
    sort: Option<Order>,
    group: Option<Grouping>,
    filter: String,
    budget: Option<f64>,
    jobs: Option<std::num::NonZeroU16>,
    keys: BTreeMap<Action, Keys>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a key in quotes, or a list of them")]
enum Keys {
    One(String),
    Many(Vec<String>),
}

impl Settings {
    /// Without a folder, or a file in it, gives the defaults.
    pub fn read(folder: Option<&Path>) -> Result<Self, SettingsError> {
        let themes = folder.map_or_else(Theme::built_in, |folder| Theme::all(&folder.join("themes")))?;
        let path = folder.map(|folder| folder.join("workbench.toml")).unwrap_or_default();
        let text = if path.exists() { read(&path) } else { Ok(String::new()) };
        text.and_then(|text| Self::parse(&text, themes)).map_err(|cause| SettingsError { path, cause })
    }

    fn parse(text: &str, themes: Vec<Theme>) -> Result<Self, String> {
        let file: SettingsFile = parse(text)?;
        let listed = |(action, keys)| match keys {
            Keys::One(key) => (action, vec![key]),
            Keys::Many(keys) => (action, keys),
        };
        if let Some(problem) = Query::parse(&file.filter).problem {
            return Err(format!("filter: {problem}"));
        }
        let budget = file.budget.map(|seconds| parse_budget(&seconds.to_string())).transpose();
        let theme = theme::position_of(file.theme.as_deref().unwrap_or("default"), &themes);
        Ok(Self {
            keymap: Keymap::new(&file.keys.into_iter().map(listed).collect())?,
            theme: theme.map_err(|why| format!("theme: {why}"))?,
            themes,
            mouse: file.mouse.unwrap_or(true),
            wrap: file.wrap.unwrap_or(true),
            sort: file.sort.unwrap_or(Order::Severity),
            group: file.group.unwrap_or(Grouping::Nothing),
            filter: file.filter,
            budget: budget.map_err(|why| format!("budget: {why}"))?,
            jobs: file.jobs.map(|jobs| jobs.get().into()),
        })
    }

    /// For `NO_COLOR`. The default theme shows the selection without colour, where the others use a background.
    pub fn remove_colour(&mut self) -> Result<(), SettingsError> {
        self.themes = Theme::built_in()?.iter().take(1).map(Theme::without_colour).collect();
        self.theme = 0;
        Ok(())
    }
}
