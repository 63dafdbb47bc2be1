//! The three questions, and the strategy that their answers give.

use serde::{Deserialize, Serialize};

use super::{MockFamily, Sink, Weakness, named_enum};

named_enum! {
    Strategy {
        RecordedCall = "recorded_call",
        ReturnValue = "return_value",
        FilesystemState = "filesystem_state",
        Sanitizer = "sanitizer",
    }
}

impl Strategy {
    pub const OF_PYTHON: &[Self] = &[Self::RecordedCall, Self::ReturnValue, Self::FilesystemState];
}

named_enum! {
    Confidence {
        High = "high",
        Low = "low",
    }
}

named_enum! {
    /// Who decided something.
    Author {
        Rules = "rules",
        Model = "model",
        Analyst = "analyst",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MockGuidance {
    pub required: bool,
    pub target: String,
    pub capture: String,
    pub fake_behavior: String,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub question: String,
    /// Absent when an earlier answer settled the strategy.
    pub answer: Option<bool>,
    pub evidence: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub strategy: Option<Strategy>,
    pub mock_guidance: Option<MockGuidance>,
    pub weakness: Option<Weakness>,
    pub by: Author,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

/// The top-level fields are what holds, the analyst's overrides included. `proposed` is what would hold without them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Classification {
    pub strategy: Option<Strategy>,
    pub mock_guidance: Option<MockGuidance>,
    pub confidence: Confidence,
    /// Why confidence is low.
    pub doubts: Vec<String>,
    pub answers: Vec<Answer>,
    pub overridden: bool,
    /// Why an override suits this sink badly.
    pub warnings: Vec<String>,
    pub proposed: Proposal,
    /// The rules' own proposal, where a model's stands in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by_rules: Option<Proposal>,
    pub sink: Option<Sink>,
    pub blocked: Option<String>,
    pub basis: String,
}

impl MockFamily {
    /// What the runtime's stand-in does, unless the analyst has said otherwise.
    pub fn fake_behavior(self) -> &'static str {
        match self {
            Self::HttpClient => "answer 200 with an empty JSON object; nothing is sent",
            Self::Subprocess => "exit 0 with no output; a command that holds input never runs",
            Self::DbEngine => "find no rows; a write that holds input is not made",
            Self::Interpreter => "give empty text; source that holds input never runs",
            Self::Canary => "none: the real parser runs, and probes name only a canary",
            Self::Recorder => "none: the real call goes ahead in scratch",
        }
    }
}
