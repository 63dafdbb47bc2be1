//! The steps of a scenario: what each actor sends, from the state that the application starts in.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScenarioStep {
    /// `anonymous`, `user`, `other` or `admin`.
    pub actor: String,
    /// An HTTP method, or one of the constants here.
    pub method: String,
    /// Such as `/books/<int:number>`, with a path slot for each variable.
    pub path: String,
    pub values: Vec<Filled>,
    pub taken: Vec<Taken>,
    /// Headers that the actor sends from now on, from this step's own reply.
    pub keeps: Vec<Taken>,
    /// Whether the actor first forgets its cookies and headers.
    pub fresh: bool,
    /// The operator's own, such as a first-run form. No outsider chooses its values.
    pub setup: bool,
}

/// The text in one slot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filled {
    pub slot: String,
    pub name: String,
    pub text: String,
    pub encodings: Vec<String>,
}

/// A slot's text from a reply: what stands between the first `after` and the next `until`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Taken {
    pub slot: String,
    pub name: String,
    /// Counted from 1.
    pub step: usize,
    pub after: String,
    pub until: String,
    pub prefix: String,
    /// Whether JSON carries it as a number.
    pub literal: bool,
}

impl ScenarioStep {
    /// One message over a WebSocket.
    pub const WEBSOCKET: &str = "WEBSOCKET";
    /// The operator gives the actor an account. The path says how.
    pub const ACCOUNT: &str = "ACCOUNT";
    /// Rows are put into the database. The path says where they come from.
    pub const ROWS: &str = "ROWS";
    /// The actor reads the mail to its own address, which is the path. The mail is the step's reply.
    pub const MAIL: &str = "MAIL";

    pub fn is_request(&self) -> bool {
        ![Self::ACCOUNT, Self::ROWS, Self::MAIL].contains(&self.method.as_str())
    }

    /// Its values, but for those whose slots are filled from a reply.
    pub fn own_values(&self) -> impl Iterator<Item = &Filled> {
        self.values
            .iter()
            .filter(|value| self.taken.iter().all(|one| (&one.slot, &one.name) != (&value.slot, &value.name)))
    }

    /// For a step that is no request, what is done in its place.
    pub fn preparation(&self) -> String {
        let actor = &self.actor;
        match (self.method.as_str(), self.path.as_str()) {
            (Self::ROWS, "planted") => "made-up rows are put into the database".into(),
            (Self::ROWS, test) => format!("the database gets the rows of {test}"),
            (Self::MAIL, address) => format!("`{actor}` reads the mail to its own address, {address}"),
            (_, "session") => format!("`{actor}` is given an account and a session"),
            (_, "command") => format!("the project's command gives `{actor}` an account"),
            (_, "reset") => format!("`{actor}` is given the account that the application seeds"),
            (_, "settings") => format!("`{actor}` signs in as {} says", super::SETTINGS_FILE),
            _ => format!("`{actor}` is given an account"),
        }
    }
}

impl fmt::Display for ScenarioStep {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.method, self.path)
    }
}
