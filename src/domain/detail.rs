//! The words that people are shown: what an outcome comes to, and the least access that a proof needs.

use std::str::FromStr;

use super::{Outcome, Verdict, named_enum};

named_enum! {
    /// In the order of the outcomes that they divide.
    Detail {
        Proved = "proved",
        Observed = "observed",
        Held = "held",
        NoInput = "no_input",
        Inconclusive = "inconclusive",
        Unguarded = "unguarded",
        Stopped = "stopped",
        NoCaller = "no_caller",
        NoOracle = "no_oracle",
        NotStarted = "not_started",
        NoSink = "no_sink",
        NotPlaced = "not_placed",
        Pending = "pending",
    }
}

named_enum! {
    /// The easiest to come by first.
    Access {
        Anonymous = "anonymous",
        User = "user",
        Caller = "caller",
        File = "file",
        Admin = "admin",
    }
}

impl Detail {
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Proved | Self::Observed => Outcome::Confirmed,
            Self::Held | Self::NoInput | Self::Inconclusive => Outcome::NotReproduced,
            Self::Unguarded | Self::Stopped | Self::NoCaller => Outcome::NotReached,
            Self::NoOracle | Self::NotStarted | Self::NoSink | Self::NotPlaced => Outcome::Blocked,
            Self::Pending => Outcome::Pending,
        }
    }

    /// The one that claims least, for a result that says no more than its outcome.
    pub fn least_of(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Confirmed => Self::Proved,
            Outcome::NotReproduced => Self::Inconclusive,
            Outcome::NotReached => Self::Stopped,
            Outcome::Blocked => Self::NotStarted,
            Outcome::Pending => Self::Pending,
        }
    }

    pub fn suggested_verdict(self) -> Option<Verdict> {
        matches!(self, Self::NoInput | Self::NoCaller).then_some(Verdict::False)
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Proved => {
                "An outsider's input fired the oracle, the control held, and it fired again in a fresh process."
            }
            Self::Observed => "The weak algorithm, generator or flag really ran. Whether that matters is your call.",
            Self::Held => "Input arrived, every probe was tried, and none fired. That does not mean safe.",
            Self::NoInput => "The sink ran by every known way in, and no input was part of its value.",
            Self::Inconclusive => "The sink ran, but something was left untried.",
            Self::Unguarded => "Called directly, the sink gives way. No outsider's path to it is known.",
            Self::Stopped => "The search did not come as far as the sink.",
            Self::NoCaller => "Nothing that an outsider can start leads here.",
            Self::NoOracle => "This kind of flaw cannot be tested.",
            Self::NotStarted => "The project or the harness did not start.",
            Self::NoSink => "No sink was found at this line.",
            Self::NotPlaced => "The line was not found in the source.",
            Self::Pending => "Not run yet, or changed since.",
        }
    }
}

/// What a flag may name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutcomeOrDetail {
    Outcome(Outcome),
    Detail(Detail),
}

impl OutcomeOrDetail {
    pub fn covers(self, detail: Detail) -> bool {
        self == Self::Detail(detail) || self == Self::Outcome(detail.outcome())
    }
}

impl FromStr for OutcomeOrDetail {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(Self::Outcome).or_else(|not_an_outcome| {
            let details: Vec<_> =
                Detail::ALL.iter().filter(|one| **one != Detail::Pending).map(|one| one.name()).collect();
            text.parse().map(Self::Detail).map_err(|_| format!("{not_an_outcome}, nor of {}", details.join(", ")))
        })
    }
}
