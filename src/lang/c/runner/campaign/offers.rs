//! Puts the seeds, and what the project's tests show, under the calls that parse.
//!
//! There are thousands of them, so a round of libFuzzer runs them, which is far quicker than a fork for each.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Campaign;
use crate::domain::Engine;
use crate::lang::c::source::SOME_CODE;
use crate::lang::c::synthesis::script::{Call, Script};
use crate::lang::c::synthesis::{ApiCase, Design, Field, shown_scripts};

const MAX_PARSERS: usize = 6;
const MAX_FIRST_DATA: usize = 8;
const VARIETIES: usize = 4;
/// After the first rounds, one in so many gets an offer.
const FIRST_ROUNDS: u32 = 6;
const ROUNDS_AN_OFFER: u32 = 10;
const MAX_ATTEMPTS: u32 = 4;

#[derive(Default)]
pub(super) struct Offers {
    pub inputs: Vec<Vec<u8>>,
    attempts: u32,
    /// The cases of each host that has had all the data.
    hosts: BTreeSet<Vec<u8>>,
}

impl Offers {
    /// libFuzzer runs the shortest first, so a round that ended early has not seen those past some length.
    /// Gives the number that are given up, after several rounds that crashed or came to none of them.
    pub fn keep_unseen(&mut self, last_length: Option<usize>, crashes: &[Vec<u8>]) -> usize {
        let before = self.inputs.len();
        self.inputs.retain(|input| last_length.is_some_and(|last| input.len() >= last) && !crashes.contains(input));
        self.attempts += u32::from(!crashes.is_empty() || self.inputs.len() == before);
        if !self.inputs.is_empty() && self.attempts < MAX_ATTEMPTS {
            return 0;
        }
        self.attempts = 0;
        std::mem::take(&mut self.inputs).len()
    }
}

impl Campaign {
    pub(super) fn weight_of(&self, case: &ApiCase) -> u32 {
        let library = &self.builds.library;
        let called = case.form().calls.iter().filter_map(|name| library.function(name));
        called.map(|function| function.weight).max().unwrap_or(0)
    }

    fn parses(&self, case: &ApiCase) -> bool {
        let reads_file = || case.form().lines.iter().any(|line| line.contains("(-1)"));
        (case.form().fields.contains(&Field::Data) || reads_file()) && self.weight_of(case) > SOME_CODE
    }

    fn all_data(&self) -> impl Iterator<Item = &Vec<u8>> {
        self.seeds.iter().chain(&self.builds.library.usage.texts)
    }

    fn first_data(&self) -> Vec<&Vec<u8>> {
        let texts = &self.builds.library.usage.texts;
        let spread = texts.iter().step_by(texts.len().div_ceil(8 * MAX_FIRST_DATA).max(1));
        self.seeds.iter().take(MAX_FIRST_DATA).chain(spread.take(MAX_FIRST_DATA)).collect()
    }

    /// The ways to come to a parser that have not been tried yet, each with a few of the data.
    fn first_scripts(&self, design: &Design, with_steps: bool) -> Vec<Script> {
        let varied = |case: &ApiCase| (0..VARIETIES).map(|variety| case.sample(variety)).collect::<Vec<_>>();
        let mut parsers: Vec<_> = design.steps.iter().filter(|step| with_steps && self.parses(step)).collect();
        parsers.sort_by_cached_key(|step| Reverse(self.weight_of(step)));
        let mut starts: Vec<Vec<Call>> =
            design.constructors.iter().take(MAX_PARSERS).flat_map(varied).map(|call| vec![call]).collect();
        starts.extend(design.subject.is_none().then(Vec::new));
        let mut ways = if with_steps { Vec::new() } else { starts.clone() };
        for step in parsers.into_iter().take(MAX_PARSERS) {
            let needed = design.steps.iter().find(|other| Some(other.number) == step.needs).map(|one| one.sample(1));
            for (start, call) in starts.iter().flat_map(|start| varied(step).into_iter().map(move |call| (start, call)))
            {
                ways.push(start.iter().cloned().chain(needed.clone()).chain([call]).collect());
            }
        }
        let data = self.first_data();
        let with_data = |calls: &Vec<Call>| {
            data.iter().map(|one| Script { data: (*one).clone(), calls: calls.clone() }).collect::<Vec<_>>()
        };
        ways.iter().flat_map(with_data).collect()
    }

    /// The calls of the richest input that has not had all the data yet, changed so that its parser takes them.
    fn next_host(&mut self) -> Option<Vec<Call>> {
        let parsers: BTreeSet<_> = self
            .design
            .iter()
            .flat_map(Design::cases)
            .filter(|case| self.parses(case))
            .map(|case| case.number)
            .collect();
        let host = |mut script: Script| {
            let position = script.calls.iter().position(|call| parsers.contains(&call.case))?;
            let case = self.design.as_ref()?.case_at(position, &script.calls[position])?;
            script.calls[position].texts = case.sample(0).texts;
            script.calls.iter_mut().for_each(|call| call.turns = 0);
            // The first hosts differ in their parser, and later ones in any call.
            let is_early = self.offers.hosts.len() < parsers.len().min(MAX_PARSERS / 2);
            let cases = if is_early { vec![case.number] } else { script.calls.iter().map(|call| call.case).collect() };
            (!self.offers.hosts.contains(&cases)).then_some((cases, script.calls))
        };
        let (cases, calls) = self.corpus.richest().into_iter().find_map(|entry| host(Script::read(&entry.input)))?;
        self.offers.hosts.insert(cases);
        Some(calls)
    }

    /// AFL++ would spend the round on timing them.
    fn takes_offers(&self) -> bool {
        self.builds.engine == Engine::LibFuzzer
    }

    /// For the round in which only the constructors run.
    pub(super) fn offer_to_constructors(&mut self) {
        let design = self
            .design
            .iter()
            .filter(|design| self.takes_offers() && design.constructors.iter().any(|case| self.parses(case)));
        self.offers.inputs =
            design.flat_map(|design| self.first_scripts(design, false)).map(|one| one.bytes()).collect();
    }

    pub(super) fn offer(&mut self) {
        let is_due = self.rounds < FIRST_ROUNDS || self.rounds.is_multiple_of(ROUNDS_AN_OFFER);
        self.offers.inputs = match &self.design {
            _ if !self.takes_offers() => return,
            None if self.rounds == 0 => self.all_data().cloned().collect(),
            Some(design) if self.rounds == 0 => {
                let usual = self.bases.first().filter(|_| design.subject.is_some()).map(|base| &base.calls[0]);
                let shown = shown_scripts(design, &self.builds.library.usage, usual);
                shown.iter().chain(&self.first_scripts(design, true)).map(Script::bytes).collect()
            }
            Some(_) if is_due && self.offers.inputs.is_empty() && self.all_data().next().is_some() => {
                let Some(calls) = self.next_host() else { return };
                self.all_data().map(|data| Script { data: data.clone(), calls: calls.clone() }.bytes()).collect()
            }
            _ => return,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_the_inputs_that_it_gives_up() {
        let inputs = ["a", "bb", "cc", "ddd"].map(|text| text.as_bytes().to_vec());
        let mut offers = Offers { inputs: inputs.to_vec(), ..Offers::default() };
        assert_eq!(offers.keep_unseen(Some(2), &inputs[1..2]), 0);
        assert_eq!(offers.inputs, inputs[2..]);
        assert_eq!([(); 3].map(|()| offers.keep_unseen(Some(1), &[])), [0, 0, 2]);
        assert!(offers.inputs.is_empty());
    }
}
