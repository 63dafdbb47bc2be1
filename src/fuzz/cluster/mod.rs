//! Runs jobs on other machines. Temporal queues and retries them; all else travels through an object store.
//!
//! The analyst uploads a plan: the source, and the jobs in parcels. A workflow has an activity for each parcel. A worker
//! posts what happens as letters, and names them in its heartbeats and at last in the parcel's receipt.

mod artifacts;
mod following;
mod merging;
mod plan;
mod source;
mod temporal;
mod worker;
mod workflow;

use std::collections::HashMap;

use futures_util::future::try_join_all;

pub use worker::serve;

use super::{Listener, Order, Steering};
use crate::config::{Cluster, RunSettings, user_name};
use crate::model::digest_of;
use crate::model::text::counted;
use crate::source::Project;
use artifacts::Artifacts;
use following::Follower;
use plan::{Plan, identity};
use temporal::Temporal;

/// Where the plans of a checkout's unfinished runs are listed, so that a later command finds them.
fn open_runs(source: &std::path::Path) -> String {
    format!("open/{}", digest_of(&(user_name(), source.to_string_lossy())))
}

/// A job that an earlier command has left running is attached to, and not started again.
pub async fn run(
    cluster: &Cluster,
    project: &Project,
    orders: Vec<Order>,
    settings: &RunSettings,
    steering: &Steering,
    listener: &impl Listener,
) -> Result<(), String> {
    let (artifacts, temporal) = (Artifacts::open(&cluster.artifacts).await?, Temporal::connect(cluster).await?);
    let open = open_runs(&project.tree.root);
    let mut wanted: HashMap<_, _> =
        orders.into_iter().map(|order| (identity(&order, settings.engine), order)).collect();
    let mut runs = Vec::new();
    for run in artifacts.list(&open).await? {
        let plan: Plan = artifacts.get_json(&run).await?;
        let withdrawn = artifacts.list(&format!("runs/{run}/withdrawn")).await?;
        let mut theirs = HashMap::new();
        for identity in plan.parcels.iter().flat_map(|parcel| &parcel.jobs) {
            if wanted.get(identity).is_some_and(|order| !withdrawn.contains(&order.job.target_id)) {
                theirs.extend(wanted.remove_entry(identity));
            }
        }
        if !theirs.is_empty() {
            listener.setting_up(format!("attaching to {} of an earlier command", counted(theirs.len(), "job")));
            runs.push((run, plan, theirs));
        }
    }
    if !wanted.is_empty() {
        listener.setting_up(format!(
            "sending the source and {} to {}",
            counted(wanted.len(), "job"),
            cluster.artifacts
        ));
        let plan = Plan::upload(&artifacts, project, &wanted, cluster, settings).await?;
        let run = artifacts.put_json(&plan).await?;
        artifacts.write(&format!("{open}/{run}"), Vec::new()).await?;
        runs.push((run, plan, wanted));
    }
    let follow = |(run, plan, orders)| {
        Follower::new(&artifacts, &temporal, format!("{open}/{run}"), run, plan, orders).follow(steering, listener)
    };
    try_join_all(runs.into_iter().map(follow)).await.map(drop)
}

/// Ends the runs that commands on this checkout have left behind. Says how many there were.
pub async fn cancel(cluster: &Cluster, source: &std::path::Path) -> Result<usize, String> {
    let (artifacts, temporal) = (Artifacts::open(&cluster.artifacts).await?, Temporal::connect(cluster).await?);
    let open = open_runs(&source.canonicalize().unwrap_or_else(|_| source.to_owned()));
    let runs = artifacts.list(&open).await?;
    for run in &runs {
        temporal.end(run).await?;
        artifacts.remove(&format!("{open}/{run}")).await?;
    }
    Ok(runs.len())
}
