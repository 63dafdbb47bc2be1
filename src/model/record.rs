//! All that is stored about one finding, and which of it is up to date.

use std::borrow::Cow;

use super::{
    Classification, Decisions, Finding, Harness, OracleSpec, Outcome, Research, RunResult, StoredRun, Strategy,
    Weakness, digest_of, named_enum,
};

named_enum! {
    /// The stages after ingest, in order.
    Stage {
        Classify = "classify",
        Research = "research",
        Harness = "harness",
        Fuzz = "fuzz",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StageState {
    Missing,
    Stale,
    Done,
    /// This stage, or one before it, found that the finding cannot be run.
    Blocked,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub finding: Finding,
    pub decisions: Decisions,
    pub classification: Option<Classification>,
    pub research: Option<Research>,
    pub harness: Option<Harness>,
    pub run: Option<StoredRun>,
    /// A file that the finding was read from, or that its run went through, has changed since.
    pub source_changed: bool,
}

impl Record {
    pub fn spec(&self) -> Option<&OracleSpec> {
        self.research.as_ref()?.spec.as_ref()
    }

    pub fn strategy(&self) -> Option<Strategy> {
        self.decisions.current.strategy.or_else(|| self.classification.as_ref()?.strategy)
    }

    pub fn weakness(&self) -> Option<Weakness> {
        self.decisions.current.weakness.or_else(|| Some(self.finding.context.sink.as_ref()?.weakness))
    }

    /// A digest of what a stage reads. Its stored output is stale when this has changed.
    pub fn basis(&self, stage: Stage) -> String {
        let chosen = &self.decisions.current;
        let context = &self.finding.context;
        match stage {
            Stage::Classify => digest_of(&(
                (&context.sink, &context.no_sink, &context.doubts, &context.returns),
                (chosen.strategy, chosen.weakness, &chosen.mock_guidance),
            )),
            Stage::Research => digest_of(&(
                self.classification.as_ref().map(|one| (one.strategy, &one.mock_guidance, &one.sink, &one.blocked)),
                (&context.entries, &context.no_entry, &context.guards, &context.encodings),
                (&chosen.entry, &chosen.seeds),
            )),
            Stage::Harness => digest_of(&self.spec()),
            Stage::Fuzz => digest_of(&(self.spec(), self.harness.as_ref().map(|one| &one.text), chosen.budget)),
        }
    }

    /// One for each of [`Stage::ALL`].
    pub fn states(&self) -> [StageState; 4] {
        let stored = [
            self.classification.as_ref().map(|one| (&one.basis, one.blocked.is_some())),
            self.research.as_ref().map(|one| (&one.basis, one.blocked.is_some())),
            self.harness.as_ref().map(|one| (&one.history.basis, false)),
            self.run.as_ref().map(|one| (&one.basis, one.result.outcome == Outcome::Blocked)),
        ];
        let mut before = StageState::Done;
        std::array::from_fn(|index| {
            let stage = Stage::ALL[index];
            before = match stored[index] {
                _ if before == StageState::Blocked => StageState::Blocked,
                None => StageState::Missing,
                Some((basis, _)) if before != StageState::Done || *basis != self.basis(stage) => StageState::Stale,
                Some(_) if stage == Stage::Fuzz && self.source_changed => StageState::Stale,
                Some((_, true)) => StageState::Blocked,
                Some((_, false)) => StageState::Done,
            };
            before
        })
    }

    pub fn state(&self, stage: Stage) -> StageState {
        self.states()[stage as usize]
    }

    /// What can be said now. A stale result says nothing.
    pub fn result(&self) -> Cow<'_, RunResult> {
        let states = self.states();
        let obstacle = match states {
            [StageState::Blocked, ..] => self.classification.as_ref().and_then(|one| one.blocked.as_ref()),
            [_, StageState::Blocked, ..] => self.research.as_ref().and_then(|one| one.blocked.as_ref()),
            _ => None,
        };
        if let Some(reason) = obstacle {
            return Cow::Owned(RunResult::blocked(reason));
        }
        let pending = |reason: &str| Cow::Owned(RunResult::without_run(Outcome::Pending, reason));
        match (&self.run, states[Stage::Fuzz as usize]) {
            (Some(run), StageState::Done | StageState::Blocked) => Cow::Borrowed(&run.result),
            (Some(_), _) if self.source_changed => pending("the source has changed since it was run; fuzz it again"),
            (Some(_), _) => pending("an override or the harness has changed since it was run; fuzz it again"),
            (None, _) => pending("not run yet"),
        }
    }
}
