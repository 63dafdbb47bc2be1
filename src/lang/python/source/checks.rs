//! Sinks that are a check rather than a call: the condition in a race, and a comparison with a secret.

use ruff_text_size::TextRange;

use super::module::{Statement, StatementKind};
use super::place::Place;
use crate::domain::secrets::mentions_secret;
use crate::domain::text::abridged;
use crate::domain::{Capture, Sink, Weakness};

/// The first condition on the flagged lines. If they hold only the use, the last one before it.
pub fn condition_at(place: Place) -> Option<Sink> {
    let is_condition = |one: &&Statement| one.kind == StatementKind::Condition;
    let earlier = place.source().statements_of(place.function).filter(|one| one.range.end() <= place.range.start());
    let check = place.statements().into_iter().find(is_condition).or_else(|| earlier.rev().find(is_condition))?;
    Some(of_values(place, Weakness::Race, &[check.range]))
}

/// Whether a value is a secret cannot be seen when it runs, so one side must be named like one.
pub fn comparison_at(place: Place) -> Option<Sink> {
    let module = place.source();
    let holds_secret = |[left, right]: &&[TextRange; 2]| {
        place.overlaps(left.cover(*right)) && mentions_secret(&module.text[left.cover(*right)])
    };
    module.equalities.iter().find(holds_secret).map(|sides| of_values(place, Weakness::Timing, sides))
}

fn of_values(place: Place, weakness: Weakness, values: &[TextRange]) -> Sink {
    let module = place.source();
    let whole = values.iter().copied().reduce(TextRange::cover).unwrap_or_default();
    Sink {
        weakness,
        name: abridged(&module.text[whole], 60),
        sites: values.iter().map(|range| module.value_site(*range)).collect(),
        capture: Capture::default(),
        within: None,
        built_at: None,
        writes: false,
        returns: None,
    }
}
