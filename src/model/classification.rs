//! The three questions, and the strategy that their answers give.

use serde::{Deserialize, Serialize};

use super::{Sink, Weakness, named_enum};

named_enum! {
    Strategy {
        RecordedCall = "recorded_call",
        ReturnValue = "return_value",
        FilesystemState = "filesystem_state",
    }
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
    pub sink: Option<Sink>,
    pub blocked: Option<String>,
    pub basis: String,
}
