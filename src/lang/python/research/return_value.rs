//! Invariants on what the entry gives back.

use super::Design;
use crate::domain::{Sink, Weakness};

pub fn design(sink: &Sink) -> Design {
    let (inspects, caveat) = match sink.weakness {
        Weakness::Xss => {
            ("the flagged value", "JSON, plain text, downloads and redirects are not rendered, so they hold")
        }
        Weakness::Redirect => {
            ("the flagged value", "backslashes, tabs and missing slashes are resolved as a browser does")
        }
        Weakness::Header => ("the flagged value", "a framework that refuses line breaks holds"),
        Weakness::Log => ("the log record", "a formatter or filter that escapes line breaks holds"),
        Weakness::Path => ("the returned path or file", "links are resolved before the path is compared"),
        _ => ("the returned text", "text that the sink gets and the entry does not return is not seen"),
    };
    Design { inspects: inspects.into(), mock: None, caveats: vec![caveat.into()] }
}
