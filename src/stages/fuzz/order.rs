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
    bring_forward(orders, executors, |order| doubt(&order.job).is_constant);
}

/// The likeliest searches can also be the longest. So that a first verdict need not wait, the last executor begins with a short one.
fn bring_forward<T>(queue: &mut [T], executors: usize, is_short: impl Fn(&T) -> bool) {
    if let Some(short) = queue.iter().position(is_short).filter(|short| executors > 1 && *short >= executors) {
        queue[executors - 1..=short].rotate_right(1);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_second_executor_begins_with_a_short_search() {
        let order = |executors| {
            let mut queue = ['A', 'B', 'C', 'd', 'e'];
            bring_forward(&mut queue, executors, char::is_ascii_lowercase);
            String::from_iter(queue)
        };
        assert_eq!([1, 2, 3, 4].map(order), ["ABCde", "AdBCe", "ABdCe", "ABCde"]);
    }
}
