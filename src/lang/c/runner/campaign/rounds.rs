//! Chooses what each round of fuzzing works on.
//!
//! With every step in play the corpus fills with orders of calls, and little effort is left for deep data or for any
//! one function. So rounds take turns: the data alone, all steps, and the step behind which most is still unreached.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Campaign, LEAKS_TRACED_AT_ONCE};
use crate::domain::digest_of;
use crate::lang::c::runner::engines::{GoingOn, Round, RoundCase, RoundOutput, Standing};
use crate::lang::c::runner::news::News;
use crate::lang::c::synthesis::script::Script;
use crate::lang::c::synthesis::{ApiCase, Field, Form, Variant};

#[derive(Clone, Copy, PartialEq)]
enum Focus {
    Data,
    /// From the fewest inputs that take every known edge.
    AllSteps,
    WholeCorpus,
    OneStep,
}

const TURNS: [Focus; 7] =
    [Focus::AllSteps, Focus::Data, Focus::OneStep, Focus::WholeCorpus, Focus::OneStep, Focus::Data, Focus::OneStep];
/// The least number of edges that a step is taken to promise. A step that is fully covered can still fault on other values.
const MIN_PROMISE: usize = 3;
/// How much more a step counts that leads to the finding.
const PULL_OF_THE_AIM: f64 = 20.0;
/// One round in so many ends at a slow input, which may show another call to repair.
const ROUNDS_A_SLOW_INPUT: u32 = 12;
/// Runs a second. After a slower round, large allocations fail in two rounds of three.
const LEAST_PACE: f64 = 300.0;
const MAX_LEARNT_TOKENS: usize = 200;

impl Campaign {
    /// The definitions that a case's calls lead to.
    fn reach(&self, case: &ApiCase) -> BTreeSet<usize> {
        let library = &self.builds.library;
        let called = case.form().calls.iter().filter_map(|name| library.function(name));
        called.flat_map(|function| library.reach(function.definition)).map(|(index, _)| index).collect()
    }

    fn most_promising_step(&self) -> Option<ApiCase> {
        let (design, library, edges) = (self.design.as_ref()?, &self.builds.library, self.corpus.edges());
        let by_constructors: BTreeSet<_> = design.constructors.iter().flat_map(|case| self.reach(case)).collect();
        let goal = self.aim.as_ref().and_then(|aim| library.definition_at(&aim.file, *aim.lines.start()));
        let unreached = |index: &usize| {
            let ranges = self.server.edges_of(&library.definitions[*index].name);
            ranges.iter().map(|range| range.len() - edges.range(range.clone()).count()).sum::<usize>()
        };
        let promise = |case: &ApiCase| {
            let reach = self.reach(case);
            let pull = if goal.is_some_and(|goal| reach.contains(&goal)) { PULL_OF_THE_AIM } else { 1.0 };
            let rounds = self.fruitless_rounds.get(&case.number).copied().unwrap_or(0);
            pull * (MIN_PROMISE + reach.difference(&by_constructors).map(unreached).sum::<usize>()) as f64
                / f64::from(1 + rounds)
        };
        let ranked =
            design.steps.iter().filter(|step| !self.noisy.contains(&step.number)).map(|step| (promise(step), step));
        ranked.max_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, step)| step.clone())
    }

    pub fn round(&mut self, seconds: f64, seed: u32) -> Round {
        let takes_data = |case: &ApiCase| case.form().fields.contains(&Field::Data);
        let opens_data =
            self.design.iter().flat_map(|design| &design.constructors).any(takes_data) && self.best_data(2).len() > 1;
        self.offer();
        let plan = match TURNS[self.rounds as usize % TURNS.len()] {
            // It would pass over the inputs that have steps.
            Focus::Data if !self.offers.inputs.is_empty() => Focus::AllSteps,
            Focus::Data if !opens_data => Focus::OneStep,
            plan => plan,
        };
        self.planned(plan, seconds, seed)
    }

    pub(super) fn constructor_round(&mut self, seconds: f64, seed: u32) -> Round {
        self.offer_to_constructors();
        let round = self.planned(Focus::Data, seconds, seed);
        self.rounds -= 1;
        round
    }

    pub async fn absorb(&mut self, output: RoundOutput) -> Result<(), String> {
        self.executions += output.executions;
        self.seconds += output.seconds;
        self.unrun_inputs += self.offers.keep_unseen(output.last_length, &output.inputs);
        for token in output.tokens {
            self.tokens.retain(|known| *known != token);
            self.tokens.push(token);
        }
        self.tokens.drain(..self.tokens.len().saturating_sub(MAX_LEARNT_TOKENS));
        if !output.is_frugal && !output.is_cut_short {
            self.is_slow = (output.executions as f64) < LEAST_PACE * output.seconds;
        }
        self.has_lasted = !output.is_cut_short;
        self.noisy.retain(|step| output.is_cut_short || !output.steps.contains(step));
        let known_edges = self.edges().len();
        // A crash's control may be among the news.
        self.take_news(output.news, &output.variants).await?;
        self.try_inputs(output.inputs).await?;
        self.has_lasted = false;
        if self.trial_deadline.is_none() {
            self.decide_doubted().await?;
        }
        if let Some(step) = output.focus.filter(|_| self.edges().len() > known_edges) {
            self.fruitless_rounds.entry(step).and_modify(|rounds| *rounds /= 2);
        }
        // A repair may have built the harness anew.
        self.server.learn_functions().await
    }

    /// An input is run again alone if it claims a new edge. For the others, the fuzzer's word is taken.
    async fn take_news(&mut self, mut news: Vec<News>, variants: &[Variant]) -> Result<(), String> {
        self.server.learn_functions().await?;
        let (mut claimed, edge_count, mut leaks) = (self.edges(), self.server.edge_count(), 0);
        news.iter_mut().for_each(|one| one.features.retain(|feature| feature / 8 < edge_count));
        let needs_replay = |one: &mut News| {
            leaks += usize::from(one.leaks);
            let new_edges = one.features.iter().filter(|feature| claimed.insert(*feature / 8)).count();
            new_edges > 0 || !one.is_steady || (one.leaks && leaks <= LEAKS_TRACED_AT_ONCE)
        };
        let first = news.extract_if(.., needs_replay).map(|one| one.input).collect();
        self.try_inputs(first).await?;
        let (edges, mut doubted) = (self.edges(), Vec::new());
        for News { input, features, leaks, .. } in news {
            let script = self.script_of(&input);
            let cases = self.cases_of(&script);
            let is_unchanged = self.design.is_none()
                || (cases.len() == script.calls.len() && cases.iter().all(|case| variants.contains(&case.variant())));
            if is_unchanged && features.iter().all(|feature| edges.contains(&(feature / 8))) {
                self.corpus.add(self.bytes_of(&script), features, leaks);
            } else {
                doubted.push(input);
            }
        }
        self.try_inputs(doubted).await
    }

    fn planned(&mut self, plan: Focus, seconds: f64, seed: u32) -> Round {
        self.rounds += 1;
        let seed = u32::from_str_radix(&digest_of(&(seed, self.rounds))[..8], 16).unwrap_or(seed);
        let focus = self.most_promising_step().filter(|_| plan == Focus::OneStep);
        let mut scripts: Vec<_> = self.corpus.edge_cover().into_iter().map(|input| self.script_of(input)).collect();
        let first_step = self.design.as_ref().map_or(0, |design| design.first_step());
        if plan == Focus::Data {
            scripts.iter_mut().for_each(|script| script.calls.truncate(first_step));
        } else if let Some(step) = &focus {
            *self.fruitless_rounds.entry(step.number).or_default() += 1;
            let has_it = |script: &Script| script.calls.iter().any(|call| call.case == step.number);
            for (variety, script) in scripts.iter_mut().enumerate().filter(|(_, script)| !has_it(script)) {
                script.calls.push(step.sample(variety));
            }
            scripts.extend(self.corpus.entries.iter().map(|entry| self.script_of(&entry.input)).filter(has_it));
        }
        let mut cases = Vec::new();
        for (position, case) in self.design.iter().flat_map(|design| design.cases()).enumerate() {
            // Now and then a noisy step is let in, since more flaws may lie behind it.
            let is_noisy =
                self.noisy.contains(&case.number) && !seed.rotate_left(2 * u32::from(case.number)).is_multiple_of(4);
            let is_beside = |step: &ApiCase| {
                step.number == case.number
                    || step.needs == Some(case.number)
                    || seed.rotate_left(case.number.into()) % 16 == 0
            };
            let standing = match &focus {
                _ if self.design.as_ref().is_some_and(|design| position < design.constructors.len()) => {
                    Standing::Constructor
                }
                _ if plan == Focus::Data || is_noisy => Standing::Muted,
                Some(step) if !is_beside(step) => Standing::Quiet,
                _ => Standing::Offered,
            };
            let (number, Form { numbers, fields, .. }) = (case.number, case.form());
            let rooms = numbers.iter().zip(0..).filter(|(one, _)| one.is_room && self.roomy.contains(&number));
            let pinned = rooms.map(|(_, index)| 1 << index).sum();
            cases.push(RoundCase { standing, number, numbers: numbers.len(), texts: fields.len(), pinned });
        }
        let mut corpus: BTreeSet<_> = match plan {
            Focus::WholeCorpus => self.corpus.inputs().into_iter().collect(),
            _ => scripts.iter().map(|script| self.bytes_of(script)).collect(),
        };
        corpus.extend(self.offers.inputs.iter().cloned());
        let (builds, binary, known) = (Arc::clone(&self.builds), Arc::clone(&self.fuzzed), self.corpus.least_sizes());
        let (focus, tokens) = (focus.map(|step| step.number), self.tokens.clone());
        let variants = self.design.iter().flat_map(|design| design.cases()).map(ApiCase::variant).collect();
        let going_on = match self.known.is_empty() {
            _ if self.has_slow_inputs && !self.rounds.is_multiple_of(ROUNDS_A_SLOW_INPUT) => GoingOn::PastSlowInputsToo,
            false => GoingOn::PastCrashes,
            true => GoingOn::Never,
        };
        Round {
            builds,
            binary,
            corpus: corpus.into_iter().collect(),
            cases,
            variants,
            known,
            tokens,
            focus,
            going_on,
            is_frugal: self.is_slow && !self.rounds.is_multiple_of(3),
            seconds,
            seed,
        }
    }
}
