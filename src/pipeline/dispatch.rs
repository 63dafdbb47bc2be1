//! Sends jobs to this machine's cores, or to a cluster.

use crate::config::RunSettings;
use crate::lang::Codebase;
use crate::lang::RunnerError;
use crate::stages::fuzz::{self, Listener, Order, Steering};

/// To cancel, drop the future: every process ends with it.
pub async fn run(
    codebase: Codebase,
    orders: Vec<Order>,
    settings: &RunSettings,
    steering: &Steering,
    listener: &impl Listener,
) -> Result<(), RunnerError> {
    #[cfg(feature = "cluster")]
    if let Some(remote) = settings.cluster.as_ref().filter(|_| !orders.is_empty()) {
        return crate::cluster::run(remote, &codebase, orders, settings, steering, listener)
            .await
            .map_err(RunnerError::Cluster);
    }
    fuzz::run(codebase, orders, settings, steering, listener).await
}
