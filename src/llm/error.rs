//! Why a model gave no answer that can be used.

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LlmError {
    /// Every request would fail alike: a wrong key, address or model, or a server that stays down.
    #[error("{0}")]
    Unusable(String),
    /// This request failed, and another may not.
    #[error("{0}")]
    Failed(String),
    #[error("the server does not take tool calls")]
    NoTools,
    #[error("the model refused: {0}")]
    Refused(String),
    #[error("its reply was not valid: {0}")]
    Invalid(String),
    #[error("{0}")]
    Prompt(String),
}

impl LlmError {
    /// Whether the model was heard, so that asking the same again would only cost the same again.
    pub fn is_answer(&self) -> bool {
        matches!(self, Self::Refused(_) | Self::Invalid(_))
    }
}
