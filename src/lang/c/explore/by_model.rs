//! Asks a model for harnesses, beside the rules, for as long as the budget lasts.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::scheduling::{Scheduler, Seed, quality};
use super::validation::Valid;
use super::{Explorer, Search};
use crate::domain::text::abridged;
use crate::domain::{ModelEvent, Rejection, digest};
use crate::lang::c::source::{Function, Library};
use crate::llm::agent::{self, Draft, Failure, Validation};
use crate::llm::{ChatMessage, Conversation, LlmError, Model, Request, code_in};

/// After so many sets in a row that added nothing, more would only cost.
const MAX_FRUITLESS_SETS: usize = 10;
const MAX_LISTED_FUNCTIONS: usize = 100;
const MAX_HEADERS_LENGTH: usize = 24_000;
const MAX_LINES_OF_FOCUS: usize = 120;

fn prototype(function: &Function) -> String {
    let parameters: Vec<_> = function
        .parameters
        .iter()
        .map(|one| one.kind.declaring(&one.name))
        .chain(function.is_variadic.then(|| "...".into()))
        .collect();
    format!("{}({});", function.returns.declaring(&function.name), parameters.join(", "))
}

impl Explorer<'_> {
    pub(super) async fn ask_model(&self) -> Result<(), String> {
        let Some((model, cache)) = self.search.model else { return Ok(()) };
        let Search { builds, limits, listener, .. } = &self.search;
        let asking = async {
            // What the rules cover is not worth a request.
            while !self.drafts.borrow().is_empty() || self.on_trial.get() > 0 {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            let (mut scheduler, mut fruitless, mut counted_edges) =
                (Scheduler::new(builds.library.functions.len(), limits.seed), 0, 0);
            while fruitless < MAX_FRUITLESS_SETS {
                if self.edges().len() > counted_edges + counted_edges / 50 {
                    counted_edges = self.edges().len();
                    if let Err(why) = self.recount(&mut scheduler).await {
                        listener.model(ModelEvent::Warning(format!("the model is not told what is covered: {why}")));
                    }
                }
                let Some(set) = scheduler.next_set() else { break };
                let hear = |event| listener.model(event);
                match self.harness_for(&set, model, &mut Conversation::new(model, cache, &hear)).await {
                    Ok(valid) => {
                        fruitless = if self.consider(valid, model, &mut scheduler) { 0 } else { fruitless + 1 }
                    }
                    Err(Failure::GaveUp(why) | Failure::Interrupted(why)) => {
                        let function = builds.library.functions[set[0]].name.clone();
                        self.rejected
                            .borrow_mut()
                            .push(Rejection { function, reason: format!("{}'s harness failed: {why}", model.name()) });
                        fruitless += 1;
                    }
                    Err(Failure::Model(error @ LlmError::Prompt(_))) => return Err(error.to_string()),
                    Err(Failure::Model(error)) if error.is_answer() => {
                        listener.model(ModelEvent::Warning(format!("{} gave no harness: {error}", model.name())));
                        fruitless += 1;
                    }
                    Err(Failure::Model(error)) => {
                        listener.model(ModelEvent::Warning(format!(
                            "{} is asked no more, and the rules go on: {error}",
                            model.name()
                        )));
                        break;
                    }
                }
            }
            Ok(())
        };
        tokio::time::timeout_at(self.deadline.into(), asking).await.unwrap_or(Ok(()))
    }

    async fn recount(&self, scheduler: &mut Scheduler) -> Result<(), String> {
        let mut profiles = Vec::new();
        for candidate in self.candidates() {
            profiles.push(self.profile(&candidate).await?);
        }
        let builds = &self.search.builds;
        scheduler.learn(&builds.library, &builds.coverage(&profiles.iter().collect::<Vec<_>>()).await?);
        Ok(())
    }

    /// Says whether it adds coverage, and so was kept.
    fn consider(&self, Valid { mut campaign, program }: Valid, model: &Model, scheduler: &mut Scheduler) -> bool {
        let unique = campaign.edges().difference(&self.edges()).count();
        let position = |name: &String| self.search.builds.library.functions.iter().position(|one| one.symbol == *name);
        let mut seen = BTreeSet::new();
        let functions = program
            .critical_path
            .iter()
            .filter_map(|(name, _)| position(name))
            .filter(|one| seen.insert(*one))
            .collect();
        scheduler.seeds.push(Seed { functions, quality: quality(program.density, unique) });
        campaign.flaws.drain(..).for_each(|flaw| self.search.listener.flaw(flaw));
        if unique > 0 {
            self.admit(format!("model_{}", &digest(&campaign.text)[..6]), Some(model.name()), campaign);
        }
        unique > 0
    }

    fn brief(&self, set: &[usize], library: &Library) -> Value {
        let text_of = |file: &str| self.search.project.tree.text_of(file);
        let focus = &library.definitions[library.functions[set[0]].definition];
        let lines = ((focus.lines.1 - focus.lines.0) as usize + 1).min(MAX_LINES_OF_FOCUS);
        let source: Vec<_> = text_of(&focus.file)
            .lines()
            .skip(focus.lines.0.max(1) as usize - 1)
            .take(lines)
            .map(str::to_owned)
            .collect();
        let headers: String = library
            .recipe
            .headers
            .iter()
            .map(|header| library.recipe.text_of(&self.search.project.tree, header))
            .collect();
        let declared = |function: &Function| {
            let text = text_of(&function.header);
            let around: Vec<_> = text
                .lines()
                .take(function.lines.1 as usize + 12)
                .skip((function.lines.0 as usize).saturating_sub(16))
                .collect();
            around.join("\n") + "\n...\n"
        };
        let excerpts = || {
            let listed = library.functions.iter().take(MAX_LISTED_FUNCTIONS).map(|function| prototype(function) + "\n");
            set.iter().map(|one| declared(&library.functions[*one])).chain(listed).collect()
        };
        json!({
            "includes": library.recipe.headers.iter().map(|header| format!("#include \"{header}\"\n")).collect::<String>(),
            "headers": if headers.len() <= MAX_HEADERS_LENGTH { headers } else { excerpts() },
            "functions": set.iter().map(|one| prototype(&library.functions[*one]) + "\n").collect::<String>(),
            "focus": source.join("\n"),
            "harness": null, "failure": null,
        })
    }

    async fn harness_for(
        &self,
        set: &[usize],
        model: &Model,
        conversation: &mut Conversation<'_>,
    ) -> Result<Valid, Failure> {
        let library = &self.search.builds.library;
        let (mut brief, name) = (self.brief(set, library), model.name());
        let names: Vec<_> = set.iter().map(|one| library.functions[*one].name.as_str()).collect();
        conversation.say(format!("asking {name} for a harness with {}", names.join(", ")));
        let (system, task) = (model.prompts.render("c/harness", &brief)?, model.prompts.render("c/task", &brief)?);
        let reply = conversation
            .send(&Request { system, messages: vec![ChatMessage::User(task)], ..Request::default() })
            .await?;
        conversation.keep();
        let code =
            conversation.whole_text(&reply).map(|text| code_in(text).unwrap_or(text)).map_err(Failure::GaveUp)?;
        let why = match self.check(code, &name).await {
            Err(why) if model.limits().agent_calls > 0 => why,
            checked => return checked.map_err(Failure::GaveUp),
        };
        conversation.say(format!("repairing it: {}", abridged(&why, 300)));
        (brief["harness"], brief["failure"]) = (code.into(), why.as_str().into());
        let validate = async |draft: Draft| match self.check(&draft.harness, &name).await {
            Ok(valid) => Validation::Passed(valid, "it passes every check".into()),
            Err(why) => Validation::Failed(why),
        };
        agent::repair(conversation, self.search.project, ["c/repair", "c/task"], brief, validate).await.map_err(
            |failure| match failure {
                Failure::GaveUp(last) => Failure::GaveUp(format!("{why}; {last}")),
                other => other,
            },
        )
    }
}
