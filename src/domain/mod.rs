//! Plain data that every stage shares. Nothing here does I/O.

mod advice;
mod classification;
mod coverage;
mod detail;
mod digest;
mod fault;
mod finding;
mod fix;
mod harness;
mod job;
mod language;
mod original;
mod outcome;
mod overrides;
mod reach;
mod record;
mod remedy;
mod requests;
mod rules;
mod scenario;
pub mod secrets;
mod spec;
mod start;
pub mod text;
mod weakness;
mod weakness_table;

pub use advice::*;
pub use classification::*;
pub use coverage::*;
pub use detail::*;
pub use digest::*;
pub use fault::*;
pub use finding::*;
pub use fix::*;
pub use harness::*;
pub use job::*;
pub use language::*;
pub use original::*;
pub use outcome::*;
pub use overrides::*;
pub use reach::*;
pub use record::*;
pub use requests::*;
pub use rules::OWN_SCANNER;
pub use scenario::*;
pub use spec::*;
pub use start::{Failure, Health, PageAnswer, ServiceChoice, StartReport, Tried, Versions};
pub use weakness::*;
pub use weakness_table::Weakness;

/// Gives a fieldless enum one name for each variant, used alike in JSON, on the command line and on screen.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $variant),+
        }

        #[allow(dead_code)]
        impl $name {
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text),+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let wanted = text.trim().replace('-', "_");
                Self::ALL.iter().copied().find(|one| one.name().eq_ignore_ascii_case(&wanted)).ok_or_else(|| {
                    let names: Vec<_> = Self::ALL.iter().map(|one| one.name()).collect();
                    format!("`{text}` is not one of {}", names.join(", "))
                })
            }
        }
    };
}
pub(crate) use named_enum;
