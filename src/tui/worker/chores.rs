//! Does work on the checkout as a whole, each piece as a job of its own.

use std::sync::{Arc, Mutex};

use super::Shared;
use super::newest::IsOutdated;
use crate::checkout::Tree;
use crate::domain::{Language, StartReport};
use crate::lang::Codebase;
use crate::lang::c::source::is_c;
use crate::lang::python::ingest::template::is_template;
use crate::lang::python::runner::{map_summaries, map_whole};
use crate::lang::python::source::{Project, is_python, is_script};
use crate::pipeline::{self, Advisor, Event, Pipeline, start_all};
use crate::tui::message::{Chore, Done, Message, Report};
use crate::tui::state::BatchId;

/// Lists the files that can be browsed, and reads what is mapped or explored.
pub fn surveyor(shared: Arc<Shared>) -> impl FnMut((), IsOutdated) {
    move |(), _| {
        let pipeline = shared.pipeline();
        let is_code = |tree: &Tree, file: &str| match pipeline.store.language {
            Language::Python => is_python(file) || is_template(file) || is_script(tree, file),
            Language::C => is_c(file),
        };
        let tree = Tree::read(&pipeline.source).map_err(|error| error.to_string());
        let maps = tree.as_ref().map(map_summaries).unwrap_or_default();
        let files =
            tree.map(|tree| tree.regular_files().filter(|file| is_code(&tree, file)).map(str::to_owned).collect());
        shared.send(Message::Surveyed { files, maps });
        if pipeline.store.language == Language::C {
            super::exploring::send_stored(&shared);
        }
    }
}

pub async fn run(shared: &Shared, id: BatchId, chore: Chore) -> anyhow::Result<()> {
    let (pipeline, notices) = (shared.pipeline(), Mutex::new(Vec::new()));
    let say = |step| shared.send(Message::Batch(id, Report::SettingUp(step)));
    let emit = |event| match event {
        Event::SettingUp(step) => say(step),
        Event::Notice(text) => {
            say(text.clone());
            notices.lock().into_iter().for_each(|mut notices| notices.push(text.clone()));
        }
        _ => {}
    };
    let done = match chore {
        Chore::Start { asks_model } => {
            let advisor = if asks_model { &pipeline.advisor } else { &Advisor::Unset };
            Done::Started(start_all(&project_of(&pipeline)?, &shared.running, advisor, &say).await?)
        }
        Chore::Map(known) => return map(shared, id, known, &say).await,
        Chore::Rescan(path) => {
            let path = match path {
                Some(path) => super::from_home(path),
                None => pipeline::scan(&pipeline.store, &pipeline.source, &[], &shared.running, &emit).await?,
            };
            let rows =
                shared.take_rows(|| Ok(pipeline.ingest_again(&[path], shared.selection, &emit)?.pipeline.rows))?;
            Done::Scanned { rows, notices: notices.lock().map(|notices| notices.clone()).unwrap_or_default() }
        }
        Chore::Add { file, line, weakness } => {
            let mut added = Vec::new();
            let rows = shared.take_rows(|| {
                let ingested = Pipeline::add(pipeline.store.clone(), &pipeline.source, (&file, line), weakness, &emit)?;
                added = ingested.target_ids;
                Ok(ingested.pipeline.rows)
            })?;
            let item = rows.iter().position(|row| added.contains(&row.target_id));
            Done::Added { item: item.ok_or_else(|| anyhow::anyhow!("{file} is in another language"))?, rows }
        }
        Chore::CheckFixes(items) => {
            let records = pipeline.records(&shared.target_ids(&items))?;
            let checks = pipeline.check_fixes(&records, &shared.running, &emit).await?;
            Done::Checked(
                items.into_iter().zip(checks.into_iter().map(|(_, check)| (check.state, check.reason))).collect(),
            )
        }
    };
    shared.send(Message::Done(done));
    Ok(())
}

fn project_of(pipeline: &Pipeline) -> anyhow::Result<Arc<Project>> {
    match pipeline.read_codebase()? {
        Codebase::Python(project) => Ok(project),
        Codebase::C(_) => anyhow::bail!("a C library has no application to start"),
    }
}

async fn map(
    shared: &Shared,
    id: BatchId,
    known: Option<Vec<StartReport>>,
    say: &(dyn Fn(String) + Sync),
) -> anyhow::Result<()> {
    let project = project_of(&shared.pipeline())?;
    let reports = match known {
        Some(reports) => reports,
        None => {
            let reports = start_all(&project, &shared.running, &Advisor::Unset, say).await?;
            shared.send(Message::Done(Done::Started(reports.clone())));
            reports
        }
    };
    let up = reports.iter().filter(|report| report.is_up());
    let names: Vec<_> = up.filter_map(|report| report.application.as_ref().or(report.serves.first())).collect();
    anyhow::ensure!(!names.is_empty(), "no application of the source is up");
    for name in names {
        say(format!("mapping {name}"));
        let mishaps = map_whole(Arc::clone(&project), name, &shared.running, say).await.map_err(anyhow::Error::msg)?;
        mishaps.into_iter().for_each(|mishap| shared.send(Message::Batch(id, Report::Notice(mishap))));
    }
    Ok(())
}
