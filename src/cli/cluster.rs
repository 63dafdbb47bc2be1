//! `oraculum worker` and `oraculum cancel`, and the flags that send jobs to other machines.

use clap::Args;

use super::Exit;
use super::flags::RunFlags;
use crate::config::{Cluster, parse_budget};
use crate::store::Location;

const DEFAULT_QUEUE: &str = "oraculum";
const DEFAULT_SHARE_SECONDS: f64 = 60.0;
const NOT_BUILT: &str = "this oraculum was built without the `cluster` feature; install it again from its source with \
    `cargo install --locked --path . --features cluster`";

#[derive(Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Other machines (needs the `cluster` feature)")]
pub struct ClusterFlags {
    /// The Temporal server. Its namespace, TLS and API key are set as for Temporal's own tools
    #[arg(long, value_name = "HOST:PORT", requires = "artifacts", value_parser = if_built)]
    temporal: Option<String>,
    /// Where source, jobs and results travel: file:///FOLDER or s3://BUCKET/PREFIX
    #[arg(long, value_name = "URL", requires = "temporal", value_parser = if_built)]
    artifacts: Option<String>,
    #[arg(long, value_name = "NAME", requires = "temporal", help = format!("The queue that the workers serve [default: {DEFAULT_QUEUE}]"))]
    task_queue: Option<String>,
    #[arg(long, value_name = "SECONDS", requires = "temporal", value_parser = parse_budget, help = format!("Split a job with --full-budget into shares of this length [default: {DEFAULT_SHARE_SECONDS}]"))]
    share: Option<f64>,
}

#[derive(Args)]
#[command(mut_args(|flag| match flag.get_id().as_str() {
    "temporal" | "artifacts" => flag.required(true),
    "budget" | "full_budget" | "seed" | "engine" | "share" => flag.hide(true),
    _ => flag,
}))]
#[command(
    after_help = "Example:\n  oraculum worker --temporal temporal.invalid:7233 --artifacts s3://fuzzing/oraculum"
)]
pub struct WorkerFlags {
    #[command(flatten)]
    running: RunFlags,
}

#[derive(Args)]
#[command(mut_arg("temporal", |flag| flag.required(true)), mut_arg("share", |flag| flag.hide(true)))]
#[command(
    after_help = "Example:\n  oraculum cancel --temporal temporal.invalid:7233 --artifacts s3://fuzzing/oraculum"
)]
pub struct CancelFlags {
    #[command(flatten)]
    cluster: ClusterFlags,
}

fn if_built(text: &str) -> Result<String, &'static str> {
    if cfg!(feature = "cluster") { Ok(text.to_owned()) } else { Err(NOT_BUILT) }
}

impl ClusterFlags {
    pub fn cluster(&self) -> Option<Cluster> {
        Some(Cluster {
            temporal: self.temporal.clone()?,
            artifacts: self.artifacts.clone()?,
            queue: self.task_queue.clone().unwrap_or_else(|| DEFAULT_QUEUE.into()),
            share_seconds: self.share.unwrap_or(DEFAULT_SHARE_SECONDS),
        })
    }
}

#[cfg(feature = "cluster")]
pub async fn work(flags: WorkerFlags) -> anyhow::Result<Exit> {
    use anyhow::Context;
    let settings = flags.running.settings_with_warning();
    let stop = async { _ = super::unless_interrupted(std::future::pending::<()>()).await };
    let cluster = settings.cluster.as_ref().context("--temporal is missing")?;
    crate::cluster::serve(cluster, &settings, stop, super::tell).await.map_err(anyhow::Error::msg)?;
    Ok(Exit::Done)
}

#[cfg(feature = "cluster")]
pub async fn cancel(flags: CancelFlags, location: &Location) -> anyhow::Result<Exit> {
    use anyhow::Context;
    let (cluster, pipeline) =
        (flags.cluster.cluster().context("--temporal is missing")?, crate::pipeline::Pipeline::open(location)?);
    let runs = crate::cluster::cancel(&cluster, &pipeline.source).await.map_err(anyhow::Error::msg)?;
    super::print(&format!("cancelled {}\n", crate::domain::text::counted(runs, "run")))?;
    Ok(Exit::Done)
}

#[cfg(not(feature = "cluster"))]
pub async fn work(_: WorkerFlags) -> anyhow::Result<Exit> {
    anyhow::bail!(NOT_BUILT)
}

#[cfg(not(feature = "cluster"))]
pub async fn cancel(_: CancelFlags, _: &Location) -> anyhow::Result<Exit> {
    anyhow::bail!(NOT_BUILT)
}
