//! Starts a checkout's applications, and has the agent propose an oraculum.toml for one that stays down.

use std::sync::Arc;

use serde_json::json;
use tokio::sync::Mutex;

use super::Advisor;
use crate::config::{RunSettings, cache_folder};
use crate::domain::{ModelEvent, Setup, SpecPatch, StartReport};
use crate::lang::python::brief::with_places;
use crate::lang::python::research::given_setup;
use crate::lang::python::runner::Starter;
use crate::lang::python::source::Project;
use crate::llm::agent::{self, Failure, StartDraft, Validation};
use crate::llm::{Conversation, Model};
use crate::pipeline::PipelineError;

pub async fn start_all(
    project: &Arc<Project>,
    settings: &RunSettings,
    advisor: &Advisor,
    say: &(dyn Fn(String) + Sync),
) -> Result<Vec<StartReport>, PipelineError> {
    let mut starter = Starter::new(project, settings, say).await?;
    let mut reports = starter.start_all().await?;
    let model = advisor.model().filter(|model| model.limits().agent_calls > 0);
    // Those that are up come first, and then the likeliest.
    if let Some((model, report)) = model.zip(reports.first_mut().filter(|report| !report.is_up())) {
        match propose(model, project, starter, report, say).await {
            Ok(proposal) => report.proposal = Some(proposal),
            Err(Failure::GaveUp(why) | Failure::Interrupted(why)) => say(format!("warning: the agent gave up: {why}")),
            Err(Failure::Model(error)) => say(format!("warning: {error}")),
        }
    }
    Ok(reports)
}

async fn propose(
    model: &Model,
    project: &Project,
    starter: Starter<'_>,
    report: &StartReport,
    say: &(dyn Fn(String) + Sync),
) -> Result<String, Failure> {
    let application = report.application.as_deref();
    let analysts =
        project.settings_for(application.unwrap_or_default()).map(|one| one.setup.clone()).unwrap_or_default();
    let starter = Mutex::new(starter);
    let validate = async |draft: StartDraft| {
        let setup = match admitted(draft, &analysts, project) {
            Ok(setup) => setup,
            Err(why) => return Validation::Failed(format!("refused: {why}")),
        };
        match starter.lock().await.start(application, &setup).await {
            Ok(start) if start.report.is_up() => Validation::Passed(as_toml(&setup, &model.name()), "it is up".into()),
            Ok(start) => Validation::Failed(described(&start.report, project)),
            Err(why) => Validation::Impossible(why.to_string()),
        }
    };
    let hear = |event| match event {
        ModelEvent::Doing(line) | ModelEvent::Warning(line) => say(line),
        ModelEvent::Asking(_) | ModelEvent::Replied(_) => {}
    };
    say(format!("asking {}, which is sent the failure and parts of the source", model.description()));
    let replies = cache_folder().join("model_replies");
    let brief = json!({ "failure": described(report, project) });
    let mut conversation = Conversation::new(model, &replies, &hear);
    agent::repair(&mut conversation, project, ["start", "failed_start"], brief, validate).await
}

fn admitted(draft: StartDraft, analysts: &Setup, project: &Project) -> Result<Setup, String> {
    let environment = draft.environment.into_iter().map(|one| (one.name, one.value)).collect();
    let patch = SpecPatch { environment, commands: draft.commands, ..SpecPatch::default() };
    given_setup::admit(&patch, analysts, project)?;
    let mut setup = analysts.clone();
    given_setup::extend(&mut setup, &patch);
    if !draft.command.trim().is_empty() {
        given_setup::admit_server_command(&draft.command)?;
        setup.command = Some(draft.command);
    }
    Ok(setup)
}

fn described(report: &StartReport, project: &Project) -> String {
    let failure = report.failure.clone().unwrap_or_default();
    let tried: String =
        report.tried.iter().map(|one| format!("also tried `{}`: {}\n", one.entry, one.result)).collect();
    with_places(
        &format!("{}\nentry: {}\n{}{}\n{tried}", failure.reason, report.entry, failure.traceback, failure.log),
        project,
    )
}

fn as_toml(setup: &Setup, model: &str) -> String {
    let mut table = toml::Table::new();
    table.extend(setup.command.clone().map(|line| ("command".to_owned(), line.into())));
    table.extend((!setup.commands.is_empty()).then(|| ("setup".to_owned(), setup.commands.clone().into())));
    table.extend((!setup.environment.is_empty()).then(|| ("environment".to_owned(), setup.environment.clone().into())));
    format!("# It is up with this in {}oraculum.toml, as {model} proposed. Read it first.\n{table}", setup.folder)
}
