//! One harness under test: its build, its corpus, and what its crashes have shown.
//!
//! [`Campaign`] owns that state. Each file here adds one part of its work.

mod controls;
mod corpus;
mod keeping;
mod offers;
mod proof;
mod repair;
mod rounds;
mod samples;
mod settling;
mod triage;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::mpsc::UnboundedSender;

use super::build_dir::first_errors;
use super::builds::{Binary, Builds, Purpose, Seen};
use super::crash::Aim;
use super::server::Server;
use crate::domain::text::counted;
use crate::domain::{Engine, Rejection};
use crate::lang::c::synthesis::script::Script;
use crate::lang::c::synthesis::{self, ApiCase, Design};
use corpus::Corpus;
use offers::Offers;
pub use proof::Flaw;
pub(super) use proof::described;
use repair::Tried;

const HOSTS_FOR_DATA: usize = 3;
const LEAKS_TRACED_AT_ONCE: usize = 4;

pub struct Campaign {
    builds: Arc<Builds>,
    /// `None` for a harness that the rules did not write, which is never changed.
    pub design: Option<Design>,
    pub text: String,
    pub rejected: Vec<Rejection>,
    /// Flaws found since the caller last took them.
    pub flaws: Vec<Flaw>,
    /// If set, each flaw is sent here at once instead, so that none is lost if the campaign is dropped.
    pub outlet: Option<UnboundedSender<Flaw>>,
    /// Samples, seeds and inputs from tests that were never come to.
    unrun_inputs: usize,
    /// Samples are passed over from then on, until its trial is over. The fuzzer will come to their calls.
    pub trial_deadline: Option<Instant>,
    pub executions: u64,
    pub seconds: f64,
    pub(super) aim: Option<Aim>,
    server: Server,
    corpus: Corpus,
    seeds: Vec<Vec<u8>>,
    tried: HashMap<u8, Tried>,
    /// Cases that have changed since the last build.
    changed: BTreeSet<u8>,
    /// The functions whose calls have crashed by what was taken for misuse, ownership aside.
    misused: BTreeSet<String>,
    /// Flaws that need no particular data, each with its last step. They wait for the count of those functions.
    doubted: Vec<(Flaw, Option<ApiCase>)>,
    /// Steps that were left out since they crash on a new object.
    stranded: Vec<ApiCase>,
    fuzzed: Arc<Binary>,
    /// Crashes that have been judged for good.
    known: BTreeSet<String>,
    /// Crashes that have needed a number which the library does not check.
    by_odd_numbers: BTreeSet<String>,
    /// Steps that lead to a known flaw, and would end each round at once.
    noisy: BTreeSet<u8>,
    /// Steps that have led to a known flaw, however seldom.
    flawed: BTreeSet<u8>,
    /// Cases that crash with little room for output. The fuzzer gives them the most, to get past that.
    roomy: BTreeSet<u8>,
    /// The inputs that are being run come from a round that lasted, so no crash among them is in the way.
    has_lasted: bool,
    /// One was met that led to no repair.
    has_slow_inputs: bool,
    /// As of the last whole round in which any allocation was allowed.
    is_slow: bool,
    offers: Offers,
    /// Learnt from comparisons, the latest last.
    tokens: Vec<Vec<u8>>,
    /// Inputs that make the subject, and take no step.
    bases: Vec<Script>,
    rounds: u32,
    /// For each step, the rounds given to it that found nothing new.
    fruitless_rounds: HashMap<u8, u32>,
}

/// Leaves out each case that does not compile.
async fn build(
    builds: &Arc<Builds>,
    mut design: Option<&mut Design>,
    text: &mut String,
    rejected: &mut Vec<Rejection>,
) -> Result<(Server, Arc<Binary>), String> {
    loop {
        design.iter().for_each(|design| *text = synthesis::render(design));
        let printed = match builds.link(text, Purpose::Sanitized).await.map(Arc::new) {
            Ok(binary) => {
                let seen = if design.is_some() { Seen::Library } else { Seen::HarnessToo };
                let fuzzed = match (builds.engine, seen) {
                    (Engine::LibFuzzer, Seen::Library) => Arc::clone(&binary),
                    (Engine::LibFuzzer, _) => Arc::new(builds.link_seeing(text, Purpose::Sanitized, seen).await?),
                    (Engine::Afl, _) => Arc::new(builds.link_seeing(text, Purpose::Afl, seen).await?),
                };
                return Ok((Server::new(builds, binary)?, fuzzed));
            }
            Err(printed) => printed,
        };
        let case_of = |error: &str| {
            let (line, message) =
                error.strip_prefix("harness.c:")?.split_once(':').filter(|_| error.contains("error:"))?;
            let number = synthesis::case_at_line(text, line.parse().ok()?)?;
            let case = design.as_ref()?.cases().find(|case| case.number == number)?;
            Some((
                number,
                Rejection {
                    function: case.function.clone(),
                    reason: format!("the call does not compile:{}", message.rsplit("error:").next()?),
                },
            ))
        };
        let (numbers, reasons): (Vec<_>, Vec<_>) = printed.lines().filter_map(case_of).unzip();
        let Some(design) = design.as_mut().filter(|_| !numbers.is_empty()) else {
            return Err(format!("the harness does not compile: {}", first_errors(&printed)));
        };
        design.retain(|case| !numbers.contains(&case.number));
        reasons.into_iter().for_each(|one| rejected.extend((!rejected.contains(&one)).then_some(one)));
    }
}

impl Campaign {
    /// `text` counts only without a design. `seeds` are valid inputs of the library.
    pub async fn begin(
        builds: &Arc<Builds>,
        mut design: Option<Design>,
        mut text: String,
        seeds: &[Vec<u8>],
    ) -> Result<Self, String> {
        let mut rejected = Vec::new();
        let (server, fuzzed) = build(builds, design.as_mut(), &mut text, &mut rejected).await?;
        let (flaws, executions, seconds, aim, corpus, tried, changed, known, noisy, bases, rounds) = Default::default();
        let (builds, seeds) = (Arc::clone(builds), seeds.to_vec());
        Ok(Self {
            builds,
            design,
            text,
            rejected,
            flaws,
            executions,
            seconds,
            aim,
            server,
            corpus,
            seeds,
            tried,
            changed,
            fuzzed,
            known,
            noisy,
            bases,
            rounds,
            fruitless_rounds: HashMap::new(),
            by_odd_numbers: BTreeSet::new(),
            misused: BTreeSet::new(),
            doubted: Vec::new(),
            stranded: Vec::new(),
            outlet: None,
            unrun_inputs: 0,
            trial_deadline: None,
            flawed: BTreeSet::new(),
            roomy: BTreeSet::new(),
            has_lasted: false,
            has_slow_inputs: false,
            is_slow: false,
            offers: Offers::default(),
            tokens: Vec::new(),
        })
    }

    /// Whether its inputs are data and records, and not data alone.
    fn has_records(&self) -> bool {
        self.design.is_some() || self.text.contains("FUZZ_MARK")
    }

    pub fn is_empty(&self) -> bool {
        self.design.as_ref().is_some_and(Design::is_empty)
    }

    /// The edges of the library that its corpus takes. They are numbered alike in every harness.
    pub fn edges(&self) -> BTreeSet<u32> {
        self.corpus.edges()
    }

    pub fn inputs(&self) -> Vec<Vec<u8>> {
        self.corpus.inputs()
    }

    pub fn corpus_size(&self) -> usize {
        self.corpus.entries.len()
    }

    /// Inputs that were run one by one, outside the fuzzer.
    pub fn single_runs(&self) -> u64 {
        self.server.runs
    }

    pub async fn has_entered(&mut self, function: &str) -> Result<bool, String> {
        self.server.has_entered(&self.corpus.features(), function).await
    }

    pub fn leaking_inputs(&self) -> usize {
        self.corpus.entries.iter().filter(|entry| entry.leaks()).count()
    }

    pub fn notice(&self) -> Option<String> {
        let unrun = self.unrun_inputs + self.offers.inputs.len();
        let inputs = counted(unrun, "input");
        (unrun > 0).then(|| format!("the time did not allow for {inputs} made from samples, seeds and tests"))
    }

    pub fn depends_on_input(&self) -> bool {
        self.corpus.entries.len() > 1
    }

    /// The data of its richest inputs, which may suit another harness too.
    pub fn best_data(&self, most: usize) -> Vec<Vec<u8>> {
        let mut seen = BTreeSet::new();
        let data = self.corpus.richest().into_iter().map(|entry| self.script_of(&entry.input).data);
        data.filter(|data| seen.insert(data.clone())).take(most).collect()
    }

    /// What the library writes for its richest inputs. One function's output is often another's valid input.
    pub async fn outputs(&mut self, most: usize) -> Result<Vec<Vec<u8>>, String> {
        let richest = self.corpus.richest();
        let mut scripts: Vec<_> =
            richest.iter().step_by((richest.len() / most).max(1)).map(|entry| self.script_of(&entry.input)).collect();
        let mut outputs = BTreeSet::new();
        for script in &mut scripts {
            let cases = self.cases_of(script);
            // The driver knows a buffer for output by its usual size.
            for (call, case) in script.calls.iter_mut().zip(cases) {
                case.renumber(call, |number| number.is_room.then_some(0));
            }
            let output = self.run(script).await?.output;
            outputs.extend((!output.is_empty() && output != script.data).then_some(output));
        }
        Ok(outputs.into_iter().collect())
    }

    pub async fn try_inputs(&mut self, inputs: Vec<Vec<u8>>) -> Result<(), String> {
        self.settle(inputs.into_iter().map(|input| (input, false)).collect()).await
    }

    /// Puts other data under the calls of a few inputs, each with other cases.
    pub async fn try_data(&mut self, data: Vec<Vec<u8>>) -> Result<(), String> {
        let mut seen = BTreeSet::new();
        let mut hosts: Vec<_> = self.corpus.edge_cover().into_iter().map(|input| self.script_of(input)).collect();
        hosts.retain(|script| seen.insert(script.calls.iter().map(|call| call.case).collect::<BTreeSet<_>>()));
        let turn = self.rounds as usize * HOSTS_FOR_DATA;
        let mut hosts = hosts.iter().cycle().skip(turn % hosts.len().max(1));
        let mut inputs = Vec::new();
        for data in data {
            inputs.extend(
                hosts
                    .by_ref()
                    .take(HOSTS_FOR_DATA)
                    .map(|host| self.bytes_of(&Script { data: data.clone(), ..host.clone() })),
            );
        }
        self.try_inputs(inputs).await
    }

    /// Leaves out the cases that add no edge to the others'.
    pub async fn minimise(&mut self) -> Result<(), String> {
        let Some(design) = &mut self.design else { return Ok(()) };
        let cases_of = |input: &[u8]| Script::read(input).calls.iter().map(|call| call.case).collect::<BTreeSet<u8>>();
        let mut entries: Vec<_> =
            self.corpus.entries.iter().map(|entry| (cases_of(&entry.input), &entry.features)).collect();
        entries.sort_by_key(|(cases, _)| cases.len());
        let (mut edges, mut needed) = (BTreeSet::new(), &self.noisy | &self.flawed);
        for (cases, features) in entries {
            if features.iter().filter(|feature| edges.insert(*feature / 8)).count() > 0 {
                needed.extend(cases);
            }
        }
        needed.extend(design.steps.iter().filter_map(|step| step.needs));
        if design.cases().any(|case| !needed.contains(&case.number)) {
            design.retain(|case| needed.contains(&case.number));
            self.corpus.distil(|input| !cases_of(input).is_subset(&needed));
            (self.server, self.fuzzed) = build(&self.builds, Some(design), &mut self.text, &mut self.rejected).await?;
        }
        Ok(())
    }
}
