//! Chooses the calls to watch when none is in a table. The runtime then sees where they end.

use super::module::{Call, StatementKind};
use super::place::Place;

const INERT_BUILTINS: &str = "str bytes repr int float bool len list tuple set dict sorted reversed enumerate zip range \
    min max sum any all next iter isinstance getattr hasattr print super locals globals vars";
const INERT_MODULES: &str = "os.path. posixpath. re. json. textwrap. shlex. base64. html. urllib.parse. logging. \
    flask.request. flask.jsonify flask.render_template django.http. django.shortcuts.render";
const TEXT_METHODS: &str =
    "format join replace strip lstrip rstrip lower upper split encode decode startswith endswith append extend";

/// The calls at the place that might run, open or send something. Those whose arguments vary come first.
pub(super) fn acting_calls<'a>(place: Place<'a>) -> Vec<&'a Call> {
    let module = place.source();
    let values = place.statements().into_iter().flat_map(|statement| &statement.values);
    let texts: Vec<_> = values
        .filter(|value| module.text[**value].trim_start_matches(['f', 'r', '(']).starts_with(['"', '\'']))
        .collect();
    // A call within the flagged text only makes a part of it.
    let is_a_part = |call: &Call| texts.iter().any(|text| text.contains_range(call.range));
    place.calls().into_iter().filter(|call| may_act(place, call) && !is_a_part(call)).collect()
}

pub(super) fn takes_values(place: Place, call: &Call) -> bool {
    may_act(place, call) && call.arguments.iter().any(|argument| place.source().reads(argument.range).next().is_some())
}

/// Whether the result is thrown away, as that of logging is.
pub(super) fn is_aside(place: Place, call: &Call) -> bool {
    place.source().statement_at(call.range.start()).is_some_and(|one| one.kind == StatementKind::Expression)
}

fn may_act(place: Place, call: &Call) -> bool {
    let name = place.project.resolve_call(place.module, call).name;
    let is_among = |names: &str, wanted: &str| names.split_ascii_whitespace().any(|one| one == wanted);
    let makes_text = call.chain.contains('.') && is_among(TEXT_METHODS, call.name());
    let is_inert =
        is_among(INERT_BUILTINS, &name) || INERT_MODULES.split_ascii_whitespace().any(|start| name.starts_with(start));
    !makes_text && !is_inert
}
