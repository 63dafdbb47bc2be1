//! Tries each case of a design on ordinary input, before it is fuzzed.

use std::collections::BTreeSet;

use super::Campaign;
use crate::domain::Engine;
use crate::lang::c::synthesis::ApiCase;
use crate::lang::c::synthesis::script::{Call, Script};

pub(super) const PLAIN_DATA: [&[u8]; 3] = [b"", b"1", b"a plain line\n"];
const MAX_SAMPLED_SEEDS: usize = 6;
const MAX_REPLAYED_SEEDS: usize = 32;
const MAX_BASES: usize = 3;

impl Campaign {
    /// First the constructors, and then each step on what they make.
    pub async fn validate(&mut self, warm_up_seconds: f64, seed: u32) -> Result<(), String> {
        let constructors =
            self.design.iter().flat_map(|design| &design.constructors).flat_map(|case| self.samples(case));
        let mut inputs: Vec<_> = constructors.map(|input| (input, true)).collect();
        let plain = PLAIN_DATA.map(<[u8]>::to_vec).into_iter().filter(|_| self.design.is_none());
        // libFuzzer is offered the others.
        let count = if self.builds.engine == Engine::LibFuzzer { MAX_REPLAYED_SEEDS } else { self.seeds.len() };
        inputs.extend(self.seeds.iter().take(count).cloned().chain(plain).map(|input| (input, true)));
        self.settle(inputs).await?;
        let asks = |case: &ApiCase| !case.form().numbers.is_empty() || !case.form().fields.is_empty();
        if self.design.as_ref().is_some_and(|design| design.constructors.iter().any(asks) && !design.steps.is_empty()) {
            let round = self.constructor_round(warm_up_seconds, seed);
            self.absorb(round.run(&|_| {}).await?).await?;
        }
        let mut constructors = BTreeSet::new();
        let known: Vec<_> = self.corpus.richest().into_iter().map(|entry| Script::read(&entry.input)).collect();
        let varied = known.iter().filter(|script| constructors.insert(script.calls[0].case)).take(MAX_BASES);
        self.bases = varied
            .chain(known.iter().skip(1).take(2))
            .map(|script| Script { calls: script.calls[..1].to_vec(), ..script.clone() })
            .collect();
        let steps = self.design.iter().flat_map(|design| &design.steps).flat_map(|case| self.samples(case));
        let inputs = steps.map(|input| (input, true)).collect();
        self.settle(inputs).await?;
        self.retry_stranded(warm_up_seconds, seed).await?;
        self.decide_doubted().await
    }

    pub(super) fn samples(&self, case: &ApiCase) -> Vec<Vec<u8>> {
        let Some(design) = &self.design else { return Vec::new() };
        let data = self.seeds.iter().take(MAX_SAMPLED_SEEDS).cloned().chain(PLAIN_DATA.map(<[u8]>::to_vec));
        let is_first = design.subject.is_none() || design.constructors.contains(case);
        let bases: Vec<Script> = match self.bases.first().filter(|_| !is_first) {
            Some(best) => self.bases.iter().cloned().chain(data.map(|data| Script { data, ..best.clone() })).collect(),
            None => {
                data.map(|data| Script { data, calls: if is_first { Vec::new() } else { vec![Call::of(0)] } }).collect()
            }
        };
        let needed = design.steps.iter().find(|step| Some(step.number) == case.needs).map(|step| step.sample(1));
        let mut samples = Vec::new();
        for (position, base) in bases.iter().enumerate() {
            let repeated =
                (position == 0 && !design.constructors.contains(case)).then(|| Call { turns: 2, ..case.sample(1) });
            for call in [case.sample(position)]
                .into_iter()
                .chain((position < 2).then(|| case.sample(position + 2)))
                .chain(repeated)
            {
                let calls = base.calls.iter().cloned().chain(needed.clone()).chain([call]).collect();
                samples.push(Script { data: base.data.clone(), calls }.bytes());
            }
        }
        samples.dedup();
        samples
    }
}
