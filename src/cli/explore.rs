//! `oraculum explore`

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;

use super::c_flags::{LibraryFlags, located};
use super::flags::{OutputFlags, RunFlags};
use super::models::ModelFlags;
use super::progress::Progress;
use super::run::{judge, unless_found};
use super::{Exit, interrupted, tell, unless_interrupted, until_signal};
use crate::domain::Language;
use crate::domain::text::counted;
use crate::lang::c::source::belongings::{MAX_SEED_BYTES, MAX_SEEDS};
use crate::pipeline::{EXPLORING_SECONDS, Pipeline};
use crate::store::Location;

#[derive(Args)]
#[command(mut_arg("budget", |flag| flag.help(format!("The time for the whole search, once the library has been read [default: {EXPLORING_SECONDS}]"))))]
#[command(mut_arg("jobs", |flag| flag.help("Fuzzers to run at once [default: the number of cores]")))]
#[command(mut_arg("python", |flag| flag.hide(true)), mut_arg("allow_builds", |flag| flag.hide(true)), mut_arg("full_budget", |flag| flag.hide(true)))]
#[command(after_help = "Examples:
  oraculum explore --lang c --source ~/code/pack --budget 600
  oraculum explore --lang c --source . --header pack.h --compile-commands build/compile_commands.json --seeds samples
  oraculum --lang c --source ~/code/pack          explore and review in the workbench")]
pub struct Flags {
    /// The library's checkout
    #[arg(long, value_name = "DIR")]
    source: PathBuf,
    /// A folder of valid inputs [default: the checkout's samples and corpora]
    #[arg(long, value_name = "DIR")]
    seeds: Option<PathBuf>,
    #[command(flatten)]
    library: LibraryFlags,
    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    models: ModelFlags,
    #[command(flatten)]
    output: OutputFlags,
}

/// The smallest first.
pub fn read_seeds(folder: &Path, source: &Path, mut note: impl FnMut(String)) -> anyhow::Result<Vec<Vec<u8>>> {
    let folder = &located("--seeds", folder, source)?;
    let is_shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).into_iter().filter_entry(is_shown) {
        let entry = entry.with_context(|| format!("cannot read --seeds {}", folder.display()))?;
        files.extend(entry.metadata().ok().filter(|file| file.is_file()).map(|file| (file.len(), entry.into_path())));
    }
    anyhow::ensure!(!files.is_empty(), "--seeds {} holds no file", folder.display());
    files.sort();
    let taken = files.iter().take(MAX_SEEDS).take_while(|(bytes, _)| *bytes <= MAX_SEED_BYTES).count();
    if taken < files.len() {
        let limit = format!("the smallest {MAX_SEEDS} of up to {} KB are taken", MAX_SEED_BYTES >> 10);
        note(format!("skipped {}; {limit}", counted(files.len() - taken, "seed")));
    }
    files[..taken]
        .iter()
        .map(|(_, path)| std::fs::read(path).with_context(|| format!("cannot read {}", path.display())))
        .collect()
}

pub async fn run(flags: Flags, location: Location) -> anyhow::Result<Exit> {
    anyhow::ensure!(
        location.language.is_none_or(|named| named == Language::C),
        "`explore` is for C libraries; pass --lang c"
    );
    let location = Location { language: Some(Language::C), ..location };
    let settings = flags.running.or_else(Some(EXPLORING_SECONDS), None).settings_with_warning();
    anyhow::ensure!(
        settings.cluster.is_none(),
        "`explore` runs on this machine; `fuzz --temporal` can go on with its harnesses"
    );
    let (build, baseline) = (flags.library.build(Language::C, &flags.source)?, flags.output.baseline()?);
    let note = |text| tell(&format!("note: {text}"));
    let seeds = flags.seeds.map(|folder| read_seeds(&folder, &flags.source, note)).transpose()?;
    let mut pipeline = Pipeline::for_library(&location, &flags.source)?;
    flags.models.equip(&mut pipeline)?;
    let progress = Progress::timed(&pipeline);
    let (stop, emit) = (tokio::sync::Notify::new(), |event| progress.show(event));
    let project = match unless_interrupted(pipeline.read_library(build, &emit)).await? {
        Some(Ok(project)) => project,
        unread => {
            progress.finish();
            return Ok(unread.transpose().map(|_| Exit::Interrupted)?);
        }
    };
    let (explored, was_stopped) = {
        let mut work = std::pin::pin!(pipeline.explore(&project, seeds, &settings, stop.notified(), &emit));
        match until_signal(&mut work).await? {
            Some(explored) => (Some(explored), false),
            None => {
                tell("storing the harnesses; interrupt again to leave without them");
                stop.notify_one();
                (until_signal(work).await?, true)
            }
        }
    };
    progress.finish();
    let Some((target_ids, ended)) = explored.transpose()? else { return Ok(interrupted()) };
    if target_ids.is_empty() && !was_stopped {
        return Ok(ended.map(|()| Exit::Done)?);
    }
    let exit = judge(&pipeline, &pipeline.records(&target_ids)?, &flags.output, baseline.as_ref())?;
    Ok(if was_stopped {
        interrupted()
    } else {
        ended.map_or_else(|error| unless_found(exit, &error.into()), |()| exit)
    })
}
