//! Puts the likeliest proofs first.

use std::collections::HashMap;

use super::Order;
use crate::domain::{Entry, Job, Origin};
use crate::lang::python::runner::import_key;

/// Jobs that share an import stay together, at the place of the likeliest among them.
pub fn sort(orders: &mut [Order], executors: usize) {
    let mut least: HashMap<String, Doubt> = HashMap::new();
    for Order { job, .. } in orders.iter() {
        let doubt = doubt(job);
        least.entry(import_key(job)).and_modify(|known| *known = doubt.min(*known)).or_insert(doubt);
    }
    orders.sort_by_cached_key(|Order { job, .. }| {
        let key = import_key(job);
        (least[&key], key, doubt(job))
    });
    // The likeliest searches can also be the longest. A constant takes few calls, so the first verdict need not wait.
    let quick = orders.iter().position(|order| doubt(&order.job).is_constant);
    if let Some(quick) = quick.filter(|quick| executors > 1 && *quick >= executors) {
        orders[executors - 1..=quick].rotate_right(1);
    }
}

/// What speaks against a proof, the weightiest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Doubt {
    has_no_saved_proof: bool,
    is_unexposed: bool,
    is_constant: bool,
    has_no_known_route: bool,
    has_unknown_origin: bool,
}

fn doubt(job: &Job) -> Doubt {
    let spec = &job.spec;
    let origin = (!spec.sink.weakness.is_observed()).then_some(spec.reach.origin.as_ref());
    Doubt {
        has_no_saved_proof: job.saved.is_empty(),
        is_unexposed: spec.reach.unexposed.is_some(),
        is_constant: matches!(origin, Some(Some(Origin::Constant { .. }))),
        has_no_known_route: spec
            .entries
            .iter()
            .all(|entry| matches!(entry, Entry::Route { path, view: None, .. } if path == Entry::EVERY)),
        has_unknown_origin: matches!(origin, Some(None | Some(Origin::Unknown { .. }))),
    }
}
