//! Makes one output of the shares of a long job.

use std::collections::HashSet;

use crate::domain::{JobOutput, Outcome};

fn add_new<T: PartialEq>(own: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !own.contains(&item) {
            own.push(item);
        }
    }
}

/// It has the outcome and the reason of the share that came furthest.
pub fn merged(mut shares: Vec<JobOutput>) -> Option<JobOutput> {
    shares.sort_by_key(|share| (share.result.outcome, !share.arrived, share.result.detail()));
    // In turns, so that a store with room for few keeps some of each.
    let longest = shares.iter().map(|share| share.corpus.len()).max()?;
    let mut seen = HashSet::new();
    let in_turns = (0..longest).flat_map(|index| shares.iter().filter_map(move |share| share.corpus.get(index)));
    let corpus = in_turns.filter(|input| seen.insert(*input)).cloned().collect();
    let (count, lost) = (shares.len(), shares.iter().filter(|share| share.result.outcome == Outcome::Blocked).count());
    let mut whole = shares.into_iter().reduce(|mut whole, mut share| {
        share
            .result
            .violations
            .retain(|one| whole.result.violations.iter().all(|known| known.signature != one.signature));
        whole.result.violations.append(&mut share.result.violations);
        add_new(&mut whole.result.assumptions, share.result.assumptions);
        add_new(&mut whole.files, share.files);
        for (file, mut names) in share.functions {
            whole.functions.entry(file).or_default().append(&mut names);
        }
        whole.result.executions += share.result.executions;
        whole.result.seconds += share.result.seconds;
        whole.has_every_file &= share.has_every_file;
        whole
    })?;
    if count > 1 && !matches!(whole.result.outcome, Outcome::Confirmed | Outcome::Blocked) {
        whole.result.reason += &format!(
            " (in the best of {} shares{})",
            count - lost,
            if lost > 0 { format!("; {lost} more could not be run") } else { String::new() }
        );
    }
    Some(JobOutput { corpus, ..whole })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::RunResult;

    #[test]
    fn the_furthest_share_speaks_and_every_input_is_kept_once() {
        let share = |outcome, corpus: &[&str]| JobOutput {
            corpus: corpus.iter().map(|input| input.as_bytes().into()).collect(),
            ..RunResult { executions: 2, ..RunResult::without_run(outcome, Outcome::name(outcome)) }.into()
        };
        let shares = vec![
            share(Outcome::Blocked, &[]),
            share(Outcome::NotReached, &["c", "a"]),
            share(Outcome::NotReproduced, &["a", "b"]),
        ];
        let whole = merged(shares).unwrap();
        assert_eq!((whole.result.outcome, whole.result.executions), (Outcome::NotReproduced, 6));
        assert_eq!(whole.result.reason, "not_reproduced (in the best of 2 shares; 1 more could not be run)");
        assert_eq!(whole.corpus, [b"a", b"c", b"b"]);
    }
}
