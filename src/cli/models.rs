//! The flags that choose a model.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;

use super::tell;
use crate::config::{Choice, ModelRequest, settings_folder};
use crate::domain::text::printable;
use crate::llm::{Model, Prompts};
use crate::pipeline::{Advisor, Pipeline};

#[derive(Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Model")]
pub struct ModelFlags {
    /// openai/NAME, anthropic/NAME or ollama/NAME, which is sent findings and source; or `none` [default: LLM_MODEL, or no model]
    #[arg(long, value_name = "M")]
    model: Option<String>,
    /// Read the model, its address and its key from this file, even if it is in the checkout [default: .env]
    #[arg(long, value_name = "FILE")]
    env_file: Option<PathBuf>,
    /// Ask the model again, although its reply is stored
    #[arg(long)]
    no_cache: bool,
}

impl ModelFlags {
    /// `notices` hears of settings that were passed over.
    pub fn advisor(&self, checkout: Option<&Path>, notices: &mut Vec<String>) -> anyhow::Result<Advisor> {
        let request = ModelRequest { model: self.model.as_deref(), env_file: self.env_file.as_deref(), checkout };
        Ok(match request.choose(notices)? {
            Choice::Unset => Advisor::Unset,
            Choice::RulesOnly => Advisor::RulesOnly,
            Choice::Model(choice) => {
                let prompts =
                    Prompts::read(settings_folder().map(|folder| folder.join("prompts")).as_deref(), notices)?;
                Advisor::Model(Arc::new(Model::new(*choice, prompts, self.no_cache)?))
            }
        })
    }

    /// Like `advisor`, with the notices on stderr. They may explain an error, so they come before it.
    pub fn advisor_aloud(&self, checkout: Option<&Path>) -> anyhow::Result<Advisor> {
        let mut notices = Vec::new();
        let advisor = self.advisor(checkout, &mut notices);
        notices.iter().for_each(|notice| tell(&format!("note: {}", printable(notice))));
        advisor
    }

    pub fn equip(&self, pipeline: &mut Pipeline) -> anyhow::Result<()> {
        pipeline.advisor = self.advisor_aloud(Some(&pipeline.checkout()))?;
        if let Some(model) = pipeline.advisor.model() {
            tell(&printable(&format!("note: findings and parts of the source go to {}", model.description())));
        }
        Ok(())
    }
}
