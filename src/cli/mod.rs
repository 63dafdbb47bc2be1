//! The command line. One file for each command.

mod add;
mod c_flags;
mod check_env;
mod check_fix;
mod cluster;
mod demo;
mod explore;
mod export;
mod flags;
mod ingest;
mod log_file;
mod manual;
mod models;
mod overrides;
mod progress;
mod report;
mod run;
mod scan;
mod show;
mod stage;
mod up;
mod workbench;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};

use crate::domain::text::printable_lines;
use crate::domain::{Language, Stage};
use crate::store::Location;
use flags::StoreFlags;

const EXAMPLES: &str = "\
Examples:
  oraculum demo                                try it on a bundled application
  oraculum scan .                              scan a checkout with Bandit, and test what it finds
  oraculum up --source .                       see whether a checkout starts, and why not
  oraculum run scan.sarif --source .           every stage, then the report
  oraculum scan.sarif --source .               ingest, and open the workbench
  oraculum explore --source . --header pack.h  write harnesses for a C library, and fuzz them
  oraculum override --finding-id 3 --verdict false --note 'admins only'

Exit codes: 0 done, 1 an outcome named by --fail-on, 2 an error or everything blocked, 130 interrupted.";

/// Finds out which of a scanner's findings are real, and shows the input that proves each.
#[derive(Parser)]
#[command(name = "oraculum", version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    workbench: workbench::Flags,
    #[command(flatten)]
    store: StoreFlags,
}

#[derive(Subcommand)]
enum Command {
    /// Run every stage on a scanner's findings, then print the report
    Run(run::Flags),
    /// Scan a checkout with Bandit or Semgrep, then do as `run` does
    Scan(scan::Flags),
    /// Install a checkout, start its applications as they are deployed, and say how it went
    Up(up::Flags),
    /// Write harnesses for a C library from its headers, fuzz them, and report the crashes
    Explore(explore::Flags),
    /// Open the workbench on a bundled application
    Demo(demo::Flags),
    /// Read findings, and place them in the source
    Ingest(ingest::Flags),
    /// Add a finding of your own, by its line and weakness
    Add(add::Flags),
    /// Choose each finding's strategy and mock guidance
    Classify(stage::Flags),
    /// Write each finding's oracle spec
    #[command(visible_alias = "oracle")]
    Research(stage::Flags),
    /// Write each finding's harness
    Harness(stage::Flags),
    /// Run the harnesses in the sandbox, then print the report
    Fuzz(run::FuzzFlags),
    /// Run a finding's saved violations again, in a fresh process
    Replay(run::ReplayFlags),
    /// Run the jobs that others send to a Temporal server
    Worker(cluster::WorkerFlags),
    /// End the runs that earlier commands have left going on workers
    Cancel(cluster::CancelFlags),
    /// Record your own decision on a finding
    Override(overrides::Flags),
    /// Print the requests, replies, tracebacks and log behind a finding's outcome
    Show(show::Flags),
    /// Print what is stored
    Report(report::Flags),
    /// Write a regression test, a curl line and a fuzzer for confirmed findings
    Export(export::Flags),
    /// Say whether a change to the source has fixed a confirmed finding
    CheckFix(check_fix::Flags),
    /// Say what this machine lacks, and how to get it
    CheckEnv(check_env::Flags),
    /// Print a completion script for a shell
    Completions(manual::CompletionFlags),
    /// Print the manual page, for `man -l -`
    Man,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Found = 1,
    Failed = 2,
    Interrupted = 130,
}

/// Must be the first thing that the program does, since it changes the environment.
pub fn main() -> ExitCode {
    // With an arena for each thread, what reading a large scan frees is of no use to the threads that go on with it.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: sets a parameter of the allocator, before any other thread exists.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
    let has_cluster = std::env::args_os().any(|word| word.as_encoded_bytes().starts_with(b"--temporal"));
    // SAFETY: no thread has been started yet.
    unsafe { crate::config::withhold_keys(has_cluster) };
    let cli = Cli::parse();
    let is_workbench = matches!(cli.command, None | Some(Command::Demo(_)));
    let location = cli.store.location();
    let warnings = location.warnings.clone();
    let finished = tokio::runtime::Runtime::new()
        .map_err(anyhow::Error::from)
        .and_then(|runtime| runtime.block_on(dispatch(cli, location)));
    progress::warn_of_files(&warnings);
    ExitCode::from(match finished.unwrap_or_else(|error| complain(&error)) {
        Exit::Done if warnings.has_loss() && !is_workbench => Exit::Failed,
        exit => exit,
    } as u8)
}

async fn dispatch(cli: Cli, location: Location) -> anyhow::Result<Exit> {
    let Some(command) = cli.command else { return workbench::run(cli.workbench, location).await };
    cli.workbench.refuse_before_command()?;
    let is_for_python = matches!(command, Command::Scan(_) | Command::Demo(_));
    anyhow::ensure!(
        !is_for_python || location.language.is_none_or(|named| named == Language::Python),
        "this command is for Python; for C, use `explore` or `run`"
    );
    match command {
        Command::Run(flags) => run::run(flags, location).await,
        Command::Explore(flags) => explore::run(flags, location).await,
        Command::Demo(flags) => demo::run(flags, location).await,
        Command::Ingest(flags) => ingest::run(&flags, &location),
        Command::Add(flags) => add::run(&flags, &location),
        Command::Show(flags) => show::run(&flags, &location),
        Command::Classify(flags) => stage::run(Stage::Classify, &flags, &location).await,
        Command::Research(flags) => stage::run(Stage::Research, &flags, &location).await,
        Command::Harness(flags) => stage::run(Stage::Harness, &flags, &location).await,
        Command::Fuzz(flags) => run::fuzz(flags, &location).await,
        Command::Replay(flags) => run::replay(flags, &location).await,
        Command::Worker(flags) => cluster::work(flags).await,
        Command::Cancel(flags) => cluster::cancel(flags, &location).await,
        Command::Override(flags) => overrides::run(&flags, &location),
        Command::Report(flags) => report::run(&flags, &location),
        Command::Scan(flags) => scan::run(flags, location).await,
        Command::Up(flags) => up::run(flags, &location).await,
        Command::Export(flags) => export::run(flags, &location).await,
        Command::CheckFix(flags) => check_fix::run(flags, &location).await,
        Command::Completions(flags) => manual::completions(&flags, Cli::command()),
        Command::Man => manual::man(Cli::command()),
        Command::CheckEnv(flags) => check_env::run(&flags, &location).await,
    }
}

/// `None` if a signal came first. The work is dropped, which ends its requests and its processes.
async fn unless_interrupted<T>(work: impl Future<Output = T>) -> std::io::Result<Option<T>> {
    // Work that has noticed the signal ends by itself, with an error that says no more.
    Ok(until_signal(work).await?.filter(|_| !crate::process::is_interrupted()))
}

/// `None` only if the work has not ended, so that it can be waited for again.
async fn until_signal<T>(work: impl Future<Output = T>) -> std::io::Result<Option<T>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    // A task of its own hears the signal while the work computes.
    let mut signalled = tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            // Nobody has asked for the work to end, only for this program to.
            _ = terminate.recv() => crate::stages::fuzz::leave_remote_runs(),
        }
        crate::process::interrupt();
    });
    let done = tokio::select! {
        done = work => Some(done),
        _ = &mut signalled => None,
    };
    signalled.abort();
    Ok(done)
}

fn interrupted() -> Exit {
    tell("interrupted; finished results are kept, and the next run goes on from them");
    Exit::Interrupted
}

fn complain(error: &anyhow::Error) -> Exit {
    tell(&format!("error: {error:#}"));
    Exit::Failed
}

/// To stderr. A closed one is no reason to stop.
fn tell(message: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable_lines(message));
}

/// To stdout. A reader that has had enough, such as `head`, is no error.
fn print(text: &str) -> anyhow::Result<()> {
    match std::io::stdout().write_all(text.as_bytes()).and_then(|()| std::io::stdout().flush()) {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            anyhow::bail!("cannot write the output: {cause}")
        }
        _ => Ok(()),
    }
}
